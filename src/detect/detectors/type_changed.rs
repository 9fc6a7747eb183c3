//! Catches a column whose cells have, nearly all, another type.
//! Misfires on amounts that were whole in every earlier load by luck.

use serde::{Deserialize, Serialize};

use crate::{
    detect::{
        Case, ColumnPair, Describe, Detector, OpenClaim, Proposal, Signal, Support,
        odds::Excess,
        types::{Examples, OddCells, misfits, serials::Serials},
    },
    model::{Claim, ColumnType, Kind, Sentence, Share, wording::count},
    sketch::stats::{median, ratio},
};

/// From this share of cells on, the column has another type, and not just bad cells.
const NEARLY_ALL: f64 = 0.9;
/// A single cell that does not fit is a bad cell.
const FEWEST_UNFIT_CELLS: u64 = 2;
/// One or two cells of text may look like numbers by chance.
const FEWEST_NARROWED_CELLS: u64 = 3;
/// Text of which this share usually fits a type may all fit it on some day.
const USUALLY_FITTING_SHARE: f64 = 0.5;
/// A column has times of day if it has this many timestamps for each plain date.
const TIMESTAMPS_PER_DATE: u64 = 10;
/// Fewer cells than this may all lack their time by chance.
const FEWEST_TIMELESS_CELLS: u64 = 5;
/// If this percentage of cells holds an old number inside new text, the column was not recoded.
const DECORATED_PERCENT: u64 = 80;
/// A new type comes with recodes only if more than one in this many is more than a new spelling.
const REAL_RECODE_ONE_IN: usize = 2;

pub struct TypeChanged;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Evidence {
    /// Text that all fits a narrower type, of which `usual` did.
    Narrowed {
        filled: u64,
        usual: Share,
    },
    Unfit {
        cells: u64,
        filled: u64,
        examples: Examples,
    },
    Timeless {
        filled: u64,
    },
    Quoted {
        cells: u64,
    },
    Unquoted,
}

impl Detector<ColumnPair<'_>> for TypeChanged {
    fn propose(&self, column: &ColumnPair<'_>) -> Proposal {
        Proposal::sweeping(detect(column))
    }

    /// Cents that became dollars are a change of scale, and `1` that became `A` is a recode as well.
    fn explains(&self, _: &Signal, other: &Signal, case: &Case<'_, ColumnPair<'_>>) -> bool {
        match other.kind() {
            Kind::ScaleChanged | Kind::NullRate => false,
            Kind::CategoryRecoded => !is_also_recoded(case),
            _ => true,
        }
    }

    fn still_holds(&self, open: &OpenClaim<'_>, column: &ColumnPair<'_>) -> Support {
        let Claim::TypeChanged { to, .. } = *open.claim else { return Support::No };
        (column.now.column_type() == to && to != column.expected).into()
    }
}

fn detect(column: &ColumnPair<'_>) -> Option<Signal> {
    let (expected, found) = (column.expected, column.now.column_type());
    if expected == ColumnType::Empty || column.now.tally.classes.filled() == 0 {
        return None;
    }
    if expected == ColumnType::String {
        return narrowed(column);
    }
    // Excel's serials are the same dates in another spelling.
    if Serials::of(column).is_some() {
        return None;
    }
    let unfit = OddCells::of_other_type(column);
    let excess = unfit.excess();
    let is_sudden = unfit.are_all_and_new() && unfit.filled >= FEWEST_UNFIT_CELLS;
    // Decimals among whole numbers, or times among dates, are a wider type and not damage.
    let is_wider = found != expected && expected.join(found) != ColumnType::String;
    if is_sudden || excess.is_some_and(|excess| excess.share >= NEARLY_ALL || is_wider) {
        return Some(signal(
            column,
            expected,
            found,
            Evidence::Unfit { cells: unfit.cells, filled: unfit.filled, examples: Examples::of(column) },
        ));
    }
    if has_lost_times(column) {
        return Some(signal(column, expected, found, Evidence::Timeless { filled: unfit.filled }));
    }
    // Cells that do not parse matter more than how the others are stored.
    if OddCells::unfit(column).excess().is_some() { None } else { stored_otherwise(column) }
}

