//! Finding the header among the first rows, and the units under it.

use super::{
    row::{Row, is_number, looks_like_data},
    usual::Usual,
    words,
};
use crate::profile::{Reading, is_null_word, personal};

/// A report's title and parameters take fewer rows than this.
pub const MOST_TITLE_ROWS: usize = 30;
/// A blank line sets a title apart only if it comes within this many rows.
const TITLE_BLOCK_ROWS: usize = 6;
/// The first row is compared with this many below it, to tell whether it is a header.
const ROWS_COMPARED: usize = 50;
/// Units and types take a row each.
const MOST_UNIT_ROWS: usize = 2;
/// A row with this many known units in place of numbers is one of units, whatever it says of the other columns.
const FEWEST_SURE_UNITS: usize = 2;
/// `milliseconds` and `[YYYY-MM-DD hh:mm:ss]` are about as long as units get.
const LONGEST_UNIT: usize = 24;

/// The first row that is about as full as the table is wide, and is not a title above a fuller header.
pub fn position(rows: &[Row], width: usize) -> usize {
    let fullest = rows.iter().filter(|row| row.cells.len() <= width).map(Row::filled).max().unwrap_or(0);
    let is_wide =
        |row: &Row| row.filled() * 2 > fullest || (row.cells.len() == width && width == 2 && row.cells[0].is_empty());
    let candidates = &rows[..rows.len().min(MOST_TITLE_ROWS)];
    let is_title = |at: usize| {
        let (row, rest) = (&candidates[at], &candidates[at + 1..]);
        let is_full_header = |row: &Row| !row.has_data() && row.filled() >= fullest;
        let fuller = rest.iter().find(|below| below.filled() > row.filled());
        let is_label = row.cells[0].trim_end().ends_with(':') || row.cells[0].starts_with('#');
        let after_gap = rest.iter().take(TITLE_BLOCK_ROWS).find(|below| below.after_gap);
        let looks_odd = is_label || after_gap.is_some() || row.has_data();
        // `Period, 1 March, 31 March` may be as wide as the table, whose header then follows a gap.
        (row.has_data() && after_gap.is_some_and(is_full_header))
            || (looks_odd && fuller.is_some_and(is_full_header))
            || (is_label && after_gap.is_some() && row.filled() <= 2)
            || is_record_or_comment(row, &rows[at + 1..], width)
    };
    (0..candidates.len()).find(|&at| is_wide(&candidates[at]) && !is_title(at)).unwrap_or(0)
}

/// A header record or a comment may have as many cells as the table, or more.
fn is_record_or_comment(row: &Row, below: &[Row], width: usize) -> bool {
    let Some(next) = below.iter().find(|next| !next.is_comment) else { return false };
    let is_names = next.is_names() && next.cells.len() == width && next.filled() + 1 >= width;
    let names_follow =
        is_names && (row.has_data() || below.iter().filter(|row| row.has_data()).count() * 4 > below.len());
    let is_other_width = row.cells.len() != width && row.filled() != width && row.filled() != next.filled();
    let has_own_type = words::is_header_type(row.cell(0)) && below.iter().all(|other| other.cell(0) != row.cell(0));
    // `0` and `1` start many a row of data, and `h` is a name.
    let is_capitals = !row.cell(0).contains(char::is_lowercase);
    let is_record = has_own_type && is_capitals && (is_other_width || (row.has_data() && !is_number(row.cell(0))));
    // Only a comment that fits the table can be its header, as `# of orders` is.
    let is_prose = row.cells.iter().skip(1).any(|cell| cell.starts_with(' '))
        && !next.cells.iter().any(|cell| cell.starts_with(' '));
    let is_comment = row.is_comment && (is_other_width || is_prose || row.has_data() || below[0].is_comment);
    is_record || is_comment || (names_follow && (has_own_type || row.is_comment || is_other_width))
}

