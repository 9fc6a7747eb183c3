//! Episodes and changes: a fold over a feed's loads in date order, plus the reviews. No I/O.

mod approval;
mod baseline;
mod episode;
mod history;
mod judging;
mod ledger;
mod links;
mod news;
mod notice;
mod numbering;
mod plain_words;
mod report;
mod review;
mod summary;

pub use approval::screen;
pub use baseline::{Baseline, Baselines};
pub use episode::{Episode, EpisodeId};
pub use judging::NEEDS_APPROVAL;
pub use ledger::{FeedLedger, Judgement, JudgingContext, Load, OnArrival, Profiles};
pub use news::{NewFinding, News};
pub use notice::{Declared, Notice};
pub use numbering::Shift;
pub use review::{Decision, Review};
pub use summary::Change;
