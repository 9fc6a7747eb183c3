//! A query log. It is gone through twice: for the views that it defines, and then for all that it reads.
//!
//! A log has many statements of few shapes. Each is cut into tokens, and only a new shape is parsed.

use std::sync::{Arc, LazyLock, PoisonError, RwLock};

use chrono::NaiveDate;
use hashbrown::{HashMap, HashSet};
use rayon::prelude::*;
use regex::bytes::{Regex, RegexBuilder};

use super::{
    catalog::Catalog,
    files::{DOES_NOT_PARSE, IS_OPAQUE, Script, learn_views, names_table, quotes_table},
    found::{Found, Sort, Source, Unparsed},
    lineage::Lineage,
    log_columns::{Entries, Entry},
    parsers,
    statement::{Dialect, Statement, parameters},
    usage::Uses,
};
use crate::{profile::Observer, sketch::hash};

/// Past this many queries, or statements that do not parse, the rest of a log are told as one.
const MOST_LISTED: usize = 10_000;
/// This bounds the memory for shapes. Once it is full, it starts again.
const MOST_SHAPES: usize = 50_000;
/// The same for the text of `CREATE` statements, and again for that of others which fill a table.
const MOST_DEFINING_BYTES: usize = 64 << 20;
/// PostgreSQL shows this in place of another user's query.
const HIDDEN: &str = "<insufficient privilege>";

static CREATES: LazyLock<Regex> = LazyLock::new(|| pattern(r"\bcreate\b.*\b(select|clone)\b|\brename\s+to\b"));
static FILLS: LazyLock<Regex> = LazyLock::new(|| pattern(r"\binto\b.*\b(from|using)\b"));

fn pattern(source: &str) -> Regex {
    RegexBuilder::new(source)
        .unicode(false)
        .case_insensitive(true)
        .dot_matches_new_line(true)
        .build()
        .expect("the pattern is valid")
}

/// The statements that may define a view or fill a table.
#[derive(Default)]
struct Definitions {
    scripts: Vec<Script>,
    seen: HashSet<u64>,
    bytes: [usize; 2],
}

impl Definitions {
    fn take(&mut self, entries: &[Entry<'_>]) {
        for &Entry { text, dialect, .. } in entries {
            let creates = CREATES.is_match(text.as_bytes());
            if !creates && !FILLS.is_match(text.as_bytes()) {
                continue;
            }
            // A daily insert differs only in its dates, but a number may be all that tells two views apart.
            let key: Vec<u8> = text.bytes().filter(|byte| creates || !byte.is_ascii_digit()).collect();
            let bytes = &mut self.bytes[usize::from(creates)];
            if *bytes < MOST_DEFINING_BYTES && self.seen.insert(hash(&key)) {
                *bytes += text.len();
                self.scripts.push(Script { text: text.to_owned(), dialect, target: None, is_test: false });
            }
        }
    }
}

/// What all statements of one shape do.
#[derive(Default)]
struct Shape {
    /// Its own filters, whose literals differ from run to run.
    filters: Uses,
    /// All the rest.
    reads: Uses,
    view: Option<String>,
    is_query: bool,
    is_opaque: bool,
    runs_literals: bool,
}

/// What one statement of a log comes to.
enum Outcome {
    /// With the hash of its shape. The source has only its own filters.
    Reads(Source, u64, Arc<Shape>),
    /// The log was taking queries down on this day. One with only definitions tells nothing of who reads.
    Covers(NaiveDate),
    Unparsed(u64, Unparsed),
}

struct Follower<'a> {
    log: &'a str,
    catalog: &'a Catalog,
    /// None for a shape that does not parse.
    shapes: RwLock<HashMap<u64, Option<Arc<Shape>>>>,
}

