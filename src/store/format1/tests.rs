//! The cases that the fixture of format 1 lacks. `tests/product/old_stores.rs` has the others.

use super::*;
use crate::{
    detect::{Signal, TrackedFinding, loader},
    model::{Claim, Finding, Kind},
    track::{News, OnArrival},
};

fn finding(kind: Kind, fields: Value) -> Value {
    let mut finding =
        json!({"kind": kind, "severity": "warn", "new": true, "change": 7, "column": "fee", "related": []});
    finding.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    finding
}

/// Decodes a finding, and checks that it reads as it did.
fn decoded(old: &Value) -> TrackedFinding {
    let new: TrackedFinding = serde_json::from_value(untracked(old).unwrap()).unwrap();
    // Format 1 did not say what a finding rests on.
    let read = Finding { evidence: new.describe().evidence, ..serde_json::from_value(old.clone()).unwrap() };
    assert_eq!(new.describe(), read);
    new
}

#[test]
fn every_kind_of_format_1_is_decoded() {
    let (codes, up) = (json!({"from": "A", "to": "B"}), json!({"direction": "up"}));
    let kinds = [
        (
            json!({}),
            "column_added column_dropped columns_swapped late malformed_rows resent duplicates unreadable volume",
        ),
        (json!({}), "shares_shifted rows_lost rows_added values_nulled text_cut zeros_dropped"),
        // A purge left these without their values.
        (json!({}), "category_recoded category_appeared category_vanished placeholder format_changed text_truncated"),
        (codes, "column_renamed columns_reordered dialect_changed category_recoded categories_swapped format_changed"),
        (up, "null_rate unparseable volume level_shifted range_exceeded"),
        (json!({"from": "integer", "to": "string"}), "type_changed"),
        (json!({"from": "40", "to": "20"}), "text_truncated"),
        (json!({"to": "B"}), "category_appeared placeholder"),
        (json!({"from": "A"}), "category_vanished"),
        (json!({"rule": "a <= b"}), "relation_broken rule_violated"),
        (json!({"factor": 0.971, "offset": -0.3, "direction": "down"}), "scale_changed"),
        (json!({"hours": 5.5, "direction": "up"}), "time_shifted"),
    ];
    for (mut fields, names) in kinds {
        fields["message"] = json!("it moved: by a lot");
        for name in names.split(' ') {
            assert_eq!(decoded(&finding(name.parse().unwrap(), fields.clone())).kind().name(), name);
        }
    }
}

#[test]
fn a_value_that_looks_like_the_decoder_s_phrases_stays_a_value() {
    let code = "a = \"b\"; likewise tip (as first seen on x)";
    let message = format!(
        "on the new rows, \"c: d\" is new; only where shop = \"{code}\"; likewise tip (as first seen on 2026-03-01)"
    );
    let fields =
        json!({"to": "c: d", "related": ["tip", "tax"], "segment": format!("shop = \"{code}\""), "message": message});
    let signal = decoded(&finding(Kind::CategoryAppeared, fields)).signal;
    let segment = signal.scope.segment.as_ref().unwrap();
    assert_eq!((signal.scope.is_new_rows, segment.column.as_str(), segment.value.as_str()), (true, "shop", code));
    assert_eq!((signal.notes.len(), signal.bare_sentence().into_headline().as_str()), (2, "\"c: d\" is new"));
}

#[test]
fn a_factor_that_was_not_finite_does_not_spoil_the_store() {
    let old =
        finding(Kind::ScaleChanged, json!({"factor": null, "offset": 0.0, "direction": "up", "message": "is now inf"}));
    let new: TrackedFinding = serde_json::from_value(untracked(&old).unwrap()).unwrap();
    assert!(matches!(new.claim(), Claim::ScaleChanged { factor, .. } if factor.0.is_nan()));
}

#[test]
fn a_load_that_waited_for_its_table_still_does() {
    let skipped = json!([{"column": null, "reason": "a title was left out"}, {"column": null, "reason": NOT_LOADED}]);
    let old = json!({"findings": [], "skipped": skipped, "is_reconciled": false, "is_remainder": false});
    let new: OnArrival = serde_json::from_value(on_arrival(&old).unwrap()).unwrap();
    assert_eq!((new.awaits_table, new.skipped.len()), (true, 1));
}

#[test]
fn a_loader_s_fault_is_not_taken_for_another_when_it_is_found_again() {
    let fields = json!({"column": null, "severity": "stop", "rows": 3, "message": "3 rows lost in loading"});
    let old = decoded(&finding(Kind::RowsLost, fields)).signal;
    let again = |rows: u64| {
        Signal::of_load(Claim::RowsLost, loader::Evidence::Rows { in_file: 9, in_table: 9 - rows }).on_rows(rows)
    };
    assert!(again(3).agrees_with(&old) && !again(4).agrees_with(&old));
}

#[test]
fn news_that_was_not_posted_yet_is_kept() {
    let gone = finding(Kind::ColumnDropped, json!({"message": "the column is gone"}));
    let old = json!({"findings": [["east", "2026-03-01", gone]], "withdrawn": [gone], "is_replay": true});
    let new: News = serde_json::from_value(news(&old).unwrap()).unwrap();
    assert_eq!((new.findings[0].instance.as_str(), new.findings[0].finding.change), ("east", Some(7)));
    assert_eq!((new.withdrawn[0].kind(), new.is_replay), (Kind::ColumnDropped, true));
}

#[test]
fn what_is_no_finding_is_not_decoded() {
    for old in [json!(null), json!({"marks": [{"key": 1}], "carried": []}), json!({"marks": [], "carried": [3]})] {
        assert_eq!(judgement(&old), None);
    }
}
