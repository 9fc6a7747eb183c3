//! The parts of an Open Data Contract Standard document that semdrift reads.
//!
//! Scalars are read as strings wherever a user's value may stand, or `NO` would become false and
//! `007` would become 7. Values are checked as they are read, so that errors carry their line.

use serde::Deserialize;
use serde_json::Value;

use super::pattern::Pattern;
use crate::model::{nearest, wording::among};

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Document {
    pub api_version: ApiVersion,
    #[serde(rename = "kind")]
    _kind: Option<DocumentKind>,
    pub version: String,
    pub schema: Option<Vec<Element>>,
    #[serde(default)]
    pub team: Value,
    pub sla_default_element: Option<String>,
    pub sla_properties: Option<Vec<ServiceLevel>>,
    pub custom_properties: Option<Vec<Custom>>,
    /// All of it, with the keys that are not read.
    #[serde(skip)]
    pub whole: Value,
}

#[derive(Debug, Deserialize)]
enum DocumentKind {
    DataContract,
}

#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct ApiVersion {
    /// It is later than 3.1, so a type or a metric that is unknown here may be no slip.
    pub is_later: bool,
}

impl TryFrom<String> for ApiVersion {
    type Error = String;

    fn try_from(version: String) -> Result<Self, String> {
        let mut numbers = version.trim_start_matches('v').split(|c: char| !c.is_ascii_digit());
        match (numbers.next(), numbers.next().and_then(|minor| minor.parse::<u64>().ok())) {
            (Some("3"), minor) => Ok(Self { is_later: minor > Some(1) }),
            _ => Err(format!("apiVersion {version} is not ODCS 3.0 or 3.1, or a later 3.x")),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Logical {
    String,
    Date,
    Timestamp,
    Time,
    Number,
    Integer,
    Object,
    Array,
    Boolean,
}

impl std::fmt::Display for Logical {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(
            ["string", "date", "timestamp", "time", "number", "integer", "object", "array", "boolean"][*self as usize],
        )
    }
}

/// A load's columns have their accents composed.
fn column_name<'de, D: serde::Deserializer<'de>>(input: D) -> Result<String, D::Error> {
    String::deserialize(input).map(|name| crate::profile::composed(&name).into_owned())
}

/// The variant of an enumeration that a word names. The error lists the choices.
pub fn variant<T: serde::de::DeserializeOwned>(word: &str) -> Result<T, String> {
    T::deserialize(Value::from(word)).map_err(|error| error.to_string())
}

/// A table, or one of its properties.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Element {
    pub id: Option<String>,
    #[serde(deserialize_with = "column_name")]
    pub name: String,
    pub physical_name: Option<String>,
    pub logical_type: Option<String>,
    pub physical_type: Option<String>,
    pub logical_type_options: Option<TypeOptions>,
    pub description: Option<String>,
    pub required: Option<bool>,
    pub unique: Option<bool>,
    pub primary_key: Option<bool>,
    pub classification: Option<String>,
    pub tags: Option<Vec<String>>,
    pub properties: Option<Vec<Element>>,
    pub quality: Option<Vec<Quality>>,
    /// The allowed values, from 3.2 on.
    #[serde(default, rename = "enum")]
    pub allowed: Value,
    /// One that cannot be understood is listed as skipped, and does not make the contract invalid.
    #[serde(default)]
    pub relationships: Value,
    pub custom_properties: Option<Vec<Custom>>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TypeOptions {
    pub minimum: Option<String>,
    pub maximum: Option<String>,
    /// A boolean in 3.0, and a value in 3.1.
    pub exclusive_minimum: Option<String>,
    pub exclusive_maximum: Option<String>,
    pub multiple_of: Option<f64>,
    pub min_length: Option<usize>,
    pub max_length: Option<usize>,
    pub min_items: Option<usize>,
    pub max_items: Option<usize>,
    pub unique_items: bool,
    pub pattern: Option<Pattern>,
    pub format: Option<String>,
    pub required: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Metric {
    #[serde(alias = "nullCheck", alias = "nullCount")]
    NullValues,
    #[serde(alias = "missingCount")]
    MissingValues,
    #[serde(alias = "validValues")]
    InvalidValues,
    #[serde(alias = "duplicateCount")]
    DuplicateValues,
    #[serde(alias = "countCheck")]
    RowCount,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Quality {
    #[serde(rename = "type")]
    pub kind: Option<String>,
    pub metric: Option<String>,
    /// What 3.0 calls the metric. It allows any word there.
    pub rule: Option<String>,
    pub engine: Option<String>,
    pub id: Option<String>,
    pub name: Option<String>,
    pub description: Option<String>,
    pub severity: Option<String>,
    pub unit: Option<String>,
    pub arguments: Option<Arguments>,
    pub valid_values: Option<Vec<Option<String>>>,
    pub must_be: Option<Value>,
    pub must_not_be: Option<Value>,
    pub must_be_greater_than: Option<f64>,
    pub must_be_greater_or_equal_to: Option<f64>,
    pub must_be_less_than: Option<f64>,
    pub must_be_less_or_equal_to: Option<f64>,
    pub must_be_between: Option<(f64, f64)>,
    pub must_not_be_between: Option<(f64, f64)>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Arguments {
    pub valid_values: Option<Vec<Option<String>>>,
    pub missing_values: Option<Vec<Option<String>>>,
    pub pattern: Option<Pattern>,
    pub properties: Option<Vec<String>>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ServiceLevel {
    pub property: String,
    pub value: Option<String>,
    pub unit: Option<String>,
    pub element: Option<String>,
}

#[derive(Debug, Deserialize)]
pub struct Custom {
    pub property: String,
    #[serde(default)]
    pub value: Value,
}

/// Keys that carry a rule. A slip in one of them would switch the rule off without a word.
const RULE_KEYS: &str = "properties logicalType logicalTypeOptions required unique primaryKey classification quality minimum \
    maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength minItems maxItems pattern metric arguments \
    validValues missingValues severity unit mustBe mustNotBe mustBeGreaterThan mustBeGreaterOrEqualTo mustBeLessThan \
    mustBeLessOrEqualTo mustBeBetween mustNotBeBetween customProperties slaProperties schema";

fn misspelled_key(value: &Value) -> Option<(&str, &str)> {
    match value {
        Value::Array(items) => items.iter().find_map(misspelled_key),
        Value::Object(members) => members.iter().find_map(|(key, inner)| {
            let meant = nearest(key, RULE_KEYS.split_ascii_whitespace())
                .filter(|meant| (1..=1 + key.len() / 10).contains(&strsim::damerau_levenshtein(key, meant)));
            let is_free_form = among(key, "value implementation examples servers");
            meant
                .filter(|_| !among(key, RULE_KEYS))
                .map(|meant| (key.as_str(), meant))
                .or_else(|| misspelled_key(inner).filter(|_| !is_free_form))
        }),
        _ => None,
    }
}

/// The first line that holds every one of `words`, counting from 1.
pub fn line_with(text: &str, words: &[&str]) -> usize {
    text.lines().position(|line| words.iter().all(|word| line.contains(word))).map_or(1, |at| at + 1)
}

impl Document {
    /// An error names its line and its cause.
    pub fn parse(text: &str) -> Result<Self, String> {
        let options = || serde_saphyr::options! { strict_booleans: true, with_snippet: false };
        let text = text.trim_start_matches('\u{feff}');
        let with_line = |error: serde_saphyr::Error| match error.to_string() {
            cause if cause.contains("line") => cause,
            cause => format!("{cause} at line 1"),
        };
        let document: Self = serde_saphyr::from_str_with_options(text, options()).map_err(with_line)?;
        let whole: Value = serde_saphyr::from_str_with_options(text, options()).unwrap_or_default();
        match misspelled_key(&whole) {
            Some((key, meant)) => {
                Err(format!("unknown key {key:?} at line {}; try {meant:?}", line_with(text, &[key])))
            }
            None => Ok(Self { whole, ..document }),
        }
    }
}
