//! One promise that can be checked, and the checking of one cell.

use std::{collections::BTreeSet, fmt};

use super::{DateFormat, odcs::Logical, pattern::Pattern};
use crate::{
    model::{
        Severity,
        wording::{list, number, value},
    },
    profile::{Parsed, Reading, composed, is_null_word, split_whole},
};

#[derive(Clone, Debug, PartialEq)]
pub struct Bound {
    pub value: f64,
    pub spelled: String,
    pub is_exclusive: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Test {
    Type,
    Required,
    Minimum(Bound),
    Maximum(Bound),
    MultipleOf(f64),
    MinLength(usize),
    MaxLength(usize),
    MinItems(usize),
    MaxItems(usize),
    UniqueItems,
    Pattern(Pattern),
    OneOf(BTreeSet<String>),
    /// Nulls, and these values.
    Missing(BTreeSet<String>),
    Unique(Vec<String>),
    RowCount,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operator {
    Be(f64),
    NotBe(f64),
    Above(f64),
    AtLeast(f64),
    Below(f64),
    AtMost(f64),
    /// The standard excludes both bounds.
    Between(f64, f64),
    NotBetween(f64, f64),
}

impl Operator {
    pub fn allows(self, measured: f64) -> bool {
        match self {
            Self::Be(limit) => (measured - limit).abs() < 1e-9,
            Self::NotBe(limit) => !Self::Be(limit).allows(measured),
            Self::Above(limit) => measured > limit,
            Self::AtLeast(limit) => measured >= limit,
            Self::Below(limit) => measured < limit,
            Self::AtMost(limit) => measured <= limit,
            Self::Between(low, high) => low < measured && measured < high,
            Self::NotBetween(low, high) => !Self::Between(low, high).allows(measured),
        }
    }
}

impl fmt::Display for Operator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Be(limit) => write!(f, "be {limit}"),
            Self::NotBe(limit) => write!(f, "not be {limit}"),
            Self::Above(limit) => write!(f, "be over {limit}"),
            Self::AtLeast(limit) => write!(f, "be at least {limit}"),
            Self::Below(limit) => write!(f, "be under {limit}"),
            Self::AtMost(limit) => write!(f, "be at most {limit}"),
            Self::Between(low, high) => write!(f, "be strictly between {low} and {high}"),
            Self::NotBetween(low, high) => write!(f, "not be strictly between {low} and {high}"),
        }
    }
}

/// How a column's cells are spelled.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CellType {
    pub logical: Option<Logical>,
    pub date_format: Option<DateFormat>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Rule {
    /// Such as `maxLength`, or the name that the contract gives it.
    pub name: String,
    pub column: Option<String>,
    pub cell_type: CellType,
    pub test: Test,
    /// What the number of failing rows must be.
    pub operator: Operator,
    pub in_percent: bool,
    pub severity: Severity,
}

/// So many digits are a number under any reading.
const SAFE_DIGITS: usize = 15;

impl CellType {
    pub fn is_temporal(&self) -> bool {
        matches!(self.logical, Some(Logical::Date | Logical::Timestamp | Logical::Time))
    }

    pub fn is_null(&self, text: &str) -> bool {
        text.trim().is_empty()
            || (!matches!(self.logical, None | Some(Logical::String)) && is_null_word(text.as_bytes()))
    }

    /// A number, or a moment or time of day in seconds; none if the text is not of this type.
    pub fn position(&self, text: &str, reading: Reading) -> Option<f64> {
        match &self.date_format {
            Some(format) => format.seconds(text).map(|seconds| seconds as f64),
            None => self.position_in_any_format(text, reading),
        }
    }

    fn position_in_any_format(&self, text: &str, reading: Reading) -> Option<f64> {
        match (reading.parse(text.as_bytes()), self.logical) {
            (Parsed::Number(number), Some(Logical::Integer)) => (number.value.fract() == 0.0).then_some(number.value),
            (Parsed::Number(number), None | Some(Logical::Number)) => Some(number.value),
            // ODCS 3.0 has only `date`, for timestamps too.
            (Parsed::Moment(moment), None | Some(Logical::Date | Logical::Timestamp)) => Some(moment.seconds as f64),
            (Parsed::Clock(seconds), None | Some(Logical::Time)) => Some(seconds as f64),
            _ => None,
        }
    }
}

impl Rule {
    /// Whether one failing row is already too many, so that a single record can be refused.
    pub fn is_of_each_row(&self) -> bool {
        let is_cell_test = !matches!(self.test, Test::Unique(_) | Test::RowCount);
        is_cell_test && self.operator.allows(0.0) && !self.operator.allows(if self.in_percent { 1e-6 } else { 1.0 })
    }

    /// Whether the decimal mark, or the order of day and month, can decide if a cell fails.
    pub fn minds_spelling(&self) -> bool {
        let of_value = matches!(
            self.test,
            Test::Type | Test::Minimum(_) | Test::Maximum(_) | Test::MultipleOf(_) | Test::OneOf(_)
        );
        of_value && self.cell_type.logical != Some(Logical::String) && self.cell_type.date_format.is_none()
    }

    /// False for most filled cells under the commonest rules, at no cost.
    #[inline]
    pub fn may_fail(&self, text: &[u8]) -> bool {
        match self.test {
            Test::Type => match self.cell_type.logical {
                None | Some(Logical::String) => false,
                Some(Logical::Integer | Logical::Number) if self.cell_type.date_format.is_none() => {
                    !(matches!(text, [b'1'..=b'9', ..])
                        && text.len() <= SAFE_DIGITS
                        && text.iter().all(u8::is_ascii_digit))
                }
                _ => true,
            },
            Test::Required => !text.first().is_some_and(u8::is_ascii_graphic) || is_null_word(text),
            Test::MaxLength(most) => text.len() > most,
            _ => true,
        }
    }

