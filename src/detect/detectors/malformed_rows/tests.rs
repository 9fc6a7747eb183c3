//! Rows that do not fit the file, against the few that a feed always has.

use crate::{
    detect::testing::Feed,
    model::{Kind, Severity},
};

fn with_ragged_rows() -> Feed {
    Feed::of_orders().always(|load| load.malformed_rows = 4)
}

#[test]
fn fires_on_the_first_malformed_rows() {
    let found = Feed::of_orders().judge(|load| load.malformed_rows = 2);
    found.only(Kind::MalformedRows).rows(2).severity(Severity::Warn);
}

#[test]
fn fires_on_far_more_than_usual() {
    with_ragged_rows().judge(|load| load.malformed_rows = 80).only(Kind::MalformedRows).rows(80);
}

#[test]
fn quiet_on_a_few_more_than_usual() {
    with_ragged_rows().judge(|load| load.malformed_rows = 8).is_quiet();
}
