//! Which readers a change hits.

use std::collections::BTreeSet;

use serde::Serialize;

use super::{
    Readership,
    listing::{self, Reader},
    usage::{Filter, Literal, Usage},
};
use crate::model::{Claim, Kind};

#[derive(Clone, Debug, Default, Serialize)]
pub struct Hits {
    pub readers: Vec<Reader>,
    /// Their text does not tell, as where they compare the column with a parameter or another table.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub possible_readers: Vec<Reader>,
    /// The statements that name the table and were not understood, and the files that could not be read.
    #[serde(skip_serializing_if = "is_zero")]
    pub unknown_readers: u64,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

/// How one reader fares under one claim.
enum Fate<'a> {
    Spared,
    Possible,
    /// With the filters that it is hit through, if any.
    Hit(Vec<&'a Filter>),
}

fn fate<'a>(claim: &Claim, usage: &'a Usage) -> Fate<'a> {
    let chosen =
        |is_hit: &dyn Fn(&Filter) -> bool| usage.filters.iter().filter(|filter| is_hit(filter)).collect::<Vec<_>>();
    let takes = |filter: &Filter, code: &Option<String>| code.as_ref().is_some_and(|code| filter.takes(code));
    let filters = match claim {
        // A pattern that takes both codes, or neither, selects the same rows as before.
        Claim::CategoryRecoded { from, to } | Claim::CategoriesSwapped { from, to } => chosen(&|filter| {
            takes(filter, from) != takes(filter, to) && (takes(filter, from) || claim.kind() == Kind::CategoriesSwapped)
        }),
        Claim::CategoryVanished { from } => chosen(&|filter| takes(filter, from)),
        Claim::CategoryAppeared { to } => {
            let ready: BTreeSet<_> = chosen(&|filter| takes(filter, to)).iter().map(|filter| filter.list).collect();
            let lists = chosen(&|filter| filter.list.is_some() && !ready.contains(&filter.list));
            return if lists.is_empty() { Fate::Spared } else { Fate::Hit(lists) };
        }
        Claim::ColumnAdded if usage.is_named => return Fate::Spared,
        _ if usage.is_guessed => return Fate::Possible,
        _ => return Fate::Hit(Vec::new()),
    };
    match filters.is_empty() {
        false => Fate::Hit(filters),
        true if usage.filters.iter().any(|filter| filter.literal == Literal::Unknown) => Fate::Possible,
        true => Fate::Spared,
    }
}

impl Readership {
    /// Each claim of a change comes with its columns, under all the names that a query may use.
    pub fn hit_by(&self, claims: &[(&Claim, BTreeSet<String>)]) -> Hits {
        let is_of_codes = |claim: &Claim| claim.kind().is_about_codes() || claim.kind() == Kind::CategoriesSwapped;
        // A recode that also breaks the contract's list hits no more readers for that.
        let is_echo = |(claim, columns): &&(&Claim, BTreeSet<String>)| {
            matches!(claim.kind(), Kind::RuleViolated | Kind::SharesShifted)
                && claims.iter().any(|other| is_of_codes(other.0) && other.1 == *columns)
        };
        let claims: Vec<_> = claims.iter().filter(|claim| !is_echo(claim) && !claim.1.is_empty()).collect();
        let mut hits = Hits::default();
        for source in self.sources.values() {
            let (mut all, mut telling, mut is_hit) = (None::<Usage>, Vec::new(), false);
            for (claim, usage) in claims.iter().flat_map(|(claim, columns)| {
                columns.iter().filter_map(|column| Some((*claim, source.uses.0.get(column)?)))
            }) {
                match fate(claim, usage) {
                    Fate::Spared => continue,
                    Fate::Possible => {}
                    Fate::Hit(filters) => {
                        is_hit = true;
                        telling.extend(filters);
                    }
                }
                all.get_or_insert_with(|| usage.clone()).add(usage);
            }
            let list = if is_hit { &mut hits.readers } else { &mut hits.possible_readers };
            list.extend(all.map(|usage| Reader::of(source, &usage, &telling)));
        }
        listing::sort(&mut hits.readers);
        listing::sort(&mut hits.possible_readers);
        hits.unknown_readers = if claims.is_empty() { 0 } else { self.unparsed_of_table() + self.errors.len() as u64 };
        hits
    }
}
