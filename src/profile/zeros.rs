//! Whole numbers with and without zeros behind them. pandas writes `27.0` for `27` in a column with one null.
//!
//! A stored profile has the cells as they were written. Loads that differ in this are compared through respelled copies.

use std::{
    borrow::Cow,
    fmt,
    sync::{Arc, OnceLock},
};

use super::{
    column::Column,
    load::Profile,
    number::Decimal,
    tally::{Classes, Tally},
};
use crate::{model::ColumnType, sketch::SampleColumn};

/// A float holds every whole number up to this one. A larger one that is written with zeros has lost digits.
const LARGEST_EXACT: u64 = 1 << 53;
/// As with any type, a column is one of whole numbers if no more than one cell in this many is something else.
const STRAY_ONE_IN: u64 = 100;

/// The zeros behind a whole number: none in `27`, one in `27.0`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Zeros {
    pub count: u8,
    pub mark: Decimal,
}

impl Zeros {
    pub const NONE: Self = Self { count: 0, mark: Decimal::Point };

    /// The bytes that they add to a number.
    pub fn length(self) -> u32 {
        u32::from(self.count) + u32::from(self.count > 0)
    }

    fn form(self) -> String {
        if self.count == 0 { "9".to_owned() } else { format!("9{}9", char::from(self.mark.mark())) }
    }
}

impl fmt::Display for Zeros {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.count {
            0 => Ok(()),
            count => write!(f, "{}{}", char::from(self.mark.mark()), "0".repeat(count.into())),
        }
    }
}

/// The sign and digits of a whole number, and the zeros behind them.
pub fn split_whole(text: &str, mark: Decimal) -> Option<(&str, Zeros)> {
    let (whole, zeros) = match text.split_once(char::from(mark.mark())) {
        Some((_, "")) => return None,
        parts => parts.unwrap_or((text, "")),
    };
    let digits = whole.strip_prefix('-').unwrap_or(whole);
    let is_plain =
        digits == "0" || (digits.starts_with(|c| matches!(c, '1'..='9')) && digits.bytes().all(|b| b.is_ascii_digit()));
    let is_exact = || digits.parse().is_ok_and(|number: u64| number <= LARGEST_EXACT);
    let count = u8::try_from(zeros.len()).ok()?;
    (is_plain && (count == 0 || (zeros.bytes().all(|byte| byte == b'0') && is_exact())))
        .then_some((if digits == "0" { digits } else { whole }, Zeros { count, mark }))
}

/// The digits of a whole number that is written with zeros behind either mark, where only one reading is possible.
pub fn without_zeros(text: &[u8]) -> Option<&str> {
    let mark = text.iter().rposition(|&byte| byte != b'0').filter(|&at| matches!(text.len() - at, 2 | 3))?;
    let decimal = [Decimal::Point, Decimal::Comma].into_iter().find(|decimal| decimal.mark() == text[mark])?;
    Some(split_whole(std::str::from_utf8(text).ok()?, decimal)?.0)
}

impl Column {
    /// How its numbers are written, if they are whole. Where some have zeros and some none, it gives the zeros.
    pub fn zeros(&self) -> Option<Zeros> {
        *self.derived.zeros.get_or_init(|| {
            let (classes, mark) = (self.tally.classes, self.reading.decimal);
            if !self.column_type().is_numeric() || classes.decimal == 0 {
                return (self.column_type() == ColumnType::Integer).then_some(Zeros { count: 0, mark });
            }
            // Past the cap, the kept values and the sum have to speak for the others.
            let mut strays = if self.complete { classes.filled() / STRAY_ONE_IN } else { 0 };
            let mut found = None;
            for (text, cells) in self.values_as(ColumnType::Number) {
                match split_whole(text, mark) {
                    Some((_, zeros)) => found = found.filter(|known: &Zeros| known.count > 0).or(Some(zeros)),
                    None if self.reading.number(text).is_some() => strays = strays.checked_sub(cells)?,
                    None => {}
                }
            }
            found.filter(|_| self.complete || self.tally.numbers.is_some_and(|numbers| numbers.sum.fract() == 0.0))
        })
    }

