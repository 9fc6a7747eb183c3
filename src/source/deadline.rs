//! How long one load, or one listing, may wait for a server.

use std::{
    fmt,
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, Instant},
};

use tokio::runtime::{Builder, Runtime};

use super::LONGEST_SILENCE;
use crate::model::{Error, Result};

/// The waits before a connection that failed is tried again. They outlast a blip; an outage is left to the next pass.
pub const PAUSES_BEFORE_RETRIES: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(1)];

/// The feed's `timeout` from now on, or else a limit on time without progress. Its clones share the progress.
#[derive(Clone, Debug)]
pub struct Deadline {
    limit: Limit,
    /// When the time began to count.
    since: Arc<Mutex<Instant>>,
}

/// What a wait is held to. As an error, it is the limit that was reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    Timeout(Duration),
    Silence(Duration),
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Timeout(most) => {
                write!(f, "the server did not finish within the feed's timeout of {}", humantime::format_duration(most))
            }
            Self::Silence(most) => write!(
                f,
                "timed out after {} with no data from the server; a feed's `timeout` can allow longer",
                humantime::format_duration(most)
            ),
        }
    }
}

impl std::error::Error for Limit {}

impl Deadline {
    pub fn start(timeout: Option<Duration>) -> Self {
        Self::of(timeout.map_or(Limit::Silence(LONGEST_SILENCE), Limit::Timeout))
    }

    pub fn of(limit: Limit) -> Self {
        Self { limit, since: Arc::new(Mutex::new(Instant::now())) }
    }

    pub fn limit(&self) -> Limit {
        self.limit
    }

    pub fn heeds_progress(&self) -> bool {
        matches!(self.limit, Limit::Silence(_))
    }

    pub fn note_progress(&self) {
        if self.heeds_progress() {
            *self.since.lock().unwrap_or_else(PoisonError::into_inner) = Instant::now();
        }
    }

    pub fn time_left(&self) -> Duration {
        let (Limit::Timeout(most) | Limit::Silence(most)) = self.limit;
        most.saturating_sub(self.since.lock().unwrap_or_else(PoisonError::into_inner).elapsed())
    }

    /// Waits for one step. Its start counts as progress, since the time before it was spent on our side.
    pub async fn bound<T>(&self, step: impl Future<Output = T>) -> std::result::Result<T, Limit> {
        self.note_progress();
        let mut step = std::pin::pin!(step);
        while !self.time_left().is_zero() {
            if let Ok(outcome) = tokio::time::timeout(self.time_left(), &mut step).await {
                return Ok(outcome);
            }
        }
        Err(self.limit)
    }
}

/// Lends a runtime to a job. Dropping one would wait for a name lookup that hangs, so it is left behind instead.
pub fn with_runtime<T>(job: impl FnOnce(&Runtime) -> Result<T>) -> Result<T> {
    let runtime = Builder::new_current_thread().enable_all().build();
    let runtime = runtime.map_err(|cause| Error::Io(format!("cannot start a network client: {cause}")))?;
    let outcome = job(&runtime);
    runtime.shutdown_background();
    outcome
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Waits for a step that makes progress for longer than the limit.
    fn steady(limit: Limit) -> std::result::Result<(), Limit> {
        let deadline = Deadline::of(limit);
        let step = async {
            for _ in 0..60 {
                tokio::time::sleep(Duration::from_millis(25)).await;
                deadline.note_progress();
            }
        };
        with_runtime(|runtime| Ok(runtime.block_on(deadline.bound(step)))).unwrap()
    }

    #[test]
    fn progress_outlasts_a_limit_on_silence_and_not_a_timeout() {
        let second = Duration::from_secs(1);
        assert_eq!(steady(Limit::Silence(second)), Ok(()));
        assert_eq!(steady(Limit::Timeout(second)), Err(Limit::Timeout(second)));
    }

    #[test]
    fn a_timeout_may_be_of_any_length() {
        let deadline = Deadline::start(Some(Duration::MAX));
        assert_eq!(with_runtime(|runtime| Ok(runtime.block_on(deadline.bound(async { 7 })))).unwrap(), Ok(7));
    }
}
