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
