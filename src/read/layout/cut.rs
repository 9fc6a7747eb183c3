//! How a file's lines fall into cells.

use super::{borders::Borders, columns::Columns};
use crate::read::tokens::{Dialect, Record, Span, Tokens};

#[derive(Clone, Debug)]
pub enum Cut {
    Delimited(Dialect),
    /// Delimited, with each cell padded to the width of a ruler.
    Padded(Dialect),
    Bordered(Borders),
    Fixed(Columns),
}

impl Cut {
    /// Whether the table was laid out to be looked at, and so may have rulers and subtotals anywhere.
    pub fn is_printed(&self) -> bool {
        !matches!(self, Self::Delimited(_))
    }

    pub fn dialect(&self) -> Option<Dialect> {
        match self {
            Self::Delimited(dialect) | Self::Padded(dialect) => Some(*dialect),
            Self::Bordered(_) => Some(Dialect::of(b'|')),
            Self::Fixed(_) => None,
        }
    }

    /// Unless `is_last`, `text` ends at a line end.
    pub fn records<'a>(&'a self, text: &'a [u8], is_last: bool) -> Records<'a> {
        Records { tokens: Tokens::new(text, self.dialect().unwrap_or(Dialect::of(b',')), is_last), cut: self }
    }
}

pub struct Records<'a> {
    pub tokens: Tokens<'a>,
    cut: &'a Cut,
}

impl Records<'_> {
    #[inline]
    pub fn next(&mut self, spans: &mut Vec<Span>) -> Record {
        if self.cut.is_printed() { self.next_printed(spans) } else { self.tokens.record(spans) }
    }

    #[inline(never)]
    fn next_printed(&mut self, spans: &mut Vec<Span>) -> Record {
        spans.clear();
        let record = match self.cut {
            Cut::Delimited(_) | Cut::Padded(_) => self.tokens.record(spans),
            Cut::Bordered(borders) => self.cut_line(spans, |line, spans| borders.cut(line, spans)),
            Cut::Fixed(columns) => self.cut_line(spans, |line, spans| columns.cut(line, spans)),
        };
        for span in spans {
            let cell = self.tokens.cell(*span);
            let start = span.end - cell.trim_ascii_start().len();
            *span = Span { start, end: start + cell.trim_ascii().len() };
        }
        record
    }

    /// `cut` gives the cells' places in the line, or none where the line is not of the table. It is then one cell.
    fn cut_line(&mut self, spans: &mut Vec<Span>, cut: impl Fn(&str, &mut Vec<Span>)) -> Record {
        let Some(line) = self.tokens.line() else { return Record::End };
        let text = str::from_utf8(self.tokens.cell(line)).unwrap_or_default().trim_start_matches('\u{c}');
        let start = line.end - text.len();
        cut(text, spans);
        spans.iter_mut().for_each(|span| *span = Span { start: start + span.start, end: start + span.end });
        if spans.is_empty() {
            spans.push(line);
        }
        Record::Whole
    }
}

/// The length of the first line, with its end.
pub fn line_length(text: &[u8]) -> usize {
    match memchr::memchr2(b'\n', b'\r', text) {
        Some(end) => end + if text[end..].starts_with(b"\r\n") { 2 } else { 1 },
        None => text.len(),
    }
}

/// A line without its end or a form feed before it.
#[derive(Clone, Copy, Debug)]
pub struct Line<'a> {
    pub text: &'a str,
    pub start: usize,
}

pub fn lines(text: &[u8]) -> impl Iterator<Item = Line<'_>> {
    let mut position = 0;
    std::iter::from_fn(move || {
        let start = position;
        position += line_length(&text[start..]);
        let line = str::from_utf8(&text[start..position]).unwrap_or_default();
        (position > start).then(|| Line { text: line.trim_start_matches('\u{c}').trim_end(), start })
    })
}
