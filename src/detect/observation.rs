//! Moves with no cause to name: of a level, of a range, of the mix of codes. They only log,
//! unless they are far beyond anything that the history has seen.

use super::{likeness::between_values, odds::Forecast, pair::ColumnPair};
use crate::{
    model::{
        Direction, Finding, Kind, Role, Severity,
        wording::{count, number, percent, value},
    },
    profile::Column,
    sketch::stats::{deviation, highest, latest, lowest, mean, median, ratio},
};

/// The logarithm of a column's typical size, leaving out zeros and both tails.
pub fn level(column: &Column) -> Option<f64> {
    let middle = column.magnitudes.get(1..4)?;
    Some(mean(&middle.iter().map(|size| size.ln()).collect::<Vec<_>>()))
}

/// The sampling error of `level`.
pub fn level_error(column: &Column) -> f64 {
    let width =
        column.magnitudes.last().zip(column.magnitudes.first()).map_or(0.0, |(high, low)| (high / low).ln() / 2.56);
    let zeros = column.tally.numbers.map_or(0, |numbers| numbers.zero);
    1.1 * width / (column.tally.classes.filled().saturating_sub(zeros).max(1) as f64).sqrt()
}

fn level_shifted(view: &ColumnPair<'_>) -> Option<Finding> {
    let (now, series) = (level(&view.now)?, view.series(level));
    let levels: Vec<f64> = series.iter().map(|point| point.1).collect();
    let finding = |from: f64, how: &str| {
        let (was, is) = (
            number(crate::model::wording::rounded(from.exp(), 3)),
            number(crate::model::wording::rounded(now.exp(), 3)),
        );
        view.finding(Kind::LevelShifted, format!("the typical value {how} from {was} to {is}"))
            .going(Direction::of(now - from))
    };
    let beyond = (now - highest(levels.iter().copied())).max(lowest(levels.iter().copied()) - now);
    if beyond > 0.1 && !series.is_empty() {
        let forecast = Forecast::of(&series, view.stamp());
        let noise = forecast.spread().max(level_error(&view.now) * 1.5).max(if view.is_young() { 0.1 } else { 0.01 });
        let score = (now - forecast.expected).abs() / noise;
        if score > 6.0 && (now - forecast.expected).abs() > 2.0 * forecast.worst() {
            // Values around zero, such as delays, have no size of their own: one event multiplies them.
            let is_sized = view.past.last().and_then(|seen| seen.column.quantile(0.25)).is_some_and(|low| low > 0.0);
            let is_extreme = is_sized && score > 12.0 && beyond > 3_f64.ln() && view.filled() >= 20 && !view.is_young();
            return Some(finding(forecast.expected, "went").raised_if(is_extreme, Severity::Warn));
        }
    }
    // The history follows a slow creep, so that is held against the baseline.
    let approved: Vec<f64> =
        view.past.iter().filter(|seen| seen.load.approved).filter_map(|seen| level(&seen.column)).collect();
    let crept = |level: f64| (level - median(&approved)).abs() > (6.0 * deviation(&approved)).max(1.2_f64.ln());
    let is_reviewed = view
        .load
        .reference
        .dismissed
        .iter()
        .any(|m| m.finding.kind == Kind::LevelShifted && m.original_names == [view.original_name]);
    (approved.len() >= 7 && crept(median(latest(&levels, 7))) && !is_reviewed)
        .then(|| finding(median(&approved), "has crept, since the baseline,"))
}

