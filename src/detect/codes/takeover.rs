//! A recode that no single load proves: it began late in a day, or the loads are small. The loads
//! since the old code was last seen are then weighed as one.

use std::borrow::Cow;

use super::{SHORT_LIST, is_reviewed, recoded};
use crate::{
    detect::{
        odds::{chance_of_none, totals},
        pair::ColumnPair,
    },
    model::{
        Finding, Role,
        wording::{count, counted, percent, value},
    },
    profile::Column,
    sketch::stats::ratio,
};

const MOST_LOADS: usize = 14;
const FEWEST_ROWS: u64 = 4;

/// `loads` are the earlier ones, those that an open finding holds among them.
fn of_pair(view: &ColumnPair<'_>, loads: &[Cow<'_, Column>], old: &str, new: &str) -> Option<(f64, Finding)> {
    let rates = |code| loads.iter().map(|load| (load.values.count(code), load.filled_as(view.expected))).collect();
    let [olds, news]: [Vec<(u64, u64)>; 2] = [old, new].map(rates);
    let arrived = news.iter().position(|load| load.0 > 0).unwrap_or(loads.len());
    let left = olds.iter().rposition(|load| load.0 > 0)? + 1;
    let start = left.max(arrived);
    let (before, since) = (&olds[..arrived], totals(&news[start..]));
    let (rows, filled) = (since.0 + view.now.values.count(new), since.1 + view.filled());
    let (old_rows, filled_before) = totals(before);
    let (usual, share) = (ratio(old_rows, filled_before), ratio(rows, filled));
    // The history is taken in stretches as long, since one small load lacks the code more often than several do.
    let stretches: Vec<(u64, u64)> = before.windows(loads.len() - start + 1).map(totals).collect();
    let is_telling = stretches.len() >= 3
        && chance_of_none(&stretches, filled) < 0.01
        && ratio(filled, filled + filled_before).powf(rows as f64) < 1e-3;
    let misfit = (share / usual).ln().abs() * (rows as f64).sqrt();
    let has_its_rows = misfit < 2.0 || (0.6..1.7).contains(&(share / usual));
    if !((1..=MOST_LOADS).contains(&(loads.len() - arrived)) && rows >= FEWEST_ROWS && is_telling && has_its_rows) {
        return None;
    }
    let evidence = format!(
        "{} was {} of rows in {} and is on none of the last {}; {} has {} of those",
        value(old),
        percent(usual),
        counted(before.len(), "load"),
        count(filled),
        value(new),
        percent(share)
    );
    Some((misfit, recoded(view, old, new, &evidence)))
}

pub fn detect(view: &ColumnPair<'_>) -> Option<Finding> {
    let approved = view.learned?.codes.as_ref().filter(|codes| view.role == Role::Code && codes.len() <= SHORT_LIST)?;
    let present = view.now.values_as(view.expected).map(|value| value.0).filter(|_| !view.is_borrowed());
    let strangers: Vec<&str> =
        present.filter(|code| !approved.contains(*code) && !is_reviewed(view, code)).take(SHORT_LIST).collect();
    let reference = view.load.reference;
    let is_settled = |code: &str| reference.settled().any(|mark| mark.finding.from.as_deref() == Some(code));
    let absent: Vec<&String> =
        approved.iter().filter(|code| view.now.values.count(code) == 0 && !is_settled(code)).collect();
    if strangers.is_empty() || absent.is_empty() {
        return None;
    }
    let loads: Vec<Cow<'_, Column>> = reference.past.iter().filter_map(|load| view.cells_of(load)).collect();
    let pairs = strangers.iter().flat_map(|new| absent.iter().filter_map(|old| of_pair(view, &loads, old, new)));
    pairs.min_by(|a, b| a.0.total_cmp(&b.0)).map(|best| best.1)
}
