//! The first page: what needs attention, every feed, and every vendor.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::{Value, json};

use super::{
    feed::{Tile, changes_of},
    inbox::worst_first,
};
use crate::{
    app::Ledgers,
    model::{Result, wording::list},
    render::{
        chart::{Chart, Timeline, Volume},
        site::{ChangeRow, Concern, Frame, Names, State},
    },
    scorecard::VendorScore,
    sketch::stats::latest,
    track::{Change, Load},
};

/// The small charts have room for a quarter.
const LOADS_SKETCHED: usize = 90;
/// Nobody looks at more small charts than this. The feeds after them, which stand best, have none.
const MOST_SKETCHES: usize = 60;
/// The others are marked on their feeds.
const CONCERNS_SHOWN: usize = 25;
const INSTANCES_NAMED: usize = 3;
/// The inbox has the others.
const CHANGES_SHOWN: usize = 5;

#[derive(Serialize)]
struct Overview<'a> {
    tiles: Vec<(Tile<'a>, Option<Chart>)>,
    /// Those that are over, and of which nothing is to be said.
    finished: Vec<Tile<'a>>,
    attention: Vec<Value>,
    /// Each with its feed.
    remarks: Vec<(&'a str, String)>,
    worst: Vec<ChangeRow<'a>>,
    summary: Value,
}

/// What is worse than a warning, worst first. Instances that share a cause have one line.
fn attention<'a>(
    tiles: impl Iterator<Item = &'a Tile<'a>>,
) -> BTreeMap<(State, &'a str, &'a Concern), Vec<&'a Tile<'a>>> {
    let mut lines: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for tile in tiles {
        for concern in tile.condition.concerns.iter().filter(|concern| concern.state < State::Warn) {
            lines.entry((concern.state, tile.name, concern)).or_default().push(tile);
        }
    }
    lines
}

pub(super) fn render(ledgers: &Ledgers<'_>, frame: &Frame) -> Result<String> {
    let (context, today) = (ledgers.context, ledgers.context.today());
    let (mut tiles, mut finished, mut remarks) = (Vec::new(), Vec::new(), Vec::new());
    for (stored, changes) in &ledgers.feeds {
        let facts = stored.feed_facts()?;
        for instance in stored.instances_shown() {
            match stored.tile(&facts, changes, instance) {
                tile if tile.is_finished && tile.condition.states[0] >= State::Closed => finished.push(tile),
                tile => tiles.push((tile, stored.ledger.loads_up_to(instance, stored.horizon()), changes, instance)),
            }
        }
        remarks.extend(facts.remarks.into_iter().map(|remark| (stored.feed.name.as_str(), remark)));
    }
    tiles.sort_by_key(|tile| tile.0.condition.states[0]);
    let having = |states: &[State]| {
        tiles.iter().filter(|tile| tile.0.condition.states.iter().any(|state| states.contains(state))).count()
    };
    let mut waiting: Vec<&Change> = ledgers.changes().filter(|change| change.awaits_review()).collect();
    waiting.sort_by_key(|change| worst_first(change));
    let year = ledgers.last_year();
    let vendor = |score: &VendorScore| {
        json!({
            "name": score.name, "page": Names::vendor(&score.vendor), "confirmed": score.confirmed_undeclared,
            "unreviewed": score.undeclared - score.confirmed_undeclared, "days_to_renewal": score.days_to_renewal,
            "share_of_undeclared": score.share_of_undeclared, "share_of_rows": score.share_of_rows,
        })
    };
    let mut summary = json!({
        "today": today, "feeds": ledgers.feeds.len(), "waiting": waiting.len(), "stopped": having(&[State::Stop]),
        "late": having(&[State::Late]), "unwatched": having(&[State::NotWatched, State::NoLoads, State::NoBaseline]),
        "unsent": context.store.unsent()?.len(), "period": year.period(), "vendors": Vec::from_iter(year.vendors.iter().map(vendor)),
    });
    let lines = attention(tiles.iter().map(|tile| &tile.0));
    summary["more_concerns"] = lines.len().saturating_sub(CONCERNS_SHOWN).into();
    let urgent = BTreeSet::from_iter(lines.keys().take(CONCERNS_SHOWN).filter_map(|line| line.2.change));
    let attention = Vec::from_iter(lines.into_iter().take(CONCERNS_SHOWN).map(|((_, name, concern), tiles)| {
        // Without an instance, the link to an approval is for all of them.
        let Tile { instance, page, is_trial, .. } = tiles[0];
        let feed = json!({"name": name, "instance": Some(instance).filter(|_| tiles.len() == 1), "page": page, "is_trial": is_trial});
        json!({"feed": feed, "concern": concern, "instances": list(tiles.iter().map(|tile| tile.instance), INSTANCES_NAMED)})
    }));
    waiting.retain(|change| !urgent.contains(&change.id));
    summary["also_waiting"] = waiting.len().into();
    let sketch = |loads: &[Load], changes: &[Change], instance: &str| {
        let point = |load: &Load| Volume { stamp: load.stamp, rows: load.rows, expected: None };
        let points: Vec<Volume> = latest(loads, LOADS_SKETCHED).iter().map(point).collect();
        let timeline =
            Timeline::of(points.iter().map(|point| point.stamp).collect(), changes_of(changes, instance), instance);
        timeline.sketch_of_volume(&points)
    };
    let tiles = tiles.into_iter().enumerate().map(|(at, (tile, loads, changes, instance))| {
        (tile, (at < MOST_SKETCHES && !loads.is_empty()).then(|| sketch(loads, changes, instance)))
    });
    let worst = waiting.iter().take(CHANGES_SHOWN).map(|change| ChangeRow::of(change, today)).collect();
    frame.fill("overview.html", Overview { tiles: tiles.collect(), finished, attention, remarks, worst, summary })
}
