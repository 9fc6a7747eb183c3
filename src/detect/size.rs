//! How many rows a load should have, given its weekday and its place in the month.
//!
//! Sizes are compared as logarithms, so a tolerance of 0.1 is about a tenth more or fewer rows.

use chrono::{Datelike, Weekday};

use super::{
    hours::{are_alike_days, is_weekend},
    odds::Forecast,
    pair::YOUNG,
};
use crate::{
    model::Stamp,
    sketch::stats::{highest, latest, median},
};

/// This many daily loads span three turns of a month.
const HISTORY_LOADS: usize = 100;
/// A feed whose forecasts never miss by this much has a fixed size.
const CONSTANT_MISS: f64 = 0.02;
/// Two loads may have the same size by chance, and three seldom do.
const FEWEST_CONSTANT_LOADS: usize = 3;
/// A young feed of a fixed size has had little time to show how it varies.
const YOUNG_CONSTANT_TOLERANCE: f64 = 0.2;
/// Any other young feed may not have shown its weekend yet.
const YOUNG_LEAST_TOLERANCE: f64 = 0.62;
/// Small counts differ by sampling alone, but not by this many standard errors.
const YOUNG_SAMPLING_ERRORS: f64 = 5.0;
/// The worst of a few misses is far from the worst that will come.
const YOUNG_WORST_MISS_MARGIN: f64 = 2.0;
/// The first load has no forecast, so it is held against itself and the week after it.
const FIRST_LOADS: usize = 8;
/// A day of the month is special only if it always stands this many spreads from the forecast.
const JUMP_SPREADS: f64 = 3.0;
/// A smaller jump is within every tolerance anyway.
const LEAST_JUMP: f64 = 0.1;
/// One jump on an arbitrary day of the month is an accident, and two are a billing date.
const FEWEST_JUMPS_ON_ANY_DAY: usize = 2;
/// A jump's size differs from month to month by up to this share of it.
const JUMP_TOLERANCE: f64 = 0.5;
/// The worst miss is forgotten after eight weeks of daily loads.
const WORST_MISS_LOADS: usize = 56;
/// Ordinary days stay within this many spreads of the forecast.
const TOLERATED_SPREADS: f64 = 4.0;
/// A day somewhat worse than the worst so far is still ordinary.
const WORST_MISS_MARGIN: f64 = 1.4;
/// This many rows more or fewer mean nothing, however small the feed.
const TOLERATED_ROWS: f64 = 4.0;
/// Even a feed of a fixed size may gain or lose a tenth.
const CONSTANT_TOLERANCE: f64 = 0.1;
/// A smaller change in a feed that varies is not worth anyone's attention.
const LEAST_TOLERANCE: f64 = 0.15;
/// A spread is well known after four weeks of daily loads, and is widened for each one fewer.
const SETTLED_LOADS: f64 = 28.0;
/// Counts of separate events differ by chance, by up to this many standard errors.
const SAMPLING_ERRORS: f64 = 4.3;
/// A feed whose sizes vary by less than this part of a standard error does not count separate events.
const STEADIER_THAN_SAMPLING: f64 = 0.4;
/// The days of a weekend, which can stand between a workday and the turn of the month.
const WEEKEND_DAYS: u32 = 2;
/// The days on which billing and reporting make a feed jump, in the order in which they are tried.
const SPECIAL_DAYS: [SpecialDay; 5] =
    [SpecialDay::Last, SpecialDay::First, SpecialDay::LastWorkday, SpecialDay::FirstWorkday, SpecialDay::SameAsLoad];

/// A day that comes once a month.
#[derive(Clone, Copy, PartialEq)]
enum SpecialDay {
    Last,
    First,
    LastWorkday,
    FirstWorkday,
    /// The day of the month that the judged load has.
    SameAsLoad,
}

impl SpecialDay {
    fn includes(self, stamp: Stamp, judged: Stamp) -> bool {
        let date = stamp.date();
        let (day, last, weekday) = (date.day(), u32::from(date.num_days_in_month()), date.weekday());
        match self {
            Self::Last => day == last,
            Self::First => day == 1,
            Self::LastWorkday => {
                !is_weekend(stamp) && (day == last || (weekday == Weekday::Fri && day + WEEKEND_DAYS >= last))
            }
            Self::FirstWorkday => {
                !is_weekend(stamp) && (day == 1 || (weekday == Weekday::Mon && day <= 1 + WEEKEND_DAYS))
            }
            Self::SameAsLoad => day == judged.date().day(),
        }
    }

    /// How far such days are from their forecast, if they all miss it widely and on the same side.
    fn jump(self, misses: &[(Stamp, f64)], judged: Stamp, spread: f64) -> Option<f64> {
        let jumps: Vec<f64> = misses.iter().filter(|miss| self.includes(miss.0, judged)).map(|miss| miss.1).collect();
        let jump = median(&jumps);
        let fewest = if self == Self::SameAsLoad { FEWEST_JUMPS_ON_ANY_DAY } else { 1 };
        let is_wide = |miss: &f64| miss * jump.signum() > (JUMP_SPREADS * spread).max(LEAST_JUMP);
        (jumps.len() >= fewest && jumps.iter().all(is_wide)).then_some(jump)
    }
}

fn log(rows: u64) -> f64 {
    (rows as f64 + 1.0).ln()
}

