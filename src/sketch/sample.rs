//! The rows whose keys hash lowest, so that every load samples the same keys.

use std::collections::BinaryHeap;

use hashbrown::HashMap;
use serde::{Deserialize, Serialize};

use super::values::Texts;

/// A share among this many rows has a standard error of about one point at most.
const ROWS: usize = 2000;

#[derive(Debug)]
pub struct SampledRow {
    /// The hash of the key, or of the whole row where there is none.
    pub rank: u64,
    pub row_hash: u32,
    pub cells: Texts,
}

#[derive(Debug, Default)]
pub struct Sampler {
    highest_first: BinaryHeap<(u64, u32, usize)>,
    cells: Vec<Texts>,
}

impl Sampler {
    #[inline]
    pub fn wants(&self, rank: u64, row_hash: u32) -> bool {
        self.cells.len() < ROWS || self.highest_first.peek().is_some_and(|top| (rank, row_hash) < (top.0, top.1))
    }

    pub fn offer(&mut self, row: SampledRow) {
        if self.cells.len() < ROWS {
            self.highest_first.push((row.rank, row.row_hash, self.cells.len()));
            self.cells.push(row.cells);
        } else if self.wants(row.rank, row.row_hash)
            && let Some(mut top) = self.highest_first.peek_mut()
        {
            self.cells[top.2] = row.cells;
            *top = (row.rank, row.row_hash, top.2);
        }
    }

    pub fn finish(self, width: usize) -> Sample {
        let order = self.highest_first.into_sorted_vec();
        let column = |at: usize| {
            let rows = order.iter().map(|&(_, _, slot)| &self.cells[slot]);
            rows.map(|cells| if at < cells.len() { cells.get(at) } else { "" }).collect()
        };
        Sample {
            ranks: order.iter().map(|row| row.0).collect(),
            row_hashes: order.iter().map(|row| row.1).collect(),
            columns: (0..width).map(column).collect(),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sample {
    pub ranks: Vec<u64>,
    pub row_hashes: Vec<u32>,
    pub columns: Vec<SampleColumn>,
}

impl Sample {
    pub fn len(&self) -> usize {
        self.ranks.len()
    }

    pub fn rows(&self) -> impl Iterator<Item = SampledRow> {
        (0..self.len()).map(|row| {
            let mut cells = Texts::default();
            self.columns.iter().for_each(|column| cells.push(column.text(row)));
            SampledRow { rank: self.ranks[row], row_hash: self.row_hashes[row], cells }
        })
    }

    /// Whether a decoded sample can be indexed safely.
    pub fn is_whole(&self) -> bool {
        let fits = |column: &SampleColumn| {
            column.codes.len() == self.len() && column.codes.iter().all(|&code| usize::from(code) < column.texts.len())
        };
        self.row_hashes.len() == self.len() && self.columns.iter().all(fits)
    }
}

/// One column of the sample, as codes into its distinct texts. Code 0 is the empty cell.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SampleColumn {
    pub texts: Texts,
    pub codes: Vec<u16>,
}

impl SampleColumn {
    pub fn text(&self, row: usize) -> &str {
        self.texts.get(self.codes[row].into())
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.codes.iter().map(|&code| self.texts.get(code.into()))
    }

    /// Each row's cell under `convert`, which runs once per distinct text.
    pub fn map<'a, T: Copy>(&'a self, convert: impl FnMut(&'a str) -> T) -> Vec<T> {
        let converted: Vec<T> = self.texts.iter().map(convert).collect();
        self.codes.iter().map(|&code| converted[usize::from(code)]).collect()
    }
}

impl<'a> FromIterator<&'a str> for SampleColumn {
    fn from_iter<I: IntoIterator<Item = &'a str>>(cells: I) -> Self {
        let mut column = Self::default();
        let mut known: HashMap<&str, u16> = HashMap::from([("", 0)]);
        column.texts.push("");
        for cell in cells {
            let code = *known.entry(cell).or_insert_with(|| {
                column.texts.push(cell);
                column.texts.len() as u16 - 1
            });
            column.codes.push(code);
        }
        column
    }
}
