//! Numbers far outside the known range, against a record that is just past it.

use crate::{
    detect::testing::Feed,
    model::{Kind, Severity},
};

#[test]
fn fires_on_one_outlier() {
    let found = Feed::of_orders().judge(|load| load.set_first(1, "price", |_| "512.40"));
    found.only_in("price", Kind::RangeExceeded).up().rows(1).severity(Severity::Info);
}

#[test]
fn fires_with_a_warning_on_the_first_negative_values() {
    let found = Feed::of_orders().judge(|load| load.set_first(12, "price", |row| row.amount(-80.0..-50.0)));
    found.only_in("price", Kind::RangeExceeded).down().rows(12).severity(Severity::Warn);
}

#[test]
fn quiet_on_a_record_just_past_the_known_range() {
    Feed::of_orders().judge(|load| load.set_first(3, "price", |row| row.amount(100.0..120.0))).is_quiet();
}
