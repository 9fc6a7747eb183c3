//! What the profiler is told before it sees a row.

use std::collections::BTreeMap;

use super::spelling::Spelling;

/// The columns by which rows are sampled.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Key {
    #[default]
    WholeRow,
    /// The first column that could be a key, to judge by the first rows.
    Guess,
    /// Each entry lists the names under which one part of the key may stand.
    /// Where a part is missing, the whole row is used: the finding is the dropped column.
    Known(Vec<Vec<String>>),
    /// Asked for by name, so a missing one is an error.
    Required(Vec<String>),
}

impl Key {
    pub fn asked_for(names: Vec<String>) -> Self {
        if names.is_empty() { Self::WholeRow } else { Self::Required(names) }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Options {
    pub key: Key,
    /// Configured, and so stronger than the values' own evidence.
    pub forced: Spelling,
    /// By column, what the feed's earlier loads proved.
    pub hints: BTreeMap<String, Spelling>,
    /// The last resort: what files of this dialect tend to use.
    pub usual: Spelling,
    pub personal: BTreeMap<String, bool>,
}
