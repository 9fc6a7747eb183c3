//! Finding the array of a JSON document in which its records stand.

use std::{
    cell::Cell,
    fmt,
    io::{BufReader, Read},
};

use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};

use crate::{
    model::wording::{among, name_words},
    read::{
        fault::Fault,
        formats::records::{self, DECISIVE_BYTES, MOST_PARTS_OF_A_RECORD, Paths, Repeated},
        limits::{self, Metered},
        settings::ReadSettings,
    },
};

/// The names under which APIs commonly wrap their records.
const WRAPPERS: [&str; 7] = ["data", "results", "records", "rows", "items", "value", "features"];
/// Members with these words in their names describe an answer of an API, and not a record.
const PAGING_WORDS: &str = "count page pages paging pagination offset limit next cursor more meta links etag request";
/// Members with these words in their names say how and when an answer was made.
const ANSWER_WORDS: &str = "total status success ok error errors message warnings version updated generated timestamp";
/// An id with one of these words is that of a delivery, and not of a record.
const DELIVERY_WORDS: &str =
    "batch export file report run job request message msg account statement merchant vendor feed";
/// A member with one of these words may be a record's id.
const ID_WORDS: &str = "id no nr number ref key uuid";
/// Records with under this many times the values that stand beside them may be the parts of one record.
const ENVELOPED_FROM: u64 = 10;
/// This many times is enough where nothing else speaks for one record.
const MOSTLY_FROM: u64 = 3;

/// What else an array shows.
#[derive(Default)]
struct Elements {
    /// Those that are no objects.
    others: u64,
    /// Its objects have an id of their own.
    have_id: bool,
}

/// What the start of a document shows.
#[derive(Default)]
pub struct Envelope {
    arrays: Paths<Elements>,
    /// The members of the outermost object, up to a number that no envelope has.
    members: Vec<String>,
    values: u64,
    /// Those of them that stand in no array, which a record has more of than an envelope.
    loose_values: u64,
    /// The innermost open array.
    in_array: Option<usize>,
    path: String,
    depth: usize,
    /// The path that the settings or the feed's earlier loads name, and whether it has turned up.
    wanted: Option<String>,
    has_wanted: bool,
    takes_object: bool,
    /// More follows the first value, as in JSON Lines.
    pub has_more: bool,
}

struct Survey<'a> {
    envelope: &'a mut Envelope,
    bytes: &'a Cell<u64>,
    /// Where the value that is being read began.
    value_start: &'a Cell<u64>,
}

/// Whether a path has only common names. That of an outermost array has none.
fn is_wrapped(path: &str) -> bool {
    path.is_empty() || path.split('.').all(|name| WRAPPERS.contains(&name))
}

fn enough<E: de::Error>() -> E {
    E::custom("the survey has seen enough")
}

impl<'de> DeserializeSeed<'de> for &mut Survey<'_> {
    /// Whether the value is an object.
    type Value = bool;

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<bool, D::Error> {
        self.value_start.set(self.bytes.get());
        if self.envelope.depth > limits::NESTING {
            return parser.deserialize_ignored_any(IgnoredAny).map(|_| false);
        }
        self.envelope.depth += 1;
        let is_object = parser.deserialize_any(&mut *self);
        self.envelope.depth -= 1;
        is_object
    }
}

macro_rules! count_scalars {
    ($($visit:ident($($scalar:ty)?)),+) => {
        $(fn $visit<E>(self $(, _: $scalar)?) -> Result<bool, E> {
            self.envelope.values += 1;
            self.envelope.loose_values += u64::from(self.envelope.in_array.is_none());
            Ok(false)
        })+
    };
}

