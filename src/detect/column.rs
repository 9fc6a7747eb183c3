//! One column against one history: on all its rows, and on the rows that the file before did not have.

use hashbrown::HashMap;

use super::{
    ColumnPair, Detector, Signal,
    detectors::COLUMN,
    judge::{Ruling, judge},
    status_words,
};
use crate::model::{Class, ColumnType, Direction, Kind, Severity};

/// Old rows are edited all the time, so a column was rewritten only if more than one in this many lost its value.
const REWRITTEN_ONE_IN: u64 = 10;
/// A value that was on fewer old rows than this may have gone by their ordinary edits.
const FEWEST_REWRITTEN_ROWS: u64 = 3;

fn on_its_rows<'a>(column: &ColumnPair<'a>) -> Ruling {
    let without_words = status_words::left_out(column);
    let column = without_words.as_ref().unwrap_or(column);
    let has_values = column.filled() > 0 && column.expected != ColumnType::Empty;
    let detectors = COLUMN.iter().map(|&detector| detector as &dyn Detector<ColumnPair<'a>>);
    judge(detectors.filter(|detector| has_values || !detector.needs_values()), column, &[], column.load.budget())
}

/// Whether a signal on the new rows says better what one on the whole export says.
fn says_better(on_new_rows: &Signal, on_whole: &Signal) -> bool {
    let is_its_cause = match on_new_rows.kind() {
        Kind::CategoryRecoded => on_new_rows.claim.became() == on_whole.claim.became(),
        kind => kind == Kind::ScaleChanged || on_new_rows.severity == Severity::Stop,
    };
    on_whole.class() == Class::Observation || on_new_rows.kind() == on_whole.kind() || is_its_cause
}

/// Whether rows that the export still holds have lost the values that they had in the column's last normal load.
fn has_rewritten_old_rows(column: &ColumnPair<'_>) -> Option<bool> {
    let step = column.load.step_from(column.past.last()?.load)?;
    let (old, new) = (step.before.table.cells(column.original_name)?, step.after.table.cells(column.original_name)?);
    let mut counts: HashMap<&str, (u64, u64)> = HashMap::new();
    let staying = old.iter().zip(step.staying_in_sample()).filter(|row| row.1);
    staying.for_each(|(text, _)| counts.entry(text).or_default().0 += 1);
    new.iter().for_each(|text| counts.entry(text).or_default().1 += 1);
    let (lost, all) = counts.values().fold((0, 0), |sum, &(was, is)| (sum.0 + was.saturating_sub(is), sum.1 + was));
    Some(lost * REWRITTEN_ONE_IN > all || counts.values().any(|&(was, is)| was >= FEWEST_REWRITTEN_ROWS && is == 0))
}

/// Whether a signal on the whole export only shows old rows leaving, or new ones piling up.
fn is_turnover(column: &ColumnPair<'_>, on_whole: &Signal) -> bool {
    use Kind::{
        CategoriesSwapped, CategoryRecoded, CategoryVanished, LevelShifted, ScaleChanged, SharesShifted, TimeShifted,
    };
    let is_of_the_mix = matches!(
        on_whole.kind(),
        CategoriesSwapped
            | CategoryRecoded
            | CategoryVanished
            | LevelShifted
            | ScaleChanged
            | SharesShifted
            | TimeShifted
    ) || on_whole.goes(Kind::NullRate, Direction::Down);
    let is_settled_on_new_rows = column.load.reference.settled().any(|settled| {
        let is_same = settled.kind() == on_whole.kind() || on_whole.class() == Class::Observation;
        is_same && settled.signal.scope.is_new_rows && settled.signal.is_about(column.name)
    });
    on_whole.is_statistical()
        && (is_of_the_mix || is_settled_on_new_rows)
        && has_rewritten_old_rows(column) == Some(false)
}

/// Where an export repeats its rows, the old ones hide what happens to the new, so those are judged apart too.
pub fn detect(column: &ColumnPair<'_>) -> Ruling {
    if column.past.is_empty() {
        return Ruling::default();
    }
    let mut whole = on_its_rows(column);
    if column.load.mode().gains_rows() {
        whole.signals.retain(|signal| !is_turnover(column, signal));
    }
    // Decimals among whole numbers may come from a factor on the new rows.
    if whole.signals.iter().all(|signal| signal.severity < Severity::Stop || signal.kind() == Kind::TypeChanged)
        && let Some(new_rows) = column.new_rows()
    {
        let mut on_new_rows = on_its_rows(&new_rows).signals;
        // Whether a code is new is a fact about the whole export, and few new rows make a noisy mix.
        let is_unsaid = |signal: &Signal| whole.signals.iter().all(|said| said.claim != signal.claim);
        on_new_rows.retain(|signal| {
            signal.severity > Severity::Info
                && (signal.kind() != Kind::CategoryAppeared || is_unseen(column, signal) && is_unsaid(signal))
        });
        if whole.signals.iter().any(|signal| signal.kind() == Kind::TypeChanged) {
            on_new_rows.retain(|signal| signal.kind() == Kind::ScaleChanged);
        }
        whole.signals.retain(|on_whole| !on_new_rows.iter().any(|new| says_better(new, on_whole)));
        whole.signals.extend(on_new_rows);
    }
    whole
}

fn is_unseen(column: &ColumnPair<'_>, appeared: &Signal) -> bool {
    let (_, code) = appeared.claim.sides();
    column.past.iter().all(|past| past.column.values.count(&code) == 0)
}
