//! What one cell is, under its column's reading of decimal marks and dates.

use serde::{Deserialize, Serialize};

use super::{
    form,
    number::{self, Decimal, Number},
    time::{self, DateOrder, Moment},
    unicode,
};
use crate::model::ColumnType;

/// No number or date is spelled in more bytes than this.
pub(super) const LONGEST_PARSED: usize = 64;
/// No error of a spreadsheet is longer, in any of its languages.
const LONGEST_ERROR: usize = 24;

/// How a column's ambiguous spellings are read. It is decided per column, never per cell.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reading {
    pub decimal: Decimal,
    pub order: DateOrder,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Parsed {
    Number(Number),
    Moment(Moment),
    /// A time of day, in seconds.
    Clock(i64),
    Boolean,
    /// Digits with a leading zero, which make a code and not a number.
    Padded,
    /// A word such as `NA`, which is null among numbers and dates, and a value among text.
    NullWord,
    Text,
}

#[inline]
pub fn is_null_word(text: &[u8]) -> bool {
    matches!(
        text.trim_ascii(),
        b"NULL" | b"null" | b"Null" | b"NA" | b"N/A" | b"n/a" | b"#N/A" | b"\\N" | b"-" | b"NaN" | b"nan" | b"NaT"
    )
}

/// Whether the text is what a program writes where it has no number or date: `#DIV/0!`, `Infinity`, `-1.#IND`.
#[inline(always)]
pub fn is_error_word(text: &[u8]) -> bool {
    matches!(
        text,
        [b'#' | b'+' | b'-' | b' ' | 0xe2, ..]
            | [b'i' | b'I', b'n' | b'N', ..]
            | [b'E', b'r', ..]
            | [b'1', _, b'#', ..]
    ) && is_any_error_word(text.trim_ascii())
}

#[inline(never)]
fn is_any_error_word(text: &[u8]) -> bool {
    let is_among = |text: &[u8], words: &[&str]| words.iter().any(|word| text.eq_ignore_ascii_case(word.as_bytes()));
    match text {
        // A column that is too narrow for its number is printed so.
        [b'#', b'#', b'#', rest @ ..] => rest.iter().all(|&byte| byte == b'#'),
        [b'#', .., b'!' | b'?'] => text.len() <= LONGEST_ERROR,
        [b'#', word @ ..] => is_among(word, &["Error", "NV", "N/B", "N/D", "NA", "GETTING_DATA"]),
        [b'E', b'r', b'r', b':', code @ ..] => code.len() == 3 && code.iter().all(u8::is_ascii_digit),
        [b'+' | b'-', word @ ..] | word => {
            matches!(word, [b'1', b'.' | b',', b'#', ..])
                || is_among(word, &["inf", "infinity", "∞", "nan", "nan(ind)"])
        }
    }
}

impl Reading {
    #[inline]
    pub fn parse(self, text: &[u8]) -> Parsed {
        number::parse_plain(text, self.decimal).map_or_else(|| self.parse_any(text), Parsed::Number)
    }

    /// Like `parse`, without the shortcut for plain numbers.
    pub(super) fn parse_any(self, text: &[u8]) -> Parsed {
        let text = text.trim_ascii();
        let (Some(&first), Some(&last)) = (text.first(), text.last()) else { return Parsed::Text };
        if !(first | last).is_ascii()
            && let Some(parsed) = self.parse_full_width(text)
        {
            return parsed;
        }
        if first.is_ascii_alphabetic() {
            return self.parse_word(text, last);
        }
        if text.len() > LONGEST_PARSED {
            return Parsed::Text;
        }
        // A date's first number has at most four digits.
        let could_be_date = text.len() >= 6 && !text[..5].iter().all(u8::is_ascii_digit);
        if let Some(moment) = could_be_date.then(|| time::parse(text, self.order)).flatten() {
            return Parsed::Moment(moment);
        }
        if first == b'0' && text.iter().all(u8::is_ascii_digit) {
            return Parsed::Padded;
        }
        if text.len() <= 11 && text.get(1..3).is_some_and(|bytes| bytes.contains(&b':')) {
            return time::parse_clock(text).map_or(Parsed::Text, Parsed::Clock);
        }
        // Street addresses and telephone numbers are the common cases here, and are ruled out cheaply.
        let could_be_number = if last.is_ascii_alphabetic() {
            text.ends_with(b"CHF")
                || text.last_chunk().and_then(|&letters| number::is_debit(letters)).is_some()
                || matches!(text, [.., b'k', b'r'] | [.., b'0'..=b'9' | b')' | b'R' | b'r', b' ', b'A'..=b'Z', _, _])
        } else {
            !text.windows(3).any(|run| run[1] == b'-' && run[0].is_ascii_digit())
        };
        match could_be_number.then(|| number::parse(text, self.decimal)).flatten() {
            Some(number) => Parsed::Number(number),
            None if is_null_word(text) => Parsed::NullWord,
            None => Parsed::Text,
        }
    }

