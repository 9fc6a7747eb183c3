//! Columns that trade contents, against columns that cannot be told apart.

use crate::{
    detect::testing::{Feed, Load, cents, wandering},
    model::{Kind, Severity},
};

fn swap(load: &mut Load, a: &'static str, b: &'static str) {
    let before = load.rows.clone();
    load.set(a, |row| before[row.at].text(b));
    load.set(b, |row| before[row.at].text(a));
}

#[test]
fn fires_when_two_measures_trade_places() {
    let feed = Feed::of_orders().with("weight", |row| row.amount(1.0..5.0));
    let found = feed.judge(|load| swap(load, "price", "weight"));
    found.only_in("price", Kind::ColumnsSwapped).related(&["weight"]).severity(Severity::Stop);
}

#[test]
fn fires_when_like_columns_trade_places_and_reverse_their_order() {
    let feed = Feed::new()
        .with("bid", |row| row.amount(20.0..80.0))
        .with("ask", |row| cents(row.number("bid") + row.uniform(0.1..2.0)));
    feed.judge(|load| swap(load, "bid", "ask")).only_in("bid", Kind::ColumnsSwapped).related(&["ask"]);
}

#[test]
fn quiet_when_two_wandering_levels_cross() {
    let feed = Feed::new()
        .with("wind", |row| cents(row.uniform(20.0..80.0) * wandering(row.day)))
        .with("solar", |row| cents(row.uniform(20.0..80.0) / wandering(row.day)));
    // Each column gets the level that the other had on the day before.
    feed.judge(|load| {
        load.set("wind", |row| cents(row.uniform(20.0..80.0) / wandering(row.day - 1)));
        load.set("solar", |row| cents(row.uniform(20.0..80.0) * wandering(row.day - 1)));
    })
    .is_quiet();
}
