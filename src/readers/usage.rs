//! What a statement does with a feed's columns.

use std::collections::{BTreeMap, BTreeSet};

use regex::RegexBuilder;
use serde::{Deserialize, Serialize};

use crate::profile::{composed, personal};

/// A longer literal is no code, and may be anything.
const LONGEST_LITERAL: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Literal {
    Text(String),
    /// A parameter, another table's column, or a value that may not be kept.
    Unknown,
    /// The statement's literal at this position. Statements that differ only in their literals are parsed once.
    Slot {
        at: usize,
        is_negated: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Matching {
    Equal,
    /// Less or greater.
    Order,
    /// The literal is a part of the value, as in `left(code, 2) = 'CO'`.
    Part,
    Like,
    Regex,
}

/// One comparison of a column with a literal.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Filter {
    pub literal: Literal,
    pub matching: Matching,
    pub ignores_case: bool,
    /// It is part of a list, or of a `CASE` without `ELSE`, which leaves out every code that it does not name.
    pub is_closed: bool,
    /// It stands in a view or a model that the statement reads.
    pub is_inherited: bool,
}

impl Filter {
    pub fn text(&self) -> Option<&str> {
        if let Literal::Text(text) = &self.literal { Some(text) } else { None }
    }

    /// Whether it names a code, or its pattern takes it.
    pub fn takes(&self, code: &str) -> bool {
        let Some(literal) = self.text() else { return false };
        let matches = |pattern: &str| {
            let regex = RegexBuilder::new(pattern).case_insensitive(self.ignores_case).build();
            regex.is_ok_and(|regex| regex.is_match(code))
        };
        match self.matching {
            Matching::Equal | Matching::Order => {
                let is_same =
                    if self.ignores_case { literal.to_lowercase() == code.to_lowercase() } else { literal == code };
                is_same
                    || literal == code.trim()
                    || literal.parse::<f64>().is_ok_and(|number| code.parse() == Ok(number))
            }
            Matching::Part => matches(&regex::escape(literal)),
            Matching::Like => {
                let pattern = regex::escape(literal).replace('%', ".*").replace('_', ".").replace(r"\\.", "_");
                matches(&format!("(?s)^{pattern}$"))
            }
            Matching::Regex => matches(literal),
        }
    }

    fn bind(&self, literals: &[Option<String>]) -> Self {
        let Literal::Slot { at, is_negated } = self.literal else { return self.clone() };
        let may_be_kept = |text: &&String| text.len() <= LONGEST_LITERAL && personal::mask(text, true).is_none();
        let text = literals.get(at).and_then(Option::as_ref).filter(may_be_kept);
        let signed = |text: &String| Literal::Text(format!("{}{}", if is_negated { "-" } else { "" }, composed(text)));
        Self { literal: text.map_or(Literal::Unknown, signed), ..*self }
    }
}

/// What is done with one column.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub filters: BTreeSet<Filter>,
    /// It is asked for by name, and not only by `select *`.
    pub is_named: bool,
    /// The view or model through which it is read; none where it is read from the feed's table.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub via: Option<String>,
}

impl Usage {
    pub fn add(&mut self, other: &Self) {
        self.filters.extend(other.filters.iter().cloned());
        self.is_named |= other.is_named;
        if other.via < self.via {
            self.via.clone_from(&other.via);
        }
    }
}

/// By the name of the feed's column.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Uses(pub BTreeMap<String, Usage>);

impl Uses {
    pub fn add(&mut self, other: &Self) {
        for (column, usage) in &other.0 {
            match self.0.get_mut(column) {
                Some(known) => known.add(usage),
                None => drop(self.0.insert(column.clone(), usage.clone())),
            }
        }
    }

    fn map_filters(&mut self, change: impl Fn(&Filter) -> Filter) {
        self.0.values_mut().for_each(|usage| usage.filters = usage.filters.iter().map(&change).collect());
    }

    /// Puts one statement's literals in their slots.
    pub fn bind(&mut self, literals: &[Option<String>]) {
        self.map_filters(|filter| filter.bind(literals));
    }

    /// Makes them those of whoever reads a view.
    pub fn pass_through(&mut self, view: &str) {
        self.map_filters(|filter| Filter { is_inherited: true, ..filter.clone() });
        self.0.values_mut().for_each(|usage| usage.via = Some(view.to_owned()));
    }
}
