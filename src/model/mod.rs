//! The words that every other module shares. No I/O.

mod error;
mod finding;
mod kind;
mod rules;
mod stamp;
pub mod wording;

pub use error::{Error, Result, nearest, suggestion};
pub use finding::{Direction, Finding, ON_NEW_ROWS, Report, Skipped, Verdict};
pub use kind::{Class, Kind, Severity};
pub use rules::{ColumnRules, ColumnType, FeedRules, Mode, Role, SeveritySetting};
pub use stamp::{Stamp, to_utc};
