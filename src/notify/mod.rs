//! Composing and sending messages. Each kind of destination is one file, and one entry in [`DESTINATIONS`].

mod deadline;
mod mail;
mod openlineage;
mod outbox;
mod queue;
mod webhook;

use std::time::Duration;

use chrono::{DateTime, Utc};
use lettre::message::Mailbox;
pub use outbox::{Outbox, Retried, TestOutcome};

use crate::{
    config::Config,
    model::{
        Result,
        wording::{clipped, printable},
    },
    render::alert::Alert,
    store::Letter,
};

/// Room for a server's explanation, which `status` shows in a table.
const LONGEST_CAUSE: usize = 300;
/// Why the letters behind an unconfirmed one wait.
const AFTER_UNCONFIRMED: &str = "the server has not answered an earlier message";

/// An alert goes to each of these.
const DESTINATIONS: &[&dyn Destination] = &[&mail::Email, &webhook::Webhooks, &openlineage::Lineage];

/// A kind of place that alerts go to.
trait Destination {
    /// What the `destination` of its letters starts with, such as `mail:`. Outboxes store it, so it never changes.
    fn prefix(&self) -> &'static str;

    /// One letter for each address of this kind that is configured.
    fn letters(&self, config: &Config, heading: &Heading<'_>, alert: &Alert) -> Result<Vec<Letter>>;

    /// Names the server that takes a destination's letters. Each server has a queue of its own.
    fn server<'a>(&self, destination: &'a str) -> &'a str {
        destination
    }

    /// Makes no connection until there is something to send.
    fn courier<'a>(&self, config: &'a Config) -> Box<dyn Courier + 'a>;
}

/// Takes messages to one server, and may keep its connection from one to the next.
trait Courier {
    /// Sends letters of one message, at least one, and gives the outcome for each. It never waits without a deadline.
    fn send(&mut self, letters: &[&Letter]) -> Vec<Delivery>;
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
    fault: Fault,
    cause: String,
}

/// What a failure means for the letter, and for the server's other letters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Fault {
    /// The server may take this letter later.
    Deferred,
    /// The server will not take this letter.
    Refused,
    /// The server has the whole letter and has not answered, so to send it again may repeat it.
    Unconfirmed,
    /// The server takes nothing for now.
    Down,
    /// The server takes nothing for now, and has said for how long.
    Busy(RetryAfter),
    /// The login failed, and to repeat it may lock the account.
    LoginFailed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum RetryAfter {
    Delay(Duration),
    Date(DateTime<Utc>),
}

impl Fault {
    fn because(self, cause: impl std::fmt::Display) -> Failure {
        Failure { fault: self, cause: clipped(&printable(&cause.to_string()), LONGEST_CAUSE) }
    }
}

/// Stands in for a kind of destination that a later version has posted to.
struct Unknown;

impl Courier for Unknown {
    fn send(&mut self, letters: &[&Letter]) -> Vec<Delivery> {
        let failure = Fault::Down.because("this semdrift does not know that kind of destination; upgrade it");
        vec![Err(failure); letters.len()]
    }
}

fn kind_of(destination: &str) -> Option<&'static dyn Destination> {
    DESTINATIONS.iter().copied().find(|kind| destination.starts_with(kind.prefix()))
}

fn server_of(destination: &str) -> &str {
    kind_of(destination).map_or(destination, |kind| kind.server(destination))
}

fn courier_for<'a>(server: &str, config: &'a Config) -> Box<dyn Courier + 'a> {
    kind_of(server).map_or_else(|| Box::new(Unknown) as _, |kind| kind.courier(config))
}
