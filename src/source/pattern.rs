//! A feed's `path`: a glob with `{date}` and `{instance}` in it.

use std::sync::LazyLock;

use chrono::{
    NaiveDate, Weekday,
    format::{Parsed, StrftimeItems, parse},
};
use regex::{Captures, Regex};

use super::Period;
use crate::model::Stamp;

/// A date with or without separators, and perhaps a time of day.
const ANY_DATE: &str =
    r"[0-9]{4}[-_./]?[0-9]{2}[-_./]?[0-9]{2}(?:[T_ -]?[0-9]{2}[-:_.]?[0-9]{2}(?:[-:_.]?[0-9]{2})?Z?)?";

#[derive(Clone, Debug)]
pub struct PathPattern {
    /// The folder, or the S3 prefix, below which every match lies.
    pub root: String,
    /// How many levels below the root a match can be; none after `**`.
    pub depth: Option<usize>,
    /// As it is written, below the root.
    text: String,
    regex: Regex,
    /// For each `{date}`, its format if it has one.
    date_formats: Vec<Option<String>>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Matched {
    pub instance: String,
    pub stamp: Option<Stamp>,
    /// It is the file's folder that matches.
    pub is_in_folder: bool,
    /// The date stands in the name of a folder.
    pub has_dated_folder: bool,
    /// The name has a time of day, even if that is midnight.
    pub has_time: bool,
}

fn format_as_regex(format: &str) -> Result<String, String> {
    let (mut regex, mut letters) = (String::new(), format.chars());
    while let Some(letter) = letters.next() {
        regex += &match (letter, if letter == '%' { letters.next() } else { None }) {
            ('%', Some('Y' | 'G')) => "[0-9]{4}".to_owned(),
            ('%', Some('j')) => "[0-9]{3}".to_owned(),
            ('%', Some('m' | 'd' | 'y' | 'g' | 'V' | 'H' | 'M' | 'S')) => "[0-9]{2}".to_owned(),
            ('%', Some('u')) => "[1-7]".to_owned(),
            ('%', Some('-')) if letters.next().is_some() => "[0-9]{1,2}".to_owned(),
            ('%', Some('b' | 'B')) => "[A-Za-z]{3,9}".to_owned(),
            ('%', Some('F')) => "[0-9]{4}-[0-9]{2}-[0-9]{2}".to_owned(),
            ('%', _) => {
                return Err(format!(
                    "the date format {format:?} may use %Y %y %m %b %d %j %H %M %S and %F, and %G %g %V %u for ISO weeks"
                ));
            }
            (literal, _) => regex::escape(&literal.to_string()),
        };
    }
    Ok(regex)
}

/// A regex that is written in the source.
pub(super) fn fixed_regex(text: &str) -> Regex {
    Regex::new(text).expect("the regex is valid")
}

/// The first date in a file's name, in any of the spellings that `{date}` allows, and where it stands.
pub fn find_date(name: &str) -> Option<(std::ops::Range<usize>, Stamp)> {
    static DATE: LazyLock<Regex> = LazyLock::new(|| fixed_regex(&format!("(?:^|[^0-9])({ANY_DATE})(?:[^0-9]|$)")));
    DATE.captures_iter(name).filter_map(|found| found.get(1)).find_map(|date| {
        let mut parsed = Parsed::new();
        read_date(&mut parsed, date.as_str(), None)?;
        Some((date.range(), stamp_of(parsed)?))
    })
}

fn read_date(parsed: &mut Parsed, text: &str, format: Option<&str>) -> Option<()> {
    let digits: String = text.chars().filter(char::is_ascii_digit).collect();
    let (text, format) =
        format.map_or((digits.as_str(), &"%Y%m%d%H%M%S"[..digits.len().clamp(8, 14) - 2]), |format| (text, format));
    parse(parsed, text, StrftimeItems::new(&format.replace("%b", "%B"))).ok()
}

/// People write `%Y` for the year of an ISO week, so it is taken as that.
fn day_of_week(parsed: &Parsed, week: u32) -> Option<NaiveDate> {
    let in_year = |year: i32| NaiveDate::from_isoywd_opt(year, week, parsed.weekday().unwrap_or(Weekday::Mon));
    let of_this_century = |year: i32| 2000 + year;
    if let Some(year) = parsed.isoyear().or(parsed.isoyear_mod_100().map(of_this_century)) {
        return in_year(year);
    }
    // A vendor that does print the calendar's year calls week 53 by the new one from 1 January.
    let year = parsed.year().or(parsed.year_mod_100().map(of_this_century))?;
    in_year(year).or_else(|| in_year(year - 1))
}

fn stamp_of(mut parsed: Parsed) -> Option<Stamp> {
    // What the pattern leaves out is the start of the month, week, day or hour.
    let week = parsed.isoweek().filter(|_| parsed.day().is_none() && parsed.ordinal().is_none());
    if parsed.ordinal().is_none() {
        let _ = parsed.set_day(1);
    }
    let day = week.map_or_else(|| parsed.to_naive_date().ok(), |week| day_of_week(&parsed, week))?;
    let _ = (parsed.set_minute(0), parsed.hour_div_12().is_none().then(|| parsed.set_hour(0)));
    Stamp::from(day.and_time(parsed.to_naive_time().ok()?)).to_string().parse().ok()
}

impl PathPattern {
    pub fn new(pattern: &str) -> Result<Self, String> {
        let fixed = pattern.find(['{', '*', '?', '[']).unwrap_or(pattern.len());
        let (root, rest) = pattern[..fixed]
            .rfind('/')
            .map_or(("", pattern), |slash| (&pattern[..slash.max(1)], &pattern[slash + 1..]));
        let rest = rest.trim_end_matches('/');
        let (mut regex, mut date_formats, mut instances, mut remaining) = (String::from("^"), Vec::new(), 0, rest);
        while let Some(first) = remaining.chars().next() {
            let closed_by = |end: char| {
                remaining
                    .find(end)
                    .map(|at| at + 1)
                    .ok_or_else(|| format!("the path {pattern:?} has a {first} with no {end}"))
            };
            let length = match first {
                '{' => closed_by('}')?,
                '[' => closed_by(']')?,
                '*' if remaining.starts_with("**/") => 3,
                _ => first.len_utf8(),
            };
            let (token, after) = remaining.split_at(length);
            let inner = token.get(1..token.len() - 1).unwrap_or("");
            regex += &match (first, inner.split_once(':').map_or((inner, None), |(name, format)| (name, Some(format))))
            {
                ('{', ("instance", None)) => {
                    instances += 1;
                    format!("(?<instance{instances}>[^/]+?)")
                }
                ('{', ("date", format)) => {
                    date_formats.push(format.map(str::to_owned));
                    format!(
                        "(?<date{}>{})",
                        date_formats.len(),
                        format.map_or(Ok(ANY_DATE.to_owned()), format_as_regex)?
                    )
                }
                ('{', _) if inner.contains(',') => {
                    format!("(?:{})", inner.split(',').map(regex::escape).collect::<Vec<_>>().join("|"))
                }
                ('{', _) => {
                    return Err(format!(
                        "{token} is not known in a path; use {{date}}, {{date:%d%m%Y}} or {{instance}}"
                    ));
                }
                ('[', _) => token.replacen("[!", "[^", 1),
                ('*', _) => if length == 3 { "(?:.*/)?" } else { "[^/]*?" }.to_owned(),
                ('?', _) => "[^/]".to_owned(),
                _ => regex::escape(token),
            };
            remaining = after;
        }
        // A match may be a folder of part files, and a bare `{date}` may span three folders.
        let regex = Regex::new(&(regex + "(?<file>/[^/]+)?$"))
            .map_err(|_| format!("the path {pattern:?} is not a valid glob"))?;
        let depth =
            (!rest.contains("**")).then(|| rest.matches('/').count() + 2 + 2 * usize::from(rest.contains("{date}")));
        Ok(Self { root: root.to_owned(), depth, text: rest.to_owned(), regex, date_formats })
    }

