//! Splitting one piece of a table's text into a batch of cells.

use bytes::Bytes;

use super::{
    layout::{Layout, Piece, Role},
    plain_rows::Places,
    tokens::{Record, Span},
};
use crate::profile::{Batch, Cell, Cells};

/// A batch's cells are bounded too, since short rows in a wide table cost more than their text.
const MOST_CELLS: usize = 1 << 19;
/// So much text holds enough lines to show their usual length.
const SAMPLED_BYTES: usize = 32 << 10;

/// Why a batch ends where it does.
#[derive(Clone, Copy, PartialEq)]
pub enum Stop {
    /// The piece is used up, but for any lines that go on in the next one.
    PieceEnd,
    Full,
    /// The next record is past the limit.
    LongRow,
    /// The header of another table starts at this place in the text.
    NextTable(usize),
}

/// The rows that were found in one piece.
pub struct Split {
    pub batch: Batch,
    pub text: Bytes,
    /// How much of `text` the batch covers.
    pub consumed: usize,
    pub stop: Stop,
    /// The lines among the rows that were left out, blank ones aside.
    pub furniture: u64,
}

#[derive(Clone, Copy)]
pub struct Splitter<'a> {
    pub layout: &'a Layout,
    /// A short row is filled up, and is not malformed.
    pub pads_rows: bool,
    pub longest_row: usize,
}

/// A little more than the lines that the text's start suggests. It only sizes buffers, so a wrong guess is harmless.
fn likely_lines(text: &[u8]) -> usize {
    let start = &text[..text.len().min(SAMPLED_BYTES)];
    let lines = (memchr::memchr_iter(b'\n', start).count() + 1) * text.len() / start.len().max(1);
    lines + lines / 16
}

/// A line end is no part of a row.
#[cold]
fn is_longer(row: &[u8], longest: usize) -> bool {
    let row = row.strip_suffix(b"\n").unwrap_or(row);
    row.strip_suffix(b"\r").unwrap_or(row).len() > longest
}

impl Splitter<'_> {
    pub fn split(self, mut text: Vec<u8>, is_last: bool) -> Split {
        let Self { layout, pads_rows, longest_row } = self;
        let (width, length) = (layout.names.len(), text.len());
        let lines = likely_lines(&text).min(MOST_CELLS / width) + 1;
        let mut columns: Vec<Vec<Cell>> = (0..width).map(|_| Vec::with_capacity(lines)).collect();
        let mut records = layout.cut.records(&text, is_last);
        (records.tokens.width, records.tokens.data_columns) = (layout.width(), layout.data_columns());
        let (mut spans, mut rows, mut malformed, mut furniture) = (Vec::new(), 0, 0, 0);
        let (mut places, mut short_rows) = (Places::new(width), Vec::new());
        let is_row = |first: &[u8], bytes: usize| bytes <= longest_row && layout.is_plainly_row(width, first);
        let (consumed, stop) = loop {
            let tokens = &mut records.tokens;
            if places.is_full() {
                places.move_to(&mut columns, &text, &tokens.unescaped);
            }
            if rows * width >= MOST_CELLS {
                break (tokens.position, Stop::Full);
            }
            if let Some(delimiter) = layout.plain_delimiter() {
                let (taken, position) =
                    places.take_plain((&text, tokens.position), delimiter, &mut tokens.unescaped, &is_row);
                (rows, tokens.position) = (rows + taken, position);
                if places.is_full() {
                    continue;
                }
            }
            let start = tokens.position;
            let record = records.next(&mut spans);
            let tokens = &records.tokens;
            if tokens.position - start > longest_row && is_longer(&text[start..tokens.position], longest_row) {
                break (start, Stop::LongRow);
            } else if matches!(record, Record::End | Record::Incomplete) {
                break (start, Stop::PieceEnd);
            }
            let is_blank = |span: &Span| tokens.cell(*span).trim_ascii().is_empty();
            let is_sound = |spans: &[Span], width: usize| match spans.get(width..) {
                Some(beyond) => beyond.iter().all(is_blank),
                None => pads_rows,
            };
            let is_plain = spans.first().is_some_and(|&first| layout.is_plainly_row(spans.len(), tokens.cell(first)));
            if !is_plain || spans.iter().all(is_blank) {
                match layout.role(
                    Piece { text: &text, is_last },
                    start,
                    tokens,
                    &spans,
                    is_sound(&spans, layout.width()),
                ) {
                    Role::Row => spans.iter_mut().take(1).for_each(|first| {
                        first.start += usize::from(tokens.cell(*first).starts_with(b"\x0c"));
                    }),
                    Role::Stranger => spans.clear(),
                    Role::Blank => continue,
                    Role::Furniture => {
                        furniture += 1;
                        continue;
                    }
                    Role::Break { to, lines } => {
                        furniture += lines;
                        records.tokens.position = to.max(records.tokens.position);
                        continue;
                    }
                    Role::NextTable(header) => break (start, Stop::NextTable(header)),
                    Role::Undecided => break (start, Stop::PieceEnd),
                }
            }
            rows += 1;
            let margin = spans.get(..layout.margin).filter(|_| layout.margin > 0);
            if margin.is_some_and(|margin| layout.has_types() || margin.iter().all(is_blank)) {
                spans.drain(..layout.margin);
            }
            if spans.len() != width {
                let (is_short, is_sound) = (spans.len() < width, is_sound(&spans, width));
                let is_cut = is_last && tokens.position == length && !text.ends_with(b"\n") && !text.ends_with(b"\r");
                malformed += u64::from(!is_sound);
                // The cells of a long row have shifted, the last cell of a cut one is not whole, and a line that
                // fits no fixed columns has none.
                if !is_sound && (!is_short || is_cut || layout.cut.dialect().is_none()) {
                    spans.clear();
                }
                short_rows.extend((!is_sound).then_some((rows - 1, spans.len())));
                spans.resize(width, Span { start: 0, end: 0 });
            }
            places.push(&spans);
        };
        places.move_to(&mut columns, &text, &records.tokens.unescaped);
        for (row, cells) in short_rows {
            columns[cells..].iter_mut().for_each(|column| column[row] = Cell::ABSENT);
        }
        let unescaped = records.tokens.unescaped;
        text.extend_from_slice(&unescaped);
        let text = Bytes::from(text);
        let columns = columns.into_iter().map(|cells| Cells { text: text.clone(), cells, stored_as_text: None });
        Split {
            batch: Batch { rows, malformed, columns: columns.collect() },
            text: text.slice(..length),
            consumed,
            stop,
            furniture,
        }
    }
}
