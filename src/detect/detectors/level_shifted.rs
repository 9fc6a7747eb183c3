//! Catches a measure whose typical value jumped or crept, with no cause to name.
//! Misfires on real moves such as a sale, so it only logs unless the jump is vast.
//!
//! Levels are logarithms, so a difference of 0.1 is about a tenth.

use serde::{Deserialize, Serialize};

use crate::{
    detect::{
        ColumnPair, Describe, Detector, Proposal, Signal,
        level::{level, level_error},
        odds::Forecast,
    },
    model::{Claim, Direction, Figure, Kind, Role, Sentence, Severity, Stamp, wording::rounded},
    sketch::stats::{deviation, highest, latest, lowest, median},
};

/// A level within about a tenth of one that a recent load had is no news.
const LEAST_DISTANCE: f64 = 0.1;
/// Rows are not independent, so a level is noisier than its sampling error by this factor.
const SAMPLING_MARGIN: f64 = 1.5;
/// Even a steady level moves by this much.
const LEAST_NOISE: f64 = 0.01;
/// A young history has not shown how much its level moves.
const YOUNG_LEAST_NOISE: f64 = 0.1;
/// Real levels have heavy tails, so a move takes this many deviations.
const LEAST_SCORE: f64 = 6.0;
/// A jump is also this many times the worst miss of any earlier forecast.
const WORST_MISS_MARGIN: f64 = 2.0;
/// A jump warns only from this many deviations on.
const EXTREME_SCORE: f64 = 12.0;
/// It must also pass every recent level by this factor, which business seldom does in a day.
const EXTREME_FACTOR: f64 = 3.0;
/// The level of fewer cells than this is too rough for a warning.
const FEWEST_EXTREME_CELLS: u64 = 20;
/// A measure has a size of its own if the value at this rank is above zero.
const SIZED_RANK: f64 = 0.25;
/// A creep compares at least a week of approved loads with the latest week, so that weekdays cancel out.
const CREEP_LOADS: usize = 7;
/// A creep by less than this factor is ordinary growth.
const LEAST_CREEP_FACTOR: f64 = 1.2;
/// A typical value is known to about this many digits.
const DIGITS_SHOWN: usize = 3;

pub struct LevelShifted;

/// The typical value before and now.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    was: Figure,
    is: Figure,
    has_crept: bool,
}

impl Detector<ColumnPair<'_>> for LevelShifted {
    fn propose(&self, column: &ColumnPair<'_>) -> Proposal {
        Proposal::of(detect(column))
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
    let (now, series) = (level(&column.now)?, column.series(level));
    jump(column, now, &series).or_else(|| creep(column, now, &series))
}

fn jump(column: &ColumnPair<'_>, now: f64, series: &[(Stamp, f64)]) -> Option<Signal> {
    let levels = || series.iter().map(|point| point.1);
    let beyond = (now - highest(levels())).max(lowest(levels()) - now);
    let forecast = (beyond > LEAST_DISTANCE && !series.is_empty()).then(|| Forecast::of(series, column.stamp()))?;
    let least_noise = if column.is_young() { YOUNG_LEAST_NOISE } else { LEAST_NOISE };
    let noise = forecast.spread().max(level_error(&column.now) * SAMPLING_MARGIN).max(least_noise);
    let miss = (now - forecast.expected).abs();
    let score = miss / noise;
    // Values around zero, such as delays, have no size of their own: one event multiplies them.
    let is_sized = column.past.last().and_then(|last| last.column.quantile(SIZED_RANK)).is_some_and(|low| low > 0.0);
    let is_extreme = is_sized
        && score > EXTREME_SCORE
        && beyond > EXTREME_FACTOR.ln()
        && column.filled() >= FEWEST_EXTREME_CELLS
        && !column.is_young();
    (score > LEAST_SCORE && miss > WORST_MISS_MARGIN * forecast.worst())
        .then(|| signal(column, forecast.expected, now, false).raised_if(is_extreme, Severity::Warn))
}

/// The history follows a slow creep, so that is held against the baseline.
fn creep(column: &ColumnPair<'_>, now: f64, series: &[(Stamp, f64)]) -> Option<Signal> {
    let approved: Vec<f64> =
        column.past.iter().filter(|past| past.load.approved).filter_map(|past| level(&past.column)).collect();
    let baseline = median(&approved);
    let lately = median(&latest(series, CREEP_LOADS).iter().map(|point| point.1).collect::<Vec<_>>());
    let has_crept = (lately - baseline).abs() > (LEAST_SCORE * deviation(&approved)).max(LEAST_CREEP_FACTOR.ln());
    let is_dismissed =
        column.load.reference.dismissed.iter().any(|dismissed| {
            dismissed.kind() == Kind::LevelShifted && dismissed.original_names == [column.original_name]
        });
    (approved.len() >= CREEP_LOADS && has_crept && !is_dismissed).then(|| signal(column, baseline, now, true))
}

fn signal(column: &ColumnPair<'_>, from: f64, now: f64, has_crept: bool) -> Signal {
    let [was, is] = [from, now].map(|level| Figure(rounded(level.exp(), DIGITS_SHOWN)));
    column.signal(Claim::LevelShifted { direction: Direction::of(now - from) }, Evidence { was, is, has_crept })
}

impl Describe for Evidence {
    fn word(&self, _: &Signal) -> Sentence {
        let how = if self.has_crept { "has crept, since the baseline," } else { "went" };
        Sentence::new(format!("the typical value {how} from {} to {}", self.was, self.is))
    }
}

#[cfg(test)]
mod tests;
