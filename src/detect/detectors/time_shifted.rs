//! Catches timestamps that moved by a fixed number of hours, as after a change of time zone.
//! Misfires on activity that really moves, such as an event held in another zone.

use std::ops::RangeInclusive;

use chrono::{Offset, TimeDelta, TimeZone};
use chrono_tz::Tz;
use serde::{Deserialize, Serialize};

use crate::{
    detect::{
        Case, ColumnPair, Describe, Detector, OpenClaim, Proposal, Signal, Support,
        hours::{DayShape, HOURS, are_alike_days, damped, hour_of_day, hours_apart, misfit, window},
        pair::PastColumn,
    },
    model::{Claim, Direction, Figure, Kind, Sentence, Stamp, wording::number},
    profile::Column,
    sketch::stats::{highest, latest, lowest, median, ratio},
};

/// A vendor's zone is unknown, so the dates of the main daylight-saving rules all count.
const SEASONAL_ZONES: [Tz; 5] =
    [Tz::America__New_York, Tz::Europe__London, Tz::Australia__Sydney, Tz::Pacific__Auckland, Tz::America__Santiago];
/// A load's rows may lie this many days from its stamp, on the other side of a change of the clocks.
const CLOCK_CHANGE_DAYS: i64 = 1;
/// Daylight saving moves the clocks by this many hours.
const DAYLIGHT_SAVING_HOURS: i64 = 1;
/// Every way to turn a day by whole hours.
const SHIFTS: RangeInclusive<i64> = -11..=12;
/// From this many hours on, the shift may as well be one the other way round the clock.
const AMBIGUOUS_HOURS: f64 = 10.0;
/// The dates decide for the other way round if they agree with it within a quarter of a day.
const DATE_AGREEMENT_HOURS: f64 = 6.0;

/// Two weeks of daily loads show whether a feed starts and ends at fixed times.
const WINDOW_LOADS: usize = 14;
/// An edge within this many hours of the usual one is at the same time.
const EDGE_HOURS: f64 = 0.25;
/// A fixed edge may be off in one load in this many.
const STRAY_EDGE_ONE_IN: usize = 5;
/// Zones differ by whole or half hours.
const STEPS_PER_HOUR: f64 = 2.0;
/// A shorter span is a single moment, such as the time of the export, which moves for many reasons.
const SHORTEST_PERIOD_HOURS: f64 = 6.0;
/// No zone is further from UTC than this, and less than an hour is a late job.
const ZONE_OFFSET_HOURS: RangeInclusive<f64> = 1.0..=14.0;

/// Times the inverse counts, this is two and a half times the misfit that sampling gives 24 bins.
const SAMPLING_MISFIT: f64 = 7.2;
/// The counts prove a shift once the unturned day is this many sampling errors off.
const SURE_SAMPLING_ERRORS: f64 = 1.8;
/// Real days differ by this misfit too, however many rows they have.
const SURE_MISFIT: f64 = 0.03;

/// Weekends have their own hours, and are compared among themselves once there are this many.
const FEWEST_ALIKE_DAYS: usize = 4;
/// Four weeks of workdays give the usual shape of a day.
const SHAPE_LOADS: usize = 20;
/// A day is from before the clocks changed if turning it leaves less than this share of its misfit.
const REALIGNED_SHARE: f64 = 0.4;
/// A larger misfit counts as this one, so that a day that is merely odd is not turned.
const REALIGNED_MISFIT: f64 = 0.05;
/// An hour in which nothing has happened counts as this likely, so that one row in it is not impossible.
const EMPTY_HOUR_SHARE: f64 = 0.001;
/// The overall fit counts this much beside the likelihood, which the empty hours rule.
const MISFIT_WEIGHT: f64 = 4.0;
/// A day may be this many times as odd as the oddest earlier one.
const HISTORY_MARGIN: f64 = 2.0;
/// Divided by the cells, this is what sampling alone lets a day gain by turning.
const SAMPLING_GAIN: f64 = 4.0;
/// Each cell adds this many times the gain in misfit to the log odds of a shift.
const LOG_ODDS_PER_GAIN: f64 = 4.0;
/// A smaller gain is nothing, however large and steady the loads.
const LEAST_GAIN: f64 = 0.01;
/// Divided by the cells, this is the misfit that sampling alone leaves in a damped day.
const DAMPED_SAMPLING_MISFIT: f64 = 6.0;
/// A day that is turned back may keep this much misfit beyond what history and sampling explain.
const RESIDUAL_MISFIT: f64 = 0.01;
/// A young history knows the usual day less well.
const YOUNG_RESIDUAL_MISFIT: f64 = 0.02;
/// Turning back must cut the misfit by this factor.
const LEAST_IMPROVEMENT: f64 = 2.0;
/// An hour with more than this share of the day is in regular use.
const BUSY_HOUR_SHARE: f64 = 0.02;
/// Times in fewer hours than this are those of batch jobs, which get rescheduled.
const FEWEST_BUSY_HOURS: usize = 4;
/// Days that differ from their mean by this misfit have no shape in common.
const SHAPELESS_MISFIT: f64 = 0.25;
/// An open shift goes on while the day fits the shifted one better by this much, since a flat day fits both.
const OPEN_MISFIT_MARGIN: f64 = 0.01;

