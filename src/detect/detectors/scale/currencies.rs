//! Amounts are judged within their currency. One currency in minor units hardly moves the whole column,
//! and another mix of currencies moves it with no change at all.

use super::{Evidence, Line, support};
use crate::detect::{AnyEvidence, ColumnPair, Signal};

fn line_of(signal: &Signal) -> Line {
    Line::of(&signal.claim).unwrap_or(Line::SAME)
}

/// Runs `detect` on the whole column and on each currency, and gives the signal that says it best.
pub fn judge(column: &ColumnPair<'_>, detect: fn(&ColumnPair<'_>) -> Option<Signal>) -> Option<Signal> {
    let (whole, parts) = (detect(column), column.by_currency());
    let rests_on_level = |signal: &Signal| {
        matches!(
            signal.evidence,
            AnyEvidence::Scale(Evidence::Level { .. } | Evidence::LastingLevel { .. } | Evidence::SegmentLevel { .. })
        )
    };
    if parts.is_empty() || whole.as_ref().is_some_and(|whole| !rests_on_level(whole)) {
        return whole;
    }
    let budget = column.load.budget();
    let paid_for =
        |signal: Signal| Signal { chance: signal.chance.map(|chance| chance * parts.len() as f64), ..signal };
    let mut found = parts.iter().filter_map(detect).map(paid_for);
    let Some(mut first) = found.find(|signal| signal.chance.is_none_or(|chance| budget.allows(chance))) else {
        return whole.filter(|whole| parts.iter().all(|part| support(part, line_of(whole)) > 0.0));
    };
    let is_everywhere = parts.len() > 1 && parts.iter().all(|part| support(part, line_of(&first)) > 0.0);
    if is_everywhere {
        (first.scope.segment, first.rows) = (None, column.is_new_rows.then(|| column.now.rows()));
    }
    Some(first)
}
