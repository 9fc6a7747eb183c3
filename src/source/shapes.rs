//! The shape of a file's name: the name with its date and its partitions marked, as a pattern has them.

use std::{ops::Range, sync::LazyLock};

use regex::Regex;

use super::{
    Part, Period,
    partitions::{is_random, key_and_value},
    pattern::{PathPattern, find_date, fixed_regex},
};
use crate::model::Stamp;

/// Where a date stands in a name, and the fields that match it.
type Marked = (Range<usize>, String);

/// `year=2026/month=03/day=10`, and the same down to a month or a week.
fn keyed_date(name: &str) -> Option<Marked> {
    static KEYS: LazyLock<Regex> = LazyLock::new(|| {
        fixed_regex(concat!(
            r"(?i)(?:^|/)(?<all>(?<year>[a-z_]*(?:year|yr|yyyy)|y)=[0-9]{4}/",
            r"(?:(?<week>[a-z_]*(?:week|wk)|w)=[0-9]{1,2}|(?<month>[a-z_]*(?:month|mon|mm)|m)=[0-9]{1,2}",
            r"(?:/(?<day>[a-z_]*(?:day|dd)|d)=[0-9]{1,2})?))/"
        ))
    });
    let found = KEYS.captures(name)?;
    // Spark writes `month=3`, and others `month=03`. `%-m` takes both.
    let fields = [("year", "%Y"), ("week", "%-V"), ("month", "%-m"), ("day", "%-d")];
    let folders =
        fields.iter().filter_map(|(key, format)| Some(format!("{}={{date:{format}}}", found.name(key)?.as_str())));
    Some((found.name("all")?.range(), folders.collect::<Vec<_>>().join("/")))
}

/// A week such as `2025-W27` or `2025W27`, or else a month such as `2025-07`, `2025_07` or `202507`.
fn week_or_month(name: &str) -> Option<Marked> {
    static SPELLINGS: LazyLock<[(Regex, &str, &str); 2]> = LazyLock::new(|| {
        let after_year = |rest: &str| fixed_regex(&format!("(?:^|[^0-9])((?:19|20)[0-9]{{2}}{rest})(?:[^0-9]|$)"));
        [
            (after_year("([-_./ ]?(?i:w|wk|kw|cw|week)[-_]?)(?:0[1-9]|[1-4][0-9]|5[0-3])"), "%G", "%V"),
            (after_year("([-_./]?[mM]?)(?:0[1-9]|1[0-2])"), "%Y", "%m"),
        ]
    });
    SPELLINGS.iter().find_map(|(regex, year, rest)| {
        let found = regex.captures(name)?;
        Some((found.get(1)?.range(), format!("{{date:{year}{}{rest}}}", &found[2])))
    })
}

/// The first date in a name that a pattern does not match. A week or a month only counts in a feed of such.
pub fn date_in(name: &str, period: Period) -> Option<Stamp> {
    find_date(name).map(|found| found.1).or_else(|| {
        let (range, field) = week_or_month(name)?;
        let pattern = PathPattern::new(&field).ok().filter(|pattern| pattern.period() == period)?;
        pattern.matched(&name[range])?.stamp
    })
}

/// `hour=06` is `hour=*`, and a plain folder that is only a number, such as a year or an hour, is `*`.
fn any_such(folder: &str) -> String {
    let is_number = folder.starts_with(|c: char| c.is_ascii_digit()) && !folder.contains(char::is_alphabetic);
    match key_and_value(folder) {
        Some((key, _)) => format!("{key}=*"),
        None if is_number => "*".to_owned(),
        None => folder.to_owned(),
    }
}

/// Whether a shape has folders below that of its date, or a key on that one.
pub fn is_partitioned(shape: &str) -> bool {
    let Some(date) = shape.rfind("{date") else { return false };
    let after = shape[date..].split_once('}').map_or("", |split| split.1);
    let is_keyed = shape[..date].rsplit('/').next().is_some_and(|folder| folder.contains('='));
    after.matches('/').count() > usize::from(!is_keyed)
}

fn shape(part: &Part, (range, field): Marked) -> String {
    let (before, after) = (&part.name[..range.start], &part.name[range.end..]);
    // The first folder may be an instance, unless it only files the loads by year or month.
    let is_calendar = |folder: &str| {
        let value = key_and_value(folder).map_or(folder, |split| split.1);
        !value.contains(char::is_alphabetic)
            && value.get(..4).is_some_and(|year| part.name[range.clone()].starts_with(year))
    };
    let mut above: Vec<&str> = before.split('/').collect();
    let start = above.pop().unwrap_or_default();
    let above = above.iter().enumerate().map(|(at, folder)| match at == 0 && !is_calendar(folder) {
        true => format!("{folder}/"),
        false => any_such(folder) + "/",
    });
    let dated = format!("{}{start}{field}", above.collect::<String>());
    if !is_partitioned(&format!("{dated}{after}")) {
        return dated + after;
    }
    let mut below: Vec<&str> = after.split('/').collect();
    below.pop();
    let folders =
        below[1..].iter().map(|folder| if folder.contains('=') { any_such(folder) + "/" } else { "*/".to_owned() });
    let (stem, ending) = part.stem_and_ending();
    let ending = if ending.is_empty() { "" } else { &part.file_name()[stem.len()..] };
    // The date's own folder may go on with an hour, as in `hour=2026-03-10-06`.
    let rest = if below[0].contains(|c: char| c.is_ascii_digit()) { "*" } else { below[0] };
    format!("{dated}{rest}/{}*{ending}", folders.collect::<String>())
}

/// The shape of a name with a day in it.
pub fn of_day(part: &Part) -> Option<String> {
    // `2026-03/10f7c2.csv` is a random name in a month's folder.
    let is_chance = |date: &Range<usize>| {
        part.name[date.clone()].contains('/') && date.end > part.folder().len() && is_random(part)
    };
    let day = || find_date(&part.name).filter(|found| !is_chance(&found.0)).map(|found| (found.0, "{date}".to_owned()));
    let keyed = keyed_date(&part.name);
    // Below `year=2026/month=03`, a file or a folder may still be named for its day.
    let marked = keyed.clone().filter(|keyed| keyed.1.contains("%-d")).or_else(day).or(keyed)?;
    Some(shape(part, marked))
}

/// The shape of a name with a week or a month in it.
pub fn of_week_or_month(part: &Part) -> Option<String> {
    week_or_month(&part.name).map(|marked| shape(part, marked))
}