    /// Whether a cell fails. Unless the contract promises a string, `27.0` counts as `27` too.
    pub fn fails(&self, text: &str, reading: Reading) -> bool {
        let text = &*composed(text);
        let digits = || {
            let may_be_number = matches!(self.cell_type.logical, None | Some(Logical::Integer | Logical::Number));
            let whole = may_be_number.then(|| split_whole(text, reading.decimal)).flatten();
            whole.map(|(digits, _)| digits).filter(|&digits| digits != text)
        };
        let is_integer = self.cell_type.logical == Some(Logical::Integer);
        let fails = |text: &str| self.fails_as_written(text, reading);
        match self.test {
            Test::Missing(_) => fails(text) || digits().is_some_and(fails),
            Test::OneOf(_) => fails(text) && digits().is_none_or(fails),
            // A pattern or a length of an integer is about its digits. That of any other column is about its text.
            Test::Pattern(_) | Test::MaxLength(_) if is_integer => fails(text) && digits().is_none_or(fails),
            Test::MinLength(_) if is_integer => fails(digits().unwrap_or(text)),
            _ => fails(text),
        }
    }

    /// Only `required` and the missing values mind a null, and only the type minds a cell that is not of the type.
    fn fails_as_written(&self, text: &str, reading: Reading) -> bool {
        if self.cell_type.is_null(text) {
            return matches!(self.test, Test::Required | Test::Missing(_));
        }
        // A timestamp that its file stores as one comes in ISO 8601, whatever the format.
        let is_iso = || self.cell_type.date_format.is_some() && text.as_bytes().get(4) == Some(&b'-');
        let typed = || is_iso().then(|| self.cell_type.position_in_any_format(text, reading)).flatten();
        let position = || self.cell_type.position(text, reading).or_else(typed);
        let items = || serde_json::from_str::<Vec<serde_json::Value>>(text).ok();
        match &self.test {
            Test::Type => match self.cell_type.logical {
                None | Some(Logical::String) => false,
                Some(Logical::Boolean) => Reading::default().parse(text.as_bytes()) != Parsed::Boolean,
                Some(Logical::Array) => !text.starts_with('['),
                Some(Logical::Object) => !text.starts_with('{'),
                Some(_) => self.cell_type.position(text, reading).is_none(),
            },
            Test::Minimum(bound) => {
                position().is_some_and(|at| at < bound.value || (bound.is_exclusive && at == bound.value))
            }
            Test::Maximum(bound) => {
                position().is_some_and(|at| at > bound.value || (bound.is_exclusive && at == bound.value))
            }
            Test::MultipleOf(step) => position().is_some_and(|at| (at / step - (at / step).round()).abs() > 1e-6),
            Test::MinLength(least) => text.chars().count() < *least,
            Test::MaxLength(most) => text.len() > *most && text.chars().count() > *most,
            Test::MinItems(least) => items().is_some_and(|items| items.len() < *least),
            Test::MaxItems(most) => items().is_some_and(|items| items.len() > *most),
            Test::UniqueItems => items().is_some_and(|items| {
                items.iter().map(ToString::to_string).collect::<BTreeSet<_>>().len() < items.len()
            }),
            Test::Pattern(pattern) => pattern.regex.as_ref().is_ok_and(|regex| !regex.is_match(text)),
            Test::OneOf(valid) if valid.contains(text) => false,
            Test::OneOf(valid) => {
                let is_numeric = matches!(self.cell_type.logical, Some(Logical::Number | Logical::Integer));
                !(is_numeric && position().is_some_and(|at| valid.iter().any(|known| known.parse() == Ok(at))))
            }
            Test::Missing(missing) => missing.contains(text),
            Test::Required | Test::Unique(_) | Test::RowCount => false,
        }
    }

    /// What a cell or a row has to be: `at most 11 characters`.
    pub fn promise(&self) -> String {
        match &self.test {
            Test::Type => {
                let format = self
                    .cell_type
                    .date_format
                    .as_ref()
                    .map(|format| format!(" spelled {}", format.source))
                    .unwrap_or_default();
                format!("of type {}{format}", self.cell_type.logical.unwrap_or(Logical::String))
            }
            Test::Required => "filled".to_owned(),
            Test::Minimum(bound) => {
                format!("{} {}", if bound.is_exclusive { "over" } else { "at least" }, bound.spelled)
            }
            Test::Maximum(bound) => {
                format!("{} {}", if bound.is_exclusive { "under" } else { "at most" }, bound.spelled)
            }
            Test::MultipleOf(step) => format!("a multiple of {}", number(*step)),
            Test::MinLength(least) => format!("at least {least} characters long"),
            Test::MaxLength(most) => format!("at most {most} characters long"),
            Test::MinItems(least) => format!("a list of at least {least} items"),
            Test::MaxItems(most) => format!("a list of at most {most} items"),
            Test::UniqueItems => "a list without repeats".to_owned(),
            Test::Pattern(pattern) => format!("a match for {}", pattern.source),
            Test::OneOf(valid) => format!("one of {}", list(valid.iter().map(|text| value(text)), 8)),
            Test::Missing(missing) if missing.is_empty() => "filled".to_owned(),
            Test::Missing(missing) => {
                format!("filled, and none of {}", list(missing.iter().map(|text| value(text)), 8))
            }
            Test::Unique(columns) if self.column.is_none() => format!("unique by {}", list(columns, 8)),
            Test::Unique(_) => "unique".to_owned(),
            Test::RowCount => format!("counted, and the count must {}", self.operator),
        }
    }
}
