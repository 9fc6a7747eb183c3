//! The short way through delimited text, for the rows that are as a program writes them: as many cells as the header,
//! on one line, with quotes only around whole cells. `tokens` reads any other, and gives the same cells for these.

use fearless_simd::{Level, dispatch, prelude::*, u8x64};

use super::tokens::Span;
use crate::profile::{Cell, HASHED_AT_ONCE};

/// So many bytes are looked at together, one for each bit of a mask.
const STEP: usize = 64;
/// So many ends of cells are written down in each step, however few there are. A loop would end at a guess.
const USUAL_ENDS: usize = 16;

/// The places of some rows' cells, row after row, until there are enough to hash a column's together.
pub struct Places {
    width: usize,
    rows: usize,
    starts: Vec<u32>,
    ends: Vec<u32>,
    /// For each row, 1 where its cells still have their quotes.
    has_quotes: [u32; HASHED_AT_ONCE],
    /// The cells of the row in hand that have a doubled quote.
    escaped: Vec<usize>,
}

/// Each bit becomes the parity of those up to it, which turns quotes into the stretches between them.
#[inline(always)]
fn running_parity(bits: u64) -> u64 {
    [1, 2, 4, 8, 16, 32].iter().fold(bits, |bits, shift| bits ^ bits << shift)
}

impl Places {
    pub fn new(width: usize) -> Self {
        let cells = vec![0; width * HASHED_AT_ONCE + STEP + USUAL_ENDS];
        Self { width, rows: 0, starts: cells.clone(), ends: cells, has_quotes: [0; _], escaped: Vec::new() }
    }

    pub fn is_full(&self) -> bool {
        self.rows == HASHED_AT_ONCE
    }

    pub fn push(&mut self, spans: &[Span]) {
        for (at, span) in (self.rows * self.width..).zip(spans) {
            (self.starts[at], self.ends[at]) = (span.start as u32, span.end as u32);
        }
        self.has_quotes[self.rows] = 0;
        self.rows += 1;
    }

    /// Takes plain rows from `position` on, while there is room and `is_row` agrees to their first cells. A cell with
    /// doubled quotes is copied to `unescaped`. Gives the number of rows, and the position after them.
    #[inline(never)]
    pub fn take_plain(
        &mut self,
        (text, mut position): (&[u8], usize),
        delimiter: u8,
        unescaped: &mut Vec<u8>,
        is_row: &dyn Fn(&[u8], usize) -> bool,
    ) -> (usize, usize) {
        let before = self.rows;
        dispatch!(Level::new(), simd => {
            while !self.is_full()
                && let Some(next) = self.find_row(simd, text, position, delimiter)
            {
                let cells = self.rows * self.width..(self.rows + 1) * self.width;
                let (starts, ends) = (&mut self.starts[cells.clone()], &mut self.ends[cells]);
                starts[0] = position as u32;
                starts[1..].iter_mut().zip(&*ends).for_each(|(start, end)| *start = end + 1);
                let cell = |at: usize| match &text[starts[at] as usize..ends[at] as usize] {
                    [b'"', inner @ .., _] | inner => inner,
                };
                if (0..self.width).all(|at| cell(at).trim_ascii().is_empty()) || !is_row(cell(0), next - position) {
                    break;
                }
                for &at in &self.escaped {
                    let start = text.len() + unescaped.len();
                    unescape(&text[starts[at] as usize + 1..ends[at] as usize - 1], unescaped);
                    (starts[at], ends[at]) = (start as u32, (text.len() + unescaped.len()) as u32);
                }
                self.has_quotes[self.rows] = 1;
                (self.rows, position) = (self.rows + 1, next);
            }
        });
        (self.rows - before, position)
    }

