//! How far apart two columns are, from 0 for the same distribution to 1 for nothing in common.

use crate::{
    model::ColumnType,
    profile::Column,
    sketch::{
        Values,
        stats::{highest, ratio},
    },
};

/// Values that seldom repeat differ between any two loads, so they are only compared at this many rows for each.
const LEAST_ROWS_PER_VALUE: u64 = 3;

/// The share of cells that would have to change to turn one distribution into the other.
pub fn between_values(a: &Values, b: &Values) -> f64 {
    let (a_total, b_total) = (a.total(), b.total());
    1.0 - a.beside(b).map(|(_, ours, theirs)| ratio(ours, a_total).min(ratio(theirs, b_total))).sum::<f64>()
}

/// The share of filled cells whose length would have to change.
pub fn between_lengths(a: &Column, b: &Column) -> f64 {
    let (a_total, b_total) = (a.tally.classes.filled(), b.tally.classes.filled());
    let theirs =
        |length: u32| b.tally.lengths.binary_search_by_key(&length, |bin| bin.0).map_or(0, |at| b.tally.lengths[at].1);
    1.0 - a
        .tally
        .lengths
        .iter()
        .map(|&(length, ours)| ratio(ours, a_total).min(ratio(theirs(length), b_total)))
        .sum::<f64>()
}

/// The widest gap between the two cumulative distributions.
pub fn between_quantiles(a: &[f64], b: &[f64]) -> f64 {
    let rank =
        |grid: &[f64], value: f64| grid.partition_point(|&point| point <= value) as f64 / grid.len().max(1) as f64;
    highest(a.iter().chain(b).map(|&value| (rank(a, value) - rank(b, value)).abs()))
}

/// Compares the cells in the way that suits their type, and also the shares that are missing.
pub fn distance(a: &Column, b: &Column) -> f64 {
    let (a_type, b_type) = (a.column_type(), b.column_type());
    let repeats = |column: &Column| column.complete && column.distinct * LEAST_ROWS_PER_VALUE <= column.rows();
    let content = match (a_type, b_type) {
        (ColumnType::Empty, _) | (_, ColumnType::Empty) => 0.0,
        _ if a_type.is_numeric() && b_type.is_numeric() && a.withheld.or(b.withheld).is_none() => {
            between_quantiles(&a.quantiles, &b.quantiles)
        }
        _ if repeats(a) && repeats(b) && !a_type.is_temporal() => between_values(&a.values, &b.values),
        _ => between_values(&a.tally.forms, &b.tally.forms).max(between_lengths(a, b)),
    };
    content.max((a.missing_share() - b.missing_share()).abs())
}
