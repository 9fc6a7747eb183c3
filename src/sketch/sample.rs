//! The rows whose keys hash lowest, so that every load samples the same keys.

use std::collections::BinaryHeap;

use hashbrown::HashMap;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::values::Texts;

/// A share among this many rows has a standard error of about one point at most.
const ROWS: usize = 2000;
/// Rows are turned into columns this many at a time, so that each row's text is fetched into the cache once.
const COLUMNS_A_TASK: usize = 32;

/// The cells of a sampled row, one after the other. The text is UTF-8.
#[derive(Debug, Default)]
pub struct RowCells {
    lengths: Vec<u16>,
    text: Vec<u8>,
}

impl RowCells {
    pub fn with_capacity(cells: usize, bytes: usize) -> Self {
        Self { lengths: Vec::with_capacity(cells), text: Vec::with_capacity(bytes) }
    }

    #[inline]
    pub fn push(&mut self, text: &[u8]) {
        let length = u16::try_from(text.len()).unwrap_or(u16::MAX);
        self.lengths.push(length);
        self.text.extend_from_slice(&text[..length.into()]);
    }

    /// The lengths and the text of each run of `COLUMNS_A_TASK` cells.
    fn runs(&self) -> Vec<(&[u16], &str)> {
        let mut rest = self.text.as_slice();
        let run = |lengths: &[u16]| {
            let text = rest.split_off(..lengths.iter().map(|&length| usize::from(length)).sum::<usize>());
            simdutf8::basic::from_utf8(text.unwrap_or_default()).unwrap_or_default()
        };
        self.lengths.chunks(COLUMNS_A_TASK).zip(self.lengths.chunks(COLUMNS_A_TASK).map(run)).collect()
    }
}

/// Rows go by their rank, which is the hash of the key or else of the whole row, and then by the row's own hash.
#[derive(Debug, Default)]
pub struct Sampler {
    highest_first: BinaryHeap<(u64, u32, usize)>,
    cells: Vec<RowCells>,
}

impl Sampler {
    pub fn len(&self) -> usize {
        self.cells.len()
    }

    /// Where to `put` a row's cells, if it is sampled. The place may be that of an earlier row.
    #[inline]
    pub fn place_for(&mut self, rank: u64, row_hash: u32) -> Option<usize> {
        if self.cells.len() < ROWS {
            self.highest_first.push((rank, row_hash, self.cells.len()));
            self.cells.push(RowCells::default());
            return Some(self.cells.len() - 1);
        }
        let mut top = self.highest_first.peek_mut().filter(|top| (rank, row_hash) < (top.0, top.1))?;
        *top = (rank, row_hash, top.2);
        self.cells[top.2] = RowCells::default();
        Some(top.2)
    }

    pub fn put(&mut self, place: usize, cells: RowCells) {
        self.cells[place] = cells;
    }

    /// `screened` is given each column with its position, and says what to keep of it.
    pub fn finish(self, width: usize, screened: impl Fn(usize, SampleColumn) -> SampleColumn + Sync) -> Sample {
        let order = self.highest_first.into_sorted_vec();
        let rows: Vec<_> = order.iter().map(|row| self.cells[row.2].runs()).collect();
        let columns_of = |run: usize| {
            // A row from before a column was added lacks it.
            let mut rests: Vec<_> = rows.iter().map(|runs| runs.get(run).copied().unwrap_or_default()).collect();
            let column = |at: usize| {
                let cells = rests.iter_mut().map(|(lengths, rest)| {
                    let (length, text) = (lengths.get(at % COLUMNS_A_TASK).copied().unwrap_or(0), *rest);
                    let (text, after) = text.split_at_checked(length.into()).unwrap_or_default();
                    *rest = after;
                    text
                });
                screened(at, cells.collect())
            };
            (run * COLUMNS_A_TASK..width).take(COLUMNS_A_TASK).map(column).collect::<Vec<_>>()
        };
        Sample {
            ranks: order.iter().map(|row| row.0).collect(),
            row_hashes: order.iter().map(|row| row.1).collect(),
            columns: (0..width.div_ceil(COLUMNS_A_TASK)).into_par_iter().flat_map_iter(columns_of).collect(),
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
        let (cells, mut column) = (cells.into_iter(), Self::default());
        let mut known: HashMap<&str, u16> = HashMap::with_capacity(cells.size_hint().0);
        column.codes.reserve_exact(cells.size_hint().0);
        known.insert("", 0);
        column.texts.push("");
        for cell in cells {
            let code = *known.entry(cell).or_insert_with(|| {
                column.texts.push(cell);
                column.texts.len() as u16 - 1
            });
            column.codes.push(code);
        }
        column.texts.shrink_to_fit();
        column
    }
}
