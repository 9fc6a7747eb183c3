//! A feed's contracts through time.

use serde_json::{Value, json};

use crate::{
    export::Export,
    site::{FEED, Site, alarms, assert_fails, date, items, text},
    snapshot::{self, Snapshot},
};

/// It allows these codes, and has these further properties.
fn version(number: &str, codes: &str, more: &str) -> String {
    format!(
        "{{apiVersion: v3.1.0, version: {number}, schema: [{{name: feed, properties: [
            {{name: reg_type, quality: [{{metric: invalidValues, mustBe: 0, arguments: {{validValues: [{codes}]}}}}]}}, {more}]}}]}}"
    )
}

/// Its `contract` key allows COMP, and `new.yaml` allows CX in its place.
fn site() -> Site {
    let site = Site::new(&format!("{FEED}contract = \"old.yaml\"\n"));
    site.write("old.yaml", version("1.0.0", "FULL, DAY, COMP", ""));
    site.write("new.yaml", version("2.0.0", "FULL, DAY, CX", ""));
    site
}

fn recoded(day: u32) -> Export {
    Export::small(day).recode("reg_type", "COMP", "CX")
}

fn publish(site: &Site, file: &str, day: u32, flags: &str) -> Value {
    site.json(&format!(
        "contract publish feed {file} --effective {} --by ops --now {}T13:00{flags}",
        date(day),
        date(9)
    ))
}

/// The days whose loads break a rule.
fn breaches(site: &Site) -> Vec<u32> {
    let history = site.json("history feed");
    let is_breach = |load: &Value| alarms(load).iter().any(|alarm| alarm.starts_with("rule_violated"));
    items(&history["loads"]).iter().zip(0..).filter(|(load, _)| is_breach(load)).map(|(_, day)| day).collect()
}

#[test]
fn each_load_is_held_to_the_version_of_its_day_whenever_that_was_published() {
    for keeps_files in [true, false] {
        let site = site();
        (0..10).for_each(|day| site.deliver(day, &if day < 6 { Export::small(day) } else { recoded(day) }));
        site.pass(9);
        assert_eq!(breaches(&site), [6, 7, 8, 9]);
        if !keeps_files {
            (0..10).for_each(|day| std::fs::remove_file(site.path(&format!("in/{}.csv", date(day)))).unwrap());
        }
        publish(&site, "new.yaml", 8, "");
        assert_eq!(breaches(&site), [6, 7]);
        publish(&site, "new.yaml", 5, "");
        assert_eq!(breaches(&site), [5]);
        // A replay, a backfill and a new load, with the published document gone.
        std::fs::remove_file(site.path("new.yaml")).unwrap();
        site.done(&format!("baseline approve feed --to {} --by ops", date(4)));
        site.check(2, &Export::sized(2, 199));
        site.check(10, &Export::small(10));
        assert_eq!(breaches(&site), [5, 10]);
    }
}

#[test]
fn publishing_grades_records_the_notice_and_is_logged() {
    let site = site();
    (0..8).for_each(|day| drop(site.check(day, &Export::small(day))));
    site.done("baseline approve feed --by ops");
    let received = " --received 2025-11-01";
    let published = publish(&site, "new.yaml", 12, received);
    assert_eq!([&published["required_bump"], &published["notice"]["columns"]], [&json!("major"), &json!(["reg_type"])]);
    publish(&site, "new.yaml", 12, received);
    assert_eq!(items(&site.json("notice list")["notices"]).len(), 1, "a repeat records nothing");
    let log = |day| site.done(&format!("contract log feed --now {}", date(day)))["versions"].take();
    assert_eq!([&log(11)[0]["in_force"], &log(12)[0]["in_force"]], [false, true]);
    assert_eq!(
        ["version", "effective", "by"].map(|key| text(&log(12)[0][key]).to_owned()),
        ["2.0.0", &date(12), "ops"]
    );
    assert_eq!(site.run("contract show feed 2.0.0").out, site.read("new.yaml"));
    let passed = |day| site.pipe(&format!("gate feed --now {}", date(day)), "reg_type,n\nCOMP,1\nCX,1\n").out;
    assert_eq!([passed(11), passed(12)], ["reg_type,n\nCOMP,1\n", "reg_type,n\nCX,1\n"]);
    assert_eq!(alarms(&site.check(12, &recoded(12))), ["category_recoded reg_type"]);
    assert_eq!(site.json("scorecard --quarter 2026Q1")["vendors"][0]["undeclared"], 0);

    publish(&site, "new.yaml", 80, "");
    assert_eq!(site.json("scorecard --quarter 2026Q1")["vendors"][0]["undeclared"], 1, "the notice has moved too");
    assert_eq!(log(12)[0]["received"], "2025-11-01");
    let message = published["differences"][0]["message"].to_string();
    assert!(message.contains("it may now be CX"), "{message}");

    site.write("new.yaml", site.read("new.yaml").replace("mustBe", "severity: warning, mustBe"));
    assert_fails(&site.run("contract publish feed new.yaml --effective 2026-03-01 --by ops"), "with other terms");
    site.write("new.yaml", version("3.0.0", "FULL", ""));
    assert_eq!(publish(&site, "new.yaml", 90, " --require backward")["published"], false);
    assert_eq!(items(&log(12)).len(), 1);
}

