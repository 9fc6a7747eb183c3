//! An export that has stopped moving, against a quiet day.

use crate::{
    detect::testing::{APPROVED_LOADS, Feed},
    model::{Kind, Severity},
};

#[test]
fn fires_when_a_window_moves_on_without_a_new_day() {
    let feed = Feed::of_orders().sized(|_| 60).rolling(5);
    let found = feed.judge(|load| load.rows.retain(|row| row.day < APPROVED_LOADS));
    found.only(Kind::Stale).severity(Severity::Warn);
}

#[test]
fn fires_when_a_register_gains_a_row_and_its_figures_stand_still() {
    let feed = Feed::of_shops();
    let found = feed.judge(|load| {
        let old = feed.load(APPROVED_LOADS - 1);
        load.set("footfall", |row| old.rows[row.at].text("footfall"));
        load.set_first(1, "order_id", |_| "Shop 500");
        load.set_first(1, "latitude", |_| "51.2345");
        load.set_first(1, "area", |_| "333.33");
    });
    assert!(found.kinds().contains(&(Kind::Stale, None)), "{found:#?}");
}

#[test]
fn quiet_when_a_slow_cumulative_export_is_unchanged() {
    let sizes = |day| [40, 2, 3, 1, 2, 4, 1, 3, 2, 1, 2, 3, 1, 2, 0][day];
    Feed::of_orders().sized(sizes).cumulative().judge(|_| ()).is_quiet();
}
