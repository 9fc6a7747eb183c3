//! JSON Lines and JSON arrays. Nested fields become dotted paths, and numbers keep their spelling.

mod document;
mod envelope;
mod lines;

use std::{borrow::Cow, fmt, io::Read};

use envelope::Envelope;
use hashbrown::HashMap;
use lines::read_lines;
use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, Visitor},
};
use serde_json::value::RawValue;

use super::records::{kept, shown};
use crate::{
    profile::{Decimal, SourceFormat, composed, personal},
    read::{
        RowWriter,
        content::Content,
        fault::Fault,
        format::{Clue, Format},
        limits,
        replay::Replay,
        sink::Sink,
    },
};

/// Fields that are named after people share a column, so a record may have more fields than a table has columns.
const MOST_NESTED_FIELDS: usize = 16 * limits::COLUMNS;

pub struct Json;

impl Format for Json {
    fn recognises(&self, clue: Clue<'_>) -> bool {
        matches!(clue, Clue::Text(head) if looks_like_json(head))
    }

    fn read(&self, content: &mut Content<'_>, sink: &mut Sink<'_>) -> Result<SourceFormat, Fault> {
        let (mut records, rows_before) = (Records::default(), sink.rows);
        let source = match shape_of(&String::from_utf8_lossy(content.head())) {
            Shape::Lines if sink.settings.records.is_none() => read_lines(content, &mut records, sink)?,
            shape => read_surveyed(content, shape, &mut records, sink)?,
        };
        records.flush(sink);
        if records.parsed == 0 && sink.rows > rows_before {
            return Err(Fault::content("none of its records is a JSON object"));
        }
        Ok(source)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JsonType {
    Null,
    Boolean,
    Number,
    String,
    Array,
    /// Only [`flatten_with_objects`] gives these.
    Object,
}

#[derive(Debug)]
pub struct Field<'a> {
    pub path: Cow<'a, str>,
    pub text: Cow<'a, str>,
    pub json_type: JsonType,
}

impl Field<'_> {
    #[inline]
    fn write(&self, at: usize, writer: &mut RowWriter, decimal: Decimal) {
        match self.json_type {
            JsonType::Number => writer.set_number(at, self.text.as_bytes(), decimal),
            other => writer.set(at, self.text.as_bytes(), matches!(other, JsonType::String | JsonType::Array)),
        }
    }
}

#[derive(Debug, PartialEq, Eq)]
pub enum BadRecord {
    NotAnObject,
    TooDeep,
}

#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

struct Flatten<'a, 'b> {
    prefix: &'b str,
    depth: usize,
    with_objects: bool,
    fields: &'b mut Vec<Field<'a>>,
}

impl<'a> Visitor<'a> for Flatten<'a, '_> {
    type Value = Result<(), BadRecord>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut members: M) -> Result<Self::Value, M::Error> {
        let mut outcome = Ok(());
        while let Some((Text(name), raw)) = members.next_entry::<Text<'a>, &'a RawValue>()? {
            // Each path repeats its prefix. A record this wide, or with such a name, is refused by its first fields.
            let is_past_limit = self.fields.len() > MOST_NESTED_FIELDS
                || (self.prefix.len() > limits::NAME_BYTES
                    && self.fields.last().is_some_and(|last| last.path.len() > limits::NAME_BYTES));
            if is_past_limit && !self.prefix.is_empty() {
                continue;
            }
            let (raw, path) =
                (raw.get(), if self.prefix.is_empty() { name } else { format!("{}.{name}", self.prefix).into() });
            let (text, json_type) = match raw.as_bytes()[0] {
                b'{' => {
                    let inner = Flatten {
                        prefix: &path,
                        depth: self.depth + 1,
                        with_objects: self.with_objects,
                        fields: self.fields,
                    };
                    outcome = outcome.and_then(|()| inner.read(raw));
                    if !self.with_objects {
                        continue;
                    }
                    (raw.into(), JsonType::Object)
                }
                b'"' if !raw.contains('\\') => (raw[1..raw.len() - 1].into(), JsonType::String),
                b'"' => (
                    serde_json::from_str::<String>(raw).map_or(raw[1..raw.len() - 1].into(), Cow::Owned),
                    JsonType::String,
                ),
                b'n' => ("".into(), JsonType::Null),
                b't' | b'f' => (raw.into(), JsonType::Boolean),
                b'[' => {
                    let (text, depth) = compact(raw);
                    outcome = outcome.and(if self.depth + depth > limits::NESTING {
                        Err(BadRecord::TooDeep)
                    } else {
                        Ok(())
                    });
                    (text.into(), JsonType::Array)
                }
                _ => (raw.into(), JsonType::Number),
            };
            self.fields.push(Field { path, text, json_type });
        }
        Ok(outcome)
    }
}

