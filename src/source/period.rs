//! The stretch of time that a load's name stands for.

use chrono::{Datelike, Months, NaiveDate, TimeDelta};

/// A load of a week or a month is dated by its first day.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Period {
    Day,
    Week,
    Month,
}

impl Period {
    fn start(self, day: NaiveDate) -> NaiveDate {
        let days_in = match self {
            Self::Day => 0,
            Self::Week => day.weekday().num_days_from_monday(),
            Self::Month => day.day0(),
        };
        day - TimeDelta::days(days_in.into())
    }

    /// The first day of the period that comes `count` periods after that of `day`.
    pub fn after(self, day: NaiveDate, count: i64) -> NaiveDate {
        let (start, months) = (self.start(day), Months::new(count.unsigned_abs() as u32));
        match self {
            Self::Day => start + TimeDelta::days(count),
            Self::Week => start + TimeDelta::weeks(count),
            Self::Month if count < 0 => start - months,
            Self::Month => start + months,
        }
    }

    /// How many periods that of `later` comes after that of `earlier`.
    pub fn between(self, earlier: NaiveDate, later: NaiveDate) -> i64 {
        let month = |day: NaiveDate| i64::from(day.year()) * 12 + i64::from(day.month());
        match self {
            Self::Day => (later - earlier).num_days(),
            Self::Week => (self.start(later) - self.start(earlier)).num_weeks(),
            Self::Month => month(later) - month(earlier),
        }
    }
}
