//! How unlike its history a count or a level is. Real days differ by more than sampling error, so every test
//! here measures against the spread between loads as well.

use chrono::{Datelike, Timelike};

use crate::{
    model::Stamp,
    reference::{Fraction, days::WEEK},
    sketch::stats::{binomial_tail, highest, latest, mean, median, ratio, spread, t_tail},
};

/// A few loads may be alike by luck, so an assumed spread counts as this many more of them.
const PRIOR_LOADS: f64 = 2.0;

/// One or two odd cells are strays, so an excess needs this many.
const LEAST_HITS: u64 = 3;
/// In a large load even a trivial rise is beyond sampling, so a share must rise by this much.
const LEAST_RISE: f64 = 0.005;
/// A share of none or all has infinite log odds, so this much of a row is added to each side.
const ROW_CORRECTION: f64 = 0.5;
/// Real days differ by more than sampling, so an excess must be this unlikely by sampling alone.
const EXCESS_CHANCE: f64 = 1e-5;
/// What has never happened has no spread from day to day to allow for, so it need only be this unlikely.
const FIRST_EXCESS_CHANCE: f64 = 1e-4;
/// The worst day so far may well be passed a little, so the log odds must be this far above it.
const LEAST_LOG_ODDS_OVER_WORST: f64 = 0.2;
/// A history that has never varied would give any rise a vast score, so its log odds are assumed to vary this much.
const PRIOR_LOG_ODDS_DEVIATION: f64 = 0.3;

/// A share of one leaves no other rows, so this stands in for them as a divisor.
const TINY_SHARE: f64 = 1e-9;
/// An uneven history keeps scores low, so this part of the score will do for a share far above the worst day.
const LEAP_PART_OF_SCORE: f64 = 0.55;
/// A stricter test asks for a larger leap, so the odds must be the worst day's times this much per point of score.
const LEAP_FACTOR_PER_SCORE: f64 = 0.7;
/// Small odds multiply easily, so a leap must also pass the worst day by this share of the rows.
const LEAST_LEAP: f64 = 0.12;

/// Few loads may be alike by luck, so a rate's logarithm is assumed to vary from day to day by this much.
const PRIOR_RATE_DEVIATION: f64 = 0.2;
/// Beyond the worst day so far, the chance of a rate falls at least by this power of its size.
const RECORD_TAIL_POWER: i32 = 7;
/// A rate that is never zero is put to the test on every load, and in several ways, so its chance is multiplied by this.
const USUAL_RATE_MARGIN: f64 = 10.0;
/// The day's own rate is tried at this many steps between the usual one and the one that was seen.
const RATE_STEPS: i32 = 8;

/// A load that was due this many hits and had none shows that they can be missing, even if it was a smaller load.
const TELLING_HITS: f64 = 3.0;
/// Loads differ a little in size, so one that was due this part of the hits is large enough to compare with.
const COMPARABLE_PART: f64 = 0.8;
/// What is in fewer than this share of the loads is occasional, and its rate says little of the next load.
const REGULAR_LOADS: Fraction = Fraction(1, 2);
/// Most loads lack what is occasional, so the next one has at least this chance of lacking it.
const OCCASIONAL_CHANCE: f64 = 0.5;
/// A rate that has been steady may still have a thin day, so its logarithm is assumed to vary by this much.
const PRIOR_LOG_RATE_DEVIATION: f64 = 0.2;
/// Real days have heavy tails however long the history is, so Student's t gets at most these degrees of freedom.
const MOST_FREEDOM: usize = 10;
/// A thin day is tried with each of these numbers of hits due, which span those at which all may well miss.
const THIN_DAY_HITS: [f64; 6] = [0.3, 0.7, 1.5, 3.0, 6.0, 12.0];
/// The likeliest thin day is only one of the ways to have no hit, so its chance is multiplied by this.
const THIN_DAY_MARGIN: f64 = 2.0;

