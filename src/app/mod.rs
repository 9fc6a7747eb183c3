//! Everything that can be done with a configuration and its store. The command line, the scheduler, the server, the
//! demo, the gate and the Rust API all come in through [`App`], which has one method for each use case.
//!
//! [`add_feeds`], [`scan`] and [`diff`] are the use cases that come before there is a configuration.

mod adopt;
mod aftermath;
mod alerts;
mod arrival;
mod backup;
mod baseline;
mod changes;
mod check;
mod contracts;
mod coverage;
mod diff;
mod draft;
mod edits;
mod enforcing;
mod events;
mod evidence;
mod feed_pass;
mod freshness;
mod history;
mod init;
mod instances;
mod lanes;
mod ledgers;
mod links;
mod loads;
mod memory;
mod normal;
mod notices;
mod pages;
mod pass;
mod privacy;
mod pruning;
mod purge;
mod quiet;
mod readers;
mod reconcile;
mod recording;
mod rejects;
mod reload;
mod remote;
mod rename;
mod reread;
mod reviews;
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
mod users;

use std::{io::Write, path::Path, sync::Arc};

pub use adopt::Adopted;
pub use aftermath::{Repair, Repaired, RowsQuery, RowsRead, Sql, SqlQuery};
pub use baseline::{Approval, Approved, CurrentBaseline, LoadRange};
pub use changes::ChangeFilter;
pub use check::Check;
use chrono::{DateTime, Utc};
use chrono_tz::Tz;
pub use contracts::{ContractLog, NewVersion, PublishedVersion};
pub use coverage::FeedCoverage;
pub use diff::diff;
pub use edits::NewChange;
pub use events::RecordedEvent;
pub use history::History;
pub use init::{AddedFeed, NewFeed, add_feeds};
pub use instances::Instance;
use ledgers::Ledgers;
pub use loads::{Forget, Forgotten, Loads};
pub use memory::{Memory, Visit, locked};
pub use notices::{NewNotice, RecordedNotice};
pub use pages::PageRequest;
pub use pass::{Note, Pace, Pass, Progress};
pub use rejects::{GateFile, beside_store, usual_rejects};
pub use remote::{FeedSettings, SentLoad};
pub use rename::{Rename, Renamed};
pub use reviews::NewReview;
pub use scan::scan;
pub use scorecard::{MailedScorecard, ScorecardQuery};
pub use status::{Status, StatusQuery};
use stored_feed::StoredFeed;
pub use stream::{GateRules, Window};
pub use unjudged::Unjudged;
pub use update::Committed;
pub use users::{NewUser, hash_of_secret, new_secret};

use crate::{
    config::{Config, Published},
    model::{Report, Result, User, UserRole},
    notify::{Outbox, Retried, TestOutcome},
    readers::FeedReaders,
    render::{alert::Alert, evidence::Evidence, rows::RowWriter},
    scorecard::Scorecard,
    store::Store,
    track::{Change, Event},
};

/// The setting that holds the time of the latest whole pass.
const LAST_PASS: &str = "last pass";

/// A configuration at one moment. Each use case opens the store for itself, so threads can share an `App`.
pub struct App {
    config: Arc<Config>,
    now: DateTime<Utc>,
    visit: Option<Visit>,
}

/// Reads a configuration, with the contracts that its store has. `now` is given its time zone.
pub fn load_config(path: &Path, now: impl FnOnce(Tz) -> Result<DateTime<Utc>>) -> Result<Config> {
    Config::load_with(path, |config| {
        Ok(Published { today: config.day_of(now(config.timezone)?), versions: Store::publications_at(&config.store)? })
    })
}

/// Taking loads in.
impl App {
    /// Judges one load that is handed in. Unless it is a dry run, it also records it and sends its alert.
    pub fn check(&self, request: &Check<'_>) -> Result<Committed<Report>> {
        check::check(self, request)
    }

    /// What another machine needs to read a load of this instance and date as this one would.
    pub fn feed_settings(&self, feed: &str, instance: Option<&str>, date: Option<&str>) -> Result<FeedSettings> {
        // The keys of links are hashed under the store's secret, so there has to be a store.
        let feed = self.config.feed(feed)?;
        self.making_store(|context| StoredFeed::open(context, feed)?.settings(instance, date))
    }

    /// As `check`, for a load that another machine has read with those settings.
    pub fn check_sent(&self, request: &Check<'_>, sent: SentLoad) -> Result<Committed<Report>> {
        remote::check_sent(self, request, sent)
    }

    /// One pass over the named feeds, or all: judges the unseen loads, notes the late ones, and posts what is due.
    pub fn run_pass(&self, feeds: &[String], pace: Pace, sends: bool, progress: &dyn Progress) -> Result<Pass> {
        let feeds = self.config.chosen(feeds)?;
        self.making_store(|context| pass::run(context, &feeds, pace, sends, progress))
    }

