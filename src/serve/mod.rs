//! Passes on a schedule, with the app and the API beside them.
//!
//! tokio-cron-scheduler only supplies a tick, in UTC: it would freeze the zone's offset, overlap
//! a feed's runs and never catch up. What is due is worked out at each tick, from the last pass in the ledger.

mod client;
mod current;
mod ui;
mod web;

use std::{
    collections::BTreeMap,
    sync::{
        Arc, Mutex, MutexGuard, OnceLock,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use chrono::{DateTime, TimeDelta, Utc};
pub use client::Client;
use current::Current;
use tokio::{sync::Notify, task::JoinSet};
use tokio_cron_scheduler::{Job, JobScheduler};
pub use ui::ui;
use web::{Door, Listener, Web};

use crate::{
    app::{App, Memory, Pace, Progress, locked},
    config::Config,
    model::{Error, Result},
};

/// A pass is overdue once it has run this long into the time of the next, which allows for schedules of seconds.
const OVERDUE_AFTER: TimeDelta = TimeDelta::seconds(10);

struct State {
    config: Arc<Config>,
    last_pass: Option<DateTime<Utc>>,
    /// When each pass began that has not ended, oldest first.
    running: Vec<DateTime<Utc>>,
    /// Why the latest pass could not be made.
    failure: Option<String>,
    /// By feed, the first error of the latest pass that had it in hand.
    errors: BTreeMap<String, String>,
    /// By feed, since when every pass has found it in another's hands.
    skipped_since: BTreeMap<String, DateTime<Utc>>,
}

struct Service {
    current: Arc<Current>,
    /// What the pages are made from, where they are served.
    memory: OnceLock<Arc<Memory>>,
    is_stopping: AtomicBool,
    state: Mutex<State>,
}

impl Progress for Service {
    fn should_stop(&self) -> bool {
        self.is_stopping.load(Relaxed)
    }
}

impl Service {
    fn now(&self) -> DateTime<Utc> {
        self.current.now()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        locked(&self.state)
    }

    /// Notes that a pass begins, if one is due. However many times have been missed, one pass makes up for them all.
    fn begin_if_due(&self) -> Option<DateTime<Utc>> {
        let (mut state, now) = (self.state(), self.now());
        let is_due =
            state.last_pass.is_none_or(|last| last > now || state.due_after(last).is_some_and(|due| due <= now));
        is_due.then(|| {
            state.last_pass = Some(now);
            state.running.push(now);
            now
        })
    }

    fn pass(&self, now: DateTime<Utc>) {
        if let Err(error) = self.current.reload() {
            tracing::error!("the last good configuration stays in force: {error}");
        }
        let config = self.current.config();
        self.state().config = Arc::clone(&config);
        match App::new(config, now).run_pass(&[], Pace::OnSchedule, true, self) {
            Ok(pass) => {
                pass.log();
                tracing::info!(loads = pass.loads.len(), sent = pass.sent, unsent = pass.unsent, "pass finished");
                let mut state = self.state();
                state.failure = None;
                state.skipped_since.retain(|feed, _| pass.skipped.contains(feed));
                for feed in pass.skipped.iter().filter(|_| !self.should_stop()) {
                    state.skipped_since.entry(feed.clone()).or_insert_with(|| {
                        tracing::warn!("feed {feed}: left out for as long as another pass has it in hand");
                        now
                    });
                }
                state.errors.retain(|feed, _| pass.skipped.contains(feed));
                state.errors.extend(pass.errors.into_iter().rev().map(|error| (error.feed, error.text)));
            }
            Err(error) => {
                tracing::error!("{error}");
                self.state().failure = Some(error.to_string());
            }
        }
    }

    /// Makes the pass that began at `now`, and notes its end however it comes.
    fn see_through(&self, now: DateTime<Utc>) {
        if self.memory.get().is_some() {
            give_way();
        }
        if std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| self.pass(now))).is_err() {
            tracing::error!("a pass ended abnormally; the next one will take over");
            self.state().failure = Some("the latest pass ended abnormally".to_owned());
        }
        self.state().running.retain(|&began| began != now);
        self.memory.get().into_iter().for_each(|memory| memory.note_behind());
    }
}

impl State {
    fn due_after(&self, pass: DateTime<Utc>) -> Option<DateTime<Utc>> {
        self.config.schedule.next_after(pass, self.config.timezone)
    }

