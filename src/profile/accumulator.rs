//! Counting one column. Values are classified once each, when they leave the counter or at the end.

use super::{
    batch::{ABSENT, BLANK, Cell, Cells},
    cell::is_null_word,
    column::{Column, Rest},
    exact::Summer,
    number::Decimal,
    options::Options,
    overflow::Overflow,
    personal::{self, Masking, Withheld},
    spelling::{Evidence, Spelling},
    tally::Tallier,
    time::DateOrder,
};
use crate::{
    model::ColumnType,
    sketch::{self, BLOCK, CAP, Counter, Values},
};

/// Longer values are measured and not kept.
pub const LONGEST_KEPT: usize = 256;
/// Past the cap, one unknown value in this many is let into the counter, so a common value soon gets in.
const ADMIT_ONE_IN: u64 = 32;
/// A full counter is cut down to this many values, so that it does not fill again at once.
const KEPT_AFTER_SPILL: usize = CAP * 3 / 4;

#[derive(Debug, Default)]
pub struct Accumulator {
    name: String,
    forced: Spelling,
    hinted: Spelling,
    usual: Spelling,
    personal: Option<bool>,
    withheld: Option<Withheld>,
    counter: Counter,
    overflow: Option<Box<Overflow>>,
    misses: u64,
    /// The rows until the counter is next held to the cap.
    rows_left: usize,
    blank: u64,
    absent: u64,
    stored_as_text: Option<u64>,
    /// A part that was merged in did not know its sums.
    lacks_sums: bool,
}

impl Accumulator {
    pub fn new(name: &str, options: &Options, rows_before: u64) -> Self {
        Self {
            name: name.to_owned(),
            forced: options.forced,
            hinted: options.hints.get(name).copied().unwrap_or_default(),
            usual: options.usual,
            personal: options.personal.get(name).copied(),
            absent: rows_before,
            ..Self::default()
        }
    }

    pub fn spare_memory(&mut self) {
        self.counter.spares_memory = true;
    }

    /// Call it before a run of many cells. In a wide table, a column has left the cache since its last.
    pub fn warm(&self) {
        self.counter.warm();
        self.overflow.iter().for_each(|overflow| overflow.distinct.warm());
    }

    /// `unkept` is only room to work in.
    #[inline(never)]
    pub fn observe(&mut self, cells: &Cells, unkept: &mut [Cell; BLOCK]) {
        if let Some(count) = cells.stored_as_text {
            *self.stored_as_text.get_or_insert(0) += count;
        }
        let (mut remaining, mut missed) = (cells.cells.as_slice(), [0; BLOCK]);
        while !remaining.is_empty() {
            // Values only leave the counter at rows that the cells decide, so that the size of a batch changes nothing.
            if self.rows_left == 0 {
                self.keep_to_cap();
                self.rows_left = if self.has_spilled() { BLOCK } else { BLOCK.min(self.counter.room()) };
            }
            let (block, rest) = remaining.split_at(remaining.len().min(self.rows_left));
            let (missed, empty) = self.counter.count_known(block.iter().map(|cell| cell.hash), &mut missed);
            self.blank += empty[BLANK as usize];
            self.absent += empty[ABSENT as usize];
            let unkept = self.admit(cells, missed.iter().map(|&at| block[usize::from(at)]), unkept);
            if !unkept.is_empty() {
                self.overflow.get_or_insert_with(Overflow::for_many).observe_all(cells, unkept);
            }
            (remaining, self.rows_left) = (rest, self.rows_left - block.len());
        }
    }

    fn has_spilled(&self) -> bool {
        self.overflow.as_ref().is_some_and(|overflow| overflow.evidence.is_some())
    }

