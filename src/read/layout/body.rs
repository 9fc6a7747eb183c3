//! What a line among the rows is. It is told from the line and the few below it, so that pieces of a file can be
//! judged side by side.

use super::{
    Layout,
    cut::{Cut, line_length},
    row::{Row, rows},
    types::is_type,
    usual::Usual,
    words,
};
use crate::read::tokens::{Span, Tokens};

/// A page's footer and the next one's title take fewer lines than this, as does the title of a second table.
const MOST_LINES_OF_A_BREAK: usize = 10;
/// A break that is not over within this many bytes is none.
const LONGEST_BREAK: usize = 256 << 10;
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

/// A line without its spacing and with one `9` for each number, so that a title is the same on every page.
fn outline(line: &[u8]) -> impl Iterator<Item = u8> {
    let mut in_number = false;
    let kept = line.iter().filter(|byte| byte.is_ascii_alphanumeric() || !byte.is_ascii());
    kept.filter_map(move |&byte| {
        match (byte.is_ascii_digit(), std::mem::replace(&mut in_number, byte.is_ascii_digit())) {
            (true, true) => None,
            (true, false) => Some(b'9'),
            (false, _) => Some(byte),
        }
    })
}

/// The lines that every page repeats, and the bytes that furniture can start with.
#[derive(Debug)]
pub struct Repeats {
    outlines: Vec<Vec<u8>>,
    first_bytes: [bool; 256],
}

impl Repeats {
    /// `lines` are the titles and units, and `first_cells` their first cells and the header's.
    pub fn of<'a>(lines: impl Iterator<Item = &'a [u8]>, first_cells: impl Iterator<Item = &'a str>) -> Self {
        let has_letters =
            |outline: &Vec<u8>| outline.iter().filter(|&&byte| byte != b'9').count() >= FEWEST_LETTERS_OF_A_TITLE;
        let mut first_bytes = [false; 256];
        let marks = "#/%\u{c}\u{feff}".bytes();
        for byte in first_cells.map(|cell| cell.bytes().next().unwrap_or(0)).chain(marks) {
            first_bytes[usize::from(byte)] = true;
        }
        Self { outlines: lines.map(|line| outline(line).collect()).filter(has_letters).collect(), first_bytes }
    }

    fn has(&self, line: &[u8]) -> bool {
        self.outlines.iter().any(|known| outline(line).eq(known.iter().copied()))
    }
}

impl Layout {
    /// Whether a record with this many cells and this first one is a row. Nearly every line of a plain file ends here.
    #[inline]
    pub fn is_plainly_row(&self, cells: usize, first: &[u8]) -> bool {
        cells == self.plain_cells && !self.repeats.first_bytes[usize::from(first.first().copied().unwrap_or(0))]
    }

    /// The role of the record that `tokens` has just read from `start` in `text`. `is_sound` says that it has the
    /// table's cells.
    pub fn role(&self, piece: Piece<'_>, start: usize, tokens: &Tokens<'_>, spans: &[Span], is_sound: bool) -> Role {
        let line = &piece.text[start..tokens.position];
        let cell = |at: usize| spans.get(at).map_or(&b""[..], |&span| tokens.cell(span).trim_ascii());
        let is_list = self.names.len() == 1 && !self.cut.is_printed();
        if !spans.is_empty() && (0..spans.len()).all(|at| cell(at).is_empty()) {
            // In a table of one column, `""` is a row with a null.
            return match is_list {
                true if line.starts_with(b"\"") => Role::Row,
                true => Role::Blank,
                false => self.after_break(piece, start, true).unwrap_or(Role::Blank),
            };
        }
        if is_list {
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

    /// Looks below a gap, or a line that is no sound row, for the header again or for another table's.
    pub(super) fn after_break(&self, piece: Piece<'_>, start: usize, is_gap: bool) -> Option<Role> {
        let text = &piece.text[start..];
        let blank = text.iter().position(|byte| !byte.is_ascii_whitespace()).unwrap_or(text.len());
        let blank = text[..blank].iter().rposition(|byte| b"\r\n".contains(byte)).map_or(0, |end| end + 1);
        // A long run of blank lines is passed at once, up to its last ones.
        if blank > LONGEST_BREAK / 2 {
            return Some(Role::Break { to: start + blank - 2, lines: 0 });
        }
        let nothing = (blank > 0).then_some(Role::Break { to: start + blank, lines: 0 });
        let text = &text[..text.len().min(LONGEST_BREAK)];
        let runs_out = || if piece.is_last || text.len() == LONGEST_BREAK { None } else { Some(Role::Undecided) };
        let row_at = |from: usize| {
            let row = rows(&text[from..], &self.cut, piece.is_last, 1).pop()?;
            let row = Row { start: from + row.start, end: from + row.end, ..row };
            let line = &text[row.start..row.end];
            Some(self.loosened(row, line))
        };
        let (mut position, mut has_new_title) = (0, false);
        for lines in 1..=MOST_LINES_OF_A_BREAK as u64 {
            let Some(row) = row_at(position) else { return runs_out().or(nothing) };
            let line = &text[row.start..row.end];
            if self.is_header(line) {
                // Two tables with the same columns are one, unless the settings pick one.
                let is_new =
                    self.picks_table && is_gap && (has_new_title || lines == 1) && !text[..row.start].contains(&0xc);
                return Some(if is_new {
                    Role::NextTable(start + row.start)
                } else {
                    Role::Break { to: start + row.end, lines }
                });
            }
            if self.is_like_row(&row) || self.usual.starts_alike(&row) {
                break;
            }
            if row.is_names() && !self.repeats.has(line) {
                let Some(first) = row_at(row.end) else { return runs_out().or(nothing) };
                let is_ruled = words::is_ruler(&text[row.end..][..line_length(&text[row.end..])]);
                if self.heads_table(&row, &first, is_gap || lines > 1, is_ruled) {
                    return Some(Role::NextTable(start + row.start));
                }
            }
            has_new_title |= !self.repeats.has(line) && !row.filled_cells().any(words::names_a_page);
            position = row.end;
        }
        nothing
    }

    fn is_header(&self, line: &[u8]) -> bool {
        rows(line, &self.cut, true, 1).first().is_some_and(|row| row.has_names(0, &self.header))
    }

    /// Whether `names` and the row below it start another table. A header that has only gained or lost a column,
    /// with no gap above it, is damage.
    fn heads_table(&self, names: &Row, first: &Row, is_set_apart: bool, is_ruled: bool) -> bool {
        let is_fixed = matches!(self.cut, Cut::Fixed(_));
        let fits = is_fixed || first.cells.len() == names.cells.len() || first.filled() == names.filled();
        let has_rows = fits && (first.has_data() || is_ruled) && first.filled() >= 2;
        let is_ours = self.is_like_row(first) && !self.usual.has_holes(first);
        let shared = names.filled_cells().filter(|name| self.header.iter().any(|known| known == name)).count();
        let is_excuse = names.filled_cells().any(words::is_excuse);
        match is_set_apart {
            true if is_ours => {
                has_rows && names.filled() >= self.names.len() && self.usual.has_words_for_data(names) && !is_excuse
            }
            true => has_rows && (names.filled() != self.names.len() || !is_excuse),
            false => {
                has_rows && !is_ours && !is_fixed && names.filled() == first.filled() && shared * 2 <= names.filled()
            }
        }
    }
}

/// Text that ends at a line end, unless it is the file's last.
#[derive(Clone, Copy)]
pub struct Piece<'a> {
    pub text: &'a [u8],
    pub is_last: bool,
}
