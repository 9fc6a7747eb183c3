//! Nulls that rise or vanish, against an event that blanks related columns at once.

use crate::{
    detect::testing::{Feed, Load, ROWS},
    model::{Kind, Severity},
};

fn blank_first(load: &mut Load, rows: usize, column: &'static str) {
    load.set_first(rows, column, |_| "");
}

fn cancel_first(load: &mut Load, rows: usize) {
    blank_first(load, rows, "taxi");
    blank_first(load, rows, "airborne");
}

/// A cancelled flight has neither of its durations.
fn flights() -> Feed {
    Feed::new()
        .with("taxi", |row| row.amount(5.0..25.0))
        .with("airborne", |row| row.amount(60.0..240.0))
        .always(|load| cancel_first(load, 12))
}

#[test]
fn fires_when_a_full_column_gains_nulls() {
    let found = Feed::of_orders().judge(|load| blank_first(load, 40, "price"));
    found.only_in("price", Kind::NullRate).up().rows(40).severity(Severity::Warn);
}

#[test]
fn fires_with_a_stop_when_a_column_goes_blank() {
    let found = Feed::of_orders().judge(|load| blank_first(load, ROWS, "price"));
    found.only_in("price", Kind::NullRate).up().rows(400).severity(Severity::Stop);
}

#[test]
fn fires_when_the_usual_nulls_are_gone() {
    let feed = Feed::of_orders().always(|load| blank_first(load, 80, "price"));
    feed.judge(|load| load.set("price", |row| row.amount(20.0..80.0))).only_in("price", Kind::NullRate).down();
}

#[test]
fn fires_when_a_column_goes_null_without_its_companion() {
    flights().judge(|load| blank_first(load, 70, "taxi")).only_in("taxi", Kind::NullRate).up().rows(70);
}

#[test]
fn quiet_when_as_many_rows_go_null_in_both_companions() {
    flights().judge(|load| cancel_first(load, 70)).is_quiet();
}
