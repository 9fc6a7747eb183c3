//! Repeated rows and keys, against the repeats that a feed always has.

use crate::{
    detect::testing::{Feed, KEY, Load},
    model::{Kind, Severity},
};

fn repeat_first(load: &mut Load, rows: usize) {
    load.rows.extend_from_within(..rows);
}

#[test]
fn fires_when_a_fifth_of_the_rows_are_repeats() {
    let found = Feed::of_orders().judge(|load| repeat_first(load, 100));
    found.only(Kind::Duplicates).rows(100).severity(Severity::Stop);
}

#[test]
fn fires_when_different_rows_share_a_key() {
    let found = Feed::of_orders().judge(|load| load.set_first(200, KEY, |row| format!("A14{:04}", row.at / 2)));
    found.only(Kind::Duplicates).rows(100);
}

#[test]
fn quiet_on_a_few_retries() {
    Feed::of_orders().judge(|load| repeat_first(load, 4)).is_quiet();
}

#[test]
fn quiet_on_somewhat_more_repeats_where_rows_always_repeat() {
    let feed = Feed::of_orders().always(|load| repeat_first(load, 60));
    feed.judge(|load| repeat_first(load, 30)).is_quiet();
}
