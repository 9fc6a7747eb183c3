//! Times in another zone, against the hour that daylight saving moves.

use chrono::{NaiveDateTime, TimeDelta};

use crate::{
    detect::testing::{Feed, Load},
    model::{Kind, Severity},
};

/// Orders come from morning to evening, and most of them before noon.
fn orders() -> Feed {
    Feed::new().with("placed_at", |row| {
        let (from, to) = row.pick(&[((7.0, 19.0), 1), ((9.0, 12.0), 1)]);
        row.moment(from..to)
    })
}

fn shift(load: &mut Load, hours: i64) {
    load.map("placed_at", |text| {
        (NaiveDateTime::parse_from_str(text, "%F %T").unwrap() + TimeDelta::hours(hours)).to_string()
    });
}

#[test]
fn fires_when_times_are_five_hours_earlier() {
    let found = orders().judge(|load| shift(load, -5));
    found.only_in("placed_at", Kind::TimeShifted).hours(-5.0).down().severity(Severity::Stop);
}

#[test]
fn fires_on_thirteen_hours_ahead_and_not_on_eleven_behind() {
    orders().judge(|load| shift(load, 13)).only_in("placed_at", Kind::TimeShifted).hours(13.0).up();
}

#[test]
fn fires_on_one_hour_in_midsummer() {
    orders().judge(|load| shift(load, 1)).only_in("placed_at", Kind::TimeShifted).hours(1.0);
}

#[test]
fn quiet_on_one_hour_when_the_clocks_change() {
    // The judged load is that of 25 October, on which summer time ends in Europe.
    orders().starting("2026-10-11").judge(|load| shift(load, 1)).is_quiet();
}

#[test]
fn fires_on_one_hour_two_weeks_after_the_clocks_changed() {
    let found = orders().starting("2026-03-26").judge(|load| shift(load, 1));
    found.only_in("placed_at", Kind::TimeShifted).hours(1.0);
}