/// Text that is all numbers today has changed only if it never was mostly numbers, or errors in their place.
fn narrowed(column: &ColumnPair<'_>) -> Option<Signal> {
    let (found, filled) = (column.now.column_type(), column.now.tally.classes.filled());
    let fitting = column.rates(|cells| cells.tally.classes.fitting(found) + cells.tally.classes.errors());
    let usual = median(&fitting.iter().map(|&(cells, filled)| ratio(cells, filled)).collect::<Vec<_>>());
    let is_new = (fitting.iter().all(|&(cells, _)| cells == 0) && filled >= FEWEST_NARROWED_CELLS)
        || Excess::of(&fitting, (filled, filled)).is_some();
    (found != column.expected && is_new && usual < USUALLY_FITTING_SHARE)
        .then(|| signal(column, column.expected, found, Evidence::Narrowed { filled, usual: Share::new(usual) }))
}

/// Plain dates fit a column of timestamps, so the loss of its times shows in no misfit.
fn has_lost_times(column: &ColumnPair<'_>) -> bool {
    let mut earlier = column.past.iter().map(|past| past.column.tally.classes);
    (column.expected, column.now.column_type()) == (ColumnType::Timestamp, ColumnType::Date)
        && column.now.tally.classes.filled() >= FEWEST_TIMELESS_CELLS
        && earlier.all(|classes| classes.date * TIMESTAMPS_PER_DATE <= classes.timestamp)
}

/// In a format with types, numbers may turn into strings with the same text, or back.
fn stored_otherwise(column: &ColumnPair<'_>) -> Option<Signal> {
    let quoted = OddCells::quoted(column)?;
    let were_all_quoted = quoted.history.iter().all(|&(cells, filled)| cells == filled)
        && quoted.history.iter().any(|&(cells, _)| cells > 0);
    if quoted.cells == 0 && misfits(&column.now, column.expected) == 0 && were_all_quoted {
        return Some(signal(column, ColumnType::String, column.expected, Evidence::Unquoted));
    }
    (quoted.are_all_and_new() || quoted.excess().is_some_and(|excess| excess.share >= NEARLY_ALL))
        .then(|| signal(column, column.expected, ColumnType::String, Evidence::Quoted { cells: quoted.cells }))
}

/// Whether the recodes that were proposed say more than that the values are spelled in another type.
fn is_also_recoded(case: &Case<'_, ColumnPair<'_>>) -> bool {
    let recodes = || case.proposed.iter().filter(|signal| signal.kind() == Kind::CategoryRecoded);
    case.subject.expected != ColumnType::Boolean
        && recodes().filter(|recode| is_other_code(&recode.claim)).count() * REAL_RECODE_ONE_IN > recodes().count()
        && !holds_decorated_numbers(case.subject)
}

/// Whether the new code is more than the old one stripped to its digits.
fn is_other_code(recode: &Claim) -> bool {
    let digits = |text: &str| text.chars().filter(char::is_ascii_digit).collect::<String>();
    let (from, to) = recode.sides();
    !(from.contains(to.as_ref()) && digits(&from).trim_start_matches('0') == digits(&to).trim_start_matches('0'))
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

fn signal(column: &ColumnPair<'_>, from: ColumnType, to: ColumnType, evidence: Evidence) -> Signal {
    column.signal(Claim::TypeChanged { from, to }, evidence)
}

impl Describe for Evidence {
    fn word(&self, signal: &Signal) -> Sentence {
        let (from, to) = signal.claim.sides();
        Sentence::new(format!("{from} became {to}")).because(match self {
            Self::Narrowed { filled, usual } => format!("all {} cells fit it, where {usual} did", count(*filled)),
            Self::Unfit { cells, filled, examples } => {
                format!("{} of {} cells no longer fit{examples}", count(*cells), count(*filled))
            }
            Self::Timeless { filled } => format!("none of {} cells has a time of day", count(*filled)),
            Self::Quoted { cells } => format!("{} values are now stored as strings", count(*cells)),
            Self::Unquoted => "the values were stored as strings and no longer are".to_owned(),
        })
    }
}

#[cfg(test)]
mod tests;
