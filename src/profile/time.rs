//! The usual spellings of dates and times. The order of day and month comes from the column.

pub(super) mod days;
mod zones;

use serde::{Deserialize, Serialize};

use super::form::pack;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DateOrder {
    DayFirst,
    #[default]
    MonthFirst,
}

impl DateOrder {
    /// None for a form that does not start with a day and a month in figures.
    pub fn of_form(form: &str) -> Option<Self> {
        match form.as_bytes() {
            [b'd', _, b'm', ..] => Some(Self::DayFirst),
            [b'm', _, b'd', ..] => Some(Self::MonthFirst),
            _ => None,
        }
    }

    pub fn reversed(self) -> Self {
        if self == Self::DayFirst { Self::MonthFirst } else { Self::DayFirst }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Moment {
    /// The seconds since 1970, in UTC where the text has an offset and as written where it has none.
    pub seconds: i64,
    pub has_time: bool,
    /// The spelling, such as `d/m/Y H:M`.
    pub form: u128,
}

impl Moment {
    pub fn has_offset(self) -> bool {
        self.form as u8 == OFFSET
    }
}

/// The form of a time ends in this where the text has an offset or names its zone.
const OFFSET: u8 = b'z';

/// The same as `Moment::has_offset`, for a form as a tally spells it.
pub fn has_offset(form: &str) -> bool {
    form.as_bytes().ends_with(&[OFFSET])
}

pub const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
pub const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// The position of a name, whole or shortened to three letters or more.
pub fn position_of(word: &[u8], names: &[&str]) -> Option<usize> {
    let matches = |name: &&str| name.as_bytes().get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
    names.iter().position(matches).filter(|_| word.len() >= 3)
}

struct Cursor<'a> {
    rest: &'a [u8],
    form: u128,
}

impl Cursor<'_> {
    #[inline]
    fn note(&mut self, symbols: &[u8]) {
        self.form = self.form << (8 * symbols.len()) | pack(symbols);
    }

    /// Up to `most` digits, and how many there were.
    #[inline]
    fn digits(&mut self, most: usize) -> Option<(u32, usize)> {
        let (mut value, mut width) = (0, 0);
        while let Some(&digit @ b'0'..=b'9') = self.rest.get(width).filter(|_| width < most) {
            value = value * 10 + u32::from(digit - b'0');
            width += 1;
        }
        self.rest = &self.rest[width..];
        (width > 0).then_some((value, width))
    }

    #[inline]
    fn take(&mut self, allowed: &[u8]) -> Option<u8> {
        let (&byte, rest) = self.rest.split_first().filter(|(byte, _)| allowed.iter().any(|a| a == *byte))?;
        self.rest = rest;
        Some(byte)
    }

    fn name(&mut self, names: &[&str]) -> Option<u32> {
        let length = self.rest.iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
        let position = position_of(&self.rest[..length], names)?;
        self.rest = &self.rest[length..];
        self.take(b".");
        Some(position as u32 + 1)
    }

