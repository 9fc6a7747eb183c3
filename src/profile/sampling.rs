//! What is gathered about whole rows, as opposed to columns: their digest, and the sample.

use rayon::prelude::*;

use super::{
    accumulator::LONGEST_KEPT,
    batch::{Batch, Cell, Cells},
    personal::WITHHELD,
    rows::RowDigest,
    zeros::without_zeros,
};
use crate::sketch::{RowCells, Sampler, mix};

/// Copying a row takes a cache miss for each cell, so this many cells are worth a task of their own.
const CELLS_A_TASK: usize = 16_384;

#[derive(Default)]
pub struct Rows {
    pub count: u64,
    pub malformed: u64,
    pub digest: RowDigest,
    pub key: Option<Vec<usize>>,
    /// For each column, whether it is one of `Options::integers`.
    pub is_integer: Vec<bool>,
    pub sampler: Sampler,
}

/// Adds one column's part to the sums from which rows get their hashes. The columns may come in any order.
#[inline(always)]
pub fn add_to_rows(sums: &mut [u64], cells: impl Iterator<Item = Cell>, salt: u64) {
    for (sum, cell) in sums.iter_mut().zip(cells) {
        let product = u128::from(cell.hash & u64::from(cell.is_filled()).wrapping_neg()) * u128::from(salt);
        *sum = sum.wrapping_add(product as u64 ^ (product >> 64) as u64);
    }
}

fn row_hash(sum: u64) -> u64 {
    mix(sum.wrapping_add(1))
}

fn cells_of(batch: &Batch, row: usize) -> RowCells {
    let length = |column: &Cells| column.text_of(column.cells[row]).len().min(LONGEST_KEPT);
    let mut cells = RowCells::with_capacity(batch.columns.len(), batch.columns.iter().map(length).sum());
    for column in &batch.columns {
        let text = column.text_of(column.cells[row]);
        cells.push(if text.len() <= LONGEST_KEPT { text } else { WITHHELD.as_bytes() });
    }
    cells
}

impl Rows {
    /// The sums of the rows' keys, with integers hashed as their digits alone.
    fn key_sums(&self, batch: &Batch, key: &[usize]) -> Vec<u64> {
        let mut sums = vec![0; if key.is_empty() { 0 } else { batch.rows }];
        for (&at, part) in key.iter().zip(1..) {
            let (column, is_integer) = (&batch.columns[at], self.is_integer[at]);
            let plain = |&cell: &Cell| {
                let digits = is_integer.then(|| without_zeros(column.text_of(cell))).flatten();
                digits.map_or(cell, |digits| Cell::new(digits.as_bytes(), 0))
            };
            // The salt is the position in the key and not the name, so that a renamed key still samples the same rows.
            add_to_rows(&mut sums, column.cells.iter().map(plain), mix(part) | 1);
        }
        sums
    }

    /// `sums` has one for each row of the batches.
    pub fn observe(&mut self, batches: &[Batch], sums: &[u64]) {
        let (key, mut sums, mut sampled) = (self.key.as_deref().unwrap_or_default(), sums.iter(), Vec::new());
        for batch in batches {
            self.count += batch.rows as u64;
            self.malformed += batch.malformed;
            let key_sums = self.key_sums(batch, key);
            for (row, &sum) in (0..batch.rows).zip(&mut sums) {
                let hash = row_hash(sum);
                self.digest.add(hash);
                let is_keyed = key.iter().any(|&at| batch.columns[at].cells[row].is_filled());
                let rank = if is_keyed { row_hash(key_sums[row]) } else { hash };
                sampled.extend(self.sampler.place_for(rank, hash as u32).map(|place| (place, batch, row)));
            }
        }
        // A row that has lost its place to a later one need not be copied.
        let mut is_taken = vec![false; self.sampler.len()];
        sampled.reverse();
        sampled.retain(|&(place, ..)| !std::mem::replace(&mut is_taken[place], true));
        let rows_a_task = CELLS_A_TASK.div_ceil(self.is_integer.len().max(1));
        let copy = |&(place, batch, row): &(usize, &Batch, usize)| (place, cells_of(batch, row));
        let copied: Vec<(usize, RowCells)> = sampled.par_iter().with_min_len(rows_a_task).map(copy).collect();
        copied.into_iter().for_each(|(place, cells)| self.sampler.put(place, cells));
    }
}
