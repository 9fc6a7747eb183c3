//! What ODCS, and the standards that it cites, say that a contract means.

use serde_json::Value;

use super::contracted;
use crate::site::{Site, alarms, assert_fails, items, text};

fn with_property(version: &str, property: &str) -> Site {
    contracted(&format!(
        "{{apiVersion: {version}, version: 1.0.0, schema: [{{name: feed, properties: [{{name: a, {property}}}]}}]}}"
    ))
}

fn report(site: &Site, load: impl AsRef<[u8]>) -> Value {
    site.pipe("check feed - --date 2026-01-05 --dry-run --format json", load).json()
}

fn skipped(report: &Value) -> String {
    items(&report["skipped"]).iter().map(|skipped| format!("{}\n", text(&skipped["reason"]))).collect()
}

#[test]
fn patterns_and_formats_take_good_values_and_refuse_others_in_a_load_and_in_the_gate() {
    for (property, good, bad) in [
        (r"logicalTypeOptions: {pattern: '^\w{1,255}$'}", "a_1", "a-1"),
        (r"logicalTypeOptions: {pattern: '^[\w-\.]+$'}", "a-1.b", "a/1"),
        (r"logicalTypeOptions: {pattern: '^\w+$'}", "Zoë", "Zo ë"),
        ("logicalType: date, logicalTypeOptions: {format: yyyy-MM}", "2026-03", "2026-13"),
        (
            "logicalType: timestamp, logicalTypeOptions: {format: 'yyyy-MM-dd HH:mm:ss[.SSS]'}",
            "2026-03-04 05:06:07",
            "2026-03-04",
        ),
        ("logicalType: time, logicalTypeOptions: {format: 'HH:mm:ss[.SSS]'}", "05:06:07.123", "05:06"),
    ] {
        let site = with_property("v3.1.0", property);
        assert_eq!(alarms(&report(&site, format!("a,b\n{good},1\n"))), [""; 0], "{property}");
        assert_eq!(alarms(&report(&site, format!("a,b\n{bad},1\n"))), ["rule_violated a"], "{property}");
        assert_eq!(site.pipe("gate feed", format!("a,b\n{bad},1\n{good},1\n")).out, format!("a,b\n{good},1\n"));
    }
}

#[test]
fn a_format_is_not_held_against_typed_timestamps() {
    use std::sync::Arc;

    use arrow::array::{ArrayRef, RecordBatch, StringArray, TimestampSecondArray};

    let site = with_property("v3.1.0", "logicalType: timestamp, logicalTypeOptions: {format: 'dd/MM/yyyy HH:mm'}");
    let parquet = |column: ArrayRef| {
        let batch = RecordBatch::try_from_iter([("a", column)]).unwrap();
        let mut writer = parquet::arrow::ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
        writer.write(&batch).unwrap();
        report(&site, writer.into_inner().unwrap())
    };
    let typed = parquet(Arc::new(TimestampSecondArray::from(vec![1_767_434_400])));
    assert!(alarms(&typed).is_empty() && skipped(&typed).contains("the load stores times"), "{typed}");
    assert_eq!(alarms(&parquet(Arc::new(StringArray::from(vec!["2026-01-03 10:00:00"])))), ["rule_violated a"]);
}

#[test]
fn whatever_is_not_enforced_is_listed() {
    for (version, property, listed) in [
        ("v3.1.0", "logicalTypeOptions: {pattern: '^(?!x).*'}", "look-around"),
        ("v3.1.0", "logicalType: array, items: {logicalType: integer}", "items was not run"),
        ("v3.1.0", "logicalTypeOptions: {timezone: true}", "timezone was not run"),
        ("v3.1.0", "logicalTypeOptions: {defaultTimezone: Etc/UTC}", "defaultTimezone was not run"),
        ("v3.1.0", "logicalType: object, logicalTypeOptions: {maxProperties: 2}", "maxProperties was not run"),
        ("v3.2.0", "logicalType: vector", "the logicalType vector was not run"),
        ("v3.2.0", "logicalType: string, enum: [007, 1.50]", "put them in quotes"),
        ("3.10.1", "quality: [{metric: entropy, mustBe: 0}]", "the metric entropy was not run"),
    ] {
        let report = report(&with_property(version, property), "a,b\n,1\n");
        assert!(alarms(&report).is_empty() && skipped(&report).contains(listed), "{property}: {report}");
    }
    assert_fails(&with_property("v3.2.0", "logicalType: integr").run("status"), "integr");
    let codes = with_property("v3.2.0", "enum: [{value: '007'}, B]");
    assert_eq!(codes.pipe("gate feed", "a,b\n007,1\n7,1\nB,1\n").out, "a,b\n007,1\nB,1\n");
    let later = with_property("v3.2.0", "required: true, description: plain, tags: [a]");
    let report = report(&later, "a,b\n,1\n");
    assert!(alarms(&report) == ["rule_violated a"] && !skipped(&report).contains("contract"), "{report}");
}

/// Whether the second of two loads breaks the service level.
fn is_late(level: &str, [first, second]: [&str; 2]) -> bool {
    let site = contracted(&format!(
        "{{apiVersion: v3.1.0, version: 1.0.0, slaProperties: [{{{level}}}],
          schema: [{{name: feed, properties: [{{name: at}}]}}, {{name: other, properties: [{{name: at}}]}}]}}"
    ));
    let check = |day| {
        site.pipe(&format!("check feed - --date {day} --now {day} --format json"), format!("at,n\n2020-01-01,{day}\n"))
    };
    check(first);
    !alarms(&check(second).json()).is_empty()
}

#[test]
fn a_month_is_a_calendar_month() {
    for (frequency, first, in_time, late) in [
        ("P1M", "2026-01-01", "2026-02-01", "2026-02-02"),
        ("1, unit: month", "2026-02-01", "2026-03-01", "2026-03-02"),
        ("monthly", "2026-02-28", "2026-03-31", "2026-04-01"),
        ("quarterly", "2026-07-01", "2026-10-01", "2026-10-02"),
        ("1, unit: y", "2024-01-01", "2025-01-01", "2025-01-02"),
        ("PT1M", "2026-01-01T10:00", "2026-01-01T10:01", "2026-01-01T10:02"),
    ] {
        let level = format!("property: frequency, value: {frequency}");
        assert_eq!([in_time, late].map(|second| is_late(&level, [first, second])), [false, true], "{frequency}");
    }
}

#[test]
fn the_time_of_an_adopted_file_is_no_latency() {
    let site =
        contracted("{apiVersion: v3.1.0, version: 1.0.0, slaProperties: [{property: latency, value: 2, unit: d}]}");
    (0..20).for_each(|day| site.deliver(day, &crate::export::Export::small(day)));
    site.done("adopt --by ops");
    site.done("contract publish feed orders.yaml --effective 2026-01-01 --by ops");
    assert_eq!(site.changes(), [Value::Null; 0]);
}

#[test]
fn a_service_level_of_another_table_is_not_this_ones() {
    for property in ["frequency", "latency"] {
        let level = |element| format!("property: {property}, value: 1, unit: d, element: {element}");
        let late = ["feed.at", "db.feed.at", "other.at", "other", "third.at"]
            .map(|element| is_late(&level(element), ["2026-01-01", "2026-01-09"]));
        assert_eq!(late, [true, true, false, false, false], "{property}");
    }
}
