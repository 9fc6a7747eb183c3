//! Catches an export that repeats its rows and has stopped moving: no new rows, or a register whose figures stand still.
//! Misfires on a holiday, the first time that the feed has one.

use serde::{Deserialize, Serialize};

use crate::{
    detect::{
        AllColumns, Case, Describe, Detector, LoadPair, Proposal, Signal,
        pair::RECENT,
        standstill::{chance_of_standstill, moved_rows},
    },
    model::{Claim, Direction, Kind, Mode, Sentence, Stamp},
    reference::{Step, kept_share},
    sketch::stats::{latest, median, share},
};

/// A file that keeps less than this share of the rows before it has others in their place, even if it is no larger.
const LEAST_KEPT_SHARE: f64 = 0.5;
/// In a register of figures, this share of the rows changes in an ordinary load.
const MOVING_ROWS_SHARE: f64 = 0.3;

pub struct NothingNew;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    since: Stamp,
    is_register: bool,
}

impl Detector<AllColumns<'_>> for NothingNew {
    fn propose(&self, all: &AllColumns<'_>) -> Proposal {
        let load = all.load;
        let is_still = |step: &&Step<'_>| {
            // A file whose last day has lost rows was cut.
            let has_same_end = step.days().is_none_or(|(before, after)| {
                after.last() == before.last() && after.rows_on(after.last()) >= before.rows_on(before.last())
            });
            moved_rows(step) == Some(0)
                && has_same_end
                && kept_share(step.before.table, step.after.table, step.export.key) >= LEAST_KEPT_SHARE
        };
        let Some(step) = load.step().filter(|_| load.mode().repeats_rows()).filter(is_still) else {
            return Proposal::default();
        };
        if load.mode() == Mode::Register && !has_moving_figures(load) {
            return Proposal::default();
        }
        // An episode goes on through a weekend, when nothing is due.
        let is_open = load.reference.open.iter().any(|open| open.kind() == Kind::Stale);
        let evidence = Evidence { since: step.before.stamp, is_register: load.mode() == Mode::Register };
        Proposal::of([Signal::of_load(Claim::Stale, evidence).by_chance(if is_open {
            0.0
        } else {
            chance_of_standstill(load)
        })])
    }

    /// A window that gains no day still loses its oldest.
    fn explains(&self, _: &Signal, other: &Signal, case: &Case<'_, AllColumns<'_>>) -> bool {
        case.subject.load.mode() == Mode::Rolling && other.goes(Kind::Volume, Direction::Down)
    }
}

/// Whether a register is one of figures. One of names and labels changes a few rows now and then, or none.
fn has_moving_figures(load: &LoadPair<'_>) -> bool {
    let steps = load.own_steps();
    let moved = |step: &&Step<'_>| Some(share(moved_rows(step)? as usize, step.after.table.profile.sample().len()));
    median(&latest(&steps, RECENT).iter().filter_map(moved).collect::<Vec<_>>()) >= MOVING_ROWS_SHARE
}

impl Describe for Evidence {
    fn word(&self, _: &Signal) -> Sentence {
        let what = if self.is_register { "no row has changed" } else { "no row is new" };
        Sentence::new(format!("{what} since the load of {}", self.since)).and("this is no day on which the feed rests")
    }
}

#[cfg(test)]
mod tests;
