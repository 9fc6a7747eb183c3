//! How likely a day is on which nothing happens: an empty file, or an export that has not moved.

use chrono::Datelike;

use super::{LoadPair, hours::are_alike_days, pair::RECENT};
use crate::{
    model::{Mode, Stamp},
    reference::{Step, changed_rows, days::WEEK, kept_share},
    sketch::stats::{latest, mean, share},
};

/// Twelve weeks of daily loads show how often a working day is a holiday.
const HISTORY_LOADS: usize = 84;
/// The latest loads of the same kind of day show how busy this one should be.
const BUSY_LOADS: usize = 10;
/// One load shows no habit.
const FEWEST_LOADS: usize = 2;
/// Loads further apart than this many days follow no week.
const LONGEST_DAILY_GAP: i64 = 4;
/// A snapshot edits a few old rows on any day. One that rewrites more than one in this many lists moving figures.
const REWRITTEN_ONE_IN: u64 = 10;

/// Where the days with nothing at the end of `earlier` begin. It is the length if the last day has something.
pub fn start_of_empty_run(earlier: &[(Stamp, u64)]) -> usize {
    earlier.iter().rposition(|day| day.1 > 0).map_or(0, |at| at + 1)
}

/// The chance that a day has nothing, given the count of each earlier day. Those just before that had nothing
/// are weighed with it, since one empty working day is a holiday and three are not. A run that a person has
/// excused is not told again for a week, or for as many loads where they come faster.
pub fn chance_of_nothing(earlier: &[(Stamp, u64)], stamp: Stamp, excused_through: Option<Stamp>) -> f64 {
    let earlier = latest(earlier, HISTORY_LOADS);
    let (before, run) = earlier.split_at(start_of_empty_run(earlier));
    let is_excused = |day: &(Stamp, u64)| Some(day.0) == excused_through && stamp.days_after(day.0) < WEEK as i64;
    if latest(run, WEEK - 1).iter().any(is_excused) {
        return 1.0;
    }
    let is_daily = earlier.windows(2).any(|pair| pair[1].0.days_after(pair[0].0) <= LONGEST_DAILY_GAP);
    let on_day = |stamp: Stamp| {
        let counts = |is_alike: &dyn Fn(Stamp) -> bool| -> Vec<u64> {
            before.iter().filter(|day| !is_daily || is_alike(day.0)).map(|day| day.1).collect()
        };
        let empty_share = |counts: &[u64]| share(counts.iter().filter(|&&count| count == 0).count(), counts.len());
        let alike = counts(&|other| are_alike_days(other, stamp));
        // A shop may be shut every Monday.
        let same_weekday = counts(&|other| other.date().weekday() == stamp.date().weekday());
        let is_day_off = same_weekday.iter().filter(|&&count| count == 0).count() * 2 > same_weekday.len();
        if alike.len() < FEWEST_LOADS || is_day_off {
            return 1.0;
        }
        let by_sampling: Vec<f64> =
            alike.iter().filter(|&&count| count > 0).map(|&count| (-(count as f64)).exp()).collect();
        (empty_share(&alike) + mean(latest(&by_sampling, BUSY_LOADS))).min(1.0)
    };
    let today = on_day(stamp);
    if today < 1.0 { run.iter().map(|day| on_day(day.0)).product::<f64>() * today } else { 1.0 }
}

/// The rows of the earlier load that the later one does not have as they were.
pub fn unkept_rows(step: &Step<'_>) -> u64 {
    let is_sampled = [step.before, step.after].iter().all(|load| load.table.profile.sample().len() > 0);
    let kept = if is_sampled { kept_share(step.before.table, step.after.table, &[]) } else { 1.0 };
    ((1.0 - kept) * step.before.rows() as f64).round() as u64
}

/// The rows that a step brought: new ones or, in a register, those whose cells changed.
pub fn moved_rows(step: &Step<'_>) -> Option<u64> {
    let is_rewritten = || Some(unkept_rows(step)).filter(|&rows| rows * REWRITTEN_ONE_IN > step.before.rows());
    match (step.export.mode, step.export.key.is_empty()) {
        (Mode::Register, false) => {}
        // A register may be configured as a snapshot, and then gains no rows.
        (Mode::Snapshot, _) if step.after.rows() == step.before.rows() => return Some(is_rewritten().unwrap_or(0)),
        _ => return Some(step.new_rows()),
    }
    let matched = Some(step.matched()).filter(|matched| !matched.is_empty())?;
    Some(changed_rows(step.before.table, step.after.table, matched) as u64)
}

/// The chance that an ordinary load of an export that repeats its rows has not moved.
pub fn chance_of_standstill(load: &LoadPair<'_>) -> f64 {
    let steps = load.own_steps();
    let counted = latest(&steps, if load.mode() == Mode::Register { RECENT } else { HISTORY_LOADS }).iter();
    let moves: Vec<(Stamp, u64)> = counted.filter_map(|step| Some((step.after.stamp, moved_rows(step)?))).collect();
    chance_of_nothing(&moves, load.reference.stamp, load.reference.excused_through)
}