    fn word(&mut self, word: &[u8]) -> bool {
        let rest = self.rest.trim_ascii_start();
        let found = rest.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word))
            && !rest.get(word.len()).is_some_and(u8::is_ascii_alphabetic);
        if found {
            self.rest = &rest[word.len()..];
        }
        found
    }

    fn year(&mut self) -> Option<(u32, u8)> {
        match self.digits(4)? {
            (year, 4) => Some((year, b'Y')),
            (year, 2) => Some((year + if year < 70 { 2000 } else { 1900 }, b'y')),
            _ => None,
        }
    }

    #[inline]
    fn date(&mut self, order: DateOrder) -> Option<(u32, u32, u32)> {
        let Some((first, width)) = self.digits(4) else { return self.date_from_name(order) };
        let is_ordinal = width <= 2 && self.ordinal();
        let Some(mark) = self.take(b"-/. ") else {
            return self.date_without_marks(first).filter(|_| width == 2 && !is_ordinal);
        };
        if width == 4 && mark != b' ' {
            let month = self.digits(2)?.0;
            self.take(&[mark])?;
            self.note(&[b'Y', mark, b'm', mark, b'd']);
            return Some((first, month, self.digits(2)?.0));
        }
        if width > 2 {
            return None;
        }
        if let Some(month) = self.name(&MONTHS) {
            self.take(b",");
            self.take(&[mark])?;
            let (year, symbol) = self.year()?;
            self.note(&[b'd', mark, b'b', mark, symbol]);
            return Some((year, month, first));
        }
        let (second, second_width) = self.digits(2)?;
        self.take(&[mark]).filter(|&mark| mark != b' ')?;
        let (year, symbol) = self.year()?;
        // `1.2.10` is a version.
        if symbol == b'y' && mark != b'/' && width + second_width < 4 {
            return None;
        }
        let day_first = order == DateOrder::DayFirst || mark == b'.';
        self.note(&if day_first { [b'd', mark, b'm', mark, symbol] } else { [b'm', mark, b'd', mark, symbol] });
        Some(if day_first { (year, second, first) } else { (year, first, second) })
    }

    fn ordinal(&mut self) -> bool {
        let rest = [b"st", b"nd", b"rd", b"th"].into_iter().find_map(|ending| self.rest.strip_prefix(ending));
        self.rest = rest.unwrap_or(self.rest);
        rest.is_some()
    }

    /// `05JAN2026`, as SAS and Stata write it.
    #[cold]
    fn date_without_marks(&mut self, day: u32) -> Option<(u32, u32, u32)> {
        let month = self.name(&MONTHS)?;
        let (year, symbol) = self.year()?;
        self.note(&[b'd', b'b', symbol]);
        Some((year, month, day))
    }

    #[cold]
    fn date_from_name(&mut self, order: DateOrder) -> Option<(u32, u32, u32)> {
        if self.form == 0 && self.name(&WEEKDAYS).is_some() {
            self.take(b",");
            self.take(b" ")?;
            self.note(b"a");
            return self.date(order);
        }
        let month = self.name(&MONTHS)?;
        self.take(b" -")?;
        let day = self.digits(2)?.0;
        self.ordinal();
        self.take(b",");
        self.take(b" -")?;
        let (year, symbol) = self.year()?;
        self.note(&[b'b', b' ', b'd', b' ', symbol]);
        Some((year, month, day))
    }

    /// Seconds since midnight. Fractions are left out of the form, since writers drop them when they are zero.
    #[inline]
    fn clock(&mut self) -> Option<i64> {
        let mut hour = self.digits(2)?.0;
        self.take(b":")?;
        let minute = self.digits(2).filter(|digits| digits.1 == 2)?.0;
        self.note(b"H:M");
        let mut second = 0;
        if self.take(b":").is_some() {
            second = self.digits(2)?.0;
            self.note(b":S");
            if self.take(b".,").is_some() {
                self.digits(9)?;
            }
        }
        if self.rest.len() >= 2 && (1..=12).contains(&hour) {
            let afternoon = self.word(b"pm");
            if afternoon || self.word(b"am") {
                hour = hour % 12 + if afternoon { 12 } else { 0 };
                self.note(b"p");
            }
        }
        (hour < 24 && minute < 60 && second < 61).then(|| i64::from(hour * 3600 + minute * 60 + second))
    }

    /// Seconds east of UTC, where the clocks show `local`. An offset counts before a name that follows it.
    #[inline]
    fn zone(&mut self, local: i64) -> Option<i64> {
        if self.rest.is_empty() {
            return Some(0);
        }
        self.note(&[OFFSET]);
        let is_utc = self.take(b"Z").is_some() || self.word(b"utc") || self.word(b"gmt");
        if is_utc && self.rest.is_empty() {
            return Some(0);
        }
        self.take(b" ");
        let Some(sign) = self.take(b"+-") else { return self.zone_name(local).filter(|&named| !is_utc || named == 0) };
        let hours = self.digits(2)?.0;
        self.take(b":");
        let minutes = self.digits(2).map_or(0, |digits| digits.0);
        if self.rest.ends_with(b" Time)") {
            self.rest = &[];
        } else if !self.rest.is_empty() {
            self.zone_name(local)?;
        }
        Some(if sign == b'+' { 1 } else { -1 } * i64::from(hours * 3600 + minutes * 60))
    }

    /// Takes all that is left for the name of a zone, perhaps in brackets.
    fn zone_name(&mut self, local: i64) -> Option<i64> {
        let ([b'(', name @ .., b')'] | [b'[', name @ .., b']'] | name) =
            std::mem::take(&mut self.rest).trim_ascii_start();
        zones::offset(name, local)
    }
}

