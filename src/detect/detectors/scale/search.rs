//! The search for the line that turns one price list into another, and the decoys that it has to beat.

use super::{CENT, FEWEST_POINTS, Line, Prices, ROUNDING, TENTH};
use crate::sketch::stats::{binomial_tail, mean};

/// Up to this many values are a price list, whose commonest prices stay the same from load to load.
const SHORT_LIST: usize = 60;
/// Fixed fees are mostly multiples of this many cents.
const FEE_STEP: i32 = 5;
/// Fees above one whole unit are rare, so the multiples end there.
const FEE_STEPS: i32 = 20;
/// The other fees that people choose, in cents, end in a nine or are large and round.
const OTHER_FEES: [i32; 11] = [9, 19, 29, 39, 49, 99, 150, 200, 250, 300, 500];
/// A fee comes with a small rate, so fees are only tried where the range comes this near to a level that is unmoved.
const FEE_REACH: f64 = 0.3;

/// The logarithm of the factor is searched in steps this fine, which move a price of 100 by a cent.
const STEP: f64 = 1e-4;
/// A bin's factor is taken at its middle, so that it is off by half a step at most.
const BIN_MIDDLE: f64 = 0.5;
/// A logarithm needs a positive number, so a value that rounding could make zero counts as this.
const SMALLEST_VALUE: f64 = 1e-12;
/// Every pair of values votes, so only this many of the commonest new ones take part.
const MOST_NEW_VOTERS: usize = 100;
/// More old values vote than new ones, so that a new value's origin is likely to be among them.
const MOST_OLD_VOTERS: usize = 250;
/// Lines through two prices grow with the fourth power of their number, so only this many prices are used.
const MOST_ANCHORS: usize = 5;
/// A fee is small beside a price, so an offset of this share of the higher price is a coincidence.
const MOST_OFFSET_SHARE: f64 = 0.25;
/// A step's error grows with the price, and is allowed for up to the largest of this many commonest prices.
const REFINING_PRICES: usize = 10;

/// The usual fee takes off no more than this, so an offset from here to zero is believed more readily.
const LARGEST_USUAL_FEE: f64 = -0.5;
/// An offset is one more number to fit, so a line with a usual fee keeps only this part of its overlap.
const USUAL_FEE_MERIT: f64 = 0.96;
/// Prices that all end in .99 fit as well one whole unit up or down, so other offsets keep only this part.
const OTHER_OFFSET_MERIT: f64 = 0.75;

/// Offsets this many last places away are beyond rounding, so they fit only values that fill their range.
const DECOY_OFFSETS: [f64; 4] = [-3.0, -2.0, 2.0, 3.0];
/// Decoy factors are sought this far to either side, where they still suit the level but cannot be the true one.
const DECOY_DISTANCE: f64 = 0.12;
/// The search for a decoy reaches less far than that distance, so that it never finds the line itself.
const DECOY_REACH: f64 = 0.1;
/// With no more prices than this, a wrong factor may well carry the commonest onto another, so none is tried.
const TOO_FEW_FOR_DECOYS: usize = 12;

/// However many pairs of values there are, the search has no more different factors than this.
const MOST_FACTORS: usize = 8000;

/// The fixed parts of the usual payment fees, as offsets. The first is zero.
pub fn fees() -> impl Iterator<Item = f64> {
    (0..=FEE_STEPS).map(|step| step * FEE_STEP).chain(OTHER_FEES).map(|cents| f64::from(-cents) / 100.0)
}

/// Every pair of a new and an old value votes for the factors that would turn one into the other.
fn voted_factor(
    new: &[(f64, f64)],
    old: &[(f64, f64)],
    offset: f64,
    unit: f64,
    (centre, reach): (f64, f64),
) -> Option<Line> {
    let bins = (2.0 * reach / STEP) as usize;
    // A vote covers a range of bins, so only its two ends are noted, and a running sum gives the votes.
    let mut steps = vec![0.0; bins + 2];
    for &(value, weight) in new {
        let [low, high] =
            [-ROUNDING, ROUNDING].map(|side| (value - offset + side * unit).max(SMALLEST_VALUE).ln() - centre + reach);
        for &(old_log, old_weight) in old {
            let (from, to) = ((low - old_log) / STEP, (high - old_log) / STEP);
            if to >= 0.0 && from < bins as f64 {
                steps[from as usize] += weight * old_weight;
                steps[(to as usize).min(bins) + 1] -= weight * old_weight;
            }
        }
    }
    let votes = steps.iter().scan(0.0, |votes, step| {
        *votes += step;
        Some(*votes)
    });
    let (bin, _) = votes.enumerate().max_by(|a, b| a.1.total_cmp(&b.1))?;
    Some(Line { factor: ((bin as f64 + BIN_MIDDLE) * STEP + centre - reach).exp(), offset })
}

/// The commonest values of both sides, weighted for `voted_factor`. The old ones are logarithms.
fn voters(now: &Prices, old: &Prices) -> [Vec<(f64, f64)>; 2] {
    let new = now.commonest(MOST_NEW_VOTERS).into_iter().map(|price| (price.0, price.1.sqrt()));
    [new.collect(), old.commonest(MOST_OLD_VOTERS).into_iter().map(|price| (price.0.ln(), price.1.sqrt())).collect()]
}

