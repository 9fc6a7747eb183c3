//! What normal is: the approved baseline, the loads since, and what people said about them. No I/O.

mod fraction;
mod learn;
mod relation;
mod roles;
mod turnover;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

pub use fraction::Fraction;
pub use learn::{Learned, LearnedColumn, identities, key_overlap, matched_rows};
pub use relation::{Relation, Table, Trial};
pub use roles::{infer_role, is_amount, is_money};
use serde::{Deserialize, Serialize};
pub use turnover::Turnover;

use crate::{
    model::{FeedRules, Finding, Stamp},
    profile::{Column, Profile},
};

/// A column keeps its history under its *root*: its name in the baseline, or when it was added.
/// This maps one load's names to their roots, where the two differ.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Renames(BTreeMap<String, String>);

impl Renames {
    pub fn set(&mut self, name: &str, original_name: &str) {
        if name != original_name {
            self.0.insert(name.to_owned(), original_name.to_owned());
        }
    }

    /// Each name with its root.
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

/// A finding, with what ties it to an episode.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TrackedFinding {
    /// The same in every load and instance that shows the same thing.
    pub key: String,
    /// The roots of its columns.
    #[serde(rename = "roots")]
    pub original_names: Vec<String>,
    /// Whether it keeps its columns, or its row count, out of the history until it is reviewed.
    pub holds: bool,
    /// The first load of its episode.
    pub opened: Stamp,
    pub finding: Finding,
}

#[derive(Clone, Debug)]
pub struct PastLoad {
    pub stamp: Stamp,
    pub profile: Arc<Profile>,
    /// The load before it, from which a cumulative export's new rows are told.
    pub before: Option<Arc<Profile>>,
    pub renames: Renames,
    pub approved: bool,
    /// By root, the keys of the unreviewed or rejected findings that hold a column.
    pub held: BTreeMap<String, BTreeSet<String>>,
}

impl PastLoad {
    pub fn approved(stamp: Stamp, profile: Arc<Profile>) -> Self {
        Self { stamp, profile, before: None, renames: Renames::default(), approved: true, held: BTreeMap::new() }
    }

    pub fn column(&self, original_name: &str) -> Option<&Column> {
        self.renames.position(&self.profile, original_name).map(|at| &self.profile.columns[at])
    }
}

/// What is known of every earlier load, however old.
#[derive(Clone, Debug)]
pub struct Delivery<'a> {
    pub stamp: Stamp,
    pub rows: u64,
    pub fingerprint: &'a str,
    /// Whether its row count belongs to the history.
    pub is_normal: bool,
}

/// All that one load is judged against. Everything in it is older than the load.
#[derive(Debug)]
pub struct Reference<'a> {
    pub stamp: Stamp,
    pub rules: &'a FeedRules,
    pub learned: &'a Learned,
    /// The baseline is another instance's, so it says nothing of this one's size or mix.
    pub borrowed: bool,
    /// The baseline's loads and a window of later ones, oldest first.
    pub past: Vec<PastLoad>,
    /// The latest load that had a shape, whatever else was wrong with it.
    pub previous: Option<PastLoad>,
    /// The latest load that was whole, from which a cumulative export's new rows are told.
    pub previous_whole: Option<Arc<Profile>>,
    pub deliveries: Vec<Delivery<'a>>,
    /// The opening marks of episodes: open ones, and those reviewed since the baseline.
    pub open: Vec<&'a TrackedFinding>,
    pub accepted: Vec<&'a TrackedFinding>,
    pub dismissed: Vec<&'a TrackedFinding>,
}

impl<'a> Reference<'a> {
    /// What a person has accepted or dismissed.
    pub fn settled(&self) -> impl Iterator<Item = &'a TrackedFinding> {
        self.accepted.iter().chain(&self.dismissed).copied()
    }
}
