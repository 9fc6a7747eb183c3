//! A scorecard that stands in the meeting: notices, reviews in bulk, the buyer's edits, and what is negotiated with.

use serde_json::{Value, json};

use crate::{
    export::Export,
    site::{FEED, Site, assert_fails, date, items},
    snapshot::{self, Snapshot},
};

/// Change 1 is a recode that goes on, 2 a factor on one channel for three days, and 3 nulls in `reg_type`.
fn with_three_changes(config: &str) -> Site {
    let site = Site::approved(config, 20, Export::small);
    for day in 20..30 {
        let mut export = Export::small(day).recode("reg_type", "COMP", "CX");
        for row in export.rows.iter_mut().filter(|row| (22..25).contains(&day) && row[3] == "mobile") {
            row[2] = format!("{:.2}", row[2].parse::<f64>().unwrap() * 100.0);
        }
        site.check(day, &if day == 27 { export.set_every("reg_type", 3, "") } else { export });
    }
    assert_eq!(field(&json!(site.changes()), "kind"), json!(["category_recoded", "scale_changed", "null_rate"]));
    site
}

fn field(changes: &Value, name: &str) -> Value {
    items(changes).iter().map(|change| change[name].clone()).collect()
}

fn score(site: &Site) -> Value {
    site.done("scorecard --quarter 2026Q1")["vendors"][0].take()
}

#[test]
fn a_tied_notice_covers_its_change_or_its_kind_and_says_so() {
    let site = with_three_changes(FEED);
    let declared = || field(&json!(site.changes()), "declared");
    let notice = |more: &str| site.done(&format!("notice add feed --received {} --by ops {more}", date(0)));
    assert_eq!(notice(&format!("--column reg_type --effective {}", date(20)))["covers"], json!([1, 3]));
    site.done("notice withdraw 1 --by ops");
    assert_eq!(
        notice(&format!("--column reg_type --kind category_recoded --effective {}", date(20)))["covers"],
        json!([1])
    );
    assert_eq!(declared(), json!(["declared", "undeclared", "undeclared"]));
    notice("--change 2");
    assert_eq!(declared(), json!(["declared", "declared", "undeclared"]));
    assert_eq!(field(&site.done("notice list")["notices"], "covers"), json!([[], [1], [2]]));
    assert_eq!(site.done("changes show 2")["covered_by"], json!([{"notice": 3, "columns": ["amount"], "tied": true}]));
    assert!(site.run("scorecard --quarter 2026Q1").out.contains("notice 2 covers reg_type"));
    assert_eq!(score(&site)["at_stake"], json!([]), "what was declared in time is not at stake");
    assert_fails(&site.run("notice add feed --received 2026-01-01 --by ops --change 9"), "no change 9");
}

#[test]
fn changes_are_reviewed_by_ids_or_by_filter() {
    let site = with_three_changes(FEED);
    assert_fails(&site.run("changes reject 2 9 --by ops"), "no change 9");
    assert_eq!(site.run("changes reject --by ops").code, 2);
    assert_eq!(
        site.done(&format!("changes dismiss --feed feed --kind null_rate --before {} --by ops", date(27))),
        json!({"changes": []})
    );
    assert_eq!(field(&site.done("changes reject 3 2 --by ops")["changes"], "review"), json!(["rejected", "rejected"]));
    assert_eq!(
        field(&site.done("changes accept --feed feed --by ops")["changes"], "id"),
        json!([1]),
        "no review is overturned"
    );
    assert_eq!(site.done("changes dismiss 3 --by ops")["review"], "dismissed");
    assert_eq!(site.run("status").code, 0);
}

#[test]
fn a_line_gives_its_segment_its_sum_and_how_long_it_lasted() {
    let site = with_three_changes(FEED);
    site.check(30, &Export::small(30).recode("reg_type", "COMP", "CX").rename("channel", "via"));
    site.done("changes accept 2 4 --by ops");
    site.check(31, &Export::small(31).recode("reg_type", "COMP", "CX").rename("channel", "via"));
    let mobile = (22..25).flat_map(|day| Export::small(day).rows).filter(|row| row[3] == "mobile");
    let over: f64 = mobile.map(|row| row[2].parse::<f64>().unwrap() * 99.0).sum();
    assert!((score(&site)["at_stake"][0]["sum"].as_f64().unwrap() - over).abs() < 0.01);
    for format in ["text", "html"] {
        let card = site.run(&format!("scorecard --quarter 2026Q1 --format {format}")).out;
        for line in [
            "since 4 February, accepted",
            "since 25 January, ongoing",
            "fixed after 3 days, on 30 January",
            "where channel = mobile",
            "amount is over by ",
        ] {
            assert!(card.contains(line), "{line}: {card}");
        }
    }
}

