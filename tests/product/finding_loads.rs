//! Which files are loads, and when a load is late.

use std::fs;

use serde_json::json;

use crate::{
    export::Export,
    site::{FEED, Site, alarms, date, items, text},
    snapshot::Snapshot,
};

#[test]
fn parts_are_one_load_and_strays_are_reported_once() {
    let site = Site::new(&FEED.replace("{date}.csv", "r_{date}*.csv"));
    let files = [
        "r_2026-01-05_part1.csv",
        "r_2026-01-05_part2.csv",
        "r_2026-01-06.csv",
        "r_2026-01-06 (1).csv",
        "other.csv",
        "~$r_2026-01-05.csv",
        ".r.csv",
        "r_2026-01-07.csv",
        "r_2026-01-07.csv.part",
        "r_2026-01-08_1of2.csv",
    ];
    (0..).zip(files).for_each(|(seed, name)| site.write(&format!("in/{name}"), Export::sized(seed, 10).csv()));
    let first = site.pass(3);
    assert_eq!(
        items(&first["loads"]).iter().map(|load| (text(&load["date"]), &load["rows"])).collect::<Vec<_>>(),
        [("2026-01-05", &json!(20)), ("2026-01-06", &json!(10))]
    );
    assert!(
        ["other.csv matches no feed", "candidates for one date", "still being written", "1 of its 2 parts"]
            .iter()
            .all(|remark| first["remarks"].to_string().contains(remark)),
        "{first}"
    );

    fs::remove_file(site.path("in/r_2026-01-07.csv.part")).unwrap();
    site.write("in/r_2026-01-08_2of2.csv", Export::sized(11, 10).csv());
    // Other content under the same size and time shows that a judged file is not read again.
    let judged = fs::File::options().write(true).open(site.path("in/r_2026-01-05_part1.csv")).unwrap();
    let modified = judged.metadata().unwrap().modified().unwrap();
    std::io::Write::write_all(&mut &judged, b"XX").and_then(|()| judged.set_modified(modified)).unwrap();
    let second = site.pass(3);
    assert_eq!((items(&second["loads"]).len(), &second["remarks"]), (2, &json!([])));
}

#[test]
fn a_file_that_has_not_settled_waits() {
    let site = Site::new(&format!("{FEED}settle = \"1h\"\n"));
    site.deliver(0, &Export::small(0));
    assert_eq!(site.pass(0)["loads"], json!([]));
}

#[test]
fn one_bad_feed_does_not_stop_the_others() {
    let site = Site::new(&format!("[feeds.away]\nvendor = \"x\"\npath = \"unmounted/{{date}}.csv\"\n{FEED}"));
    site.write("in/2026-01-04.csv", "");
    site.deliver(0, &Export::small(0));
    let ran = site.run("run --format json");
    assert_eq!((ran.code, items(&ran.json()["loads"]).len()), (2, 2));
    assert!(ran.err.contains("unmounted"));
}

#[test]
fn a_load_is_late_after_its_grace_and_is_said_once() {
    let _snapshot = Snapshot::start();
    let site = Site::approved(&format!("{FEED}due = \"0 6 * * 1-5\"\ngrace = \"2h\"\n"), 5, Export::small);
    let at = |time: &str| site.json(&format!("run --now {}T{time}", date(7)));
    assert_eq!(at("07:59")["loads"], json!([]), "the weekend is not due");
    assert_eq!(alarms(&at("08:01")["loads"][0]), ["late"]);
    assert_eq!((at("09:00")["loads"][0]["findings"][0]["new"].clone(), site.mails("alert").len()), (json!(false), 1));
    site.deliver(7, &Export::small(7));
    assert_eq!(items(&at("10:00")["latest"]).iter().flat_map(alarms).count(), 0);
    assert_eq!(site.json("scorecard --quarter 2026Q1")["vendors"][0]["delivery_faults"], 1);
}

#[test]
fn downtime_a_missing_mount_and_a_finished_instance_are_not_lateness() {
    let _snapshot = Snapshot::start();
    let site = Site::approved(&format!("{FEED}due = \"0 6 * * *\"\n"), 5, Export::small);
    (5..12).for_each(|day| site.deliver(day, &Export::small(day)));
    site.pass(11);
    fs::rename(site.path("in"), site.path("away")).unwrap();
    assert_eq!(site.run(&format!("run --now {}", date(14))).code, 2);
    fs::create_dir(site.path("in")).unwrap();
    site.pass(15);
    assert_eq!(site.changes().len(), 0);

    let shows = Site::new(&format!(
        "{}due = \"0 6 * * *\"\ninstances.over.until = {}\n",
        FEED.replace("in/", "in/{instance}/"),
        date(0)
    ));
    ["over", "live"].iter().for_each(|show| shows.write(&format!("in/{show}/{}.csv", date(0)), Export::small(0).csv()));
    shows.pass(3);
    assert_eq!(shows.changes().iter().map(|change| change["instances"].clone()).collect::<Vec<_>>(), [json!(["live"])]);
}

