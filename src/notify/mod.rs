//! Composing and sending messages. Each kind of destination is one file, and one entry in [`DESTINATIONS`].

mod mail;
mod outbox;
mod webhook;

use chrono::{DateTime, Utc};
use lettre::message::Mailbox;
pub use outbox::{Outbox, TestOutcome};

use crate::{config::Config, model::Result, render::alert::Alert, store::Letter};

/// An alert goes to these, in this order.
const DESTINATIONS: &[&dyn Destination] = &[&mail::Email, &webhook::Webhooks];

/// A kind of place that alerts go to.
trait Destination {
    /// What the `destination` of its letters starts with, such as `mail:`. Outboxes store it, so it never changes.
    fn prefix(&self) -> &'static str;

    /// One letter for each address of this kind that is configured.
    fn letters(&self, config: &Config, heading: &Heading<'_>, alert: &Alert) -> Result<Vec<Letter>>;

    /// Names the server that takes a letter. One that is down is only tried once while the outbox is drained.
    fn server<'a>(&self, letter: &'a Letter) -> &'a str {
        &letter.destination
    }

    /// Sends letters of one message, at least one, and gives the outcome for each.
    fn send(&self, config: &Config, letters: &[&Letter]) -> Vec<Delivery>;
}

/// What a message has besides its content.
struct Heading<'a> {
    id: &'a str,
    /// The people whom it is for.
    to: &'a [Mailbox],
    date: DateTime<Utc>,
}

type Delivery = std::result::Result<(), Failure>;

/// Why a letter did not go.
#[derive(Clone, Debug)]
struct Failure {
    cause: String,
    /// The server did not answer, so its other messages need not wait for it in this pass.
    is_unreachable: bool,
}

fn destination_of(letter: &Letter) -> Option<&'static dyn Destination> {
    DESTINATIONS.iter().copied().find(|destination| letter.destination.starts_with(destination.prefix()))
}
