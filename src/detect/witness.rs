//! What other columns say a row's cell used to be.

use hashbrown::HashMap;

use super::pair::ColumnPair;
use crate::{
    model::wording::count,
    reference::{Relation, Table, identities},
    sketch::SampleColumn,
};

/// A witness remembers this many loads.
const MEMORY: usize = 5;

pub struct Testimony<'a> {
    /// The witness's name in this load.
    pub by: String,
    pub is_key: bool,
    /// It speaks of earlier loads, and not of other rows of this one.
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
        self.rows * 10 >= self.of * 9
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

    pub fn origin_of(&self, new: &str) -> Option<Vote<'a>> {
        Vote::among(self.pairs().filter(|pair| pair.1 == new).map(|pair| pair.0))
    }

    pub fn fate_of(&self, old: &str) -> Option<Vote<'a>> {
        Vote::among(self.pairs().filter(|pair| pair.0 == old).map(|pair| pair.1))
    }

    /// Whether it is right about the rows that nothing else is said of.
    pub fn is_credible(&self, is_disputed: impl Fn(&str) -> bool) -> bool {
        let others = self.pairs().filter(|&(was, now)| !is_disputed(was) && !is_disputed(now));
        let (rows, wrong) =
            others.fold((0, 0), |(rows, wrong), (was, now)| (rows + 1, wrong + usize::from(was != now)));
        wrong * 10 <= rows
    }

    /// `212 of 212 sampled rows whose badge_id`, to go before a verb.
    pub fn rows_whose(&self, rows: usize, of: usize) -> String {
        format!("{} of {} sampled rows whose {}", count(rows as u64), count(of as u64), self.by)
    }
}

/// One testimony for each learned witness of the column. `is_known` tells the values that a row
/// of this very load may vouch for.
pub fn testimonies<'a>(view: &'a ColumnPair<'a>, is_known: impl Fn(&str) -> bool) -> Vec<Testimony<'a>> {
    let (scene, table) = (view.load, view.load.table());
    let testify = |by: &[String], across_loads: bool| {
        let now = table.cells(view.original_name)?;
        let mut memory: HashMap<u64, &'a str> = HashMap::new();
        let mut remember = |table: Table<'a>, vouches: &dyn Fn(&str) -> bool| {
            let Some((identities, cells)) = identities(table, by).zip(table.cells(view.original_name)) else { return };
            for (identity, cell) in
                identities.into_iter().zip(cells.map(|text| (!text.is_empty() && vouches(text)).then_some(text)))
            {
                if let Some((identity, cell)) = identity.zip(cell) {
                    memory.entry(identity).or_insert(cell);
                }
            }
        };
        let is_key = *by == scene.reference.learned.key;
        if across_loads {
            let unamended =
                view.past.iter().rev().take_while(|seen| matches!(seen.column, std::borrow::Cow::Borrowed(_)));
            unamended.take(if is_key { 1 } else { MEMORY }).for_each(|seen| remember(seen.table(), &|_| true));
        } else {
            remember(table, &is_known);
        }
        let was = identities(table, by)?.into_iter().map(|identity| memory.get(&identity?).copied()).collect();
        let by =
            by.iter().map(|original_name| scene.renames.current_of(original_name)).collect::<Vec<_>>().join(" and ");
        Some(Testimony { by, is_key, is_across_loads: across_loads, now, was })
    };
    let mut found: Vec<Testimony<'a>> = (scene.reference.learned.relations.iter())
        .filter_map(|relation| match relation {
            Relation::Fixes { by, column, across_loads } if column == view.original_name && !view.is_gain => {
                Some((by, *across_loads))
            }
            _ => None,
        })
        .rev()
        .take(6)
        .filter_map(|(by, across_loads)| testify(by, across_loads))
        .collect();
    found.sort_by_key(|testimony| (!testimony.is_key, !testimony.is_across_loads));
    found
}
