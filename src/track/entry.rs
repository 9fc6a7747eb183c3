//! What people put on record besides reviews and notices. Entries are append-only, and each state is a fold over them.

use std::collections::BTreeMap;

use chrono::{DateTime, NaiveDate, Utc};
use serde::{Deserialize, Serialize};

use super::{Event, FeedLedger};
use crate::model::Stamp;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    #[serde(flatten)]
    pub act: Act,
    pub by: String,
    pub at: DateTime<Utc>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "act", rename_all = "snake_case")]
pub enum Act {
    Event(Event),
    EventWithdrawn {
        event: i64,
    },
    /// No load is expected after `last`. If that was only inferred from old files, a later load opens it again.
    Closed {
        instance: String,
        last: Stamp,
        is_inferred: bool,
    },
    Reopened {
        instance: String,
    },
    Retitled {
        change: i64,
        title: String,
    },
    /// Where the two are of different feeds, both have the entry.
    Merged {
        change: i64,
        into: i64,
    },
    Split {
        change: i64,
        from: i64,
    },
    /// A change that was found by other means.
    Added {
        change: i64,
        date: NaiveDate,
        title: String,
        columns: Vec<String>,
        instance: String,
    },
}

impl Act {
    pub fn is_about(&self, id: i64) -> bool {
        match *self {
            Self::Retitled { change, .. } | Self::Added { change, .. } => change == id,
            Self::Merged { change, into: other } | Self::Split { change, from: other } => change == id || other == id,
            _ => false,
        }
    }
}

/// Who closed an instance, and its last load by then.
#[derive(Clone, Copy)]
pub struct Closure<'a> {
    pub last: Stamp,
    pub by: &'a str,
}

impl FeedLedger {
    pub(super) fn acts(&self) -> impl DoubleEndedIterator<Item = &Act> {
        self.entries.iter().map(|entry| &entry.act)
    }

    /// None for an instance that is open.
    pub fn closure(&self, name: &str) -> Option<Closure<'_>> {
        let is_of_it = |entry: &&Entry| match &entry.act {
            Act::Closed { instance, .. } | Act::Reopened { instance } => instance == name,
            _ => false,
        };
        let Entry { act: Act::Closed { last, is_inferred, .. }, by, .. } = self.entries.iter().rfind(is_of_it)? else {
            return None;
        };
        let has_resumed = *is_inferred && self.loads_of(name).last().is_some_and(|load| load.stamp > *last);
        (!has_resumed).then_some(Closure { last: *last, by })
    }

    /// Withdraws the lateness after an instance's last load, since nothing was owed.
    pub fn withdraw_lateness(&mut self, instance: &str, last: Stamp) {
        self.edit_episodes(instance, |episode| {
            let is_void = episode.is_lateness() && episode.first > last;
            if is_void {
                (episode.withdrawn, episode.open) = (true, false);
            }
            is_void
        });
    }

    pub(super) fn title_of(&self, id: i64) -> Option<&String> {
        self.acts().rev().find_map(|act| match act {
            Act::Retitled { change, title } if *change == id => Some(title),
            _ => None,
        })
    }

    /// By each change that has been merged, the one that it is part of.
    pub(super) fn merges(&self) -> BTreeMap<i64, i64> {
        let mut merges = BTreeMap::new();
        for act in self.acts() {
            match *act {
                Act::Merged { change, into } => drop(merges.insert(change, into)),
                Act::Split { change, .. } => drop(merges.remove(&change)),
                _ => {}
            }
        }
        merges
    }
}
