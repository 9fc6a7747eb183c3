//! How a load was written: its format, delimiter, encoding and compression.

use serde::{Deserialize, Serialize};

/// The formats whose fields go by name alone.
const UNORDERED_FORMATS: [&str; 2] = ["json", "jsonl"];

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
    /// What was left out or guessed, such as a title or a totals row.
    pub notes: Vec<String>,
}

impl SourceFormat {
    pub fn named(format: &str) -> Self {
        Self { format: format.to_owned(), ..Self::default() }
    }

    /// Whether fields have no order, and may be left out of a whole load.
    pub fn is_unordered(&self) -> bool {
        UNORDERED_FORMATS.contains(&self.format.as_str())
    }
}
