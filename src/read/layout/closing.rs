//! Where a table ends: above its totals, its trailer and its closing notes.

use super::{
    Layout, Piece, Role,
    cut::{Cut, Line, lines},
    row::{Row, is_number, looks_like_data, number, rows},
    types::is_type,
    usual::{is_figure, leading_letters},
    words,
};

/// Totals and closing notes take fewer lines than this.
const MOST_CLOSING_LINES: usize = 24;
/// A total must reach the sum of this many rows above it, which an ordinary row hardly does.
const ROWS_SUMMED: usize = 40;
/// A shorter type, such as `T`, may also be a code in the first column.
const SHORTEST_PLAIN_TYPE: usize = 3;

#[derive(Debug, Default)]
pub struct Closing {
    /// Where the rows end.
    pub end: usize,
    /// What stands below them, in the file's order.
    pub lines: Vec<Row>,
    /// One of the lines is a trailer record or marks the end, so a file without it was cut short.
    pub has_trailer: bool,
}

enum Verdict {
    Row,
    Trailer,
    Closing,
    /// It is a note if a blank line or a ruler stands above it, and else a damaged row.
    ClosingIfSetApart,
}

impl Layout {
    /// Whether a row with no label is a total: it lacks the first cell or all words, which the rows above it
    /// have, and each of its numbers is at least their sum.
    fn sums_rows_above(&self, total: &Row, text: &[u8]) -> bool {
        let lines = text.rsplit(|byte| b"\r\n".contains(byte)).take(ROWS_SUMMED);
        let above = lines.filter_map(|line| rows(line, &self.cut, true, 1).pop());
        let above: Vec<Row> = above.filter(|row| !self.cut.is_printed() || self.is_like_row(row)).collect();
        let sums = |(at, cell): (usize, &String)| {
            let parts: Vec<f64> = above.iter().filter_map(|row| number(row.cells.get(at)?)).collect();
            let sum = parts.iter().sum::<f64>();
            // The total of one row or none is known exactly.
            number(cell).is_none_or(|total| match parts.len() {
                0 | 1 => total == sum && above.len() == parts.len(),
                _ => total != 0.0 && total.abs() >= 0.999 * sum.abs(),
            })
        };
        let has_label = |row: &Row| !row.cell(self.margin).is_empty();
        let has_words = |row: &Row| row.filled_cells().any(|cell| !is_number(cell));
        let lacks_label = (!has_label(total) && above.iter().all(has_label))
            || (!above.is_empty() && above.iter().all(|row| has_words(row) && row.filled() > total.filled()));
        lacks_label && total.cells.iter().enumerate().all(sums)
    }

    /// Whether the row says that it is a total. `Total Energies` is a firm if its row fits the table.
    pub(super) fn is_total(&self, row: &Row) -> bool {
        let mut filled = row.filled_cells();
        let label = filled.next().unwrap_or_default();
        let has_figure = || row.filled_cells().any(|cell| cell.contains(char::is_numeric));
        // A total may name its currency.
        let words_beside = filled.filter(|cell| !is_number(cell)).count();
        let is_marked = match self.is_odd(row) {
            true => words::is_stars(label) || words::starts_as_total(label) || words::is_worded_as_total(label),
            false => self.usual.has_holes(row) && (words::is_stars(label) || words::is_worded_as_total(label)),
        };
        (words::is_total(label) && words_beside == 0)
            || (is_marked && words_beside <= 1 && has_figure() && !self.usual.starts_alike(row))
    }

    /// Whether the row has other cells than the table's rows, or under half of them. An empty cell or two is no sign.
    fn is_odd(&self, row: &Row) -> bool {
        !self.is_like_row(row)
            || self.usual.has_data_for_words(row)
            || (row.filled() * 2 < self.names.len() && self.usual.has_holes(row))
            || (self.usual.is_empty() && row.cells.len() != self.width())
    }

    fn is_trailer(&self, row: &Row) -> bool {
        let first = row.cell(0);
        if let Some(types) = &self.types {
            let is_seen = self.above.iter().any(|above| above.cell(0) == first);
            return is_type(first)
                && Some(first) != types.of_rows.as_deref()
                && (words::is_trailer_type(first) || is_seen || self.is_odd(row));
        }
        let (first, is_odd) = (row.cell(self.margin), self.is_odd(row));
        let mut rest = row.filled_cells().skip(1).peekable();
        let has_only_figures = rest.peek().is_some() && rest.clone().all(is_figure);
        let is_new_type = self.usual.starts_otherwise(row) || self.usual.has_other_type(row);
        let letters = leading_letters(first);
        if letters.is_empty() {
            // `99` also starts a row that was cut short.
            let is_glued =
                matches!(self.cut, Cut::Fixed(_)) && first.starts_with('9') && self.usual.has_other_type(row);
            let is_marked =
                (is_odd && has_only_figures) || (self.has_header_record() && self.usual.starts_otherwise(row));
            return (words::is_trailer_type(first) && is_marked) || (is_glued && (is_odd || self.usual.has_holes(row)));
        }
        let has_figure = rest.chain([first]).any(|cell| cell.contains(char::is_numeric));
        let is_capitals = !letters.contains(char::is_lowercase);
        let is_one_word = !first[letters.len()..].contains(char::is_alphabetic);
        let is_known = words::is_trailer_type(letters) && (is_one_word || is_capitals);
        let is_announced = self.has_header_record() && is_capitals && (is_new_type || has_only_figures);
        let is_trailer = match is_known {
            true if words::is_sure_trailer_type(letters) => {
                is_odd || is_announced || self.usual.has_holes(row) || (is_one_word && self.usual.starts_otherwise(row))
            }
            // `TR` is a country, and `Control` a group.
            true => (is_odd || is_announced) && (has_figure || letters.len() >= SHORTEST_PLAIN_TYPE),
            false => is_announced && first == letters && is_type(first) && is_odd && has_figure,
        };
        is_trailer && !self.usual.starts_alike(row)
    }

