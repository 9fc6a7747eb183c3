//! What a buyer negotiates with: the sum at stake, the share of loads that came on time, and the days until a fix.

use std::collections::BTreeMap;

use serde::Serialize;

use super::FeedRecord;
use crate::{
    model::Stamp,
    sketch::stats::{median, ratio},
    track::{Change, Decision, Declared},
};

/// By how much amounts were off, either way.
#[derive(Clone, Debug, Serialize)]
pub struct Stake {
    pub currency: Option<String>,
    /// Given where the feed names no currency, since its sums cannot be added to another feed's.
    pub feed: Option<String>,
    pub sum: f64,
    pub estimate: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct OnTime {
    pub expected: u64,
    pub late: u64,
    pub rate: f64,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Fixes {
    pub fixed: u64,
    /// Those that were rejected, and still go on.
    pub unfixed: u64,
    pub median_days: Option<i64>,
    pub longest_days: Option<i64>,
}

/// The columns of one change may be one sum twice, such as a price and a total, so only the largest counts.
pub fn at_stake<'a>(changes: impl Iterator<Item = &'a Change>) -> Vec<Stake> {
    let mut stakes: BTreeMap<_, Stake> = BTreeMap::new();
    for change in changes.filter(|change| change.declared != Declared::InTime) {
        let mut largest: BTreeMap<_, (f64, bool)> = BTreeMap::new();
        for sum in change.impact.iter().flat_map(|impact| &impact.amounts).filter(|sum| sum.is_money) {
            let known = largest.entry((sum.feed.as_ref().unwrap_or(&change.feed), &sum.currency)).or_default();
            if sum.difference.abs() > known.0 {
                *known = (sum.difference.abs(), sum.estimate);
            }
        }
        for ((feed, currency), (sum, estimate)) in largest {
            let feed = currency.is_none().then_some(feed);
            let nothing = Stake { currency: currency.clone(), feed: feed.cloned(), sum: 0.0, estimate: false };
            let total = stakes.entry((feed, currency)).or_insert(nothing);
            (total.sum, total.estimate) = (((total.sum + sum) * 100.0).round() / 100.0, total.estimate || estimate);
        }
    }
    stakes.into_values().collect()
}

/// Only feeds with a `due` count, and not the loads that were there at the first look. A run of missing loads is
/// late once, so the rate errs on the vendor's side.
pub fn on_time<'a>(
    feeds: impl Iterator<Item = &'a FeedRecord<'a>>,
    is_within: impl Fn(Stamp) -> bool,
) -> Option<OnTime> {
    let (mut expected, mut late) = (0, 0);
    for feed in feeds.filter(|feed| feed.is_due) {
        let loads = || feed.ledger.loads.values().flatten();
        let first_look = loads().map(|load| load.recorded_at).min();
        expected += loads().filter(|load| Some(load.recorded_at) > first_look && is_within(load.stamp)).count() as u64;
        let is_dismissed =
            |id: i64| feed.ledger.reviews_of(id).last().is_some_and(|review| review.decision == Decision::Dismissed);
        let missed = feed.ledger.live_episodes().filter(|episode| episode.is_lateness() && is_within(episode.first));
        for episode in missed.filter(|episode| !is_dismissed(episode.change)) {
            late += 1;
            expected += u64::from(feed.ledger.load(&episode.instance, episode.first).is_none());
        }
    }
    (expected > 0).then(|| OnTime { expected, late, rate: ratio(expected.saturating_sub(late), expected) })
}

pub fn fixes(changes: &[Change]) -> Fixes {
    let days: Vec<i64> = changes.iter().filter_map(|change| change.days_to_fix).collect();
    let middle = median(&days.iter().map(|&days| days as f64).collect::<Vec<_>>());
    Fixes {
        fixed: days.len() as u64,
        unfixed: changes.iter().filter(|change| change.ongoing && change.review == Decision::Rejected).count() as u64,
        median_days: (!days.is_empty()).then_some(middle.round() as i64),
        longest_days: days.iter().copied().max(),
    }
}