/// The long run is four weeks of daily loads, so that each weekday weighs the same in it.
const LONG_RUN: usize = 28;
/// A level may be steady, drift or jump, so it is forecast from each of these numbers of loads, the steadiest first.
const MEMORIES: [usize; 3] = [LONG_RUN, WEEK, 1];
/// A pattern needs other loads of the same weekday or hour, so none is tried on fewer loads than this.
const LEAST_PATTERN_LOADS: usize = 10;
/// A few misses may share a sign by luck, so a trend needs this many.
const LEAST_TREND_MISSES: usize = 6;
/// Among fewer loads than this, one of the many models fits well by luck.
const FEW_LOADS: usize = 21;
/// The steadier and simpler models come first, so a later one must cut the miss to this part.
const BETTER_FIT: f64 = 0.9;
/// Among few loads a good fit may be luck, so a later model must cut the miss to this part.
const FEW_LOADS_BETTER_FIT: f64 = 0.65;
/// Where most misses are alike their robust spread is near zero, so it is at least this part of the mean miss.
const LEAST_SPREAD_OF_MEAN_MISS: f64 = 0.8;

/// The standard deviation of `values`, drawn towards `prior` where they are few.
fn tempered_deviation(values: &[f64], prior: f64) -> f64 {
    let centre = mean(values);
    let squares: f64 = values.iter().map(|value| (value - centre).powi(2)).sum();
    ((squares + PRIOR_LOADS * prior * prior) / (values.len() + 1) as f64).sqrt()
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
    /// How far out the share is, in standard deviations of the history's log odds.
    pub score: f64,
    /// The chance that an ordinary load has as many.
    pub chance: f64,
}

impl Excess {
    /// Holds one load's hits and trials against those of each earlier load.
    pub fn of(history: &[(u64, u64)], (hits, trials): (u64, u64)) -> Option<Self> {
        let shares: Vec<f64> = history.iter().map(|&(hits, trials)| ratio(hits, trials)).collect();
        let (share, usual, highest) = (ratio(hits, trials), median(&shares), highest(shares.iter().copied()));
        if history.is_empty() || hits < LEAST_HITS || hits > trials || share < usual + LEAST_RISE || share <= highest {
            return None;
        }
        let (all_hits, all_trials) = totals(history);
        // A short history knows its own rate only roughly, so the rate is raised by about one standard error.
        let pooled = (all_hits as f64 + 1.0 + (all_hits as f64).sqrt()) / (all_trials + 2) as f64;
        let half_a_row = ROW_CORRECTION * history.len() as f64 / all_trials.max(1) as f64;
        let log_odds = |share: f64| ((share + half_a_row) / (1.0 - share + half_a_row)).ln();
        let limit = if all_hits == 0 { FIRST_EXCESS_CHANCE } else { EXCESS_CHANCE };
        if binomial_tail(hits, trials, pooled) > limit
            || log_odds(share) < log_odds(highest) + LEAST_LOG_ODDS_OVER_WORST
        {
            return None;
        }
        // A small load knows its share only roughly, so it is scored by Wilson's lower bound, with z squared at 2.
        let n = trials as f64;
        let at_least = (share + 1.0 / n - (2.0 * share * (1.0 - share) / n + 1.0 / (n * n)).sqrt()) / (1.0 + 2.0 / n);
        let odds: Vec<f64> = shares.iter().map(|&share| log_odds(share)).collect();
        let score = (log_odds(at_least) - mean(&odds)) / tempered_deviation(&odds, PRIOR_LOG_ODDS_DEVIATION);
        Some(Self { share, usual, highest, score, chance: chance_of_excess(history, (hits, trials)) })
    }

    /// Whether the share is far out by the history's spread, or leaps to several times its worst day.
    pub fn is_beyond(self, score: f64) -> bool {
        let odds = |share: f64| share / (1.0 - share).max(TINY_SHARE);
        self.score >= score
            || (self.score >= score * LEAP_PART_OF_SCORE
                && odds(self.share) >= LEAP_FACTOR_PER_SCORE * score * odds(self.highest)
                && self.share - self.highest >= LEAST_LEAP)
    }
}

