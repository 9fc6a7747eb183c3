//! An XML document as the openings, texts and closings of its elements. No entity is expanded.

use std::{
    cell::Cell,
    io::{BufReader, Read},
};

use quick_xml::{
    Reader,
    escape::resolve_xml_entity,
    events::{BytesRef, BytesStart, Event},
};

use crate::{
    model::wording::among,
    read::{
        fault::Fault,
        limits::{self, Metered},
    },
};

/// The parser reads ahead of where it is, by less than this.
const READ_AHEAD_BYTES: u64 = 64 << 10;
/// `<field name="qty">` is the column `qty`, as `mysqldump` writes it.
const FIELD_ELEMENTS: &str = "field column col cell property attribute";
/// No entity's name is longer.
const LONGEST_REFERENCE: usize = 64;

/// What is done with a document's parts. `path` has the names from the root, joined by dots.
pub trait Handler {
    fn open(&mut self, path: &str) -> Result<(), Fault>;
    fn attribute(&mut self, path: &str, name: &str, value: &str) -> Result<(), Fault>;
    /// `text` is the element's own, and `has_more` says that it had children or attributes. `bytes` have been read.
    fn close(&mut self, path: &str, text: &str, has_more: bool, bytes: u64) -> Result<Next, Fault>;
    /// Whether the bytes that come now count towards a row's length.
    fn is_in_row(&self) -> bool;
}

#[derive(PartialEq)]
pub enum Next {
    GoOn,
    Stop,
}

struct Element {
    /// The length of its parent's path.
    outer: usize,
    text: String,
    has_more: bool,
}

/// Adds what a reference stands for. Any but XML's own five and those to a character stay as they are written.
fn push_reference(text: &mut String, name: &str) {
    match (resolve_xml_entity(name), BytesRef::new(name).resolve_char_ref()) {
        (Some(known), _) => text.push_str(known),
        (_, Ok(Some(character))) => text.push(character),
        _ => text.extend(["&", name, ";"]),
    }
}

fn unescaped(raw: &[u8]) -> String {
    let raw = String::from_utf8_lossy(raw);
    let mut parts = raw.split('&');
    let mut text = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        match part.split_once(';').filter(|(name, _)| name.len() <= LONGEST_REFERENCE) {
            Some((name, rest)) => {
                push_reference(&mut text, name);
                text.push_str(rest);
            }
            None => text.extend(["&", part]),
        }
    }
    text
}

/// The attributes that hold data, without their prefixes. None if they are not well formed.
fn attributes_of(tag: &BytesStart<'_>) -> Option<Vec<(String, String)>> {
    let mut attributes = Vec::new();
    // The check for a name that stands twice would cost the square of their number.
    for attribute in tag.attributes().with_checks(false) {
        let attribute = attribute.ok()?;
        let key = attribute.key.as_ref();
        // XML Schema's own two go under any prefix.
        if !(key == b"xmlns"
            || key.ends_with(b":nil")
            || key == b"i:type"
            || [&b"xmlns:"[..], b"xsi:", b"xml:"].iter().any(|prefix| key.starts_with(prefix)))
        {
            let name = String::from_utf8_lossy(attribute.key.local_name().as_ref()).into_owned();
            attributes.push((name, unescaped(&attribute.value)));
        }
    }
    Some(attributes)
}

/// Gives a document's parts to `handler`, up to its end or until that has seen enough.
pub fn walk(stream: impl Read, handler: &mut impl Handler) -> Result<(), Fault> {
    let (read, limit) = (Cell::new(0), Cell::new((limits::PREAMBLE_VALUE_BYTES, false)));
    let on_read = |bytes| match (read.replace(read.get() + bytes), limit.get()) {
        (before, (most, true)) if before > most => Err(limits::some_row_too_long()),
        (before, (most, false)) if before > most => Err(limits::preamble_value_too_long()),
        _ => Ok(()),
    };
    let mut reader = Reader::from_reader(BufReader::new(Metered { inner: stream, on_read }));
    reader.config_mut().expand_empty_elements = true;
    reader.config_mut().allow_dangling_amp = true;
    let (mut buffer, mut path, mut open) = (Vec::new(), String::new(), Vec::<Element>::new());
    // The parser's own words are left out, since they may quote a personal value.
    let invalid = |byte: u64| Fault::Content(format!("the XML is not well formed at byte {byte}"));
    loop {
        if !handler.is_in_row() {
            limit.set((read.get() + limits::PREAMBLE_VALUE_BYTES, false));
        } else if !limit.get().1 {
            limit.set((read.get() + limits::ROW_BYTES as u64 + READ_AHEAD_BYTES, true));
        }
        buffer.clear();
        let event = match reader.read_event_into(&mut buffer) {
            Ok(event) => event,
            Err(quick_xml::Error::Io(error)) => {
                return Err(std::sync::Arc::into_inner(error).map_or_else(|| invalid(read.get()), Fault::from));
            }
            Err(quick_xml::Error::Syntax(_)) => {
                return Err(Fault::content("the XML is incomplete, or has a tag that is not closed"));
            }
            Err(_) => return Err(invalid(reader.error_position())),
        };
        // Outside rows, text only matters where it is a short figure.
        let text = open
            .last_mut()
            .map(|element| &mut element.text)
            .filter(|text| handler.is_in_row() || text.len() < limits::NAME_BYTES);
        match (event, text) {
            (Event::Start(tag), _) => {
                if open.len() > limits::NESTING {
                    return Err(Fault::Content(limits::too_deep()));
                }
                let mut attributes = attributes_of(&tag).ok_or_else(|| invalid(reader.buffer_position()))?;
                let mut name = String::from_utf8_lossy(tag.local_name().as_ref()).into_owned();
                let own_name = attributes.iter().position(|(key, value)| key == "name" && !value.is_empty());
                if let Some(at) =
                    own_name.filter(|_| attributes.len() == 1 && among(&name.to_lowercase(), FIELD_ELEMENTS))
                {
                    name = attributes.remove(at).1;
                }
                if name.len() > limits::NAME_BYTES {
                    return Err(Fault::Content(limits::name_too_long()));
                }
                open.last_mut().into_iter().for_each(|parent| parent.has_more = true);
                open.push(Element { outer: path.len(), text: String::new(), has_more: !attributes.is_empty() });
                path.extend([if path.is_empty() { "" } else { "." }, &name]);
                handler.open(&path)?;
                attributes.iter().try_for_each(|(name, value)| handler.attribute(&path, name, value))?;
            }
            (Event::End(_), _) => {
                let element = open.pop().ok_or_else(|| invalid(reader.buffer_position()))?;
                // Text on a line of its own is indented.
                let is_indented = element.has_more || element.text.starts_with('\n');
                let text = if is_indented { element.text.trim_ascii() } else { &element.text };
                if handler.close(&path, text, element.has_more, reader.buffer_position())? == Next::Stop {
                    return Ok(());
                }
                path.truncate(element.outer);
            }
            (Event::Text(part), Some(text)) => text.push_str(&part.xml10_content().unwrap_or_default()),
            (Event::CData(part), Some(text)) => text.push_str(&part.xml10_content().unwrap_or_default()),
            (Event::GeneralRef(name), Some(text)) => push_reference(text, &String::from_utf8_lossy(&name)),
            (Event::Eof, _) if path.is_empty() => return Ok(()),
            (Event::Eof, _) => return Err(Fault::content("the XML is incomplete")),
            _ => {}
        }
    }
}
