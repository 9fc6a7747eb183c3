//! A factor from the ratio of quantiles, for values that do not recur. A level that wanders by
//! itself is only given a known unit, and only for a leap.

use super::{Line, recurrence::Prices};
use crate::{
    detect::{
        likeness::between_quantiles,
        observation::{level, level_error},
        odds::Forecast,
        pair::{ColumnPair, PastColumn},
    },
    model::{
        ColumnType,
        wording::{among, name_words, number, percent, rounded},
    },
    profile::Column,
    reference::{is_amount, is_money},
    sketch::stats::{deviation, highest, latest, lowest, median, ratio, share},
};

const POWERS: [f64; 4] = [10.0, 100.0, 1e3, 1e6];
/// The words that say what a column measures, and the factors between the units of that.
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
/// The rarity of a unit of another dimension than the name gives.
const FAR_FETCHED: f64 = 6.0;
const TEMPERATURES: [Line; 4] = [
    Line { factor: 1.8, offset: 32.0 },
    Line { factor: 1.0 / 1.8, offset: -32.0 / 1.8 },
    Line { factor: 1.0, offset: 273.15 },
    Line { factor: 1.0, offset: -273.15 },
];

pub fn typical(value: f64) -> String {
    number(rounded(value, 3))
}

/// Each known unit, with how unlikely it is for a column of this name.
fn units(name: &str) -> impl Iterator<Item = (f64, f64)> {
    let words = name_words(name);
    let is_named = |dimension: &(&str, &[f64])| words.iter().any(|word| among(word, dimension.0));
    let has_dimension = DIMENSIONS.iter().any(is_named);
    let rarities = DIMENSIONS.map(|dimension| match (is_named(&dimension), has_dimension) {
        (true, _) => 0.0,
        (false, true) => FAR_FETCHED,
        (false, false) => 2.5,
    });
    let of_dimensions = DIMENSIONS.into_iter().zip(rarities);
    let known = of_dimensions.flat_map(|(dimension, rarity)| dimension.1.iter().map(move |&unit| (unit, rarity)));
    let powers = POWERS.map(|unit| (unit, if has_dimension { 2.0 } else { 0.0 }));
    let is_counted = is_amount(name);
    known.chain(powers).chain([(1e4, 2.5), (1e5, 2.5)]).filter(move |unit| !is_counted || unit.0.fract() == 0.0)
}

/// The likeliest of `units` for a move of the logarithm, if any is within what `error` allows.
fn likeliest(units: impl Iterator<Item = (f64, f64)>, moved: f64, error: f64) -> Option<f64> {
    let scored = units.map(|(unit, rarity)| (unit, ((moved.abs() - unit.ln()) / error).abs(), rarity));
    let cost = |unit: &(f64, f64, f64)| unit.1 * unit.1 / 2.0 + unit.2;
    // The less a unit is expected, the closer it has to fit.
    Some(scored.filter(|unit| cost(unit) <= 6.5).min_by(|a, b| cost(a).total_cmp(&cost(b)))?.0.powf(moved.signum()))
}

/// The factor of a move of the logarithm: a known unit where one fits, and else as measured.
pub fn factor_of(name: &str, moved: f64, error: f64) -> f64 {
    likeliest(units(name), moved, error).unwrap_or(rounded(moved.exp(), 3))
}

/// The share of a column's distinct positive values that are multiples of `step`.
fn multiples(column: &Column, step: f64) -> f64 {
    let values = || column.numbers().iter().map(|number| number.0 / step).filter(|&steps| steps > 0.0);
    share(values().filter(|steps| (steps - steps.round()).abs() < 1e-6).count(), values().count())
}

/// Whole days that became hours are all multiples of 24, however much the level varies.
pub fn by_step(view: &ColumnPair<'_>) -> Option<(Line, String)> {
    let last = &view.past.last()?.column;
    if view.now.numbers().len() < 7 || level(&view.now)? < level(last)? + 0.3 {
        return None;
    }
    let step = [1.0, 0.1, 0.01].into_iter().find(|&step| multiples(last, step) >= 0.7)?;
    let levels: Vec<f64> = view.series(level).into_iter().map(|point| point.1).collect();
    let moved = level(&view.now)? - median(latest(&levels, 7));
    // That values have merely lost their decimals is no evidence of a factor.
    let is_lattice = |&(unit, _): &(f64, f64)| {
        let is_rare = |seen: &PastColumn<'_>| multiples(&seen.column, unit * step) < 0.45;
        unit.fract() == 0.0
            && unit * step > 1.0
            && multiples(&view.now, unit * step) >= 0.7
            && latest(&view.past, 7).iter().all(is_rare)
    };
    let lattices: Vec<(f64, f64)> = units(view.name).filter(is_lattice).collect();
    // Every multiple of 24 is one of 12 too, so the largest that the level allows is meant.
    let is_largest = |unit: &(f64, f64)| !lattices.iter().any(|larger| larger.0 > unit.0 && larger.0 < 5.0 * unit.0);
    let factor = likeliest(lattices.iter().copied().filter(is_largest), moved, deviation(&levels).max(0.15))?;
    let evidence =
        format!("its values are multiples of {}, where the step was {}", number(factor * step), number(step));
    (moved > 0.6 * factor.ln()).then_some((Line::times(factor), evidence))
}

