//! Service levels: how fresh a load is promised to be, and how often one is to come.

use chrono::TimeDelta;

use super::{
    Breach, Contract, Failure, Period, Table,
    breach::{FREQUENCY, LATENCY},
    odcs::{Document, line_with},
};
use crate::model::{Kind, Skipped, Stamp, wording::among};

#[derive(Clone, Debug, PartialEq)]
pub struct ServiceLevel {
    /// [`LATENCY`], [`FREQUENCY`], or one that is not checked.
    pub property: String,
    /// None for one that is not checked.
    limit: Option<Period>,
    /// Each is a table, a column or `table.column`. With none, it is about every table.
    elements: Vec<String>,
}

/// A service level as it holds for one table.
#[derive(Clone, Debug, PartialEq)]
pub struct Promised {
    pub limit: Period,
    /// A column, perhaps with its table's name before it.
    pub element: Option<String>,
}

pub fn levels(document: &Document, text: &str) -> Result<Vec<ServiceLevel>, String> {
    let read = |level: &super::odcs::ServiceLevel| {
        let (written, value) = (level.property.as_str(), level.value.as_deref().unwrap_or(""));
        let line = || line_with(text, &["property", written]);
        let is_slip = |meant: &&str| strsim::damerau_levenshtein(written, meant) == 1;
        if let Some(meant) = [LATENCY, "freshness", FREQUENCY].into_iter().find(is_slip) {
            return Err(format!("unknown property {written:?} at line {}; try {meant:?}", line()));
        }
        let names = [(LATENCY, "latency freshness ly"), (FREQUENCY, "frequency fy")];
        let checked = names.into_iter().find(|names| among(written, names.1)).map(|names| names.0);
        let limit = checked.and_then(|_| Period::parse(value, level.unit.as_deref()));
        let is_first = || {
            let mut same =
                document.sla_properties.iter().flatten().filter(|other| {
                    names.iter().any(|names| among(written, names.1) && among(&other.property, names.1))
                });
            same.next().is_some_and(|first| std::ptr::eq(first, level))
        };
        if checked.is_some() && limit.is_none() && is_first() {
            return Err(format!(
                "the {written} {value:?} is not a duration, such as 4 with the unit d, at line {}",
                line()
            ));
        }
        let elements = level.element.as_ref().or(document.sla_default_element.as_ref());
        let elements = elements.into_iter().flat_map(|elements| elements.split(',')).map(str::trim);
        Ok(ServiceLevel {
            property: checked.unwrap_or(written).to_owned(),
            limit,
            elements: elements.filter(|element| !element.is_empty()).map(str::to_owned).collect(),
        })
    };
    document.sla_properties.iter().flatten().map(read).collect()
}

/// Whether an element is the table, or has one of its names before the column, as `db.orders.placed_at` does.
fn names(element: &str, table: &Table) -> bool {
    let is_table = |(at, _): (usize, &str)| table.is_called(&element[..at]);
    let is_second =
        element.rsplit('.').nth(1).is_some_and(|name| table.is_called(name)) && table.field(element).is_none();
    table.is_called(element) || element.match_indices('.').any(is_table) || is_second
}

impl Contract {
    /// Whether an element is of one table. Where it names none, it is of those that have its column.
    fn is_of(&self, element: &str, table: &Table) -> bool {
        if self.tables.iter().any(|table| names(element, table)) {
            return names(element, table);
        }
        let has_it = |table: &Table| table.field(element).is_some();
        let is_column = !element.contains('.');
        // A contract without a schema has one table, without a name.
        has_it(table) || table.name.is_empty() || (is_column && !self.tables.iter().any(has_it))
    }

    /// Gives each table the first latency and the first frequency that are about it, and lists the rest.
    pub(super) fn assign(&mut self, levels: &[ServiceLevel]) {
        for level in levels {
            let element_of = |table| level.elements.iter().find(|element| self.is_of(element, table)).cloned();
            let elements: Vec<Option<String>> = self.tables.iter().map(element_of).collect();
            let is_of_none = !level.elements.is_empty() && elements.iter().all(Option::is_none);
            for (table, element) in self.tables.iter_mut().zip(elements) {
                let promised = if level.property == LATENCY { &mut table.latency } else { &mut table.frequency };
                let why = match level.limit {
                    _ if is_of_none => format!("the contract has no element {}", level.elements.join(", ")),
                    _ if element.is_none() && !level.elements.is_empty() => continue,
                    None => "it is not one that semdrift checks".to_owned(),
                    Some(_) if promised.is_some() => "only a table's first is checked".to_owned(),
                    Some(limit) => {
                        *promised = Some(Promised { limit, element });
                        continue;
                    }
                };
                let reason = format!("contract: the service level {} was not run: {why}", level.property);
                table.skipped.push(Skipped::new(None, reason));
            }
        }
    }

    pub fn frequency_breach(&self, before: Stamp, stamp: Stamp) -> Option<Breach> {
        let (period, gap) = (self.table().frequency.as_ref()?.limit, stamp.time() - before.time());
        let limit = period.from(before.time());
        // Loads that are dated by the day cannot show a shorter gap, and times of day drift a little.
        let allowed = if stamp.is_whole_day() && before.is_whole_day() {
            limit.max(TimeDelta::days(1))
        } else {
            limit + limit / 10
        };
        (gap > allowed).then(|| Breach {
            rule: FREQUENCY.to_owned(),
            column: None,
            severity: Kind::RuleViolated.default_severity(),
            rows: None,
            failure: Failure::Frequency {
                gap_minutes: gap.num_minutes(),
                promised_minutes: period.rest.num_minutes(),
                promised_months: period.months,
                before,
            },
        })
    }
}
