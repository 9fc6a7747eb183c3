//! Looking below a gap or an odd line, for the next page of the table or for another table.

use super::{
    Layout, Piece, Role,
    cut::{Cut, line_length},
    row::{Row, looks_like_data, rows},
    words,
};
use crate::read::tokens::Record;

/// A page's footer and the next one's title take fewer lines than this, as does the title of a second table.
const MOST_LINES_OF_A_BREAK: usize = 10;
/// A break that is not over within this many bytes is none.
const LONGEST_BREAK: usize = 256 << 10;
/// So many rows below a header must be of its table, and not of ours again.
const ROWS_CONFIRMING: usize = 20;

impl Layout {
    /// The length of the blank records at the start of a text, and where the last of them starts.
    fn blank_records(&self, text: &[u8], is_last: bool) -> (usize, usize) {
        let (mut records, mut spans, mut last) = (self.cut.records(text, is_last), Vec::new(), 0);
        loop {
            let start = records.tokens.position;
            if records.next(&mut spans) != Record::Whole
                || !spans.iter().all(|&span| records.tokens.cell(span).trim_ascii().is_empty())
            {
                return (start, last);
            }
            last = start;
        }
    }

    /// What the lines from `start` are, if they are blank, a page break or the start of another table.
    pub(super) fn after_break(&self, piece: Piece<'_>, start: usize, is_gap: bool) -> Option<Role> {
        let text = &piece.text[start..];
        let (blank, last_blank) = self.blank_records(text, piece.is_last);
        // A run of blank lines is passed at once, up to its last.
        if last_blank > 0 {
            return Some(Role::Break { to: start + last_blank, lines: 0 });
        }
        let nothing = (blank > 0).then_some(Role::Blank);
        let text = &text[..text.len().min(LONGEST_BREAK)];
        let undecided = (!piece.is_last && text.len() < LONGEST_BREAK).then_some(Role::Undecided);
        let rows_at = |from: usize, most: usize| -> Vec<Row> {
            let placed = |row: Row| {
                let row = Row { start: from + row.start, end: from + row.end, ..row };
                let line = &text[row.start..row.end];
                self.loosened(row, line)
            };
            rows(&text[from..], &self.cut, piece.is_last, most).into_iter().map(placed).collect()
        };
        let (mut position, mut has_new_title) = (0, false);
        for lines in 1..=MOST_LINES_OF_A_BREAK as u64 {
            let Some(row) = rows_at(position, 1).pop() else { return undecided.or(nothing) };
            let line = &text[row.start..row.end];
            if rows(line, &self.cut, true, 1).first().is_some_and(|row| row.has_names(0, &self.header)) {
                // Two tables with the same columns are one, unless the settings pick one.
                let is_new =
                    self.picks_table && is_gap && (has_new_title || lines == 1) && !text[..row.start].contains(&0xc);
                return Some(if is_new {
                    Role::NextTable(start + row.start)
                } else {
                    Role::Break { to: start + row.end, lines }
                });
            }
            let is_known = self.repeats.has(line);
            if !is_known && row.is_names() && !self.usual.has_a_value_of(&row) {
                let below = rows_at(row.end, ROWS_CONFIRMING);
                let is_ruled = words::is_ruler(&text[row.end..][..line_length(&text[row.end..])]);
                let is_table = self.heads_table(&row, &below, (is_gap || lines > 1, has_new_title || is_ruled));
                if below.len() < ROWS_CONFIRMING && (is_table || below.is_empty()) && undecided.is_some() {
                    return undecided;
                } else if is_table {
                    return Some(Role::NextTable(start + row.start));
                }
            }
            if !is_known && (self.is_like_row(&row) || self.usual.starts_alike(&row)) {
                break;
            }
            has_new_title |= !is_known && !row.filled_cells().any(words::names_a_page);
            position = row.end;
        }
        nothing
    }

    /// Whether `names` and the rows below it are another table. It may be set apart by a gap, and announced by a title or
    /// a ruler. A header that has only gained or lost a column, with no gap above it, is damage.
    fn heads_table(&self, names: &Row, below: &[Row], (is_set_apart, is_announced): (bool, bool)) -> bool {
        let Some(first) = below.first() else { return false };
        let own = || below.iter().enumerate().take_while(|(at, row)| *at == 0 || !row.after_gap).map(|(_, row)| row);
        let is_fixed = matches!(self.cut, Cut::Fixed(_));
        let fits = |row: &Row| is_fixed || row.cells.len() == names.cells.len() || row.filled() == names.filled();
        let is_ours = |row: &Row| {
            let has_other_key = looks_like_data(row.cell(self.margin))
                && !self.usual.holds_data(self.margin)
                && self.usual.starts_otherwise(row);
            self.is_like_row(row) && !self.usual.has_holes(row) && !self.usual.has_data_for_words(row) && !has_other_key
        };
        let shared = names
            .filled_cells()
            .filter(|name| self.header.iter().any(|known| known.eq_ignore_ascii_case(name)))
            .count();
        let is_as_wide = names.filled() == self.names.len();
        let has_rows =
            fits(first) && first.filled() >= 2 && (first.has_data() || is_announced || (is_set_apart && !is_as_wide));
        if !has_rows || (is_as_wide && names.filled_cells().any(words::is_excuse)) {
            return false;
        }
        if own().any(is_ours) {
            // Its rows may be just like ours. It then takes more than one row with words for numbers to tell.
            let is_header = self.usual.data_columns.len() + usize::from(is_announced) + shared >= 2;
            return is_set_apart
                && names.filled() >= self.names.len()
                && self.usual.has_words_for_data(names)
                && is_header;
        }
        is_set_apart || (!is_fixed && names.filled() == first.filled() && shared * 2 <= names.filled())
    }
}
