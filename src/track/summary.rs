//! A change, as `changes list` and the scorecard show it.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::{
    Act, Cover, Decision, Declared, Entry, Episode, FeedLedger, Notice, Review,
    notice::{Announced, Subject},
    plain_words::in_plain_words,
};
use crate::{
    contract::Contracts,
    detect::{self, EpisodeKey, Excuse, TrackedFinding},
    model::{Claim, Class, Difference, Impact, Kind, Severity, Stamp},
};

#[derive(Clone, Debug, Serialize)]
pub struct Change {
    pub id: i64,
    pub feed: String,
    pub vendor: String,
    pub instances: Vec<String>,
    pub kind: Kind,
    pub class: Class,
    pub severity: Severity,
    pub column: Option<String>,
    pub columns: Vec<String>,
    /// One line in plain words.
    pub summary: String,
    /// The buyer's own wording, or else the summary.
    pub title: String,
    pub first_seen: Stamp,
    pub last_seen: Stamp,
    pub loads: u64,
    pub days: i64,
    pub rows: u64,
    pub ongoing: bool,
    /// It was accepted while it went on, and is the normal now.
    pub in_force: bool,
    /// The first load with which the vendor went back.
    pub fixed_on: Option<Stamp>,
    pub days_to_fix: Option<i64>,
    pub withdrawn: bool,
    pub review: Decision,
    pub reviewed_by: Option<String>,
    pub confirmed: bool,
    pub declared: Declared,
    pub notice: Option<Notice>,
    /// Days between the notice and the change; below zero if it came afterwards.
    pub notice_days_given: Option<i64>,
    pub covered_by: Vec<Cover>,
    /// For a broken link, the feed whose own change broke it. That act is charged there, and not a second time here.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub caused_by: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub excused: Option<Excuse>,
    /// The changes that were one act with it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub merged: Vec<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub merged_into: Option<i64>,
    /// It takes profiles to work out, so it is only there where it is shown.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub impact: Option<Impact>,
    /// The notice that is contracted.
    #[serde(skip)]
    pub notice_days: i64,
    #[serde(skip)]
    pub entries: Vec<Entry>,
    #[serde(skip)]
    pub episodes: Vec<Episode>,
    #[serde(skip)]
    pub reviews: Vec<Review>,
}

impl Change {
    /// Whether it is a line of the ledger by itself.
    pub fn stands(&self) -> bool {
        !self.withdrawn && self.excused.is_none() && self.merged_into.is_none()
    }

    /// Whether the tally holds it against the vendor, as declared or not.
    pub fn counts(&self) -> bool {
        let is_real =
            matches!(self.class, Class::Shape | Class::Meaning) || (self.class == Class::Observation && self.confirmed);
        is_real && self.caused_by.is_none() && self.stands() && self.review != Decision::Dismissed
    }

    /// Whether it changed the cells of a linked column in the load in which the link broke.
    fn has_broken(&self, link: &Self) -> bool {
        self.kind != Kind::LinkBroken
            && self.counts()
            && self.first_seen == link.first_seen
            && link.columns.iter().any(|column| self.columns.contains(column))
    }

    pub fn is_delivery_fault(&self) -> bool {
        self.class == Class::Delivery
            && self.severity > Severity::Info
            && self.stands()
            && self.review != Decision::Dismissed
    }

    /// Whether somebody still has to decide about it.
    pub fn awaits_review(&self) -> bool {
        self.stands()
            && self.kind != Kind::Reported
            && self.severity > Severity::Info
            && (self.review == Decision::None || (self.ongoing && self.review.settles()))
    }

    /// The changes of other feeds that were merged into it.
    pub fn parts_elsewhere(&self) -> Vec<i64> {
        self.merged.iter().copied().filter(|&part| self.episodes.iter().all(|episode| episode.change != part)).collect()
    }

    /// No review lifts such a finding for later loads.
    pub fn breaks_contract(&self) -> bool {
        self.episodes.iter().any(|episode| episode.opening.kind() == Kind::RuleViolated)
    }

    /// Whether the latest load still shows it, and it matters.
    pub fn goes_on(&self) -> bool {
        self.stands() && self.ongoing && self.severity > Severity::Info
    }

    /// Widens it by a change of another feed that was merged into it.
    pub fn take_in(&mut self, part: &Self) {
        (self.first_seen, self.last_seen) = (self.first_seen.min(part.first_seen), self.last_seen.max(part.last_seen));
        (self.loads, self.rows, self.ongoing) =
            (self.loads + part.loads, self.rows + part.rows, self.ongoing || part.ongoing);
        if part.declared < self.declared {
            (self.declared, self.notice, self.notice_days_given) =
                (part.declared, part.notice.clone(), part.notice_days_given);
        }
        self.fixed_on = self.fixed_on.zip(part.fixed_on).map(|(ours, theirs)| ours.max(theirs));
        self.days_to_fix = self.fixed_on.map(|fixed_on| fixed_on.days_after(self.first_seen));
        if let Some((ours, theirs)) = self.impact.as_mut().zip(part.impact.as_ref()) {
            (ours.rows, ours.loads, ours.estimate) =
                (ours.rows + theirs.rows, ours.loads + theirs.loads, ours.estimate || theirs.estimate);
            theirs.amounts.iter().for_each(|sum| ours.add(Difference { feed: Some(part.feed.clone()), ..sum.clone() }));
        }
    }

