//! Looking a linked column's keys up in the other feed. What comes of it depends only on the loads that both feeds
//! have, and never on the order in which they came.

mod search;
mod timing;

pub use search::{Question, Search};
use serde::{Deserialize, Serialize};
pub use timing::{Reach, Series, reach};

use crate::model::{Link, Stamp};

/// What came of looking up one load's keys. It is stored with the load, so that a replay needs no other feed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lookup {
    /// The link, as the configuration spells it.
    pub column: String,
    pub to: String,
    /// `to` with the first name that the other feed had, so that an episode outlasts a rename.
    pub first_to: String,
    /// The column's name in the load.
    pub name: String,
    /// Stands for the loads that it was made from. It is made again when they change.
    pub basis: u64,
    pub answer: Answer,
}

impl Lookup {
    pub fn is_of(&self, link: &Link) -> bool {
        self.column == link.column && self.to == link.target()
    }

    pub fn counts(&self) -> Option<&Counts> {
        if let Answer::Counted(counts) = &self.answer { Some(counts) } else { None }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    Counted(Counts),
    /// The other feed's load is not there yet.
    Waits,
    /// The other feed's keys are only known from a later date on.
    BeforeHistory(Stamp),
    /// `hint` suggests a column that there is.
    NoColumn {
        hint: String,
    },
    NoOtherColumn {
        hint: String,
    },
    /// The profile does not have every value, and the files cannot be read again.
    KeysUnknown,
    OtherKeysUnknown,
}

/// The orphans among some keys, and among their rows. Where the other feed is large, only some orphans can be seen,
/// and the keys and rows count by the chance of that.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Orphans {
    pub keys: (u64, u64),
    pub rows: (u64, u64),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Counts {
    pub all: Orphans,
    /// Of the keys that the load before did not have.
    pub new: Orphans,
    /// The load's rows that have a key, whether or not it was looked up.
    pub filled: u64,
    /// By how many days the other feed's latest load is older.
    pub days_behind: i64,
    /// The other feed lacks a recent load, which would come after this one of its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gap_after: Option<Stamp>,
    /// The other feed took new keys on this date, and this load still has the old ones.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub other_rekeyed: Option<Stamp>,
}
