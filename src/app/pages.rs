//! Gathering what the report's pages show. `report` writes them, and `serve` renders them on request.

use super::{Desk, survey::Survey};
use crate::{
    detect::Size,
    model::{Class, Report, Result, Severity, Stamp},
    render::{
        self,
        chart::{Timeline, Volume},
        history::LoadMetrics,
        site::{self, FeedRow, Names},
    },
    sketch::stats::latest,
    track::Change,
};

/// A page draws this many of the latest loads.
const LOADS_DRAWN: usize = 400;

pub enum Page<'a> {
    Overview,
    Feed(&'a Desk<'a>, &'a [Change], &'a str),
    Change(&'a Desk<'a>, &'a Change),
    Vendor(&'a str),
}

/// Each load's rows, with what was expected from the normal loads before it.
fn volumes(desk: &Desk<'_>, instance: &str, with_expectation: bool) -> Vec<Volume> {
    let loads = latest(desk.ledger.loads_of(instance), if with_expectation { LOADS_DRAWN } else { 90 });
    let mut normal: Vec<(Stamp, u64)> = Vec::new();
    let point = |load: &crate::track::Load| {
        let report = desk.ledger.report(&desk.feed.name, load);
        let size = (with_expectation && normal.len() >= 14)
            .then(|| Size::of(latest(&normal, 42), load.stamp, load.rows))
            .flatten();
        let is_faulty = |finding: &crate::model::Finding| {
            finding.kind.class() == Class::Delivery && finding.severity > Severity::Info
        };
        if !report.findings.iter().any(is_faulty) {
            normal.push((load.stamp, load.rows));
        }
        let expected = size.map(|size| (size.expected / size.tolerance.exp(), size.expected * size.tolerance.exp()));
        Volume { stamp: load.stamp, rows: load.rows, expected }
    };
    loads.iter().map(point).collect()
}

impl Survey<'_> {
    /// Every page, with its file's name.
    pub fn pages(&self) -> Vec<(String, Page<'_>)> {
        let mut pages = vec![("index.html".to_owned(), Page::Overview)];
        for (desk, changes) in &self.feeds {
            let feed = desk.feed;
            pages.extend(
                desk.ledger
                    .loads
                    .keys()
                    .map(|instance| (Names::feed(&feed.name, instance), Page::Feed(desk, changes, instance))),
            );
            pages.extend(
                changes
                    .iter()
                    .filter(|change| !change.withdrawn)
                    .map(|change| (Names::change(change.id), Page::Change(desk, change))),
            );
            if pages.iter().all(|page| page.0 != Names::vendor(&feed.vendor.id)) {
                pages.push((Names::vendor(&feed.vendor.id), Page::Vendor(&feed.vendor.id)));
            }
        }
        pages
    }

    pub fn render(&self, page: &Page<'_>) -> Result<String> {
        let config = self.context.config;
        // The year that ends with the latest load, which is today unless the feeds have stopped.
        let newest = self
            .feeds
            .iter()
            .flat_map(|(desk, _)| desk.ledger.loads.values())
            .filter_map(|loads| loads.last())
            .map(|load| load.stamp.date())
            .max();
        let year = || self.scorecard(config.quarter_of(newest.unwrap_or_else(|| config.day_of(self.context.now))), 4);
        let shown = |changes: &[Change], instance: &str| -> Vec<Change> {
            changes
                .iter()
                .filter(|change| {
                    !change.withdrawn && change.episodes.iter().any(|episode| episode.instance == instance)
                })
                .cloned()
                .collect()
        };
        match page {
            Page::Overview => {
                let mut rows = Vec::new();
                for (desk, changes) in &self.feeds {
                    let reports = desk.latest_reports();
                    for instance in desk.ledger.loads.keys() {
                        let own = reports.iter().filter(|report| report.instance.as_deref().unwrap_or("") == instance);
                        let (changes, points) = (shown(changes, instance), volumes(desk, instance, false));
                        let chart = Timeline::of(points.iter().map(|point| point.stamp).collect(), &changes, instance)
                            .volume(&points);
                        rows.extend(
                            own.max_by_key(|report| report.verdict)
                                .map(|report| FeedRow::new(report, &desk.feed.vendor.name, &changes, chart)),
                        );
                    }
                }
                site::overview(
                    &rows,
                    &year(),
                    self.changes().filter(|change| change.awaits_review()),
                    Stamp::local(self.context.now, config.timezone),
                )
            }
            Page::Feed(desk, changes, instance) => {
                let loads = latest(desk.ledger.loads_of(instance), LOADS_DRAWN);
                let metrics = desk.visit_loads(loads, LoadMetrics::of)?;
                let baseline =
                    desk.ledger.latest_baseline(instance).map(|baseline| (&baseline.learned, baseline.through));
                site::feed(
                    &desk.feed.vendor.name,
                    instance,
                    &metrics,
                    &volumes(desk, instance, true),
                    baseline,
                    &shown(changes, instance),
                )
            }
            Page::Change(desk, change) => site::change(&desk.evidence(change)?, &desk.feed.vendor.name),
            Page::Vendor(vendor) => render::scorecard::html(&year().only(vendor)),
        }
    }

    pub fn metrics(&self) -> Result<String> {
        let reports: Vec<Report> = self.feeds.iter().flat_map(|(desk, _)| desk.latest_reports()).collect();
        let store = self.context.store;
        let card = self.scorecard(self.context.config.quarter_of(self.context.config.day_of(self.context.now)), 1);
        Ok(render::metrics::prometheus(
            &reports,
            &self.changes().collect::<Vec<_>>(),
            &card,
            store.unsent()?.len(),
            store.setting(super::LAST_PASS)?,
        ))
    }
}
