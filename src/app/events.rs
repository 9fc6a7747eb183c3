//! Recording, withdrawing and listing our own events. Each judges the loads from its start again.

use serde::Serialize;

use super::{App, Context, Ledgers, StoredFeed, notices::warn_of_slips, stored_feed::judging, update::Post};
use crate::{
    detect::Excuse,
    model::{Error, Result},
    track::{Act, Change, Event},
};

#[derive(Serialize)]
pub struct RecordedEvent {
    #[serde(flatten)]
    pub event: Event,
    pub feed: String,
    pub by: String,
    pub withdrawn_by: Option<String>,
    /// The changes that it excuses.
    pub excuses: Vec<i64>,
}

impl StoredFeed<'_> {
    fn events(&self, changes: &[Change]) -> Vec<RecordedEvent> {
        let recorded = |(event, by, withdrawn_by): (&Event, &str, Option<&str>)| {
            let excused =
                changes.iter().filter(|change| !change.withdrawn && change.excused == Some(Excuse::Event(event.id)));
            RecordedEvent {
                event: event.clone(),
                feed: self.feed.name.clone(),
                by: by.to_owned(),
                withdrawn_by: withdrawn_by.map(str::to_owned),
                excuses: excused.map(|change| change.id).collect(),
            }
        };
        self.ledger.events().map(recorded).collect()
    }

    /// Puts the recording or the withdrawal of an event on record.
    fn enter_about(&mut self, event: &Event, act: Act, by: &str) -> Result<()> {
        let entry = self.entry(act, by);
        let judge = |stored: &mut Self| {
            stored.ledger.entries.push(entry.clone());
            let instances = stored.ledger.loads.keys().filter(|instance| event.is_of(instance));
            let starts: Vec<_> = instances.map(|instance| (instance.clone(), event.from.into())).collect();
            Ok(((), stored.ledger.replay(&starts, &judging(stored.feed, &stored.profiles))?))
        };
        self.edit(judge, |stored, (), news| {
            stored.context.store.add_entry(stored.name, &entry)?;
            stored.tell(news)
        })
    }
}

fn find(context: Context<'_>, feed: Option<&str>, id: i64) -> Result<RecordedEvent> {
    let known = list(context, feed)?.into_iter().find(|known| known.event.id == id);
    known.ok_or_else(|| Error::invalid(format!("there is no event {id}; `semdrift event list` lists them")))
}

/// The event's id is given here.
pub(super) fn add(app: &App, feed: &str, event: Event, by: &str) -> Result<RecordedEvent> {
    let feed = app.config.feed(feed)?;
    if event.to < event.from {
        return Err(Error::invalid(format!("the event would end on {}, before it starts on {}", event.to, event.from)));
    }
    app.making_store(|context| {
        // Its id is taken before the replay and stored after it.
        let _turn = context.turn_at("events", "")?;
        let event = Event { id: context.store.next_event()?, ..event };
        let added = context.update_and_send(feed, Post::News, |stored| {
            event.instance.iter().try_for_each(|instance| stored.require_instance(instance))?;
            warn_of_slips(stored, &event.columns);
            stored.enter_about(&event, Act::Event(event.clone()), by)
        });
        added?.warn_if_unsent();
        find(context, Some(&feed.name), event.id)
    })
}

pub(super) fn withdraw(context: Context<'_>, id: i64, by: &str) -> Result<RecordedEvent> {
    let RecordedEvent { event, feed, withdrawn_by, .. } = find(context, None, id)?;
    if withdrawn_by.is_none() {
        let withdrawal =
            |stored: &mut StoredFeed<'_>| stored.enter_about(&event, Act::EventWithdrawn { event: id }, by);
        context.update_and_send(context.config.feed(&feed)?, Post::News, withdrawal)?.warn_if_unsent();
    }
    find(context, Some(&feed), id)
}

pub(super) fn list(context: Context<'_>, feed: Option<&str>) -> Result<Vec<RecordedEvent>> {
    let ledgers = Ledgers::of(context, feed)?;
    let mut events: Vec<RecordedEvent> =
        ledgers.feeds.iter().flat_map(|(stored, changes)| stored.events(changes)).collect();
    events.sort_by_key(|known| known.event.id);
    Ok(events)
}
