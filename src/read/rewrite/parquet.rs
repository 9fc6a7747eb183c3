//! Mending a Parquet file, a batch at a time. The columns that are not mended are passed on as they are.

use std::{borrow::Cow, fs::File, io::Write, sync::Arc};

use arrow::{
    array::{Array, ArrayRef, AsArray, RecordBatch, StringArray},
    compute::{CastOptions, cast, cast_with_options},
    datatypes::{DataType, Field, Schema},
    error::ArrowError,
};
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

use crate::{profile::Profile, read::fault::Fault, render::rows::parquet_writer, repair::Mender};

/// None for a type that has no fixed number of them.
fn places_of(data_type: &DataType) -> Option<i64> {
    use DataType::{Decimal32, Decimal64, Decimal128, Decimal256};
    match *data_type {
        Decimal32(_, places) | Decimal64(_, places) | Decimal128(_, places) | Decimal256(_, places) => {
            Some(places.into())
        }
        _ => data_type.is_integer().then_some(0),
    }
}

/// The type that holds a column's cells as they were.
fn mended_type(schema: &Schema, at: usize, mender: &Mender<'_>) -> DataType {
    match schema.field(mender.partner_of(at)).data_type() {
        delivered if places_of(delivered).is_some_and(|places| places < i64::from(mender.places(at))) => {
            DataType::Float64
        }
        delivered
            if (delivered.is_numeric() || *delivered == DataType::Boolean)
                && mender.recodes(at)
                && !mender.was_typed(at) =>
        {
            DataType::Utf8
        }
        delivered => delivered.clone(),
    }
}

fn mended(batch: &RecordBatch, schema: &Arc<Schema>, mender: &mut Mender<'_>) -> Result<RecordBatch, ArrowError> {
    let used = mender.used.clone();
    let texts: Vec<ArrayRef> =
        used.iter().map(|&at| cast(batch.column(at), &DataType::Utf8)).collect::<Result<_, _>>()?;
    let texts: Vec<&StringArray> = texts.iter().map(AsArray::as_string).collect();
    let (mut row, mut cells) = (vec![Cow::Borrowed(""); batch.num_columns()], vec![Vec::new(); used.len()]);
    for number in 0..batch.num_rows() {
        let delivered = texts.iter().map(|text| text.is_valid(number).then(|| text.value(number)));
        used.iter().zip(delivered.clone()).for_each(|(&at, cell)| row[at] = cell.unwrap_or_default().into());
        mender.mend(&mut row);
        for ((&at, cells), delivered) in used.iter().zip(&mut cells).zip(delivered) {
            cells.push(Some(std::mem::take(&mut row[at])).filter(|cell| !cell.is_empty() || delivered == Some("")));
        }
    }
    let strict = CastOptions { safe: false, ..CastOptions::default() };
    let column = |((at, _), field): (&(usize, String), &Arc<Field>)| match used.iter().position(|used| used == at) {
        Some(turn) => cast_with_options(&StringArray::from_iter(&cells[turn]), field.data_type(), &strict),
        None => Ok(Arc::clone(batch.column(*at))),
    };
    RecordBatch::try_new(
        Arc::clone(schema),
        mender.header.iter().zip(schema.fields()).map(column).collect::<Result<_, _>>()?,
    )
}

pub fn rewrite(
    file: File,
    profile: &Profile,
    mender: &mut Mender<'_>,
    out: &mut (dyn Write + Send),
) -> Result<bool, Fault> {
    // Arrow's own message may quote a cell.
    let unfit = |_| Fault::content("a mended cell does not fit its column's type");
    let reader = ParquetRecordBatchReaderBuilder::try_new(file).map_err(Fault::damaged("Parquet"))?;
    let delivered = Arc::clone(reader.schema());
    // A nested column is several columns to the profile.
    if !delivered.fields().iter().map(|field| field.name().as_str()).eq(profile.names()) {
        return Ok(false);
    }
    let field = |(at, name): &(usize, String)| {
        let is_nullable = [*at, mender.partner_of(*at)].iter().any(|&at| delivered.field(at).is_nullable());
        delivered
            .field(*at)
            .clone()
            .with_name(name)
            .with_data_type(mended_type(&delivered, *at, mender))
            .with_nullable(is_nullable)
    };
    let schema = Arc::new(Schema::new(mender.header.iter().map(field).collect::<Vec<_>>()));
    let failed = std::io::Error::other;
    let mut writer = parquet_writer(out, &schema).map_err(failed)?;
    for batch in reader.build().map_err(Fault::damaged("Parquet"))? {
        writer
            .write(&mended(&batch.map_err(Fault::damaged("Parquet"))?, &schema, mender).map_err(unfit)?)
            .map_err(failed)?;
    }
    writer.close().map_err(failed)?;
    Ok(true)
}
