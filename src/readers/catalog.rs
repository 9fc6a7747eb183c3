//! The feed's table, and the views, models and tables that are made from it.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Bound,
    sync::Arc,
};

use serde::{Deserialize, Serialize};

use super::{
    found::MOST_LITERALS,
    usage::{Literal, Usage, Uses},
};
use crate::model::wording::bare;

/// A feed's column whose values an expression hands on, so that comparing the one is comparing the other.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Carried {
    pub column: String,
    pub ignores_case: bool,
    pub form: Form,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Form {
    Whole,
    Part,
    /// The expression makes something of it, so which of its values a comparison names is not known.
    Other,
}

/// What an expression, or a column of a query, is made of.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Value {
    /// Whoever reads it does all of this.
    pub uses: Uses,
    pub carried: BTreeSet<Carried>,
    /// The constants that it may be. They belong to no column of the feed, so they are never stored.
    #[serde(skip)]
    pub literals: BTreeSet<Literal>,
}

impl Value {
    /// Makes it either itself or the other.
    pub fn add(&mut self, other: &Self) {
        self.uses.add(&other.uses);
        self.carried.extend(other.carried.iter().cloned());
        self.literals.extend(other.literals.iter().cloned());
    }

    pub fn computed_from(uses: Uses) -> Self {
        Self { uses, ..Self::default() }
    }
}

/// A table, a view or a query's result.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Relation {
    /// Each under its [`column_key`].
    pub columns: Vec<(String, Value)>,
    /// What decides which rows it has.
    pub rows: Uses,
    /// It has more columns, which are not known.
    pub is_open: bool,
}

impl Relation {
    pub fn unknown() -> Self {
        Self { is_open: true, ..Self::default() }
    }

    /// What reading all of it does.
    pub fn uses(&self) -> Uses {
        let mut uses = self.rows.clone();
        self.columns.iter().for_each(|(_, value)| uses.add(&value.uses));
        uses
    }

    pub fn add_by_name(&mut self, other: &Self) {
        let mut positions: hashbrown::HashMap<String, usize> =
            self.columns.iter().map(|known| known.0.clone()).zip(0..).collect();
        for (name, value) in &other.columns {
            match positions.get(name) {
                Some(&at) => self.columns[at].1.add(value),
                None => {
                    positions.insert(name.clone(), self.columns.len());
                    self.columns.push((name.clone(), value.clone()));
                }
            }
        }
        self.rows.add(&other.rows);
        self.is_open |= other.is_open;
    }

    pub fn for_each_uses(&mut self, mut change: impl FnMut(&mut Uses)) {
        self.columns.iter_mut().for_each(|(_, value)| change(&mut value.uses));
        change(&mut self.rows);
    }
}

/// Loaders turn `Reg Type` into `reg_type`, so only the letters and digits of a column's name count.
pub fn column_key(name: &str) -> String {
    Some(bare(name)).filter(|key| !key.is_empty()).unwrap_or_else(|| name.to_owned())
}

/// A table's name in lower case, with its schema and database where they are given.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Name(Vec<String>);

impl Name {
    /// BigQuery puts a whole path between one pair of quotes.
    pub fn of<'a>(parts: impl IntoIterator<Item = &'a str>) -> Self {
        let plain = |part: &str| part.trim().trim_matches(['"', '`', '[', ']']).to_lowercase();
        Self(parts.into_iter().flat_map(|part| part.split('.')).map(plain).collect())
    }

    pub fn last(&self) -> &str {
        self.0.last().map_or("", String::as_str)
    }

    pub fn is_qualified(&self) -> bool {
        self.0.len() > 1
    }

    /// The table of this name in the same schema.
    pub fn beside(&self, other: &Self) -> Self {
        Self([&self.0[..self.0.len().saturating_sub(other.0.len())], &other.0].concat())
    }

    /// The search path is not known, so what one of them leaves out may be anything.
    fn may_be_beside(&self, other: &Self) -> bool {
        self.0.iter().rev().zip(other.0.iter().rev()).skip(1).all(|(a, b)| a == b || a.is_empty() || b.is_empty())
    }

    /// dbt's name for a model that it is building is taken for the model's.
    pub fn spelled(&self) -> String {
        self.0[self.0.len().saturating_sub(2)..].join(".").trim_end_matches("__dbt_tmp").to_owned()
    }
}