    fn has_header_record(&self) -> bool {
        self.above.first().is_some_and(|row| {
            let first = row.cell(self.margin);
            words::is_header_type(leading_letters(first)) || (is_type(first) && !first.contains(char::is_lowercase))
        })
    }

    fn verdict(&self, strict: &Row, row: &Row, above: &[u8]) -> Verdict {
        let label = row.filled_cells().next().unwrap_or_default();
        let is_lone = row.filled() == 1 && !looks_like_data(label);
        let is_bare_total = || strict.filled_cells().all(is_number) && self.sums_rows_above(strict, above);
        let marks_end =
            is_lone && label.to_ascii_lowercase().trim_start_matches(['*', '-', '=', '<', ' ']).starts_with("end of");
        let is_count = row.cells.len() == 1 && is_figure(label);
        if self.names.len() == 1 {
            if words::is_row_count(label) { Verdict::Closing } else { Verdict::Row }
        } else if self.is_trailer(row) || marks_end || (is_count && self.usual.starts_with_letters()) {
            Verdict::Trailer
        } else if self.is_total(row)
            || is_bare_total()
            || (is_lone && words::is_note(label) && !self.usual.starts_alike(row))
            || (row.is_comment && !self.could_be_row(row))
        {
            Verdict::Closing
        } else if is_lone
            || (is_count && self.cut.is_printed())
            || !(self.is_like_row(row) || self.usual.starts_alike(row) || self.is_sparse_row(strict))
        {
            Verdict::ClosingIfSetApart
        } else {
            Verdict::Row
        }
    }

    /// A row of the table's width that starts with a number, a date or nothing has no label, and so is no note.
    fn is_sparse_row(&self, row: &Row) -> bool {
        let label = row.cell(self.margin);
        label.is_empty() || looks_like_data(label) || (row.cells.len() == self.width() && row.filled() > 2)
    }

    /// Finds the closing lines at the end of `text`, which is the end of the table's body.
    pub fn closing(&self, text: &[u8]) -> Closing {
        let is_end = |byte: &u8| b"\r\n".contains(byte);
        let mut closing = Closing { end: text.len(), ..Closing::default() };
        let (mut scanned, mut waiting) = (text.len(), Vec::new());
        let delimiter = match self.cut {
            Cut::Delimited(dialect) | Cut::Padded(dialect) => Some(dialect.delimiter),
            Cut::Bordered(_) | Cut::Fixed(_) => None,
        };
        while closing.lines.len() + waiting.len() < MOST_CLOSING_LINES && !self.is_plain {
            let body = text[..scanned].strip_suffix(b"\n").unwrap_or(&text[..scanned]);
            let body = body.strip_suffix(b"\r").unwrap_or(body);
            let start = body.iter().rposition(is_end).map_or(0, |at| at + 1);
            let line = &body[start..];
            // The last line of a quoted cell has one quote too many, and that one ends the cell.
            let ends_cell = |at: usize| line.get(at + 1).is_none_or(|&next| Some(next) == delimiter);
            let quotes = || memchr::memchr_iter(b'"', line);
            let is_in_cell = delimiter.is_some() && quotes().count() % 2 == 1 && quotes().any(ends_cell);
            if scanned == 0 || is_in_cell || (self.names.len() < 2 && !self.cut.is_printed()) {
                break;
            }
            scanned = start;
            let Some(strict) = rows(line, &self.cut, true, 1).pop() else {
                if line.iter().any(u8::is_ascii_alphanumeric) {
                    break;
                } else if !waiting.is_empty() {
                    closing.end = start;
                    closing.lines.append(&mut waiting);
                }
                continue;
            };
            let row = self.loosened(strict.clone(), line);
            match self.verdict(&strict, &row, &text[..start]) {
                Verdict::Row => break,
                Verdict::ClosingIfSetApart => waiting.push(row),
                verdict => {
                    closing.has_trailer |= matches!(verdict, Verdict::Trailer);
                    closing.end = start;
                    closing.lines.append(&mut waiting);
                    closing.lines.push(row);
                }
            }
        }
        closing.lines.reverse();
        closing
    }

    /// The same at the end of the file. A small second table looks like closing lines, and is left for the rows to end at.
    pub fn closing_of_file(&self, text: &[u8]) -> Closing {
        let closing = self.closing(text);
        let starts_table = |line: Line<'_>| {
            let role = self.after_break(Piece { text, is_last: true }, closing.end + line.start, line.text.is_empty());
            matches!(role, Some(Role::NextTable(_)))
        };
        if lines(&text[closing.end..]).take(2 * MOST_CLOSING_LINES).any(starts_table) {
            Closing { end: text.len(), ..Closing::default() }
        } else {
            closing
        }
    }

    /// The trailer records at the end of a file in which other tables follow this one.
    pub fn file_trailer(&self, last_piece: &[u8]) -> Vec<Row> {
        let mut lines = self.closing(last_piece).lines;
        lines.retain(|row| {
            self.is_trailer(row) && [row.cell(0), leading_letters(row.cell(0))].into_iter().any(words::is_trailer_type)
        });
        lines
    }

    /// The rows of a short text that stands below the table, such as a summary; none if it is a long one.
    pub fn summary(&self, text: &[u8], most: usize) -> Vec<Row> {
        let found = rows(text, &self.cut, true, most + 1);
        let loosened = |row: Row| {
            let line = &text[row.start..row.end];
            self.loosened(row, line)
        };
        if found.len() > most { Vec::new() } else { found.into_iter().map(loosened).collect() }
    }
}
