//! The `relationships` of a table and of its properties.

use serde_json::Value;

use super::odcs::Element;

/// A column of some table, by names or by ids.
#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    pub table: String,
    pub column: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Relationship {
    /// None where it has several columns, or names none that can be told.
    pub column: Option<String>,
    /// The target as the contract spells it.
    pub spelled: String,
    /// The error says why it can be no link.
    pub target: Result<Target, &'static str>,
}

/// One reference, or a list of them.
fn references(value: &Value) -> Vec<&str> {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter().filter_map(Value::as_str).collect()
}

/// Reads `orders.id`, or `schema/orders_tbl/properties/id_prop` with or without a file before a `#`.
/// The ids of this document become names.
fn target(reference: &str, tables: &[Element]) -> Option<Target> {
    let (file, path) = reference.rsplit_once('#').unwrap_or(("", reference));
    if !path.contains('/') {
        return path.split_once('.').map(|(table, column)| Target { table: table.into(), column: column.into() });
    }
    let (mut known, mut names) = (if file.is_empty() { tables } else { &[] }, Vec::new());
    for id in path.trim_start_matches('/').split('/').skip(1).step_by(2) {
        let element = known.iter().find(|element| element.id.as_deref() == Some(id));
        names.push(element.map_or(id, |element| &element.name));
        known = element.and_then(|element| element.properties.as_deref()).unwrap_or_default();
    }
    let (table, column) = names.split_first().filter(|(_, column)| !column.is_empty())?;
    Some(Target { table: (*table).to_owned(), column: column.join(".") })
}

/// Those of a table or a property, and of all below it. `column` is the property's dotted path.
pub fn relationships(element: &Element, column: Option<&str>, tables: &[Element]) -> Vec<Relationship> {
    let read = |written: &Value| {
        let (from, to) = (references(&written["from"]), references(&written["to"]));
        let own = || Some(target(from.first().filter(|_| from.len() == 1)?, tables)?.column);
        let column = column.map(str::to_owned).or_else(own);
        let target = match to[..] {
            _ if from.len() > 1 || to.len() > 1 => Err("it has several columns"),
            _ if column.is_none() => Err("its `from` is not of the form table.column"),
            [to] => target(to, tables).ok_or("its `to` is not of the form table.column"),
            _ => Err("it has no `to`"),
        };
        Relationship { column, spelled: to.join(", "), target }
    };
    let mut found: Vec<Relationship> = element.relationships.as_array().into_iter().flatten().map(read).collect();
    for property in element.properties.iter().flatten() {
        let path = column.map_or_else(|| property.name.clone(), |parent| format!("{parent}.{}", property.name));
        found.extend(relationships(property, Some(&path), tables));
    }
    found
}
