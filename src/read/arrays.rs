//! Arrow arrays as cells. Structs become dotted paths.

pub mod fields;
mod numbers;
pub mod scalars;

use std::sync::Arc;

use arrow::{
    array::{Array, ArrayRef, AsArray, GenericByteArray, StringViewArray},
    buffer::{Buffer, NullBuffer},
    datatypes::{ArrowNativeType, ByteArrayType, DataType, Field},
    error::ArrowError,
    util::display::{ArrayFormatter, FormatOptions},
};
use bytes::Bytes;

use self::{
    numbers::spelled_numbers,
    scalars::{duration, uuid},
};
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
            DataType::Utf8View => match side_by_side(array.as_string_view(), room)? {
                Some(cells) => Ok(Leaf { cells, in_hex: Vec::new() }),
                None => copied(array.as_string_view().iter().map(|text| text.map(str::as_bytes)), true, room),
            },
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
    if let Some(cells) = spelled_numbers(array)? {
        return Ok(cells);
    }
    match array.data_type() {
        DataType::Utf8 => Ok(in_place(array.as_string::<i32>())),
        DataType::LargeUtf8 => Ok(in_place(array.as_string::<i64>())),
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

/// Makes cells of views whose texts lie side by side, as those of a page do, by copying the stretches that they cover.
fn side_by_side(array: &StringViewArray, room: &Room) -> Result<Option<Cells>, ArrowError> {
    const VIEW_BYTES: usize = 16;
    let (views, buffers) = (array.views(), array.data_buffers());
    // A view has a length, and then its text, or else a buffer and an offset. A short one counts as of one more buffer.
    let parts = |view: u128| {
        let is_short = view as u32 as usize <= LONGEST_UNSHARED;
        (
            view as u32,
            std::hint::select_unpredictable(is_short, buffers.len(), (view >> 64) as u32 as usize),
            (view >> 96) as u32,
        )
    };
    let (mut stretches, mut bytes) = (vec![(u32::MAX, 0); buffers.len() + 1], 0);
    for (length, buffer, offset) in views.iter().map(|&view| parts(view)) {
        let stretch = &mut stretches[buffer];
        *stretch = (stretch.0.min(offset), stretch.1.max(offset.saturating_add(length)));
        bytes += length as usize;
    }
    let covered: usize = stretches[..buffers.len()].iter().map(|(from, to)| to.saturating_sub(*from) as usize).sum();
    let own = VIEW_BYTES * views.len();
    // Views of the same bytes are hashed once by `copied`.
    if covered > bytes + own || bytes > 2 * (covered + own) {
        return Ok(None);
    }
    room.take(own + covered.max(bytes))?;
    let mut text = vec![0; own];
    text.reserve_exact(covered);
    for (stretch, buffer) in stretches.iter_mut().zip(buffers.iter()).filter(|(stretch, _)| stretch.0 < stretch.1) {
        let start = text.len() as u32;
        text.extend_from_slice(&buffer[stretch.0 as usize..stretch.1 as usize]);
        stretch.0 = start.wrapping_sub(stretch.0);
    }
    let cell = |(row, (&view, own)): (usize, (&u128, &mut [u8; VIEW_BYTES]))| {
        let (length, buffer, offset) = parts(view);
        let is_short = buffer == buffers.len();
        *own = std::hint::select_unpredictable(is_short, view >> 32, 0).to_le_bytes();
        let start = std::hint::select_unpredictable(
            is_short,
            (VIEW_BYTES * row) as u32,
            stretches[buffer].0.wrapping_add(offset),
        );
        Cell::unhashed(start, length)
    };
    let mut cells: Vec<Cell> = views.iter().zip(text.as_chunks_mut().0).enumerate().map(cell).collect();
    Cell::hash_all(&mut cells, &text, &[]);
    Ok(Some(Cells { text: text.into(), cells, stored_as_text: None }))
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
    let cell = |ends: &[T::Offset]| Cell::unhashed(ends[0].as_usize() as u32, (ends[1] - ends[0]).as_usize() as u32);
    let mut cells: Vec<Cell> = array.value_offsets().windows(2).map(cell).collect();
    Cell::hash_all(&mut cells, text, &[]);
    Cells { text: Bytes::from_owner(Shared(array.values().clone())), cells, stored_as_text: None }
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
