//! Streaming the records of a JSON document, and noting the counts and sums beside them.

use std::{
    cell::Cell,
    fmt,
    io::{BufReader, Read},
};

use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::Records;
use crate::{
    profile::{Figure, Place},
    read::{
        fault::Fault,
        figures::{Figures, names_a_total},
        limits::{self, Metered},
        sink::Sink,
    },
};

/// The parser reads ahead of the record that it is in, by less than this.
const READ_AHEAD_BYTES: u64 = 64 << 10;
const RECORD_BYTES: u64 = limits::ROW_BYTES as u64 + READ_AHEAD_BYTES;

/// How much more may be read for the value in hand, and the limit that this was at its start.
#[derive(Default)]
struct Room(Cell<(u64, u64)>);

impl Room {
    fn allow(&self, bytes: u64) {
        self.0.set((bytes, bytes));
    }

    fn take(&self, bytes: u64) -> Result<(), String> {
        let (left, limit) = self.0.get();
        let past =
            || if limit == RECORD_BYTES { limits::some_row_too_long() } else { limits::preamble_value_too_long() };
        self.0.set((left.checked_sub(bytes).ok_or_else(past)?, limit));
        Ok(())
    }
}

struct Document<'a, 'b> {
    wanted: &'a str,
    path: String,
    depth: usize,
    records: &'a mut Records,
    sink: &'a mut Sink<'b>,
    room: &'a Room,
    figures: Figures,
    fault: Option<Fault>,
}

impl Document<'_, '_> {
    fn push<E: de::Error>(&mut self, record: &str) -> Result<(), E> {
        self.records.push(record, self.sink).map_err(|fault| {
            self.fault = Some(fault);
            E::custom("stopped")
        })
    }

    fn note<E>(&mut self, number: impl fmt::Display) -> Result<(), E> {
        if names_a_total(self.path.rsplit('.').next().unwrap_or_default()) {
            self.figures.number(&self.path, &number.to_string(), true);
        }
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for &mut Document<'_, '_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<(), D::Error> {
        self.room.allow(limits::PREAMBLE_VALUE_BYTES);
        if self.depth > limits::NESTING {
            return parser.deserialize_ignored_any(IgnoredAny).map(drop);
        }
        self.depth += 1;
        parser.deserialize_any(&mut *self)?;
        self.depth -= 1;
        Ok(())
    }
}

impl<'de> Visitor<'de> for &mut Document<'_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_bool<E>(self, _: bool) -> Result<(), E> {
        Ok(())
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_i64<E>(self, number: i64) -> Result<(), E> {
        self.note(number)
    }

    fn visit_u64<E>(self, number: u64) -> Result<(), E> {
        self.note(number)
    }

    fn visit_f64<E>(self, number: f64) -> Result<(), E> {
        self.note(number)
    }

    fn visit_str<E>(self, text: &str) -> Result<(), E> {
        if text.len() <= limits::NAME_BYTES { self.note(text) } else { Ok(()) }
    }

    fn visit_seq<S: SeqAccess<'de>>(self, mut elements: S) -> Result<(), S::Error> {
        let below = self.wanted.strip_prefix(&self.path);
        if below == Some("") {
            self.room.allow(RECORD_BYTES);
            while let Some(record) = elements.next_element::<Box<RawValue>>()? {
                self.room.allow(RECORD_BYTES);
                self.push(record.get())?;
            }
        } else if below.is_some_and(|below| below.starts_with('.') || self.path.is_empty()) {
            while elements.next_element_seed(&mut *self)?.is_some() {}
        } else {
            self.room.allow(u64::MAX);
            IgnoredAny.visit_seq(elements)?;
        }
        self.room.allow(limits::PREAMBLE_VALUE_BYTES);
        Ok(())
    }

    fn visit_map<M: MapAccess<'de>>(self, mut members: M) -> Result<(), M::Error> {
        // Programs that turn XML into JSON write an array of one record as the record alone.
        if self.path == self.wanted {
            self.room.allow(RECORD_BYTES);
            let mut record = Vec::new();
            while let Some((name, value)) = members.next_entry::<String, Box<RawValue>>()? {
                record.push(format!("{}:{value}", serde_json::Value::from(name)));
            }
            return self.push(&format!("{{{}}}", record.join(",")));
        }
        let outer = self.path.len();
        while let Some(name) = members.next_key::<String>()? {
            self.path.extend([if outer > 0 { "." } else { "" }, &name]);
            members.next_value_seed(&mut *self)?;
            self.path.truncate(outer);
        }
        Ok(())
    }
}

/// Reads the records at `wanted`. With `is_paged`, documents may follow each other, as the pages of an API do.
pub fn read_document(
    stream: impl Read,
    wanted: &str,
    is_paged: bool,
    records: &mut Records,
    sink: &mut Sink<'_>,
) -> Result<Vec<Figure>, Fault> {
    let room = Room::default();
    let on_read = |bytes| room.take(bytes);
    let mut parser = serde_json::Deserializer::from_reader(BufReader::new(Metered { inner: stream, on_read }));
    let figures = Figures::at(Place::Envelope);
    let mut document =
        Document { wanted, path: String::new(), depth: 0, records, sink, room: &room, figures, fault: None };
    let outcome = loop {
        if let Err(error) = document.deserialize(&mut parser) {
            break Err(error);
        }
        match parser.end() {
            Err(error) if is_paged && !error.is_io() => {}
            end => break end,
        }
    };
    match (document.fault, outcome) {
        (Some(fault), _) => Err(fault),
        (_, Ok(())) => Ok(document.figures.finish()),
        (_, Err(error)) if error.is_io() => Err(std::io::Error::from(error).into()),
        // The parser's own words are left out, since they may quote a personal value.
        (_, Err(error)) => {
            let cause = if error.is_eof() { "is incomplete" } else { "is not valid" };
            Err(Fault::Content(format!("the JSON {cause} at line {}, column {}", error.line(), error.column())))
        }
    }
}
