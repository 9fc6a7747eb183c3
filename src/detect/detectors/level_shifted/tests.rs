//! A level that jumps, against one that always wanders.

use crate::{
    detect::testing::{Feed, cents, wandering},
    model::{Kind, Severity},
};

#[test]
fn fires_when_a_steady_level_moves_within_its_range() {
    let found = Feed::of_orders().judge(|load| load.set("price", |row| row.amount(65.0..80.0)));
    found.only_in("price", Kind::LevelShifted).up().severity(Severity::Info);
}

#[test]
fn fires_with_a_warning_on_a_vast_fall_that_no_factor_explains() {
    let found = Feed::of_orders().judge(|load| load.set("price", |row| row.amount(9.0..11.0)));
    found.only_in("price", Kind::LevelShifted).down().severity(Severity::Warn);
}

#[test]
fn quiet_on_a_record_of_a_level_that_always_wanders() {
    let feed = Feed::new().with("price", |row| cents(row.uniform(20.0..80.0) * wandering(row.day)));
    feed.judge(|load| load.set("price", |row| cents(row.uniform(20.0..80.0) * 1.7))).is_quiet();
}
