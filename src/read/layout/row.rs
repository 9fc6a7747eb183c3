//! The few rows that a layout is told from, as text.

use super::{cut::Cut, words};
use crate::{
    profile::{DateOrder, Decimal, Parsed, Reading},
    read::{limits, tokens::Record},
};

/// So many rows show a table's width and its kinds of cell, and are quick to split under every delimiter.
pub const ROWS_SNIFFED: usize = 200;

#[derive(Clone, Debug, Default)]
pub struct Row {
    pub cells: Vec<String>,
    pub start: usize,
    pub end: usize,
    /// A blank line stands between it and the row above.
    pub after_gap: bool,
    pub above_ruler: bool,
    pub is_comment: bool,
}

impl Row {
    pub fn filled_cells(&self) -> impl Iterator<Item = &str> + Clone {
        self.cells.iter().map(|cell| cell.trim()).filter(|cell| !cell.is_empty())
    }

    pub fn filled(&self) -> usize {
        self.filled_cells().count()
    }

    pub fn has_data(&self) -> bool {
        self.cells.iter().any(|cell| looks_like_data(cell))
    }

    /// The cell without its padding; empty where the row is shorter.
    pub fn cell(&self, at: usize) -> &str {
        self.cells.get(at).map_or("", |cell| cell.trim())
    }

    /// Whether it could be a table's header.
    pub fn is_names(&self) -> bool {
        self.filled() >= 2 && !self.is_comment && !self.has_data()
    }

    /// Whether its cells from `from` on are these names, with nothing after them.
    pub fn has_names(&self, from: usize, names: &[String]) -> bool {
        let name = |at: usize| names.get(at).map_or("", |name| name.trim());
        let cell = |at: usize| self.cell(from + at).trim_start_matches('\u{feff}');
        !names.is_empty() && (0..names.len().max(self.cells.len())).all(|at| cell(at) == name(at))
    }
}

/// The rows of a text that have anything in them. Rulers are left out, and noted in the row above.
pub fn rows(text: &[u8], cut: &Cut, is_last: bool, most: usize) -> Vec<Row> {
    let (mut records, mut spans, mut rows) = (cut.records(text, is_last), Vec::new(), Vec::<Row>::new());
    let (mut after_gap, mut passed) = (false, 0);
    while rows.len() < most && passed < 3 * most {
        let start = records.tokens.position;
        let record = records.next(&mut spans);
        let (end, line) = (records.tokens.position, &text[start..records.tokens.position]);
        if matches!(record, Record::End | Record::Incomplete) {
            break;
        } else if words::is_ruler(line) {
            rows.last_mut().into_iter().for_each(|above| above.above_ruler |= above.end == start);
            passed += 1;
        } else if spans.iter().all(|&span| records.tokens.cell(span).trim_ascii().is_empty()) {
            (after_gap, passed) = (true, passed + usize::from(record == Record::Unclosed));
        } else {
            spans.truncate(limits::COLUMNS + 1);
            let (cells, after_gap) = (records.tokens.strings(&spans), std::mem::take(&mut after_gap));
            rows.push(Row { cells, start, end, after_gap, above_ruler: false, is_comment: words::is_comment(line) });
        }
    }
    rows
}

/// The commonest number of cells, and the share of rows that have it. A width of one counts for less, since titles
/// and notes have it too. Comments, and header and trailer records, only count where there is nothing else.
pub fn usual_width(rows: &[Row]) -> (usize, f64) {
    let is_aside = |row: &Row| {
        let is_record = |is_type: fn(&str) -> bool| is_type(row.cell(0)) && !is_number(row.cell(0));
        row.is_comment || is_record(words::is_header_type) || is_record(words::is_trailer_type)
    };
    let mut widths: Vec<usize> = rows.iter().filter(|row| !is_aside(row)).map(|row| row.cells.len()).collect();
    if widths.is_empty() {
        widths = rows.iter().map(|row| row.cells.len()).collect();
    }
    let count = |width: usize| widths.iter().filter(|&&other| other == width).count();
    let weight = |&width: &usize| if width == 1 { count(1) } else { count(width) * 4 };
    let width = widths.iter().rev().copied().max_by_key(weight).unwrap_or(1);
    (width, count(width) as f64 / widths.len().max(1) as f64)
}

pub fn number(cell: &str) -> Option<f64> {
    [Decimal::Point, Decimal::Comma]
        .into_iter()
        .find_map(|decimal| Reading { decimal, ..Reading::default() }.number(cell))
}

pub fn is_number(cell: &str) -> bool {
    number(cell).is_some()
}

pub fn looks_like_data(cell: &str) -> bool {
    let parsed = |order| Reading { order, ..Reading::default() }.parse(cell.as_bytes());
    let orders = [DateOrder::DayFirst, DateOrder::MonthFirst];
    is_number(cell) || orders.into_iter().any(|order| !matches!(parsed(order), Parsed::Text | Parsed::NullWord))
}
