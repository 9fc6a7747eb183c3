//! The tally: each vendor's changes, each counted once, in the quarter of its first load. No I/O.

mod quarter;
mod terms;

use chrono::NaiveDate;
pub use quarter::Quarter;
use serde::Serialize;
pub use terms::{Fixes, OnTime, Stake};

use crate::{
    model::{Mode, Stamp},
    sketch::stats::ratio,
    track::{Change, Declared, FeedLedger, Load},
};

const TREND_QUARTERS: i32 = 4;
/// A period whose first load comes within so many days was watched in full, even in a weekly feed.
const FIRST_DAYS: i64 = 7;

#[derive(Clone, Debug, Default)]
pub struct Vendor {
    pub id: String,
    pub name: String,
    pub notice_days: i64,
    pub renewal: Option<NaiveDate>,
}

pub struct FeedRecord<'a> {
    pub vendor: &'a Vendor,
    pub mode: Option<Mode>,
    /// It has a schedule, so a load can be said to be on time.
    pub is_due: bool,
    pub ledger: &'a FeedLedger,
    pub changes: &'a [Change],
}

#[derive(Clone, Debug, Serialize)]
pub struct TrendPoint {
    pub quarter: String,
    /// The vendor had loads by its end, so a zero means that nothing changed.
    pub watched: bool,
    pub undeclared: u64,
    pub confirmed_undeclared: u64,
    pub delivery_faults: u64,
}

#[derive(Clone, Debug, Serialize)]
pub struct VendorScore {
    pub vendor: String,
    pub name: String,
    pub undeclared: u64,
    pub confirmed_undeclared: u64,
    pub short_notice: u64,
    pub declared: u64,
    pub delivery_faults: u64,
    pub loads: u64,
    pub rows: u64,
    pub share_of_undeclared: f64,
    pub share_of_rows: f64,
    pub notice_days: i64,
    pub renewal: Option<NaiveDate>,
    pub days_to_renewal: Option<i64>,
    pub trend: Vec<TrendPoint>,
    /// In as many quarters before the period; none unless the vendor was watched from their start.
    pub undeclared_before: Option<u64>,
    pub at_stake: Vec<Stake>,
    pub on_time: Option<OnTime>,
    pub fixes: Fixes,
    /// Confirmed undeclared ones first, and then by date.
    pub changes: Vec<Change>,
    pub delivery: Vec<Change>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Scorecard {
    pub quarter: String,
    pub quarters: u32,
    pub from: NaiveDate,
    pub to: NaiveDate,
    pub vendors: Vec<VendorScore>,
}

impl Scorecard {
    /// `2026Q1`, or `the 4 quarters to 2026Q4`.
    pub fn period(&self) -> String {
        if self.quarters == 1 {
            self.quarter.clone()
        } else {
            format!("the {} quarters to {}", self.quarters, self.quarter)
        }
    }

    /// The same card, with nothing in it about any other vendor.
    pub fn only(&self, vendor: &str) -> Self {
        let vendors = self.vendors.iter().filter(|score| score.vendor == vendor).cloned().collect();
        Self { quarter: self.quarter.clone(), vendors, ..*self }
    }
}

fn number_of<'a>(changes: impl IntoIterator<Item = &'a Change>, test: impl Fn(&Change) -> bool) -> u64 {
    changes.into_iter().filter(|change| test(change)).count() as u64
}

fn is_undeclared(change: &Change) -> bool {
    change.counts() && change.declared == Declared::Undeclared
}

/// A vendor's changes, with each that was merged into another feed's as a part of that one.
fn across_feeds<'a>(changes: impl Iterator<Item = &'a Change>) -> Vec<Change> {
    let (parts, mut wholes): (Vec<Change>, Vec<Change>) =
        changes.cloned().partition(|change| change.merged_into.is_some());
    for mut part in parts {
        let id = part.merged_into.take();
        match wholes.iter_mut().find(|whole| Some(whole.id) == id) {
            Some(whole) if whole.feed == part.feed => {}
            Some(whole) if whole.counts() || (whole.is_delivery_fault() && !part.counts()) => whole.take_in(&part),
            // The whole is not counted, which must not hide the part.
            _ => wholes.push(part),
        }
    }
    wholes
}

/// Loads and rows in a period. A snapshot or a register repeats its rows, so only its last sound load counts.
/// Of a rolling or a period-to-date file, the new rows count.
fn deliveries(feed: &FeedRecord<'_>, is_within: impl Fn(Stamp) -> bool) -> (u64, u64) {
    let of_instance = |(instance, loads): (&String, &Vec<Load>)| {
        let loads: Vec<&Load> = loads.iter().filter(|load| is_within(load.stamp)).collect();
        let learned = feed
            .ledger
            .latest_baseline(instance)
            .or(feed.ledger.baselines.last())
            .map(|baseline| baseline.learned.mode);
        let rows = match feed.mode.or(learned) {
            Some(Mode::Snapshot | Mode::Register) => {
                loads.iter().rfind(|load| !load.has_delivery_fault()).or(loads.last()).map_or(0, |load| load.rows)
            }
            _ => loads.iter().map(|load| load.judgement.new_rows.unwrap_or(load.rows)).sum(),
        };
        (loads.len() as u64, rows)
    };
    feed.ledger.loads.iter().map(of_instance).fold((0, 0), |sum, part| (sum.0 + part.0, sum.1 + part.1))
}

