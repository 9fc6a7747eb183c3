//! Catches another unit, or gross become net. Misfires on a real change of all prices by one factor.
//!
//! A factor is only named on evidence, strongest first:
//! a witness, recurring values, round endings, the step between values, and last the level.
//!
//! A column's *level* is the logarithm of its typical size, so a factor adds to it, and a small
//! difference of levels is a relative one: 0.02 is 2%.

mod currencies;
mod endings;
mod evidence;
mod keys;
mod lasting;
mod leap;
mod line;
mod partial;
mod prices;
mod recurrence;
mod repricing;
mod search;
mod signs;
mod units;

use std::collections::BTreeSet;

pub use evidence::{Evidence, headline};
pub use line::Line;
use prices::Prices;
use recurrence::Recurrence;
pub use repricing::is_round_price;

use crate::{
    detect::{
        AnyEvidence, Case, ColumnPair, Detector, OpenClaim, Proposal, Segment, Signal, Support,
        level::{level, level_error},
        segment,
        witness::{Testimony, testimonies},
    },
    model::{Claim, Direction, Figure, Kind, Role},
    profile::Column,
    reference::{Fraction, days::WEEK},
    sketch::stats::{deviation, latest, median},
};

/// Money is rounded to this, so fees and round endings are counted in it.
pub const CENT: f64 = 0.01;
/// Values with one decimal place are usually readings, though a short list of them may be prices.
const TENTH: f64 = 0.1;
/// Rounding moves a value by half a unit of its last place, and a fitted factor adds a little to that.
const ROUNDING: f64 = 0.52;
/// A factor closer to one than this is rounding or daily drift, and no unit or tax.
const LEAST_FACTOR_CHANGE: f64 = 0.002;
/// Some line goes through any two values, so it takes this many to test one that may have an offset.
const FEWEST_POINTS: usize = 3;
/// A change on less than this share of a segment's rows is about some items in it, and not about the segment.
const AFFECTED_SEGMENT_SHARE: f64 = 0.5;
/// However steady a level has been, it is taken to be this uncertain, so that a tiny spread proves nothing.
const LEAST_LEVEL_ERROR: f64 = 0.02;
/// A young history cannot show that loads differ by more than sampling, so that error is widened by this factor.
const YOUNG_ERROR_FACTOR: f64 = 1.5;
/// A young history has not shown how much the level moves from day to day, so this much is assumed.
const YOUNG_LEVEL_NOISE: f64 = 0.1;
/// A busy day may raise a level by less than this factor with no change of unit.
const BUSY_DAY_FACTOR: f64 = 1.5;

/// Values that recur exactly say more than the level does, so their support is multiplied by this.
const RECURRENCE_WEIGHT: f64 = 4.0;
/// Levels wander, so it takes this many standard deviations of one to make a point of support.
const DEVIATIONS_PER_POINT: f64 = 3.0;
/// The level gives no more points than this, so that it cannot outweigh values that all recur.
const MOST_LEVEL_SUPPORT: f64 = 2.0;
/// Two likenesses that differ by no more than this may do so by sampling, and then the level decides.
const CLEAR_LIKENESS_GAP: f64 = 0.1;

/// One price that changed fits some factor, so a witness must see this many change alike.
const FEWEST_WITNESSED_VALUES: usize = 2;
/// Among many segments, two prices may change alike by luck, so a claim about one needs this many.
const FEWEST_WITNESSED_IN_SEGMENT: usize = 3;
/// Whole numbers that moved by no more than this may be counters, and those fit many a line.
const COUNTER_STEP: f64 = 3.0;
/// Some amounts change for reasons of their own, so the line need only fit this share of the changed rows.
pub const FITTING_ROWS: Fraction = Fraction(9, 10);
/// When this share of the known rows changed, the change is the whole column's and no segment is sought.
const WHOLE_COLUMN_ROWS: Fraction = Fraction(8, 10);
/// Two columns were rescaled together if their factors differ by less than this, which fitting alone can cause.
const SAME_FACTOR_TOLERANCE: f64 = 0.005;

/// A line that one of the methods has found.
struct Fit {
    line: Line,
    evidence: Evidence,
    /// The chance that an ordinary load fits some line as well.
    chance: f64,
}

pub struct Scale;

