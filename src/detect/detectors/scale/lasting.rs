//! A tax or a fee on amounts whose level no single load knows well enough. The latest loads are weighed as one.

use super::{
    Evidence, Fit, Line, Prices,
    leap::is_fine_grained,
    recent_levels,
    units::{factor_of, known_factor, tax_rate, typical},
};
use crate::{
    detect::{
        AnyEvidence, ColumnPair, OpenClaim, Support,
        level::{level, level_error},
    },
    model::Share,
    reference::is_money,
    sketch::stats::{deviation, mean, median, t_tail},
};

/// A move that began more loads ago than this is part of the history.
const MOST_LOADS: usize = 14;
/// It takes this many earlier loads to show that a level is at rest.
const FEWEST_LOADS_BEFORE: usize = 14;
/// A level at rest varies by about one sampling error. By more, it moves by itself. By less, the loads are no samples.
const RESTING_ERRORS: std::ops::Range<f64> = 0.55..1.3;
/// Even a level at rest follows the seasons by this much, as a logarithm, which more loads do not average out.
const SEASONAL_DRIFT: f64 = 0.015;
/// A smaller move is more likely another mix of rows than a tax.
const LEAST_MOVE: f64 = 0.05;
/// A load that is this many standard errors from the changed level, on the side of the old one, ends the change.
const ENDING_ERRORS: f64 = 3.0;

/// The change is over once a load is clearly not at the level that it brought.
pub fn still_holds(open: &OpenClaim<'_>, column: &ColumnPair<'_>) -> Support {
    let (AnyEvidence::Scale(Evidence::LastingLevel { was, is, .. }), Some(now)) = (open.evidence, level(&column.now))
    else {
        return Support::CannotTell;
    };
    let back = (is.0.ln() - now) * (is.0 - was.0).signum();
    (back < ENDING_ERRORS * level_error(&column.now)).into()
}

pub fn detect(column: &ColumnPair<'_>) -> Option<Fit> {
    if column.load.mode().repeats_rows() && !column.is_new_rows {
        return None;
    }
    let mut levels = recent_levels(column);
    let most = MOST_LOADS.min((levels.len() + 1).checked_sub(FEWEST_LOADS_BEFORE)?);
    levels.push(level(&column.now)?);
    let error = mean(&column.recent().iter().map(|past| level_error(&past.column).powi(2)).collect::<Vec<_>>()).sqrt();
    let since = |loads: usize| {
        let (before, lately) = levels.split_at(levels.len() - loads);
        let (was, moved) = (mean(before), mean(lately) - mean(before));
        let noise = deviation(before).max(error) * (1.0 / loads as f64 + 1.0 / before.len() as f64).sqrt();
        // One odd day is no move, so most loads must show it, and this one too.
        let shows_it = |level: f64| (level - was) / moved * 2.0 > 1.0;
        let is_move =
            moved.abs() >= LEAST_MOVE && shows_it(median(lately)) && shows_it(lately[loads - 1]) && shows_it(lately[0]);
        let chance = 2.0 * t_tail(moved.abs() / noise.hypot(SEASONAL_DRIFT), before.len() as f64) * most as f64;
        (is_move && RESTING_ERRORS.contains(&(deviation(before) / error))).then_some((chance, loads, was, moved, noise))
    };
    let (chance, loads, was, moved, noise) = (2..=most).filter_map(since).min_by(|a, b| a.0.total_cmp(&b.0))?;
    let is_amount = (Prices::of(&column.now).unit() < 1.0 || is_money(column.name))
        && column
            .recent()
            .iter()
            .all(|past| past.column.distinct * 2 > past.column.rows() || is_fine_grained(&past.column));
    let is_unit = known_factor(column.name, moved, noise).is_some();
    let factor = if is_unit { factor_of(column.name, moved, noise) } else { tax_rate(moved, noise) };
    let evidence = Evidence::LastingLevel {
        was: typical(was.exp()),
        is: typical((was + moved).exp()),
        loads,
        noise: Share::new(noise),
    };
    is_amount.then_some(Fit { line: Line::times(factor), evidence, chance })
}
