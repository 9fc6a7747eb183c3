//! A factor from the ratio of quantiles, for values that do not recur. This is the weakest evidence,
//! so a level that wanders by itself is only given a known unit, and only for a leap.

use super::{
    BUSY_DAY_FACTOR, Evidence, Fit, LEAST_LEVEL_ERROR, Line, Prices, YOUNG_ERROR_FACTOR,
    units::{factor_of, known_factor, tax_rate, typical},
};
use crate::{
    detect::{
        level::{level, level_error},
        odds::Forecast,
        pair::ColumnPair,
    },
    model::{ColumnType, Share},
    profile::Column,
    reference::{Fraction, is_money},
    sketch::stats::{deviation, highest, latest, lowest, median, ratio, t_tail},
};

/// A column that is all zeros or empty in most loads has no usual level, so more than this share must have one.
const LOADS_WITH_LEVEL: Fraction = Fraction(1, 2);
/// Most loads are ordinary, so a quick look at this many comes before the forecast.
const QUICK_LOADS: usize = 3;
/// A level this near to that of the latest loads has moved by less than any factor that is reported.
const QUICK_LEAST_MOVE: f64 = 0.015;

/// A column of one value has no sampling error, so this stands in for it as a divisor.
const TINY_ERROR: f64 = 1e-9;
/// Loads may differ a little less than samples by luck, so the error only shrinks if they are this many times steadier.
const STEADINESS_MARGIN: f64 = 3.0;
/// A level that has never moved is given this much noise, so that its first small move is no leap.
const LEAST_NOISE: f64 = 0.003;
/// A level that varies by more than this many sampling errors moves by itself.
const WANDERING_ERRORS: f64 = 2.5;
/// A level that varies by more than this many times its forecast's miss follows a trend or a weekly pattern.
const WANDERING_MISSES: f64 = 2.0;
/// A level that varies by less than this is at rest, however exactly it is known.
const LEAST_WANDERING: f64 = 0.01;

/// A young history has not seen the feed's busy days, so only a factor of this size is believed.
const YOUNG_LEAST_FACTOR: f64 = 7.0;
/// Even on a level at rest, a smaller move than this is more likely another mix of rows than a fee.
const LEAST_MOVE: f64 = 0.02;
/// Real levels have heavier tails than a normal law, so a leap is this many standard deviations.
const LEAP_DEVIATIONS: f64 = 5.0;
/// A level that wanders makes modest leaps by itself, so those need this many standard deviations.
const WANDERING_LEAP_DEVIATIONS: f64 = 8.0;
/// A move of less than this, about a factor of three, is one that a wandering level may make by itself.
const MODEST_MOVE: f64 = 1.1;
/// The worst miss so far may well be passed a little, so a leap must be this many times as large.
const LEAP_OVER_WORST: f64 = 1.4;
/// A move this large, about a factor of seven, is too much for an ordinary day, so weaker evidence will do.
const LARGE_MOVE: f64 = 2.0;
/// Where no earlier load came within a large move, this many standard deviations are enough.
const LARGE_LEAP_DEVIATIONS: f64 = 3.5;
/// A level does not wander by more than this factor, so such a leap is reported even if it is no known unit.
const VAST_FACTOR: f64 = 20.0;

/// A profile keeps this many quantiles of the values' sizes, and a factor has to move them all.
const MAGNITUDES: usize = 5;
/// Every quantile has to fit, so each is allowed this many of its own standard deviations.
const SHAPE_DEVIATIONS: f64 = 4.0;
/// A quantile that has never moved against the level is still allowed to by this much.
const LEAST_SHAPE_SLACK: f64 = 0.02;
/// A young history has not shown how much the shape varies, so a quantile may be off by about a factor of two.
const YOUNG_SHAPE_SLACK: f64 = 0.7;
/// The larger a move, the less a small misfit speaks against it, so this part of the move is allowed.
const SHAPE_SLACK_OF_MOVE: f64 = 0.08;
/// A quantile that is off by more than this part of the move has not moved with the others.
const MOST_SHAPE_SLACK_OF_MOVE: f64 = 0.6;
/// Values in the new unit were rounded, which moves each by up to this part of its last place.
const HALF_A_UNIT: f64 = 0.5;
/// Rounding to a value that is not zero at most doubles it, and this is the logarithm of that, rounded up.
const MOST_ROUNDING_ERROR: f64 = 0.7;
/// A factor leaves zeros as they were, so their share may fall by no more than this.
const MOST_LOST_ZEROS: f64 = 0.25;
/// Fewer cells than this that are not zero give no level to trust.
const FEWEST_NON_ZERO: u64 = 5;
/// A column with more than this share of zeros records rare events, whose size varies widely.
const SPARSE_ZERO_SHARE: f64 = 0.8;
/// In such a column, fewer distinct values than this may be a single event.
const FEWEST_SPARSE_VALUES: u64 = 5;
/// Quantiles of fewer distinct values than this jump from one value to the next, which looks like a factor.
const FEWEST_FINE_VALUES: u64 = 20;
/// Quantiles also stick to a value that has more than one row in this many, and then jump.
const COMMONEST_ONE_IN: u64 = 8;

