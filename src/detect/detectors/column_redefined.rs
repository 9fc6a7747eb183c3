//! Catches a measure that has moved while its old values live on in a new column.
//! Misfires on a new column that holds yesterday's figure, added on a day when the figures leap.

use serde::{Deserialize, Serialize};

use crate::{
    detect::{
        AllColumns, Case, ColumnPair, Describe, Detector, Proposal, Signal,
        level::{level, level_error},
    },
    model::{Claim, Class, Kind, Role, Sentence, Share},
    sketch::stats::{deviation, median, t_tail},
};

/// Fewer rows than this may move alike by chance.
const FEWEST_ROWS: usize = 10;
/// A smaller move than this, as a logarithm, is not worth a new definition.
const LEAST_MOVE: f64 = 0.02;
/// The new column must be this many times nearer to the old values than the column itself is.
const NEARER_FACTOR: f64 = 4.0;
/// Without a key only levels can be compared, and the new column's may be this many deviations from the old one.
const HEIR_DEVIATIONS: f64 = 3.0;
/// It takes this many loads to know how much a level moves.
const FEWEST_LOADS: usize = 3;
/// Two definitions of one thing differ on a row by less than this part of what two rows differ by.
const TWIN_SPREAD: f64 = 0.5;
/// That a twin of the column is added on the very day is itself at most this likely.
const COINCIDENCE_CHANCE: f64 = 0.01;

pub struct ColumnRedefined;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    /// The new column.
    heir: String,
    moved: Share,
    is_by_key: bool,
    /// One line turns the new column into this one, which a change of scale would say better.
    has_one_factor: bool,
}

impl Detector<AllColumns<'_>> for ColumnRedefined {
    fn propose(&self, all: &AllColumns<'_>) -> Proposal {
        let is_approved = |column: &ColumnPair<'_>| all.load.reference.learned.column(column.original_name).is_some();
        let added: Vec<&ColumnPair<'_>> =
            all.columns.iter().filter(|column| !is_approved(column) && column.now.column_type().is_numeric()).collect();
        let measures = all.columns.iter().filter(|column| column.role == Role::Measure && column.expected.is_numeric());
        Proposal::of(measures.filter_map(|column| added.iter().find_map(|heir| detect(column, heir))))
    }

    fn explains(&self, cause: &Signal, other: &Signal, _: &Case<'_, AllColumns<'_>>) -> bool {
        let is_vaguer = other.class() == Class::Observation
            || other.kind() == Kind::HistoryRestated
            || other.kind().is_about_codes();
        other.column == cause.column && (is_vaguer || (other.kind() == Kind::ScaleChanged && !has_one_factor(cause)))
    }

    /// One factor says more than that the definition changed.
    fn is_symptom_of(&self, symptom: &Signal, earlier: &Signal, _: &AllColumns<'_>) -> bool {
        earlier.column == symptom.column && earlier.kind() == Kind::ScaleChanged
    }
}

fn has_one_factor(signal: &Signal) -> bool {
    matches!(&signal.evidence, super::AnyEvidence::ColumnRedefined(evidence) if evidence.has_one_factor)
}

/// The logarithm of each pair's ratio.
fn log_ratios(pairs: impl IntoIterator<Item = (f64, f64)>) -> Vec<f64> {
    pairs.into_iter().filter(|(old, new)| old * new > 0.0).map(|(old, new)| (new / old).ln()).collect()
}

fn detect(column: &ColumnPair<'_>, heir: &ColumnPair<'_>) -> Option<Signal> {
    let last = column.past.last().filter(|last| last.load.column(heir.original_name).is_none())?;
    let table = column.load.table();
    let (ours, theirs) = (table.numbers(column.original_name)?, table.numbers(heir.original_name)?);
    let beside =
        Some(log_ratios(theirs.iter().copied().zip(ours.iter().copied()))).filter(|rows| rows.len() >= FEWEST_ROWS)?;
    let has_one_factor =
        super::scale::Line::through(&theirs.iter().copied().zip(ours).collect::<Vec<_>>(), super::scale::CENT)
            .is_some_and(|(_, fitting)| super::scale::FITTING_ROWS.is_reached(fitting, beside.len()));
    let signal = |moved: f64, is_by_key: bool| {
        let evidence =
            Evidence { heir: heir.name.to_owned(), moved: Share::new(moved.abs().exp_m1()), is_by_key, has_one_factor };
        column.signal(Claim::ColumnRedefined, evidence)
    };
    let step =
        column.load.step_from(last.load).filter(|step| step.export.mode.repeats_rows() && !step.export.key.is_empty());
    if let Some(step) = step.filter(|step| step.matched().len() >= FEWEST_ROWS) {
        let typical_move = |name: &str| {
            median(&log_ratios(step.numbers(column.original_name, name)).into_iter().map(f64::abs).collect::<Vec<_>>())
        };
        let moved = typical_move(column.original_name);
        return (moved >= LEAST_MOVE && typical_move(heir.original_name) * NEARER_FACTOR < moved)
            .then(|| signal(moved, true));
    }
    let levels: Vec<f64> = column.series(level).into_iter().map(|point| point.1).collect();
    let noise = deviation(&levels).max(level_error(&column.now));
    let (moved, heir_moved) = (level(&column.now)? - median(&levels), level(&heir.now)? - median(&levels));
    let logs: Vec<f64> = theirs.iter().filter(|number| number.abs() > 0.0).map(|number| number.abs().ln()).collect();
    let is_twin = deviation(&beside) < TWIN_SPREAD * deviation(&logs);
    let has_old_level = heir_moved.abs() < (HEIR_DEVIATIONS * noise).min(moved.abs() / 2.0);
    let chance = t_tail(moved.abs() / noise, levels.len() as f64) * COINCIDENCE_CHANCE;
    (levels.len() >= FEWEST_LOADS && moved.abs() >= LEAST_MOVE && is_twin && has_old_level)
        .then(|| signal(moved, false).by_chance(chance))
}

impl Describe for Evidence {
    fn is_exact(&self) -> bool {
        self.is_by_key
    }

    fn word(&self, _: &Signal) -> Sentence {
        let what = if self.is_by_key { "each row's old value" } else { "its old level" };
        Sentence::new("it has another definition")
            .because(format!("it moved by about {}, and the new column {} has {what}", self.moved, self.heir))
    }
}

#[cfg(test)]
mod tests;
