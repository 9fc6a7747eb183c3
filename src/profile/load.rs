//! The finished profile of one load.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{
    column::Column,
    packing::LazySample,
    personal::{WITHHELD, Withheld},
    rows::{RowDigest, SampleFacts, is_missing},
    source_format::SourceFormat,
    spelling::Spelling,
    zeros::Respelled,
};
use crate::{
    model::ColumnType,
    sketch::{self, Sample, SampleColumn},
};

/// This keeps every value that is common enough to be a placeholder, and enough others to show their steps and decimals.
const THINNED_TO: usize = 256;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Profile {
    pub rows: u64,
    pub malformed_rows: u64,
    pub digest: RowDigest,
    pub source: SourceFormat,
    /// The columns by which rows were sampled. It is empty where the whole row was used.
    pub key: Vec<String>,
    pub columns: Vec<Column>,
    pub facts: SampleFacts,
    /// The parts that were merged into this, or its own label.
    pub(super) parts: Vec<u64>,
    pub(super) sample: LazySample,
    #[serde(skip)]
    pub(super) respelled: Respelled,
}

/// A column that was taken out of a profile.
pub struct Replaced {
    at: usize,
    column: Column,
    cells: SampleColumn,
    facts: SampleFacts,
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
    pub fn spellings(&self) -> BTreeMap<String, Spelling> {
        self.columns.iter().map(|column| (column.name.clone(), column.proven)).collect()
    }

    /// The sample is empty once the store has pruned it.
    pub fn sample(&self) -> &Sample {
        self.sample.get(self.columns.len())
    }

    /// The type as a loader meets it: in JSON, a number in quotes is a string.
    pub fn type_of(&self, column: &Column) -> ColumnType {
        let in_quotes = self.source.is_json() && column.quoted().unwrap_or(0) > column.tally.classes.filled() / 100;
        if in_quotes { ColumnType::String } else { column.column_type() }
    }

    pub fn shape_hash(&self) -> String {
        let spell = |column: &Column| {
            let name = column.name.replace('\\', "\\\\").replace(':', "\\:").replace('|', "\\|");
            format!("{name}:{}", self.type_of(column))
        };
        hex(&Sha256::digest(self.columns.iter().map(spell).collect::<Vec<_>>().join("|"))[..6])
    }

    /// It is the same for the same header and rows, in any order and any format.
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

    pub(super) fn part_ids(&self) -> Vec<u64> {
        if self.parts.is_empty() && self.rows > 0 {
            vec![sketch::hash(self.fingerprint().as_bytes())]
        } else {
            self.parts.clone()
        }
    }

    /// Drops a column's values from its summary and from the sample.
    pub fn withhold(&mut self, at: usize, why: Withheld) {
        self.columns[at].withhold(why);
        self.respelled = Respelled::default();
        let mut sample = self.sample().clone();
        if let Some(sampled) = sample.columns.get_mut(at) {
            *sampled = withheld_cells(sampled);
        }
        self.sample = sample.into();
    }

    /// The load as it would be if its sample were all of it.
    pub fn shrunk_to_sample(&self) -> Self {
        let sample = self.sample();
        let columns = self.columns.iter().zip(&sample.columns).map(|(column, cells)| column.of_cells(cells, |_| true));
        Self { rows: sample.len() as u64, columns: columns.collect(), ..self.clone() }
    }

    /// Gives one column other cells, in a load whose sample is all of it.
    pub fn replace_cells(&mut self, at: usize, cells: SampleColumn) -> Replaced {
        let column = self.columns[at].of_cells(&cells, |_| true);
        let replaced = self.restore(Replaced { at, column, cells, facts: self.facts.clone() });
        // Only a column that had nulls has companions, and only those make its null patterns matter.
        if replaced.column.missing_share() > 0.0 && replaced.column.blank != self.columns[at].blank {
            self.facts.null_patterns = SampleFacts::of(self.sample(), &self.columns).null_patterns;
        }
        replaced
    }

    /// Puts a column back as it was, and gives what stood in its place.
    pub fn restore(&mut self, mut other: Replaced) -> Replaced {
        let mut sample = std::mem::take(&mut self.sample).into_sample(self.columns.len());
        std::mem::swap(&mut sample.columns[other.at], &mut other.cells);
        std::mem::swap(&mut self.columns[other.at], &mut other.column);
        std::mem::swap(&mut self.facts, &mut other.facts);
        self.sample = sample.into();
        other
    }

    /// Keeps only the commonest values of the spare columns that are past the cap. Says whether there were any.
    pub fn thin(&mut self, is_spare: impl Fn(&Column) -> bool) -> bool {
        let is_long = |column: &&mut Column| !column.complete && column.values.len() > THINNED_TO && is_spare(column);
        let thin = |column: &mut Column| {
            let mut values = Vec::from_iter(column.values.iter());
            // Ties go by hash, as in the counter, so that loads keep the same values.
            values.sort_by_cached_key(|&(text, count)| (u64::MAX - count, sketch::hash(text.as_bytes())));
            column.values = values.into_iter().take(THINNED_TO).collect();
        };
        self.columns.iter_mut().filter(is_long).map(thin).count() > 0
    }

    /// Drops what only merging needs.
    pub fn drop_sketches(&mut self) {
        self.columns.iter_mut().for_each(|column| column.rest = None);
    }

    /// Drops the hashes that judging does not need, before the profile leaves the machine that has the file.
    pub fn drop_spare_hashes(&mut self) {
        self.drop_sketches();
        let mut sample = self.sample().clone();
        sample.row_hashes.fill(0);
        self.sample = sample.into();
    }

    /// Hides the hashes of the sampled keys under a secret, or gives them back: doing it twice changes nothing.
    pub fn toggle_veil(&mut self, secret: &str) {
        let (mut sample, load) =
            (self.sample().clone(), Sha256::new().chain_update(secret).chain_update(self.fingerprint()));
        for (row, rank) in (0_u64..).zip(&mut sample.ranks) {
            let veil = load.clone().chain_update(row.to_le_bytes()).finalize();
            *rank ^= veil.iter().take(8).fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        }
        self.sample = sample.into();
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
pub(super) fn withheld_cells(sampled: &SampleColumn) -> SampleColumn {
    let hide = |text| if is_missing(text, ColumnType::Empty) { text } else { WITHHELD };
    sampled.map(hide).into_iter().collect()
}

pub fn hex(bytes: &[u8]) -> String {
    let digits = |byte: u8| [byte >> 4, byte & 15].map(|digit| digit + if digit < 10 { b'0' } else { b'a' - 10 });
    let pairs: Vec<[u8; 2]> = bytes.iter().copied().map(digits).collect();
    String::from_utf8(pairs.into_flattened()).unwrap_or_default()
}