/// The rows above the chosen header that head a small table of its own, such as a summary.
pub fn tables_above(above: &[Row]) -> impl Iterator<Item = usize> {
    (0..above.len().saturating_sub(1)).filter(move |&at| {
        let (names, below) = (&above[at], &above[at + 1..]);
        let rows = || below.iter().take_while(|row| !row.after_gap);
        // Labels with their values are two cells wide too, and few of those values are numbers.
        let is_table = if names.filled() > 2 { rows().count() >= 1 } else { rows().count() >= 2 };
        names.is_names() && is_table && rows().all(|row| row.has_data() && row.cells.len() == names.cells.len())
    })
}

/// How many of the first rows under a header give units or types.
pub fn unit_rows(below: &[Row], margin: usize, width: usize) -> usize {
    let skipped = below.iter().take(MOST_UNIT_ROWS).take_while(|row| !row.has_data()).count();
    if skipped == 0 {
        return 0;
    }
    let usual = Usual::of(&below[skipped..], margin, width);
    let is_units = |row: &Row| {
        let cells = || (margin..row.cells.len()).map(|at| (at, row.cell(at))).filter(|(_, cell)| !cell.is_empty());
        let is_unit = |cell: &str| !is_null_word(cell.as_bytes()) && !words::is_excuse(cell);
        let has_unit = cells().any(|(at, cell)| usual.holds_data(at) && is_unit(cell));
        // One letter may also be a flag in place of a number, as `M` for missing is.
        let is_known_unit = |cell: &str| cell.matches(char::is_alphanumeric).count() > 1 && words::is_known_unit(cell);
        let is_sure =
            cells().filter(|&(at, cell)| usual.holds_data(at) && is_known_unit(cell)).count() >= FEWEST_SURE_UNITS;
        // A row of data with words among its numbers still has its own name or key.
        let is_no_value = |(at, cell): (usize, &str)| {
            usual.holds_data(at)
                || (words::is_written_as_unit(cell) && below[skipped..].iter().all(|other| other.cell(at) != cell))
        };
        // With no rows to compare it with, only its own words can tell.
        let stands_alone = usual.is_empty() && cells().all(|(_, cell)| words::is_written_as_unit(cell));
        let is_short = cells().all(|(_, cell)| cell.chars().count() <= LONGEST_UNIT);
        // A dash says that a column has no unit. A row of nulls would have it in every cell.
        let has_only_dashes = cells().all(|(at, cell)| cell == "-" && usual.holds_data(at)) && usual.has_holes(row);
        is_short && (stands_alone || is_sure || has_only_dashes || (has_unit && cells().all(is_no_value)))
    };
    below[..skipped].iter().take_while(|row| row.cells.len() > 1 && is_units(row)).count()
}

/// Whether the first row is more like the rows below it than like their names.
pub fn is_data(first: &Row, below: &[Row]) -> bool {
    if first.cells.iter().any(|cell| personal::mask(cell, true).is_some()) {
        return true;
    }
    let (mut like, mut unlike, mut recurring) = (0, 0, 0);
    for (at, cell) in first.cells.iter().enumerate().filter(|(_, cell)| !cell.trim().is_empty()) {
        let column: Vec<&String> =
            below.iter().take(ROWS_COMPARED).filter_map(|row| row.cells.get(at)).filter(|c| !c.is_empty()).collect();
        if column.iter().filter(|cell| looks_like_data(cell)).count() * 2 > column.len() {
            *(if looks_like_data(cell) { &mut like } else { &mut unlike }) += 1;
        } else if column.contains(&cell) {
            recurring += 1;
        }
    }
    // Years or dates across the top name the columns of a wide table.
    let periods: Vec<f64> = first.cells.iter().filter_map(|cell| Reading::default().position(cell)).collect();
    let steps_evenly = periods.len() >= 2
        && periods.len() < first.cells.len()
        && periods[0] >= 1900.0
        && periods
            .windows(2)
            .all(|pair| pair[1] - pair[0] == 1.0 || (pair[0] > 1e8 && pair[1] > pair[0] && periods.len() > 3));
    let repeats_below = below.iter().any(|row| row.cells == first.cells);
    (like > unlike && !steps_evenly) || (like + unlike == 0 && recurring * 2 > first.filled() && !repeats_below)
}
