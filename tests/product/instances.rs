//! The life of an instance: it borrows a baseline, and it is closed.

use serde_json::{Value, json};

use crate::{
    export::Export,
    site::{Site, alarms, assert_fails, date, items},
};

const SHOWS: &str = "[feeds.feed]\nvendor = \"acme\"\npath = \"in/{instance}/{date}.csv\"\n";

fn deliver(site: &Site, show: &str, day: u32, export: &Export) {
    site.write(&format!("in/{show}/{}.csv", date(day)), export.csv());
}

fn check(site: &Site, show: &str, day: u32, export: &Export) -> (i32, Value) {
    deliver(site, show, day, export);
    let ran = site.run(&format!("check feed in/{show}/{0}.csv --now {0}T12:00 --format json", date(day)));
    (ran.code, ran.json())
}

#[test]
fn with_borrow_a_new_show_is_judged_from_its_first_load_by_the_latest_approved_one() {
    let site = Site::new(SHOWS);
    (0..8).for_each(|day| deliver(&site, "spring", day, &Export::small(day).without("channel")));
    (8..16).for_each(|day| deliver(&site, "autumn", day, &Export::small(day)));
    site.pass(15);
    site.done("baseline approve feed --by ops");
    assert_eq!(check(&site, "unjudged", 16, &Export::small(16)).0, 3);

    site.write("semdrift.toml", format!("{SHOWS}borrow = true\n"));
    assert_eq!(check(&site, "winter", 17, &Export::sized(17, 40)).0, 0, "it borrows no volume");
    let (code, report) = check(&site, "summer", 18, &Export::small(18).recode("reg_type", "COMP", "CX"));
    assert_eq!((code, alarms(&report)), (1, vec!["category_recoded reg_type".to_owned()]));
    let instances = site.done("instance list feed")["instances"].take();
    assert_eq!((&instances[4]["instance"], &instances[4]["like"]), (&json!("summer"), &json!("autumn")));
    let shown = site.done("changes show 1");
    assert_eq!((&shown["last_good"], &shown["first_bad"]["instance"]), (&Value::Null, &json!("summer")));

    // A replay of the approved shows does not hold them against each other.
    site.done(&format!("event add feed --from {0} --to {0} --note sale --by ops", date(0)));
    assert_eq!(site.changes().len(), 1);
}

#[test]
fn a_closed_show_is_not_late_and_nobody_is_charged() {
    let site = Site::new(&format!("{SHOWS}due = \"0 6 * * *\"\n"));
    (0..8).for_each(|day| deliver(&site, "expo", day, &Export::small(day)));
    site.pass(7);
    site.done("baseline approve feed --by ops");
    check(&site, "expo", 8, &Export::small(8).without("amount"));
    site.pass(10);
    assert!(site.mails("alert")[1].contains("semdrift instance close feed expo --by NAME"));
    let faults = || site.done("scorecard --quarter 2026Q1")["vendors"][0]["delivery_faults"].take();
    site.done(&format!("changes accept 2 --by ops --now {}T13:00", date(10)));
    assert_eq!(faults(), 1);

    assert_fails(&site.run("instance close feed exp --by ops"), "try \"expo\"");
    assert_eq!(site.done("instance close feed expo --by ops")["closed_by"], "ops");
    assert_eq!(site.run(&format!("run --now {}T12:00", date(40))).code, 0, "its last stop holds nothing up any more");
    assert_eq!(
        (
            faults(),
            site.mails("alert").iter().filter(|mail| !mail.contains("reminder:")).count(),
            &site.changes()[0]["ongoing"]
        ),
        (json!(0), 2, &json!(false))
    );
    site.done("instance reopen feed expo --by ops");
    assert_eq!(alarms(&site.pass(41)["loads"][0]), ["late"]);
}

#[test]
fn adopting_shows_counts_a_change_between_two_and_closes_those_that_have_ended() {
    let site = Site::new(&format!("{SHOWS}borrow = true\ndue = \"0 6 * * *\"\n"));
    for day in 0..60 {
        let export = if day < 20 { Export::small(day) } else { Export::small(day).recode("reg_type", "COMP", "CX") };
        deliver(&site, ["c", "b", "a"][day as usize / 20], day, &export);
    }
    let adopted = site.done(&format!("adopt feed --by ops --now {}T12:00", date(59)));
    assert_eq!((items(&adopted["baselines"]).len(), items(&adopted["changes"]).len()), (1, 1));
    assert_eq!(adopted["changes"][0]["instances"], json!(["a", "b"]));
    let closed: Vec<&Value> = items(&adopted["instances"]).iter().map(|instance| &instance["closed"]).collect();
    assert_eq!(closed, [true, true, false]);
    site.done(&format!("changes accept --feed feed --by ops --now {}T12:00", date(59)));
    assert_eq!((site.run(&format!("run --now {}T13:00", date(59))).code, site.mails("").len()), (0, 0));
    let card = site.run("scorecard --quarter 2026Q1").out;
    assert!(card.contains("feed (a and b): In reg_type, COMP became CX"), "{card}");
}
