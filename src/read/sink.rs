//! Where every reader puts its header and rows, so that a load's parts make one profile.

mod objects;

use chrono::{NaiveDate, NaiveDateTime};
use hashbrown::HashSet;
use rayon::prelude::*;

use self::objects::Objects;
use super::{fault::Fault, limits, settings::ReadSettings};
use crate::profile::{Batch, CellWriter, Cells, Decimal, Profiler, composed, personal};

/// So many cells decide whether a column is in the configured date format.
const DATES_PROBED: usize = 50;
/// Rows are handed on once they take about this much memory.
const BATCH_BYTES: usize = 4 << 20;

/// How many of a column's first cells were tried in the configured date format, and how many fitted.
#[derive(Clone, Copy, Default)]
struct DateProbes {
    tried: usize,
    fitting: usize,
}

pub struct Sink<'a> {
    pub profiler: Profiler<'a>,
    pub settings: &'a ReadSettings,
    pub rows: u64,
    dated: Vec<DateProbes>,
    objects: Option<Objects>,
}

impl<'a> Sink<'a> {
    pub fn new(profiler: Profiler<'a>, settings: &'a ReadSettings) -> Self {
        Self { profiler, settings, rows: 0, dated: Vec::new(), objects: None }
    }

    pub fn header<T: AsRef<str>>(&mut self, cells: &[T]) -> Result<(), Fault> {
        self.header_with_json(cells, &[])
    }

    /// The cells of the columns at the positions `json` are JSON text. The members of their objects become columns.
    pub fn header_with_json<T: AsRef<str>>(&mut self, cells: &[T], json: &[usize]) -> Result<(), Fault> {
        let names = names_of(cells)?;
        match (&self.objects, self.profiler.names()) {
            (None, []) if json.is_empty() => names.iter().try_for_each(|name| self.add_column(name)),
            (None, []) => {
                names.iter().try_for_each(|name| check_name(name))?;
                self.objects = Some(Objects::new(names, json));
                Ok(())
            }
            (None, known) if known == names && json.is_empty() => Ok(()),
            (Some(objects), _) if objects.has_header(&names, json) => Ok(()),
            _ => Err(other_header()),
        }
    }

    pub fn add_column(&mut self, name: &str) -> Result<(), Fault> {
        if self.profiler.names().len() >= limits::COLUMNS {
            return Err(Fault::Content(limits::too_many_columns()));
        }
        if self.objects.is_some() {
            return Err(other_header());
        }
        check_name(name)?;
        self.profiler.add_column(name);
        Ok(())
    }

    /// The decimal mark with which a format's own numbers are to be spelled.
    pub fn decimal(&self) -> Decimal {
        self.settings.decimal.unwrap_or_default()
    }

    pub fn has_objects(&self) -> bool {
        self.objects.is_some()
    }

    /// The columns of the batches that it takes.
    pub fn width(&self) -> usize {
        self.objects.as_ref().map_or(self.profiler.names().len(), Objects::width)
    }

    pub fn rows(&mut self, batches: Vec<Batch>) {
        let Some(mut objects) = self.objects.take() else { return self.observe(batches) };
        batches.iter().for_each(|batch| objects.spread(batch, self));
        self.objects = Some(objects);
    }

    /// A table with JSON in it gets its columns from its rows. If it had none, this adds those that are known anyway.
    pub fn end_table(&mut self) {
        if let Some(objects) = &mut self.objects {
            objects.place_plain_columns(&mut self.profiler);
        }
    }

    fn observe(&mut self, mut batches: Vec<Batch>) {
        batches.par_iter_mut().for_each(Batch::compose_accents);
        if let Some(format) = self.settings.unusual_date_format() {
            self.dated.resize(self.profiler.names().len(), DateProbes::default());
            for batch in &mut batches {
                for (cells, dated) in batch.columns.iter_mut().zip(&mut self.dated) {
                    respell_dates(cells, format, dated);
                }
            }
        }
        self.rows += batches.iter().map(|batch| batch.rows as u64).sum::<u64>();
        self.profiler.observe(&batches);
    }
}

