//! Parquet, batch by batch. Groups of columns are decoded side by side.

use std::{fs::File, path::Path, sync::Arc};

use arrow::datatypes::{DataType, Schema, TimeUnit};
use parquet::{
    arrow::{
        ProjectionMask,
        arrow_reader::{
            ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder,
        },
    },
    basic::{Encoding, Type},
    file::metadata::ColumnChunkMetaData,
};
use rayon::prelude::*;

use crate::{
    profile::{Batch, Cells, SourceFormat},
    read::{
        arrays::{CELLS_A_BATCH, Speller, leaf_names},
        content::Content,
        fault::{Fault, decoding},
        format::{Clue, Format},
        limits,
        sink::Sink,
    },
};

/// Long rows make a batch shorter, so that it takes about this much memory at most.
const BYTES_A_BATCH: usize = 8 << 20;
/// Each group holds a file handle, and a process has only so many.
const MOST_GROUPS: usize = 64;

pub struct Parquet;

impl Format for Parquet {
    /// A table of text may start with `PAR1` too, but a printable character then follows.
    fn recognises(&self, clue: Clue<'_>) -> bool {
        matches!(clue, Clue::Bytes([b'P', b'A', b'R', b'1', rest @ ..]) if !rest.first().is_some_and(u8::is_ascii_graphic))
    }

    fn read(&self, content: &mut Content<'_>, sink: &mut Sink<'_>) -> Result<SourceFormat, Fault> {
        read_file(&content.file()?, sink)
    }
}

/// Some of the columns, which one thread decodes.
struct Group {
    reader: ParquetRecordBatchReader,
    spellers: Vec<Speller>,
}

impl Group {
    fn next(&mut self) -> Result<Vec<Cells>, Fault> {
        decoding("Parquet", || {
            let mut columns = Vec::new();
            if let Some(batch) = self.reader.next() {
                for (speller, array) in
                    self.spellers.iter_mut().zip(batch.map_err(Fault::damaged("Parquet"))?.columns())
                {
                    speller.leaves(array, None, &mut columns).map_err(Fault::damaged("Parquet"))?;
                }
            }
            Ok(columns)
        })
    }
}

/// Asks for dictionaries to be left as they are, and for Spark's old timestamps in a unit that holds them.
fn preferred_schema(metadata: &ArrowReaderMetadata) -> Schema {
    let leaves = metadata.parquet_schema();
    let is_keyed = |chunk: &ColumnChunkMetaData| {
        let only = |encoding| chunk.page_encoding_stats_mask().is_none_or(|mask| mask.is_only(encoding));
        chunk.dictionary_page_offset().is_some() && (only(Encoding::RLE_DICTIONARY) || only(Encoding::PLAIN_DICTIONARY))
    };
    let mut fields: Vec<_> = metadata.schema().fields().iter().map(|field| field.as_ref().clone()).collect();
    for leaf in 0..leaves.num_columns() {
        let field = &mut fields[leaves.get_column_root_idx(leaf)];
        let keyed = metadata.metadata().row_groups().iter().all(|group| is_keyed(group.column(leaf)));
        match field.data_type() {
            DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View if keyed => {
                field.set_data_type(DataType::Dictionary(DataType::Int32.into(), DataType::Utf8.into()));
            }
            DataType::LargeUtf8 | DataType::Utf8View => field.set_data_type(DataType::Utf8),
            DataType::Timestamp(_, zone) if leaves.column(leaf).physical_type() == Type::INT96 => {
                field.set_data_type(DataType::Timestamp(TimeUnit::Microsecond, zone.clone()));
            }
            _ => {}
        }
    }
    Schema::new(fields)
}

fn open(path: &Path, sink: &mut Sink<'_>) -> Result<Vec<Group>, Fault> {
    let plain =
        ArrowReaderMetadata::load(&File::open(path)?, ArrowReaderOptions::new()).map_err(Fault::damaged("Parquet"))?;
    let mut names = Vec::new();
    leaf_names(plain.schema().fields(), "", 1, &mut names)?;
    sink.header(&names)?;
    let options = ArrowReaderOptions::new().with_schema(Arc::new(preferred_schema(&plain)));
    let metadata = ArrowReaderMetadata::try_new(plain.metadata().clone(), options).unwrap_or(plain);

    let groups = metadata.metadata().row_groups().iter();
    let row_bytes =
        groups.map(|group| group.total_byte_size() / group.num_rows().max(1)).max().unwrap_or(0).max(1) as usize;
    if row_bytes > limits::ROW_BYTES {
        return Err(Fault::Content(format!("its rows are longer than the limit of {} MiB", limits::ROW_BYTES >> 20)));
    }
    let batch_rows = (CELLS_A_BATCH / names.len().max(1)).clamp(256, 16_384).min(BYTES_A_BATCH / row_bytes).max(1);
    let top_fields: Vec<usize> = (0..metadata.schema().fields().len()).collect();
    let group = |top_fields: &[usize]| {
        let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(File::open(path)?, metadata.clone());
        let mask = ProjectionMask::roots(metadata.parquet_schema(), top_fields.iter().copied());
        let reader =
            builder.with_projection(mask).with_batch_size(batch_rows).build().map_err(Fault::damaged("Parquet"))?;
        Ok(Group { reader, spellers: top_fields.iter().map(|_| Speller::default()).collect() })
    };
    top_fields.chunks(top_fields.len().div_ceil(MOST_GROUPS).max(1)).map(group).collect()
}

fn read_file(path: &Path, sink: &mut Sink<'_>) -> Result<SourceFormat, Fault> {
    let mut groups = decoding("Parquet", || open(path, sink))?;
    let width = sink.profiler.names().len();
    let mut decode = || {
        let parts: Vec<Vec<Cells>> =
            groups.par_iter_mut().with_max_len(1).map(Group::next).collect::<Result<_, _>>()?;
        Ok::<Vec<Cells>, Fault>(parts.into_iter().flatten().collect())
    };
    let mut columns = decode()?;
    while let Some(rows) = columns.first().map(|column| column.cells.len()) {
        if columns.len() != width || columns.iter().any(|column| column.cells.len() != rows) {
            return Err(Fault::damaged("Parquet")("its columns differ in length"));
        }
        let batch = Batch { rows, malformed: 0, columns };
        columns = rayon::join(|| sink.rows(vec![batch]), &mut decode).1?;
    }
    Ok(SourceFormat::named("parquet"))
}
