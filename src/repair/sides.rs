//! The values of one column on both sides of a change, from which the way back is worked out.

use std::collections::BTreeSet;

use super::numbers::NumberStyle;
use crate::profile::Column;

/// One column before a change and under it.
pub struct Sides<'a> {
    /// Oldest first.
    pub normal: Vec<&'a Column>,
    /// In the first load that was found to have it.
    pub changed: &'a Column,
    pub affected: Vec<&'a Column>,
    pub approved_prices: &'a [f64],
}

fn examples<'a>(columns: &[&'a Column]) -> Vec<&'a str> {
    let mut seen = BTreeSet::new();
    let all = columns.iter().flat_map(|column| column.values.commonest_first()).map(|value| value.0);
    all.filter(|text| seen.insert(*text)).collect()
}

/// The numbers of some columns with their counts, ascending.
fn pooled(numbers: impl Iterator<Item = (f64, u64)>) -> Vec<(f64, u64)> {
    let mut numbers: Vec<(f64, u64)> = numbers.collect();
    numbers.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    numbers.chunk_by(|a, b| a.0 == b.0).map(|same| (same[0].0, same.iter().map(|number| number.1).sum())).collect()
}

impl<'a> Sides<'a> {
    /// The latest load's commonest come first.
    pub fn old_examples(&self) -> Vec<&'a str> {
        examples(&self.normal.iter().rev().copied().collect::<Vec<_>>())
    }

    pub fn new_examples(&self) -> Vec<&'a str> {
        examples(&[&[self.changed], &self.affected[..]].concat())
    }

    pub fn old_number_style(&self) -> Option<NumberStyle> {
        NumberStyle::of(self.old_examples(), self.normal.last()?.reading)
    }

    pub fn new_number_style(&self) -> Option<NumberStyle> {
        NumberStyle::of(self.new_examples(), self.changed.reading)
    }

    /// A value that one row had once is no price, unless all values are few.
    pub fn known_prices(&self) -> Vec<(f64, u64)> {
        let lately = pooled(self.normal.iter().flat_map(|column| column.numbers()).copied());
        let is_approved = |number: &&(f64, u64)| self.approved_prices.contains(&number.0);
        // The approved prices are no guide once a change of scale has been accepted.
        let still_hold = lately.iter().filter(is_approved).count() * 2 > lately.len();
        let recurring = lately.iter().copied().filter(|number| number.1 > 1 || still_hold);
        pooled(recurring.chain(self.approved_prices.iter().filter(|_| still_hold).map(|&price| (price, 0))))
    }

    pub fn delivered_numbers(&self) -> Vec<(f64, u64)> {
        pooled(self.affected.iter().flat_map(|column| column.numbers()).copied())
    }

    /// Whether no word, such as `N/A`, stands among the amounts.
    pub fn are_all_numbers(&self) -> bool {
        let has_no_word =
            |column: &&Column| column.values.iter().all(|(text, _)| column.reading.number(text).is_some());
        self.normal.iter().chain(&self.affected).all(has_no_word)
    }

    /// Whether every delivered value is known.
    pub fn is_complete(&self) -> bool {
        self.affected.iter().all(|column| column.complete)
    }

    pub fn had(&self, code: &str) -> bool {
        self.normal.iter().any(|column| column.values.count(code) > 0)
    }
}
