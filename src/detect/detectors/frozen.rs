//! Catches readings that stand still: every measure repeats one value, as when the system behind the export hangs.
//! Misfires on a site that is really shut for the first time.

use serde::{Deserialize, Serialize};

use crate::{
    detect::{
        Describe, Detector, LoadPair, Proposal, Signal, columns_not_judged,
        pair::{RECENT, YOUNG},
    },
    model::{Claim, Kind, Role, Sentence, wording::count},
    reference::{Fraction, LearnedColumn},
    sketch::stats::latest,
};

/// Fewer rows than this may all be one order.
const FEWEST_ROWS: u64 = 10;
/// A measure moves within a load if it has this many values there.
const FEWEST_MOVING_VALUES: u64 = 5;
/// It may rest on some days, so it need only move in this share of the loads.
const MOVING_LOADS: Fraction = Fraction(3, 4);

pub struct Frozen;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    rows: u64,
    measures: u64,
}

impl Detector<LoadPair<'_>> for Frozen {
    fn propose(&self, load: &LoadPair<'_>) -> Proposal {
        let found = detect(load).filter(|_| !load.reference.rules.is_off(Kind::Stale));
        let skipped = found.iter().map(|_| columns_not_judged("the figures are frozen")).collect();
        Proposal { skipped, ..Proposal::sweeping(found) }
    }
}

fn detect(load: &LoadPair<'_>) -> Option<Signal> {
    let past = latest(&load.reference.past, RECENT);
    let moves = |column: &&LearnedColumn| {
        let moving = past
            .iter()
            .filter_map(|old| old.column(&column.name))
            .filter(|cells| cells.distinct >= FEWEST_MOVING_VALUES);
        column.role == Role::Measure && MOVING_LOADS.is_reached(moving.count(), past.len())
    };
    let measures: Vec<&str> =
        load.reference.learned.columns.iter().filter(moves).map(|column| column.name.as_str()).collect();
    let now: Vec<_> = measures.iter().filter_map(|name| load.table().column(name)).collect();
    // One measure alone, or all of them at zero, has lost its values, and has a finding of its own.
    let is_frozen = now.len() > 1
        && now.iter().all(|cells| cells.distinct == 1)
        && now.iter().any(|cells| cells.tally.numbers.is_some_and(|numbers| numbers.max > 0.0));
    let has_rested =
        || past.iter().any(|old| measures.iter().filter_map(|name| old.column(name)).all(|cells| cells.distinct <= 1));
    let evidence = Evidence { rows: load.now.rows, measures: now.len() as u64 };
    (is_frozen && load.now.rows >= FEWEST_ROWS && past.len() >= YOUNG && !has_rested())
        .then(|| Signal::of_load(Claim::Stale, evidence))
}

impl Describe for Evidence {
    fn word(&self, _: &Signal) -> Sentence {
        Sentence::new("the figures are frozen").because(format!(
            "each of {} measures has one value on all {} rows",
            count(self.measures),
            count(self.rows)
        ))
    }
}

#[cfg(test)]
mod tests;
