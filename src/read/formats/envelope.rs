//! Finding the member of a JSON object under which its records stand.

use std::fmt;

use serde::de::{self, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};

use crate::model::wording::{among, name_words};

/// The names under which APIs commonly wrap their records.
const WRAPPERS: [&str; 7] = ["data", "results", "records", "rows", "items", "value", "features"];
/// Members with these words in their names describe an answer of an API, and not a record.
const PAGING_WORDS: &str = "count page pages paging pagination offset limit next cursor more meta links etag request";
/// Members with these words in their names identify a record.
const ID_WORDS: &str = "id no nr number ref key uuid";
/// An envelope says little beside its records, so an object with more members than this is a record itself.
const MOST_MEMBERS_OF_AN_EMPTY_DAY: usize = 4;
/// An object with an id and fewer objects than this in an array is one record, such as an order with its lines.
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
}

/// The members of a document that is one object.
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

/// Takes any scalar, and does nothing with it.
macro_rules! skip {
    ($($visit:ident: $scalar:ty),*) => {
        $(fn $visit<E>(self, _: $scalar) -> Result<(), E> { Ok(()) })*
    };
}

impl<'de> Visitor<'de> for &mut Member {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    skip!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_map<M: MapAccess<'de>>(self, members: M) -> Result<(), M::Error> {
        IgnoredAny.visit_map(members).map(drop)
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
        let mut envelope = Self(Vec::new());
        // The head is only the start of the document, so the parser is bound to run out of it.
        let _ = serde_json::Deserializer::from_str(head).deserialize_map(&mut envelope);
        envelope
    }

    /// The array that has the records: one with a common name, or else the longest one of objects.
    fn records(&self) -> Option<&Member> {
        let arrays = || self.0.iter().filter(|member| member.is_array);
        let of_objects = arrays().filter(|member| member.others <= member.objects).rev();
        let longest = of_objects.max_by_key(|member| (member.is_open, member.objects));
        arrays().find(|member| WRAPPERS.contains(&member.name.as_str())).or(longest)
    }

    /// Whether a member may hold the records. One with a common name may also come after a long preamble.
    pub fn holds_records(&self, name: &str) -> bool {
        WRAPPERS.contains(&name) || self.records().is_some_and(|member| member.name == name)
    }

    /// Whether the object wraps records, and is not a record itself. That has an id where an envelope has paging.
    pub fn wraps_records(&self) -> bool {
        let Some(records) = self.records() else { return false };
        let has =
            |words: &str| self.0.iter().flat_map(|member| name_words(&member.name)).any(|word| among(&word, words));
        let is_record = has(ID_WORDS) && !has(PAGING_WORDS);
        // An empty array is a day without records, or a record's empty list.
        if records.objects == 0 && !records.is_open {
            return records.others == 0 && !is_record && self.0.len() <= MOST_MEMBERS_OF_AN_EMPTY_DAY;
        }
        match records.name.as_str() {
            "items" => !is_record,
            name => {
                WRAPPERS.contains(&name) || !is_record || records.is_open || records.objects >= MOST_PARTS_OF_A_RECORD
            }
        }
    }
}
