//! The values of `semdrift.toml` that are checked as they are read, so that errors carry their line.

use std::time::Duration;

use chrono::NaiveDate;
use chrono_tz::{TZ_VARIANTS, Tz};
use lettre::message::Mailbox;
use serde::{Deserialize, Deserializer, de::Error as _};

use crate::model::suggestion;

/// Declares a value that is checked from its text.
macro_rules! checked {
    ($name:ident($inner:ty), $text:ident => $parse:expr) => {
        #[derive(Clone, Debug, serde::Deserialize)]
        #[serde(try_from = "String")]
        pub struct $name(pub $inner);

        impl TryFrom<String> for $name {
            type Error = String;

            fn try_from($text: String) -> Result<Self, String> {
                $parse.map(Self)
            }
        }
    };
}
pub(super) use checked;

checked!(Zone(Tz), text => text.parse().map_err(|_| format!("{text:?} is not a time zone{}", suggestion(&text, TZ_VARIANTS.iter().map(|zone| zone.name())))));
checked!(Address(Mailbox), text => text.parse().map_err(|_| format!("{text:?} is not an email address")));
checked!(Span(Duration), text => humantime::parse_duration(&text)
    .ok()
    .filter(|span| span.as_secs() < 100 * 365 * 86_400)
    .ok_or_else(|| format!("{text:?} is not a duration; write one such as \"2h\" or \"90d\"")));
checked!(SmtpUrl(url::Url), text => match url::Url::parse(&text) {
    Ok(url) if url.password().is_some() => Err("the password does not belong in this file; put it in SEMDRIFT_SMTP_PASSWORD".to_owned()),
    Ok(url) if ["smtp", "smtps"].contains(&url.scheme()) && url.host_str().is_some() => Ok(url),
    _ => Err("smtp is not a server's address; write one such as \"smtp://user@mail.example.com:587\"".to_owned()),
});

/// A TOML date, or one in quotes.
#[derive(Clone, Copy, Debug)]
pub struct Day(pub NaiveDate);

impl<'de> Deserialize<'de> for Day {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let text = match toml::Value::deserialize(input)? {
            toml::Value::String(text) => text,
            other => other.to_string(),
        };
        text.parse()
            .map(Self)
            .map_err(|_| D::Error::custom(format!("{text} is not a date; write one such as 2027-03-31")))
    }
}
