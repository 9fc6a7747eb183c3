//! The cells that a column's counter has no room for. Each is classified by itself, so this is where most time goes.

use fearless_simd::{Level, Simd, dispatch};
use hashbrown::HashMap;

use super::{
    accumulator::LONGEST_KEPT,
    batch::{Cell, Cells},
    cell::{Parsed, Reading},
    exact::Summer,
    form, personal,
    runs::{self, Numbers, RUN},
    spelling::Evidence,
    tally::{Tallier, characters},
    time,
};
use crate::sketch::{CAP, Digest, Distinct};

/// The sketches of the cells whose values are not in the counter.
#[derive(Debug, Default)]
pub struct Overflow {
    pub tally: Tallier,
    pub distinct: Distinct,
    pub digest: Digest,
    pub sums: Summer,
    /// It is fixed when the counter first fills, from the values that it holds then.
    pub evidence: Option<Evidence>,
    pub reading: Reading,
    /// Long numbers in this column are ids, even where one passes the checksum of a card.
    pub long_ids: bool,
    /// The form and the length of long text by its hash. A dictionary can put one such value on every row.
    measured: HashMap<u64, (u128, usize)>,
}

impl Overflow {
    pub fn for_many() -> Box<Self> {
        Box::new(Self { distinct: Distinct::dense(), ..Self::default() })
    }

    /// Plain numbers, ISO timestamps and short text are most of what overflows a counter, and are taken in runs.
    #[inline(never)]
    pub fn observe_all(&mut self, cells: &Cells, unkept: &[Cell]) {
        let (mut numbers, mut seconds) = (Numbers::default(), [0; RUN]);
        let longest_whole = if self.long_ids { usize::MAX } else { personal::FEWEST_CHECKSUM_DIGITS - 1 };
        dispatch!(Level::new(), simd => {
            self.distinct.extend(unkept.iter().map(|cell| cell.hash));
            for mut rest in unkept.chunks(RUN) {
                cells.warm(rest);
                while let Some(&first) = rest.first() {
                    let taken = if numbers.take(simd, cells, rest, self.reading.decimal, longest_whole) {
                        self.digest.extend(numbers.values());
                        self.sums.observe_run(&numbers);
                        self.tally.observe_numbers(&numbers, self.reading.decimal);
                        numbers.len()
                    } else if let Some((moments, form)) = runs::timestamps(simd, cells, rest, &mut seconds) {
                        self.tally.observe_timestamps(moments, form, cells.text_of(first).len());
                        moments.len()
                    } else {
                        self.observe_texts(simd, cells, rest)
                    };
                    rest = &rest[taken..];
                }
            }
        });
    }

    /// Takes the short texts at the start, and the first cell that is none. Gives their number.
    #[inline(always)]
    fn observe_texts(&mut self, simd: impl Simd, cells: &Cells, run: &[Cell]) -> usize {
        for (before, &cell) in run.iter().enumerate() {
            let text = cells.text_of(cell);
            let short = cells.window_at(cell).and_then(|window| form::of_short_text(simd, window, text.len()));
            match short.filter(|_| self.reading.parse_any(text) == Parsed::Text) {
                Some(form) => {
                    self.sums.observe_text(text, self.reading.decimal, 1);
                    self.tally.observe_text(text, form, text.len(), 1);
                    continue;
                }
                None if text.len() > LONGEST_KEPT => self.observe_long(text, cell.hash),
                None => self.observe(text, 1),
            }
            return before + 1;
        }
        run.len()
    }

    #[inline(never)]
    fn observe_long(&mut self, text: &[u8], hash: u64) {
        if !self.measured.contains_key(&hash) {
            if self.reading.parse(text) != Parsed::Text {
                return self.observe(text, 1);
            }
            if self.measured.len() >= CAP {
                self.measured.clear();
            }
        }
        let (form, length) = *self.measured.entry(hash).or_insert_with(|| (form::of_text(text), characters(text)));
        self.tally.observe_text(text, form, length, 1);
    }

    #[inline(never)]
    pub fn observe(&mut self, text: &[u8], count: u64) {
        let parsed = time::parse_iso(text).map_or_else(|| self.reading.parse(text), Parsed::Moment);
        if let Parsed::Number(number) = parsed {
            // A card number among amounts must not become their maximum.
            if !self.long_ids
                && text.len() >= personal::FEWEST_CHECKSUM_DIGITS
                && number.whole
                && personal::checksummed(text).is_some()
            {
                return self.tally.observe(text, Parsed::Text, count);
            }
            self.digest.insert(number.value, count);
        }
        self.sums.observe(text, parsed, self.reading.decimal, count);
        self.tally.observe(text, parsed, count);
    }
}
