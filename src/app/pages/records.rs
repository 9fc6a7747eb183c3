//! The page of notices and events, with the forms that record them.

use std::collections::BTreeSet;

use serde_json::json;

use crate::{
    app::{Context, StoredFeed, events, notices},
    model::{Kind, Parameters, Result},
    render::site::Frame,
};

pub(super) fn render(context: Context<'_>, frame: &Frame, query: &Parameters) -> Result<String> {
    let feeds = &context.config.feeds;
    let chosen = query.text("feed").or(feeds.first().filter(|_| feeds.len() == 1).map(|only| only.name.as_str()));
    let stored = chosen.map(|name| StoredFeed::open(context, context.config.feed(name)?)).transpose()?;
    let ledger = stored.as_ref().map(|stored| &stored.ledger);
    let learned =
        ledger.iter().flat_map(|ledger| ledger.baselines.iter()).flat_map(|baseline| &baseline.learned.columns);
    let changed =
        ledger.iter().flat_map(|ledger| ledger.live_episodes()).flat_map(|episode| episode.opening.signal.columns());
    let instances = ledger.iter().flat_map(|ledger| ledger.loads.keys()).filter(|name| !name.is_empty());
    let content = json!({
        "feed": chosen,
        "feeds": BTreeSet::from_iter(feeds.iter().map(|feed| [&feed.name; 2])),
        "columns": BTreeSet::from_iter(learned.map(|column| column.name.as_str()).chain(changed)),
        "instances": Vec::from_iter(instances.map(|name| [name; 2])),
        "kinds": BTreeSet::from_iter(Kind::ALL.iter().map(|kind| [kind.name(); 2])),
        "notices": notices::list(context, chosen)?,
        "events": events::list(context, chosen)?,
    });
    frame.fill("records.html", content)
}
