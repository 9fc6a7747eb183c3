//! Catches columns that were dropped, added or renamed.
//! Misfires on a dropped and an added column with like content, which it takes for one rename,
//! and on a rare JSON field that the baseline happened to lack.

use crate::{
    detect::{
        odds::chance_of_none,
        renames::{ExpectedColumn, REUSED_NAME_SUFFIX, expected_columns},
    },
    model::{
        Finding, Kind,
        wording::{percent, value},
    },
    profile::{Column, Profile},
    reference::{Reference, Renames},
};

/// A JSON field is dropped only if a load would lack it by accident less often than this.
const ABSENCE_CHANCE: f64 = 1e-3;

/// Each finding comes with its column's original name.
pub fn detect(now: &Profile, reference: &Reference<'_>, renames: &Renames) -> Vec<(Finding, String)> {
    let expected = expected_columns(reference);
    let name_before = |original_name: &str| Some(reference.previous.as_ref()?.column(original_name)?.name.as_str());
    let is_unordered = now.source.is_unordered();
    let mut found = Vec::new();
    for &ExpectedColumn { original_name, name } in &expected {
        let is_absent = renames.position(now, original_name).is_none();
        if is_absent && (!is_unordered || chance_of_absence(reference, original_name, now.rows) < ABSENCE_CHANCE) {
            found.push((dropped_finding(name_before(original_name).unwrap_or(name)), original_name.to_owned()));
        }
    }
    for (position, column) in (1..).zip(&now.columns) {
        let (name, original_name) = (column.name.as_str(), renames.original_of(&column.name));
        let known_as = expected.iter().find(|known| known.original_name == original_name).map(|known| known.name);
        let was_approved = || reference.past.iter().any(|past| past.approved && past.column(original_name).is_some());
        if known_as.is_none() && !(is_unordered && (was_approved() || is_null_parent(column, &expected))) {
            found.push((added_finding(now, column, position), original_name.to_owned()));
        }
        let first_name = known_as.unwrap_or_else(|| original_name.trim_end_matches(REUSED_NAME_SUFFIX));
        if name != first_name {
            let old = name_before(original_name).filter(|&old| old != name).unwrap_or(first_name);
            found.push((renamed_finding(old, name), original_name.to_owned()));
        }
    }
    found
}

/// The chance that none of `rows` JSON objects has a field, given how many earlier ones had it.
fn chance_of_absence(reference: &Reference<'_>, original_name: &str, rows: u64) -> f64 {
    let loads = reference.past.iter().filter(|past| past.approved || past.column(original_name).is_some());
    let presence = loads
        .map(|past| (past.column(original_name).map_or(0, |column| column.rows() - column.absent), past.profile.rows));
    chance_of_none(&presence.collect::<Vec<_>>(), rows)
}

/// A nested JSON object that is null shows as an empty column beside those of its fields.
fn is_null_parent(column: &Column, expected: &[ExpectedColumn<'_>]) -> bool {
    let prefix = format!("{}.", column.name);
    expected.iter().any(|known| known.name.starts_with(&prefix)) && column.missing_share() == 1.0
}

fn dropped_finding(name: &str) -> Finding {
    Finding::of_column(Kind::ColumnDropped, name, "the column is gone".to_owned())
}

fn added_finding(now: &Profile, column: &Column, position: usize) -> Finding {
    let (column_type, filled) = (now.type_of(column), percent(1.0 - column.missing_share()));
    let message = format!("a new column at position {position}: {column_type}, filled in {filled} of rows");
    Finding::of_column(Kind::ColumnAdded, &column.name, message)
}

fn renamed_finding(old: &str, name: &str) -> Finding {
    let message = format!("{} became {}: the same kind of content under a new name", value(old), value(name));
    Finding::of_column(Kind::ColumnRenamed, old, message).was(old).became(name)
}
