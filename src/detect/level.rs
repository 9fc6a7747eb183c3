//! The typical size of a column's numbers, by which a move or a new unit is measured.

use std::ops::Range;

use crate::{profile::Column, sketch::stats::mean};

/// The magnitudes at the ranks 0.3, 0.5 and 0.7, which outliers do not reach.
const MIDDLE_MAGNITUDES: Range<usize> = 1..4;
/// The ranks 0.1 and 0.9 of a normal distribution lie this many deviations apart.
const DEVIATIONS_BETWEEN_DECILES: f64 = 2.56;
/// The mean of the three middle quantiles is this much noisier than the mean of all values.
const QUANTILE_NOISE: f64 = 1.1;

/// The logarithm of a column's typical size, leaving out zeros and both tails.
pub fn level(column: &Column) -> Option<f64> {
    let middle = column.magnitudes.get(MIDDLE_MAGNITUDES)?;
    Some(mean(&middle.iter().map(|size| size.ln()).collect::<Vec<_>>()))
}

/// The sampling error of `level`.
pub fn level_error(column: &Column) -> f64 {
    let deciles = column.magnitudes.last().zip(column.magnitudes.first());
    let deviation = deciles.map_or(0.0, |(high, low)| (high / low).ln() / DEVIATIONS_BETWEEN_DECILES);
    let zeros = column.tally.numbers.map_or(0, |numbers| numbers.zero);
    QUANTILE_NOISE * deviation / (column.tally.classes.filled().saturating_sub(zeros).max(1) as f64).sqrt()
}
