//! Posting to the outbox, and draining it. A crash may repeat a message, with the same id, and never loses one.

use std::{collections::BTreeSet, panic::resume_unwind, thread, time::Duration};

use chrono::{DateTime, Utc};
use lettre::message::Mailbox;
use serde::Serialize;
use sha2::{Digest, Sha256};

use super::{
    DESTINATIONS, Heading, courier_for, mail, openlineage,
    queue::{self, Queue},
    server_of,
};
use crate::{
    config::{Config, Feed},
    model::{Report, Result},
    profile::{Profile, hex},
    render::{Mail, alert::Alert, openlineage::Run},
    store::{Letter, Store, Waiting},
};

/// A person who asks for a retry wants to know how it went, and so waits this long for another sender to finish.
const RETRY_PATIENCE: Duration = Duration::from_secs(30);

pub struct Outbox<'a> {
    pub config: &'a Config,
    pub store: &'a Store,
    pub now: DateTime<Utc>,
}

/// How a test message fared at one address.
pub struct TestOutcome {
    pub destination: String,
    pub error: Option<String>,
}

/// What came of trying every unsent letter again.
#[derive(Serialize)]
pub struct Retried {
    pub retried: usize,
    pub sent: usize,
    pub unsent: usize,
    pub set_aside: usize,
    pub outbox: Vec<Waiting>,
}

/// Gives each item a thread, so that a server that hangs delays no other.
fn side_by_side<T: Send, R: Send>(items: impl IntoIterator<Item = T>, job: impl Fn(T) -> R + Sync) -> Vec<R> {
    thread::scope(|scope| {
        let job = &job;
        let threads: Vec<_> = items.into_iter().map(|item| scope.spawn(move || job(item))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap_or_else(|panic| resume_unwind(panic))).collect()
    })
}

impl Outbox<'_> {
    /// The next message's id. It is unique to this store, and stays the same however often the message is sent.
    fn next_id(&self, label: &str) -> Result<String> {
        let store_id = hex(&Sha256::digest(self.store.secret()?)[..4]);
        Ok(format!(
            "{}-{:05}-{label}-{store_id}@{}",
            self.config.day_of(self.now),
            self.store.next_letter()?,
            mail::with_ascii_domain(&self.config.email.from.email).domain()
        ))
    }

    /// Posts an alert about a feed to every destination, and notes that its changes have been told.
    pub fn post_alert(&self, feed: &Feed, alert: &Alert) -> Result<()> {
        self.store.write(|| {
            for change in alert.items.iter().filter_map(|item| item.change) {
                self.store.note_told(change, self.now)?;
            }
            let heading = Heading { id: &self.next_id("alert")?, to: &feed.to, date: self.now };
            for destination in DESTINATIONS {
                for letter in destination.letters(self.config, &heading, alert)? {
                    self.store.post(&Letter { feed: Some(feed.name.clone()), ..letter }, self.now)?;
                }
            }
            Ok(())
        })
    }

    /// Posts a load's result for the lineage server, if there is one.
    pub fn post_result(&self, feed: &Feed, report: &Report, profile: Option<&Profile>) -> Result<()> {
        let Some(lineage) = &self.config.openlineage else { return Ok(()) };
        let dataset = lineage
            .datasets
            .get(&feed.name)
            .map_or((&*feed.vendor.id, &*feed.name), |named| (&named.namespace, &named.name));
        let namespace = lineage.namespace.as_deref().unwrap_or("semdrift");
        self.store.write(|| {
            let run = Run { id: &self.next_id("run")?, time: self.now, namespace, dataset, report, profile };
            run.events().iter().try_for_each(|event| {
                let letter = Letter {
                    message_id: self.next_id("lineage")?,
                    destination: openlineage::DESTINATION.to_owned(),
                    feed: Some(feed.name.clone()),
                    subject: format!(
                        "{} of {}: {}",
                        feed.name,
                        report.date.as_deref().unwrap_or_default(),
                        report.verdict
                    ),
                    content: event.to_string().into_bytes(),
                };
                self.store.post(&letter, self.now)
            })
        })
    }

    /// Posts a scorecard, which only goes by mail.
    pub fn post_scorecard(&self, scorecard: &Mail) -> Result<()> {
        let heading = Heading { id: &self.next_id("scorecard")?, to: &self.config.scorecard_to, date: self.now };
        mail::compose(self.config, &heading, scorecard)?.iter().try_for_each(|letter| self.store.post(letter, self.now))
    }

    /// Sends a test message to every address at once, and stores nothing.
    pub fn send_test(&self) -> Result<Vec<TestOutcome>> {
        let config = self.config;
        let of_feeds = config.feeds.iter().flat_map(|feed| &feed.to);
        let mut to: Vec<Mailbox> =
            config.email.to.iter().chain(&config.scorecard_to).chain(of_feeds).cloned().collect();
        to.sort_by_key(|mailbox| mailbox.email.to_string());
        to.dedup_by(|a, b| a.email == b.email);
        let heading = Heading { id: &self.next_id("alert")?, to: &to, date: self.now };
        // A test uses up no number, so its file name and idempotency key get a label of their own.
        let test_id = self.next_id("test")?;
        let mut letters = Vec::new();
        for destination in DESTINATIONS {
            letters.extend(destination.letters(config, &heading, &Alert::test())?);
        }
        letters.iter_mut().for_each(|letter| letter.message_id.clone_from(&test_id));
        let by_server = letters.chunk_by(|a, b| server_of(&a.destination) == server_of(&b.destination));
        let deliveries = side_by_side(by_server, |letters| {
            courier_for(server_of(&letters[0].destination), config).send(&Vec::from_iter(letters))
        });
        let outcomes = letters.into_iter().zip(deliveries.concat()).map(|(letter, delivery)| TestOutcome {
            destination: letter.destination,
            error: delivery.err().map(|failure| failure.cause),
        });
        Ok(outcomes.collect())
    }

    /// Sends the letters that are due, and gives the number that went. The others wait for a retry.
    ///
    /// Any number of threads and processes may drain at once. None waits for another: whoever is sending to a server
    /// also takes what is posted meanwhile. Drains of one process with the same `now` are one pass, in which nothing
    /// that has failed is tried again.
    pub fn drain(&self) -> Result<usize> {
        self.drain_waiting(Duration::ZERO)
    }

    fn drain_waiting(&self, patience: Duration) -> Result<usize> {
        let Self { config, now, .. } = *self;
        let due = self.store.due_letters(&queue::round_at(now), 0)?;
        let servers: BTreeSet<&str> = due.iter().map(|due| server_of(&due.destination)).collect();
        let drain = |server| Queue::new(server, config, &Store::open(&config.store)?, now).drain(patience);
        side_by_side(servers, drain).into_iter().sum()
    }

    /// Tries every unsent letter now, be it set aside or waiting for its next try.
    pub fn retry(&self) -> Result<Retried> {
        let store = self.store;
        let retried = store.write(|| store.end_pauses().and_then(|()| store.make_all_due()))?;
        let sent = self.drain_waiting(RETRY_PATIENCE)?;
        let outbox = store.unsent()?;
        Ok(Retried { retried, sent, unsent: outbox.len(), set_aside: Waiting::count_set_aside(&outbox), outbox })
    }
}

#[cfg(test)]
mod tests;
