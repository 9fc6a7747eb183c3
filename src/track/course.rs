//! How a change ran its course: the loads and rows that it reached, and whether it stayed or was fixed.

use std::collections::BTreeMap;

use super::{Decision, Episode, FeedLedger, Load};
use crate::{
    detect::{Signal, TrackedFinding},
    model::{Class, Kind, Stamp},
    sketch::stats::ratio,
};

impl Load {
    /// Whether it has the episode's finding.
    pub fn shows(&self, episode: &Episode) -> bool {
        self.finding_of(episode).is_some()
    }

    pub fn finding_of(&self, episode: &Episode) -> Option<&TrackedFinding> {
        self.judgement.findings.iter().find(|found| found.opened == episode.first && found.key == episode.opening.key)
    }

    /// Whether the episode was open when it came, and it could not tell whether that goes on.
    pub fn carries(&self, episode: &Episode) -> bool {
        self.judgement.carried.iter().any(|(key, first)| *first == episode.first && *key == episode.opening.key)
    }
}

impl FeedLedger {
    /// By change, the loads that show it and their rows that do. Rows that files repeat count once.
    /// `counted_as` gives the change under which one is counted.
    pub(super) fn reach(&self, counted_as: impl Fn(i64) -> i64) -> BTreeMap<i64, (u64, u64)> {
        let mut by_instance: BTreeMap<(i64, &str), (u64, u64)> = BTreeMap::new();
        for load in self.loads.values().flatten().filter(|load| !load.judgement.findings.is_empty()) {
            // By change, its rows in the load, and whether they are all new ones.
            let mut in_load: BTreeMap<i64, (u64, bool)> = BTreeMap::new();
            for finding in &load.judgement.findings {
                let Some(change) = finding.change.map(&counted_as) else { continue };
                // Each code has rows of its own, and the columns of one change share theirs.
                let (known, rows) = (in_load.entry(change).or_default(), finding.signal.rows.unwrap_or(load.rows));
                known.0 = if finding.kind() == Kind::CategoryRecoded { known.0 + rows } else { rows.max(known.0) };
                known.1 |= finding.signal.scope.is_new_rows;
            }
            let baseline = load.judgement.baseline.and_then(|id| self.baselines.with_id(id));
            let repeats_rows = baseline.is_some_and(|baseline| baseline.learned.mode.repeats_rows());
            for (change, (rows, are_new)) in in_load {
                let total = by_instance.entry((change, &load.instance)).or_default();
                let more = match load.judgement.new_rows.filter(|_| total.0 > 0) {
                    Some(new_rows) if are_new => rows.min(new_rows),
                    Some(new_rows) => (ratio(new_rows, load.rows) * rows as f64).round() as u64,
                    None if repeats_rows => rows.saturating_sub(total.1),
                    None => rows,
                };
                *total = (total.0 + 1, total.1 + more);
            }
        }
        let mut reach: BTreeMap<i64, (u64, u64)> = BTreeMap::new();
        for ((change, _), (loads, rows)) in by_instance {
            let total = reach.entry(change).or_default();
            *total = (total.0 + loads, total.1 + rows);
        }
        reach
    }

    /// One load may misjudge a time shift by an hour, so an episode goes by the size that most of its loads found.
    pub(super) fn settle_shift(&self, episode: &mut Episode) {
        if episode.opening.kind() != Kind::TimeShifted {
            return;
        }
        let loads =
            self.loads_of(&episode.instance).iter().filter(|load| (episode.first..=episode.last).contains(&load.stamp));
        let mut votes: Vec<(&Signal, usize)> = Vec::new();
        for found in loads.filter_map(|load| load.finding_of(episode)).filter(|found| !found.signal.is_carried_on()) {
            match votes.iter_mut().find(|vote| vote.0.claim == found.signal.claim) {
                Some(vote) => vote.1 += 1,
                None => votes.push((&found.signal, 1)),
            }
        }
        if let Some((commonest, _)) = votes.into_iter().rev().max_by_key(|vote| vote.1) {
            (episode.opening.signal.claim, episode.opening.signal.evidence) =
                (commonest.claim.clone(), commonest.evidence.clone());
        }
    }

    /// The first load after an episode that could judge it, and did not show it.
    pub fn load_that_ended(&self, episode: &Episode) -> Option<&Load> {
        let loads = self.loads_of(&episode.instance);
        loads[loads.partition_point(|load| load.stamp <= episode.last)..].iter().find(|load| !load.carries(episode))
    }

    /// Whether it still went on when it was accepted, and so has been the normal since.
    pub fn is_in_force(&self, episode: &Episode) -> bool {
        let is_of_export = matches!(episode.opening.class(), Class::Shape | Class::Meaning) && episode.loads > 0;
        let Some((Decision::Accepted, through)) = self.settlement(episode).filter(|_| is_of_export) else {
            return false;
        };
        self.load_that_ended(episode)
            .is_none_or(|load| load.stamp > through || load.judgement.baseline != self.baseline_of_last_load(episode))
    }

    fn baseline_of_last_load(&self, episode: &Episode) -> Option<i64> {
        self.load(&episode.instance, episode.last)?.judgement.baseline
    }

    /// The load with which the vendor went back. An episode that a review, an approval or another change ended has none.
    pub(super) fn fixed_on(&self, episode: &Episode) -> Option<Stamp> {
        let load = self.load_that_ended(episode).filter(|_| episode.loads > 0 && !episode.open)?;
        let gives_way = load.judgement.findings.iter().any(|other| {
            other.opened == load.stamp
                && other.change != Some(episode.change)
                && matches!(other.class(), Class::Shape | Class::Meaning)
                && other.original_names.iter().any(|name| episode.opening.original_names.contains(name))
        });
        let was_settled = self.settlement(episode).is_some_and(|(_, through)| through < load.stamp);
        (!gives_way && !was_settled && load.judgement.baseline == self.baseline_of_last_load(episode))
            .then_some(load.stamp)
    }
}
