//! The page of a feed, or of one of its instances.

use std::{collections::HashMap, sync::Arc};

use chrono::NaiveDate;
use serde::Serialize;
use serde_json::Value;

use super::{ChangeRow, Frame, Names};
use crate::{
    model::{ColumnType, Result, Role, Stamp},
    reference::Learned,
    render::{
        chart::{Chart, Timeline, Volume},
        history::ColumnMetrics,
        profile::kept,
    },
    track::Change,
};

/// Each chart has a readout and a table for every load, so more columns would make a page heavy.
const COLUMNS_ON_A_PAGE: usize = 12;
/// The inbox has the older ones.
const CHANGES_LISTED: usize = 30;

pub struct FeedPage<'a> {
    pub feed: &'a str,
    pub instance: &'a str,
    /// What its tile on the overview says, and more of the kind.
    pub facts: Value,
    pub volumes: Vec<Volume>,
    /// For each of those loads, its columns.
    pub metrics: Vec<Arc<[ColumnMetrics]>>,
    pub learned: Option<&'a Learned>,
    pub approved_through: Option<Stamp>,
    /// Oldest first.
    pub changes: Vec<&'a Change>,
    pub today: NaiveDate,
}

/// One column through the loads.
struct Series<'a> {
    latest: &'a ColumnMetrics,
    loads: Vec<Option<&'a ColumnMetrics>>,
    changes: Vec<&'a Change>,
}

#[derive(Serialize)]
struct Card<'a> {
    name: &'a str,
    #[serde(rename = "type")]
    column_type: ColumnType,
    role: Option<Role>,
    withheld: Option<String>,
    is_gone: bool,
    charts: Vec<Chart>,
}

#[derive(Serialize)]
struct Content<'a> {
    feed: &'a Value,
    volume: Option<Chart>,
    changes: Vec<ChangeRow<'a>>,
    more_changes: usize,
    columns: Vec<Card<'a>>,
    /// Where there are several pages, each column with the link to it.
    index: Vec<(&'a str, String)>,
}

impl FeedPage<'_> {
    /// Each column once: those with changes first, then in the latest load's order, and last those that are gone.
    fn columns(&self) -> Vec<Series<'_>> {
        let (mut columns, mut positions) = (Vec::<Series<'_>>::new(), HashMap::<&str, usize>::new());
        for (load, metrics) in self.metrics.iter().enumerate().rev() {
            for latest in metrics.iter() {
                let at = *positions.entry(&latest.original_name).or_insert_with(|| {
                    let is_of_it = |change: &&Change| {
                        change
                            .episodes
                            .iter()
                            .any(|episode| episode.opening.original_names.contains(&latest.original_name))
                    };
                    let changes = self.changes.iter().copied().filter(is_of_it).collect();
                    columns.push(Series { latest, loads: vec![None; self.metrics.len()], changes });
                    columns.len() - 1
                });
                columns[at].loads[load] = Some(latest);
            }
        }
        columns.sort_by_key(|column| column.changes.is_empty());
        columns
    }

    pub fn pages(&self) -> usize {
        self.columns().len().div_ceil(COLUMNS_ON_A_PAGE).max(1)
    }

    fn stamps(&self) -> Vec<Stamp> {
        self.volumes.iter().map(|load| load.stamp).collect()
    }

    fn card<'a>(&self, Series { latest, loads, changes }: &Series<'a>) -> Card<'a> {
        let approved: Vec<bool> = self.volumes.iter().map(|load| Some(load.stamp) <= self.approved_through).collect();
        let timeline = Timeline::of(self.stamps(), changes.iter().copied(), self.instance);
        let learned = self.learned.and_then(|learned| learned.column(&latest.original_name));
        let role = learned.map(|learned| learned.role);
        let is_approved =
            |code: &str| learned.and_then(|learned| learned.codes.as_ref()).is_none_or(|codes| codes.contains(code));
        let findings = changes.iter().rev().flat_map(|change| change.findings()).map(|finding| finding.describe());
        let changed: Vec<String> = findings.flat_map(|finding| [finding.from, finding.to]).flatten().collect();
        let content = match role {
            Some(Role::Measure) => timeline.range(loads, &approved),
            None | Some(Role::Code | Role::Entity) => timeline
                .shares(loads, &changed, is_approved)
                .or_else(|| timeline.range(loads, &approved).filter(|_| role.is_none())),
            _ => None,
        };
        Card {
            name: &latest.name,
            column_type: latest.column_type,
            role,
            withheld: learned
                .and_then(|learned| learned.withheld)
                .map(|why| kept(Some(why)).replace("none:", "no values kept:")),
            is_gone: loads.last().is_some_and(Option::is_none)
                && self.metrics.last().is_some_and(|load| !load.is_empty()),
            charts: content.into_iter().chain(timeline.null_rate(loads, &approved)).collect(),
        }
    }

    /// Pages count from 1.
    pub fn render(&self, frame: &Frame, page: usize) -> Result<String> {
        let columns = self.columns();
        let link = |at: usize| {
            format!(
                "{}#column-{}",
                Names::columns(self.feed, self.instance, 1 + at / COLUMNS_ON_A_PAGE),
                1 + at % COLUMNS_ON_A_PAGE
            )
        };
        let index = columns.iter().enumerate().map(|(at, column)| (column.latest.name.as_str(), link(at)));
        let timeline = Timeline::of(self.stamps(), self.changes.iter().copied(), self.instance);
        let content = Content {
            feed: &self.facts,
            volume: (!self.volumes.is_empty()).then(|| timeline.volume(&self.volumes)),
            changes: self
                .changes
                .iter()
                .rev()
                .take(CHANGES_LISTED)
                .map(|change| ChangeRow::of(change, self.today))
                .collect(),
            more_changes: self.changes.len().saturating_sub(CHANGES_LISTED),
            columns: columns
                .iter()
                .skip((page - 1) * COLUMNS_ON_A_PAGE)
                .take(COLUMNS_ON_A_PAGE)
                .map(|column| self.card(column))
                .collect(),
            index: index.filter(|_| columns.len() > COLUMNS_ON_A_PAGE).collect(),
        };
        frame.fill("feed.html", content)
    }
}
