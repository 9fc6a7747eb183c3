//! Seeded tables of typed values, and each format's own way to store them.

use std::sync::Arc;

use arrow::{
    array::{
        ArrayRef, BinaryArray, BooleanArray, Date32Array, Decimal128Array, DurationSecondArray, FixedSizeBinaryArray,
        Float64Array, Int64Array, Int64Builder, ListArray, MapBuilder, RecordBatch, StringArray, StringBuilder,
        TimestampSecondArray,
    },
    datatypes::{Field, Int64Type, Schema},
};
use chrono::DateTime;
use parquet::{
    arrow::{ArrowSchemaConverter, ArrowWriter, arrow_writer::ArrowWriterOptions},
    basic::{LogicalType, Repetition, Type as Physical},
    schema::types::{SchemaDescriptor, Type},
};
use rand::{RngExt, SeedableRng, seq::SliceRandom};
use rust_xlsxwriter::{Format, Workbook};

use crate::export::Random;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sort {
    Count,
    /// Three decimals, so that every value could be a group of thousands.
    Weight,
    Price,
    Percent,
    Padded,
    Duration,
    Flag,
    Day,
    Time,
    Code,
    Uuid,
    Bytes,
    List,
    Map,
}

pub const SORTS: [Sort; 14] = {
    use Sort::*;
    [Count, Weight, Price, Percent, Padded, Duration, Flag, Day, Time, Code, Uuid, Bytes, List, Map]
};
const MEMBERS: [&str; 2] = ["depth", "width"];
const CODES: [&str; 4] = ["Köln", "Oslo, east", "say \"hi\"", "Zürich"];
/// 2026-03-01, in days since 1970 and as Excel counts.
const FIRST_DAY: (i64, f64) = (20_513, 46_082.0);

/// Each value is drawn as a whole number, which its column's sort gives a meaning.
#[derive(Clone)]
pub struct Table(pub Vec<(Sort, Vec<Option<i64>>)>);

fn uuid(n: i64) -> [u8; 16] {
    (n as u128).wrapping_mul(0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835).to_be_bytes()
}

impl Sort {
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    /// The value with a decimal point, as a text file has it.
    pub fn text(self, n: i64) -> String {
        let hex = |bytes: &[u8]| bytes.iter().fold(String::new(), |hex, byte| format!("{hex}{byte:02x}"));
        let moment = |seconds| DateTime::from_timestamp(FIRST_DAY.0 * 86_400 + seconds, 0).unwrap().naive_utc();
        match self {
            Self::Count => n.to_string(),
            Self::Weight => format!("{}.{:02}5", n / 100, n % 100),
            Self::Price => format!("{n}.25"),
            Self::Percent => format!("{}.{}%", n / 10, n % 10),
            Self::Padded => format!("{n:06}"),
            Self::Duration => format!("{:02}:{:02}:30", n * 3 / 60, n * 3 % 60),
            Self::Flag => (n % 3 == 0).to_string(),
            Self::Day => moment(n % 9 * 86_400).date().to_string(),
            Self::Time => moment(n * 60 + 7).to_string(),
            Self::Code => CODES[n as usize % CODES.len()].to_owned(),
            Self::Uuid => [0..4, 4..6, 6..8, 8..10, 10..16].map(|group| hex(&uuid(n)[group])).join("-"),
            Self::Bytes => hex(&[0xff, (n % 3) as u8]),
            Self::List => format!("[{},7]", n % 4),
            Self::Map => format!("{{\"{}\":{n},\"{}\":{}}}", MEMBERS[0], MEMBERS[1], n + 1),
        }
    }

