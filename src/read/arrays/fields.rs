//! What Arrow's fields say of their values: their dotted names, and which are UUIDs or JSON.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, FieldRef, Fields};

use crate::read::{fault::Fault, limits};

/// The key under which a field's metadata names its extension type.
const EXTENSION_KEY: &str = "ARROW:extension:name";

#[derive(Clone, Copy)]
pub enum Extension {
    Uuid,
    Json,
}

impl Extension {
    fn name(self) -> &'static str {
        match self {
            Self::Uuid => "arrow.uuid",
            Self::Json => "arrow.json",
        }
    }
}

pub fn is_uuid(field: &Field) -> bool {
    field.extension_type_name() == Some(Extension::Uuid.name())
}

/// The members of a struct, the element of a list, or the entry of a map.
pub fn children(field: &Field) -> &[FieldRef] {
    use DataType::{FixedSizeList, LargeList, LargeListView, List, ListView, Map, Struct};
    match field.data_type() {
        Struct(members) => members,
        List(item) | LargeList(item) | FixedSizeList(item, _) | ListView(item) | LargeListView(item) | Map(item, _) => {
            std::slice::from_ref(item)
        }
        _ => &[],
    }
}

/// The field with the next of `extensions` on each of its leaves. Every sort of list becomes the plain one.
pub fn marked(field: &Field, extensions: &mut dyn Iterator<Item = Option<Extension>>) -> FieldRef {
    let mut field = field.clone();
    let mut inner: Vec<FieldRef> = children(&field).iter().map(|child| marked(child, extensions)).collect();
    match field.data_type() {
        DataType::Struct(_) => field.set_data_type(DataType::Struct(inner.into())),
        DataType::Map(_, is_sorted) => field.set_data_type(DataType::Map(inner.remove(0), *is_sorted)),
        _ if !inner.is_empty() => field.set_data_type(DataType::List(inner.remove(0))),
        _ => {
            if let Some(extension) = extensions.next().flatten() {
                field = field.with_metadata([(EXTENSION_KEY, extension.name())]);
            }
        }
    }
    Arc::new(field)
}

#[derive(Default)]
pub struct Header {
    /// The dotted path of each field that is not a struct.
    pub names: Vec<String>,
    /// The positions of the maps and the JSON among them.
    pub json: Vec<usize>,
}

impl Header {
    pub fn of(fields: &Fields) -> Result<Self, Fault> {
        let mut header = Self::default();
        header.add(fields, "", 1).map(|()| header)
    }

    fn add(&mut self, fields: &Fields, prefix: &str, depth: usize) -> Result<(), Fault> {
        if depth > limits::NESTING {
            return Err(Fault::Content(limits::too_deep()));
        }
        for field in fields {
            let name = format!("{prefix}{}", field.name());
            if let DataType::Struct(members) = field.data_type() {
                self.add(members, &format!("{name}."), depth + 1)?;
                continue;
            }
            if matches!(field.data_type(), DataType::Map(..))
                || field.extension_type_name() == Some(Extension::Json.name())
            {
                self.json.push(self.names.len());
            }
            self.names.push(name);
        }
        Ok(())
    }
}
