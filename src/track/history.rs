//! Choosing what a load is judged against. A load never judges itself, and a column joins the
//! history only from the loads in which it passed.

use std::collections::{BTreeMap, BTreeSet};

use super::{Baseline, Decision, Episode, FeedLedger, JudgingContext, Load};
use crate::{
    detect::{Delivery, EpisodeKey, PastLoad, Reference, TrackedFinding},
    model::{Class, Direction, Kind, Result, Stamp},
    sketch::stats::latest,
};

/// Five weeks of a baseline show every weekday and a turn of the month.
pub const APPROVED_LOADS: usize = 35;
/// Six weeks of later loads follow the season, and bound the profiles that one judgement reads.
pub const LATER_LOADS: usize = 42;
/// Loads from just before an open change stay in view, however long it lasts.
pub const LOADS_BEFORE_A_CHANGE: usize = 10;
/// After this many loads in a row, growth is the new size.
const SUSTAINED: u64 = 7;
/// A feed that has been short or doubled this many times in a row is that way, and its cells are a guide again.
const HABIT_LOADS: u64 = 3;
/// Only this many open changes keep their earlier loads in view, to bound the profiles that are read.
const MOST_CHANGES_IN_VIEW: usize = 8;
/// No detector looks at more row counts than these, and a bound keeps a replay linear.
const NORMAL_DELIVERIES: usize = 120;
/// Nor are they looked for further back than this, behind a size that has been odd for years.
const DELIVERIES_SEARCHED: usize = 1000;

/// The episodes of one instance, as they stood just before a load.
struct Standing<'a> {
    /// By key and first load.
    episodes: Vec<(&'a Episode, Decision)>,
}

fn decision_before(ledger: &FeedLedger, episode: &Episode, stamp: Stamp) -> Decision {
    ledger.settlement(episode).filter(|&(_, through)| through < stamp).map_or(Decision::None, |settled| settled.0)
}

impl<'a> Standing<'a> {
    fn before(ledger: &'a FeedLedger, instance: &str, stamp: Stamp) -> Self {
        let earlier = ledger.live_episodes_of(instance).filter(|episode| episode.first < stamp);
        Self { episodes: earlier.map(|episode| (episode, decision_before(ledger, episode, stamp))).collect() }
    }

    fn unsettled(&self, key: &'a EpisodeKey, first: Stamp) -> Option<&'a Episode> {
        let at =
            self.episodes.binary_search_by_key(&(key, first), |(episode, _)| (&episode.opening.key, episode.first));
        let (episode, decision) = self.episodes[at.ok()?];
        (!decision.settles()).then_some(episode)
    }

    fn holding(
        &self,
        findings: impl Iterator<Item = &'a TrackedFinding>,
    ) -> impl Iterator<Item = (&'a TrackedFinding, &'a Episode)> {
        findings
            .filter(|finding| finding.holds)
            .filter_map(|finding| Some((finding, self.unsettled(&finding.key, finding.opened)?)))
    }

    fn decided(&self, wanted: Decision, after: Option<Stamp>) -> Vec<&'a TrackedFinding> {
        let chosen =
            self.episodes.iter().filter(|(episode, decision)| *decision == wanted && Some(episode.first) > after);
        let mut findings: Vec<&TrackedFinding> = chosen.map(|(episode, _)| &episode.opening).collect();
        findings.sort_unstable_by_key(|finding| (finding.opened, &finding.key));
        findings
    }

    fn excused_through(&self) -> Option<Stamp> {
        let settled = self.episodes.iter().filter(|(_, decision)| decision.settles()).map(|known| known.0);
        let brought_too_little = |episode: &&Episode| {
            matches!(episode.opening.kind(), Kind::Stale | Kind::Resent)
                || episode.opening.signal.goes(Kind::Volume, Direction::Down)
        };
        settled.filter(brought_too_little).map(|episode| episode.last).max()
    }

    /// Whether a load's cells are a fair picture of its day.
    fn is_whole(&self, load: &'a Load) -> bool {
        let spoils = |(finding, episode): (&TrackedFinding, &Episode)| match finding.kind() {
            Kind::Volume => finding.claim().direction() == Some(Direction::Down) && episode.loads < HABIT_LOADS,
            Kind::Duplicates | Kind::PeriodMissing | Kind::RowCap | Kind::ControlTotal => episode.loads < HABIT_LOADS,
            kind => matches!(kind, Kind::Resent | Kind::Stale),
        };
        is_a_guide(load) && !self.holds_any(load, spoils)
    }

    /// Whether an unsettled episode holds a finding that the file came wrong, and that passes a test.
    fn holds_any(&self, load: &'a Load, test: impl Fn((&TrackedFinding, &Episode)) -> bool) -> bool {
        let findings = load.judgement.findings.iter().filter(|finding| broad_kind(finding).class() == Class::Delivery);
        self.holding(findings).any(test)
    }

