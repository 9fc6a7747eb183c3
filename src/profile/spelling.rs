//! Deciding a column's decimal mark and order of day and month from all of its values.

use serde::{Deserialize, Serialize};

use super::{
    cell::{LONGEST_PARSED, Reading},
    number::{self, Decimal},
    time::{self, DateOrder},
    unicode::narrowed,
};

/// A `Reading` whose decimal mark or order of day and month may be unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Spelling {
    pub decimal: Option<Decimal>,
    pub order: Option<DateOrder>,
}

impl Spelling {
    pub fn or(self, other: Self) -> Self {
        Self { decimal: self.decimal.or(other.decimal), order: self.order.or(other.order) }
    }

    pub fn reading(self) -> Reading {
        Reading { decimal: self.decimal.unwrap_or_default(), order: self.order.unwrap_or_default() }
    }
}

/// What a column's own values say.
#[derive(Clone, Copy, Debug, Default)]
pub struct Evidence {
    pub proven: Spelling,
    /// Some value, such as `1.234`, reads both ways.
    pub has_ambiguous_point: bool,
    pub has_ambiguous_comma: bool,
    pub has_ambiguous_date: bool,
}

impl Evidence {
    pub fn of<'a>(values: impl Iterator<Item = (&'a [u8], u64)>) -> Self {
        let mut evidence = Self::default();
        let (mut point, mut comma, mut day_first, mut month_first) = (0, 0, 0, 0);
        for (text, count) in values {
            let narrowed = narrowed(text);
            let text = narrowed.as_ref().map_or(text, String::as_bytes).trim_ascii();
            if text.len() > LONGEST_PARSED || !text.iter().any(u8::is_ascii_digit) {
                continue;
            }
            if matches!(text, [b'0'..=b'9', b'/' | b'-', ..] | [b'0'..=b'9', _, b'/' | b'-', ..]) {
                match (time::parse(text, DateOrder::DayFirst), time::parse(text, DateOrder::MonthFirst)) {
                    (Some(_), None) => day_first += count,
                    (None, Some(_)) => month_first += count,
                    (Some(a), Some(b)) => evidence.has_ambiguous_date |= a.seconds != b.seconds,
                    (None, None) => {}
                }
            } else if text.contains(&b',') {
                match (number::parse(text, Decimal::Point), number::parse(text, Decimal::Comma)) {
                    (Some(_), None) => point += count,
                    (None, Some(_)) => comma += count,
                    (Some(_), Some(_)) => evidence.has_ambiguous_comma = true,
                    (None, None) => {}
                }
            } else if let Some(mark) = last_point(text) {
                let three_follow = text[mark + 1..].iter().take_while(|byte| byte.is_ascii_digit()).count() == 3;
                let as_groups = three_follow && number::parse(text, Decimal::Comma).is_some();
                match (number::parse(text, Decimal::Point).is_some(), as_groups) {
                    (true, false) => point += count,
                    (true, true) => evidence.has_ambiguous_point = true,
                    // Four groups are as likely an IP address.
                    (false, true) if text.len() < 12 => comma += count,
                    _ => {}
                }
            }
        }
        evidence.proven = Spelling {
            decimal: (point + comma > 0).then_some(if comma > point { Decimal::Comma } else { Decimal::Point }),
            order: (day_first + month_first > 0).then_some(if day_first > month_first {
                DateOrder::DayFirst
            } else {
                DateOrder::MonthFirst
            }),
        };
        evidence
    }
}

/// The dot of `Dr.` says nothing of the decimal mark.
fn last_point(text: &[u8]) -> Option<usize> {
    (0..text.len()).rfind(|&at| text[at] == b'.' && !matches!(text[..at], [.., b'r' | b'R']))
}

/// What the columns of a file agree on, for those that cannot tell by themselves.
pub fn consensus(evidence: &[Evidence]) -> Spelling {
    fn agreed<T: PartialEq + Copy>(mut votes: impl Iterator<Item = T>) -> Option<T> {
        votes.next().filter(|&first| votes.all(|vote| vote == first))
    }
    Spelling {
        decimal: agreed(evidence.iter().filter_map(|column| column.proven.decimal)),
        order: agreed(evidence.iter().filter_map(|column| column.proven.order)),
    }
}