/// How many rows this load should have, and by how much, as a logarithm, it may differ.
#[derive(Clone, Copy, Debug)]
pub struct Size {
    pub expected: f64,
    pub tolerance: f64,
    /// How far an ordinary load is from what is expected, as a logarithm.
    pub spread: f64,
}

impl Size {
    /// `rows` only chooses between an ordinary day and the turn of a month, where the history has both.
    pub fn of(earlier: &[(Stamp, u64)], stamp: Stamp, rows: u64) -> Option<Self> {
        let series: Vec<(Stamp, f64)> =
            latest(earlier, HISTORY_LOADS).iter().map(|&(stamp, rows)| (stamp, log(rows))).collect();
        let mut size = match series.len() {
            0 => return None,
            1..YOUNG => Self::of_young_feed(&series, stamp),
            _ => Self::of_grown_feed(&series, stamp, rows),
        };
        size.allow_for_sampling(rows);
        size.allow_for_the_week(&series, stamp, rows);
        Some(size)
    }

    /// The root of a count has a standard error of a half, whatever its size.
    fn allow_for_sampling(&mut self, rows: u64) {
        let root = self.expected.max(0.0).sqrt();
        if self.spread * root >= STEADIER_THAN_SAMPLING {
            let reach = (SAMPLING_ERRORS / 2.0).copysign(self.miss(rows));
            let limit = if root + reach > 0.0 { (root + reach).powi(2) } else { 0.0 };
            self.tolerance = self.tolerance.max(((limit + 1.0) / (self.expected + 1.0)).ln().abs());
        }
    }

    /// Until the weekly pattern is known, a load may be like others of its kind of day, and a first weekend may be quiet.
    fn allow_for_the_week(&mut self, series: &[(Stamp, f64)], stamp: Stamp, rows: u64) {
        let is_daily = series.len() > 1 && stamp.days_after(series[0].0) <= 2 * series.len() as i64;
        if series.len() as f64 >= SETTLED_LOADS || !is_daily || self.spread < CONSTANT_MISS {
            return;
        }
        let alike: Vec<f64> = series.iter().filter(|load| are_alike_days(load.0, stamp)).map(|load| load.1).collect();
        let is_like_its_kind = (log(rows) - median(&alike)).abs() < self.tolerance;
        if alike.is_empty()
            || (is_like_its_kind
                && !latest(series, 1).iter().all(|last| are_alike_days(last.0, stamp) && alike.len() > 2))
        {
            self.tolerance = self.tolerance.max(self.miss(rows).abs());
        }
    }

    fn of_young_feed(series: &[(Stamp, f64)], stamp: Stamp) -> Self {
        let forecast = Forecast::of(series, stamp);
        let tolerance = if series.len() >= FEWEST_CONSTANT_LOADS && forecast.worst() < CONSTANT_MISS {
            YOUNG_CONSTANT_TOLERANCE
        } else {
            (YOUNG_SAMPLING_ERRORS * (2.0 / forecast.expected.exp()).sqrt()).max(YOUNG_LEAST_TOLERANCE)
        };
        Self {
            expected: forecast.expected.exp() - 1.0,
            tolerance: tolerance.max(YOUNG_WORST_MISS_MARGIN * forecast.worst()),
            spread: forecast.deviation(),
        }
    }

    fn of_grown_feed(series: &[(Stamp, f64)], stamp: Stamp, rows: u64) -> Self {
        let mut forecast = Forecast::of(series, stamp);
        let spread = forecast.spread();
        let first_sizes: Vec<f64> = series.iter().take(FIRST_LOADS).map(|point| point.1).collect();
        let first_miss = (series[0].0, series[0].1 - median(&first_sizes));
        let all_misses: Vec<(Stamp, f64)> = forecast.misses.iter().copied().chain([first_miss]).collect();
        let (mut expected, mut jump_tolerance) = (forecast.expected, 0.0);
        for day in SPECIAL_DAYS {
            let Some(jump) = day.jump(&all_misses, stamp, spread) else { continue };
            // A day that jumps up says nothing of how far ordinary days stray.
            forecast.misses.retain(|miss| !day.includes(miss.0, stamp) || jump < 0.0);
            let fits_better = (log(rows) - forecast.expected - jump).abs() < (log(rows) - expected).abs();
            if day.includes(stamp, stamp) && fits_better {
                (expected, jump_tolerance) = (forecast.expected + jump, jump.abs() * JUMP_TOLERANCE);
            }
        }
        let worst = highest(latest(&forecast.misses, WORST_MISS_LOADS).iter().map(|miss| miss.1.abs()));
        let (spread, widening) =
            (spread.max(forecast.deviation()), (SETTLED_LOADS / series.len() as f64).max(1.0).sqrt());
        let tolerance = (TOLERATED_SPREADS * spread * widening)
            .max(WORST_MISS_MARGIN * worst)
            .max(jump_tolerance)
            .max(TOLERATED_ROWS / (expected.exp() + TOLERATED_ROWS))
            .max(if worst < CONSTANT_MISS { CONSTANT_TOLERANCE } else { LEAST_TOLERANCE });
        Self { expected: expected.exp() - 1.0, tolerance, spread }
    }

    /// How far `rows` is above what is expected, as a logarithm.
    pub(super) fn miss(self, rows: u64) -> f64 {
        log(rows) - (self.expected + 1.0).ln()
    }
}
