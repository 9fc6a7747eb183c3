//! Catches an export that stops at a round number of rows, which is a limit of the vendor's tool.
//! Misfires on a feed that is cut to a round size on purpose, such as a list of the top 100, when it first reaches it.

use serde::{Deserialize, Serialize};
use statrs::distribution::{Continuous, ContinuousCDF, Normal};

use crate::{
    detect::{
        AllColumns, Budget, Case, Describe, Detector, Proposal, Signal, Size, pair::RECENT, partial_day::partial_day,
    },
    model::{Claim, Class, Direction, Figure, Kind, Sentence, Severity, Stamp, wording::count},
    reference::Fraction,
    sketch::stats::latest,
};

/// No tool limits an export to fewer rows than this.
const SMALLEST_LIMIT: u64 = 100;
/// Limits that people set start with one of these pairs of digits, and go on with zeros.
const LEADING_DIGITS: [u64; 6] = [10, 15, 20, 25, 30, 50];
/// Limits that programs have are powers of two from this one on.
const SMALLEST_POWER_OF_TWO: u64 = 1024;
/// A header may count against a limit from this size on, which leaves one row fewer.
const SMALLEST_LIMIT_WITH_HEADER: u64 = 1000;
/// Numbers are written in this base.
const BASE: u64 = 10;
/// However steady a feed's size has been, it is taken to vary by this share.
const LEAST_SPREAD: f64 = 0.01;
/// Sizes have heavy tails, so a load counts as no more than this many spreads below its forecast.
const MOST_SPREADS: f64 = 3.0;
/// A feed that has the same size as the load before in this share of its loads lands on any size for a while.
const STICKY_SIZES: Fraction = Fraction(1, 5);
/// A load that is also short, or whose day stops early, is this much less likely than one that only has a round size.
const CUT_DAY_CHANCE: f64 = 0.01;
/// Any of several limits would have been noticed, on any of several days, which this many tries pay for.
const LIMITS_NEARBY: f64 = 10.0;

pub struct RowCap;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    expected: Figure,
    /// The earlier loads with exactly as many rows, since the last that had more.
    repeats: u64,
}

fn is_limit(rows: u64) -> bool {
    let is_round = |limit: u64| {
        let unit = BASE.pow(limit.ilog10() - 1);
        (limit.is_multiple_of(unit) && LEADING_DIGITS.contains(&(limit / unit)))
            || (limit.is_power_of_two() && limit >= SMALLEST_POWER_OF_TWO)
    };
    rows >= SMALLEST_LIMIT && (is_round(rows) || (rows + 1 >= SMALLEST_LIMIT_WITH_HEADER && is_round(rows + 1)))
}

/// The chance of exactly `rows`, among the ordinary loads that a limit of that size would cut.
fn chance_of_landing(size: Size, rows: u64) -> f64 {
    let (spread, normal) = (size.spread.max(LEAST_SPREAD), Normal::standard());
    let score = (size.miss(rows) / spread).clamp(-MOST_SPREADS, MOST_SPREADS);
    (normal.pdf(score) / normal.sf(score) / (spread * rows as f64)).min(1.0)
}

impl Detector<AllColumns<'_>> for RowCap {
    fn propose(&self, all: &AllColumns<'_>) -> Proposal {
        // A day that is smaller than the limit cannot show whether the limit is still there.
        let is_under = |claim: &Claim| matches!(claim, Claim::RowCap { to } if all.load.now.rows < *to);
        let undecided =
            all.load.reference.open.iter().filter(|open| is_under(open.claim())).map(|open| open.key.clone());
        Proposal {
            undecided: undecided.collect(),
            ..Proposal::of(detect(all).filter(|_| !all.load.reference.rules.is_off(Kind::RowCap)))
        }
    }

    /// What lies past the limit is missing, with its days and its codes.
    fn explains(&self, _: &Signal, other: &Signal, _: &Case<'_, AllColumns<'_>>) -> bool {
        use Kind::{CategoryVanished, PeriodMissing, Stale, Volume, WindowChanged};
        matches!(other.kind(), CategoryVanished | PeriodMissing | Stale | Volume | WindowChanged)
            || other.class() == Class::Observation
            || other.goes(Kind::NullRate, Direction::Down)
    }
}

fn detect(all: &AllColumns<'_>) -> Option<Signal> {
    let (rows, reference) = (all.load.now.rows, all.load.reference);
    let claim = is_limit(rows).then_some(Claim::RowCap { to: rows })?;
    let is_settled = reference.settled().any(|settled| *settled.claim() == claim);
    let sizes = reference.normal_sizes();
    // A round size is no sign of a limit where the feed has it by design, or where it is just half a file.
    let is_designed = |&(_, usual): &(Stamp, u64)| usual == rows || usual == 2 * rows;
    let lately = latest(&sizes, RECENT);
    if is_settled || lately.iter().filter(|load| is_designed(load)).count() * 2 > lately.len() {
        return None;
    }
    let uncapped: Vec<(Stamp, u64)> = sizes.iter().copied().filter(|load| load.1 != rows).collect();
    let size = Size::of(&uncapped, reference.stamp, rows).filter(|size| size.miss(rows) < size.tolerance)?;
    let lately = latest(&uncapped, RECENT);
    let is_sticky =
        STICKY_SIZES.is_exceeded(lately.windows(2).filter(|pair| pair[0].1 == pair[1].1).count(), lately.len());
    let has_shrunk = all.load.mode().is_cumulative()
        && all.load.step().is_some_and(|step| step.before.rows() > rows && !step.is_reset());
    let is_short = has_shrunk || -size.miss(rows) > size.tolerance;
    let since_larger = latest(&reference.deliveries, RECENT).iter().rev().take_while(|load| load.rows <= rows);
    let repeats: Vec<Stamp> = since_larger.filter(|load| load.rows == rows).map(|load| load.stamp).collect();
    // A size that a person approved once needs a repeat to be suspect. One approved twice is the feed's own.
    let times_approved = reference.past.iter().filter(|past| past.approved && past.profile.rows == rows).count();
    if times_approved > repeats.len().min(1) || (is_sticky && !is_short) {
        return None;
    }
    let forecasts = repeats.iter().filter_map(|&stamp| Size::of(&uncapped, stamp, rows)).chain([size]);
    let is_cut = is_short || all.columns.iter().any(|column| partial_day(column).is_some());
    let chance = forecasts.map(|size| chance_of_landing(size, rows)).product::<f64>()
        * if is_cut { CUT_DAY_CHANCE } else { LIMITS_NEARBY };
    let is_open = reference.is_capped_at(rows);
    let signal = Signal::of_load(claim, Evidence { expected: Figure(size.expected), repeats: repeats.len() as u64 });
    (is_open || Budget::OF_LOAD.allows(chance))
        .then(|| signal.raised_if(!repeats.is_empty(), Severity::Stop).by_chance(if is_open { 0.0 } else { chance }))
}

impl Describe for Evidence {
    fn word(&self, signal: &Signal) -> Sentence {
        let Claim::RowCap { to } = signal.claim else { return Sentence::default() };
        let again =
            (self.repeats > 0).then(|| format!("{} loads have now had exactly that many", count(self.repeats + 1)));
        Sentence::new(format!("the export stops at {} rows", count(to)))
            .because(format!("about {} are usual for this kind of day", count(self.expected.0.round() as u64)))
            .and_any(again)
    }
}

#[cfg(test)]
mod tests;
