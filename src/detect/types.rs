//! Counting the cells that do not fit their column's type.
//!
//! If nearly all do not, the type has changed. If some do not, they are unparseable.

pub mod serials;

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{odds::Excess, pair::ColumnPair};
use crate::{
    model::{
        ColumnType,
        wording::{list, value},
    },
    profile::Column,
};

/// A column that always has some bad cells must have this many deviations more.
const LEAST_SCORE: f64 = 4.0;
/// This many bad values show what they have in common.
const EXAMPLES_SHOWN: usize = 3;

pub fn misfits(cells: &Column, expected: ColumnType) -> u64 {
    cells.misfits(expected)
}

/// Some of a column's filled cells, counted in this load and in the earlier ones.
pub struct OddCells {
    pub cells: u64,
    pub filled: u64,
    /// The same two counts for each earlier load.
    pub history: Vec<(u64, u64)>,
}

impl OddCells {
    /// The cells that do not parse as the column's type.
    pub fn unfit(column: &ColumnPair<'_>) -> Self {
        Self {
            cells: misfits(&column.now, column.expected),
            filled: column.now.tally.classes.filled(),
            history: column.rates(|cells| misfits(cells, column.expected)),
        }
    }

    /// The cells that are values of another type. An error such as `#DIV/0!` has no type, and is left out.
    pub fn of_other_type(column: &ColumnPair<'_>) -> Self {
        let counts = |cells: &Column| {
            let errors = cells.tally.classes.errors();
            (misfits(cells, column.expected) - errors, cells.tally.classes.filled() - errors)
        };
        let (cells, filled) = counts(&column.now);
        let history = column.past.iter().map(|past| counts(&past.column)).filter(|load| load.1 > 0).collect();
        Self { cells, filled, history }
    }

    /// The numbers or booleans that are stored as strings, in a format that has types.
    pub fn quoted(column: &ColumnPair<'_>) -> Option<Self> {
        let counts = |cells: &Column| Some((cells.quoted()?, cells.tally.classes.filled()));
        let (cells, filled) = counts(&column.now)?;
        let history: Vec<(u64, u64)> = column.past.iter().filter_map(|past| counts(&past.column)).collect();
        let has_own_type = column.expected.is_numeric() || column.expected == ColumnType::Boolean;
        (has_own_type && !history.is_empty()).then_some(Self { cells, filled, history })
    }

    /// Their share, if it is far above that of the earlier loads.
    pub fn excess(&self) -> Option<Excess> {
        Excess::of(&self.history, (self.cells, self.filled)).filter(|excess| excess.is_beyond(LEAST_SCORE))
    }

    /// Whether every cell is one of them, where none was before.
    pub fn are_all_and_new(&self) -> bool {
        self.cells == self.filled && self.history.iter().all(|&(cells, _)| cells == 0)
    }
}

/// The commonest values that do not fit. There are none where no values are kept.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Examples(Vec<String>);

impl Examples {
    pub fn of(column: &ColumnPair<'_>) -> Self {
        let values = column.now.values.commonest_first();
        let unfit = values.iter().filter(|(text, _)| !column.now.reading.parse(text.as_bytes()).fits(column.expected));
        Self(unfit.take(EXAMPLES_SHOWN).map(|&(text, _)| text.to_owned()).collect())
    }
}

/// The end of a sentence, which is empty where there are no examples.
impl fmt::Display for Examples {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.as_slice() {
            [] => Ok(()),
            examples => write!(f, ", such as {}", list(examples.iter().map(|text| value(text)), EXAMPLES_SHOWN)),
        }
    }
}
