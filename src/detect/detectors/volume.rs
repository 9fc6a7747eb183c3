//! Catches a load with too few or too many rows, one that lacks a part, and a slow decline.
//! Misfires on holidays and campaigns, which no earlier load foretells.

use crate::{
    detect::{
        pair::{LoadPair, YOUNG},
        size::Size,
    },
    model::{
        Direction, Finding, Kind, Mode, Severity, Stamp,
        wording::{count, counted, percent},
    },
    reference::Reference,
    sketch::stats::{highest, latest, median},
};

/// Two months of daily loads show whether an export only ever grows.
const GROWTH_LOADS: usize = 60;
/// An export that grows in no more than one load in this many is a register, not a cumulative export.
const GROWING_ONE_IN: usize = 2;
/// A cumulative export may lose this share of its rows to erasures and corrections.
const ERASED_SHARE: f64 = 0.005;
/// Even a small cumulative export may lose this many rows.
const ERASED_ROWS: f64 = 2.0;
/// A leap adds at least this share of all rows so far.
const LEAP_SHARE: f64 = 0.5;
/// A leap is also this many times the largest earlier step, since a young export grows fast.
const LEAP_STEPS: f64 = 10.0;
/// An open episode goes on at this share of the tolerance, so that it does not flicker.
const OPEN_TOLERANCE: f64 = 0.7;
/// A feed that expects fewer rows than this may be empty by chance.
const FEWEST_ROWS_NEVER_EMPTY: f64 = 5.0;
/// A load that should have fewer rows than this can lack a value by chance.
const FEWEST_ROWS_FOR_LOST_VALUES: f64 = 30.0;
/// Lost values mean a cut file only where about a quarter of the rows is missing too.
const LOST_VALUES_MISS: f64 = -0.3;
/// The rows must have fallen by this much of what the lost values held, or they were only recoded.
const LOST_VALUES_EXPLAINED: f64 = 0.7;
/// The lost share is capped, since its logarithm has no bound.
const HIGHEST_LOST_SHARE: f64 = 0.9;
/// A load that is half as large again as expected has not lost part of its day.
const PARTIAL_DAY_MISS: f64 = 0.4;
/// A week of daily loads gives the present size, whatever the weekday.
const LATELY_LOADS: usize = 7;
/// A feed that has fallen below this share of its baseline's size is worth a note.
const DECLINED_SHARE: f64 = 0.5;

/// The last two arguments are other reasons to think that part of the file is missing, strongest first:
/// a day that stops early, and values that every load has but this one lacks, with their share of rows.
pub fn detect(load: &LoadPair<'_>, partial_day: Option<String>, lost_values: Option<(String, f64)>) -> Option<Finding> {
    let (rows, reference) = (load.now.rows, load.reference);
    let normal = reference.deliveries.iter().filter(|delivery| delivery.is_normal);
    let earlier: Vec<(Stamp, u64)> = normal.map(|delivery| (delivery.stamp, delivery.rows)).collect();
    if load.mode() == Mode::Snapshot
        && let Some(largest_step) = largest_step_of_growth(&earlier)
    {
        return of_cumulative_export(rows, *earlier.last()?, largest_step);
    }
    // A young instance has no size of its own yet, and borrows none.
    let size = Size::of(&earlier, reference.stamp, rows).filter(|_| !reference.borrowed || earlier.len() >= YOUNG)?;
    let miss = size.miss(rows);
    let lost_values = lost_values.filter(|&(_, share)| is_explained_by_loss(size, miss, share)).map(|lost| lost.0);
    if let Some(sign) = partial_day.filter(|_| miss < PARTIAL_DAY_MISS).or(lost_values) {
        return Some(partial_finding(rows, size, &sign));
    }
    let tolerance = size.tolerance * if is_open(reference, Direction::of(miss)) { OPEN_TOLERANCE } else { 1.0 };
    let is_empty = rows == 0 && size.expected >= FEWEST_ROWS_NEVER_EMPTY && earlier.iter().all(|&(_, rows)| rows > 0);
    if miss.abs() > tolerance || is_empty {
        return Some(size_finding(rows, size, miss));
    }
    slow_decline(reference, &earlier)
}