    /// The positions of the last `count` whole loads, each with that of the whole load before it.
    fn latest_whole(&self, loads: &'a [Load], count: usize) -> Vec<(usize, Option<usize>)> {
        let whole: Vec<usize> =
            (0..loads.len()).rev().filter(|&at| self.is_whole(&loads[at])).take(count + 1).collect();
        (0..whole.len().min(count)).map(|back| (whole[back], whole.get(back + 1).copied())).collect()
    }
}

/// Its kind, or the broader one that this displaces.
fn broad_kind(finding: &TrackedFinding) -> Kind {
    finding.kind().displaces().unwrap_or(finding.kind())
}

/// Whether a load has cells that another's can be compared with.
fn is_a_guide(load: &Load) -> bool {
    load.is_readable() && load.rows > 0 && !load.on_arrival.is_misread
}

/// The earlier loads that a detector may ask about: the latest, those in view, and the first with the same rows.
fn deliveries_in_view<'a>(
    earlier: &'a [Load],
    past: &[PastLoad],
    original: Option<usize>,
    delivery: impl Fn(&'a Load) -> Delivery<'a>,
) -> Vec<Delivery<'a>> {
    let (mut deliveries, mut normal, mut older) = (Vec::new(), 0, earlier);
    while let Some((load, rest)) = older.split_last()
        && normal < NORMAL_DELIVERIES
        && deliveries.len() < DELIVERIES_SEARCHED
    {
        older = rest;
        deliveries
            .extend(load.is_readable().then(|| delivery(load)).inspect(|new| normal += usize::from(new.is_normal)));
    }
    let in_view = past.iter().filter_map(|past| older.binary_search_by_key(&past.stamp, |load| load.stamp).ok());
    let positions: BTreeSet<usize> = in_view.chain(original.filter(|&at| at < older.len())).collect();
    deliveries.extend(positions.into_iter().rev().map(|at| &older[at]).filter(|load| load.is_readable()).map(delivery));
    deliveries.reverse();
    deliveries
}

impl FeedLedger {
    /// The episodes that the load at `at` finds open.
    pub(super) fn open_before(&self, instance: &str, at: usize, baseline: Option<i64>) -> Vec<&Episode> {
        let loads = &self.loads[instance];
        let Some(before) = at.checked_sub(1).map(|before| &loads[before].judgement) else { return Vec::new() };
        let unsettled = |(key, first): (&EpisodeKey, Stamp)| {
            let episode = self.episodes.get(&(instance.to_owned(), key.clone(), first))?;
            (!episode.withdrawn && !decision_before(self, episode, loads[at].stamp).settles()).then_some(episode)
        };
        let keys = before
            .findings
            .iter()
            .map(|finding| (&finding.key, finding.opened))
            .chain(before.carried.iter().map(|(key, first)| (key, *first)));
        // A new baseline starts afresh, but for what needs none.
        let outlasts = |episode: &&Episode| before.baseline == baseline || episode.opening.kind() == Kind::RuleViolated;
        keys.filter_map(unsettled).filter(outlasts).collect()
    }

    /// The changes of shape and meaning that were accepted for the instances that share a baseline with this one,
    /// and that began before it did. The vendor's export has them from this instance's first load on.
    fn accepted_before(&self, load: &Load, baseline: &Baseline, context: &JudgingContext<'_>) -> Vec<&TrackedFinding> {
        let instance = load.instance.as_str();
        let Some(first) = self.loads_of(instance).first() else { return Vec::new() };
        let shares_baseline = |episode: &Episode| match &*episode.instance {
            lender if lender == baseline.instance => episode.first > baseline.through,
            other => other != instance && self.lender_of(other, context.lending) == Some(&baseline.instance),
        };
        // A review that came after the load is not about it, so that a replay comes to the same findings.
        let was_accepted = |episode: &Episode| {
            self.settlement(episode).is_some_and(|settled| settled.0 == Decision::Accepted)
                && self.reviews_of(episode.change).iter().any(|review| {
                    review.decision == Decision::Accepted && review.at.timestamp() <= load.recorded_at.timestamp()
                })
        };
        let is_of_export = |episode: &Episode| matches!(episode.opening.class(), Class::Shape | Class::Meaning);
        let earlier = self.live_episodes().filter(|episode| episode.first < first.stamp && shares_baseline(episode));
        let mut findings: Vec<&TrackedFinding> = earlier
            .filter(|episode| is_of_export(episode) && was_accepted(episode))
            .map(|episode| &episode.opening)
            .collect();
        findings.sort_by_key(|finding| (finding.opened, &finding.key));
        findings
    }

    /// `original` is the position of the instance's first load with the same rows.
    pub(super) fn reference<'a>(
        &'a self,
        instance: &str,
        (at, original): (usize, Option<usize>),
        baseline: &'a Baseline,
        open: &[&'a Episode],
        context: &JudgingContext<'a>,
    ) -> Result<Reference<'a>> {
        let (earlier, stamp) = (&self.loads[instance][..at], self.loads[instance][at].stamp);
        let standing = Standing::before(self, instance, stamp);
        let borrowed = baseline.instance != instance;
        let through = Some(baseline.through).filter(|_| !borrowed);
        let later = &earlier[earlier.partition_point(|load| Some(load.stamp) <= through)..];
        let repeats_rows = baseline.learned.export(context.rules).mode.repeats_rows();

