//! Loads of the wrong size, against the sizes that a week brings.

use crate::{
    detect::testing::{APPROVED_LOADS, Feed},
    model::{Kind, Severity},
};

#[test]
fn fires_on_half_a_file() {
    Feed::of_orders().judge(|load| load.rows.truncate(200)).only(Kind::Volume).down().severity(Severity::Warn);
}

#[test]
fn fires_on_an_empty_file() {
    Feed::of_orders().judge(|load| load.rows.clear()).only(Kind::Volume).down();
}

#[test]
fn fires_on_a_flood() {
    let feed = Feed::of_orders().sized(|day| if day < APPROVED_LOADS { 400 } else { 1200 });
    feed.judge(|_| ()).only(Kind::Volume).up();
}

#[test]
fn fires_when_a_load_of_the_usual_size_stops_at_noon() {
    let feed = Feed::new().with("placed_at", |row| row.moment(6.0..22.0));
    feed.judge(|load| load.set("placed_at", |row| row.moment(6.0..12.0))).only(Kind::Volume).down();
}

#[test]
fn fires_when_a_cumulative_export_shrinks_a_little() {
    let feed = Feed::of_orders().sized(|_| 50).cumulative();
    feed.judge(|load| load.rows.truncate(APPROVED_LOADS * 50 - 20)).only(Kind::Volume).down();
}

#[test]
fn quiet_on_the_low_volume_of_a_weekend() {
    let saturday = "2026-06-06";
    Feed::of_orders().starting(saturday).sized(|day| if day % 7 < 2 { 100 } else { 400 }).judge(|_| ()).is_quiet();
}

#[test]
fn fires_when_the_latest_day_of_a_window_is_short() {
    let feed = Feed::of_orders().sized(|day| if day < APPROVED_LOADS { 110 } else { 40 }).rolling(10);
    feed.judge(|_| ()).only(Kind::Volume).down();
}

#[test]
fn quiet_when_a_feed_of_a_few_rows_has_none() {
    Feed::of_orders().sized(|day| [5, 4, 6, 5, 3, 5, 6, 4, 5, 7, 5, 4, 6, 5, 0][day]).judge(|_| ()).is_quiet();
}
