//! What a line among the rows is. It is told from the line and the few below it, so that pieces of a file can be
//! judged side by side.

use super::{Layout, row::Row, types::is_type, usual::Usual, words};
use crate::read::tokens::{Span, Tokens};

/// A title with fewer letters is not known again on later pages, since a row might look the same.
const FEWEST_LETTERS_OF_A_TITLE: usize = 3;

pub enum Role {
    Row,
    /// A record of a type that the table does not have, although it is as wide.
    Stranger,
    Blank,
    /// A ruler, a comment, a subtotal, a record of another type, or a title or header again.
    Furniture,
    /// Blank lines, or the break between two pages. The rows go on at `to`.
    Break {
        to: usize,
        lines: u64,
    },
    /// The table ends here, and the next one's header starts at this place.
    NextTable(usize),
    /// It depends on lines that the next piece holds.
    Undecided,
}

/// A line's words, with `9` for each that starts with a digit, so that a title is the same on every page.
fn outline(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    let words = line.split(|byte| byte.is_ascii() && !byte.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.map(|word| if word[0].is_ascii_digit() { b"9" } else { word })
}

/// The lines that every page repeats, and the bytes that furniture can start with.
#[derive(Debug)]
pub struct Repeats {
    outlines: Vec<Vec<Vec<u8>>>,
    first_bytes: [bool; 256],
}

impl Repeats {
    /// `lines` are the titles and units, and `first_cells` their first cells and the header's.
    pub fn of<'a>(lines: impl Iterator<Item = &'a [u8]>, first_cells: impl Iterator<Item = &'a str>) -> Self {
        let has_letters =
            |line: &&[u8]| outline(line).filter(|word| word != b"9").flatten().count() >= FEWEST_LETTERS_OF_A_TITLE;
        let mut first_bytes = [false; 256];
        let marks = "#/%*\u{c}\u{feff}".bytes();
        for byte in first_cells.map(|cell| cell.bytes().next().unwrap_or(0)).chain(marks) {
            first_bytes[usize::from(byte)] = true;
        }
        Self {
            outlines: lines.filter(has_letters).map(|line| outline(line).map(<[u8]>::to_vec).collect()).collect(),
            first_bytes,
        }
    }

    pub fn has(&self, line: &[u8]) -> bool {
        self.outlines.iter().any(|known| outline(line).eq(known.iter().map(Vec::as_slice)))
    }
}

impl Layout {
    /// Whether a record with this many cells and this first one is a row. Nearly every line of a plain file ends here.
    #[inline]
    pub fn is_plainly_row(&self, cells: usize, first: &[u8]) -> bool {
        cells == self.plain_cells && !self.repeats.first_bytes[usize::from(first.first().copied().unwrap_or(0))]
    }

    /// The delimiter, where rows can take the short way.
    pub fn plain_delimiter(&self) -> Option<u8> {
        let dialect = self.cut.dialect().filter(|_| !self.cut.is_printed() && self.margin == 0)?;
        (!dialect.skips_spaces && self.plain_cells == self.names.len()).then_some(dialect.delimiter)
    }

    /// The role of the record that `tokens` has just read from `start` in `text`. `is_sound` says that it has the
    /// table's cells.
    pub fn role(&self, piece: Piece<'_>, start: usize, tokens: &Tokens<'_>, spans: &[Span], is_sound: bool) -> Role {
        let line = &piece.text[start..tokens.position];
        let cell = |at: usize| spans.get(at).map_or(&b""[..], |&span| tokens.cell(span).trim_ascii());
        let is_list = self.is_plain || (self.names.len() == 1 && !self.cut.is_printed());
        if !spans.is_empty() && (0..spans.len()).all(|at| cell(at).is_empty()) {
            // In a table of one column, `""` is a row with a null.
            return match is_list {
                true if self.names.len() == 1 && line.starts_with(b"\"") => Role::Row,
                true => Role::Blank,
                false => self.after_break(piece, start, true).unwrap_or(Role::Blank),
            };
        }
        // A line with a quote that is not closed has no cells to go by.
        if is_list || (spans.is_empty() && !words::is_comment(line)) {
            return Role::Row;
        }
        let is_name = |(at, name): (usize, &String)| {
            cell(at).strip_prefix("\u{feff}".as_bytes()).unwrap_or(cell(at)) == name.as_bytes()
        };
        if !self.header.is_empty() && self.header.iter().enumerate().all(is_name) && is_sound {
            return Role::Furniture;
        }
        let row = || Row { cells: tokens.strings(spans), ..Row::default() };
        if let Some(types) = &self.types {
            let kind = str::from_utf8(cell(0)).unwrap_or_default();
            return match kind {
                _ if Some(kind) == types.of_rows.as_deref() => Role::Row,
                _ if kind == types.of_names => Role::NextTable(start),
                _ if words::is_comment(line) || words::is_ruler(line) || self.repeats.has(line) => Role::Furniture,
                _ if is_type(kind) && (words::is_trailer_type(kind) || !self.is_like_row(&row())) => Role::Furniture,
                _ => Role::Stranger,
            };
        }
        let is_printed = self.cut.is_printed();
        let is_comment =
            words::is_comment(line) || (line.starts_with(b"#") && !is_sound && !self.usual.starts_alike(&row()));
        if is_comment && !(is_sound && self.could_be_row(&row())) {
            return Role::Furniture;
        }
        if self.margin > 0 && cell(0).starts_with(b"*") && self.is_total(&row()) {
            return Role::Furniture;
        }
        if self.repeats.has(line) || ((is_printed || !is_sound) && words::is_ruler(line)) {
            return self.after_break(piece, start, true).unwrap_or(Role::Furniture);
        }
        let is_data = |&at: &usize| cell(at).is_empty() || cell(at).iter().any(u8::is_ascii_digit);
        let is_full = || {
            let Usual { filled_columns, data_columns, .. } = &self.usual;
            !cell(self.margin).starts_with(b"*")
                && filled_columns.iter().all(|&at| !cell(at).is_empty())
                && data_columns.iter().all(is_data)
        };
        if is_sound && (!is_printed || is_full()) {
            return Role::Row;
        }
        let row = self.loosened(row(), line);
        let is_page_number =
            row.filled() <= 2 && !self.is_like_row(&row) && row.filled_cells().any(words::names_a_page);
        match self.after_break(piece, start, false) {
            Some(role) => role,
            None if is_page_number || (is_printed && self.is_total(&row)) => Role::Furniture,
            None => Role::Row,
        }
    }
}

/// Text that ends at a line end, unless it is the file's last.
#[derive(Clone, Copy)]
pub struct Piece<'a> {
    pub text: &'a [u8],
    pub is_last: bool,
}
