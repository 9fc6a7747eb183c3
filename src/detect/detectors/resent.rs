//! Catches a load that has exactly the rows of an earlier one.
//! Misfires on a cumulative export or a register that has always moved, on a holiday when it does not.

use serde::{Deserialize, Serialize};

use crate::{
    detect::{
        Budget, Case, Delivery, Describe, Detector, LoadPair, Proposal, Signal, columns_not_judged,
        standstill::{chance_of_standstill, unkept_rows},
    },
    model::{Claim, Kind, Mode, Sentence, Stamp, wording::counted},
    sketch::stats::latest,
};

/// Two months of daily loads show whether repeating is this feed's habit.
const HABIT_LOADS: usize = 60;
/// It takes two loads to show that the feed's content changes at all.
const FEWEST_LOADS: usize = 2;
/// An export that has rested this often, as over a weekend, is of a business that also shuts on holidays.
const FEWEST_RESTS: usize = 2;
/// A feed in which one load in this many repeats another does so by design.
const HABIT_ONE_IN: usize = 10;

pub struct Resent;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    rows: u64,
    original: Stamp,
}

impl Detector<LoadPair<'_>> for Resent {
    fn propose(&self, load: &LoadPair<'_>) -> Proposal {
        let found = detect(load).filter(|_| !load.reference.rules.is_off(Kind::Resent));
        let skipped = found.iter().map(|_| columns_not_judged("the load is an old one")).collect();
        Proposal { skipped, ..Proposal::sweeping(found) }
    }

    /// An old file also has the shape that it had then.
    fn explains(&self, _: &Signal, _: &Signal, _: &Case<'_, LoadPair<'_>>) -> bool {
        true
    }
}

/// Whether a feed comes back to earlier files by design, as a weekly timetable does. `is_same` compares two of its
/// `loads`. An export that repeats its rows is also the same after any quiet day, which shows no such habit.
pub fn repeats_by_design(load: &LoadPair<'_>, loads: usize, is_same: impl Fn(usize, usize) -> bool) -> bool {
    let is_quiet_day = |at: usize| load.mode().repeats_rows() && is_same(at - 1, at);
    let is_repeat = |&at: &usize| !is_quiet_day(at) && (0..at).any(|before| is_same(before, at));
    (1..loads).filter(is_repeat).count() * HABIT_ONE_IN >= loads
}

/// Whether an export that repeats its rows may have come to the rows of `original` by itself. A quiet day leaves it
/// as it was, and in a register that moves little an edit may be undone.
pub fn may_be_quiet_day(load: &LoadPair<'_>, original: Stamp) -> bool {
    let Some(step) = load.step().filter(|_| load.mode().repeats_rows()) else { return false };
    let is_unchanged =
        step.before.stamp == original || step.before.table.profile.fingerprint() == load.now.fingerprint();
    let is_ordinary_edit = || {
        let largest = load.own_steps().into_iter().map(unkept_rows).max().unwrap_or(0);
        load.mode() == Mode::Register && unkept_rows(step) <= 2 * largest
    };
    if is_unchanged && load.reference.is_capped_at(load.now.rows) {
        return true;
    }
    (is_unchanged || is_ordinary_edit()) && !Budget::OF_LOAD.is_proof(chance_of_standstill(load))
}

fn detect(load: &LoadPair<'_>) -> Option<Signal> {
    let (profile, earlier) = (load.now, &load.reference.deliveries);
    let fingerprint = profile.fingerprint();
    let original = earlier.iter().find(|delivery| delivery.fingerprint == fingerprint && profile.rows > 0)?;
    let normal: Vec<&Delivery<'_>> = earlier.iter().filter(|delivery| delivery.is_normal).collect();
    let normal = latest(&normal, HABIT_LOADS);
    let is_stuck = load.mode().repeats_rows() && normal.last().is_some_and(|last| last.fingerprint == fingerprint);
    let is_same = |a: usize, b: usize| normal[a].fingerprint == normal[b].fingerprint;
    let is_habit = match is_stuck {
        true => (1..normal.len()).filter(|&at| is_same(at - 1, at)).count() >= FEWEST_RESTS,
        false => repeats_by_design(load, normal.len(), is_same),
    };
    (normal.len() >= FEWEST_LOADS && !is_habit && !may_be_quiet_day(load, original.stamp))
        .then(|| Signal::of_load(Claim::Resent, Evidence { rows: profile.rows, original: original.stamp }))
}

impl Describe for Evidence {
    fn word(&self, _: &Signal) -> Sentence {
        Sentence::new(format!("its {} are those of the load of {}", counted(self.rows, "row"), self.original))
    }
}

#[cfg(test)]
mod tests;
