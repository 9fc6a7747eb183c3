//! Arrow's lists and maps, and all that is in them, as JSON text.

use std::fmt;

use arrow::{
    array::{Array, ArrayRef, AsArray},
    datatypes::{DataType, Field, Float16Type, Float32Type, Float64Type},
    error::ArrowError,
    util::display::{ArrayFormatter, FormatOptions},
};

use super::{
    arrays::{
        fields::{children, is_uuid},
        scalars::{duration, uuid},
    },
    room::ColumnText,
};
use crate::profile::hex;

/// One value as compact JSON, so that a list is the same cell as in a JSON file.
pub fn write_json(
    (array, field): (&ArrayRef, &Field),
    row: usize,
    text: &mut ColumnText<'_>,
) -> Result<(), ArrowError> {
    if array.is_null(row) {
        return text.push("null");
    }
    // Arrow's own formatter takes a call for each byte.
    let bytes = match array.data_type() {
        DataType::Binary => Some(array.as_binary::<i32>().value(row)),
        DataType::LargeBinary => Some(array.as_binary::<i64>().value(row)),
        DataType::BinaryView => Some(array.as_binary_view().value(row)),
        DataType::FixedSizeBinary(_) => Some(array.as_fixed_size_binary().value(row)),
        _ => None,
    };
    if let Some(bytes) = bytes {
        text.reserve(2 * bytes.len())?;
        return write_quoted(&if is_uuid(field) && bytes.len() == 16 { uuid(bytes) } else { hex(bytes) }, text);
    }
    if let Some(length) = duration(array, row) {
        return write_quoted(&length, text);
    }
    let elements: Option<ArrayRef> = match array.data_type() {
        DataType::List(_) => Some(array.as_list::<i32>().value(row)),
        DataType::LargeList(_) => Some(array.as_list::<i64>().value(row)),
        DataType::FixedSizeList(..) => Some(array.as_fixed_size_list().value(row)),
        DataType::ListView(_) => Some(array.as_list_view::<i32>().value(row)),
        DataType::LargeListView(_) => Some(array.as_list_view::<i64>().value(row)),
        DataType::Map(..) => return write_map((array, field), row, text),
        _ => None,
    };
    if let Some(elements) = elements {
        text.reserve(2 * elements.len())?;
        text.push("[")?;
        for at in 0..elements.len() {
            text.push(if at > 0 { "," } else { "" })?;
            write_json((&elements, child(field, 0)), at, text)?;
        }
        text.push("]")
    } else if let Some(members) = array.as_struct_opt() {
        text.push("{")?;
        for (at, (member, values)) in members.fields().iter().zip(members.columns()).enumerate() {
            text.push(format!(
                "{}{}:",
                if at > 0 { "," } else { "" },
                serde_json::Value::from(member.name().as_str())
            ))?;
            write_json((values, child(field, at)), row, text)?;
        }
        text.push("}")
    } else {
        write_scalar(array, row, !is_bare(array, row), text)
    }
}

/// A dictionary's field has no children, and then speaks for its values.
fn child(field: &Field, at: usize) -> &Field {
    children(field).get(at).map_or(field, AsRef::as_ref)
}

/// A map is an object, so each key is a string.
fn write_map((array, field): (&ArrayRef, &Field), row: usize, text: &mut ColumnText<'_>) -> Result<(), ArrowError> {
    let (entries, entry) = (array.as_map().value(row), child(field, 0));
    let [keys, values] = entries.columns() else {
        return Err(ArrowError::SchemaError("a map has more than keys and values".to_owned()));
    };
    text.reserve(2 * entries.len())?;
    text.push("{")?;
    for at in 0..entries.len() {
        text.push(if at > 0 { "," } else { "" })?;
        if is_uuid(child(entry, 0)) {
            write_json((keys, child(entry, 0)), at, text)
        } else {
            write_scalar(keys, at, true, text)
        }?;
        text.push(":")?;
        write_json((values, child(entry, 1)), at, text)?;
    }
    text.push("}")
}

/// Whether JSON writes the value with no quotes. It has no number for infinity or `NaN`.
fn is_bare(array: &ArrayRef, row: usize) -> bool {
    match array.data_type() {
        DataType::Float16 => array.as_primitive::<Float16Type>().value(row).is_finite(),
        DataType::Float32 => array.as_primitive::<Float32Type>().value(row).is_finite(),
        DataType::Float64 => array.as_primitive::<Float64Type>().value(row).is_finite(),
        other => other.is_numeric() || *other == DataType::Boolean,
    }
}

fn write_scalar(array: &ArrayRef, row: usize, is_quoted: bool, text: &mut ColumnText<'_>) -> Result<(), ArrowError> {
    let formatter = ArrayFormatter::try_new(array, &FormatOptions::default())?;
    if !is_quoted {
        return formatter.value(row).write(text);
    }
    text.push("\"")?;
    formatter.value(row).write(&mut Escaped(text))?;
    text.push("\"")
}

/// For text that needs no escapes.
fn write_quoted(plain: &str, text: &mut ColumnText<'_>) -> Result<(), ArrowError> {
    ["\"", plain, "\""].into_iter().try_for_each(|part| text.push(part))
}

/// Writes the inside of a JSON string.
struct Escaped<'a, 'b>(&'a mut ColumnText<'b>);

impl fmt::Write for Escaped<'_, '_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.reserve(text.len()).map_err(|_| fmt::Error)?;
        let quoted = serde_json::to_string(text).map_err(|_| fmt::Error)?;
        self.0.write_str(&quoted[1..quoted.len() - 1])
    }
}