    /// The opening finding of each distinct thing that the change is made of.
    pub fn findings(&self) -> Vec<&TrackedFinding> {
        findings_of(self.id, &self.episodes)
    }
}

/// What only foreshadowed another finding comes last, so that the change goes by its cause. Of merged changes it goes
/// by its own findings, unless those alone would not be counted.
fn findings_of(id: i64, episodes: &[Episode]) -> Vec<&TrackedFinding> {
    let mut keys = BTreeSet::new();
    let distinct = episodes.iter().filter(|episode| keys.insert(&episode.opening.key));
    let mut findings: Vec<&TrackedFinding> = distinct.map(|episode| &episode.opening).collect();
    let is_merged = episodes.iter().any(|episode| episode.change != id);
    findings.sort_by_cached_key(|finding| {
        let is_lesser = is_merged && !matches!(finding.class(), Class::Shape | Class::Meaning);
        let foreshadows = episodes.iter().any(|later| finding.claim().foreshadows(later.opening.claim()));
        (is_lesser, finding.change != Some(id), foreshadows)
    });
    findings
}

/// Each column of an episode, with the names under which a notice may speak of it.
fn subjects_of(episode: &Episode) -> Vec<Subject<'_>> {
    let finding = &episode.opening;
    let subject = |names| Subject { change: episode.change, kind: finding.kind(), names };
    let renamed = if let Claim::ColumnRenamed { to, .. } = finding.claim() { Some(to) } else { None };
    let other_names = finding.original_names.iter().chain(renamed).map(String::as_str);
    match finding.kind() {
        Kind::ColumnsSwapped | Kind::TimeShifted => finding.signal.columns().map(|name| subject(vec![name])).collect(),
        _ => vec![subject(finding.signal.columns().chain(other_names).collect())],
    }
}

fn distinct<'a>(names: impl Iterator<Item = &'a str>) -> Vec<String> {
    names.filter(|name| !name.is_empty()).collect::<BTreeSet<_>>().into_iter().map(str::to_owned).collect()
}

/// What a feed's changes are described with.
#[derive(Clone, Copy, Default)]
pub struct Terms<'a> {
    pub feed: &'a str,
    pub vendor: &'a str,
    pub notices: &'a [Notice],
    pub notice_days: i64,
    /// They give the notice period in its place.
    pub contracts: Option<&'a Contracts>,
}

impl Terms<'_> {
    /// It goes by the day before, so that a new version cannot shorten the notice for its own changes.
    fn notice_days_before(&self, change: Stamp) -> i64 {
        let Some(contracts) = self.contracts else { return self.notice_days };
        let contract = change.date().pred_opt().and_then(|day| contracts.on(day)).or(contracts.on(change.date()));
        contract.and_then(|contract| contract.notice_days).unwrap_or(0)
    }
}

impl FeedLedger {
    /// An added change stands as an episode of no load, which no replay knows of.
    fn added_episodes(&self) -> impl Iterator<Item = Episode> {
        self.acts().filter_map(|act| {
            let Act::Added { change, date, title, columns, instance } = act else { return None };
            let signal = detect::reported(title, columns);
            let finding =
                TrackedFinding::opening(EpisodeKey::of(&signal, Some(title)), columns.clone(), signal, (*date).into());
            Some(Episode { open: false, ..Episode::opening(instance, *change, &finding) })
        })
    }

