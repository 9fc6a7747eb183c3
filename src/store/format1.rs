//! The decoder of store format 1, which kept some of a finding's facts only in its message.
//!
//! This is the one place that takes a message or a key apart. It goes from JSON to JSON and uses none of
//! today's types, so that it still writes format 2 when they have moved on.

use serde_json::{Value, json};

use super::Store;
use crate::{
    model::{Result, wording::list},
    reference::in_words,
};

const ON_NEW_ROWS: &str = "on the new rows, ";
const FIRST_SEEN: &str = " (as first seen on ";
const PURGED: &str = "the details were purged when a column was marked personal";
const NOT_LOADED: &str = "the table has no rows of this load yet, so the two were not compared";
const PART_MISSING: &str = "part of the file is missing: ";
/// A message of format 1 named this many related columns.
const RELATED_SHOWN: usize = 4;

type Decoder = fn(&Value) -> Option<Value>;

/// Rewrites all JSON that holds findings.
pub fn upgrade(store: &Store) -> Result<()> {
    let bodies: [(&str, &str, Decoder); 4] = [
        ("loads", "on_arrival", on_arrival),
        ("loads", "judgement", judgement),
        ("episodes", "body", episode),
        ("news", "body", news),
    ];
    for (table, column, decode) in bodies {
        // A damaged row is left as it is, so that the other feeds go on and reading it says what is wrong.
        rewrite(store, table, column, |old| decode(&serde_json::from_str(old).ok()?))?;
    }
    rewrite(store, "episodes", "key", |old| Some(key(old)))
}

/// One row at a time, so that a large store needs no more memory than a small one.
fn rewrite(store: &Store, table: &str, column: &str, decode: impl Fn(&str) -> Option<Value>) -> Result<()> {
    for id in store.rows(&format!("SELECT rowid FROM {table}"), [], |row| row.get::<_, i64>(0))? {
        let old: Option<Vec<u8>> =
            store.value(&format!("SELECT CAST({column} AS BLOB) FROM {table} WHERE rowid = ?1"), [id])?;
        if let Some(new) = old.and_then(|old| decode(std::str::from_utf8(&old).ok()?)) {
            store.execute(&format!("UPDATE {table} SET {column} = ?2 WHERE rowid = ?1"), (id, new.to_string()))?;
        }
    }
    Ok(())
}

fn each(items: &Value, decode: Decoder) -> Option<Vec<Value>> {
    items.as_array()?.iter().map(decode).collect()
}

fn on_arrival(old: &Value) -> Option<Value> {
    let (not_loaded, skipped): (Vec<&Value>, Vec<&Value>) =
        old["skipped"].as_array()?.iter().partition(|skipped| skipped["reason"] == NOT_LOADED);
    Some(json!({
        "signals": each(&old["findings"], |finding| signal(finding, &finding["column"]))?,
        "skipped": skipped,
        "is_reconciled": old["is_reconciled"],
        "awaits_table": !not_loaded.is_empty(),
        "is_remainder": old["is_remainder"],
    }))
}

fn judgement(old: &Value) -> Option<Value> {
    Some(json!({
        "baseline": old["baseline"],
        "findings": each(&old["marks"], tracked)?,
        "carried": each(&old["carried"], |carried| Some(json!([key(carried[0].as_str()?), carried[1]])))?,
        "skipped": old["skipped"],
        "renames": old["roots"],
    }))
}

fn episode(old: &Value) -> Option<Value> {
    let mut new = old.as_object()?.clone();
    let opening = tracked(&new.remove("mark")?)?;
    new.insert("opening".to_owned(), opening);
    Some(new.into())
}

fn news(old: &Value) -> Option<Value> {
    let new_finding = |new: &Value| Some(json!({"instance": new[0], "stamp": new[1], "finding": untracked(&new[2])?}));
    Some(json!({
        "findings": each(&old["findings"], new_finding)?,
        "withdrawn": each(&old["withdrawn"], untracked)?,
        "is_replay": old["is_replay"],
    }))
}

/// A key had a `+` for each layer, and a purged one began with that word.
fn key(old: &str) -> Value {
    let (hash, identity) = (old.strip_prefix("purged "), old.trim_end_matches('+'));
    json!({"is_purged": hash.is_some(), "identity": hash.unwrap_or(identity), "layer": old.len() - identity.len()})
}

fn tracked(old: &Value) -> Option<Value> {
    let finding = &old["finding"];
    let original_name = old["roots"].get(0).unwrap_or(&finding["column"]);
    Some(json!({
        "key": key(old["key"].as_str()?),
        "original_names": old["roots"],
        "holds": old["holds"],
        "opened": old["opened"],
        "change": finding["change"],
        "is_new": finding["new"],
        "promise": finding["promise"],
        "signal": signal(finding, original_name)?,
    }))
}

/// News had findings without their episodes. An alert needs nothing of those.
fn untracked(finding: &Value) -> Option<Value> {
    tracked(&json!({"key": "", "roots": [], "holds": false, "opened": "1970-01-01", "finding": finding}))
}

