//! The same values in another spelling, against spellings that come by themselves.

use crate::{
    detect::testing::{APPROVED_LOADS, Feed, KEY, ROWS},
    model::{Kind, Severity},
};

/// A third of the ids have a leading zero.
fn stores() -> Feed {
    Feed::new().with("store_id", |row| format!("{:04}", row.whole(1..300) * 10))
}

#[test]
fn fires_when_dates_are_spelled_another_way() {
    let feed = Feed::new().with("placed_on", |row| row.date);
    let found = feed.judge(|load| load.set("placed_on", |row| row.date.format("%d/%m/%Y")));
    found.only_in("placed_on", Kind::FormatChanged).was("Y-m-d").became("d/m/Y").rows(400).severity(Severity::Stop);
}

#[test]
fn fires_on_a_decimal_comma() {
    let found = Feed::of_orders().judge(|load| load.map("price", |price| price.replace('.', ",")));
    found.only_in("price", Kind::FormatChanged).was("9.9").became("9,9");
}

#[test]
fn fires_when_ids_lose_their_leading_zeros() {
    let found = stores().judge(|load| load.map("store_id", |id| id.trim_start_matches('0').to_owned()));
    found.only_in("store_id", Kind::FormatChanged).was("09").became("9");
}

#[test]
fn quiet_when_a_serial_number_grows_by_a_digit() {
    let first = 100_000 - APPROVED_LOADS * ROWS;
    Feed::new().with(KEY, move |row| format!("A{}", first + row.day * ROWS + row.at)).judge(|_| ()).is_quiet();
}
