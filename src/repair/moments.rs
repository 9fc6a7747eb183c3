//! Spelling a date or a time as a column does, and moving one by some hours.

use std::fmt::Write;

use chrono::{DateTime, NaiveDateTime, TimeDelta, format::Item, format::StrftimeItems};

use crate::profile::{DateOrder, Parsed, Reading, spelled_form};

/// A shortened name of a month or a day has this many letters.
const SHORT_NAME: usize = 3;

/// A time as it is written: up to its seconds, their fraction, `AM` or `PM`, and its zone.
pub struct Written<'a> {
    body: &'a str,
    pub fraction: &'a str,
    half: &'a str,
    pub zone: &'a str,
}

impl<'a> Written<'a> {
    pub fn of(text: &'a str) -> Self {
        let run = |text: &str, goes_on: fn(char) -> bool| text.find(|c| !goes_on(c)).unwrap_or(text.len());
        let clock = text.find(':').map(|colon| colon + run(&text[colon..], |c| c == ':' || c.is_ascii_digit()));
        let (body, rest) = text.split_at(clock.unwrap_or(text.len()));
        let digits = rest.strip_prefix(['.', ',']).map_or(0, |digits| 1 + run(digits, |c| c.is_ascii_digit()));
        let (fraction, rest) = rest.split_at(digits);
        let word = rest.trim_start();
        let word = &word[..run(word, |c| c.is_ascii_alphabetic())];
        let has_half = word.eq_ignore_ascii_case("am") || word.eq_ignore_ascii_case("pm");
        let (half, zone) = rest.split_at(if has_half { rest.len() - rest.trim_start().len() + word.len() } else { 0 });
        Self { body, fraction, half, zone }
    }

    /// What its clock and calendar show, whatever its zone, and its form.
    pub fn wall_time(&self, reading: Reading) -> Option<(i64, String)> {
        let text = [self.body, self.half].concat();
        match reading.parse(text.as_bytes()) {
            parsed @ Parsed::Moment(moment) => Some((moment.seconds, spelled_form(parsed, &text))),
            Parsed::Clock(seconds) => Some((seconds, "H:M:S".to_owned())),
            _ => None,
        }
    }
}

/// One field in strftime's letters, or text that stands as it is.
#[derive(Clone, Debug, PartialEq)]
pub enum Part {
    Field(&'static str),
    Text(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct MomentStyle {
    pub parts: Vec<Part>,
    /// What comes before the fraction of a second, and what after.
    items: [Vec<Item<'static>>; 2],
    is_upper_case: bool,
}

/// The field for a letter of a form, as one example has it.
fn field(letter: char, run: &str, has_half: bool) -> &'static str {
    let (is_short, is_long) = (run.len() == 1, run.len() > SHORT_NAME);
    let [usual, other] = match letter {
        'Y' => ["%Y"; 2],
        'y' => ["%y"; 2],
        'm' => ["%m", "%-m"],
        'd' => ["%d", "%-d"],
        'H' if has_half => ["%I", "%-I"],
        'H' => ["%H", "%-H"],
        'M' => ["%M"; 2],
        'S' => ["%S"; 2],
        'b' => ["%b", "%B"],
        _ => ["%a", "%A"],
    };
    if is_short || is_long { other } else { usual }
}

fn parts_of(written: &Written<'_>, form: &str) -> Vec<Part> {
    let mut letters = form.chars().filter(|letter| "YymdHMSba".contains(*letter)).peekable();
    let class = |byte: &u8| (byte.is_ascii_digit(), byte.is_ascii_alphabetic());
    let runs = written.body.as_bytes().chunk_by(|a, b| class(a) == class(b)).map(String::from_utf8_lossy);
    let part = |run: std::borrow::Cow<'_, str>| {
        let (is_number, is_word) = class(&run.as_bytes()[0]);
        let letter = letters.next_if(|letter| if "ba".contains(*letter) { is_word } else { is_number });
        letter.map_or_else(
            || Part::Text(run.to_string()),
            |letter| Part::Field(field(letter, &run, !written.half.is_empty())),
        )
    };
    runs.map(part).collect()
}

/// Parts in strftime's letters.
pub fn strftime(parts: &[Part]) -> String {
    let spelled = |part: &Part| match part {
        Part::Field(field) => (*field).to_owned(),
        Part::Text(text) => text.replace('%', "%%"),
    };
    parts.iter().map(spelled).collect()
}

impl MomentStyle {
    /// The style of the first example that is a date or a time. None unless it gives back all of that form as they are.
    pub fn of<'a>(examples: impl IntoIterator<Item = &'a str>, reading: Reading) -> Option<Self> {
        let read = |text: &'a str| {
            let written = Written::of(text.trim());
            written.wall_time(reading).map(|(seconds, form)| (written, seconds, form))
        };
        let mut examples: Vec<_> = examples.into_iter().filter_map(read).collect();
        let form = examples.first()?.2.clone();
        examples.retain(|example| example.2 == form);
        let mut parts = parts_of(&examples[0].0, &form);
        // Only a small number shows that a field has no zero in front, and `May` does not show that names are whole.
        for (part, other) in examples.iter().flat_map(|example| parts_of(&example.0, &form).into_iter().enumerate()) {
            if let (Some(part @ Part::Field(_)), Part::Field("%-m" | "%-d" | "%-H" | "%-I" | "%B" | "%A")) =
                (parts.get_mut(part), &other)
            {
                *part = other;
            }
        }
        let (first, halves) = (&examples[0].0, parts.len());
        if let Some(word) = Some(first.half.trim_start()).filter(|word| !word.is_empty()) {
            let gap = first.half[..first.half.len() - word.len()].to_owned();
            parts.extend([Part::Text(gap), Part::Field(if word.ends_with('m') { "%P" } else { "%p" })]);
        }
        let items = |parts: &[Part]| StrftimeItems::new(&strftime(parts)).parse_to_owned().ok();
        let style = Self {
            items: [items(&parts[..halves])?, items(&parts[halves..])?],
            is_upper_case: form.contains('b') && !first.body.contains(char::is_lowercase),
            parts,
        };
        examples.iter().all(|(written, seconds, _)| style.fits(written, *seconds)).then_some(style)
    }