/// The chance that an ordinary load has as many hits or more, given the hits and trials of each earlier load.
/// The day's rate has to be high and its rows have to be unlucky, and the likeliest way to share that counts.
pub fn chance_of_excess(history: &[(u64, u64)], (hits, trials): (u64, u64)) -> f64 {
    let (all_hits, all_trials) = totals(history);
    let usual = (all_hits as f64 + ROW_CORRECTION) / (all_trials + 1) as f64;
    let rise = ratio(hits, trials) / usual;
    if history.is_empty() || rise <= 1.0 {
        return 1.0;
    }
    // What is left of the loads' variance once sampling is taken out is that of the rate itself.
    let due = |load: &(u64, u64)| usual * load.1 as f64;
    let beyond_sampling = |load: &(u64, u64)| (load.0 as f64 - due(load)).powi(2) - due(load) * (1.0 - usual);
    let variance =
        history.iter().map(beyond_sampling).sum::<f64>() / history.iter().map(|load| due(load).powi(2)).sum::<f64>();
    let loads = history.len() as f64;
    let variance = (loads * variance.max(0.0).ln_1p() + PRIOR_LOADS * PRIOR_RATE_DEVIATION.powi(2)) / (loads + 1.0);
    let worst = highest(history.iter().map(|&(hits, trials)| ratio(hits.saturating_sub(1), trials) / usual)).max(1.0);
    let on_a_day = |factor: f64| {
        let by_spread = t_tail(factor.ln() / (variance * (1.0 + 1.0 / loads)).sqrt(), loads + PRIOR_LOADS);
        let by_record = (worst / factor).powi(RECORD_TAIL_POWER) / (loads + 1.0);
        let weight = factor * trials as f64;
        let by_rate = if factor > worst { by_spread.min(by_record) } else { by_spread };
        by_rate * binomial_tail(hits, all_hits + hits, weight / (weight + all_trials as f64))
    };
    highest((0..=RATE_STEPS).map(|step| on_a_day(rise.powf(f64::from(step) / f64::from(RATE_STEPS)))))
        * if all_hits == 0 { THIN_DAY_MARGIN } else { USUAL_RATE_MARGIN }
}

/// How many times more a rate varies from load to load than sampling makes it. It is at least one.
pub fn dispersion(history: &[(u64, u64)]) -> f64 {
    let (all_hits, all_trials) = totals(history);
    let usual = (all_hits as f64 + ROW_CORRECTION) / (all_trials + 1) as f64;
    let squared_error = |&(hits, trials): &(u64, u64)| {
        (hits as f64 - usual * trials as f64).powi(2) / (usual * (1.0 - usual) * trials as f64)
    };
    mean(&history.iter().map(squared_error).collect::<Vec<_>>()).max(1.0)
}

