//! What a baseline learns from its loads: the mode, roles, code lists, the key, and relations between columns. No I/O.

mod controls;
pub mod days;
mod fraction;
mod key;
mod learn;
pub mod link;
mod matching;
mod mode;
mod parts;
mod relation;
mod roles;
mod step;
mod turnover;
mod wholes;

use std::collections::BTreeMap;

pub use controls::{Agreement, Cells, Compared, Controls, Quantity};
pub use fraction::Fraction;
pub use learn::{Habits, Learned, LearnedColumn};
pub use matching::{changed_rows, identities, kept_share, key_overlap, matched_rows, row_hashes};
pub use parts::{is_currency, looks_like_next_batch};
pub use relation::{Relation, Table, Trial, in_words};
pub use roles::{infer_role, is_amount, is_money};
use serde::{Deserialize, Serialize};
pub use step::{Dated, Export, Step};
pub use turnover::Turnover;
pub use wholes::Wholes;

use crate::profile::Profile;

/// A column keeps its history under its *original name*: the one it has in the baseline, or had when it was added.
/// This maps one load's names to their original names, where the two differ.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Renames(BTreeMap<String, String>);

impl Renames {
    pub fn set(&mut self, name: &str, original_name: &str) {
        if name != original_name {
            self.0.insert(name.to_owned(), original_name.to_owned());
        }
    }

    /// Each name with its original name.
    pub fn pairs(&self) -> impl Iterator<Item = [&String; 2]> {
        self.0.iter().map(|(name, original_name)| [name, original_name])
    }

    pub fn original_of<'a>(&'a self, name: &'a str) -> &'a str {
        self.0.get(name).map_or(name, String::as_str)
    }

    pub fn current_of<'a>(&'a self, original_name: &'a str) -> &'a str {
        self.0.iter().find(|(_, known)| *known == original_name).map_or(original_name, |(name, _)| name)
    }

    pub fn position(&self, profile: &Profile, original_name: &str) -> Option<usize> {
        let name = self.current_of(original_name);
        profile.position(name).filter(|_| self.original_of(name) == original_name)
    }
}