impl Follower<'_> {
    fn shape_of(&self, statement: &Statement) -> Option<Arc<Shape>> {
        if let Some(known) = self.shapes.read().unwrap_or_else(PoisonError::into_inner).get(&statement.shape) {
            return known.clone();
        }
        let shape = statement.parse().map(|trees| {
            let mut shape = Shape::default();
            for tree in trees {
                let lineage = Lineage::of(&tree, &statement.slots, self.catalog, false);
                shape.reads.add(&lineage.reads);
                shape.view = lineage.defines.filter(|_| lineage.is_view).map(|name| name.spelled());
                shape.is_query |= matches!(tree, sqlparser::ast::Statement::Query(_));
                shape.is_opaque |= lineage.is_opaque;
                shape.runs_literals |= lineage.runs_literals;
            }
            Arc::new(Shape { filters: shape.reads.take_own_filters(), ..shape })
        });
        let mut shapes = self.shapes.write().unwrap_or_else(PoisonError::into_inner);
        if shapes.len() >= MOST_SHAPES {
            shapes.clear();
        }
        shapes.insert(statement.shape, shape.clone());
        shape
    }

    /// An entry's statements, in the log's dialect or else in a second one.
    fn statements(&self, entry: &Entry<'_>) -> Vec<(Option<Arc<Shape>>, Statement)> {
        let parameters = if entry.detail.is_empty() { Vec::new() } else { parameters(entry.detail) };
        let read = |dialect| {
            let statements = Statement::split(entry.text, dialect, &parameters).into_iter();
            statements.map(|statement| (self.shape_of(&statement), statement)).collect::<Vec<_>>()
        };
        let is_whole = |statements: &Vec<(Option<_>, _)>| statements.iter().all(|statement| statement.0.is_some());
        let first = read(entry.dialect);
        let second = || read(if entry.text.contains('`') { Dialect::BigQuery } else { Dialect::Generic });
        (!is_whole(&first)).then(second).filter(is_whole).unwrap_or(first)
    }

    fn follow(&self, entry: &Entry<'_>) -> Vec<Outcome> {
        let day = entry.day();
        let (mut outcomes, at) = (Vec::new(), || format!("{}, row {}", self.log, entry.row));
        for (shape, statement) in self.statements(entry) {
            outcomes.extend(day.filter(|_| shape.as_ref().is_some_and(|shape| shape.is_query)).map(Outcome::Covers));
            let hides_reads =
                |shape: &Arc<Shape>| shape.is_opaque || (shape.runs_literals && quotes_table(&statement, self.catalog));
            if shape.as_ref().is_none_or(hides_reads) {
                let is_hidden = entry.text == HIDDEN;
                let names_table = is_hidden || names_table(&statement, entry.text, self.catalog);
                let why = match shape {
                    Some(_) => IS_OPAQUE,
                    None if is_hidden => "its text was hidden from the user who exported the log",
                    None => DOES_NOT_PARSE,
                };
                let unparsed = || {
                    Outcome::Unparsed(
                        statement.family,
                        Unparsed { at: at(), why: why.to_owned(), times: 1, names_table },
                    )
                };
                outcomes.extend((names_table || shape.is_none()).then(unparsed));
            }
            let Some(shape) = shape.filter(|shape| !shape.reads.0.is_empty()) else { continue };
            let mut uses = shape.filters.clone();
            uses.bind(&statement.literals);
            let owner = Some(entry.user.trim().to_owned()).filter(|user| !user.is_empty());
            let by = owner.as_ref().map(|user| format!(" by {user}")).unwrap_or_default();
            let (name, sort) = match &shape.view {
                Some(view) => (view.clone(), Sort::View),
                None => (format!("query {:010x}{by}", statement.family >> 24), Sort::Query),
            };
            let is_undated = day.is_none() || sort == Sort::View;
            let source = Source { name, sort, owner, at: Some(at()), last_read: day, is_undated, uses };
            outcomes.push(Outcome::Reads(source, statement.shape, shape));
        }
        outcomes
    }
}

#[derive(Default)]
struct Tally {
    found: Found,
    sources: HashMap<String, usize>,
    /// The shapes whose reads each source has been given.
    shapes: HashSet<(usize, u64)>,
    unparsed: HashMap<(u64, bool), usize>,
}

impl Tally {
    fn add(&mut self, outcome: Outcome, log: &str) {
        match outcome {
            Outcome::Covers(day) => {
                let (first, last) = self.found.days.unwrap_or((day, day));
                self.found.days = Some((first.min(day), last.max(day)));
            }
            Outcome::Reads(mut source, hash, shape) => {
                if self.sources.len() >= MOST_LISTED && !self.sources.contains_key(&source.name) {
                    (source.name, source.sort, source.owner) = (format!("other queries in {log}"), Sort::Query, None);
                }
                let sources = &mut self.found.sources;
                let at = *self.sources.entry_ref(&source.name).or_insert(sources.len());
                match sources.get_mut(at) {
                    Some(known) => known.add(source),
                    None => sources.push(source),
                }
                if self.shapes.len() >= MOST_SHAPES {
                    self.shapes.clear();
                }
                if self.shapes.insert((at, hash)) {
                    sources[at].uses.add(&shape.reads);
                }
            }
            Outcome::Unparsed(family, mut unparsed) => {
                let mut key = (family, unparsed.names_table);
                if self.unparsed.len() >= MOST_LISTED && !self.unparsed.contains_key(&key) {
                    (key.0, unparsed.at) = (0, format!("{} and on", unparsed.at));
                }
                match self.unparsed.get(&key) {
                    Some(&at) => self.found.unparsed[at].times += 1,
                    None => {
                        self.unparsed.insert(key, self.found.unparsed.len());
                        self.found.unparsed.push(unparsed);
                    }
                }
            }
        }
    }
}

/// `read` shows each row of the log to an observer, from the first on. Its views are added to the catalog.
pub fn read_log(
    log: &str,
    catalog: &mut Catalog,
    read: impl Fn(&mut dyn Observer) -> Result<(), String>,
) -> Result<Found, String> {
    let (parsers, mut definitions) = (parsers()?, Definitions::default());
    let mut entries = Entries::new(|entries: &[Entry<'_>]| definitions.take(entries));
    read(&mut entries)?;
    if !entries.is_a_log() {
        return Err(format!(
            "{log} is no query log: it has no column `query` or `query_text`, and is not PostgreSQL's csvlog; a file of SQL must end in .sql"
        ));
    }
    let (malformed, mut tally) = (entries.malformed, Tally::default());
    tally.found.views = parsers.install(|| learn_views(catalog, &Vec::from_iter(&definitions.scripts)));
    drop(definitions);
    let follower = Follower { log, catalog, shapes: RwLock::default() };
    read(&mut Entries::new(|entries: &[Entry<'_>]| {
        let outcomes: Vec<_> = parsers.install(|| entries.par_iter().map(|entry| follower.follow(entry)).collect());
        outcomes.into_iter().flatten().for_each(|outcome| tally.add(outcome, log));
    }))?;
    let why = "it is in a row with too few or too many cells, or an unclosed quote".to_owned();
    tally.found.unparsed.extend((malformed > 0).then(|| Unparsed {
        at: log.to_owned(),
        why,
        times: malformed,
        names_table: true,
    }));
    Ok(tally.found)
}