#[test]
fn a_name_that_comes_back_with_another_type_is_compatible_with_the_last_version_only() {
    let site = Site::new(FEED);
    let versions =
        [("1.0.0", "{name: fee, logicalType: string}"), ("2.0.0", ""), ("2.0.1", "{name: fee, logicalType: number}")];
    versions
        .iter()
        .for_each(|(number, more)| site.write(&format!("versions/{number}.yaml"), version(number, "FULL", more)));
    let diff =
        |old: &str| site.run(&format!("contract diff {old} versions/2.0.1.yaml --require backward --format json"));
    assert_eq!([diff("versions/2.0.0.yaml").code, diff("versions").code], [0, 1]);
    let [_, _, published] =
        [0, 1, 2].map(|at| publish(&site, &format!("versions/{}.yaml", versions[at].0), at as u32, ""));
    for graded in [diff("versions").json(), published] {
        let each: Vec<_> = items(&graded["comparisons"])
            .iter()
            .map(|one| (text(&one["old_version"]), one["backward"] == true))
            .collect();
        assert_eq!((each, &graded["backward"]), (vec![("1.0.0", false), ("2.0.0", true)], &json!(false)));
    }
    assert_eq!(items(&site.json("contract diff versions versions/2.0.0.yaml")["comparisons"]).len(), 1);
    let steps = site.run("contract diff versions/1.0.0.yaml versions/2.0.0.yaml").out;
    let order = ["add what replaces fee", "write both", "move the readers", "drop fee"].map(|step| steps.find(step));
    assert!(order[0].is_some() && order.is_sorted(), "{steps}");
}

#[test]
fn a_broken_contract_stops_only_its_own_feed() {
    let site = Site::new(&format!(
        "{FEED}[feeds.other]\nvendor = \"acme\"\npath = \"in/{{date}}.csv\"\ncontract = \"c.yaml\"\n"
    ));
    site.write("c.yaml", "apiVersion: [");
    site.deliver(0, &Export::small(0));
    let ran = site.run(&format!("run --now {} --format json", date(0)));
    let feeds = |pass: &Value, key: &str| {
        items(&pass[key]).iter().map(|item| text(&item["feed"]).to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(
        (ran.code, feeds(&ran.json(), "loads"), feeds(&ran.json(), "errors")),
        (2, vec!["feed".into()], vec!["other".into()])
    );
    site.done("baseline approve feed --by ops");
    assert_eq!(site.run(&format!("status feed --now {}", date(0))).code, 0);
    assert_fails(&site.run(&format!("check other in/{}.csv", date(0))), "c.yaml");
    assert_fails(&site.run("gate other"), "c.yaml");
    site.write("c.yaml", version("1.0.0", "FULL, DAY, COMP", ""));
    let mended = site.pass(0);
    assert_eq!((feeds(&mended, "loads"), feeds(&mended, "errors")), (vec!["other".into()], vec![]));
}

/// The fixture has a published version with its notice, a breach of a monthly frequency, and the readers of a log.
#[test]
fn the_contracts_of_a_store_of_format_6_stand() {
    let _pinned = Snapshot::start();
    let site = Site::new(FEED);
    site.write("semdrift.db", include_bytes!("../../fixtures/format-6/contracts.db"));
    for command in ["contract log feed", "contract show feed 2.0.0", "notice list", "history feed"] {
        let out = site.run(&format!("{command} --now 2026-04-01")).out;
        snapshot::note(|transcript| transcript.line(format_args!("$ {command}\n{}", out.trim_end())));
    }
    assert_eq!(site.pipe("gate feed", "reg_type,n\nCOMP,1\nCX,1\n").out, "reg_type,n\nCX,1\n");
}