    pub(super) fn as_regex(&self) -> &str {
        self.regex.as_str()
    }

    pub fn has_dates(&self) -> bool {
        !self.date_formats.is_empty()
    }

    /// What a name's date stands for.
    pub fn period(&self) -> Period {
        let uses = |letters: &str| {
            let formats = self.date_formats.iter().map(|format| format.as_deref().unwrap_or("%F"));
            let mut fields = formats.flat_map(|format| format.split('%').skip(1));
            fields.any(|field| field.trim_start_matches('-').starts_with(|letter| letters.contains(letter)))
        };
        match (!self.has_dates() || uses("deFju"), uses("V")) {
            (true, _) => Period::Day,
            (false, true) => Period::Week,
            (false, false) => Period::Month,
        }
    }

    /// The name below the root with its fields filled in, for a message. A bare `{date}` is spelled as in `like`.
    pub fn filled_in(&self, instance: &str, stamp: Stamp, like: &str) -> String {
        static FIELD: LazyLock<Regex> = LazyLock::new(|| fixed_regex(r"\{date(?::([^}]*))?\}"));
        let spelled = find_date(like).filter(|found| found.1 == stamp).map(|found| &like[found.0]);
        let year = if self.period() == Period::Week { "%G" } else { "%Y" };
        let dated = FIELD.replace_all(&self.text, |field: &Captures<'_>| {
            let Some(format) = field.get(1) else { return spelled.map_or(stamp.to_string(), str::to_owned) };
            let (format, mut text) = (format.as_str().replace("%Y", year), String::new());
            stamp.time().format(&format).write_to(&mut text).map_or(field[0].to_owned(), |()| text)
        });
        dated.replace("{instance}", instance)
    }

