//! Cells that do not fit their type, against the few that never do.

use crate::{
    detect::testing::{Feed, Load},
    model::{Kind, Severity},
};

fn spoil_first(load: &mut Load, rows: usize) {
    load.set_first(rows, "price", |row| format!("see note {}", row.at));
}

#[test]
fn fires_when_a_tenth_of_the_numbers_are_text() {
    let found = Feed::of_orders().judge(|load| spoil_first(load, 40));
    found.only_in("price", Kind::Unparseable).rows(40).up().severity(Severity::Warn);
}

#[test]
fn fires_with_a_stop_when_half_of_them_are() {
    let found = Feed::of_orders().judge(|load| spoil_first(load, 200));
    found.only_in("price", Kind::Unparseable).rows(200).severity(Severity::Stop);
}

#[test]
fn quiet_on_a_few_more_bad_cells_than_usual() {
    Feed::of_orders().always(|load| spoil_first(load, 3)).judge(|load| spoil_first(load, 6)).is_quiet();
}
