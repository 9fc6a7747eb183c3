//! Where this release reads a feed better than the one that recorded it, the vendor is not charged.
//!
//! `tests/fixtures/reader-0/semdrift.db.zst` is what the release of store format 3 made of these feeds' first week.

use std::{fs, path::Path};

use serde_json::{Value, json};

use crate::{
    layouts::ledger::{Ledger, NAMES, bars, commas, padded},
    site::{Site, alarms, date, items, text},
};

const RECORDED: u32 = 7;

type Form = fn(&Ledger) -> String;

/// The first two were read rightly, and the next ones misread. The last could not be read at all.
const FEEDS: [(&str, Form); 9] = [
    ("plain", Ledger::csv),
    ("titled", |ledger| format!("Sales\n\n{}Total,,,,{}\n", ledger.csv(), ledger.total())),
    ("units", |ledger| format!("{}\n,,,pcs,EUR\n{}", commas(NAMES), ledger.rows(commas))),
    ("trailer", |ledger| format!("HDR|SALES|DAILY\n{}TRL|{}\n", ledger.table(bars), ledger.0.len())),
    ("fixed", |ledger| ledger.table(|row| padded(row, "  "))),
    ("envelope", |ledger| format!(r#"{{"vendor":"acme","report":{{"sales":{}}}}}"#, ledger.json())),
    ("debits", |ledger| {
        let marked = |net: &str| net.strip_prefix('-').map_or(format!("{net} cr"), |size| format!("{size} dr"));
        commas(NAMES)
            + "\n"
            + &ledger.rows(|[doc, posted, site, units, net]| commas([doc, posted, site, units, &marked(net)]))
    }),
    ("accents", |ledger| ledger.csv().replace('ã', "a\u{303}")),
    ("xml", |ledger| format!("<sales>{}</sales>", ledger.xml("sale"))),
];

fn deliver(site: &Site, day: u32, edit: impl Fn(String) -> String) {
    let arrival = chrono::DateTime::parse_from_rfc3339(&format!("{}T09:30:00Z", date(day))).unwrap();
    for (feed, form) in FEEDS {
        site.write_at(
            &format!("{feed}/{}.txt", date(day)),
            edit(form(&Ledger::on(day, 60 + day as usize % 3))),
            arrival.into(),
        );
    }
}

fn first_week() -> Site {
    let table = |feed: &str| format!("[feeds.{feed}]\nvendor = \"acme\"\npath = \"{feed}/{{date}}.txt\"\n");
    let site = Site::new(&FEEDS.map(|(feed, _)| table(feed)).concat());
    (0..RECORDED).for_each(|day| deliver(&site, day, |content| content));
    site
}

fn upgraded(keeps_files: bool) -> Site {
    let site = first_week();
    let packed =
        fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/reader-0/semdrift.db.zst")).unwrap();
    site.write("semdrift.db", zstd::decode_all(packed.as_slice()).unwrap());
    // The store knows its files by their whole paths.
    let store = rusqlite::Connection::open(site.path("semdrift.db")).unwrap();
    store.execute("UPDATE loads SET files = replace(files, '/site/', ?1)", [site.path("").to_str().unwrap()]).unwrap();
    if !keeps_files {
        FEEDS.iter().for_each(|(feed, _)| fs::remove_dir_all(site.path(feed)).unwrap());
    }
    site
}

fn verdicts(site: &Site, day: u32, flag: &str) -> Vec<String> {
    let check =
        |(feed, _): (&str, Form)| site.json(&format!("check {feed} {feed}/{0}.txt --now {0}T12:00{flag}", date(day)));
    let said = |report: Value| [vec![text(&report["verdict"]).to_owned()], alarms(&report)].concat().join(" ");
    FEEDS.map(check).map(said).to_vec()
}

fn charged(site: &Site) -> Vec<Value> {
    site.changes().iter().map(|change| json!([change["feed"], change["kind"]])).collect()
}

#[test]
fn the_history_is_read_again_and_a_real_change_still_shows() {
    let (site, judged) = (upgraded(true), [vec!["pass"; 8], vec!["no_baseline"]].concat());
    deliver(&site, RECORDED, |content| content);
    assert_eq!(verdicts(&site, RECORDED, " --dry-run"), judged);
    assert_eq!(verdicts(&site, RECORDED, ""), judged);
    assert_eq!((charged(&site), items(&site.pass(RECORDED)["loads"]).len()), (vec![], 0));
    assert_eq!(
        site.json("baseline show titled")["baselines"][0]["control_totals"],
        json!(["the trailer's sum of net"])
    );
    assert_eq!(site.json("history xml")["loads"][0]["rows"], 60);

    let site = upgraded(true);
    deliver(&site, RECORDED, |content| content.replace("Kiel", "Jena"));
    let pass = site.pass(RECORDED);
    let recoded = items(&pass["loads"]).iter().filter(|load| alarms(load) == ["category_recoded site name"]);
    assert_eq!(recoded.count(), 8, "{pass}");
}

#[test]
fn without_the_old_files_a_misread_baseline_asks_for_a_new_approval() {
    let (site, judged) = (upgraded(false), [vec!["pass"; 2], vec!["no_baseline"; 7]].concat());
    deliver(&site, RECORDED, |content| content);
    assert_eq!(verdicts(&site, RECORDED, " --dry-run"), judged);
    assert_eq!(verdicts(&site, RECORDED, ""), judged);
    assert_eq!(charged(&site), [json!(["xml", "unreadable"])]);
    assert!(site.json("status units").to_string().contains("a new approval is needed"));
    assert_eq!(site.run("baseline approve units --by ops").code, 0);
    deliver(&site, RECORDED + 1, |content| content);
    assert_eq!(verdicts(&site, RECORDED + 1, "")[2], "pass");
}

#[test]
fn without_the_old_files_a_column_that_the_vendor_drops_still_stops() {
    let site = upgraded(false);
    let without_units =
        Ledger::on(RECORDED, 60).table(|[doc, posted, site, _, net]| [doc, posted, site, net].join(","));
    site.write("load.txt", format!("Sales\n\n{without_units}"));
    assert_eq!(
        alarms(&site.json(&format!("check titled load.txt --date {}", date(RECORDED)))),
        ["column_dropped units"]
    );
}