/// Gives an array's text with no space outside its strings, and how deep it nests.
fn compact(raw: &str) -> (String, usize) {
    let (mut in_string, mut escaped, mut depth, mut deepest) = (false, false, 0_usize, 0);
    let keep = |&c: &char| {
        match c {
            '"' if !escaped => in_string = !in_string,
            '[' | '{' if !in_string => depth += 1,
            ']' | '}' if !in_string => depth = depth.saturating_sub(1),
            _ => {}
        }
        escaped = in_string && c == '\\' && !escaped;
        deepest = deepest.max(depth);
        in_string || !c.is_ascii_whitespace()
    };
    (raw.chars().filter(keep).collect(), deepest)
}

impl<'a> Flatten<'a, '_> {
    fn read(self, object: &'a str) -> Result<(), BadRecord> {
        if self.depth > limits::NESTING {
            return Err(BadRecord::TooDeep);
        }
        let mut parser = serde_json::Deserializer::from_str(object);
        let outcome = parser.deserialize_map(self).map_err(|_| BadRecord::NotAnObject)?;
        parser.end().map_err(|_| BadRecord::NotAnObject).and(outcome)
    }
}

/// Replaces what `fields` held by the fields of one record.
pub fn flatten<'a>(record: &'a str, fields: &mut Vec<Field<'a>>) -> Result<(), BadRecord> {
    fields.clear();
    Flatten { prefix: "", depth: 1, with_objects: false, fields }.read(record)
}

/// The same, and each object is a field too, after its members.
pub fn flatten_with_objects<'a>(record: &'a str, fields: &mut Vec<Field<'a>>) -> Result<(), BadRecord> {
    fields.clear();
    Flatten { prefix: "", depth: 1, with_objects: true, fields }.read(record)
}

/// Turns records into rows, adding a column for each path as it turns up.
#[derive(Default)]
pub struct Records {
    positions: HashMap<String, usize>,
    writer: RowWriter,
    parsed: u64,
}

impl Records {
    /// For the records of a format that has only text.
    pub fn untyped() -> Self {
        Self { writer: RowWriter::untyped(), ..Self::default() }
    }

    fn push(&mut self, record: &str, sink: &mut Sink<'_>) -> Result<(), Fault> {
        if record.len() > limits::ROW_BYTES {
            return Err(Fault::Content(limits::row_too_long(sink.rows + self.writer.rows() as u64 + 1)));
        }
        let mut fields = Vec::with_capacity(self.positions.len().min(64));
        match flatten(record, &mut fields) {
            Err(BadRecord::TooDeep) => Err(Fault::Content(limits::too_deep())),
            outcome => self.push_fields(outcome.ok().map(|()| fields.as_slice()), sink),
        }
    }

