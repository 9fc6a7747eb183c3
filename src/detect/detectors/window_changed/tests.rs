//! A window of another length, against one that only moves on.

use crate::{
    detect::testing::Feed,
    model::{Kind, Severity},
};

fn last_week() -> Feed {
    Feed::of_orders().sized(|_| 60).rolling(7)
}

#[test]
fn fires_on_a_shorter_window() {
    let found = last_week().judge(|load| load.rows.retain(|row| row.day >= 10));
    found.only(Kind::WindowChanged).was("7").became("5").severity(Severity::Warn).exact();
}

#[test]
fn fires_on_a_longer_window() {
    let found = last_week().judge(|load| *load = Feed::of_orders().sized(|_| 60).rolling(10).load(14));
    found.only(Kind::WindowChanged).was("7").became("10");
}

#[test]
fn quiet_when_the_window_moves_on() {
    last_week().judge(|_| ()).is_quiet();
}