    /// The length that half of the cells stay within.
    pub fn median_length(&self) -> Option<u32> {
        let mut cells = 0;
        let reaches_half = |bin: &&(u32, u64)| {
            cells += bin.1;
            2 * cells >= self.tally.classes.filled()
        };
        self.tally.lengths.iter().find(reaches_half).map(|bin| bin.0)
    }
}

/// One column's whole numbers, as they are written and as they are to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Respelling {
    pub at: usize,
    pub from: Zeros,
    pub to: Zeros,
}

impl Respelling {
    fn cell(self, text: &str) -> Cow<'_, str> {
        split_whole(text, self.from.mark).map_or(text.into(), |(digits, _)| format!("{digits}{}", self.to).into())
    }

    fn column(self, column: &Column) -> Column {
        let values = column.values.iter().map(|(text, cells)| (self.cell(text), cells)).collect();
        let mut copy = Column { derived: Default::default(), ..column.clone() };
        if self.to.count > 0 {
            (copy.reading.decimal, copy.proven.decimal) = (self.to.mark, Some(self.to.mark));
        }
        if column.complete {
            Column { sums: column.sums, ..copy.recounted(values) }
        } else {
            Column { values, tally: self.tally(&column.tally), ..copy }
        }
    }

    /// For cells that are not kept, all of which are taken to be whole.
    fn tally(self, tally: &Tally) -> Tally {
        let numbers = tally.classes.fitting(ColumnType::Number);
        let (integer, decimal) = if self.to.count == 0 { (numbers, 0) } else { (0, numbers) };
        let (from, to) = (self.from.form(), self.to.form());
        let forms = tally
            .forms
            .iter()
            .map(|(form, cells)| (if form == from || form == "9" { to.as_str() } else { form }, cells));
        let is_mixed = tally.classes.integer.min(tally.classes.decimal) > numbers / STRAY_ONE_IN;
        let resized = |length: u32| {
            if is_mixed { length } else { (length + self.to.length()).saturating_sub(self.from.length()) }
        };
        Tally {
            classes: Classes { integer, decimal, ..tally.classes },
            forms: forms.collect(),
            lengths: tally.lengths.iter().map(|&(length, cells)| (resized(length), cells)).collect(),
            ..tally.clone()
        }
    }

    fn sampled(self, cells: &SampleColumn) -> SampleColumn {
        let texts: Vec<Cow<'_, str>> = cells.texts.iter().map(|text| self.cell(text)).collect();
        cells.codes.iter().map(|&code| texts[usize::from(code)].as_ref()).collect()
    }
}

/// A profile's respelled copy is kept with it, since dozens of later loads are judged against the same one.
#[derive(Debug, Default)]
pub(super) struct Respelled {
    copy: OnceLock<(Vec<Respelling>, Arc<Profile>)>,
    is_copy: bool,
}

/// A clone is made to be changed, so it starts without the copy.
impl Clone for Respelled {
    fn clone(&self) -> Self {
        Self { copy: OnceLock::new(), is_copy: self.is_copy }
    }
}

impl Profile {
    /// The load with some columns' whole numbers written otherwise. Its digest is still that of the rows as they came.
    pub fn respelled(&self, respellings: &[Respelling]) -> Arc<Self> {
        let respell = || {
            let (mut copy, mut sample) = (self.clone(), self.sample().clone());
            for respelling in respellings {
                copy.columns[respelling.at] = respelling.column(&self.columns[respelling.at]);
                if let Some(cells) = sample.columns.get_mut(respelling.at) {
                    *cells = respelling.sampled(cells);
                }
            }
            (copy.sample, copy.respelled.is_copy) = (sample.into(), true);
            Arc::new(copy)
        };
        match self.respelled.copy.get_or_init(|| (respellings.to_vec(), respell())) {
            (known, copy) if known == respellings => Arc::clone(copy),
            _ => respell(),
        }
    }

    pub fn is_respelled(&self) -> bool {
        self.respelled.is_copy
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_zeros_behind_exact_digits_are_a_spelling() {
        for (text, digits) in [
            ("27.0", Some("27")),
            ("-27,00", Some("-27")),
            ("-0.0", Some("0")),
            ("270", None),
            ("27.50", None),
            ("27.000", None),
            ("027.0", None),
            (".0", None),
            ("9007199254740994.0", None),
        ] {
            assert_eq!(without_zeros(text.as_bytes()), digits, "{text}");
        }
    }
}
