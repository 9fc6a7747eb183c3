//! What a feed's baselines can and cannot see.

use std::sync::Arc;

use serde::Serialize;

use super::StoredFeed;
use crate::{
    detect::coverage::{Coverage, Trials},
    model::{Result, Stamp},
    profile::Profile,
    sketch::stats::latest,
    track::{Baseline, Profiles},
};

/// Their profiles are all in memory at once, and older loads no longer shape the history.
const LOADS_READ: usize = 60;

#[derive(Debug, Serialize)]
pub struct FeedCoverage {
    pub feed: String,
    /// The instance whose baseline was tried.
    pub instance: Option<String>,
    #[serde(flatten)]
    pub coverage: Coverage,
}

impl StoredFeed<'_> {
    /// Hands a baseline's loads to `job`, ready for faults to be planted.
    pub(super) fn with_trials<T>(&self, baseline: &Baseline, job: impl FnOnce(Trials<'_>) -> T) -> Result<T> {
        let loads = latest(&baseline.loads, LOADS_READ).iter().map(|&(id, stamp)| Ok((stamp, self.profiles.get(id)?)));
        let loads: Vec<(Stamp, Arc<Profile>)> = loads.collect::<Result<_>>()?;
        let mut learned = baseline.learned.clone();
        learned.apply(&self.feed.rules);
        Ok(job(Trials::of(&loads, &learned, &self.feed.rules)))
    }

    /// Tries the baseline that an instance is judged by, or else the feed's latest. None before an approval.
    pub fn coverage(&self, instance: Option<&str>) -> Result<Option<FeedCoverage>> {
        instance.into_iter().try_for_each(|instance| self.require_instance(instance))?;
        let baseline = match instance {
            Some(instance) => self.ledger.own_or_lent_baseline(instance, &self.feed.lending),
            None => self.ledger.baselines.last(),
        };
        let of_baseline = |baseline: &Baseline| {
            let instance = Some(baseline.instance.clone()).filter(|instance| !instance.is_empty());
            Ok(FeedCoverage {
                feed: self.feed.name.clone(),
                instance,
                coverage: self.with_trials(baseline, |trials| trials.coverage())?,
            })
        };
        baseline.map(of_baseline).transpose()
    }
}
