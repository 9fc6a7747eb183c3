//! One entity under a new name, in a list whose members come and go.

use crate::{
    detect::testing::{Feed, KEY},
    model::{Kind, Severity},
};

/// Each day one shop closes and another opens.
fn churning_shops() -> Feed {
    let number = |at: usize, day: usize| if at < day { at + 1000 } else { at };
    Feed::of_shops()
        .with(KEY, move |row| format!("Shop {}", number(row.at, row.day)))
        .with("latitude", move |row| format!("{:.4}", 50.0 + (number(row.at, row.day) * 7919 % 40_000) as f64 / 1e4))
        .with("area", move |row| 100 + number(row.at, row.day) * 613 % 1900)
}

#[test]
fn fires_when_the_other_cells_show_the_same_shop() {
    let found = churning_shops().judge(|load| load.recode(KEY, &[("Shop 60", "Shop 77b")]));
    found.only_in(KEY, Kind::CategoryRecoded).was("Shop 60").became("Shop 77b").severity(Severity::Warn).exact();
}

#[test]
fn quiet_when_one_shop_closes_and_another_opens() {
    churning_shops().judge(|_| ()).is_quiet();
}
