//! A stand-in in the place of values, against zeros that are real.

use crate::{
    detect::testing::{Feed, cents},
    model::{Kind, Severity},
};

#[test]
fn fires_on_a_number_that_stands_for_no_value() {
    let found = Feed::of_orders().judge(|load| load.set_first(40, "price", |_| -999));
    found.only_in("price", Kind::Placeholder).became("-999").rows(40).severity(Severity::Warn);
}

#[test]
fn fires_on_the_zero_date_of_unix() {
    let feed = Feed::new().with("placed_on", |row| row.date);
    let found = feed.judge(|load| load.set_first(40, "placed_on", |_| "1970-01-01"));
    found.only_in("placed_on", Kind::Placeholder).became("1970-01-01").rows(40);
}

#[test]
fn fires_on_a_word_among_codes() {
    let found = Feed::of_orders().judge(|load| load.set_first(80, "status", |_| "Unknown"));
    found.only_in("status", Kind::Placeholder).became("Unknown").rows(80);
}

#[test]
fn quiet_on_more_zeros_where_zero_is_an_ordinary_value() {
    let feed = Feed::new().with("tip", |row| if row.chance(0.4) { cents(0.0) } else { row.amount(1.0..9.0) });
    feed.judge(|load| load.set_first(120, "tip", |_| cents(0.0))).is_quiet();
}

#[test]
fn fires_on_a_row_of_nines_inside_the_range() {
    let feed = Feed::new().with("units", |row| row.whole(1..50_000));
    feed.judge(|load| load.set_first(12, "units", |_| 9999)).only_in("units", Kind::Placeholder).became("9999");
}

#[test]
fn fires_when_a_measure_that_is_mostly_zero_is_all_zero() {
    let feed = Feed::new().with("tip", |row| if row.chance(0.85) { cents(0.0) } else { row.amount(1.0..9.0) });
    feed.judge(|load| load.set("tip", |_| cents(0.0))).only_in("tip", Kind::Placeholder).became("0.00");
}
