//! Robust summaries of short series, and tail probabilities. Empty input gives zero, never NaN.

use statrs::distribution::{Binomial, ContinuousCDF, DiscreteCDF, StudentsT};

/// In a normal distribution, the standard deviation is this many median distances from the median.
const MEDIAN_DISTANCE_TO_DEVIATION: f64 = 1.4826;

pub fn ratio(part: u64, whole: u64) -> f64 {
    if whole == 0 { 0.0 } else { part as f64 / whole as f64 }
}

pub fn share(part: usize, whole: usize) -> f64 {
    ratio(part as u64, whole as u64)
}

pub fn quantile(values: &[f64], rank: f64) -> f64 {
    if values.is_empty() {
        return 0.0;
    }
    let mut sorted = values.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    let position = rank * (sorted.len() - 1) as f64;
    let (below, above) = (sorted[position.floor() as usize], sorted[position.ceil() as usize]);
    below + (above - below) * position.fract()
}

pub fn median(values: &[f64]) -> f64 {
    quantile(values, 0.5)
}

pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len().max(1) as f64
}

pub fn deviation(values: &[f64]) -> f64 {
    let centre = mean(values);
    (values.iter().map(|value| (value - centre).powi(2)).sum::<f64>() / (values.len().max(2) - 1) as f64).sqrt()
}

/// The standard deviation that the median distance from the median implies.
pub fn spread(values: &[f64]) -> f64 {
    let centre = median(values);
    MEDIAN_DISTANCE_TO_DEVIATION * median(&values.iter().map(|value| (value - centre).abs()).collect::<Vec<_>>())
}

pub fn highest(values: impl IntoIterator<Item = f64>) -> f64 {
    values.into_iter().reduce(f64::max).unwrap_or(0.0)
}

pub fn lowest(values: impl IntoIterator<Item = f64>) -> f64 {
    values.into_iter().reduce(f64::min).unwrap_or(0.0)
}

/// The last `most` items.
pub fn latest<T>(items: &[T], most: usize) -> &[T] {
    &items[items.len().saturating_sub(most)..]
}

/// The chance of `hits` or more in `trials`.
pub fn binomial_tail(hits: u64, trials: u64, chance: f64) -> f64 {
    if hits == 0 {
        return 1.0;
    }
    Binomial::new(chance.clamp(0.0, 1.0), trials).map_or(1.0, |law| law.sf(hits - 1))
}

/// The upper tail of Student's t.
pub fn t_tail(z: f64, freedom: f64) -> f64 {
    if z.is_nan() {
        return 1.0;
    }
    StudentsT::new(0.0, 1.0, freedom).map_or(1.0, |law| law.sf(z.clamp(-1e6, 1e6)))
}
