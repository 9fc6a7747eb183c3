//! Bounded summaries that merge. Their hashes and seeds are part of the profile format.

mod counter;
mod distinct;
mod quantiles;
mod sample;
pub mod stats;
mod values;

pub use counter::{BLOCK, CAP, Counter};
pub use distinct::Distinct;
pub use quantiles::{Digest, weighted_quantiles};
pub use sample::{Sample, SampleColumn, SampledRow, Sampler};
pub use values::{Texts, Values};

/// The one hash that is taken of a cell. Zero and one are kept for blank and absent cells.
#[inline(always)]
pub fn hash(text: &[u8]) -> u64 {
    xxhash_rust::xxh3::xxh3_64(text).max(2)
}

/// Spreads the bits of a sum of hashes (the finaliser of SplitMix64).
#[inline]
pub fn mix(mut bits: u64) -> u64 {
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}
