//! What people have to be told. It is stored with its load, and worded when the alert is written.

use serde::{Deserialize, Serialize};

use super::Episode;
use crate::{detect::TrackedFinding, model::Stamp};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct News {
    pub findings: Vec<NewFinding>,
    /// Findings whose changes no longer hold.
    pub withdrawn: Vec<TrackedFinding>,
    pub is_replay: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NewFinding {
    pub instance: String,
    /// The load that shows it.
    pub stamp: Stamp,
    pub finding: TrackedFinding,
}

impl NewFinding {
    /// An episode as its first load showed it.
    pub fn of(episode: &Episode) -> Self {
        Self { instance: episode.instance.clone(), stamp: episode.first, finding: episode.opening.clone() }
    }
}
