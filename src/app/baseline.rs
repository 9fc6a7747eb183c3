//! Approving a baseline, and showing it.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::{Context, StoredFeed, stored_feed::judging, update::Post};
use crate::{
    detect::{TrackedFinding, coverage::BlindSpot},
    model::{Class, Error, Parameters, Result, Stamp},
    reference::Learned,
    render,
    store::Version,
    track::{Baseline, JudgingContext, Load, News, Shift, screen},
};

/// The loads to approve. What is left out sets no limit.
#[derive(Debug, Default)]
pub struct LoadRange {
    pub from: Option<Stamp>,
    pub to: Option<Stamp>,
    pub instance: Option<String>,
}

impl LoadRange {
    pub fn of(asked: &Parameters) -> Result<Self> {
        Ok(Self { from: asked.optional("from")?, to: asked.optional("to")?, instance: asked.optional("instance")? })
    }
}

#[derive(Debug, Serialize)]
pub struct LeftOut {
    pub date: Stamp,
    pub reason: String,
}

/// A change among the approved loads, which the baseline now takes for normal.
#[derive(Debug, Serialize)]
pub struct HiddenChange {
    pub date: Stamp,
    #[serde(rename = "message")]
    pub sentence: String,
    pub suggested_to: Stamp,
}

/// What became of one instance's loads.
#[derive(Debug, Serialize)]
pub struct Approval {
    pub instance: Option<String>,
    /// None where every load had to be left out.
    pub version: Option<i64>,
    pub loads: usize,
    pub from: Option<Stamp>,
    pub to: Option<Stamp>,
    pub left_out: Vec<LeftOut>,
    pub contains_change: Option<HiddenChange>,
    pub blind_spots: Vec<BlindSpot>,
}

#[derive(Debug, Serialize)]
pub struct Approved {
    pub feed: String,
    pub by: String,
    pub baselines: Vec<Approval>,
    /// The changes that the later loads show.
    pub new_changes: BTreeSet<i64>,
}

/// What is normal today for one instance, and who made it so.
pub struct CurrentBaseline {
    pub instance: Option<String>,
    /// The instance whose baseline it borrows.
    pub like: Option<String>,
    pub versions: Vec<Version>,
    pub learned: Learned,
}

pub(super) fn approve(context: Context<'_>, feed: &str, by: &str, range: &LoadRange) -> Result<Approved> {
    let approved = context.update_and_send(context.config.feed(feed)?, Post::News, |stored| {
        stored.follow_links()?;
        range.instance.iter().try_for_each(|instance| stored.require_instance(instance))?;
        stored.approve(by, std::slice::from_ref(range), &|_, _| ())
    })?;
    let (baselines, news) = approved.warn_if_unsent();
    let new_changes = news.findings.iter().filter_map(|new| new.finding.change).collect();
    Ok(Approved { feed: feed.to_owned(), by: by.to_owned(), baselines, new_changes })
}