    /// The style of a form such as `d/m/Y H:M`, for a column that keeps no values.
    pub fn of_form(form: &str, reading: Reading) -> Option<Self> {
        let fields = [('Y', "2001"), ('y', "01"), ('m', "02"), ('d', "03"), ('H', "04"), ('M', "05"), ('S', "06")];
        let field = |letter: char| fields.iter().find(|field| field.0 == letter).map(|field| field.1.to_owned());
        let example: String = form.chars().map(|letter| field(letter).unwrap_or_else(|| letter.into())).collect();
        Self::of([example.as_str()], reading)
    }

    pub fn has(&self, field: &str) -> bool {
        self.parts.iter().any(|part| matches!(part, Part::Field(known) if *known == field))
    }

    pub fn order(&self) -> DateOrder {
        let is_day_first = matches!(self.parts.first(), Some(Part::Field("%d" | "%-d")));
        if is_day_first { DateOrder::DayFirst } else { DateOrder::MonthFirst }
    }

    pub fn starts_with_year(&self) -> bool {
        self.parts.first() == Some(&Part::Field("%Y"))
    }

    fn fits(&self, written: &Written<'_>, seconds: i64) -> bool {
        self.spell(seconds, "").is_some_and(|text| text.strip_suffix(written.half) == Some(written.body))
    }

    pub fn spell(&self, seconds: i64, fraction: &str) -> Option<String> {
        let (time, mut text) = (DateTime::from_timestamp(seconds, 0)?.naive_utc(), String::new());
        let [body, half] = self.items.each_ref().map(|items| time.format_with_items(items.iter()));
        write!(text, "{body}{fraction}{half}").ok()?;
        Some(if self.is_upper_case { text.to_uppercase() } else { text })
    }
}

/// Times that were moved by so many seconds.
#[derive(Clone, Debug, PartialEq)]
pub struct Shift {
    pub seconds: i64,
    /// How the column spells them, where that is known.
    pub style: Option<MomentStyle>,
    pub has_zone: bool,
}

impl Shift {
    /// The time as it was, in the cell's own spelling. A date alone has no hours to move.
    pub fn undo(&self, text: &str, reading: Reading, date_format: Option<&str>) -> Option<String> {
        let configured =
            date_format.and_then(|format| Some((NaiveDateTime::parse_from_str(text, format).ok()?, format)));
        if let Some((time, format)) = configured.filter(|(_, format)| !format.contains('z')) {
            return Some(time.checked_sub_signed(TimeDelta::seconds(self.seconds))?.format(format).to_string());
        }
        let written = Some(Written::of(text.trim())).filter(|written| written.body.contains(':'))?;
        let (seconds, _) = written.wall_time(reading)?;
        let spell = |style: &MomentStyle| Some(style.spell(seconds - self.seconds, written.fraction)? + written.zone);
        match self.style.as_ref().filter(|style| style.fits(&written, seconds)) {
            Some(style) => spell(style),
            None => spell(&MomentStyle::of([text], reading)?),
        }
    }
}