/// The tally for `quarters` quarters that end with `last`, worst vendor first.
pub fn tally(feeds: &[FeedRecord<'_>], last: Quarter, quarters: u32, today: NaiveDate) -> Scorecard {
    let (from, to) = (last.plus(1 - quarters as i32).start(), last.end());
    let is_within = |stamp: Stamp| (from..=to).contains(&stamp.date());
    let mut known: Vec<&Vendor> = feeds.iter().map(|feed| feed.vendor).collect();
    known.sort_by_key(|vendor| &vendor.id);
    known.dedup_by_key(|vendor| &vendor.id);
    let score = |vendor: &Vendor| {
        let of_vendor = || feeds.iter().filter(|feed| feed.vendor.id == vendor.id);
        let of_feeds = across_feeds(of_vendor().flat_map(|feed| feed.changes));
        let all = || of_feeds.iter();
        let chosen = |test: fn(&Change) -> bool| {
            let mut changes: Vec<Change> =
                all().filter(|change| is_within(change.first_seen) && test(change)).cloned().collect();
            changes.sort_by_key(|change| {
                (change.declared, !change.confirmed && change.counts(), change.first_seen, change.id)
            });
            changes
        };
        let first_loads = of_vendor().flat_map(|feed| feed.ledger.loads.values()).filter_map(|loads| loads.first());
        let first_day = first_loads.map(|load| load.stamp.date()).min();
        let point = |back: i32| {
            let quarter = last.plus(-back);
            let of_quarter =
                || all().filter(|change| (quarter.start()..=quarter.end()).contains(&change.first_seen.date()));
            TrendPoint {
                quarter: quarter.to_string(),
                watched: first_day.is_some_and(|first| first <= quarter.end()),
                undeclared: number_of(of_quarter(), is_undeclared),
                confirmed_undeclared: number_of(of_quarter(), |change| is_undeclared(change) && change.confirmed),
                delivery_faults: number_of(of_quarter(), Change::is_delivery_fault),
            }
        };
        let (changes, delivery) = (chosen(Change::counts), chosen(Change::is_delivery_fault));
        let (loads, rows) = of_vendor()
            .map(|feed| deliveries(feed, is_within))
            .fold((0, 0), |sum, part| (sum.0 + part.0, sum.1 + part.1));
        let earlier = last.plus(1 - 2 * quarters as i32).start()..from;
        let was_watched = first_day.is_some_and(|first| (first - earlier.start).num_days() <= FIRST_DAYS);
        VendorScore {
            undeclared_before: was_watched.then(|| {
                number_of(all(), |change| is_undeclared(change) && earlier.contains(&change.first_seen.date()))
            }),
            at_stake: terms::at_stake(changes.iter()),
            on_time: terms::on_time(of_vendor(), is_within),
            fixes: terms::fixes(&changes),
            vendor: vendor.id.clone(),
            name: vendor.name.clone(),
            undeclared: number_of(&changes, is_undeclared),
            confirmed_undeclared: number_of(&changes, |change| is_undeclared(change) && change.confirmed),
            short_notice: number_of(&changes, |change| change.declared == Declared::ShortNotice),
            declared: number_of(&changes, |change| change.declared == Declared::InTime),
            delivery_faults: delivery.len() as u64,
            loads,
            rows,
            share_of_undeclared: 0.0,
            share_of_rows: 0.0,
            notice_days: vendor.notice_days,
            renewal: vendor.renewal,
            days_to_renewal: vendor.renewal.map(|renewal| (renewal - today).num_days()),
            trend: (0..TREND_QUARTERS).rev().map(point).collect(),
            changes,
            delivery,
        }
    };
    let mut vendors: Vec<VendorScore> = known.into_iter().map(score).collect();
    let (undeclared, rows) = vendors.iter().fold((0, 0), |sum, score| (sum.0 + score.undeclared, sum.1 + score.rows));
    for score in &mut vendors {
        (score.share_of_undeclared, score.share_of_rows) =
            (ratio(score.undeclared, undeclared), ratio(score.rows, rows));
    }
    vendors.sort_by_key(|score| std::cmp::Reverse((score.confirmed_undeclared, score.undeclared)));
    Scorecard { quarter: last.to_string(), quarters, from, to, vendors }
}
