//! Arrow arrays as cells. Structs become dotted paths, and lists become JSON text.

use std::{fmt::Write, sync::Arc};

use arrow::{
    array::{Array, ArrayRef, AsArray, GenericByteArray},
    buffer::{Buffer, NullBuffer},
    compute::cast,
    datatypes::{ArrowNativeType, ByteArrayType, DataType, Decimal128Type, Fields, Float64Type, Int64Type, TimeUnit},
    error::ArrowError,
    util::display::{ArrayFormatter, FormatOptions},
};
use bytes::Bytes;
use chrono::{Datelike, NaiveDate};

use super::{fault::Fault, limits};
use crate::profile::{Cell, CellWriter, Cells, hex};

/// So many cells make a batch: enough to keep the threads busy, and few enough to stay small in memory.
pub const CELLS_A_BATCH: usize = 300_000;

/// Adds to `names` the dotted path of each field that is not a struct.
pub fn leaf_names(fields: &Fields, prefix: &str, depth: usize, names: &mut Vec<String>) -> Result<(), Fault> {
    if depth > limits::NESTING {
        return Err(Fault::Content(limits::too_deep()));
    }
    for field in fields {
        let name = format!("{prefix}{}", field.name());
        match field.data_type() {
            DataType::Struct(inner) => leaf_names(inner, &format!("{name}."), depth + 1, names)?,
            _ => names.push(name),
        }
    }
    Ok(())
}

/// Spells out one top-level column, batch after batch.
#[derive(Default)]
pub struct Speller {
    /// A dictionary lasts for many batches, and its values are hashed once.
    dictionary: Option<(ArrayRef, Cells)>,
}

impl Speller {
    pub fn leaves(
        &mut self,
        array: &ArrayRef,
        parent: Option<&NullBuffer>,
        out: &mut Vec<Cells>,
    ) -> Result<(), ArrowError> {
        let nulls = NullBuffer::union(parent, array.logical_nulls().as_ref());
        if let Some(fields) = array.as_struct_opt() {
            return fields.columns().iter().try_for_each(|child| self.leaves(child, nulls.as_ref(), out));
        }
        let mut cells = self.spell(array)?;
        if let Some(nulls) = nulls.filter(|nulls| nulls.null_count() > 0) {
            (!nulls.inner()).set_indices().for_each(|row| cells.cells[row] = Cell::BLANK);
        }
        let filled = || cells.cells.iter().filter(|cell| cell.is_filled()).count() as u64;
        cells.stored_as_text = Some(if is_text(array.data_type()) { filled() } else { 0 });
        out.push(cells);
        Ok(())
    }

    /// A null gets whatever its slot holds, so the caller must blank it.
    fn spell(&mut self, array: &ArrayRef) -> Result<Cells, ArrowError> {
        if let Some(keyed) = array.as_any_dictionary_opt() {
            let is_known = |known: &ArrayRef| {
                Arc::ptr_eq(known, keyed.values()) || known.to_data().ptr_eq(&keyed.values().to_data())
            };
            let values = match self.dictionary.take().filter(|(known, _)| is_known(known)) {
                Some((_, values)) => values,
                None => self.spell(keyed.values())?,
            };
            let cell = |key: usize| values.cells.get(key).copied().unwrap_or(Cell::BLANK);
            let cells = match keyed.keys().as_primitive_opt::<arrow::datatypes::Int32Type>() {
                Some(keys) => keys.values().iter().map(|key| cell(key.as_usize())).collect(),
                None if values.cells.is_empty() => vec![Cell::BLANK; array.len()],
                None => keyed.normalized_keys().into_iter().map(cell).collect(),
            };
            let text = values.text.clone();
            self.dictionary = Some((keyed.values().clone(), values));
            return Ok(Cells { text, cells, stored_as_text: None });
        }
        if let Some(cells) = spelled_decimals(array) {
            return Ok(cells);
        }
        let mut writer = CellWriter::with_capacity(array.len());
        match array.data_type() {
            DataType::Utf8 => return Ok(in_place(array.as_string::<i32>())),
            DataType::LargeUtf8 => return Ok(in_place(array.as_string::<i64>())),
            DataType::Utf8View => {
                array.as_string_view().iter().for_each(|text| writer.push(text.unwrap_or("").as_bytes()))
            }
            DataType::Binary | DataType::LargeBinary | DataType::BinaryView | DataType::FixedSizeBinary(_) => {
                for bytes in
                    cast(array, &DataType::LargeBinary)?.as_binary::<i64>().iter().map(Option::unwrap_or_default)
                {
                    if std::str::from_utf8(bytes).is_ok() {
                        writer.push(bytes)
                    } else {
                        writer.push(hex(bytes).as_bytes())
                    }
                }
            }
            DataType::Boolean => {
                let truths = array.as_boolean().values().iter().map(i64::from);
                return Ok(spelled(truths, |truth, text| {
                    text.extend_from_slice([&b"false"[..], b"true"][truth as usize])
                }));
            }
            DataType::Int8 | DataType::Int16 | DataType::Int32 | DataType::Int64 => {
                return spelled_whole(array, |number, text| {
                    text.extend_from_slice(itoa::Buffer::new().format(number).as_bytes())
                });
            }
            DataType::Float64 => {
                let bits = array.as_primitive::<Float64Type>().values().iter().map(|number| number.to_bits() as i64);
                return Ok(spelled(bits, |bits, text| write_float(f64::from_bits(bits as u64), text)));
            }
            DataType::Date32 | DataType::Date64 => return spelled_whole(&cast(array, &DataType::Date32)?, write_date),
            DataType::Timestamp(unit, zone) => {
                return spelled_whole(array, |ticks, text| write_timestamp(ticks, *unit, zone.is_some(), text));
            }
            _ => {
                let mut text = String::new();
                let formatter = ArrayFormatter::try_new(array, &FormatOptions::default())?;
                for row in 0..array.len() {
                    text.clear();
                    if array.data_type().is_nested() {
                        write_json(array, row, &mut text)?
                    } else {
                        formatter.value(row).write(&mut text)?
                    }
                    writer.push(text.as_bytes());
                }
            }
        }
        Ok(writer.take(false))
    }
}

