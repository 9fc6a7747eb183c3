//! Episodes and changes: a fold over a feed's loads in date order, plus the reviews. No I/O.

mod approval;
mod episode;
mod history;
mod ledger;
mod news;
mod notice;
mod plain_words;
mod report;
mod review;
mod summary;

pub use approval::screen;
pub use episode::{Episode, EpisodeId};
pub use ledger::{Baseline, FeedLedger, Judgement, JudgingContext, Load, OnArrival, Profiles};
pub use news::{NewFinding, News};
pub use notice::{Declared, Notice};
pub use review::{Decision, Review};
pub use summary::Change;
