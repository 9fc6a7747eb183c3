//! Days that a file lacks, against days that leave its window.

use crate::{
    detect::testing::Feed,
    model::{Kind, Severity},
};

#[test]
fn fires_on_a_hole_in_a_window() {
    let found =
        Feed::of_orders().sized(|_| 60).rolling(8).judge(|load| load.rows.retain(|row| !(10..12).contains(&row.day)));
    found.only(Kind::PeriodMissing).was("2026-06-11").became("2026-06-12").rows(120).severity(Severity::Warn).exact();
}

#[test]
fn fires_on_a_hole_that_the_growth_of_a_cumulative_export_hides() {
    let feed = Feed::of_orders().with("placed_on", |row| row.date).sized(|day| 50 + day).cumulative();
    feed.judge(|load| load.rows.retain(|row| row.day != 3)).only(Kind::PeriodMissing).was("2026-06-04");
}

#[test]
fn quiet_when_the_oldest_day_leaves_and_weekends_are_empty() {
    Feed::of_orders().sized(|day| if day % 7 < 5 { 60 } else { 0 }).rolling(8).judge(|_| ()).is_quiet();
}
