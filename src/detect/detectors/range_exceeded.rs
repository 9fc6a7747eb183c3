//! Catches numbers far outside all that a measure has held, and the first negative ones.
//! Misfires on one real outlier, so it only logs unless many rows are very far out.

use serde::{Deserialize, Serialize};

use crate::{
    detect::{Case, ColumnPair, Describe, Detector, Proposal, Signal, pair::FLAG_VALUES},
    model::{Claim, Direction, Figure, Kind, Role, Sentence, Severity, wording::count},
    profile::QUANTILE_STEPS,
    sketch::stats::{highest, lowest, median, ratio},
};

/// A column whose whole range is this many times that of one load has heavy tails.
const HEAVY_TAIL_FACTOR: f64 = 2.0;
/// A column that is nearly constant may still move by this share of its size.
const LEAST_WIDTH: f64 = 0.1;
/// A young or heavy-tailed column has not shown its extremes, and gets this many times the room.
const UNSURE_WIDTHS: f64 = 3.0;
/// A value this many times the allowed room outside the range is no ordinary outlier.
const FAR_OUT_WIDTHS: f64 = 5.0;
/// Fewer cells than this, however far out, are slips of data entry.
const FEWEST_FAR_OUT_CELLS: u64 = 5;
/// So is a smaller share of the cells.
const LEAST_FAR_OUT_SHARE: f64 = 0.02;

pub struct RangeExceeded;

/// `min` and `max` are those of the earlier loads.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    extreme: Figure,
    cells: u64,
    filled: u64,
    min: Figure,
    max: Figure,
}

impl Detector<ColumnPair<'_>> for RangeExceeded {
    fn propose(&self, column: &ColumnPair<'_>) -> Proposal {
        Proposal::of(detect(column))
    }

    /// Of a new level and a new range the graver is told, and the level if they are equally grave.
    fn explains(&self, cause: &Signal, other: &Signal, _: &Case<'_, ColumnPair<'_>>) -> bool {
        other.kind() == Kind::LevelShifted && cause.severity > other.severity
    }

    /// A move is only worth saying where nothing names its cause.
    fn is_symptom_of(&self, _: &Signal, _: &Signal, _: &ColumnPair<'_>) -> bool {
        true
    }
}

fn detect(column: &ColumnPair<'_>) -> Option<Signal> {
    if column.role != Role::Measure || column.is_borrowed() {
        return None;
    }
    let (now, last) = (column.now.tally.numbers?, &column.past.last()?.column);
    let ranges: Vec<_> = column.past.iter().filter_map(|past| past.column.tally.numbers).collect();
    let min = lowest(ranges.iter().map(|range| range.min).chain(column.learned.and_then(|learned| learned.min)));
    let max = highest(ranges.iter().map(|range| range.max).chain(column.learned.and_then(|learned| learned.max)));
    // Extremes that already differ a lot from load to load will do so again.
    let usual_width = median(&ranges.iter().map(|range| range.max - range.min).collect::<Vec<_>>());
    let is_unsure = column.is_young() || max - min > HEAVY_TAIL_FACTOR * usual_width;
    let room = (max - min).max(LEAST_WIDTH * max.abs()) * if is_unsure { UNSURE_WIDTHS } else { 1.0 };
    let small_size = last.magnitudes.first().copied().unwrap_or(0.0);
    let turned_negative = min >= 0.0 && now.min < -small_size && !column.is_young();
    let limits = |room: f64| (if turned_negative { 0.0 } else { min - room }, max + room);
    let (floor, ceiling) = limits(room);
    if ranges.is_empty() || room == 0.0 || (now.min >= floor && now.max <= ceiling) {
        return None;
    }
    let cells = cells_outside(column, (floor, ceiling));
    let far_out = cells_outside(column, limits(FAR_OUT_WIDTHS * room));
    let is_extreme = far_out >= FEWEST_FAR_OUT_CELLS
        && ratio(far_out, column.filled()) >= LEAST_FAR_OUT_SHARE
        && last.distinct > FLAG_VALUES
        && !column.is_young();
    let (extreme, direction) = if now.max > ceiling { (now.max, Direction::Up) } else { (now.min, Direction::Down) };
    let evidence =
        Evidence { extreme: Figure(extreme), cells, filled: column.filled(), min: Figure(min), max: Figure(max) };
    Some(
        column
            .signal(Claim::RangeExceeded { direction }, evidence)
            .on_rows(cells)
            .raised_if(is_extreme, Severity::Warn),
    )
}

/// The count is exact where all values are kept, and otherwise estimated from the quantiles.
fn cells_outside(column: &ColumnPair<'_>, (floor, ceiling): (f64, f64)) -> u64 {
    let is_outside = |number: f64| number < floor || number > ceiling;
    let kept: u64 = column.now.numbers().iter().filter(|kept| is_outside(kept.0)).map(|kept| kept.1).sum();
    let steps = column.now.quantiles.iter().filter(|&&quantile| is_outside(quantile)).count().saturating_sub(1) as u64;
    if column.now.complete { kept } else { kept.max(steps * column.filled() / QUANTILE_STEPS as u64).max(1) }
}

impl Describe for Evidence {
    fn word(&self, _: &Signal) -> Sentence {
        let Self { extreme, cells, filled, min, max } = self;
        Sentence::new(format!("values reach {extreme}, on {} of {} rows", count(*cells), count(*filled)))
            .and(format!("earlier loads lay between {min} and {max}"))
    }
}

#[cfg(test)]
mod tests;