    /// Why the service is not healthy.
    fn trouble(&self, now: DateTime<Utc>) -> Option<String> {
        let is_overdue = |began: &&DateTime<Utc>| self.due_after(**began).is_some_and(|due| now > due + OVERDUE_AFTER);
        let overdue = self.running.first().filter(is_overdue);
        let overdue = overdue
            .map(|began| format!("the pass that began at {began} is overdue: it has not ended, and the next was due"));
        let error = self.errors.first_key_value().map(|(feed, error)| format!("feed {feed}: {error}"));
        let held = self.skipped_since.iter().find(|(_, since)| is_overdue(since));
        let held =
            held.map(|(feed, since)| format!("feed {feed} is overdue: another pass has had it in hand since {since}"));
        self.failure.clone().or(error).or(held).or(overdue)
    }
}

/// Lets pages come before this thread, and before those that it starts. Only on Linux has a thread its own priority.
fn give_way() {
    #[cfg(target_os = "linux")]
    {
        use rustix::process::{getpriority_process, setpriority_process};
        const NICENESS: i32 = 10;
        let _ = getpriority_process(None).and_then(|own| setpriority_process(None, own.max(NICENESS)));
    }
}

/// Listens from the moment it is made, so that a signal during start-up stops cleanly too.
#[cfg(unix)]
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} }
    })
}

#[cfg(not(unix))]
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    Ok(async { drop(tokio::signal::ctrl_c().await) })
}

/// A function that returns at SIGTERM or Ctrl-C, which from now on no longer end the process.
pub fn stop_waiter() -> Result<impl FnOnce() + Send + 'static> {
    let listen = || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let stopped = runtime.block_on(async { stop_signal() })?;
        Ok(move || runtime.block_on(stopped))
    };
    listen().map_err(|cause: std::io::Error| Error::Io(format!("cannot listen for signals: {cause}")))
}

async fn tick_until_stopped(
    service: Arc<Service>,
    stopped: impl Future<Output = ()> + Send + 'static,
) -> std::result::Result<(), Box<dyn std::error::Error>> {
    let (tick, mut scheduler) = (Arc::new(Notify::new()), JobScheduler::new().await?);
    let on_tick = Arc::clone(&tick);
    // Each second, since a schedule may have a field for seconds.
    scheduler.add(Job::new("* * * * * *", move |_, _| on_tick.notify_one())?).await?;
    scheduler.start().await?;
    let (on_signal, to_stop) = (Arc::clone(&tick), Arc::clone(&service));
    tokio::spawn(async move {
        stopped.await;
        to_stop.is_stopping.store(true, Relaxed);
        on_signal.notify_one();
    });
    // A pass does not wait for the one before. It leaves out the feeds which that one still has in hand.
    let mut passes = JoinSet::new();
    while !service.should_stop() {
        if let Some(now) = service.begin_if_due() {
            let service = Arc::clone(&service);
            passes.spawn_blocking(move || service.see_through(now));
        }
        while passes.try_join_next().is_some() {}
        tick.notified().await;
    }
    passes.join_all().await;
    Ok(scheduler.shutdown().await?)
}

pub fn serve(config: Config, clock_offset: TimeDelta, address: Option<&str>) -> Result<()> {
    let failed = |cause: &dyn std::fmt::Display| Error::Io(format!("cannot run the scheduler: {cause}"));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(|cause| failed(&cause))?;
    let stopped = runtime.block_on(async { stop_signal() }).map_err(|cause| failed(&cause))?;
    let listener = address.map(Listener::bind).transpose()?;
    listener.iter().for_each(|listener| tracing::info!("listening on http://{}", listener.address));
    let current = Arc::new(Current::new(config, clock_offset));
    let config = current.config();
    let last_pass = App::new(Arc::clone(&config), current.now()).prepare_for_passes()?;
    let state = State {
        config,
        last_pass,
        running: Vec::new(),
        failure: None,
        errors: BTreeMap::new(),
        skipped_since: BTreeMap::new(),
    };
    let service = Arc::new(Service {
        current: Arc::clone(&current),
        memory: OnceLock::new(),
        is_stopping: AtomicBool::new(false),
        state: state.into(),
    });
    let answering = listener.map(|listener| {
        web::sweep_uploads(&current.config());
        let watched = Arc::clone(&service);
        let trouble = Box::new(move || watched.state().trouble(watched.now()));
        let web = Web::new(current, &listener, Door::Users { trouble })?;
        service.memory.get_or_init(|| Arc::clone(&web.memory));
        Ok::<_, Error>(listener.answer(web.router()))
    });
    let answering = answering.transpose()?;
    runtime.block_on(tick_until_stopped(service, stopped)).map_err(|cause| failed(&cause))?;
    answering.into_iter().for_each(web::Answering::finish);
    tracing::info!("stopped");
    Ok(())
}
