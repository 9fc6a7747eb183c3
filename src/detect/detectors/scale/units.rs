//! The known units, and the changes of scale that have a sign of their own: a coarser step between
//! values, a flipped sign, another temperature scale, and a flat price that moved.

use super::{Evidence, Fit, Line, WEEK, prices::is_whole, recent_levels};
use crate::{
    detect::{
        level::level,
        likeness::between_quantiles,
        odds::Forecast,
        pair::{ColumnPair, PastColumn},
    },
    model::{
        Figure,
        wording::{among, name_words, rounded},
    },
    profile::Column,
    reference::{Fraction, is_amount, is_money},
    sketch::stats::{binomial_tail, deviation, highest, latest, lowest, median, share, t_tail},
};

/// Cents, percents, thousands and millions can befall any column, whatever it measures.
const POWERS: [f64; 4] = [10.0, 100.0, 1e3, 1e6];
/// Basis points and lakhs occur too, but seldom, so they are tried apart from the common powers.
const RARE_POWERS: [f64; 2] = [1e4, 1e5];
/// A name hints at what a column measures, so each list of words comes with the factors between its units.
const DIMENSIONS: [(&str, &[f64]); 7] = [
    (
        "time duration sec secs seconds min mins minutes hour hours hrs ms days elapsed delay wait latency",
        &[60.0, 24.0, 3600.0, 1e3, 1440.0, 86_400.0, 7.0],
    ),
    ("weight mass kg kgs lb lbs oz grams tonnes", &[2.204_623, 1e3, 28.349_52]),
    ("speed kmh kph mph knots", &[1.609_344, 1.852, 3.6]),
    ("distance dist km mi miles mileage", &[1.609_344, 1e3, 1.852, 1609.344]),
    ("height length width depth altitude elevation cm mm ft inches", &[3.280_84, 2.54, 25.4, 12.0]),
    ("energy wh kwh mwh", &[1e3, 3.6]),
    ("litres liters gallons", &[3.785_412, 1e3]),
];
/// A unit of another dimension than the name gives is so unlikely that only a near-exact fit pays this cost.
const OTHER_DIMENSION_RARITY: f64 = 6.0;
/// Where the name gives no dimension, any unit is possible, but less likely than a power of ten.
const UNNAMED_DIMENSION_RARITY: f64 = 2.5;
/// Where the name gives a dimension, its own units are likelier than a bare power of ten.
const POWER_BESIDE_DIMENSION_RARITY: f64 = 2.0;
/// A rare power has to fit more closely than a common one.
const RARE_POWER_RARITY: f64 = 2.5;
/// Some unit is always the nearest, so one whose misfit and rarity cost more than this is not named.
const MOST_UNIT_COST: f64 = 6.5;
/// A factor is only named where it is about three times as likely as any other, which is this much less cost.
const RIVAL_MARGIN: f64 = 1.0;
/// Taxes are mostly set at round rates, so a measured factor near one of these is given as that.
const TAX_RATES: [f64; 5] = [0.05, 0.1, 0.15, 0.2, 0.25];
/// A round rate that costs more, at one and a half standard errors, is not what was measured.
const MOST_TAX_COST: f64 = 1.125;
/// A measured size or factor is an estimate, and more digits than this would claim too much.
const MEASURED_DIGITS: usize = 3;

/// Fewer distinct values than this may all be multiples of something by luck.
const FEWEST_STEPPED_VALUES: usize = 7;
/// A whole factor at least doubles the values, so a level that rose by less than this is not examined.
const LEAST_STEPPED_RISE: f64 = 0.3;
/// With more decimal places than these steps have, values are as good as unrounded and show no step.
const OLD_STEPS: [f64; 3] = [1.0, 0.1, 0.01];
/// Some values are computed or entered more finely, so only this share need be multiples of a step.
const ON_STEP_SHARE: f64 = 0.7;
/// People favour round numbers, so a step is only new if earlier loads had less than this share on it.
const OFF_STEP_SHARE: f64 = 0.45;
/// Every multiple of 24 is one of 12 too, so a unit gives way to a larger one within this factor.
const NEAR_UNIT_FACTOR: f64 = 5.0;
/// The step is the evidence and the level only picks the unit, so the level is allowed at least this error.
const STEPPED_LEVEL_ERROR: f64 = 0.15;
/// Coarser rounding gives multiples too, so the level must have risen by this part of the factor's logarithm.
const STEPPED_RISE_SHARE: f64 = 0.6;