    /// `None` where the text has no full-width characters, or is too long for a number or date.
    #[cold]
    fn parse_full_width(self, text: &[u8]) -> Option<Parsed> {
        let narrowed = (text.len() <= 3 * LONGEST_PARSED).then(|| unicode::narrowed(text))??;
        Some(self.parse(narrowed.as_bytes()).in_full_width())
    }

    #[inline]
    fn parse_word(self, text: &[u8], last: u8) -> Parsed {
        if text.len() <= 5 {
            if text.eq_ignore_ascii_case(b"true") || text.eq_ignore_ascii_case(b"false") {
                return Parsed::Boolean;
            }
            if is_null_word(text) {
                return Parsed::NullWord;
            }
        }
        let could_have_code = match *text {
            [_, _, b'A'..=b'Z', b' ', b'0'..=b'9' | b'-' | b'(', ..] => true,
            [a, b, next, ..] => {
                number::is_debit([a, b]).is_some() && !next.is_ascii_alphabetic() && text.len() <= LONGEST_PARSED
            }
            _ => false,
        };
        if could_have_code && let Some(number) = number::parse(text, self.decimal) {
            return Parsed::Number(number);
        }
        if matches!(text, [_, b'$', ..] | [b'U', b'S', b'$', ..] | [b'C', b'H', b'F', ..] | [b'k', b'r', b' ', ..]) {
            return number::parse(text, self.decimal).map_or(Parsed::Text, Parsed::Number);
        }
        let could_be_date = (8..=LONGEST_PARSED).contains(&text.len())
            && matches!(last, b'0'..=b'9' | b'M' | b'T' | b'C' | b'Z' | b'K' | b'B' | b')')
            && text[1].is_ascii_alphabetic();
        could_be_date.then(|| time::parse(text, self.order)).flatten().map_or(Parsed::Text, Parsed::Moment)
    }

    pub fn number(self, text: &str) -> Option<f64> {
        match self.parse(text.as_bytes()) {
            Parsed::Number(number) => Some(number.value),
            _ => None,
        }
    }

    /// A number, or a moment in seconds: anything that can be put in order.
    pub fn position(self, text: &str) -> Option<f64> {
        match self.parse(text.as_bytes()) {
            Parsed::Number(number) => Some(number.value),
            Parsed::Moment(moment) => Some(moment.seconds as f64),
            _ => None,
        }
    }
}

impl Parsed {
    fn in_full_width(mut self) -> Self {
        if let Self::Number(Number { form, .. }) | Self::Moment(Moment { form, .. }) = &mut self {
            *form = form::in_full_width(*form);
        }
        // A word is only a null or a boolean in ASCII, as `is_null_word` has it.
        if matches!(self, Self::NullWord | Self::Boolean) { Self::Text } else { self }
    }

    #[inline]
    pub fn form(self, text: &[u8]) -> u128 {
        match self {
            Self::Number(number) => number.form,
            Self::Moment(moment) => moment.form,
            Self::Padded => form::pack(b"09"),
            _ => form::of_text(text),
        }
    }

    /// Whether a column of this type can hold the cell. Null words count as nulls, which fit anywhere.
    pub fn fits(self, column_type: ColumnType) -> bool {
        match (self, column_type) {
            (_, ColumnType::String | ColumnType::Empty)
            | (Self::NullWord, _)
            | (Self::Boolean, ColumnType::Boolean)
            | (Self::Number(_), ColumnType::Number)
            | (Self::Moment(_), ColumnType::Timestamp) => true,
            (Self::Number(number), ColumnType::Integer) => number.whole,
            (Self::Moment(moment), ColumnType::Date) => !moment.has_time,
            _ => false,
        }
    }
}

/// A cell's form, as `Tally::forms` spells it.
pub fn spelled_form(parsed: Parsed, text: &str) -> String {
    form::unpack(parsed.form(text.as_bytes()))
}