impl<'de> Visitor<'de> for &mut Survey<'_> {
    type Value = bool;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    count_scalars!(visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_str(&str), visit_unit());

    fn visit_map<M: MapAccess<'de>>(self, mut members: M) -> Result<bool, M::Error> {
        if self.envelope.takes_object && self.envelope.meets_wanted() {
            return Err(enough());
        }
        let outer = self.envelope.path.len();
        while let Some(name) = members.next_key::<String>()? {
            let envelope = &mut *self.envelope;
            envelope.path.extend([if outer > 0 { "." } else { "" }, &name]);
            // Only a first element matters, since it takes just one to be an envelope.
            if let Some((array, shown)) = envelope.in_array.map(|at| &mut envelope.arrays.found[at]) {
                shown.have_id |= array.records == 0 && array.path.len() == outer && is_own_id(&name);
            }
            if envelope.depth == 1 && envelope.members.len() < limits::COLUMNS {
                envelope.members.push(name);
            }
            members.next_value_seed(&mut *self)?;
            self.envelope.path.truncate(outer);
        }
        Ok(true)
    }

    fn visit_seq<S: SeqAccess<'de>>(self, mut elements: S) -> Result<bool, S::Error> {
        if self.envelope.meets_wanted() {
            return Err(enough());
        }
        let Some(at) = self.envelope.arrays.position(&self.envelope.path) else {
            return IgnoredAny.visit_seq(elements).map(|_| false);
        };
        let is_free = self.envelope.wanted.is_none();
        let is_wrapped = is_free && is_wrapped(&self.envelope.path);
        let is_decisive = !self.envelope.takes_object
            || self.envelope.wanted.iter().any(|wanted| self.envelope.path.ends_with(wanted));
        let is_decisive = is_decisive && !self.envelope.arrays.found[at].0.is_about_the_answer();
        loop {
            let (values, bytes) = (self.envelope.values, self.bytes.get());
            let outer = self.envelope.in_array.replace(at);
            let element = elements.next_element_seed(&mut *self);
            self.envelope.in_array = outer;
            let (array, shown) = &mut self.envelope.arrays.found[at];
            match element {
                Ok(None) => return Ok(false),
                Ok(Some(false)) => shown.others += 1,
                // An element that the survey ends in counts as far as it was read.
                Ok(Some(true)) | Err(_) => {
                    array.records += 1;
                    array.values += self.envelope.values - values;
                    array.bytes += self.bytes.get() - bytes;
                }
            }
            element?;
            let is_long =
                array.records >= MOST_PARTS_OF_A_RECORD || (array.path.is_empty() && array.records + shown.others > 1);
            if (is_wrapped && is_long) || (is_decisive && array.bytes > DECISIVE_BYTES) {
                return Err(enough());
            }
        }
    }
}

/// The records of a document.
pub struct Chosen {
    pub path: String,
    pub note: Option<String>,
}

fn has_word(name: &str, words: &str) -> bool {
    name_words(name).iter().any(|word| among(word, words))
}

fn is_about_delivery(name: &str) -> bool {
    [PAGING_WORDS, ANSWER_WORDS, DELIVERY_WORDS].iter().any(|words| has_word(name, words))
}

fn is_own_id(name: &str) -> bool {
    has_word(name, ID_WORDS) && !has_word(name, DELIVERY_WORDS)
}

impl Envelope {
    /// Reads until it is plain where the records are. Damage ends the survey, and is reported by the second reading.
    pub fn survey(stream: impl Read, settings: &ReadSettings) -> Self {
        let wanted = settings.records.as_deref().map(records::spelled).or(settings.usual.records.clone());
        let mut envelope = Self { wanted, takes_object: settings.records.is_some(), ..Self::default() };
        let (bytes, value_start) = (Cell::new(0), Cell::new(0));
        let on_read = |read| {
            bytes.set(bytes.get() + read);
            if bytes.get() - value_start.get() > limits::PREAMBLE_VALUE_BYTES { Err(String::new()) } else { Ok(()) }
        };
        let mut parser = serde_json::Deserializer::from_reader(BufReader::new(Metered { inner: stream, on_read }));
        let mut survey = Survey { envelope: &mut envelope, bytes: &bytes, value_start: &value_start };
        envelope.has_more = survey.deserialize(&mut parser).is_ok() && parser.end().is_err();
        envelope
    }

    fn meets_wanted(&mut self) -> bool {
        self.has_wanted |= self.wanted.as_ref() == Some(&self.path);
        self.has_wanted
    }

    fn candidates(&self) -> Vec<&Repeated> {
        self.arrays
            .found
            .iter()
            .filter(|(array, shown)| shown.others <= array.records || array.path.is_empty())
            .map(|found| &found.0)
            .collect()
    }