    /// The change that some episodes make. They are its own, and those of the changes that were merged into it.
    fn change_of(&self, id: i64, mut episodes: Vec<Episode>, (loads, rows): (u64, u64), terms: Terms<'_>) -> Change {
        let withdrawn = episodes.iter().all(|episode| episode.withdrawn);
        episodes.retain(|episode| episode.withdrawn == withdrawn);
        episodes.iter_mut().for_each(|episode| self.settle_shift(episode));
        episodes.sort_by_key(|episode| {
            (episode.first, episode.opening.kind(), u64::MAX - episode.opening.signal.rows.unwrap_or(0))
        });
        let parts: BTreeSet<i64> = episodes.iter().map(|episode| episode.change).chain([id]).collect();
        let mut reviews: Vec<Review> = parts.iter().flat_map(|&part| self.reviews_of(part)).cloned().collect();
        if parts.len() > 1 {
            reviews.sort_by_key(|review| review.at);
            reviews.dedup_by(|a, b| (a.at, a.decision, &a.by) == (b.at, b.decision, &b.by));
        }
        let (first_seen, lead) = (episodes[0].first, findings_of(id, &episodes)[0]);
        let (kind, review) = (lead.kind(), reviews.last().map_or(Decision::None, |review| review.decision));
        let subjects: Vec<Subject<'_>> = episodes.iter().flat_map(subjects_of).collect();
        let notice_days = terms.notice_days_before(first_seen);
        let Announced { declared, notice, covers } =
            Announced::of(id, &subjects, first_seen.date(), terms.notices, notice_days);
        let days: BTreeSet<_> =
            episodes.iter().flat_map(|e| e.first.date().iter_days().take_while(|day| *day <= e.last.date())).collect();
        let excused = lead.excuse.filter(|_| episodes.iter().all(Episode::is_excused));
        let worst = episodes.iter().map(|episode| episode.severity.max(episode.opening.severity())).max();
        let ongoing = episodes.iter().any(|episode| episode.open && self.closure(&episode.instance).is_none());
        let in_force = episodes.iter().any(|episode| self.is_in_force(episode));
        // An instance that ended with the change still on leaves the last word to those after it.
        let last_seen = episodes.iter().map(|episode| episode.last).max().unwrap_or(first_seen);
        let latest = episodes.iter().filter(|episode| episode.last == last_seen);
        let fixes: Option<Vec<Stamp>> = latest.map(|episode| self.fixed_on(episode)).collect();
        let fixed_on = fixes.into_iter().flatten().max().filter(|_| !ongoing && !in_force && !withdrawn);
        let mut change = Change {
            id,
            feed: terms.feed.to_owned(),
            vendor: terms.vendor.to_owned(),
            instances: distinct(episodes.iter().map(|episode| episode.instance.as_str())),
            kind,
            class: kind.class(),
            severity: worst.filter(|_| excused.is_none()).unwrap_or(Severity::Info),
            column: lead.signal.column.clone(),
            columns: distinct(episodes.iter().flat_map(|episode| episode.opening.signal.columns())),
            summary: String::new(),
            title: String::new(),
            first_seen,
            last_seen,
            loads,
            days: days.len() as i64,
            rows,
            ongoing,
            in_force,
            fixed_on,
            days_to_fix: fixed_on.map(|fixed_on| fixed_on.days_after(first_seen)),
            withdrawn,
            review,
            reviewed_by: reviews.last().map(|review| review.by.clone()),
            confirmed: matches!(review, Decision::Accepted | Decision::Rejected)
                || ((kind.class() == Class::Shape || kind == Kind::Reported) && review == Decision::None),
            declared,
            notice_days_given: notice.map(|notice| (first_seen.date() - notice.received).num_days()),
            notice: notice.cloned(),
            covered_by: covers,
            caused_by: lead.signal.rekeyed_feed().filter(|other| *other != terms.feed).map(str::to_owned),
            excused,
            merged: Vec::new(),
            merged_into: None,
            impact: None,
            notice_days,
            entries: self.entries.iter().filter(|entry| entry.act.is_about(id)).cloned().collect(),
            reviews,
            episodes: Vec::new(),
        };
        change.episodes = episodes;
        change.summary = in_plain_words(&change);
        change.title = self.title_of(id).unwrap_or(&change.summary).clone();
        change
    }

    /// Every change of the feed, by id: withdrawn ones too, and each that was merged as it was by itself.
    pub fn changes(&self, terms: Terms<'_>) -> Vec<Change> {
        let mut by_change: BTreeMap<i64, Vec<Episode>> = BTreeMap::new();
        for episode in self.episodes.values().cloned().chain(self.added_episodes()) {
            by_change.entry(episode.change).or_default().push(episode);
        }
        let merges = self.merges();
        let mut reach = self.reach(|id| id);
        if !merges.is_empty() {
            reach.extend(self.reach(|id| merges.get(&id).copied().unwrap_or(id)));
        }
        for (part, whole) in &merges {
            let episodes = by_change.get(part).cloned().unwrap_or_default();
            by_change.entry(*whole).and_modify(|known| known.extend(episodes));
        }
        let change = |(id, episodes): (i64, Vec<Episode>)| Change {
            merged: merges.iter().filter(|(_, whole)| **whole == id).map(|(part, _)| *part).collect(),
            merged_into: merges.get(&id).copied(),
            ..self.change_of(id, episodes, reach.get(&id).copied().unwrap_or_default(), terms)
        };
        let mut changes: Vec<Change> = by_change.into_iter().map(change).collect();
        for at in 0..changes.len() {
            let link = &changes[at];
            if link.kind == Kind::LinkBroken && changes.iter().any(|other| other.has_broken(link)) {
                changes[at].caused_by.get_or_insert_with(|| terms.feed.to_owned());
            }
        }
        changes
    }
}
