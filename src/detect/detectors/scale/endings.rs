//! Amounts that never recur may still be round: whole, or ending in .50 or .99. Net ones are not.

use super::{CENT, Evidence, Fit, Line, Prices, TENTH, WEEK, recent_levels, search::fees};
use crate::{
    detect::{level::level, pair::ColumnPair},
    model::Share,
    reference::is_money,
    sketch::stats::{binomial_tail, deviation, latest, lowest, median, share},
};

/// The share of round amounts means little among fewer distinct ones than this.
const FEWEST_AMOUNTS: usize = 10;
/// Chance gives an ending one amount in a hundred, so one in this many makes it a round one.
const ROUND_ENDING_ONE_IN: usize = 20;
/// In a small history an ending can reach that share by luck, so it also needs this many amounts.
const FEWEST_WITH_ENDING: usize = 5;
/// Unless amounts are usually round this much more often than by chance, their endings cannot show a change.
const LEAST_ROUNDNESS: f64 = 0.2;
/// Round endings are picked for being common, so the share that chance gives them is counted this many times.
const PICKED_ENDINGS_FACTOR: f64 = 2.0;
/// A factor spoils nearly every ending, so a load that keeps more than this part of the lowest roundness has none.
const MOST_KEPT: f64 = 0.55;

/// Thousands of lines are tried, so each is tried on no more than this many amounts.
const MOST_PROBES: usize = 150;
/// An amount was rounded by up to half a cent, and the last digit allows for the error of floats.
const HALF_A_CENT: f64 = 0.00501;
/// Rates are set in twentieths of a percent, of which a whole has this many.
const RATE_STEPS_PER_WHOLE: f64 = 2000.0;
/// The search ends at 30%, which covers the usual rates of sales tax and commission.
const RATE_STEPS: i32 = 600;
/// Only a payment's small rate, of up to 6%, comes with a fixed fee.
const RATE_STEPS_WITH_FEE: usize = 120;
/// Every fee is tried with every small rate, so only the fees of up to 80 cents are.
const FEES_TRIED: usize = 16;
/// A true factor also moves the level, to within this many of the level's standard deviations.
const REACH_DEVIATIONS: f64 = 4.0;
/// A steady level may still be this far off on one day, so the search is never narrower.
const LEAST_REACH: f64 = 0.1;
/// A young history does not know how far its level moves, so the search is at least this wide.
const YOUNG_REACH: f64 = 0.4;
/// Several lines may restore the same endings, and this small cost picks the one nearest to the level's move.
const LEVEL_MISFIT_COST: f64 = 0.05;
/// A fee is one more number to fit, so a line that has one must restore this much more.
const FEE_COST: f64 = 0.03;

/// Undoing a factor below one widens each amount to more than a cent, so luck is raised by this factor.
const LUCK_FACTOR: f64 = 1.3;
/// The best of thousands of lines is always lucky, so its success must be this unlikely.
const RESTORED_CHANCE: f64 = 1e-9;
/// Roundness varies by day, so the line need only bring back this part of the usual.
const RESTORED_OF_USUAL: f64 = 0.65;
/// A line explains nothing unless it leaves this many times as many round amounts as the load has anyway.
const RESTORED_OVER_KEPT: f64 = 1.8;

/// For each of the hundred endings, whether this column's amounts favour it.
struct RoundEndings([bool; 100]);

fn cents(value: f64) -> usize {
    ((value * 100.0).round() as i64).rem_euclid(100) as usize
}

impl RoundEndings {
    fn of(loads: &[Vec<f64>]) -> Self {
        let mut counts = [0; 100];
        loads.iter().flatten().for_each(|&value| counts[cents(value)] += 1);
        let total: usize = counts.iter().sum();
        Self(counts.map(|count| count * ROUND_ENDING_ONE_IN >= total && count >= FEWEST_WITH_ENDING))
    }

    /// The share of arbitrary amounts that would be round.
    fn by_chance(&self) -> f64 {
        share(self.0.iter().filter(|&&is_round| is_round).count(), 100)
    }

    fn share_of(&self, values: &[f64]) -> f64 {
        share(values.iter().filter(|&&value| self.0[cents(value)]).count(), values.len())
    }