impl Detector<ColumnPair<'_>> for Scale {
    fn propose(&self, column: &ColumnPair<'_>) -> Proposal {
        Proposal::sweeping(detect(column))
    }

    /// Every value is another, and may have gained decimals, but none becomes null or stops parsing.
    fn explains(&self, _: &Signal, other: &Signal, _: &Case<'_, ColumnPair<'_>>) -> bool {
        !matches!(other.kind(), Kind::Unparseable | Kind::NullRate)
    }

    fn still_holds(&self, open: &OpenClaim<'_>, column: &ColumnPair<'_>) -> Support {
        if open.claim.kind() != Kind::ScaleChanged {
            return Support::No;
        }
        // What took several loads to see, one load cannot take back.
        if matches!(open.evidence, AnyEvidence::Scale(Evidence::LastingLevel { .. })) {
            return lasting::still_holds(open, column);
        }
        open.changed_and_normal(column).and_then(|(changed, normal)| is_closer(&column.now, changed, normal)).into()
    }

    fn folds(&self) -> Option<Kind> {
        Some(Kind::ScaleChanged)
    }

    fn has_same_cause(&self, (a, _): (&Signal, &ColumnPair<'_>), (b, _): (&Signal, &ColumnPair<'_>)) -> bool {
        let factors = a.claim.fields().factor.zip(b.claim.fields().factor);
        factors.is_some_and(|(a, b)| (a / b - 1.0).abs() < SAME_FACTOR_TOLERANCE)
    }
}

pub fn signal(column: &ColumnPair<'_>, line: Line, evidence: impl Into<AnyEvidence>) -> Signal {
    let Line { factor, offset } = line.tidied();
    let direction = Direction::of(if factor == 1.0 { offset } else { factor - 1.0 });
    column.signal(Claim::ScaleChanged { factor: Figure(factor), offset: Figure(offset), direction }, evidence)
}

/// The level of each recent load, oldest first.
fn recent_levels(column: &ColumnPair<'_>) -> Vec<f64> {
    column.series(level).into_iter().map(|point| point.1).collect()
}

/// How much more ordinary the column is once `line` is undone; below zero if less.
pub fn support(column: &ColumnPair<'_>, line: Line) -> f64 {
    let loads: Vec<Prices> = latest(&column.past, WEEK).iter().map(|past| Prices::of(&past.column)).collect();
    let (old, now) = (Prices::pooled(&loads), Prices::of(&column.now));
    let levels = recent_levels(column);
    let moved = level(&column.now).map_or(0.0, |now| now - median(&levels));
    let least_noise = if column.is_young() {
        YOUNG_LEVEL_NOISE + YOUNG_ERROR_FACTOR * level_error(&column.now)
    } else {
        LEAST_LEVEL_ERROR
    };
    let noise = deviation(&levels).max(least_noise);
    let by_level = (moved.abs() - (moved - line.factor.abs().ln()).abs()) / noise;
    RECURRENCE_WEIGHT * (now.likeness_under(&old, line) - now.likeness(&old))
        + (by_level / DEVIATIONS_PER_POINT).clamp(-MOST_LEVEL_SUPPORT, MOST_LEVEL_SUPPORT)
}

/// Whether a column is more like `changed` than like `normal` in scale.
fn is_closer(now: &Column, changed: &Column, normal: &Column) -> Option<bool> {
    let prices = Prices::of(now);
    let (to_changed, to_normal) = (prices.likeness(&Prices::of(changed)), prices.likeness(&Prices::of(normal)));
    if (to_changed - to_normal).abs() > CLEAR_LIKENESS_GAP {
        return Some(to_changed > to_normal);
    }
    let apart = |other: &Column| {
        Some((level(now)? - level(other)?).abs() + (now.mean()?.signum() - other.mean()?.signum()).abs())
    };
    Some(apart(changed)? < apart(normal)?)
}

