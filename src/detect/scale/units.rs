//! A factor from the ratio of quantiles, for values that do not recur. A level that wanders by
//! itself is only given a known unit, and only for a leap.

use super::{Line, recurrence::Prices};
use crate::{
    detect::{
        likeness::between_quantiles,
        observation::{level, level_error},
        odds::Forecast,
        view::View,
    },
    model::wording::{name_words, number, rounded},
    profile::Column,
    sketch::stats::{deviation, highest, latest, lowest, median, ratio},
};

const COMMON_UNITS: [f64; 7] = [10.0, 60.0, 100.0, 1e3, 3600.0, 1e6, 1.609_344];
/// Days, weeks, dozens, knots, pounds, feet, inches, km/h, gallons, ounces and larger powers.
const OTHER_UNITS: [f64; 17] = [
    24.0, 1440.0, 86_400.0, 7.0, 12.0, 1.852, 2.204_623, 3.280_84, 2.54, 25.4, 3.6, 3.785_412, 28.349_52, 1609.344,
    1e4, 1e5, 1e9,
];
const TEMPERATURES: [Line; 4] = [
    Line { factor: 1.8, offset: 32.0 },
    Line { factor: 1.0 / 1.8, offset: -32.0 / 1.8 },
    Line { factor: 1.0, offset: 273.15 },
    Line { factor: 1.0, offset: -273.15 },
];

fn typical(value: f64) -> String {
    number(rounded(value, 3))
}

/// The known unit nearest to a logarithm, if it is within what `error` allows.
fn known_unit(moved: f64, error: f64) -> Option<f64> {
    let units = COMMON_UNITS.iter().map(|&unit| (unit, 0.0)).chain(OTHER_UNITS.iter().map(|&unit| (unit, 2.0)));
    let scored = units.map(|(unit, rarity)| (unit, ((moved.abs() - unit.ln()) / error).abs(), rarity));
    let (unit, ..) = scored
        .filter(|unit| unit.1 <= 3.5)
        .min_by(|a, b| (a.1 * a.1 / 2.0 + a.2).total_cmp(&(b.1 * b.1 / 2.0 + b.2)))?;
    Some(unit.powf(moved.signum()))
}

/// The largest step that all values are multiples of.
fn step(column: &Column) -> Option<f64> {
    let prices = Some(Prices::of(column)).filter(|prices| prices.0.len() >= 6)?;
    let unit = prices.unit();
    let divisor = |mut a: u64, mut b: u64| {
        while b > 0 {
            (a, b) = (b, a % b);
        }
        a
    };
    Some(prices.0.iter().map(|price| (price.0 / unit).round() as u64).fold(0, divisor) as f64 * unit)
}

/// Whole days that became hours are all multiples of 24, however much the level varies.
pub fn by_step(view: &View<'_>) -> Option<(Line, String)> {
    let (now, before) = (step(&view.now)?, step(&view.past.last()?.column)?);
    if now < 1.5 * before {
        return None;
    }
    let steps: Vec<f64> = latest(&view.past, 7).iter().filter_map(|seen| step(&seen.column)).collect();
    let (before, levels) = (median(&steps), view.series(level).into_iter().map(|point| point.1).collect::<Vec<_>>());
    let (factor, moved) = (now / before, level(&view.now)? - median(latest(&levels, 7)));
    let fits_level = (moved - factor.ln()).abs() < (0.4 * factor.ln()).min(4.0 * deviation(&levels) + 0.7);
    let evidence = format!("every value is a multiple of {}, where the step was {}", number(now), number(before));
    (factor >= 4.0 && now > 2.0 * highest(steps) && fits_level).then_some((Line::times(factor), evidence))
}

