//! Parquet, batch by batch. Groups of columns are decoded side by side.
//!
//! A page's size says little of what it decodes to. So text is decoded to views and dictionaries, which hold a
//! repeated value once, and `survey` chooses the length of a row group's batches before any is decoded.

mod encodings;
mod file;
mod survey;

use std::{ops::Range, path::Path, sync::Arc};

use arrow::{
    array::ArrayRef,
    datatypes::{DataType, Field, FieldRef, Fields, Schema, TimeUnit},
};
use parquet::{
    arrow::{
        ProjectionMask,
        arrow_reader::{
            ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder,
        },
    },
    basic::{ConvertedType, Encoding, LogicalType, Type},
    file::metadata::ColumnChunkMetaData,
};
use rayon::prelude::*;

use self::file::SharedFile;
use crate::{
    profile::{Batch, SourceFormat},
    read::{
        arrays::fields::{self, Extension},
        content::Content,
        fault::{Fault, decoding},
        format::{Clue, Format},
        limits::Expansion,
        sink::Sink,
        slices::Slicer,
    },
};

const NAME: &str = "Parquet";
/// Longer batches no longer stay in the cache between being decoded and being counted.
const MOST_ROWS_A_BATCH: usize = 16_384;
/// Setting up a reader takes a look at every column, so a wide table has only this many.
const MOST_READERS: usize = 64;

pub struct Parquet;

impl Format for Parquet {
    /// A table of text may start with `PAR1` too, but a printable character then follows.
    fn recognises(&self, clue: Clue<'_>) -> bool {
        matches!(clue, Clue::Bytes([b'P', b'A', b'R', b'1', rest @ ..]) if !rest.first().is_some_and(u8::is_ascii_graphic))
    }

    fn read(&self, content: &mut Content<'_>, sink: &mut Sink<'_>) -> Result<SourceFormat, Fault> {
        let path = content.file()?;
        let mut table = decoding(NAME, || Table::open(&path, &content.expansion, sink))?;
        let mut next = table.next()?;
        while let Some(batch) = next {
            next = rayon::join(|| sink.rows(vec![batch]), || table.next()).1?;
        }
        sink.end_table();
        Ok(SourceFormat::named("parquet"))
    }
}

fn damaged(cause: impl std::fmt::Display) -> Fault {
    Fault::damaged(NAME)(cause)
}

/// The same type, with views in the place of all text and binary data.
fn with_views(data_type: &DataType) -> DataType {
    let inner = |field: &FieldRef| Arc::new(Field::clone(field).with_data_type(with_views(field.data_type())));
    match data_type {
        DataType::Utf8 | DataType::LargeUtf8 => DataType::Utf8View,
        DataType::Binary | DataType::LargeBinary => DataType::BinaryView,
        DataType::Dictionary(_, values) => with_views(values),
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(inner).collect()),
        DataType::List(item) | DataType::FixedSizeList(item, _) => DataType::List(inner(item)),
        DataType::LargeList(item) => DataType::LargeList(inner(item)),
        DataType::ListView(item) => DataType::ListView(inner(item)),
        DataType::LargeListView(item) => DataType::LargeListView(inner(item)),
        DataType::Map(entries, is_sorted) => DataType::Map(inner(entries), *is_sorted),
        other => other.clone(),
    }
}

/// Asks for dictionaries to be left as they are, and for Spark's old timestamps in a unit that holds them.
fn preferred_schema(metadata: &ArrowReaderMetadata) -> Schema {
    let leaves = metadata.parquet_schema();
    // One page without keys would make the reader copy the dictionary's values for all rows of its batch.
    let is_keyed = |chunk: &ColumnChunkMetaData| {
        let only = |encoding| chunk.page_encoding_stats_mask().is_some_and(|mask| mask.is_only(encoding));
        chunk.dictionary_page_offset().is_some() && (only(Encoding::RLE_DICTIONARY) || only(Encoding::PLAIN_DICTIONARY))
    };
    let viewed = |field: &FieldRef| Field::clone(field).with_data_type(with_views(field.data_type()));
    let mut fields: Vec<Field> = metadata.schema().fields().iter().map(viewed).collect();
    for leaf in 0..leaves.num_columns() {
        let field = &mut fields[leaves.get_column_root_idx(leaf)];
        let keyed = metadata.metadata().row_groups().iter().all(|group| is_keyed(group.column(leaf)));
        match field.data_type() {
            DataType::Utf8View if keyed => {
                field.set_data_type(DataType::Dictionary(DataType::Int32.into(), DataType::Utf8.into()));
            }
            DataType::Timestamp(_, zone) if leaves.column(leaf).physical_type() == Type::INT96 => {
                field.set_data_type(DataType::Timestamp(TimeUnit::Microsecond, zone.clone()));
            }
            _ => {}
        }
    }
    Schema::new(fields)
}

