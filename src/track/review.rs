//! What people decided about changes. Reviews are append-only, and the latest wins.

use std::{collections::BTreeMap, fmt};

use chrono::{DateTime, NaiveDate, Utc};
use serde::{Deserialize, Serialize};

use super::{Episode, FeedLedger};
use crate::model::Stamp;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    #[default]
    None,
    Accepted,
    Rejected,
    Dismissed,
}

impl Decision {
    /// Whether it ends the episodes, and lets their loads into the history.
    pub fn settles(self) -> bool {
        matches!(self, Self::Accepted | Self::Dismissed)
    }
}

impl fmt::Display for Decision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["none", "accepted", "rejected", "dismissed"][*self as usize])
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Review {
    pub change: i64,
    pub decision: Decision,
    pub by: String,
    pub at: DateTime<Utc>,
    pub note: Option<String>,
    pub waive_until: Option<NaiveDate>,
    /// By instance, the latest load that the reviewer could see. The review is about the episodes
    /// opened by then, and takes effect after it, so that a replay comes to the same findings.
    pub through: BTreeMap<String, Stamp>,
}

impl FeedLedger {
    pub fn reviews_of(&self, change: i64) -> &[Review] {
        self.reviews.get(&change).map_or(&[], Vec::as_slice)
    }

    /// The decision that has ended an episode, and the last load before it took effect.
    pub fn settlement(&self, episode: &Episode) -> Option<(Decision, Stamp)> {
        let reviews = self.reviews_of(episode.change);
        let decision = reviews.last().map(|review| review.decision).filter(|decision| decision.settles())?;
        let standing = reviews.iter().rev().take_while(|review| review.decision == decision);
        let covering = standing
            .filter_map(|review| review.through.get(&episode.instance))
            .filter(|&&through| through >= episode.first);
        covering.min().map(|&through| (decision, through))
    }

    pub fn is_waived(&self, change: i64, stamp: Stamp) -> bool {
        self.reviews_of(change).last().and_then(|review| review.waive_until).is_some_and(|until| stamp.date() <= until)
    }
}
