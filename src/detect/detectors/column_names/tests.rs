//! Columns that are dropped, added or renamed, against a JSON field that comes and goes.

use crate::{
    detect::testing::Feed,
    model::{Kind, Severity},
};

#[test]
fn fires_on_a_dropped_column() {
    let found = Feed::of_orders().judge(|load| load.remove("price"));
    found.only_in("price", Kind::ColumnDropped).severity(Severity::Stop);
}

#[test]
fn fires_on_an_added_column() {
    let found = Feed::of_orders().judge(|load| load.set("weight", |row| row.amount(1.0..5.0)));
    found.only_in("weight", Kind::ColumnAdded).severity(Severity::Info);
}

#[test]
fn fires_once_on_a_renamed_column() {
    let found = Feed::of_orders().judge(|load| {
        load.set("cost", |row| row.text("price"));
        load.remove("price");
    });
    found.only_in("price", Kind::ColumnRenamed).was("price").became("cost").severity(Severity::Stop);
}

#[test]
fn fires_twice_when_other_content_takes_the_place_of_a_column() {
    let found = Feed::of_orders().judge(|load| {
        load.set("channel", |row| row.pick(&[("web", 3), ("shop", 1)]));
        load.remove("price");
    });
    assert_eq!(found.kinds(), [(Kind::ColumnDropped, Some("price")), (Kind::ColumnAdded, Some("channel"))]);
}

#[test]
fn quiet_when_a_json_field_that_most_loads_lack_is_absent() {
    let feed = Feed::of_orders().in_json().always(|load| {
        if load.rows[0].day % 3 == 1 {
            load.set("coupon", |row| row.pick(&[("SPRING", 1), ("FRIEND", 1)]));
        }
    });
    feed.judge(|load| load.remove("coupon")).is_quiet();
}
