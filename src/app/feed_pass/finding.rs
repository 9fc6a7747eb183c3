//! Finding the loads that a pass has to read.

use super::{FeedPass, key_of};
use crate::{
    app::{Context, StoredFeed, unjudged::Obstacle},
    model::{Result, Stamp, wording::among},
    source::{self, Candidate, Listing, Part, Search},
};

/// A folder with this many loads keeps its files, and does not empty overnight. A mount point does.
const LOADS_OF_AN_ARCHIVE: usize = 3;
/// A stray file is only remarked on if it could be an export.
const DATA_ENDINGS: &str = "csv tsv txt psv dat json jsonl ndjson parquet xlsx xls arrow feather gz zst zip gpg pgp";

fn could_be_export(part: &Part) -> bool {
    part.name.split('.').skip(1).any(|ending| among(&ending.to_lowercase(), DATA_ENDINGS))
}

impl FeedPass<'_, '_> {
    pub(super) fn remark_once(&mut self, remark: String) -> Result<()> {
        if self.stored.context.store.sight(&self.stored.feed.name, &remark, 0)? {
            self.share.remarks.push(remark);
        }
        Ok(())
    }

    fn see(&mut self, load: &Candidate) {
        if load.stamp <= self.stored.horizon() {
            let latest = self.seen.entry(load.instance.clone()).or_insert(load.stamp);
            *latest = load.stamp.max(*latest);
        }
    }

    /// None where the folder is not to be believed.
    pub(super) fn list(&mut self) -> Result<Option<Listing>> {
        let StoredFeed { context: Context { config, store, now, .. }, feed, ledger, .. } = &*self.stored;
        if feed.is_handed_in {
            return Ok(Some(Listing::default()));
        }
        let is_wanted = |instance: &str, stamp: Stamp| {
            ledger.load(instance, stamp).is_none() && !self.stored.is_finished(instance, stamp)
        };
        let failed = self.unjudged_before.values().map(|load| load.date);
        let mut listing = feed.source.list(&Search {
            zone: config.timezone,
            now: *now,
            today: config.day_of(*now).into(),
            recorded_from: ledger
                .loads
                .values()
                .filter_map(|loads| loads.first())
                .map(|load| load.stamp)
                .chain(failed)
                .min(),
            recorded_to: ledger.loads.values().filter_map(|loads| loads.last()).map(|load| load.stamp).max(),
            instances: &feed.instances,
            is_wanted: &is_wanted,
            has_failed: &|instance, stamp| self.unjudged_before.contains_key(&(instance.to_owned(), stamp)),
            listings: self.listings,
        })?;
        let (store, setting, mut remarks) =
            (*store, format!("files of {}", feed.name), std::mem::take(&mut listing.remarks));
        if let Some(files) = listing.files {
            let is_finished = |instance: &String| self.stored.is_finished(instance, config.day_of(*now).into());
            if files == 0
                && !ledger.loads.keys().all(is_finished)
                && store.setting::<usize>(&setting)?.is_some_and(|before| before >= LOADS_OF_AN_ARCHIVE)
            {
                let remark = "its folder is suddenly empty, so nothing is called late: is it mounted?";
                self.share.remarks.push(self.trouble.insert(remark.to_owned()).clone());
                return Ok(None);
            }
            if listing.all().next().is_none() && ledger.loads.is_empty() {
                remarks.push("no file matches its path yet".to_owned());
            }
            store.set(&setting, &listing.loads.len())?;
        }
        let strays = listing.unmatched.iter().filter(|part| could_be_export(part) && self.listings.is_new_stray(part));
        let strays =
            strays.map(|part| format!("{} matches no feed's path, so it is not checked", part.location.display()));
        let remarks: Vec<String> = strays.chain(remarks).collect();
        store.write(|| remarks.into_iter().try_for_each(|remark| self.remark_once(remark)))?;
        Ok(Some(listing))
    }

    /// The loads that are whole, have not been seen as they are now, and are worth a try.
    pub(super) fn candidates(&mut self, listing: Listing) -> Result<Vec<Candidate>> {
        let Listing { loads, mut waiting, without_manifest, .. } = listing;
        let (Context { store, now, .. }, feed) = (self.stored.context, self.stored.feed);
        let sighted = store.sightings(&feed.name)?;
        let is_unseen = |load: &Candidate| !sighted.contains(&load.signature(&feed.read));
        waiting.retain(|(load, _)| is_unseen(load));
        let unseen: Vec<Candidate> = loads.into_iter().filter(is_unseen).collect();
        unseen.iter().chain(waiting.iter().map(|waiting| &waiting.0)).for_each(|load| self.see(load));
        waiting.extend(without_manifest.into_iter().filter(|(load, _)| is_unseen(load)));
        let mut worth_a_try = Vec::new();
        for load in unseen {
            let refused = self.unjudged_before.get(&key_of(&load)).filter(|known| known.was_just_refused(now));
            if load.stamp > self.stored.horizon() && self.stored.ledger.load(&load.instance, load.stamp).is_none() {
                self.leave(&load, Obstacle::Misdated, load.set_aside_as_misdated());
            } else if let Some(refused) = refused.filter(|_| !self.is_latest(&load)) {
                self.unjudged.push(refused.clone());
            } else {
                worth_a_try.push(load);
            }
        }
        let (ready, unsettled) = source::settled(worth_a_try, feed.settle, feed.timeout)?;
        unsettled.iter().for_each(|load| self.wait_for(load, source::BEING_WRITTEN));
        waiting.iter().for_each(|(load, why)| self.wait_for(load, why));
        Ok(ready)
    }
}