/// The fields, marked where the file says that their bytes are a UUID or JSON.
fn with_extensions(metadata: &ArrowReaderMetadata) -> Fields {
    let mut extensions = metadata.parquet_schema().columns().iter().map(|leaf| match leaf.logical_type_ref() {
        Some(LogicalType::Uuid) => Some(Extension::Uuid),
        _ => (leaf.converted_type() == ConvertedType::JSON).then_some(Extension::Json),
    });
    metadata.schema().fields().iter().map(|field| fields::marked(field, &mut extensions)).collect()
}

struct Table<'a> {
    file: SharedFile,
    metadata: ArrowReaderMetadata,
    expansion: &'a Expansion,
    most_rows: usize,
    /// Those that are still to be read.
    row_groups: Range<usize>,
    /// Each has some of the columns of the current row group.
    readers: Vec<ParquetRecordBatchReader>,
    slicer: Slicer,
}

impl<'a> Table<'a> {
    fn open(path: &Path, expansion: &'a Expansion, sink: &mut Sink<'_>) -> Result<Self, Fault> {
        let file = SharedFile::open(path)?;
        let plain = ArrowReaderMetadata::load(&file, ArrowReaderOptions::new()).map_err(damaged)?;
        let slicer = Slicer::new(NAME, with_extensions(&plain), sink)?;
        let options = ArrowReaderOptions::new().with_schema(Arc::new(preferred_schema(&plain)));
        let metadata = ArrowReaderMetadata::try_new(plain.metadata().clone(), options).unwrap_or(plain);
        Ok(Self {
            file,
            expansion,
            most_rows: slicer.most_rows.min(MOST_ROWS_A_BATCH),
            row_groups: 0..metadata.metadata().num_row_groups(),
            metadata,
            readers: Vec::new(),
            slicer,
        })
    }

    fn readers_of(&self, row_group: usize) -> Result<Vec<ParquetRecordBatchReader>, Fault> {
        let chunks = self.metadata.metadata().row_group(row_group);
        if chunks.num_rows() == 0 {
            return Ok(Vec::new());
        }
        let batch_rows = survey::rows_a_batch(&self.file, chunks, self.most_rows, self.expansion)?;
        let reader = |top_fields: &[usize]| {
            let mask = ProjectionMask::roots(self.metadata.parquet_schema(), top_fields.iter().copied());
            ParquetRecordBatchReaderBuilder::new_with_metadata(self.file.clone(), self.metadata.clone())
                .with_row_groups(vec![row_group])
                .with_projection(mask)
                .with_batch_size(batch_rows)
                .build()
                .map_err(damaged)
        };
        let top_fields: Vec<usize> = (0..self.metadata.schema().fields().len()).collect();
        top_fields.chunks(top_fields.len().div_ceil(MOST_READERS).max(1)).map(reader).collect()
    }

    /// The next rows of the current row group. There are no arrays at its end.
    fn decode(&mut self) -> Result<Vec<ArrayRef>, Fault> {
        let decode = |reader: &mut ParquetRecordBatchReader| {
            let batch = decoding(NAME, || reader.next().transpose().map_err(damaged))?;
            Ok(batch.map(|batch| batch.columns().to_vec()).unwrap_or_default())
        };
        let parts: Vec<Vec<ArrayRef>> =
            self.readers.par_iter_mut().with_max_len(1).map(decode).collect::<Result<_, Fault>>()?;
        match parts.concat() {
            arrays if arrays.is_empty() || arrays.len() == self.metadata.schema().fields().len() => Ok(arrays),
            _ => Err(damaged("its columns differ in length")),
        }
    }

    fn next(&mut self) -> Result<Option<Batch>, Fault> {
        loop {
            if let Some(batch) = self.slicer.next()? {
                return Ok(Some(batch));
            }
            let arrays = self.decode()?;
            if arrays.is_empty() {
                self.readers.clear();
                let Some(row_group) = self.row_groups.next() else { return Ok(None) };
                self.readers = decoding(NAME, || self.readers_of(row_group))?;
            }
            self.slicer.fill(arrays)?;
        }
    }
}
