//! Cutting a stream into loads. A window is spooled to disk and judged on another thread, so that
//! no record waits for it.

use std::{
    io::{BufWriter, Write},
    str::FromStr,
    sync::mpsc,
    time::{Duration, Instant},
};

use chrono::{DateTime, Utc};
use tempfile::NamedTempFile;

use super::Clock;
use crate::{
    app::{self, App, Committed},
    model::{Error, Result},
};

#[derive(Clone, Copy, Debug)]
pub enum Every {
    Records(u64),
    Span(Duration),
}

impl FromStr for Every {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        let span = || {
            humantime::parse_duration(text)
                .ok()
                .filter(|span| (1..=366 * 86_400).contains(&span.as_secs()))
                .map(Self::Span)
        };
        text.parse()
            .ok()
            .filter(|&records| records > 0)
            .map(Self::Records)
            .or_else(span)
            .ok_or("write a number of records, or a time such as 15m")
    }
}

pub struct Window {
    file: NamedTempFile,
    started: DateTime<Utc>,
    is_remainder: bool,
}

pub struct Windows {
    every: Every,
    clock: Clock,
    /// A CSV header, with which every window begins.
    pub header: Vec<u8>,
    open: Option<(BufWriter<NamedTempFile>, Instant, u64)>,
    finished: mpsc::SyncSender<Window>,
}

fn spool_failed(cause: impl std::fmt::Display) -> Error {
    Error::Io(format!("cannot write the window's temporary file: {cause}"))
}

impl Windows {
    pub fn new(every: Every, clock: Clock, finished: mpsc::SyncSender<Window>) -> Self {
        Self { every, clock, header: Vec::new(), open: None, finished }
    }

    /// How long the open window has left, if it ends by the clock.
    pub fn time_left(&self) -> Option<Duration> {
        let (Every::Span(span), Some((_, started, _))) = (self.every, &self.open) else { return None };
        Some(span.saturating_sub(started.elapsed()))
    }

    pub fn push(&mut self, record: &[u8]) -> Result<()> {
        let (spool, _, records) = match &mut self.open {
            Some(open) => open,
            closed => {
                let mut spool = BufWriter::new(NamedTempFile::new().map_err(spool_failed)?);
                spool.write_all(&self.header).map_err(spool_failed)?;
                closed.insert((spool, Instant::now(), 0))
            }
        };
        // Each record gets a line feed, so that none runs into the next.
        let line = record.strip_suffix(b"\r").unwrap_or(record);
        let end: &[u8] = if line.ends_with(b"\n") { b"" } else { b"\n" };
        spool.write_all(line).and_then(|()| spool.write_all(end)).map_err(spool_failed)?;
        *records += 1;
        if matches!(self.every, Every::Records(most) if *records >= most) { self.close(false) } else { Ok(()) }
    }

    pub fn close(&mut self, is_remainder: bool) -> Result<()> {
        let Some((spool, started, _)) = self.open.take() else { return Ok(()) };
        let started = self.clock.at(started);
        // If the judging thread has gone, it has said why.
        let _ = self.finished.send(Window { file: spool.into_inner().map_err(spool_failed)?, started, is_remainder });
        Ok(())
    }
}

/// Records each window as a load, and gives their number. One that fails does not end the stream.
pub fn record_all(app: &App, feed: &str, instance: &str, windows: mpsc::Receiver<Window>) -> u64 {
    let is_recorded = |window: &Window| {
        let load = app::Window { file: window.file.path(), instance, is_remainder: window.is_remainder };
        let outcome = app.at(window.started).record_window(feed, &load).and_then(Committed::fail_if_unsent);
        outcome.map_err(|error| tracing::error!("a window was not recorded: {error}")).is_ok()
    };
    windows.into_iter().filter(is_recorded).count() as u64
}
