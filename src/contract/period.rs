//! A length of time in a contract. Its months are those of the calendar.

use std::fmt;

use chrono::{Datelike, Months, NaiveDateTime, TimeDelta};

use crate::model::wording::{among, counted};

/// A twelfth of 365.25 days, for where there is no date to count from.
const MONTH_SECONDS: f64 = 2_629_800.0;
/// A thousand years, so that no sum of a date and a period overflows.
const MOST_MONTHS: f64 = 12_000.0;
const NAMED: [(&str, &str); 8] = [
    ("hourly", "1h"),
    ("daily", "1d"),
    ("weekly", "7d"),
    ("fortnightly", "14d"),
    ("monthly", "1month"),
    ("quarterly", "3months"),
    ("semiannual semiannually halfyearly", "6months"),
    ("yearly annual annually", "1y"),
];

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Period {
    pub months: u32,
    pub rest: TimeDelta,
}

/// `m` is a minute and `M` a month, as in ISO 8601's dates.
fn months_in(unit: &str) -> Option<f64> {
    let units = [("mo mon mos month months", 1.0), ("q qtr quarter quarters", 3.0), ("y yr yrs year years", 12.0)];
    let known = units.into_iter().find(|known| among(&unit.to_lowercase(), known.0));
    known.map(|known| known.1).or((unit == "M").then_some(1.0))
}

impl Period {
    /// `4` with `d`, `4 days`, `quarterly`, or the ISO 8601 `P4D`. A number alone is of days.
    pub fn parse(value: &str, unit: Option<&str>) -> Option<Self> {
        let spelled = match value.strip_prefix('P').map(|iso| iso.split_once('T').unwrap_or((iso, ""))) {
            Some((date, time)) => format!("{date}{}", time.to_lowercase()),
            None => format!("{value}{}", unit.unwrap_or(if value.parse::<f64>().is_ok() { "d" } else { "" })),
        };
        let named = NAMED.iter().find(|named| among(&spelled.to_lowercase().replace([' ', '-'], ""), named.0));
        let spelled = named.map_or(spelled.replace(' ', ""), |named| named.1.to_owned());
        let (mut rest, mut months, mut span) = (Some(spelled.as_str()).filter(|text| !text.is_empty())?, 0.0, 0.0);
        while !rest.is_empty() {
            let (number, tail) = rest.split_at(rest.find(char::is_alphabetic)?);
            let (unit, tail) = tail.split_at(tail.find(|c: char| !c.is_alphabetic()).unwrap_or(tail.len()));
            let number = number.parse::<f64>().ok().filter(|number| *number >= 0.0)?;
            match months_in(unit) {
                Some(each) => months += number * each,
                None => {
                    span += number * humantime::parse_duration(&format!("1{}", unit.to_lowercase())).ok()?.as_secs_f64()
                }
            }
            rest = tail;
        }
        let span = (span + months.fract() * MONTH_SECONDS).min(MOST_MONTHS * MONTH_SECONDS);
        Some(Self { months: months.min(MOST_MONTHS) as u32, rest: TimeDelta::seconds(span.round() as i64) })
    }

    /// Its length, with months of the average.
    pub fn nominal(self) -> TimeDelta {
        TimeDelta::seconds((f64::from(self.months) * MONTH_SECONDS) as i64) + self.rest
    }

    /// Its length from a moment on. A month from the last day of one is the last day of the next.
    pub fn from(self, start: NaiveDateTime) -> TimeDelta {
        let shift = TimeDelta::days((start.day() == u32::from(start.num_days_in_month())).into());
        let later =
            start.checked_add_signed(shift).and_then(|start| start.checked_add_months(Months::new(self.months)));
        later.map_or_else(|| self.nominal(), |later| later - shift - start + self.rest)
    }
}

impl fmt::Display for Period {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // `humantime` has months of 30.44 days, so it is not given the days.
        let (days, minutes) = (self.rest.num_days(), self.rest.num_minutes().max(0) % (24 * 60));
        let time = humantime::format_duration(std::time::Duration::from_secs(minutes as u64 * 60));
        let whole_days = format!("{days}{}", if days == 1 { "day" } else { "days" });
        let rest = match () {
            () if days <= 0 => time.to_string(),
            () if minutes == 0 => whole_days,
            () => format!("{whole_days} {time}"),
        };
        match self.months {
            0 => write!(f, "{rest}"),
            months if self.rest.num_minutes() <= 0 => f.write_str(&counted(months, "month")),
            months => write!(f, "{} and {rest}", counted(months, "month")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn months_and_minutes_are_told_apart() {
        for (value, unit, meant) in [
            ("P1M", None, "1 month"),
            ("PT1M", None, "1m"),
            ("P1Y2M3DT4H5M", None, "14 months and 3days 4h 5m"),
            ("P2W", None, "14days"),
            ("15", Some("m"), "15m"),
            ("15", Some("MIN"), "15m"),
            ("1", Some("M"), "1 month"),
            ("1.5", Some("hours"), "1h 30m"),
            ("0.5", Some("yr"), "6 months"),
            ("2 quarters", None, "6 months"),
            ("Quarterly", None, "3 months"),
            ("semi-annually", None, "6 months"),
            ("61", None, "61days"),
            ("4", None, "4days"),
        ] {
            assert_eq!(Period::parse(value, unit).unwrap().to_string(), meant);
        }
        for value in ["", "P", "soon", "-1d", "1d2", "1 parsec"] {
            assert_eq!(Period::parse(value, None), None, "{value}");
        }
    }
}
