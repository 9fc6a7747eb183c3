//! Contracts: enforced, drafted and compared.

mod standard;
mod versions;

use serde_json::json;

use crate::{
    export::Export,
    site::{FEED, Site, alarms, date, items, text},
    snapshot::Snapshot,
};

pub const CONTRACT: &str = "apiVersion: v3.1.0
kind: DataContract
id: orders
version: 1.0.0
status: active
team: {name: finance}
slaProperties:
  - {property: frequency, value: 1, unit: d}
  - {property: latency, value: 2, unit: d}
schema:
  - name: orders
    quality:
      - {metric: rowCount, mustBeBetween: [1, 1000]}
      - {type: sql, query: select 1, mustBe: 1}
    properties:
      - {name: id, logicalType: string, required: true, unique: true, logicalTypeOptions: {pattern: '^B[0-9]+$', maxLength: 9}}
      - name: reg_type
        logicalType: string
        quality: [{metric: invalidValues, mustBe: 0, arguments: {validValues: [FULL, DAY, COMP, NO, 007]}}]
      - name: amount
        logicalType: number
        physicalType: decimal(9,2)
        logicalTypeOptions: {exclusiveMinimum: 0, maximum: 500}
        quality: [{metric: nullValues, mustBeLessThan: 5, unit: percent, severity: warning}]
        customProperties: [{property: basis, value: gross}, {property: currency, value: BRL}, {property: consumers, value: [billing]}]
      - {name: channel, classification: pii, logicalTypeOptions: {minLength: 3}, customProperties: [{property: consumers, value: []}]}
";

pub fn contracted(contract: &str) -> Site {
    let site = Site::new(&format!("{FEED}contract = \"orders.yaml\"\n"));
    site.write("orders.yaml", contract);
    site
}

#[test]
fn every_rule_is_enforced_without_a_baseline() {
    let _snapshot = Snapshot::start();
    let (site, day) = (contracted(CONTRACT), || Export::small(0));
    let broken = |load: Export| {
        let report = site
            .pipe(&format!("check feed - --date {0} --now {0} --dry-run --format json", date(0)), load.csv())
            .json();
        items(&report["findings"])
            .iter()
            .map(|finding| format!("{} {}", text(&finding["severity"]), text(&finding["message"])))
            .collect::<Vec<_>>()
            .join("|")
    };
    assert_eq!(
        broken(
            day()
                .set_every("reg_type", 2, "NO")
                .set_every("reg_type", 3, "007")
                .set_every("amount", 40, "")
                .without("channel")
        ),
        ""
    );
    for (load, message) in [
        (day().set_every("id", 100, ""), "stop required: 2 of 200 rows (1.0%) are not filled"),
        (day().set_every("id", 100, "B1"), "stop unique: 1 of 200 rows (0.5%) are not unique, such as B1"),
        (day().set_every("id", 200, "a@example.com"), "are not a match for ^B[0-9]+$, such as \"[email]\""),
        (day().set_every("id", 200, "B1234567890"), "maxLength: 1 of 200"),
        (day().set_every("reg_type", 4, "7"), "invalidValues: 50 of 200"),
        (day().set_every("amount", 200, "free"), "logicalType: 1 of 200"),
        (day().set_every("amount", 200, "0"), "are not over 0"),
        (day().set_every("amount", 20, ""), "warn nullValues: 10 of 200"),
        (Export::sized(0, 1000), "rowCount: the load has 1,000 rows"),
    ] {
        assert!(broken(load.clone()).contains(message), "{message}: {}", broken(load));
    }
    assert!(
        broken(day().set_every("channel", 200, "Jo")).ends_with("are not at least 3 characters long"),
        "no personal example"
    );

    assert!(site.check(0, &day())["skipped"].to_string().contains("it is SQL"));
    site.deliver(3, &Export::small(3));
    let tardy = site.json(&format!("check feed in/{}.csv --now {}", date(3), date(7)));
    assert_eq!([&tardy["findings"][0]["rule"], &tardy["findings"][1]["rule"]], ["latency", "frequency"]);
}

