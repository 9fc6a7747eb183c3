//! What a load is judged against: the approved baseline, the loads since, and what people said about them.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::tracked::{EpisodeKey, TrackedFinding};
use crate::{
    model::{FeedRules, Stamp},
    profile::{Column, Profile},
    reference::{Learned, Renames},
};

#[derive(Clone, Debug)]
pub struct PastLoad {
    pub stamp: Stamp,
    pub profile: Arc<Profile>,
    /// The load before it, from which a cumulative export's new rows are told.
    pub before: Option<Arc<Profile>>,
    pub renames: Renames,
    pub approved: bool,
    /// By original name, the keys of the unreviewed or rejected findings that hold a column.
    pub held: BTreeMap<String, BTreeSet<EpisodeKey>>,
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
    /// The opening findings of episodes: open ones, and those reviewed since the baseline.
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
