//! Catches far more cells than usual that do not fit their column's type.
//! Misfires on a column that looked numeric in the baseline and was always meant to hold text too.

use crate::{
    detect::{
        odds::Excess,
        pair::ColumnPair,
        segment::located,
        types::{OddCells, examples},
    },
    model::{
        ColumnType, Direction, Finding, Kind, Severity,
        wording::{count, percent},
    },
};

/// A column that loses this share of its cells is no longer fit to load.
const STOPPING_RISE: f64 = 0.4;

/// For a column whose type has not changed.
pub fn detect(column: &ColumnPair<'_>) -> Option<Finding> {
    let expected = column.expected;
    if matches!(expected, ColumnType::Empty | ColumnType::String) || column.now.tally.classes.filled() == 0 {
        return None;
    }
    let unfit = OddCells::unfit(column);
    if let Some(excess) = unfit.excess() {
        let is_unfit = |text: &str| !text.is_empty() && !column.now.reading.parse(text.as_bytes()).fits(expected);
        let finding = finding(column, unfit.cells, excess, &format!("do not parse as {expected}{}", examples(column)));
        return Some(located(column, finding, is_unfit));
    }
    let quoted = OddCells::quoted(column)?;
    Some(finding(column, quoted.cells, quoted.excess()?, &format!("come as strings in place of {expected}s")))
}

fn finding(column: &ColumnPair<'_>, cells: u64, excess: Excess, what: &str) -> Finding {
    let message =
        format!("{} cells ({}) {what}; usually {} do", count(cells), percent(excess.share), percent(excess.usual));
    let finding = column.finding(Kind::Unparseable, message).going(Direction::Up).on_rows(cells);
    finding.raised_if(excess.share - excess.usual >= STOPPING_RISE, Severity::Stop)
}