#[test]
fn the_buyer_retitles_merges_and_adds_and_what_was_found_stays_on_record() {
    let site = with_three_changes(FEED);
    let found = site.changes()[0]["summary"].clone();
    let edited = site.done("changes edit 1 --title =New~ticket~codes --by ann");
    assert_eq!((&edited["title"], &edited["summary"]), (&json!("=New ticket codes"), &found));
    assert!(site.run("changes list --format csv").out.contains(",'=New ticket codes,"));

    assert_fails(&site.run("changes merge 1 1 --by ann"), "named twice");
    assert_eq!(site.done("changes merge 1 3 --by ann")["merged"], json!([3]));
    assert_eq!(
        (field(&score(&site)["changes"], "id"), &site.done("changes show 3")["merged_into"]),
        (json!([1, 2]), &json!(1))
    );
    assert_fails(&site.run("changes accept 3 --by ann"), "a part of change 1");
    site.done("changes reject 1 --by ann");
    assert_eq!(field(&site.done("changes show 1")["edits"], "act"), json!(["retitled", "merged"]));

    let added = site.done(&format!("changes add feed --date {} --title Stopped~sending~refunds --by ann", date(10)));
    assert_eq!((&added["id"], &added["confirmed"]), (&json!(4), &json!(true)));
    // A replay knows nothing of the edits, and leaves them as they are.
    site.check(19, &Export::sized(19, 203));
    site.done("rename feed feed orders --by ann");
    site.write("semdrift.toml", FEED.replace("feeds.feed", "feeds.orders"));
    let card = site.run("scorecard --quarter 2026Q1").out;
    assert!(
        card.contains("2 confirmed undeclared changes, and 1 more") && card.contains("orders: Stopped sending refunds"),
        "{card}"
    );
    assert!(site.run("changes show 4").out.contains("found by other means") && site.run("report").code == 0);

    assert_eq!(field(&site.done("changes split 1 --by ann")["changes"], "review"), json!(["rejected", "rejected"]));
    site.done("changes dismiss 4 --by ann");
    assert_eq!(field(&score(&site)["changes"], "id"), json!([1, 3, 2]));
}

#[test]
fn one_act_in_two_feeds_of_a_vendor_is_one_line() {
    let other =
        |name: &str, vendor: &str| format!("[feeds.{name}]\nvendor = \"{vendor}\"\npath = \"in/{{date}}.csv\"\n");
    let site = Site::new(&[FEED.to_owned(), other("second", "acme"), other("third", "apex")].concat());
    (0..20).for_each(|day| {
        site.deliver(day, &if day < 15 { Export::small(day) } else { Export::small(day).rescale("amount", 0.8, 0.0) })
    });
    site.done("adopt --by ops");
    let before = score(&site);
    assert_fails(&site.run("changes merge 1 3 --by ann"), "another vendor's");
    site.done("changes merge 1 2 --by ann");
    site.done("changes reject 1 --by ann");
    let after = score(&site);
    assert_eq!(
        (&before["undeclared"], &after["confirmed_undeclared"], &after["undeclared"]),
        (&json!(2), &json!(1), &json!(1))
    );
    assert_eq!((&after["changes"][0]["impact"]["loads"], &after["at_stake"]), (&json!(10), &before["at_stake"]));
    assert_eq!(site.done("changes show 2")["review"], "rejected");
}

#[test]
fn the_on_time_rate_counts_only_watched_loads_and_the_trend_only_watched_quarters() {
    let site = Site::approved(&format!("{FEED}due = \"0 6 * * *\"\n"), 10, Export::small);
    assert_eq!((&score(&site)["on_time"], &score(&site)["undeclared_before"]), (&Value::Null, &Value::Null));
    for day in 10..20 {
        if day == 14 {
            site.pass(day);
        }
        site.deliver(day, &if day == 17 { Export::small(day).without("amount") } else { Export::small(day) });
        site.pass(day);
    }
    assert_eq!(score(&site)["on_time"], json!({"expected": 10, "late": 1, "rate": 0.9}));
    assert!(site.run("scorecard --quarter 2026Q1").out.contains("On time: 90% of 10 loads (1 late)."));
    assert_eq!(site.done("scorecard --quarter 2026Q2")["vendors"][0]["undeclared_before"], 1);
}

/// The fixture has an entry of every sort, and notices that are tied to a change and to a kind.
#[test]
fn the_entries_of_a_store_of_format_5_stand() {
    let _pinned = Snapshot::start();
    let site = Site::new("[feeds.feed]\nvendor = \"acme\"\npath = \"in/{instance}/{date}.csv\"\nborrow = true\n");
    let fixture = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-5/entries.db");
    site.write("semdrift.db", std::fs::read(fixture).unwrap());
    for command in ["changes list --all", "changes show 1", "event list", "instance list feed", "notice list"] {
        let out = site.run(command).out;
        snapshot::note(|transcript| transcript.line(format_args!("$ {command}\n{}", out.trim_end())));
    }
    assert_eq!(field(&json!(site.changes()), "title"), json!(["Refunds were left out", "New codes"]));
}
