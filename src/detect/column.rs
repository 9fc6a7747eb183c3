//! All detectors of one column, folded so that one cause gives one finding.

use super::{
    detectors::{
        categories_swapped, codes,
        format_changed::{self, PADDED_FORM},
        level_shifted, null_rate, placeholder, range_exceeded, scale, shares_shifted, text_truncated, time_shifted,
        type_changed, unparseable,
    },
    pair::ColumnPair,
};
use crate::model::{ColumnType, Direction, Finding, Kind, Role, Severity, Skipped, wording::counted};

/// If this percentage of cells holds an old number inside new text, the column was not recoded.
const DECORATED_PERCENT: u64 = 80;
/// A new type comes with recodes only if more than one in this many is more than a new spelling.
const REAL_RECODE_ONE_IN: usize = 2;

/// In a cumulative export old rows hide what happens to new ones, so those are judged apart too.
pub fn detect(column: &ColumnPair<'_>, skipped: &mut Vec<Skipped>) -> Vec<Finding> {
    if column.past.is_empty() {
        return Vec::new();
    }
    let mut found = of_cells(column, skipped);
    if let Some(gains) = column.gains().filter(|_| found.iter().all(|finding| finding.severity < Severity::Stop)) {
        let mut on_new_rows = of_cells(&gains, &mut Vec::new());
        // Whether a code is new is a fact about the whole export, and few new rows make a noisy mix.
        on_new_rows.retain(|finding| finding.kind != Kind::CategoryAppeared && finding.severity > Severity::Info);
        if !on_new_rows.is_empty() {
            found
                .retain(|whole| whole.severity > Severity::Info && !on_new_rows.iter().any(|new| explains(new, whole)));
        }
        found.extend(on_new_rows);
    }
    found
}

/// Whether a finding on the new rows accounts for one on the whole export.
fn explains(new: &Finding, whole: &Finding) -> bool {
    new.kind == whole.kind
        || (new.severity == Severity::Stop && (new.to == whole.to || new.kind != Kind::CategoryRecoded))
}

fn of_cells(column: &ColumnPair<'_>, skipped: &mut Vec<Skipped>) -> Vec<Finding> {
    let nulls = null_rate::detect(column);
    let has_values = column.filled() > 0 && column.expected != ColumnType::Empty;
    let mut found = if has_values { of_values(column, nulls.is_some(), skipped) } else { Vec::new() };
    // Nulls that were filled with a default, or spelled out, are that finding's doing.
    let nulls = nulls.filter(|nulls| nulls.direction != Some(Direction::Down) || found.is_empty());
    found.extend(nulls);
    if found.is_empty() && has_values {
        found.extend(observation(column));
    }
    found
}

/// What became of the filled cells. The first explanation that fits hides those that follow from it.
fn of_values(column: &ColumnPair<'_>, has_new_nulls: bool, skipped: &mut Vec<Skipped>) -> Vec<Finding> {
    if let Some(changed) = type_changed::detect(column) {
        return with_new_type(column, changed);
    }
    let unparseable = unparseable::detect(column);
    if let Some(cut) = text_truncated::detect(column) {
        return vec![cut];
    }
    let mut respelled = format_changed::detect(column);
    // A new format of text may be a set of recodes instead, so that waits until the codes are judged.
    let is_padding =
        |finding: &Finding| [&finding.from, &finding.to].iter().any(|form| form.as_deref() == Some(PADDED_FORM));
    if let Some(respelled) = respelled.take_if(|finding| column.expected != ColumnType::String || is_padding(finding)) {
        // A stand-in such as 00000 has a new form too, and is the better explanation if it covers the same cells.
        let covers = |stand_in: &Finding| respelled.rows.is_some() && stand_in.rows >= respelled.rows;
        return vec![placeholder::detect(column).filter(covers).unwrap_or(respelled)];
    }
    let transformed =
        scale::detect(column).or_else(|| time_shifted::detect(column)).or_else(|| categories_swapped::detect(column));
    if let Some(transformed) = transformed {
        return [transformed].into_iter().chain(unparseable).collect();
    }
    of_codes(column, respelled, unparseable, has_new_nulls, skipped)
}

