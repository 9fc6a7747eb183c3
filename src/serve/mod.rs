//! Passes on a schedule.
//!
//! tokio-cron-scheduler only supplies a tick, in UTC: it would freeze the zone's offset, overlap
//! runs and never catch up. What is due is worked out at each tick, from the last pass in the ledger.

mod http;

use std::{
    path::{Path, PathBuf},
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use chrono::{DateTime, SubsecRound, TimeDelta, Utc};
use tokio::sync::Notify;
use tokio_cron_scheduler::{Job, JobScheduler};

use crate::{
    app::{App, Progress},
    config::Config,
    model::{Error, Result},
};

struct State {
    config: Arc<Config>,
    last_pass: Option<DateTime<Utc>>,
    /// Why the latest pass could not be made, or not for every feed.
    trouble: Option<String>,
}

struct Service {
    config_path: PathBuf,
    clock_offset: TimeDelta,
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
        (Utc::now() + self.clock_offset).trunc_subsecs(0)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// However many times have been missed, one pass makes up for them all.
    fn is_due(&self) -> bool {
        let (state, now) = (self.state(), self.now());
        state.last_pass.is_none_or(|last| {
            last > now || state.config.schedule.next_after(last, state.config.timezone).is_some_and(|due| due <= now)
        })
    }

    fn pass(&self) {
        match Config::load(&self.config_path) {
            Ok(config) => self.state().config = config.into(),
            Err(error) => tracing::error!("the last good configuration stays in force: {error}"),
        }
        let (config, now) = (Arc::clone(&self.state().config), self.now());
        self.state().last_pass = Some(now);
        let outcome = App::new(config, now).run_pass(&[], true, self);
        self.state().trouble = match outcome {
            Ok(pass) => {
                pass.log();
                tracing::info!(loads = pass.loads.len(), sent = pass.sent, unsent = pass.unsent, "pass finished");
                pass.errors.first().map(|error| format!("feed {}: {}", error.feed, error.text))
            }
            Err(error) => {
                tracing::error!("{error}");
                Some(error.to_string())
            }
        };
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
    // Passes are made one after another by this loop, so none can overlap.
    while !service.should_stop() {
        if service.is_due() {
            let service = Arc::clone(&service);
            if tokio::task::spawn_blocking(move || service.pass()).await.is_err() {
                tracing::error!("a pass ended abnormally; the next one will take over");
            }
        }
        tick.notified().await;
    }
    Ok(scheduler.shutdown().await?)
}

pub fn serve(config_path: &Path, config: Config, clock_offset: TimeDelta, address: Option<&str>) -> Result<()> {
    let failed = |cause: &dyn std::fmt::Display| Error::Io(format!("cannot run the scheduler: {cause}"));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(|cause| failed(&cause))?;
    let stopped = runtime.block_on(async { stop_signal() }).map_err(|cause| failed(&cause))?;
    let server = address.map(http::listen).transpose()?;
    let config = Arc::new(config);
    let last_pass = App::new(Arc::clone(&config), Utc::now() + clock_offset).prepare_for_passes()?;
    let state = State { config, last_pass, trouble: None };
    let service = Arc::new(Service {
        config_path: config_path.to_owned(),
        clock_offset,
        is_stopping: AtomicBool::new(false),
        state: state.into(),
    });
    if let Some(server) = server {
        http::answer_in_background(server, &service);
    }
    runtime.block_on(tick_until_stopped(service, stopped)).map_err(|cause| failed(&cause))?;
    tracing::info!("stopped");
    Ok(())
}