fn range_exceeded(view: &ColumnPair<'_>) -> Option<Finding> {
    let now = view.now.tally.numbers?;
    let ranges: Vec<_> = view.past.iter().filter_map(|seen| seen.column.tally.numbers).collect();
    let min = lowest(ranges.iter().map(|range| range.min).chain(view.learned.and_then(|learned| learned.min)));
    let max = highest(ranges.iter().map(|range| range.max).chain(view.learned.and_then(|learned| learned.max)));
    // Extremes that already differ a lot from load to load will do so again.
    let is_heavy_tailed =
        max - min > 2.0 * median(&ranges.iter().map(|range| range.max - range.min).collect::<Vec<_>>());
    let width = (max - min).max(0.1 * max.abs()) * if view.is_young() || is_heavy_tailed { 3.0 } else { 1.0 };
    let typical = view.past.last()?.column.magnitudes.first().copied().unwrap_or(0.0);
    let turned_negative = min >= 0.0 && now.min < -typical && !view.is_young();
    let (floor, ceiling) = (if turned_negative { 0.0 } else { min - width }, max + width);
    if ranges.is_empty() || width == 0.0 || (now.min >= floor && now.max <= ceiling) {
        return None;
    }
    let outside = |floor: f64, ceiling: f64| {
        let kept: u64 = view.now.numbers().iter().filter(|n| n.0 < floor || n.0 > ceiling).map(|n| n.1).sum();
        let by_quantiles =
            view.now.quantiles.iter().filter(|&&q| q < floor || q > ceiling).count().saturating_sub(1) as u64;
        if view.now.complete { kept } else { kept.max(by_quantiles * view.filled() / 40).max(1) }
    };
    let (cells, far_out) =
        (outside(floor, ceiling), outside(if turned_negative { 0.0 } else { min - 5.0 * width }, max + 5.0 * width));
    let (extreme, direction) = if now.max > ceiling { (now.max, Direction::Up) } else { (now.min, Direction::Down) };
    let message = format!(
        "values reach {}, on {} of {} rows; earlier loads lay between {} and {}",
        number(extreme),
        count(cells),
        count(view.filled()),
        number(min),
        number(max)
    );
    let is_extreme = far_out >= 5
        && ratio(far_out, view.filled()) >= 0.02
        && view.past.last().is_some_and(|seen| seen.column.distinct > 2);
    Some(
        view.finding(Kind::RangeExceeded, message)
            .going(direction)
            .on_rows(cells)
            .raised_if(is_extreme && !view.is_young(), Severity::Warn),
    )
}

fn shares_shifted(view: &ColumnPair<'_>) -> Option<Finding> {
    let loads: Vec<&Column> =
        view.recent().iter().map(|s| s.column.as_ref()).filter(|c| c.complete && !c.values.is_empty()).collect();
    let moved = between_values(&view.now.values, &loads.last()?.values);
    let sampling = (view.now.values.len() as f64 / view.filled().min(loads.last()?.rows()).max(1) as f64).sqrt();
    if moved < 0.1 + 1.5 * sampling || !view.now.complete {
        return None;
    }
    let nearest = lowest(loads.iter().map(|load| between_values(&view.now.values, &load.values)));
    let usual = highest(loads.windows(2).map(|pair| between_values(&pair[0].values, &pair[1].values)))
        .max(if view.is_young() { 0.15 } else { 0.0 });
    if nearest < 1.5 * usual + sampling {
        return None;
    }
    let last = &loads.last()?.values;
    let shares = view
        .now
        .values
        .beside(last)
        .map(|(text, now, then)| (text, ratio(now, view.now.values.total()), ratio(then, last.total())));
    let (text, now, then) = shares.max_by(|a, b| (a.1 - a.2).abs().total_cmp(&(b.1 - b.2).abs()))?;
    let message = format!(
        "the mix moved by {}: {} went from {} to {} of rows",
        percent(moved),
        value(text),
        percent(then),
        percent(now)
    );
    let is_extreme =
        nearest >= 0.4 && nearest > 5.0 * usual && !view.is_young() && last.len() > 1 && view.now.values.len() > 1;
    Some(view.finding(Kind::SharesShifted, message).raised_if(is_extreme, Severity::Warn))
}

pub fn detect(view: &ColumnPair<'_>) -> Option<Finding> {
    match view.role {
        _ if view.is_borrowed() => None,
        Role::Measure => {
            let found = [level_shifted(view), range_exceeded(view)].into_iter().flatten();
            found.rev().max_by_key(|finding| finding.severity)
        }
        Role::Code => shares_shifted(view),
        _ => None,
    }
}
