//! Cells that do not fit their type, against the few that never do.

use crate::{
    detect::testing::{Feed, Load, Row},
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

#[test]
fn quiet_when_a_status_word_of_the_feed_fills_a_column_for_a_day() {
    let places = |shut: usize| {
        move |row: &mut Row| if row.at < shut { "shut".to_owned() } else { row.whole(1..300).to_string() }
    };
    let feed = Feed::new().with("north", places(2)).with("south", places(3)).with("east", places(40));
    feed.judge(|load| ["north", "east"].into_iter().for_each(|column| load.set_first(300, column, |_| "shut")))
        .is_quiet();
}

#[test]
fn fires_on_a_spreadsheets_error_that_several_columns_have_had() {
    let cell = |row: &mut Row| if row.at < 2 { "#VALUE!".to_owned() } else { row.whole(1..300).to_string() };
    let found =
        Feed::new().with("north", cell).with("south", cell).judge(|load| load.set_first(100, "north", |_| "#VALUE!"));
    found.only_in("north", Kind::Unparseable);
}
