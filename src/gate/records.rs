//! Cutting the stream into records. A line ends at LF, CRLF or CR.

use std::time::{Duration, Instant};

use memchr::{memchr, memchr2, memrchr2};

use super::{Gate, Syntax};
use crate::{
    model::Result,
    read::{
        guess_dialect, json,
        tokens::{Dialect, Record, Tokens},
    },
};

/// A longer record is rejected as it streams by, which bounds the gate's memory.
pub const MOST_RECORD_BYTES: usize = 1 << 20;
/// So many lines behind an open quote tell whether they are a cell's text or the rows that follow a stray one.
const TELLING_LINES: usize = 100;
/// A producer writes the rest of a record within this time, so rows do not wait longer behind a stray quote.
const QUOTE_PATIENCE: Duration = Duration::from_secs(5);
const UNCLOSED: &str = "a quote is not closed";
const NO_SYNTAX: &str = "the record is not a JSON object, nor a CSV header with one of the feed's columns";
const CUT_OFF: &str = "the gate was stopped before the rest of the record came";

/// What follows the bytes at hand.
#[derive(Clone, Copy, PartialEq)]
pub enum Rest {
    MayCome,
    /// The stream has ended.
    Nothing,
    /// The gate is stopping, so a last line without its end is not whole.
    CutOff,
}

pub struct Header {
    pub raw: Vec<u8>,
    pub names: Vec<String>,
    dialect: Dialect,
    /// Where each name stands among the judge's columns.
    pub positions: Vec<Option<usize>>,
}

/// Where in a record the next byte stands.
#[derive(Clone, Copy, PartialEq)]
enum Within {
    CellStart,
    Plain,
    Quoted,
    AfterQuote,
}

#[derive(Default)]
pub struct Cutting {
    pub header: Option<Header>,
    /// How many of the bytes at hand have been dealt with.
    pub taken: usize,
    /// A record that is too long is streaming by.
    overflow: Option<Within>,
    /// Since when the first of the bytes at hand have been a record with an open quote.
    quote_opened: Option<Instant>,
    /// The latest line ended in an LF.
    has_feeds: bool,
    /// Lines end in CRLF, so a CR waits for its LF.
    has_pairs: bool,
    /// The latest record ended in a CR. It says whether that one passed, since an LF may still belong to it.
    after_return: Option<bool>,
}

impl Cutting {
    pub fn is_overflowing(&self) -> bool {
        self.overflow.is_some()
    }

    pub fn awaits_quote(&self) -> bool {
        self.quote_opened.is_some()
    }

    /// Moves on behind a record, a header or a blank line.
    pub fn advance(&mut self, raw: &[u8], has_passed: bool) {
        self.taken += raw.len();
        (self.quote_opened, self.has_feeds) = (None, raw.ends_with(b"\n"));
        (self.has_pairs, self.after_return) = (raw.ends_with(b"\r\n"), raw.ends_with(b"\r").then_some(has_passed));
    }
}

pub fn too_long() -> String {
    format!("the record is longer than the limit of {} MiB", MOST_RECORD_BYTES >> 20)
}

/// The first line, with its end.
fn first_line(text: &[u8]) -> &[u8] {
    let end = memchr2(b'\n', b'\r', text);
    &text[..end.map_or(text.len(), |end| end + 1 + usize::from(text[end..].starts_with(b"\r\n")))]
}

fn is_json_object(line: &[u8]) -> bool {
    let text = String::from_utf8_lossy(line);
    json::flatten(text.trim_start_matches('\u{feff}'), &mut Vec::new()) != Err(json::BadRecord::NotAnObject)
}

/// Of the telling lines behind a record's first, how many there are, and whether half or more are whole rows.
fn rows_behind(record: &[u8], dialect: Dialect, width: usize) -> (usize, bool) {
    let lines = record.split(|byte| b"\r\n".contains(byte)).filter(|line| !line.is_empty()).skip(1).take(TELLING_LINES);
    let is_row = |line: &[u8]| memchr::memchr_iter(dialect.delimiter, line).count() + 1 == width;
    let (lines, rows) = lines.fold((0, 0), |(lines, rows), line| (lines + 1, rows + usize::from(is_row(line))));
    (lines, rows > 0 && 2 * rows >= lines)
}

