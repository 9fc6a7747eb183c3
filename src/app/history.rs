//! A feed's loads over time, each with its metrics.

use chrono::{DateTime, Utc};
use serde::Serialize;

use super::StoredFeed;
use crate::{
    model::{Result, Stamp},
    render::history::LoadMetrics,
    track::Load,
};

#[derive(Serialize)]
pub struct History {
    pub feed: String,
    /// In date order.
    pub loads: Vec<LoadMetrics>,
    pub replaced: Vec<ReplacedLoad>,
}

/// A load whose place a correction has taken.
#[derive(Serialize)]
pub struct ReplacedLoad {
    instance: String,
    date: Stamp,
    rows: u64,
    shape_hash: Option<String>,
    recorded_at: DateTime<Utc>,
}

impl StoredFeed<'_> {
    /// It bypasses the cache, so that one profile is in memory at a time.
    pub fn metrics_of(&self, load: &Load) -> Result<LoadMetrics> {
        let profile = load.is_readable().then(|| self.context.store.profile(load.id)).transpose()?;
        Ok(LoadMetrics::of(load, self.report_of(load), profile.as_ref()))
    }

    pub fn history(&self, only: Option<&str>) -> Result<History> {
        only.into_iter().try_for_each(|instance| self.require_instance(instance))?;
        let mut loads = Vec::new();
        for instance in self.ledger.loads.keys().filter(|instance| only.is_none_or(|only| only == *instance)) {
            for load in self.ledger.loads_of(instance) {
                loads.push(self.metrics_of(load)?);
            }
        }
        loads.sort_by_key(|load| load.stamp);
        let summary = |Load { instance, stamp, rows, shape_hash, recorded_at, .. }| ReplacedLoad {
            instance,
            date: stamp,
            rows,
            shape_hash,
            recorded_at,
        };
        let (store, feed) = (self.context.store, &self.feed.name);
        let forgotten = store.forgotten(feed)?;
        let replaced = store
            .replaced_loads(feed)?
            .into_iter()
            .filter(|load| !forgotten.contains_key(&load.id))
            .map(summary)
            .collect();
        Ok(History { feed: self.feed.name.clone(), loads, replaced })
    }
}
