//! What the profiler is told before it sees a row.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{composed, spelling::Spelling};

/// The columns by which rows are sampled.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Key {
    #[default]
    WholeRow,
    /// The first column whose first rows look like a key is taken.
    Guess,
    /// Each entry lists the names under which one part of the key may stand.
    /// Where a part is missing, the whole row is used, and the dropped column is reported later.
    Known(Vec<Vec<String>>),
    /// The user asked for these by name, so a missing one is an error.
    Required(Vec<String>),
}

impl Key {
    pub fn asked_for(names: Vec<String>) -> Self {
        if names.is_empty() {
            Self::WholeRow
        } else {
            Self::Required(names.iter().map(|name| composed(name).into_owned()).collect())
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Options {
    /// The rows are only shown to the observer, and the profile stays empty.
    pub counts_nothing: bool,
    pub key: Key,
    /// The columns that the baseline knows as integers. As parts of the key, they sample the same row for `27.0` as for `27`.
    pub integers: BTreeSet<String>,
    /// This is configured, and so is stronger than the values' own evidence.
    pub forced: Spelling,
    /// What the feed's earlier loads proved about each column.
    pub hints: BTreeMap<String, Spelling>,
    /// What files of this dialect tend to use. It only counts where nothing else decides.
    pub usual: Spelling,
    /// The columns that the feed declares to be personal, or not to be.
    pub personal: BTreeMap<String, bool>,
}
