//! One streaming pass over a load. Each column sees its cells in file order on one thread at a
//! time, so the profile is the same for any number of threads and any size of batch.

use std::borrow::Cow;

use hashbrown::HashSet;
use rayon::prelude::*;

use super::{
    accumulator::{Accumulator, LONGEST_KEPT},
    batch::{Batch, Cell, Cells},
    cell::{Parsed, Reading},
    column::Column,
    load::{Profile, withheld_cells},
    options::{Key, Options},
    personal::{self, WITHHELD},
    rows::{RowDigest, SampleFacts},
    source_format::SourceFormat,
    spelling::{Spelling, consensus},
    zeros::without_zeros,
};
use crate::{
    model::{ColumnType, Error, Result, suggestion},
    sketch::{self, SampleColumn, SampledRow, Sampler, Texts, mix},
};

/// Below this many cells, waking other threads costs more than it saves.
const PARALLEL_FROM: usize = 40_000;
/// A guessed key must be filled and unique in this many rows.
const KEY_PROBE_ROWS: usize = 256;

/// Something else that must see every row, such as a contract.
pub trait Observer: Send {
    fn observe(&mut self, names: &[String], batch: &Batch);
}

/// What is gathered about whole rows, as opposed to columns.
#[derive(Default)]
struct Rows {
    count: u64,
    malformed: u64,
    digest: RowDigest,
    salts: Vec<u64>,
    key: Option<Vec<usize>>,
    /// For each column, whether it is one of `Options::integers`.
    is_integer: Vec<bool>,
    sampler: Sampler,
}

impl Rows {
    /// Hashes each row over `columns`, which are cells with their salts.
    fn hashes<'a>(rows: usize, columns: impl Iterator<Item = (Cow<'a, [Cell]>, u64)>) -> Vec<u64> {
        let mut sums = vec![0_u64; rows];
        for (cells, salt) in columns {
            for (sum, cell) in sums.iter_mut().zip(cells.iter()) {
                let product = u128::from(cell.hash & u64::from(cell.is_filled()).wrapping_neg()) * u128::from(salt);
                *sum = sum.wrapping_add(product as u64 ^ (product >> 64) as u64);
            }
        }
        sums.iter_mut().for_each(|sum| *sum = mix(sum.wrapping_add(1)));
        sums
    }

    /// The cells of one part of the key, with integers hashed as their digits alone.
    fn key_cells<'a>(&self, batch: &'a Batch, at: usize) -> Cow<'a, [Cell]> {
        let column = &batch.columns[at];
        let plain =
            |&cell: &Cell| without_zeros(column.text_of(cell)).map_or(cell, |digits| Cell::new(digits.as_bytes(), 0));
        if self.is_integer[at] { column.cells.iter().map(plain).collect() } else { Cow::Borrowed(&column.cells) }
    }

    fn observe(&mut self, batch: &Batch) {
        self.count += batch.rows as u64;
        self.malformed += batch.malformed;
        let columns = batch.columns.iter().map(|column| Cow::Borrowed(column.cells.as_slice()));
        let row_hashes = Self::hashes(batch.rows, columns.zip(self.salts.iter().copied()));
        // The salt is the position in the key and not the name, so that a renamed key still samples the same rows.
        let key = self.key.as_ref().filter(|key| !key.is_empty());
        let salted = |(&at, part): (&usize, u64)| (self.key_cells(batch, at), mix(part) | 1);
        let ranks = key.map(|key| Self::hashes(batch.rows, key.iter().zip(1..).map(salted)));
        for (row, &row_hash) in row_hashes.iter().enumerate() {
            self.digest.add(row_hash);
            let keyed = key.is_some_and(|key| key.iter().any(|&at| batch.columns[at].cells[row].is_filled()));
            let rank = ranks.as_ref().filter(|_| keyed).map_or(row_hash, |ranks| ranks[row]);
            if self.sampler.wants(rank, row_hash as u32) {
                let mut cells = Texts::default();
                for column in &batch.columns {
                    let text = column.text_of(column.cells[row]);
                    let kept = (text.len() <= LONGEST_KEPT).then(|| std::str::from_utf8(text).ok());
                    cells.push(kept.flatten().unwrap_or(WITHHELD));
                }
                self.sampler.offer(SampledRow { rank, row_hash: row_hash as u32, cells });
            }
        }
    }
}

#[derive(Default)]
pub struct Profiler<'a> {
    options: Options,
    names: Vec<String>,
    columns: Vec<Accumulator>,
    rows: Rows,
    observer: Option<&'a mut dyn Observer>,
}

impl<'a> Profiler<'a> {
    pub fn new(options: Options, observer: Option<&'a mut dyn Observer>) -> Self {
        Self { options, observer, ..Self::default() }
    }

    /// Sets the spelling to assume where nothing proves one. Call it before adding columns.
    pub fn expect(&mut self, usual: Spelling) {
        self.options.usual = usual;
    }

    pub fn counts_nothing(&self) -> bool {
        self.options.counts_nothing
    }

    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// A column may be added at any time; the rows so far then lack it.
    pub fn add_column(&mut self, name: &str) {
        self.names.push(name.to_owned());
        self.rows.salts.push(sketch::hash(name.as_bytes()) | 1);
        self.rows.is_integer.push(self.options.integers.contains(name));
        self.columns.push(Accumulator::new(name, &self.options, self.rows.count));
    }