/// Most values are taken to lie above this rank, so that a few outliers do not count.
const LOW_RANK: f64 = 0.05;
/// The median stands for a column that may be zero or negative, where a logarithm cannot.
const MIDDLE_RANK: f64 = 0.5;
/// Most values are taken to lie below this rank, so that a few outliers do not count.
const HIGH_RANK: f64 = 0.95;
/// A column that leans to one side of zero by less than this looks much the same in a mirror.
const LEAST_USUAL_LEAN: f64 = 0.3;
/// A column that merely balances around zero has not flipped, so it must lean the other way by this much.
const LEAST_OPPOSITE_LEAN: f64 = 0.1;
/// A column that leant the other way in more than this share of its loads does so by itself.
const OPPOSITE_LOADS: Fraction = Fraction(1, 20);
/// A median that is usually missed by more than this share of the values' width drifts, and may cross zero.
const DRIFTING_SHARE_OF_WIDTH: f64 = 0.15;
/// Drift has heavy tails, so it explains a miss of up to this many standard deviations.
const DRIFT_DEVIATIONS: f64 = 8.0;
/// Quantiles that are within this distance of some earlier load's are ordinary as they stand.
const ORDINARY_DISTANCE: f64 = 0.12;
/// The mirror explains the load only if it cuts that distance to less than this part.
const MIRRORED_DISTANCE_SHARE: f64 = 0.6;
/// Fewer cells than this may all be refunds or corrections.
const FEWEST_FLIPPED_CELLS: u64 = 5;
/// In a column that leans to one side of zero, a row is on the other with at most this chance.
const OPPOSITE_ROW_CHANCE: f64 = 0.15;

/// A name with one of these words is of a temperature, unless it is also of an amount.
const TEMPERATURE_WORDS: &str =
    "temp temps tempc tempf temperature temperatures temperatur dew dewp dewpoint tmax tmin tavg";
/// Temperature scales differ by an offset, so no factor finds Celsius to and from Fahrenheit or Kelvin.
const TEMPERATURES: [Line; 4] = [
    Line { factor: 1.8, offset: 32.0 },
    Line { factor: 1.0 / 1.8, offset: -32.0 / 1.8 },
    Line { factor: 1.0, offset: 273.15 },
    Line { factor: 1.0, offset: -273.15 },
];
/// Weather changes fast, so a temperature must miss its forecast by this many standard deviations.
const TEMPERATURE_LEAP_DEVIATIONS: f64 = 5.0;
/// Weather also has heavy tails, so the miss must be this many times the worst so far.
const TEMPERATURE_LEAP_OVER_WORST: f64 = 1.5;
/// In the old scale the reading must be ordinary, which is within this many standard deviations.
const CONVERTED_DEVIATIONS: f64 = 3.0;
/// A room's temperature hardly varies, so a converted reading is always allowed to miss by this many degrees.
const CONVERTED_DEGREES: f64 = 1.0;

/// Fewer rows than this may share one price because they are one order.
const FEWEST_FLAT_ROWS: u64 = 5;
/// It takes this many loads to show that a price is flat, and not set anew each day.
const FEWEST_FLAT_LOADS: usize = 3;

/// A measured value, without the digits that mean nothing.
pub fn typical(value: f64) -> Figure {
    Figure(rounded(value, MEASURED_DIGITS))
}

/// Each known unit with its rarity, which is the cost of believing it for a column of this name.
fn units(name: &str) -> impl Iterator<Item = (f64, f64)> {
    let words = name_words(name);
    let is_named = |dimension: &(&str, &[f64])| words.iter().any(|word| among(word, dimension.0));
    let has_dimension = DIMENSIONS.iter().any(is_named);
    let rarities = DIMENSIONS.map(|dimension| match (is_named(&dimension), has_dimension) {
        (true, _) => 0.0,
        (false, true) => OTHER_DIMENSION_RARITY,
        (false, false) => UNNAMED_DIMENSION_RARITY,
    });
    let of_dimensions = DIMENSIONS.into_iter().zip(rarities);
    let known = of_dimensions.flat_map(|(dimension, rarity)| dimension.1.iter().map(move |&unit| (unit, rarity)));
    let powers = POWERS.map(|unit| (unit, if has_dimension { POWER_BESIDE_DIMENSION_RARITY } else { 0.0 }));
    let rare_powers = RARE_POWERS.map(|unit| (unit, RARE_POWER_RARITY));
    // Money and counts are never converted by a physical constant.
    let is_counted = is_amount(name);
    known.chain(powers).chain(rare_powers).filter(move |unit| !is_counted || unit.0.fract() == 0.0)
}

/// The known units that are within what `error` allows for a move of the level, each with its cost, likeliest first.
fn ranked(units: impl Iterator<Item = (f64, f64)>, moved: f64, error: f64) -> Vec<(f64, f64)> {
    // The less a unit is expected, the closer it has to fit.
    let cost = |unit: f64, rarity: f64| ((moved.abs() - unit.ln()) / error).powi(2) / 2.0 + rarity;
    let mut ranked: Vec<(f64, f64)> =
        units.map(|(unit, rarity)| (unit.powf(moved.signum()), cost(unit, rarity))).collect();
    ranked.retain(|unit| unit.1 <= MOST_UNIT_COST);
    ranked.sort_by(|a, b| a.1.total_cmp(&b.1));
    ranked
}

