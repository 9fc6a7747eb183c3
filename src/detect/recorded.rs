//! Stands in for the evidence of a stored finding that has none: it was purged, or only its sentence was kept.

use serde::{Deserialize, Serialize};

use super::{Describe, Signal};
use crate::model::Sentence;

/// What stands in place of a message whose evidence was purged.
pub const PURGED: &str = "the details were purged when a column was marked personal";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Evidence {
    Purged,
    /// What a store of format 1 had.
    Sentence {
        sentence: Sentence,
        quoted_columns: Vec<String>,
    },
}

impl Describe for Evidence {
    fn word(&self, _: &Signal) -> Sentence {
        match self {
            Self::Purged => Sentence::new(PURGED),
            Self::Sentence { sentence, .. } => sentence.clone(),
        }
    }

    fn quoted_columns(&self) -> Vec<&str> {
        match self {
            Self::Purged => Vec::new(),
            Self::Sentence { quoted_columns, .. } => quoted_columns.iter().map(String::as_str).collect(),
        }
    }
}
