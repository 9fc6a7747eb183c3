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

fn by_channel(phone_share: u32) -> Feed {
    Feed::new()
        .with("channel", move |row| row.pick(&[("web", 70 - phone_share), ("shop", 30), ("phone", phone_share)]))
        .with("stand", |row| if row.chance(0.1) { String::new() } else { row.amount(1.0..9.0) })
}

#[test]
fn fires_with_the_segment_where_the_column_has_nulls_anyway() {
    for phone_share in [20, 5] {
        let found = by_channel(phone_share).judge(|load| {
            load.set("stand", |row| if row.text("channel") == "phone" { String::new() } else { row.text("stand") })
        });
        found.only_in("stand", Kind::NullRate).segment("channel = phone");
    }
}

#[test]
fn fires_when_a_column_whose_nulls_swing_goes_wholly_null() {
    let usual = |day: usize| [0.3, 0.9, 0.5, 0.98, 0.6, 0.4, 0.95][day % 7];
    let feed = Feed::new().with("note", move |row| if row.chance(usual(row.day)) { "" } else { "x" });
    feed.judge(|load| blank_first(load, ROWS, "note")).only_in("note", Kind::NullRate).up();
}

#[test]
fn fires_when_small_loads_add_up() {
    let feed = Feed::new()
        .sized(|_| 30)
        .with("hall", |row| if row.at < if row.day < 10 { row.day % 2 + 1 } else { 7 } { "" } else { "A" });
    feed.judge(|_| ()).only_in("hall", Kind::NullRate).severity(Severity::Warn);
}
