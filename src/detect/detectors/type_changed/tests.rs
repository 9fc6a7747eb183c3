//! Cells of another type, against cells that only happen to fit one.

use crate::{
    detect::testing::Feed,
    model::{Kind, Severity},
};

#[test]
fn fires_when_numbers_become_text() {
    let found = Feed::of_orders().judge(|load| load.map("price", |price| format!("about {price}")));
    found.only_in("price", Kind::TypeChanged).was("number").became("string").severity(Severity::Stop);
}

#[test]
fn fires_when_timestamps_lose_their_times() {
    let feed = Feed::new().with("placed_at", |row| row.moment(8.0..18.0));
    let found = feed.judge(|load| load.set("placed_at", |row| row.date));
    found.only_in("placed_at", Kind::TypeChanged).was("timestamp").became("date");
}

#[test]
fn quiet_when_amounts_are_all_whole_for_a_day() {
    Feed::of_orders().judge(|load| load.set("price", |row| row.number("price").round())).is_quiet();
}
