//! The days off that `holidays` names: those of a country or a region, or those of an iCalendar file.

use std::{
    collections::BTreeSet,
    io::{BufRead, BufReader},
    path::Path,
};

use chrono::{Datelike, NaiveDate};
use icalendar::{Calendar, Component, DatePerhapsTime, Event, EventLike, EventStatus};

use super::read_text;

/// `generate.py` writes it, and says how.
const COUNTRIES: &[u8] = include_bytes!("countries.txt.gz");
/// Repeating events are followed as far as the countries' lists go.
const LAST_YEAR: i32 = 2050;
/// A day off in every week since 2000 comes to fewer.
const MOST_REPEATS: u16 = 10_000;
/// An event that lasts longer is a season or a slip, and would excuse the vendor for all of it.
const LONGEST_DAYS: i64 = 62;

/// The days off of all the calendars. A file's path starts from `base`.
pub fn days_off(calendars: &[String], base: &Path) -> Result<BTreeSet<NaiveDate>, String> {
    let mut days = BTreeSet::new();
    for name in calendars {
        days.extend(if name.contains(['.', '/']) { of_file(&base.join(name))? } else { of_country(name)? });
    }
    Ok(days)
}

fn of_country(name: &str) -> Result<Vec<NaiveDate>, String> {
    let code = if name.eq_ignore_ascii_case("UK") { "GB" } else { name };
    let mut lines = BufReader::new(flate2::read::GzDecoder::new(COUNTRIES)).lines().map_while(Result::ok);
    let line = lines.find(|line| line.split(' ').next().is_some_and(|known| known.eq_ignore_ascii_case(code)));
    let line = line.ok_or_else(|| {
        format!(
            "holidays knows no {name:?}; write a country such as \"GB\", a region such as \"DE-BY\", or an .ics file"
        )
    })?;
    let gaps = line.split(' ').skip(1).filter_map(|gap| gap.parse::<i32>().ok());
    let days = gaps.scan(0, |day, gap| {
        *day += gap;
        NaiveDate::from_epoch_days(*day)
    });
    Ok(days.collect())
}

fn of_file(path: &Path) -> Result<Vec<NaiveDate>, String> {
    let text = read_text(path).map_err(|error| error.to_string())?;
    let fault = |cause: &str| format!("the holidays in {}: {cause}", path.display());
    // The parser takes no stray spaces, and its own message quotes the file at length.
    let lines: Vec<&str> = text.trim_start().lines().map(str::trim_end).filter(|line| !line.is_empty()).collect();
    let calendar: Calendar = lines.join("\r\n").parse().map_err(|_| fault("it is no iCalendar file"))?;
    let mut days = Vec::new();
    for event in calendar.events().filter(|event| event.get_status() != Some(EventStatus::Cancelled)) {
        let name = event.get_summary().unwrap_or("an event");
        days.extend(of_event(event).map_err(|cause| fault(&format!("{name} {cause}")))?);
    }
    if days.is_empty() { Err(fault("it has no event")) } else { Ok(days) }
}

fn of_event(event: &Event) -> Result<Vec<NaiveDate>, String> {
    let start = event.get_start().ok_or("has no start")?.date_naive();
    // An event ends before its end, so one that ends at midnight does not touch that day.
    let ends_within_day =
        |end: &DatePerhapsTime| !matches!(end.to_property("DTEND").value().get(8..), Some("" | "T000000" | "T000000Z"));
    let by_end = event.get_end().map(|end| (end.date_naive() - start).num_days() + i64::from(ends_within_day(&end)));
    let by_duration = || {
        let span = event.property_value("DURATION")?.strip_prefix('P')?;
        let weeks = || span.strip_suffix('W')?.parse::<i64>().ok()?.checked_mul(7);
        weeks().or_else(|| span.split_once('D')?.0.parse().ok())
    };
    let length = by_end.or_else(by_duration).unwrap_or(1).max(1);
    if length > LONGEST_DAYS {
        return Err(format!("lasts longer than the limit of {LONGEST_DAYS} days"));
    }
    let mut starts = vec![start];
    if event.property_value("RRULE").is_some() || event.multi_properties().contains_key("RDATE") {
        let repeats =
            event.get_recurrence().map_err(|cause| format!("repeats by a rule that cannot be read ({cause})"))?;
        starts = repeats.all(MOST_REPEATS).dates.iter().map(|start| start.date_naive()).collect();
    }
    let starts = starts.into_iter().filter(|start| start.year() <= LAST_YEAR);
    Ok(starts.flat_map(|start| start.iter_days().take(length as usize)).collect())
}
