//! Everything that can be done with a configuration and its store. The command line, the scheduler, the server, the
//! demo, the gate and the Rust API all come in through [`App`], which has one method for each use case.
//!
//! [`add_feed`], [`scan`] and [`diff`] are the use cases that come before there is a configuration.

mod alerts;
mod arrival;
mod backup;
mod baseline;
mod changes;
mod check;
mod coverage;
mod diff;
mod draft;
mod evidence;
mod feed_pass;
mod freshness;
mod history;
mod init;
mod lanes;
mod ledgers;
mod links;
mod loads;
mod normal;
mod notices;
mod pages;
mod pass;
mod privacy;
mod purge;
mod reconcile;
mod recording;
mod reload;
mod rename;
mod reread;
mod scan;
mod scorecard;
mod spelling_change;
mod status;
mod stored_feed;
mod stream;
mod trouble;
mod unjudged;
mod update;
mod upgrade;

use std::{path::Path, sync::Arc};

pub use baseline::{Approval, Approved, CurrentBaseline, LoadRange};
pub use changes::{ChangeFilter, NewReview};
pub use check::Check;
use chrono::{DateTime, Utc};
pub use coverage::FeedCoverage;
pub use diff::diff;
pub use history::History;
pub use init::{NewFeed, add_feed};
use ledgers::Ledgers;
pub use loads::{Forget, Forgotten, Loads};
pub use notices::NewNotice;
pub use pass::{Note, Pace, Pass, Progress};
pub use rename::{Rename, Renamed};
pub use scan::scan;
pub use scorecard::{MailedScorecard, ScorecardQuery};
pub use status::{Status, StatusQuery};
use stored_feed::StoredFeed;
pub use stream::{GateRules, Window};
pub use unjudged::Unjudged;
pub use update::Committed;

use crate::{
    config::Config,
    model::{Report, Result},
    notify::{Outbox, Retried, TestOutcome},
    render::{alert::Alert, evidence::Evidence},
    scorecard::Scorecard,
    store::Store,
    track::{Change, Notice},
};

/// The setting that holds the time of the latest whole pass.
const LAST_PASS: &str = "last pass";

/// A configuration at one moment. Each use case opens the store for itself, so threads can share an `App`.
pub struct App {
    config: Arc<Config>,
    now: DateTime<Utc>,
}

/// Taking loads in.
impl App {
    /// Judges one load that is handed in. Unless it is a dry run, it also records it and sends its alert.
    pub fn check(&self, request: &Check<'_>) -> Result<Committed<Report>> {
        check::check(self, request)
    }

    /// One pass over the named feeds, or all: judges the unseen loads, notes the late ones, and posts what is due.
    pub fn run_pass(&self, feeds: &[String], pace: Pace, sends: bool, progress: &dyn Progress) -> Result<Pass> {
        let feeds = self.config.chosen(feeds)?;
        self.making_store(|context| pass::run(context, &feeds, pace, sends, progress))
    }

    /// Makes the store, so that a scheduler fails at its start if it cannot. Gives the time of the latest whole pass.
    pub fn prepare_for_passes(&self) -> Result<Option<DateTime<Utc>>> {
        self.making_store(|context| context.store.setting(LAST_PASS))
    }

    /// What the gate holds a feed's records to.
    pub fn gate_rules(&self, feed: &str, instance: Option<&str>) -> Result<GateRules> {
        self.with_feed(feed, |stored| stored.gate_rules(instance))
    }

    /// Records a window of a stream as a load.
    pub fn record_window(&self, feed: &str, window: &Window<'_>) -> Result<Committed<()>> {
        self.making_store(|context| stream::record_window(context, feed, window))
    }
}

/// What people decide.
impl App {
    /// Approves recorded loads as normal, and judges the later ones again.
    pub fn approve_baseline(&self, feed: &str, by: &str, range: &LoadRange) -> Result<Approved> {
        self.with_store(|context| baseline::approve(context, feed, by, range))
    }