/// Codes that came, went or were replaced, unless a stand-in or one of the given findings explains them.
fn of_codes(
    column: &ColumnPair<'_>,
    respelled: Option<Finding>,
    unparseable: Option<Finding>,
    has_new_nulls: bool,
    skipped: &mut Vec<Skipped>,
) -> Vec<Finding> {
    let codes = codes::detect(column);
    if codes.unjudged > 0 {
        let values = counted(codes.unjudged, "new value");
        skipped.push(Skipped::new(
            Some(column.name),
            format!("{values} on too few rows to tell from this column's usual newcomers"),
        ));
    }
    if let Some(stand_in) = placeholder::detect(column) {
        // A stand-in that takes the place of exactly one code is that code's new name.
        let vanished = codes.others.iter().filter(|finding| finding.kind == Kind::CategoryVanished).count();
        let is_recode = column.role != Role::Measure
            && codes.recoded.len() + vanished == 1
            && codes.recoded.first().is_some_and(|recode| recode.to == stand_in.to);
        return if is_recode { codes.recoded } else { vec![stand_in] };
    }
    if let Some(respelled) = respelled.filter(|_| codes.recoded.is_empty() || codes.is_long_list_respelled) {
        return vec![respelled];
    }
    let is_explained =
        |finding: &Finding| unparseable.is_some() || (has_new_nulls && finding.kind == Kind::CategoryVanished);
    let others: Vec<Finding> = codes.others.into_iter().filter(|finding| !is_explained(finding)).collect();
    let unparseable = unparseable.filter(|_| codes.recoded.is_empty());
    codes.recoded.into_iter().chain(others).chain(unparseable).collect()
}

/// Cents that became dollars are a change of scale, and `1` that became `A` is a recode as well.
fn with_new_type(column: &ColumnPair<'_>, changed: Finding) -> Vec<Finding> {
    if let Some(rescaled) = scale::detect(column) {
        return vec![rescaled];
    }
    let may_be_recoded = column.expected != ColumnType::Boolean && !holds_decorated_numbers(column);
    let recodes = if may_be_recoded { codes::detect(column).recoded } else { Vec::new() };
    let is_recoded = recodes.iter().filter(|recode| is_other_code(recode)).count() * REAL_RECODE_ONE_IN > recodes.len();
    [changed].into_iter().chain(recodes.into_iter().filter(|_| is_recoded)).collect()
}

/// `42 years`, `#42` and `0042` are the old values with something added, whichever way their shares would pair them.
fn holds_decorated_numbers(column: &ColumnPair<'_>) -> bool {
    let is_decorated = |text: &str| {
        let inner = text.trim_matches(|c: char| !c.is_ascii_digit()).replace(',', "");
        inner.parse().is_ok_and(|number| column.recent().iter().any(|past| past.column.count_of_number(number) > 0))
    };
    let decorated: u64 = column.now.values.iter().filter(|(text, _)| is_decorated(text)).map(|(_, cells)| cells).sum();
    decorated * 100 >= column.now.values.total() * DECORATED_PERCENT
}

/// Whether the new code is more than the old one stripped to its digits.
fn is_other_code(recode: &Finding) -> bool {
    let digits = |text: &str| text.chars().filter(char::is_ascii_digit).collect::<String>();
    recode.from.iter().zip(&recode.to).all(|(from, to)| {
        !(from.contains(to.as_str()) && digits(from).trim_start_matches('0') == digits(to).trim_start_matches('0'))
    })
}

/// A move with no cause to name: of a level, of a range, or of the mix of codes.
fn observation(column: &ColumnPair<'_>) -> Option<Finding> {
    match column.role {
        _ if column.is_borrowed() => None,
        Role::Measure => {
            // The graver of the two is told, and the level if they are equally grave.
            let found = [level_shifted::detect(column), range_exceeded::detect(column)].into_iter().flatten();
            found.rev().max_by_key(|finding| finding.severity)
        }
        Role::Code => shares_shifted::detect(column),
        _ => None,
    }
}