/// A vast leap needs no close fit to tell its unit, so on a wandering level the error is at least this part of it.
const UNIT_ERROR_OF_MOVE: f64 = 0.015;
/// Rounding errors fall on both sides and partly cancel, so a level's is the worst one divided by this.
const LEVEL_ROUNDING_DIVISOR: f64 = 2.0;
/// A young history's noise is widened enough to count as this many loads.
const LEAST_FREEDOM: usize = 8;
/// An ordinary day that leaps seldom lands on a known unit with every quantile, so that is this much less likely.
const KNOWN_UNIT_CHANCE: f64 = 0.1;
/// The noisier a level is, the likelier it is near some unit, at about this rate.
const UNITS_PER_LOG: f64 = 2.0;

/// How a column's level moved, beside how it usually does. All sizes are logarithms.
struct Move {
    now: f64,
    /// How far the level is from where it was expected.
    moved: f64,
    /// How far it is outside the range of all recent levels; below zero if inside.
    beyond: f64,
    /// The standard deviation of an ordinary move.
    noise: f64,
    /// The furthest that an earlier load was from its forecast.
    worst_miss: f64,
    /// The level moves by itself, or the history is too young to say that it does not.
    wanders: bool,
}

impl Move {
    /// None where the column has no usual level, or is still at it.
    fn of(column: &ColumnPair<'_>) -> Option<Self> {
        let (now, series) = (level(&column.now)?, column.series(level));
        let levels: Vec<f64> = series.iter().map(|point| point.1).collect();
        if !LOADS_WITH_LEVEL.is_exceeded(levels.len(), column.recent().len())
            || (now - median(latest(&levels, QUICK_LOADS))).abs() < QUICK_LEAST_MOVE
        {
            return None;
        }
        let forecast = Forecast::of(&series, column.stamp());
        let usual_error = median(&column.recent().iter().map(|past| level_error(&past.column)).collect::<Vec<_>>());
        // Loads that are about the same things differ far less than samples would.
        let unsteadiness = forecast.spread() / usual_error.max(TINY_ERROR);
        // A few values may lie close together by luck, so their error is at least what the earlier loads imply.
        let usual_rows =
            median(&column.recent().iter().map(|past| past.column.tally.classes.filled() as f64).collect::<Vec<_>>());
        let sampling = level_error(&column.now).max(usual_error * (usual_rows / column.filled().max(1) as f64).sqrt())
            * if column.is_young() { YOUNG_ERROR_FACTOR } else { (STEADINESS_MARGIN * unsteadiness).min(1.0) };
        let noise = forecast.spread().max(sampling).max(LEAST_NOISE);
        let at_rest = (WANDERING_ERRORS * usual_error)
            .min(WANDERING_MISSES * forecast.spread() + LEAST_WANDERING)
            .max(LEAST_WANDERING);
        let wanders = column.is_young() || (deviation(&levels) > at_rest && forecast.spread() > 0.0);
        // A forecast of a level that stands still can only add noise.
        let (from_forecast, from_rest) = (now - forecast.expected, now - median(&levels));
        let moved = if wanders || from_forecast.abs() < from_rest.abs() { from_forecast } else { from_rest };
        let beyond = (now - highest(levels.iter().copied())).max(lowest(levels.iter().copied()) - now);
        Some(Self { now, moved, beyond, noise, worst_miss: forecast.worst(), wanders })
    }

    /// Whether the level moved further than it does by itself.
    fn is_leap(&self, column: &ColumnPair<'_>) -> bool {
        let Self { beyond, noise, wanders, .. } = *self;
        let size = self.moved.abs();
        // A count has busy days, and no tax to lose.
        let is_count =
            column.expected == ColumnType::Integer && Prices::of(&column.now).unit() == 1.0 && !is_money(column.name);
        let least = if column.is_young() {
            YOUNG_LEAST_FACTOR.ln()
        } else if wanders || is_count {
            BUSY_DAY_FACTOR.ln()
        } else {
            LEAST_MOVE
        };
        let deviations = if wanders && size < MODEST_MOVE { WANDERING_LEAP_DEVIATIONS } else { LEAP_DEVIATIONS };
        let is_far = size > (deviations * noise).max(LEAP_OVER_WORST * self.worst_miss)
            || (beyond > LARGE_MOVE && size > LARGE_LEAP_DEVIATIONS * noise);
        let is_too_near = size < least || beyond <= 0.0;
        is_far && !is_too_near
    }

