//! Rows of text cells, written as they come: as CSV, as JSON or as Parquet.

use std::{
    io::{self, Write},
    sync::Arc,
};

use arrow::{
    array::{ArrayBuilder, ArrayRef, RecordBatch, StringBuilder},
    datatypes::{DataType, Field, Schema},
};
use parquet::{arrow::ArrowWriter, basic::Compression, file::properties::WriterProperties};

use super::inert;
use crate::profile::{Decimal, Exact, is_null_word};

/// A batch is handed on once its text has this many bytes.
const BATCH_BYTES: usize = 512 << 10;
/// A Parquet writer holds a group of rows in memory, and a page and a dictionary for each column.
const GROUP_BYTES: usize = 6 << 20;
const PAGE_BYTES: usize = 64 << 10;

pub type Out<'a> = &'a mut (dyn Write + Send);

/// A writer whose memory does not grow with the rows.
pub fn parquet_writer<'a>(out: Out<'a>, schema: &Arc<Schema>) -> parquet::errors::Result<ArrowWriter<Out<'a>>> {
    let properties = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_max_row_group_bytes(Some(GROUP_BYTES))
        .set_data_page_size_limit(PAGE_BYTES)
        .set_dictionary_page_size_limit(PAGE_BYTES);
    ArrowWriter::try_new(out, Arc::clone(schema), Some(properties.build()))
}

pub trait RowWriter: Send {
    fn header(&mut self, names: &[String]) -> io::Result<()>;

    /// An empty cell is a null.
    fn row(&mut self, cells: &mut dyn Iterator<Item = &str>) -> io::Result<()>;

    /// `summary` is a JSON object, for the format that has a place for it.
    fn finish(&mut self, summary: &serde_json::Value) -> io::Result<()>;
}

pub struct Csv<'a> {
    writer: csv::Writer<Out<'a>>,
    /// It is for a person to open, and not for a loader.
    escapes_formulas: bool,
}

/// Keeps the kind of an error of the stream, so that a closed pipe is known for one.
fn failure(error: csv::Error) -> io::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    }
}

impl<'a> Csv<'a> {
    pub fn new(out: Out<'a>, escapes_formulas: bool) -> Self {
        Self { writer: csv::Writer::from_writer(out), escapes_formulas }
    }
}

impl RowWriter for Csv<'_> {
    fn header(&mut self, names: &[String]) -> io::Result<()> {
        self.row(&mut names.iter().map(String::as_str))
    }

    fn row(&mut self, cells: &mut dyn Iterator<Item = &str>) -> io::Result<()> {
        for cell in cells {
            // A negative number starts as a formula does, and has to stay a number.
            let is_value = || {
                is_null_word(cell.as_bytes())
                    || [Decimal::Point, Decimal::Comma].iter().any(|&mark| Exact::parse(cell, mark).is_some())
            };
            match self.escapes_formulas && !cell.starts_with(|c: char| c.is_ascii_alphanumeric()) && !is_value() {
                true => self.writer.write_field(inert(cell)),
                false => self.writer.write_field(cell),
            }
            .map_err(failure)?;
        }
        self.writer.write_record(None::<&str>).map_err(failure)
    }

    fn finish(&mut self, _: &serde_json::Value) -> io::Result<()> {
        self.writer.flush()
    }
}

/// `{"rows": [{…}, …], …}`, with one row on each line.
pub struct Json<'a> {
    out: Out<'a>,
    keys: Vec<String>,
    has_rows: bool,
}

impl<'a> Json<'a> {
    pub fn new(out: Out<'a>) -> Self {
        Self { out, keys: Vec::new(), has_rows: false }
    }
}

impl RowWriter for Json<'_> {
    fn header(&mut self, names: &[String]) -> io::Result<()> {
        self.keys = names.iter().map(|name| serde_json::Value::from(name.as_str()).to_string()).collect();
        self.out.write_all(b"{\"rows\":[")
    }

    fn row(&mut self, cells: &mut dyn Iterator<Item = &str>) -> io::Result<()> {
        self.out.write_all(if std::mem::replace(&mut self.has_rows, true) { b",\n" } else { b"\n" })?;
        for (at, (key, cell)) in self.keys.iter().zip(cells).enumerate() {
            write!(self.out, "{}{key}:", if at == 0 { '{' } else { ',' })?;
            serde_json::to_writer(&mut self.out, &Some(cell).filter(|cell| !cell.is_empty()))?;
        }
        self.out.write_all(b"}")
    }

    fn finish(&mut self, summary: &serde_json::Value) -> io::Result<()> {
        writeln!(self.out, "\n],{}", &summary.to_string()[1..])
    }
}

/// Every column is text, since a type would hide the very cells that broke it.
pub struct Parquet<'a> {
    out: Option<Out<'a>>,
    writer: Option<(ArrowWriter<Out<'a>>, Arc<Schema>)>,
    columns: Vec<StringBuilder>,
    bytes: usize,
}

impl<'a> Parquet<'a> {
    pub fn new(out: Out<'a>) -> Self {
        Self { out: Some(out), writer: None, columns: Vec::new(), bytes: 0 }
    }

    fn write_batch(&mut self) -> parquet::errors::Result<()> {
        let Some((writer, schema)) = &mut self.writer else { return Ok(()) };
        let columns: Vec<ArrayRef> = self.columns.iter_mut().map(ArrayBuilder::finish).collect();
        self.bytes = 0;
        writer.write(&RecordBatch::try_new(Arc::clone(schema), columns)?)
    }
}

impl RowWriter for Parquet<'_> {
    fn header(&mut self, names: &[String]) -> io::Result<()> {
        let schema =
            Arc::new(Schema::new(names.iter().map(|name| Field::new(name, DataType::Utf8, true)).collect::<Vec<_>>()));
        let writer = self.out.take().map(|out| parquet_writer(out, &schema));
        self.writer = writer.transpose()?.map(|writer| (writer, schema));
        self.columns = names.iter().map(|_| StringBuilder::new()).collect();
        Ok(())
    }

    fn row(&mut self, cells: &mut dyn Iterator<Item = &str>) -> io::Result<()> {
        for (column, cell) in self.columns.iter_mut().zip(cells) {
            column.append_option(Some(cell).filter(|cell| !cell.is_empty()));
            self.bytes += cell.len() + size_of::<i32>();
        }
        Ok(if self.bytes > BATCH_BYTES { self.write_batch() } else { Ok(()) }?)
    }

    fn finish(&mut self, _: &serde_json::Value) -> io::Result<()> {
        self.write_batch()?;
        Ok(self.writer.take().map_or(Ok(()), |(writer, _)| writer.close().map(drop))?)
    }
}
