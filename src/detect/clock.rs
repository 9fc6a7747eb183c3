//! Timestamps that moved by a fixed number of hours, and files that cover only part of their day.

use chrono::{Datelike, Offset, TimeZone};
use chrono_tz::Tz;

use super::pair::{ColumnPair, PastColumn};
use crate::{
    model::{
        Direction, Finding, Kind, Stamp,
        wording::{number, percent},
    },
    profile::Column,
    sketch::stats::{highest, latest, lowest, median, ratio},
};

/// A vendor's zone is unknown, so the dates of the main daylight-saving rules all count.
const SEASONAL_ZONES: [Tz; 5] =
    [Tz::America__New_York, Tz::Europe__London, Tz::Australia__Sydney, Tz::Pacific__Auckland, Tz::America__Santiago];

fn clocks_changed(view: &ColumnPair<'_>, since: Stamp) -> bool {
    let offset = |zone: Tz, stamp: Stamp, days: i64| {
        zone.offset_from_utc_datetime(&(stamp.time() + chrono::TimeDelta::days(days))).fix()
    };
    SEASONAL_ZONES
        .into_iter()
        .chain([view.load.reference.rules.timezone])
        .any(|zone| offset(zone, since, -2) != offset(zone, view.stamp(), 2))
}

/// The shares of the hours, with bursts damped: one large order is one event, not fifty.
fn damped(hours: &[u64]) -> [f64; 24] {
    let total: f64 = hours.iter().map(|&cells| (cells as f64).sqrt()).sum();
    std::array::from_fn(|hour| hours.get(hour).map_or(0.0, |&cells| (cells as f64).sqrt() / total.max(1e-9)))
}

/// From 0 to 1, how unlike `usual` the hours are once they are turned back by `shift`.
fn misfit(hours: &[f64; 24], usual: &[f64; 24], shift: i64) -> f64 {
    1.0 - (0..24).map(|hour| (hours[(hour as i64 + shift).rem_euclid(24) as usize] * usual[hour]).sqrt()).sum::<f64>()
}

pub fn hours_apart(a: &[u64], b: &[u64]) -> f64 {
    misfit(&damped(a), &damped(b), 0)
}

/// The first and last moment of each load, in hours from the start of the load's own date.
fn window(span: (i64, i64), stamp: Stamp) -> (f64, f64) {
    ((span.0 - stamp.seconds()) as f64 / 3600.0, (span.1 - stamp.seconds()) as f64 / 3600.0)
}

fn windows(view: &ColumnPair<'_>) -> (Vec<f64>, Vec<f64>) {
    view.series(|column| column.tally.span).into_iter().map(|(stamp, span)| window(span, stamp)).unzip()
}

/// Where loads start and end at the same time every day, both ends move with the clock.
fn moved_window(view: &ColumnPair<'_>) -> Option<f64> {
    let ((starts, ends), (start, end)) = (windows(view), window(view.now.tally.span?, view.stamp()));
    let (starts, ends) = (latest(&starts, 14), latest(&ends, 14));
    let is_fixed =
        |edges: &[f64]| edges.iter().filter(|&edge| (edge - median(edges)).abs() > 0.25).count() * 5 <= edges.len();
    let shift = ((start - median(starts)) * 2.0).round() / 2.0;
    // A single moment, such as the time of the export, moves for many reasons.
    let is_period = median(ends) - median(starts) >= 6.0;
    let both_moved = (end - median(ends) - shift).abs() < 0.25 && (1.0..=14.0).contains(&shift.abs());
    (!view.is_young() && is_period && is_fixed(starts) && is_fixed(ends) && both_moved).then_some(shift)
}

