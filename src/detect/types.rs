//! Cells that stopped fitting their column's type: nearly all of them, or some.

use super::{odds::Excess, pair::ColumnPair, segment::located};
use crate::{
    model::{
        ColumnType, Direction, Finding, Kind, Severity,
        wording::{count, list, percent, value},
    },
    profile::Column,
    sketch::stats::{median, ratio},
};

/// From this share of cells on, the column has another type, and not just bad cells.
const NEARLY_ALL: f64 = 0.9;

pub fn misfits(column: &Column, expected: ColumnType) -> u64 {
    column.tally.classes.filled() - column.tally.classes.fitting(expected)
}

fn examples(view: &ColumnPair<'_>, expected: ColumnType) -> String {
    let values = view.now.values.commonest_first();
    let unfit = values.iter().filter(|(text, _)| !view.now.reading.parse(text.as_bytes()).fits(expected));
    match list(unfit.take(3).map(|(text, _)| value(text)), 3) {
        examples if examples.is_empty() => examples,
        examples => format!(", such as {examples}"),
    }
}

fn changed(view: &ColumnPair<'_>, from: ColumnType, to: ColumnType, evidence: &str) -> Finding {
    view.finding(Kind::TypeChanged, format!("{from} became {to}: {evidence}"))
        .was(from.to_string())
        .became(to.to_string())
}

fn unparseable(view: &ColumnPair<'_>, cells: u64, excess: Excess, what: &str) -> Finding {
    let message =
        format!("{} cells ({}) {what}; usually {} do", count(cells), percent(excess.share), percent(excess.usual));
    let finding = view.finding(Kind::Unparseable, message).going(Direction::Up).on_rows(cells);
    finding.raised_if(excess.share - excess.usual >= 0.4, Severity::Stop)
}

/// In a format with types, numbers may turn into strings with the same text.
fn quoting(view: &ColumnPair<'_>) -> Option<Finding> {
    let (quoted, filled) = (view.now.quoted()?, view.now.tally.classes.filled());
    let history: Vec<(u64, u64)> =
        view.past.iter().filter_map(|s| Some((s.column.quoted()?, s.column.tally.classes.filled()))).collect();
    if !(view.expected.is_numeric() || view.expected == ColumnType::Boolean) || history.is_empty() {
        return None;
    }
    if quoted == 0
        && misfits(&view.now, view.expected) == 0
        && history.iter().all(|load| load.0 == load.1)
        && history.iter().any(|load| load.0 > 0)
    {
        return Some(changed(
            view,
            ColumnType::String,
            view.expected,
            "the values were stored as strings and no longer are",
        ));
    }
    let excess = Excess::of(&history, (quoted, filled)).filter(|excess| excess.is_beyond(4.0));
    if quoted == filled && history.iter().all(|load| load.0 == 0)
        || excess.is_some_and(|excess| excess.share >= NEARLY_ALL)
    {
        return Some(changed(
            view,
            view.expected,
            ColumnType::String,
            &format!("{} values are now stored as strings", count(quoted)),
        ));
    }
    Some(unparseable(view, quoted, excess?, &format!("come as strings in place of {}s", view.expected)))
}

pub fn detect(view: &ColumnPair<'_>) -> Option<Finding> {
    let (expected, found, filled) = (view.expected, view.now.column_type(), view.now.tally.classes.filled());
    if expected == ColumnType::Empty || filled == 0 {
        return None;
    }
    if expected == ColumnType::String {
        // Text that is all numbers today has changed only if it never was mostly numbers.
        let fitting = view.rates(|column| column.tally.classes.fitting(found));
        let shares: Vec<f64> = fitting.iter().map(|&(cells, filled)| ratio(cells, filled)).collect();
        let is_new =
            fitting.iter().all(|load| load.0 == 0) && filled >= 3 || Excess::of(&fitting, (filled, filled)).is_some();
        let evidence = format!("all {} cells fit it, where {} did", count(filled), percent(median(&shares)));
        return (found != expected && is_new && median(&shares) < 0.5)
            .then(|| changed(view, expected, found, &evidence));
    }
    let (cells, history) = (misfits(&view.now, expected), view.rates(|column| misfits(column, expected)));
    let is_sudden = cells == filled && filled >= 2 && history.iter().all(|load| load.0 == 0);
    let excess = Excess::of(&history, (cells, filled)).filter(|excess| excess.is_beyond(4.0));
    // Decimals among whole numbers, or times among dates, are a wider type and not damage.
    let is_wider = found != expected && expected.join(found) != ColumnType::String;
    if is_sudden || excess.is_some_and(|excess| excess.share >= NEARLY_ALL || is_wider) {
        let evidence = format!("{} of {} cells no longer fit{}", count(cells), count(filled), examples(view, expected));
        return Some(changed(view, expected, found, &evidence));
    }
    // A column of timestamps that are all midnight still fits, but not one that has lost its times.
    let had_times =
        || view.past.iter().all(|seen| seen.column.tally.classes.date * 10 <= seen.column.tally.classes.timestamp);
    if (expected, found) == (ColumnType::Timestamp, ColumnType::Date) && filled >= 5 && had_times() {
        return Some(changed(view, expected, found, &format!("none of {} cells has a time of day", count(filled))));
    }
    let Some(excess) = excess else { return quoting(view) };
    let finding = unparseable(view, cells, excess, &format!("do not parse as {expected}{}", examples(view, expected)));
    Some(located(view, finding, |text| !text.is_empty() && !view.now.reading.parse(text.as_bytes()).fits(expected)))
}