#[test]
fn an_alert_quotes_the_promise_and_an_unread_column_only_logs() {
    let _snapshot = Snapshot::start();
    let site = contracted(CONTRACT);
    (0..8).for_each(|day| drop(site.check(day, &Export::small(day))));
    site.run("baseline approve feed --by ops");
    assert_eq!(
        alarms(&site.check(8, &Export::small(8).rescale("amount", 0.9, 0.0).without("channel"))),
        ["scale_changed amount"]
    );
    assert!(
        site.mails("alert")[0]
            .contains("amount is declared gross, in BRL; the owner is finance; it is read by billing")
    );
}

#[test]
fn an_invalid_contract_gets_its_file_line_and_cause() {
    for (old, new, line, cause) in [
        ("logicalType: number", "logicalType: money", 21, "money"),
        ("required:", "requird:", 16, "required"),
        ("unit: percent", "units: percent", 24, "\"unit\""),
        ("latency", "latncy", 9, "\"latency\""),
        ("'^B[0-9]+$'", "'('", 16, "pattern"),
        ("v3.1.0", "v2.2.0", 1, "3.0 or 3.1"),
    ] {
        let ran = contracted(&CONTRACT.replace(old, new)).run("status");
        assert!(
            ran.code == 2 && ["orders.yaml", &format!("line {line}"), cause].iter().all(|part| ran.err.contains(part)),
            "{}",
            ran.err
        );
    }
}

#[test]
fn the_baseline_passes_its_own_draft() {
    let _snapshot = Snapshot::start();
    let export = |day| Export::registrations(day).recode("channel", "desk", "NO'\\\"");
    let site = Site::approved(FEED, 5, export);
    let drafted = contracted(&site.run("contract export feed").out);
    (0..5).for_each(|day| assert_eq!(drafted.dry_run(day, &export(day))["findings"], json!([])));
    assert_eq!(alarms(&drafted.dry_run(5, &export(5).recode("reg_type", "COMP", "CX"))), ["rule_violated reg_type"]);
    assert!(
        site.run("contract export feed --as sql --dialect delta")
            .out
            .contains(r#"`channel` IS NULL OR `channel` IN ('NO\'\\"', 'mobile', 'web')"#)
    );
}

#[test]
fn differences_are_graded_and_a_small_bump_fails() {
    let site = contracted(CONTRACT);
    for (old, new, grade, backward, forward) in [
        ("      - name: amount", "      - {name: extra}\n      - name: amount", "patch", true, true),
        ("maximum: 500", "maximum: 400", "minor", false, true),
        ("decimal(9,2)", "decimal(12,2)", "minor", true, false),
        ("decimal(9,2)", "decimal(9,4)", "major", false, false),
        ("name: reg_type", "name: category", "major", false, false),
        ("required: true, ", "", "major", true, false),
        ("value: gross", "value: net", "major", false, false),
    ] {
        site.write("new.yaml", CONTRACT.replace(old, new).replace("1.0.0", "1.1.0"));
        let ran = site.run("contract diff orders.yaml new.yaml --format json");
        let found = ["required_bump", "backward", "forward"].map(|key| ran.json()[key].clone());
        assert_eq!(
            (found, ran.code),
            ([json!(grade), json!(backward), json!(forward)], i32::from(grade == "major")),
            "{new}"
        );
    }
    let notice = site.json("notice add feed --contract new.yaml --received 2026-01-01 --effective 2026-03-01 --by ops");
    assert_eq!((&notice["columns"], &notice["ref"]), (&json!(["amount"]), &json!("contract version 1.1.0")));
}

#[test]
fn a_field_that_most_records_have_for_two_weeks_is_suggested() {
    let site = contracted(CONTRACT);
    for day in 0..14 {
        assert_eq!(site.json("status")["suggestions"], json!([]));
        let record = |n: u32| {
            format!(
                "{{\"id\":\"B{day}{n}\"{}{}}}\n",
                if n < 7 { ",\"coupon\":1" } else { "" },
                if n < 5 { ",\"rare\":1" } else { "" }
            )
        };
        site.pipe(&format!("check feed - --date {}", date(day)), (0..10).map(record).collect::<String>());
    }
    assert_eq!(
        items(&site.json("status")["suggestions"])
            .iter()
            .map(|found| text(&found["field"]).to_owned())
            .collect::<Vec<_>>(),
        ["coupon"]
    );
}

#[test]
fn bounds_go_by_the_whole_columns_spelling() {
    let _snapshot = Snapshot::start();
    let site = contracted(
        "{apiVersion: v3.1.0, version: 1.0.0, schema: [{name: feed, properties: [
            {name: day, logicalType: date, logicalTypeOptions: {minimum: '2026-03-01'}},
            {name: kg, logicalType: number, logicalTypeOptions: {maximum: 100}}]}]}",
    );
    let check = |last: &str| {
        site.pipe(
            "check feed - --date 2026-04-02 --dry-run --format json",
            format!("day;kg\n13/03/2026;1,5\n14/03/2026;2,5\n{last}\n"),
        )
    };
    assert_eq!(alarms(&check("01/04/2026;2,250").json()), [""; 0]);
    assert_eq!(alarms(&check("05/02/2026;2.250").json()), ["rule_violated day", "rule_violated kg"]);
}

