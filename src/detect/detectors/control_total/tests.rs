//! A trailer's count, against the rows that came.

use crate::{
    detect::testing::{Feed, Load},
    model::{Kind, Severity},
    profile::{Figure, Place, READER, Stated},
};

fn state(load: &mut Load, rows: usize) {
    let figure = Figure {
        place: Place::Below,
        slot: 1,
        value: (rows as u64).into(),
        in_every_file: None,
        is_named: true,
        is_fragment: false,
    };
    load.source.stated = Stated { figures: vec![figure], has_trailer: true, ..Stated::default() };
    load.source.reader = READER;
}

fn with_trailer() -> Feed {
    Feed::of_orders().always(|load| state(load, load.rows.len()))
}

#[test]
fn fires_on_one_lost_row() {
    with_trailer().judge(|load| drop(load.rows.pop())).only(Kind::ControlTotal).severity(Severity::Stop);
}

#[test]
fn fires_alone_on_a_file_that_is_cut_in_half() {
    let cut = |load: &mut Load| {
        load.rows.truncate(load.rows.len() / 4);
        (load.source.stated, load.malformed_rows) = (Stated::default(), 1);
    };
    with_trailer().judge(cut).only(Kind::ControlTotal);
}

#[test]
fn quiet_where_the_count_follows_the_rows() {
    let fewer = |load: &mut Load| {
        load.rows.pop();
        state(load, load.rows.len());
    };
    with_trailer().judge(fewer).is_quiet();
}

#[test]
fn quiet_on_a_figure_that_never_was_the_count() {
    Feed::of_orders().always(|load| state(load, 7)).judge(|load| state(load, 8)).is_quiet();
}
