//! The bounded, mergeable summary of a load. Cells are read as text, since a parser that coerces
//! destroys the evidence. No I/O.

mod accumulator;
mod batch;
mod cell;
mod column;
mod encoding;
mod form;
mod merge;
mod number;
pub mod personal;
mod profiler;
mod rows;
mod spelling;
mod tally;
pub mod time;

pub use batch::{Batch, Cell, CellWriter, Cells};
pub use cell::{Parsed, Reading, is_null_word};
pub use column::Column;
pub use encoding::MAGIC;
pub use merge::merge;
pub use number::Decimal;
pub use personal::Withheld;
pub use profiler::{Key, Observer, Options, Profiler};
pub use rows::is_missing;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
pub use spelling::Spelling;
pub use tally::LONGEST_BIN;
pub use time::DateOrder;

use crate::{
    model::ColumnType,
    sketch::{self, Sample, SampleColumn},
};

/// How the load was written.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Source {
    pub format: String,
    pub delimiter: Option<String>,
    pub encoding: Option<String>,
    pub compression: Option<String>,
    pub sheet: Option<String>,
    /// Every byte is ASCII, so the file does not show its encoding.
    pub ascii: bool,
    pub headerless: bool,
    /// What was left out or guessed, such as a title or a totals row.
    pub notes: Vec<String>,
}

impl Source {
    pub fn of_format(format: &str) -> Self {
        Self { format: format.to_owned(), ..Self::default() }
    }

    /// Whether fields have no order, and may be left out of a whole load.
    pub fn is_unordered(&self) -> bool {
        self.format.starts_with("json")
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Profile {
    pub rows: u64,
    pub malformed_rows: u64,
    pub digest: rows::RowDigest,
    pub source: Source,
    /// The columns by which rows were sampled; none for the whole row.
    pub key: Vec<String>,
    pub columns: Vec<Column>,
    pub facts: rows::SampleFacts,
    /// The parts that were merged into this, or its own label.
    parts: Vec<u64>,
    sample: encoding::LazySample,
}

impl Profile {
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.columns.iter().map(|column| column.name.as_str())
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.names().position(|known| known == name)
    }

    pub fn column(&self, name: &str) -> Option<&Column> {
        self.position(name).map(|at| &self.columns[at])
    }

    /// What this load proves about its columns' spellings, for reading the next.
    pub fn spellings(&self) -> std::collections::BTreeMap<String, Spelling> {
        self.columns.iter().map(|column| (column.name.clone(), column.proven)).collect()
    }

    /// Empty once it has been pruned.
    pub fn sample(&self) -> &Sample {
        self.sample.get(self.columns.len())
    }

    /// The type as a loader meets it: in JSON, a number in quotes is a string.
    pub fn type_of(&self, column: &Column) -> ColumnType {
        let in_quotes =
            self.source.is_unordered() && column.quoted().unwrap_or(0) > column.tally.classes.filled() / 100;
        if in_quotes { ColumnType::String } else { column.column_type() }
    }

    pub fn shape_hash(&self) -> String {
        let spell = |column: &Column| {
            let name = column.name.replace('\\', "\\\\").replace(':', "\\:").replace('|', "\\|");
            format!("{name}:{}", self.type_of(column))
        };
        hex(&Sha256::digest(self.columns.iter().map(spell).collect::<Vec<_>>().join("|"))[..6])
    }

    /// The same for the same header and rows, in any order and any format.
    pub fn fingerprint(&self) -> String {
        let mut names: Vec<&str> = self.names().collect();
        if self.source.is_unordered() {
            names.sort_unstable();
        }
        let header = sketch::hash(names.join("\0").as_bytes());
        format!("{:016x}{:016x}{:016x}-{}", header, self.digest.sum, self.digest.parity, self.rows)
    }

    /// Names this part, so that `merge` tells it from another with the same rows.
    pub fn label_part(&mut self, label: &str) {
        self.parts = vec![sketch::hash(label.as_bytes())];
    }

    fn part_ids(&self) -> Vec<u64> {
        if self.parts.is_empty() && self.rows > 0 {
            vec![sketch::hash(self.fingerprint().as_bytes())]
        } else {
            self.parts.clone()
        }
    }

    /// Drops a column's values from its summary and from the sample.
    pub fn withhold(&mut self, at: usize, why: Withheld) {
        self.columns[at].withhold(why);
        let mut sample = self.sample().clone();
        if let Some(sampled) = sample.columns.get_mut(at) {
            *sampled = withheld_cells(sampled);
        }
        self.sample = sample.into();
    }

    /// Drops what only merging needs.
    pub fn drop_sketches(&mut self) {
        self.columns.iter_mut().for_each(|column| column.rest = None);
    }

    /// Readies the profile for a store. It can no longer be merged: the sketches are dropped, and
    /// the hashes of keys and rows are hashed again under the store's secret.
    pub fn seal(&mut self, secret: &[u8]) {
        self.drop_sketches();
        let mut sample = self.sample().clone();
        for rank in &mut sample.ranks {
            let keyed = Sha256::new().chain_update(secret).chain_update(rank.to_le_bytes()).finalize();
            *rank = u32::from_le_bytes([keyed[0], keyed[1], keyed[2], keyed[3]]).into();
        }
        sample.row_hashes.fill(0);
        self.sample = sample.into();
    }
}

/// Keeps only whether each cell is null.
fn withheld_cells(sampled: &SampleColumn) -> SampleColumn {
    let hide = |text| if is_missing(text, ColumnType::Empty) { text } else { personal::WITHHELD };
    sampled.map(hide).into_iter().collect()
}

/// A cell's form, as `Tally::forms` spells it.
pub fn spelled_form(parsed: Parsed, text: &str) -> String {
    form::unpack(parsed.form(text.as_bytes()))
}

pub fn hex(bytes: &[u8]) -> String {
    bytes
        .iter()
        .flat_map(|byte| [byte >> 4, byte & 15])
        .filter_map(|digit| char::from_digit(digit.into(), 16))
        .collect()
}
