//! One false-alarm budget for each feed, shared by its columns, so that 500 of them are no noisier than five.
//!
//! A statistical signal comes with the chance that an ordinary load shows as much. A detector that searched
//! multiplies that by the pairs, factors or segments that it tried.

use super::Signal;
use crate::model::{EvidenceKind, Severity};

/// The chance with which the columns of an ordinary load may alarm, together. The detectors' chances are upper
/// bounds, so the measured rate is several times lower.
const COLUMNS_CHANCE: f64 = 5e-3;
/// The same for a load's size and dates.
const LOAD_CHANCE: f64 = 1e-3;
/// A narrow feed does not spend all on its few columns, so the budget is shared among at least this many.
const FEWEST_SHARING_COLUMNS: usize = 10;
/// A stop holds someone's pipeline, so it must be this many times less likely than a warning.
const PROOF_FACTOR: f64 = 100.0;

/// The chance below which one signal is worth an alarm.
#[derive(Clone, Copy, Debug)]
pub struct Budget(f64);

impl Budget {
    /// For a signal about the whole load.
    pub const OF_LOAD: Self = Self(LOAD_CHANCE);

    /// For a signal about one of so many columns.
    pub fn of_column_among(columns: usize) -> Self {
        Self(COLUMNS_CHANCE / columns.max(FEWEST_SHARING_COLUMNS) as f64)
    }

    pub fn allows(self, chance: f64) -> bool {
        chance < self.0
    }

    /// Whether a chance is so far past the budget that it may stop a load.
    pub fn is_proof(self, chance: f64) -> bool {
        self.allows(chance * PROOF_FACTOR)
    }

    /// Drops a signal that ordinary loads could give, and lowers to a warning one that has no proof.
    pub fn spend(self, mut signal: Signal) -> Option<Signal> {
        let (budget, chance) = (if signal.column.is_some() { self } else { Self::OF_LOAD }, signal.chance.take());
        if chance.is_some_and(|chance| !budget.allows(chance)) {
            return None;
        }
        if !chance.map_or(signal.evidence_kind() == EvidenceKind::Exact, |chance| budget.is_proof(chance)) {
            signal.severity = signal.severity.min(Severity::Warn);
        }
        Some(signal)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{detect::recorded, model::Claim};

    fn severity(columns: usize, chance: Option<f64>) -> Option<Severity> {
        let signal = Signal { chance, ..Signal::of_column("a", Claim::ColumnsSwapped, recorded::Evidence::Purged) };
        Budget::of_column_among(columns).spend(signal).map(|signal| signal.severity)
    }

    #[test]
    fn a_wider_feed_asks_more_of_each_column() {
        assert_eq!([10, 500].map(|columns| severity(columns, Some(1e-4))), [Some(Severity::Warn), None]);
    }

    #[test]
    fn only_proof_stops() {
        assert_eq!(severity(10, Some(1e-9)), Some(Severity::Stop));
        assert_eq!(severity(10, None), Some(Severity::Warn));
    }
}
