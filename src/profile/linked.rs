//! The keys of a load's linked columns. They are hashed under the store's secret as they are read, and are kept
//! beside the profile, since only a link needs them.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{
    batch::Batch,
    cell::is_null_word,
    column::Column,
    load::Profile,
    packing::{pack, unpack},
    personal::is_mask,
    profiler::Observer,
    zeros::without_zeros,
};
use crate::sketch::{self, KeyCollector, KeySet};

/// By the column's name in the load.
pub type LinkedKeys = BTreeMap<String, KeySet>;

/// Hashes keys under a store's secret.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct KeyHasher(u64);

impl KeyHasher {
    pub fn under(secret: &[u8]) -> Self {
        let digest = Sha256::new().chain_update(secret).chain_update("links").finalize();
        Self(digest.iter().take(8).fold(0, |seed, &byte| seed << 8 | u64::from(byte)))
    }

    /// None for a null. `27.0` is `27`.
    #[inline]
    fn key(self, text: &[u8]) -> Option<u32> {
        let plain = without_zeros(text).map_or(text, str::as_bytes);
        (!is_null_word(text)).then(|| xxh3_64_with_seed(plain, self.0) as u32)
    }

    /// The keys of a column whose profile has every value as it was.
    pub fn keys_of(self, column: &Column) -> Option<KeySet> {
        if !column.complete || column.withheld.is_some() || column.values.iter().any(|(text, _)| is_mask(text)) {
            return None;
        }
        let mut collector = KeyCollector::default();
        for (text, rows) in column.values.iter() {
            self.key(text.as_bytes())
                .into_iter()
                .for_each(|key| collector.add(key, rows.try_into().unwrap_or(u32::MAX)));
        }
        Some(collector.finish(pattern_of(column)))
    }
}

/// Numbers grow longer by themselves, so only the length of a text is part of its pattern.
fn pattern_of(column: &Column) -> u64 {
    if column.column_type().is_numeric() {
        return 0;
    }
    let length = column.tally.lengths.iter().max_by_key(|bin| bin.1).map_or(0, |bin| bin.0);
    sketch::hash(format!("{} {length}", column.commonest_form().map_or("", |form| form.0)).as_bytes())
}

/// Collects the keys of some columns, and shows each batch to the next observer too.
pub struct KeyReader<'a> {
    hasher: KeyHasher,
    collectors: BTreeMap<&'a str, KeyCollector>,
    next: Option<&'a mut dyn Observer>,
}

impl<'a> KeyReader<'a> {
    pub fn new(columns: &'a BTreeSet<String>, hasher: KeyHasher, next: Option<&'a mut dyn Observer>) -> Self {
        Self { hasher, collectors: columns.iter().map(|name| (name.as_str(), KeyCollector::default())).collect(), next }
    }

    /// A load that came as a profile showed no rows, and so has only the keys that its values give.
    pub fn finish(self, profile: &Profile) -> LinkedKeys {
        let hasher = self.hasher;
        let finished = self.collectors.into_iter().filter_map(|(name, collector)| {
            let column = profile.column(name)?;
            let keys = collector.finish(pattern_of(column));
            let is_seen = keys.filled > 0 || column.tally.classes.filled() == 0;
            Some((name.to_owned(), if is_seen { keys } else { hasher.keys_of(column)? }))
        });
        finished.collect()
    }
}

impl Observer for KeyReader<'_> {
    fn observe(&mut self, names: &[String], batch: &Batch) {
        for (name, collector) in &mut self.collectors {
            let Some(column) = names.iter().position(|known| known == name).and_then(|at| batch.columns.get(at)) else {
                continue;
            };
            let filled = column.cells.iter().filter(|cell| cell.is_filled());
            filled.filter_map(|&cell| self.hasher.key(column.text_of(cell))).for_each(|key| collector.add(key, 1));
        }
        self.next.iter_mut().for_each(|next| next.observe(names, batch));
    }
}

pub fn encode_keys(keys: &KeySet) -> Vec<u8> {
    pack(keys)
}

pub fn decode_keys(bytes: &[u8]) -> Result<KeySet, String> {
    unpack(bytes)
}
