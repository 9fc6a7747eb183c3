//! A sum or an order that stops holding, against a few slips.

use crate::{
    detect::testing::{Feed, Load, cents},
    model::{Kind, Severity},
};

fn invoices() -> Feed {
    Feed::new()
        .with("goods", |row| row.amount(20.0..80.0))
        .with("shipping", |row| row.amount(2.0..9.0))
        .with("total", |row| cents(row.number("goods") + row.number("shipping")))
}

fn discount_first(load: &mut Load, rows: usize) {
    load.set_first(rows, "total", |row| cents(row.number("total") - row.uniform(0.5..1.5)));
}

#[test]
fn fires_when_a_total_stops_being_the_sum() {
    let found = invoices().judge(|load| discount_first(load, 100));
    let broken = found.only_in("total", Kind::RelationBroken);
    broken.rule("total = goods + shipping").related(&["goods", "shipping"]).rows(100).severity(Severity::Warn);
}

#[test]
fn quiet_on_a_few_slips() {
    invoices().judge(|load| discount_first(load, 8)).is_quiet();
}

#[test]
fn quiet_when_the_sum_never_held_on_all_rows() {
    invoices().always(|load| discount_first(load, 100)).judge(|load| discount_first(load, 150)).is_quiet();
}