/// The chance that a load has no hit in `trials`, given the hits and trials of each earlier load.
pub fn chance_of_none(history: &[(u64, u64)], trials: u64) -> f64 {
    let (all_hits, all_trials) = totals(history);
    let rate = ratio(all_hits, all_trials);
    let expected = rate * trials as f64;
    let by_sampling = if rate < 1.0 { (1.0 - rate).powf(trials as f64) } else { (-expected).exp() };
    // A load that was too small to expect any does not count as one that lacked it.
    let least_due = expected.min(TELLING_HITS) * COMPARABLE_PART;
    let lacking = history.iter().filter(|load| load.0 == 0 && rate * load.1 as f64 >= least_due).count();
    if !REGULAR_LOADS.is_reached(history.iter().filter(|load| load.0 > 0).count(), history.len()) {
        return by_sampling.max(OCCASIONAL_CHANCE);
    } else if all_hits == 0 || lacking > 0 {
        return by_sampling.max(lacking as f64 / history.len().max(1) as f64);
    }
    // The rate varies from day to day with heavy tails, and on a thin day the rows may all miss.
    let logs: Vec<f64> = history.iter().filter(|load| load.0 > 0).map(|load| ratio(load.0, load.1).ln()).collect();
    let centre = mean(&logs) + (trials as f64).ln();
    let deviation = tempered_deviation(&logs, PRIOR_LOG_RATE_DEVIATION);
    let freedom = (logs.len() + 2).min(MOST_FREEDOM) as f64;
    let on_a_thin_day = |rows: f64| (-rows).exp() * t_tail((centre - rows.ln()) / deviation, freedom);
    let modelled = highest(THIN_DAY_HITS.map(on_a_thin_day)) * THIN_DAY_MARGIN;
    // No earlier load of this size lacked hits, which bounds the chance whatever the model says.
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
        let week_around = |at: usize| median(latest(&values[..(at + WEEK / 2 + 1).max(WEEK).min(values.len())], WEEK));
        let detrended: Vec<f64> = (0..values.len()).map(|at| values[at] - week_around(at)).collect();
        // A load's own value never shapes the pattern that it is held against.
        let effect = |stamp: Stamp, same: &dyn Fn(Stamp, Stamp) -> bool| {
            let others = series.iter().zip(&detrended).filter(|(point, _)| point.0 != stamp && same(point.0, stamp));
            median(&others.map(|(_, effect)| *effect).collect::<Vec<_>>())
        };
        // The patterns are none, by weekday and hour, and by hour alone, which needs loads within the day.
        let patterns: &[&dyn Fn(Stamp, Stamp) -> bool] =
            &[&|_, _| false, &|a, b| slot(a) == slot(b), &|a, b| slot(a).1 == slot(b).1 && !a.is_whole_day()];
        let patterns = if values.len() < LEAST_PATTERN_LOADS {
            &patterns[..1]
        } else if series.iter().all(|point| point.0.is_whole_day()) {
            &patterns[..2]
        } else {
            patterns
        };
        let mut best: Option<(f64, Self)> = None;
        for same in patterns {
            let level: Vec<f64> = series.iter().map(|&(stamp, value)| value - effect(stamp, same)).collect();
            for memory in MEMORIES {
                let miss = |at: usize| (series[at].0, level[at] - median(latest(&level[..at], memory)));
                let mut misses: Vec<(Stamp, f64)> = (1..level.len()).map(miss).collect();
                let sizes: Vec<f64> = misses.iter().map(|miss| miss.1).collect();
                // A steady trend shows as a constant miss.
                let may_trend = sizes.len() >= LEAST_TREND_MISSES && memory < LONG_RUN;
                let trend = if may_trend { median(latest(&sizes, LONG_RUN)) } else { 0.0 };
                misses.iter_mut().for_each(|miss| miss.1 -= trend);
                let cost = mean(&misses.iter().map(|miss| miss.1.abs()).collect::<Vec<_>>());
                let margin = if values.len() < FEW_LOADS { FEW_LOADS_BETTER_FIT } else { BETTER_FIT };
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

    /// How far off a forecast usually is, as a standard deviation.
    pub fn spread(&self) -> f64 {
        let misses: Vec<f64> = self.misses.iter().map(|miss| miss.1).collect();
        let typical = mean(&misses.iter().map(|miss| miss.abs()).collect::<Vec<_>>());
        spread(&misses).max(LEAST_SPREAD_OF_MEAN_MISS * typical)
    }

    /// The root of the mean squared miss, which is steadier than `spread` where no day is wild.
    pub fn deviation(&self) -> f64 {
        mean(&self.misses.iter().map(|miss| miss.1 * miss.1).collect::<Vec<_>>()).sqrt()
    }

    /// The size of the largest miss.
    pub fn worst(&self) -> f64 {
        highest(self.misses.iter().map(|miss| miss.1.abs()))
    }
}
