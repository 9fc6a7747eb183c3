//! Quantiles: exact from counted values, and from a t-digest for those past the cap.

use datasketches::tdigest::TDigestMut;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(into = "ByteBuf", try_from = "ByteBuf")]
pub struct Digest(TDigestMut);

impl Digest {
    #[inline]
    pub fn insert(&mut self, value: f64, count: u64) {
        for _ in 0..count {
            self.0.update(value);
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.0.merge(&other.0);
    }

    /// Evenly spaced stand-ins for the digested values, which together weigh `total`.
    pub fn points(&mut self, total: u64) -> Vec<(f64, f64)> {
        let count = total.min(512);
        let ranks: Vec<f64> = (0..count).map(|at| (at as f64 + 0.5) / count as f64).collect();
        let values = self.0.quantiles(&ranks).ok().flatten().unwrap_or_default();
        values.into_iter().map(|value| (value, total as f64 / count as f64)).collect()
    }
}

impl From<Digest> for ByteBuf {
    fn from(mut digest: Digest) -> Self {
        Self::from(digest.0.serialize())
    }
}

impl TryFrom<ByteBuf> for Digest {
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
