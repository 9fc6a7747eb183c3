//! Dates as Excel counts them, in days since 1900: `46085` for 2026-03-04.

use std::ops::RangeInclusive;

use crate::{
    detect::{ColumnPair, odds::Excess},
    model::ColumnType,
    profile::Column,
    reference::days::SECONDS_PER_DAY,
    sketch::stats::ratio,
};

/// The serial of 1970-01-01.
const EPOCH: f64 = 25_569.0;
/// The dates may lie this far from the other side's. It covers a Mac's workbook, which counts from four years later.
const MARGIN_DAYS: f64 = 5.0 * 366.0;
/// Where the dates are withheld, the serials may be of any day from 1920 to 2100.
const LIFETIMES: RangeInclusive<f64> = 7_306.0..=73_051.0;
/// Where the numbers are withheld, they must have this many digits, as the serials since 1927 do.
const DIGITS: u32 = 5;
/// Excel converts only the cells that it takes for dates. Fewer than this share are just bad cells.
const LEAST_SHARE: f64 = 0.1;
/// The median speaks for the numbers, since a stand-in such as 0 may be among them.
const MIDDLE: f64 = 0.5;

/// Cells that are serials where the history has dates, or the reverse.
pub struct Serials {
    pub cells: u64,
    /// The chance of so many in an ordinary load.
    pub chance: f64,
}

impl Serials {
    pub fn of(column: &ColumnPair<'_>) -> Option<Self> {
        let other = match column.expected {
            expected if expected.is_temporal() => ColumnType::Number,
            expected if expected.is_numeric() => ColumnType::Timestamp,
            _ => return None,
        };
        let count = |cells: &Column| cells.tally.classes.fitting(other);
        let (cells, filled) = (count(&column.now), column.now.tally.classes.filled());
        if ratio(cells, filled) < LEAST_SHARE {
            return None;
        }
        let are_alike = |past: &Column| match other {
            _ if past.tally.classes.fitting(column.expected) == 0 => false,
            ColumnType::Number => are_serials_of(&column.now, past),
            _ => are_serials_of(past, &column.now),
        };
        let history = column.rates(count);
        let is_sudden = cells == column.filled() && cells > 1 && history.iter().all(|load| load.0 == 0);
        let chance = if is_sudden { 0.0 } else { Excess::of(&history, (cells, filled))?.chance };
        column.recent().iter().any(|past| are_alike(&past.column)).then_some(Self { cells, chance })
    }
}

/// Whether the numbers of one load, read as serials, fall about the dates of another.
fn are_serials_of(numbers: &Column, dates: &Column) -> bool {
    let serial = |seconds: i64| seconds as f64 / SECONDS_PER_DAY as f64 + EPOCH;
    let around = |(first, last)| serial(first) - MARGIN_DAYS..=serial(last) + MARGIN_DAYS;
    match numbers.quantile(MIDDLE) {
        Some(median) => dates.tally.span.map_or(LIFETIMES, around).contains(&median),
        None => numbers.column_type() == ColumnType::Integer && numbers.median_length() == Some(DIGITS),
    }
}
