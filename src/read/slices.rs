//! Cutting the arrays of Parquet and Arrow into batches that stay small in memory, and holding their rows to the limit.

use arrow::{
    array::ArrayRef,
    datatypes::{FieldRef, Fields},
};
use hashbrown::HashSet;
use rayon::prelude::*;

use super::{
    arrays::{Leaf, Speller, fields::Header},
    fault::{Fault, decoding},
    limits,
    room::Room,
    sink::Sink,
};
use crate::profile::{Batch, Cell, Decimal};

/// So many cells make a batch: enough to keep the threads busy, and few enough to stay small in memory.
const CELLS_A_BATCH: usize = 300_000;
/// A column is counted a batch at a time, which only pays with this many of its cells.
const FEWEST_ROWS: usize = 256;
/// Rows that are only passed on gain nothing from large batches, and their writer needs the memory.
const UNCOUNTED_ONE_IN: usize = 4;
/// The text of a batch. The longest row fits even in hex, so a single row that does not is past the limit.
const TEXT_BYTES: usize = 4 * limits::ROW_BYTES;

/// The rows of a batch of short cells.
fn rows_a_batch(columns: usize) -> usize {
    (CELLS_A_BATCH / columns.max(1)).max(FEWEST_ROWS)
}

pub struct Slicer {
    format: &'static str,
    fields: Fields,
    decimal: Decimal,
    spellers: Vec<Speller>,
    /// One for each top-level column, with the rows that are not yet in a batch.
    arrays: Vec<ArrayRef>,
    pub most_rows: usize,
    /// For each top-level column, whether its source sends numbers as text, in the spelling of SQL.
    pub spelled_by_source: Vec<bool>,
    /// It falls where rows are long, and rises again after them.
    step: usize,
    rows_before: u64,
}

impl Slicer {
    /// Gives the sink the header of a table with these fields.
    pub fn new(format: &'static str, fields: Fields, sink: &mut Sink<'_>) -> Result<Self, Fault> {
        let Header { names, json } = Header::of(&fields)?;
        sink.header_with_json(&names, &json)?;
        let share = if sink.profiler.counts_nothing() { UNCOUNTED_ONE_IN } else { 1 };
        let (most_rows, decimal) = (rows_a_batch(names.len() * share), sink.decimal());
        Ok(Self {
            format,
            fields,
            decimal,
            spellers: Vec::new(),
            arrays: Vec::new(),
            most_rows,
            spelled_by_source: Vec::new(),
            step: most_rows,
            rows_before: 0,
        })
    }

    /// Takes the next rows, once `next` has given all the earlier ones.
    pub fn fill(&mut self, arrays: Vec<ArrayRef>) -> Result<(), Fault> {
        if arrays.iter().any(|array| array.len() != arrays[0].len()) {
            return Err(Fault::damaged(self.format)("its columns differ in length"));
        }
        self.spellers.resize_with(arrays.len(), Speller::default);
        self.arrays = arrays;
        Ok(())
    }

    pub fn next(&mut self) -> Result<Option<Batch>, Fault> {
        let Some(left) = self.arrays.first().map(|array| array.len()).filter(|&rows| rows > 0) else {
            self.arrays.clear();
            return Ok(None);
        };
        loop {
            let (rows, room) = (self.step.min(left), Room::new(TEXT_BYTES));
            match self.spell(rows, &room) {
                Err(_) if room.is_overrun() && rows > 1 => self.step = rows / 2,
                Err(_) if room.is_overrun() => return Err(self.too_long(0)),
                leaves => {
                    let leaves = leaves?;
                    if let Some(row) = first_too_long(&leaves, rows) {
                        return Err(self.too_long(row));
                    }
                    if room.taken() < TEXT_BYTES / 4 {
                        self.step = self.most_rows.min(2 * self.step);
                    }
                    self.arrays.iter_mut().for_each(|array| *array = array.slice(rows, left - rows));
                    self.rows_before += rows as u64;
                    let columns = leaves.into_iter().map(|leaf| leaf.cells).collect();
                    return Ok(Some(Batch { rows, malformed: 0, columns }));
                }
            }
        }
    }

    fn too_long(&self, row: usize) -> Fault {
        Fault::Content(limits::row_too_long(self.rows_before + row as u64 + 1))
    }

    fn spell(&mut self, rows: usize, room: &Room) -> Result<Vec<Leaf>, Fault> {
        let (format, decimal) = (self.format, self.decimal);
        let spell = |((speller, array), field): ((&mut Speller, &ArrayRef), &FieldRef)| {
            let mut leaves = Vec::new();
            decoding(format, || {
                speller
                    .leaves((&array.slice(0, rows), field), decimal, None, room, &mut leaves)
                    .map_err(Fault::damaged(format))
            })?;
            Ok(leaves)
        };
        let parts: Result<Vec<Vec<Leaf>>, Fault> = if rows < FEWEST_ROWS {
            self.spellers.iter_mut().zip(&self.arrays).zip(&self.fields).map(spell).collect()
        } else {
            self.spellers.par_iter_mut().zip(&self.arrays).zip(&self.fields[..]).with_max_len(1).map(spell).collect()
        };
        let mut parts = parts?;
        for (leaves, _) in parts.iter_mut().zip(&self.spelled_by_source).filter(|column| *column.1) {
            leaves.iter_mut().for_each(|leaf| leaf.take_numbers_as_typed(decimal));
        }
        Ok(parts.into_iter().flatten().collect())
    }
}

/// A row is as long as its cells are together, with binary data counted as it is stored.
fn first_too_long(leaves: &[Leaf], rows: usize) -> Option<usize> {
    if leaves.iter().map(|leaf| leaf.cells.text.len()).sum::<usize>() <= limits::ROW_BYTES {
        return None;
    }
    let mut lengths = vec![0; rows];
    for leaf in leaves {
        let in_hex: HashSet<u64> = leaf.in_hex.iter().copied().collect();
        let stored = |cell: Cell| leaf.cells.text_of(cell).len() / if in_hex.contains(&cell.hash) { 2 } else { 1 };
        lengths.iter_mut().zip(&leaf.cells.cells).for_each(|(length, &cell)| *length += stored(cell));
    }
    lengths.iter().position(|&length| length > limits::ROW_BYTES)
}
