//! Prices recur exactly. When they stop, look for the factor and offset that bring them back.

use super::Line;
use crate::{
    detect::{observation::level, pair::ColumnPair, segment},
    model::wording::percent,
    profile::Column,
    reference::is_amount,
    sketch::stats::{deviation, latest, lowest, mean, median},
};

/// How many loads make the list of usual values.
const POOLED: usize = 14;
/// Up to this many values are a price list, and from `DENSE` on they may fill every cent.
const SHORT_LIST: usize = 60;
const DENSE: usize = 150;
/// The search's step, as a logarithm of the factor.
const STEP: f64 = 1e-4;

/// Positive values, ascending, with their shares.
#[derive(Clone, Debug, Default)]
pub struct Prices(pub Vec<(f64, f64)>);

impl Prices {
    fn normalised(mut prices: Vec<(f64, f64)>) -> Self {
        let total: f64 = prices.iter().map(|price| price.1).sum();
        prices.iter_mut().for_each(|price| price.1 /= total);
        Self(prices)
    }

    pub fn of(column: &Column) -> Self {
        Self::normalised(
            column.numbers().iter().filter(|n| n.0 > 0.0).map(|&(value, count)| (value, count as f64)).collect(),
        )
    }

    pub fn pooled(loads: &[Self]) -> Self {
        let mut all: Vec<(f64, f64)> = loads.iter().flat_map(|load| &load.0).copied().collect();
        all.sort_by(|a, b| a.0.total_cmp(&b.0));
        Self::normalised(
            all.chunk_by(|a, b| a.0 == b.0).map(|same| (same[0].0, same.iter().map(|p| p.1).sum())).collect(),
        )
    }

    fn commonest(&self, most: usize) -> Vec<(f64, f64)> {
        let mut prices = self.0.clone();
        prices.sort_by(|a, b| b.1.total_cmp(&a.1));
        prices.truncate(most);
        prices
    }

    /// The last decimal place that the values use.
    pub fn unit(&self) -> f64 {
        let uses = |scale: f64| {
            self.0.iter().filter(|p| ((p.0 * scale).round() - p.0 * scale).abs() < 1e-6).map(|p| p.1).sum::<f64>()
        };
        1.0 / [1.0, 1e1, 1e2, 1e3, 1e4, 1e5].into_iter().find(|&scale| uses(scale) >= 0.98).unwrap_or(1e6)
    }

    /// Each value that `line` makes of some old ones, with its share, their share and one of them.
    fn matches<'a>(&'a self, old: &'a Self, line: Line, slack: f64) -> impl Iterator<Item = Match> + 'a {
        let mut at = 0;
        self.0.iter().filter_map(move |&(new, share)| {
            while old.0.get(at).is_some_and(|old| line.apply(old.0) < new - slack) {
                at += 1;
            }
            let from = at;
            while old.0.get(at).is_some_and(|old| line.apply(old.0) <= new + slack) {
                at += 1;
            }
            let origin = old.0[from..at].iter().max_by(|a, b| a.1.total_cmp(&b.1))?.0;
            Some(Match { new, old: origin, share, old_share: old.0[from..at].iter().map(|old| old.1).sum() })
        })
    }

    /// From 0 to 1. It compares how often each value occurs, so it works where every cent does.
    fn overlap(&self, old: &Self, line: Line, slack: f64) -> f64 {
        self.matches(old, line, slack).map(|found| (found.share * found.old_share).sqrt()).sum()
    }

    pub fn likeness(&self, old: &Self) -> f64 {
        self.overlap(old, Line::SAME, 0.0)
    }

    pub fn likeness_under(&self, old: &Self, line: Line) -> f64 {
        self.overlap(old, line, 0.52 * self.unit())
    }
}

struct Match {
    new: f64,
    old: f64,
    share: f64,
    old_share: f64,
}

