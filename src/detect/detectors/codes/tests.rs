//! Codes that are replaced, appear or vanish, against those that come and go by themselves.

use crate::{
    detect::testing::Feed,
    model::{Kind, Severity},
};

/// Forty stores of equal size, each of which lies in one region.
fn stores() -> Feed {
    Feed::new()
        .with("store", |row| format!("S{:02}", row.at % 40))
        .with("region", |row| ["north", "south", "east", "west"][row.at % 4])
}

#[test]
fn fires_when_a_new_code_has_the_rows_of_a_missing_one() {
    let found = Feed::of_orders().judge(|load| load.recode("status", &[("OPEN", "PENDING")]));
    found.only_in("status", Kind::CategoryRecoded).was("OPEN").became("PENDING").severity(Severity::Stop);
}

#[test]
fn fires_for_each_code_of_a_list_that_is_replaced() {
    let pairs = [("PAID", "SETTLED"), ("OPEN", "DUE"), ("VOID", "CANCELLED")];
    let found = Feed::of_orders().judge(|load| load.recode("status", &pairs));
    assert_eq!(found.kinds(), [(Kind::CategoryRecoded, Some("status")); 3]);
    let recodes = found.findings.iter().map(|finding| finding.from.as_deref().zip(finding.to.as_deref()));
    assert_eq!(recodes.collect::<Vec<_>>(), pairs.map(Some));
}

#[test]
fn fires_on_a_recode_of_numbers() {
    let feed = Feed::new().with("payment_type", |row| row.pick(&[(1, 6), (2, 3), (3, 1)]));
    let found = feed.judge(|load| load.recode("payment_type", &[("2", "7")]));
    found.only_in("payment_type", Kind::CategoryRecoded).was("2").became("7");
}

#[test]
fn fires_on_a_merger_that_another_column_shows() {
    let found = stores().judge(|load| load.recode("region", &[("east", "north")]));
    found.only_in("region", Kind::CategoryRecoded).was("east").became("north").rows(100);
}

#[test]
fn fires_on_a_new_code_in_a_closed_list() {
    let found = Feed::of_orders().judge(|load| load.set_first(20, "status", |_| "HELD"));
    found.only_in("status", Kind::CategoryAppeared).became("HELD").rows(20).severity(Severity::Warn);
}

#[test]
fn fires_on_a_new_code_and_names_its_segment() {
    let feed = Feed::of_orders().with("channel", |row| if row.at < 100 { "app" } else { ["web", "shop"][row.at % 2] });
    let found = feed.judge(|load| load.set_first(30, "status", |_| "HELD"));
    found.only_in("status", Kind::CategoryAppeared).became("HELD").rows(30).segment("channel = app");
}

#[test]
fn fires_when_a_regular_code_is_gone() {
    let found = Feed::of_orders().judge(|load| load.set("status", |row| row.pick(&[("PAID", 14), ("OPEN", 4)])));
    found.only_in("status", Kind::CategoryVanished).was("VOID").severity(Severity::Warn);
}

#[test]
fn quiet_when_a_rare_code_is_absent_by_chance() {
    let feed = Feed::of_orders().always(|load| load.set_first(2, "status", |_| "HELD"));
    feed.judge(|load| load.recode("status", &[("HELD", "PAID")])).is_quiet();
}

#[test]
fn quiet_on_a_new_code_on_a_single_row() {
    Feed::of_orders().judge(|load| load.set_first(1, "status", |_| "HELD")).is_quiet();
}

#[test]
fn quiet_when_one_code_leaves_and_another_comes_every_day() {
    Feed::new().with("campaign", |row| format!("C{:03}", row.day + row.at % 5)).judge(|_| ()).is_quiet();
}

#[test]
fn quiet_when_a_flag_comes_on_for_the_first_time() {
    Feed::new().with("gift", |_| "N").judge(|load| load.set_first(20, "gift", |_| "Y")).is_quiet();
}

#[test]
fn quiet_when_the_next_title_takes_over_as_earlier_ones_did() {
    Feed::new()
        .with("title", |row| ["Alpha", "Bravado", "Cy", "Delta", "Epsilon", "Fi"][(row.day + 2) / 4 + row.at % 2])
        .judge(|_| ())
        .is_quiet();
}

#[test]
fn quiet_when_a_counter_starts_again() {
    Feed::new().with("talk", |row| (row.day + 16) % 30 * 10 + row.at % 10 + 1).judge(|_| ()).is_quiet();
}

#[test]
fn quiet_when_a_code_is_missing_from_a_few_large_groups() {
    let stars = |day: usize, talk: usize| {
        if day < 14 && talk < day % 4 + 1 { "top" } else { ["good", "fair"][(day + talk * talk) % 3 % 2] }
    };
    Feed::new().with("stars", move |row| stars(row.day, row.at / 50)).judge(|_| ()).is_quiet();
}

#[test]
fn fires_on_a_lasting_code_beside_stages_that_follow_one_another() {
    let feed =
        Feed::new().with("ticket", |row| if row.chance(0.2) { "COMP" } else { ["EARLY", "STD", "LATE"][row.day / 5] });
    let found = feed.judge(|load| load.recode("ticket", &[("COMP", "CX")]));
    found.only_in("ticket", Kind::CategoryRecoded).was("COMP").became("CX").severity(Severity::Stop);
}
