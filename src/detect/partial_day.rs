//! Whether a load covers only part of its day, which tells a cut file from a quiet day.

use std::{fmt, ops::RangeInclusive};

use serde::{Deserialize, Serialize};

use super::{
    hours::{HOURS, SECONDS_PER_HOUR, hour_of_day, window},
    pair::ColumnPair,
};
use crate::{
    model::{Share, Stamp},
    profile::Column,
    reference::days::SECONDS_PER_DAY,
    sketch::stats::{highest, lowest, median, ratio},
};

/// A column that spans this many hours in each load holds the events of about one day.
const DAY_LENGTHS: RangeInclusive<f64> = 3.0..=30.0;
/// A thinner end of the day may be empty on any quiet day.
const LEAST_MISSING_SHARE: f64 = 0.12;
/// Files are seldom cut at their start, so more must be missing there.
const LEAST_MISSING_SHARE_AT_START: f64 = 0.3;
/// Fewer rows than this can fail to come by chance.
const FEWEST_MISSING_ROWS: f64 = 8.0;
/// Rows that share their time come together, so it also takes this many different times.
const FEWEST_MISSING_MOMENTS: f64 = 4.0;
/// The load must end this many hours before any earlier one did.
const EARLY_END_HOURS: f64 = 0.25;
/// The edge of a day is known only to the hour, since times are counted by the hour.
const EDGE_HOURS: f64 = 1.0;
/// For writing a moment as a time on the clock.
const SECONDS_PER_MINUTE: i64 = 60;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PartialDay {
    pub column: String,
    /// It is the end of the day that is missing, and not its start.
    stops_early: bool,
    /// The load's last or first moment.
    edge: i64,
    /// The share of a day's rows that usually lies beyond that.
    missing: Share,
}

/// Says so if the load lacks a large part of the day, at its start or end, that every earlier load covered.
pub fn partial_day(column: &ColumnPair<'_>) -> Option<PartialDay> {
    let span =
        span_on(&column.now, column.stamp()).filter(|_| !column.now.tally.hours.is_empty() && !column.is_young())?;
    let earlier = column.recent().iter().map(|past| (past.column.as_ref(), past.load.stamp));
    let (starts, ends): (Vec<f64>, Vec<f64>) =
        earlier.filter_map(|(cells, stamp)| Some(window(span_on(cells, stamp)?, stamp))).unzip();
    let (start, end) = window(span, column.stamp());
    if !DAY_LENGTHS.contains(&(median(&ends) - median(&starts))) {
        return None;
    }
    let partial = |stops_early: bool, edge: i64, share: f64| PartialDay {
        column: column.name.to_owned(),
        stops_early,
        edge,
        missing: Share::new(share),
    };
    // A day whose other edge has moved as well is shifted, not cut.
    if end < lowest(ends.iter().copied()) - EARLY_END_HOURS && start > lowest(starts.iter().copied()) - EDGE_HOURS {
        let share = missing_share(column, end, median(&ends) + EDGE_HOURS)?;
        return Some(partial(true, span.1, share));
    }
    let share = missing_share(column, median(&starts) - EDGE_HOURS, start)?;
    let is_late = start > highest(starts) + EDGE_HOURS && end < highest(ends) + EDGE_HOURS;
    (share >= LEAST_MISSING_SHARE_AT_START && is_late).then(|| partial(false, span.0, share))
}

/// The first and last moment. Times of day with no date are put on the load's own, to the hour.
fn span_on(cells: &Column, stamp: Stamp) -> Option<(i64, i64)> {
    let busy = (0..).zip(&cells.tally.hours).filter(|(_, count)| **count > 0);
    let mut starts = busy.map(|(hour, _)| stamp.seconds() + hour * SECONDS_PER_HOUR);
    let of_hours = || starts.next().map(|first| (first, starts.last().unwrap_or(first) + (SECONDS_PER_HOUR - 1)));
    cells.tally.span.or_else(of_hours)
}

/// The share of a load's rows that usually falls between two times, if it is too large to be absent by chance.
/// The times are in hours from the load's stamp.
fn missing_share(column: &ColumnPair<'_>, from: f64, to: f64) -> Option<f64> {
    let base = column.stamp().seconds().rem_euclid(SECONDS_PER_DAY) as f64 / SECONDS_PER_HOUR as f64;
    let hours: Vec<usize> =
        ((from + base).ceil() as i64..(to + base).floor() as i64).take(HOURS).map(hour_of_day).collect();
    let share_of = |tally: &[u64]| ratio(hours.iter().filter_map(|&hour| tally.get(hour)).sum(), tally.iter().sum());
    let share = median(&column.recent().iter().map(|past| share_of(&past.column.tally.hours)).collect::<Vec<_>>());
    let moments = median(&column.recent().iter().map(|past| past.column.distinct as f64).collect::<Vec<_>>());
    let is_no_accident =
        share * column.filled() as f64 >= FEWEST_MISSING_ROWS && share * moments >= FEWEST_MISSING_MOMENTS;
    (share >= LEAST_MISSING_SHARE && is_no_accident).then_some(share)
}

impl fmt::Display for PartialDay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { column, edge, missing, .. } = self;
        let hour = edge.rem_euclid(SECONDS_PER_DAY) / SECONDS_PER_HOUR;
        let minute = edge.rem_euclid(SECONDS_PER_HOUR) / SECONDS_PER_MINUTE;
        let (verb, side) = if self.stops_early { ("stops", "later") } else { ("starts", "earlier") };
        write!(f, "{column} {verb} at {hour:02}:{minute:02}, and {missing} of a day's rows usually come {side}")
    }
}
