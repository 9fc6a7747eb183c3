//! A change, as `changes list` and the scorecard show it.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::{Decision, Declared, Episode, FeedLedger, Notice, Review, plain_words::in_plain_words};
use crate::{
    detect::TrackedFinding,
    model::{Claim, Class, Kind, Severity, Stamp},
    sketch::stats::ratio,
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
    pub first_seen: Stamp,
    pub last_seen: Stamp,
    pub loads: u64,
    pub days: i64,
    pub rows: u64,
    pub ongoing: bool,
    pub withdrawn: bool,
    pub review: Decision,
    pub reviewed_by: Option<String>,
    pub confirmed: bool,
    pub declared: Declared,
    pub notice: Option<Notice>,
    /// Days between the notice and the change; below zero if it came afterwards.
    pub notice_days_given: Option<i64>,
    /// For a broken link, the feed whose own change broke it. That act is charged there, and not a second time here.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub caused_by: Option<String>,
    #[serde(skip)]
    pub episodes: Vec<Episode>,
    #[serde(skip)]
    pub reviews: Vec<Review>,
}

impl Change {
    /// Whether the tally holds it against the vendor, as declared or not.
    pub fn counts(&self) -> bool {
        let is_real =
            matches!(self.class, Class::Shape | Class::Meaning) || (self.class == Class::Observation && self.confirmed);
        is_real && self.caused_by.is_none() && !self.withdrawn && self.review != Decision::Dismissed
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
            && !self.withdrawn
            && self.review != Decision::Dismissed
    }

    /// Whether somebody still has to decide about it.
    pub fn awaits_review(&self) -> bool {
        !self.withdrawn
            && self.severity > Severity::Info
            && (self.review == Decision::None || (self.ongoing && self.review.settles()))
    }

    /// The opening finding of each distinct thing that the change is made of.
    pub fn findings(&self) -> Vec<&TrackedFinding> {
        findings_of(&self.episodes)
    }
}

/// What only foreshadowed another finding comes last, so that the change goes by its cause.
fn findings_of(episodes: &[Episode]) -> Vec<&TrackedFinding> {
    let mut keys = BTreeSet::new();
    let distinct = episodes.iter().filter(|episode| keys.insert(&episode.opening.key));
    let mut findings: Vec<&TrackedFinding> = distinct.map(|episode| &episode.opening).collect();
    findings
        .sort_by_cached_key(|finding| episodes.iter().any(|later| finding.claim().foreshadows(later.opening.claim())));
    findings
}

/// For each of a change's columns, the names under which a notice may speak of it.
fn names_for_notices<'a>(episodes: &'a [Episode]) -> Vec<Vec<&'a str>> {
    let of_episode = |Episode { opening: finding, .. }: &'a Episode| {
        let renamed = if let Claim::ColumnRenamed { to, .. } = finding.claim() { Some(to) } else { None };
        let other_names = finding.original_names.iter().chain(renamed).map(String::as_str);
        let all: Vec<&str> = finding.signal.columns().chain(other_names).collect();
        match finding.kind() {
            Kind::ColumnsSwapped | Kind::TimeShifted => finding.signal.columns().map(|name| vec![name]).collect(),
            _ => vec![all],
        }
    };
    episodes.iter().flat_map(of_episode).collect()
}

impl FeedLedger {
    /// By change and instance, the loads that show it and their rows that do. Rows that files repeat count once.
    fn reach(&self) -> BTreeMap<i64, BTreeMap<&str, (u64, u64)>> {
        let mut reach: BTreeMap<i64, BTreeMap<&str, (u64, u64)>> = BTreeMap::new();
        for load in self.loads.values().flatten().filter(|load| !load.judgement.findings.is_empty()) {
            // By change, its rows in the load, and whether they are all new ones.
            let mut in_load: BTreeMap<i64, (u64, bool)> = BTreeMap::new();
            for finding in &load.judgement.findings {
                let Some(known) = finding.change.map(|change| in_load.entry(change).or_default()) else { continue };
                // Each code has rows of its own, and the columns of one change share theirs.
                let rows = finding.signal.rows.unwrap_or(load.rows);
                known.0 = if finding.kind() == Kind::CategoryRecoded { known.0 + rows } else { rows.max(known.0) };
                known.1 |= finding.signal.scope.is_new_rows;
            }
            let baseline = load.judgement.baseline.and_then(|id| self.baselines.with_id(id));
            let repeats_rows = baseline.is_some_and(|baseline| baseline.learned.mode.repeats_rows());
            for (change, (rows, are_new)) in in_load {
                let total = reach.entry(change).or_default().entry(&load.instance).or_default();
                let more = match load.judgement.new_rows.filter(|_| total.0 > 0) {
                    Some(new_rows) if are_new => rows.min(new_rows),
                    Some(new_rows) => (ratio(new_rows, load.rows) * rows as f64).round() as u64,
                    None if repeats_rows => rows.saturating_sub(total.1),
                    None => rows,
                };
                *total = (total.0 + 1, total.1 + more);
            }
        }
        reach
    }

