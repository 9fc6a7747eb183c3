//! Listing and showing changes.

use std::collections::{BTreeMap, btree_map::Entry};

use chrono::NaiveDate;

use super::{Context, Ledgers, StoredFeed};
use crate::{
    config::Feed,
    model::{Error, Kind, Result},
    render::evidence::Evidence,
    track::Change,
};

#[derive(Default)]
pub struct ChangeFilter<'a> {
    pub feed: Option<&'a str>,
    pub instance: Option<&'a str>,
    pub kind: Option<Kind>,
    /// Only those that were first seen before this day.
    pub before: Option<NaiveDate>,
    pub only_unreviewed: bool,
    /// Also those that were withdrawn, excused or merged into another.
    pub with_all: bool,
}

impl ChangeFilter<'_> {
    pub(super) fn takes(&self, change: &Change) -> bool {
        (self.with_all || change.stands())
            && (!self.only_unreviewed || change.awaits_review())
            && self.instance.is_none_or(|only| change.instances.iter().any(|instance| instance == only))
            && self.kind.is_none_or(|kind| change.kind == kind)
            && self.before.is_none_or(|day| change.first_seen.date() < day)
    }
}

fn no_such_change(id: i64) -> Error {
    Error::invalid(format!("there is no change {id}; `semdrift changes list` lists them"))
}

impl<'a> Context<'a> {
    pub(super) fn feed_of_change(self, id: i64) -> Result<&'a Feed> {
        self.config.feed(&self.store.feed_of_change(id)?.ok_or_else(|| no_such_change(id))?)
    }

    /// One change, with the feed that has it.
    pub(super) fn change(self, id: i64) -> Result<(StoredFeed<'a>, Change)> {
        let stored = StoredFeed::open(self, self.feed_of_change(id)?)?;
        stored.change(id).map(|change| (stored, change))
    }

    /// Some changes in the order of their ids as given. Each feed is read once.
    pub(super) fn changes(self, ids: &[i64]) -> Result<Vec<Change>> {
        let mut known: BTreeMap<i64, Change> = BTreeMap::new();
        for &id in ids {
            if !known.contains_key(&id) {
                let changes = StoredFeed::open(self, self.feed_of_change(id)?)?.changes()?;
                known.extend(changes.into_iter().map(|change| (change.id, change)));
            }
        }
        ids.iter().map(|id| known.get(id).cloned().ok_or_else(|| no_such_change(*id))).collect()
    }
}

pub(super) fn list(context: Context<'_>, filter: &ChangeFilter<'_>, with_impact: bool) -> Result<Vec<Change>> {
    let mut listed = Vec::new();
    for (stored, changes) in Ledgers::of(context, filter.feed)?.feeds {
        filter
            .instance
            .filter(|_| filter.feed.is_some())
            .into_iter()
            .try_for_each(|instance| stored.require_instance(instance))?;
        for change in changes.into_iter().filter(|change| filter.takes(change)) {
            listed.push(if with_impact { stored.with_impact(change)? } else { change });
        }
    }
    listed.sort_by_key(|change| (change.first_seen, change.id));
    Ok(listed)
}

pub(super) fn show(context: Context<'_>, id: i64) -> Result<Evidence> {
    let (stored, change) = context.change(id)?;
    let hits = stored.readership().map(|readership| stored.hit_by(&change, &readership));
    Ok(Evidence { hits: Some(hits.unwrap_or_default()), ..stored.evidence(&change)? })
}

pub(super) fn evidence(context: Context<'_>, changes: &[&Change]) -> Result<Vec<Evidence>> {
    let (mut feeds, mut evidence) = (BTreeMap::new(), Vec::new());
    for change in changes {
        let stored = match feeds.entry(&change.feed) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => place.insert(StoredFeed::open(context, context.config.feed(&change.feed)?)?),
        };
        evidence.push(stored.evidence(change)?);
    }
    Ok(evidence)
}

impl StoredFeed<'_> {
    pub(super) fn change(&self, id: i64) -> Result<Change> {
        self.changes()?.into_iter().find(|change| change.id == id).ok_or_else(|| no_such_change(id))
    }
}