pub fn sign_flip(view: &View<'_>) -> Option<(Line, String)> {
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

pub fn temperature(view: &View<'_>) -> Option<(Line, String)> {
    let is_named = name_words(view.name)
        .iter()
        .any(|word| word.starts_with("temp") || word.starts_with("dew") || word == "tmax" || word == "tmin");
    let middles = Some(view.series(|column| column.quantile(0.5))).filter(|_| is_named && !view.is_young())?;
    let (forecast, now) = (Forecast::of(&middles, view.stamp()), view.now.quantile(0.5)?);
    let miss = |value: f64| (value - forecast.expected).abs();
    let line = TEMPERATURES.into_iter().min_by(|a, b| miss(a.undo(now)).total_cmp(&miss(b.undo(now))))?;
    let is_leap = miss(now) > (5.0 * forecast.spread()).max(1.5 * forecast.worst())
        && miss(line.undo(now)) < (3.0 * forecast.spread()).max(1.0);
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

pub fn by_level(view: &View<'_>) -> Option<(Line, String)> {
    let (now, series) = (level(&view.now)?, view.series(level));
    let levels: Vec<f64> = series.iter().map(|point| point.1).collect();
    if levels.is_empty() || (now - median(latest(&levels, 3))).abs() < 0.015 {
        return None;
    }
    let forecast = Forecast::of(&series, view.stamp());
    let moved = now - forecast.expected;
    let errors: Vec<f64> = view.recent().iter().map(|seen| level_error(&seen.column)).collect();
    // Loads about the same things differ less than samples would.
    let sampling = level_error(&view.now)
        * if view.is_young() { 1.5 } else { (forecast.spread() / median(&errors).max(1e-9)).min(1.0) };
    let noise = forecast.spread().max(sampling).max(0.003);
    let wanders = view.is_young()
        || deviation(&levels) > (2.5 * median(&errors)).min(2.0 * forecast.spread() + 0.01).max(0.01)
            && forecast.spread() > 0.0;
    let least = if view.is_young() {
        7_f64.ln()
    } else if wanders {
        1.5_f64.ln()
    } else {
        0.02
    };
    // Past a factor of ten, it is enough that no earlier load came near.
    let beyond = (now - highest(levels.iter().copied())).max(lowest(levels.iter().copied()) - now);
    let is_leap =
        moved.abs() > (5.0 * noise).max(1.4 * forecast.worst()) || (beyond > 2.0 && moved.abs() > 3.5 * noise);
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
        let allowed =
            (4.0 * deviation(&usual)).max(if view.is_young() { 0.7 } else { 0.02 }) + rounding(view.now.magnitudes[at]);
        (view.now.magnitudes[at].ln() - now - median(&usual)).abs() <= allowed.min(0.6 * moved.abs())
    });
    let zeros = |column: &Column| Some(ratio(column.tally.numbers?.zero, column.tally.classes.filled()));
    let usual_zeros = median(&view.series(zeros).into_iter().map(|point| point.1).collect::<Vec<_>>());
    let non_zero = view.now.tally.classes.filled() - view.now.tally.numbers?.zero;
    let keeps_zeros = zeros(&view.now)? > usual_zeros - 0.25;
    let is_fine_grained =
        view.now.distinct >= 20 && view.now.numbers().iter().all(|n| n.0 == 0.0 || n.1 * 8 <= view.now.rows());
    let unit = known_unit(moved, noise.max(0.02) + rounding(now.exp()) / 2.0);
    let is_vast = moved.abs() > 20_f64.ln() && !view.is_young();
    if !keeps_shape
        || !keeps_zeros
        || non_zero < 5
        || !(if wanders { unit.is_some() || is_vast } else { is_fine_grained || unit.is_some() && moved.abs() > 2.0 })
    {
        return None;
    }
    let evidence = format!(
        "every quantile moved by that factor, and the typical value from {} to {}",
        typical(forecast.expected.exp()),
        typical(now.exp())
    );
    Some((Line::times(unit.unwrap_or_else(|| tax_rate(moved.exp(), noise))), evidence))
}

/// The round rate of tax that a measured factor comes to, if its error leaves just one.
fn tax_rate(factor: f64, error: f64) -> f64 {
    let rates = [0.05, 0.1, 0.15, 0.2, 0.25].into_iter().flat_map(|rate| [1.0 + rate, 1.0 / (1.0 + rate)]);
    let nearest = rates.min_by(|a: &f64, b: &f64| (a / factor).ln().abs().total_cmp(&(b / factor).ln().abs()));
    nearest.filter(|rate| (rate / factor).ln().abs() < 1.5 * error).unwrap_or(rounded(factor, 3))
}