    /// `None` stands for a record that does not parse.
    pub fn push_fields(&mut self, fields: Option<&[Field<'_>]>, sink: &mut Sink<'_>) -> Result<(), Fault> {
        for field in fields.unwrap_or_default() {
            let at = match self.positions.get(field.path.as_ref()) {
                Some(&at) => at,
                None => self.place(&field.path, sink)?,
            };
            field.write(at, &mut self.writer, sink.decimal());
        }
        self.parsed += u64::from(fields.is_some());
        self.writer.end_row(fields.is_none(), sink);
        Ok(())
    }

    fn place(&mut self, path: &str, sink: &mut Sink<'_>) -> Result<usize, Fault> {
        // An object may be keyed by people's addresses, which must not become the names of columns.
        let masked = personal::mask(path, true);
        let name = &*composed(masked.unwrap_or(path));
        let known = sink.profiler.names().iter().position(|known| known == name);
        if known.is_none() {
            sink.add_column(name)?;
        }
        let at = known.unwrap_or(sink.profiler.names().len() - 1);
        if masked.is_none() {
            self.positions.insert(path.to_owned(), at);
        }
        Ok(at)
    }

    pub fn flush(&mut self, sink: &mut Sink<'_>) {
        self.writer.flush(sink);
    }
}

/// A damaged first line, or a comment, does not make the records below it a table of text.
fn looks_like_json(head: &str) -> bool {
    let opens = |text: &str| {
        let mut symbols = text.chars().filter(|c| !c.is_whitespace());
        matches!((symbols.next(), symbols.next()), (Some('{'), Some('"' | '}')) | (Some('['), Some('{' | ']' | '[')))
    };
    let (first, below) = head.trim_start().split_once('\n').unwrap_or_default();
    let could_be_name = first.trim().chars().all(|c| c.is_alphanumeric() || ",;|\t_- ".contains(c));
    opens(head) || (!could_be_name && opens(below))
}

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    /// A record on each line.
    Lines,
    Document,
    /// One object on one line, as far as the start of the file shows. It may be either.
    OneLine,
}

fn shape_of(head: &str) -> Shape {
    let lines: Vec<&str> = head.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty()).take(3).collect();
    let starts_record = |line: &str| line.starts_with('{') && line.len() > 1;
    let opens_document = |line: &str| line.starts_with('[') || line == "{" || line.ends_with('[');
    match lines.as_slice() {
        [only] if starts_record(only) => Shape::OneLine,
        [first, rest @ ..]
            if !opens_document(first) && rest.first() != Some(&"[") && rest.iter().any(|line| starts_record(line)) =>
        {
            Shape::Lines
        }
        _ => Shape::Document,
    }
}

fn read_surveyed(
    text: impl Read + Send,
    shape: Shape,
    records: &mut Records,
    sink: &mut Sink<'_>,
) -> Result<SourceFormat, Fault> {
    let (settings, mut replay) = (sink.settings, Replay::new(text)?);
    let envelope = Envelope::survey(&mut replay, settings);
    let text = replay.again()?;
    let is_set = settings.records.is_some();
    let chosen = envelope.choose(settings);
    let path = chosen.as_ref().ok().and_then(|chosen| Some(chosen.as_ref()?.path.as_str()));
    if shape == Shape::OneLine
        && !is_set
        && chosen.is_ok()
        && (envelope.has_more || path.is_none_or(|path| !envelope.wraps(path, settings)))
    {
        let mut source = read_lines(text, records, sink)?;
        let note = |path| {
            format!("the file is read as one record; if its records are under {}, set read.records", shown(path))
        };
        source.notes.extend(path.filter(|_| !envelope.has_more && settings.usual.names.is_empty()).map(note));
        return Ok(source);
    }
    // Damage is the likelier cause where no records were found, so the document is read in any case.
    let figures = document::read_document(text, path.unwrap_or("\0"), is_set, records, sink)?;
    let chosen = chosen?.ok_or_else(|| Fault::content("the JSON holds no array of records"))?;
    let mut source = SourceFormat { records: kept(chosen.path), ..SourceFormat::named("json") };
    source.notes.extend(chosen.note);
    source.stated.figures = figures;
    Ok(source)
}
