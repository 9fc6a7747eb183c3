//! What an old load gives up, so that the store grows slowly: first its row sample, and then its rare values.

use std::collections::BTreeSet;

use super::StoredFeed;
use crate::{
    model::{Result, Role, Stamp},
    profile::Column,
    repair::needs_sample,
    sketch::stats::latest,
    track::{APPROVED_LOADS, LATER_LOADS, LOADS_BEFORE_A_CHANGE, Load},
};

/// However seldom a feed delivers, so many of its latest loads keep their row samples for the next to be compared with.
const LATEST_SAMPLES_KEPT: usize = 7;
/// A baseline keeps the samples of its last four weeks of loads, which show every weekday.
const APPROVED_SAMPLES_KEPT: usize = 28;
/// A load that opened an episode keeps its sample, and so do the two that it was compared with.
const WITNESS_SAMPLES_KEPT: usize = 3;
/// A measure with this many rows to a value is a list of prices, whose recurring is evidence. One with fewer is free.
const ROWS_A_LISTED_VALUE: u64 = 5;
/// Where so many of a column's cells differ, it is a key of something else, and its kept values are a chance few.
const KEY_LIKE_PERCENT: u64 = 80;

impl StoredFeed<'_> {
    /// Drops an instance's old row samples, but for those that a replay needs to find the same witnesses again,
    /// and those that a change's impact is worked out from.
    pub fn prune(&self, instance: &str) -> Result<()> {
        let loads = self.ledger.loads_up_to(instance, self.horizon());
        let Some(newest) = loads.last().filter(|_| self.ledger.latest_baseline(instance).is_some()) else {
            return Ok(());
        };
        let before = Stamp::from(newest.stamp.time() - self.context.config.keep_samples)
            .min(latest(loads, LATEST_SAMPLES_KEPT)[0].stamp);
        let approved =
            self.ledger.baselines.of(instance).flat_map(|baseline| latest(&baseline.loads, APPROVED_SAMPLES_KEPT));
        let opens_something =
            |load: &Load| load.judgement.findings.iter().any(|finding| finding.is_new && finding.holds);
        let witnesses = (0..loads.len())
            .filter(|&at| opens_something(&loads[at]))
            .flat_map(|at| latest(&loads[..=at], WITNESS_SAMPLES_KEPT));
        let shows_impact = |load: &&Load| {
            let baseline = load.judgement.baseline.and_then(|id| self.ledger.baselines.with_id(id));
            baseline.is_some_and(|baseline| {
                load.judgement.findings.iter().any(|finding| needs_sample(finding, &baseline.learned))
            })
        };
        let evidence = witnesses.chain(loads.iter().filter(shows_impact));
        let kept: BTreeSet<i64> = approved.map(|load| load.0).chain(evidence.map(|load| load.id)).collect();
        self.context.store.prune_samples(&self.feed.name, instance, before, &Vec::from_iter(kept))?;
        self.thin(instance, loads)
    }

    /// Shortens the lists of values in the loads that have lost their samples, and that no new load is judged against.
    fn thin(&self, instance: &str, loads: &[Load]) -> Result<()> {
        let older = &loads[..loads.len().saturating_sub(LATER_LOADS + 1)];
        let approved =
            self.ledger.baselines.of(instance).flat_map(|baseline| latest(&baseline.loads, APPROVED_LOADS + 1));
        let (store, approved) = (self.context.store, BTreeSet::from_iter(approved.map(|load| load.0)));
        let unthinned = store.loads_to_thin(&self.feed.name, instance)?;
        let is_due = |(_, load): &(usize, &Load)| unthinned.contains(&load.id) && !approved.contains(&load.id);
        let open = || loads.last().into_iter().flat_map(|newest| &newest.judgement.findings);
        for (at, load) in older.iter().enumerate().filter(is_due) {
            if open().any(|finding| (load.stamp..=loads[at + LOADS_BEFORE_A_CHANGE].stamp).contains(&finding.opened)) {
                continue;
            }
            let baseline = load.judgement.baseline.and_then(|id| self.ledger.baselines.with_id(id));
            let Some(baseline) = baseline.or(self.ledger.latest_baseline(instance)) else { continue };
            // A replay must come to each finding from the same values: those of its load, and of the loads before it.
            let opened = loads[at..=at + LATER_LOADS].iter().flat_map(|later| &later.judgement.findings);
            let findings = opened.filter(|finding| finding.is_new && finding.holds).chain(&load.judgement.findings);
            let named: BTreeSet<&str> =
                findings.flat_map(|finding| &finding.original_names).map(String::as_str).collect();
            let is_spare = |column: &Column| {
                let original_name = load.judgement.renames.original_of(&column.name);
                let is_free = column.rows() < ROWS_A_LISTED_VALUE * column.distinct;
                let is_like_key = column.distinct * 100 >= column.tally.classes.filled() * KEY_LIKE_PERCENT;
                !named.contains(original_name)
                    && match baseline.learned.column(original_name).map(|column| column.role) {
                        Some(Role::Key | Role::Time) => true,
                        Some(Role::Measure) => is_free,
                        Some(Role::Entity) => is_like_key,
                        _ => false,
                    }
            };
            store.thin_profile(load.id, |profile| profile.thin(is_spare))?;
        }
        Ok(())
    }
}
