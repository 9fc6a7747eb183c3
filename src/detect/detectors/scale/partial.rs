//! A new unit on one segment's rows alone, such as one laboratory test among many, where values do not recur.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::{Range, RangeInclusive},
};

use super::{
    BUSY_DAY_FACTOR, Evidence, Line,
    units::{factor_of, typical},
};
use crate::{
    detect::{ColumnPair, Segment, Signal, likeness::between_quantiles},
    model::Role,
    reference::Table,
    sketch::stats::{deviation, highest, latest, lowest, median, quantile, t_tail},
};

/// Each earlier load is another sample to read, so only this many of the latest are compared.
const LOADS: usize = 8;
/// A segment that was in fewer of those loads has not shown how much its level moves.
const FEWEST_LOADS: usize = 5;
/// The quartiles of fewer sampled rows than this are too rough to give a segment's level and width.
const FEWEST_ROWS: usize = 15;
/// One segment has no others to be compared with, and too many leave each too few sampled rows.
const SEGMENTS: RangeInclusive<usize> = 2..=30;
/// Each column of codes is another pass over the samples, so only this many are tried.
const MOST_COLUMNS: usize = 12;
/// A width is measured from this rank, so that outliers below do not count.
const LOWER_QUARTILE: f64 = 0.25;
/// A width is measured up to this rank, so that outliers above do not count.
const UPPER_QUARTILE: f64 = 0.75;
/// Rounded values may give the same median every day, so a segment's level is taken to be this uncertain.
const LEAST_NOISE: f64 = 0.01;
/// Many segments of many columns are tried, so a leap must be this many standard deviations.
const LEAP_DEVIATIONS: f64 = 12.0;
/// A busy day moves a segment too, but not by this many widths, clear of all that it used to span.
const LEAP_WIDTHS: f64 = 3.0;
/// A factor leaves the width of logarithms as it was, but a small sample shows it only to within these ratios.
const LIKE_WIDTH_RATIOS: Range<f64> = 0.5..2.0;
/// If another segment moved by this many standard deviations, the cause is not confined to one.
const STEADY_DEVIATIONS: f64 = 5.0;
/// A small segment's leap shows only in the tails, so tails that reach further by this factor earn a look.
const TAIL_FACTOR: f64 = 1.4;

/// A summary of the logarithms of one segment's positive values in one load.
#[derive(Clone, Copy)]
struct Level {
    middle: f64,
    /// The distance between the quartiles.
    width: f64,
    /// The sampling error of `middle`, roughly.
    error: f64,
}

/// The level of `measure` for each code of `by` that has enough sampled rows.
fn levels<'a>(table: Table<'a>, measure: &str, by: &str) -> Option<BTreeMap<&'a str, Level>> {
    let mut logs: BTreeMap<&str, Vec<f64>> = BTreeMap::new();
    for (number, code) in table.numbers(measure)?.into_iter().zip(table.cells(by)?.iter()).filter(|row| row.0 > 0.0) {
        logs.entry(code).or_default().push(number.ln());
    }
    let level = |logs: &[f64]| {
        let width = quantile(logs, UPPER_QUARTILE) - quantile(logs, LOWER_QUARTILE);
        Level { middle: median(logs), width, error: width / (logs.len() as f64).sqrt() }
    };
    Some(
        logs.into_iter()
            .filter(|(_, logs)| logs.len() >= FEWEST_ROWS)
            .map(|(code, logs)| (code, level(&logs)))
            .collect(),
    )
}

/// A signal if exactly one segment of `by` leapt, and the others stayed.
fn by_column(column: &ColumnPair<'_>, by: &str) -> Option<Signal> {
    let now = levels(column.load.table(), column.original_name, by)?;
    let past: Vec<_> =
        latest(&column.past, LOADS).iter().filter_map(|past| levels(past.table(), column.original_name, by)).collect();
    let (mut steady, mut leapt) = (0, Vec::new());
    for (code, level) in &now {
        let history: Vec<Level> = past.iter().filter_map(|load| load.get(code).copied()).collect();
        if history.len() < FEWEST_LOADS {
            continue;
        }
        let middles: Vec<f64> = history.iter().map(|level| level.middle).collect();
        let (usual, noise) = (median(&middles), deviation(&middles).max(level.error).max(LEAST_NOISE));
        let (moved, width) =
            (level.middle - usual, median(&history.iter().map(|level| level.width).collect::<Vec<_>>()));
        let is_factor = moved.abs() > (LEAP_DEVIATIONS * noise).max(LEAP_WIDTHS * width).max(BUSY_DAY_FACTOR.ln())
            && width > 0.0
            && LIKE_WIDTH_RATIOS.contains(&(level.width / width));
        match (is_factor, moved.abs() < STEADY_DEVIATIONS * noise) {
            (true, _) => leapt.push((code, usual, moved, noise)),
            (_, true) => steady += 1,
            _ => return None,
        }
    }
    let [(code, usual, moved, noise)] = leapt[..] else { return None };
    let evidence = Evidence::SegmentLevel { was: typical(usual.exp()), is: typical((usual + moved).exp()) };
    let segment = Segment::new(column.load.renames.current_of(by), code);
    let chance = t_tail(moved.abs() / noise, past.len() as f64) * now.len() as f64;
    (steady > 0).then(|| {
        super::signal(column, Line::times(factor_of(column.name, moved, noise)), evidence)
            .within(segment)
            .by_chance(chance)
    })
}

pub fn detect(column: &ColumnPair<'_>) -> Option<Signal> {
    if column.is_young() || column.is_narrowed() || column.is_borrowed() {
        return None;
    }
    // Reading the samples is slow, so it is only done where the quantiles are unlike those of earlier loads.
    let grids: Vec<&[f64]> = latest(&column.past, LOADS).iter().map(|past| past.column.quantiles.as_slice()).collect();
    let nearest = lowest(grids.iter().map(|grid| between_quantiles(&column.now.quantiles, grid)));
    let reach = |grid: &[f64]| Some((*grid.get(1)?, *grid.iter().nth_back(1)?));
    let (low, high) = reach(&column.now.quantiles)?;
    let is_beyond = grids
        .iter()
        .filter_map(|grid| reach(grid))
        .all(|usual| low < usual.0 / TAIL_FACTOR || high > usual.1 * TAIL_FACTOR);
    if !is_beyond && nearest <= highest(grids.windows(2).map(|pair| between_quantiles(pair[0], pair[1]))) {
        return None;
    }
    let is_short_list = |codes: &BTreeSet<String>| SEGMENTS.contains(&codes.len());
    let columns = column.load.reference.learned.columns.iter();
    let lists = columns.filter(|other| other.role == Role::Code && other.codes.as_ref().is_some_and(is_short_list));
    lists.take(MOST_COLUMNS).find_map(|other| by_column(column, &other.name))
}
