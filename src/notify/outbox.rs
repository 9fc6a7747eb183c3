//! Posting to the outbox, and draining it. A crash may repeat a message, with the same id, and never loses one.

use std::collections::BTreeMap;

use chrono::{DateTime, TimeDelta, Utc};
use lettre::message::Mailbox;
use sha2::{Digest, Sha256};

use super::{DESTINATIONS, Delivery, Failure, Heading, destination_of, mail};
use crate::{
    config::{Config, Feed},
    model::Result,
    profile::hex,
    render::{Mail, alert::Alert},
    store::{Letter, Store, Waiting},
};

/// Long enough for a mail server to restart.
const FIRST_BACKOFF_MINUTES: i64 = 5;
/// A server that has come back is found within the working day.
const LONGEST_BACKOFF_MINUTES: i64 = 360;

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

/// The first retry is at the next pass, and after that the wait doubles.
fn backoff(earlier_attempts: u32) -> TimeDelta {
    earlier_attempts.checked_sub(1).map_or(TimeDelta::zero(), |doublings| {
        TimeDelta::minutes((FIRST_BACKOFF_MINUTES << doublings.min(7)).min(LONGEST_BACKOFF_MINUTES))
    })
}

fn server(letter: &Letter) -> &str {
    destination_of(letter).map_or(&letter.destination, |destination| destination.server(letter))
}

impl Outbox<'_> {
    /// The next message's id. It is unique to this store, and stays the same however often the message is sent.
    fn next_id(&self, label: &str) -> Result<String> {
        let store_id = hex(&Sha256::digest(self.store.secret()?)[..4]);
        Ok(format!(
            "{}-{:05}-{label}-{store_id}@{}",
            self.config.day_of(self.now),
            self.store.next_letter()?,
            self.config.email.from.email.domain()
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
        let mut outcomes = Vec::new();
        for destination in DESTINATIONS {
            let mut letters = destination.letters(config, &heading, &Alert::test())?;
            letters.iter_mut().for_each(|letter| letter.message_id.clone_from(&test_id));
            let deliveries = self.send(&letters.iter().collect::<Vec<_>>());
            outcomes.extend(letters.into_iter().zip(deliveries).map(|(letter, delivery)| TestOutcome {
                destination: letter.destination,
                error: delivery.err().map(|failure| failure.cause),
            }));
        }
        Ok(outcomes)
    }

    /// Sends letters of one message to one kind of destination.
    fn send(&self, letters: &[&Letter]) -> Vec<Delivery> {
        let Some(first) = letters.first() else { return Vec::new() };
        let Some(destination) = destination_of(first) else {
            let cause = "this semdrift does not know that kind of destination; upgrade it".to_owned();
            return vec![Err(Failure { cause, is_unreachable: true }); letters.len()];
        };
        destination.send(self.config, letters)
    }

    /// Sends the letters that are due, and gives the number that went. The others wait for a retry.
    pub fn drain(&self) -> Result<usize> {
        let Self { store, now, .. } = *self;
        if store.unsent()?.is_empty() {
            return Ok(0);
        }
        let _turn = store.lock("send")?;
        // A retry that lies further ahead than any backoff was set by another clock.
        let is_due = |waiting: &Waiting| waiting.retry_at.is_none_or(|at| at <= now || at > now + backoff(u32::MAX));
        let due: Vec<Waiting> = store.unsent()?.into_iter().filter(is_due).collect();
        let go_together = |a: &Waiting, b: &Waiting| {
            a.letter.message_id == b.letter.message_id && server(&a.letter) == server(&b.letter)
        };
        let (mut sent, mut unreachable) = (0, BTreeMap::<&str, Failure>::new());
        for batch in due.chunk_by(go_together) {
            let deliveries = match unreachable.get(server(&batch[0].letter)) {
                Some(failure) => vec![Err(failure.clone()); batch.len()],
                None => self.send(&batch.iter().map(|waiting| &waiting.letter).collect::<Vec<_>>()),
            };
            for (waiting, delivery) in batch.iter().zip(deliveries) {
                let destination = &waiting.letter.destination;
                let Err(failure) = delivery else {
                    tracing::info!(destination, message_id = waiting.letter.message_id, "sent");
                    store.note_sent(waiting.id, now)?;
                    sent += 1;
                    continue;
                };
                tracing::warn!("not sent to {destination}, and will be tried again: {}", failure.cause);
                store.note_failed(waiting.id, &failure.cause, now + backoff(waiting.attempts))?;
                if failure.is_unreachable {
                    unreachable.insert(server(&waiting.letter), failure);
                }
            }
        }
        Ok(sent)
    }
}
