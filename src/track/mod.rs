//! Episodes and changes: a fold over a feed's loads in date order, plus the reviews. No I/O.

mod approval;
mod baseline;
mod course;
mod entry;
mod episode;
mod excuses;
mod history;
mod judging;
mod ledger;
mod links;
mod news;
mod notice;
mod numbering;
mod onset;
mod plain_words;
mod report;
mod review;
mod steady;
mod summary;

pub use approval::screen;
pub use baseline::{Baseline, Baselines, Lending};
pub use entry::{Act, Entry};
pub use episode::{Episode, EpisodeId};
pub use excuses::{Event, is_rest_day};
pub use history::{APPROVED_LOADS, LATER_LOADS, LOADS_BEFORE_A_CHANGE};
pub use judging::NEEDS_APPROVAL;
pub use ledger::{FeedLedger, Judgement, JudgingContext, Load, OnArrival, Profiles};
pub use news::{NewFinding, News};
pub use notice::{Cover, Declared, Notice};
pub use numbering::Shift;
pub use review::{Decision, Review};
pub use steady::first_steady_stretch;
pub use summary::{Change, Terms};
