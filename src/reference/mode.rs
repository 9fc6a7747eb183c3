//! Telling what kind of export a feed is from how its loads follow one another.

use super::{
    Dated, Export, Fraction, LearnedColumn, Step,
    days::{EventDays, day_of},
    matching::kept_share,
};
use crate::{
    model::Mode,
    sketch::stats::{latest, median, ratio},
};

/// Matching rows is costly, so it is done for this many of the latest steps.
const STEPS_MATCHED: usize = 6;
/// A snapshot changes some rows and an increment resends some, so the line is drawn at this share of rows kept.
const KEPT_ROWS: f64 = 0.5;
/// A short window keeps fewer of its rows, and its days show that it is one.
const KEPT_ROWS_OF_A_WINDOW: f64 = 0.25;
/// The days on which rows happened keep their counts, so this share of them does from one load to the next.
const SETTLED_DAYS: f64 = 0.6;
/// Late rows may add one in this many to a day's count.
const LATE_ROW_ONE_IN: u64 = 20;
/// Weekends may bring no rows, so the first or the last day need only move on in this share of the steps.
const MOVING_STEPS: Fraction = Fraction(2, 5);
/// A small snapshot has days without a new row, so it need only grow in this share of the steps.
const GROWING_STEPS: Fraction = Fraction(1, 4);
/// A snapshot may lose a row to an erasure, but not in more than this share of the steps.
const SHRINKING_STEPS: Fraction = Fraction(1, 10);
/// A table that gains a smaller share of rows in a step lists things, and not events.
const LEAST_GROWTH: f64 = 0.0002;

/// The share of the rows on the days that both files cover whose days kept their counts.
fn settled_share(before: &EventDays, after: &EventDays) -> f64 {
    let shared = || before.iter().filter(|&(day, _)| day >= after.first());
    let is_settled = |&(day, rows): &(i32, u64)| {
        let now = after.rows_on(day);
        now >= rows && (day == before.last() || now - rows <= rows / LATE_ROW_ONE_IN)
    };
    ratio(shared().filter(is_settled).map(|day| day.1).sum(), shared().map(|day| day.1).sum())
}

/// The column that says when a row happened: its last day moves on with the loads, and its earlier days stay as they
/// were. Of several, it is the one that lies nearest to the loads' own dates.
pub fn infer_event_time(loads: &[Dated<'_>], columns: &[LearnedColumn]) -> Option<String> {
    let lag = |column: &LearnedColumn| {
        let dated: Vec<_> = loads.iter().filter_map(|load| Some((load.stamp, load.days(&column.name)?))).collect();
        let steps = || dated.windows(2).map(|pair| (&pair[0].1, &pair[1].1));
        let overlapping = steps().filter(|(before, after)| after.first() <= before.last());
        let settled: Vec<f64> = overlapping.map(|(before, after)| settled_share(before, after)).collect();
        let moving = steps().filter(|(before, after)| after.last() > before.last()).count();
        let spans_days = dated.iter().filter(|(_, days)| days.last() > days.first()).count() * 2 > dated.len();
        let is_event_time = spans_days
            && MOVING_STEPS.is_exceeded(moving, steps().len())
            && (settled.len() * 2 < steps().len() || median(&settled) >= SETTLED_DAYS);
        let lags: Vec<f64> = dated.iter().map(|(stamp, days)| f64::from(day_of(*stamp) - days.last()).abs()).collect();
        is_event_time.then(|| median(&lags))
    };
    let times = columns.iter().filter(|column| column.column_type.is_temporal());
    let lags = times.filter_map(|column| Some((column, lag(column)?)));
    lags.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(column, _)| column.name.clone())
}

pub fn steps_between<'a>(loads: &[Dated<'a>], export: Export<'a>) -> Vec<Step<'a>> {
    loads.windows(2).map(|pair| Step::new(export, pair[0], pair[1])).collect()
}

/// `key` is empty unless it follows a row from load to load.
pub fn infer_mode(loads: &[Dated<'_>], key: &[String], event_time: Option<&str>) -> Mode {
    let steps = steps_between(loads, Export { mode: Mode::PeriodToDate, key, event_time, period_days: None });
    let is_sampled = |load: Dated<'_>| load.table.profile.sample().len() > 0;
    let lately = latest(&steps, STEPS_MATCHED).iter().filter(|step| is_sampled(step.before) && is_sampled(step.after));
    let kept_by = |key: &[String]| {
        median(&lately.clone().map(|step| kept_share(step.before.table, step.after.table, key)).collect::<Vec<_>>())
    };
    let count = |test: &dyn Fn(&Step<'_>) -> bool| steps.iter().filter(|step| test(step)).count();
    let kept = kept_by(key);
    let rolls =
        |step: &Step<'_>| step.days().is_some_and(|(old, new)| (old.start + 1..=old.last()).contains(&new.start));
    // A new feed's window has to fill up before any day leaves it.
    let since_full = steps.iter().skip_while(|step| !rolls(step)).count().max(steps.len().min(STEPS_MATCHED));
    if kept >= KEPT_ROWS_OF_A_WINDOW && MOVING_STEPS.is_exceeded(count(&rolls), since_full) {
        return Mode::Rolling;
    }
    if kept < KEPT_ROWS {
        return Mode::Incremental;
    }
    // Without days, a file that was cut looks like one that starts again, but for its date.
    let resets = count(&|step| if step.days().is_some() { step.starts_again() } else { step.is_reset() });
    let shrinking = count(&|step| step.after.rows() < step.before.rows() && !step.starts_again());
    let growing = count(&|step| step.after.rows() as f64 > step.before.rows() as f64 * (1.0 + LEAST_GROWTH));
    let shrinks = SHRINKING_STEPS.is_exceeded(shrinking, steps.len());
    let grows = GROWING_STEPS.is_reached(growing, steps.len()) && !shrinks;
    match resets {
        1.. if grows => Mode::PeriodToDate,
        _ if (grows || (event_time.is_some() && !shrinks)) && kept_by(&[]) >= KEPT_ROWS => Mode::Snapshot,
        _ => Mode::Register,
    }
}

/// The longest period after which a file started again.
pub fn period_days(steps: &[Step<'_>]) -> Option<i32> {
    let resets = steps.iter().filter(|step| step.export.mode == Mode::PeriodToDate && step.starts_again());
    resets.filter_map(|step| step.days().map(|(before, after)| after.first() - before.first())).max()
}
