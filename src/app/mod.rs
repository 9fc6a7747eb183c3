//! One load and one pass, end to end.

mod alerts;
mod arrival;
mod check;
mod decisions;
mod desk;
mod draft;
mod evidence;
mod freshness;
mod pages;
mod pass;
mod privacy;
mod quarterly;
mod reconcile;
pub mod scan;
pub mod survey;

pub use alerts::post_alerts;
pub use arrival::{Arrival, Intake};
pub use check::{Check, check};
use chrono::{DateTime, Utc};
pub use decisions::{Approval, Scope};
pub use desk::Desk;
pub use draft::draft;
pub use pass::{Progress, run};
pub use privacy::PersonalColumns;
pub use quarterly::mail_quarter;

use crate::{config::Config, notify::Outbox, store::Store};

/// The setting that holds the time of the latest whole pass.
pub const LAST_PASS: &str = "last pass";

/// What every step works with.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub config: &'a Config,
    pub store: &'a Store,
    pub now: DateTime<Utc>,
}

impl<'a> Context<'a> {
    pub fn outbox(self) -> Outbox<'a> {
        Outbox { config: self.config, store: self.store, now: self.now }
    }
}