/// Where a record ends, if it does in these bytes. JSON has no delimiter, and no line end within quotes.
fn end_of_record(within: &mut Within, bytes: &[u8], delimiter: Option<u8>) -> Option<usize> {
    bytes.iter().position(|&byte| {
        *within = match (*within, byte) {
            (Within::Quoted, b'"') => Within::AfterQuote,
            (Within::Quoted, _) => Within::Quoted,
            (_, b'\n' | b'\r') => return true,
            (Within::CellStart | Within::AfterQuote, b'"') if delimiter.is_some() => Within::Quoted,
            (Within::CellStart, b' ') => Within::CellStart,
            _ if Some(byte) == delimiter => Within::CellStart,
            _ => Within::Plain,
        };
        false
    })
}

impl Gate<'_> {
    /// The first line of some JSON. A CR may stand within a record, so it ends lines only where no LF has.
    fn json_line<'t>(&self, text: &'t [u8], rest: Rest) -> &'t [u8] {
        let to_feed = || memchr(b'\n', text).map(|end| &text[..=end]);
        if self.cutting.has_feeds {
            return to_feed().unwrap_or(if rest == Rest::Nothing { text } else { &[] });
        }
        let (line, is_first) = (first_line(text), self.cutting.after_return.is_none());
        is_first.then(to_feed).flatten().filter(|whole| is_json_object(whole) || !is_json_object(line)).unwrap_or(line)
    }

    /// `text` is whole lines.
    fn take_json(&mut self, mut text: &[u8], rest: Rest) -> Result<()> {
        let mut fields = Vec::new();
        loop {
            let line = self.json_line(text, rest);
            if line.is_empty() || self.is_over() {
                return Ok(());
            } else if line.trim_ascii().is_empty() {
                self.cutting.advance(line, false);
            } else {
                let fault = self.judge.json_fault(line, &mut fields);
                self.settle(line, fault)?;
            }
            text = &text[line.len()..];
        }
    }

    /// Deals with a record whose quote is still open at the end of `text`, if it is clear what that is.
    fn take_open_quote(&mut self, text: &[u8], dialect: Dialect, width: usize, rest: Rest) -> Result<()> {
        let (lines, are_rows) = rows_behind(text, dialect, width);
        let has_waited = self.cutting.quote_opened.get_or_insert_with(Instant::now).elapsed() >= QUOTE_PATIENCE;
        let is_due = rest == Rest::Nothing || text.len() > MOST_RECORD_BYTES || (has_waited && lines == TELLING_LINES);
        match rest {
            _ if are_rows && is_due => self.settle(first_line(text), Some(UNCLOSED.to_owned())),
            Rest::Nothing => self.settle(text, Some(UNCLOSED.to_owned())),
            Rest::MayCome | Rest::CutOff => Ok(()),
        }
    }

    fn take_csv(&mut self, text: &[u8], rest: Rest) -> Result<()> {
        let known = self.cutting.header.as_ref().map(|header| header.dialect);
        let dialect = known.unwrap_or_else(|| guess_dialect(first_line(text.trim_ascii_start()), true));
        let (mut tokens, mut spans) = (Tokens::new(text, dialect, false), Vec::new());
        while !self.is_over() {
            let start = tokens.position;
            tokens.width = self.cutting.header.as_ref().map_or(0, |header| header.names.len());
            let record = tokens.record(&mut spans);
            let raw = &text[start..tokens.position];
            let fault = match (record, &self.cutting.header) {
                (Record::End, _) => break,
                (Record::Incomplete, _) => return self.take_open_quote(&text[start..], dialect, tokens.width, rest),
                _ if raw.trim_ascii().is_empty() => {
                    self.cutting.advance(raw, false);
                    continue;
                }
                (Record::Unclosed, _) => Some(UNCLOSED.to_owned()),
                (Record::Whole, None) => {
                    let names = tokens.strings(&spans);
                    let positions = self.judge.positions_of(&names);
                    self.cutting.header = Some(Header { raw: raw.to_vec(), names, dialect, positions });
                    self.windows.iter_mut().for_each(|windows| raw.clone_into(&mut windows.header));
                    self.output.push(raw);
                    self.cutting.advance(raw, true);
                    continue;
                }
                (Record::Whole, Some(header)) if header.names.len() != spans.len() => {
                    Some(format!("the row does not have the header's {} cells", header.names.len()))
                }
                (Record::Whole, Some(header)) => {
                    let cells: Vec<_> = (header.positions.iter().zip(&spans))
                        .filter_map(|(at, &span)| Some(((*at)?, String::from_utf8_lossy(tokens.cell(span)))))
                        .collect();
                    self.judge.fault(cells.iter().map(|(at, text)| (*at, text.as_ref(), None)))
                }
            };
            self.settle(raw, fault)?;
        }
        Ok(())
    }

    /// Decides the syntax by the first line. A stream may well begin with a damaged record, and that one is rejected.
    fn take_first_line(&mut self, text: &[u8], rest: Rest) -> Result<()> {
        let line = first_line(text);
        if line.trim_ascii().is_empty() {
            (self.cutting.taken, self.cutting.after_return) = (self.cutting.taken + line.len(), None);
            return Ok(());
        } else if is_json_object(line) || memchr(b'\n', text).is_some_and(|end| is_json_object(&text[..end])) {
            self.syntax = Some(Syntax::Jsonl);
            return self.take_json(text, rest);
        }
        let (mut tokens, mut spans) = (Tokens::new(text, guess_dialect(line, true), true), Vec::new());
        let names = (tokens.record(&mut spans) == Record::Whole).then(|| tokens.strings(&spans));
        if let Some(names) = names.filter(|names| self.judge.could_be_header(names)) {
            // A banner, or the end of a record, can look like a header. The next line tells.
            let is_doubtful = !self.judge.is_surely_header(&names);
            let next = first_line(text[line.len()..].trim_ascii_start());
            if is_doubtful && next.is_empty() && rest == Rest::MayCome {
                return Ok(());
            } else if !is_doubtful || !is_json_object(next) {
                self.syntax = Some(Syntax::Csv);
                return self.take_csv(text, rest);
            }
        }
        self.settle(line, Some(NO_SYNTAX.to_owned()))
    }

    /// Passes the next piece of a record that is too long on to the rejects.
    fn take_overflow(&mut self, text: &[u8], mut within: Within, rest: Rest) {
        let delimiter = self.cutting.header.as_ref().map(|header| header.dialect.delimiter);
        let end = end_of_record(&mut within, text, delimiter);
        if end.is_none() && rest == Rest::MayCome {
            // The last character may not be whole yet. Its bytes are neither quotes nor delimiters.
            let whole = text.len() - text.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len());
            (self.cutting.overflow, self.cutting.taken) = (Some(within), self.cutting.taken + whole);
            return self.rejects.append(&text[..whole]);
        }
        let end = end.unwrap_or(text.len());
        self.cutting.overflow = None;
        let piece = &text[..end + first_line(&text[end..]).len()];
        self.cutting.advance(piece, false);
        self.rejects.end(piece);
    }

    /// Deals with the whole records at the start of `pending`, as far as `taken` then says.
    pub(super) fn take_records(&mut self, pending: &[u8], rest: Rest) -> Result<()> {
        if pending.starts_with(b"\n")
            && let Some(has_passed) = self.cutting.after_return
        {
            self.output.push(if has_passed { b"\n" } else { b"" });
            self.cutting.advance(b"\n", false);
            self.cutting.has_pairs = true;
        }
        while !self.is_over() {
            let (before, text) = (self.cutting.taken, &pending[self.cutting.taken..]);
            if let Some(within) = self.cutting.overflow {
                self.take_overflow(text, within, rest);
                if self.cutting.is_overflowing() {
                    break;
                }
                continue;
            }
            let settled =
                text.strip_suffix(b"\r").filter(|_| self.cutting.has_pairs && rest == Rest::MayCome).unwrap_or(text);
            let lines_end = memrchr2(b'\n', b'\r', settled).map_or(0, |end| end + 1);
            let lines = if rest == Rest::Nothing { text } else { &text[..lines_end] };
            match self.syntax {
                Some(Syntax::Csv) => self.take_csv(lines, rest),
                Some(Syntax::Jsonl) => self.take_json(lines, rest),
                None => self.take_first_line(lines, rest),
            }?;
            if self.cutting.taken > before {
                continue;
            } else if text.len() > MOST_RECORD_BYTES {
                self.begin_reject(too_long());
                self.cutting.overflow = Some(Within::CellStart);
            } else if rest == Rest::CutOff && !text.trim_ascii().is_empty() {
                // It is no fault of the stream's, so it is in no window and cannot halt the gate.
                self.cutting.advance(text, false);
                self.reject(text, CUT_OFF.to_owned());
                self.counts.halted = false;
            } else {
                break;
            }
        }
        Ok(())
    }
}
