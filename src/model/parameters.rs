//! Named values from a query, a form or a JSON object, read as flags are.

use std::{fmt::Display, str::FromStr};

use serde_json::Value;

use super::{Error, Result, suggestion};

/// A value that is empty counts as not given, since a form sends its empty fields too.
#[derive(Clone, Debug, Default)]
pub struct Parameters(Vec<(String, String)>);

impl Parameters {
    /// `waive-until` is `waive_until`, as a flag's name may be written either way.
    fn of(pairs: impl Iterator<Item = (String, String)>) -> Self {
        Self(pairs.map(|(name, value)| (name.replace('-', "_"), value)).collect())
    }

    pub fn of_query(query: &[u8]) -> Self {
        Self::of(url::form_urlencoded::parse(query).into_owned())
    }

    /// A list stands for a name that is repeated. No body at all is an empty object.
    pub fn of_json(body: &[u8]) -> Result<Self> {
        let object: serde_json::Map<String, Value> = match body.trim_ascii() {
            b"" => Default::default(),
            body => serde_json::from_slice(body)
                .map_err(|error| Error::invalid(format!("the body is not a JSON object: {error}")))?,
        };
        let mut pairs = Vec::new();
        for (name, value) in object {
            for value in if let Value::Array(values) = value { values } else { vec![value] } {
                match value {
                    Value::Null => {}
                    Value::String(text) => pairs.push((name.clone(), text)),
                    Value::Bool(_) | Value::Number(_) => pairs.push((name.clone(), value.to_string())),
                    _ => return Err(Error::invalid(format!("{name} takes text, a number or a list of them"))),
                }
            }
        }
        Ok(Self::of(pairs.into_iter()))
    }

    /// Fails at any other name, so that a slip does not pass for a default.
    pub fn only(&self, known: &[&str]) -> Result<&Self> {
        match self.0.iter().find(|(name, _)| !known.contains(&name.as_str())) {
            Some((name, _)) => {
                Err(Error::invalid(format!("unknown parameter {name:?}{}", suggestion(name, known.iter().copied()))))
            }
            None => Ok(self),
        }
    }

    /// Fails at a name that is given twice.
    pub fn each_once(&self) -> Result<()> {
        self.pairs().try_for_each(|(name, _)| self.optional::<String>(name).map(drop))
    }

    pub fn pairs(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str())).filter(|pair| !pair.1.trim().is_empty())
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.pairs().find(|pair| pair.0 == name).map(|pair| pair.1)
    }

    pub fn all<T: FromStr<Err: Display>>(&self, name: &str) -> Result<Vec<T>> {
        let parse =
            |text: &str| text.parse().map_err(|error| Error::invalid(format!("{name} cannot be {text:?}: {error}")));
        self.pairs().filter(|pair| pair.0 == name).map(|pair| parse(pair.1)).collect()
    }

    pub fn optional<T: FromStr<Err: Display>>(&self, name: &str) -> Result<Option<T>> {
        let mut values = self.all(name)?;
        if values.len() > 1 { Err(Error::invalid(format!("{name} is given more than once"))) } else { Ok(values.pop()) }
    }

    pub fn required<T: FromStr<Err: Display>>(&self, name: &str) -> Result<T> {
        self.optional(name)?.ok_or_else(|| Error::invalid(format!("{name} is missing")))
    }

    /// Its name alone turns it on.
    pub fn flag(&self, name: &str) -> Result<bool> {
        match self.0.iter().find(|pair| pair.0 == name).map(|pair| pair.1.to_lowercase()).as_deref() {
            Some("" | "true" | "1") => Ok(true),
            None | Some("false" | "0") => Ok(false),
            Some(other) => Err(Error::invalid(format!("{name} is true or false, not {other:?}"))),
        }
    }

    /// The query with one value replaced.
    pub fn query_with(&self, name: &str, value: &str) -> String {
        let others = self.pairs().filter(|pair| pair.0 != name);
        url::form_urlencoded::Serializer::new(String::new()).extend_pairs(others).append_pair(name, value).finish()
    }
}
