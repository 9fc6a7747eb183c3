//! How a column's values have come and gone over some loads.

use std::collections::BTreeSet;

use hashbrown::HashMap;

use super::Fraction;
use crate::{
    model::ColumnType,
    profile::Column,
    sketch::stats::{ratio, share},
};

/// One load shows no habit, so a regular value is in at least this many.
const LEAST_REGULAR_LOADS: usize = 2;
/// A regular value may take days off, so it need only be in this share of the loads between its first and its last.
const REGULAR_LOADS: Fraction = Fraction(7, 10);
/// A rare value is often missed by chance, so it has only joined or left if its share was due this many rows meanwhile.
const MISSED_ROWS: f64 = 12.0;
/// A value may sit out a weekend, so it has only joined or left if it was missed in this many loads.
const MISSED_LOADS: usize = 3;
/// At the start every value is new, so the first of this many equal parts of the loads only gets to know them.
const SETTLING_PARTS: usize = 4;
/// It takes this many loads to say that a value of the first did not come back.
const LOADS_TO_COME_BACK: usize = 3;
/// An odd load may lack a value, so a list is closed if each value is in this share of the loads.
const CLOSED_LOADS: Fraction = Fraction(9, 10);
/// The largest value that has come or gone may well be passed, so one up to this many times its share is churn too.
const CHURN_MARGIN: f64 = 2.0;

/// A value that has had this share of the rows was a stage of the column, so one succession shows that there are more.
const STAGE_SHARE: f64 = 0.9;
/// A value may sit out a few loads, so the end is one part in this many of them.
const EDGE_ONE_IN: usize = 10;

/// The loads that have one value, by position.
#[derive(Clone, Copy, Debug)]
pub struct Presence {
    pub first: usize,
    pub last: usize,
    pub loads: usize,
    first_rows: u64,
    rows: u64,
}

/// Which loads had each value of a column, and what that says of the list.
#[derive(Debug, Default)]
pub struct Turnover<'a> {
    pub values: HashMap<&'a str, Presence>,
    /// For each load, the count of the largest value that was new in it.
    pub newcomers: Vec<u64>,
    /// Where regular values have joined or left on several dates, the largest share that one of them had.
    pub churn: Option<f64>,
}

impl Presence {
    /// Whether it is in most loads from its first to its last. Approved loads may be small ones, whose few rows lack
    /// a value by chance, so there only the loads that were due it count.
    fn is_regular(&self, filled: &[u64], is_approved: bool) -> bool {
        let share = ratio(self.rows, filled[self.last + 1] - filled[self.first]);
        let chance_in = |load: usize| {
            if is_approved { 1.0 - (1.0 - share).powf((filled[load + 1] - filled[load]) as f64) } else { 1.0 }
        };
        let due: f64 = (self.first..=self.last).map(chance_in).sum();
        REGULAR_LOADS.is_reached(self.loads, due.round() as usize)
    }
}

/// The value of `Turnover::churn`. `filled` is the running total of filled cells, from zero before the first load.
fn churn<'a>(values: impl Iterator<Item = &'a Presence>, filled: &[u64], is_approved: bool) -> Option<f64> {
    let (mut dates, mut largest, all) = (BTreeSet::new(), 0.0_f64, filled.len() - 1);
    let cells = |from: usize, to: usize| filled[to] - filled[from];
    let is_regular = |value: &&Presence| value.loads >= LEAST_REGULAR_LOADS && value.is_regular(filled, is_approved);
    for value in values.filter(is_regular) {
        let share = ratio(value.rows, cells(value.first, value.last + 1));
        for (date, from, to) in [(value.first, 0, value.first), (value.last + 1, value.last + 1, all)] {
            if to - from >= MISSED_LOADS && share * cells(from, to) as f64 >= MISSED_ROWS {
                dates.insert(date);
                largest = largest.max(share);
            }
        }
    }
    // The two halves of one recode may straddle a weekend, so the dates must lie further apart than that.
    (dates.last()? - dates.first()? > MISSED_LOADS || (is_approved && largest >= STAGE_SHARE)).then_some(largest)
}

impl<'a> Turnover<'a> {
    pub fn of(columns: &[&'a Column], column_type: ColumnType) -> Self {
        Self::of_loads(columns, column_type, false)
    }

    /// The same for loads that a person has approved, in which even one stage that followed another is churn.
    pub fn of_approved(columns: &[&'a Column], column_type: ColumnType) -> Self {
        Self::of_loads(columns, column_type, true)
    }

    /// The values that were in most loads, and were still there at the end.
    pub fn perennials(&self) -> impl Iterator<Item = &'a str> {
        let (loads, edge) = (self.newcomers.len(), self.newcomers.len() / EDGE_ONE_IN + 1);
        let lasts = move |value: &Presence| value.last + edge >= loads && REGULAR_LOADS.is_reached(value.loads, loads);
        self.values.iter().filter(move |(_, value)| lasts(value)).map(|(text, _)| *text)
    }

    fn of_loads(columns: &[&'a Column], column_type: ColumnType, is_approved: bool) -> Self {
        let (mut values, mut filled) = (HashMap::<&str, Presence>::new(), vec![0]);
        for (load, column) in columns.iter().enumerate() {
            for (text, rows) in column.values_as(column_type) {
                let new = Presence { first: load, last: load, loads: 0, first_rows: rows, rows: 0 };
                let value = values.entry(text).or_insert(new);
                (value.last, value.loads, value.rows) = (load, value.loads + 1, value.rows + rows);
            }
            filled.push(filled[load] + column.filled_as(column_type));
        }
        // At the start everything is new, so there only a value that never came back counts as a newcomer.
        let settled = (columns.len() / SETTLING_PARTS).max(1);
        let mut newcomers = vec![0; columns.len()];
        for value in values
            .values()
            .filter(|value| value.first >= settled || (value.loads == 1 && columns.len() >= LOADS_TO_COME_BACK))
        {
            newcomers[value.first] = newcomers[value.first].max(value.first_rows);
        }
        Self { churn: churn(values.values(), &filled, is_approved), values, newcomers }
    }

    /// The share of loads that brought a new value.
    pub fn rate(&self) -> f64 {
        share(self.newcomers.iter().filter(|&&count| count > 0).count(), self.newcomers.len())
    }

    /// Whether even the rarest value is in nearly every load, so that the list has no unseen tail.
    pub fn is_closed(&self) -> bool {
        self.values.values().all(|value| CLOSED_LOADS.is_reached(value.loads, self.newcomers.len()))
    }

    /// Whether values with about this share of the rows are known to join and leave.
    pub fn is_churn(&self, share: f64) -> bool {
        self.churn.is_some_and(|largest| share <= CHURN_MARGIN * largest)
    }
}