    /// The share of `values` that `line` could have made of a round amount.
    fn share_under(&self, values: &[f64], line: Line) -> f64 {
        let is_restored = |&&value: &&f64| {
            let (low, high) = (line.undo(value - HALF_A_CENT) * 100.0, line.undo(value + HALF_A_CENT) * 100.0);
            (low.ceil() as i64..=high.floor() as i64).any(|cents| self.0[cents.rem_euclid(100) as usize])
        };
        share(values.iter().filter(is_restored).count(), values.len())
    }
}

/// Every way to take out or add a tax, or to take a payment's fee.
fn taxes_and_fees() -> impl Iterator<Item = Line> {
    let rates = (1..=RATE_STEPS).map(|step| f64::from(step) / RATE_STEPS_PER_WHOLE);
    let taxes = rates.clone().flat_map(|rate| [1.0 / (1.0 + rate), 1.0 - rate, 1.0 + rate]).map(Line::times);
    let with_fees = |rate: f64| fees().skip(1).take(FEES_TRIED).map(move |offset| Line { factor: 1.0 - rate, offset });
    taxes.chain(rates.take(RATE_STEPS_WITH_FEE).flat_map(with_fees))
}

/// Of the lines that suit the level's move, the one that makes most `probes` round, and the share that it does.
fn best_line(column: &ColumnPair<'_>, endings: &RoundEndings, probes: &[f64]) -> Option<(Line, f64)> {
    let levels = recent_levels(column);
    let moved = level(&column.now)? - median(latest(&levels, WEEK));
    let reach = (REACH_DEVIATIONS * deviation(&levels)).max(if column.is_young() { YOUNG_REACH } else { LEAST_REACH });
    let misfit = |line: Line| (line.factor.ln() - moved).abs();
    let merit = |&(line, restored): &(Line, f64)| {
        restored - LEVEL_MISFIT_COST * misfit(line) - if line.offset == 0.0 { 0.0 } else { FEE_COST }
    };
    let plausible = taxes_and_fees().filter(|&line| misfit(line) < reach);
    plausible.map(|line| (line, endings.share_under(probes, line))).max_by(|a, b| merit(a).total_cmp(&merit(b)))
}

pub fn detect(column: &ColumnPair<'_>) -> Option<Fit> {
    let distinct = |prices: Prices| prices.0.into_iter().map(|price| price.0).collect::<Vec<f64>>();
    let now = Some(Prices::of(&column.now))
        .filter(|now| now.0.len() >= FEWEST_AMOUNTS && now.unit() == CENT)
        .map(distinct)?;
    let loads = latest(&column.past, WEEK).iter().map(|past| distinct(Prices::of(&past.column)));
    let loads: Vec<Vec<f64>> = loads.filter(|amounts| amounts.len() >= FEWEST_AMOUNTS).collect();
    let endings = RoundEndings::of(&loads);
    let by_chance = endings.by_chance();
    let usuals: Vec<f64> = loads.iter().map(|load| endings.share_of(load)).collect();
    let (usual, kept) = (median(&usuals), endings.share_of(&now));
    // Readings to one decimal place are not round amounts.
    let were_tenths =
        column.past.last().is_some_and(|past| Prices::of(&past.column).unit() == TENTH) && !is_money(column.name);
    if were_tenths || usual < LEAST_ROUNDNESS + PICKED_ENDINGS_FACTOR * by_chance || kept > MOST_KEPT * lowest(usuals) {
        return None;
    }

    let probes: Vec<f64> = now.iter().copied().step_by(now.len() / MOST_PROBES + 1).collect();
    let (line, restored) = best_line(column, &endings, &probes)?;
    let hits = (restored * probes.len() as f64).round() as u64;
    let chance = binomial_tail(hits, probes.len() as u64, LUCK_FACTOR * by_chance);
    let evidence =
        Evidence::Endings { kept: Share::new(kept), usual: Share::new(usual), restored: Share::new(restored) };
    (restored >= RESTORED_OF_USUAL * usual && restored >= RESTORED_OVER_KEPT * kept && chance < RESTORED_CHANCE)
        .then(|| Fit { line, evidence, chance: chance * taxes_and_fees().count() as f64 })
}
