//! The stream filter. Good records pass byte for byte, and read = passed + rejected, always.
//!
//! Every byte that is taken from the input belongs to a counted record, or is handed back by [`Gate::run`].

mod judge;
mod pipes;
mod records;
mod rejects;
pub mod windows;

use std::{
    collections::{BTreeMap, VecDeque},
    io,
    path::PathBuf,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::{Duration, Instant},
};

use chrono::{DateTime, SubsecRound, TimeDelta, Utc};
pub use judge::RecordJudge;
pub use pipes::{Input, Output};
pub use records::Cutting;
use records::{MOST_RECORD_BYTES, Rest, too_long};
pub use rejects::{Rejects, hold};
use serde::Serialize;
use windows::Windows;

use crate::model::{Error, Result};

const READ_BYTES: usize = 128 << 10;
/// While the stream is silent, the gate looks this often whether it is to stop.
const TICK: Duration = Duration::from_millis(100);
/// A gate that stops within a record waits this long for the rest of it.
const STOP_PATIENCE: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Syntax {
    Csv,
    Jsonl,
}

#[derive(Debug, Default, Serialize)]
pub struct Counts {
    pub read: u64,
    pub passed: u64,
    pub rejected: u64,
    pub halted: bool,
    pub output_closed: bool,
    pub loads: u64,
    pub reasons: BTreeMap<String, u64>,
    /// The file with the input that was taken and not judged.
    pub held: Option<PathBuf>,
}

/// The time, running on from that at which the command began.
#[derive(Clone, Copy)]
pub struct Clock(DateTime<Utc>, Instant);

impl Clock {
    pub fn starting_at(now: DateTime<Utc>) -> Self {
        Self(now, Instant::now())
    }

    pub fn at(self, instant: Instant) -> DateTime<Utc> {
        (self.0 + TimeDelta::from_std(instant - self.1).unwrap_or_default()).trunc_subsecs(0)
    }

    pub fn now(self) -> DateTime<Utc> {
        self.at(Instant::now())
    }
}

pub struct Gate<'a> {
    pub judge: RecordJudge<'a>,
    /// Those of the contract's coming versions, each with the moment at which it takes over.
    pub later_judges: VecDeque<(DateTime<Utc>, RecordJudge<'a>)>,
    /// None until the first bytes tell.
    pub syntax: Option<Syntax>,
    pub output: Output,
    pub rejects: Rejects,
    pub windows: Option<Windows>,
    pub max_bad: f64,
    pub window: u64,
    pub clock: Clock,
    pub counts: Counts,
    pub cutting: Cutting,
    pub state: State,
}

#[derive(Default)]
pub struct State {
    /// The numbers of the bad records among the last `window`.
    recent_bad: VecDeque<u64>,
    /// What has been read and not dealt with.
    pending: Vec<u8>,
    /// Once the output or the rejects file has failed, the records that it did not take.
    unwritten: Option<Vec<u8>>,
}

fn cannot_read(error: io::Error) -> Error {
    Error::Io(format!("cannot read stdin: {error}"))
}

