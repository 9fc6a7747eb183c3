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
pub use sample::{Sample, SampleColumn, SampledRow, Sampler};
pub use values::{Texts, Values};