    fn array(self, values: &[Option<i64>], mark: &str) -> ArrayRef {
        let each = || values.iter().copied();
        let mapped = |change: fn(i64) -> i64| each().map(move |n| n.map(change));
        match self {
            Self::Count => Arc::new(Int64Array::from_iter(each())),
            Self::Weight => Arc::new(Float64Array::from_iter(each().map(|n| Some((n? * 10 + 5) as f64 / 1000.0)))),
            Self::Price => {
                let cents = Decimal128Array::from_iter(each().map(|n| Some(i128::from(n? * 100 + 25))));
                Arc::new(cents.with_precision_and_scale(12, 2).unwrap())
            }
            Self::Duration => Arc::new(DurationSecondArray::from_iter(mapped(|n| n * 180 + 30))),
            Self::Flag => Arc::new(BooleanArray::from_iter(each().map(|n| Some(n? % 3 == 0)))),
            Self::Day => Arc::new(Date32Array::from_iter(each().map(|n| Some((FIRST_DAY.0 + n? % 9) as i32)))),
            Self::Time => Arc::new(TimestampSecondArray::from_iter(mapped(|n| FIRST_DAY.0 * 86_400 + n * 60 + 7))),
            Self::Uuid => {
                Arc::new(FixedSizeBinaryArray::try_from_sparse_iter_with_size(each().map(|n| n.map(uuid)), 16).unwrap())
            }
            Self::Bytes => Arc::new(BinaryArray::from_iter(each().map(|n| Some([0xff, (n? % 3) as u8])))),
            Self::List => Arc::new(ListArray::from_iter_primitive::<Int64Type, _, _>(
                each().map(|n| Some([Some(n? % 4), Some(7)])),
            )),
            Self::Map => {
                let mut maps = MapBuilder::new(None, StringBuilder::new(), Int64Builder::new());
                for n in each() {
                    for (value, key) in n.into_iter().flat_map(|n| (n..).zip(MEMBERS)) {
                        maps.keys().append_value(key);
                        maps.values().append_value(value);
                    }
                    maps.append(n.is_some()).unwrap();
                }
                Arc::new(maps.finish())
            }
            Self::Percent | Self::Padded | Self::Code => {
                Arc::new(StringArray::from_iter(each().map(|n| Some(self.text(n?).replace('.', mark)))))
            }
        }
    }
}

impl Table {
    /// The columns follow from `layout`, and the rows from `seed`. The first row has every value.
    pub fn random(layout: u64, seed: u64) -> Self {
        let (mut sorts, mut random) = (SORTS, Random::seed_from_u64(seed));
        sorts.shuffle(&mut Random::seed_from_u64(layout));
        let mut value = |row| (row == 0 || random.random_bool(0.95)).then(|| random.random_range(100..999));
        Self(sorts.into_iter().map(|sort| (sort, (0..150).map(&mut value).collect())).collect())
    }

    pub fn edit(mut self, sort: Sort, change: impl Fn(usize, i64) -> Option<i64>) -> Self {
        let values = &mut self.0.iter_mut().find(|column| column.0 == sort).unwrap().1;
        values.iter_mut().enumerate().for_each(|(row, value)| *value = value.and_then(|n| change(row, n)));
        self
    }

    pub fn rows(&self) -> std::ops::Range<usize> {
        0..self.0[0].1.len()
    }

    /// The columns of a format that has no maps.
    fn flat(&self) -> Vec<(String, Sort, Vec<Option<i64>>)> {
        let flatten = |(sort, values): &(Sort, Vec<Option<i64>>)| {
            let member =
                |(more, key)| (format!("map.{key}"), Sort::Count, values.iter().map(|&n| Some(n? + more)).collect());
            if *sort == Sort::Map {
                (0..).zip(MEMBERS).map(member).collect()
            } else {
                vec![(sort.name(), *sort, values.clone())]
            }
        };
        self.0.iter().flat_map(flatten).collect()
    }

    pub fn csv(&self, mark: &str) -> Vec<u8> {
        let (mut writer, columns) = (csv::Writer::from_writer(Vec::new()), self.flat());
        writer.write_record(columns.iter().map(|column| &column.0)).unwrap();
        for row in self.rows() {
            let cells = columns.iter().map(|(_, sort, values)| values[row].map(|n| sort.text(n).replace('.', mark)));
            writer.write_record(cells.map(Option::unwrap_or_default)).unwrap();
        }
        writer.into_inner().unwrap()
    }

    pub fn json_lines(&self, mark: &str) -> Vec<u8> {
        use Sort::{Count, Flag, List, Map, Price, Weight};
        let member = |sort: Sort, value: Option<i64>| match (sort, value) {
            (_, None) => format!("{:?}:null", sort.name()),
            (Count | Weight | Price | Flag | List | Map, Some(n)) => format!("{:?}:{}", sort.name(), sort.text(n)),
            (_, Some(n)) => format!("{:?}:{:?}", sort.name(), sort.text(n).replace('.', mark)),
        };
        let line = |row| self.0.iter().map(|(sort, values)| member(*sort, values[row])).collect::<Vec<_>>().join(",");
        self.rows().flat_map(|row| format!("{{{}}}\n", line(row)).into_bytes()).collect()
    }

