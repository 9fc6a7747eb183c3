//! What the table's first rows have in common. A line that lacks it is furniture, or damaged.

use super::{
    row::{Row, is_number, looks_like_data},
    words,
};
use crate::profile::is_null_word;

/// So many rows show which columns hold data, at little cost in a table of thousands of columns.
pub const ROWS_STUDIED: usize = 20;

#[derive(Debug, Default)]
pub struct Usual {
    /// The columns whose cells are mostly numbers, dates or booleans, ascending.
    pub data_columns: Vec<usize>,
    /// The columns that every row fills.
    pub filled_columns: Vec<usize>,
    margin: usize,
    rows: Vec<Row>,
}

/// A cell with each run of letters or of digits as one character: `A9` for `R7000`.
fn form(cell: &str) -> Vec<char> {
    let class = |c: char| {
        if c.is_alphabetic() {
            'A'
        } else if c.is_numeric() {
            '9'
        } else {
            c
        }
    };
    let mut form: Vec<char> = cell.chars().map(class).collect();
    form.dedup();
    form
}

/// A number, padded with zeros or not.
pub fn is_figure(cell: &str) -> bool {
    is_number(cell) || (!cell.is_empty() && cell.bytes().all(|byte| byte.is_ascii_digit()))
}

/// The letters before a cell's first digit or mark: `TRL` for `TRL000012`.
pub fn leading_letters(cell: &str) -> &str {
    cell.split(|c: char| !c.is_alphabetic()).next().unwrap_or_default()
}

impl Usual {
    /// `margin` is the number of cells before the first column, and `width` that of all the header's cells.
    pub fn of(below: &[Row], margin: usize, width: usize) -> Self {
        // In a short file, the totals, the trailer and a second table are among the first rows.
        let is_closing = |row: &Row| {
            let label = row.filled_cells().next().unwrap_or_default();
            let letters = leading_letters(label);
            let is_only_one =
                || below.iter().filter(|other| leading_letters(other.cell(margin)) == letters).count() == 1;
            let says_so = words::is_trailer_type(letters) || words::starts_as_total(label);
            let is_subtotal = words::is_worded_as_total(label) && row.filled() < width - margin;
            (says_so && is_only_one()) || words::is_stars(label) || is_subtotal
        };
        let is_break = |at: usize| {
            let (row, follows_data) = (&below[at], at > 0 && below[at - 1].has_data());
            // In a table of words alone, nothing but the gap tells.
            let is_first_gap = row.after_gap && at > 1 && !below[at - 1].after_gap;
            words::is_row_count(&row.cells.join(" "))
                || (is_first_gap && !follows_data)
                || (follows_data
                    && (row.is_names() || (row.after_gap && (!row.has_data() || row.cells.len() != width))))
        };
        let rows = (0..below.len().min(ROWS_STUDIED)).take_while(|&at| !is_break(at)).map(|at| &below[at]);
        let is_comment = |row: &Row| row.is_comment && (row.cells.len() != width || !row.has_data());
        let mut rows: Vec<&Row> = rows.filter(|row| !is_comment(row) && !is_closing(row)).collect();
        if rows.len() < 2 || rows.iter().any(|row| row.cells.len() == width) {
            rows.retain(|row| row.cells.len() == width);
        }
        if rows.len() > 2 && rows.last().map(|row| row.start) == below.last().map(|row| row.start) {
            rows.pop();
        }
        let fullest = rows.iter().map(|row| row.filled()).max().unwrap_or(0);
        rows.retain(|row| row.filled() * 2 > fullest);
        let columns = margin..rows.iter().map(|row| row.cells.len()).max().unwrap_or(0);
        let filled = |at: usize| rows.iter().map(move |row| row.cell(at)).filter(|cell| !cell.is_empty());
        let holds_data =
            |at: &usize| filled(*at).filter(|cell| looks_like_data(cell)).count() * 2 > filled(*at).count();
        Self {
            data_columns: columns.clone().filter(holds_data).collect(),
            filled_columns: columns.filter(|&at| filled(at).count() == rows.len()).collect(),
            margin,
            rows: rows.into_iter().cloned().collect(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    fn first_cells(&self) -> impl Iterator<Item = &str> {
        self.rows.iter().map(|row| row.cell(self.margin))
    }

    /// Whether one of the row's cells stands in the same column of another, as no column's name does.
    pub fn has_a_value_of(&self, row: &Row) -> bool {
        let is_value =
            |at: usize| !row.cell(at).is_empty() && self.rows.iter().any(|other| other.cell(at) == row.cell(at));
        (self.margin..row.cells.len()).any(is_value)
    }

    /// Whether the row has a number where all the others have words or dates.
    pub fn has_data_for_words(&self, row: &Row) -> bool {
        let has_no_numbers = |&at: &usize| self.rows.iter().all(|other| !is_figure(other.cell(at)));
        self.filled_columns.iter().any(|at| is_figure(row.cell(*at)) && has_no_numbers(at))
    }

    pub fn holds_data(&self, column: usize) -> bool {
        self.data_columns.binary_search(&column).is_ok()
    }

    /// Whether the row has words where the others have numbers or dates.
    pub fn has_words_for_data(&self, row: &Row) -> bool {
        let is_words = |cell: &str| !cell.is_empty() && !is_null_word(cell.as_bytes()) && !looks_like_data(cell);
        self.data_columns.iter().any(|&at| is_words(row.cell(at)))
    }

    /// Whether the row leaves a cell empty that the others fill.
    pub fn has_holes(&self, row: &Row) -> bool {
        self.filled_columns.iter().any(|&at| row.cell(at).is_empty())
    }

    /// Whether the row starts as the others do, as one that was cut short does.
    pub fn starts_alike(&self, row: &Row) -> bool {
        let cell = row.cell(self.margin);
        let is_alike = |other: &str| {
            let is_code = cell.contains(char::is_numeric) && leading_letters(cell) == leading_letters(other);
            other == cell || (is_code && form(cell) == form(other))
        };
        !cell.is_empty() && self.first_cells().any(is_alike)
    }

    /// Whether its first cell is spelled as none of the others is: a word among numbers, say.
    pub fn starts_otherwise(&self, row: &Row) -> bool {
        self.first_cells().all(|other| form(other) != form(row.cell(self.margin)))
    }

    /// Whether all rows start with a letter, so that a number alone is none of them cut short.
    pub fn starts_with_letters(&self) -> bool {
        !self.is_empty() && self.first_cells().all(|cell| cell.starts_with(char::is_alphabetic))
    }

    /// Whether all rows start with one character and this one with another, as types of record do.
    pub fn has_other_type(&self, row: &Row) -> bool {
        let kind = |cell: &str| cell.chars().next();
        let usual = self.first_cells().next().and_then(kind);
        self.first_cells().all(|cell| kind(cell) == usual) && kind(row.cell(self.margin)) != usual
    }
}