pub struct TimeShifted;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    busiest_hour: usize,
}

impl Detector<ColumnPair<'_>> for TimeShifted {
    fn propose(&self, column: &ColumnPair<'_>) -> Proposal {
        Proposal::sweeping(detect(column))
    }

    /// Every value is another, but none becomes null or stops parsing.
    fn explains(&self, _: &Signal, other: &Signal, _: &Case<'_, ColumnPair<'_>>) -> bool {
        !matches!(other.kind(), Kind::Unparseable | Kind::NullRate)
    }

    fn still_holds(&self, open: &OpenClaim<'_>, column: &ColumnPair<'_>) -> Support {
        if open.claim.kind() != Kind::TimeShifted {
            return Support::No;
        }
        let apart = |other: &Column| hours_apart(&column.now.tally.hours, &other.tally.hours);
        open.changed_and_normal(column)
            .map(|(changed, normal)| apart(changed) + OPEN_MISFIT_MARGIN < apart(normal))
            .into()
    }

    fn folds(&self) -> Option<Kind> {
        Some(Kind::TimeShifted)
    }

    fn has_same_cause(&self, (a, _): (&Signal, &ColumnPair<'_>), (b, _): (&Signal, &ColumnPair<'_>)) -> bool {
        a.claim == b.claim
    }
}

fn detect(column: &ColumnPair<'_>) -> Option<Signal> {
    if column.now.tally.hours.is_empty() || column.is_borrowed() {
        return None;
    }
    let by_window = moved_window(column).map(|hours| (hours, 0.0));
    let (hours, chance) = by_window.or_else(|| rotated_hours(column))?;
    let hours = settled_by_dates(column, hours);
    if hours.abs() == DAYLIGHT_SAVING_HOURS as f64 && follows_the_clocks(column, hours as i64) {
        return None;
    }
    let counts = &column.now.tally.hours;
    let busiest_hour = (0..counts.len()).max_by_key(|&hour| counts[hour]).unwrap_or(0);
    Some(
        column
            .signal(
                Claim::TimeShifted { hours: Figure(hours), direction: Direction::of(hours) },
                Evidence { busiest_hour },
            )
            .by_chance(chance),
    )
}

/// Whether the clocks have just changed, or did so earlier and the loads since have had this shift already.
fn follows_the_clocks(column: &ColumnPair<'_>, shift: i64) -> bool {
    let loads = column.recent();
    let now = damped(&column.now.tally.hours);
    let has_shift_since = |at: usize| {
        let on_hour = |hour: usize| loads[at..].iter().filter_map(|past| past.column.tally.hours.get(hour)).sum();
        let since = damped(&std::array::from_fn::<u64, HOURS, _>(on_hour));
        misfit(&now, &since, 0) < misfit(&now, &since, shift)
    };
    let is_after_change = |at: &usize| clocks_changed(column, loads[at - 1].load.stamp, loads[*at].load.stamp);
    loads.last().is_some_and(|last| clocks_changed(column, last.load.stamp, column.stamp()))
        || (1..loads.len()).filter(is_after_change).any(has_shift_since)
}

/// Whether daylight saving began or ended anywhere between two loads.
fn clocks_changed(column: &ColumnPair<'_>, since: Stamp, until: Stamp) -> bool {
    let offset = |zone: Tz, stamp: Stamp, days: i64| {
        zone.offset_from_utc_datetime(&(stamp.time() + TimeDelta::days(days))).fix()
    };
    SEASONAL_ZONES
        .into_iter()
        .chain([column.load.reference.rules.timezone])
        .any(|zone| offset(zone, since, -CLOCK_CHANGE_DAYS) != offset(zone, until, CLOCK_CHANGE_DAYS))
}

/// The starts and the ends of the recent loads, each in hours from its own stamp.
fn windows(column: &ColumnPair<'_>) -> (Vec<f64>, Vec<f64>) {
    column.series(|cells| cells.tally.span).into_iter().map(|(stamp, span)| window(span, stamp)).unzip()
}

