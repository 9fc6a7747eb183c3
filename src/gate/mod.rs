//! The stream filter. Good records pass byte for byte, and read = passed + rejected, always.

mod judge;
mod rejects;
pub mod windows;

use std::{
    collections::{BTreeMap, VecDeque},
    io::{self, Read, Write},
    sync::mpsc::{self, RecvTimeoutError},
    time::Duration,
};

pub use judge::RecordJudge;
pub use rejects::Rejects;
use serde::Serialize;
use windows::Windows;

use crate::{
    model::{Error, Result},
    read::{
        guess_dialect,
        tokens::{Dialect, Record, Tokens},
    },
};

/// A longer record is rejected as it streams by, which bounds the gate's memory.
const MOST_RECORD_BYTES: usize = 1 << 20;
/// A quote that is still open after this many lines is taken for a stray one, so that the stream moves on.
const MOST_RECORD_LINES: usize = 100;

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
    pub loads: u64,
    pub reasons: BTreeMap<String, u64>,
}

pub struct Gate<'a, W> {
    pub judge: RecordJudge<'a>,
    /// None until the first bytes tell.
    pub syntax: Option<Syntax>,
    pub output: W,
    pub rejects: Rejects,
    pub windows: Option<Windows>,
    pub max_bad: f64,
    pub window: u64,
    pub counts: Counts,
    pub state: State,
}

enum Event {
    Read(io::Result<Vec<u8>>),
    End,
    Stop,
}

#[derive(Default)]
pub struct State {
    /// The numbers of the bad records among the last `window`.
    recent_bad: VecDeque<u64>,
    header: Option<(Dialect, Vec<Option<usize>>)>,
    /// The rest of the current line belongs to a record that was too long.
    is_overflowing: bool,
    is_unwanted: bool,
}

