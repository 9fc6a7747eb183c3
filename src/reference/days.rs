//! The rows of a load by the day on which they happened.

use chrono::{Datelike, NaiveDate};

use crate::{
    model::Stamp,
    profile::{Column, DAYS_KEPT},
};

/// A week has each weekday once, so what is usual over this many daily loads is free of the weekly pattern.
pub const WEEK: usize = 7;
/// Moments are kept without a zone, so every day has this length.
pub const SECONDS_PER_DAY: i64 = 86_400;
/// The vendor's time zone may be ahead of the load's. Rows dated further ahead than this have not happened yet.
const DAYS_AHEAD: i32 = 1;
/// A file's first rows are strays if they are fewer than one in this many, and stand apart.
const STRAY_ONE_IN: u64 = 100;
/// Rows stand apart if more days than this lie between them and the next. Holidays leave shorter gaps.
const LONGEST_GAP: i32 = 7;
/// Rows that lie five years before the next have a stand-in for a date, such as 1900-01-01, even if they are many.
const STAND_IN_GAP: i32 = 1826;

/// A date, as the number of days since 1970.
pub type Day = i32;

pub fn day_of(stamp: Stamp) -> Day {
    stamp.date().to_epoch_days()
}

pub fn date_of(day: Day) -> NaiveDate {
    NaiveDate::from_epoch_days(day).unwrap_or_default()
}

/// The year and the month.
pub fn month_of(day: Day) -> (i32, u32) {
    (date_of(day).year(), date_of(day).month())
}

/// The days that have rows, oldest first. There is at least one.
#[derive(Clone, Debug)]
pub struct EventDays {
    days: Vec<(Day, u64)>,
    /// The file's first day, even where that is older than the days that a profile counts.
    pub start: Day,
}

impl EventDays {
    pub fn of(column: &Column, stamp: Stamp) -> Option<Self> {
        let mut days = column.days().into_owned();
        let uncounted =
            column.tally.span.filter(|_| days.len() == DAYS_KEPT).map(|span| span.0.div_euclid(SECONDS_PER_DAY) as Day);
        days.retain(|&(day, _)| day <= day_of(stamp) + DAYS_AHEAD);
        let all: u64 = days.iter().map(|day| day.1).sum();
        let (mut rows, mut strays) = (0, 0);
        for (at, pair) in days.windows(2).enumerate() {
            rows += pair[0].1;
            let gap = pair[1].0 - pair[0].0;
            if (rows * STRAY_ONE_IN < all && gap > LONGEST_GAP) || (rows * 2 < all && gap > STAND_IN_GAP) {
                strays = at + 1;
            }
        }
        days.drain(..strays);
        let start = uncounted.unwrap_or(days.first()?.0);
        Some(Self { days, start })
    }

    pub fn first(&self) -> Day {
        self.days[0].0
    }

    pub fn last(&self) -> Day {
        self.days[self.days.len() - 1].0
    }

    /// Whether the file may have older days than its profile counts.
    pub fn may_lack_old_days(&self) -> bool {
        self.days.len() * 2 > DAYS_KEPT
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (Day, u64)> {
        self.days.iter().copied()
    }

    pub fn rows_on(&self, day: Day) -> u64 {
        self.days.binary_search_by_key(&day, |known| known.0).map_or(0, |at| self.days[at].1)
    }

    pub fn rows_where(&self, is_wanted: impl Fn(Day) -> bool) -> u64 {
        self.iter().filter(|day| is_wanted(day.0)).map(|day| day.1).sum()
    }
}
