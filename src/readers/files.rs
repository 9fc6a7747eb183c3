//! SQL files and dbt projects. They may define views for one another, so they are read together.

use std::{collections::BTreeSet, sync::LazyLock};

use rayon::prelude::*;
use regex::Regex;

use super::{
    catalog::{Catalog, Name, Relation, mentions},
    dbt::Manifest,
    found::{Found, Sort, Source, Unparsed},
    lineage::Lineage,
    parsers,
    statement::{Dialect, Statement},
    usage::Uses,
};

pub const DOES_NOT_PARSE: &str = "it does not parse";
pub const IS_OPAQUE: &str = "it may read the table in a way that is not followed, such as in a function's body";
const IS_TEMPLATE: &str = "it is a template; give the compiled SQL, such as dbt's target/manifest.json";
/// Views are followed through this many layers, which also ends a cycle.
const MOST_LAYERS: usize = 200;

/// What psql, sqlcmd and SQL*Plus keep from the server, and what stands in its place. Lines keep their numbers.
static CLIENT_COMMANDS: LazyLock<[(Regex, &str); 3]> = LazyLock::new(|| {
    [
        (r"(?mi)^[ \t]*\\(copy\b.*)$", ";$1;"),
        (r"(?mi)^[ \t]*(\\[a-z].*|go|/)[ \t\r]*$", ";"),
        (r"([\s=(,]):'(\w+)'", "$1:$2"),
    ]
    .map(|(pattern, instead)| (Regex::new(pattern).expect("the pattern is valid"), instead))
});

fn without_client_commands(text: &str) -> String {
    CLIENT_COMMANDS
        .iter()
        .fold(text.to_owned(), |text, (command, instead)| command.replace_all(&text, *instead).into_owned())
}

/// Some SQL text.
pub struct Script {
    pub text: String,
    /// The one to try first.
    pub dialect: Dialect,
    /// The table that a dbt model's query becomes.
    pub target: Option<Name>,
    pub is_test: bool,
}

impl Script {
    /// Its statements in the dialect in which the most of them parse, each with what it does.
    fn follow(&self, catalog: &Catalog) -> Vec<(Statement, Option<Vec<Lineage>>)> {
        let mut best: Option<(usize, Vec<_>)> = None;
        let dialects =
            [self.dialect].into_iter().chain(Dialect::ALL.into_iter().filter(|other| *other != self.dialect));
        // A lone `/` may also be a division, so the text is tried as it stands too.
        let cleaned = without_client_commands(&self.text);
        let texts = [&*cleaned].into_iter().chain((cleaned != self.text).then_some(&*self.text));
        for (text, dialect) in texts.flat_map(|text| dialects.clone().map(move |dialect| (text, dialect))) {
            let parsed = |statement: Statement| (statement.parse(), statement);
            let statements: Vec<_> = Statement::split(text, dialect, &[]).into_iter().map(parsed).collect();
            let sound = statements.iter().filter(|statement| statement.0.is_some()).count();
            let is_whole = sound == statements.len();
            if is_whole || best.as_ref().is_none_or(|best| sound > best.0) {
                best = Some((sound, statements));
            }
            if is_whole {
                break;
            }
        }
        let followed = |(trees, statement): (Option<Vec<sqlparser::ast::Statement>>, Statement)| {
            let lineage = |tree| {
                let mut lineage = Lineage::of(&tree, &statement.slots, catalog, self.is_test);
                lineage.reads.bind(&statement.literals);
                lineage.result.for_each_uses(|uses| uses.bind(&statement.literals));
                Lineage { defines: lineage.defines.or(self.target.clone()), ..lineage }
            };
            let lineages = trees.map(|trees| trees.into_iter().map(lineage).collect());
            (statement, lineages)
        };
        best.into_iter().flat_map(|best| best.1).map(followed).collect()
    }
}

