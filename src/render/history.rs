//! Metrics per load, and their export as a table.

use std::{collections::BTreeMap, sync::Arc};

use arrow::array::{ArrayRef, Float64Array, Int64Array, RecordBatch, StringArray};
use polars::prelude::{self as pl, AnyValue, DataFrame, PolarsResult};
use serde::Serialize;

use super::{inert, rows::parquet_writer};
use crate::{
    model::{ColumnType, Error, Report, Result, Stamp},
    profile::{Column, Profile},
    sketch::stats::ratio,
    track::Load,
};

/// A column with more values than this has no shares drawn.
const MOST_CODES: u64 = 60;

#[derive(Debug, Serialize)]
pub struct ColumnMetrics {
    pub name: String,
    #[serde(skip)]
    pub original_name: String,
    #[serde(rename = "type")]
    pub column_type: ColumnType,
    pub null_rate: f64,
    pub distinct: u64,
    pub min: Option<f64>,
    pub max: Option<f64>,
    pub mean: Option<f64>,
    pub median: Option<f64>,
    /// The 5th and the 95th percentile.
    #[serde(skip)]
    pub bulk: Option<(f64, f64)>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub shares: BTreeMap<String, f64>,
}

#[derive(Debug, Serialize)]
pub struct LoadMetrics {
    #[serde(skip)]
    pub stamp: Stamp,
    #[serde(flatten)]
    pub report: Report,
    pub malformed_rows: u64,
    pub columns: Vec<ColumnMetrics>,
}

impl LoadMetrics {
    pub fn of(load: &Load, report: Report, profile: Option<&Profile>) -> Self {
        let metrics = |column: &Column| {
            let column_type = column.column_type();
            let numeric = |value: Option<f64>| value.filter(|_| column_type.is_numeric());
            let is_list =
                column.distinct <= MOST_CODES && column.distinct * 2 <= column.rows() && !column_type.is_temporal();
            ColumnMetrics {
                name: column.name.clone(),
                original_name: load.judgement.renames.original_of(&column.name).to_owned(),
                column_type,
                null_rate: column.missing_share(),
                distinct: column.distinct,
                min: numeric(column.tally.numbers.map(|numbers| numbers.min)),
                max: numeric(column.tally.numbers.map(|numbers| numbers.max)),
                mean: numeric(column.mean()),
                median: numeric(column.quantile(0.5)),
                bulk: numeric(column.quantile(0.05)).zip(column.quantile(0.95)),
                shares: column
                    .values_as(column_type)
                    .filter(|_| is_list)
                    .map(|(text, rows)| (text.to_owned(), ratio(rows, column.rows())))
                    .collect(),
            }
        };
        let columns = profile.iter().flat_map(|profile| &profile.columns).map(metrics).collect();
        Self { stamp: load.stamp, report, malformed_rows: profile.map_or(0, |profile| profile.malformed_rows), columns }
    }
}

/// One row for each load, and six metrics for each column that any load has.
fn frame(loads: &[LoadMetrics], spell: fn(&str) -> String) -> PolarsResult<DataFrame> {
    let texts = |name: &str, of: fn(&Report) -> Option<String>| {
        pl::Column::new(
            name.into(),
            loads.iter().map(|load| of(&load.report).as_deref().map(spell)).collect::<Vec<_>>(),
        )
    };
    let counts = |name: &str, of: fn(&LoadMetrics) -> u64| {
        pl::Column::new(name.into(), loads.iter().map(|load| of(load).cast_signed()).collect::<Vec<_>>())
    };
    let mut columns = vec![
        texts("feed", |report| report.feed.clone()),
        texts("instance", |report| report.instance.clone()),
        texts("date", |report| report.date.clone()),
        counts("rows", |load| load.report.rows),
        counts("malformed_rows", |load| load.malformed_rows),
        texts("shape_hash", |report| report.shape_hash.clone()),
        texts("verdict", |report| Some(report.verdict.to_string())),
        counts("findings", |load| load.report.findings.len() as u64),
    ];
    let mut names: Vec<&str> = Vec::new();
    for column in loads.iter().flat_map(|load| &load.columns) {
        names.extend((!names.contains(&column.name.as_str())).then_some(column.name.as_str()));
    }
    type Metric = fn(&ColumnMetrics) -> Option<f64>;
    let metrics: [(&str, Metric); 6] = [
        ("null_rate", |column| Some(column.null_rate)),
        ("distinct", |column| Some(column.distinct as f64)),
        ("min", |column| column.min),
        ("median", |column| column.median),
        ("mean", |column| column.mean),
        ("max", |column| column.max),
    ];
    for name in names {
        let in_loads: Vec<Option<&ColumnMetrics>> =
            loads.iter().map(|load| load.columns.iter().find(|column| column.name == name)).collect();
        for (metric, of) in metrics {
            let values: Vec<Option<f64>> = in_loads.iter().map(|column| column.and_then(of)).collect();
            if values.iter().any(Option::is_some) {
                columns.push(pl::Column::new(spell(&format!("{name}.{metric}")).into(), values));
            }
        }
    }
    DataFrame::new(loads.len(), columns)
}

type Written = std::result::Result<(), Box<dyn std::error::Error>>;

fn export(write: impl FnOnce(&mut Vec<u8>) -> Written) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    write(&mut bytes).map(|()| bytes).map_err(|error| Error::invalid(format!("cannot export the history: {error}")))
}

pub fn csv(loads: &[LoadMetrics]) -> Result<Vec<u8>> {
    let spell = |value: AnyValue<'_>| match value {
        AnyValue::String(text) => text.to_owned(),
        AnyValue::Int64(count) => count.to_string(),
        AnyValue::Float64(number) => ryu::Buffer::new().format(number).to_owned(),
        _ => String::new(),
    };
    export(|bytes| {
        let (frame, mut writer) = (frame(loads, inert)?, csv::Writer::from_writer(bytes));
        writer.write_record(frame.columns().iter().map(|column| column.name().as_str()))?;
        for row in 0..frame.height() {
            let values = frame.columns().iter().map(|column| column.get(row).map(spell));
            writer.write_record(values.collect::<PolarsResult<Vec<_>>>()?)?;
        }
        Ok(writer.flush()?)
    })
}

pub fn parquet(loads: &[LoadMetrics]) -> Result<Vec<u8>> {
    let field = |column: &pl::Column| {
        let array: ArrayRef = match column.dtype() {
            pl::DataType::Int64 => Arc::new(column.i64()?.iter().collect::<Int64Array>()),
            pl::DataType::Float64 => Arc::new(column.f64()?.iter().collect::<Float64Array>()),
            _ => Arc::new(column.str()?.iter().collect::<StringArray>()),
        };
        Ok((column.name().to_string(), array, true))
    };
    export(|bytes| {
        let fields: PolarsResult<Vec<_>> = frame(loads, str::to_owned)?.columns().iter().map(field).collect();
        let batch = RecordBatch::try_from_iter_with_nullable(fields?)?;
        let mut writer = parquet_writer(bytes, &batch.schema())?;
        writer.write(&batch)?;
        Ok(writer.close().map(drop)?)
    })
}
