//! Maps and JSON in a table's cells. Their members become columns with dotted names, as in a JSON file.

use hashbrown::HashMap;

use super::{RowWriter, Sink};
use crate::{
    profile::{Batch, Cells, Profiler, composed, personal},
    read::{
        json::{JsonType, flatten},
        limits,
    },
};

/// Objects with more different members than this are keyed by data, and every further column costs on every row.
const MOST_MEMBERS: usize = 1000;

/// Turns the batches of a table into those of its columns and its objects' members.
pub struct Objects {
    header: Vec<String>,
    /// The positions in `header` of the columns with JSON, ascending.
    json: Vec<usize>,
    /// The profiler's position of each name so far.
    positions: HashMap<String, usize>,
    has_plain_columns: bool,
}

impl Objects {
    pub fn new(header: Vec<String>, json: &[usize]) -> Self {
        Self { header, json: json.to_vec(), positions: HashMap::new(), has_plain_columns: false }
    }

    pub fn width(&self) -> usize {
        self.header.len()
    }

    pub fn has_header(&self, names: &[String], json: &[usize]) -> bool {
        self.header == names && self.json == json
    }

    fn is_json(&self, at: usize) -> bool {
        self.json.binary_search(&at).is_ok()
    }

    pub fn place_plain_columns(&mut self, profiler: &mut Profiler<'_>) {
        for at in (0..self.width()).filter(|at| self.json.binary_search(at).is_err()) {
            place(&mut self.positions, &self.header[at], profiler);
        }
    }

    pub fn spread(&mut self, batch: &Batch, sink: &mut Sink<'_>) {
        let (mut members, mut start, json) = (RowWriter::default(), 0, self.json.clone());
        for row in 0..batch.rows {
            // The first row gives the columns their order.
            let first_row: Vec<usize> = if self.has_plain_columns { Vec::new() } else { (0..self.width()).collect() };
            for &at in if self.has_plain_columns { &json } else { &first_row } {
                if self.is_json(at) {
                    let column = &batch.columns[at];
                    self.set_members(at, column.text_of(column.cells[row]), &mut members, sink);
                } else {
                    place(&mut self.positions, &self.header[at], &mut sink.profiler);
                }
            }
            self.has_plain_columns = true;
            members.rows += 1;
            if members.is_full(self.positions.len()) || row + 1 == batch.rows {
                let mut part = members.take(self.positions.len());
                for (at, column) in batch.columns.iter().enumerate().filter(|&(at, _)| !self.is_json(at)) {
                    part.columns[self.positions[&self.header[at]]] = some_rows(column, start..row + 1);
                }
                sink.observe(vec![part]);
                start = row + 1;
            }
        }
    }

    /// A value that is no object, or no JSON, stays in a column of the header's name.
    fn set_members(&mut self, at: usize, text: &[u8], members: &mut RowWriter, sink: &mut Sink<'_>) {
        if text.is_empty() {
            return;
        }
        let (name, mut fields) = (&self.header[at], Vec::new());
        let record = format!("{{{}:{}}}", serde_json::Value::from(name.as_str()), String::from_utf8_lossy(text));
        if flatten(&record, &mut fields).is_err() {
            return members.set(place(&mut self.positions, name, &mut sink.profiler), text, true);
        }
        for field in fields.iter().filter(|field| field.json_type != JsonType::Null || field.path != name.as_str()) {
            let position = self.positions.get(field.path.as_ref()).copied().unwrap_or_else(|| {
                // A map may be keyed by people's addresses, which must not become the names of columns.
                let path = composed(personal::mask(&field.path, true).unwrap_or(&field.path));
                let has_room =
                    self.positions.len() < self.header.len() + MOST_MEMBERS && path.len() <= limits::NAME_BYTES;
                let path = if has_room || self.positions.contains_key(path.as_ref()) {
                    path
                } else {
                    format!("{name}.*").into()
                };
                place(&mut self.positions, &path, &mut sink.profiler)
            });
            match field.json_type {
                JsonType::Number => members.set_number(position, field.text.as_bytes(), sink.decimal()),
                other => {
                    members.set(position, field.text.as_bytes(), matches!(other, JsonType::String | JsonType::Array))
                }
            }
        }
    }
}

/// The position of a column, which is added if it is new.
fn place(positions: &mut HashMap<String, usize>, name: &str, profiler: &mut Profiler<'_>) -> usize {
    *positions.entry_ref(name).or_insert_with(|| {
        profiler.add_column(name);
        profiler.names().len() - 1
    })
}

/// A column of a typed table stores all of its cells as strings, or none.
fn some_rows(column: &Cells, rows: std::ops::Range<usize>) -> Cells {
    let cells = column.cells[rows].to_vec();
    let filled = || cells.iter().filter(|cell| cell.is_filled()).count() as u64;
    let stored_as_text = column.stored_as_text.map(|strings| if strings > 0 { filled() } else { 0 });
    Cells { text: column.text.clone(), cells, stored_as_text }
}
