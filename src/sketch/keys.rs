//! The keys of a linked column, as 32-bit hashes. It never denies a key that it was given.
//!
//! The lowest hashes are kept whole, so every load keeps the same keys. Of the others one bit each is kept, which
//! still shows most strangers, so that a few rows can be held against millions.

use serde::{Deserialize, Serialize};

/// So many keys are kept whole, in about half a megabyte.
const KEPT: usize = 1 << 18;
/// So many of them have their rows counted, and are looked up. A share among them is known to half a point.
const COUNTED: usize = 1 << 14;
/// The other keys share a megabyte of bits, in which five million leave half of all strangers in plain sight.
const MARK_BITS: u32 = 23;
const MARK_BYTES: usize = 1 << (MARK_BITS - 3);

/// One bit for each range of hashes. It is empty until the first is set.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Marks(#[serde(with = "serde_bytes")] Vec<u8>);

impl Marks {
    fn place(key: u32) -> (usize, u8) {
        let bit = key >> (u32::BITS - MARK_BITS);
        (bit as usize / 8, 1 << (bit % 8))
    }

    fn set(&mut self, key: u32) {
        self.0.resize(MARK_BYTES, 0);
        let (byte, bit) = Self::place(key);
        self.0[byte] |= bit;
    }

    pub fn has(&self, key: u32) -> bool {
        let (byte, bit) = Self::place(key);
        self.0.get(byte).is_some_and(|byte| byte & bit != 0)
    }

    pub fn add(&mut self, other: &Self) {
        self.0.resize(self.0.len().max(other.0.len()), 0);
        self.0.iter_mut().zip(&other.0).for_each(|(ours, theirs)| *ours |= theirs);
    }

    pub fn remove(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(ours, theirs)| *ours &= !theirs);
    }

    /// The chance that a stranger whose hash lies above `limit` meets no mark.
    pub fn clear_share(&self, limit: u32) -> f64 {
        let above = self.0.get(Self::place(limit).0..).unwrap_or_default();
        let set: u32 = above.iter().map(|byte| byte.count_ones()).sum();
        1.0 - f64::from(set) / (8 * above.len().max(1)) as f64
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct KeySet {
    /// Ascending.
    #[serde(with = "as_gaps")]
    pub keys: Vec<u32>,
    /// The rows of each of the first keys.
    rows: Vec<u32>,
    /// The keys past those that are kept.
    pub marks: Marks,
    /// The rows that have a key.
    pub filled: u64,
    /// Stands for the pattern that most keys have.
    pub pattern: u64,
}

/// Gaps are small, and so take half the room.
mod as_gaps {
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(keys: &[u32], output: S) -> Result<S::Ok, S::Error> {
        let mut last = 0;
        output.collect_seq(keys.iter().map(|&key| key - std::mem::replace(&mut last, key)))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<u32>, D::Error> {
        let (mut keys, mut last) = (Vec::<u32>::deserialize(input)?, 0_u32);
        for key in &mut keys {
            last = last.saturating_add(*key);
            *key = last;
        }
        Ok(keys)
    }
}

impl KeySet {
    /// Every key up to this hash is kept whole.
    pub fn limit(&self) -> u32 {
        self.keys.last().copied().filter(|_| !self.marks.0.is_empty()).unwrap_or(u32::MAX)
    }

    pub fn may_hold(&self, key: u32) -> bool {
        if key <= self.limit() { self.keys.binary_search(&key).is_ok() } else { self.marks.has(key) }
    }

    /// The keys that are looked up, with their rows.
    pub fn counted(&self) -> impl Iterator<Item = (u32, u32)> {
        self.keys.iter().copied().zip(self.rows.iter().copied())
    }

    /// The set of only those keys that are looked up.
    pub fn into_counted(mut self) -> Self {
        self.keys.truncate(self.rows.len());
        self.keys.shrink_to_fit();
        Self { marks: Marks::default(), ..self }
    }
}

#[derive(Debug, Default)]
pub struct KeyCollector {
    /// Keys with their rows, in no order and with repeats until they are compacted.
    pending: Vec<(u32, u32)>,
    limit: Option<u32>,
    marks: Marks,
    filled: u64,
}

impl KeyCollector {
    #[inline]
    pub fn add(&mut self, key: u32, rows: u32) {
        self.filled += u64::from(rows);
        if self.limit.is_some_and(|limit| key > limit) {
            return self.marks.set(key);
        }
        self.pending.push((key, rows));
        if self.pending.len() >= 2 * KEPT {
            self.compact();
        }
    }

    fn compact(&mut self) {
        self.pending.sort_unstable_by_key(|entry| entry.0);
        self.pending.dedup_by(|later, first| {
            first.1 = first.1.saturating_add(if later.0 == first.0 { later.1 } else { 0 });
            later.0 == first.0
        });
        if self.pending.len() > KEPT {
            self.pending.drain(KEPT..).for_each(|(key, _)| self.marks.set(key));
            self.limit = self.pending.last().map(|entry| entry.0);
        }
    }

    pub fn finish(mut self, pattern: u64) -> KeySet {
        self.compact();
        KeySet {
            keys: self.pending.iter().map(|entry| entry.0).collect(),
            rows: self.pending.iter().take(COUNTED).map(|entry| entry.1).collect(),
            marks: self.marks,
            filled: self.filled,
            pattern,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sketch::mix;

    fn collected(numbers: impl Iterator<Item = u64>) -> KeySet {
        let mut collector = KeyCollector::default();
        numbers.for_each(|number| collector.add(mix(number) as u32, 1));
        collector.finish(0)
    }

    #[test]
    fn a_large_set_is_bounded_denies_none_of_its_keys_and_shows_strangers() {
        let keys = collected(0..700_000);
        assert_eq!((keys.keys.len(), keys.counted().count(), keys.filled), (KEPT, COUNTED, 700_000));
        assert!((0..700_000).all(|number| keys.may_hold(mix(number) as u32)));
        let strangers = (700_000..710_000).filter(|&number| !keys.may_hold(mix(number) as u32)).count();
        assert!(strangers > 9_300, "{strangers}");
        assert!(keys == collected((0..700_000).rev()), "the order of the rows changes nothing");
    }
}
