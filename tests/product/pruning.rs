//! Old loads give up their samples and their rare values, and a replay still comes to the same changes.

use rand::RngExt;
use serde_json::Value;

use crate::{
    export::{Export, bell, pick},
    site::{FEED, Site, date, items, text},
};

const APPROVED: u32 = 8;
const DAYS: u32 = 90;

/// Its key, its times and its measures all have more values than are counted exactly.
fn orders(day: u32) -> Export {
    let export = Export::of("order_id,placed_at,amount,weight,fee,status", day, 5200, |random, at| {
        let second = random.random_range(0..86_400);
        vec![
            format!("A{day:03}{at:05}"),
            format!("{} {:02}:{:02}:{:02}", date(day), second / 3600, second / 60 % 60, second % 60),
            format!("{:.2}", 900.0 * (0.6 * bell(random)).exp()),
            format!("{:.3}", 70.0 + 9.0 * bell(random)),
            format!("{:.2}", f64::from(random.random_range(100..900) * random.random_range(1..300)) / 100.0),
            pick(random, "paid paid paid open COMP"),
        ]
    });
    match day {
        14..17 => export.set_every("weight", 20, "-1"),
        20..23 => export.rescale("amount", 100.0, 0.0),
        26 => export.edit("placed_at", |_, time| time.replace('-', "/")),
        30.. => export.recode("status", "COMP", "CX"),
        _ => export,
    }
}

fn stored_bytes(site: &Site, day: u32) -> i64 {
    let query = "SELECT length(summary) FROM profiles JOIN loads ON load = id WHERE stamp LIKE ?1 || '%'";
    let store = rusqlite::Connection::open(site.path("semdrift.db")).unwrap();
    store.query_row(query, [date(day)], |row| row.get(0)).unwrap()
}

fn verdicts(site: &Site) -> Vec<(Value, Value, Vec<Value>)> {
    let said = |load: &Value| items(&load["findings"]).iter().map(|finding| finding["message"].clone()).collect();
    let history = site.json("history feed");
    items(&history["loads"]).iter().map(|load| (load["date"].clone(), load["verdict"].clone(), said(load))).collect()
}

#[test]
fn an_old_load_shrinks_and_a_replay_finds_the_same_changes() {
    let site = Site::approved(&format!("keep_samples = \"5d\"\n{FEED}"), APPROVED, orders);
    (APPROVED..DAYS).for_each(|day| site.deliver(day, &orders(day)));
    site.pass(DAYS - 1);
    let (changes, judged) = (site.changes(), verdicts(&site));
    let kinds: Vec<&str> = changes.iter().map(|change| text(&change["kind"])).collect();
    assert_eq!(kinds, ["placeholder", "scale_changed", "format_changed", "category_recoded"]);

    // The baseline's loads and those that a new load is judged against stay whole.
    let [approved, before_changes, old, recent] = [3, 10, 40, DAYS - 30].map(|day| stored_bytes(&site, day));
    assert!(
        old * 4 < recent && old * 4 < approved && old * 2 < before_changes,
        "{approved} {before_changes} {old} {recent}"
    );

    let first = APPROVED + 1;
    site.deliver(first, &orders(first).edit_rows(|rows| drop(rows.pop())));
    site.pass(DAYS - 1);
    assert_eq!(site.json("history feed")["loads"][first as usize]["rows"], 5199);
    assert_eq!((site.changes(), verdicts(&site)), (changes, judged));
}
