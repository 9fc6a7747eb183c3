//! A file that is appended to itself, against a feed that writes every row twice.

use crate::{
    detect::testing::{Feed, Load},
    model::{Kind, Severity},
};

fn double(load: &mut Load) {
    load.rows.extend_from_within(..);
}

#[test]
fn fires_once_when_every_row_stands_twice() {
    Feed::of_orders().judge(double).only(Kind::Duplicates).all_rows().severity(Severity::Stop);
}

#[test]
fn quiet_when_every_row_has_always_stood_twice() {
    Feed::of_orders().always(double).judge(|_| ()).is_quiet();
}
