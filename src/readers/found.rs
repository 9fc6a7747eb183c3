//! What is kept of a source of queries. It has names, places and the literals of filters, and no other text.

use std::collections::BTreeMap;

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

use super::{
    catalog::{Name, Relation},
    usage::Uses,
};

/// A query that runs with ever new literals, as one that looks up ids or fills a table each day does, keeps about this many for a column.
pub const MOST_LITERALS: usize = 500;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sort {
    File,
    Model,
    Test,
    View,
    Query,
    Exposure,
}

impl std::fmt::Display for Sort {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(["file", "model", "test", "view", "query", "exposure"][*self as usize])
    }
}

/// A file, a dbt node or a logged query that reads the feed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Source {
    pub name: String,
    pub sort: Sort,
    pub owner: Option<String>,
    /// Where its text can be found.
    pub at: Option<String>,
    pub last_read: Option<NaiveDate>,
    /// It may have run on a day that no log tells.
    pub is_undated: bool,
    pub uses: Uses,
}

impl Source {
    pub fn undated(name: &str, sort: Sort, owner: Option<String>, at: Option<String>, uses: Uses) -> Self {
        Self { name: name.to_owned(), sort, owner, at, last_read: None, is_undated: true, uses }
    }

    /// Takes in another run of the same query.
    pub fn add(&mut self, mut other: Self) {
        other.uses.bound_by(&self.uses, MOST_LITERALS);
        self.uses.add(&other.uses);
        self.is_undated |= other.is_undated;
        if other.last_read > self.last_read {
            (self.last_read, self.at) = (other.last_read, other.at);
        }
    }
}

/// A statement of which it is not known what it reads.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Unparsed {
    /// Where it can be found; in a log, the first of those like it.
    pub at: String,
    pub why: String,
    pub times: u64,
    /// It names the feed's table, or a view of it.
    pub names_table: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Found {
    pub(super) sources: Vec<Source>,
    pub(super) unparsed: Vec<Unparsed>,
    /// The views of the feed that it defines.
    pub(super) views: Vec<(Name, Relation)>,
    /// The days of a log's first and last statement.
    pub(super) days: Option<(NaiveDate, NaiveDate)>,
}

impl Found {
    pub fn defines_views(&self) -> bool {
        !self.views.is_empty()
    }
}

/// All that is known of a feed's readers.
#[derive(Default)]
pub struct Readership {
    pub(super) sources: BTreeMap<(Sort, String), Source>,
    pub(super) unparsed: Vec<Unparsed>,
    pub(super) logged_days: Vec<(NaiveDate, NaiveDate)>,
    /// Why some files could not be read.
    pub errors: Vec<String>,
}

impl Readership {
    pub fn add(&mut self, found: Found) {
        for source in found.sources {
            match self.sources.get_mut(&(source.sort, source.name.clone())) {
                Some(known) => known.add(source),
                None => drop(self.sources.insert((source.sort, source.name.clone()), source)),
            }
        }
        self.unparsed.extend(found.unparsed);
        self.logged_days.extend(found.days);
    }

    /// How many statements name the table, and were not understood.
    pub(super) fn unparsed_of_table(&self) -> u64 {
        self.unparsed.iter().filter(|statement| statement.names_table).map(|statement| statement.times).sum()
    }
}
