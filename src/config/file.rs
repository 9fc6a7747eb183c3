//! `semdrift.toml` as it is written.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Deserializer, de::Error as _};

use super::{
    Alerts, OpenLineage, Schedule,
    server::{PublicUrl, Server},
    token::TokenCommand,
    values::{Address, Day, SmtpUrl, Span, Zone},
};
use crate::{
    model::{ColumnRules, Kind, Mode, SeveritySetting, nearest},
    read::ReadSettings,
    source::{self, Database, Login, VariableName},
};

/// A list, or a single value in its place.
pub fn one_or_many<'de, D: Deserializer<'de>, T: TryFrom<String, Error: std::fmt::Display>>(
    input: D,
) -> Result<Vec<T>, D::Error> {
    let text = |value: toml::Value| match value {
        toml::Value::String(text) => T::try_from(text).map_err(D::Error::custom),
        other => Err(D::Error::custom(format!("expected text in quotes, not {}", other.type_str()))),
    };
    match toml::Value::deserialize(input)? {
        toml::Value::Array(values) => values.into_iter().map(text).collect(),
        single => Ok(vec![text(single)?]),
    }
}

/// The same for a key whose empty list differs from its absence.
fn some_one_or_many<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Vec<String>>, D::Error> {
    one_or_many(input).map(Some)
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct File {
    pub store: Option<PathBuf>,
    pub timezone: Option<Zone>,
    pub schedule: Option<Schedule>,
    pub keep_samples: Option<Span>,
    #[serde(deserialize_with = "one_or_many")]
    pub holidays: Vec<String>,
    pub public_url: Option<PublicUrl>,
    pub server: Server,
    pub email: Email,
    pub alerts: Alerts,
    pub openlineage: Option<OpenLineage>,
    pub scorecard: Scorecard,
    pub vendors: BTreeMap<String, Vendor>,
    pub feeds: BTreeMap<String, Feed>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Email {
    pub smtp: Option<SmtpUrl>,
    pub username: Option<String>,
    pub token_env: Option<VariableName>,
    pub token_command: Option<TokenCommand>,
    pub ca_file: Option<PathBuf>,
    pub from: Option<Address>,
    #[serde(deserialize_with = "one_or_many")]
    pub to: Vec<Address>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Scorecard {
    #[serde(deserialize_with = "one_or_many")]
    pub to: Vec<Address>,
    pub send_after_days: Option<u16>,
    pub fiscal_year_start: Option<u32>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Vendor {
    pub name: Option<String>,
    pub notice_days: Option<u16>,
    pub renewal: Option<Day>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Instance {
    pub like: Option<String>,
    pub until: Option<Day>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Promotion {
    pub share: f64,
    pub days: u16,
}

impl Default for Promotion {
    fn default() -> Self {
        Self { share: 0.6, days: 14 }
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a link, such as { column = \"order_id\", to = \"orders.order_id\" }")]
pub struct Link {
    pub column: String,
    pub to: String,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Feed {
    pub vendor: String,
    #[serde(deserialize_with = "one_or_many")]
    pub path: Vec<String>,
    #[serde(default, deserialize_with = "one_or_many")]
    pub manifest: Vec<String>,
    pub mode: Option<Mode>,
    pub event_time: Option<String>,
    #[serde(default, deserialize_with = "one_or_many")]
    pub key: Vec<String>,
    pub due: Option<Schedule>,
    pub grace: Option<Span>,
    pub settle: Option<Span>,
    pub timeout: Option<Span>,
    #[serde(default, deserialize_with = "some_one_or_many")]
    pub holidays: Option<Vec<String>>,
    #[serde(default)]
    pub trial: bool,
    #[serde(default)]
    pub handed_in: bool,
    #[serde(default)]
    pub borrow: bool,
    #[serde(default)]
    pub strict_shape: bool,
    #[serde(default, deserialize_with = "one_or_many")]
    pub unread: Vec<String>,
    pub contract: Option<String>,
    #[serde(default, deserialize_with = "one_or_many")]
    pub table: Vec<String>,
    #[serde(default, deserialize_with = "one_or_many")]
    pub readers: Vec<String>,
    #[serde(default)]
    pub links: Vec<Link>,
    #[serde(default, deserialize_with = "one_or_many")]
    pub to: Vec<Address>,
    #[serde(default)]
    pub read: ReadSettings,
    #[serde(default)]
    pub sftp: Login,
    pub postgres: Option<Database>,
    pub adbc: Option<Database>,
    pub loaded_into: Option<Database>,
    #[serde(default)]
    pub promote: Promotion,
    #[serde(default)]
    pub instances: BTreeMap<String, Instance>,
    #[serde(default)]
    pub severity: BTreeMap<Kind, SeveritySetting>,
    #[serde(default)]
    pub columns: BTreeMap<String, ColumnRules>,
}

impl Feed {
    pub fn source_settings(&self, base: &Path) -> source::Settings {
        source::Settings {
            base: base.to_owned(),
            timeout: self.timeout.as_ref().map(|span| span.0),
            settle: self.settle.as_ref().map(|span| span.0),
            postgres: self.postgres.clone(),
            adbc: self.adbc.clone(),
            sftp: self.sftp.clone(),
        }
    }
}

/// Turns serde's ``unknown field `x`, expected one of …`` into a word and its nearest valid one.
fn reworded(message: &str) -> String {
    let mut quoted = message.split('`').skip(1).step_by(2);
    let noun = [("unknown field", "key"), ("unknown variant", "value")]
        .into_iter()
        .find(|(start, _)| message.starts_with(start));
    match (noun, quoted.next()) {
        (Some((_, noun)), Some(word)) => {
            format!("unknown {noun} {word:?}; try {:?}", nearest(word, quoted).unwrap_or_default())
        }
        _ => [("missing field", "this table needs the key"), ("`", "\""), ("expected f64", "expected a number")]
            .into_iter()
            .chain(["expected u16", "expected u32", "expected usize"].map(|rust| (rust, "expected a whole number")))
            .fold(message.to_owned(), |message, (theirs, ours)| message.replace(theirs, ours)),
    }
}

impl File {
    /// An error is a line and its cause. It never quotes the line, which may hold a secret by mistake.
    pub fn parse(text: &str) -> Result<Self, (usize, String)> {
        toml::from_str(text).map_err(|error| {
            let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or("");
            let line = before.matches('\n').count() + 1;
            let written = text.lines().nth(line - 1).unwrap_or("");
            let hint = match error.message() {
                cause if cause.contains("escape") || cause.contains("unicode") => {
                    "; write a Windows path with forward slashes or in single quotes"
                }
                _ if written.contains(['“', '”', '‘', '’']) => {
                    "; the line has curly quotes, and TOML needs straight ones"
                }
                _ if written.contains('\u{a0}') => "; the line has a no-break space",
                _ => "",
            };
            (line, reworded(error.message().trim()) + hint)
        })
    }
}