/// Adds the views of the feed that some scripts define to the catalog, in whatever order they come. Gives those views.
pub fn learn_views(catalog: &mut Catalog, scripts: &[&Script]) -> Vec<(Name, Relation)> {
    let (mut changed, mut learned) = (catalog.names.clone(), BTreeSet::new());
    for _ in 0..MOST_LAYERS {
        let due = scripts.par_iter().filter(|script| !changed.is_empty() && mentions(&script.text, &changed));
        let lineages =
            due.flat_map_iter(|script| script.follow(catalog)).filter_map(|followed| followed.1).flatten_iter();
        let defined: Vec<(Name, Relation)> =
            lineages.filter_map(|lineage| Some((lineage.defines?, lineage.result))).collect();
        let new: Vec<Name> =
            defined.into_iter().filter(|(name, relation)| catalog.define(name, relation)).map(|new| new.0).collect();
        changed = new.iter().map(|name| name.last().to_owned()).collect();
        learned.extend(new);
    }
    learned
        .into_iter()
        .filter_map(|name| Some((catalog.definition(&name)?.clone(), name)))
        .map(|(relation, name)| (name, relation))
        .collect()
}

/// Whether a statement that was not understood names the feed's table or a view of it. `text` is all of its script.
pub fn names_table(statement: &Statement, text: &str, catalog: &Catalog) -> bool {
    mentions(&if statement.is_broken { text.to_owned() } else { statement.words() }, &catalog.names)
}

/// The same for its literals alone.
pub fn quotes_table(statement: &Statement, catalog: &Catalog) -> bool {
    statement.literals.iter().flatten().any(|literal| mentions(literal, &catalog.names))
}

/// A script, and the reader that it is.
pub struct Named {
    pub script: Script,
    pub source: Source,
    /// Its file, or its node in a manifest.
    pub place: String,
}

impl Named {
    fn read(&self, catalog: &Catalog) -> (Source, Vec<Unparsed>) {
        let (mut uses, mut unparsed) = (Uses::default(), Vec::new());
        for (statement, lineages) in self.script.follow(catalog) {
            lineages.iter().flatten().for_each(|lineage| uses.add(&lineage.reads));
            let names_table = || names_table(&statement, &self.script.text, catalog);
            let hides_reads = |lineage: &Lineage| {
                (lineage.is_opaque && names_table()) || (lineage.runs_literals && quotes_table(&statement, catalog))
            };
            let why = match &lineages {
                None if self.script.text.contains("{{") => IS_TEMPLATE,
                None => DOES_NOT_PARSE,
                Some(lineages) if lineages.iter().any(hides_reads) => IS_OPAQUE,
                Some(_) => continue,
            };
            let at = format!("{}, line {}", self.place, statement.line);
            unparsed.push(Unparsed { at, why: why.to_owned(), times: 1, names_table: names_table() });
        }
        (Source { uses, ..self.source.clone() }, unparsed)
    }
}

#[derive(Default)]
pub struct Files {
    scripts: Vec<Named>,
    manifests: Vec<(String, Manifest)>,
}

impl Files {
    pub fn add_sql(&mut self, name: &str, text: String) {
        // Only BigQuery's dialect takes `"COMP"` for a literal, and its backticks give it away.
        let dialect = if text.contains('`') { Dialect::BigQuery } else { Dialect::Postgres };
        let source = Source::undated(name, Sort::File, None, None, Uses::default());
        self.scripts.push(Named {
            script: Script { text, dialect, target: None, is_test: false },
            source,
            place: name.to_owned(),
        });
    }

    pub fn add_manifest(&mut self, name: &str, mut manifest: Manifest) {
        self.scripts.extend(manifest.take_scripts(name));
        self.manifests.push((name.to_owned(), manifest));
    }

    pub fn read(&self, catalog: &mut Catalog) -> Result<Found, String> {
        Ok(parsers()?.install(|| {
            let views = learn_views(catalog, &self.scripts.iter().map(|named| &named.script).collect::<Vec<_>>());
            let (mut sources, unparsed): (Vec<Source>, Vec<Vec<Unparsed>>) =
                self.scripts.par_iter().map(|named| named.read(catalog)).unzip();
            let mut unparsed = unparsed.concat();
            for (name, manifest) in &self.manifests {
                sources.extend(manifest.exposures(catalog));
                unparsed.extend(manifest.uncompiled(name, catalog));
            }
            sources.retain(|source| !source.uses.0.is_empty());
            Found { sources, unparsed, views, days: None }
        }))
    }
}