    pub fn has_instances(&self) -> bool {
        self.regex.capture_names().any(|name| name == Some("instance1"))
    }

    /// `path` is relative to the root, with forward slashes.
    pub fn matched(&self, path: &str) -> Option<Matched> {
        let found = self.regex.captures(path)?;
        let mut parsed = Parsed::new();
        for (number, format) in (1..).zip(&self.date_formats) {
            read_date(&mut parsed, found.name(&format!("date{number}"))?.as_str(), format.as_deref())?;
        }
        let has_time = parsed.hour_div_12().is_some();
        let stamp = if self.date_formats.is_empty() { None } else { Some(stamp_of(parsed)?) };
        let instance = found.name("instance1").map_or("", |instance| instance.as_str()).to_owned();
        let last_date = found.name(&format!("date{}", self.date_formats.len()));
        let has_dated_folder =
            self.text.contains("{date}/") || last_date.is_some_and(|date| path[date.end()..].contains('/'));
        Some(Matched { instance, stamp, is_in_folder: found.name("file").is_some(), has_dated_folder, has_time })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_give_their_instance_and_date() {
        for (pattern, path, expected) in [
            ("in/{instance}/r_{date}.csv", "expo/r_2026-03-10.csv", Some("expo 2026-03-10")),
            ("{instance}_{date}.csv", "expo_26_20260310T0630.csv", Some("expo_26 2026-03-10T06:30:00")),
            ("r_{date:%d%m%Y}*.{csv,gz}", "r_10032026_part2.gz", Some(" 2026-03-10")),
            ("y={date:%Y}/m={date:%m}", "y=2026/m=03/part-0.parquet", Some(" 2026-03-01")),
            ("r_{date:%G-W%V}.csv", "r_2025-W27.csv", Some(" 2025-06-30")),
            ("r_{date:%Y-W%V}.csv", "r_2025-W01.csv", Some(" 2024-12-30")),
            ("r_{date:%YW%V}.csv", "r_2026W53.csv", Some(" 2026-12-28")),
            ("r_{date:%YW%V}.csv", "r_2027W53.csv", Some(" 2026-12-28")),
            ("r_{date:%GW%V}.csv", "r_2027W53.csv", None),
            ("r_{date:%y%V}.csv", "r_2601.csv", Some(" 2025-12-29")),
            ("r_{date:%G-W%V-%u}.csv", "r_2026-W53-5.csv", Some(" 2027-01-01")),
            ("y={date:%Y}/w={date:%-V}", "y=2026/w=1/a.csv", Some(" 2025-12-29")),
            ("r_{date:%G-W%V}.csv", "r_2025-W00.csv", None),
            ("r_{date}.csv", "r_2026-13-40.csv", None),
            ("r_{date}.csv", "r_2026-03-10.csv.bak", None),
        ] {
            let matched = PathPattern::new(pattern).unwrap().matched(path);
            assert_eq!(
                matched.map(|m| format!("{} {}", m.instance, m.stamp.unwrap())).as_deref(),
                expected,
                "{pattern}"
            );
        }
    }
}
