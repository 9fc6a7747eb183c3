//! Arrow arrays as cells. Structs become dotted paths.

pub mod fields;
pub mod scalars;

use std::sync::Arc;

use arrow::{
    array::{Array, ArrayRef, AsArray, GenericByteArray},
    buffer::{Buffer, NullBuffer},
    compute::cast,
    datatypes::{ArrowNativeType, ByteArrayType, DataType, Decimal128Type, Field, Float64Type, Int64Type, TimeUnit},
    error::ArrowError,
    util::display::{ArrayFormatter, FormatOptions},
};
use bytes::Bytes;
use chrono::{Datelike, NaiveDate};

use self::scalars::{duration, uuid};
use super::{
    lists::write_json,
    room::{ColumnText, Room},
};
use crate::profile::{Cell, Cells, Decimal, hex};

/// So many recent values are remembered, to be spelled and hashed only once if they come again.
const REMEMBERED: usize = 1024;
/// A view holds a value of up to this many bytes itself, so only longer ones are shared.
const LONGEST_UNSHARED: usize = 12;
/// Hex makes a dictionary's text twice as long as its values. Numbers and lists may grow by this much more.
const DICTIONARY_SPARE_BYTES: usize = 64 << 20;

/// The cells of a field that is not a struct.
pub struct Leaf {
    pub cells: Cells,
    /// The hashes of the cells that are binary data spelled in hex.
    pub in_hex: Vec<u64>,
}

impl Leaf {
    /// For text that stands for typed values: its numbers are not stored as text, and have a point in every locale.
    pub fn take_numbers_as_typed(&mut self, decimal: Decimal) {
        let is_number = |text: &[u8]| {
            let digits = text.strip_prefix(b"-").unwrap_or(text);
            let is_padded = matches!(digits, [b'0', b'0'..=b'9', ..]);
            !is_padded
                && digits.first().is_some_and(u8::is_ascii_digit)
                && str::from_utf8(digits).is_ok_and(|digits| digits.parse::<f64>().is_ok())
        };
        let cells = &mut self.cells;
        let texts = cells.cells.iter().filter(|&&cell| cell.is_filled() && !is_number(cells.text_of(cell))).count();
        if decimal != Decimal::Point {
            cells.rewrite(|text| decimal.respell(text).filter(|_| is_number(text)));
        }
        cells.stored_as_text = Some(texts as u64);
    }
}

/// Spells out one top-level column, batch after batch.
#[derive(Default)]
pub struct Speller {
    /// A dictionary lasts for many batches, and its values are hashed once.
    dictionary: Option<(ArrayRef, Leaf)>,
}

impl Speller {
    pub fn leaves(
        &mut self,
        (array, field): (&ArrayRef, &Field),
        decimal: Decimal,
        parent: Option<&NullBuffer>,
        room: &Room,
        out: &mut Vec<Leaf>,
    ) -> Result<(), ArrowError> {
        let nulls = NullBuffer::union(parent, array.logical_nulls().as_ref());
        if let Some(members) = array.as_struct_opt() {
            let mut members = members.columns().iter().zip(fields::children(field).iter().map(AsRef::as_ref));
            return members.try_for_each(|member| self.leaves(member, decimal, nulls.as_ref(), room, out));
        }
        let Leaf { mut cells, in_hex } = self.spell(array, field, room)?;
        if decimal != Decimal::Point && plain_type(array.data_type()).is_numeric() {
            cells.rewrite(|number| decimal.respell(number));
        }
        if let Some(nulls) = nulls.filter(|nulls| nulls.null_count() > 0) {
            (!nulls.inner()).set_indices().for_each(|row| cells.cells[row] = Cell::BLANK);
        }
        let filled = || cells.cells.iter().filter(|cell| cell.is_filled()).count() as u64;
        cells.stored_as_text = Some(if is_text(array.data_type()) { filled() } else { 0 });
        out.push(Leaf { cells, in_hex });
        Ok(())
    }

    /// A null gets whatever its slot holds, so the caller must blank it.
    fn spell(&mut self, array: &ArrayRef, field: &Field, room: &Room) -> Result<Leaf, ArrowError> {
        if let Some(keyed) = array.as_any_dictionary_opt() {
            let is_known = |known: &ArrayRef| {
                Arc::ptr_eq(known, keyed.values()) || known.to_data().ptr_eq(&keyed.values().to_data())
            };
            let values = match self.dictionary.take().filter(|(known, _)| is_known(known)) {
                Some((_, values)) => values,
                // A shorter batch would not make a dictionary smaller, so it has room of its own.
                None => {
                    let size = 2 * keyed.values().get_buffer_memory_size() + DICTIONARY_SPARE_BYTES;
                    self.spell(keyed.values(), field, &Room::new(size))?
                }
            };
            let cell = |key: usize| values.cells.cells.get(key).copied().unwrap_or(Cell::BLANK);
            let cells = match keyed.keys().as_primitive_opt::<arrow::datatypes::Int32Type>() {
                Some(keys) => keys.values().iter().map(|key| cell(key.as_usize())).collect(),
                None if values.cells.cells.is_empty() => vec![Cell::BLANK; array.len()],
                None => keyed.normalized_keys().into_iter().map(cell).collect(),
            };
            let cells = Cells { text: values.cells.text.clone(), cells, stored_as_text: None };
            let leaf = Leaf { cells, in_hex: values.in_hex.clone() };
            self.dictionary = Some((keyed.values().clone(), values));
            return Ok(leaf);
        }
        match array.data_type() {
            DataType::Utf8View => copied(array.as_string_view().iter().map(|text| text.map(str::as_bytes)), true, room),
            DataType::BinaryView => copied(array.as_binary_view().iter(), false, room),
            DataType::Binary => copied(array.as_binary::<i32>().iter(), false, room),
            DataType::LargeBinary => copied(array.as_binary::<i64>().iter(), false, room),
            DataType::FixedSizeBinary(16) if fields::is_uuid(field) => {
                let uuids: Vec<_> = array.as_fixed_size_binary().iter().map(|bytes| bytes.map(uuid)).collect();
                copied(uuids.iter().map(|uuid| uuid.as_ref().map(String::as_bytes)), true, room)
            }
            DataType::FixedSizeBinary(_) => copied(array.as_fixed_size_binary().iter(), false, room),
            _ => Ok(Leaf { cells: spell_plain(array, field, room)?, in_hex: Vec::new() }),
        }
    }
}

