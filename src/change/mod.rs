//! Episodes and changes: a fold over a feed's loads in date order, plus the reviews. No I/O.

mod approval;
mod book;
mod episode;
mod history;
mod notice;
mod review;
mod summary;

pub use approval::screen;
pub use book::{Baseline, Book, Judge, Judgement, Load, News, Own, Profiles};
pub use episode::{Episode, EpisodeId};
pub use notice::{Declared, Notice};
pub use review::{Decision, Review};
pub use summary::Change;
