//! Catches columns that were dropped, added or renamed.
//! Misfires on a dropped and an added column with like content, which it takes for one rename,
//! and on a rare JSON field that the baseline happened to lack.

use serde::{Deserialize, Serialize};

use crate::{
    detect::{
        Describe, Detector, EpisodeKey, LoadPair, Proposal, Reference, Signal,
        odds::chance_of_none,
        renames::{ExpectedColumn, REUSED_NAME_SUFFIX, expected_columns},
    },
    model::{Claim, ColumnType, Sentence, Share, wording::value},
    profile::{Column, Profile},
};

/// A JSON field is dropped only if a load would lack it by accident less often than this.
const ABSENCE_CHANCE: f64 = 1e-3;

pub struct ColumnNames;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Evidence {
    Dropped,
    /// The first column has position 1.
    Added {
        position: usize,
        column_type: ColumnType,
        filled: Share,
    },
    Renamed,
}

impl Detector<LoadPair<'_>> for ColumnNames {
    fn propose(&self, load: &LoadPair<'_>) -> Proposal {
        // JSON without a single object has no names at all.
        if load.now.columns.is_empty() { Proposal::default() } else { Proposal::of(detect(load)) }
    }
}

fn detect(&LoadPair { now, reference, renames, .. }: &LoadPair<'_>) -> Vec<Signal> {
    let expected = expected_columns(reference);
    let name_before = |original_name: &str| Some(reference.previous.as_ref()?.column(original_name)?.name.as_str());
    let is_unordered = now.source.is_unordered();
    let mut found = Vec::new();
    for &ExpectedColumn { original_name, name } in &expected {
        let is_absent = renames.position(now, original_name).is_none();
        if is_absent && (!is_unordered || chance_of_absence(reference, original_name, now.rows) < ABSENCE_CHANCE) {
            let claim = Claim::ColumnDropped { original_name: original_name.to_owned() };
            found.push(Signal::of_column(name_before(original_name).unwrap_or(name), claim, Evidence::Dropped));
        }
    }
    for (position, column) in (1..).zip(&now.columns) {
        let (name, original_name) = (column.name.as_str(), renames.original_of(&column.name));
        let known_as = expected.iter().find(|known| known.original_name == original_name).map(|known| known.name);
        let was_approved = || reference.past.iter().any(|past| past.approved && past.column(original_name).is_some());
        if known_as.is_none() && !(is_unordered && (was_approved() || is_null_parent(column, &expected))) {
            found.push(added(now, column, position));
        }
        let first_name = known_as.unwrap_or_else(|| original_name.trim_end_matches(REUSED_NAME_SUFFIX));
        if name != first_name {
            let old = name_before(original_name).filter(|&old| old != name).unwrap_or(first_name);
            found.push(renamed(reference, original_name, old, name));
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

fn added(now: &Profile, column: &Column, position: usize) -> Signal {
    let (column_type, filled) = (now.type_of(column), Share::new(1.0 - column.missing_share()));
    Signal::of_column(&column.name, Claim::ColumnAdded, Evidence::Added { position, column_type, filled })
}

/// An open rename goes on under the name that it was found with.
fn renamed(reference: &Reference<'_>, original_name: &str, from: &str, to: &str) -> Signal {
    let claim =
        Claim::ColumnRenamed { original_name: original_name.to_owned(), from: from.to_owned(), to: to.to_owned() };
    let signal = Signal::of_column(from, claim, Evidence::Renamed);
    let key = EpisodeKey::of(&signal, Some(original_name));
    reference.open.iter().find(|open| open.key == key).map_or(signal, |open| open.signal.clone())
}

impl Describe for Evidence {
    fn word(&self, signal: &Signal) -> Sentence {
        match self {
            Self::Dropped => Sentence::new("the column is gone"),
            Self::Added { position, column_type, filled } => {
                Sentence::new(format!("a new column at position {position}"))
                    .because(format!("{column_type}, filled in {filled} of rows"))
            }
            Self::Renamed => {
                let (from, to) = signal.claim.sides();
                Sentence::new(format!("{} became {}", value(&from), value(&to)))
                    .because("the same kind of content under a new name")
            }
        }
    }
}

#[cfg(test)]
mod tests;
