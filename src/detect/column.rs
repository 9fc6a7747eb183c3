//! One column against one history: on all its rows, and on the rows that a cumulative export gained.

use super::{
    ColumnPair, Detector, Signal,
    detectors::COLUMN,
    judge::{Ruling, judge},
};
use crate::model::{ColumnType, Kind, Severity};

fn on_its_rows<'a>(column: &ColumnPair<'a>) -> Ruling {
    let has_values = column.filled() > 0 && column.expected != ColumnType::Empty;
    let detectors = COLUMN.iter().map(|&detector| detector as &dyn Detector<ColumnPair<'a>>);
    judge(detectors.filter(|detector| has_values || !detector.needs_values()), column, &[])
}

/// Whether a signal on the new rows says better what one on the whole export says.
fn says_better(on_new_rows: &Signal, on_whole: &Signal) -> bool {
    let is_its_cause = on_new_rows.severity == Severity::Stop
        && (on_new_rows.kind() != Kind::CategoryRecoded || on_new_rows.claim.became() == on_whole.claim.became());
    on_whole.severity == Severity::Info || on_new_rows.kind() == on_whole.kind() || is_its_cause
}

/// In a cumulative export old rows hide what happens to new ones, so those are judged apart too.
pub fn detect(column: &ColumnPair<'_>) -> Ruling {
    if column.past.is_empty() {
        return Ruling::default();
    }
    let mut whole = on_its_rows(column);
    if let Some(new_rows) =
        column.new_rows().filter(|_| whole.signals.iter().all(|signal| signal.severity < Severity::Stop))
    {
        let mut on_new_rows = on_its_rows(&new_rows).signals;
        // Whether a code is new is a fact about the whole export, and few new rows make a noisy mix.
        on_new_rows.retain(|signal| signal.kind() != Kind::CategoryAppeared && signal.severity > Severity::Info);
        whole.signals.retain(|on_whole| !on_new_rows.iter().any(|new| says_better(new, on_whole)));
        whole.signals.extend(on_new_rows);
    }
    whole
}