#[test]
fn a_feed_that_falls_silent_is_noticed_without_a_schedule() {
    let _snapshot = Snapshot::start();
    let site = Site::approved(FEED, 10, Export::small);
    assert_eq!(site.pass(10)["loads"], json!([]));
    assert_eq!(alarms(&site.pass(13)["loads"][0]), ["late"]);
}

#[test]
fn dismissing_a_holiday_does_not_excuse_the_days_after_it() {
    let _snapshot = Snapshot::start();
    let site = Site::approved(&format!("{FEED}due = \"0 6 * * *\"\n"), 5, Export::small);
    site.pass(5);
    site.run(&format!("changes dismiss 1 --by ops --now {}T13:00", date(5)));
    assert_eq!(site.json(&format!("run --now {}T18:00", date(5)))["loads"], json!([]));
    assert_eq!(alarms(&site.pass(6)["loads"][0]), ["late"]);
    assert_eq!(site.changes()[1]["summary"], format!("The load for {} did not come on time", date(6)));
}

#[test]
fn a_file_that_is_put_back_is_judged_again() {
    let _snapshot = Snapshot::start();
    let site = Site::approved(FEED, 8, Export::small);
    let file = site.path(&format!("in/{}.csv", date(8)));
    site.deliver(8, &Export::small(8).without("amount"));
    site.pass(8);
    fs::rename(&file, site.path("aside")).unwrap();
    site.deliver(8, &Export::small(8));
    assert_eq!(site.pass(8)["latest"][0]["verdict"], "pass");
    fs::rename(site.path("aside"), &file).unwrap();
    assert_eq!(site.pass(8)["latest"][0]["verdict"], "stop");
}

#[test]
fn a_dated_folder_is_one_load_unless_it_holds_versions() {
    let site = Site::new(&FEED.replace("{date}.csv", "{date}"));
    for (seed, name) in (0..).zip(["05/east.csv", "05/west.csv", "06/east.csv", "06/east_v2.csv"]) {
        site.write(&format!("in/2026-01-{name}"), Export::sized(seed, 10).csv());
    }
    assert_eq!(items(&site.pass(1)["loads"]).iter().map(|load| &load["rows"]).collect::<Vec<_>>(), [20, 10]);
    assert!(site.run("scan in/{date}").err.contains("candidates for one date"));
}

#[test]
fn the_first_export_of_yesterday_is_not_followed_by_a_false_late() {
    let _snapshot = Snapshot::start();
    let site = Site::new(&format!("{FEED}due = \"0 6 * * *\"\n"));
    site.deliver(0, &Export::small(0));
    let arrival = chrono::DateTime::parse_from_rfc3339(&format!("{}T05:50:00Z", date(1))).unwrap();
    let file = fs::File::options().write(true).open(site.path(&format!("in/{}.csv", date(0)))).unwrap();
    file.set_modified(arrival.into()).unwrap();
    site.pass(1);
    assert_eq!(site.changes().len(), 0);
    site.pass(2);
    assert_eq!(site.changes()[0]["summary"], format!("The load for {} did not come on time", date(1)));
}

#[test]
fn a_load_waits_for_its_manifest_and_is_late_without_it() {
    let site = Site::approved(FEED, 5, Export::small);
    let settings = "manifest = \"in/{date}.json\"\ndue = \"0 6 * * *\"\n";
    site.write("semdrift.toml", FEED.replace(".csv", ".*") + settings);
    site.deliver(5, &Export::small(5));
    let waiting = site.pass(5);
    assert_eq!(alarms(&waiting["loads"][0]), ["late"]);
    assert!(waiting["remarks"].to_string().contains("has no manifest yet at in/2026-01-10.json"), "{waiting}");
    crate::site::assert_fails(&site.run("check feed in/2026-01-10.csv"), "no manifest at in/2026-01-10.json");
    site.write("in/2026-01-10.json", "{\"rows\": 200}");
    let whole = site.pass(5);
    assert_eq!((&whole["loads"][0]["rows"], &whole["remarks"]), (&json!(200), &json!([])));
    assert_eq!(site.run("check feed in/2026-01-10.csv").code, 0);
}