        let before_it = baseline.loads.partition_point(|load| borrowed || load.1 < stamp);
        let approved = if before_it == 0 { &baseline.loads } else { &baseline.loads[..before_it] };
        let mut in_view = BTreeMap::from_iter(standing.latest_whole(later, LATER_LOADS));
        for episode in open.iter().filter(|episode| episode.opening.holds).take(MOST_CHANGES_IN_VIEW) {
            let start = later.partition_point(|load| load.stamp < episode.first);
            in_view.extend(standing.latest_whole(&later[..start], LOADS_BEFORE_A_CHANGE));
        }
        let approved =
            latest(approved, APPROVED_LOADS + 1).iter().map(|&(id, stamp)| Ok((stamp, context.profiles.get(id)?)));
        let mut past = PastLoad::in_a_row(approved.collect::<Result<Vec<_>>>()?);
        let newest_approved = past.last().cloned();
        let as_past = |load: &'a Load| -> Result<PastLoad> {
            let mut held: BTreeMap<String, BTreeSet<EpisodeKey>> = BTreeMap::new();
            for (finding, _) in
                standing.holding(load.judgement.findings.iter().filter(|finding| finding.class() != Class::Delivery))
            {
                for original_name in &finding.original_names {
                    held.entry(original_name.clone()).or_default().insert(finding.key.clone());
                }
            }
            // An event's columns are no guide to the days after it, even where it raised no finding.
            let profile = context.profiles.get(load.id)?;
            for event in self.events_of(load) {
                let names = profile.names().map(|name| [name, load.judgement.renames.original_of(name)]);
                let is_named = |names: &[&str; 2]| event.columns.iter().any(|column| names.contains(&column.as_str()));
                for [_, original_name] in names.filter(|names| event.columns.is_empty() || is_named(names)) {
                    held.entry(original_name.to_owned()).or_insert_with(|| [EpisodeKey::LEAST].into());
                }
            }
            Ok(PastLoad {
                stamp: load.stamp,
                profile,
                before: None,
                renames: load.judgement.renames.clone(),
                approved: false,
                held,
            })
        };
        for (position, before) in in_view {
            let before = match before {
                Some(before) if repeats_rows || baseline.learned.event_time.is_some() => Some(as_past(&later[before])?),
                Some(_) => None,
                None => newest_approved.clone().filter(|_| !borrowed),
            };
            past.push(PastLoad { before: before.map(Box::new), ..as_past(&later[position])? });
        }
        let has_shape =
            |load: &&Load| is_a_guide(load) && !standing.holds_any(load, |(finding, _)| finding.kind() == Kind::Resent);
        let previous = later.iter().rfind(has_shape).map(as_past).transpose()?.or(newest_approved);

        let mut accepted =
            if borrowed { self.accepted_before(&self.loads[instance][at], baseline, context) } else { Vec::new() };
        accepted.extend(standing.decided(Decision::Accepted, through));
        let has_grown = standing.episodes.iter().map(|known| known.0).filter(|episode| {
            episode.opening.signal.goes(Kind::Volume, Direction::Up)
                && episode.loads >= SUSTAINED
                && !episode.is_excused()
        });
        let resized = accepted
            .iter()
            .copied()
            .filter(|finding| matches!(finding.kind(), Kind::Volume | Kind::WindowChanged))
            .chain(has_grown.map(|episode| &episode.opening));
        let resized = resized.map(|finding| finding.opened).max().filter(|&resized| Some(resized) > through);
        let is_odd_size = |(finding, episode): (&TrackedFinding, &Episode)| match broad_kind(finding) {
            Kind::ControlTotal => episode.loads < HABIT_LOADS,
            kind => matches!(kind, Kind::Volume | Kind::Resent | Kind::Duplicates) && Some(finding.opened) != resized,
        };
        let delivery = |load: &'a Load| {
            let is_member = || baseline.loads.binary_search_by_key(&load.stamp, |member| member.1).is_ok();
            let is_usual = || {
                !standing.holds_any(load, is_odd_size) && !self.events_of(load).any(|event| event.columns.is_empty())
            };
            let counts = if Some(load.stamp) <= through { is_member() } else { is_usual() };
            Delivery {
                stamp: load.stamp,
                rows: load.rows,
                fingerprint: load.fingerprint.as_str().into(),
                is_normal: counts && !load.on_arrival.is_remainder && Some(load.stamp) >= resized,
            }
        };
        let deliveries = deliveries_in_view(earlier, &past, original, delivery);
        Ok(Reference {
            stamp,
            rules: context.rules,
            learned: &baseline.learned,
            borrowed,
            past,
            previous,
            deliveries,
            open: open.iter().map(|episode| &episode.opening).collect(),
            accepted,
            dismissed: standing.decided(Decision::Dismissed, through),
            excused_through: standing.excused_through(),
        })
    }
}
