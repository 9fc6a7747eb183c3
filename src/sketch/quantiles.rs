//! Quantiles: exact from counted values, and from a t-digest for those past the cap.

use datasketches::tdigest::TDigestMut;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::hashing::mix;

/// A t-digest is slow to take a value, so it is given one in this many.
const THINNING: usize = 16;
/// Up to this many values, those are evenly spaced in a sorted run. After that, chance picks them well enough.
const SORTED_UP_TO: u64 = 1 << 16;
/// A run of this length is quick to sort, and thinning it moves no rank by more than 16 of its places.
const RUN: usize = 1024;
/// A t-digest would hold three times as many before it compresses them, which a wide table has no memory for.
const MOST_UNCOMPRESSED: u64 = 512;
/// So many points stand in for a digest, which keeps each quantile well within 1% of its rank.
const MOST_POINTS: u64 = 512;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(into = "ByteBuf", try_from = "ByteBuf")]
struct Stored(TDigestMut);

impl Stored {
    fn give(&mut self, value: f64) {
        self.0.update(value);
        // Any question makes it compress what it holds.
        if self.0.total_weight().is_multiple_of(MOST_UNCOMPRESSED) {
            let _ = self.0.quantile(0.5);
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Digest {
    /// Each digest comes with the number of values that it stands for. This one is given all of its own.
    #[serde(rename = "first")]
    whole: (Stored, u64),
    thinned: (Stored, u64),
    /// The values of the unfinished run, as `in_order` gives them. `points` moves them to `whole`.
    #[serde(skip)]
    run: Vec<i64>,
}

/// Turns the bits of a float into an integer of the same order, which sorts faster, and back.
#[inline(always)]
fn in_order(bits: i64) -> i64 {
    bits ^ ((bits >> 63) as u64 >> 1) as i64
}

fn value_of(ordered: i64) -> f64 {
    f64::from_bits(in_order(ordered) as u64)
}

impl Digest {
    #[inline]
    pub fn insert(&mut self, value: f64, count: u64) {
        (0..count).for_each(|_| self.extend(&[value]));
    }

    #[inline(always)]
    pub fn extend(&mut self, mut values: &[f64]) {
        while !values.is_empty() && self.thinned.1 < SORTED_UP_TO {
            self.run.reserve_exact(RUN - self.run.len());
            let taken = values.split_off(..values.len().min(RUN - self.run.len())).unwrap_or_default();
            self.run.extend(taken.iter().map(|value| in_order(value.to_bits() as i64)));
            if self.run.len() == RUN {
                self.thin_run();
            }
        }
        let (digest, total) = &mut self.thinned;
        for values in values.chunks(u64::BITS as usize) {
            // The count is mixed, so that no period in the data lines up with the thinning.
            let is_given = |at: u64| u64::from(mix(*total + at).is_multiple_of(THINNING as u64)) << at;
            let mut given = (0..values.len() as u64).map(is_given).fold(0, |all, one| all | one);
            while given != 0 {
                digest.give(values[given.trailing_zeros() as usize]);
                given &= given - 1;
            }
            *total += values.len() as u64;
        }
    }

    #[inline(never)]
    fn thin_run(&mut self) {
        self.run.sort_unstable();
        let (digest, total) = &mut self.thinned;
        // The start goes out from the middle to each side in turn, so that neither end of the runs is favoured.
        let turn = *total as usize / RUN % THINNING;
        let start = if turn.is_multiple_of(2) { (THINNING + turn) / 2 } else { (THINNING - turn) / 2 };
        self.run[start..].iter().step_by(THINNING).for_each(|&ordered| digest.give(value_of(ordered)));
        *total += RUN as u64;
        self.run.clear();
        self.run.shrink_to(if *total < SORTED_UP_TO { RUN } else { 0 });
    }

    /// `other` has given its points.
    pub fn merge(&mut self, other: &Self) {
        debug_assert!(other.run.is_empty());
        for (ours, theirs) in [(&mut self.whole, &other.whole), (&mut self.thinned, &other.thinned)] {
            ours.0.0.merge(&theirs.0.0);
            ours.1 += theirs.1;
        }
    }

    /// Evenly spaced stand-ins for the digested values, with their weights.
    pub fn points(&mut self) -> Vec<(f64, f64)> {
        self.whole.1 += self.run.len() as u64;
        std::mem::take(&mut self.run).into_iter().for_each(|ordered| self.whole.0.0.update(value_of(ordered)));
        let stand_ins = |(digest, total): &mut (Stored, u64)| {
            // This gives up its buffers.
            if let Ok(smaller) = TDigestMut::deserialize(&digest.0.serialize()) {
                digest.0 = smaller;
            }
            let count = (*total).min(MOST_POINTS);
            let ranks: Vec<f64> = (0..count).map(|at| (at as f64 + 0.5) / count as f64).collect();
            let (values, weight) = (digest.0.quantiles(&ranks).ok().flatten(), *total as f64 / count as f64);
            values.into_iter().flatten().map(move |value| (value, weight))
        };
        [&mut self.whole, &mut self.thinned].into_iter().flat_map(stand_ins).collect()
    }
}

impl From<Stored> for ByteBuf {
    fn from(mut digest: Stored) -> Self {
        Self::from(digest.0.serialize())
    }
}

impl TryFrom<ByteBuf> for Stored {
    type Error = String;

    fn try_from(bytes: ByteBuf) -> Result<Self, String> {
        TDigestMut::deserialize(&bytes).map(Self).map_err(|error| error.to_string())
    }
}

/// The values at ascending `ranks` among weighted points; none where there are no points.
pub fn weighted_quantiles(mut points: Vec<(f64, f64)>, ranks: impl IntoIterator<Item = f64>) -> Vec<f64> {
    points.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let Some(&(_, mut reached)) = points.first() else { return Vec::new() };
    let total: f64 = points.iter().map(|point| point.1).sum();
    let mut at = 0;
    let value_at = |rank: f64| {
        while reached < rank * total && at + 1 < points.len() {
            at += 1;
            reached += points[at].1;
        }
        points[at].0
    };
    ranks.into_iter().map(value_at).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantiles_are_within_a_hundredth_of_their_rank_in_any_order_and_parts() {
        const VALUES: u64 = 400_000;
        let heavy_tailed = |at: u64| 1.0 / ((mix(at) % 1_000_000 + 1) as f64);
        let shuffled: Vec<f64> = (0..VALUES).map(heavy_tailed).collect();
        let mut sorted = shuffled.clone();
        sorted.sort_by(f64::total_cmp);
        let ranks = || (1..100).map(|percent| f64::from(percent) / 100.0);
        let splits = [400_000, 90_000, 7_001, 1_100].into_iter().flat_map(|size| [(&shuffled, size), (&sorted, size)]);
        for (values, part_size) in splits {
            let mut whole = Digest::default();
            for values in values.chunks(part_size) {
                let mut part = Digest::default();
                values.iter().for_each(|&value| part.insert(value, 1));
                part.points();
                whole.merge(&part);
            }
            for (rank, found) in ranks().zip(weighted_quantiles(whole.points(), ranks())) {
                let true_rank = sorted.partition_point(|&value| value < found) as f64 / VALUES as f64;
                assert!((true_rank - rank).abs() < 0.01, "{rank} is at {true_rank}, in parts of {part_size}");
            }
        }
    }
}
