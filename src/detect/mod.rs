//! From a profile and its reference to findings. No I/O.
//!
//! Detectors propose signals, and the judge lets one stand for each cause. The aim is to alarm only on what
//! a real day cannot produce.

mod accepted_codes;
mod all_columns;
pub mod arrival;
mod breach;
mod budget;
mod clusters;
mod column;
pub mod coverage;
mod describe;
mod detector;
mod detectors;
mod diff;
mod hours;
mod judge;
mod level;
mod likeness;
pub mod link;
pub mod loader;
mod lost_values;
mod narrowed;
mod nulls;
mod odds;
mod open_changes;
mod open_claim;
mod outcome;
mod pair;
mod partial_day;
mod recorded;
mod reference;
mod relations;
mod renames;
mod respelling;
mod segment;
mod signal;
mod size;
mod stages;
mod standstill;
mod status_words;
#[cfg(test)]
mod testing;
mod tracked;
mod types;
mod witness;

use all_columns::AllColumns;
use budget::Budget;
use detector::{Case, Describe, Detector, Proposal, Support};
use detectors::AnyEvidence;
pub use diff::diff;
pub use likeness::distance;
use open_claim::OpenClaim;
pub use outcome::{Outcome, columns_not_judged, guesses};
use pair::{ColumnPair, LoadPair};
pub use recorded::{PURGED, reported};
pub use reference::{Delivery, PastLoad, Reference};
pub use renames::renamed_pairs;
use signal::Note;
pub use signal::{Segment, Signal};
pub use size::Size;
pub use stages::detect;
pub use tracked::{EpisodeKey, Excuse, TrackedFinding};
