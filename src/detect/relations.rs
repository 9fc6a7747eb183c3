//! The relations between columns that held in every approved load, tried on this one.
//!
//! Three detectors read the result: a swap or a factor may make a relation hold again, and
//! otherwise it is simply broken.

use super::{ColumnPair, LoadPair, Reference, pair::restarts_history};
use crate::{
    model::Claim,
    reference::{Relation, Trial},
    sketch::stats::share,
};

/// Fewer broken rows than this are slips of data entry.
const FEWEST_BROKEN_ROWS: usize = 5;
/// An equation is computed by a program, so this small share of exceptions breaks it.
const BROKEN_EQUATION_SHARE: f64 = 0.05;
/// An order, or one column fixing another, is only a habit of the data and has more exceptions.
const BROKEN_HABIT_SHARE: f64 = 0.15;
/// Fewer loads may show a habit by chance. An equation that holds to the cent is no chance.
pub const FEWEST_LOADS_FOR_HABIT: usize = 3;
/// A small load may lack the rows that break a relation, so it must have held in this many of the latest.
const LOADS_TO_OUTLIVE: usize = 7;

/// A relation, and how it fared on the load's sample.
pub struct Tried<'a> {
    pub relation: &'a Relation,
    pub trial: Trial,
}

impl Tried<'_> {
    pub fn is_equation(&self) -> bool {
        self.relation.is_equation()
    }

    pub fn is_broken(&self) -> bool {
        let least = if self.is_equation() { BROKEN_EQUATION_SHARE } else { BROKEN_HABIT_SHARE };
        self.trial.broken >= FEWEST_BROKEN_ROWS && share(self.trial.broken, self.trial.rows) >= least
    }

    pub fn involves(&self, original_name: &str) -> bool {
        self.relation.columns().contains(&original_name)
    }
}

/// The learned relations that no review has outdated, each tried on this load.
pub fn tried<'a>(load: &LoadPair<'a>) -> Vec<Tried<'a>> {
    tried_if(load, |_| true)
}

/// The same, for some of the relations.
pub fn tried_if<'a>(load: &LoadPair<'a>, is_wanted: impl Fn(&Relation) -> bool) -> Vec<Tried<'a>> {
    let (reference, learned) = (load.reference, load.reference.learned);
    let is_proven =
        |relation: &Relation| learned.loads >= FEWEST_LOADS_FOR_HABIT || !matches!(relation, Relation::Fixes { .. });
    let standing = learned
        .relations
        .iter()
        .filter(|relation| is_wanted(relation) && is_proven(relation) && !is_outdated(relation, reference));
    standing.filter_map(|relation| Some(Tried { relation, trial: relation.trial(load.table())? })).collect()
}

/// Whether a review has settled the relation's breaking, or a change in one of its columns that it did not outlive.
pub fn is_outdated(relation: &Relation, reference: &Reference<'_>) -> bool {
    reference.settled().any(|settled| match settled.claim() {
        Claim::RelationBroken { rule } => *rule == relation.to_string(),
        Claim::NullRate { .. } | Claim::LevelShifted { .. } | Claim::SharesShifted => false,
        claim => {
            let is_involved = |original_name: &String| relation.columns().contains(&original_name.as_str());
            let has_outlived = || {
                let since = reference.past.iter().filter(|load| load.stamp >= settled.opened && !load.approved);
                let unheld = since.filter(|load| !load.held.keys().any(is_involved));
                let mut trials =
                    unheld.rev().take(LOADS_TO_OUTLIVE).filter_map(|load| relation.trial(load.table())).peekable();
                trials.peek().is_some() && trials.all(|trial| trial.holds())
            };
            settled.holds
                && restarts_history(claim.kind())
                && settled.original_names.iter().any(is_involved)
                && !has_outlived()
        }
    })
}

/// The column that a relation means by `original_name`.
pub fn member<'a, 'b>(columns: &'a [ColumnPair<'b>], original_name: &str) -> Option<&'a ColumnPair<'b>> {
    columns.iter().find(|column| column.original_name == original_name)
}
