//! Catches a load with too few or too many rows, one that lacks a part, and a slow decline.
//! Misfires on holidays and campaigns, which no earlier load foretells.

use serde::{Deserialize, Serialize};

use super::period_missing::is_at_the_end;
use crate::{
    detect::{
        AllColumns, AnyEvidence, Budget, Case, Describe, Detector, LoadPair, Proposal, Reference, Signal, Size,
        lost_values::{LostValues, lost_values},
        pair::YOUNG,
        partial_day::{PartialDay, partial_day},
        standstill::{chance_of_nothing, start_of_empty_run},
    },
    model::{
        Claim, Class, Direction, Figure, Kind, Mode, Sentence, Severity, Stamp,
        wording::{count, counted, percent},
    },
    reference::{Step, days::date_of},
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

pub struct Volume;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Evidence {
    /// A cumulative export against the last normal load.
    Cumulative {
        rows: u64,
        before: u64,
        on: Stamp,
    },
    PartialDay {
        rows: u64,
        expected: Figure,
        day: PartialDay,
    },
    LostValues {
        rows: u64,
        expected: Figure,
        lost: LostValues,
    },
    Size {
        rows: u64,
        expected: Figure,
    },
    /// The latest day of an export that holds several.
    LatestDay {
        rows: u64,
        expected: Figure,
    },
    Decline {
        in_baseline: u64,
        lately: u64,
    },
}

/// Fewer rows and a missing code may as well be a quiet day and a merged code, and then both are said.
fn stands_by_itself(volume: &Signal) -> bool {
    volume.severity > Severity::Info && !matches!(volume.evidence, AnyEvidence::Volume(Evidence::LostValues { .. }))
}

impl Detector<AllColumns<'_>> for Volume {
    fn propose(&self, all: &AllColumns<'_>) -> Proposal {
        let found = detect(all);
        // What is cut off a cumulative export are its newest rows, and a change may be in those alone.
        let lacks_new_rows = all.load.mode().gains_rows()
            && found
                .as_ref()
                .is_some_and(|volume| stands_by_itself(volume) && volume.goes(Kind::Volume, Direction::Down));
        let hidden = all.load.reference.open.iter().filter(|open| lacks_new_rows && open.class() == Class::Meaning);
        Proposal { undecided: hidden.map(|open| open.key.clone()).collect(), ..Proposal::of(found) }
    }

    /// Half a file is not also thirty vanished codes and a new mix.
    fn explains(&self, cause: &Signal, other: &Signal, _: &Case<'_, AllColumns<'_>>) -> bool {
        stands_by_itself(cause)
            && match other.kind() {
                Kind::CategoryVanished | Kind::CategoriesSwapped => cause.goes(Kind::Volume, Direction::Down),
                Kind::Stale => cause.goes(Kind::Volume, Direction::Down),
                // A file that is cut lacks its last days too.
                Kind::PeriodMissing => is_at_the_end(other),
                kind => kind.class() == Class::Observation || other.goes(Kind::NullRate, Direction::Down),
            }
    }
}

fn signal(direction: Direction, evidence: Evidence) -> Signal {
    Signal::of_load(Claim::Volume { direction: Some(direction) }, evidence)
}

fn detect(all: &AllColumns<'_>) -> Option<Signal> {
    let (load, rows, reference) = (all.load, all.load.now.rows, all.load.reference);
    let earlier = reference.normal_sizes();
    if load.step().is_some_and(Step::is_reset) {
        return None;
    }
    if load.mode().is_cumulative()
        && let Some(largest_step) = largest_step_of_growth(&earlier, load)
    {
        return of_cumulative_export(rows, *earlier.last()?, largest_step).or_else(|| latest_day(load));
    }
    // A young instance has no size of its own yet, and borrows none.
    let size = Size::of(&earlier, reference.stamp, rows).filter(|_| !reference.borrowed || earlier.len() >= YOUNG)?;
    let (miss, expected) = (size.miss(rows), Figure(size.expected));
    // A day that was moved by some hours also ends at another time.
    let is_day_in_place = all.found.iter().all(|found| found.kind() != Kind::TimeShifted);
    if let Some(day) = all.columns.iter().filter(|_| is_day_in_place && miss < PARTIAL_DAY_MISS).find_map(partial_day) {
        return Some(signal(Direction::Down, Evidence::PartialDay { rows, expected, day }));
    }
    let tolerance = size.tolerance * if is_open(reference, Direction::of(miss)) { OPEN_TOLERANCE } else { 1.0 };
    if rows == 0 {
        let is_odd = Budget::OF_LOAD.allows(chance_of_nothing(&earlier, reference.stamp, reference.excused_through))
            || (miss.abs() > tolerance && earlier.len() < YOUNG);
        if is_odd {
            // The forecast follows a run of empty loads down, so what is usual comes from before it.
            let before_run = &earlier[..start_of_empty_run(&earlier)];
            let expected = Size::of(before_run, reference.stamp, rows).map_or(expected, |size| Figure(size.expected));
            return Some(signal(Direction::Down, Evidence::Size { rows, expected }));
        }
    } else if miss.abs() > tolerance {
        return Some(signal(Direction::of(miss), Evidence::Size { rows, expected }));
    }
    if let Some((lost, _)) = lost_values(all).filter(|&(_, share)| is_explained_by_loss(size, miss, share)) {
        return Some(signal(Direction::Down, Evidence::LostValues { rows, expected, lost }));
    }
    latest_day(load).or_else(|| slow_decline(reference, &earlier))
}

