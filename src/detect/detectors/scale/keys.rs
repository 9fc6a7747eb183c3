//! A factor in a register whose figures move anyway: every key's figure moved alike, and further than they ever do.

use super::{
    BUSY_DAY_FACTOR, Evidence, Fit, Line,
    units::{factor_of, known_factor, tax_rate},
};
use crate::{
    detect::{ColumnPair, pair::YOUNG},
    model::{Mode, Share},
    sketch::stats::{highest, mean, median, spread, t_tail},
};

/// Fewer keys than this may move alike by chance.
const FEWEST_KEYS: usize = 10;
/// A smaller move than this, as a logarithm, is within what prices do overnight.
const LEAST_MOVE: f64 = 0.04;
/// Under a factor the keys' moves differ by less than this part of the move itself.
const ALIKE_SPREAD: f64 = 0.1;
/// A market may well pass its worst day so far, so the move must be this many times as large.
const MOVE_OVER_WORST: f64 = 5.0;
/// Figures that have never moved together are given this much noise.
const LEAST_NOISE: f64 = 0.002;

/// The fit, and whether it is too large to be a move of the market.
pub fn detect(column: &ColumnPair<'_>) -> Option<(Fit, bool)> {
    let load = column.load;
    if load.mode() != Mode::Register || load.export.key.is_empty() || column.is_narrowed() || column.past.len() < YOUNG
    {
        return None;
    }
    let now = load.step_from(column.past.last()?.load)?.moves(column.original_name);
    let moved = median(&now);
    if now.len() < FEWEST_KEYS || moved.abs() < LEAST_MOVE || spread(&now) > ALIKE_SPREAD * moved.abs() {
        return None;
    }
    let steps = column.recent().iter().skip(1).filter_map(|past| load.step_to(past.load));
    let usual: Vec<f64> = steps.map(|step| median(&step.moves(column.original_name)).abs()).collect();
    let (worst, noise) = (
        highest(usual.iter().copied()),
        mean(&usual.iter().map(|size| size * size).collect::<Vec<_>>()).sqrt().max(LEAST_NOISE),
    );
    let is_unit = known_factor(column.name, moved, noise).is_some();
    let line = Line::times(if is_unit { factor_of(column.name, moved, noise) } else { tax_rate(moved, noise) });
    let evidence = Evidence::Keys { rows: now.len() as u64, usual: Share::new(worst.exp_m1()) };
    let fit = Fit { line, evidence, chance: 2.0 * t_tail(moved.abs() / noise, usual.len().max(1) as f64) };
    (moved.abs() > MOVE_OVER_WORST * worst).then_some((fit, moved.abs() > BUSY_DAY_FACTOR.ln()))
}