fn likeliest(units: impl Iterator<Item = (f64, f64)>, moved: f64, error: f64) -> Option<f64> {
    ranked(units, moved, error).first().map(|unit| unit.0)
}

/// The factor of the known unit that explains a move of the level in a column of this name.
pub fn known_factor(name: &str, moved: f64, error: f64) -> Option<f64> {
    likeliest(units(name), moved, error)
}

/// A factor that is no known unit, without the digits that are only noise.
fn as_measured(factor: f64) -> f64 {
    rounded(factor, MEASURED_DIGITS)
}

/// The first of some factors with their costs, unless another is nearly as likely.
fn unrivalled(ranked: &[(f64, f64)]) -> Option<f64> {
    let (best, cost) = *ranked.first()?;
    ranked.iter().all(|rival| rival.0 == best || rival.1 >= cost + RIVAL_MARGIN).then_some(best)
}

/// The factor of a move of the level: a known unit where one alone fits, and else as measured.
pub fn factor_of(name: &str, moved: f64, error: f64) -> f64 {
    unrivalled(&ranked(units(name), moved, error)).unwrap_or(as_measured(moved.exp()))
}

/// The factor of a small move: a round rate of tax where one alone fits, and else as measured.
pub fn tax_rate(moved: f64, error: f64) -> f64 {
    let cost = |factor: f64| ((factor.ln() - moved) / error).powi(2) / 2.0;
    let mut rates: Vec<(f64, f64)> = TAX_RATES
        .into_iter()
        .map(|rate| (1.0 + rate).powf(moved.signum()))
        .map(|factor| (factor, cost(factor)))
        .collect();
    rates.sort_by(|a, b| a.1.total_cmp(&b.1));
    unrivalled(&rates).filter(|&factor| cost(factor) < MOST_TAX_COST).unwrap_or(as_measured(moved.exp()))
}

/// The share of a column's distinct positive values that are multiples of `step`.
fn multiples(cells: &Column, step: f64) -> f64 {
    let values = || cells.numbers().iter().map(|number| number.0 / step).filter(|&steps| steps > 0.0);
    share(values().filter(|&steps| is_whole(steps)).count(), values().count())
}

/// Whole days that became hours are all multiples of 24, however much the level varies.
pub fn by_step(column: &ColumnPair<'_>) -> Option<Fit> {
    let last = &column.past.last()?.column;
    if column.now.numbers().len() < FEWEST_STEPPED_VALUES || level(&column.now)? < level(last)? + LEAST_STEPPED_RISE {
        return None;
    }
    let step = OLD_STEPS.into_iter().find(|&step| multiples(last, step) >= ON_STEP_SHARE)?;
    let levels = recent_levels(column);
    let moved = level(&column.now)? - median(latest(&levels, WEEK));
    // That values have merely lost their decimals is no evidence of a factor, so the new step must be above one.
    let gives_new_step = |&(unit, _): &(f64, f64)| {
        let was_off_step = |past: &PastColumn<'_>| multiples(&past.column, unit * step) < OFF_STEP_SHARE;
        unit.fract() == 0.0
            && unit * step > 1.0
            && multiples(&column.now, unit * step) >= ON_STEP_SHARE
            && latest(&column.past, WEEK).iter().all(was_off_step)
    };
    let fitting: Vec<(f64, f64)> = units(column.name).filter(gives_new_step).collect();
    let is_largest =
        |unit: &(f64, f64)| !fitting.iter().any(|larger| larger.0 > unit.0 && larger.0 < NEAR_UNIT_FACTOR * unit.0);
    let error = deviation(&levels).max(STEPPED_LEVEL_ERROR);
    let factor = likeliest(fitting.iter().copied().filter(is_largest), moved, error)?;
    let evidence = Evidence::Step { was: Figure(step), is: Figure(factor * step) };
    let values = column.now.numbers().iter().filter(|number| number.0 > 0.0).count() as f64;
    let on_step = (multiples(&column.now, factor * step) * values).round();
    let chance = binomial_tail(on_step as u64, values as u64, multiples(last, factor * step).max(1.0 / factor));
    (moved > STEPPED_RISE_SHARE * factor.ln()).then_some(Fit { line: Line::times(factor), evidence, chance })
}

/// How much further the values reach above zero than below it, from -1 to 1.
fn lean(cells: &Column) -> Option<f64> {
    let (low, high) = (cells.quantile(LOW_RANK)?.min(0.0), cells.quantile(HIGH_RANK)?.max(0.0));
    (high > low && cells.tally.classes.filled() >= FEWEST_FLIPPED_CELLS).then(|| (high + low) / (high - low))
}