fn is_text(data_type: &DataType) -> bool {
    match data_type {
        DataType::Dictionary(_, values) => is_text(values),
        other => other.is_string() || other.is_binary(),
    }
}

/// Makes cells that point into the array's own buffer, so that no text is copied.
fn in_place<T: ByteArrayType>(array: &GenericByteArray<T>) -> Cells {
    struct Shared(Buffer);
    impl AsRef<[u8]> for Shared {
        fn as_ref(&self) -> &[u8] {
            &self.0
        }
    }
    let text = array.value_data();
    let cell = |ends: &[T::Offset]| Cell::new(&text[ends[0].as_usize()..ends[1].as_usize()], ends[0].as_usize());
    let cells = array.value_offsets().windows(2).map(cell).collect();
    Cells { text: Bytes::from_owner(Shared(array.values().clone())), cells, stored_as_text: None }
}

/// Makes cells of the values that `write` spells out. A value that soon repeats is spelled and hashed only once.
#[inline]
fn spelled(values: impl ExactSizeIterator<Item = i64>, write: impl Fn(i64, &mut Vec<u8>)) -> Cells {
    let (mut text, mut ends) = (Vec::with_capacity(values.len() * 12), Vec::with_capacity(values.len() + 1));
    ends.push(0);
    let mut recent = [(0, u32::MAX); 1024];
    let code = |value: i64| {
        let known = &mut recent[((value as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 54) as usize];
        if known.0 != value || known.1 == u32::MAX {
            *known = (value, ends.len() as u32 - 1);
            write(value, &mut text);
            ends.push(text.len());
        }
        known.1
    };
    let codes: Vec<u32> = values.map(code).collect();
    let mut cells: Vec<Cell> = ends.windows(2).map(|ends| Cell::new(&text[ends[0]..ends[1]], ends[0])).collect();
    if cells.len() < codes.len() {
        cells = codes.iter().map(|&code| cells[code as usize]).collect();
    }
    Cells { text: text.into(), cells, stored_as_text: None }
}

#[inline]
fn spelled_whole(array: &ArrayRef, write: impl Fn(i64, &mut Vec<u8>)) -> Result<Cells, ArrowError> {
    Ok(spelled(cast(array, &DataType::Int64)?.as_primitive::<Int64Type>().values().iter().copied(), write))
}

/// Gives `None` unless the array is of decimals that fit 64 bits, as nearly all do.
fn spelled_decimals(array: &ArrayRef) -> Option<Cells> {
    let decimals = array.as_primitive_opt::<Decimal128Type>()?;
    let scale = usize::try_from(decimals.scale()).ok()?;
    let units: Vec<i64> = decimals.values().iter().map(|&units| units.try_into().ok()).collect::<Option<_>>()?;
    Some(spelled(units.into_iter(), |units, text| {
        let mut buffer = itoa::Buffer::new();
        let digits = buffer.format(units.unsigned_abs()).as_bytes();
        text.extend((units < 0).then_some(b'-'));
        text.resize(text.len() + (scale + 1).saturating_sub(digits.len()), b'0');
        text.extend_from_slice(digits);
        if scale > 0 {
            text.insert(text.len() - scale, b'.');
        }
    }))
}

#[inline]
fn write_float(number: f64, text: &mut Vec<u8>) {
    // Most floats are amounts in cents, which are quick to spell.
    let cents = (number.abs() * 100.0 + 0.5) as u64;
    if cents >= 100_000_000_000_000 || cents as f64 / 100.0 != number.abs() {
        return text.extend_from_slice(ryu::Buffer::new().format(number).as_bytes());
    }
    text.extend((number < 0.0).then_some(b'-'));
    text.extend_from_slice(itoa::Buffer::new().format(cents / 100).as_bytes());
    let [tens, ones] = pair((cents % 100) as u32);
    text.extend_from_slice(&[b'.', tens, ones]);
    text.truncate(text.len() - usize::from(ones == b'0'));
}

#[inline]
fn pair(value: u32) -> [u8; 2] {
    [b'0' + (value / 10) as u8, b'0' + (value % 10) as u8]
}

#[inline]
fn write_date(days: i64, text: &mut Vec<u8>) {
    let date = i32::try_from(days).ok().and_then(NaiveDate::from_epoch_days);
    match date.filter(|date| (0..=9999).contains(&date.year())) {
        Some(date) => {
            let [c, y, m, d] = [date.year() as u32 / 100, date.year() as u32 % 100, date.month(), date.day()].map(pair);
            text.extend_from_slice(&[c[0], c[1], y[0], y[1], b'-', m[0], m[1], b'-', d[0], d[1]]);
        }
        None => text.extend_from_slice(format!("day {days}").as_bytes()),
    }
}

#[inline]
fn write_timestamp(ticks: i64, unit: TimeUnit, is_utc: bool, text: &mut Vec<u8>) {
    let split =
        |per_second: i64| (ticks.div_euclid(per_second), ticks.rem_euclid(per_second) * (1_000_000_000 / per_second));
    let (seconds, nanos) = match unit {
        TimeUnit::Second => split(1),
        TimeUnit::Millisecond => split(1000),
        TimeUnit::Microsecond => split(1_000_000),
        TimeUnit::Nanosecond => split(1_000_000_000),
    };
    let of_day = seconds.rem_euclid(86_400) as u32;
    let [h, m, s] = [of_day / 3600, of_day / 60 % 60, of_day % 60].map(pair);
    write_date(seconds.div_euclid(86_400), text);
    text.extend_from_slice(&[b'T', h[0], h[1], b':', m[0], m[1], b':', s[0], s[1]]);
    if nanos > 0 {
        text.extend_from_slice(format!(".{nanos:09}").trim_end_matches('0').as_bytes());
    }
    text.extend(is_utc.then_some(b'Z'));
}

/// One value as compact JSON, so that a list is the same cell as in a JSON file.
fn write_json(array: &ArrayRef, row: usize, text: &mut String) -> Result<(), ArrowError> {
    if array.is_null(row) {
        text.push_str("null");
        return Ok(());
    }
    let elements: Option<ArrayRef> = match array.data_type() {
        DataType::List(_) => Some(array.as_list::<i32>().value(row)),
        DataType::LargeList(_) => Some(array.as_list::<i64>().value(row)),
        DataType::FixedSizeList(..) => Some(array.as_fixed_size_list().value(row)),
        DataType::Map(..) => Some(Arc::new(array.as_map().value(row))),
        _ => None,
    };
    if let Some(elements) = elements {
        text.push('[');
        for at in 0..elements.len() {
            text.push_str(if at > 0 { "," } else { "" });
            write_json(&elements, at, text)?;
        }
        text.push(']');
    } else if let Some(members) = array.as_struct_opt() {
        text.push('{');
        for (at, (field, child)) in members.fields().iter().zip(members.columns()).enumerate() {
            let _ =
                write!(text, "{}{}:", if at > 0 { "," } else { "" }, serde_json::Value::from(field.name().as_str()));
            write_json(child, row, text)?;
        }
        text.push('}');
    } else {
        let spelled = ArrayFormatter::try_new(array, &FormatOptions::default())?.value(row).try_to_string()?;
        let is_bare = array.data_type().is_numeric() || *array.data_type() == DataType::Boolean;
        text.push_str(&if is_bare { spelled } else { serde_json::Value::from(spelled).to_string() });
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use arrow::array::Decimal128Array;

    use super::*;

    #[test]
    fn decimals_are_spelled_as_arrow_spells_them() {
        for (scale, largest) in [(0, 7), (2, i64::MIN.into()), (25, 7), (-2, 7), (2, i128::from(u64::MAX))] {
            let decimals = Decimal128Array::from(vec![0, 5, -5, 100, -123_450, largest]);
            let decimals = decimals.with_precision_and_scale(38, scale).unwrap();
            let cells = Speller::default().spell(&(Arc::new(decimals.clone()) as ArrayRef)).unwrap();
            for (row, &cell) in cells.cells.iter().enumerate() {
                assert_eq!(String::from_utf8_lossy(cells.text_of(cell)), decimals.value_as_string(row));
            }
        }
    }
}