/// On a short list any two prices fix a line, whatever its offset.
fn lines_through_pairs(now: &Prices, old: &Prices) -> Vec<Line> {
    let pairs = |prices: &Prices| {
        let top = prices.commonest(MOST_ANCHORS);
        top.iter().flat_map(|a| top.iter().filter(|b| b.0 > a.0).map(|b| (a.0, b.0))).collect::<Vec<_>>()
    };
    let line = |(old_low, old_high): (f64, f64), &(low, high): &(f64, f64)| {
        let factor = (high - low) / (old_high - old_low);
        Some(Line { factor, offset: ((low - factor * old_low) * 100.0).round() / 100.0 })
            .filter(|line| line.offset.abs() < MOST_OFFSET_SHARE * high)
    };
    let new_pairs = pairs(now);
    pairs(old).into_iter().flat_map(|old| new_pairs.iter().filter_map(move |new| line(old, new))).collect()
}

/// The line under which `now` is most like `old`, and how alike they then are.
/// `range` is the logarithm of the likeliest factor, and how far from it to look.
pub fn best_line(now: &Prices, old: &Prices, range: (f64, f64)) -> Option<(Line, f64)> {
    let (unit, [new_votes, old_votes]) = (now.unit(), voters(now, old));
    // Only money has fees, and it is counted in cents.
    let has_cents = unit == CENT || (unit == TENTH && now.0.len() <= SHORT_LIST);
    let offsets = fees().filter(|&fee| fee == 0.0 || (has_cents && range.0.abs() < range.1 + FEE_REACH));
    let mut lines: Vec<Line> =
        offsets.filter_map(|fee| voted_factor(&new_votes, &old_votes, fee, unit, range)).collect();
    if old.0.len() <= SHORT_LIST {
        let in_range = |line: &Line| (line.factor.ln() - range.0).abs() < range.1 && (has_cents || line.offset == 0.0);
        lines.extend(lines_through_pairs(now, old).into_iter().filter(in_range));
    }
    let largest = new_votes.iter().take(REFINING_PRICES).map(|price| price.0).fold(0.0, f64::max);
    // A line from the vote is only as exact as its step, so it is fitted again to the prices that it matches.
    let refined = |line: Line| {
        let near =
            |line: Line, slack: f64| line.refitted(now.matches(old, line, slack).map(|found| (found.old, found.new)));
        let tries = [line, near(line, ROUNDING * unit), near(near(line, ROUNDING * unit + STEP * largest), unit)];
        let scored = tries
            .into_iter()
            .flat_map(|line| [line, line.tidied()])
            .map(|line| (line, now.overlap(old, line, ROUNDING * unit)));
        scored.max_by(|a, b| a.1.total_cmp(&b.1))
    };
    let merit = |&(line, overlap): &(Line, f64)| match line.offset {
        0.0 => overlap,
        LARGEST_USUAL_FEE..0.0 => overlap * USUAL_FEE_MERIT,
        _ => overlap * OTHER_OFFSET_MERIT,
    };
    let is_testable =
        |line: Line| line.offset == 0.0 || now.matches(old, line, ROUNDING * unit).count() >= FEWEST_POINTS;
    let found = lines.into_iter().filter_map(refined).filter(|found| found.0.is_change() && is_testable(found.0));
    found.max_by(|a, b| merit(a).total_cmp(&merit(b)))
}

/// How well wrong lines do. A search over thousands always finds something, and any line near the
/// right size suits values that fill their range; a true one stands alone.
pub fn best_decoy(now: &Prices, old: &Prices, line: Line) -> f64 {
    let (unit, [new_votes, old_votes]) = (now.unit(), voters(now, old));
    let beside =
        DECOY_OFFSETS.map(|steps| now.likeness_under(old, Line { offset: line.offset + steps * unit, ..line }));
    let sides = [-DECOY_DISTANCE, DECOY_DISTANCE].into_iter().filter(|_| now.0.len() > TOO_FEW_FOR_DECOYS);
    let others = sides
        .filter_map(|side| voted_factor(&new_votes, &old_votes, 0.0, unit, (line.factor.ln() + side, DECOY_REACH)));
    others.map(|other| now.likeness_under(old, other)).fold(mean(&beside), f64::max)
}

/// The chance that the best of all the lines that were tried matches as many values by luck. It is none where
/// the old values fill their range, so that any line matches most.
pub fn chance_of_matches(now: &Prices, old: &Prices, line: Line) -> Option<f64> {
    let (unit, values) = (now.unit(), now.0.len());
    let matched = |line: Line| now.matches(old, line, ROUNDING * unit).count();
    let beside =
        DECOY_OFFSETS.map(|steps| matched(Line { offset: line.offset + steps * unit, ..line }) as f64 / values as f64);
    let by_spacing = old.0.len() as f64 * unit / (line.factor * old.0.last()?.0);
    let luck = Some(mean(&beside).max(by_spacing)).filter(|luck| luck * 2.0 < 1.0)?;
    // The factor is fitted to one value, and an offset that is no usual fee to another.
    let is_fee = fees().any(|fee| (fee - line.offset).abs() < ROUNDING * CENT);
    let (fitted, offsets) = if is_fee { (1, if line.offset == 0.0 { 1 } else { fees().count() }) } else { (2, values) };
    let tried = (values * old.0.len()).min(MOST_FACTORS) * offsets;
    let [hits, trials] = [matched(line), values].map(|count| count.saturating_sub(fitted) as u64);
    Some(binomial_tail(hits, trials, luck) * tried as f64)
}
