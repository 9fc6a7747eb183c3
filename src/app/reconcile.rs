//! The post-load check: a load beside its rows in the table that it is loaded into.

use super::{Desk, desk::judge};
use crate::{
    detect,
    model::{Class, Result, Skipped, Stamp},
    profile::Profile,
    sketch::stats::latest,
    track::{Load, OnArrival, Profiles},
};

/// A pass looks this far back for loads that were not in the table yet, or not right.
const LOADS_WATCHED: usize = 3;
const NOT_LOADED: &str = "the table has no rows of this load yet, so the two were not compared";

impl Desk<'_> {
    /// What the load's own findings become. With `is_overtaken`, a later load is in the table, so
    /// that no rows of this one means that all were lost.
    pub fn compared_with_table(&self, load: &Load, file: &Profile, is_overtaken: bool) -> Result<OnArrival> {
        let mut own = load.on_arrival.clone();
        let Some(database) = &self.feed.loaded_into else { return Ok(own) };
        let table = database.profile(&load.instance, load.stamp, self.feed.rules.timezone)?;
        own.findings.retain(|finding| finding.kind.class() != Class::Loader);
        own.skipped.retain(|skipped| skipped.reason != NOT_LOADED);
        own.is_reconciled = table.rows > 0 || file.rows == 0 || is_overtaken;
        if own.is_reconciled {
            own.findings.extend(detect::loader::compare(file, &table));
        } else {
            own.skipped.push(Skipped::new(None, NOT_LOADED));
        }
        Ok(own)
    }

    /// Compares one recorded load, and says whether it is in the table.
    pub fn reconcile(&mut self, instance: &str, stamp: Stamp, is_overtaken: bool) -> Result<bool> {
        let Some(load) =
            self.ledger.load(instance, stamp).filter(|load| load.is_readable() && self.feed.loaded_into.is_some())
        else {
            return Ok(false);
        };
        let (id, own) = (load.id, self.compared_with_table(load, &*self.profiles.get(load.id)?, is_overtaken)?);
        let is_reconciled = own.is_reconciled;
        if own != load.on_arrival {
            self.write(|desk| {
                let Some(load) = desk.ledger.load(instance, stamp).filter(|load| load.id == id).cloned() else {
                    return Ok(());
                };
                desk.ledger.place(Load { on_arrival: own, ..load });
                let news = desk.ledger.replay(&[(instance.to_owned(), stamp)], &judge(desk.feed, &desk.profiles))?;
                desk.tell(crate::track::News { is_replay: false, ..news })
            })?;
        }
        Ok(is_reconciled)
    }

    pub fn reconcile_latest(&mut self) -> Result<()> {
        let Some(database) = &self.feed.loaded_into else { return Ok(()) };
        let watched = if database.holds_earlier_loads { LOADS_WATCHED } else { 1 };
        for instance in self.ledger.loads.keys().cloned().collect::<Vec<_>>() {
            let is_settled = |load: &Load| {
                load.on_arrival.is_reconciled
                    && load.on_arrival.findings.iter().all(|finding| finding.kind.class() != Class::Loader)
            };
            let loads: Vec<(Stamp, bool)> = latest(self.ledger.loads_of(&instance), watched)
                .iter()
                .map(|load| (load.stamp, is_settled(load)))
                .collect();
            let mut is_overtaken = false;
            for (stamp, is_settled) in loads.into_iter().rev() {
                is_overtaken |= is_settled || self.reconcile(&instance, stamp, is_overtaken)?;
            }
        }
        Ok(())
    }
}
