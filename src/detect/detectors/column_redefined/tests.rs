//! A measure whose old values moved to a new column, against a column that is merely added.

use crate::{
    detect::testing::{Feed, cents},
    model::Kind,
};

#[test]
fn fires_when_each_key_has_its_old_value_in_a_new_column() {
    let found = Feed::of_shops().judge(|load| {
        load.set("old_footfall", |row| row.text("footfall"));
        load.set("footfall", |row| (row.number("footfall") * row.uniform(1.1..1.4)).round());
    });
    assert_eq!(found.kinds(), [(Kind::ColumnAdded, Some("old_footfall")), (Kind::ColumnRedefined, Some("footfall"))]);
}

#[test]
fn fires_without_a_key_when_a_new_column_has_the_old_level() {
    let found = Feed::of_orders().judge(|load| {
        load.set("goods", |row| row.text("price"));
        load.set("price", |row| cents(row.number("price") + row.uniform(5.0..15.0)));
    });
    assert_eq!(found.kinds(), [(Kind::ColumnAdded, Some("goods")), (Kind::ColumnRedefined, Some("price"))]);
}

#[test]
fn quiet_when_a_copy_is_added_and_the_column_stays() {
    Feed::of_shops().judge(|load| load.set("copy", |row| row.text("footfall"))).only_in("copy", Kind::ColumnAdded);
}
