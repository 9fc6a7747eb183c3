//! Stands in for the evidence of a stored finding that has none: it was purged, only its sentence was kept,
//! or a person vouches for it.

use serde::{Deserialize, Serialize};

use super::{Describe, Signal};
use crate::model::{Claim, Sentence};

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
    Reported {
        title: String,
    },
}

/// A change that a person found by other means.
pub fn reported(title: &str, columns: &[String]) -> Signal {
    let signal = Signal::of_load(Claim::Reported, Evidence::Reported { title: title.to_owned() });
    Signal { column: columns.first().cloned(), related: columns.iter().skip(1).cloned().collect(), ..signal }
}

impl Describe for Evidence {
    fn word(&self, _: &Signal) -> Sentence {
        match self {
            Self::Purged => Sentence::new(PURGED),
            Self::Sentence { sentence, .. } => sentence.clone(),
            Self::Reported { title } => Sentence::new(title),
        }
    }

    fn quoted_columns(&self) -> Vec<&str> {
        match self {
            Self::Purged | Self::Reported { .. } => Vec::new(),
            Self::Sentence { quoted_columns, .. } => quoted_columns.iter().map(String::as_str).collect(),
        }
    }
}
