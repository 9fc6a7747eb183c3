//! What a baseline holds of a column, and what it cannot see.

use crate::{
    detect::coverage::BlindSpot,
    model::{
        Kind,
        wording::{clipped, list, number, percent, value},
    },
    reference::LearnedColumn,
};

const CODES_SHOWN: usize = 12;
const LONGEST_CODE: usize = 30;

/// Its codes, or else its range.
pub fn normal(column: &LearnedColumn) -> Option<String> {
    let codes = column
        .codes
        .as_ref()
        .map(|codes| list(codes.iter().map(|code| clipped(&value(code), LONGEST_CODE)), CODES_SHOWN));
    codes.or_else(|| column.min.zip(column.max).map(|(min, max)| format!("{} to {}", number(min), number(max))))
}

/// `a factor of 1.2 in amount and fee`.
pub fn blind_spot(spot: &BlindSpot, columns_shown: usize) -> String {
    let fault = match spot.size {
        Some(factor) if spot.kind == Kind::ScaleChanged => format!("a factor of {}", number(factor)),
        Some(share) => format!("nulls on {} of the rows", percent(share)),
        None => "a recode".to_owned(),
    };
    format!("{fault} in {}", list(&spot.columns, columns_shown))
}
