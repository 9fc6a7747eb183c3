//! A mix of codes that moves, against one that moves every day.

use crate::{
    detect::testing::{Feed, Row},
    model::{Kind, Severity},
};

fn channel(row: &mut Row, web_percent: u32) -> &'static str {
    let other = row.pick(&[("shop", 1), ("phone", 1), ("mail", 1)]);
    row.pick(&[("web", web_percent), (other, 100 - web_percent)])
}

#[test]
fn fires_when_a_steady_mix_moves() {
    let feed = Feed::new().with("channel", |row| channel(row, 40));
    let found = feed.judge(|load| load.set("channel", |row| channel(row, 72)));
    found.only_in("channel", Kind::SharesShifted).severity(Severity::Info);
}

#[test]
fn fires_with_a_warning_when_half_of_the_rows_move() {
    let feed = Feed::new().with("channel", |row| channel(row, 35));
    let found = feed.judge(|load| load.set("channel", |row| channel(row, 90)));
    found.only_in("channel", Kind::SharesShifted).severity(Severity::Warn);
}

#[test]
fn quiet_when_the_mix_moves_as_far_every_day() {
    let feed = Feed::new().with("channel", |row| channel(row, [60, 40][row.day % 2]));
    feed.judge(|load| load.set("channel", |row| channel(row, 72))).is_quiet();
}
