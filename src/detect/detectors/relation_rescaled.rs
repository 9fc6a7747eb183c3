//! Catches a column in a new unit, by the one factor that mends the equations it is part of.
//! Misfires on a real change of a rate, such as a tax, and may blame the wrong side of a ratio.

use crate::{
    detect::{
        detectors::scale::{self, Line},
        pair::{ColumnPair, LoadPair},
        relations::{Tried, member},
    },
    model::{Finding, wording::count},
    reference::Relation,
};

/// An equation that holds on fewer rows than this does not clear its columns.
const FEWEST_INTACT_ROWS: usize = 5;
/// The stated and the implied amount may each have been rounded to a cent.
const ROUNDING: f64 = 0.02;
/// One line must mend this percentage of the rows, which leaves room for a few odd ones.
const LEAST_MENDED_PERCENT: usize = 80;
/// Where the columns' own histories do not decide, an equation's result is the likeliest to have changed.
const RESULT_BONUS: f64 = 0.8;

/// The one column whose rescaling explains the broken equations.
pub fn detect(load: &LoadPair<'_>, columns: &[ColumnPair<'_>], tried: &[Tried<'_>]) -> Option<Finding> {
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
        Some((support, finding(column, line, relation, fitting, pairs.len())))
    });
    explained.max_by(|a, b| a.0.total_cmp(&b.0)).map(|best| best.1)
}

fn finding(column: &ColumnPair<'_>, line: Line, relation: &Relation, fitting: usize, rows: usize) -> Finding {
    let evidence =
        format!("that mends \"{relation}\" in {} of {} sampled rows", count(fitting as u64), count(rows as u64));
    scale::finding(column, line, &evidence)
}
