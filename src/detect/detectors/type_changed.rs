//! Catches a column whose cells have, nearly all, another type.
//! Misfires on amounts that were whole in every earlier load by luck.

use crate::{
    detect::{
        odds::Excess,
        pair::ColumnPair,
        types::{OddCells, examples, misfits},
    },
    model::{
        ColumnType, Finding, Kind,
        wording::{count, percent},
    },
    sketch::stats::{median, ratio},
};

/// From this share of cells on, the column has another type, and not just bad cells.
const NEARLY_ALL: f64 = 0.9;
/// A single cell that does not fit is a bad cell.
const FEWEST_UNFIT_CELLS: u64 = 2;
/// One or two cells of text may look like numbers by chance.
const FEWEST_NARROWED_CELLS: u64 = 3;
/// Text of which this share usually fits a type may all fit it on some day.
const USUALLY_FITTING_SHARE: f64 = 0.5;
/// A column has times of day if it has this many timestamps for each plain date.
const TIMESTAMPS_PER_DATE: u64 = 10;
/// Fewer cells than this may all lack their time by chance.
const FEWEST_TIMELESS_CELLS: u64 = 5;

pub fn detect(column: &ColumnPair<'_>) -> Option<Finding> {
    let (expected, found) = (column.expected, column.now.column_type());
    if expected == ColumnType::Empty || column.now.tally.classes.filled() == 0 {
        return None;
    }
    if expected == ColumnType::String {
        return narrowed(column);
    }
    let unfit = OddCells::unfit(column);
    let excess = unfit.excess();
    let is_sudden = unfit.are_all_and_new() && unfit.filled >= FEWEST_UNFIT_CELLS;
    // Decimals among whole numbers, or times among dates, are a wider type and not damage.
    let is_wider = found != expected && expected.join(found) != ColumnType::String;
    if is_sudden || excess.is_some_and(|excess| excess.share >= NEARLY_ALL || is_wider) {
        return Some(unfit_finding(column, unfit.cells, unfit.filled));
    }
    if has_lost_times(column) {
        return Some(timeless_finding(column, unfit.filled));
    }
    // Cells that do not parse matter more than how the others are stored.
    if excess.is_some() { None } else { stored_otherwise(column) }
}

/// Text that is all numbers today has changed only if it never was mostly numbers.
fn narrowed(column: &ColumnPair<'_>) -> Option<Finding> {
    let (found, filled) = (column.now.column_type(), column.now.tally.classes.filled());
    let fitting = column.rates(|cells| cells.tally.classes.fitting(found));
    let usual = median(&fitting.iter().map(|&(cells, filled)| ratio(cells, filled)).collect::<Vec<_>>());
    let is_new = (fitting.iter().all(|&(cells, _)| cells == 0) && filled >= FEWEST_NARROWED_CELLS)
        || Excess::of(&fitting, (filled, filled)).is_some();
    (found != column.expected && is_new && usual < USUALLY_FITTING_SHARE)
        .then(|| narrowed_finding(column, filled, usual))
}

/// Plain dates fit a column of timestamps, so the loss of its times shows in no misfit.
fn has_lost_times(column: &ColumnPair<'_>) -> bool {
    let mut earlier = column.past.iter().map(|past| past.column.tally.classes);
    (column.expected, column.now.column_type()) == (ColumnType::Timestamp, ColumnType::Date)
        && column.now.tally.classes.filled() >= FEWEST_TIMELESS_CELLS
        && earlier.all(|classes| classes.date * TIMESTAMPS_PER_DATE <= classes.timestamp)
}

/// In a format with types, numbers may turn into strings with the same text, or back.
fn stored_otherwise(column: &ColumnPair<'_>) -> Option<Finding> {
    let quoted = OddCells::quoted(column)?;
    let were_all_quoted = quoted.history.iter().all(|&(cells, filled)| cells == filled)
        && quoted.history.iter().any(|&(cells, _)| cells > 0);
    if quoted.cells == 0 && misfits(&column.now, column.expected) == 0 && were_all_quoted {
        return Some(unquoted_finding(column));
    }
    (quoted.are_all_and_new() || quoted.excess().is_some_and(|excess| excess.share >= NEARLY_ALL))
        .then(|| quoted_finding(column, quoted.cells))
}

fn narrowed_finding(column: &ColumnPair<'_>, filled: u64, usual: f64) -> Finding {
    let evidence = format!("all {} cells fit it, where {} did", count(filled), percent(usual));
    finding(column, column.expected, column.now.column_type(), &evidence)
}

fn unfit_finding(column: &ColumnPair<'_>, cells: u64, filled: u64) -> Finding {
    let evidence = format!("{} of {} cells no longer fit{}", count(cells), count(filled), examples(column));
    finding(column, column.expected, column.now.column_type(), &evidence)
}

fn timeless_finding(column: &ColumnPair<'_>, filled: u64) -> Finding {
    let evidence = format!("none of {} cells has a time of day", count(filled));
    finding(column, ColumnType::Timestamp, ColumnType::Date, &evidence)
}

fn unquoted_finding(column: &ColumnPair<'_>) -> Finding {
    finding(column, ColumnType::String, column.expected, "the values were stored as strings and no longer are")
}

fn quoted_finding(column: &ColumnPair<'_>, quoted: u64) -> Finding {
    finding(column, column.expected, ColumnType::String, &format!("{} values are now stored as strings", count(quoted)))
}

fn finding(column: &ColumnPair<'_>, from: ColumnType, to: ColumnType, evidence: &str) -> Finding {
    let message = format!("{from} became {to}: {evidence}");
    column.finding(Kind::TypeChanged, message).was(from.to_string()).became(to.to_string())
}
