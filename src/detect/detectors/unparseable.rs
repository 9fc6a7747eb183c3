//! Catches far more cells than usual that do not fit their column's type.
//! Misfires on a column that looked numeric in the baseline and was always meant to hold text too.

use serde::{Deserialize, Serialize};

use crate::{
    detect::{
        Case, ColumnPair, Describe, Detector, OpenClaim, Proposal, Signal, Support,
        odds::Excess,
        segment::located,
        types::{Examples, OddCells, misfits},
    },
    model::{Claim, ColumnType, Direction, Kind, Sentence, Severity, Share, wording::count},
    sketch::stats::ratio,
};

/// A column that loses this share of its cells is no longer fit to load.
const STOPPING_RISE: f64 = 0.4;
/// An error such as `#DIV/0!` needs no statistics, and is told from the share at which other text would change the type.
const LEAST_ERROR_SHARE: f64 = 0.01;

pub struct Unparseable;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    cells: u64,
    share: Share,
    usual: Share,
    expected: ColumnType,
    /// None where the cells parse, but are stored as strings.
    examples: Option<Examples>,
}

impl Detector<ColumnPair<'_>> for Unparseable {
    fn propose(&self, column: &ColumnPair<'_>) -> Proposal {
        Proposal::of(detect(column))
    }

    /// Bad cells look like new codes, and the values that they replace look gone.
    fn explains(&self, _: &Signal, other: &Signal, _: &Case<'_, ColumnPair<'_>>) -> bool {
        matches!(other.kind(), Kind::CategoryAppeared | Kind::CategoryVanished)
    }

    fn still_holds(&self, open: &OpenClaim<'_>, column: &ColumnPair<'_>) -> Support {
        if open.claim.kind() != Kind::Unparseable {
            return Support::No;
        }
        open.by_measure(column, |cells, _| {
            ratio(misfits(cells, column.expected) + cells.quoted().unwrap_or(0), cells.rows())
        })
    }
}

fn detect(column: &ColumnPair<'_>) -> Option<Signal> {
    let expected = column.expected;
    if matches!(expected, ColumnType::Empty | ColumnType::String) || column.now.tally.classes.filled() == 0 {
        return None;
    }
    let unfit = OddCells::unfit(column);
    let is_unfit = |text: &str| !text.is_empty() && !column.now.reading.parse(text.as_bytes()).fits(expected);
    let told = |share, usual| signal(column, unfit.cells, (share, usual), Some(Examples::of(column)));
    let are_errors_new = ratio(column.now.tally.classes.errors(), unfit.filled) >= LEAST_ERROR_SHARE
        && unfit.history.iter().all(|load| load.0 == 0);
    match unfit.excess() {
        Some(excess) if !are_errors_new || column.load.budget().allows(excess.chance) => {
            Some(located(column, told(excess.share, excess.usual).by_chance(excess.chance), is_unfit))
        }
        _ if are_errors_new => Some(told(ratio(unfit.cells, unfit.filled), 0.0)),
        _ => {
            let quoted = OddCells::quoted(column)?;
            let Excess { share, usual, chance, .. } = quoted.excess()?;
            Some(signal(column, quoted.cells, (share, usual), None).by_chance(chance))
        }
    }
}

fn signal(column: &ColumnPair<'_>, cells: u64, (share, usual): (f64, f64), examples: Option<Examples>) -> Signal {
    let evidence =
        Evidence { cells, share: Share::new(share), usual: Share::new(usual), expected: column.expected, examples };
    let signal = column.signal(Claim::Unparseable { direction: Direction::Up }, evidence).on_rows(cells);
    signal.raised_if(share - usual >= STOPPING_RISE, Severity::Stop)
}

impl Describe for Evidence {
    fn word(&self, _: &Signal) -> Sentence {
        let Self { cells, share, usual, expected, examples } = self;
        let what = match examples {
            Some(examples) => format!("do not parse as {expected}{examples}"),
            None => format!("come as strings in place of {expected}s"),
        };
        Sentence::new(format!("{} cells ({share}) {what}", count(*cells))).and(format!("usually {usual} do"))
    }
}

#[cfg(test)]
mod tests;