impl StoredFeed<'_> {
    /// Stores the baselines from the id `first` on, which the ledger has taken in. Gives their versions by instance.
    pub(super) fn store_baselines(&mut self, first: i64, by: &str) -> Result<BTreeMap<String, i64>> {
        let Context { store, now, .. } = self.context;
        let stored_first = store.next_baseline()?.0;
        self.ledger.renumber_baselines(Shift { first, by: stored_first - first });
        let new = self.ledger.baselines.iter().filter(|baseline| baseline.id >= stored_first);
        let add = |new: &Baseline| store.add_version(&self.feed.name, &new.instance, by, now, Ok(new));
        new.map(|baseline| Ok((baseline.instance.clone(), add(baseline)?))).collect()
    }

    /// What is to become of an instance's chosen loads, and those of them that are fit for a baseline.
    fn screened(&self, instance: &str, chosen: &[&Load]) -> Result<(Approval, Option<Baseline>)> {
        let screening = screen(chosen, &self.feed.rules, &self.profiles)?;
        let is_counted = |date: Stamp| {
            let mut episodes = self.ledger.live_episodes_of(instance);
            episodes.any(|episode| episode.first == date && episode.opening.class() != Class::Delivery)
        };
        let hidden = |(suggested_to, date, finding): (Stamp, Stamp, TrackedFinding)| HiddenChange {
            date,
            sentence: render::with_column(&finding.describe()),
            suggested_to,
        };
        let approval = Approval {
            instance: Some(instance.to_owned()).filter(|instance| !instance.is_empty()),
            version: None,
            loads: screening.kept.len(),
            from: screening.kept.first().map(|load| load.1),
            to: screening.kept.last().map(|load| load.1),
            blind_spots: Vec::new(),
            left_out: screening.left_out.into_iter().map(|(date, reason)| LeftOut { date, reason }).collect(),
            contains_change: screening.change.filter(|change| !is_counted(change.1)).map(hidden),
        };
        let baseline =
            (!screening.kept.is_empty()).then(|| Baseline::of(0, instance, &screening.kept, &self.feed.rules));
        Ok((approval, baseline))
    }

    /// What would become of each instance's loads in the first of the ranges that is for it.
    pub(super) fn proposed(&self, ranges: &[LoadRange]) -> Result<Vec<(Approval, Option<Baseline>)>> {
        let mut proposed = Vec::new();
        for (instance, loads) in &self.ledger.loads {
            let is_for_it = |range: &&LoadRange| range.instance.as_ref().is_none_or(|only| only == instance);
            let Some(range) = ranges.iter().find(is_for_it) else { continue };
            let is_chosen = |load: &&Load| {
                range.from.is_none_or(|from| load.stamp >= from) && range.to.is_none_or(|to| load.stamp <= to.end())
            };
            let is_misdated = |load: &&Load| range.to.is_none() && self.ledger.is_misdated(load);
            let (misdated, chosen): (Vec<&Load>, Vec<&Load>) = loads.iter().filter(is_chosen).partition(is_misdated);
            if chosen.is_empty() {
                continue;
            }
            let (mut approval, baseline) = self.screened(instance, &chosen)?;
            let as_left_out = |load: &Load| LeftOut { date: load.stamp, reason: "dated beyond the clock".to_owned() };
            approval.left_out.extend(misdated.into_iter().map(as_left_out));
            proposed.push((approval, baseline));
        }
        Ok(proposed)
    }

    /// Approves what `proposed` gives.
    pub(super) fn approve(
        &mut self,
        by: &str,
        ranges: &[LoadRange],
        on_replay: &dyn Fn(usize, usize),
    ) -> Result<(Vec<Approval>, News)> {
        let judge = |stored: &mut Self| {
            let (feed, (first, newest_id)) = (stored.feed, stored.context.store.next_baseline()?);
            let (approvals, baselines): (Vec<_>, Vec<_>) = stored.proposed(ranges)?.into_iter().unzip();
            let numbered = (first..).zip(baselines.into_iter().flatten());
            let baselines: Vec<Baseline> =
                numbered.map(|(id, baseline)| Baseline { id, newest_id, ..baseline }).collect();
            if baselines.is_empty() {
                let why = match (stored.ledger.loads.is_empty(), approvals.is_empty()) {
                    (true, _) => format!("no loads are recorded; run `semdrift run {}` first", feed.name),
                    (_, true) => {
                        format!("no load lies between --from and --to; `semdrift history {}` lists them", feed.name)
                    }
                    _ => "every load is unreadable, resent, doubled, cut short or read with other settings".to_owned(),
                };
                return Err(Error::invalid(format!("feed {} has nothing to approve: {why}", feed.name)));
            }
            let context = JudgingContext { on_replay, ..judging(feed, &stored.profiles) };
            Ok(((approvals, first), stored.ledger.approve(baselines, &context)?))
        };
        let (mut approvals, news) = self.edit(judge, |stored, (mut approvals, first), news| {
            let versions = stored.store_baselines(first, by)?;
            for approval in &mut approvals {
                approval.version = versions.get(approval.instance.as_deref().unwrap_or("")).copied();
            }
            stored.tell(news.clone()).map(|()| (approvals, news))
        })?;
        // The search is slow, so it waits until the feed is free for others again.
        for approval in approvals.iter_mut().filter(|approval| approval.version.is_some()) {
            let Some(baseline) = self.ledger.latest_baseline(approval.instance.as_deref().unwrap_or("")) else {
                continue;
            };
            approval.blind_spots = self.with_trials(baseline, |trials| trials.blind_spots())?;
        }
        Ok((approvals, news))
    }

    /// Each baseline with the feed's settings laid over it.
    pub fn current_baselines(&self, only: Option<&str>) -> Result<Vec<CurrentBaseline>> {
        only.into_iter().try_for_each(|instance| self.require_instance(instance))?;
        let (versions, mut baselines) = (self.context.store.versions(&self.feed.name)?, Vec::new());
        for instance in self.ledger.loads.keys().filter(|instance| only.is_none_or(|only| only == *instance)) {
            let Some(mut learned) = self.normal(instance)?.map(|normal| normal.learned) else { continue };
            learned.apply(&self.feed.rules);
            // Habits only serve detection, and are no part of the output.
            learned.columns.iter_mut().for_each(|column| column.habits = Default::default());
            baselines.push(CurrentBaseline {
                instance: Some(instance.clone()).filter(|instance| !instance.is_empty()),
                like: self
                    .lender_of(instance)
                    .filter(|_| self.ledger.latest_baseline(instance).is_none())
                    .map(str::to_owned),
                versions: versions.iter().filter(|version| version.instance == *instance).cloned().collect(),
                learned,
            });
        }
        Ok(baselines)
    }
}
