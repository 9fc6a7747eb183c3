//! Bounded summaries that merge. Their hashes and seeds are part of the profile format.

mod counter;
mod distinct;
mod hashing;
mod keys;
mod quantiles;
mod sample;
pub mod stats;
mod values;

pub use counter::{BLOCK, CAP, Counter};
pub use distinct::Distinct;
pub use hashing::{hash, mix};
pub use keys::{KeyCollector, KeySet, Marks};
pub use quantiles::{Digest, weighted_quantiles};
pub use sample::{RowCells, Sample, SampleColumn, Sampler};
pub use values::Values;

/// Reads one item of each line of the cache.
fn warm<T: Copy + Into<u64>>(items: &[T]) {
    std::hint::black_box(items.iter().step_by(64 / size_of::<T>()).fold(0, |any, &item| any | item.into()));
}
