//! Signals about a load's coming, which need no look at its cells: unreadable, not as announced, or late.

use chrono::{NaiveDateTime, TimeDelta};
use serde::{Deserialize, Serialize};

use super::{Describe, Signal, hours::HOURS};
use crate::model::{
    Claim, Direction, Sentence, Stamp,
    wording::{count, counted},
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Evidence {
    /// `cause` is what the reader said.
    Unreadable {
        file: String,
        cause: String,
    },
    NotAsAnnounced {
        rows: u64,
        announced: u64,
    },
    /// `due` is in the feed's own zone.
    Overdue {
        expected: Stamp,
        due: NaiveDateTime,
        last: Stamp,
    },
    Silent {
        last: Stamp,
        usual_gap_seconds: i64,
    },
}

pub fn unreadable(file: String, cause: String) -> Signal {
    Signal::of_load(Claim::Unreadable, Evidence::Unreadable { file, cause })
}

/// A load whose rows are not as many as the vendor's manifest says.
pub fn not_as_announced(rows: u64, announced: u64) -> Signal {
    let direction = Some(Direction::of(rows as f64 - announced as f64));
    Signal::of_load(Claim::Volume { direction }, Evidence::NotAsAnnounced { rows, announced })
}

/// A load that the feed's schedule promised.
pub fn overdue(expected: Stamp, due: NaiveDateTime, last: Stamp) -> Signal {
    Signal::of_load(Claim::Late, Evidence::Overdue { expected, due, last })
}

/// A feed without a schedule that has lost its rhythm.
pub fn silent(last: Stamp, usual_gap: TimeDelta) -> Signal {
    Signal::of_load(Claim::Late, Evidence::Silent { last, usual_gap_seconds: usual_gap.num_seconds() })
}

fn in_hours_or_days(seconds: i64) -> String {
    let span = TimeDelta::try_seconds(seconds).unwrap_or_default();
    match span.num_hours() {
        hours if hours < HOURS as i64 => counted(hours.max(1), "hour"),
        _ => counted(span.num_days(), "day"),
    }
}

impl Describe for Evidence {
    fn is_exact(&self) -> bool {
        true
    }

    fn word(&self, _: &Signal) -> Sentence {
        match self {
            Self::Unreadable { file, cause } => Sentence::new(format!("cannot read {file}")).because(cause),
            Self::NotAsAnnounced { rows, announced } => {
                Sentence::new(format!("{} rows, where {} were announced", count(*rows), count(*announced)))
            }
            Self::Overdue { expected, due, last } => Sentence::new(format!("no load has come for {expected}"))
                .because(format!("it was due at {}, and the last is of {last}", due.format("%Y-%m-%d %H:%M"))),
            Self::Silent { last, usual_gap_seconds } => Sentence::new("loads have stopped coming").because(format!(
                "nothing since {last}, where loads usually come {} apart",
                in_hours_or_days(*usual_gap_seconds)
            )),
        }
    }
}
