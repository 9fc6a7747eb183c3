//! Catches rows that do not fit the file's structure: the first ever, or far more than usual.
//! Misfires on a harmless footer line that a vendor adds.

use crate::{
    detect::{odds::Excess, pair::LoadPair},
    model::{Finding, Kind, wording::count},
    profile::Profile,
};

/// A feed that always has some ragged rows must have this many deviations more.
const LEAST_SCORE: f64 = 4.0;

pub fn detect(load: &LoadPair<'_>) -> Option<Finding> {
    let now = load.now;
    let history: Vec<(u64, u64)> =
        load.reference.past.iter().map(|past| (past.profile.malformed_rows, past.profile.rows)).collect();
    let is_first = now.malformed_rows > 0 && history.iter().all(|&(malformed, _)| malformed == 0);
    let is_more =
        Excess::of(&history, (now.malformed_rows, now.rows)).is_some_and(|excess| excess.is_beyond(LEAST_SCORE));
    (is_first || is_more).then(|| finding(now))
}

fn finding(now: &Profile) -> Finding {
    let how =
        if now.source.is_unordered() { "not a JSON object" } else { "too few or too many cells, or an unclosed quote" };
    let message = format!("{} of {} rows are malformed: {how}", count(now.malformed_rows), count(now.rows));
    Finding::of_load(Kind::MalformedRows, message).on_rows(now.malformed_rows)
}
