//! An episode is one thing that one instance shows in a run of loads. A change groups episodes.

use std::ops::Range;

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

use super::{Decision, FeedLedger, Load};
use crate::{
    detect::{EpisodeKey, TrackedFinding},
    model::{Class, Kind, Severity, Stamp},
};

/// The same episode again within this many days is the same change.
const REJOIN_DAYS: i64 = 30;

/// Instance, key and first load.
pub type EpisodeId = (String, EpisodeKey, Stamp);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Episode {
    pub instance: String,
    pub change: i64,
    pub first: Stamp,
    pub last: Stamp,
    pub loads: u64,
    /// The highest since it opened, or since a waiver.
    pub severity: Severity,
    pub open: bool,
    /// A replay no longer finds it. It is kept so that its change keeps its id and reviews.
    pub withdrawn: bool,
    /// As the first load showed it.
    pub opening: TrackedFinding,
}

impl Episode {
    pub fn id(&self) -> EpisodeId {
        (self.instance.clone(), self.opening.key.clone(), self.first)
    }

    /// A load that has not come belongs to no load, so no replay touches it.
    pub fn is_lateness(&self) -> bool {
        self.opening.kind() == Kind::Late
    }

    /// Whether every load of it has an excuse.
    pub fn is_excused(&self) -> bool {
        self.opening.excuse.is_some()
    }

    pub(super) fn opening(instance: &str, change: i64, finding: &TrackedFinding) -> Self {
        let (first, severity) = (finding.opened, finding.severity());
        Self {
            instance: instance.to_owned(),
            change,
            first,
            last: first,
            loads: 0,
            severity,
            open: true,
            withdrawn: false,
            opening: TrackedFinding { change: Some(change), ..finding.clone() },
        }
    }

    fn count(&mut self, load: &Load, finding: &TrackedFinding) {
        self.severity = self.severity.max(finding.severity());
        self.opening.excuse = if self.loads == 0 { finding.excuse } else { finding.excuse.and(self.opening.excuse) };
        self.last = load.stamp;
        self.loads += 1;
    }
}

/// The change that an opening episode belongs to.
#[derive(Clone, Copy)]
struct Known {
    change: i64,
    /// Whether new episodes that open beside it belong to that change too.
    takes_more: bool,
}

/// Episodes that open in one load under the same group are one change.
#[derive(PartialEq)]
enum Group {
    /// The changes of shape of one kind, in any column.
    Shape(Kind),
    /// The recodes in the columns of these original names.
    Recodes(Vec<String>),
    Alone(EpisodeKey),
}

fn group_of(finding: &TrackedFinding, findings: &[TrackedFinding]) -> Group {
    let is_retyped = || {
        findings.iter().any(|other| other.kind() == Kind::TypeChanged && other.original_names == finding.original_names)
    };
    // A recode that also breaks the contract's list of codes is one act.
    let explains_breach = |other: &&TrackedFinding| {
        (other.class() == Class::Shape || (other.class() == Class::Meaning && other.holds))
            && !matches!(other.kind(), Kind::RuleViolated | Kind::ColumnAdded)
            && other.original_names.iter().any(|original_name| finding.original_names.contains(original_name))
    };
    match finding.kind() {
        Kind::RuleViolated => findings
            .iter()
            .find(explains_breach)
            .map_or_else(|| Group::Alone(finding.key.clone()), |cause| group_of(cause, findings)),
        Kind::CategoryRecoded if is_retyped() => Group::Shape(Kind::TypeChanged),
        Kind::CategoryRecoded => Group::Recodes(finding.original_names.clone()),
        kind if kind.class() == Class::Shape => Group::Shape(kind),
        _ => Group::Alone(finding.key.clone()),
    }
}

/// The ids of an instance's episodes. No name sorts between another and that one with a NUL behind it.
fn of_instance(instance: &str) -> Range<EpisodeId> {
    let least = |instance: String| (instance, EpisodeKey::LEAST, NaiveDate::MIN.into());
    least(instance.to_owned())..least(format!("{instance}\0"))
}

impl FeedLedger {
    pub fn live_episodes_of(&self, instance: &str) -> impl Iterator<Item = &Episode> {
        self.episodes.range(of_instance(instance)).map(|(_, episode)| episode).filter(|episode| !episode.withdrawn)
    }

    pub fn live_episodes(&self) -> impl Iterator<Item = &Episode> {
        self.episodes.values().filter(|episode| !episode.withdrawn)
    }

