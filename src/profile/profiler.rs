//! One streaming pass over a load. Each column sees its cells in file order on one thread at a
//! time, so the profile is the same for any number of threads and any size of batch.

use std::sync::{Mutex, PoisonError};

use hashbrown::HashSet;
use rayon::prelude::*;

use super::{
    accumulator::Accumulator,
    batch::{Batch, Cell, Cells},
    cell::{Parsed, Reading},
    column::Column,
    load::{Profile, withheld_cells},
    options::{Key, Options},
    personal,
    rows::SampleFacts,
    sampling::{Rows, add_to_rows},
    source_format::SourceFormat,
    spelling::{Spelling, consensus},
};
use crate::{
    model::{ColumnType, Error, Result, suggestion},
    sketch::{self, BLOCK, RowCells, SampleColumn},
};

/// Below this many cells, waking other threads costs more than it saves.
const PARALLEL_FROM: usize = 40_000;
/// Fewer rows than this look at only a small part of a column's tables.
const WARMED_FROM: usize = 768;
/// The counters of so many columns fit no cache, so smaller ones cost no time.
const WIDE_FROM: usize = 512;
/// A guessed key must be filled and unique in this many rows.
const KEY_PROBE_ROWS: usize = 256;

/// Something else that must see every row, such as a contract.
pub trait Observer: Send {
    fn observe(&mut self, names: &[String], batch: &Batch);
}

#[derive(Default)]
pub struct Profiler<'a> {
    options: Options,
    names: Vec<String>,
    columns: Vec<Accumulator>,
    /// What each column's hashes are mixed with in those of the rows.
    salts: Vec<u64>,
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
        self.salts.push(sketch::hash(name.as_bytes()) | 1);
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
        let Self { names, columns, salts, rows, observer, .. } = self;
        let (row_count, width) = (batches.iter().map(|batch| batch.rows).sum(), columns.len());
        let waiting = Mutex::new(columns.iter_mut().enumerate());
        let count = |_| {
            let (mut sums, mut unkept) = (vec![0; row_count], [Cell::BLANK; BLOCK]);
            // Threads start from both ends, so that a column mostly stays in the cache of one core.
            let is_from_end = rayon::current_thread_index().is_some_and(|thread| thread % 2 == 1);
            let next = || {
                let mut waiting = waiting.lock().unwrap_or_else(PoisonError::into_inner);
                if is_from_end { waiting.next_back() } else { waiting.next() }
            };
            for (at, column) in std::iter::from_fn(next) {
                let mut first = 0;
                if width >= WIDE_FROM {
                    column.spare_memory();
                }
                if row_count >= WARMED_FROM {
                    column.warm();
                }
                for batch in batches {
                    add_to_rows(&mut sums[first..], batch.columns[at].cells.iter().copied(), salts[at]);
                    column.observe(&batch.columns[at], &mut unkept);
                    first += batch.rows;
                }
            }
            sums
        };
        let added = |mut sums: Vec<u64>, others: Vec<u64>| {
            sums.iter_mut().zip(others).for_each(|(sum, other)| *sum = sum.wrapping_add(other));
            sums
        };
        let mut show =
            || observer.iter_mut().for_each(|observer| batches.iter().for_each(|batch| observer.observe(names, batch)));
        let sums = if row_count * width < PARALLEL_FROM {
            show();
            Some(count(0))
        } else {
            let threads = (0..rayon::current_num_threads().min(width)).into_par_iter().with_max_len(1);
            rayon::join(show, || threads.map(count).reduce_with(added)).1
        };
        rows.observe(batches, &sums.unwrap_or_default());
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
        let sample = part.sample();
        for (row, (&rank, &row_hash)) in sample.ranks.iter().zip(&sample.row_hashes).enumerate() {
            if let Some(place) = self.rows.sampler.place_for(rank, row_hash) {
                let mut cells = RowCells::default();
                order.iter().for_each(|at| cells.push(at.map_or("", |at| sample.columns[at].text(row)).as_bytes()));
                self.rows.sampler.put(place, cells);
            }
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
        let columns_a_task = PARALLEL_FROM.div_ceil(self.rows.count.max(1) as usize);
        let last_look = |column: &mut Accumulator| {
            column.keep_to_cap();
            column.evidence()
        };
        let evidence: Vec<_> = self.columns.par_iter_mut().with_min_len(columns_a_task).map(last_look).collect();
        let neighbours = consensus(&evidence);
        let accumulators = self.columns.into_par_iter().zip(evidence).with_min_len(columns_a_task);
        let (mut columns, maskings): (Vec<Column>, Vec<_>) =
            accumulators.map(|(accumulator, evidence)| accumulator.finish(evidence, neighbours)).unzip();
        let screened = |at: usize, sampled: SampleColumn| match &columns[at] {
            column if column.withheld.is_some() => withheld_cells(&sampled),
            column if !column.complete || column.values.iter().any(|(text, _)| personal::is_mask(text)) => {
                maskings[at].cells(sampled)
            }
            _ => sampled,
        };
        let mut sample = self.rows.sampler.finish(columns.len(), screened);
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