/// Hours of the day cannot tell 13 ahead from 11 behind, and the dates can.
fn settled_by_dates(column: &ColumnPair<'_>, hours: f64) -> f64 {
    let Some(span) = column.now.tally.span.filter(|_| hours.abs() >= AMBIGUOUS_HOURS) else { return hours };
    let ((starts, ends), (start, end)) = (windows(column), window(span, column.stamp()));
    let moved = (start - median(&starts) + end - median(&ends)) / 2.0;
    let other_way = hours - HOURS as f64 * hours.signum();
    if (moved - other_way).abs() < DATE_AGREEMENT_HOURS { other_way } else { hours }
}

/// Where loads start and end at the same time every day, both ends move with the clock.
fn moved_window(column: &ColumnPair<'_>) -> Option<f64> {
    let ((starts, ends), (start, end)) = (windows(column), window(column.now.tally.span?, column.stamp()));
    let (starts, ends) = (latest(&starts, WINDOW_LOADS), latest(&ends, WINDOW_LOADS));
    let is_fixed = |edges: &[f64]| {
        let strays = edges.iter().filter(|&edge| (edge - median(edges)).abs() > EDGE_HOURS).count();
        strays * STRAY_EDGE_ONE_IN <= edges.len()
    };
    let shift = ((start - median(starts)) * STEPS_PER_HOUR).round() / STEPS_PER_HOUR;
    let is_period = median(ends) - median(starts) >= SHORTEST_PERIOD_HOURS;
    let both_moved = (end - median(ends) - shift).abs() < EDGE_HOURS && ZONE_OFFSET_HOURS.contains(&shift.abs());
    (!column.is_young() && is_period && is_fixed(starts) && is_fixed(ends) && both_moved).then_some(shift)
}

/// The shift that gives the load's day the shape of earlier days, and the chance that it does so by luck.
fn rotated_hours(column: &ColumnPair<'_>) -> Option<(f64, f64)> {
    let hours = &column.now.tally.hours;
    let timed: Vec<&PastColumn<'_>> =
        column.recent().iter().filter(|past| !past.column.tally.hours.is_empty()).collect();
    let alike: Vec<&PastColumn<'_>> =
        timed.iter().copied().filter(|past| are_alike_days(past.load.stamp, column.stamp())).collect();
    let earlier = latest(if alike.len() >= FEWEST_ALIKE_DAYS { &alike } else { &timed }, SHAPE_LOADS);
    let spans_clock_change = clocks_changed(column, timed.first()?.load.stamp, column.stamp());
    let mut days: Vec<DayShape> = earlier.iter().map(|past| damped(&past.column.tally.hours)).collect();
    if spans_clock_change {
        realign(&mut days, &damped(&timed.last()?.column.tally.hours));
    }
    let (history, now) = (EarlierDays::of(days), damped(hours));
    let by_counts = shift_by_counts(hours, earlier).filter(|_| column.is_young() || !spans_clock_change);
    let shift = by_counts.map(|counted| counted.shift).or_else(|| history.likeliest_shift(&now))?;
    // A few loads do not show what chance can do, so there the counts have the last word.
    let is_sure = match by_counts {
        Some(counted) if column.is_young() => counted.is_sure,
        _ => history.proves_shift(column, &now, shift),
    };
    let gain = misfit(&now, &history.usual, 0) - misfit(&now, &history.usual, shift);
    let chance = (-LOG_ODDS_PER_GAIN * gain * hours.iter().sum::<u64>() as f64).exp() * HOURS as f64;
    (shift != 0 && is_sure && history.can_show_shift(&now)).then_some((shift as f64, chance))
}

/// Brings the days from before the clocks changed into line with the newest.
fn realign(days: &mut [DayShape], newest: &DayShape) {
    for day in days {
        let bar = REALIGNED_SHARE * misfit(day, newest, 0).min(REALIGNED_MISFIT);
        let steps = [-DAYLIGHT_SAVING_HOURS, DAYLIGHT_SAVING_HOURS];
        if let Some(step) = steps.into_iter().find(|&step| misfit(day, newest, step) < bar) {
            day.rotate_left(hour_of_day(step));
        }
    }
}

#[derive(Clone, Copy)]
struct CountedShift {
    /// It may be zero.
    shift: i64,
    /// Whether no ordinary day could be so far off.
    is_sure: bool,
}

