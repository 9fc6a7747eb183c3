//! The `format` of a date or a time, which the standard writes in the letters of Java's `DateTimeFormatter`.

use chrono::{
    NaiveDate,
    format::{Parsed, StrftimeItems},
};

/// Each optional section doubles the ways to spell a value.
const MOST_SPELLINGS: usize = 64;
/// A format without a year has to take 29 February.
const LEAP_YEAR: i64 = 2000;

#[derive(Clone, Debug, PartialEq)]
pub struct DateFormat {
    /// As it was written.
    pub source: String,
    /// In strftime's letters, with and without each optional section.
    spellings: Vec<String>,
}

/// A run of one of Java's letters as strftime's.
///
/// Two slips are common: `D`, the day of the year, beside a month; and `m`, the minute, in a date without an hour.
fn specifier(letter: char, length: usize, java: &str) -> Option<&'static str> {
    let is_month = !java.contains(['M', 'L', 'H', 'h']) && java.contains(['y', 'Y', 'd']);
    let has_month = java.contains(['M', 'L']) || (is_month && java.contains('m'));
    Some(match (letter, length) {
        ('y' | 'Y' | 'u', 2) => "%y",
        ('y' | 'Y' | 'u', _) => "%Y",
        ('Q' | 'q', 1) => "%q",
        ('M' | 'L', 1 | 2) => "%m",
        ('M' | 'L', _) => "%B",
        ('D', _) if !has_month => "%j",
        ('d' | 'D', _) => "%d",
        ('E', _) => "%A",
        ('H', _) => "%H",
        ('h', _) => "%I",
        ('m', 1 | 2) if is_month => "%m",
        ('m', _) => "%M",
        ('s', _) => "%S",
        ('S', 3) => "%3f",
        ('S', 6) => "%6f",
        ('S', 9) => "%9f",
        ('a', _) => "%p",
        ('X' | 'x' | 'Z', _) => "%#z",
        _ => return None,
    })
}

/// Adds the innermost optional section to the one around it, once with it and once without.
fn close_section(sections: &mut Vec<Vec<String>>) -> Option<()> {
    let (inner, outer) = (sections.pop()?, sections.last_mut()?);
    let with_it = outer.iter().flat_map(|start| inner.iter().map(move |end| format!("{start}{end}")));
    *outer = with_it.chain(outer.iter().cloned()).collect();
    (outer.len() <= MOST_SPELLINGS).then_some(())
}

/// What the format leaves out is the start of its year, quarter, month or hour.
fn seconds_of(mut parsed: Parsed) -> Option<i64> {
    if let Some(seconds) = parsed.timestamp() {
        return Some(seconds);
    }
    let has_year = parsed.year().or(parsed.year_mod_100()).is_some();
    let has_date = has_year || parsed.month().or(parsed.day()).or(parsed.ordinal()).is_some();
    // A field that is set refuses another value, and that is all that these can fail by.
    if !has_year {
        let _ = parsed.set_year(LEAP_YEAR);
        // The day of the week says nothing without the year.
        parsed.weekday = None;
    }
    if parsed.ordinal().is_none() {
        let _ = parsed.set_month(parsed.quarter().map_or(1, |quarter| 3 * i64::from(quarter) - 2));
        let _ = parsed.set_day(1);
    }
    let _ = (parsed.set_ampm(false), parsed.set_hour12(12), parsed.set_minute(0));
    let date = if has_date { parsed.to_naive_date().ok()? } else { NaiveDate::default() };
    Some(date.and_time(parsed.to_naive_time().ok()?).and_utc().timestamp() - i64::from(parsed.offset().unwrap_or(0)))
}

impl DateFormat {
    pub fn of_strftime(format: &str) -> Self {
        Self { source: format.to_owned(), spellings: vec![format.to_owned()] }
    }

