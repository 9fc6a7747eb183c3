//! Amounts are judged within their currency. One currency in minor units hardly moves the whole column,
//! and another mix of currencies moves it with no change at all.

use super::{Evidence, Line, support};
use crate::detect::{AnyEvidence, ColumnPair, Signal};

/// Once a line is found, this much support for or against it in one currency is more than sampling gives.
const CLEAR_SUPPORT: f64 = 1.0;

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
        return whole.map(|whole| with_other_currencies(without_spared_currencies(whole, &parts), &parts));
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
    Some(with_other_currencies(first, &parts))
}

/// The commonest currencies can carry the whole column. If another has clearly stayed, the signal is about them alone.
fn without_spared_currencies(whole: Signal, parts: &[ColumnPair<'_>]) -> Signal {
    let line = line_of(&whole);
    let is_confined = whole.scope.segment.is_none() && parts.iter().any(|part| support(part, line) <= -CLEAR_SUPPORT);
    match parts.iter().find(|part| is_confined && support(part, line) >= CLEAR_SUPPORT) {
        Some(part) => part.segment.iter().cloned().fold(whole.on_rows(part.now.rows()), Signal::within),
        None => whole,
    }
}

/// Adds the other currencies that moved alike, since someone who is told of one would repair that one alone.
fn with_other_currencies(mut signal: Signal, parts: &[ColumnPair<'_>]) -> Signal {
    let line = line_of(&signal);
    let Some(segment) = &mut signal.scope.segment else { return signal };
    for part in parts {
        let other =
            part.segment.as_ref().filter(|other| other.column == segment.column && other.value != segment.value);
        if let Some(other) = other.filter(|_| support(part, line) >= CLEAR_SUPPORT) {
            segment.others.push(other.value.clone());
            signal.rows = signal.rows.map(|rows| rows + part.now.rows());
        }
    }
    signal
}
