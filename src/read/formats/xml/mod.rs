//! XML. The element that repeats is the row, and its attributes and children are the columns.

mod events;
mod survey;

use std::sync::LazyLock;

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};
use events::{Handler, Next};
use hashbrown::HashMap;
use regex::bytes::Regex;
use survey::Survey;

use super::{
    json::{Field, JsonType, Records},
    records,
};
use crate::{
    model::wording::among,
    profile::{Place, SourceFormat, Stated},
    read::{
        content::Content,
        fault::Fault,
        figures::{Figures, names_a_total},
        format::{Clue, Format},
        limits,
        replay::Replay,
        sink::Sink,
    },
};

/// A document that starts with one of these is a page, or a piece of one.
const HTML_ELEMENTS: &str = "html head body title meta script style link div span p h1 h2 h3 form center pre br font \
    main section iframe img ul svg";

/// The first element and what follows its tag, after any declaration, comments and document type.
static ROOT: LazyLock<Regex> = LazyLock::new(|| {
    let prolog = r"(?:\s|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^\[>]*(?:\[.*?\]\s*)?>)*";
    Regex::new(&format!(r"(?s-u)\A{prolog}<([^\s<>/!?,;|]+)(?:\s[^<>]*)?(?:/>\s*\z|>\s*(?:\z|<([^\s<>]*)))"))
        .expect("a valid pattern")
});
static DECLARED_ENCODING: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?-u)\A\s*<\?xml[^>]*encoding\s*=\s*["']([\w-]+)"#).expect("a valid pattern"));

/// The legacy encoding that a document declares. Those that are told from the bytes are often declared wrongly.
pub fn declared_encoding(head: &[u8]) -> Option<&'static Encoding> {
    let label = head.trim_ascii_start().starts_with(b"<?xml").then(|| DECLARED_ENCODING.captures(head))??;
    Encoding::for_label_no_replacement(&label[1])
        .filter(|&encoding| encoding.is_ascii_compatible() && ![UTF_8, WINDOWS_1252].contains(&encoding))
}

pub struct Xml;

impl Format for Xml {
    fn recognises(&self, clue: Clue<'_>) -> bool {
        let Clue::Text(head) = clue else { return false };
        let Some(found) = head.trim_start().starts_with('<').then(|| ROOT.captures(head.as_bytes())).flatten() else {
            return false;
        };
        let name = |at: usize| found.get(at).map(|name| String::from_utf8_lossy(name.as_bytes()).to_lowercase());
        let (root, child) = (name(1).unwrap_or_default(), name(2).unwrap_or_default());
        let is_page =
            among(&root, HTML_ELEMENTS) || (root == "table" && among(&child, "tr thead tbody caption colgroup"));
        // `<DATE>` may also be the name of a table's only column.
        !is_page && (head.contains("</") || head.contains("/>") || head.trim_start().starts_with("<?xml"))
    }

    fn read(&self, content: &mut Content<'_>, sink: &mut Sink<'_>) -> Result<SourceFormat, Fault> {
        let mut replay = Replay::new(content)?;
        let (survey, surveyed) = Survey::of(&mut replay, sink.settings);
        let stream = replay.again()?;
        surveyed?;
        let (path, note) = survey.choose(sink.settings)?;
        let mut rows = Rows::new(&path, sink);
        events::walk(stream, &mut rows)?;
        rows.records.flush(rows.sink);
        let stated = Stated { figures: rows.figures.finish(), ..Stated::default() };
        Ok(SourceFormat {
            records: records::kept(path),
            notes: note.into_iter().collect(),
            stated,
            ..SourceFormat::named("xml")
        })
    }
}

/// The texts that a row has under one name.
struct Column {
    name: String,
    texts: Vec<String>,
    is_attribute: bool,
}

struct Rows<'a, 'b> {
    path: &'a str,
    sink: &'a mut Sink<'b>,
    records: Records,
    figures: Figures,
    is_in_row: bool,
    /// The columns that any row has had, and those of them that this one has.
    positions: HashMap<String, usize>,
    columns: Vec<Column>,
    filled: Vec<usize>,
}

impl<'a, 'b> Rows<'a, 'b> {
    fn new(path: &'a str, sink: &'a mut Sink<'b>) -> Self {
        let (records, figures) = (Records::untyped(), Figures::at(Place::Envelope));
        Self {
            path,
            sink,
            records,
            figures,
            is_in_row: false,
            positions: HashMap::new(),
            columns: Vec::new(),
            filled: Vec::new(),
        }
    }

    /// Takes the value at a path: as a cell within a row, and else as a figure if its name says so.
    fn take(&mut self, path: &str, text: &str, is_attribute: bool) -> Result<(), Fault> {
        let own_name = || path.rsplit('.').next().unwrap_or_default();
        if !self.is_in_row {
            if text.len() < limits::NAME_BYTES && names_a_total(own_name()) {
                self.figures.number(path, text, true);
            }
            return Ok(());
        }
        let name = path.get(self.path.len() + 1..).unwrap_or_else(own_name);
        let at = match self.positions.get(name) {
            // An attribute and a child may have one name.
            Some(&at) if self.columns[at].is_attribute != is_attribute && !self.columns[at].texts.is_empty() => {
                return self.take(&format!("{}.{name}_2", self.path), text, is_attribute);
            }
            Some(&at) => at,
            None if self.columns.len() == limits::COLUMNS => return Err(Fault::Content(limits::too_many_columns())),
            None if name.len() > limits::NAME_BYTES => return Err(Fault::Content(limits::name_too_long())),
            None => {
                self.columns.push(Column { name: name.to_owned(), texts: Vec::new(), is_attribute });
                *self.positions.entry(name.to_owned()).or_insert(self.columns.len() - 1)
            }
        };
        let column = &mut self.columns[at];
        if column.texts.is_empty() {
            column.is_attribute = is_attribute;
            self.filled.push(at);
        }
        column.texts.push(text.to_owned());
        Ok(())
    }

    fn end_row(&mut self) -> Result<(), Fault> {
        let field = |&at: &usize| {
            let Column { name, texts, .. } = &self.columns[at];
            let text = match texts.as_slice() {
                [only] => only.into(),
                several => serde_json::Value::from(several).to_string().into(),
            };
            Field { path: name.into(), text, json_type: JsonType::String }
        };
        let fields: Vec<Field<'_>> = self.filled.iter().map(field).collect();
        self.records.push_fields(Some(&fields), self.sink)?;
        self.filled.drain(..).for_each(|at| self.columns[at].texts.clear());
        self.is_in_row = false;
        Ok(())
    }
}

impl Handler for Rows<'_, '_> {
    fn open(&mut self, path: &str) -> Result<(), Fault> {
        self.is_in_row |= path == self.path;
        Ok(())
    }

    fn attribute(&mut self, path: &str, name: &str, value: &str) -> Result<(), Fault> {
        self.take(&format!("{path}.{name}"), value, true)
    }

    fn close(&mut self, path: &str, text: &str, has_more: bool, _: u64) -> Result<Next, Fault> {
        let is_row = self.is_in_row && path.len() == self.path.len();
        if !text.is_empty() || !(has_more || is_row) {
            self.take(path, text, false)?;
        }
        if is_row {
            self.end_row()?;
        }
        Ok(Next::GoOn)
    }

    fn is_in_row(&self) -> bool {
        self.is_in_row
    }
}
