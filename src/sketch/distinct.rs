//! Distinct counts past the exact cap, with a standard error of 0.8%.

use std::{
    hash::{BuildHasher, Hasher},
    sync::LazyLock,
};

use hyperloglogplus::{HyperLogLog, HyperLogLogPlus};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::hashing;

/// This gives the standard error above, in 16,384 registers.
const PRECISION: u8 = 14;
const REGISTERS: usize = 1 << PRECISION;

/// Cells arrive hashed, and a stored sketch needs a hasher with no random state.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Unhashed(#[serde(skip)] u64, ());

impl Hasher for Unhashed {
    fn finish(&self) -> u64 {
        self.0
    }

    fn write(&mut self, bytes: &[u8]) {
        self.0 = hashing::hash(bytes);
    }

    fn write_u64(&mut self, hash: u64) {
        self.0 = hash;
    }
}

impl BuildHasher for Unhashed {
    type Hasher = Self;

    fn build_hasher(&self) -> Self {
        Self::default()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Distinct {
    sketch: HyperLogLogPlus<u64, Unhashed>,
    /// A dense sketch notes the highest rank of each register here, and tells the crate when it is counted.
    #[serde(skip)]
    ranks: Vec<u8>,
}

/// The sketch is sparse at first, and so nearly exact for a few thousand values.
impl Default for Distinct {
    fn default() -> Self {
        let sketch = HyperLogLogPlus::new(PRECISION, Unhashed::default()).expect("the precision is in range");
        Self { sketch, ranks: Vec::new() }
    }
}

impl Distinct {
    /// A sketch for many values.
    pub fn dense() -> Self {
        Self { ranks: vec![0; REGISTERS], ..Self::default() }
    }

    pub fn warm(&self) {
        super::warm(&self.ranks);
    }

    #[inline(always)]
    pub fn extend(&mut self, hashes: impl IntoIterator<Item = u64>) {
        let Some(ranks) = self.ranks.first_chunk_mut::<REGISTERS>() else {
            return hashes.into_iter().for_each(|hash| self.sketch.insert(&hash));
        };
        for hash in hashes {
            let rank = &mut ranks[(hash >> (64 - PRECISION)) as usize];
            *rank = (*rank).max((hash << PRECISION | 1 << (PRECISION - 1)).leading_zeros() as u8 + 1);
        }
    }

    /// Gives the crate one hash for each register. That skips its sparse stage, which costs 3 ms and which it can only be
    /// told to leave out through its stored form.
    fn settle(&mut self) {
        static EMPTY: LazyLock<Distinct> = LazyLock::new(|| {
            let mut stored = json!(Distinct::default());
            stored["registers"] =
                json!({"buf": vec![0; REGISTERS.div_ceil(5)], "count": REGISTERS, "zeros": REGISTERS});
            serde_json::from_value(stored).expect("the stored form is part of the profile format")
        });
        if !self.ranks.is_empty() {
            let earlier = std::mem::replace(self, EMPTY.clone());
            for (register, &rank) in (0_u64..).zip(&earlier.ranks).filter(|(_, rank)| **rank > 0) {
                self.sketch.insert(&(register << (64 - PRECISION) | 1 << (64 - PRECISION) >> rank));
            }
            let _ = self.sketch.merge(&earlier.sketch);
        }
    }

    /// `other` has been counted.
    pub fn merge(&mut self, other: &Self) {
        debug_assert!(other.ranks.is_empty());
        // Merging only fails between different precisions, and every sketch has the same.
        let _ = self.sketch.merge(&other.sketch);
    }

    /// Counting also settles the sketch's unordered buffer, so call it before serialising.
    pub fn count(&mut self) -> u64 {
        self.settle();
        self.sketch.count().round() as u64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dense_and_sparse_sketches_agree_on_what_they_share() {
        for values in [100, 5000, 200_000] {
            let [mut dense, mut sparse] = [Distinct::dense(), Distinct::default()];
            dense.extend((0..values).map(hashing::mix));
            sparse.extend((values / 2..values * 2).map(hashing::mix));
            dense.merge(&sparse);
            assert!(dense.count().abs_diff(values * 2) * 40 <= values * 2, "{} for {values}", dense.count());
        }
    }
}
