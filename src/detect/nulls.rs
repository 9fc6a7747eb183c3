//! Counting a column's nulls, by themselves and beside those of other columns.

use super::pair::ColumnPair;
use crate::{
    profile::{Column, Profile},
    reference::Table,
};

/// Two columns are null together if at most one null in this many stands alone.
const LONE_NULL_ONE_IN: u64 = 20;

/// Nulls and rows, leaving out the cells that ragged rows lack: those have their own finding.
pub fn nulls_of(column: &ColumnPair<'_>, cells: &Column, profile: &Profile) -> (u64, u64) {
    let ragged = cells.absent.min(profile.malformed_rows);
    (cells.missing_as(column.expected) - ragged, cells.rows() - ragged)
}

/// Nulls and rows of the sample, among the rows whose companions are all filled.
pub fn lone_nulls(table: Table<'_>, original_name: &str, companions: &[&str]) -> (u64, u64) {
    let position = |original_name: &str| table.renames.position(table.profile, original_name).map(|at| at as u16);
    let ours = position(original_name);
    let theirs: Vec<u16> = companions.iter().filter_map(|original_name| position(original_name)).collect();
    let patterns = table.profile.facts.null_patterns.iter();
    let lone = patterns.filter(|(pattern, _)| !pattern.iter().any(|null| theirs.contains(null)));
    lone.fold((0, 0), |(nulls, rows), (pattern, count)| {
        (nulls + count * u64::from(ours.is_some_and(|ours| pattern.contains(&ours))), rows + count)
    })
}

/// Whether, in this load, the two columns are null on the same rows.
pub fn are_null_together(a: &ColumnPair<'_>, b: &ColumnPair<'_>) -> bool {
    let (alone, _) = lone_nulls(a.load.table(), a.original_name, &[b.original_name]);
    let (all, _) = lone_nulls(a.load.table(), a.original_name, &[]);
    alone * LONE_NULL_ONE_IN <= all && a.filled() > 0
}
