//! How unlike its history a count is. Real days differ by more than sampling error, so every test
//! here measures against the spread between loads as well.

use chrono::{Datelike, Timelike};

use crate::{
    model::Stamp,
    sketch::stats::{binomial_tail, highest, latest, mean, median, ratio, spread, t_tail},
};

/// The spread of `values`, leaning on `prior` as if it were two more loads.
fn tempered_deviation(values: &[f64], prior: f64) -> f64 {
    let centre = mean(values);
    let squares: f64 = values.iter().map(|value| (value - centre).powi(2)).sum();
    ((squares + 2.0 * prior * prior) / (values.len() + 1) as f64).sqrt()
}

/// The hits and the trials of several loads together.
pub fn totals(loads: &[(u64, u64)]) -> (u64, u64) {
    loads.iter().fold((0, 0), |sum, load| (sum.0 + load.0, sum.1 + load.1))
}

/// A share of rows that is higher than in any earlier load, by more than sampling explains.
#[derive(Clone, Copy, Debug)]
pub struct Excess {
    pub share: f64,
    pub usual: f64,
    pub highest: f64,
    /// In standard deviations of the history's log odds.
    pub score: f64,
}

impl Excess {
    /// `history` and `now` are hits and trials.
    pub fn of(history: &[(u64, u64)], (hits, trials): (u64, u64)) -> Option<Self> {
        let shares: Vec<f64> = history.iter().map(|&(hits, trials)| ratio(hits, trials)).collect();
        let (share, usual, highest) = (ratio(hits, trials), median(&shares), highest(shares.iter().copied()));
        if history.is_empty() || hits < 3 || hits > trials || share < usual + 0.005 || share <= highest {
            return None;
        }
        let (all_hits, all_trials) = totals(history);
        // A short history knows its own rate only roughly.
        let pooled = (all_hits as f64 + 1.0 + (all_hits as f64).sqrt()) / (all_trials + 2) as f64;
        let half_a_row = 0.5 * history.len() as f64 / all_trials.max(1) as f64;
        let log_odds = |share: f64| ((share + half_a_row) / (1.0 - share + half_a_row)).ln();
        // What has never happened has no spread from day to day to allow for.
        let limit = if all_hits == 0 { 1e-4 } else { 1e-5 };
        if binomial_tail(hits, trials, pooled) > limit || log_odds(share) < log_odds(highest) + 0.2 {
            return None;
        }
        let n = trials as f64;
        let at_least = (share + 1.0 / n - (2.0 * share * (1.0 - share) / n + 1.0 / (n * n)).sqrt()) / (1.0 + 2.0 / n);
        let odds: Vec<f64> = shares.iter().map(|&share| log_odds(share)).collect();
        Some(Self { share, usual, highest, score: (log_odds(at_least) - mean(&odds)) / tempered_deviation(&odds, 0.3) })
    }

    /// Far out by the history's spread, or several times its worst day.
    pub fn is_beyond(self, score: f64) -> bool {
        let odds = |share: f64| share / (1.0 - share).max(1e-9);
        self.score >= score
            || (self.score >= score * 0.55
                && odds(self.share) >= 0.7 * score * odds(self.highest)
                && self.share - self.highest >= 0.12)
    }
}

/// The chance that a load of `trials` has none of what each earlier load had `hits` of in `trials`.
pub fn chance_of_none(history: &[(u64, u64)], trials: u64) -> f64 {
    let (all_hits, all_trials) = totals(history);
    let rate = ratio(all_hits, all_trials);
    let expected = rate * trials as f64;
    let by_sampling = if rate < 1.0 { (1.0 - rate).powf(trials as f64) } else { (-expected).exp() };
    // A load that was too small to expect any does not count as one that lacked it.
    let lacking = history.iter().filter(|load| load.0 == 0 && rate * load.1 as f64 >= expected.min(3.0) * 0.8).count();
    if history.iter().filter(|load| load.0 > 0).count() * 2 < history.len() {
        return by_sampling.max(0.5);
    } else if all_hits == 0 || lacking > 0 {
        return by_sampling.max(lacking as f64 / history.len().max(1) as f64);
    }
    // The day's own rate varies with heavy tails, and at a low one the rows may all miss.
    let logs: Vec<f64> = history.iter().filter(|load| load.0 > 0).map(|load| ratio(load.0, load.1).ln()).collect();
    let (centre, deviation) = (mean(&logs) + (trials as f64).ln(), tempered_deviation(&logs, 0.2));
    let freedom = (logs.len() + 2).min(10) as f64;
    let on_a_thin_day = |rows: f64| (-rows).exp() * t_tail((centre - rows.ln()) / deviation, freedom);
    let modelled = highest([0.3, 0.7, 1.5, 3.0, 6.0, 12.0].map(on_a_thin_day)) * 2.0;
    modelled.min(1.0 / (history.len() + 1) as f64).max(by_sampling)
}