    pub fn observe(&mut self, batches: &[Batch]) {
        if let Some(observer) = self.observer.as_mut().filter(|_| self.options.counts_nothing) {
            return batches.iter().for_each(|batch| observer.observe(&self.names, batch));
        }
        if let Some(first) = batches.iter().find(|batch| batch.rows > 0).filter(|_| self.rows.key.is_none()) {
            self.rows.key = Some(self.choose_key(Some(first)));
        }
        let Self { names, columns, rows, observer, .. } = self;
        let count =
            |(at, column): (usize, &mut Accumulator)| batches.iter().for_each(|b| column.observe(&b.columns[at]));
        let mut whole_rows = || {
            for batch in batches {
                rows.observe(batch);
                observer.iter_mut().for_each(|observer| observer.observe(names, batch));
            }
        };
        if batches.iter().map(|batch| batch.rows * batch.columns.len()).sum::<usize>() < PARALLEL_FROM {
            whole_rows();
            columns.iter_mut().enumerate().for_each(count);
        } else {
            // Columns are the longer tasks, and starting them first leaves a core idle for less time at the end.
            rayon::join(|| columns.par_iter_mut().enumerate().with_max_len(1).for_each(count), whole_rows);
        }
    }

    fn choose_key(&self, first: Option<&Batch>) -> Vec<usize> {
        let position = |name: &String| self.names.iter().position(|known| known == name);
        match &self.options.key {
            Key::WholeRow => None,
            Key::Required(names) => names.iter().map(position).collect(),
            Key::Known(parts) => parts.iter().map(|names| names.iter().find_map(position)).collect(),
            Key::Guess => first.and_then(|batch| {
                let could_be_key = |column: &Cells| {
                    let mut distinct = HashSet::new();
                    column.cells.iter().take(KEY_PROBE_ROWS).all(|&cell| {
                        let text = column.text_of(cell);
                        let is_label = match Reading::default().parse(text) {
                            Parsed::Number(number) => number.whole,
                            parsed => matches!(parsed, Parsed::Text | Parsed::Padded) && text.len() <= 64,
                        };
                        cell.is_filled() && is_label && distinct.insert(cell.hash)
                    })
                };
                batch.columns.iter().position(could_be_key).map(|at| vec![at])
            }),
        }
        .unwrap_or_default()
    }

    /// Adds a finished profile with the same columns, as if its rows had been seen here.
    pub(super) fn absorb(&mut self, part: &Profile) {
        self.rows.count += part.rows;
        self.rows.malformed += part.malformed_rows;
        self.rows.digest.merge(part.digest);
        let order: Vec<Option<usize>> = self.names.iter().map(|name| part.position(name)).collect();
        for (accumulator, at) in self.columns.iter_mut().zip(&order) {
            let lacking = Column { absent: part.rows, ..Column::default() };
            accumulator.absorb(at.map_or(&lacking, |at| &part.columns[at]));
        }
        for row in part.sample().rows() {
            let mut cells = Texts::default();
            order.iter().for_each(|at| cells.push(at.map_or("", |at| row.cells.get(at))));
            self.rows.sampler.offer(SampledRow { cells, ..row });
        }
    }

    pub fn finish(mut self, source: SourceFormat) -> Result<Profile> {
        if let Key::Required(key) = &self.options.key
            && let Some(name) = key.iter().find(|name| !self.names.contains(name))
            && !self.names.is_empty()
        {
            let hint = suggestion(name, self.names.iter().map(String::as_str));
            return Err(Error::invalid(format!("the key {name:?} is not a column{hint}")));
        }
        let key = self.rows.key.take().unwrap_or_else(|| self.choose_key(None));
        let mut sample = self.rows.sampler.finish(self.names.len());
        self.columns.iter_mut().for_each(Accumulator::keep_to_cap);
        let evidence: Vec<_> = self.columns.iter().map(Accumulator::evidence).collect();
        let neighbours = consensus(&evidence);
        let finish = |((accumulator, evidence), sampled): ((Accumulator, _), &mut SampleColumn)| {
            let (column, masking) = accumulator.finish(evidence, neighbours);
            if column.withheld.is_some() {
                *sampled = withheld_cells(sampled);
            } else if !column.complete || column.values.iter().any(|(text, _)| personal::is_mask(text)) {
                *sampled = masking.cells(sampled);
            }
            column
        };
        let mut columns: Vec<Column> = if self.rows.count as usize * self.names.len() < PARALLEL_FROM {
            self.columns.into_iter().zip(evidence).zip(&mut sample.columns).map(finish).collect()
        } else {
            self.columns.into_par_iter().zip(evidence).zip(&mut sample.columns).map(finish).collect()
        };
        // In JSON, `"address": null` is no column beside `address.city`.
        for at in (0..columns.len()).rev().filter(|_| source.is_unordered()) {
            let is_parent =
                |name: &String| name.strip_prefix(&columns[at].name).is_some_and(|rest| rest.starts_with('.'));
            if columns[at].filled_as(ColumnType::String) == 0 && self.names.iter().any(is_parent) {
                columns.remove(at);
                sample.columns.remove(at);
            }
        }
        Ok(Profile {
            rows: self.rows.count,
            malformed_rows: self.rows.malformed,
            digest: self.rows.digest,
            source,
            key: key.iter().map(|&at| self.names[at].clone()).collect(),
            facts: SampleFacts::of(&sample, &columns),
            columns,
            parts: Vec::new(),
            sample: sample.into(),
            respelled: Default::default(),
        })
    }
}
