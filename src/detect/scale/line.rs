//! new = factor x old + offset.

use crate::{
    model::wording::{number, rounded},
    sketch::stats::median,
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Line {
    pub factor: f64,
    pub offset: f64,
}

impl Line {
    pub const SAME: Self = Self::times(1.0);

    pub const fn times(factor: f64) -> Self {
        Self { factor, offset: 0.0 }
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
            && ((self.factor - 1.0).abs() > 0.002 || self.offset.abs() >= 0.01)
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
        let judged = [alone, Self { factor: slope, offset: (offset * 100.0).round() / 100.0 }].map(|line| {
            // No fee is taken from nothing.
            let fits = |line: Self, &(old, new): &(f64, f64)| {
                (old == 0.0 && new == 0.0) || (line.apply(old) - new).abs() <= rounding + 3e-4 * new.abs()
            };
            let line = line.refitted(sorted.iter().copied().filter(|pair| fits(line, pair)));
            (line, pairs.iter().filter(|pair| fits(line, pair)).count())
        });
        let has_three_points = sorted.chunk_by(|a, b| a.0 == b.0).count() >= 3;
        let best = judged[usize::from(has_three_points && judged[1].1 * 100 > judged[0].1 * 103)];
        (best.0.is_change() && sorted.len() >= 5).then_some(best)
    }

    /// Without the digits that are only the noise of fitting.
    pub fn tidied(self) -> Self {
        let near = |digits: usize| [rounded(self.factor, digits), 1.0 / rounded(1.0 / self.factor, digits)];
        let simple = (1..=4).flat_map(near).find(|simple| (simple / self.factor - 1.0).abs() < 1.5e-4);
        Self { factor: rounded(simple.unwrap_or(self.factor), 6), offset: (self.offset * 100.0).round() / 100.0 + 0.0 }
    }

    /// `0.971 x the old value - 0.30`.
    pub fn spelled(self) -> String {
        let divisor = rounded(1.0 / self.factor, 4);
        let is_division = self.factor > 0.0
            && self.factor < 1.0
            && rounded(self.factor, 3) != self.factor
            && (divisor * self.factor - 1.0).abs() < 1e-5;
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