    fn batch(&self, mark: &str) -> RecordBatch {
        let arrays: Vec<ArrayRef> = self.0.iter().map(|(sort, values)| sort.array(values, mark)).collect();
        let field = |((sort, _), array): (&(Sort, _), &ArrayRef)| {
            let extension = (*sort == Sort::Uuid).then_some(("ARROW:extension:name", "arrow.uuid"));
            let field = Field::new(sort.name(), array.data_type().clone(), true);
            extension.into_iter().fold(field, |field, extension| field.with_metadata([extension]))
        };
        let schema = Schema::new(self.0.iter().zip(&arrays).map(field).collect::<Vec<_>>());
        RecordBatch::try_new(Arc::new(schema), arrays).unwrap()
    }

    pub fn arrow(&self, mark: &str) -> Vec<u8> {
        let batch = self.batch(mark);
        let mut writer = arrow::ipc::writer::StreamWriter::try_new(Vec::new(), &batch.schema()).unwrap();
        writer.write(&batch).unwrap();
        writer.into_inner().unwrap()
    }

    /// A UUID has Parquet's own annotation and none of Arrow's, as DuckDB and Spark write it.
    pub fn parquet(&self, mark: &str) -> Vec<u8> {
        let columns = self.0.iter().map(|(sort, values)| (sort.name(), sort.array(values, mark), true));
        let batch = RecordBatch::try_from_iter_with_nullable(columns).unwrap();
        let plain = ArrowSchemaConverter::new().convert(&batch.schema()).unwrap();
        let uuid = Type::primitive_type_builder("uuid", Physical::FIXED_LEN_BYTE_ARRAY).with_length(16);
        let uuid = uuid.with_repetition(Repetition::OPTIONAL).with_logical_type(Some(LogicalType::Uuid));
        let uuid = Arc::new(uuid.build().unwrap());
        let fields =
            plain.root_schema().get_fields().iter().map(|field| if field.name() == "uuid" { &uuid } else { field });
        let root = Type::group_type_builder("table").with_fields(fields.cloned().collect()).build().unwrap();
        let options = ArrowWriterOptions::new().with_parquet_schema(SchemaDescriptor::new(Arc::new(root)));
        let mut writer = ArrowWriter::try_new_with_options(Vec::new(), batch.schema(), options).unwrap();
        writer.write(&batch).unwrap();
        writer.into_inner().unwrap()
    }

    pub fn xlsx(&self, _: &str) -> Vec<u8> {
        let mut book = Workbook::new();
        let sheet = book.add_worksheet();
        for (at, (name, sort, values)) in (0..).zip(self.flat()) {
            sheet.write(0, at, name).unwrap();
            for (row, n) in (1..).zip(values).filter_map(|(row, n)| Some((row, n?))) {
                let stored = match sort {
                    Sort::Count | Sort::Weight | Sort::Price => Some((sort.text(n).parse().unwrap(), "#,##0.000")),
                    Sort::Percent => Some((n as f64 / 1000.0, "0.0%")),
                    Sort::Padded => Some((n as f64, "000000")),
                    Sort::Duration => Some(((n * 180 + 30) as f64 / 86_400.0, "[hh]:mm:ss")),
                    Sort::Day => Some((FIRST_DAY.1 + (n % 9) as f64, "dd/mm/yyyy")),
                    Sort::Time => Some((FIRST_DAY.1 + (n * 60 + 7) as f64 / 86_400.0, "m/d/yy h:mm:ss")),
                    _ => None,
                };
                match stored {
                    Some((number, code)) => {
                        sheet.write_with_format(row, at, number, &Format::new().set_num_format(code))
                    }
                    None if sort == Sort::Flag => sheet.write(row, at, n % 3 == 0),
                    None => sheet.write(row, at, sort.text(n)),
                }
                .unwrap();
            }
        }
        book.save_to_buffer().unwrap()
    }
}