/// The values lie on the other side of zero, and their mirror image is like an earlier load.
pub fn sign_flip(column: &ColumnPair<'_>) -> Option<Fit> {
    let mirrored: Vec<f64> = column.now.quantiles.iter().rev().map(|value| -value).collect();
    let (now, leans) = (lean(&column.now)?, column.series(lean).into_iter().map(|point| point.1).collect::<Vec<_>>());
    let usual = median(&leans);
    if usual.abs() < LEAST_USUAL_LEAN
        || now * usual.signum() > -LEAST_OPPOSITE_LEAN
        || OPPOSITE_LOADS.is_exceeded(leans.iter().filter(|lean| **lean * usual <= 0.0).count(), leans.len())
    {
        return None;
    }
    let nearest =
        |grid: &[f64]| lowest(column.recent().iter().map(|past| between_quantiles(grid, &past.column.quantiles)));
    let (as_is, flipped) = (nearest(&column.now.quantiles), nearest(&mirrored));
    let middles = column.series(|cells| cells.quantile(MIDDLE_RANK));
    let (forecast, middle) = (Forecast::of(&middles, column.stamp()), column.now.quantile(MIDDLE_RANK)?);
    let width = column.now.quantile(HIGH_RANK)? - column.now.quantile(LOW_RANK)?;
    let could_have_drifted = forecast.spread() > DRIFTING_SHARE_OF_WIDTH * width
        && (middle - forecast.expected).abs() < DRIFT_DEVIATIONS * forecast.spread();
    let reach = |cells: &Column| Some([typical(cells.quantile(LOW_RANK)?), typical(cells.quantile(HIGH_RANK)?)]);
    let evidence = Evidence::SignFlip { was: reach(&column.past.last()?.column)?, is: reach(&column.now)? };
    let is_mirrored = as_is > ORDINARY_DISTANCE && flipped < MIRRORED_DISTANCE_SHARE * as_is;
    (is_mirrored && !could_have_drifted).then(|| Fit {
        line: Line::times(-1.0),
        evidence,
        chance: OPPOSITE_ROW_CHANCE.powf(column.filled() as f64),
    })
}

pub fn is_temperature(name: &str) -> bool {
    name_words(name).iter().any(|word| among(word.trim_end_matches(|c: char| c.is_ascii_digit()), TEMPERATURE_WORDS))
        && !is_amount(name)
}

/// A temperature that is far from its forecast, and close to it in another scale.
pub fn temperature(column: &ColumnPair<'_>) -> Option<Fit> {
    if !is_temperature(column.name) || column.is_young() {
        return None;
    }
    let middles = column.series(|cells| cells.quantile(MIDDLE_RANK));
    let (forecast, now) = (Forecast::of(&middles, column.stamp()), column.now.quantile(MIDDLE_RANK)?);
    let miss = |value: f64| (value - forecast.expected).abs();
    let line = TEMPERATURES.into_iter().min_by(|a, b| miss(a.undo(now)).total_cmp(&miss(b.undo(now))))?;
    let least_leap =
        (TEMPERATURE_LEAP_DEVIATIONS * forecast.spread()).max(TEMPERATURE_LEAP_OVER_WORST * forecast.worst());
    // A cold front leaps too, but to a reading that the season has had.
    let known = || middles.iter().map(|point| point.1);
    let is_leap = miss(now) > least_leap
        && miss(line.undo(now)) < (CONVERTED_DEVIATIONS * forecast.spread()).max(CONVERTED_DEGREES)
        && !(lowest(known())..=highest(known())).contains(&now);
    let chance = t_tail(miss(now) / forecast.spread(), middles.len() as f64);
    is_leap.then(|| Fit {
        line,
        evidence: Evidence::Temperature { was: typical(forecast.expected), is: typical(now) },
        chance,
    })
}

/// A flat price that has never moved has no level to wander, so any other flat price is a change.
pub fn one_price(column: &ColumnPair<'_>) -> Option<Fit> {
    let price = |cells: &Column| match *cells.numbers() {
        [(only, rows)] if rows >= FEWEST_FLAT_ROWS && only > 0.0 => Some(only),
        _ => None,
    };
    let (old, new) = (price(&column.past.last()?.column)?, price(&column.now)?);
    let is_flat =
        column.past.len() >= FEWEST_FLAT_LOADS && column.past.iter().all(|past| price(&past.column) == Some(old));
    let evidence = Evidence::FlatPrice { was: Figure(old), is: Figure(new) };
    Some(Fit { line: Line::times(new / old), evidence, chance: 0.0 })
        .filter(|fit| is_flat && is_money(column.name) && fit.line.is_change())
}