    /// Takes in the old exports of the named feeds, or of all, and tells nobody of what they show.
    pub fn adopt(&self, feeds: &[String], by: &str, progress: &dyn Progress) -> Result<Vec<Adopted>> {
        let feeds = self.config.chosen(feeds)?;
        self.making_store(|context| adopt::adopt(context, &feeds, by, progress))
    }

    /// Makes the store, so that a scheduler fails at its start if it cannot. Gives the time of the latest whole pass.
    pub fn prepare_for_passes(&self) -> Result<Option<DateTime<Utc>>> {
        self.making_store(|context| context.store.setting(LAST_PASS))
    }

    /// What the gate holds a feed's records to.
    pub fn gate_rules(&self, feed: &str, instance: Option<&str>) -> Result<GateRules> {
        self.with_feed(feed, |stored| stored.gate_rules(instance))
    }

    /// Has `status` and the metrics watch a file that the gate writes.
    pub fn watch_gate_file(&self, feed: &str, sort: GateFile, file: &Path) -> Result<()> {
        self.making_store(|context| rejects::watch(context, feed, sort, file))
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

    /// Accepts, rejects or dismisses some changes, and gives them as they then stand.
    pub fn review_changes(&self, ids: &[i64], review: &NewReview) -> Result<Vec<Change>> {
        self.with_store(|context| reviews::review(context, ids, review))
    }

    /// The same for the changes of a filter that nobody has decided about.
    pub fn review_by_filter(&self, filter: &ChangeFilter<'_>, review: &NewReview) -> Result<Vec<Change>> {
        self.with_store(|context| reviews::review(context, &reviews::chosen_by(context, filter)?, review))
    }

    /// Gives a change the buyer's own wording.
    pub fn retitle_change(&self, id: i64, title: String, by: &str) -> Result<Change> {
        self.with_store(|context| edits::retitle(context, id, title, by))
    }

    /// Makes one change of several, under the first id.
    pub fn merge_changes(&self, ids: &[i64], by: &str) -> Result<Change> {
        self.with_store(|context| edits::merge(context, ids, by))
    }

    /// Takes a merge back.
    pub fn split_change(&self, id: i64, by: &str) -> Result<Vec<Change>> {
        self.with_store(|context| edits::split(context, id, by))
    }

    /// Records a change that was found by other means.
    pub fn add_change(&self, change: NewChange) -> Result<Change> {
        edits::add(self, change)
    }

    /// Records our own doing, and judges its loads again.
    pub fn add_event(&self, feed: &str, event: Event, by: &str) -> Result<RecordedEvent> {
        events::add(self, feed, event, by)
    }

    /// Withdraws an event. It stays on record, and excuses nothing.
    pub fn withdraw_event(&self, id: i64, by: &str) -> Result<RecordedEvent> {
        self.with_store(|context| events::withdraw(context, id, by))
    }

    /// Says that no more loads of an instance are expected, or that they are again.
    pub fn set_closed(&self, feed: &str, instance: Option<&str>, is_closed: bool, by: &str) -> Result<Instance> {
        self.with_store(|context| instances::set_closed(context, feed, instance, is_closed, by))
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
    pub fn add_notice(&self, notice: NewNotice) -> Result<RecordedNotice> {
        notices::add(self, notice)
    }

    /// Grades a version of a feed's contract, keeps it, and holds the loads from its date on to it.
    pub fn publish_contract(&self, request: &NewVersion<'_>) -> Result<PublishedVersion> {
        contracts::publish(self, request)
    }

    /// Withdraws a notice. It stays on record, and covers nothing.
    pub fn withdraw_notice(&self, id: i64, by: String) -> Result<RecordedNotice> {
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

    /// The published versions of a feed's contract, in the order in which they take over.
    pub fn contract_log(&self, feed: &str) -> Result<ContractLog> {
        self.with_store(|context| contracts::log(context, feed))
    }

    /// The document of one of them.
    pub fn contract_document(&self, feed: &str, version: &str) -> Result<String> {
        self.with_store(|context| contracts::document(context, feed, version))
    }

    /// Who reads each of a feed's columns, or one. What it parses is kept for the next time.
    pub fn readers(&self, feed: &str, column: Option<&str>) -> Result<FeedReaders> {
        self.with_feed(feed, |stored| stored.readers(column))
    }

    /// The changes, oldest first.
    pub fn changes(&self, filter: &ChangeFilter<'_>) -> Result<Vec<Change>> {
        self.with_store(|context| changes::list(context, filter, true))
    }

    /// One change, with its evidence.
    pub fn change(&self, id: i64) -> Result<Evidence> {
        self.with_store(|context| changes::show(context, id))
    }

    /// Whether a feed of the configuration has a change of this id.
    pub fn has_change(&self, id: i64) -> Result<bool> {
        self.with_store(|context| {
            Ok(context.store.feed_of_change(id)?.is_some_and(|feed| self.config.feed(&feed).is_ok()))
        })
    }

    /// The evidence for each of some changes, such as those on a scorecard.
    pub fn evidence(&self, changes: &[&Change]) -> Result<Vec<Evidence>> {
        self.with_store(|context| changes::evidence(context, changes))
    }

    /// The notices of one feed, or of all.
    pub fn notices(&self, feed: Option<&str>) -> Result<Vec<RecordedNotice>> {
        self.with_store(|context| notices::list(context, feed))
    }

    /// The events of one feed, or of all.
    pub fn events(&self, feed: Option<&str>) -> Result<Vec<RecordedEvent>> {
        self.with_store(|context| events::list(context, feed))
    }

    /// A feed's instances, in the order of their first loads.
    pub fn instances(&self, feed: &str) -> Result<Vec<Instance>> {
        self.with_feed(feed, |stored| Ok(stored.instances()))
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
        self.with_store(|context| pages::render_all(context, take))
    }

    /// One page of the report or of the app, if there is such a page.
    pub fn page(&self, request: &PageRequest<'_>) -> Result<Option<String>> {
        self.with_store(|context| pages::render_named(context, request))
    }

    /// Has the memory take in the ledgers and the impacts, before anybody waits for them.
    pub fn prepare_pages(&self) -> Result<()> {
        self.with_store(pages::prepare)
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

/// From an alert to the repair. These change nothing either.
impl App {
    /// Reads a change's rows again from the files, and writes them as they come.
    pub fn affected_rows(&self, query: &RowsQuery<'_>, writer: &mut dyn RowWriter) -> Result<RowsRead> {
        self.with_store(|context| aftermath::affected_rows(context, query, writer))
    }

    /// The predicate of a change's rows, and the `SELECT` that undoes it.
    pub fn sql(&self, query: &SqlQuery<'_>) -> Result<Sql> {
        self.with_store(|context| aftermath::sql(context, query))
    }

    /// For each of a change's recodes, the column, the delivered code and the one that it stands for.
    pub fn recodes(&self, id: i64) -> Result<Vec<[String; 3]>> {
        self.with_store(|context| aftermath::recodes(context, id))
    }

    /// Writes a file with some changes undone.
    pub fn repair(&self, request: &Repair<'_>, out: &mut (dyn Write + Send)) -> Result<Repaired> {
        self.with_store(|context| aftermath::repair(context, request, out))
    }
}

/// Who may use the app and the API.
impl App {
    pub fn add_user(&self, name: &str, role: UserRole, by: Option<&str>) -> Result<NewUser> {
        users::add(self, name, role, by)
    }

    pub fn remove_user(&self, name: &str, by: Option<&str>) -> Result<User> {
        self.with_store(|context| users::remove(context, name, by))
    }

    pub fn users(&self) -> Result<Vec<User>> {
        self.with_store(users::list)
    }

    /// It stays true when all of them are removed.
    pub fn has_had_users(&self) -> Result<bool> {
        self.with_store(|context| context.store.has_had_users())
    }

    /// The user whose token has this hash, unless they were removed.
    pub fn user_with(&self, token_hash: &str) -> Result<Option<User>> {
        self.with_store(|context| context.store.user_with(token_hash))
    }

    /// The user of this name, even if they were removed.
    pub fn user_named(&self, name: &str) -> Result<Option<User>> {
        self.with_store(|context| users::named(context, name))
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
        Self { config: config.into(), now, visit: None }
    }

    /// For looking again and again, as a server does.
    pub fn remembering(self, visit: Visit) -> Self {
        Self { visit: Some(visit), ..self }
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
        job(self.context(&Store::open_existing(&self.config.store)?))
    }

    /// Makes the store if there is none. Callers check their arguments first, so that a slip leaves no file behind.
    fn making_store<T>(&self, job: impl FnOnce(Context<'_>) -> Result<T>) -> Result<T> {
        job(self.context(&Store::open(&self.config.store)?))
    }

    fn context<'a>(&'a self, store: &'a Store) -> Context<'a> {
        Context { config: &self.config, store, now: self.now, visit: self.visit.as_ref() }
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
    visit: Option<&'a Visit>,
}

impl<'a> Context<'a> {
    fn outbox(self) -> Outbox<'a> {
        Outbox { config: self.config, store: self.store, now: self.now }
    }
}
