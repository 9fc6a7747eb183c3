//! Choosing what a load is judged against. A load never judges itself, and a column joins the
//! history only from the loads in which it passed.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use hashbrown::HashMap;

use super::{Baseline, Decision, Episode, FeedLedger, JudgingContext, Load};
use crate::{
    detect::{Delivery, EpisodeKey, PastLoad, Reference, TrackedFinding},
    model::{Class, Direction, Kind, Mode, Result, Stamp},
    sketch::stats::latest,
};

/// Five weeks of a baseline show every weekday and a turn of the month.
const APPROVED_LOADS: usize = 35;
/// Six weeks of later loads follow the season, and bound the profiles that one judgement reads.
const LATER_LOADS: usize = 42;
/// Loads from just before an open change stay in view, however long it lasts.
const LOADS_BEFORE_A_CHANGE: usize = 10;
/// After this many loads in a row, growth is the new size.
const SUSTAINED: u64 = 7;
/// A feed that has been short or doubled this many times in a row is that way, and its cells are a guide again.
const HABIT_LOADS: u64 = 3;
/// Only this many open changes keep their earlier loads in view, to bound the profiles that are read.
const MOST_CHANGES_IN_VIEW: usize = 8;

/// The episodes of one instance, as they stood just before a load.
struct Standing<'a> {
    episodes: HashMap<(&'a EpisodeKey, Stamp), (&'a Episode, Decision)>,
}

impl<'a> Standing<'a> {
    fn before(ledger: &'a FeedLedger, instance: &str, stamp: Stamp) -> Self {
        let earlier = ledger.live_episodes().filter(|episode| episode.instance == instance && episode.first < stamp);
        let with_decision = |episode: &'a Episode| {
            let decision = ledger
                .settlement(episode)
                .filter(|&(_, through)| through < stamp)
                .map_or(Decision::None, |settled| settled.0);
            ((&episode.opening.key, episode.first), (episode, decision))
        };
        Self { episodes: earlier.map(with_decision).collect() }
    }

    fn unsettled(&self, key: &'a EpisodeKey, first: Stamp) -> Option<&'a Episode> {
        self.episodes.get(&(key, first)).filter(|(_, decision)| !decision.settles()).map(|known| known.0)
    }

    fn holding(&self, load: &'a Load) -> impl Iterator<Item = (&'a TrackedFinding, &'a Episode)> {
        load.judgement
            .findings
            .iter()
            .filter(|finding| finding.holds)
            .filter_map(|finding| Some((finding, self.unsettled(&finding.key, finding.opened)?)))
    }

    fn decided(&self, wanted: Decision, after: Option<Stamp>) -> Vec<&'a TrackedFinding> {
        let chosen =
            self.episodes.values().filter(|(episode, decision)| *decision == wanted && Some(episode.first) > after);
        let mut findings: Vec<&TrackedFinding> = chosen.map(|(episode, _)| &episode.opening).collect();
        findings.sort_by_key(|finding| (finding.opened, &finding.key));
        findings
    }

    /// Whether a load's cells are a fair picture of its day.
    fn is_whole(&self, load: &'a Load) -> bool {
        let spoils = |(finding, episode): (&TrackedFinding, &Episode)| match finding.kind() {
            Kind::Volume => finding.claim().direction() == Some(Direction::Down) && episode.loads < HABIT_LOADS,
            kind => kind == Kind::Resent || (kind == Kind::Duplicates && episode.loads < HABIT_LOADS),
        };
        load.is_readable() && load.rows > 0 && !self.holding(load).any(spoils)
    }
}

impl FeedLedger {
    /// The episodes that the load at `at` finds open.
    pub(super) fn open_before(&self, instance: &str, at: usize, baseline: Option<i64>) -> Vec<&Episode> {
        let loads = &self.loads[instance];
        let Some(before) = at.checked_sub(1).map(|before| &loads[before].judgement) else { return Vec::new() };
        let standing = Standing::before(self, instance, loads[at].stamp);
        let keys = before
            .findings
            .iter()
            .map(|finding| (&finding.key, finding.opened))
            .chain(before.carried.iter().map(|(key, first)| (key, *first)));
        // A new baseline starts afresh, but for what needs none.
        let outlasts = |episode: &&Episode| before.baseline == baseline || episode.opening.kind() == Kind::RuleViolated;
        keys.filter_map(|(key, first)| standing.unsettled(key, first)).filter(outlasts).collect()
    }