    /// Counts each of the `missed` cells that the counter knows or has room for, and gives the others.
    #[inline(never)]
    fn admit<'a>(
        &mut self,
        cells: &Cells,
        missed: impl Iterator<Item = Cell>,
        unkept: &'a mut [Cell; BLOCK],
    ) -> &'a [Cell] {
        let has_spilled = self.has_spilled();
        let (mut misses, mut left) = (self.misses, 0);
        for cell in missed {
            if self.counter.add_missed(cell.hash) {
                continue;
            }
            misses += 1;
            // The count of misses is mixed so that no period in the data can dodge admission.
            let is_admitted = !has_spilled || sketch::mix(misses).is_multiple_of(ADMIT_ONE_IN);
            if is_admitted && cells.text_of(cell).len() <= LONGEST_KEPT {
                self.counter.insert(cell.hash, cells.text_of(cell));
            } else {
                unkept[left % BLOCK] = cell;
                left += 1;
            }
        }
        self.misses = misses;
        &unkept[..left]
    }

    /// Cuts down a counter that has passed the cap. Call it after the last cell too.
    pub fn keep_to_cap(&mut self) {
        if self.counter.len() > CAP {
            self.spill(KEPT_AFTER_SPILL);
        }
    }

    /// Moves all but the `keep` commonest values from the counter to the sketches.
    #[cold]
    fn spill(&mut self, keep: usize) {
        let evidence = self.evidence();
        let reading = self.forced.or(self.proven_by(evidence)).or(self.hinted).or(self.usual).reading();
        let overflow = self.overflow.get_or_insert_with(Overflow::for_many);
        if overflow.evidence.is_none() {
            (overflow.evidence, overflow.reading) = (Some(evidence), reading);
            overflow.long_ids =
                self.personal == Some(false) || personal::holds_long_ids(self.counter.iter().map(|v| v.0));
        }
        self.counter.evict_to(keep, |hash, text, count| {
            overflow.distinct.extend([hash]);
            overflow.observe(text, count);
        });
    }

    /// Adds a finished column, as if its cells had been seen here.
    pub fn absorb(&mut self, column: &Column) {
        self.blank += column.blank;
        self.absent += column.absent;
        if let Some(count) = column.stored_as_text {
            *self.stored_as_text.get_or_insert(0) += count;
        }
        self.hinted = self.hinted.or(column.proven);
        self.withheld = self.withheld.max(column.withheld);
        self.lacks_sums |= column.sums.is_none() && column.tally.classes.filled() > 0;
        if let Some(rest) = &column.rest {
            let overflow = self.overflow.get_or_insert_default();
            if overflow.evidence.is_none() {
                overflow.evidence = Some(Evidence { proven: column.proven, ..Evidence::default() });
                overflow.reading = column.reading;
                overflow.long_ids = true;
            }
            overflow.tally.absorb(&rest.tally);
            overflow.distinct.merge(&rest.distinct);
            overflow.digest.merge(&rest.digest);
            overflow.sums.absorb(rest.sums);
        }
        // A sound profile has no more, and a damaged one must not overrun the counter.
        for (text, count) in column.values.iter().take(CAP) {
            self.counter.add(sketch::hash(text.as_bytes()), text.as_bytes(), count);
        }
        if self.counter.len() > CAP {
            self.spill(CAP);
        }
    }

    pub fn evidence(&self) -> Evidence {
        self.overflow
            .as_ref()
            .and_then(|overflow| overflow.evidence)
            .unwrap_or_else(|| Evidence::of(self.counter.iter()))
    }

    /// A format's own numbers are spelled with a point, so its `1.125` is never 1125, whatever other loads and columns had.
    fn proven_by(&self, evidence: Evidence) -> Spelling {
        let is_typed = |strings: u64| 2 * strings < self.counter.iter().map(|value| value.1).sum();
        let has_own_point = evidence.has_ambiguous_point && self.stored_as_text.is_some_and(is_typed);
        evidence.proven.or(Spelling { decimal: has_own_point.then_some(Decimal::Point), order: None })
    }

    /// Gives the column, and how its values were masked. `neighbours` is what the file's other columns prove.
    pub fn finish(self, evidence: Evidence, neighbours: Spelling) -> (Column, Masking) {
        // Commas that come to this column along with the file's decimal commas are not groups of thousands.
        let has_moved = evidence.has_ambiguous_comma && neighbours.decimal == Some(Decimal::Comma);
        let hinted = Spelling { decimal: self.hinted.decimal.filter(|_| !has_moved), ..self.hinted };
        let mut proven = self.forced.or(self.proven_by(evidence)).or(hinted);
        let known = proven.or(neighbours);
        // A column of three decimals never proves its own point, so it keeps what its neighbours once showed.
        proven.decimal = if evidence.has_ambiguous_point { known.decimal } else { proven.decimal };
        let fixed = self.overflow.as_ref().filter(|overflow| overflow.evidence.is_some());
        let reading = fixed.map_or_else(|| known.or(self.usual).reading(), |overflow| overflow.reading);
        let mut values: Values =
            self.counter.iter().map(|(text, count)| (String::from_utf8_lossy(text), count)).collect();
        let masking = Masking::of(&self.name, self.personal, &values);
        let unmasked = masking.values(&values).map(|masked| std::mem::replace(&mut values, masked));
        let is_masked = values.iter().any(|(text, _)| personal::is_mask(text));

        let mut column = Column {
            name: self.name,
            blank: self.blank,
            absent: self.absent,
            stored_as_text: self.stored_as_text,
            distinct: self.counter.len() as u64,
            values,
            complete: self.overflow.is_none(),
            reading,
            proven,
            ..Column::default()
        };
        let (mut tally, mut points, mut sums) = (Tallier::default(), Vec::new(), Summer::default());
        if let Some(mut overflow) = self.overflow {
            overflow.distinct.extend(self.counter.hashes());
            column.distinct = overflow.distinct.count();
            let rest = overflow.tally.finish();
            points = overflow.digest.points();
            sums = overflow.sums;
            column.rest =
                Some(Rest { tally: rest, distinct: overflow.distinct, digest: overflow.digest, sums: sums.finish() });
            tally = overflow.tally;
        }
        for (text, count) in column.values.iter() {
            sums.observe(text.as_bytes(), reading.parse(text.as_bytes()), reading.decimal, count);
        }
        column.sums = sums.finish().filter(|_| !self.lacks_sums);
        let before_masks = is_masked.then(|| tally.clone());
        let mut column = column.summarised(tally, points);
        let column_type = column.column_type();
        if column_type != ColumnType::String {
            let null_words = column.values.iter().filter(|(text, _)| is_null_word(text.as_bytes())).count();
            column.distinct = column.distinct.saturating_sub(null_words as u64);
        }
        column.distinct = column.distinct.min(column.filled_as(column_type));
        column.doubt = doubt(&column, evidence, known, self.usual);

        let withheld = match self.personal {
            Some(true) => Some(Withheld::Personal),
            Some(false) => None,
            None => personal::reason_to_withhold(&column, unmasked.as_ref().unwrap_or(&column.values)),
        };
        if let Some(why) = withheld.max(self.withheld) {
            // Types, forms and lengths are those of the values themselves, not of their masks.
            if let Some(mut tally) = before_masks {
                self.counter.iter().for_each(|(text, count)| tally.observe(text, reading.parse(text), count));
                column.tally = tally.finish();
                column.values = unmasked.unwrap_or(column.values);
            }
            column.withhold(why);
        }
        (column, masking)
    }
}

/// Says which spelling was only guessed, and which setting decides it.
fn doubt(column: &Column, evidence: Evidence, known: Spelling, usual: Spelling) -> Option<String> {
    let column_type = column.column_type();
    if column_type.is_temporal() && evidence.has_ambiguous_date && known.order.is_none() {
        let (taken, other) = match column.reading.order {
            DateOrder::DayFirst => ("day", "%m/%d/%Y"),
            DateOrder::MonthFirst => ("month", "%d/%m/%Y"),
        };
        return Some(format!(
            "day and month are ambiguous: read with the {taken} first; if that is wrong, set read.date_format = \"{other}\""
        ));
    }
    let ambiguous =
        evidence.has_ambiguous_comma || (evidence.has_ambiguous_point && usual.decimal == Some(Decimal::Comma));
    (column_type.is_numeric() && ambiguous && known.decimal.is_none()).then(|| {
        let (taken, other) = if column.reading.decimal == Decimal::Point { ("point", ',') } else { ("comma", '.') };
        format!("the decimal mark is ambiguous: read as a {taken}; if that is wrong, set read.decimal = \"{other}\"")
    })
}
