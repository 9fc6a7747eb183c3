//! Old rows under a new stamp, against a stamp that is new by design.

use crate::{
    detect::testing::{Feed, KEY},
    model::{Kind, Severity},
};

#[test]
fn fires_on_the_rows_of_yesterday_under_a_new_extract_time() {
    let feed = Feed::of_orders().with("extracted_at", |row| format!("{} 02:00:00", row.date));
    let found = feed.judge(|load| {
        *load = feed.load(13);
        load.set("extracted_at", |_| "2026-06-15 02:00:00");
    });
    found.only(Kind::Stale).severity(Severity::Stop).exact();
}

#[test]
fn fires_on_old_figures_under_new_ids_and_a_new_run_number() {
    let feed = Feed::of_orders().with("run", |row| 40 + row.day);
    let found = feed.judge(|load| {
        let old = feed.load(11);
        ["status", "price"].into_iter().for_each(|column| load.set(column, |row| old.rows[row.at].text(column)));
    });
    found.only(Kind::Stale).severity(Severity::Stop);
}

#[test]
fn quiet_when_only_the_batch_id_is_new_by_design() {
    Feed::of_orders().with("batch", |row| format!("b{:x}", row.day * 7919 % 251)).judge(|_| ()).is_quiet();
}

#[test]
fn quiet_on_a_timetable_that_always_repeats_its_figures() {
    let feed = Feed::new().with("on", |row| row.date).with("seats", |row| 40 + row.at % 23 + row.day % 7);
    feed.judge(|_| ()).is_quiet();
}

#[test]
fn quiet_when_the_same_ranks_go_to_other_teams() {
    let league = Feed::new().sized(|_| 23).with(KEY, |row| format!("T{}", row.at)).with("as_of", |row| row.date);
    league.with("rank", |row| row.at * (row.day + 1) % 23 + 1).judge(|_| ()).is_quiet();
}

#[test]
fn quiet_when_only_the_times_of_a_register_move() {
    let feed = Feed::of_shops().always(|load| load.remove("footfall"));
    feed.with("last_seen", |row| row.date - chrono::Days::new(((row.at + row.day) % 3) as u64))
        .judge(|_| ())
        .is_quiet();
}
