//! Catches one entity under a new name in a list that also churns, where its other cells show that it is the same.
//! Misfires on a newcomer that takes over all the details of one that left, such as a shop at the same address.

use hashbrown::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use crate::{
    detect::{Case, ColumnPair, Describe, Detector, Proposal, Signal, pair::YOUNG},
    model::{
        Claim, ColumnType, Kind, Mode, Role, Sentence, Severity,
        wording::{list, value},
    },
    profile::personal::is_mask,
    reference::{Fraction, Step, Table},
    sketch::SampleColumn,
};

/// A column identifies the rows if this share of them has a value of its own in it.
const IDENTIFYING_ROWS: Fraction = Fraction(9, 10);
/// One detail may change with the name, so only this share of the lasting ones must stay.
const KEPT_DETAILS: Fraction = Fraction(2, 3);
/// More renames than this in one load are a list in a new style, which other detectors tell.
const MOST_RENAMES: usize = 10;
/// The message names this many witnesses, to stay on one line.
const WITNESSES_SHOWN: usize = 3;

pub struct EntityRenamed;

/// The columns in which the row is as it was.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    witnesses: Vec<String>,
}

impl Detector<ColumnPair<'_>> for EntityRenamed {
    fn propose(&self, column: &ColumnPair<'_>) -> Proposal {
        Proposal::of(detect(column).unwrap_or_default())
    }

    fn explains(&self, cause: &Signal, other: &Signal, _: &Case<'_, ColumnPair<'_>>) -> bool {
        other.claim.foreshadows(&cause.claim)
    }

    /// Where the list is settled, its own counts have told the recode.
    fn is_symptom_of(&self, _: &Signal, earlier: &Signal, _: &ColumnPair<'_>) -> bool {
        matches!(earlier.kind(), Kind::CategoryRecoded | Kind::FormatChanged)
    }
}

fn is_identifying(cells: &SampleColumn) -> bool {
    IDENTIFYING_ROWS.is_reached(cells.texts.len() - 1, cells.codes.len())
}

/// Each row whose value the `other` sample lacks.
fn lone_rows<'a>(cells: &'a SampleColumn, other: &SampleColumn) -> Vec<(usize, &'a str)> {
    let known: HashSet<&str> = other.texts.iter().collect();
    cells.iter().enumerate().filter(|(_, text)| !known.contains(text) && !is_mask(text)).collect()
}

/// The old and the new name of each entity that a step renamed, with the `details` that it kept.
fn renames<'a>(step: &Step<'a>, name: &str, details: &[&'a str]) -> Option<Vec<(&'a str, &'a str, Vec<&'a str>)>> {
    let (before, after): (Table<'a>, Table<'a>) = (step.before.table, step.after.table);
    let (old, new) = (before.cells(name)?, after.cells(name)?);
    let (gone, fresh) = (lone_rows(old, new), lone_rows(new, old));
    let both: Vec<_> =
        details.iter().filter_map(|&detail| Some((detail, before.cells(detail)?, after.cells(detail)?))).collect();
    let mut found = Vec::new();
    for (_, theirs, ours) in both.iter().filter(|(_, theirs, _)| is_identifying(theirs)) {
        let by_detail: HashMap<&str, (usize, &str)> =
            gone.iter().map(|&(row, text)| (theirs.text(row), (row, text))).collect();
        for &(row, to) in fresh.iter().filter(|(row, _)| !ours.text(*row).is_empty()) {
            let Some(&(old_row, from)) = by_detail.get(ours.text(row)) else { continue };
            let kept: Vec<&str> =
                both.iter().filter(|(_, a, b)| a.text(old_row) == b.text(row)).map(|detail| detail.0).collect();
            let is_known = found.iter().any(|known: &(&str, &str, _)| known.1 == to);
            if KEPT_DETAILS.is_reached(kept.len(), both.len()) && !is_known && found.len() <= MOST_RENAMES {
                found.push((from, to, kept));
            }
        }
    }
    Some(found)
}

fn detect(column: &ColumnPair<'_>) -> Option<Vec<Signal>> {
    let (load, learned) = (column.load, column.load.reference.learned);
    let is_name = matches!(column.role, Role::Key | Role::Entity) && column.expected == ColumnType::String;
    if !is_name || load.mode() != Mode::Register || !is_identifying(load.table().cells(column.original_name)?) {
        return None;
    }
    let lasting = learned.key.iter().map(String::as_str).chain(learned.kept_by_key());
    let details: Vec<&str> = lasting.filter(|&detail| detail != column.original_name).collect();
    let step = load.step_from(column.past.last()?.load)?;
    let mut found =
        renames(step, column.original_name, &details).filter(|found| (1..=MOST_RENAMES).contains(&found.len()))?;
    found.retain(|&(from, to, _)| {
        column.now.values.count(from) == 0 && column.past.iter().all(|past| past.column.values.count(to) == 0)
    });
    // Where names are corrected every few loads, one more is no news.
    let is_accepted =
        |step: &&Step<'_>| load.reference.accepted.iter().any(|accepted| accepted.opened == step.after.stamp);
    let steps = load.own_steps();
    let is_habit = || {
        steps
            .iter()
            .filter(|step| !is_accepted(step))
            .any(|step| renames(step, column.original_name, &details).is_some_and(|found| !found.is_empty()))
    };
    if found.is_empty() || steps.len() < YOUNG || is_habit() {
        return None;
    }
    let signal = |(from, to, kept): (&str, &str, Vec<&str>)| {
        let claim = Claim::CategoryRecoded { from: Some(from.to_owned()), to: Some(to.to_owned()) };
        let witnesses = kept.into_iter().map(|detail| load.renames.current_of(detail).to_owned()).collect();
        // One entity among many does not make the load unfit.
        Signal { severity: Severity::Warn, ..column.signal(claim, Evidence { witnesses }).on_rows(1) }
    };
    Some(found.into_iter().map(signal).collect())
}

impl Describe for Evidence {
    fn is_exact(&self) -> bool {
        true
    }

    fn word(&self, signal: &Signal) -> Sentence {
        let (from, to) = signal.claim.sides();
        Sentence::new(format!("{} became {}", value(&from), value(&to)))
            .because(format!("its row has the same {} as before", list(&self.witnesses, WITNESSES_SHOWN)))
    }
}

#[cfg(test)]
mod tests;
