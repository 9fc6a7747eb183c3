//! What differs between the dialects of SQL: quoting, types, and the functions for patterns and times.

use std::fmt::Write;

use super::moments::{Part, strftime};
use crate::model::Stamp;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, serde::Serialize)]
#[serde(rename_all = "lowercase")]
#[value(rename_all = "lowercase")]
pub enum Dialect {
    #[value(alias = "postgresql")]
    Postgres,
    DuckDb,
    Snowflake,
    BigQuery,
}

/// Each field of strftime with its pattern, and its letters in PostgreSQL and in Snowflake.
const FIELDS: [[&str; 4]; 18] = [
    ["%Y", "[0-9]{4}", "YYYY", "YYYY"],
    ["%y", "[0-9]{2}", "YY", "YY"],
    ["%m", "[0-9]{1,2}", "MM", "MM"],
    ["%-m", "[0-9]{1,2}", "FMMM", "MM"],
    ["%d", "[0-9]{1,2}", "DD", "DD"],
    ["%-d", "[0-9]{1,2}", "FMDD", "DD"],
    ["%H", "[0-9]{1,2}", "HH24", "HH24"],
    ["%-H", "[0-9]{1,2}", "FMHH24", "HH24"],
    ["%I", "[0-9]{1,2}", "HH12", "HH12"],
    ["%-I", "[0-9]{1,2}", "FMHH12", "HH12"],
    ["%M", "[0-9]{2}", "MI", "MI"],
    ["%S", "[0-9]{2}", "SS", "SS"],
    ["%b", "[A-Za-z]{3}", "Mon", "MON"],
    ["%B", "[A-Za-z]+", "FMMonth", "MMMM"],
    ["%a", "[A-Za-z]{3}", "Dy", "DY"],
    ["%A", "[A-Za-z]+", "FMDay", "DY"],
    ["%p", "[AaPp][Mm]", "AM", "AM"],
    ["%P", "[AaPp][Mm]", "am", "AM"],
];

fn translated(parts: &[Part], language: usize, text: impl Fn(&str) -> String) -> String {
    let part = |part: &Part| match part {
        Part::Field(field) => {
            FIELDS.iter().find(|known| known[0] == *field).map_or("", |known| known[language]).to_owned()
        }
        Part::Text(literal) => text(literal),
    };
    parts.iter().map(part).collect()
}

/// A regular expression for the times that are spelled with these parts.
pub fn pattern_of(parts: &[Part]) -> String {
    translated(parts, 1, regex::escape)
}

