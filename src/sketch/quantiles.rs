//! Quantiles: exact from counted values, and from a t-digest for those past the cap.

use datasketches::tdigest::TDigestMut;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::hashing::mix;

/// Sorting into a t-digest is slow, so past this many values it is given one in `THINNING`.
const ALL_UP_TO: u64 = 1 << 16;
const THINNING: u64 = 16;
/// So many points stand in for a digest, which keeps each quantile well within 1% of its rank.
const MOST_POINTS: u64 = 512;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(into = "ByteBuf", try_from = "ByteBuf")]
struct Stored(TDigestMut);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Digest {
    /// Each digest comes with the number of values that it stands for.
    first: (Stored, u64),
    thinned: (Stored, u64),
}

impl Digest {
    #[inline]
    pub fn insert(&mut self, value: f64, count: u64) {
        for _ in 0..count {
            let is_early = self.first.1 < ALL_UP_TO;
            let (digest, total) = if is_early { &mut self.first } else { &mut self.thinned };
            // The count is mixed, so that no period in the data lines up with the thinning.
            if is_early || mix(*total).is_multiple_of(THINNING) {
                digest.0.update(value);
            }
            *total += 1;
        }
    }

    pub fn merge(&mut self, other: &Self) {
        for (ours, theirs) in [(&mut self.first, &other.first), (&mut self.thinned, &other.thinned)] {
            ours.0.0.merge(&theirs.0.0);
            ours.1 += theirs.1;
        }
    }

    /// Evenly spaced stand-ins for the digested values, with their weights.
    pub fn points(&mut self) -> Vec<(f64, f64)> {
        let stand_ins = |(digest, total): &mut (Stored, u64)| {
            let count = (*total).min(MOST_POINTS);
            let ranks: Vec<f64> = (0..count).map(|at| (at as f64 + 0.5) / count as f64).collect();
            let (values, weight) = (digest.0.quantiles(&ranks).ok().flatten(), *total as f64 / count as f64);
            values.into_iter().flatten().map(move |value| (value, weight))
        };
        [&mut self.first, &mut self.thinned].into_iter().flat_map(stand_ins).collect()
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
        for (values, part_size) in [(&shuffled, 400_000), (&sorted, 400_000), (&shuffled, 7_001), (&sorted, 90_000)] {
            let mut whole = Digest::default();
            for values in values.chunks(part_size) {
                let mut part = Digest::default();
                values.iter().for_each(|&value| part.insert(value, 1));
                whole.merge(&part);
            }
            for (rank, found) in ranks().zip(weighted_quantiles(whole.points(), ranks())) {
                let true_rank = sorted.partition_point(|&value| value < found) as f64 / VALUES as f64;
                assert!((true_rank - rank).abs() < 0.01, "{rank} is at {true_rank}, in parts of {part_size}");
            }
        }
    }
}
