//! Draining the outbox. A crash may repeat a message, with the same id, and never loses one.

mod mail;
mod webhook;

use std::collections::BTreeMap;

use chrono::{DateTime, TimeDelta, Utc};
pub use mail::compose;
pub use webhook::format_of;

use crate::{
    config::Config,
    model::Result,
    store::{Letter, Store, Waiting},
};

pub const MAIL: &str = "mail:";
pub const WEBHOOK: &str = "webhook:";

/// Why a message did not go.
#[derive(Clone, Debug)]
pub struct Failure {
    pub cause: String,
    /// The server did not answer, so its other messages need not wait for it in this pass.
    pub is_unreachable: bool,
}

#[derive(Debug, Default)]
pub struct Drained {
    pub sent: usize,
    pub failed: usize,
}

/// The next pass, then five minutes, doubling up to six hours.
fn backoff(earlier_attempts: u32) -> TimeDelta {
    earlier_attempts
        .checked_sub(1)
        .map_or(TimeDelta::zero(), |doublings| TimeDelta::minutes((5 << doublings.min(7)).min(360)))
}

/// Sends letters that share a message id, and gives the outcome for each.
pub fn send(config: &Config, letters: &[&Letter]) -> Vec<std::result::Result<(), Failure>> {
    let Some(first) = letters.first() else { return Vec::new() };
    match first.destination.strip_prefix(WEBHOOK) {
        Some(variable) => vec![webhook::send(variable, first, config.alerts.timeout)],
        None => mail::send(config, letters),
    }
}

pub fn drain(config: &Config, store: &Store, now: DateTime<Utc>) -> Result<Drained> {
    let mut drained = Drained::default();
    if store.unsent()?.is_empty() {
        return Ok(drained);
    }
    let _turn = store.lock("send")?;
    // A retry that lies further ahead than any backoff was set by another clock.
    let is_due = |waiting: &Waiting| waiting.retry_at.is_none_or(|at| at <= now || at > now + backoff(u32::MAX));
    let due: Vec<Waiting> = store.unsent()?.into_iter().filter(is_due).collect();
    let server = |waiting: &Waiting| {
        if waiting.letter.destination.starts_with(MAIL) { MAIL.to_owned() } else { waiting.letter.destination.clone() }
    };
    let mut unreachable: BTreeMap<String, Failure> = BTreeMap::new();
    for message in due.chunk_by(|a, b| a.letter.message_id == b.letter.message_id && server(a) == server(b)) {
        let outcomes = match unreachable.get(&server(&message[0])) {
            Some(failure) => vec![Err(failure.clone()); message.len()],
            None => send(config, &message.iter().map(|waiting| &waiting.letter).collect::<Vec<_>>()),
        };
        for (waiting, outcome) in message.iter().zip(outcomes) {
            let destination = &waiting.letter.destination;
            let Err(failure) = outcome else {
                tracing::info!(destination, message_id = waiting.letter.message_id, "sent");
                store.note_sent(waiting.id, now)?;
                drained.sent += 1;
                continue;
            };
            tracing::warn!("not sent to {destination}, and will be tried again: {}", failure.cause);
            store.note_failed(waiting.id, &failure.cause, now + backoff(waiting.attempts))?;
            drained.failed += 1;
            if failure.is_unreachable {
                unreachable.insert(server(waiting), failure);
            }
        }
    }
    Ok(drained)
}