/// Where rows come singly and not in bursts, one shift brings the plain counts within sampling error
/// of the earlier ones. Gives that shift, which may be zero, and whether no ordinary day could be so far off.
fn shift_by_counts(now: &[u64], earlier: &[&PastColumn<'_>]) -> Option<(i64, bool)> {
    let pooled: [u64; 24] =
        std::array::from_fn(|hour| earlier.iter().filter_map(|seen| seen.column.tally.hours.get(hour)).sum());
    let [(now, cells), (usual, earlier_cells)]: [([f64; 24], f64); 2] = [now, &pooled].map(|hours| {
        let total: u64 = hours.iter().sum();
        (std::array::from_fn(|hour| ratio(hours.get(hour).copied().unwrap_or(0), total)), total as f64)
    });
    // Two and a half times what 24 bins lead one to expect.
    let error = 7.2 * (1.0 / cells + 1.0 / earlier_cells);
    let misfit = |shift: i64| misfit(&now, &usual, shift);
    let overlap = |shift: i64| {
        (0..24).map(|hour| now[(hour + shift).rem_euclid(24) as usize] * usual[hour as usize]).sum::<f64>()
    };
    let shift = if misfit(0) <= error { 0 } else { (-11..=12).max_by(|&a, &b| overlap(a).total_cmp(&overlap(b)))? };
    (misfit(shift) <= error).then_some((shift, misfit(0) > 1.8 * error + 0.03))
}

fn rotated_hours(view: &ColumnPair<'_>) -> Option<f64> {
    let is_weekend = |stamp: Stamp| stamp.date().weekday().num_days_from_monday() >= 5;
    let timed: Vec<&PastColumn<'_>> = view.recent().iter().filter(|seen| !seen.column.tally.hours.is_empty()).collect();
    let alike: Vec<&PastColumn<'_>> =
        timed.iter().copied().filter(|seen| is_weekend(seen.load.stamp) == is_weekend(view.stamp())).collect();
    let earlier = latest(if alike.len() >= 4 { &alike } else { &timed }, 20);
    let spans_clock_change = clocks_changed(view, timed.first()?.load.stamp);
    let by_counts = shift_by_counts(&view.now.tally.hours, earlier).filter(|_| view.is_young() || !spans_clock_change);
    let mut days: Vec<[f64; 24]> = earlier.iter().map(|seen| damped(&seen.column.tally.hours)).collect();
    // Days from before the clocks changed are brought into line with the latest.
    let newest = damped(&timed.last()?.column.tally.hours);
    for day in days.iter_mut().filter(|_| spans_clock_change) {
        if let Some(step) =
            [-1, 1].into_iter().find(|&step| misfit(day, &newest, step) < 0.4 * misfit(day, &newest, 0).min(0.05))
        {
            day.rotate_left(step.rem_euclid(24) as usize);
        }
    }
    let usual: [f64; 24] =
        std::array::from_fn(|hour| days.iter().map(|day| day[hour]).sum::<f64>() / days.len().max(1) as f64);
    let (now, cells) = (damped(&view.now.tally.hours), view.now.tally.hours.iter().sum::<u64>());
    // The hours in which nothing ever happens pin a shift down better than the busy ones.
    let unlikeliness = |shift: i64| {
        (0..24)
            .map(|hour| -now[(hour as i64 + shift).rem_euclid(24) as usize] * (usual[hour] + 0.001).ln())
            .sum::<f64>()
            + 4.0 * misfit(&now, &usual, shift)
    };
    let likeliest = || (-11..=12).min_by(|&a, &b| unlikeliness(a).total_cmp(&unlikeliness(b)));
    let shift = by_counts.map(|found| found.0).or_else(likeliest)?;
    let (unturned, turned) = (misfit(&now, &usual, 0), misfit(&now, &usual, shift));
    // What turning gains on an ordinary day, and what sampling alone could make it gain.
    let gain_of = |day: &[f64; 24]| misfit(day, &usual, 0) - lowest((-11..=12).map(|shift| misfit(day, &usual, shift)));
    let by_chance = highest(days.iter().map(gain_of)) * 2.0 + 4.0 / cells as f64 + 0.01;
    let ordinary = highest(days.iter().map(|day| misfit(day, &usual, 0))) * 2.0
        + 6.0 / cells as f64
        + if view.is_young() { 0.02 } else { 0.01 };
    let is_spread = usual.iter().filter(|&&share| share > 0.02).count() >= 4
        && now.iter().filter(|&&share| share > 0.0).count() >= 4
        && median(&days.iter().map(|day| misfit(day, &usual, 0)).collect::<Vec<_>>()) < 0.25;
    let is_beyond_history = unturned - turned > by_chance && turned <= ordinary && turned * 2.0 < unturned;
    // A few loads do not show what chance can do, so there the counts have the last word.
    let is_sure = by_counts.filter(|_| view.is_young()).map_or(is_beyond_history, |found| found.1);
    (is_spread && is_sure && shift != 0).then_some(shift as f64)
}

pub fn shift(view: &ColumnPair<'_>) -> Option<Finding> {
    if view.now.tally.hours.is_empty() || view.is_borrowed() {
        return None;
    }
    let mut hours = moved_window(view).or_else(|| rotated_hours(view))?;
    // Hours of the day cannot tell 13 ahead from 11 behind, and the dates can.
    if let Some((start, end)) =
        view.now.tally.span.map(|span| window(span, view.stamp())).filter(|_| hours.abs() >= 10.0)
    {
        let (starts, ends) = windows(view);
        let moved = (start - median(&starts) + end - median(&ends)) / 2.0;
        if (moved - (hours - 24.0 * hours.signum())).abs() < 6.0 {
            hours -= 24.0 * hours.signum();
        }
    }
    if hours.abs() == 1.0 && clocks_changed(view, view.recent().first()?.load.stamp) {
        return None;
    }
    let peak = |hours: &[u64]| (0..hours.len()).max_by_key(|&hour| hours[hour]).unwrap_or(0);
    let message = format!(
        "times are {} hour{} {}: the busiest hour is {:02}:00, and the day fits earlier loads once it is moved back",
        number(hours.abs()),
        if hours.abs() == 1.0 { "" } else { "s" },
        if hours > 0.0 { "later" } else { "earlier" },
        peak(&view.now.tally.hours),
    );
    Some(Finding { hours: Some(hours), ..view.finding(Kind::TimeShifted, message).going(Direction::of(hours)) })
}

/// The first and last moment. Times of day with no date are put on the load's own, to the hour.
fn span_on(column: &Column, stamp: Stamp) -> Option<(i64, i64)> {
    let mut busy =
        (0..).zip(&column.tally.hours).filter(|hour| *hour.1 > 0).map(|hour| stamp.seconds() + hour.0 * 3600);
    let of_hours = || busy.next().map(|first| (first, busy.last().unwrap_or(first) + 3599));
    column.tally.span.or_else(of_hours)
}

/// Says so if the load lacks a large part of the day, at its start or end, that every earlier load covered.
pub fn partial_day(view: &ColumnPair<'_>) -> Option<String> {
    let span = span_on(&view.now, view.stamp()).filter(|_| !view.now.tally.hours.is_empty() && !view.is_young())?;
    let earlier = view.recent().iter().map(|seen| (seen.column.as_ref(), seen.load.stamp));
    let (starts, ends): (Vec<f64>, Vec<f64>) =
        earlier.filter_map(|(column, stamp)| Some(window(span_on(column, stamp)?, stamp))).unzip();
    let (start, end) = window(span, view.stamp());
    if !(3.0..=30.0).contains(&(median(&ends) - median(&starts))) {
        return None;
    }
    // The share of each earlier load's rows that fell between two times of its day.
    let shares_between = |from: f64, to: f64| -> Vec<f64> {
        let base = view.stamp().seconds().rem_euclid(86_400) as f64 / 3600.0;
        let hours: Vec<usize> = ((from + base).ceil() as i64..(to + base).floor() as i64)
            .take(24)
            .map(|h| h.rem_euclid(24) as usize)
            .collect();
        let share = |tally: &[u64]| ratio(hours.iter().filter_map(|&hour| tally.get(hour)).sum(), tally.iter().sum());
        view.recent().iter().map(|seen| share(&seen.column.tally.hours)).collect()
    };
    let clock = |seconds: i64| format!("{:02}:{:02}", seconds.rem_euclid(86_400) / 3600, seconds.rem_euclid(3600) / 60);
    let lacks =
        |shares: Vec<f64>| Some(median(&shares)).filter(|&share| share >= 0.12 && share * view.filled() as f64 >= 8.0);
    let (earliest_end, latest_start) = (lowest(ends.iter().copied()), highest(starts.iter().copied()));
    if end < earliest_end - 0.25 && start > lowest(starts.iter().copied()) - 1.0 {
        let share = lacks(shares_between(end, median(&ends) + 1.0))?;
        return Some(format!(
            "{} stops at {}, and {} of a day's rows usually come later",
            view.name,
            clock(span.1),
            percent(share)
        ));
    }
    let share = lacks(shares_between(median(&starts) - 1.0, start))
        .filter(|&share| share >= 0.3 && start > latest_start + 1.0)?;
    (end < highest(ends) + 1.0).then(|| {
        format!(
            "{} starts at {}, and {} of a day's rows usually come earlier",
            view.name,
            clock(span.0),
            percent(share)
        )
    })
}