    pub fn episode_of(&self, instance: &str, finding: &TrackedFinding) -> Option<&Episode> {
        self.episodes.get(&(instance.to_owned(), finding.key.clone(), finding.opened))
    }

    pub(super) fn edit_episodes(&mut self, instance: &str, mut edit: impl FnMut(&mut Episode) -> bool) {
        for (id, episode) in self.episodes.range_mut(of_instance(instance)) {
            if edit(episode) {
                self.edited_episodes.insert(id.clone());
            }
        }
    }

    /// The change that an opening episode belongs to, if one is on record.
    fn known_change(&mut self, instance: &str, finding: &TrackedFinding) -> Option<Known> {
        let same = || self.episodes.values().filter(|episode| episode.opening.key == finding.key);
        let days_off =
            |episode: &Episode| finding.opened.days_after(episode.last).max(episode.first.days_after(finding.opened));
        let former = same()
            .filter(|episode| episode.withdrawn && episode.instance == instance && days_off(episode) <= REJOIN_DAYS);
        let former = former.min_by_key(|episode| finding.opened.days_after(episode.first).abs());
        let loads = self.loads_of(instance);
        let previous = loads[..loads.partition_point(|load| load.stamp < finding.opened)].last().map(|load| load.stamp);
        // What was reviewed is closed, and the same again is another event. But no review moves a contract,
        // so a breach that goes on is still the one that was reviewed.
        let is_closed = |episode: &Episode| {
            self.settlement(episode).is_some_and(|(decision, through)| {
                let goes_on = decision == Decision::Accepted || Some(episode.last) == previous;
                through < finding.opened && !(finding.kind() == Kind::RuleViolated && goes_on)
            })
        };
        let rejoins = |episode: &&Episode| match episode.instance == instance {
            true => days_off(episode) <= REJOIN_DAYS && !is_closed(episode),
            false => days_off(episode) <= REJOIN_DAYS || finding.kind().is_about_names(),
        };
        // What is our own doing is never one act with what is the vendor's.
        let is_alike = |episode: &&Episode| !episode.withdrawn && episode.is_excused() == finding.excuse.is_some();
        let joined = same().filter(is_alike).filter(rejoins).max_by_key(|episode| episode.last);
        // A former episode that lies ahead will be found again in its turn, unless this is its new start.
        let is_this_one = |former: &&Episode| former.first == finding.opened || joined.is_none();
        match former.filter(is_this_one).map(|episode| (episode.id(), episode.change)) {
            Some((id, change)) => {
                self.episodes.remove(&id);
                self.edited_episodes.insert(id);
                Some(Known { change, takes_more: true })
            }
            // A rare code may only show its recode in a later instance. A column is always another act.
            None => joined.map(|episode| Known {
                change: episode.change,
                takes_more: finding.kind() == Kind::CategoryRecoded
                    && self.settlement(episode).is_none_or(|settled| settled.0 != Decision::Dismissed),
            }),
        }
    }

    /// A recode that begins late in a day shows as a new code first, and is still one change.
    fn foreshadowed_change(
        &self,
        instance: &str,
        finding: &TrackedFinding,
        open: &[(EpisodeKey, Stamp)],
    ) -> Option<Known> {
        let mut episodes =
            open.iter().filter_map(|(key, first)| self.episodes.get(&(instance.to_owned(), key.clone(), *first)));
        let forerunner = episodes.find(|episode| {
            episode.opening.claim().foreshadows(finding.claim())
                && (finding.original_names.is_empty()
                    || finding
                        .original_names
                        .iter()
                        .any(|original_name| episode.opening.original_names.contains(original_name)))
        })?;
        Some(Known { change: forerunner.change, takes_more: true })
    }

    pub fn new_change(&mut self) -> i64 {
        self.next_change += 1;
        self.next_change - 1
    }