pub fn sign_flip(view: &ColumnPair<'_>) -> Option<(Line, String)> {
    let mirrored: Vec<f64> = view.now.quantiles.iter().rev().map(|value| -value).collect();
    // How much further the values reach above zero than below it, from -1 to 1.
    let lean = |column: &Column| {
        let (low, high) = (column.quantile(0.05)?.min(0.0), column.quantile(0.95)?.max(0.0));
        (high > low).then(|| (high + low) / (high - low))
    };
    let (now, leans) = (lean(&view.now)?, view.series(lean).into_iter().map(|point| point.1).collect::<Vec<_>>());
    let usual = median(&leans);
    if usual.abs() < 0.3
        || now * usual.signum() > -0.1
        || leans.iter().filter(|lean| **lean * usual <= 0.0).count() * 20 > leans.len()
    {
        return None;
    }
    let nearest =
        |grid: &[f64]| lowest(view.recent().iter().map(|seen| between_quantiles(grid, &seen.column.quantiles)));
    let (as_is, flipped) = (nearest(&view.now.quantiles), nearest(&mirrored));
    // A level that drifts may cross zero by itself.
    let middles = view.series(|column| column.quantile(0.5));
    let (forecast, middle) = (Forecast::of(&middles, view.stamp()), view.now.quantile(0.5)?);
    let width = view.now.quantile(0.95)? - view.now.quantile(0.05)?;
    let could_cross = forecast.spread() > 0.15 * width && (middle - forecast.expected).abs() < 8.0 * forecast.spread();
    let reach =
        |column: &Column| Some(format!("{} to {}", typical(column.quantile(0.05)?), typical(column.quantile(0.95)?)));
    let evidence = format!(
        "most values run from {}, the mirror of the usual {}",
        reach(&view.now)?,
        reach(&view.past.last()?.column)?
    );
    (as_is > 0.12 && flipped < 0.6 * as_is && !could_cross && view.filled() >= 5)
        .then_some((Line::times(-1.0), evidence))
}

pub fn is_temperature(name: &str) -> bool {
    name_words(name).iter().any(|word| word.starts_with("temp") || word.starts_with("dew") || among(word, "tmax tmin"))
}

pub fn temperature(view: &ColumnPair<'_>) -> Option<(Line, String)> {
    let is_named = is_temperature(view.name);
    let middles = Some(view.series(|column| column.quantile(0.5))).filter(|_| is_named && !view.is_young())?;
    let (forecast, now) = (Forecast::of(&middles, view.stamp()), view.now.quantile(0.5)?);
    let miss = |value: f64| (value - forecast.expected).abs();
    let line = TEMPERATURES.into_iter().min_by(|a, b| miss(a.undo(now)).total_cmp(&miss(b.undo(now))))?;
    // A cold front leaps too, but to a reading that the season has had.
    let known = || middles.iter().map(|point| point.1);
    let is_leap = miss(now) > (5.0 * forecast.spread()).max(1.5 * forecast.worst())
        && miss(line.undo(now)) < (3.0 * forecast.spread()).max(1.0)
        && !(lowest(known())..=highest(known())).contains(&now);
    is_leap.then(|| {
        (
            line,
            format!(
                "the median leapt from about {} to {}, as between temperature scales",
                typical(forecast.expected),
                typical(now)
            ),
        )
    })
}

/// A flat price that has never moved has no level to wander.
pub fn one_price(view: &ColumnPair<'_>) -> Option<(Line, String)> {
    let price = |column: &Column| match column.numbers() {
        [only @ (_, 5..)] if only.0 > 0.0 => Some(only.0),
        _ => None,
    };
    let (old, new) = (price(&view.past.last()?.column)?, price(&view.now)?);
    let is_flat = view.past.len() >= 3 && view.past.iter().all(|seen| price(&seen.column) == Some(old));
    let evidence = format!("every row has {}, where every earlier one had {}", number(new), number(old));
    Some((Line::times(new / old), evidence)).filter(|found| is_flat && is_money(view.name) && found.0.is_change())
}

