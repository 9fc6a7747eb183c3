//! What is shown of a feed: its tile on the overview, and its page.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::json;

use crate::{
    app::StoredFeed,
    detect::Size,
    model::{Class, Finding, Report, Result, Severity, Stamp},
    render::{
        chart::Volume,
        site::{Condition, FeedPage, Names},
    },
    sketch::stats::latest,
    source::glance_at_folder,
    track::{Change, Decision, Load},
};

/// A page draws this many of the latest loads.
const LOADS_DRAWN: usize = 400;
/// The band of expected rows begins once each weekday has been seen twice.
const LOADS_FOR_AN_EXPECTATION: usize = 14;
/// The band follows the last six weeks.
const LOADS_OF_AN_EXPECTATION: usize = 42;

/// What holds for all instances of a feed.
pub(super) struct FeedFacts {
    trouble: Option<String>,
    /// By instance.
    reports: BTreeMap<String, Vec<Report>>,
    latest_instance: String,
    pub remarks: Vec<String>,
}

/// One instance, or a feed that has none.
#[derive(Serialize)]
pub(super) struct Tile<'a> {
    pub name: &'a str,
    pub instance: &'a str,
    vendor: &'a str,
    pub page: String,
    pub is_trial: bool,
    /// No more loads are expected, and a later instance has taken over.
    pub is_finished: bool,
    pub condition: Condition,
    /// The latest load's date and rows.
    latest: Option<(Stamp, u64)>,
    changes: usize,
}

/// Each load's rows, with what was expected from the normal loads before it.
fn volumes(stored: &StoredFeed<'_>, loads: &[Load]) -> Vec<Volume> {
    let mut normal: Vec<(Stamp, u64)> = Vec::new();
    let point = |load: &Load| {
        let size = (normal.len() >= LOADS_FOR_AN_EXPECTATION)
            .then(|| Size::of(latest(&normal, LOADS_OF_AN_EXPECTATION), load.stamp, load.rows))
            .flatten();
        let is_faulty =
            |finding: &Finding| finding.kind.class() == Class::Delivery && finding.severity > Severity::Info;
        if !load.has_delivery_fault() || !stored.report_of(load).findings.iter().any(is_faulty) {
            normal.push((load.stamp, load.rows));
        }
        let expected = size.map(|size| (size.expected / size.tolerance.exp(), size.expected * size.tolerance.exp()));
        Volume { stamp: load.stamp, rows: load.rows, expected }
    };
    loads.iter().map(point).collect()
}

pub(super) fn changes_of<'a>(changes: &'a [Change], instance: &str) -> Vec<&'a Change> {
    changes
        .iter()
        .filter(|change| change.stands() && change.episodes.iter().any(|episode| episode.instance == instance))
        .collect()
}

impl StoredFeed<'_> {
    /// A feed with no loads is shown too.
    pub(super) fn instances_shown(&self) -> Vec<&str> {
        self.ledger.loads.keys().map(String::as_str).chain(self.ledger.loads.is_empty().then_some("")).collect()
    }

    pub(super) fn feed_facts(&self) -> Result<FeedFacts> {
        let mut reports: BTreeMap<String, Vec<Report>> = BTreeMap::new();
        for report in self.latest_reports() {
            reports.entry(report.instance.clone().unwrap_or_default()).or_default().push(report);
        }
        let trouble = self.trouble_by(glance_at_folder)?;
        let latest = self.ledger.loads.values().filter_map(|loads| loads.last()).max_by_key(|load| load.stamp);
        let latest_instance = latest.map(|load| load.instance.clone()).unwrap_or_default();
        let unjudged = self.unjudged()?.into_iter().map(|load| load.text).filter(|text| Some(text) != trouble.as_ref());
        Ok(FeedFacts {
            remarks: self.standing_remarks()?.into_iter().chain(unjudged).collect(),
            trouble,
            reports,
            latest_instance,
        })
    }

    pub(super) fn tile<'a>(&'a self, facts: &FeedFacts, changes: &[Change], instance: &'a str) -> Tile<'a> {
        let (feed, today) = (self.feed, self.context.today());
        let reports = Vec::from_iter(facts.reports.get(instance).into_iter().flatten());
        let has_baseline = self.ledger.own_or_lent_baseline(instance, &feed.lending).is_some();
        // The instance with the latest load stands for its feed, even when it is over.
        let is_finished = self.is_finished(instance, today.into()) && instance != facts.latest_instance;
        let last = self.ledger.loads_up_to(instance, self.horizon()).last().or(self.ledger.loads_of(instance).last());
        let is_given_up = |change: &&Change| {
            let mut gaps =
                change.episodes.iter().filter(|episode| episode.is_lateness() && episode.instance == instance);
            change.stands()
                && change.review == Decision::Accepted
                && gaps.any(|gap| last.is_some_and(|last| last.stamp < gap.first))
        };
        let trouble = facts.trouble.as_deref().filter(|_| !is_finished);
        let condition = Condition::of(&reports, trouble, has_baseline, changes, today);
        Tile {
            name: &feed.name,
            instance,
            vendor: &feed.vendor.name,
            page: Names::feed(&feed.name, instance),
            is_trial: feed.is_trial,
            is_finished,
            condition: condition.given_up_by(changes.iter().find(is_given_up)),
            latest: last.map(|load| (load.stamp, load.rows)),
            changes: changes_of(changes, instance).len(),
        }
    }
}

pub(super) fn page<'a>(
    stored: &'a StoredFeed<'a>,
    facts: &FeedFacts,
    changes: &'a [Change],
    instance: &'a str,
) -> Result<FeedPage<'a>> {
    let (feed, ledger) = (stored.feed, &stored.ledger);
    // One load that is dated years ahead would squeeze all the others into a corner.
    let all = ledger.loads_of(instance);
    let loads = latest(&all[..all.partition_point(|load| !ledger.is_misdated(load))], LOADS_DRAWN);
    let mut shown = changes_of(changes, instance);
    shown.sort_by_key(|change| change.first_seen);
    let approved_through = ledger.latest_baseline(instance).map(|baseline| baseline.through);
    let mut tile = json!(stored.tile(facts, changes, instance));
    tile["loads"] = all.len().into();
    tile["remarks"] = json!(facts.remarks);
    tile["approved_through"] = json!(approved_through);
    tile["like"] = json!(stored.lender_of(instance).filter(|_| approved_through.is_none()));
    tile["vendor_page"] = Names::vendor(&feed.vendor.id).into();
    Ok(FeedPage {
        feed: &feed.name,
        instance,
        facts: tile,
        volumes: volumes(stored, loads),
        metrics: stored.remembered_metrics(loads)?,
        learned: ledger.own_or_lent_baseline(instance, &feed.lending).map(|baseline| &baseline.learned),
        approved_through,
        changes: shown,
        today: stored.context.today(),
    })
}
