//! A factor that only an equation shows, against a move that keeps the equation.

use crate::{
    detect::testing::{Feed, Row, cents, wandering},
    model::{Kind, Severity},
};

/// The rate wanders, so the level of no column can show a small factor.
fn timesheets() -> Feed {
    Feed::new()
        .with("units", |row| row.whole(2..40))
        .with("rate", |row| cents(row.uniform(20.0..80.0) * wandering(row.day)))
        .with("total", total)
}

fn total(row: &mut Row) -> String {
    cents(row.number("units") * row.number("rate"))
}

#[test]
fn fires_when_a_total_gains_a_tax() {
    let found = timesheets().judge(|load| load.scale("total", 1.07));
    found.only_in("total", Kind::ScaleChanged).factor(1.07).up().severity(Severity::Stop);
}

#[test]
fn quiet_when_the_total_rises_with_its_rate() {
    let found = timesheets().judge(|load| {
        load.scale("rate", 1.07);
        load.set("total", total);
    });
    found.is_quiet();
}
