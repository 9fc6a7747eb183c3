//! Cron schedules of five or six fields, in the configured zone.

use chrono::{DateTime, Utc};
use chrono_tz::Tz;
use croner::{
    Cron,
    parser::{CronParser, Seconds, Year},
};
use serde::Deserialize;

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Schedule(Box<Cron>);

impl TryFrom<String> for Schedule {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let parser =
            CronParser::builder().seconds(Seconds::Optional).year(Year::Disallowed).sloppy_ranges(true).build();
        let fault = |cause: &dyn std::fmt::Display| {
            format!("{text:?} is not a cron schedule ({cause}); write five or six fields, such as \"0 6 * * *\"")
        };
        let schedule = Self(parser.parse(&text).map_err(|cause| fault(&cause))?.into());
        schedule.next_after(DateTime::UNIX_EPOCH, Tz::UTC).ok_or_else(|| fault(&"it never comes due"))?;
        Ok(schedule)
    }
}

impl Schedule {
    /// A time that daylight saving skips comes at the end of the gap, and a repeated one comes once.
    pub fn next_after(&self, instant: DateTime<Utc>, zone: Tz) -> Option<DateTime<Utc>> {
        let whole_second = DateTime::from_timestamp(instant.timestamp(), 0)?.with_timezone(&zone);
        self.0.iter_after(whole_second).take(4).map(|due| due.to_utc()).find(|due| *due > instant)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn times(cron: &str, from: &str) -> Vec<String> {
        let schedule = Schedule::try_from(cron.to_owned()).unwrap();
        let next = |due: &DateTime<Utc>| schedule.next_after(*due, Tz::Europe__London);
        std::iter::successors(from.parse().ok(), next)
            .skip(1)
            .take(3)
            .map(|due| due.format("%d %H:%M:%S").to_string())
            .collect()
    }

    #[test]
    fn local_times_hold_across_daylight_saving() {
        assert_eq!(times("0 6 * * *", "2026-03-28T00:00:00Z"), ["28 06:00:00", "29 05:00:00", "30 05:00:00"]);
        assert_eq!(times("30 1 * * *", "2026-03-28T00:00:00Z"), ["28 01:30:00", "29 01:00:00", "30 00:30:00"]);
        assert_eq!(times("30 1 * * *", "2026-10-24T00:00:00Z"), ["24 00:30:00", "25 00:30:00", "26 01:30:00"]);
        assert_eq!(times("*/30 * * * *", "2026-10-25T00:15:00Z"), ["25 00:30:00", "25 01:00:00", "25 01:30:00"]);
        assert_eq!(times("*/20 * * * * *", "2026-01-01T00:00:00Z"), ["01 00:00:20", "01 00:00:40", "01 00:01:00"]);
    }
}