#[test]
fn a_recode_that_breaks_the_contract_is_one_change_however_often_it_is_reviewed() {
    let _snapshot = Snapshot::start();
    for verb in ["accept", "dismiss"] {
        let site = Site::approved(FEED, 10, Export::small);
        site.write("orders.yaml", site.run("contract export feed").out);
        site.write("semdrift.toml", format!("{FEED}contract = \"orders.yaml\"\n"));
        let recoded = |day: u32| alarms(&site.check(day, &Export::small(day).recode("reg_type", "COMP", "CX")));
        assert_eq!(recoded(10), ["category_recoded reg_type", "rule_violated reg_type"]);
        for day in 11..13 {
            assert!(site.run(&format!("changes {verb} 1 --by ops")).out.contains("The contract still stands"));
            assert_eq!(recoded(day), ["rule_violated reg_type"]);
        }
        let changes = site.changes();
        assert_eq!((changes.len(), text(&changes[0]["summary"])), (1, "In reg_type, COMP became CX"));
    }
}

#[test]
fn latency_takes_a_time_with_an_offset_for_an_instant_and_one_without_for_local_time() {
    let contract = "apiVersion: v3.1.0\nkind: DataContract\nid: orders\nversion: 1.0.0\nstatus: active
slaProperties: [{property: latency, value: 2, unit: h, element: orders.at}]
schema: [{name: orders}]
";
    // It is 12:00 UTC, which is 21:00 in Tokyo and 07:00 in New York.
    for (zone, times, age) in [
        ("Asia/Tokyo", "2026-01-05T11:00:00Z", None),
        ("Asia/Tokyo", "2026-01-05T06:00:00-05:00", None),
        ("Asia/Tokyo", "2026-01-05T20:00:00", None),
        ("Asia/Tokyo", "2026-01-05T11:00:00Z|2026-01-05T15:00:00", None),
        ("Asia/Tokyo", "2026-01-05T09:00:00Z", Some("3h")),
        ("Asia/Tokyo", "2026-01-05T11:00:00", Some("10h")),
        ("America/New_York", "2026-01-05T06:00:00", None),
        ("America/New_York", "2026-01-05T08:00:00Z", Some("4h")),
        ("America/New_York", "2026-01-05T08:00:00Z|2026-01-05T04:00:00", Some("3h")),
    ] {
        let site = contracted(contract);
        site.write("semdrift.toml", format!("timezone = \"{zone}\"\n{}", site.read("semdrift.toml")));
        let load = format!("id,at\n1,{}\n", times.replace('|', "\n2,"));
        let report = site.pipe("check feed - --date 2026-01-05 --now 2026-01-05T12:00:00Z --format json", load).json();
        let messages: Vec<&str> = items(&report["findings"]).iter().map(|finding| text(&finding["message"])).collect();
        assert_eq!(messages.len(), usize::from(age.is_some()), "{zone} {times}: {messages:?}");
        assert!(age.is_none_or(|age| messages[0].contains(age)), "{zone} {times}: {messages:?}");
    }
}
