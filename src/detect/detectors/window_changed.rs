//! Catches a rolling export that reaches back another number of days.
//! Misfires on a window that is set by the calendar, such as three whole months, before it has shown its longest span.

use serde::{Deserialize, Serialize};

use crate::{
    detect::{AllColumns, Case, Describe, Detector, EpisodeKey, LoadPair, Proposal, Signal},
    model::{Claim, Kind, Mode, Sentence, wording::counted},
    reference::{Step, days::day_of},
};

/// It takes this many steps to show where a window ends.
const FEWEST_STEPS: usize = 5;
/// Fewer rows than this may have been erased, or be late strays.
const FEWEST_ROWS: u64 = 5;

pub struct WindowChanged;

/// The rows that left too early, or that are older than any before.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    rows: u64,
}

/// How old a rolling export's rows get, in days before the load's date.
struct Window {
    /// The age of the latest day, on a load that is up to date.
    lag: i32,
    /// No day of this age or younger has ever left.
    kept: i32,
    /// No day older than this has ever stayed.
    widest: i32,
}

impl Window {
    fn of(load: &LoadPair<'_>) -> Option<Self> {
        let is_normal =
            |step: &&Step<'_>| [step.before, step.after].iter().all(|side| load.reference.is_normal(side.stamp));
        let (mut lags, mut oldest, mut left) = (Vec::new(), Vec::new(), Vec::new());
        for step in load.own_steps().into_iter().filter(is_normal) {
            let (Some((before, after)), today) = (step.days(), day_of(step.after.stamp)) else { continue };
            lags.push(today - after.last());
            oldest.push(today - after.first());
            left.extend(before.iter().rfind(|day| day.0 < after.first()).map(|day| today - day.0));
        }
        let (widest, youngest_left) = (oldest.into_iter().max()?, left.into_iter().min()?);
        let window = Self {
            lag: *lags.iter().min()?,
            kept: widest.min(youngest_left - 1),
            widest: widest.max(youngest_left - 1),
        };
        (lags.len() >= FEWEST_STEPS).then_some(window)
    }

    fn days(&self, oldest: i32) -> u64 {
        (oldest - self.lag + 1).max(1).unsigned_abs().into()
    }
}

impl Detector<AllColumns<'_>> for WindowChanged {
    fn propose(&self, all: &AllColumns<'_>) -> Proposal {
        detect(all).filter(|_| !all.load.reference.rules.is_off(Kind::WindowChanged)).unwrap_or_default()
    }

    fn explains(&self, _: &Signal, other: &Signal, _: &Case<'_, AllColumns<'_>>) -> bool {
        matches!(other.kind(), Kind::Volume | Kind::CategoryVanished | Kind::CategoryAppeared)
    }
}

fn detect(all: &AllColumns<'_>) -> Option<Proposal> {
    let load = all.load;
    let (before, after) = load.step().filter(|_| load.mode() == Mode::Rolling)?.days()?;
    let (window, today) = (Window::of(load)?, day_of(load.reference.stamp));
    let oldest = today - after.first();
    let left_early = before.rows_where(|day| day < after.first() && today - day <= window.kept);
    // A file that has stood still is older by its date alone.
    let has_moved_on = after.last() > before.last() || after.first() < before.first();
    let too_old = if has_moved_on { after.rows_where(|day| today - day > window.widest) } else { 0 };
    let is_longer = oldest > window.widest;
    let open = load
        .reference
        .open
        .iter()
        .find(|open| matches!(open.claim(), Claim::WindowChanged { from, to } if (to > from) == is_longer));
    if left_early.max(too_old) < FEWEST_ROWS || !all.has_sound_days() {
        // The days at the window's end may be empty ones, which show nothing.
        let undecided: Vec<EpisodeKey> =
            open.filter(|_| oldest < window.kept).map(|open| open.key.clone()).into_iter().collect();
        return Some(Proposal { undecided, ..Proposal::default() });
    }
    let from = window.days(if is_longer { window.widest } else { window.kept });
    let claim = open.map_or(Claim::WindowChanged { from, to: window.days(oldest) }, |open| open.claim().clone());
    let rows = left_early.max(too_old);
    Some(Proposal::of([Signal::of_load(claim, Evidence { rows }).on_rows(rows)]))
}

impl Describe for Evidence {
    fn is_exact(&self) -> bool {
        true
    }

    fn word(&self, signal: &Signal) -> Sentence {
        let (from, to) = signal.claim.sides();
        let is_longer = matches!(signal.claim, Claim::WindowChanged { from, to } if to > from);
        let how = if is_longer { "older than any that it held before" } else { "gone before their time" };
        Sentence::new(format!("the window went from {from} days to {to}"))
            .because(format!("{} are {how}", counted(self.rows, "row")))
    }
}

#[cfg(test)]
mod tests;