/// The same key, or the same product, had another amount, and one rule gives all the new ones.
fn by_testimony(column: &ColumnPair<'_>, testimony: &Testimony<'_>) -> Option<Signal> {
    let before = column.past.last()?.column.reading;
    let old_and_new = |(was, now): (&Option<&str>, &str)| {
        before.number((*was)?).zip(column.now.reading.number(now)).filter(|&(old, _)| old != 0.0)
    };
    let rows: Vec<Option<(f64, f64)>> = testimony.was.iter().zip(testimony.now.iter()).map(old_and_new).collect();
    let changed: Vec<(f64, f64)> = rows.iter().flatten().copied().filter(|(old, new)| old != new).collect();
    let distinct_old = || changed.iter().map(|(old, _)| old.to_bits()).collect::<BTreeSet<_>>().len();
    let (line, fitting) = Line::through(&changed, ROUNDING * Prices::of(&column.now).unit())?;
    let is_rescaling = (line.factor - 1.0).abs() > LEAST_FACTOR_CHANGE
        && distinct_old() >= FEWEST_WITNESSED_VALUES
        && changed.iter().any(|(old, new)| (old - new).abs() > COUNTER_STEP || new.fract() != 0.0);
    if !FITTING_ROWS.is_reached(fitting, changed.len()) || !is_rescaling {
        return None;
    }
    let found = signal(column, line, Evidence::Witness(testimony.rows_whose(fitting, changed.len())));
    // A key knows the very rows. Any other witness also sees a list of prices change.
    let found = if testimony.is_key {
        Some(found).filter(|_| !repricing::is_growth(column, line))?
    } else {
        unless_repriced(column, line, found)?
    };
    if WHOLE_COLUMN_ROWS.is_reached(changed.len(), rows.iter().flatten().count()) {
        // It may be the witness that was rescaled, onto values that it had before.
        return (testimony.is_key || support(column, line) > 0.0).then_some(found);
    }
    let affected: Vec<bool> = rows.iter().map(|row| row.is_some_and(|(old, new)| old != new)).collect();
    segment::confining(column, &affected)
        .filter(|&(_, share)| share >= AFFECTED_SEGMENT_SHARE && distinct_old() >= FEWEST_WITNESSED_IN_SEGMENT)
        .map(|(segment, _)| found.within(segment))
}

fn by_witness(column: &ColumnPair<'_>) -> Option<Signal> {
    let testimonies = testimonies(column, |_| true);
    testimonies
        .iter()
        .filter(|testimony| testimony.is_across_loads)
        .find_map(|testimony| by_testimony(column, testimony))
}

/// Drops a signal that prices which come and go explain, and lets one that they may explain only warn.
fn unless_repriced(column: &ColumnPair<'_>, line: Line, found: Signal) -> Option<Signal> {
    let is_explained = repricing::ends_a_sale(column, line)
        || repricing::is_price_step(column, line)
        || repricing::is_growth(column, line)
        || (line.factor > 0.0 && found.scope.segment == column.segment && repricing::has_known_prices(column));
    (!is_explained).then(|| found.only_warning_if(repricing::is_price_rise(column, line)))
}

/// The first method, from the strongest on, that finds a line in these rows.
fn in_its_rows(column: &ColumnPair<'_>) -> Option<Signal> {
    let named_within = |Fit { line, evidence, chance }: Fit, segment: Option<Segment>| {
        let found = segment.into_iter().fold(signal(column, line, evidence).by_chance(chance), Signal::within);
        unless_repriced(column, line, found).filter(|_| column.load.budget().allows(chance))
    };
    let named = |fit: Fit| named_within(fit, None);
    let by_own_sign =
        || [units::sign_flip, units::temperature, units::one_price].iter().find_map(|find| named(find(column)?));
    let by_keys = || keys::detect(column).and_then(|(fit, is_large)| Some(named(fit)?.only_warning_if(!is_large)));
    if let Some(found) = by_witness(column).or_else(by_own_sign).or_else(by_keys) {
        return Some(found);
    }
    let by_step = || named(units::by_step(column)?);
    let by_level = || named(leap::by_level(column).filter(|_| !column.is_borrowed())?);
    let by_lasting_level =
        || Some(named(lasting::detect(column).filter(|_| !column.is_borrowed())?)?.only_warning_if(true));
    // Readings recur because they fill their range, so some line always brings yesterday's back.
    if units::is_temperature(column.name) {
        return by_step().or_else(by_level);
    }
    let whole = match recurrence::detect(column) {
        Recurrence::Rescaled(fit, segment) => named_within(fit, segment),
        Recurrence::AsUsual => by_level().or_else(by_lasting_level).filter(|_| recurrence::is_smooth(column)),
        Recurrence::Silent => {
            by_step().or_else(|| named(endings::detect(column)?)).or_else(by_level).or_else(by_lasting_level)
        }
    };
    whole.or_else(|| partial::detect(column))
}

fn detect(column: &ColumnPair<'_>) -> Option<Signal> {
    let is_measure =
        column.role == Role::Measure && column.expected.is_numeric() && column.now.column_type().is_numeric();
    if !is_measure || column.now.withheld.is_some() {
        return None;
    }
    let is_allowed = |signal: &Signal| signal.chance.is_some_and(|chance| column.load.budget().allows(chance));
    let by_sign = signs::detect(column).filter(|signal| is_allowed(signal) && units::sign_flip(column).is_none());
    by_sign.or_else(|| currencies::judge(column, in_its_rows))
}

#[cfg(test)]
mod tests;
