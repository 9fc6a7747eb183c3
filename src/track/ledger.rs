//! One feed's ledger, in memory. It notes what it edits, for the store to write.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::{Baseline, Baselines, Decision, Entry, Episode, EpisodeId, Lending, NewFinding, News, Review};
use crate::{
    contract::{Contract, Contracts},
    detect::{EpisodeKey, Signal, TrackedFinding},
    model::{Class, FeedRules, Kind, Result, Severity, Skipped, Stamp},
    profile::Profile,
    reference::{Renames, link::Lookup},
    sketch::stats::latest,
};

/// So many loads before one at midnight show whether the feed's loads have times of day.
const LOADS_OF_A_CLOCK: usize = 8;
/// Loads beyond the clock that follow the others within a month are a feed that runs ahead, such as one of bookings.
const LONGEST_LEAP_DAYS: i64 = 31;

/// What was found while the load was read, which needs no baseline and which no replay changes.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct OnArrival {
    pub signals: Vec<Signal>,
    pub skipped: Vec<Skipped>,
    /// Whether it has been found in the table that it is loaded into.
    pub is_reconciled: bool,
    /// That table was looked at, and had none of its rows yet.
    pub awaits_table: bool,
    /// It is a stream's last window, so its size means nothing.
    pub is_remainder: bool,
    /// The feed's `read` settings, or a release, have since changed what its values mean, and its files are gone.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_misread: bool,
    /// A digest of the counts, sums and checksums that it came with. The same rows with others are a correction.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stated: Option<u64>,
    /// The published version of the contract that its rows were held to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub contract: Option<String>,
    /// What the other feeds had of its linked columns' values, when they were last asked.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lookups: Vec<Lookup>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Judgement {
    pub baseline: Option<i64>,
    pub findings: Vec<TrackedFinding>,
    /// The key and first load of each episode that stays open without having been judged.
    pub carried: Vec<(EpisodeKey, Stamp)>,
    pub skipped: Vec<Skipped>,
    pub renames: Renames,
    /// Its rows that the load before did not have, in a rolling or a period-to-date export.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub new_rows: Option<u64>,
}

#[derive(Clone, Debug, Default)]
pub struct Load {
    pub id: i64,
    /// Empty for a feed with one instance.
    pub instance: String,
    pub stamp: Stamp,
    pub rows: u64,
    pub shape_hash: Option<String>,
    pub fingerprint: String,
    pub arrived_at: DateTime<Utc>,
    pub recorded_at: DateTime<Utc>,
    pub on_arrival: OnArrival,
    pub judgement: Judgement,
}

impl Load {
    pub fn is_readable(&self) -> bool {
        self.shape_hash.is_some()
    }

    /// Whether the file itself came wrong, so that it is no fair picture of its day.
    pub fn has_delivery_fault(&self) -> bool {
        self.judgement
            .findings
            .iter()
            .any(|finding| finding.class() == Class::Delivery && finding.severity() > Severity::Info)
    }
}

pub trait Profiles {
    fn get(&self, load: i64) -> Result<Arc<Profile>>;
}

/// What judging needs besides the ledger.
pub struct JudgingContext<'a> {
    pub rules: &'a FeedRules,
    pub lending: &'a Lending,
    pub contracts: Option<&'a Contracts>,
    pub profiles: &'a dyn Profiles,
    /// Hears how many loads of a replay have been judged, and of how many.
    pub on_replay: &'a dyn Fn(usize, usize),
}

impl<'a> JudgingContext<'a> {
    pub fn new(rules: &'a FeedRules, lending: &'a Lending, profiles: &'a dyn Profiles) -> Self {
        Self { rules, lending, contracts: None, profiles, on_replay: &|_, _| () }
    }

    pub fn contract_on(&self, stamp: Stamp) -> Option<&'a Contract> {
        self.contracts?.on(stamp.date())
    }
}

#[derive(Clone, Debug, Default)]
pub struct FeedLedger {
    /// By instance, the loads that no correction has replaced, oldest first.
    pub loads: BTreeMap<String, Vec<Load>>,
    pub baselines: Baselines,
    pub reviews: BTreeMap<i64, Vec<Review>>,
    pub episodes: BTreeMap<EpisodeId, Episode>,
    pub entries: Vec<Entry>,
    pub next_change: i64,
    /// The latest date that a load can have now; none where there is no clock.
    pub horizon: Option<Stamp>,
    pub edited_loads: BTreeSet<(String, Stamp)>,
    pub edited_episodes: BTreeSet<EpisodeId>,
}

impl FeedLedger {
    pub fn loads_of(&self, instance: &str) -> &[Load] {
        self.loads.get(instance).map_or(&[], Vec::as_slice)
    }

