//! Readings that stand still, against one that does.

use crate::{
    detect::testing::Feed,
    model::{Kind, Severity},
};

fn meters() -> Feed {
    Feed::new().with("flow", |row| row.amount(20.0..80.0)).with("pressure", |row| row.amount(3.0..9.0))
}

#[test]
fn fires_when_every_measure_repeats_one_value() {
    let found = meters().judge(|load| {
        load.set("flow", |_| "41.20");
        load.set("pressure", |_| "5.55");
    });
    found.only(Kind::Stale).severity(Severity::Warn);
}

#[test]
fn quiet_where_the_meters_rest_every_sunday() {
    let rests = |day: usize| day.is_multiple_of(7);
    let feed = meters()
        .with("flow", move |row| if rests(row.day) { "41.20".to_owned() } else { row.text("flow") })
        .with("pressure", move |row| if rests(row.day) { "5.55".to_owned() } else { row.text("pressure") });
    feed.judge(|_| ()).is_quiet();
}
