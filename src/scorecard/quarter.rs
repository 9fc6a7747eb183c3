//! Quarters of a fiscal year, which is named for the calendar year in which it starts.

use std::fmt;

use chrono::{Datelike, NaiveDate};

use crate::model::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Quarter {
    /// Quarters since the start of fiscal year 0.
    index: i32,
    /// From 1 to 12.
    first_month: u32,
}

impl Quarter {
    pub fn containing(date: NaiveDate, first_month: u32) -> Self {
        Self { index: (date.year() * 12 + date.month() as i32 - first_month as i32).div_euclid(3), first_month }
    }

    pub fn parse(text: &str, first_month: u32) -> Result<Self> {
        let parts = text
            .split_once(['Q', 'q'])
            .and_then(|(year, number)| Some((year.trim_end_matches('-').parse().ok()?, number.parse().ok()?)));
        match parts {
            Some((year @ 1000..=9998_i32, number @ 1..=4_i32)) => {
                Ok(Self { index: year * 4 + number - 1, first_month })
            }
            _ => Err(Error::invalid(format!("{text:?} is not a quarter; write one such as 2026Q1"))),
        }
    }

    pub fn plus(self, quarters: i32) -> Self {
        Self { index: self.index + quarters, ..self }
    }

    pub fn start(self) -> NaiveDate {
        let month = self.index * 3 + self.first_month as i32 - 1;
        NaiveDate::from_ymd_opt(month.div_euclid(12), month.rem_euclid(12) as u32 + 1, 1).unwrap_or_default()
    }

    pub fn end(self) -> NaiveDate {
        self.plus(1).start().pred_opt().unwrap_or_default()
    }
}

impl fmt::Display for Quarter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}Q{}", self.index.div_euclid(4), self.index.rem_euclid(4) + 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fiscal_year_may_start_in_any_month() {
        let quarter = Quarter::containing("2027-01-15".parse().unwrap(), 2);
        assert_eq!(format!("{quarter} {} {}", quarter.start(), quarter.end()), "2026Q4 2026-11-01 2027-01-31");
        assert_eq!(Quarter::parse("2026Q4", 2).unwrap(), quarter);
    }
}
