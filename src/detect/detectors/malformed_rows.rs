//! Catches rows that do not fit the file's structure: the first ever, or far more than usual.
//! Misfires on a harmless footer line that a vendor adds.

use serde::{Deserialize, Serialize};

use crate::{
    detect::{AllColumns, Case, Describe, Detector, LoadPair, Proposal, Signal, odds::Excess},
    model::{Claim, Direction, Kind, Sentence, wording::count},
};

/// A feed that always has some ragged rows must have this many deviations more.
const LEAST_SCORE: f64 = 4.0;

pub struct MalformedRows;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    malformed: u64,
    rows: u64,
    is_json: bool,
}

impl Detector<AllColumns<'_>> for MalformedRows {
    fn propose(&self, all: &AllColumns<'_>) -> Proposal {
        Proposal::of(detect(all.load).filter(|_| all.load.now.rows > 0))
    }

    /// The cells of a ragged row stand in the wrong columns.
    fn explains(&self, cause: &Signal, other: &Signal, _: &Case<'_, AllColumns<'_>>) -> bool {
        other.column.is_some()
            && !matches!(other.kind(), Kind::CategoryRecoded | Kind::RelationBroken)
            && other.rows.is_some_and(|rows| Some(rows) <= cause.rows)
    }

    /// A file that is cut off ends in half a row.
    fn is_symptom_of(&self, symptom: &Signal, earlier: &Signal, _: &AllColumns<'_>) -> bool {
        symptom.rows == Some(1) && earlier.goes(Kind::Volume, Direction::Down)
    }
}

fn detect(load: &LoadPair<'_>) -> Option<Signal> {
    let now = load.now;
    let history: Vec<(u64, u64)> =
        load.reference.past.iter().map(|past| (past.profile.malformed_rows, past.profile.rows)).collect();
    let is_first = now.malformed_rows > 0 && history.iter().all(|&(malformed, _)| malformed == 0);
    let is_more =
        Excess::of(&history, (now.malformed_rows, now.rows)).is_some_and(|excess| excess.is_beyond(LEAST_SCORE));
    let evidence = Evidence { malformed: now.malformed_rows, rows: now.rows, is_json: now.source.is_json() };
    (is_first || is_more).then(|| Signal::of_load(Claim::MalformedRows, evidence).on_rows(now.malformed_rows))
}

impl Describe for Evidence {
    fn word(&self, _: &Signal) -> Sentence {
        let how = if self.is_json { "not a JSON object" } else { "too few or too many cells, or an unclosed quote" };
        Sentence::new(format!("{} of {} rows are malformed", count(self.malformed), count(self.rows))).because(how)
    }
}

#[cfg(test)]
mod tests;