    pub fn load(&self, instance: &str, stamp: Stamp) -> Option<&Load> {
        let loads = self.loads_of(instance);
        loads.binary_search_by_key(&stamp, |load| load.stamp).ok().map(|at| &loads[at])
    }

    pub fn load_mut(&mut self, instance: &str, stamp: Stamp) -> Option<&mut Load> {
        let loads = self.loads.get_mut(instance)?;
        loads.binary_search_by_key(&stamp, |load| load.stamp).ok().map(|at| &mut loads[at])
    }

    /// The loads that are dated no later than `horizon`.
    pub fn loads_up_to(&self, instance: &str, horizon: Stamp) -> &[Load] {
        let loads = self.loads_of(instance);
        &loads[..loads.partition_point(|load| load.stamp <= horizon)]
    }

    /// Whether a load lies beyond the clock, and far from the loads that do not. It then says nothing of the present.
    pub fn is_misdated(&self, load: &Load) -> bool {
        let Some(horizon) = self.horizon.filter(|&horizon| load.stamp > horizon) else { return false };
        let (so_far, ahead) = self.loads_of(&load.instance).split_at(self.loads_up_to(&load.instance, horizon).len());
        so_far
            .last()
            .zip(ahead.first())
            .is_some_and(|(last, next)| next.stamp.days_after(last.stamp) > LONGEST_LEAP_DAYS)
    }

    /// The last moment that a load covers. Midnight is the whole day, unless the loads before it have times of day.
    pub fn end_of(&self, instance: &str, stamp: Stamp) -> Stamp {
        let loads = self.loads_of(instance);
        let before = latest(&loads[..loads.partition_point(|load| load.stamp < stamp)], LOADS_OF_A_CLOCK);
        let timed = before.iter().filter(|load| !load.stamp.is_whole_day()).count();
        if timed > 0 && timed * 2 >= before.len() { stamp } else { stamp.end() }
    }

    /// Puts a load in its place, over any other of its date, without judging it. Gives its position.
    pub fn place(&mut self, load: Load) -> usize {
        let loads = self.loads.entry(load.instance.clone()).or_default();
        let at = loads.partition_point(|known| known.stamp < load.stamp);
        let replaced = usize::from(loads.get(at).is_some_and(|known| known.stamp == load.stamp));
        loads.splice(at..at + replaced, [load]);
        at
    }

    /// Takes a load out, and judges those after it again. `baseline` takes over from one that had the load.
    pub fn strike(
        &mut self,
        instance: &str,
        stamp: Stamp,
        baseline: Option<Baseline>,
        context: &JudgingContext<'_>,
    ) -> Result<News> {
        self.loads.entry(instance.to_owned()).or_default().retain(|load| load.stamp != stamp);
        let start = baseline.as_ref().map_or(stamp, |baseline| stamp.min(baseline.first_judged()));
        baseline.into_iter().for_each(|baseline| self.baselines.push(baseline));
        let news = self.replay(&[(instance.to_owned(), start)], context);
        self.loads.retain(|_, loads| !loads.is_empty());
        news
    }

    /// Spares a dry run the replay of the loads after its own.
    pub fn forget_after(&mut self, instance: &str, stamp: Stamp) {
        self.loads.entry(instance.to_owned()).or_default().retain(|load| load.stamp <= stamp);
    }

    pub fn is_next(&self, instance: &str, stamp: Stamp) -> bool {
        self.loads_of(instance).last().is_none_or(|latest| latest.stamp < stamp)
    }

    /// Places a load, and judges it and all after it.
    pub fn record(&mut self, load: Load, context: &JudgingContext<'_>) -> Result<News> {
        let (instance, stamp) = (load.instance.clone(), load.stamp);
        let (is_next, at) = (self.is_next(&instance, stamp), self.place(load));
        if !is_next {
            return self.replay(&[(instance, stamp)], context);
        }
        let loads = self.loads_of(&instance);
        let original =
            loads.iter().position(|load| load.rows == loads[at].rows && load.fingerprint == loads[at].fingerprint);
        self.judge_at(&instance, at, original, context)?;
        let new = self.loads[&instance][at].judgement.findings.iter().filter(|finding| finding.is_new);
        Ok(News {
            findings: new
                .map(|finding| NewFinding { instance: instance.clone(), stamp, finding: finding.clone() })
                .collect(),
            ..News::default()
        })
    }

