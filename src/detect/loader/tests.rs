//! What a loader does to a file, against the cleaning that is its job.

use crate::{
    detect::testing::{Feed, Load, reconcile},
    model::{Kind, Severity},
};

fn file() -> Load {
    let feed = Feed::of_orders()
        .with("store_id", |row| format!("{:04}", row.at % 40 + 1))
        .with("product", |row| ["desk", "extending dining table"][row.at % 2]);
    feed.load(0)
}

#[test]
fn fires_once_on_lost_rows_and_not_on_their_cells() {
    let found = reconcile(&file(), |table| table.rows.truncate(390));
    found.only(Kind::RowsLost).rows(10).severity(Severity::Stop);
}

#[test]
fn fires_on_added_rows() {
    reconcile(&file(), |table| table.rows.extend_from_within(..5)).only(Kind::RowsAdded).rows(5);
}

#[test]
fn fires_on_nulled_values() {
    let found = reconcile(&file(), |table| table.set_first(7, "price", |_| ""));
    found.only_in("price", Kind::ValuesNulled).rows(7).severity(Severity::Stop);
}

#[test]
fn fires_on_dropped_zeros() {
    let found = reconcile(&file(), |table| table.map("store_id", |id| id.trim_start_matches('0').to_owned()));
    found.only_in("store_id", Kind::ZerosDropped).rows(400).severity(Severity::Warn);
}

#[test]
fn fires_on_cut_text() {
    let found = reconcile(&file(), |table| table.map("product", |name| name.chars().take(12).collect()));
    found.only_in("product", Kind::TextCut).rows(200).severity(Severity::Warn);
}

#[test]
fn quiet_when_a_word_for_null_is_loaded_as_null() {
    let mut file = file();
    file.set_first(7, "price", |_| "NULL");
    reconcile(&file, |table| table.recode("price", &[("NULL", "")])).is_quiet();
}

#[test]
fn quiet_when_padding_is_trimmed() {
    let mut file = file();
    file.map("product", |name| format!("{name:30}"));
    reconcile(&file, |table| table.map("product", |name| name.trim().to_owned())).is_quiet();
}
