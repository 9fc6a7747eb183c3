//! One read-only transaction, in which every wait has an end.

use std::time::{Duration, Instant};

use chrono_tz::Tz;
use tokio::{runtime::Runtime, time::timeout};
use tokio_postgres::{Client, error::SqlState};

use super::{
    Postgres,
    connect::{Connection, Route, cause_of, connect, failed},
};
use crate::{
    model::Result,
    source::{
        LONGEST_SILENCE,
        deadline::{Deadline, with_runtime},
    },
};

/// A silent statement is looked in on this often, which leaves time for a second look before it is given up.
const BETWEEN_LOOKS: Duration = Duration::from_secs(LONGEST_SILENCE.as_secs() / 4);
/// Without a `timeout`, a statement may work this long for its next row. A sort of a day's rows takes far less.
const LONGEST_WORK: Duration = Duration::from_secs(3600);
/// The server gives up on a lock this much before we would, since only it can say what the wait was for.
const HEAD_START: Duration = Duration::from_millis(500);
/// Cancelling a statement and saying goodbye may take this long.
const LONGEST_FAREWELL: Duration = Duration::from_secs(2);

/// `TRUNCATE` empties a table even for an older snapshot, so the snapshot has to be taken after the lock.
/// At this level each statement takes its own, once it is prepared and planned and so holds its locks.
const BEGIN: &str = "BEGIN ISOLATION LEVEL READ COMMITTED, READ ONLY; SET LOCAL DateStyle = ISO; \
    SET LOCAL IntervalStyle = postgres";
/// A shorter `lock_timeout` that the role or the URL sets is kept. Compiling a wide table's casts costs more
/// than it saves, and cannot be cancelled, so `jit` is off where the server has it.
const SETTINGS: &str = "SELECT pg_backend_pid(), set_config('TimeZone', $1, true), set_config('lock_timeout', \
    (SELECT least(nullif(setting::int, 0), $2)::text FROM pg_settings WHERE name = 'lock_timeout'), true), \
    (SELECT set_config(name, 'off', true) FROM pg_settings WHERE name = 'jit')";
/// A process that waits for its client has sent what never arrived. One that waits for a lock has `lock_timeout`.
const IS_AT_WORK: &str =
    "SELECT EXISTS (SELECT 1 FROM pg_stat_activity WHERE pid = $1 AND wait_event_type IS DISTINCT FROM 'Client')";

type Answer<T> = std::result::Result<T, tokio_postgres::Error>;

pub struct Session<'a> {
    pub client: &'a Client,
    runtime: &'a Runtime,
    route: &'a Route,
    deadline: Deadline,
    /// The server's process for this session, once it has said.
    process: Option<i32>,
}

/// Runs a job in a transaction. Whatever a failed job leaves running on the server is cancelled.
pub fn with_session<T>(source: &Postgres, zone: Tz, job: impl FnOnce(&Session<'_>) -> Result<T>) -> Result<T> {
    let deadline = Deadline::start(source.timeout);
    with_runtime(|runtime| {
        let (route, Connection { client, task }) = runtime.block_on(connect(source, &deadline))?;
        let mut session = Session { client: &client, runtime, route: &route, deadline, process: None };
        let outcome = session.begin(zone).and_then(|()| job(&session));
        let (has_failed, token) = (outcome.is_err(), client.cancel_token());
        drop(client);
        let farewell = async {
            if has_failed {
                let _ = token.cancel_query(route.tls).await;
            }
            task.await
        };
        let _ = runtime.block_on(async { timeout(LONGEST_FAREWELL, farewell).await });
        outcome
    })
}

impl Session<'_> {
    fn begin(&mut self, zone: Tz) -> Result<()> {
        self.wait(self.client.batch_execute(BEGIN))?;
        self.deadline.note_progress();
        let left = self.deadline.time_left();
        let for_locks = left.saturating_sub(HEAD_START).max(left / 2);
        let milliseconds = i32::try_from(for_locks.as_millis()).unwrap_or(i32::MAX).max(1);
        let process = async { self.client.query_one(SETTINGS, &[&zone.name(), &milliseconds]).await?.try_get(0) };
        self.process = Some(self.wait(process)?);
        Ok(())
    }

    /// Waits for the server's answer to one step.
    pub fn wait<T>(&self, step: impl Future<Output = Answer<T>>) -> Result<T> {
        self.runtime.block_on(async {
            tokio::select! {
                biased;
                answer = self.deadline.bound(step) => answer.map_err(failed)?.map_err(|error| failed(cause_of(&error))),
                () = self.count_work_as_progress() => Err(failed(format!(
                    "timed out after the statement had worked for {} without a row; a feed's `timeout` can allow longer",
                    humantime::format_duration(LONGEST_WORK)
                ))),
            }
        })
    }

    /// A big sort is as silent as a dead server, and only a second connection can tell them apart.
    /// This returns when the work has gone on for too long.
    async fn count_work_as_progress(&self) {
        let Some(process) = self.process.filter(|_| self.deadline.heeds_progress()) else {
            return std::future::pending().await;
        };
        let started = Instant::now();
        while started.elapsed() < LONGEST_WORK {
            tokio::time::sleep(BETWEEN_LOOKS).await;
            let look =
                async { self.route.connect().await?.client.query_one(IS_AT_WORK, &[&process]).await?.try_get(0) };
            let is_at_work = match timeout(BETWEEN_LOOKS, look).await {
                Ok(Ok(is_at_work)) => is_at_work,
                // A server that allows no second connection is alive, and gets the benefit of the doubt.
                Ok(Err(error)) => error.code() == Some(&SqlState::TOO_MANY_CONNECTIONS),
                Err(_) => false,
            };
            if is_at_work {
                self.deadline.note_progress();
            }
        }
    }
}
