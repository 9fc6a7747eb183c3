//! Drafting a contract from what is normal today.

use serde_json::{Map, Value, json};

use super::{StoredFeed, normal::Normal};
use crate::{
    config::Feed,
    model::{ColumnType, Error, Result, Role},
    profile::{Column, Profile, Withheld, personal::is_mask},
    reference::LearnedColumn,
};

/// A longer list is not worth promising.
const MOST_CODES: usize = 200;

impl StoredFeed<'_> {
    /// The draft for an instance, by default the one that was approved last; none before an approval.
    pub fn draft_contract(&self, instance: Option<&str>, only_types_and_codes: bool) -> Result<Option<String>> {
        let approved_last = self.ledger.baselines.last().map(|baseline| baseline.instance.as_str());
        let normal = self.normal(instance.or(approved_last).unwrap_or(""))?;
        normal.map(|normal| draft(self.feed, &normal, only_types_and_codes)).transpose()
    }
}

/// Only a type that every cell of every load fits is promised.
fn logical_type(column: &LearnedColumn, loads: &[(&Profile, &Column)]) -> Option<String> {
    let in_json = || loads.iter().filter(|(profile, _)| profile.source.is_json()).map(|load| load.1);
    let is_all_text = |column: &Column| column.stored_as_text == Some(column.filled_as(ColumnType::String));
    let is_list = |column: &Column| {
        column.tally.forms.iter().all(|(form, _)| form.ends_with(']'))
            && column.values.iter().all(|v| v.0.starts_with('['))
    };
    let fits =
        loads.iter().all(|(_, cells)| cells.tally.classes.fitting(column.column_type) == cells.tally.classes.filled());
    match column.column_type {
        ColumnType::Empty => None,
        ColumnType::String if in_json().next().is_some() && in_json().all(is_list) => Some("array".to_owned()),
        ColumnType::String => in_json().all(is_all_text).then(|| "string".to_owned()),
        _ if in_json().any(|cells| cells.quoted().is_some_and(|quoted| quoted > 0)) => {
            in_json().all(is_all_text).then(|| "string".to_owned())
        }
        other => fits.then(|| other.to_string()),
    }
}

/// With `only_types_and_codes`, it leaves out what a stream's single record should not be refused for.
fn draft(feed: &Feed, normal: &Normal, only_types_and_codes: bool) -> Result<String> {
    let property = |column: &LearnedColumn| {
        let loads: Vec<(&Profile, &Column)> = normal
            .profiles
            .iter()
            .filter_map(|profile| Some((profile.as_ref(), profile.column(&column.name)?)))
            .collect();
        let logical = logical_type(column, &loads);
        let codes = column
            .codes
            .as_ref()
            .filter(|codes| (1..=MOST_CODES).contains(&codes.len()) && !codes.iter().any(|code| is_mask(code)));
        let codes = codes.filter(|_| {
            column.column_type == ColumnType::String || (logical.is_some() && column.column_type != ColumnType::Boolean)
        });
        let is_unique = normal.learned.key == [column.name.clone()]
            && normal.profiles.iter().all(|profile| profile.facts.repeated_keys == 0);
        let is_size = column.role == Role::Measure
            && matches!(logical.as_deref(), Some("integer" | "number"))
            && column.min.is_some_and(|min| min >= 0.0);
        let is_full = !only_types_and_codes;
        let members = [
            ("name", Some(json!(column.name))),
            ("logicalType", logical.map(Value::from)),
            ("required", (is_full && !column.nullable).then_some(json!(true))),
            ("unique", (is_full && is_unique).then_some(json!(true))),
            ("classification", (column.withheld == Some(Withheld::Personal)).then(|| json!("personal"))),
            ("logicalTypeOptions", (is_full && is_size).then(|| json!({"minimum": 0}))),
            (
                "quality",
                codes.map(
                    |codes| json!([{"metric": "invalidValues", "mustBe": 0, "arguments": {"validValues": codes}}]),
                ),
            ),
        ];
        members.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))).collect::<Map<_, _>>()
    };
    let contract = json!({
        "apiVersion": "v3.1.0",
        "kind": "DataContract",
        "id": format!("{}.{}", feed.vendor.id, feed.name),
        "name": feed.name,
        "version": "1.0.0",
        "status": "draft",
        "description": {"purpose": "Drafted from the approved baseline. Read it before you hold anyone to it."},
        "schema": [{"name": feed.name, "logicalType": "object", "properties": normal.learned.columns.iter().map(property).collect::<Vec<_>>()}],
        "customProperties": [{"property": "vendor", "value": feed.vendor.name}, {"property": "noticeDays", "value": feed.vendor.notice_days}],
    });
    let yaml = crate::render::yaml::document(&contract);
    crate::contract::Contract::parse(&yaml)
        .map(|_| yaml)
        .map_err(|cause| Error::invalid(format!("cannot draft a contract: {cause}")))
}
