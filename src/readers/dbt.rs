//! The parts of dbt's `manifest.json` that say who reads what.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::{
    catalog::{Catalog, Name, mentions},
    files::{Named, Script},
    found::{Sort, Source, Unparsed},
    statement::Dialect,
    usage::Uses,
};
use crate::model::wording::among;

/// The sorts of node that have a query.
const QUERIES: &str = "model snapshot test analysis operation";

#[derive(Default, Deserialize)]
#[serde(default)]
struct Dependencies {
    nodes: Vec<String>,
}

/// A model, a test, a source, an exposure or a group.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Node {
    name: String,
    resource_type: String,
    relation_name: Option<String>,
    database: Option<String>,
    schema: Option<String>,
    alias: Option<String>,
    identifier: Option<String>,
    language: Option<String>,
    #[serde(alias = "compiled_sql")]
    compiled_code: Option<String>,
    #[serde(alias = "raw_sql")]
    raw_code: Option<String>,
    original_file_path: Option<String>,
    url: Option<String>,
    depends_on: Dependencies,
    group: Option<String>,
    owner: Value,
    meta: Value,
    #[serde(skip)]
    is_read: bool,
}

#[derive(Deserialize)]
pub struct Manifest {
    #[serde(default)]
    metadata: Value,
    nodes: BTreeMap<String, Node>,
    #[serde(default)]
    sources: BTreeMap<String, Node>,
    #[serde(default)]
    exposures: BTreeMap<String, Node>,
    #[serde(default)]
    groups: BTreeMap<String, Node>,
}

/// `Finance <finance@example.com>`. An owner is some text, or a name with one address or several.
fn spelled_owner(owner: &Value) -> Option<String> {
    let emails = owner["email"].as_array().map_or(std::slice::from_ref(&owner["email"]), Vec::as_slice);
    let emails = emails.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(", ");
    match owner.as_str().or(owner["name"].as_str()) {
        Some(name) if !emails.is_empty() => Some(format!("{name} <{emails}>")),
        name => name.map(str::to_owned).or(Some(emails).filter(|emails| !emails.is_empty())),
    }
}

impl Node {
    fn table(&self) -> Name {
        let own = self.alias.as_ref().or(self.identifier.as_ref()).unwrap_or(&self.name);
        match &self.relation_name {
            Some(whole) => Name::of([whole.as_str()]),
            None => Name::of(self.database.iter().chain(&self.schema).chain([own]).map(String::as_str)),
        }
    }

    fn place(&self, manifest: &str) -> String {
        format!("{} in {manifest}", self.name)
    }
}

impl Manifest {
    /// An error never quotes the file.
    pub fn parse(text: &str) -> Result<Self, String> {
        serde_json::from_str(text).map_err(|error| {
            format!("it is not a whole dbt manifest, at line {}, column {}", error.line(), error.column())
        })
    }

    fn dialect(&self) -> Dialect {
        match self.metadata["adapter_type"].as_str().unwrap_or("") {
            "snowflake" => Dialect::Snowflake,
            "bigquery" => Dialect::BigQuery,
            "duckdb" => Dialect::DuckDb,
            "redshift" => Dialect::Redshift,
            "databricks" | "spark" => Dialect::Databricks,
            "sqlserver" | "fabric" | "synapse" => Dialect::SqlServer,
            _ => Dialect::Postgres,
        }
    }

    /// The compiled SQL of each node that has some.
    pub(super) fn take_scripts(&mut self, manifest: &str) -> Vec<Named> {
        let (dialect, groups) = (self.dialect(), &self.groups);
        let script = |node: &mut Node| {
            let text = node.compiled_code.take().filter(|_| node.language.as_deref() != Some("python"))?;
            node.is_read = true;
            let is_test = node.resource_type == "test";
            let target = among(&node.resource_type, "model snapshot").then(|| node.table());
            let group = groups.values().find(|group| Some(&group.name) == node.group.as_ref());
            let owner = spelled_owner(&node.meta["owner"]).or_else(|| spelled_owner(&group?.owner));
            let sort = if is_test { Sort::Test } else { Sort::Model };
            let source = Source::undated(&node.name, sort, owner, node.original_file_path.clone(), Uses::default());
            Some(Named { script: Script { text, dialect, target, is_test }, source, place: node.place(manifest) })
        };
        self.nodes.values_mut().filter_map(script).collect()
    }

    /// What reading all of a node's parents does.
    fn uses_of_parents(&self, node: &Node, catalog: &Catalog) -> Uses {
        let parents = node.depends_on.nodes.iter().filter_map(|id| self.nodes.get(id).or(self.sources.get(id)));
        let mut uses = Uses::default();
        parents.filter_map(|parent| catalog.find(&parent.table())).for_each(|table| uses.add(&table.uses()));
        uses
    }

    /// An exposure has no SQL, so it is taken to read all that it depends on.
    pub(super) fn exposures(&self, catalog: &Catalog) -> Vec<Source> {
        let source = |node: &Node| {
            let at = node.url.clone().or(node.original_file_path.clone());
            Source::undated(
                &node.name,
                Sort::Exposure,
                spelled_owner(&node.owner),
                at,
                self.uses_of_parents(node, catalog),
            )
        };
        self.exposures.values().map(source).collect()
    }

    pub(super) fn uncompiled(&self, manifest: &str, catalog: &Catalog) -> Vec<Unparsed> {
        let unparsed = |node: &Node| Unparsed {
            at: node.place(manifest),
            why: match node.language.as_deref() {
                Some("python") => "it is a Python model",
                _ => "it has no compiled SQL; run `dbt compile`",
            }
            .to_owned(),
            times: 1,
            names_table: !self.uses_of_parents(node, catalog).0.is_empty()
                || node.raw_code.as_ref().is_some_and(|code| mentions(code, &catalog.names)),
        };
        self.nodes.values().filter(|node| !node.is_read && among(&node.resource_type, QUERIES)).map(unparsed).collect()
    }
}
