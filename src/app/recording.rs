//! Putting loads on record. A load, its findings and its news are one transaction.

use std::{collections::BTreeMap, sync::Arc};

use super::{
    StoredFeed,
    arrival::Arrival,
    reread::{Keep, is_about_latency},
    stored_feed::judging,
};
use crate::{
    detect::Signal,
    model::{Class, Report, Result, Stamp},
    profile::{LinkedKeys, READER},
    store::FileRecord,
    track::{Load, News, Profiles},
};

/// Loads that are judged and not yet stored have ids from here on, above those of all that are.
const UNSTORED: i64 = i64::MAX / 2;

/// What is left to store of an arrival, once its load is in the ledger.
struct Unstored {
    instance: String,
    stamp: Stamp,
    signature: Option<i64>,
    /// None where the load is on record already, or was struck out.
    files: Option<Vec<FileRecord>>,
    /// The id of the same load on record, with its keys. It may have come before its columns were linked.
    known: Option<(i64, LinkedKeys)>,
}

impl StoredFeed<'_> {
    /// The recorded load, if it has the same content and already has the findings that this one arrived with.
    fn same_load(&self, load: &Load) -> Option<&Load> {
        // Latency is a matter of when it first came.
        let said = |load: &Load| {
            let is_of_content = |signal: &&Signal| signal.class() != Class::Loader && !is_about_latency(signal);
            let of_content = load.on_arrival.signals.iter().filter(is_of_content);
            let subject =
                |signal: &Signal| (signal.kind(), signal.column.clone(), signal.claim.fields().rule.map(str::to_owned));
            of_content.map(subject).collect::<Vec<_>>()
        };
        let known =
            self.ledger.load(&load.instance, load.stamp).filter(|known| known.fingerprint == load.fingerprint)?;
        // An earlier release noted no totals, and knew no manifest.
        let is_old = || {
            self.feed.source.manifest_layouts().is_empty()
                && self.profiles.get(known.id).is_ok_and(|profile| profile.source.reader < READER)
        };
        let has_same_totals = known.on_arrival.stated == load.on_arrival.stated || is_old();
        (has_same_totals && said(load).iter().all(|finding| said(known).contains(finding))).then_some(known)
    }

    /// Whether a load of this date and content has been struck out.
    pub fn is_struck_out(&self, load: &Load) -> Result<bool> {
        self.context.store.is_forgotten(self.name, load)
    }

    /// Gives the load, unless it is no news, and keeps its profile at hand for judging.
    fn take_in(&mut self, arrival: Arrival, number: i64) -> Result<(Option<Load>, Unstored)> {
        // What a pass leaves out is still taken where somebody hands it in.
        let is_left_out =
            arrival.signature.is_some() && (self.is_struck_out(&arrival.load)? || self.is_spoiled_copy(&arrival)?);
        let (Arrival { mut load, profile, keys, files, signature }, store) = (arrival, self.context.store);
        let is_known = is_left_out || self.same_load(&load).is_some();
        let mut unstored = Unstored {
            instance: load.instance.clone(),
            stamp: load.stamp,
            signature,
            files: (!is_known).then_some(files),
            known: None,
        };
        if is_known {
            unstored.known = self.same_load(&load).map(|known| (known.id, keys));
            return Ok((None, unstored));
        }
        if let Some(mut profile) = profile {
            profile.seal(&store.secret()?);
            self.profiles.unstored.insert(UNSTORED + number, Arc::new(profile));
        }
        if !keys.is_empty() {
            self.profiles.unstored_keys.insert(UNSTORED + number, keys);
        }
        // A correction keeps the old answers until it has its own, so that a broken link is not withdrawn in between.
        if let Some(replaced) = self.ledger.load(&load.instance, load.stamp) {
            load.on_arrival.lookups.clone_from(&replaced.on_arrival.lookups);
        }
        Ok((Some(Load { id: UNSTORED + number, ..load }), unstored))
    }

    /// Stores loads that have been judged, with their news. Gives those that were new.
    fn store_loads(&mut self, loads: Vec<Unstored>, news: News) -> Result<Vec<(String, Stamp)>> {
        let (feed, store, mut recorded) = (&self.feed.name, self.context.store, Vec::new());
        for Unstored { instance, stamp, signature, files, known } in loads {
            if let Some((id, keys)) = known {
                keys.iter().try_for_each(|(name, keys)| store.put_keys(id, name, true, Some(keys)))?;
            }
            signature.iter().try_for_each(|&signature| self.sight_load(&instance, stamp, signature))?;
            let Some((load, files)) = self.ledger.load_mut(&instance, stamp).zip(files) else { continue };
            let profile = self.profiles.unstored.remove(&load.id);
            let keys = self.profiles.unstored_keys.remove(&load.id).unwrap_or_default();
            load.id = store.add_load(feed, load, &files)?;
            keys.iter().try_for_each(|(name, keys)| store.put_keys(load.id, name, true, Some(keys)))?;
            if let Some(profile) = profile {
                let weight = store.put_profile(load.id, &profile)?;
                self.profiles.stored.insert(load.id, profile, weight);
            }
            self.ledger.edited_loads.remove(&(instance.clone(), stamp));
            recorded.push((instance, stamp));
        }
        self.tell(news).map(|()| recorded)
    }

    /// Notes that a pass need not read a load's files again while they have this signature.
    pub fn sight_load(&self, instance: &str, stamp: Stamp, signature: i64) -> Result<()> {
        self.context.store.sight(&self.feed.name, &format!("{stamp} {instance}"), signature).map(drop)
    }

    /// Records one load, and says whether it was new.
    pub fn record(&mut self, arrival: Arrival) -> Result<bool> {
        self.allow_for_upgrade(&arrival, Keep::InStore)?;
        let judge = |stored: &mut Self| {
            let (load, unstored) = stored.take_in(arrival, 0)?;
            let news = load.map(|load| stored.ledger.record(load, &judging(stored.feed, &stored.profiles)));
            Ok((vec![unstored], news.transpose()?.unwrap_or_default()))
        };
        Ok(!self.edit(judge, Self::store_loads)?.is_empty())
    }

    /// Records backfills and corrections with one replay for all of them. Gives those that were new.
    pub fn record_earlier(&mut self, arrivals: Vec<Arrival>) -> Result<Vec<(String, Stamp)>> {
        arrivals.iter().try_for_each(|arrival| self.allow_for_upgrade(arrival, Keep::InStore))?;
        let judge = |stored: &mut Self| {
            let (mut all_unstored, mut starts) = (Vec::new(), BTreeMap::<String, Stamp>::new());
            for (number, arrival) in (0..).zip(arrivals) {
                let (load, unstored) = stored.take_in(arrival, number)?;
                all_unstored.push(unstored);
                if let Some(load) = load {
                    let start = starts.entry(load.instance.clone()).or_insert(load.stamp);
                    *start = load.stamp.min(*start);
                    stored.ledger.place(load);
                }
            }
            let news = stored.ledger.replay(&Vec::from_iter(starts), &judging(stored.feed, &stored.profiles))?;
            Ok((all_unstored, news))
        };
        self.edit(judge, Self::store_loads)
    }

    /// Judges a load as `record` would, and stores nothing.
    pub fn try_out(mut self, arrival: Arrival) -> Result<Option<Report>> {
        self.allow_for_upgrade(&arrival, Keep::InMemory)?;
        let first_unstored = self.context.store.next_change()?.min(self.ledger.next_change);
        let (load, Unstored { instance, stamp, .. }) = self.take_in(arrival, 0)?;
        if let Some(load) = load {
            self.ledger.forget_after(&instance, stamp);
            self.ledger.record(load, &judging(self.feed, &self.profiles))?;
        }
        self.try_out_links()?;
        let mut report = self.report(&instance, stamp);
        for finding in report.iter_mut().flat_map(|report| &mut report.findings) {
            finding.change = finding.change.filter(|&change| change < first_unstored);
        }
        Ok(report)
    }
}
