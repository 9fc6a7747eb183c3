//! Text that is cut short, against a day without the rare long value.

use crate::{
    detect::testing::Feed,
    model::{Kind, Severity},
};

fn products() -> Feed {
    Feed::new().with("product", |row| {
        row.pick(&[("desk", 1), ("armchair", 1), ("bedside cabinet", 1), ("extending dining table", 1)])
    })
}

#[test]
fn fires_when_text_stops_at_a_lower_length() {
    let found = products().judge(|load| load.map("product", |name| name.chars().take(10).collect()));
    found.only_in("product", Kind::TextTruncated).was("22").became("10").severity(Severity::Warn);
}

#[test]
fn quiet_when_the_rare_longest_value_is_absent() {
    let feed = products().always(|load| load.set_first(1, "product", |_| "wardrobe with three sliding doors"));
    feed.judge(|load| load.set_first(1, "product", |_| "desk")).is_quiet();
}
