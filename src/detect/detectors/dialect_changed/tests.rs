//! Another separator or encoding, against an encoding that the file does not show.

use crate::{
    detect::testing::{Feed, Load},
    model::{Kind, Severity},
};

fn in_encoding(load: &mut Load, encoding: &str) {
    (load.source.encoding, load.source.ascii) = (Some(encoding.to_owned()), false);
}

#[test]
fn fires_on_another_separator() {
    let found = Feed::of_orders().judge(|load| load.source.delimiter = Some(";".to_owned()));
    found.only(Kind::DialectChanged).was(",").became(";").severity(Severity::Info);
}

#[test]
fn fires_when_an_ascii_feed_shows_that_it_is_not_utf_8() {
    let found = Feed::of_orders().judge(|load| in_encoding(load, "windows-1252"));
    found.only(Kind::DialectChanged).was("utf-8").became("windows-1252");
}

#[test]
fn quiet_when_a_latin_feed_has_no_accent_for_a_day() {
    let feed = Feed::of_orders().always(|load| in_encoding(load, "windows-1252"));
    // A file of plain ASCII is read as UTF-8.
    feed.judge(|load| (load.source.encoding, load.source.ascii) = (Some("utf-8".to_owned()), true)).is_quiet();
}
