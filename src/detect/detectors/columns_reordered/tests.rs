//! Columns in another order, against formats in which order means nothing.

use crate::{
    detect::testing::Feed,
    model::{Kind, Severity},
};

#[test]
fn fires_when_two_columns_change_places() {
    let found = Feed::of_orders().judge(|load| load.names.swap(1, 2));
    let reordered = found.only(Kind::ColumnsReordered);
    reordered.was("order_id|status|price").became("order_id|price|status").severity(Severity::Info);
}

#[test]
fn quiet_when_json_fields_change_places() {
    Feed::of_orders().in_json().judge(|load| load.names.swap(1, 2)).is_quiet();
}

#[test]
fn quiet_about_the_columns_that_a_dropped_one_moves_up() {
    Feed::of_orders().judge(|load| load.remove("status")).only_in("status", Kind::ColumnDropped);
}