/// The fixed parts of the usual payment fees.
pub fn fees() -> impl Iterator<Item = f64> {
    (0..=20)
        .map(|step| step * 5)
        .chain([9, 19, 29, 39, 49, 99, 150, 200, 250, 300, 500])
        .map(|cents| f64::from(-cents) / 100.0)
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
    let mut steps = vec![0.0; bins + 2];
    for &(value, weight) in new {
        let [low, high] = [-0.52, 0.52].map(|side| (value - offset + side * unit).max(1e-12).ln() - centre + reach);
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
    Some(Line { factor: ((bin as f64 + 0.5) * STEP + centre - reach).exp(), offset })
}

/// The commonest values of both sides, weighted for `voted_factor`.
fn voters(now: &Prices, old: &Prices) -> [Vec<(f64, f64)>; 2] {
    let new = now.commonest(100).into_iter().map(|price| (price.0, price.1.sqrt()));
    [new.collect(), old.commonest(250).into_iter().map(|price| (price.0.ln(), price.1.sqrt())).collect()]
}

/// On a short list any two prices fix a line, whatever its offset.
fn lines_through_pairs(now: &Prices, old: &Prices) -> Vec<Line> {
    let pairs = |prices: &Prices| {
        let top = prices.commonest(5);
        top.iter().flat_map(|a| top.iter().filter(|b| b.0 > a.0).map(|b| (a.0, b.0))).collect::<Vec<_>>()
    };
    let line = |(old_low, old_high): (f64, f64), &(low, high): &(f64, f64)| {
        let factor = (high - low) / (old_high - old_low);
        Some(Line { factor, offset: ((low - factor * old_low) * 100.0).round() / 100.0 })
            .filter(|line| line.offset.abs() < 0.25 * high)
    };
    let new_pairs = pairs(now);
    pairs(old).into_iter().flat_map(|old| new_pairs.iter().filter_map(move |new| line(old, new))).collect()
}

/// The line under which `now` is most like `old`, and how alike they then are.
/// `range` is the logarithm of the likeliest factor, and how far from it to look.
fn search(now: &Prices, old: &Prices, range: (f64, f64)) -> Option<(Line, f64)> {
    let (unit, [new_votes, old_votes]) = (now.unit(), voters(now, old));
    // Only money has fees, and it is counted in cents.
    let has_cents = unit == 0.01 || (unit == 0.1 && now.0.len() <= SHORT_LIST);
    let offsets = fees().filter(|&fee| fee == 0.0 || (has_cents && range.0.abs() < range.1 + 0.3));
    let mut lines: Vec<Line> =
        offsets.filter_map(|fee| voted_factor(&new_votes, &old_votes, fee, unit, range)).collect();
    if old.0.len() <= SHORT_LIST {
        let in_range = |line: &Line| (line.factor.ln() - range.0).abs() < range.1 && (has_cents || line.offset == 0.0);
        lines.extend(lines_through_pairs(now, old).into_iter().filter(in_range));
    }
    let largest = new_votes.iter().take(10).map(|price| price.0).fold(0.0, f64::max);
    let refined = |line: Line| {
        let near =
            |line: Line, slack: f64| line.refitted(now.matches(old, line, slack).map(|found| (found.old, found.new)));
        let tries = [line, near(line, 0.52 * unit), near(near(line, 0.52 * unit + STEP * largest), unit)];
        let scored = tries
            .into_iter()
            .flat_map(|line| [line, line.tidied()])
            .map(|line| (line, now.overlap(old, line, 0.52 * unit)));
        scored.max_by(|a, b| a.1.total_cmp(&b.1))
    };
    // An offset has to earn its place, and needs a third price to be tested on.
    let merit = |&(line, overlap): &(Line, f64)| match line.offset {
        0.0 => overlap,
        -0.5..0.0 => overlap * 0.96,
        // Prices that all end in .99 fit as well one whole unit up or down.
        _ => overlap * 0.75,
    };
    let is_testable = |line: Line| line.offset == 0.0 || now.matches(old, line, 0.52 * unit).count() >= 3;
    let found = lines.into_iter().filter_map(refined).filter(|found| found.0.is_change() && is_testable(found.0));
    found.max_by(|a, b| merit(a).total_cmp(&merit(b)))
}

/// How well wrong lines do. A search over thousands always finds something, and any line near the
/// right size suits values that fill their range; a true one stands alone.
fn best_decoy(now: &Prices, old: &Prices, line: Line) -> f64 {
    let (unit, [new_votes, old_votes]) = (now.unit(), voters(now, old));
    let beside = [-3.0, -2.0, 2.0, 3.0]
        .map(|steps| now.likeness_under(old, Line { offset: line.offset + steps * unit, ..line }));
    // On a short list, a wrong factor may well carry the commonest price onto another.
    let sides = [-0.12, 0.12].into_iter().filter(|_| now.0.len() > 12);
    let others =
        sides.filter_map(|side| voted_factor(&new_votes, &old_votes, 0.0, unit, (line.factor.ln() + side, 0.1)));
    others.map(|other| now.likeness_under(old, other)).fold(mean(&beside), f64::max)
}

/// What the recurring values say.
pub enum Recurrence {
    Rescaled(Line, String, Option<String>),
    /// They recur as they always do, so the scale stands.
    AsUsual,
    /// They do not recur enough to tell.
    Silent,
}

/// Amounts that fill their range evenly recur under any factor, so that their recurring proves nothing.
pub fn is_smooth(view: &ColumnPair<'_>) -> bool {
    let Some(last) = view.past.last().filter(|_| view.now.numbers().len() >= DENSE) else { return false };
    let (now, old) = (Prices::of(&view.now), Prices::of(&last.column));
    now.unit() < 1.0 && now.likeness_under(&old, Line::times(0.983)) > 0.9 * now.likeness(&old)
}

pub fn detect(view: &ColumnPair<'_>) -> Recurrence {
    let now = Prices::of(&view.now);
    let prices = |most: usize| {
        latest(&view.past, most)
            .iter()
            .map(|seen| Prices::of(&seen.column))
            .filter(|p| !p.0.is_empty())
            .collect::<Vec<_>>()
    };
    let last = prices(4);
    let Some(previous) = last.last().filter(|_| !now.0.is_empty()) else { return Recurrence::Silent };
    let step = median(&last.windows(2).map(|pair| pair[1].likeness(&pair[0])).collect::<Vec<_>>());
    let kept = now.likeness(previous);
    if kept > 0.98 || (last.len() > 1 && kept >= step - 0.02_f64.max(0.1 * step * (1.0 - step))) {
        return if kept > 0.5 { Recurrence::AsUsual } else { Recurrence::Silent };
    }

    let loads = prices(POOLED + 6);
    let old = Prices::pooled(latest(&loads, POOLED));
    let earlier = |at: usize| loads[at].likeness(&Prices::pooled(latest(&loads[..at], POOLED)));
    let usuals: Vec<f64> = (loads.len().saturating_sub(6).max(1)..loads.len()).map(earlier).collect();
    let kept = now.likeness(&old);
    // With one load to go by, the recurrence that the factor brings back has to speak for itself.
    let usual = if usuals.is_empty() { (2.0 * kept + 0.3).min(kept + 0.25) } else { median(&usuals) };
    let is_lower = match usuals.as_slice() {
        [] => kept < 0.75,
        _ => {
            kept < 0.5 * usual
                || (kept < usual - (4.0 * deviation(&usuals)).max(0.02) && kept < lowest(usuals.iter().copied()))
        }
    };
    if !is_lower || usual < 0.12 {
        return if kept > 0.5 { Recurrence::AsUsual } else { Recurrence::Silent };
    }
    // Rescaled values are new ones, unless there is no cent left that has not occurred.
    let all_old = Prices::pooled(&loads);
    let known: f64 = now.matches(&all_old, Line::SAME, 0.0).map(|found| found.share).sum();
    let is_dense = now.0.len() >= DENSE && usual > 0.5;
    let could_be_rescaled = is_dense || (known < 0.7 && (kept < 0.55 * usual || usuals.is_empty()));
    let levels: Vec<f64> = view.series(level).into_iter().map(|point| point.1).collect();
    let centre = level(&view.now).unwrap_or(0.0) - median(latest(&levels, 7));
    let range = (centre, (3.0 * deviation(&levels)).clamp(if view.is_young() { 0.7 } else { 0.4 }, 1.2));
    let is_sound = |now: &Prices, line: Line, restored: f64| {
        let matched = now.matches(&old, line, 0.52 * now.unit()).count();
        // A rate or a fuel price moves by a fixed amount by itself, unless it has never moved.
        let is_steady = lowest(usuals.iter().copied()) > 0.8 && line.offset < 0.0;
        // Whole numbers that lie close together meet by accident under any small factor.
        let is_crowded = now.unit() == 1.0 && line.factor < 5.0 && restored < 0.4;
        !is_crowded
            && (matched >= 6 || (matched >= 2 && restored >= 0.8))
            && ((line.factor - 1.0).abs() > 0.002 || is_steady)
    };
    if let Some((line, restored)) = could_be_rescaled.then(|| search(&now, &old, range)).flatten() {
        let is_back = match usuals.as_slice() {
            [] => restored >= usual,
            _ => restored >= 0.55 * usual && restored - kept >= 0.5 * (usual - kept),
        };
        let margin = if is_dense { 0.5 * (restored - kept) } else { 0.36 * restored };
        if is_back && is_sound(&now, line, restored) && restored - best_decoy(&now, &old, line) >= margin {
            let [kept, restored] = [kept, restored].map(|overlap| percent(overlap.abs().min(1.0)));
            return Recurrence::Rescaled(
                line,
                format!("its values match the usual ones by {kept} as they stand, and by {restored} under that rule"),
                None,
            );
        }
    }
    in_one_segment(view, &now, &old).unwrap_or(if kept > 0.6 * usual && kept > 0.5 {
        Recurrence::AsUsual
    } else {
        Recurrence::Silent
    })
}

/// New prices that are all old ones under one rule. Across the board that is a sale; on all rows
/// of one segment and no others, it is a change of meaning there.
fn in_one_segment(view: &ColumnPair<'_>, now: &Prices, old: &Prices) -> Option<Recurrence> {
    let is_new = |value: f64| value > 0.0 && old.0.binary_search_by(|old| old.0.total_cmp(&value)).is_err();
    let fresh = Prices::normalised(now.0.iter().copied().filter(|price| is_new(price.0)).collect());
    let affected: Vec<bool> =
        view.load.table().numbers(view.original_name).filter(|_| !view.is_gain)?.into_iter().map(is_new).collect();
    if fresh.0.len() < 3 || (now.unit() == 1.0 && !is_amount(view.name)) || fresh.0.len() > 2 * old.0.len() {
        return None;
    }
    let (segment, _) = segment::confining(view, &affected).filter(|found| found.1 >= 0.5)?;
    let typical = |prices: &Prices| prices.0.iter().map(|price| price.0.ln() * price.1).sum::<f64>();
    let (line, restored) = search(&fresh, old, (typical(&fresh) - typical(old), 0.7))?;
    let explained: f64 = fresh.matches(old, line, 0.52 * fresh.unit()).map(|found| found.share).sum();
    let evidence = format!("{} of the new values are usual ones under that rule", percent(explained.min(1.0)));
    (explained >= 0.9 && best_decoy(&fresh, old, line) < 0.6 * restored).then_some(Recurrence::Rescaled(
        line,
        evidence,
        Some(segment),
    ))
}
