//! What a statement does with a feed's columns.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::LazyLock,
};

use regex::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

use crate::{
    profile::{composed, personal},
    sketch::hash,
};

/// A longer literal is no code, and may be anything.
const LONGEST_LITERAL: usize = 200;

static ARRAY_ITEM: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#""(\\.|[^"\\])*"|[^,"\s][^,]*"#).expect("the pattern is valid"));

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Literal {
    Text(String),
    /// A parameter, another table's column, or a value that may not be kept.
    Unknown,
    /// The statement's literal at this position. Statements that differ only in their literals are parsed once.
    Slot {
        at: usize,
        taken: Taken,
    },
}

/// What a statement makes of a literal before it compares it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Taken {
    AsWritten,
    Negated,
    InAnyCase,
    /// It may be an array, as PostgreSQL writes one: `{COMP,DAY}`.
    AsList,
}

/// Tells one closed list from another. Such a list leaves out every code that it does not name.
pub type List = Option<u64>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Matching {
    Equal,
    /// Less or greater.
    Order,
    /// The literal is a part of the value, as in `left(code, 2) = 'CO'`.
    Part,
    Like,
    /// As `LIKE`, with alternatives and repeats.
    Similar,
    Regex,
}

/// One comparison of a column with a literal.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Filter {
    pub literal: Literal,
    pub matching: Matching,
    pub ignores_case: bool,
    /// The `IN`, or the `CASE` without `ELSE`, that it is part of.
    pub list: List,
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
            Matching::Similar => {
                matches(&format!("(?s)^(?:{})$", literal.replace('.', r"\.").replace('%', ".*").replace('_', ".")))
            }
            Matching::Regex => matches(literal),
        }
    }

    fn bind(&self, literals: &[Option<String>]) -> Vec<Self> {
        let Literal::Slot { at, taken } = self.literal else { return vec![self.clone()] };
        let Some(Some(text)) = literals.get(at) else { return vec![Self { literal: Literal::Unknown, ..*self }] };
        let (sign, ignores_case) =
            (if taken == Taken::Negated { "-" } else { "" }, self.ignores_case || taken == Taken::InAnyCase);
        let filter = |text: &str| {
            let may_be_kept = text.len() <= LONGEST_LITERAL && personal::mask(text, true).is_none();
            let literal =
                if may_be_kept { Literal::Text(format!("{sign}{}", composed(text))) } else { Literal::Unknown };
            Self { literal, ignores_case, ..*self }
        };
        match text.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')).filter(|_| taken == Taken::AsList) {
            Some(items) => {
                ARRAY_ITEM.find_iter(items).map(|item| filter(item.as_str().trim_end().trim_matches('"'))).collect()
            }
            None => vec![filter(text)],
        }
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
    /// A subquery has its name, which may as well be a column of the subquery's own table.
    pub is_guessed: bool,
    /// The view or model through which it is read; none where it is read from the feed's table.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub via: Option<String>,
}

impl Usage {
    pub fn add(&mut self, other: &Self) {
        self.filters.extend(other.filters.iter().cloned());
        self.is_named |= other.is_named;
        self.is_guessed &= other.is_guessed;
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

    /// Puts one statement's literals in their slots. Its lists are then told apart by what they hold.
    pub fn bind(&mut self, literals: &[Option<String>]) {
        for usage in self.0.values_mut().filter(|usage| !usage.filters.is_empty()) {
            let bound: BTreeSet<Filter> = usage.filters.iter().flat_map(|filter| filter.bind(literals)).collect();
            let own_list = |filter: &Filter| filter.list.filter(|_| !filter.is_inherited);
            let mut contents = BTreeMap::<u64, u64>::new();
            for (list, text) in bound.iter().filter_map(|filter| Some((own_list(filter)?, filter.text().unwrap_or(""))))
            {
                let content = contents.entry(list).or_default();
                *content = content.wrapping_add(hash(text.as_bytes()));
            }
            let named = |filter: Filter| Filter {
                list: own_list(&filter).map(|list| contents[&list]).or(filter.list),
                ..filter
            };
            usage.filters = bound.into_iter().map(named).collect();
        }
    }

    /// Forgets its new literals for each column that has `most` in `known`, so that repeated runs add no more.
    pub fn bound_by(&mut self, known: &Self, most: usize) {
        for (column, usage) in &mut self.0 {
            let Some(known) = known.0.get(column).filter(|known| known.filters.len() >= most) else { continue };
            let forgotten = |filter: Filter| match known.filters.contains(&filter) {
                true => filter,
                false => Filter {
                    literal: Literal::Unknown,
                    matching: Matching::Equal,
                    list: filter.list.and(Some(0)),
                    ..filter
                },
            };
            usage.filters = std::mem::take(&mut usage.filters).into_iter().map(forgotten).collect();
        }
    }

    /// Takes out the filters that are the statement's own. Only they differ from one run of it to the next.
    pub fn take_own_filters(&mut self) -> Self {
        let own = self.0.iter_mut().map(|(column, usage)| {
            let filters: BTreeSet<Filter> = usage.filters.extract_if(.., |filter| !filter.is_inherited).collect();
            (column.clone(), Usage { filters, via: usage.via.clone(), ..*usage })
        });
        Self(own.filter(|(_, usage)| !usage.filters.is_empty()).collect())
    }

    /// Makes them those of whoever reads a view.
    pub fn pass_through(&mut self, view: &str) {
        for usage in self.0.values_mut() {
            usage.filters =
                usage.filters.iter().map(|filter| Filter { is_inherited: true, ..filter.clone() }).collect();
            usage.via = Some(view.to_owned());
        }
    }
}