impl Gate<'_> {
    fn is_over(&self) -> bool {
        (self.counts.halted || self.state.unwritten.is_some()) && !self.cutting.is_overflowing()
    }

    fn begin_reject(&mut self, reason: String) {
        self.counts.read += 1;
        self.counts.rejected += 1;
        self.rejects.begin(self.counts.read, self.clock.now(), reason);
        let recent = &mut self.state.recent_bad;
        recent.push_back(self.counts.read);
        while recent.front().is_some_and(|&number| number + self.window <= self.counts.read) {
            recent.pop_front();
        }
        self.counts.halted = recent.len() as f64 > self.max_bad * self.window as f64 + 1e-9;
    }

    fn reject(&mut self, record: &[u8], reason: String) {
        self.begin_reject(reason);
        self.rejects.end(record);
    }

    fn settle(&mut self, record: &[u8], fault: Option<String>) -> Result<()> {
        if record.len() <= MOST_RECORD_BYTES {
            self.windows.iter_mut().try_for_each(|windows| windows.push(record))?;
        }
        let fault = fault.or_else(|| (record.len() > MOST_RECORD_BYTES).then(too_long));
        self.cutting.advance(record, fault.is_none());
        let Some(reason) = fault else {
            self.counts.read += 1;
            self.counts.passed += 1;
            self.output.push_record(record);
            return Ok(());
        };
        self.reject(record, reason);
        Ok(())
    }

    /// A record counts as rejected only once it is in the file.
    fn flush_rejects(&mut self) -> Result<()> {
        let (outcome, waiting) = (self.rejects.flush(), std::mem::take(&mut self.rejects.waiting));
        if outcome.is_ok() {
            waiting.reasons.into_iter().for_each(|reason| *self.counts.reasons.entry(reason).or_default() += 1);
        } else {
            self.counts.read -= waiting.reasons.len() as u64;
            self.counts.rejected -= waiting.reasons.len() as u64;
            self.state.unwritten.get_or_insert_default().extend(waiting.bytes);
        }
        outcome
    }

    /// A closed pipe ends the stream quietly.
    fn flush(&mut self) -> Result<()> {
        let kept = self.flush_rejects();
        let Err(unwritten) = self.output.flush() else { return kept };
        self.counts.read -= unwritten.records;
        self.counts.passed -= unwritten.records;
        self.state.unwritten.get_or_insert_default().extend(unwritten.bytes);
        match unwritten.cause {
            cause if cause.kind() == io::ErrorKind::BrokenPipe => {
                self.counts.output_closed = true;
                kept
            }
            cause => Err(Error::Io(format!("cannot write the output: {cause}"))),
        }
    }

    /// Deals with the whole records that have been read.
    fn take(&mut self, rest: Rest) -> Result<()> {
        while let Some((_, judge)) = self.later_judges.pop_front_if(|(from, _)| *from <= self.clock.now()) {
            self.cutting.header.iter_mut().for_each(|header| header.positions = judge.positions_of(&header.names));
            self.judge = judge;
        }
        let mut pending = std::mem::take(&mut self.state.pending);
        let outcome = self.take_records(&pending, rest);
        pending.drain(..std::mem::take(&mut self.cutting.taken));
        self.state.pending = pending;
        outcome.and(self.flush())
    }

    /// Reads byte by byte, so that the next reader starts at a line. Says whether the line's end came in time.
    fn read_rest_of_line(&mut self, input: &mut Input, deadline: Instant) -> Result<bool> {
        let mut byte = [0];
        while let Some(patience) = deadline.checked_duration_since(Instant::now()) {
            match input.read(&mut byte, patience).map_err(cannot_read)? {
                Some(0) => break,
                Some(_) => self.state.pending.extend(byte),
                None => continue,
            }
            if b"\r\n".contains(&byte[0]) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Judges the record that has been begun, and reads no other.
    fn stop(&mut self, input: &mut Input) -> Result<()> {
        let deadline = Instant::now() + STOP_PATIENCE;
        while (!self.state.pending.is_empty() || self.cutting.is_overflowing()) && !self.is_over() {
            if !self.read_rest_of_line(input, deadline)? {
                return self.take(Rest::CutOff);
            }
            self.take(Rest::MayCome)?;
        }
        Ok(())
    }

    fn filter(&mut self, input: &mut Input, is_stopped: &AtomicBool) -> Result<()> {
        let mut buffer = vec![0; READ_BYTES];
        while !self.is_over() {
            if is_stopped.load(Relaxed) {
                return self.stop(input);
            }
            let time_left = self.windows.as_ref().and_then(Windows::time_left);
            if time_left == Some(Duration::ZERO) {
                self.windows.iter_mut().try_for_each(|windows| windows.close(false))?;
            }
            match input.read(&mut buffer, time_left.unwrap_or(TICK).min(TICK)).map_err(cannot_read)? {
                Some(0) => return self.take(if is_stopped.load(Relaxed) { Rest::CutOff } else { Rest::Nothing }),
                None if !self.cutting.awaits_quote() => {}
                bytes => {
                    self.state.pending.extend_from_slice(&buffer[..bytes.unwrap_or(0)]);
                    self.take(Rest::MayCome)?;
                }
            }
        }
        Ok(())
    }

    /// What was taken from the input, is in no count, and cannot be left there for the next reader.
    fn leftover(&mut self, input: &mut Input) -> Vec<u8> {
        if input.give_back(self.state.pending.len()) {
            self.state.pending.clear();
        } else if self.state.pending.last().is_some_and(|last| !b"\r\n".contains(last)) {
            // What has been read is kept, whether or not the rest of its line can be.
            let _ = self.read_rest_of_line(input, Instant::now() + STOP_PATIENCE);
        }
        [self.state.unwritten.take().unwrap_or_default(), std::mem::take(&mut self.state.pending)].concat()
    }

    /// Filters `input` until it ends, the output fails, too many records are bad, or it is stopped.
    /// Beside the outcome it gives the bytes that it took and did not judge.
    pub fn run(&mut self, mut input: Input, is_stopped: &AtomicBool) -> (Result<()>, Vec<u8>) {
        let outcome = self.filter(&mut input, is_stopped);
        let closed = self.windows.take().map_or(Ok(()), |mut windows| windows.close(true));
        (outcome.and(closed), self.leftover(&mut input))
    }
}
