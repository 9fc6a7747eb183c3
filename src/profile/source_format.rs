//! How a load was written: its format, delimiter, encoding and compression.

use serde::{Deserialize, Serialize};

use super::stated::Stated;

/// The edition of the rules by which files are read. It goes up when some file gets other cells, so that a store's
/// older loads are read again.
pub const READER: u8 = 1;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SourceFormat {
    pub format: String,
    pub delimiter: Option<String>,
    pub encoding: Option<String>,
    pub compression: Option<String>,
    pub sheet: Option<String>,
    /// Every byte is ASCII, so the file does not show its encoding.
    pub ascii: bool,
    pub headerless: bool,
    /// Some columns are the members of a map or of JSON in a table's cells.
    #[serde(default)]
    pub has_objects: bool,
    /// What was left out or guessed, such as a title or a totals row.
    pub notes: Vec<String>,
    /// The path of the records in a JSON or XML document.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub records: Option<String>,
    #[serde(default)]
    pub stated: Stated,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_encrypted: bool,
    /// The `READER` that made the profile.
    #[serde(default)]
    pub reader: u8,
}

impl SourceFormat {
    pub fn named(format: &str) -> Self {
        Self { format: format.to_owned(), ..Self::default() }
    }

    /// Adds a further part to what is known of a load. The first part gives the format.
    pub fn join(whole: &mut Option<Self>, part: Self) {
        match whole {
            Some(whole) => {
                whole.stated.join(&part.stated);
                whole.is_encrypted |= part.is_encrypted;
                whole.reader = whole.reader.min(part.reader);
            }
            None => *whole = Some(part),
        }
    }

    /// Whether a value is a string or a number by how it is written.
    pub fn is_json(&self) -> bool {
        ["json", "jsonl"].contains(&self.format.as_str())
    }

    /// Whether fields have no order, and may be left out of a whole load.
    pub fn is_unordered(&self) -> bool {
        self.is_json() || self.has_objects || self.format == "xml"
    }
}
