//! What the names in one part of a statement stand for.

use std::sync::Arc;

use crate::readers::{
    catalog::{Relation, Value, column_key},
    usage::Uses,
};

/// A load nests no deeper than 64 levels, and a few qualifiers may stand before those.
const LONGEST_PATH: usize = 70;

#[derive(Default)]
pub struct Scope<'a> {
    pub outer: Option<&'a Scope<'a>>,
    pub ctes: Vec<(String, Arc<Relation>)>,
    /// The tables of a `FROM`, each under its alias or else its own name, in lower case.
    pub sources: Vec<(String, Arc<Relation>)>,
    /// The columns of the select list so far, to which several dialects let a later clause refer.
    pub selected: Vec<(String, Value)>,
    /// What decides the rows so far.
    pub rows: Uses,
}

/// The columns that a path may be: `a.b` is a flattened field, or else a field of the column `a`.
fn column_in<'a>(columns: impl Iterator<Item = &'a (String, Value)> + Clone, path: &[&str]) -> Option<Value> {
    (1..=path.len()).rev().find_map(|parts| {
        let key = column_key(&path[..parts].join("."));
        let mut found = columns.clone().filter(|column| column.0 == key).map(|column| &column.1);
        let mut value = found.next()?.clone();
        found.for_each(|other| value.add(other));
        Some(if parts == path.len() { value } else { Value::computed_from(value.uses) })
    })
}

impl<'a> Scope<'a> {
    pub fn within(outer: &'a Scope<'a>) -> Self {
        Self { outer: Some(outer), ..Self::default() }
    }

    fn chain(&self) -> impl Iterator<Item = &Scope<'_>> {
        std::iter::successors(Some(self), |scope| scope.outer)
    }

    pub fn cte(&self, name: &str) -> Option<&Arc<Relation>> {
        self.chain().find_map(|scope| scope.ctes.iter().rfind(|cte| cte.0 == name)).map(|cte| &cte.1)
    }

    fn own_source(&self, alias: &str) -> Option<&Arc<Relation>> {
        let alias = alias.rsplit('.').next().unwrap_or(alias).to_lowercase();
        self.sources.iter().find(|source| source.0 == alias).map(|source| &source.1)
    }

    pub fn source(&self, alias: &str) -> Option<&Arc<Relation>> {
        self.chain().find_map(|scope| scope.own_source(alias))
    }

    /// What `*` stands for.
    pub fn all(&self) -> Relation {
        Relation {
            columns: self.sources.iter().flat_map(|source| source.1.columns.iter().cloned()).collect(),
            rows: self.rows.clone(),
            is_open: self.sources.iter().any(|source| source.1.is_open),
        }
    }

    fn own_column(&self, path: &[&str]) -> Option<Value> {
        let qualified = || {
            let (at, source) = (1..path.len()).rev().find_map(|at| Some((at, self.own_source(path[at - 1])?)))?;
            Some(column_in(source.columns.iter(), &path[at..]).unwrap_or_default())
        };
        let whole_row = || self.own_source(path.last()?).map(|source| Value::computed_from(source.uses()));
        qualified()
            .or_else(|| column_in(self.sources.iter().flat_map(|source| &source.1.columns), path))
            .or_else(|| column_in(self.selected.iter(), path))
            .or_else(whole_row)
    }

    /// A name with any qualifiers. It has no uses where it is not the feed's.
    pub fn column(&self, path: &[&str]) -> Value {
        let mut scopes = self.chain().filter(|_| path.len() <= LONGEST_PATH).enumerate();
        let (depth, mut value) =
            scopes.find_map(|(depth, scope)| Some((depth, scope.own_column(path)?))).unwrap_or_default();
        value.uses.0.values_mut().for_each(|usage| usage.is_named = true);
        // A nearer table, whose columns are not known, may have the name too.
        if path.len() == 1 && self.chain().take(depth).flat_map(|scope| &scope.sources).any(|source| source.1.is_open) {
            value.uses.0.values_mut().for_each(|usage| usage.is_guessed = true);
            return super::expressions::made_of(value);
        }
        value
    }
}
