//! Another unit, sign or tax, against levels that move by themselves.

use crate::{
    detect::testing::{Feed, cents, wandering},
    model::{Kind, Severity},
};

/// Each row has one of twelve prices, and nothing else tells which.
fn price_list() -> Feed {
    const PRICES: [f64; 12] = [2.49, 3.95, 4.99, 7.25, 9.99, 12.5, 14.95, 19.99, 24.9, 31.75, 39.99, 54.5];
    Feed::new().with("price", |row| cents(PRICES[row.whole(0..12) as usize]))
}

/// The day's mean is between 12 and 16 degrees Celsius.
fn weather() -> Feed {
    Feed::new().with("temperature", |row| format!("{:.1}", 10.0 + 4.0 * wandering(row.day) + row.uniform(-3.0..3.0)))
}

/// Three tests, each with its own range of results.
fn laboratory() -> Feed {
    Feed::new().with("test", |row| ["glucose", "sodium", "albumin"][row.at % 3]).with("result", |row| {
        let usual = [5.0, 140.0, 40.0][row.at % 3];
        format!("{:.3}", usual * row.uniform(0.8..1.2))
    })
}

#[test]
fn fires_when_dollars_become_cents() {
    let found = Feed::of_orders().judge(|load| load.map("price", |price| price.replace('.', "")));
    found.only_in("price", Kind::ScaleChanged).factor(100.0).up().all_rows().severity(Severity::Stop);
}

#[test]
fn fires_once_when_cents_become_dollars_and_so_change_type() {
    let feed = Feed::new().with("price", |row| row.whole(2000..8000));
    feed.judge(|load| load.scale("price", 0.01)).only_in("price", Kind::ScaleChanged).factor(0.01).down();
}

#[test]
fn fires_on_a_small_tax_on_prices_that_recur() {
    price_list().judge(|load| load.scale("price", 1.08)).only_in("price", Kind::ScaleChanged).factor(1.08);
}

#[test]
fn fires_when_the_sign_flips() {
    Feed::of_orders().judge(|load| load.scale("price", -1.0)).only_in("price", Kind::ScaleChanged).factor(-1.0);
}

#[test]
fn fires_when_celsius_becomes_fahrenheit() {
    let found =
        weather().judge(|load| load.set("temperature", |row| format!("{:.1}", row.number("temperature") * 1.8 + 32.0)));
    found.only_in("temperature", Kind::ScaleChanged).factor(1.8).offset(32.0);
}

#[test]
fn fires_when_kilograms_become_pounds() {
    let feed = Feed::new().with("weight", |row| row.amount(20.0..80.0));
    feed.judge(|load| load.scale("weight", 2.2046)).only_in("weight", Kind::ScaleChanged).factor(2.2046);
}

#[test]
fn fires_on_a_new_unit_in_one_segment() {
    let found = laboratory().judge(|load| {
        load.set("result", |row| {
            format!("{:.3}", row.number("result") / if row.text("test") == "albumin" { 100.0 } else { 1.0 })
        });
    });
    found.only_in("result", Kind::ScaleChanged).factor(0.01).segment("test = albumin");
}

#[test]
fn quiet_when_a_wandering_level_gains_what_a_tax_would_add() {
    let feed = Feed::new().with("price", |row| cents(row.uniform(20.0..80.0) * wandering(row.day)));
    feed.judge(|load| load.scale("price", 1.2)).is_quiet();
}

#[test]
fn quiet_when_one_price_of_a_list_rises() {
    price_list().judge(|load| load.recode("price", &[("9.99", "11.99")])).is_quiet();
}

#[test]
fn quiet_when_a_balance_that_often_changes_sides_does_so() {
    let feed = Feed::new().with("balance", |row| cents(row.uniform(20.0..80.0) * [1.0, -1.0][row.day % 2]));
    feed.judge(|_| ()).is_quiet();
}

#[test]
fn quiet_on_the_warmest_day_so_far() {
    weather().judge(|load| load.set("temperature", |row| format!("{:.1}", row.uniform(15.0..21.0)))).is_quiet();
}

/// Payments in three currencies, of which one in ten is a refund.
fn payments() -> Feed {
    Feed::new()
        .with("c", |row| row.pick(&[("GBP", 12), ("EUR", 6), ("JPY", 2)]))
        .with("t", |row| row.pick(&[("charge", 9), ("refund", 1)]))
        .with("a", |row| {
            let size = (4.0 + row.uniform(-0.6..0.6)).exp() * if row.text("c") == "JPY" { 190.0 } else { 1.0 };
            cents(if row.text("t") == "refund" { -size } else { size })
        })
}

#[test]
fn fires_when_one_currency_alone_comes_in_minor_units() {
    let found = payments()
        .judge(|load| load.set("a", |row| cents(row.number("a") * if row.text("c") == "JPY" { 100.0 } else { 1.0 })));
    found.only_in("a", Kind::ScaleChanged).factor(100.0).segment("c = JPY").severity(Severity::Stop);
}

#[test]
fn fires_with_every_currency_that_comes_in_minor_units() {
    let found = payments()
        .judge(|load| load.set("a", |row| cents(row.number("a") * if row.text("c") == "JPY" { 1.0 } else { 100.0 })));
    found.only_in("a", Kind::ScaleChanged).factor(100.0).segment("c = GBP or EUR");
}

#[test]
fn fires_when_refunds_turn_positive() {
    let found = payments().judge(|load| load.map("a", |amount| amount.replace('-', "")));
    found.only_in("a", Kind::ScaleChanged).factor(-1.0).segment("t = refund").severity(Severity::Stop);
}

#[test]
fn fires_on_the_new_rows_of_a_window() {
    let feed = Feed::new().with("w", |row| (6.0 + row.uniform(-1.5..1.5)).exp().round()).sized(|_| 60).rolling(10);
    let found = feed.judge(|load| load.set("w", |row| row.number("w") * if row.day == 14 { 1000.0 } else { 1.0 }));
    found.only_in("w", Kind::ScaleChanged).factor(1000.0).rows(60);
}

#[test]
fn fires_when_every_moving_figure_of_a_register_is_in_another_currency() {
    let found = Feed::of_shops().judge(|load| load.set("footfall", |row| (row.number("footfall") * 0.511).round()));
    found.only_in("footfall", Kind::ScaleChanged).down().severity(Severity::Stop);
}

#[test]
fn fires_on_a_fee_whose_name_only_begins_like_a_temperature() {
    let feed = price_list().with("template_fee", |row| row.text("price")).always(|load| load.remove("price"));
    feed.judge(|load| load.scale("template_fee", 1.8)).only_in("template_fee", Kind::ScaleChanged).factor(1.8);
}

#[test]
fn quiet_when_prices_go_back_to_those_before_a_sale() {
    let on_sale = |day: usize| if (8..14).contains(&day) { 0.8 } else { 1.0 };
    let feed =
        Feed::new().with("sku", |row| row.pick(&[("a", 1), ("b", 1), ("c", 1), ("d", 1)])).with("price", move |row| {
            cents(f64::from(row.text("sku").as_bytes()[0] - b'a' + 1).powi(2) * 15.0 * on_sale(row.day))
        });
    feed.judge(|_| ()).is_quiet();
}