    /// Whether every quantile moved alike, as they do under a factor.
    fn keeps_shape(&self, column: &ColumnPair<'_>) -> bool {
        let least_slack = if column.is_young() { YOUNG_SHAPE_SLACK } else { LEAST_SHAPE_SLACK };
        (0..MAGNITUDES).all(|at| {
            let above_level = |cells: &Column| Some(cells.magnitudes.get(at)?.ln() - level(cells)?);
            let usual: Vec<f64> = column.series(above_level).into_iter().map(|point| point.1).collect();
            let slack =
                (SHAPE_DEVIATIONS * deviation(&usual)).max(least_slack).max(SHAPE_SLACK_OF_MOVE * self.moved.abs())
                    + rounding_error(column, column.now.magnitudes[at]);
            (column.now.magnitudes[at].ln() - self.now - median(&usual)).abs()
                <= slack.min(MOST_SHAPE_SLACK_OF_MOVE * self.moved.abs())
        })
    }

    /// How far the move may be from the factor that caused it.
    fn error(&self, column: &ColumnPair<'_>) -> f64 {
        let by_wandering = if self.wanders { UNIT_ERROR_OF_MOVE * self.moved.abs() } else { 0.0 };
        self.noise.max(LEAST_LEVEL_ERROR).max(by_wandering)
            + rounding_error(column, self.now.exp()) / LEVEL_ROUNDING_DIVISOR
    }
}

/// How far rounding to the load's last decimal place may have moved a value of this size, as a share of it.
fn rounding_error(column: &ColumnPair<'_>, size: f64) -> f64 {
    (HALF_A_UNIT * Prices::of(&column.now).unit() / size).min(MOST_ROUNDING_ERROR)
}

/// Whether the zeros stayed zeros, as they do under a factor, and leave enough other cells to judge.
fn zeros_allow_factor(column: &ColumnPair<'_>) -> Option<bool> {
    let zeros = |cells: &Column| Some(ratio(cells.tally.numbers?.zero, cells.tally.classes.filled()));
    let usual_zeros = median(&column.series(zeros).into_iter().map(|point| point.1).collect::<Vec<_>>());
    let non_zero = column.now.tally.classes.filled() - column.now.tally.numbers?.zero;
    let keeps_zeros = zeros(&column.now)? > usual_zeros - MOST_LOST_ZEROS;
    let may_be_one_event = usual_zeros > SPARSE_ZERO_SHARE && column.now.distinct < FEWEST_SPARSE_VALUES;
    Some(keeps_zeros && non_zero >= FEWEST_NON_ZERO && !may_be_one_event)
}

/// Whether the values are many and none is common, so that their quantiles move smoothly.
pub fn is_fine_grained(cells: &Column) -> bool {
    cells.distinct >= FEWEST_FINE_VALUES
        && cells.numbers().iter().all(|&(value, rows)| value == 0.0 || rows * COMMONEST_ONE_IN <= cells.rows())
}

pub fn by_level(column: &ColumnPair<'_>) -> Option<Fit> {
    let leap = Move::of(column).filter(|found| found.is_leap(column) && found.keeps_shape(column))?;
    let Move { now, moved, noise, wanders, .. } = leap;
    let unit = known_factor(column.name, moved, leap.error(column));
    let is_factor = if wanders {
        unit.is_some() || (moved.abs() > VAST_FACTOR.ln() && !column.is_young())
    } else {
        is_fine_grained(&column.now) || (unit.is_some() && moved.abs() > LARGE_MOVE)
    };
    if !zeros_allow_factor(column)? || !is_factor {
        return None;
    }
    let evidence =
        Evidence::Level { was: typical((now - moved).exp()), is: typical(now.exp()), noise: Share::new(noise) };
    let factor =
        if unit.is_some() { factor_of(column.name, moved, leap.error(column)) } else { tax_rate(moved, noise) };
    let chance = 2.0 * t_tail(moved.abs() / noise, column.recent().len().max(LEAST_FREEDOM) as f64);
    Some(Fit {
        line: Line::times(factor),
        evidence,
        chance: chance * unit.map_or(1.0, |_| (UNITS_PER_LOG * noise).clamp(KNOWN_UNIT_CHANCE, 1.0)),
    })
}
