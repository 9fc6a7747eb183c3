//! Choosing the records of a JSON or XML document, among all that repeats in it.
//!
//! A format first surveys the start of the document, and then reads it again for the chosen path.

use hashbrown::HashMap;

use crate::{
    model::wording::{among, counted, list, name_words},
    profile::personal,
    read::{fault::Fault, limits},
};

/// The survey ends once one path holds this many bytes. No table of codes before the records is as long.
pub const DECISIVE_BYTES: u64 = 16 << 20;
/// An object may be keyed by ids, which makes endless paths. Only this many are counted.
const MOST_PATHS: usize = 16 * limits::COLUMNS;
/// A record has fewer parts than this, such as the lines of an order. With more, it is an envelope.
pub const MOST_PARTS_OF_A_RECORD: u64 = 20;
/// An element that stands alone is an envelope if at least so many records in it hold three in four of its values.
const FEWEST_ENVELOPED: u64 = 3;
/// Lists under these names describe the answer, and are not its records.
const ABOUT_THE_ANSWER: &str = "columns column fields schema errors error warnings links headers header head meta metadata \
    included facets filter filters parameters params preamble legend dictionary lookup lookups";
/// Lists under these names are parts of one record.
const PARTS: &str = "item items line lines position positions tag tags address addresses phone phones payments taxes";

/// What the survey found under one path.
#[derive(Clone, Debug, Default)]
pub struct Repeated {
    /// The names from the top, joined by dots.
    pub path: String,
    pub records: u64,
    /// The scalars in all of them.
    pub values: u64,
    pub bytes: u64,
}

impl Repeated {
    pub fn name(&self) -> &str {
        self.path.rsplit('.').next().unwrap_or_default()
    }

    pub fn is_part(&self) -> bool {
        name_words(self.name()).last().is_some_and(|word| among(word, PARTS))
    }

    pub fn is_about_the_answer(&self) -> bool {
        self.path.split('.').any(|name| name_words(name).last().is_some_and(|word| among(word, ABOUT_THE_ANSWER)))
    }

    pub fn is_within(&self, outer: &Self) -> bool {
        let rest = self.path.strip_prefix(&outer.path);
        rest.is_some_and(|rest| rest.starts_with('.') || (outer.path.is_empty() && !rest.is_empty()))
    }

    /// Whether this holds the records that `inner` is, as a statement holds its entries.
    pub fn envelops(&self, inner: &Self) -> bool {
        let is_nearly_all = inner.records >= FEWEST_ENVELOPED && inner.values * 4 >= self.values * 3;
        inner.is_within(self)
            && ((inner.records >= MOST_PARTS_OF_A_RECORD * self.records && (self.records == 1 || !inner.is_part()))
                || (self.records == 1 && is_nearly_all && !inner.is_part()))
    }
}

/// The paths of a document, in the order in which they turn up.
#[derive(Default)]
pub struct Paths<T> {
    positions: HashMap<String, usize>,
    pub found: Vec<(Repeated, T)>,
}

impl<T: Default> Paths<T> {
    /// None where there are too many already.
    pub fn position(&mut self, path: &str) -> Option<usize> {
        if let Some(&known) = self.positions.get(path) {
            return Some(known);
        }
        (self.found.len() < MOST_PATHS && path.len() <= limits::NAME_BYTES).then(|| {
            self.positions.insert(path.to_owned(), self.found.len());
            self.found.push((Repeated { path: path.to_owned(), ..Repeated::default() }, T::default()));
            self.found.len() - 1
        })
    }

    pub fn has(&self, path: &str) -> bool {
        self.positions.contains_key(path)
    }
}

/// `read.records` as the survey spells a path. JSONPath's `$.` and XPath's slashes are taken too.
pub fn spelled(setting: &str) -> String {
    let path = setting.trim().replace("[*]", "").replace("[]", "").replace('/', ".");
    path.trim_start_matches('$').trim_matches('.').to_owned()
}

/// The candidate that a setting names: by its whole path, or else by the end of it.
pub fn named<'a>(candidates: &[&'a Repeated], wanted: &str) -> Option<&'a Repeated> {
    let ending = format!(".{wanted}");
    let whole = candidates.iter().find(|found| found.path == wanted);
    whole
        .or_else(|| candidates.iter().filter(|found| found.path.ends_with(&ending)).max_by_key(|found| found.records))
        .copied()
}

/// The likeliest records: the largest by `size` that lie in no other, unless those only envelop others.
pub fn likeliest<'a>(candidates: &[&'a Repeated], size: fn(&Repeated) -> (u64, u64)) -> Option<&'a Repeated> {
    let largest = |within: Option<&Repeated>| {
        let inner = candidates.iter().filter(|found| within.is_none_or(|outer| found.is_within(outer)));
        let best = *inner.clone().rev().max_by_key(|found| (!found.is_about_the_answer(), size(found)))?;
        inner.filter(|outer| best.is_within(outer)).min_by_key(|outer| outer.path.len()).copied().or(Some(best))
    };
    let mut chosen = largest(None)?;
    while let Some(inner) = largest(Some(chosen)).filter(|inner| chosen.envelops(inner)) {
        chosen = inner;
    }
    Some(chosen)
}

/// A path as a message may give it. An object may be keyed by people's addresses.
pub fn shown(path: &str) -> String {
    format!("{:?}", personal::mask(path, true).unwrap_or(if path.is_empty() { "$" } else { path }))
}

/// A path as a profile may keep it.
pub fn kept(path: String) -> Option<String> {
    personal::mask(&path, true).is_none().then_some(path)
}

/// Says that another path might hold the records, if one could.
pub fn doubt(candidates: &[&Repeated], chosen: &Repeated) -> Option<String> {
    let is_rival = |other: &&&Repeated| {
        let is_table = match other.is_within(chosen) {
            true => other.values * 4 >= chosen.values * 3,
            false => {
                other.values >= 2 * other.records || other.values * 4 >= chosen.values || other.name() == chosen.name()
            }
        };
        other.path != chosen.path && other.records >= 2 && is_table && !other.is_about_the_answer()
    };
    let rival = candidates.iter().filter(is_rival).max_by_key(|other| other.values)?;
    Some(format!(
        "the records are taken from {}, and {} has {} too; set read.records to decide",
        shown(&chosen.path),
        shown(&rival.path),
        counted(rival.records, "record")
    ))
}

pub fn not_found(wanted: &str, candidates: &[&Repeated]) -> Fault {
    let others = list(candidates.iter().map(|found| shown(&found.path)), 6);
    let others = if others.is_empty() { String::new() } else { format!(", only under {others}") };
    Fault::Content(format!("it has no records under {wanted:?}{others}; see read.records"))
}
