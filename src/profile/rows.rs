//! What is known about whole rows: their digest, their repeats, and which cells are null together.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{cell::is_null_word, column::Column};
use crate::{model::ColumnType, sketch::Sample};

/// Rarer patterns are dropped, which bounds the size of a profile.
const NULL_PATTERNS_KEPT: usize = 64;

/// A digest that is the same for the same rows in any order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RowDigest {
    pub sum: u64,
    /// It is zero exactly when every row occurs an even number of times.
    pub parity: u64,
}

impl RowDigest {
    #[inline]
    pub fn add(&mut self, row_hash: u64) {
        self.merge(Self { sum: row_hash, parity: row_hash });
    }

    pub fn merge(&mut self, other: Self) {
        self.sum = self.sum.wrapping_add(other.sum);
        self.parity ^= other.parity;
    }
}

/// Counts taken from the row sample, which outlive it when it is pruned.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SampleFacts {
    pub rows: u64,
    pub repeated_rows: u64,
    pub repeated_keys: u64,
    /// The commonest sets of columns that are null in one row, with their counts.
    pub null_patterns: Vec<(Vec<u16>, u64)>,
}

impl SampleFacts {
    pub fn of(sample: &Sample, columns: &[Column]) -> Self {
        let mut nulls: Vec<Vec<u16>> = vec![Vec::new(); sample.len()];
        for ((at, column), sampled) in (0..).zip(columns).zip(&sample.columns) {
            let column_type = column.column_type();
            if column.missing_as(column_type) > 0 {
                let is_null = sampled.map(|text| is_missing(text, column_type));
                nulls.iter_mut().zip(is_null).filter(|(_, is_null)| *is_null).for_each(|(row, _)| row.push(at));
            }
        }
        let mut counts: BTreeMap<Vec<u16>, u64> = BTreeMap::new();
        nulls.into_iter().for_each(|pattern| *counts.entry(pattern).or_default() += 1);
        let mut null_patterns: Vec<_> = counts.into_iter().collect();
        null_patterns.sort_by_key(|&(_, count)| u64::MAX - count);
        null_patterns.truncate(NULL_PATTERNS_KEPT);

        // Rows are sorted by rank and then by hash, so repeats are neighbours.
        let same_key = (1..sample.len()).filter(|&row| sample.ranks[row] == sample.ranks[row - 1]);
        let same_row = same_key.clone().filter(|&row| sample.row_hashes[row] == sample.row_hashes[row - 1]);
        Self {
            rows: sample.len() as u64,
            repeated_rows: same_row.count() as u64,
            repeated_keys: same_key.count() as u64,
            null_patterns,
        }
    }
}

/// Whether a sampled cell is null in a column of this type.
pub fn is_missing(text: &str, column_type: ColumnType) -> bool {
    text.is_empty() || (column_type != ColumnType::String && is_null_word(text.as_bytes()))
}