    /// The first array that is reached through common names alone, or else the longest.
    fn guess<'a>(&self, candidates: &[&'a Repeated]) -> Option<&'a Repeated> {
        let likeliest = |among: &[&'a Repeated]| records::likeliest(among, |array| (array.records, array.values));
        let Some(&wrapped) = candidates.iter().find(|array| is_wrapped(&array.path)) else {
            return likeliest(candidates);
        };
        // Its only element may be one more envelope.
        let has_id = self.arrays.found.iter().any(|(array, shown)| array.path == wrapped.path && shown.have_id);
        let within: Vec<_> = candidates.iter().copied().filter(|array| array.is_within(wrapped)).collect();
        likeliest(&within)
            .filter(|inner| wrapped.records == 1 && !has_id && wrapped.envelops(inner) && !inner.is_part())
            .or(Some(wrapped))
    }

    /// Whether the rows stand under a common name as arrays of cells, as `pandas` and Google's APIs can write them.
    fn has_rows_of_cells(&self) -> bool {
        let is_table = |path: &str| !path.is_empty() && (is_wrapped(path) || path == "values");
        // An array within an array has the same path, so each row counts along with its cells.
        self.members.iter().any(|name| has_word(name, "columns column fields range"))
            && self
                .arrays
                .found
                .iter()
                .any(|(array, shown)| is_table(&array.path) && array.records == 0 && shown.others > 0)
    }

    /// Whether the document says that it has no records today, where the feed's last load had them at `usual`.
    fn is_empty_at(&self, usual: &str) -> bool {
        let top = usual.split('.').next().unwrap_or_default();
        self.members.iter().any(|name| name == top || has_word(name, "count total"))
            && self
                .members
                .iter()
                .all(|name| name == top || (is_about_delivery(name) && !has_word(name, "error message")))
    }

    /// None where the document has no array of objects.
    pub fn choose(&self, settings: &ReadSettings) -> Result<Option<Chosen>, Fault> {
        let candidates = self.candidates();
        let certain = |path: &str| Ok(Some(Chosen { path: path.to_owned(), note: None }));
        match (&self.wanted, &settings.records) {
            (Some(wanted), _) if self.has_wanted => certain(wanted),
            _ if self.has_rows_of_cells() && !self.has_more => {
                Err(Fault::content("its rows are arrays of cells; ask for an object for each row, or for CSV"))
            }
            _ if candidates.is_empty()
                && settings.usual.records.as_ref().is_some_and(|usual| self.is_empty_at(usual)) =>
            {
                certain(settings.usual.records.as_deref().unwrap_or_default())
            }
            (Some(wanted), Some(setting)) => certain(
                &records::named(&candidates, wanted).ok_or_else(|| records::not_found(setting, &candidates))?.path,
            ),
            _ => Ok(self.guess(&candidates).map(|array| Chosen {
                path: array.path.clone(),
                note: records::doubt(&candidates, array).filter(|_| !is_wrapped(&array.path) || array.records <= 1),
            })),
        }
    }

    /// Whether an object that stands alone on its line wraps the records at `path`, and is not a record itself.
    pub fn wraps(&self, path: &str, settings: &ReadSettings) -> bool {
        let Some((records, _)) = self.arrays.found.iter().find(|found| found.0.path == path && !self.has_wanted) else {
            return true;
        };
        let top = path.split('.').next().unwrap_or_default();
        if settings.records.is_none() && settings.usual.names.iter().any(|name| name == path) {
            return false;
        }
        let has_no_fields = self.members.iter().filter(|name| *name != top).all(|name| is_about_delivery(name));
        let before = || self.members.iter().take_while(|name| *name != top);
        let has_id = before().any(|name| is_own_id(name)) && !before().any(|name| has_word(name, PAGING_WORDS));
        let is_nearly_all = records.values >= ENVELOPED_FROM * self.loose_values;
        match records.name() {
            _ if settings.records.is_some() => true,
            // An empty array is a day without records, or a record's empty list.
            _ if records.records == 0 => has_no_fields,
            // An order with its items has an id where an envelope has paging.
            "items" => !has_id,
            _ if is_wrapped(path) || has_no_fields || records.records >= MOST_PARTS_OF_A_RECORD => true,
            _ if has_id => is_nearly_all && !records.is_part(),
            _ if records.is_part() => is_nearly_all,
            _ => records.values >= MOSTLY_FROM * self.loose_values,
        }
    }
}
