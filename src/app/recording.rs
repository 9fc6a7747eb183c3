//! Putting loads on record. A load, its findings and its news are one transaction.

use std::{collections::BTreeMap, sync::Arc};

use super::{StoredFeed, arrival::Arrival, stored_feed::judging};
use crate::{
    contract::LATENCY,
    detect::Signal,
    model::{Class, Report, Result, Stamp},
    sketch::stats::latest,
    track::Load,
};

/// Stands for the id of a load that is judged and not stored.
const UNSTORED: i64 = i64::MAX;
/// However seldom a feed delivers, so many of its latest loads keep their row samples for the next to be compared with.
const LATEST_SAMPLES_KEPT: usize = 7;
/// A baseline keeps the samples of its last four weeks of loads, which show every weekday.
const APPROVED_SAMPLES_KEPT: usize = 28;
/// A load that opened an episode keeps its sample, and so do the two that it was compared with.
const WITNESS_SAMPLES_KEPT: usize = 3;

impl StoredFeed<'_> {
    /// The recorded load, if it has the same content and already has the findings that this one arrived with.
    fn same_load(&self, load: &Load) -> Option<&Load> {
        // Latency is a matter of when it first came.
        let said = |load: &Load| {
            let is_of_content =
                |signal: &&Signal| signal.class() != Class::Loader && signal.claim.fields().rule != Some(LATENCY);
            let of_content = load.on_arrival.signals.iter().filter(is_of_content);
            let subject =
                |signal: &Signal| (signal.kind(), signal.column.clone(), signal.claim.fields().rule.map(str::to_owned));
            of_content.map(subject).collect::<Vec<_>>()
        };
        let known =
            self.ledger.load(&load.instance, load.stamp).filter(|known| known.fingerprint == load.fingerprint)?;
        said(load).iter().all(|finding| said(known).contains(finding)).then_some(known)
    }

    /// Stores a load without judging it; gives none if it is on record already.
    fn add_load(&mut self, arrival: Arrival) -> Result<Option<Load>> {
        let (Arrival { mut load, profile, files, signature }, store) = (arrival, self.context.store);
        if let Some(signature) = signature {
            store.sight(&self.feed.name, &format!("{} {}", load.stamp, load.instance), signature)?;
        }
        if self.same_load(&load).is_some() {
            return Ok(None);
        }
        load.id = store.add_load(&self.feed.name, &load, &files)?;
        if let Some(mut profile) = profile {
            profile.seal(&store.secret()?);
            let weight = store.put_profile(load.id, &profile)?;
            self.profiles.insert(load.id, Arc::new(profile), weight);
        }
        Ok(Some(load))
    }

    /// Records one load, and says whether it was new.
    pub fn record(&mut self, arrival: Arrival) -> Result<bool> {
        self.write(|stored| {
            let Some(load) = stored.add_load(arrival)? else { return Ok(false) };
            let news = stored.ledger.record(load, &judging(stored.feed, &stored.profiles))?;
            stored.tell(news).map(|()| true)
        })
    }

    /// Records backfills and corrections with one replay for all of them. Gives those that were new.
    pub fn record_earlier(&mut self, arrivals: Vec<Arrival>) -> Result<Vec<(String, Stamp)>> {
        self.write(|stored| {
            let (mut recorded, mut starts) = (Vec::new(), BTreeMap::<String, Stamp>::new());
            for arrival in arrivals {
                let Some(load) = stored.add_load(arrival)? else { continue };
                recorded.push((load.instance.clone(), load.stamp));
                starts
                    .entry(load.instance.clone())
                    .and_modify(|start| *start = load.stamp.min(*start))
                    .or_insert(load.stamp);
                stored.ledger.place(load);
            }
            let news = stored
                .ledger
                .replay(&starts.into_iter().collect::<Vec<_>>(), &judging(stored.feed, &stored.profiles))?;
            stored.tell(news).map(|()| recorded)
        })
    }

    /// Judges a load as `record` would, and stores nothing.
    pub fn try_out(mut self, arrival: Arrival) -> Result<Option<Report>> {
        let (Arrival { load, profile, .. }, first_unstored) = (arrival, self.ledger.next_change);
        let (instance, stamp) = (load.instance.clone(), load.stamp);
        if self.same_load(&load).is_none() {
            if let Some(mut profile) = profile {
                profile.seal(&self.context.store.secret()?);
                self.profiles.insert(UNSTORED, Arc::new(profile), 0);
            }
            self.ledger.forget_after(&instance, stamp);
            self.ledger.record(Load { id: UNSTORED, ..load }, &judging(self.feed, &self.profiles))?;
        }
        let mut report = self.report(&instance, stamp);
        for finding in report.iter_mut().flat_map(|report| &mut report.findings) {
            finding.change = finding.change.filter(|&change| change < first_unstored);
        }
        Ok(report)
    }

    /// Drops old row samples, but for those that a replay needs to find the same witnesses again.
    pub fn prune(&self) -> Result<()> {
        for (instance, loads) in
            self.ledger.loads.iter().filter(|(instance, _)| self.ledger.latest_baseline(instance).is_some())
        {
            let Some(newest) = loads.last() else { continue };
            let before = Stamp::from(newest.stamp.time() - self.context.config.keep_samples)
                .min(latest(loads, LATEST_SAMPLES_KEPT)[0].stamp);
            let approved = self
                .ledger
                .baselines
                .iter()
                .filter(|baseline| baseline.instance == *instance)
                .flat_map(|baseline| latest(&baseline.loads, APPROVED_SAMPLES_KEPT));
            let opens_something =
                |load: &Load| load.judgement.findings.iter().any(|finding| finding.is_new && finding.holds);
            let witnesses = (0..loads.len())
                .filter(|&at| opens_something(&loads[at]))
                .flat_map(|at| latest(&loads[..=at], WITNESS_SAMPLES_KEPT));
            let kept: Vec<i64> = approved.map(|load| load.0).chain(witnesses.map(|load| load.id)).collect();
            self.context.store.prune_samples(&self.feed.name, instance, before, &kept)?;
        }
        Ok(())
    }
}
