//! An old load that comes again, against a table that seldom changes.

use crate::{
    detect::testing::{Feed, KEY, cents},
    model::{Kind, Severity},
};

#[test]
fn fires_on_the_rows_of_an_earlier_load_in_any_order() {
    let feed = Feed::of_orders();
    let found = feed.judge(|load| load.rows = feed.load(9).rows.into_iter().rev().collect());
    found.only(Kind::Resent).severity(Severity::Stop);
}

#[test]
fn quiet_when_a_price_list_is_the_same_on_most_days() {
    let feed = Feed::new()
        .with(KEY, |row| format!("P{:04}", row.at))
        .with("price", |row| cents(20.0 + (row.at + row.day / 5) as f64 / 10.0));
    feed.judge(|_| ()).is_quiet();
}

#[test]
fn fires_when_a_busy_cumulative_export_comes_again() {
    let feed = Feed::of_orders().sized(|_| 50).cumulative();
    feed.judge(|load| *load = feed.load(13)).only(Kind::Resent).severity(Severity::Stop);
}

#[test]
fn quiet_when_a_register_rests_at_the_weekend() {
    let workdays = |day: usize| (1..=day).filter(|day| day % 7 > 1).count();
    let feed = Feed::of_shops()
        .starting("2026-06-06")
        .with("footfall", move |row| 5000 + row.at * 211 + workdays(row.day) * 9);
    feed.judge(|_| ()).is_quiet();
}

#[test]
fn fires_on_an_old_file_of_a_register_that_moves_little() {
    let feed = Feed::of_shops()
        .always(|load| load.remove("footfall"))
        .with("label", |row| if row.at < 4 * row.day { "new" } else { "old" });
    feed.judge(|load| *load = feed.load(2)).only(Kind::Resent);
}
