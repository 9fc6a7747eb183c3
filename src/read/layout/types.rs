//! Files whose every record starts with its type, and in which one type holds the column names.

use super::{
    header::MOST_TITLE_ROWS,
    row::{Row, looks_like_data},
    words,
};

/// `COLUMNS` and `TRAILER` are as long as types get.
const LONGEST_TYPE: usize = 8;
/// Types that are no known words are this short. Longer ones could be a name and a constant under it.
const LONGEST_UNKNOWN_TYPE: usize = 2;

#[derive(Clone, Debug)]
pub struct Types {
    pub of_names: String,
    /// None where the table has no rows.
    pub of_rows: Option<String>,
}

pub fn is_type(cell: &str) -> bool {
    (1..=LONGEST_TYPE).contains(&cell.len()) && cell.bytes().all(|byte| byte.is_ascii_alphanumeric())
}

impl Types {
    /// The types, and which row holds the names. `usual_names` are the columns of the feed's earlier loads.
    pub fn find(rows: &[Row], usual_names: &[String]) -> Option<(usize, Self)> {
        (0..rows.len().min(MOST_TITLE_ROWS)).find_map(|at| Some((at, Self::with_names_at(at, rows, usual_names)?)))
    }

    fn with_names_at(at: usize, rows: &[Row], usual_names: &[String]) -> Option<Self> {
        let (above, names, below) = (&rows[..at], &rows[at], &rows[at + 1..]);
        let (of_names, width) = (names.cell(0), names.cells.len());
        let is_known = names.has_names(1, usual_names);
        // Under an ordinary header, the first cells are ids or codes.
        let is_header = |row: &Row| row.filled() == width && row.is_names() && !words::is_header_type(row.cell(0));
        if !is_type(of_names)
            || !(is_known || (width > 2 && names.filled() + 1 >= width))
            || above.iter().any(is_header)
        {
            return None;
        }
        let is_closing = |row: &Row| {
            let is_seen = above.iter().any(|other| other.cell(0) == row.cell(0));
            words::is_trailer_type(row.cell(0)) || is_seen || row.filled() * 2 <= names.filled()
        };
        let table = below.iter().take_while(|row| row.cell(0) != of_names || row.cells == names.cells);
        let mut records = table.filter(|row| row.cells.len() == width && row.cell(0) != of_names && !is_closing(row));
        let Some(first) = records.next() else {
            return is_known.then(|| Self { of_names: of_names.to_owned(), of_rows: None });
        };
        let of_rows = first.cell(0);
        let mut between = below.iter().take_while(|row| row.start < first.start);
        let data_cells = |row: &Row| row.cells[1..].iter().filter(|cell| looks_like_data(cell)).count();
        let is_named = data_cells(names) < data_cells(first);
        let are_types = is_known
            || (are_known_types(of_names, of_rows, rows) && (is_named || data_cells(names) == 0))
            || (are_short_types(of_names, of_rows, rows) && is_named);
        let is_regular = between.all(|row| row.cells.len() <= width && is_type(row.cell(0)))
            && records.all(|row| row.cell(0) == of_rows);
        (is_type(of_rows) && are_types && is_regular)
            .then(|| Self { of_names: of_names.to_owned(), of_rows: Some(of_rows.to_owned()) })
    }
}

fn has_third_type(of_names: &str, of_rows: &str, rows: &[Row]) -> bool {
    let others = || rows.iter().filter(|row| !row.is_comment && ![of_names, of_rows].contains(&row.cell(0)));
    others().next().is_some() && others().all(|row| is_type(row.cell(0)))
}

/// This and the next tell two types from a column's name and its only value.
fn are_known_types(of_names: &str, of_rows: &str, rows: &[Row]) -> bool {
    let is_capitals = !of_names.contains(char::is_lowercase);
    words::is_names_type(of_names)
        && (words::is_row_type(of_rows) || (is_capitals && has_third_type(of_names, of_rows, rows)))
}

fn are_short_types(of_names: &str, of_rows: &str, rows: &[Row]) -> bool {
    let is_short = of_names.len() == of_rows.len() && of_names.len() <= LONGEST_UNKNOWN_TYPE;
    let is_digits = of_names.bytes().all(|byte| byte.is_ascii_digit());
    // `ID` is a name, whatever stands under it.
    is_short
        && of_names != "ID"
        && !of_names.contains(char::is_lowercase)
        && (is_digits || has_third_type(of_names, of_rows, rows))
}
