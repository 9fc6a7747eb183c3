//! The keys of a table that promise something and make no rule. Each is listed, so that nobody takes it for checked.

use serde_json::Value;

use crate::model::{Skipped, wording::among};

/// These promise nothing that a load could break.
const DESCRIPTIVE: &str = "id name physicalName physicalType businessName description dataGranularityDescription tags \
    examples authoritativeDefinitions customProperties classification criticalDataElement encryptedName partitioned \
    partitionKeyPosition primaryKeyPosition transformSourceObjects transformLogic transformDescription synonyms \
    deprecated context semanticType relationships";
const OF_TABLE: &str = "logicalType properties quality";
const OF_OBJECT: &str = "logicalType properties required";
const OF_COLUMN: &str = "logicalType required unique primaryKey quality";
const OPTIONS_OF_COLUMN: &str = "minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength \
    minItems maxItems uniqueItems pattern format";

/// `unique: false` and an empty list promise nothing.
fn promises(value: &Value) -> bool {
    !value.is_null() && *value != false && value.as_array().is_none_or(|items| !items.is_empty())
}

/// `column` is none for the table itself. `has_enums` says that the contract's version of the standard has `enum`.
pub fn keys(element: &Value, column: Option<&str>, has_enums: bool) -> Vec<Skipped> {
    let has_columns = !element["properties"].is_null() && element["logicalType"] != "array";
    let (known, options) = match column {
        None => (OF_TABLE, "required"),
        Some(_) if has_columns => (OF_OBJECT, "required"),
        Some(_) => (OF_COLUMN, OPTIONS_OF_COLUMN),
    };
    let is_known = |key: &str| {
        let is_enum = key == "enum" && has_enums && known == OF_COLUMN;
        among(key, known) || among(key, DESCRIPTIVE) || key == "logicalTypeOptions" || is_enum
    };
    let own = element.as_object().into_iter().flatten().filter(|(key, _)| !is_known(key));
    // `timezone: false` promises that there is none.
    let options =
        element["logicalTypeOptions"].as_object().into_iter().flatten().filter(|(key, _)| !among(key, options));
    let unchecked = own.chain(options).filter(|(key, value)| promises(value) || *key == "timezone");
    let note = |key| Skipped::new(column, format!("contract: {key} was not run: it is not checked in this place"));
    let mut skipped: Vec<Skipped> = unchecked.map(|(key, _)| note(key)).collect();
    for property in element["properties"].as_array().into_iter().flatten().filter(|_| has_columns) {
        let name = property["name"].as_str().map_or_else(|| property["name"].to_string(), str::to_owned);
        let path = column.map_or_else(|| name.clone(), |parent| format!("{parent}.{name}"));
        skipped.extend(keys(property, Some(&path), has_enums));
    }
    skipped
}