    /// None where a letter has no counterpart, or the letters are strftime's.
    pub fn of_java(java: &str) -> Option<Self> {
        if java.starts_with('%') {
            return None;
        }
        let characters: Vec<char> = java.chars().collect();
        let mut runs = characters.chunk_by(|a, b| a == b && !"[].".contains(*a)).peekable();
        let (mut sections, mut is_quoted) = (vec![vec![String::new()]], false);
        while let Some(run) = runs.next() {
            let part = match (run[0], run.len()) {
                ('\'', length) => {
                    is_quoted ^= length % 2 == 1;
                    "'".repeat(length / 2)
                }
                ('[', _) if !is_quoted => {
                    sections.push(vec![String::new()]);
                    continue;
                }
                (']', _) if !is_quoted => {
                    close_section(&mut sections)?;
                    continue;
                }
                ('.', _) if !is_quoted && runs.next_if(|next| next[0] == 'S').is_some() => "%.f".to_owned(),
                (literal, length) if is_quoted || !literal.is_ascii_alphabetic() || literal == 'T' => {
                    literal.to_string().replace('%', "%%").repeat(length)
                }
                (letter, length) => specifier(letter, length, java)?.to_owned(),
            };
            sections.last_mut()?.iter_mut().for_each(|spelling| *spelling += &part);
        }
        while sections.len() > 1 {
            close_section(&mut sections)?;
        }
        Some(Self { source: java.to_owned(), spellings: sections.pop()? })
    }

    /// A moment in seconds since 1970, or a time of day in seconds; none if the text is spelled otherwise.
    pub fn seconds(&self, text: &str) -> Option<i64> {
        self.spellings.iter().find_map(|spelling| {
            let mut parsed = Parsed::new();
            chrono::format::parse(&mut parsed, text, StrftimeItems::new(spelling)).ok()?;
            seconds_of(parsed)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn good_values_have_their_moment_and_others_none() {
        for (java, good, moment, bad) in [
            ("yyyy-MM", "2026-03", "2026-03-01 00:00:00", "2026-13"),
            ("yyyy", "2026", "2026-01-01 00:00:00", "2026-03"),
            ("MMM yy", "Mar 26", "2026-03-01 00:00:00", "Mrz 26"),
            ("yyyy-'Q'Q", "2026-Q3", "2026-07-01 00:00:00", "2026-Q5"),
            ("yyyy-DDD", "2026-060", "2026-03-01 00:00:00", "2026-366"),
            ("YYYY-MM-DD", "2026-03-04", "2026-03-04 00:00:00", "2026-02-30"),
            ("dd/mm/yyyy", "04/03/2026", "2026-03-04 00:00:00", "12/31/2026"),
            ("EEE, dd MMM", "Sun, 01 Mar", "2000-03-01 00:00:00", "Son, 01 Mar"),
            ("dd.MM.", "29.02.", "2000-02-29 00:00:00", "30.02."),
            ("yyyy-MM-dd HH", "2026-03-04 17", "2026-03-04 17:00:00", "2026-03-04 24"),
            ("yyyy-MM-dd'T'HH:mm:ss[.SSS]", "2026-03-04T05:06:07", "2026-03-04 05:06:07", "2026-03-04T05:06"),
            ("yyyy-MM-dd'T'HH:mm:ss[.SSS]", "2026-03-04T05:06:07.123", "2026-03-04 05:06:07", "2026-03-04"),
            ("yyyy-MM-dd[ HH:mm[:ss]][XXX]", "2026-03-04 05:06+02:00", "2026-03-04 03:06:00", "2026-03-04 05"),
            ("yyyyMMddHHmmssSSS", "20260304050607123", "2026-03-04 05:06:07", "20260304"),
            ("HH:mm:ss,SSS", "05:06:07,123", "1970-01-01 05:06:07", "05:06:07.123"),
            ("h 'o''clock' a", "5 o'clock PM", "1970-01-01 17:00:00", "5 oclock PM"),
        ] {
            let format = DateFormat::of_java(java).unwrap();
            let read = format.seconds(good).and_then(|seconds| chrono::DateTime::from_timestamp(seconds, 0));
            assert_eq!(read.map(|at| at.naive_utc().to_string()).as_deref(), Some(moment), "{java}");
            assert_eq!(format.seconds(bad), None, "{java}");
        }
        for java in ["yyyy-ww", "yyyy]", "%d/%m/%Y", &"[-]".repeat(40)] {
            assert_eq!(DateFormat::of_java(java), None);
        }
    }
}
