//! A new unit on one segment's rows alone, such as one laboratory test among many, where values do not recur.

use std::collections::BTreeMap;

use super::{
    Line,
    units::{factor_of, typical},
};
use crate::{
    detect::{likeness::between_quantiles, pair::ColumnPair, segment},
    model::{Finding, Role, wording::value},
    reference::Table,
    sketch::stats::{deviation, highest, latest, lowest, median, quantile},
};

const LOADS: usize = 8;
const FEWEST_ROWS: usize = 15;
const MOST_SEGMENTS: usize = 30;
const MOST_COLUMNS: usize = 12;

/// Of the logarithms of one segment's positive values in one load.
#[derive(Clone, Copy)]
struct Level {
    middle: f64,
    width: f64,
    error: f64,
}

fn levels<'a>(table: Table<'a>, measure: &str, by: &str) -> Option<BTreeMap<&'a str, Level>> {
    let mut logs: BTreeMap<&str, Vec<f64>> = BTreeMap::new();
    for (number, code) in table.numbers(measure)?.into_iter().zip(table.cells(by)?.iter()).filter(|row| row.0 > 0.0) {
        logs.entry(code).or_default().push(number.ln());
    }
    let level = |logs: &[f64]| {
        let width = quantile(logs, 0.75) - quantile(logs, 0.25);
        Level { middle: median(logs), width, error: width / (logs.len() as f64).sqrt() }
    };
    Some(
        logs.into_iter()
            .filter(|(_, logs)| logs.len() >= FEWEST_ROWS)
            .map(|(code, logs)| (code, level(&logs)))
            .collect(),
    )
}

fn by_column(view: &ColumnPair<'_>, by: &str) -> Option<Finding> {
    let now = levels(view.load.table(), view.original_name, by)?;
    let past: Vec<_> =
        latest(&view.past, LOADS).iter().filter_map(|seen| levels(seen.table(), view.original_name, by)).collect();
    let (mut steady, mut leapt) = (0, Vec::new());
    for (code, level) in &now {
        let history: Vec<Level> = past.iter().filter_map(|load| load.get(code).copied()).collect();
        if history.len() < 5 {
            continue;
        }
        let middles: Vec<f64> = history.iter().map(|level| level.middle).collect();
        let (usual, noise) = (median(&middles), deviation(&middles).max(level.error).max(0.01));
        let (moved, width) =
            (level.middle - usual, median(&history.iter().map(|level| level.width).collect::<Vec<_>>()));
        // A busy day moves a segment too, but not clear of all that it used to span, and keeping its shape.
        let is_factor = moved.abs() > (12.0 * noise).max(3.0 * width).max(1.5_f64.ln())
            && width > 0.0
            && (0.5..2.0).contains(&(level.width / width));
        match (is_factor, moved.abs() < 5.0 * noise) {
            (true, _) => leapt.push((code, usual, moved, noise)),
            (_, true) => steady += 1,
            _ => return None,
        }
    }
    let [(code, usual, moved, noise)] = leapt[..] else { return None };
    let evidence = format!(
        "its typical value went from {} to {}, while that of the other rows stayed",
        typical(usual.exp()),
        typical((usual + moved).exp())
    );
    let finding = super::finding(view, Line::times(factor_of(view.name, moved, noise)), &evidence);
    (steady > 0).then(|| segment::within(finding, format!("{} = {}", view.load.renames.current_of(by), value(code))))
}

pub fn detect(view: &ColumnPair<'_>) -> Option<Finding> {
    if view.is_young() || view.is_gain || view.is_borrowed() {
        return None;
    }
    // The samples are only opened for a column that is unlike itself.
    let grids: Vec<&[f64]> = latest(&view.past, LOADS).iter().map(|seen| seen.column.quantiles.as_slice()).collect();
    let nearest = lowest(grids.iter().map(|grid| between_quantiles(&view.now.quantiles, grid)));
    let reach = |grid: &[f64]| Some((*grid.get(1)?, *grid.iter().nth_back(1)?));
    let (low, high) = reach(&view.now.quantiles)?;
    let is_beyond =
        grids.iter().filter_map(|grid| reach(grid)).all(|usual| low < usual.0 / 1.4 || high > usual.1 * 1.4);
    if !is_beyond && nearest <= highest(grids.windows(2).map(|pair| between_quantiles(pair[0], pair[1]))) {
        return None;
    }
    let is_short_list = |codes: &std::collections::BTreeSet<String>| (2..=MOST_SEGMENTS).contains(&codes.len());
    let columns = view.load.reference.learned.columns.iter();
    let lists = columns.filter(|column| column.role == Role::Code && column.codes.as_ref().is_some_and(is_short_list));
    lists.take(MOST_COLUMNS).find_map(|column| by_column(view, &column.name))
}
