//! Distinct counts past the exact cap, with a standard error of 0.8%.

use std::hash::{BuildHasher, Hasher};

use hyperloglogplus::{HyperLogLog, HyperLogLogPlus};
use serde::{Deserialize, Serialize};

const PRECISION: u8 = 14;

/// Cells arrive hashed, and a stored sketch needs a hasher with no random state.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Unhashed(#[serde(skip)] u64, ());

impl Hasher for Unhashed {
    fn finish(&self) -> u64 {
        self.0
    }

    fn write(&mut self, bytes: &[u8]) {
        self.0 = super::hash(bytes);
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
pub struct Distinct(HyperLogLogPlus<u64, Unhashed>);

impl Default for Distinct {
    fn default() -> Self {
        Self(HyperLogLogPlus::new(PRECISION, Unhashed::default()).expect("the precision is in range"))
    }
}

impl Distinct {
    #[inline]
    pub fn insert(&mut self, hash: u64) {
        self.0.insert(&hash);
    }

    pub fn merge(&mut self, other: &Self) {
        // It only fails between precisions, and there is one.
        let _ = self.0.merge(&other.0);
    }

    /// Also settles the sketch's unordered buffer, so call it before serialising.
    pub fn count(&mut self) -> u64 {
        self.0.count().round() as u64
    }
}