/// Spells out an array that has no dictionary, no views and no binary data at its top.
fn spell_plain(array: &ArrayRef, field: &Field, room: &Room) -> Result<Cells, ArrowError> {
    if let Some(cells) = spelled_decimals(array) {
        return Ok(cells);
    }
    match array.data_type() {
        DataType::Utf8 => Ok(in_place(array.as_string::<i32>())),
        DataType::LargeUtf8 => Ok(in_place(array.as_string::<i64>())),
        DataType::Boolean => {
            let truths = array.as_boolean().values().iter().map(i64::from);
            Ok(spelled(truths, |truth, text| text.extend_from_slice([&b"false"[..], b"true"][truth as usize])))
        }
        DataType::Int8 | DataType::Int16 | DataType::Int32 | DataType::Int64 => {
            spelled_whole(array, |number, text| text.extend_from_slice(itoa::Buffer::new().format(number).as_bytes()))
        }
        DataType::Float64 => {
            let bits = array.as_primitive::<Float64Type>().values().iter().map(|number| number.to_bits() as i64);
            Ok(spelled(bits, |bits, text| write_float(f64::from_bits(bits as u64), text)))
        }
        DataType::Date32 | DataType::Date64 => spelled_whole(&cast(array, &DataType::Date32)?, write_date),
        DataType::Timestamp(unit, zone) => {
            spelled_whole(array, |ticks, text| write_timestamp(ticks, *unit, zone.is_some(), text))
        }
        data_type => {
            let (mut text, mut cells) = (ColumnText::new(room), Vec::with_capacity(array.len()));
            let formatter = ArrayFormatter::try_new(array, &FormatOptions::default())?;
            for row in 0..array.len() {
                if data_type.is_nested() {
                    write_json((array, field), row, &mut text)?
                } else if let Some(length) = duration(array, row) {
                    text.push(length)?
                } else {
                    formatter.value(row).write(&mut text)?
                }
                cells.push(text.end_cell());
            }
            Ok(text.into_cells(cells))
        }
    }
}

#[inline]
fn slot_of(bits: u64) -> usize {
    (bits.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (u64::BITS - REMEMBERED.ilog2())) as usize
}

/// Makes cells of bytes, in hex where they are not text. Views of the same bytes mostly share one copy.
fn copied<'a>(values: impl Iterator<Item = Option<&'a [u8]>>, is_text: bool, room: &Room) -> Result<Leaf, ArrowError> {
    let (mut text, mut cells, mut in_hex) =
        (ColumnText::new(room), Vec::with_capacity(values.size_hint().0), Vec::new());
    let mut recent: [(&[u8], Cell); REMEMBERED] = [(&[], Cell::BLANK); REMEMBERED];
    for bytes in values.map(Option::unwrap_or_default) {
        let known = (bytes.len() > LONGEST_UNSHARED).then(|| &mut recent[slot_of(bytes.as_ptr().addr() as u64)]);
        if let Some((_, cell)) = known.as_deref().filter(|known| std::ptr::eq(known.0, bytes)) {
            cells.push(*cell);
            continue;
        }
        let is_binary = !is_text && simdutf8::basic::from_utf8(bytes).is_err();
        if is_binary {
            text.reserve(2 * bytes.len())?;
            text.push(hex(bytes))?;
        } else {
            text.push(bytes)?;
        }
        let cell = text.end_cell();
        in_hex.extend(is_binary.then_some(cell.hash));
        known.into_iter().for_each(|known| *known = (bytes, cell));
        cells.push(cell);
    }
    Ok(Leaf { cells: text.into_cells(cells), in_hex })
}

/// The type of the values, whether or not they are in a dictionary.
fn plain_type(data_type: &DataType) -> &DataType {
    match data_type {
        DataType::Dictionary(_, values) => plain_type(values),
        other => other,
    }
}

fn is_text(data_type: &DataType) -> bool {
    plain_type(data_type).is_string() || plain_type(data_type).is_binary()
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
    let mut recent = [(0, u32::MAX); REMEMBERED];
    let code = |value: i64| {
        let known = &mut recent[slot_of(value as u64)];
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

#[cfg(test)]
mod tests {
    use arrow::array::Decimal128Array;

    use super::*;

    #[test]
    fn decimals_are_spelled_as_arrow_spells_them() {
        for (scale, largest) in [(0, 7), (2, i64::MIN.into()), (25, 7), (-2, 7), (2, i128::from(u64::MAX))] {
            let decimals = Decimal128Array::from(vec![0, 5, -5, 100, -123_450, largest]);
            let decimals = decimals.with_precision_and_scale(38, scale).unwrap();
            let field = Field::new("", decimals.data_type().clone(), false);
            let cells = Speller::default()
                .spell(&(Arc::new(decimals.clone()) as ArrayRef), &field, &Room::new(1 << 20))
                .unwrap()
                .cells;
            for (row, &cell) in cells.cells.iter().enumerate() {
                assert_eq!(String::from_utf8_lossy(cells.text_of(cell)), decimals.value_as_string(row));
            }
        }
    }
}