    /// Ties a load's findings to episodes and changes. `open` holds the keys and first loads of the
    /// episodes that were open before it, and `carried` those that it did not judge.
    pub(super) fn track(
        &mut self,
        load: &Load,
        findings: &mut [TrackedFinding],
        open: &[(EpisodeKey, Stamp)],
        carried: &[(EpisodeKey, Stamp)],
    ) {
        let groups: Vec<Group> = findings.iter().map(|finding| group_of(finding, findings)).collect();
        let mut opened: Vec<(usize, Option<Known>)> = Vec::new();
        for (at, finding) in findings.iter_mut().enumerate() {
            match open.iter().find(|(key, _)| *key == finding.key) {
                Some(&(_, first)) => finding.opened = first,
                None => {
                    let known = self.known_change(&load.instance, finding);
                    opened.push((at, known.or_else(|| self.foreshadowed_change(&load.instance, finding, open))));
                }
            }
        }
        for turn in 0..opened.len() {
            let (at, known) = opened[turn];
            let others = opened.iter().filter(|other| groups[other.0] == groups[at]).filter_map(|other| other.1);
            let known = known.or_else(|| others.into_iter().find(|other| other.takes_more));
            let known = known.unwrap_or_else(|| Known { change: self.new_change(), takes_more: true });
            opened[turn].1 = Some(known);
            let change = known.change;
            let episode = Episode::opening(&load.instance, change, &findings[at]);
            self.episodes.insert(episode.id(), episode);
        }
        for finding in findings.iter_mut() {
            let id = (load.instance.clone(), finding.key.clone(), finding.opened);
            let is_waived = self.episodes.get(&id).is_some_and(|episode| self.is_waived(episode.change, load.stamp));
            let Some(episode) = self.episodes.get_mut(&id) else { continue };
            if is_waived || finding.excuse.is_some() {
                (finding.signal.severity, episode.severity) = (Severity::Info, Severity::Info);
            }
            finding.change = Some(episode.change);
            finding.is_new = episode.loads == 0 || finding.severity() > episode.severity;
            episode.count(load, finding);
            self.edited_episodes.insert(id);
        }
        let (end, is_misdated) = (self.end_of(&load.instance, load.stamp), self.is_misdated(load));
        let goes_on = |episode: &Episode| {
            let is_it = |key: &EpisodeKey, first: Stamp| first == episode.first && *key == episode.opening.key;
            let has_come = end >= episode.first;
            findings.iter().any(|finding| is_it(&finding.key, finding.opened))
                || carried.iter().any(|(key, first)| is_it(key, *first))
                || (episode.open && (is_misdated || (episode.is_lateness() && !has_come)))
        };
        self.edit_episodes(&load.instance, |episode| {
            let was_open = episode.open;
            if !episode.withdrawn {
                episode.open = goes_on(episode);
            }
            was_open != episode.open
        });
    }

    /// Takes an instance's episodes back to how they stood before the load at `from`.
    pub(super) fn rewind(&mut self, instance: &str, from: usize, stamp: Stamp) {
        let loads = std::mem::take(&mut self.loads);
        let earlier = loads.get(instance).map_or(&[][..], |loads| &loads[..from]);
        self.edit_episodes(instance, |episode| {
            if episode.is_lateness() || episode.withdrawn || episode.last < stamp {
                return false;
            }
            if episode.first >= stamp {
                (episode.withdrawn, episode.open) = (true, false);
                return true;
            }
            (episode.loads, episode.severity) = (0, Severity::Info);
            for load in &earlier[earlier.partition_point(|load| load.stamp < episode.first)..] {
                if let Some(finding) = load
                    .judgement
                    .findings
                    .iter()
                    .find(|finding| finding.key == episode.opening.key && finding.opened == episode.first)
                {
                    episode.count(load, finding);
                }
            }
            true
        });
        self.loads = loads;
    }

    /// Opens an episode for a load that has not come, unless one is open. Gives it if it is new.
    pub fn note_lateness(&mut self, instance: &str, finding: &TrackedFinding) -> Option<&Episode> {
        let late = || self.live_episodes_of(instance).filter(|episode| episode.is_lateness());
        if late().any(|episode| episode.open) {
            return None;
        }
        // The load seemed to have come, as with an upload that was broken off. It has been told already.
        let known = late().find(|episode| episode.first == finding.opened);
        if let Some((id, is_settled)) = known.map(|known| (known.id(), self.settlement(known).is_some())) {
            self.edit_episodes(instance, |episode| {
                !is_settled && episode.id() == id && !std::mem::replace(&mut episode.open, true)
            });
            return None;
        }
        let change = self.known_change(instance, finding).map_or_else(|| self.new_change(), |known| known.change);
        let episode = Episode::opening(instance, change, finding);
        self.edited_episodes.insert(episode.id());
        Some(self.episodes.entry(episode.id()).or_insert(episode))
    }

    /// Ends the lateness of an instance that is finished.
    pub fn end_lateness(&mut self, instance: &str) {
        self.edit_episodes(instance, |episode| episode.is_lateness() && std::mem::take(&mut episode.open));
    }
}
