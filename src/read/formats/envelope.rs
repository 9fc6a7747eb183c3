//! Finding the member of a JSON object under which its records stand.

use std::fmt;

use serde::de::{self, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};

use crate::model::wording::{among, name_words};

/// The names under which APIs commonly wrap their records.
const WRAPPERS: [&str; 7] = ["data", "results", "records", "rows", "items", "value", "features"];
/// Members with these words in their names describe an answer of an API, and not a record.
const PAGING_WORDS: &str = "count page pages paging pagination offset limit next cursor more meta links etag request";
/// Members with these words in their names say how and when an answer was made.
const ANSWER_WORDS: &str = "total status success ok error errors message warnings version updated generated timestamp";
/// An object with fewer objects than this in an array may be one record, such as an order with its lines.
const MOST_PARTS_OF_A_RECORD: usize = 20;

/// A member of the outermost object, as far as the start of the file shows it.
#[derive(Default)]
struct Member {
    name: String,
    is_array: bool,
    objects: usize,
    others: usize,
    /// It does not end within the start of the file.
    is_open: bool,
    /// Its own members, where it is an object with a common name.
    inner: Envelope,
}

/// The members of a document that is one object.
#[derive(Default)]
pub struct Envelope(Vec<Member>);

impl<'de> Visitor<'de> for &mut Envelope {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<M: MapAccess<'de>>(self, mut members: M) -> Result<(), M::Error> {
        while let Some(name) = members.next_key()? {
            let mut member = Member { name, is_open: true, ..Member::default() };
            let outcome = members.next_value_seed(&mut member);
            self.0.push(Member { is_open: outcome.is_err(), ..member });
            outcome?;
        }
        Ok(())
    }
}

impl<'de> de::DeserializeSeed<'de> for &mut Member {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<(), D::Error> {
        parser.deserialize_any(self)
    }
}

/// The methods of a visitor that takes any scalar, and does nothing with it.
macro_rules! skip_scalars {
    () => {
        skip_scalars!(visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_str(&str), visit_unit());
    };
    ($($visit:ident($($scalar:ty)?)),+) => {
        $(fn $visit<E>(self $(, _: $scalar)?) -> Result<Self::Value, E> { Ok(Default::default()) })+
    };
}
pub(super) use skip_scalars;

impl<'de> Visitor<'de> for &mut Member {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    skip_scalars!();

    fn visit_map<M: MapAccess<'de>>(self, members: M) -> Result<(), M::Error> {
        if is_wrapper(&self.name) {
            (&mut self.inner).visit_map(members)
        } else {
            IgnoredAny.visit_map(members).map(drop)
        }
    }

    fn visit_seq<S: SeqAccess<'de>>(self, mut elements: S) -> Result<(), S::Error> {
        self.is_array = true;
        while let Some(element) = elements.next_element::<&serde_json::value::RawValue>()? {
            *if element.get().starts_with('{') { &mut self.objects } else { &mut self.others } += 1;
        }
        Ok(())
    }
}

impl Envelope {
    pub fn of(head: &str) -> Self {
        let mut envelope = Self::default();
        // The head is only the start of the document, so the parser is bound to run out of it.
        let _ = serde_json::Deserializer::from_str(head).deserialize_map(&mut envelope);
        envelope
    }

    /// The first array that is reached through common names alone.
    fn wrapped(&self) -> Option<&Member> {
        let mut wrappers = self.0.iter().filter(|member| is_wrapper(&member.name));
        wrappers.find_map(|member| if member.is_array { Some(member) } else { member.inner.wrapped() })
    }

    /// The array that has the records unless one with a common name turns up: the longest one of objects.
    fn longest(&self) -> Option<&Member> {
        let of_objects = self.0.iter().filter(|member| member.is_array && member.others <= member.objects);
        of_objects.rev().max_by_key(|member| (member.is_open, member.objects))
    }

    pub fn is_longest(&self, name: &str) -> bool {
        self.longest().is_some_and(|member| member.name == name)
    }

    /// Whether the object wraps records, and is not a record itself.
    pub fn wraps_records(&self) -> bool {
        let Some(records) = self.wrapped().or_else(|| self.longest()) else { return false };
        let has = |member: &Member, words: &str| name_words(&member.name).iter().any(|word| among(word, words));
        let is_beside = |member: &&Member| member.name != records.name && member.inner.wrapped().is_none();
        let has_no_fields =
            self.0.iter().filter(is_beside).all(|member| has(member, PAGING_WORDS) || has(member, ANSWER_WORDS));
        // An empty array is a day without records, or a record's empty list.
        if records.objects == 0 && !records.is_open {
            return records.others == 0 && has_no_fields;
        }
        // An order with its items has an id where an envelope has paging.
        let starts_with = |words: &str| self.0.iter().take_while(is_beside).any(|member| has(member, words));
        match records.name.as_str() {
            "items" => !starts_with("id") || starts_with(PAGING_WORDS),
            name => is_wrapper(name) || has_no_fields || records.is_open || records.objects >= MOST_PARTS_OF_A_RECORD,
        }
    }
}

/// Whether APIs commonly wrap their records under this name.
pub fn is_wrapper(name: &str) -> bool {
    WRAPPERS.contains(&name)
}
