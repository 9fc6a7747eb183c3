//! Catches a column in a new unit, by the one factor that mends the equations it is part of.
//! Misfires on a real change of a rate, such as a tax, and may blame the wrong side of a ratio.

use serde::{Deserialize, Serialize};

use super::scale::{self, Line};
use crate::{
    detect::{
        AllColumns, Case, Describe, Detector, Proposal, Signal,
        relations::{Tried, member},
    },
    model::{Kind, Sentence, wording::count},
};

/// An equation that holds on fewer rows than this does not clear its columns.
const FEWEST_INTACT_ROWS: usize = 5;
/// The stated and the implied amount may each have been rounded to a cent.
const ROUNDING: f64 = 0.02;
/// One line must mend this percentage of the rows, which leaves room for a few odd ones.
const LEAST_MENDED_PERCENT: usize = 80;
/// Where the columns' own histories do not decide, an equation's result is the likeliest to have changed.
const RESULT_BONUS: f64 = 0.8;

pub struct RelationRescaled;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    relation: String,
    mended: u64,
    rows: u64,
}

impl Detector<AllColumns<'_>> for RelationRescaled {
    fn propose(&self, all: &AllColumns<'_>) -> Proposal {
        Proposal::of(detect(all))
    }

    /// An equation is better evidence of a factor than anything in the column itself.
    fn explains(&self, cause: &Signal, other: &Signal, _: &Case<'_, AllColumns<'_>>) -> bool {
        other.column == cause.column && !matches!(other.kind(), Kind::NullRate | Kind::Unparseable | Kind::Placeholder)
    }

    /// A stand-in breaks an equation too, and is the better explanation.
    fn is_symptom_of(&self, symptom: &Signal, earlier: &Signal, _: &AllColumns<'_>) -> bool {
        earlier.column == symptom.column && earlier.kind() == Kind::Placeholder
    }
}

/// The one column whose rescaling explains the broken equations.
fn detect(&AllColumns { load, columns, tried, .. }: &AllColumns<'_>) -> Option<Signal> {
    let equations = || tried.iter().filter(|tried| tried.is_equation());
    let broken: Vec<&Tried<'_>> = equations().filter(|tried| tried.is_broken()).collect();
    let intact = || equations().filter(|tried| tried.trial.holds() && tried.trial.rows >= FEWEST_INTACT_ROWS);
    // A sum pins the factor down best, and a ratio worst.
    let relation = broken.iter().max_by_key(|tried| tried.relation.columns().len())?.relation;
    let rows = relation.rows(load.table())?;
    let suspects = relation.columns().into_iter().enumerate().filter(|(_, original_name)| {
        broken.iter().all(|tried| tried.involves(original_name)) && intact().all(|tried| !tried.involves(original_name))
    });
    let explained = suspects.filter_map(|(at, original_name)| {
        let column = member(columns, original_name)?;
        let pairs: Vec<(f64, f64)> =
            rows.iter().map(|row| (relation.implied(row, at), row[at])).filter(|pair| pair.0.is_finite()).collect();
        let (line, fitting) = Line::through(&pairs, ROUNDING)
            .filter(|(_, fitting)| fitting * 100 >= pairs.len() * LEAST_MENDED_PERCENT)?;
        let support = scale::support(column, line) + if at == 0 { RESULT_BONUS } else { 0.0 };
        let evidence = Evidence { relation: relation.to_string(), mended: fitting as u64, rows: pairs.len() as u64 };
        Some((support, scale::signal(column, line, evidence)))
    });
    explained.max_by(|a, b| a.0.total_cmp(&b.0)).map(|best| best.1)
}

impl Describe for Evidence {
    fn is_exact(&self) -> bool {
        true
    }

    fn word(&self, signal: &Signal) -> Sentence {
        let Self { relation, mended, rows } = self;
        scale::headline(signal).because(format!(
            "that mends \"{relation}\" in {} of {} sampled rows",
            count(*mended),
            count(*rows)
        ))
    }
}

#[cfg(test)]
mod tests;
