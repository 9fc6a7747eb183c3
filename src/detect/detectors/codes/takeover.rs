//! A recode that no single load proves: it began late in a day, or the loads are small. The loads
//! since the old code was last seen are then weighed as one.

use std::{borrow::Cow, ops::Range};

use super::{Proof, SHORT_LIST, is_reviewed, recoded};
use crate::{
    detect::{
        ColumnPair, Signal,
        clusters::rows_per_observation,
        odds::{chance_of_none, totals},
    },
    model::{Role, Share},
    profile::Column,
    sketch::stats::ratio,
};

/// A code that arrived more loads ago than this is part of the history, and no longer news.
const MOST_LOADS: usize = 14;
/// Fewer rows than this may be typing errors, even if they are all that the old code would have had.
const FEWEST_ROWS: u64 = 4;
/// It takes this many earlier stretches of loads to tell how often one lacks the old code.
const FEWEST_STRETCHES: usize = 3;
/// The old code's absence is only half of the evidence, so it need be no less likely than this.
const ABSENCE_CHANCE: f64 = 0.01;
/// Unless it is this unlikely that all its rows came so late, the new code may be a rare old one.
const LATE_ARRIVAL_CHANCE: f64 = 1e-3;
/// On few rows, sampling alone puts the new share this many standard errors from the old one.
const MOST_MISFIT: f64 = 2.0;
/// On many rows the standard error is tiny, but a code's share still moves by these factors.
const LIKE_SHARE_RATIOS: Range<f64> = 0.6..1.7;
/// Every unapproved code is tried against every absent one, so their number is bounded.
const MOST_STRANGERS: usize = 30;

/// The recode of `old` as `new`, with how badly their shares fit. `loads` are all earlier ones, also
/// those that an open finding keeps out of the history.
fn of_pair(column: &ColumnPair<'_>, loads: &[Cow<'_, Column>], old: &str, new: &str) -> Option<(f64, Signal)> {
    let rates = |code| loads.iter().map(|load| (load.values.count(code), load.filled_as(column.expected))).collect();
    let [old_rates, new_rates]: [Vec<(u64, u64)>; 2] = [old, new].map(rates);
    let arrived = new_rates.iter().position(|load| load.0 > 0).unwrap_or(loads.len());
    let left = old_rates.iter().rposition(|load| load.0 > 0)? + 1;
    let start = left.max(arrived);
    let (before, since) = (&old_rates[..arrived], totals(&new_rates[start..]));
    let (rows, filled) = (since.0 + column.now.values.count(new), since.1 + column.filled());
    let (old_rows, filled_before) = totals(before);
    let (usual, share) = (ratio(old_rows, filled_before), ratio(rows, filled));
    // One small load lacks a code more often than several do, so the history is cut into stretches of equal length.
    let stretches: Vec<(u64, u64)> = before.windows(loads.len() - start + 1).map(totals).collect();
    let observations = (rows as f64 / rows_per_observation(column)).max(1.0);
    let (absence, arrival) =
        (chance_of_none(&stretches, filled), ratio(filled, filled + filled_before).powf(observations));
    let is_no_accident =
        stretches.len() >= FEWEST_STRETCHES && absence < ABSENCE_CHANCE && arrival < LATE_ARRIVAL_CHANCE;
    let misfit = (share / usual).ln().abs() * (rows as f64).sqrt();
    let has_its_rows = misfit < MOST_MISFIT || LIKE_SHARE_RATIOS.contains(&(share / usual));
    let is_recent = (1..=MOST_LOADS).contains(&(loads.len() - arrived));
    if !(is_recent && rows >= FEWEST_ROWS && is_no_accident && has_its_rows) {
        return None;
    }
    let proof = Proof::Takeover { usual: Share::new(usual), loads: before.len(), filled, share: Share::new(share) };
    Some((misfit, recoded(column, (old, new), proof, false).by_chance(absence * arrival)))
}

/// Of the approved codes that are absent and the unapproved ones that are present, the pair that fits best.
pub fn detect(column: &ColumnPair<'_>) -> Option<Signal> {
    let approved =
        column.learned?.codes.as_ref().filter(|codes| column.role == Role::Code && codes.len() <= SHORT_LIST)?;
    let present = column.now.values_as(column.expected).map(|value| value.0);
    let strangers: Vec<&str> =
        present.filter(|code| !approved.contains(*code) && !is_reviewed(column, code)).take(MOST_STRANGERS).collect();
    let reference = column.load.reference;
    let is_settled = |code: &str| reference.settled().any(|settled| settled.claim().was().as_deref() == Some(code));
    let is_lasting =
        |code: &str| column.habits().is_none_or(|habits| !habits.has_life_cycle() || habits.perennials.contains(code));
    let absent: Vec<&String> = approved
        .iter()
        .filter(|code| column.now.values.count(code) == 0 && !is_settled(code) && is_lasting(code))
        .collect();
    if strangers.is_empty() || absent.is_empty() {
        return None;
    }
    // Another instance has its own mix, and may have its own edition of a code.
    let own = reference.past.iter().filter(|load| reference.is_own(load));
    let loads: Vec<Cow<'_, Column>> = own.filter_map(|load| column.cells_of(load)).collect();
    let pairs = strangers.iter().flat_map(|new| absent.iter().filter_map(|old| of_pair(column, &loads, old, new)));
    pairs.min_by(|a, b| a.0.total_cmp(&b.0)).map(|best| best.1)
}
