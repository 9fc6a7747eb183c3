//! Another unit, or gross become net. A factor is only named on evidence, strongest first:
//! a witness, recurring values, round endings, the step between values, and last the level.

mod endings;
mod line;
mod partial;
mod recurrence;
mod units;

pub use line::Line;
use recurrence::{Prices, Recurrence};

use super::{
    observation::{level, level_error},
    pair::ColumnPair,
    segment,
    witness::testimonies,
};
use crate::{
    model::{Direction, Finding, Kind, Role},
    profile::Column,
    sketch::stats::{deviation, latest, median},
};

pub fn finding(view: &ColumnPair<'_>, line: Line, evidence: &str) -> Finding {
    let line = line.tidied();
    let finding = view.finding(Kind::ScaleChanged, format!("is now {}: {evidence}", line.spelled()));
    let direction = Direction::of(if line.factor == 1.0 { line.offset } else { line.factor - 1.0 });
    Finding { factor: Some(line.factor), offset: Some(line.offset), ..finding.going(direction) }
}

/// How much more ordinary the column is once `line` is undone; below zero if less.
pub fn support(view: &ColumnPair<'_>, line: Line) -> f64 {
    let old = Prices::pooled(&latest(&view.past, 7).iter().map(|seen| Prices::of(&seen.column)).collect::<Vec<_>>());
    let now = Prices::of(&view.now);
    let levels: Vec<f64> = view.series(level).into_iter().map(|point| point.1).collect();
    let moved = level(&view.now).map_or(0.0, |now| now - median(&levels));
    let noise = deviation(&levels).max(if view.is_young() { 0.1 + 1.5 * level_error(&view.now) } else { 0.02 });
    let by_level = (moved.abs() - (moved - line.factor.abs().ln()).abs()) / noise;
    4.0 * (now.likeness_under(&old, line) - now.likeness(&old)) + (by_level / 3.0).clamp(-2.0, 2.0)
}

/// Whether a column is more like `changed` than like `normal` in scale.
pub fn is_closer(now: &Column, changed: &Column, normal: &Column) -> Option<bool> {
    let prices = Prices::of(now);
    let (to_changed, to_normal) = (prices.likeness(&Prices::of(changed)), prices.likeness(&Prices::of(normal)));
    if (to_changed - to_normal).abs() > 0.1 {
        return Some(to_changed > to_normal);
    }
    let apart = |other: &Column| {
        Some((level(now)? - level(other)?).abs() + (now.mean()?.signum() - other.mean()?.signum()).abs())
    };
    Some(apart(changed)? < apart(normal)?)
}

/// The same key, or the same product, had another amount, and one rule gives all the new ones.
fn by_witness(view: &ColumnPair<'_>) -> Option<Finding> {
    let before = view.past.last()?.column.reading;
    testimonies(view, |_| true).into_iter().filter(|testimony| testimony.is_across_loads).find_map(|testimony| {
        let in_row = |(was, now): (&Option<&str>, &str)| {
            before.number((*was)?).zip(view.now.reading.number(now)).filter(|pair| pair.0 != 0.0)
        };
        let rows: Vec<Option<(f64, f64)>> = testimony.was.iter().zip(testimony.now.iter()).map(in_row).collect();
        let changed: Vec<(f64, f64)> = rows.iter().flatten().copied().filter(|pair| pair.0 != pair.1).collect();
        let distinct_old =
            || changed.iter().map(|pair| pair.0.to_bits()).collect::<std::collections::BTreeSet<_>>().len();
        let (line, fitting) = Line::through(&changed, 0.52 * Prices::of(&view.now).unit())?;
        // Small whole numbers that each grew by one fit many a line.
        let is_exact = (line.factor - 1.0).abs() > 0.002
            && distinct_old() >= 2
            && changed.iter().any(|pair| (pair.0 - pair.1).abs() > 3.0 || pair.1.fract() != 0.0);
        let found = finding(
            view,
            line,
            &format!("{} is known from before agree", testimony.rows_whose(fitting, changed.len())),
        );
        if fitting * 10 < changed.len() * 9 || !is_exact {
            return None;
        } else if changed.len() * 10 >= rows.iter().flatten().count() * 8 {
            // It may be the witness that was rescaled, onto values that it had before.
            return (testimony.is_key || support(view, line) > 0.0).then_some(found);
        }
        let affected: Vec<bool> = rows.iter().map(|row| row.is_some_and(|pair| pair.0 != pair.1)).collect();
        segment::confining(view, &affected)
            .filter(|found| found.1 >= 0.5 && distinct_old() >= 3)
            .map(|(segment, _)| segment::within(found, segment))
    })
}

pub fn detect(view: &ColumnPair<'_>) -> Option<Finding> {
    if view.role != Role::Measure
        || !view.expected.is_numeric()
        || !view.now.column_type().is_numeric()
        || view.now.withheld.is_some()
    {
        return None;
    }
    let named = |(line, evidence): (Line, String)| finding(view, line, &evidence);
    if let Some(found) = by_witness(view).or_else(|| {
        [units::sign_flip, units::temperature, units::one_price].iter().find_map(|find| find(view)).map(named)
    }) {
        return Some(found);
    }
    let by_level = || units::by_level(view).filter(|_| !view.is_borrowed());
    // Readings recur because they fill their range, so some line always brings yesterday's back.
    if units::is_temperature(view.name) {
        return units::by_step(view).or_else(by_level).map(named);
    }
    let whole = match recurrence::detect(view) {
        Recurrence::Rescaled(line, evidence, segment) => {
            Some(segment.into_iter().fold(named((line, evidence)), segment::within))
        }
        Recurrence::AsUsual => by_level().filter(|_| recurrence::is_smooth(view)).map(named),
        Recurrence::Silent => units::by_step(view).or_else(|| endings::detect(view)).or_else(by_level).map(named),
    };
    whole.or_else(|| partial::detect(view))
}
