//! Gathering what the report's pages show. `report` writes them, and `serve` renders them on request.

use std::collections::BTreeSet;

use super::{Ledgers, StoredFeed};
use crate::{
    detect::Size,
    model::{Class, Result, Severity, Stamp},
    render::{
        self,
        chart::{Timeline, Volume},
        site::{self, FeedRow, Names},
    },
    sketch::stats::latest,
    track::Change,
};

/// A page draws this many of the latest loads.
const LOADS_DRAWN: usize = 400;
/// The overview's small charts have room for a quarter.
const LOADS_IN_OVERVIEW: usize = 90;
/// The band of expected rows begins once each weekday has been seen twice.
const LOADS_FOR_AN_EXPECTATION: usize = 14;
/// The band follows the last six weeks.
const LOADS_OF_AN_EXPECTATION: usize = 42;

enum Page<'a> {
    Overview,
    Feed(&'a StoredFeed<'a>, &'a [Change], &'a str),
    Change(&'a StoredFeed<'a>, &'a Change),
    Vendor(&'a str),
}

/// Each load's rows, with what was expected from the normal loads before it.
fn volumes(stored: &StoredFeed<'_>, instance: &str, with_expectation: bool) -> Vec<Volume> {
    let loads =
        latest(stored.ledger.loads_of(instance), if with_expectation { LOADS_DRAWN } else { LOADS_IN_OVERVIEW });
    let mut normal: Vec<(Stamp, u64)> = Vec::new();
    let point = |load: &crate::track::Load| {
        let report = stored.report_of(load);
        let size = (with_expectation && normal.len() >= LOADS_FOR_AN_EXPECTATION)
            .then(|| Size::of(latest(&normal, LOADS_OF_AN_EXPECTATION), load.stamp, load.rows))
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

impl Ledgers<'_> {
    pub fn render_all(&self, mut take: impl FnMut(&str, &str) -> Result<()>) -> Result<usize> {
        let pages = self.pages();
        pages.iter().try_for_each(|(name, page)| take(name, &self.render(page)?))?;
        Ok(pages.len())
    }

    pub fn render_named(&self, name: &str) -> Result<Option<String>> {
        self.pages().iter().find(|(known, _)| known == name).map(|(_, page)| self.render(page)).transpose()
    }

    /// Every page, with its file's name.
    fn pages(&self) -> Vec<(String, Page<'_>)> {
        let (mut pages, mut vendors) = (vec![("index.html".to_owned(), Page::Overview)], BTreeSet::new());
        for (stored, changes) in &self.feeds {
            let feed = stored.feed;
            pages.extend(
                stored
                    .ledger
                    .loads
                    .keys()
                    .map(|instance| (Names::feed(&feed.name, instance), Page::Feed(stored, changes, instance))),
            );
            pages.extend(
                changes
                    .iter()
                    .filter(|change| !change.withdrawn)
                    .map(|change| (Names::change(change.id), Page::Change(stored, change))),
            );
            if vendors.insert(Names::vendor(&feed.vendor.id)) {
                pages.push((Names::vendor(&feed.vendor.id), Page::Vendor(&feed.vendor.id)));
            }
        }
        pages
    }

    fn render(&self, page: &Page<'_>) -> Result<String> {
        let config = self.context.config;
        // The year that ends with the latest load, which is today unless the feeds have stopped.
        let newest = || {
            let of_instances = self.feeds.iter().flat_map(|(stored, _)| {
                stored
                    .ledger
                    .loads
                    .keys()
                    .filter_map(|instance| stored.ledger.loads_up_to(instance, stored.horizon()).last())
            });
            of_instances.map(|load| load.stamp.date()).max().unwrap_or_else(|| config.day_of(self.context.now))
        };
        let year = || self.scorecard(config.quarter_of(newest()), 4);
        let shown = |changes: &[Change], instance: &str| -> Vec<Change> {
            changes
                .iter()
                .filter(|change| change.stands() && change.episodes.iter().any(|episode| episode.instance == instance))
                .cloned()
                .collect()
        };
        match page {
            Page::Overview => {
                let (mut rows, mut unwatched) = (Vec::new(), Vec::new());
                for (stored, changes) in &self.feeds {
                    let reports = stored.latest_reports();
                    let no_loads = || stored.ledger.loads.is_empty().then(|| "it has no loads yet".to_owned());
                    unwatched.extend(
                        stored.recorded_trouble()?.or_else(no_loads).map(|why| (stored.feed.name.as_str(), why)),
                    );
                    for instance in stored.ledger.loads.keys() {
                        let of_instance =
                            reports.iter().filter(|report| report.instance.as_deref().unwrap_or("") == instance);
                        let (changes, points) = (shown(changes, instance), volumes(stored, instance, false));
                        let chart = Timeline::of(points.iter().map(|point| point.stamp).collect(), &changes, instance)
                            .volume(&points);
                        rows.extend(
                            of_instance
                                .max_by_key(|report| report.verdict)
                                .map(|report| FeedRow::new(report, &stored.feed.vendor.name, &changes, chart)),
                        );
                    }
                }
                site::overview(
                    &rows,
                    &unwatched,
                    &year(),
                    self.changes().filter(|change| change.awaits_review()),
                    Stamp::local(self.context.now, config.timezone),
                )
            }
            Page::Feed(stored, changes, instance) => {
                let loads = latest(stored.ledger.loads_of(instance), LOADS_DRAWN);
                let metrics = stored.metrics_of(loads)?;
                let baseline =
                    stored.ledger.latest_baseline(instance).map(|baseline| (&baseline.learned, baseline.through));
                site::feed(
                    &stored.feed.vendor.name,
                    instance,
                    &metrics,
                    &volumes(stored, instance, true),
                    baseline,
                    &shown(changes, instance),
                )
            }
            Page::Change(stored, change) => {
                // A change that was added may be of no instance.
                let own = stored.ledger.loads.get_key_value(&change.episodes[0].instance);
                let instance = own.or(stored.ledger.loads.last_key_value()).map(|known| known.0.as_str());
                site::change(&stored.evidence(change)?, &stored.feed.vendor.name, instance)
            }
            Page::Vendor(vendor) => render::scorecard::html(
                &self.scorecard_in_full(config.quarter_of(newest()), 4, Some(vendor))?.only(vendor),
            ),
        }
    }
}