    /// Writes down where the cells of the next row end. Gives the start of the row after it, if it is plain.
    #[inline(always)]
    fn find_row(&mut self, simd: impl Simd, text: &[u8], mut from: usize, delimiter: u8) -> Option<usize> {
        let (ends, mut cells) = (&mut self.ends[self.rows * self.width..], 0);
        // These say how the step before has ended: inside quotes, with a delimiter, or with a closing quote.
        let (mut was_quoted, mut had_delimiter, mut had_closing) = (0, 1, 0);
        self.escaped.clear();
        loop {
            let bytes = u8x64::from_slice(simd, text.get(from..from + STEP)?);
            let line_ends = (bytes.simd_eq(b'\n') | bytes.simd_eq(b'\r')).to_bitmask();
            let (line_end, in_line) = (line_ends & line_ends.wrapping_neg(), line_ends ^ line_ends.wrapping_sub(1));
            let quotes = bytes.simd_eq(b'"').to_bitmask() & in_line;
            let quoted = running_parity(quotes) ^ was_quoted;
            let mut stops = (bytes.simd_eq(delimiter).to_bitmask() & in_line | line_end) & !quoted;
            let (opening, closing) = (quotes & quoted, quotes & !quoted);
            let (after_stop, after_closing) = (stops << 1 | had_delimiter, closing << 1 | had_closing);
            if opening & !(after_stop | after_closing) | after_closing & !(stops | opening) | line_end & quoted != 0 {
                return None;
            }
            let mut doubled = opening & after_closing;
            while doubled != 0 {
                let at = cells + (stops & (doubled ^ (doubled - 1))).count_ones() as usize;
                self.escaped.extend((self.escaped.last() != Some(&at)).then_some(at));
                doubled &= doubled - 1;
            }
            (was_quoted, had_delimiter, had_closing) = ((quoted >> 63).wrapping_neg(), stops >> 63, closing >> 63);
            let (found, mut written) = (stops.count_ones() as usize, cells);
            while written == cells || stops != 0 {
                for end in ends[written..].first_chunk_mut::<USUAL_ENDS>()? {
                    *end = from as u32 + stops.trailing_zeros();
                    stops &= stops.wrapping_sub(1);
                }
                written += USUAL_ENDS;
            }
            cells += found;
            if line_end != 0 {
                let end = from + line_end.trailing_zeros() as usize;
                return (cells == self.width).then(|| end + 1 + usize::from(text[end..].starts_with(b"\r\n")));
            } else if cells >= self.width {
                return None;
            }
            from += STEP;
        }
    }

    /// Hashes the rows' cells, and moves them to their columns.
    #[inline(never)]
    pub fn move_to(&mut self, columns: &mut [Vec<Cell>], text: &[u8], unescaped: &[u8]) {
        let rows = std::mem::take(&mut self.rows);
        for (at, column) in columns.iter_mut().enumerate() {
            let (starts, ends, first) = (&self.starts[at..], &self.ends[at..], column.len());
            column.extend(self.has_quotes[..rows].iter().enumerate().map(|(row, has_quotes)| {
                let (start, end) = (starts[row * self.width], ends[row * self.width]);
                let quote = u32::from(text.get(start as usize) == Some(&b'"')) & has_quotes;
                Cell::unhashed(start + quote, end - start - 2 * quote)
            }));
            Cell::hash_all(&mut column[first..], text, unescaped);
        }
    }
}

/// Appends a quoted cell's text, with one quote for each two.
pub fn unescape(inner: &[u8], unescaped: &mut Vec<u8>) {
    let mut is_second = false;
    unescaped.extend(inner.iter().filter(|&&byte| {
        is_second = byte == b'"' && !is_second;
        !is_second
    }));
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;
    use crate::read::tokens::{Dialect, Record, Tokens};

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]
        #[test]
        fn the_short_way_gives_the_cells_of_the_long_one(
            cells in prop::collection::vec("a{0,3}|a{0,70}|\"(a{1,30}|,|\"\"| ){0,5}\"|\"?", 1..40),
            stray in prop::option::of((0..200_usize, "[\" \r\n,]")),
            end in "\n|\r\n|\r",
        ) {
            let mut line = cells.join(",");
            stray.iter().for_each(|(at, byte)| line.insert_str(at % (line.len() + 1), byte));
            let text = format!("{line}{end}{}", " ".repeat(STEP)).into_bytes();
            let (mut places, mut unescaped, mut columns) = (Places::new(cells.len()), Vec::new(), vec![Vec::new(); cells.len()]);
            let (rows, position) = places.take_plain((&text, 0), b',', &mut unescaped, &|_, _| true);
            let is_plain = stray.is_none() && !cells.contains(&"\"".to_owned()) && line.contains('a');
            prop_assert!(rows > 0 || !is_plain);
            if rows == 1 {
                let (mut tokens, mut spans) = (Tokens::new(&text, Dialect::of(b','), true), Vec::new());
                prop_assert_eq!((tokens.record(&mut spans), tokens.position), (Record::Whole, position));
                places.move_to(&mut columns, &text, &unescaped);
                let expected: Vec<u64> = spans.iter().map(|&span| Cell::new(tokens.cell(span), 0).hash).collect();
                prop_assert_eq!(Vec::from_iter(columns.iter().map(|column| column[0].hash)), expected);
            }
        }
    }
}