/// `2026-03-10T06:30:00`, with a space or a `T`, and perhaps a `Z`.
#[inline(always)]
pub fn parse_iso(text: &[u8]) -> Option<Moment> {
    let &[
        c1,
        c2,
        y1,
        y2,
        b'-',
        m1,
        m2,
        b'-',
        d1,
        d2,
        mark @ (b'T' | b' '),
        h1,
        h2,
        b':',
        n1,
        n2,
        b':',
        s1,
        s2,
        ref zone @ ..,
    ] = text
    else {
        return None;
    };
    let digits = [c1, c2, y1, y2, m1, m2, d1, d2, h1, h2, n1, n2, s1, s2].map(|byte| byte.wrapping_sub(b'0'));
    let [century, year, month, day, hour, minute, second] =
        std::array::from_fn(|at| u32::from(digits[2 * at]) * 10 + u32::from(digits[2 * at + 1]));
    if digits.iter().fold(0, |most, &digit| digit.max(most)) > 9
        || hour > 23
        || minute > 59
        || second > 60
        || !matches!(zone, [] | [b'Z'])
    {
        return None;
    }
    let days = days::since_1970(century * 100 + year, month, day)?;
    let form = u128::from_be_bytes(*b"\0\0\0\0\0Y-m-d\0H:M:S") | u128::from(mark) << 40;
    let form = if zone.is_empty() { form } else { form << 8 | u128::from(OFFSET) };
    Some(Moment { seconds: days * 86_400 + i64::from(hour * 3600 + minute * 60 + second), has_time: true, form })
}

pub fn parse(text: &[u8], order: DateOrder) -> Option<Moment> {
    parse_date_first(text, order)
        .or_else(|| text.first().filter(|first| first.is_ascii_alphabetic()).and_then(|_| parse_year_last(text)))
}

/// `Wed Mar  4 10:00:00 PST 2026`, as Java and `date` write it.
fn parse_year_last(text: &[u8]) -> Option<Moment> {
    let [start @ .., b' ', y1, y2, y3, y4] = text else { return None };
    let (year, _) = Cursor { rest: &[*y1, *y2, *y3, *y4], form: 0 }.digits(4).filter(|digits| digits.1 == 4)?;
    let mut cursor = Cursor { rest: start, form: pack(b"ab d Y ") };
    cursor.name(&WEEKDAYS)?;
    cursor.take(b" ")?;
    let month = cursor.name(&MONTHS)?;
    cursor.rest = cursor.rest.trim_ascii_start();
    let day = cursor.digits(2)?.0;
    cursor.take(b" ")?;
    let local = days::since_1970(year, month, day)? * 86_400 + cursor.clock()?;
    let seconds = local - cursor.zone(local)?;
    cursor.rest.is_empty().then_some(Moment { seconds, has_time: true, form: cursor.form })
}

fn parse_date_first(text: &[u8], order: DateOrder) -> Option<Moment> {
    let mut cursor = Cursor { rest: text, form: 0 };
    let (year, month, day) = cursor.date(order)?;
    let days = days::since_1970(year, month, day)?;
    let has_time = !cursor.rest.is_empty();
    let mut seconds = days * 86_400;
    if has_time {
        cursor.take(b",");
        let mark = cursor.take(b"T :")?;
        cursor.note(&[mark]);
        seconds += cursor.clock()?;
        seconds -= cursor.zone(seconds)?;
    }
    cursor.rest.is_empty().then_some(Moment { seconds, has_time, form: cursor.form })
}

/// A time of day with no date, as seconds since midnight.
pub fn parse_clock(text: &[u8]) -> Option<i64> {
    let mut cursor = Cursor { rest: text, form: 0 };
    cursor.clock().filter(|_| cursor.rest.is_empty())
}