/// Where rows come singly and not in bursts, one shift brings the plain counts within sampling error
/// of the earlier ones.
fn shift_by_counts(now: &[u64], earlier: &[&PastColumn<'_>]) -> Option<CountedShift> {
    let pooled: [u64; HOURS] =
        std::array::from_fn(|hour| earlier.iter().filter_map(|past| past.column.tally.hours.get(hour)).sum());
    let [(now, cells), (usual, earlier_cells)] = [now, &pooled].map(|hours| {
        let total: u64 = hours.iter().sum();
        let shape: DayShape = std::array::from_fn(|hour| ratio(hours.get(hour).copied().unwrap_or(0), total));
        (shape, total as f64)
    });
    let error = SAMPLING_MISFIT * (1.0 / cells + 1.0 / earlier_cells);
    let misfit = |shift: i64| misfit(&now, &usual, shift);
    let overlap = |shift: i64| (0..HOURS).map(|hour| now[hour_of_day(hour as i64 + shift)] * usual[hour]).sum::<f64>();
    let shift = if misfit(0) <= error { 0 } else { SHIFTS.max_by(|&a, &b| overlap(a).total_cmp(&overlap(b)))? };
    let is_sure = misfit(0) > SURE_SAMPLING_ERRORS * error + SURE_MISFIT;
    (misfit(shift) <= error).then_some(CountedShift { shift, is_sure })
}

/// The damped shapes of earlier days, and their mean.
struct EarlierDays {
    days: Vec<DayShape>,
    usual: DayShape,
}

impl EarlierDays {
    fn of(days: Vec<DayShape>) -> Self {
        let usual =
            std::array::from_fn(|hour| days.iter().map(|day| day[hour]).sum::<f64>() / days.len().max(1) as f64);
        Self { days, usual }
    }

    fn misfits(&self) -> Vec<f64> {
        self.days.iter().map(|day| misfit(day, &self.usual, 0)).collect()
    }

    /// The hours in which nothing ever happens pin a shift down better than the busy ones.
    fn likeliest_shift(&self, now: &DayShape) -> Option<i64> {
        let unlikeliness = |shift: i64| {
            let surprise =
                |hour: usize| -now[hour_of_day(hour as i64 + shift)] * (self.usual[hour] + EMPTY_HOUR_SHARE).ln();
            (0..HOURS).map(surprise).sum::<f64>() + MISFIT_WEIGHT * misfit(now, &self.usual, shift)
        };
        SHIFTS.min_by(|&a, &b| unlikeliness(a).total_cmp(&unlikeliness(b)))
    }

    /// Whether turning the day back gains more than it does on any ordinary day, and leaves an ordinary day.
    fn proves_shift(&self, column: &ColumnPair<'_>, now: &DayShape, shift: i64) -> bool {
        let (usual, cells) = (&self.usual, column.now.tally.hours.iter().sum::<u64>() as f64);
        let (unturned, turned) = (misfit(now, usual, 0), misfit(now, usual, shift));
        let gain_of = |day: &DayShape| misfit(day, usual, 0) - lowest(SHIFTS.map(|shift| misfit(day, usual, shift)));
        let chance_gain = highest(self.days.iter().map(gain_of)) * HISTORY_MARGIN + SAMPLING_GAIN / cells + LEAST_GAIN;
        let residual = if column.is_young() { YOUNG_RESIDUAL_MISFIT } else { RESIDUAL_MISFIT };
        let ordinary = highest(self.misfits()) * HISTORY_MARGIN + DAMPED_SAMPLING_MISFIT / cells + residual;
        unturned - turned > chance_gain && turned <= ordinary && turned * LEAST_IMPROVEMENT < unturned
    }

    /// Whether the days spread over several hours and have a shape in common.
    fn can_show_shift(&self, now: &DayShape) -> bool {
        self.usual.iter().filter(|&&share| share > BUSY_HOUR_SHARE).count() >= FEWEST_BUSY_HOURS
            && now.iter().filter(|&&share| share > 0.0).count() >= FEWEST_BUSY_HOURS
            && median(&self.misfits()) < SHAPELESS_MISFIT
    }
}

impl Describe for Evidence {
    fn word(&self, signal: &Signal) -> Sentence {
        let hours = signal.claim.fields().hours.unwrap_or_default();
        let (noun, way) =
            (if hours.abs() == 1.0 { "hour" } else { "hours" }, if hours > 0.0 { "later" } else { "earlier" });
        Sentence::new(format!("times are {} {noun} {way}", number(hours.abs()))).because(format!(
            "the busiest hour is {:02}:00, and the day fits earlier loads once it is moved back",
            self.busiest_hour
        ))
    }
}

#[cfg(test)]
mod tests;
