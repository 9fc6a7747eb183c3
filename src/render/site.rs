//! The report's pages. Each stands alone: no script, and no request to any network.

use serde::Serialize;
use serde_json::{Value, json};

use super::{
    changes,
    chart::{Chart, Timeline, Volume},
    evidence::Evidence,
    fill,
    history::{ColumnMetrics, LoadMetrics},
    profile::kept,
    slug,
};
use crate::{
    model::{Report, Result, Role, Stamp, Verdict},
    reference::Learned,
    scorecard::Scorecard,
    track::Change,
};

const MOST_COLUMNS: usize = 200;

/// The names of the pages' files.
pub struct Names;

impl Names {
    pub fn feed(feed: &str, instance: &str) -> String {
        if instance.is_empty() {
            format!("feed-{}.html", slug(feed))
        } else {
            format!("feed-{}-{}.html", slug(feed), slug(instance))
        }
    }

    pub fn change(id: i64) -> String {
        format!("change-{id}.html")
    }

    pub fn vendor(vendor: &str) -> String {
        format!("vendor-{}.html", slug(vendor))
    }
}

#[derive(Serialize)]
pub struct FeedRow {
    report: Report,
    page: String,
    vendor: String,
    changes: usize,
    chart: Chart,
}

impl FeedRow {
    pub fn new(report: &Report, vendor: &str, changes: &[Change], chart: Chart) -> Self {
        let page = Names::feed(report.feed.as_deref().unwrap_or(""), report.instance.as_deref().unwrap_or(""));
        Self { report: report.clone(), page, vendor: vendor.to_owned(), changes: changes.len(), chart }
    }
}

/// `unwatched` has the feeds of which no load says how they stand today, each with the cause.
pub fn overview<'a>(
    feeds: &[FeedRow],
    unwatched: &[(&str, String)],
    year: &Scorecard,
    waiting: impl Iterator<Item = &'a Change>,
    now: Stamp,
) -> Result<String> {
    let vendors: Vec<Value> =
        year.vendors.iter().map(|score| json!({"score": score, "page": Names::vendor(&score.vendor)})).collect();
    let mut waiting: Vec<&Change> = waiting.collect();
    waiting.sort_by_key(|change| std::cmp::Reverse((change.severity, change.first_seen)));
    let stopped = feeds.iter().filter(|row| row.report.verdict == Verdict::Stop).count();
    fill(
        "overview.html",
        json!({"feeds": feeds, "unwatched": unwatched, "stopped": stopped, "vendors": vendors, "period": year.period(), "waiting": waiting, "now": now.date()}),
    )
}

pub fn feed(
    vendor: &str,
    instance: &str,
    loads: &[LoadMetrics],
    volumes: &[Volume],
    baseline: Option<(&Learned, Stamp)>,
    changes: &[Change],
) -> Result<String> {
    let stamps: Vec<Stamp> = loads.iter().map(|load| load.stamp).collect();
    let approved: Vec<bool> =
        stamps.iter().map(|&stamp| baseline.is_some_and(|(_, through)| stamp <= through)).collect();
    // Each column stands once, in the latest load's order, with those that are gone at the end.
    let mut columns: Vec<&ColumnMetrics> = Vec::new();
    for column in loads.iter().rev().flat_map(|load| &load.columns) {
        columns.extend(columns.iter().all(|known| known.original_name != column.original_name).then_some(column));
    }
    let card = |latest: &&ColumnMetrics| {
        let series: Vec<Option<&ColumnMetrics>> = loads
            .iter()
            .map(|load| load.columns.iter().find(|column| column.original_name == latest.original_name))
            .collect();
        let of_column = changes.iter().filter(|change| {
            change.episodes.iter().any(|episode| episode.opening.original_names.contains(&latest.original_name))
        });
        let (timeline, learned) = (
            Timeline::of(stamps.clone(), of_column.clone(), instance),
            baseline.and_then(|baseline| baseline.0.column(&latest.original_name)),
        );
        let role = learned.map(|learned| learned.role);
        let is_approved =
            |code: &str| learned.and_then(|learned| learned.codes.as_ref()).is_none_or(|codes| codes.contains(code));
        let content = match role {
            Some(Role::Measure) => timeline.range(&series, &approved),
            None | Some(Role::Code | Role::Entity) => timeline
                .shares(&series, is_approved)
                .or_else(|| timeline.range(&series, &approved).filter(|_| role.is_none())),
            _ => None,
        };
        let charts: Vec<Chart> = content.into_iter().chain(timeline.null_rate(&series, &approved)).collect();
        let withheld =
            learned.and_then(|learned| learned.withheld).map(|why| kept(Some(why)).replace("none:", "no values kept:"));
        let is_gone =
            series.last().is_some_and(Option::is_none) && loads.last().is_some_and(|load| !load.columns.is_empty());
        json!({"name": latest.name, "type": latest.column_type, "role": role, "withheld": withheld, "is_gone": is_gone, "changes": of_column.count(), "charts": charts})
    };
    let cards: Vec<Value> = columns.iter().take(MOST_COLUMNS).map(card).collect();
    let volume = Timeline::of(stamps.clone(), changes, instance).volume(volumes);
    let newest_first: Vec<&Change> = changes.iter().rev().collect();
    let latest = loads.last().map(|load| &load.report);
    fill(
        "feed.html",
        json!({"latest": latest, "vendor": vendor, "loads": loads.len(), "volume": volume, "changes": newest_first, "columns": cards, "more": columns.len() - cards.len()}),
    )
}

pub fn change(evidence: &Evidence, vendor: &str, instance: Option<&str>) -> Result<String> {
    let change = &evidence.change;
    let feed_page = instance.map_or_else(|| "index.html".to_owned(), |instance| Names::feed(&change.feed, instance));
    fill(
        "change.html",
        json!({"change": evidence, "vendor": vendor, "place": changes::place(change), "course": changes::course(change, 0), "at_stake": changes::at_stake(change), "feed_page": feed_page, "meaning": change.kind.meaning(), "advice": change.kind.advice().replace('`', "")}),
    )
}