/// The most rows that one load has added, if the export mostly grows and never shrinks.
fn largest_step_of_growth(earlier: &[(Stamp, u64)]) -> Option<f64> {
    let steps: Vec<f64> =
        latest(earlier, GROWTH_LOADS).windows(2).map(|pair| pair[1].1 as f64 - pair[0].1 as f64).collect();
    let mostly_grows = steps.iter().filter(|&&step| step > 0.0).count() * GROWING_ONE_IN > steps.len();
    (mostly_grows && steps.iter().all(|&step| step >= 0.0)).then(|| highest(steps))
}

/// A cumulative export may grow at any pace, short of a leap, and never shrinks.
fn of_cumulative_export(rows: u64, (stamp, before): (Stamp, u64), largest_step: f64) -> Option<Finding> {
    let step = rows as f64 - before as f64;
    let has_shrunk = -step > (before as f64 * ERASED_SHARE).max(ERASED_ROWS);
    let has_leapt = step > (before as f64 * LEAP_SHARE).max(LEAP_STEPS * largest_step);
    (has_shrunk || has_leapt).then(|| cumulative_finding(rows, (stamp, before), step))
}

/// Whether the load is short by about the share of rows that its lost values used to have.
fn is_explained_by_loss(size: Size, miss: f64, lost_share: f64) -> bool {
    size.expected >= FEWEST_ROWS_FOR_LOST_VALUES
        && miss < LOST_VALUES_MISS
        && miss < LOST_VALUES_EXPLAINED * (1.0 - lost_share.min(HIGHEST_LOST_SHARE)).ln()
}

fn is_open(reference: &Reference<'_>, direction: Direction) -> bool {
    let mut holding = reference.open.iter().filter(|open| open.holds);
    holding.any(|open| open.finding.kind == Kind::Volume && open.finding.direction == Some(direction))
}

/// The history follows a slow decline, so that is held against the baseline.
fn slow_decline(reference: &Reference<'_>, earlier: &[(Stamp, u64)]) -> Option<Finding> {
    let approved: Vec<f64> =
        reference.past.iter().filter(|past| past.approved).map(|past| past.profile.rows as f64).collect();
    let lately = median(&latest(earlier, LATELY_LOADS).iter().map(|&(_, rows)| rows as f64).collect::<Vec<_>>());
    let is_reviewed = reference.settled().any(|settled| settled.finding.kind == Kind::Volume);
    let baseline = median(&approved);
    (lately < DECLINED_SHARE * baseline && approved.len() >= YOUNG && !reference.borrowed && !is_reviewed)
        .then(|| decline_finding(baseline, lately))
}

fn cumulative_finding(rows: u64, (stamp, before): (Stamp, u64), step: f64) -> Finding {
    let how = if step < 0.0 { "shrank" } else { "leapt" };
    let message = format!("the cumulative export {how} from {} rows on {stamp} to {}", count(before), count(rows));
    Finding::of_load(Kind::Volume, message).going(Direction::of(step))
}

fn compared(rows: u64, size: Size) -> String {
    format!(
        "{} where about {} are usual for this kind of day",
        counted(rows, "row"),
        count(size.expected.round() as u64)
    )
}

fn partial_finding(rows: u64, size: Size, sign: &str) -> Finding {
    let compared = compared(rows, size);
    Finding::of_load(Kind::Volume, format!("part of the file is missing: {sign}; {compared}")).going(Direction::Down)
}

fn size_finding(rows: u64, size: Size, miss: f64) -> Finding {
    let compared = compared(rows, size);
    let change = percent((rows as f64 / size.expected.max(1.0) - 1.0).abs());
    let message = format!("{compared}: {change} {}", if miss > 0.0 { "more" } else { "fewer" });
    Finding::of_load(Kind::Volume, message).going(Direction::of(miss))
}

fn decline_finding(baseline: f64, lately: f64) -> Finding {
    let message = format!(
        "loads have shrunk slowly, from about {} rows in the baseline to {}",
        count(baseline as u64),
        count(lately as u64)
    );
    Finding { severity: Severity::Info, ..Finding::of_load(Kind::Volume, message) }
}