fn is_plain_name(name: &str) -> bool {
    !name.starts_with(|c: char| c.is_ascii_digit()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// Text in quotes, for a dialect in which a backslash escapes.
fn escaped(text: &str, quote: char) -> String {
    let mut quoted = String::from(quote);
    for c in text.chars() {
        let _ = match c {
            _ if c == quote || c == '\\' => write!(quoted, "\\{c}"),
            _ if c.is_ascii_control() => write!(quoted, "\\x{:02x}", u32::from(c)),
            _ => write!(quoted, "{c}"),
        };
    }
    quoted + &quote.to_string()
}

impl Dialect {
    fn exact_name(self, name: &str) -> String {
        if self == Self::BigQuery { escaped(name, '`') } else { format!("\"{}\"", name.replace('"', "\"\"")) }
    }

    /// Snowflake keeps a plain name in capitals, unless it was made in quotes.
    pub fn name(self, name: &str) -> String {
        if self == Self::Snowflake && is_plain_name(name) {
            self.exact_name(&name.to_uppercase())
        } else {
            self.exact_name(name)
        }
    }

    /// `schema.table`. A part in double quotes or backticks is taken as it stands, dots and all.
    pub fn table(self, name: &str) -> String {
        let (mut parts, mut rest) = (Vec::new(), Some(name));
        while let Some(text) = rest {
            let quoted = text.chars().next().filter(|c| ['"', '`'].contains(c)).and_then(|quote| {
                let (inner, after) = text[1..].split_once(quote)?;
                (after.is_empty() || after.starts_with('.')).then(|| (self.exact_name(inner), after.strip_prefix('.')))
            });
            let plain =
                || text.split_once('.').map_or((self.name(text), None), |(part, after)| (self.name(part), Some(after)));
            let (part, after) = quoted.unwrap_or_else(plain);
            parts.push(part);
            rest = after;
        }
        parts.join(".")
    }

    pub fn text(self, text: &str) -> String {
        match self {
            Self::Snowflake | Self::BigQuery => escaped(text, '\''),
            // A backslash escapes or not by a setting, except after an E.
            Self::Postgres if text.contains('\\') => format!("E'{}'", text.replace('\\', "\\\\").replace('\'', "''")),
            Self::Postgres | Self::DuckDb => format!("'{}'", text.replace('\'', "''")),
        }
    }

    fn one_of(self, spellings: [&str; 4]) -> &str {
        spellings[self as usize]
    }

    pub fn as_text(self, value: &str) -> String {
        format!("CAST({value} AS {})", self.one_of(["TEXT", "VARCHAR", "VARCHAR", "STRING"]))
    }

    pub fn as_decimal(self, value: &str) -> String {
        format!("CAST({value} AS {})", self.one_of(["NUMERIC", "DECIMAL(38, 9)", "NUMBER(38, 9)", "NUMERIC"]))
    }

    /// A type that can be multiplied and divided without losing places.
    pub fn for_arithmetic(self, value: &str) -> String {
        format!("CAST({value} AS {})", self.one_of(["NUMERIC", "DOUBLE", "DOUBLE", "FLOAT64"]))
    }

    pub fn as_time(self, value: &str, has_zone: bool) -> String {
        let types = if has_zone {
            ["TIMESTAMPTZ", "TIMESTAMPTZ", "TIMESTAMP_TZ", "TIMESTAMP"]
        } else {
            ["TIMESTAMP", "TIMESTAMP", "TIMESTAMP_NTZ", "DATETIME"]
        };
        format!("CAST({value} AS {})", self.one_of(types))
    }

    pub fn time(self, time: Stamp, has_zone: bool) -> String {
        let zone = if has_zone { "+00:00" } else { "" };
        self.as_time(&format!("'{}{zone}'", time.time()), has_zone)
    }

    /// `seconds` is an expression.
    pub fn plus_seconds(self, time: &str, seconds: &str) -> String {
        match self {
            Self::Postgres | Self::DuckDb => format!("{time} + {seconds} * INTERVAL '1 second'"),
            Self::Snowflake => format!("DATEADD(second, {seconds}, {time})"),
            Self::BigQuery => format!("{time} + INTERVAL {seconds} SECOND"),
        }
    }

    /// Whether all of a text matches.
    pub fn matches(self, text: &str, pattern: &str) -> String {
        let pattern = self.text(&format!("^{pattern}$"));
        match self {
            Self::Postgres => format!("{text} ~ {pattern}"),
            _ => {
                format!("{}({text}, {pattern})", self.one_of(["", "regexp_matches", "REGEXP_LIKE", "REGEXP_CONTAINS"]))
            }
        }
    }

    /// The start of a text that matches.
    pub fn start_of(self, text: &str, pattern: &str) -> String {
        let function = self.one_of(["SUBSTRING", "regexp_extract", "REGEXP_SUBSTR", "REGEXP_EXTRACT"]);
        format!("{function}({text}, {})", self.text(&format!("^{pattern}")))
    }

    /// The text without all that matches.
    pub fn without(self, text: &str, pattern: &str) -> String {
        format!("REGEXP_REPLACE({text}, {}, ''{})", self.text(pattern), self.one_of([", 'g'", ", 'g'", "", ""]))
    }

    fn format_of(self, parts: &[Part]) -> String {
        let in_quotes =
            |text: &str| if text.contains(char::is_alphanumeric) { format!("\"{text}\"") } else { text.to_owned() };
        self.text(&match self {
            Self::Postgres => translated(parts, 2, in_quotes),
            Self::Snowflake => translated(parts, 3, in_quotes),
            Self::DuckDb => strftime(parts).replace("%P", "%p"),
            Self::BigQuery => strftime(parts).replace("%-", "%").replace("%P", "%p"),
        })
    }

    pub fn parse_time(self, text: &str, parts: &[Part]) -> String {
        let format = self.format_of(parts);
        match self {
            Self::BigQuery => format!("PARSE_DATETIME({format}, {text})"),
            _ => format!("{}({text}, {format})", self.one_of(["to_timestamp", "strptime", "TO_TIMESTAMP_NTZ", ""])),
        }
    }

    pub fn spell_time(self, time: &str, parts: &[Part]) -> String {
        let format = self.format_of(parts);
        match self {
            Self::BigQuery => format!("FORMAT_DATETIME({format}, {time})"),
            _ => format!("{}({time}, {format})", self.one_of(["to_char", "strftime", "TO_CHAR", ""])),
        }
    }
}