/// Trims the names, numbers the empty ones by position and the repeated ones from 2.
fn names_of<T: AsRef<str>>(cells: &[T]) -> Result<Vec<String>, Fault> {
    if cells.len() > limits::COLUMNS {
        return Err(Fault::Content(limits::too_many_columns()));
    }
    let mut taken = HashSet::new();
    let name_of = |(position, cell): (usize, &T)| {
        let name = cell.as_ref().trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        let unnamed = name.is_empty() || personal::mask(name, true).is_some();
        let name = if unnamed { format!("column_{position}") } else { composed(name).into_owned() };
        let mut spellings = (1..).map(|n| if n == 1 { name.clone() } else { format!("{name}_{n}") });
        spellings.find(|spelling| taken.insert(spelling.clone())).unwrap_or_default()
    };
    Ok((1..).zip(cells).map(name_of).collect())
}

fn other_header() -> Fault {
    Fault::content("its header differs from that of the load's first part")
}

fn check_name(name: &str) -> Result<(), Fault> {
    if name.len() > limits::NAME_BYTES {
        return Err(Fault::Content(limits::name_too_long()));
    }
    Ok(())
}

/// Rewrites a column in the configured format as ISO dates, which the profiler recognises.
fn respell_dates(cells: &mut Cells, format: &str, probes: &mut DateProbes) {
    let in_iso = |text: &[u8]| {
        let text = std::str::from_utf8(text).ok()?;
        let with_time = NaiveDateTime::parse_from_str(text, format).map(|time| time.to_string());
        with_time.or_else(|_| NaiveDate::parse_from_str(text, format).map(|date| date.to_string())).ok()
    };
    for &cell in cells.cells.iter().filter(|cell| cell.is_filled()).take(DATES_PROBED - probes.tried) {
        probes.tried += 1;
        probes.fitting += usize::from(in_iso(cells.text_of(cell)).is_some());
    }
    if probes.tried > 0 && probes.fitting * 10 >= probes.tried * 9 {
        let mut writer = CellWriter::default();
        for &cell in &cells.cells {
            let text = cells.text_of(cell);
            writer.push(in_iso(text).as_ref().map_or(text, |iso| iso.as_bytes()));
        }
        *cells = Cells { stored_as_text: cells.stored_as_text, ..writer.take(false) };
    }
}

/// Gathers rows into batches, for readers that go row by row.
#[derive(Default)]
pub struct RowWriter {
    columns: Vec<CellWriter>,
    rows: usize,
    malformed: u64,
    bytes: usize,
    is_untyped: bool,
}

impl RowWriter {
    /// For a format that has only text, so that its numbers are read as those of a CSV file are.
    pub fn untyped() -> Self {
        Self { is_untyped: true, ..Self::default() }
    }

    /// The rows that the sink has not been given yet.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// Sets a cell of the current row. If a column is set twice, the first value is kept.
    #[inline]
    pub fn set(&mut self, at: usize, text: &[u8], is_string: bool) {
        if at >= self.columns.len() {
            self.columns.resize_with(at + 1, CellWriter::default);
        }
        let column = &mut self.columns[at];
        if column.len() <= self.rows {
            column.pad_to(self.rows);
            if is_string {
                column.push_string(text)
            } else {
                column.push(text)
            }
            self.bytes += text.len();
        }
    }

    /// Sets a number that its format stores as one, and writes with a point. `decimal` is the sink's.
    pub fn set_number(&mut self, at: usize, text: &[u8], decimal: Decimal) {
        self.set(at, decimal.respell(text).as_deref().unwrap_or(text), false);
    }

    /// Ends a row, and leaves it to the caller to `take` the batch.
    pub fn count_row(&mut self, malformed: bool) {
        self.rows += 1;
        self.malformed += u64::from(malformed);
    }

    pub fn end_row(&mut self, malformed: bool, sink: &mut Sink<'_>) {
        self.count_row(malformed);
        if self.is_full(sink.width()) {
            self.flush(sink);
        }
    }

    pub fn is_full(&self, width: usize) -> bool {
        self.bytes + 16 * self.rows * width.max(1) > BATCH_BYTES
    }

    pub fn flush(&mut self, sink: &mut Sink<'_>) {
        let batch = self.take(sink.width());
        sink.rows(vec![batch]);
    }

    pub fn take(&mut self, width: usize) -> Batch {
        let Self { mut columns, rows, malformed, is_untyped, .. } = std::mem::take(self);
        self.is_untyped = is_untyped;
        columns.resize_with(width, CellWriter::default);
        columns.iter_mut().for_each(|column| column.pad_to(rows));
        Batch { rows, malformed, columns: columns.iter_mut().map(|column| column.take(!is_untyped)).collect() }
    }
}