    /// Judges again, in date order, each given instance's loads from the given date on.
    pub fn replay(&mut self, starts: &[(String, Stamp)], context: &JudgingContext<'_>) -> Result<News> {
        let told = |episode: &Episode| (episode.instance.clone(), episode.opening.key.clone(), episode.change);
        let before: BTreeMap<_, _> =
            self.live_episodes().map(|episode| (told(episode), (episode.severity, episode.opening.clone()))).collect();
        let mut due = Vec::new();
        for (instance, start) in starts {
            let from = self.loads_of(instance).partition_point(|load| load.stamp < *start);
            self.rewind(instance, from, *start);
            let mut originals: BTreeMap<&str, usize> = BTreeMap::new();
            for (at, load) in self.loads_of(instance).iter().enumerate() {
                let original = *originals.entry(&load.fingerprint).or_insert(at);
                due.extend((at >= from).then_some((load.stamp, instance, at, original)));
            }
        }
        due.sort();
        for (done, &(_, instance, at, original)) in (1..).zip(&due) {
            self.judge_at(instance, at, Some(original), context)?;
            (context.on_replay)(done, due.len());
        }
        let reopened = self.live_episodes().filter(|episode| episode.open && self.settlement(episode).is_some());
        let reopened: Vec<EpisodeId> = reopened.map(Episode::id).collect();
        for id in reopened {
            self.episodes.entry(id.clone()).and_modify(|episode| episode.open = false);
            self.edited_episodes.insert(id);
        }

        let is_news =
            |episode: &&Episode| before.get(&told(episode)).is_none_or(|(severity, _)| episode.severity > *severity);
        let at_its_worst = |episode: &Episode| NewFinding {
            finding: episode.opening.with_severity(episode.severity),
            ..NewFinding::of(episode)
        };
        let mut findings: Vec<NewFinding> = self.live_episodes().filter(is_news).map(at_its_worst).collect();
        findings.sort_by_key(|new| (new.stamp, new.finding.change));
        let standing: BTreeSet<i64> = self.live_episodes().map(|episode| episode.change).collect();
        let withdrawn = before
            .into_iter()
            .filter(|((_, _, change), _)| !standing.contains(change))
            .map(|(_, (_, finding))| finding);
        Ok(News { findings, withdrawn: withdrawn.collect(), is_replay: true })
    }

    /// Takes in new baselines, and judges the loads after them again.
    pub fn approve(&mut self, baselines: Vec<Baseline>, context: &JudgingContext<'_>) -> Result<News> {
        let mut starts: BTreeMap<String, Stamp> = BTreeMap::new();
        for baseline in &baselines {
            let after = baseline.first_judged();
            starts.insert(baseline.instance.clone(), after);
            self.edit_episodes(&baseline.instance, |episode| {
                let is_over = episode.last < after && !episode.is_lateness();
                is_over && episode.opening.kind() != Kind::RuleViolated && std::mem::take(&mut episode.open)
            });
        }
        let approved: Vec<(String, Stamp)> =
            baselines.iter().map(|baseline| (baseline.instance.clone(), baseline.through)).collect();
        baselines.into_iter().for_each(|baseline| self.baselines.push(baseline));
        for (borrower, loads) in self.loads.iter().filter(|(instance, _)| self.latest_baseline(instance).is_none()) {
            let lender = self.lender_of(borrower, context.lending);
            if let Some(first) = loads.first().filter(|_| approved.iter().any(|new| Some(&*new.0) == lender)) {
                starts.insert(borrower.clone(), first.stamp);
            }
        }
        for (instance, through) in approved {
            let loads = self.loads_of(&instance).partition_point(|load| load.stamp <= through);
            (0..loads).try_for_each(|at| self.count_new_rows(&instance, at, context))?;
        }
        self.replay(&starts.into_iter().collect::<Vec<_>>(), context)
    }

    /// Takes in a review. One that overturns an acceptance, a dismissal or a waiver judges the loads since again.
    pub fn review(&mut self, review: Review, context: &JudgingContext<'_>) -> Result<News> {
        let (change, decision) = (review.change, review.decision);
        let mut starts: BTreeMap<String, Stamp> = BTreeMap::new();
        for episode in self.live_episodes().filter(|episode| episode.change == change) {
            let loses_waiver = |load: &Load| {
                let is_waived_still = review.waive_until.is_some_and(|until| load.stamp.date() <= until);
                let has_passed = load.finding_of(episode).is_some_and(|found| found.severity() == Severity::Info);
                has_passed && self.is_waived(change, load.stamp) && !is_waived_still
            };
            if self.settlement(episode).is_some_and(|settled| settled.0 != decision)
                || (decision == Decision::Rejected && self.loads_of(&episode.instance).iter().any(loses_waiver))
            {
                let start = starts.entry(episode.instance.clone()).or_insert(episode.first);
                *start = episode.first.min(*start);
            }
        }
        self.reviews.entry(change).or_default().push(review);
        let news = if starts.is_empty() {
            News::default()
        } else {
            self.replay(&starts.into_iter().collect::<Vec<_>>(), context)?
        };
        for (id, episode) in self.episodes.iter_mut().filter(|_| decision.settles()) {
            if episode.change == change && std::mem::take(&mut episode.open) {
                self.edited_episodes.insert(id.clone());
            }
        }
        Ok(news)
    }
}
