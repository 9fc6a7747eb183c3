//! A limit on the rows, against a size that is round by chance or by design.

use crate::{
    detect::testing::{APPROVED_LOADS, Feed},
    model::{Kind, Severity},
};

#[test]
fn fires_on_a_round_number_far_below_the_usual_size() {
    let found = Feed::of_orders().sized(|day| 700 + day * 37 % 50).judge(|load| load.rows.truncate(500));
    found.only(Kind::RowCap).became("500").severity(Severity::Warn);
}

#[test]
fn quiet_when_an_ordinary_size_happens_to_be_round() {
    Feed::of_orders()
        .sized(|day| if day < APPROVED_LOADS { 470 + day * 37 % 60 } else { 500 })
        .judge(|_| ())
        .is_quiet();
}

#[test]
fn quiet_on_a_list_of_the_top_500() {
    Feed::of_orders().sized(|_| 500).judge(|_| ()).is_quiet();
}

#[test]
fn quiet_on_a_round_size_that_was_approved() {
    let size = |day| if day == 3 || day == APPROVED_LOADS { 500 } else { 700 + day * 37 % 50 };
    assert!(!Feed::of_orders().sized(size).judge(|_| ()).kinds().contains(&(Kind::RowCap, None)));
}
