//! Data contracts in the Open Data Contract Standard: what a feed was promised to be. No I/O.

mod breach;
mod compile;
mod date_format;
pub mod diff;
mod enforce;
pub mod evolution;
mod latency;
mod odcs;
mod pattern;
mod period;
mod relationship;
mod rule;
mod service;
pub mod sql;
mod unenforced;
mod versions;

use std::{collections::BTreeMap, sync::Arc};

pub use breach::{Breach, Failure, LATENCY};
pub use date_format::DateFormat;
pub use enforce::Enforcer;
pub use odcs::Logical;
pub use period::Period;
pub use relationship::{Relationship, Target};
pub use rule::{CellType, Operator, Rule, Test};
use service::Promised;
pub use versions::{Contracts, Publication};

use crate::model::{Skipped, suggestion, wording::list};

#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    /// A nested property's name is its dotted path.
    pub name: String,
    pub physical_name: Option<String>,
    pub logical: Option<Logical>,
    pub physical_type: Option<String>,
    pub format: Option<String>,
    pub is_personal: bool,
    pub description: Option<String>,
    /// Gross or net, currency and unit.
    pub meaning: BTreeMap<&'static str, String>,
    /// Legal basis and retention.
    pub terms: BTreeMap<&'static str, String>,
    /// Empty where the contract says that nobody reads it, and none where it does not say.
    pub consumers: Option<Vec<String>>,
}

impl Field {
    pub fn names(&self) -> impl Iterator<Item = &str> {
        [self.name.as_str()].into_iter().chain(self.physical_name.as_deref())
    }

    pub fn is_unread(&self) -> bool {
        self.consumers.as_ref().is_some_and(Vec::is_empty)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Table {
    pub id: Option<String>,
    pub name: String,
    pub physical_name: Option<String>,
    pub fields: Vec<Field>,
    pub rules: Vec<Rule>,
    pub relationships: Vec<Relationship>,
    /// The names of its properties by their ids, by which another contract may refer to them.
    pub names_by_id: BTreeMap<String, String>,
    pub latency: Option<Promised>,
    pub frequency: Option<Promised>,
    /// The rules that semdrift cannot run.
    pub skipped: Vec<Skipped>,
}

impl Table {
    pub fn is_called(&self, name: &str) -> bool {
        self.name == name || [&self.physical_name, &self.id].iter().any(|other| other.as_deref() == Some(name))
    }

    pub fn field(&self, name: &str) -> Option<&Field> {
        self.fields.iter().find(|field| field.names().any(|known| known == name))
    }

    /// Where a property stands among a load's columns, under either of its names.
    pub fn position<T: AsRef<str>>(&self, property: &str, columns: &[T]) -> Option<usize> {
        let find = |name: &str| columns.iter().position(|column| column.as_ref() == name);
        find(property).or_else(|| self.field(property)?.names().find_map(find))
    }
}

#[derive(Clone, Debug, Default)]
pub struct Contract {
    pub version: String,
    pub owner: Option<String>,
    pub notice_days: Option<i64>,
    /// A feed's contract has exactly one.
    pub tables: Vec<Table>,
    /// The whole document, for a machine that holds a load to it from afar.
    pub text: Arc<str>,
}

impl Contract {
    /// An error names its line and its cause.
    pub fn parse(text: &str) -> Result<Self, String> {
        Ok(Self { text: text.into(), ..compile::compile(text)? })
    }

    /// Keeps the one table that is about a feed: the one asked for, the only one, or its namesake.
    pub fn for_feed(mut self, feed: &str, asked: Option<&str>) -> Result<Self, String> {
        if self.tables.len() > 1 || asked.is_some() {
            let wanted = asked.unwrap_or(feed);
            let hint = suggestion(wanted, self.tables.iter().map(|table| table.name.as_str()));
            self.tables.retain(|table| table.name == wanted || table.physical_name.as_deref() == Some(wanted));
            if self.tables.is_empty() {
                return Err(format!(
                    "it has no table {wanted:?}; name one after the path, as in \"file.yaml#table\"{hint}"
                ));
            }
        }
        self.tables.resize_with(1, Table::default);
        Ok(self)
    }

    pub fn table(&self) -> &Table {
        &self.tables[0]
    }

    /// `amount is declared gross, in BRL; the owner is finance; it is read by billing`.
    pub fn promise<'a>(&self, mut columns: impl Iterator<Item = &'a str>) -> Option<String> {
        let field = columns.find_map(|name| self.table().field(name));
        let meaning = field.and_then(|field| {
            let part = |(name, text): (&&str, &String)| {
                if ["currency", "unit"].contains(name) { format!("in {text}") } else { text.clone() }
            };
            let declared = field.meaning.iter().map(part).collect::<Vec<_>>().join(", ");
            let described =
                || field.description.as_ref().map(|text| format!("{} is described as {:?}", field.name, text.trim()));
            Some(format!("{} is declared {declared}", field.name)).filter(|_| !declared.is_empty()).or_else(described)
        });
        let terms =
            field.into_iter().flat_map(|field| &field.terms).map(|(name, text)| format!("its {name} is {text}"));
        let readers = field.and_then(|field| field.consumers.as_ref()).map(|readers| match readers.as_slice() {
            [] => "nobody reads it".to_owned(),
            readers => format!("it is read by {}", list(readers, 6)),
        });
        let parts: Vec<String> = meaning
            .into_iter()
            .chain(terms)
            .chain(self.owner.iter().map(|owner| format!("the owner is {owner}")))
            .chain(readers)
            .collect();
        (!parts.is_empty()).then(|| parts.join("; "))
    }
}
