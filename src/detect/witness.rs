//! What other columns say that a row's cell held before.
//!
//! A witness is a column that fixes another, as a product's number fixes its category.

use std::fmt;

use hashbrown::HashMap;
use serde::{Deserialize, Serialize};

use super::{pair::ColumnPair, relations::is_outdated};
use crate::{
    model::wording::count,
    reference::{Fraction, Relation, Table, identities},
    sketch::SampleColumn,
};

/// A witness's value may sit out a load, so it is looked for in this many. A key is looked for in the latest only.
const REMEMBERED_LOADS: usize = 5;
/// Each witness costs a pass over several samples, so at most this many are heard for a column.
const MOST_WITNESSES: usize = 6;
/// A few rows change for reasons of their own, so a vote is clear when this share agrees.
const CLEAR_VOTE: Fraction = Fraction(9, 10);
/// A witness that is wrong about more than this share of the undisputed rows proves nothing about the others.
const MOST_WRONG_ROWS: Fraction = Fraction(1, 10);

/// What one witness says of each sampled row of a column.
pub struct Testimony<'a> {
    /// The witness's name in this load.
    pub by: String,
    pub is_key: bool,
    /// Whether it speaks of earlier loads, and not of other rows of this one.
    pub is_across_loads: bool,
    pub now: &'a SampleColumn,
    /// For each sampled row, the cell that went with its witness.
    pub was: Vec<Option<&'a str>>,
}

/// Of the rows with some value on one side, the commonest value on the other.
#[derive(Clone, Copy, Debug)]
pub struct Vote<'a> {
    pub value: &'a str,
    pub rows: usize,
    pub of: usize,
}

impl<'a> Vote<'a> {
    fn among(values: impl Iterator<Item = &'a str>) -> Option<Self> {
        let mut counts: HashMap<&str, usize> = HashMap::new();
        values.for_each(|value| *counts.entry(value).or_default() += 1);
        let of = counts.values().sum();
        counts.into_iter().max_by_key(|&(value, rows)| (rows, value)).map(|(value, rows)| Self { value, rows, of })
    }

    pub fn is_clear(self) -> bool {
        CLEAR_VOTE.is_reached(self.rows, self.of)
    }
}

impl<'a> Testimony<'a> {
    /// The sampled rows that have both an old and a new cell.
    pub fn pairs(&self) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.was
            .iter()
            .zip(self.now.iter())
            .filter_map(|(was, now)| Some(((*was)?, now)))
            .filter(|pair| !pair.1.is_empty())
    }

    /// What most rows that have `new` had before.
    pub fn origin_of(&self, new: &str) -> Option<Vote<'a>> {
        Vote::among(self.pairs().filter(|pair| pair.1 == new).map(|pair| pair.0))
    }

    /// What has become of `old` on most rows that had it.
    pub fn fate_of(&self, old: &str) -> Option<Vote<'a>> {
        Vote::among(self.pairs().filter(|pair| pair.0 == old).map(|pair| pair.1))
    }

    /// Whether the witness is right about the rows whose values are not in dispute.
    pub fn is_credible(&self, is_disputed: impl Fn(&str) -> bool) -> bool {
        let others = self.pairs().filter(|&(was, now)| !is_disputed(was) && !is_disputed(now));
        let (rows, wrong) =
            others.fold((0, 0), |(rows, wrong), (was, now)| (rows + 1, wrong + usize::from(was != now)));
        !MOST_WRONG_ROWS.is_exceeded(wrong, rows)
    }

    pub fn rows_whose(&self, rows: usize, of: usize) -> Witnessed {
        Witnessed { rows: rows as u64, of: of as u64, by: self.by.clone() }
    }
}

/// The sampled rows that a witness vouches for, as evidence.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Witnessed {
    rows: u64,
    of: u64,
    by: String,
}

/// `212 of 212 sampled rows whose badge_id`, to go before a verb.
impl fmt::Display for Witnessed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {} sampled rows whose {}", count(self.rows), count(self.of), self.by)
    }
}

/// One testimony for each learned witness of the column. A witness that only holds within a load
/// takes its evidence from the rows of this load whose value `is_known`.
pub fn testimonies<'a>(column: &'a ColumnPair<'a>, is_known: impl Fn(&str) -> bool) -> Vec<Testimony<'a>> {
    let (load, table) = (column.load, column.load.table());
    let testify = |by: &[String], across_loads: bool| {
        let now = table.cells(column.original_name)?;
        let mut memory: HashMap<u64, &'a str> = HashMap::new();
        let mut remember = |table: Table<'a>, vouches: &dyn Fn(&str) -> bool| {
            let Some((identities, cells)) = identities(table, by).zip(table.cells(column.original_name)) else {
                return;
            };
            for (identity, cell) in
                identities.into_iter().zip(cells.map(|text| (!text.is_empty() && vouches(text)).then_some(text)))
            {
                if let Some((identity, cell)) = identity.zip(cell) {
                    memory.entry(identity).or_insert(cell);
                }
            }
        };
        let is_key = *by == load.reference.learned.key;
        if across_loads {
            // A column that was rewritten, as for an accepted recode, differs from its load's row sample.
            let unamended = column.past.iter().rev().take_while(|past| {
                // Another instance gives the same keys to other things.
                matches!(past.column, std::borrow::Cow::Borrowed(_)) && (!is_key || load.reference.is_own(past.load))
            });
            unamended
                .take(if is_key { 1 } else { REMEMBERED_LOADS })
                .for_each(|past| remember(past.table(), &|_| true));
        } else {
            remember(table, &is_known);
        }
        let was = identities(table, by)?.into_iter().map(|identity| memory.get(&identity?).copied()).collect();
        let by =
            by.iter().map(|original_name| load.renames.current_of(original_name)).collect::<Vec<_>>().join(" and ");
        Some(Testimony { by, is_key, is_across_loads: across_loads, now, was })
    };
    // The key's relations are learned last, so going backwards keeps them within the limit.
    let mut found: Vec<Testimony<'a>> = (load.reference.learned.relations.iter())
        .filter_map(|relation| match relation {
            Relation::Fixes { by, column: fixed, across_loads }
                if fixed == column.original_name && !column.is_narrowed() && !is_outdated(relation, load.reference) =>
            {
                Some((by, *across_loads))
            }
            _ => None,
        })
        .rev()
        .take(MOST_WITNESSES)
        .filter_map(|(by, across_loads)| testify(by, across_loads))
        .collect();
    found.sort_by_key(|testimony| (!testimony.is_key, !testimony.is_across_loads));
    found
}