impl<W: Write> Gate<'_, W> {
    fn is_over(&self) -> bool {
        (self.counts.halted && !self.state.is_overflowing) || self.state.is_unwanted
    }

    /// A closed pipe ends the stream quietly.
    fn written(&mut self, outcome: io::Result<()>) -> Result<()> {
        self.state.is_unwanted |= outcome.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::BrokenPipe);
        outcome.or_else(|error| {
            if self.state.is_unwanted { Ok(()) } else { Err(Error::Io(format!("cannot write the output: {error}"))) }
        })
    }

    fn emit(&mut self, bytes: &[u8]) -> Result<()> {
        let outcome = self.output.write_all(bytes);
        self.written(outcome)
    }

    fn begin_reject(&mut self, reason: String) -> Result<()> {
        self.counts.read += 1;
        self.counts.rejected += 1;
        self.rejects.begin(self.counts.read, &reason)?;
        *self.counts.reasons.entry(reason).or_default() += 1;
        let recent = &mut self.state.recent_bad;
        recent.push_back(self.counts.read);
        while recent.front().is_some_and(|&number| number + self.window <= self.counts.read) {
            recent.pop_front();
        }
        self.counts.halted = recent.len() as f64 > self.max_bad * self.window as f64 + 1e-9;
        Ok(())
    }

    fn settle(&mut self, record: &[u8], fault: Option<String>) -> Result<()> {
        if record.len() <= MOST_RECORD_BYTES {
            self.windows.iter_mut().try_for_each(|windows| windows.push(record))?;
        }
        let Some(reason) = fault.or_else(|| (record.len() > MOST_RECORD_BYTES).then(too_long)) else {
            self.counts.read += 1;
            self.counts.passed += 1;
            return self.emit(record);
        };
        self.begin_reject(reason)?;
        let line = record.strip_suffix(b"\n").unwrap_or(record);
        self.rejects.append(line.strip_suffix(b"\r").unwrap_or(line))?;
        self.rejects.end()
    }

    /// Gives how much of `text`, which is whole lines, it has dealt with.
    fn take_json(&mut self, text: &[u8]) -> Result<usize> {
        let (mut start, mut fields) = (0, Vec::new());
        while start < text.len() && !self.is_over() {
            let line = &text[start..memchr::memchr(b'\n', &text[start..]).map_or(text.len(), |end| start + end + 1)];
            start += line.len();
            if !line.trim_ascii().is_empty() {
                let fault = self.judge.json_fault(line, &mut fields);
                self.settle(line, fault)?;
            }
        }
        Ok(start)
    }

    fn take_csv(&mut self, text: &[u8], is_last: bool) -> Result<usize> {
        let first_line = text.trim_ascii_start().split_inclusive(|&byte| byte == b'\n').next().unwrap_or_default();
        let dialect = self.state.header.as_ref().map_or_else(|| guess_dialect(first_line, true), |header| header.0);
        let (mut tokens, mut spans) = (Tokens::new(text, dialect, is_last), Vec::new());
        while !self.is_over() {
            let start = tokens.position;
            tokens.width = self.state.header.as_ref().map_or(0, |header| header.1.len());
            let record = tokens.record(&mut spans);
            let raw = &text[start..tokens.position];
            let fault = match (record, &self.state.header) {
                (Record::Incomplete, _)
                    if text.len() - start > MOST_RECORD_BYTES
                        || memchr::memchr_iter(b'\n', &text[start..]).count() > MOST_RECORD_LINES =>
                {
                    let line = text[start..].split_inclusive(|&byte| byte == b'\n').next().unwrap_or_default();
                    self.settle(line, Some("a quote is not closed".to_owned()))?;
                    return Ok(start + line.len());
                }
                (Record::End | Record::Incomplete, _) => break,
                _ if raw.trim_ascii().is_empty() => continue,
                (Record::Unclosed, _) => Some("a quote is not closed".to_owned()),
                (Record::Whole, None) => {
                    self.state.header = Some((dialect, self.judge.positions_of(&tokens.strings(&spans))));
                    self.windows.iter_mut().for_each(|windows| raw.clone_into(&mut windows.header));
                    self.emit(raw)?;
                    continue;
                }
                (Record::Whole, Some((_, positions))) if positions.len() != spans.len() => {
                    Some(format!("the row does not have the header's {} cells", positions.len()))
                }
                (Record::Whole, Some((_, positions))) => {
                    let cells: Vec<_> = positions
                        .iter()
                        .zip(&spans)
                        .filter_map(|(at, &span)| Some(((*at)?, String::from_utf8_lossy(tokens.cell(span)))))
                        .collect();
                    self.judge.fault(cells.iter().map(|(at, text)| (*at, text.as_ref(), None)))
                }
            };
            self.settle(raw, fault)?;
        }
        Ok(tokens.position)
    }

    /// A stream may well begin with a damaged record, so a line is only a header if it looks like the feed's.
    /// Until that is clear, lines are judged as JSON.
    fn syntax_of(&self, text: &[u8]) -> Option<Syntax> {
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text).trim_ascii_start();
        let mut lines = text.split_inclusive(|&byte| byte == b'\n');
        if lines
            .clone()
            .take(MOST_RECORD_LINES)
            .any(|line| line.starts_with(b"{\"") || (line.starts_with(b"{") && text.starts_with(line)))
        {
            return Some(Syntax::Jsonl);
        }
        let first = lines.next()?;
        let (mut tokens, mut spans) = (Tokens::new(first, guess_dialect(first, true), true), Vec::new());
        tokens.record(&mut spans);
        self.judge.could_be_header(&tokens.strings(&spans)).then_some(Syntax::Csv)
    }

    /// Deals with the whole records at the start of `pending`, and leaves the rest there.
    fn take(&mut self, pending: &mut Vec<u8>, is_last: bool) -> Result<()> {
        while !self.is_over() {
            let line_end = memchr::memchr(b'\n', pending);
            if self.state.is_overflowing || (line_end.is_none() && pending.len() > MOST_RECORD_BYTES) {
                if !std::mem::replace(&mut self.state.is_overflowing, line_end.is_none() && !is_last) {
                    self.begin_reject(too_long())?;
                }
                self.rejects.append(&pending[..line_end.unwrap_or(pending.len())])?;
                pending.drain(..line_end.map_or(pending.len(), |end| end + 1));
                if self.state.is_overflowing {
                    break;
                }
                self.rejects.end()?;
            }
            let lines = &pending
                [..if is_last { pending.len() } else { memchr::memrchr(b'\n', pending).map_or(0, |end| end + 1) }];
            self.syntax = self.syntax.or_else(|| self.syntax_of(lines));
            let taken =
                if self.syntax == Some(Syntax::Csv) { self.take_csv(lines, is_last)? } else { self.take_json(lines)? };
            pending.drain(..taken);
            if taken == 0 {
                break;
            }
        }
        let flushed = self.output.flush();
        self.written(flushed).and_then(|()| self.rejects.flush())
    }

    /// Filters `input` until it ends, the output is closed, too many records are bad, or `await_stop` returns.
    pub fn run(
        &mut self,
        mut input: impl Read + Send + 'static,
        await_stop: impl FnOnce() + Send + 'static,
    ) -> Result<()> {
        // Reading has its own thread, so that a window can end while the stream is silent.
        let (sender, events) = mpsc::sync_channel(4);
        let on_stop = sender.clone();
        std::thread::spawn(move || {
            await_stop();
            on_stop.send(Event::Stop)
        });
        std::thread::spawn(move || {
            let mut buffer = vec![0; 128 << 10];
            loop {
                match input.read(&mut buffer) {
                    Ok(0) => return sender.send(Event::End),
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                    read => sender.send(Event::Read(read.map(|bytes| buffer[..bytes].to_vec())))?,
                }
            }
        });
        let mut pending = Vec::new();
        while !self.is_over() {
            let time_left = self.windows.as_ref().and_then(Windows::time_left);
            if time_left == Some(Duration::ZERO) {
                self.windows.iter_mut().try_for_each(|windows| windows.close(false))?;
            }
            match events.recv_timeout(time_left.filter(|left| !left.is_zero()).unwrap_or(Duration::from_secs(3600))) {
                Ok(Event::Read(chunk)) => {
                    pending.extend(chunk.map_err(|error| Error::Io(format!("cannot read stdin: {error}")))?);
                    self.take(&mut pending, false)?;
                }
                Err(RecvTimeoutError::Timeout) => {}
                Ok(Event::Stop) => break,
                Ok(Event::End) | Err(RecvTimeoutError::Disconnected) => {
                    self.take(&mut pending, true)?;
                    break;
                }
            }
        }
        self.windows.take().map_or(Ok(()), |mut windows| windows.close(true))
    }
}

fn too_long() -> String {
    format!("the record is longer than the limit of {} MiB", MOST_RECORD_BYTES >> 20)
}
