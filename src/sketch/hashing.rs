//! The two hash functions of the profile format. Changing either makes stored profiles useless.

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