/// A length of time as hours, minutes and seconds, such as `26:03:00` or `-00:00:01.5`.
pub fn spell_duration(nanos: i128) -> String {
    let (seconds, fraction) = (nanos.unsigned_abs() / 1_000_000_000, nanos.unsigned_abs() % 1_000_000_000);
    let sign = if nanos < 0 { "-" } else { "" };
    let fraction = format!(".{fraction:09}");
    let fraction = fraction.trim_end_matches('0').trim_end_matches('.');
    format!("{sign}{:02}:{:02}:{:02}{fraction}", seconds / 3600, seconds / 60 % 60, seconds % 60)
}

#[cfg(test)]
mod tests {
    use super::{DateOrder::*, *};

    #[test]
    fn the_shortcut_for_iso_agrees_with_the_long_way() {
        for text in ["2026-03-04T10:20:30Z", "1969-12-31 23:59:60", "2026-02-30 10:20:30", "2026-03-04 24:00:00"] {
            assert_eq!(parse_iso(text.as_bytes()), parse(text.as_bytes(), DayFirst), "{text}");
        }
    }

    #[test]
    fn spellings_give_their_instant() {
        for (text, order, instant) in [
            ("2026-03-04", MonthFirst, Some("2026-03-04 00:00:00")),
            ("03/04/2026", MonthFirst, Some("2026-03-04 00:00:00")),
            ("03/04/26 1:05 PM", DayFirst, Some("2026-04-03 13:05:00")),
            ("4.3.2026", MonthFirst, Some("2026-03-04 00:00:00")),
            ("04-Mar-26", MonthFirst, Some("2026-03-04 00:00:00")),
            ("04MAR2026:10:20:30", MonthFirst, Some("2026-03-04 10:20:30")),
            ("4th March 2026", MonthFirst, Some("2026-03-04 00:00:00")),
            ("March 1st, 2026", MonthFirst, Some("2026-03-01 00:00:00")),
            ("March 4, 2026", DayFirst, Some("2026-03-04 00:00:00")),
            ("Wed, 04 Mar 2026 10:00:00 GMT", DayFirst, Some("2026-03-04 10:00:00")),
            ("2026-03-04T10:00:00.250+05:30", DayFirst, Some("2026-03-04 04:30:00")),
            ("2026-03-04 10:00:00 PST", DayFirst, Some("2026-03-04 18:00:00")),
            ("3/4/2026 1:05 PM edt", MonthFirst, Some("2026-03-04 17:05:00")),
            ("04.07.2026 10:00 (CEST)", DayFirst, Some("2026-07-04 08:00:00")),
            ("2026-03-04 10:00:00 -0600 CST", DayFirst, Some("2026-03-04 16:00:00")),
            ("2026-03-04 10:00:00 +0800 CST", DayFirst, Some("2026-03-04 02:00:00")),
            ("2026-03-04 10:00 UTC+5:30", DayFirst, Some("2026-03-04 04:30:00")),
            ("2026-07-04 10:00 PT", DayFirst, Some("2026-07-04 17:00:00")),
            ("2026-03-04 10:00:00 America/New_York", DayFirst, Some("2026-03-04 15:00:00")),
            ("2026-03-04T10:00+01:00[Europe/Paris]", DayFirst, Some("2026-03-04 09:00:00")),
            ("Wed Mar  4 10:00:00 JST 2026", DayFirst, Some("2026-03-04 01:00:00")),
            ("Wed Mar 04 2026 10:00:00 GMT-0800 (Pacific Standard Time)", DayFirst, Some("2026-03-04 18:00:00")),
            ("2026-03-04 10:00 LHR", DayFirst, None),
            ("2026-03-04 10:00 -11:00 lunch", DayFirst, None),
            ("2026-02-30", DayFirst, None),
            ("13/01/2026", MonthFirst, None),
            ("1.2.10", DayFirst, None),
        ] {
            let moment = parse(text.as_bytes(), order);
            let parsed = moment.and_then(|moment| chrono::DateTime::from_timestamp(moment.seconds, 0));
            assert_eq!(parsed.map(|time| time.naive_utc().to_string()).as_deref(), instant, "{text}");
        }
    }
}