    /// Accepts, rejects or dismisses a change, and gives it as it then stands.
    pub fn review_change(&self, review: NewReview) -> Result<Change> {
        self.with_store(|context| changes::review(context, review))
    }

    /// Strikes a load out, and judges the later ones again.
    pub fn forget_load(&self, request: &Forget<'_>) -> Result<Forgotten> {
        self.with_store(|context| loads::forget(context, request))
    }

    /// Gives what is stored of a feed another name.
    pub fn rename_feed(&self, request: &Rename<'_>) -> Result<Renamed> {
        self.with_store(|context| rename::feed(context, request))
    }

    /// Gives what is stored of a vendor another name.
    pub fn rename_vendor(&self, request: &Rename<'_>) -> Result<Renamed> {
        self.with_store(|context| rename::vendor(context, request))
    }

    /// Records what a vendor has announced.
    pub fn add_notice(&self, notice: NewNotice) -> Result<Notice> {
        notices::add(self, notice)
    }

    /// Withdraws a notice. It stays on record, and covers nothing.
    pub fn withdraw_notice(&self, id: i64, by: String) -> Result<Notice> {
        self.with_store(|context| notices::withdraw(context, id, by))
    }
}

/// Looking, which changes nothing.
impl App {
    /// The latest loads, the open changes and the unsent messages.
    pub fn status(&self, query: &StatusQuery<'_>) -> Result<Status> {
        self.with_store(|context| status::status(context, query))
    }

    /// A feed's loads with their files: those that are recorded, struck out, or not judged.
    pub fn loads(&self, feed: &str, instance: Option<&str>) -> Result<Loads> {
        self.with_feed(feed, |stored| stored.loads(instance))
    }

    /// A feed's loads, each with its metrics.
    pub fn history(&self, feed: &str, instance: Option<&str>) -> Result<History> {
        self.with_feed(feed, |stored| stored.history(instance))
    }

    /// What is normal today, for each instance that has a baseline.
    pub fn baselines(&self, feed: &str, instance: Option<&str>) -> Result<Vec<CurrentBaseline>> {
        self.with_feed(feed, |stored| stored.current_baselines(instance))
    }

    /// What a baseline can and cannot see; none before an approval.
    pub fn coverage(&self, feed: &str, instance: Option<&str>) -> Result<Option<FeedCoverage>> {
        self.with_feed(feed, |stored| stored.coverage(instance))
    }

    /// Drafts a contract from what is normal today, in YAML; none before an approval.
    pub fn draft_contract(&self, feed: &str, instance: Option<&str>) -> Result<Option<String>> {
        self.with_feed(feed, |stored| stored.draft_contract(instance, false))
    }

    /// The changes, oldest first.
    pub fn changes(&self, filter: &ChangeFilter<'_>) -> Result<Vec<Change>> {
        self.with_store(|context| changes::list(context, filter))
    }

    /// One change, with its evidence.
    pub fn change(&self, id: i64) -> Result<Evidence> {
        self.with_store(|context| changes::show(context, id))
    }

    /// The evidence for each of some changes, such as those on a scorecard.
    pub fn evidence(&self, changes: &[&Change]) -> Result<Vec<Evidence>> {
        self.with_store(|context| changes::evidence(context, changes))
    }

    /// The notices of one feed, or of all.
    pub fn notices(&self, feed: Option<&str>) -> Result<Vec<Notice>> {
        self.with_store(|context| notices::list(context, feed))
    }

    /// Tallies each vendor's changes.
    pub fn scorecard(&self, query: &ScorecardQuery<'_>) -> Result<Scorecard> {
        self.with_store(|context| scorecard::tally(context, query))
    }

    /// What was mailed for the period and the vendors of a scorecard.
    pub fn mailed_scorecards(&self, card: &Scorecard) -> Result<Vec<MailedScorecard>> {
        self.with_store(|context| scorecard::as_mailed(context, card))
    }

