//! What an approval would make of some loads, before anybody gives it.

use serde_json::{Value, json};

use crate::{
    app::{Approval, LoadRange, StoredFeed},
    model::{Parameters, Result, Severity},
    reference::LearnedColumn,
    render::{
        baseline::{blind_spot, normal},
        site::{ChangeRow, Frame, Names},
    },
    track::{Baseline, Change, Episode},
};

/// Planting faults is slow, so it is done for this many instances. Another's is shown when it is chosen alone.
const INSTANCES_TRIED: usize = 3;
const COLUMNS_OF_A_SPOT: usize = 20;

fn sight(stored: &StoredFeed<'_>, baseline: &Baseline) -> Result<Value> {
    let mut learned = baseline.learned.clone();
    learned.apply(&stored.feed.rules);
    let column = |column: &LearnedColumn| json!({"name": column.name, "type": column.column_type, "role": column.role, "nullable": column.nullable, "withheld": column.withheld, "normal": normal(column)});
    let spots = stored.with_trials(baseline, |trials| trials.blind_spots())?;
    Ok(json!({
        "mode": learned.mode, "key": learned.key, "columns": Vec::from_iter(learned.columns.iter().map(column)),
        "relations": Vec::from_iter(learned.relations.iter().map(ToString::to_string)), "controls": learned.controls.described(),
        "blind_spots": Vec::from_iter(spots.iter().map(|spot| blind_spot(spot, COLUMNS_OF_A_SPOT))),
    }))
}

pub(super) fn render(stored: &StoredFeed<'_>, frame: &Frame, query: &Parameters) -> Result<String> {
    let range = LoadRange::of(query)?;
    range.instance.iter().try_for_each(|instance| stored.require_instance(instance))?;
    let proposed = stored.proposed(std::slice::from_ref(&range))?;
    let (mut previews, changes) = (Vec::new(), stored.changes()?);
    for (at, (approval, baseline)) in proposed.iter().enumerate() {
        let tried = baseline.as_ref().filter(|_| at < INSTANCES_TRIED);
        let is_among = |episode: &Episode| {
            let is_its = episode.instance == approval.instance.as_deref().unwrap_or_default();
            is_its
                && baseline
                    .iter()
                    .flat_map(|baseline| &baseline.loads)
                    .any(|load| (episode.first..=episode.last).contains(&load.1))
        };
        let is_unwanted =
            |change: &&Change| change.counts() && change.severity > Severity::Info && !change.review.settles();
        let unwanted = changes.iter().filter(is_unwanted).filter(|change| change.episodes.iter().any(is_among));
        let unwanted = Vec::from_iter(unwanted.map(|change| ChangeRow::of(change, stored.context.today())));
        previews.push(json!({"approval": approval, "unwanted": unwanted, "sight": tried.map(|baseline| sight(stored, baseline)).transpose()?}));
    }
    // The approval ends at the last load that was shown, so one that comes meanwhile is not approved unseen.
    let through = proposed.iter().filter_map(|(Approval { to, .. }, _)| *to).max();
    let (feed, instances) = (&stored.feed.name, stored.instances_shown());
    let instance = range.instance.as_deref().filter(|name| instances.contains(name)).or(instances.last().copied());
    let mut versions = stored.context.store.versions(feed)?;
    versions.retain(|version| {
        version.change.is_none() && range.instance.as_ref().is_none_or(|only| *only == version.instance)
    });
    let content = json!({
        "feed": feed, "feed_page": Names::feed(feed, instance.unwrap_or_default()),
        "instances": Vec::from_iter(instances.iter().filter(|name| !name.is_empty()).map(|name| [name; 2])),
        "asked": {"from": range.from, "to": range.to, "instance": range.instance},
        "previews": previews, "through": through, "current": versions.last(),
    });
    frame.fill("approval.html", content)
}
