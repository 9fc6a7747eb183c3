//! Values that every load has and this one lacks, which tell a cut file from a quiet day.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{AllColumns, ColumnPair, Signal};
use crate::{
    model::{Claim, Figure, Kind, Role, wording::list},
    sketch::stats::{lowest, ratio},
};

/// Values on a smaller share of the rows would not show in the load's size.
const LEAST_LOST_SHARE: f64 = 0.1;
/// A range that lost less than the first share only lacks its outliers. Past the second, the whole level moved.
const LOST_RANGE_SHARES: std::ops::Range<f64> = 0.2..0.9;
/// A column with few filled cells can miss its upper end by chance, so that must be less likely than this.
const LOST_RANGE_CHANCE: f64 = 1e-3;
/// The message names this many of the lost codes, to stay on one line.
const CODES_SHOWN: usize = 3;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LostValues {
    /// Regular codes.
    Codes { column: String, codes: Vec<String> },
    /// The upper end of a measure by which the file is sorted.
    Range { column: String, highest: Figure },
}

/// The largest loss, with the share of rows that it used to have.
pub fn lost_values(all: &AllColumns<'_>) -> Option<(LostValues, f64)> {
    let of_codes = all.columns.iter().filter_map(|column| lost_codes(column, all.found));
    let of_ranges = all.columns.iter().filter_map(|column| lost_range(column, all.found));
    of_codes.chain(of_ranges).filter(|lost| lost.1 >= LEAST_LOST_SHARE).max_by(|a, b| a.1.total_cmp(&b.1))
}

fn lost_codes(column: &ColumnPair<'_>, found: &[&Signal]) -> Option<(LostValues, f64)> {
    let vanished = found.iter().filter_map(|signal| match &signal.claim {
        Claim::CategoryVanished { from } if signal.is_about(column.name) => signal.rows.zip(from.clone()),
        _ => None,
    });
    let (rows, codes): (Vec<u64>, Vec<String>) = vanished.unzip();
    (!codes.is_empty()).then(|| {
        (LostValues::Codes { column: column.name.to_owned(), codes }, ratio(rows.iter().sum(), column.filled()))
    })
}

fn lost_range(column: &ColumnPair<'_>, found: &[&Signal]) -> Option<(LostValues, f64)> {
    let max = column.now.tally.numbers.filter(|_| column.role == Role::Measure && !column.is_young())?.max;
    let above = |grid: &[f64]| grid.iter().filter(|&&value| value > max).count() as f64 / grid.len().max(1) as f64;
    let share = lowest(column.recent().iter().map(|past| above(&past.column.quantiles)));
    let is_rescaled =
        found.iter().any(|signal| signal.kind() == Kind::ScaleChanged && signal.column.as_deref() == Some(column.name));
    let is_no_accident = (1.0 - share).powf(column.filled() as f64) < LOST_RANGE_CHANCE;
    (LOST_RANGE_SHARES.contains(&share) && is_no_accident && !is_rescaled)
        .then(|| (LostValues::Range { column: column.name.to_owned(), highest: Figure(max) }, share))
}

impl LostValues {
    pub fn column(&self) -> &str {
        let (Self::Codes { column, .. } | Self::Range { column, .. }) = self;
        column
    }
}

impl fmt::Display for LostValues {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Codes { column, codes } => write!(f, "{column} lacks {}", list(codes, CODES_SHOWN)),
            Self::Range { column, highest: Figure(max) } => {
                write!(f, "{column} stops at {max}, which every recent load went well past")
            }
        }
    }
}