/// A window of many days hides that its latest one is short.
fn latest_day(load: &LoadPair<'_>) -> Option<Signal> {
    let newest = |step: &Step<'_>| {
        let (before, after) = step.days()?;
        (after.last() > before.last()).then(|| (Stamp::from(date_of(after.last())), after.rows_on(after.last())))
    };
    let (day, rows) = newest(load.step().filter(|_| matches!(load.mode(), Mode::Rolling | Mode::PeriodToDate))?)?;
    let normal = load.own_steps().into_iter().filter(|step| load.reference.is_normal(step.after.stamp));
    let earlier: Vec<(Stamp, u64)> = normal.filter_map(newest).collect();
    let size = Size::of(&earlier, day, rows).filter(|_| earlier.len() >= YOUNG)?;
    (-size.miss(rows) > size.tolerance)
        .then(|| signal(Direction::Down, Evidence::LatestDay { rows, expected: Figure(size.expected) }))
}

/// The most rows that one load has added, if the export mostly grows and never shrinks but to start a period.
fn largest_step_of_growth(earlier: &[(Stamp, u64)], load: &LoadPair<'_>) -> Option<f64> {
    let steps: Vec<f64> =
        latest(earlier, GROWTH_LOADS).windows(2).map(|pair| pair[1].1 as f64 - pair[0].1 as f64).collect();
    let has_periods = load.mode() == Mode::PeriodToDate || load.own_steps().into_iter().any(Step::is_reset);
    let mostly_grows = steps.iter().filter(|&&step| step > 0.0).count() * GROWING_ONE_IN > steps.len();
    (mostly_grows && (has_periods || steps.iter().all(|&step| step >= 0.0))).then(|| highest(steps))
}

/// A cumulative export may grow at any pace, short of a leap, and never shrinks.
fn of_cumulative_export(rows: u64, (stamp, before): (Stamp, u64), largest_step: f64) -> Option<Signal> {
    let step = rows as f64 - before as f64;
    let has_shrunk = -step > (before as f64 * ERASED_SHARE).max(ERASED_ROWS);
    let has_leapt = step > (before as f64 * LEAP_SHARE).max(LEAP_STEPS * largest_step);
    (has_shrunk || has_leapt).then(|| signal(Direction::of(step), Evidence::Cumulative { rows, before, on: stamp }))
}

/// Whether the load is short by about the share of rows that its lost values used to have.
fn is_explained_by_loss(size: Size, miss: f64, lost_share: f64) -> bool {
    size.expected >= FEWEST_ROWS_FOR_LOST_VALUES
        && miss < LOST_VALUES_MISS
        && miss < LOST_VALUES_EXPLAINED * (1.0 - lost_share.min(HIGHEST_LOST_SHARE)).ln()
}

fn is_open(reference: &Reference<'_>, direction: Direction) -> bool {
    let mut holding = reference.open.iter().filter(|open| open.holds);
    holding.any(|open| open.signal.goes(Kind::Volume, direction))
}

/// The history follows a slow decline, so that is held against the baseline.
fn slow_decline(reference: &Reference<'_>, earlier: &[(Stamp, u64)]) -> Option<Signal> {
    let approved: Vec<f64> =
        reference.past.iter().filter(|past| past.approved).map(|past| past.profile.rows as f64).collect();
    let lately = median(&latest(earlier, LATELY_LOADS).iter().map(|&(_, rows)| rows as f64).collect::<Vec<_>>());
    let is_reviewed = reference.settled().any(|settled| settled.kind() == Kind::Volume);
    let baseline = median(&approved);
    (lately < DECLINED_SHARE * baseline && approved.len() >= YOUNG && !reference.borrowed && !is_reviewed).then(|| {
        let evidence = Evidence::Decline { in_baseline: baseline as u64, lately: lately as u64 };
        Signal { severity: Severity::Info, ..Signal::of_load(Claim::Volume { direction: None }, evidence) }
    })
}

fn compared(rows: u64, Figure(expected): Figure) -> String {
    format!("{} where about {} are usual for this kind of day", counted(rows, "row"), count(expected.round() as u64))
}

impl Describe for Evidence {
    fn is_exact(&self) -> bool {
        matches!(self, Self::Cumulative { .. })
    }

    fn word(&self, signal: &Signal) -> Sentence {
        let is_up = signal.claim.direction() == Some(Direction::Up);
        let part_missing = Sentence::new("part of the file is missing");
        match self {
            Self::Cumulative { rows, before, on } => {
                let how = if is_up { "leapt" } else { "shrank" };
                Sentence::new(format!(
                    "the cumulative export {how} from {} rows on {on} to {}",
                    count(*before),
                    count(*rows)
                ))
            }
            Self::PartialDay { rows, expected, day } => part_missing.because(day).and(compared(*rows, *expected)),
            Self::LostValues { rows, expected, lost } => part_missing.because(lost).and(compared(*rows, *expected)),
            Self::Size { rows, expected } => {
                let change = percent((*rows as f64 / expected.0.max(1.0) - 1.0).abs());
                Sentence::new(compared(*rows, *expected))
                    .because(format!("{change} {}", if is_up { "more" } else { "fewer" }))
            }
            Self::LatestDay { rows, expected } => {
                Sentence::new("the latest day is short").because(compared(*rows, *expected))
            }
            Self::Decline { in_baseline, lately } => Sentence::new(format!(
                "loads have shrunk slowly, from about {} rows in the baseline to {}",
                count(*in_baseline),
                count(*lately)
            )),
        }
    }

    fn quoted_columns(&self) -> Vec<&str> {
        match self {
            Self::PartialDay { day, .. } => vec![&day.column],
            Self::LostValues { lost, .. } => vec![lost.column()],
            _ => Vec::new(),
        }
    }
}

#[cfg(test)]
mod tests;