    /// Hands the name and the HTML of each page of the report to `take`, one at a time. Gives their number.
    pub fn report(&self, take: impl FnMut(&str, &str) -> Result<()>) -> Result<usize> {
        self.with_store(|context| Ledgers::of(context, None)?.render_all(take))
    }

    /// One page of the report, by its name.
    pub fn page(&self, name: &str) -> Result<Option<String>> {
        self.with_store(|context| Ledgers::of(context, None)?.render_named(name))
    }

    /// The metrics, as Prometheus reads them.
    pub fn metrics(&self) -> Result<String> {
        self.with_store(|context| status::metrics(&Ledgers::of(context, None)?))
    }

    /// Fails if the store cannot be opened.
    pub fn check_health(&self) -> Result<()> {
        self.with_store(|_| Ok(()))
    }
}

/// Sending, and safe keeping.
impl App {
    /// Mails a scorecard for each vendor that had loads and has not had it. Gives those vendors.
    pub fn mail_scorecard(&self, card: &Scorecard) -> Result<Vec<String>> {
        self.with_store(|context| Ok(context.send_after(scorecard::post(context, card)?).warn_if_unsent()))
    }

    /// Sends an alert that no load has raised, such as that of a gate which has halted.
    pub fn send_alert(&self, feed: &str, alert: &Alert) -> Result<()> {
        let feed = self.config.feed(feed)?;
        self.making_store(|context| {
            context.outbox().post_alert(feed, alert)?;
            context.send_after(()).warn_if_unsent();
            Ok(())
        })
    }

    /// Sends a test message to every destination.
    pub fn test_alerts(&self) -> Result<Vec<TestOutcome>> {
        self.with_store(|context| context.outbox().send_test())
    }

    /// Sends now what was set aside, and what waits for its next try.
    pub fn retry_alerts(&self) -> Result<Retried> {
        self.with_store(|context| context.outbox().retry())
    }

    /// Gives up on the messages that are set aside, and gives their number.
    pub fn discard_alerts(&self) -> Result<usize> {
        self.with_store(|context| context.store.discard_set_aside())
    }

    /// Copies the store consistently, even while it is in use.
    pub fn back_up(&self, copy: &Path) -> Result<()> {
        backup::back_up(&self.config.store, copy)
    }
}

impl App {
    pub fn new(config: impl Into<Arc<Config>>, now: DateTime<Utc>) -> Self {
        Self { config: config.into(), now }
    }

    /// The same configuration at another moment.
    pub fn at(&self, now: DateTime<Utc>) -> Self {
        Self::new(Arc::clone(&self.config), now)
    }

    pub fn config(&self) -> &Config {
        &self.config
    }

    pub fn now(&self) -> DateTime<Utc> {
        self.now
    }

    /// Where there is no store, `job` sees an empty one, and none is made.
    fn with_store<T>(&self, job: impl FnOnce(Context<'_>) -> Result<T>) -> Result<T> {
        job(Context { config: &self.config, store: &Store::open_existing(&self.config.store)?, now: self.now })
    }

    /// Makes the store if there is none. Callers check their arguments first, so that a slip leaves no file behind.
    fn making_store<T>(&self, job: impl FnOnce(Context<'_>) -> Result<T>) -> Result<T> {
        job(Context { config: &self.config, store: &Store::open(&self.config.store)?, now: self.now })
    }

    fn with_feed<T>(&self, feed: &str, job: impl FnOnce(&StoredFeed<'_>) -> Result<T>) -> Result<T> {
        self.with_store(|context| job(&StoredFeed::open(context, self.config.feed(feed)?)?))
    }
}

/// What every step of a use case works with.
#[derive(Clone, Copy)]
struct Context<'a> {
    config: &'a Arc<Config>,
    store: &'a Store,
    now: DateTime<Utc>,
}

impl<'a> Context<'a> {
    fn outbox(self) -> Outbox<'a> {
        Outbox { config: self.config, store: self.store, now: self.now }
    }
}