    pub(super) fn reference<'a>(
        &'a self,
        instance: &str,
        at: usize,
        baseline: &'a Baseline,
        open: &[&'a Episode],
        context: &JudgingContext<'a>,
    ) -> Result<Reference<'a>> {
        let (earlier, stamp) = (&self.loads[instance][..at], self.loads[instance][at].stamp);
        let standing = Standing::before(self, instance, stamp);
        let borrowed = baseline.instance != instance;
        let through = Some(baseline.through).filter(|_| !borrowed);
        let later = &earlier[earlier.partition_point(|load| Some(load.stamp) <= through)..];
        let is_snapshot = context.rules.mode.unwrap_or(baseline.learned.mode) == Mode::Snapshot;

        let mut approved: Vec<(i64, Stamp)> =
            baseline.loads.iter().copied().filter(|load| borrowed || load.1 < stamp).collect();
        if approved.is_empty() {
            approved.clone_from(&baseline.loads);
        }
        let whole: Vec<&Load> = later.iter().filter(|load| standing.is_whole(load)).collect();
        let mut in_view: BTreeSet<usize> = (whole.len().saturating_sub(LATER_LOADS)..whole.len()).collect();
        for episode in open.iter().filter(|episode| episode.opening.holds).take(MOST_CHANGES_IN_VIEW) {
            let start = whole.partition_point(|load| load.stamp < episode.first);
            in_view.extend(start.saturating_sub(LOADS_BEFORE_A_CHANGE)..start);
        }
        let mut past = Vec::new();
        let approved = latest(&approved, APPROVED_LOADS + 1);
        for (position, &(id, stamp)) in approved.iter().enumerate() {
            let before = position
                .checked_sub(1)
                .filter(|_| is_snapshot)
                .map(|before| context.profiles.get(approved[before].0))
                .transpose()?;
            past.push(PastLoad { before, ..PastLoad::approved(stamp, context.profiles.get(id)?) });
        }
        let newest_approved = past.last().cloned();
        let as_past = |load: &'a Load, before: Option<i64>| -> Result<PastLoad> {
            let mut held: BTreeMap<String, BTreeSet<EpisodeKey>> = BTreeMap::new();
            for (finding, _) in standing.holding(load).filter(|(finding, _)| finding.class() != Class::Delivery) {
                for original_name in &finding.original_names {
                    held.entry(original_name.clone()).or_default().insert(finding.key.clone());
                }
            }
            let (profile, before) =
                (context.profiles.get(load.id)?, before.map(|id| context.profiles.get(id)).transpose()?);
            Ok(PastLoad {
                stamp: load.stamp,
                profile,
                before,
                renames: load.judgement.renames.clone(),
                approved: false,
                held,
            })
        };
        for position in in_view {
            let before = position
                .checked_sub(1)
                .map(|before| whole[before].id)
                .or(approved.last().filter(|_| !borrowed).map(|load| load.0));
            past.push(as_past(whole[position], before.filter(|_| is_snapshot))?);
        }
        let has_shape = |load: &&Load| {
            load.is_readable()
                && load.rows > 0
                && !standing.holding(load).any(|(finding, _)| finding.kind() == Kind::Resent)
        };
        let previous_whole = past.last().map(|load| Arc::clone(&load.profile));
        let previous = later.iter().rfind(has_shape).map(|load| as_past(load, None)).transpose()?.or(newest_approved);

        let accepted = standing.decided(Decision::Accepted, through);
        let has_grown =
            standing.episodes.values().map(|known| known.0).filter(|episode| {
                episode.opening.signal.goes(Kind::Volume, Direction::Up) && episode.loads >= SUSTAINED
            });
        let resized = accepted
            .iter()
            .copied()
            .filter(|finding| finding.kind() == Kind::Volume)
            .chain(has_grown.map(|episode| &episode.opening));
        let resized = resized.map(|finding| finding.opened).max().filter(|&resized| Some(resized) > through);
        let is_odd_size = |(finding, _): (&TrackedFinding, &Episode)| {
            matches!(finding.kind(), Kind::Volume | Kind::Resent | Kind::Duplicates) && Some(finding.opened) != resized
        };
        let delivery = |load: &'a Load| {
            let is_member = || baseline.loads.binary_search_by_key(&load.stamp, |member| member.1).is_ok();
            let counts =
                if Some(load.stamp) <= through { is_member() } else { !standing.holding(load).any(is_odd_size) };
            Delivery {
                stamp: load.stamp,
                rows: load.rows,
                fingerprint: &load.fingerprint,
                is_normal: counts && !load.on_arrival.is_remainder && Some(load.stamp) >= resized,
            }
        };
        Ok(Reference {
            stamp,
            rules: context.rules,
            learned: &baseline.learned,
            borrowed,
            past,
            previous,
            previous_whole,
            deliveries: earlier.iter().filter(|load| load.is_readable()).map(delivery).collect(),
            open: open.iter().map(|episode| &episode.opening).collect(),
            accepted,
            dismissed: standing.decided(Decision::Dismissed, through),
        })
    }
}