    /// Every change of the feed, withdrawn ones too, by id.
    pub fn changes(&self, feed: &str, vendor: &str, notices: &[Notice], notice_days: i64) -> Vec<Change> {
        let mut by_change: BTreeMap<i64, Vec<Episode>> = BTreeMap::new();
        self.episodes.values().for_each(|episode| by_change.entry(episode.change).or_default().push(episode.clone()));
        let reach = self.reach();
        let change = |(id, mut episodes): (i64, Vec<Episode>)| {
            let withdrawn = episodes.iter().all(|episode| episode.withdrawn);
            episodes.retain(|episode| episode.withdrawn == withdrawn);
            episodes.sort_by_key(|episode| {
                (episode.first, episode.opening.kind(), u64::MAX - episode.opening.signal.rows.unwrap_or(0))
            });
            let (first, reviews) = (&episodes[0], self.reviews_of(id));
            let lead = findings_of(&episodes)[0];
            let (kind, review) = (lead.kind(), reviews.last().map_or(Decision::None, |review| review.decision));
            let last_seen = episodes.iter().map(|episode| episode.last).max().unwrap_or(first.first);
            let (declared, notice) =
                Declared::of(&names_for_notices(&episodes), first.first.date(), notices, notice_days);
            let in_instances = reach.get(&id).into_iter().flat_map(BTreeMap::values);
            let (loads, rows) = in_instances.fold((0, 0), |sum, part| (sum.0 + part.0, sum.1 + part.1));
            let days: BTreeSet<_> = episodes
                .iter()
                .flat_map(|e| e.first.date().iter_days().take_while(|day| *day <= e.last.date()))
                .collect();
            let distinct = |names: Vec<&str>| {
                names
                    .into_iter()
                    .filter(|name| !name.is_empty())
                    .collect::<BTreeSet<_>>()
                    .into_iter()
                    .map(str::to_owned)
                    .collect()
            };
            let mut change = Change {
                id,
                feed: feed.to_owned(),
                vendor: vendor.to_owned(),
                instances: distinct(episodes.iter().map(|episode| episode.instance.as_str()).collect()),
                kind,
                class: kind.class(),
                severity: episodes.iter().map(|e| e.severity.max(e.opening.severity())).max().unwrap_or(Severity::Info),
                column: lead.signal.column.clone(),
                columns: distinct(episodes.iter().flat_map(|episode| episode.opening.signal.columns()).collect()),
                summary: String::new(),
                first_seen: first.first,
                last_seen,
                loads,
                days: days.len() as i64,
                rows,
                ongoing: episodes.iter().any(|episode| episode.open),
                withdrawn,
                review,
                reviewed_by: reviews.last().map(|review| review.by.clone()),
                confirmed: matches!(review, Decision::Accepted | Decision::Rejected)
                    || (kind.class() == Class::Shape && review == Decision::None),
                declared,
                notice_days_given: notice.map(|notice| (first.first.date() - notice.received).num_days()),
                notice: notice.cloned(),
                caused_by: lead.signal.rekeyed_feed().filter(|other| *other != feed).map(str::to_owned),
                reviews: reviews.to_vec(),
                episodes: Vec::new(),
            };
            change.episodes = episodes;
            change.summary = in_plain_words(&change);
            change
        };
        let mut changes: Vec<Change> = by_change.into_iter().map(change).collect();
        for at in 0..changes.len() {
            let link = &changes[at];
            if link.kind == Kind::LinkBroken && changes.iter().any(|other| other.has_broken(link)) {
                changes[at].caused_by.get_or_insert_with(|| feed.to_owned());
            }
        }
        changes
    }
}
