//! A column's values as a price list, and how alike two such lists are.

use super::{Line, ROUNDING};
use crate::profile::Column;

/// A value uses no more decimal places than make it whole, so these scales are tried from the coarsest.
const DECIMAL_SCALES: [f64; 6] = [1.0, 1e1, 1e2, 1e3, 1e4, 1e5];
/// Values with more decimal places are as good as unrounded, so they all get this scale.
const FINEST_SCALE: f64 = 1e6;
/// A few computed values may have more decimal places than the rest, so only this share must fit a scale.
const FITTING_SHARE: f64 = 0.98;
/// Decimal fractions are not exact as floats, so a number this close to a whole one is whole.
const WHOLE_TOLERANCE: f64 = 1e-6;

/// Whether a number is whole, but for the error of floats.
pub fn is_whole(number: f64) -> bool {
    (number.round() - number).abs() < WHOLE_TOLERANCE
}

/// Positive values, ascending, with their shares.
#[derive(Clone, Debug, Default)]
pub struct Prices(pub Vec<(f64, f64)>);

impl Prices {
    /// Turns weights into shares.
    pub fn normalised(mut prices: Vec<(f64, f64)>) -> Self {
        let total: f64 = prices.iter().map(|price| price.1).sum();
        prices.iter_mut().for_each(|price| price.1 /= total);
        Self(prices)
    }

    pub fn of(column: &Column) -> Self {
        Self::normalised(
            column.numbers().iter().filter(|n| n.0 > 0.0).map(|&(value, count)| (value, count as f64)).collect(),
        )
    }

    /// One list for several loads, in which each load weighs the same.
    pub fn pooled(loads: &[Self]) -> Self {
        let mut all: Vec<(f64, f64)> = loads.iter().flat_map(|load| &load.0).copied().collect();
        all.sort_by(|a, b| a.0.total_cmp(&b.0));
        Self::normalised(
            all.chunk_by(|a, b| a.0 == b.0).map(|same| (same[0].0, same.iter().map(|p| p.1).sum())).collect(),
        )
    }

    pub fn commonest(&self, most: usize) -> Vec<(f64, f64)> {
        let mut prices = self.0.clone();
        prices.sort_by(|a, b| b.1.total_cmp(&a.1));
        prices.truncate(most);
        prices
    }

    /// The last decimal place that the values use.
    pub fn unit(&self) -> f64 {
        let share_whole =
            |scale: f64| self.0.iter().filter(|price| is_whole(price.0 * scale)).map(|price| price.1).sum::<f64>();
        1.0 / DECIMAL_SCALES.into_iter().find(|&scale| share_whole(scale) >= FITTING_SHARE).unwrap_or(FINEST_SCALE)
    }

    /// Each value that `line` makes of some old ones, to within `slack`.
    pub fn matches<'a>(&'a self, old: &'a Self, line: Line, slack: f64) -> impl Iterator<Item = Match> + 'a {
        let mut at = 0;
        self.0.iter().filter_map(move |&(new, share)| {
            while old.0.get(at).is_some_and(|old| line.apply(old.0) < new - slack) {
                at += 1;
            }
            let from = at;
            while old.0.get(at).is_some_and(|old| line.apply(old.0) <= new + slack) {
                at += 1;
            }
            let origin = old.0[from..at].iter().max_by(|a, b| a.1.total_cmp(&b.1))?.0;
            Some(Match { new, old: origin, share, old_share: old.0[from..at].iter().map(|old| old.1).sum() })
        })
    }

    /// How alike the lists are under `line`, from 0 to 1. It compares how often each value occurs,
    /// so it also works where every cent occurs.
    pub fn overlap(&self, old: &Self, line: Line, slack: f64) -> f64 {
        self.matches(old, line, slack).map(|found| (found.share * found.old_share).sqrt()).sum()
    }

    /// The overlap of the values as they stand.
    pub fn likeness(&self, old: &Self) -> f64 {
        self.overlap(old, Line::SAME, 0.0)
    }

    /// The overlap if `line` was applied to the old values and the results were rounded.
    pub fn likeness_under(&self, old: &Self, line: Line) -> f64 {
        self.overlap(old, line, ROUNDING * self.unit())
    }
}

/// A new value, and the old ones that a line turns into it.
pub struct Match {
    pub new: f64,
    /// The commonest of the old values.
    pub old: f64,
    pub share: f64,
    /// The share of all the old values together.
    pub old_share: f64,
}
