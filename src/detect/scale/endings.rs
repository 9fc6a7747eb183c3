//! Amounts that never recur may still be round: whole, or ending in .50 or .99. Net ones are not.

use super::{
    Line,
    recurrence::{Prices, fees},
};
use crate::{
    detect::{observation::level, pair::ColumnPair},
    model::wording::percent,
    reference::is_money,
    sketch::stats::{deviation, latest, lowest, median, share},
};

fn cents(value: f64) -> usize {
    ((value * 100.0).round() as i64).rem_euclid(100) as usize
}

pub fn detect(view: &ColumnPair<'_>) -> Option<(Line, String)> {
    let distinct = |prices: Prices| prices.0.into_iter().map(|price| price.0).collect::<Vec<f64>>();
    let now = Some(Prices::of(&view.now)).filter(|now| now.0.len() >= 10 && now.unit() == 0.01).map(distinct)?;
    let loads: Vec<Vec<f64>> =
        latest(&view.past, 7).iter().map(|seen| distinct(Prices::of(&seen.column))).filter(|l| l.len() >= 10).collect();
    let mut endings = [0; 100];
    loads.iter().flatten().for_each(|&value| endings[cents(value)] += 1);
    let total: usize = endings.iter().sum();
    let is_round = endings.map(|count| count * 20 >= total && count >= 5);
    let roundness =
        |values: &[f64]| share(values.iter().filter(|&&value| is_round[cents(value)]).count(), values.len());
    let by_chance = share(is_round.iter().filter(|&&round| round).count(), 100);
    let usuals: Vec<f64> = loads.iter().map(|load| roundness(load)).collect();
    let (usual, kept) = (median(&usuals), roundness(&now));
    // Readings to one decimal place are not round amounts.
    let were_tenths =
        view.past.last().is_some_and(|seen| Prices::of(&seen.column).unit() == 0.1) && !is_money(view.name);
    if were_tenths || usual < 0.2 + 2.0 * by_chance || kept > 0.55 * lowest(usuals) {
        return None;
    }

    let levels: Vec<f64> = view.series(level).into_iter().map(|point| point.1).collect();
    let moved = level(&view.now)? - median(latest(&levels, 7));
    let probes: Vec<f64> = now.iter().copied().step_by(now.len() / 150 + 1).collect();
    let restored = |line: Line| {
        let is_restored = |&&value: &&f64| {
            let (low, high) = (line.undo(value - 0.00501) * 100.0, line.undo(value + 0.00501) * 100.0);
            (low.ceil() as i64..=high.floor() as i64).any(|cents| is_round[cents.rem_euclid(100) as usize])
        };
        share(probes.iter().filter(is_restored).count(), probes.len())
    };
    // Rates are set in twentieths of a percent, and only a small one comes with a fixed fee.
    let rates = (1..=600).map(|step| f64::from(step) / 2000.0);
    let taxes = rates.clone().flat_map(|rate| [1.0 / (1.0 + rate), 1.0 - rate, 1.0 + rate]).map(Line::times);
    let with_fees =
        rates.take(120).flat_map(|rate| fees().skip(1).take(16).map(move |offset| Line { factor: 1.0 - rate, offset }));
    let reach = (4.0 * deviation(&levels)).max(if view.is_young() { 0.4 } else { 0.1 });
    let plausible = taxes.chain(with_fees).filter(|line| (line.factor.ln() - moved).abs() < reach);
    let merit = |&(line, restored): &(Line, f64)| {
        restored - 0.05 * (line.factor.ln() - moved).abs() - if line.offset == 0.0 { 0.0 } else { 0.03 }
    };
    let (line, restored) = plausible.map(|line| (line, restored(line))).max_by(|a, b| merit(a).total_cmp(&merit(b)))?;
    let hits = (restored * probes.len() as f64).round() as u64;
    let is_no_accident = crate::sketch::stats::binomial_tail(hits, probes.len() as u64, 1.3 * by_chance) < 1e-9;
    let evidence = format!(
        "{} of its amounts are round, against {} usually, and {} under that rule",
        percent(kept),
        percent(usual),
        percent(restored)
    );
    (restored >= 0.65 * usual && restored >= 1.8 * kept && is_no_accident).then_some((line, evidence))
}
