//! How a column's values have come and gone over some loads.

use std::collections::BTreeSet;

use hashbrown::HashMap;

use crate::{
    model::ColumnType,
    profile::Column,
    sketch::stats::{ratio, share},
};

/// A value has joined or left if, at its usual share, it has been missed on this many rows and loads.
const MISSED_ROWS: f64 = 12.0;
const MISSED_LOADS: usize = 3;

/// The loads that have one value, by position.
#[derive(Clone, Copy, Debug)]
pub struct Presence {
    pub first: usize,
    pub last: usize,
    pub loads: usize,
    first_rows: u64,
    rows: u64,
}

#[derive(Debug, Default)]
pub struct Turnover<'a> {
    pub values: HashMap<&'a str, Presence>,
    /// For each load, the count of the largest value that was new in it.
    pub newcomers: Vec<u64>,
    /// Where regular values have joined or left on several dates, the largest share that one of them had.
    pub churn: Option<f64>,
}

/// `filled` holds the filled cells before each load, and then those of all.
fn churn<'a>(values: impl Iterator<Item = &'a Presence>, filled: &[u64]) -> Option<f64> {
    let (mut dates, mut largest, all) = (BTreeSet::new(), 0.0_f64, filled.len() - 1);
    let cells = |from: usize, to: usize| filled[to] - filled[from];
    for value in values.filter(|value| value.loads >= 2 && value.loads * 10 >= (value.last + 1 - value.first) * 7) {
        let share = ratio(value.rows, cells(value.first, value.last + 1));
        for (date, from, to) in [(value.first, 0, value.first), (value.last + 1, value.last + 1, all)] {
            if to - from >= MISSED_LOADS && share * cells(from, to) as f64 >= MISSED_ROWS {
                dates.insert(date);
                largest = largest.max(share);
            }
        }
    }
    // One recode may straddle a weekend.
    (dates.last()? - dates.first()? > MISSED_LOADS).then_some(largest)
}

impl<'a> Turnover<'a> {
    pub fn of(columns: &[&'a Column], column_type: ColumnType) -> Self {
        let (mut values, mut filled) = (HashMap::<&str, Presence>::new(), vec![0]);
        for (load, column) in columns.iter().enumerate() {
            for (text, rows) in column.values_as(column_type) {
                let new = Presence { first: load, last: load, loads: 0, first_rows: rows, rows: 0 };
                let value = values.entry(text).or_insert(new);
                (value.last, value.loads, value.rows) = (load, value.loads + 1, value.rows + rows);
            }
            filled.push(filled[load] + column.filled_as(column_type));
        }
        // At the start everything is new. There, only a value that never came back counts.
        let settled = (columns.len() / 4).max(1);
        let mut newcomers = vec![0; columns.len()];
        for value in values.values().filter(|value| value.first >= settled || (value.loads == 1 && columns.len() > 2)) {
            newcomers[value.first] = newcomers[value.first].max(value.first_rows);
        }
        Self { churn: churn(values.values(), &filled), values, newcomers }
    }

    /// The share of loads that brought a new value.
    pub fn rate(&self) -> f64 {
        share(self.newcomers.iter().filter(|&&count| count > 0).count(), self.newcomers.len())
    }

    /// Whether even the rarest value is in nearly every load, so that the list has no unseen tail.
    pub fn is_closed(&self) -> bool {
        self.values.values().all(|value| value.loads * 10 >= self.newcomers.len() * 9)
    }

    /// Whether values with about this share of the rows are known to join and leave.
    pub fn is_churn(&self, share: f64) -> bool {
        self.churn.is_some_and(|largest| share <= 2.0 * largest)
    }
}