/// Whether some text has one of some names as a whole word.
pub fn mentions(text: &str, names: &BTreeSet<String>) -> bool {
    let (text, ends_word) = (text.to_lowercase(), |c: char| !c.is_alphanumeric() && c != '_');
    text.split(ends_word).any(|word| names.contains(word))
        || names.iter().any(|name| name.contains(ends_word) && text.contains(name.as_str()))
}

#[derive(Serialize)]
pub struct Catalog {
    tables: Vec<Name>,
    /// The feed's columns whose values may be kept.
    kept: BTreeSet<String>,
    /// By the last part of their names. The feed's table is among them.
    relations: BTreeMap<String, Vec<(Name, Arc<Relation>)>>,
    #[serde(skip)]
    pub(super) names: BTreeSet<String>,
}

impl Catalog {
    /// Each column comes with whether its values may be kept.
    pub fn new(tables: &[String], columns: &[(String, bool)]) -> Self {
        let (mut feed, mut objects) = (Relation::default(), Relation::default());
        for (column, _) in columns {
            let uses = Uses([(column.clone(), Usage::default())].into());
            // Whoever reads an object reads its fields.
            let around = column
                .match_indices('.')
                .map(|(dot, _)| (column_key(&column[..dot]), Value::computed_from(uses.clone())));
            objects.columns.extend(around);
            let carried = [Carried { column: column.clone(), ignores_case: false, form: Form::Whole }].into();
            feed.columns.push((column_key(column), Value { uses, carried, ..Value::default() }));
        }
        feed.add_by_name(&objects);
        let tables: Vec<Name> = tables.iter().map(|table| Name::of([table.as_str()])).collect();
        let (feed, mut relations) = (Arc::new(feed), BTreeMap::<String, Vec<_>>::new());
        for table in &tables {
            relations.entry(table.last().to_owned()).or_default().push((table.clone(), Arc::clone(&feed)));
        }
        let kept = columns.iter().filter(|column| column.1).map(|column| column.0.clone()).collect();
        Self { tables, kept, names: relations.keys().cloned().collect(), relations }
    }

    pub(super) fn keeps_values_of(&self, column: &str) -> bool {
        self.kept.contains(column)
    }

    /// All that a name may stand for, as one.
    pub(super) fn find(&self, name: &Name) -> Option<Arc<Relation>> {
        // BigQuery's `orders_*` is every table whose name starts so.
        let last = name.last();
        let (start, is_pattern) = (last.trim_end_matches(['*', '_']), last.ends_with('*'));
        let namesakes =
            self.relations.range::<str, _>((Bound::Included(if is_pattern { start } else { last }), Bound::Unbounded));
        let namesakes =
            namesakes.take_while(|(known, _)| if is_pattern { known.starts_with(start) } else { *known == last });
        let mut found = namesakes.flat_map(|namesakes| namesakes.1).filter(|known| known.0.may_be_beside(name));
        let mut relation = Arc::clone(&found.next()?.1);
        found.for_each(|other| Arc::make_mut(&mut relation).add_by_name(&other.1));
        Some(relation)
    }

    /// Adds a definition to any that the name has, and says whether that told anything new.
    pub(super) fn define(&mut self, name: &Name, relation: &Relation) -> bool {
        // What writes to the feed's table is its loader.
        if self.tables.contains(name) || relation.uses().0.is_empty() {
            return false;
        }
        let mut relation = relation.clone();
        relation.for_each_uses(|uses| uses.pass_through(&name.spelled()));
        relation.columns.iter_mut().for_each(|(_, value)| value.literals.clear());
        self.names.insert(name.last().to_owned());
        let namesakes = self.relations.entry(name.last().to_owned()).or_default();
        let at = namesakes.iter().position(|known| known.0 == *name).unwrap_or_else(|| {
            namesakes.push((name.clone(), Arc::default()));
            namesakes.len() - 1
        });
        let before = Arc::clone(&namesakes[at].1);
        let known = before.uses();
        relation.for_each_uses(|uses| uses.bound_by(&known, MOST_LITERALS));
        Arc::make_mut(&mut namesakes[at].1).add_by_name(&relation);
        namesakes[at].1 != before
    }

    pub(super) fn definition(&self, name: &Name) -> Option<&Relation> {
        self.relations.get(name.last())?.iter().find(|known| known.0 == *name).map(|known| &*known.1)
    }

    /// Takes in the views of a source that was read earlier.
    pub fn recall(&mut self, found: &super::Found) {
        for (name, relation) in &found.views {
            self.define(name, relation);
        }
    }
}
