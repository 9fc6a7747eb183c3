//! Old rows that were rewritten, against figures that always move.

use crate::{
    detect::testing::{Feed, cents},
    model::{Kind, Severity},
};

#[test]
fn fires_when_every_shop_gets_another_area() {
    let found =
        Feed::of_shops().judge(|load| load.set("area", |row| cents(row.number("area") * row.uniform(0.8..1.2))));
    found.only_in("area", Kind::HistoryRestated).severity(Severity::Warn).exact();
}

#[test]
fn fires_on_one_latitude() {
    let found = Feed::of_shops().judge(|load| load.set_first(1, "latitude", |_| "50.0431"));
    found.only_in("latitude", Kind::HistoryRestated).rows(1);
}

#[test]
fn fires_on_old_rows_of_a_window() {
    let found = Feed::of_orders()
        .sized(|_| 60)
        .rolling(7)
        .judge(|load| load.set_first(90, "price", |row| row.amount(20.0..80.0)));
    found.only_in("price", Kind::HistoryRestated);
}

#[test]
fn quiet_when_running_totals_move_and_one_area_is_corrected() {
    Feed::of_shops().judge(|load| load.set_first(1, "area", |_| "412.50")).is_quiet();
}

#[test]
fn quiet_when_latitudes_lose_a_decimal() {
    Feed::of_shops().judge(|load| load.set("latitude", |row| format!("{:.3}", row.number("latitude")))).is_quiet();
}

#[test]
fn fires_when_running_totals_land_on_other_shops() {
    let found = Feed::of_shops().judge(|load| {
        let totals: Vec<String> = load.rows.iter().map(|row| row.text("footfall")).collect();
        load.set("footfall", |row| totals[row.at * 7 % 120].clone());
    });
    found.only_in("footfall", Kind::HistoryRestated);
}
