//! A change of scale as a straight line: new = factor x old + offset.

use super::{CENT, FEWEST_POINTS, LEAST_FACTOR_CHANGE};
use crate::{
    model::{
        Claim,
        wording::{number, rounded},
    },
    reference::Fraction,
    sketch::stats::median,
};

/// The medians that fit a line cannot outvote a stray among fewer pairs than this.
const FEWEST_PAIRS: usize = 5;
/// A factor that is fitted to rounded values is slightly off, so a value may miss the line by this share of itself.
const FIT_TOLERANCE: f64 = 3e-4;
/// A line with an offset can always fit a few more pairs, so it must fit more than this many times as many.
const OFFSET_ADVANTAGE: Fraction = Fraction(103, 100);
/// A rate that a person sets, such as 0.971 or 1.075, is rarely given to more digits than this.
const SIMPLE_DIGITS: usize = 4;
/// A factor this close to a simple one differs from it only by the noise of fitting.
const SIMPLE_TOLERANCE: f64 = 1.5e-4;
/// Messages show this many digits of a number, so the factor keeps no more.
const FACTOR_DIGITS: usize = 6;
/// A factor of no more digits than this reads well as it is, and needs no divisor beside it.
const READABLE_DIGITS: usize = 3;
/// A divisor is only shown if it gives the factor back to within the factor's own rounding.
const DIVISOR_TOLERANCE: f64 = 1e-5;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Line {
    pub factor: f64,
    pub offset: f64,
}

impl Line {
    /// The line that changes nothing.
    pub const SAME: Self = Self::times(1.0);

    pub const fn times(factor: f64) -> Self {
        Self { factor, offset: 0.0 }
    }

    /// The line of a claim that has one.
    pub fn of(claim: &Claim) -> Option<Self> {
        let Claim::ScaleChanged { factor, offset, .. } = claim else { return None };
        Some(Self { factor: factor.0, offset: offset.0 })
    }

    pub fn apply(self, old: f64) -> f64 {
        self.factor * old + self.offset
    }

    pub fn undo(self, new: f64) -> f64 {
        (new - self.offset) / self.factor
    }

    pub fn is_change(self) -> bool {
        self.factor.is_finite()
            && self.factor != 0.0
            && ((self.factor - 1.0).abs() > LEAST_FACTOR_CHANGE || self.offset.abs() >= CENT)
    }

    /// The factor that fits best, with this offset.
    pub fn refitted(self, pairs: impl Iterator<Item = (f64, f64)>) -> Self {
        let (cross, squares) =
            pairs.fold((0.0, 0.0), |sum, (old, new)| (sum.0 + old * (new - self.offset), sum.1 + old * old));
        if squares > 0.0 { Self { factor: cross / squares, ..self } } else { self }
    }

    /// The line through most pairs of an old and a new value, and how many it goes through.
    /// An offset is only claimed where a factor alone fits clearly fewer.
    pub fn through(pairs: &[(f64, f64)], rounding: f64) -> Option<(Self, usize)> {
        let mut sorted: Vec<(f64, f64)> = pairs.iter().copied().filter(|pair| pair.0 != 0.0).collect();
        sorted.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let (low, high) = sorted.split_at(sorted.len() / 2);
        let slopes: Vec<f64> =
            low.iter().zip(high).filter(|(a, b)| b.0 > a.0).map(|(a, b)| (b.1 - a.1) / (b.0 - a.0)).collect();
        let slope = median(&slopes);
        let offset = median(&sorted.iter().map(|(old, new)| new - slope * old).collect::<Vec<_>>());
        let alone = Self::times(median(&sorted.iter().map(|(old, new)| new / old).collect::<Vec<_>>()));
        let [without_offset, with_offset] = [alone, Self { factor: slope, offset: (offset * 100.0).round() / 100.0 }]
            .map(|line| {
                // No fee is taken from an amount of zero, so a zero that stays one fits every line.
                let fits = |line: Self, &(old, new): &(f64, f64)| {
                    (old == 0.0 && new == 0.0) || (line.apply(old) - new).abs() <= rounding + FIT_TOLERANCE * new.abs()
                };
                let line = line.refitted(sorted.iter().copied().filter(|pair| fits(line, pair)));
                (line, pairs.iter().filter(|pair| fits(line, pair)).count())
            });
        let needs_offset = sorted.chunk_by(|a, b| a.0 == b.0).count() >= FEWEST_POINTS
            && OFFSET_ADVANTAGE.is_exceeded(with_offset.1, without_offset.1);
        let best = if needs_offset { with_offset } else { without_offset };
        (best.0.is_change() && sorted.len() >= FEWEST_PAIRS).then_some(best)
    }

    /// The same line without the digits that are only the noise of fitting.
    pub fn tidied(self) -> Self {
        let near = |digits: usize| [rounded(self.factor, digits), 1.0 / rounded(1.0 / self.factor, digits)];
        let simple =
            (1..=SIMPLE_DIGITS).flat_map(near).find(|simple| (simple / self.factor - 1.0).abs() < SIMPLE_TOLERANCE);
        // Adding zero turns a negative zero into a positive one.
        let offset = (self.offset * 100.0).round() / 100.0 + 0.0;
        Self { factor: rounded(simple.unwrap_or(self.factor), FACTOR_DIGITS), offset }
    }

    /// The line in words, such as `0.971 x the old value - 0.30`.
    pub fn spelled(self) -> String {
        let divisor = rounded(1.0 / self.factor, SIMPLE_DIGITS);
        let is_division = self.factor > 0.0
            && self.factor < 1.0
            && rounded(self.factor, READABLE_DIGITS) != self.factor
            && (divisor * self.factor - 1.0).abs() < DIVISOR_TOLERANCE;
        let aside = if is_division { format!(" (divided by {})", number(divisor)) } else { String::new() };
        let offset = match self.offset {
            0.0 => String::new(),
            offset => format!(" {} {:.2}", if offset < 0.0 { '-' } else { '+' }, offset.abs()),
        };
        format!("{} x the old value{aside}{offset}", number(self.factor))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_a_fee_and_a_tax() {
        let after = |convert: fn(f64) -> f64| {
            let pairs: Vec<_> =
                (1..60).map(|n| f64::from(n) * 7.5).map(|old| (old, (convert(old) * 100.0).round() / 100.0)).collect();
            Line::through(&pairs, 0.006).map(|(line, _)| line.tidied().spelled())
        };
        assert_eq!(after(|old| old * 0.971 - 0.3).unwrap(), "0.971 x the old value - 0.30");
        assert_eq!(after(|old| old / 1.2).unwrap(), "0.833333 x the old value (divided by 1.2)");
        assert_eq!(after(|old| old), None);
    }
}
