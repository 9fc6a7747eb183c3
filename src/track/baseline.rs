//! Approvals, and which of them a load is judged by.

use std::{collections::BTreeMap, ops::Deref, sync::Arc};

use serde::{Deserialize, Serialize};

use super::{FeedLedger, Load};
use crate::{
    model::{FeedRules, Stamp},
    profile::Profile,
    reference::Learned,
};

/// An approval. Its loads never change: a later one takes over for the loads after its own.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Baseline {
    pub id: i64,
    pub instance: String,
    pub through: Stamp,
    /// Id and date, oldest first.
    pub loads: Vec<(i64, Stamp)>,
    /// The highest load id when it was approved. A later one with an earlier date is a backfill.
    pub newest_id: i64,
    pub learned: Learned,
    /// All of its loads are misread, so it can judge no other.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_misread: bool,
}

impl Baseline {
    /// `loads` are oldest first, and not empty.
    pub fn of(id: i64, instance: &str, loads: &[(i64, Stamp, Arc<Profile>)], rules: &FeedRules) -> Self {
        let dated: Vec<(Stamp, &Profile)> =
            loads.iter().map(|(_, stamp, profile)| (*stamp, profile.as_ref())).collect();
        Self {
            id,
            instance: instance.to_owned(),
            through: dated.last().map(|load| load.0).unwrap_or_default(),
            loads: loads.iter().map(|load| (load.0, load.1)).collect(),
            newest_id: i64::MAX,
            learned: Learned::from_loads(&dated, rules),
            is_misread: false,
        }
    }

    /// The earliest date that comes after its own loads.
    pub fn first_judged(&self) -> Stamp {
        Stamp::from(self.through.time() + chrono::TimeDelta::seconds(1))
    }

    /// Whether this very load was approved, and not one that it has replaced.
    pub fn has(&self, load: &Load) -> bool {
        let at = self.loads.binary_search_by_key(&load.stamp, |member| member.1);
        at.is_ok_and(|at| self.loads[at].0 == load.id)
    }
}

/// Whose baseline an instance borrows until it has its own.
#[derive(Debug, Default)]
pub struct Lending {
    /// By instance, the lender that the configuration names.
    pub likes: BTreeMap<String, String>,
    /// Every other instance borrows too.
    pub borrows: bool,
}

/// A feed's baselines in order of approval, which is that of their ids.
#[derive(Clone, Debug, Default)]
pub struct Baselines {
    all: Vec<Baseline>,
    positions_by_instance: BTreeMap<String, Vec<usize>>,
}

impl Baselines {
    pub fn push(&mut self, baseline: Baseline) {
        self.positions_by_instance.entry(baseline.instance.clone()).or_default().push(self.all.len());
        self.all.push(baseline);
    }

    /// Oldest first.
    pub fn of(&self, instance: &str) -> impl DoubleEndedIterator<Item = &Baseline> + use<'_> {
        self.positions_by_instance.get(instance).into_iter().flatten().map(|&at| &self.all[at])
    }

    pub fn with_id(&self, id: i64) -> Option<&Baseline> {
        self.all.binary_search_by_key(&id, |baseline| baseline.id).ok().map(|at| &self.all[at])
    }

    /// An edit must leave each with its instance.
    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Baseline> {
        self.all.iter_mut()
    }
}

impl Deref for Baselines {
    type Target = [Baseline];

    fn deref(&self) -> &[Baseline] {
        &self.all
    }
}

impl FeedLedger {
    pub fn latest_baseline(&self, instance: &str) -> Option<&Baseline> {
        self.baselines.of(instance).next_back()
    }

    /// The instance whose baseline another borrows until it has its own. With `borrow` that is the one approved most
    /// lately before its first load, so that a later approval of a third does not move it.
    pub fn lender_of<'a>(&'a self, instance: &str, lending: &'a Lending) -> Option<&'a str> {
        if let Some(like) = lending.likes.get(instance) {
            return Some(like);
        }
        let loads = self.loads_of(instance);
        if self.latest_baseline(instance).is_some() {
            let judged_by = loads.iter().rev().filter_map(|load| self.baselines.with_id(load.judgement.baseline?));
            let mut lenders = judged_by.map(|baseline| baseline.instance.as_str());
            return lending.borrows.then(|| lenders.find(|lender| *lender != instance)).flatten();
        }
        let offered = || self.baselines.iter().filter(|_| lending.borrows);
        let earlier = offered().filter(|baseline| loads.first().is_none_or(|first| baseline.through <= first.stamp));
        let lender = earlier.max_by_key(|baseline| baseline.through).or_else(|| offered().next());
        lender.map(|baseline| baseline.instance.as_str())
    }

    /// The latest baseline of an instance, or else of its lender.
    pub fn own_or_lent_baseline(&self, instance: &str, lending: &Lending) -> Option<&Baseline> {
        self.latest_baseline(instance).or_else(|| self.latest_baseline(self.lender_of(instance, lending)?))
    }

    pub(super) fn baseline_for(&self, load: &Load, lending: &Lending) -> Option<&Baseline> {
        let of_instance = || self.baselines.of(&load.instance).rev();
        let is_member = || of_instance().any(|baseline| baseline.has(load));
        of_instance()
            .find(|baseline| baseline.through < load.stamp)
            .or_else(|| of_instance().find(|baseline| baseline.newest_id < load.id).filter(|_| !is_member()))
            .or_else(|| self.latest_baseline(self.lender_of(&load.instance, lending)?))
    }
}
