//! Two codes that trade meanings, against two that often pass each other.

use crate::{
    detect::testing::Feed,
    model::{Kind, Severity},
};

#[test]
fn fires_when_two_codes_trade_their_shares() {
    let found = Feed::of_orders().judge(|load| load.recode("status", &[("PAID", "OPEN"), ("OPEN", "PAID")]));
    found.only_in("status", Kind::CategoriesSwapped).was("OPEN").became("PAID").severity(Severity::Stop);
}

#[test]
fn fires_on_codes_of_equal_share_when_another_column_tells_the_rows() {
    let feed = Feed::new()
        .with("store", |row| format!("S{:02}", row.at % 40))
        .with("region", |row| ["north", "south", "east", "west"][row.at % 4]);
    let found = feed.judge(|load| load.recode("region", &[("north", "south"), ("south", "north")]));
    found.only_in("region", Kind::CategoriesSwapped).was("north").became("south").rows(200);
}

#[test]
fn quiet_when_the_lead_often_passes_between_two_codes() {
    let feed = Feed::new().with("winner", |row| {
        let home = [7, 3, 6, 4, 3, 7, 3][row.day % 7];
        row.pick(&[("home", home), ("away", 10 - home), ("draw", 2)])
    });
    feed.judge(|_| ()).is_quiet();
}