fn signal(old: &Value, original_name: &Value) -> Option<Value> {
    let message = old["message"].as_str()?;
    let related: Vec<&str> = old["related"].as_array()?.iter().map(Value::as_str).collect::<Option<_>>()?;
    let (rest, notes) = without_notes(message, &related);
    let without_lead = rest.strip_prefix(ON_NEW_ROWS);
    let (rest, confined_to) = (without_lead.unwrap_or(rest), old["segment"].as_str());
    let rest = confined_to.and_then(|segment| rest.strip_suffix(&format!("; only where {segment}"))).unwrap_or(rest);
    // A relation is put into other words than it was.
    let rule = old["rule"].as_str().filter(|_| old["kind"] == "relation_broken");
    let rest = &rule.map_or_else(|| rest.to_owned(), |rule| rest.replacen(rule, &in_words(rule), 1));
    Some(json!({
        "claim": claim(old, original_name),
        "severity": old["severity"],
        "column": old["column"],
        "related": related,
        "scope": {"is_new_rows": without_lead.is_some(), "segment": confined_to.and_then(segment)},
        "rows": old["rows"],
        "evidence": {"recorded": evidence(rest)},
        "notes": notes,
    }))
}

/// Each kind's own fields, from the bag that all kinds shared.
fn claim(old: &Value, original_name: &Value) -> Value {
    let mut claim = json!({"kind": old["kind"], "original_name": original_name});
    for field in ["from", "to", "factor", "offset", "hours", "rule", "direction"] {
        claim[field] = old[field].clone();
    }
    let mut convert_sides = |convert: fn(&str) -> Value| {
        for side in ["from", "to"] {
            claim[side] = old[side].as_str().map_or(Value::Null, convert);
        }
    };
    match old["kind"].as_str() {
        Some("columns_reordered") => convert_sides(|order| order.split('|').collect()),
        Some("text_truncated") => convert_sides(|length| json!(length.parse::<u32>().ok())),
        Some("dialect_changed") => {
            let is_separator = old["message"].as_str().is_some_and(|message| message.starts_with("the separator "));
            claim["aspect"] = json!(if is_separator { "separator" } else { "encoding" });
        }
        // A number that was not finite was written as null.
        Some("scale_changed") => {
            for field in ["factor", "offset"].into_iter().filter(|&field| old[field].is_null()) {
                claim[field] = json!("NaN");
            }
        }
        _ => {}
    }
    // What is left over is what this kind has no field for.
    let has_original_name = matches!(old["kind"].as_str(), Some("column_dropped" | "column_renamed"));
    if let Some(fields) = claim.as_object_mut() {
        fields.retain(|field, value| !value.is_null() && (field != "original_name" || has_original_name));
    }
    claim
}

/// Takes off the end of a message what judging had added to it, and gives that in its order.
fn without_notes<'a>(mut message: &'a str, related: &[&str]) -> (&'a str, Vec<Value>) {
    let first_seen = |message: &'a str| {
        let (rest, stamp) = message.strip_suffix(')')?.rsplit_once(FIRST_SEEN)?;
        let is_stamp = stamp.chars().all(|c| c.is_ascii_digit() || "-T:".contains(c));
        is_stamp.then(|| (rest, json!({"first_seen": stamp})))
    };
    // Columns that joined later were added to `related`, but not to the message.
    let likewise = |message: &'a str| {
        (1..=related.len()).rev().map(|named| &related[..named]).find_map(|columns| {
            let rest = message.strip_suffix(&format!("; likewise {}", list(columns, RELATED_SHOWN)))?;
            Some((rest, json!({"likewise": columns})))
        })
    };
    let mut notes = Vec::new();
    while let Some((rest, note)) = first_seen(message).or_else(|| likewise(message)) {
        message = rest;
        notes.insert(0, note);
    }
    (message, notes)
}

/// `shop = Quayside`, or `shop = "Old Town"`. A value without quotes has no space.
fn segment(old: &str) -> Option<Value> {
    let (column, value) =
        old.strip_suffix('"').map_or_else(|| old.rsplit_once(" = "), |quoted| quoted.split_once(" = \""))?;
    Some(json!({"column": column, "value": value}))
}

/// The numbers cannot be had back from a sentence, so the sentence itself is the evidence.
fn evidence(sentence: &str) -> Value {
    if sentence == PURGED {
        return json!("purged");
    }
    // The headline ends at the first colon or semicolon outside a quoted value.
    let mut cuts = sentence.match_indices([':', ';']).map(|(at, _)| sentence.split_at(at));
    let cut = cuts.find(|(before, after)| after[1..].starts_with(' ') && before.matches('"').count() % 2 == 0);
    let (headline, detail) = cut.unwrap_or((sentence, ""));
    json!({"sentence": {"sentence": {"headline": headline, "detail": detail}, "quoted_columns": quoted_columns(sentence)}})
}

/// The column whose values showed that a file was cut. Its name may hold a verb too, so every reading counts.
fn quoted_columns(sentence: &str) -> Vec<&str> {
    let sign = sentence.strip_prefix(PART_MISSING).unwrap_or_default();
    let verbs = [" lacks ", " stops at ", " starts at "].into_iter().flat_map(|verb| sign.match_indices(verb));
    verbs.map(|(at, _)| &sign[..at]).collect()
}

#[cfg(test)]
mod tests;
