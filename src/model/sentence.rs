//! What messages are made of: a sentence, and the two sorts of measurement that evidence holds.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::wording::{number, percent};

/// A message in two parts, so that a subject line can leave out the evidence without searching for it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sentence {
    headline: String,
    /// All that follows the headline, with its punctuation.
    detail: String,
}

impl Sentence {
    pub fn new(headline: impl Into<String>) -> Self {
        Self { headline: headline.into(), detail: String::new() }
    }

    /// Adds a clause after a colon.
    pub fn because(self, clause: impl fmt::Display) -> Self {
        Self { detail: format!("{}: {clause}", self.detail), ..self }
    }

    /// Adds a clause after a semicolon.
    pub fn and(self, clause: impl fmt::Display) -> Self {
        Self { detail: format!("{}; {clause}", self.detail), ..self }
    }

    /// Adds a clause after a semicolon, if there is one.
    pub fn and_any(self, clause: Option<impl fmt::Display>) -> Self {
        clause.into_iter().fold(self, Self::and)
    }

    /// Adds a remark in brackets to the last clause.
    pub fn aside(mut self, remark: impl fmt::Display) -> Self {
        let last = if self.detail.is_empty() { &mut self.headline } else { &mut self.detail };
        last.push_str(&format!(" ({remark})"));
        self
    }

    /// Puts words in front of the headline.
    pub fn led_by(self, lead: &str) -> Self {
        Self { headline: format!("{lead}{}", self.headline), ..self }
    }

    /// What happened, without the evidence.
    pub fn into_headline(self) -> String {
        self.headline
    }
}

impl fmt::Display for Sentence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.headline, self.detail)
    }
}

/// A measured number. JSON has no infinity and no NaN, so a plain `f64` could make a store unreadable.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(try_from = "StoredFigure", into = "StoredFigure")]
pub struct Figure(pub f64);

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum StoredFigure {
    Finite(f64),
    Named(String),
}

impl From<Figure> for StoredFigure {
    fn from(Figure(value): Figure) -> Self {
        if value.is_finite() { Self::Finite(value) } else { Self::Named(value.to_string()) }
    }
}

impl TryFrom<StoredFigure> for Figure {
    type Error = std::num::ParseFloatError;

    fn try_from(stored: StoredFigure) -> Result<Self, Self::Error> {
        match stored {
            StoredFigure::Finite(value) => Ok(Self(value)),
            StoredFigure::Named(name) => name.parse().map(Self),
        }
    }
}

impl PartialEq for Figure {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0 || (self.0.is_nan() && other.0.is_nan())
    }
}

impl fmt::Display for Figure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&number(self.0))
    }
}

/// A measured share, from 0 to 1. It reads as a percentage.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Share(Figure);

impl Share {
    pub fn new(share: f64) -> Self {
        Self(Figure(share))
    }

    pub fn is_zero(self) -> bool {
        self.0.0 == 0.0
    }
}

impl fmt::Display for Share {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&percent(self.0.0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_headline_ends_where_the_first_clause_does() {
        let sentence = Sentence::new("\"a: b\" is gone").because("it was 4%").and("so it is missed").aside("again");
        assert_eq!(sentence.to_string(), "\"a: b\" is gone: it was 4%; so it is missed (again)");
        assert_eq!(sentence.into_headline(), "\"a: b\" is gone");
        assert_eq!(Sentence::new("it is gone").aside("again").into_headline(), "it is gone (again)");
    }

    #[test]
    fn every_number_comes_back_from_json() {
        for value in [0.1 + 0.2, -3.0, 1e300, f64::INFINITY, f64::NEG_INFINITY, f64::NAN] {
            let json = serde_json::to_string(&Figure(value)).unwrap();
            assert_eq!(serde_json::from_str::<Figure>(&json).unwrap(), Figure(value), "{json}");
        }
    }
}