pub fn by_level(view: &ColumnPair<'_>) -> Option<(Line, String)> {
    let (now, series) = (level(&view.now)?, view.series(level));
    let levels: Vec<f64> = series.iter().map(|point| point.1).collect();
    if levels.len() * 2 <= view.recent().len() || (now - median(latest(&levels, 3))).abs() < 0.015 {
        return None;
    }
    let forecast = Forecast::of(&series, view.stamp());
    let errors: Vec<f64> = view.recent().iter().map(|seen| level_error(&seen.column)).collect();
    // Loads about the same things differ far less than samples would. A little less is luck.
    let steadiness = forecast.spread() / median(&errors).max(1e-9);
    let sampling = level_error(&view.now) * if view.is_young() { 1.5 } else { (3.0 * steadiness).min(1.0) };
    let noise = forecast.spread().max(sampling).max(0.003);
    let wanders = view.is_young()
        || deviation(&levels) > (2.5 * median(&errors)).min(2.0 * forecast.spread() + 0.01).max(0.01)
            && forecast.spread() > 0.0;
    // A forecast of a level that stands still can only add noise.
    let from_rest = now - median(&levels);
    let moved =
        if wanders || (now - forecast.expected).abs() < from_rest.abs() { now - forecast.expected } else { from_rest };
    // A count has busy days, and no tax to lose.
    let is_count = view.expected == ColumnType::Integer && Prices::of(&view.now).unit() == 1.0 && !is_money(view.name);
    let least = if view.is_young() {
        7_f64.ln()
    } else if wanders || is_count {
        1.5_f64.ln()
    } else {
        0.02
    };
    // Past a factor of ten, it is enough that no earlier load came near.
    let beyond = (now - highest(levels.iter().copied())).max(lowest(levels.iter().copied()) - now);
    let is_leap = moved.abs()
        > (if wanders && moved.abs() < 1.1 { 8.0 } else { 5.0 } * noise).max(1.4 * forecast.worst())
        || (beyond > 2.0 && moved.abs() > 3.5 * noise);
    if !is_leap || moved.abs() < least || beyond <= 0.0 {
        return None;
    }

    // A factor moves every quantile alike, and leaves signs and zeros as they were.
    let rounding = |size: f64| (0.5 * Prices::of(&view.now).unit() / size).min(0.7);
    let keeps_shape = (0..5).all(|at| {
        let usual: Vec<f64> = view
            .series(|column| Some(column.magnitudes.get(at)?.ln() - level(column)?))
            .into_iter()
            .map(|p| p.1)
            .collect();
        let allowed = (4.0 * deviation(&usual)).max(if view.is_young() { 0.7 } else { 0.02 }).max(0.08 * moved.abs())
            + rounding(view.now.magnitudes[at]);
        (view.now.magnitudes[at].ln() - now - median(&usual)).abs() <= allowed.min(0.6 * moved.abs())
    });
    let zeros = |column: &Column| Some(ratio(column.tally.numbers?.zero, column.tally.classes.filled()));
    let usual_zeros = median(&view.series(zeros).into_iter().map(|point| point.1).collect::<Vec<_>>());
    let non_zero = view.now.tally.classes.filled() - view.now.tally.numbers?.zero;
    let keeps_zeros = zeros(&view.now)? > usual_zeros - 0.25;
    let is_fine_grained =
        view.now.distinct >= 20 && view.now.numbers().iter().all(|n| n.0 == 0.0 || n.1 * 8 <= view.now.rows());
    // A level that wanders has moved by itself as well, and a vast leap needs no close fit to tell its unit.
    let error = noise.max(0.02).max(if wanders { 0.015 * moved.abs() } else { 0.0 });
    let unit = likeliest(units(view.name), moved, error + rounding(now.exp()) / 2.0);
    let is_vast = moved.abs() > 20_f64.ln() && !view.is_young();
    if !keeps_shape
        || !keeps_zeros
        || non_zero < 5
        || (usual_zeros > 0.8 && view.now.distinct < 5)
        || !(if wanders { unit.is_some() || is_vast } else { is_fine_grained || unit.is_some() && moved.abs() > 2.0 })
    {
        return None;
    }
    let evidence = format!(
        "every quantile moved by about that factor, and the typical value from {} to {}, give or take {}",
        typical((now - moved).exp()),
        typical(now.exp()),
        percent(noise)
    );
    Some((Line::times(unit.unwrap_or_else(|| tax_rate(moved.exp(), noise))), evidence))
}

/// The round rate of tax that a measured factor comes to, if its error leaves just one.
fn tax_rate(factor: f64, error: f64) -> f64 {
    let rates = [0.05, 0.1, 0.15, 0.2, 0.25].into_iter().flat_map(|rate| [1.0 + rate, 1.0 / (1.0 + rate)]);
    let nearest = rates.min_by(|a: &f64, b: &f64| (a / factor).ln().abs().total_cmp(&(b / factor).ln().abs()));
    nearest.filter(|rate| (rate / factor).ln().abs() < 1.5 * error).unwrap_or(rounded(factor, 3))
}
