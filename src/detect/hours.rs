//! The hours of the day in which a column's times fall, and how two such days are compared.

use chrono::{Datelike, Weekday};

use crate::model::Stamp;

/// A profile counts times in one bin for each hour of the day.
pub const HOURS: usize = 24;
/// Moments are kept in seconds, and shifts are given in hours.
pub const SECONDS_PER_HOUR: i64 = 3600;
/// Keeps a day without any times from dividing by zero.
const LEAST_TOTAL: f64 = 1e-9;

/// Each hour's share of one day's cells.
pub type DayShape = [f64; HOURS];

pub fn is_weekend(stamp: Stamp) -> bool {
    matches!(stamp.date().weekday(), Weekday::Sat | Weekday::Sun)
}

/// Whether both are working days, or both are days of a weekend.
pub fn are_alike_days(a: Stamp, b: Stamp) -> bool {
    is_weekend(a) == is_weekend(b)
}

/// The bin of an hour that may lie before or after the day.
pub fn hour_of_day(hour: i64) -> usize {
    hour.rem_euclid(HOURS as i64) as usize
}

/// The shares of the hours, with bursts damped: one large order is one event, not fifty.
pub fn damped(hours: &[u64]) -> DayShape {
    let total: f64 = hours.iter().map(|&cells| (cells as f64).sqrt()).sum();
    std::array::from_fn(|hour| hours.get(hour).map_or(0.0, |&cells| (cells as f64).sqrt() / total.max(LEAST_TOTAL)))
}

/// From 0 to 1, how unlike `usual` the day is once it is turned back by `shift` hours.
pub fn misfit(day: &DayShape, usual: &DayShape, shift: i64) -> f64 {
    1.0 - (0..HOURS).map(|hour| (day[hour_of_day(hour as i64 + shift)] * usual[hour]).sqrt()).sum::<f64>()
}

/// From 0 to 1, how unlike each other two counts by hour are.
pub fn hours_apart(a: &[u64], b: &[u64]) -> f64 {
    misfit(&damped(a), &damped(b), 0)
}

/// A load's first and last moment, in hours from the load's own stamp.
pub fn window((first, last): (i64, i64), stamp: Stamp) -> (f64, f64) {
    let hours_after_stamp = |seconds: i64| (seconds - stamp.seconds()) as f64 / SECONDS_PER_HOUR as f64;
    (hours_after_stamp(first), hours_after_stamp(last))
}
