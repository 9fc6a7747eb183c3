//! A change's page, and the page of its rows and its SQL.

use clap::ValueEnum;
use serde_json::json;

use crate::{
    app::{SqlQuery, StoredFeed, aftermath},
    model::{Error, Parameters, Result},
    render::site::{self, ChangeRow, Frame, Names},
    repair::Dialect,
    track::{Change, Decision, Episode},
};

/// The changes that are offered for a merge: so many of the feed's that are nearest in time.
const MERGES_OFFERED: usize = 20;

pub(super) fn render(stored: &StoredFeed<'_>, all: &[Change], change: &Change, frame: &Frame) -> Result<String> {
    let (feed, first) = (stored.feed, &change.episodes[0]);
    // A change that was added may be of no instance.
    let instance = stored.ledger.loads.get_key_value(&first.instance).or(stored.ledger.loads.last_key_value());
    let feed_page = Names::feed(&feed.name, instance.map_or("", |known| known.0));
    let is_offered = |other: &&Change| other.id != change.id && other.stands() && other.review != Decision::Dismissed;
    let mut siblings: Vec<&Change> = frame.visitor.iter().flat_map(|_| all).filter(is_offered).collect();
    siblings.sort_by_key(|other| other.first_seen.days_after(change.first_seen).abs());
    siblings.truncate(MERGES_OFFERED);
    let is_silent = |gap: &Episode| stored.ledger.is_next(&gap.instance, gap.first);
    let late = change.episodes.iter().find(|episode| episode.is_lateness() && change.stands() && is_silent(episode));
    let related = (&siblings[..], late.map(|episode| episode.instance.as_str()));
    site::change(frame, &stored.evidence(change)?, (&feed.vendor.name, &feed_page), related, stored.context.today())
}

pub(super) fn repair(stored: &StoredFeed<'_>, change: &Change, frame: &Frame, query: &Parameters) -> Result<String> {
    let (feed, assessed) = (stored.feed, stored.remembered_assessment(change)?);
    let dialect = Dialect::from_str(query.text("dialect").unwrap_or("postgres"), true).map_err(Error::Invalid)?;
    let table = query.text("table").or(feed.tables.first().map(String::as_str));
    let asked = SqlQuery {
        change: change.id,
        table: table.filter(|_| assessed.obstacle().is_none()),
        dialect,
        date_column: query.text("date_column").or(feed.date_column.as_deref()),
        instance_column: query.text("instance_column").or(feed.instance_column.as_deref()),
        instance: query.text("instance"),
    };
    // The form stays, so that what is lacking can be entered.
    let (sql, lacking) = match aftermath::sql(stored.context, &asked) {
        Err(Error::Invalid(why)) => (None, Some(why)),
        sql => (Some(sql?), None),
    };
    let content = json!({
        "row": ChangeRow::of(&stored.with_impact(change.clone())?, stored.context.today()),
        "feed": feed.name, "elsewhere": change.parts_elsewhere(), "instances": Vec::from_iter(change.instances.iter().map(|name| [name; 2])),
        "cannot_be_undone": assessed.obstacle(), "sql": sql, "lacking": lacking,
        "asked": {"table": table, "dialect": dialect, "date_column": asked.date_column, "instance_column": asked.instance_column, "instance": asked.instance},
        "hits": stored.readership().map(|readership| stored.hit_by(change, &readership)),
    });
    frame.fill("repair.html", content)
}
