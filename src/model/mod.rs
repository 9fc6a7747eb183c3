//! The words that every other module shares. No I/O.

mod claim;
mod error;
mod finding;
mod impact;
mod kind;
mod link;
mod parameters;
mod rules;
mod sentence;
mod stamp;
mod user;
pub mod wording;

pub use claim::{Aspect, Direction, Fields};
pub use error::{Error, Result, nearest, suggestion};
pub use finding::{EvidenceKind, Finding, Report, Skipped, Verdict};
pub use impact::{Difference, Impact, about};
pub use kind::{Claim, Class, Kind, Severity};
pub use link::Link;
pub use parameters::Parameters;
pub use rules::{ColumnRules, ColumnType, FeedRules, Mode, Role, SeveritySetting};
pub use sentence::{Figure, Sentence, Share};
pub use stamp::{HOURS_AHEAD, Stamp, to_utc};
pub use user::{User, UserRole};
