//! Finding the table in a file that was printed for people, or for a mainframe.
//!
//! A layout answers two questions, and `finding` fixes each answer from the start of the file.
//!
//! 1. How does a line fall into cells? That is the `Cut`: a delimiter, borders, or fixed columns.
//! 2. What is each line? `header` and `types` find the names, the titles above them and the units below them.
//!    The first rows give the `Usual`. Every later line is held against that: `body` gives its `Role` among
//!    the rows, `breaks` finds the next page or table, and `closing` the totals and the trailer.
//!
//! A line is only left out if it is both unlike the rows and like some furniture. Any other is a row, or a malformed one.

mod alignment;
mod body;
mod borders;
mod breaks;
mod closing;
mod columns;
mod cut;
mod cutting;
mod empty;
mod finding;
mod header;
mod row;
mod types;
mod usual;
mod words;

use body::Repeats;
pub use body::{Piece, Role};
pub use closing::Closing;
use cut::Cut;
pub use cutting::guess_dialect;
pub use empty::closing_of_empty_report;
pub use finding::Known;
pub use row::Row;
use types::Types;
use usual::Usual;

#[derive(Debug)]
pub struct Layout {
    pub cut: Cut,
    /// The columns were told from alignment alone.
    pub is_aligned: bool,
    /// The names are empty where there is no header.
    pub names: Vec<String>,
    /// The cells to the left of the table: empty ones, as in a sheet whose table starts at C3, or a record's type.
    pub margin: usize,
    pub headerless: bool,
    /// The titles, comments and header records above the header.
    pub above: Vec<Row>,
    /// Their number, where not all are kept.
    pub title_rows: usize,
    /// The small tables among them.
    pub tables_above: usize,
    pub has_units: bool,
    /// Where the first row of data starts.
    pub body: usize,
    types: Option<Types>,
    /// The header's cells, with the margin; none where there is no header.
    header: Vec<String>,
    usual: Usual,
    repeats: Repeats,
    /// The cells of a plain row; none where every line has to be looked at.
    plain_cells: usize,
    /// The settings say which table to read, so tables are counted from the top.
    picks_table: bool,
    /// The settings say that every line below the header is a row.
    is_plain: bool,
}

impl Layout {
    /// The cells of a row, with the margin.
    pub fn width(&self) -> usize {
        self.margin + self.names.len()
    }

    /// Whether each record starts with its type, which is no column.
    pub fn has_types(&self) -> bool {
        self.types.is_some()
    }

    /// The cells of a row that hold numbers or dates.
    pub fn data_columns(&self) -> &[usize] {
        &self.usual.data_columns
    }

    /// Whether it has the table's cells, most of them filled, and data wherever the other rows have.
    fn is_like_row(&self, row: &Row) -> bool {
        let has_data = self.usual.data_columns.iter().any(|&at| !row.cell(at).is_empty());
        row.cells.len() >= self.width().min(self.usual.filled_columns.last().map_or(0, |last| last + 1))
            && (self.width()..row.cells.len()).all(|at| row.cell(at).is_empty())
            && !self.usual.has_words_for_data(row)
            && (has_data || (self.usual.data_columns.is_empty() && row.filled() * 2 > self.names.len()))
    }

    /// Whether a line that starts as a comment does is a row all the same.
    fn could_be_row(&self, row: &Row) -> bool {
        // In a table of words alone, any comment with enough commas fits.
        let is_telling = !self.usual.data_columns.is_empty() || !row.cell(0).starts_with('#');
        self.is_like_row(row) && (is_telling || !self.usual.starts_otherwise(row))
    }

    /// Fixed columns cut a title or a note anywhere. Such a line is taken apart at its own gaps.
    fn loosened(&self, row: Row, line: &[u8]) -> Row {
        if !matches!(self.cut, Cut::Fixed(_)) {
            return row;
        }
        let line = String::from_utf8_lossy(line);
        let is_prose = words::is_note(&line) && !line.trim().contains("  ") && self.usual.starts_otherwise(&row);
        if self.is_like_row(&row) && !words::is_row_count(line.trim()) && !is_prose {
            return row;
        }
        let cells = line.split("  ").map(str::trim).filter(|cell| !cell.is_empty());
        Row { cells: cells.map(str::to_owned).collect(), ..row }
    }
}