/// What a series of logarithms leads one to expect next.
#[derive(Clone, Debug, Default)]
pub struct Forecast {
    pub expected: f64,
    /// How far off each earlier load was, when forecast in the same way.
    pub misses: Vec<(Stamp, f64)>,
}

impl Forecast {
    /// Tries the last load, the last week and the long run, each with and without a weekly
    /// pattern, and keeps whichever has missed least.
    pub fn of(series: &[(Stamp, f64)], at: Stamp) -> Self {
        let slot = |stamp: Stamp| (stamp.date().weekday(), stamp.time().hour());
        let values: Vec<f64> = series.iter().map(|point| point.1).collect();
        let around = |at: usize| median(latest(&values[..(at + 4).max(7).min(values.len())], 7));
        let detrended: Vec<f64> = (0..values.len()).map(|at| values[at] - around(at)).collect();
        // A load's own value never shapes the pattern that it is held against.
        let effect = |stamp: Stamp, same: &dyn Fn(Stamp, Stamp) -> bool| {
            let others = series.iter().zip(&detrended).filter(|(point, _)| point.0 != stamp && same(point.0, stamp));
            median(&others.map(|(_, effect)| *effect).collect::<Vec<_>>())
        };
        let patterns: [&dyn Fn(Stamp, Stamp) -> bool; 3] =
            [&|_, _| false, &|a, b| slot(a) == slot(b), &|a, b| slot(a).1 == slot(b).1 && !a.is_whole_day()];
        let patterns = &patterns[..if values.len() < 10 {
            1
        } else if series.iter().all(|p| p.0.is_whole_day()) {
            2
        } else {
            3
        }];
        let mut best: Option<(f64, Self)> = None;
        for same in patterns {
            let level: Vec<f64> = series.iter().map(|&(stamp, value)| value - effect(stamp, same)).collect();
            for memory in [28, 7, 1] {
                let miss = |at: usize| (series[at].0, level[at] - median(latest(&level[..at], memory)));
                let mut misses: Vec<(Stamp, f64)> = (1..level.len()).map(miss).collect();
                let sizes: Vec<f64> = misses.iter().map(|miss| miss.1).collect();
                // A steady trend shows as a constant miss.
                let trend = if sizes.len() >= 6 && memory < 28 { median(latest(&sizes, 28)) } else { 0.0 };
                misses.iter_mut().for_each(|miss| miss.1 -= trend);
                let cost = mean(&misses.iter().map(|miss| miss.1.abs()).collect::<Vec<_>>());
                // Among a few loads, one of the many models fits well by luck.
                let margin = if values.len() < 21 { 0.65 } else { 0.9 };
                if best.as_ref().is_none_or(|best| cost < best.0 * margin) {
                    best = Some((
                        cost,
                        Self { expected: median(latest(&level, memory)) + trend + effect(at, same), misses },
                    ));
                }
            }
        }
        best.map(|best| best.1).unwrap_or_default()
    }

    pub fn spread(&self) -> f64 {
        let misses: Vec<f64> = self.misses.iter().map(|miss| miss.1).collect();
        let typical = mean(&misses.iter().map(|miss| miss.abs()).collect::<Vec<_>>());
        spread(&misses).max(0.8 * typical)
    }

    pub fn worst(&self) -> f64 {
        highest(self.misses.iter().map(|miss| miss.1.abs()))
    }
}
