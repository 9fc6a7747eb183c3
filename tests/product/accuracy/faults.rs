//! The faults that are planted, each with the finding that names it.

use chrono::{NaiveDateTime, TimeDelta};
use serde_json::{Value, json};

use super::feeds::{Holds, Life};
use crate::{
    export::Export,
    site::{date, items},
};

/// A factor that rests on a noisy level is named if it is this close.
const FACTOR_TOLERANCE: f64 = 0.02;

enum Damage {
    /// A file that repeats earlier rows keeps them as they were, which is the harder case.
    NewRows(fn(Export) -> Export),
    File(fn(Export) -> Export),
    /// Yesterday's file comes again.
    Resent,
    /// Yesterday's rows come again, under today's date.
    Restamped,
}

pub struct Fault {
    pub name: &'static str,
    /// The fields of the finding that names it.
    expected: Value,
    damage: Damage,
    /// The kinds of export that can have it.
    pub befalls: fn(Holds) -> bool,
}

impl Fault {
    pub fn planted_in(&self, feed: &Life, day: u32) -> Export {
        match self.damage {
            Damage::NewRows(damage) => feed.file_with(day, damage),
            Damage::File(damage) => damage(feed.file(day)),
            Damage::Resent => feed.file(day - 1),
            Damage::Restamped => feed.file(day - 1).edit("placed_at", |_, cell| date(day) + &cell[10..]),
        }
    }

    /// Any alarm on the fault's column catches it. A fault of the file needs an alarm on the file.
    pub fn is_caught_by(&self, alarm: &Value) -> bool {
        alarm["column"] == self.expected["column"] || items(&alarm["related"]).contains(&self.expected["column"])
    }

    pub fn is_named_by(&self, alarm: &Value) -> bool {
        self.expected.as_object().unwrap().iter().all(|(field, expected)| match field.as_str() {
            "factor" => alarm[field]
                .as_f64()
                .is_some_and(|factor| (factor / expected.as_f64().unwrap() - 1.0).abs() < FACTOR_TOLERANCE),
            _ => alarm[field] == *expected,
        })
    }
}

fn retimed(load: Export, hours: i64, format: &str) -> Export {
    load.edit("placed_at", |_, cell| {
        (NaiveDateTime::parse_from_str(cell, "%F %T").unwrap() + TimeDelta::hours(hours)).format(format).to_string()
    })
}

fn in_pounds(load: Export) -> Export {
    load.edit("weight", |_, cell| cell.parse().map_or(String::new(), |kilos: f64| format!("{:.2}", kilos * 2.204_623)))
}

fn in_cents_at_a_depot(load: Export) -> Export {
    let (depot, amount) = (load.at("depot"), load.at("amount"));
    load.edit_rows(|rows| {
        rows.iter_mut().filter(|row| row[depot] == "south").for_each(|row| row[amount] = row[amount].replace('.', ""));
    })
}

fn without_every_fourth_row(load: Export) -> Export {
    load.edit_rows(|rows| *rows = rows.chunks(4).flat_map(|four| four[1..].to_vec()).collect())
}

fn with_a_tenth_twice(load: Export) -> Export {
    load.edit_rows(|rows| rows.extend_from_within(..rows.len() / 10))
}

/// Cuts the file at the largest usual limit that leaves out a fifth of it or more.
fn capped(load: Export) -> Export {
    let limit = [5000, 2000, 1000, 500, 250, 100].into_iter().find(|limit| limit * 5 <= load.rows.len() * 4);
    load.edit_rows(|rows| rows.truncate(limit.unwrap_or(usize::MAX)))
}

/// Leaves out the file's first day, or its second.
fn without_day(load: Export, nth: usize) -> Export {
    let at = load.at("placed_at");
    let days: std::collections::BTreeSet<String> = load.rows.iter().map(|row| row[at][..10].to_owned()).collect();
    load.edit_rows(|rows| rows.retain(|row| days.iter().nth(nth).is_none_or(|day| !row[at].starts_with(day))))
}

fn restated(load: Export) -> Export {
    load.edit("amount", |row, cell| format!("{:.2}", cell.parse::<f64>().unwrap() + (row % 5 * (row % 2)) as f64))
}

pub fn all() -> Vec<Fault> {
    let of_cells = |name, kind: &str, column: &str, mut expected: Value, damage| {
        (expected["kind"], expected["column"]) = (kind.into(), column.into());
        Fault { name, expected, damage: Damage::NewRows(damage), befalls: |_| true }
    };
    let of_file = |name, kind: &str, damage| Fault { name, expected: json!({"kind": kind}), damage, befalls: |_| true };
    let only = |befalls, fault| Fault { befalls, ..fault };
    let is_long_window = |holds| matches!(holds, Holds::LastDays(7..));
    let gains_rows = |holds| !matches!(holds, Holds::ItsDay | Holds::EveryEntity);
    vec![
        of_cells("recode", "category_recoded", "plan", json!({"from": "PLUS", "to": "P2"}), |load| {
            load.recode("plan", "PLUS", "P2")
        }),
        of_cells("rare recode", "category_recoded", "plan", json!({"from": "STAFF", "to": "EMP"}), |load| {
            load.recode("plan", "STAFF", "EMP")
        }),
        of_cells("new code in 2%", "category_appeared", "plan", json!({"to": "GOLD"}), |load| {
            load.set_every("plan", 50, "GOLD")
        }),
        of_cells("vanished code", "category_vanished", "depot", json!({"from": "east"}), |load| {
            load.recode("depot", "east", "north")
        }),
        of_cells("swapped codes", "categories_swapped", "depot", json!({}), |load| {
            load.recode("depot", "north", "x").recode("depot", "west", "north").recode("depot", "x", "west")
        }),
        of_cells("swapped columns", "columns_swapped", "plan", json!({}), |load| load.swap("plan", "depot")),
        of_cells("cents", "scale_changed", "amount", json!({"factor": 100}), |load| load.rescale("amount", 100.0, 0.0)),
        of_cells("pounds", "scale_changed", "weight", json!({"factor": 2.2046}), in_pounds),
        of_cells("net of tax", "scale_changed", "amount", json!({"factor": 1.0 / 1.2}), |load| {
            load.rescale("amount", 1.0 / 1.2, 0.0)
        }),
        of_cells("net of a fee", "scale_changed", "amount", json!({"factor": 0.971}), |load| {
            load.rescale("amount", 0.971, -0.3)
        }),
        of_cells("first nulls in 4%", "null_rate", "amount", json!({}), |load| load.set_every("amount", 25, "")),
        of_cells("more nulls in 25%", "null_rate", "weight", json!({}), |load| load.set_every("weight", 4, "")),
        of_cells("text in 4%", "unparseable", "amount", json!({}), |load| load.set_every("amount", 25, "see invoice")),
        of_cells("placeholder in 5%", "placeholder", "weight", json!({"to": "-999"}), |load| {
            load.set_every("weight", 20, "-999")
        }),
        of_cells("date format", "format_changed", "placed_at", json!({}), |load| retimed(load, 0, "%d.%m.%Y %T")),
        of_cells("decimal comma", "format_changed", "amount", json!({}), |load| {
            load.edit("amount", |_, cell| cell.replace('.', ","))
        }),
        of_cells("truncation", "text_truncated", "item", json!({"to": "20"}), |load| {
            load.edit("item", |_, cell| cell.chars().take(20).collect())
        }),
        of_cells("six hours early", "time_shifted", "placed_at", json!({"hours": -6.0}), |load| {
            retimed(load, -6, "%F %T")
        }),
        of_cells("two hours late", "time_shifted", "placed_at", json!({"hours": 2.0}), |load| {
            retimed(load, 2, "%F %T")
        }),
        of_cells("3% dearer", "scale_changed", "amount", json!({"factor": 1.03}), |load| {
            load.rescale("amount", 1.03, 0.0)
        }),
        of_cells(
            "cents in one depot",
            "scale_changed",
            "amount",
            json!({"segment": "depot = south"}),
            in_cents_at_a_depot,
        ),
        of_file("a quarter missing", "volume", Damage::File(without_every_fourth_row)),
        of_file("a tenth twice", "duplicates", Damage::File(with_a_tenth_twice)),
        of_file("half a file", "volume", Damage::File(|load| load.edit_rows(|rows| rows.truncate(rows.len() / 2)))),
        of_file("doubled", "duplicates", Damage::File(|load| load.edit_rows(|rows| rows.extend(rows.clone())))),
        of_file("resent", "resent", Damage::Resent),
        of_file("capped", "row_cap", Damage::File(capped)),
        only(|holds| holds == Holds::ItsDay, of_file("stamped anew", "stale", Damage::Restamped)),
        only(is_long_window, of_file("no new day", "stale", Damage::NewRows(|load| load.edit_rows(Vec::clear)))),
        only(is_long_window, of_file("a shorter window", "window_changed", Damage::File(|load| without_day(load, 0)))),
        only(gains_rows, of_file("a day missing", "period_missing", Damage::File(|load| without_day(load, 1)))),
        only(
            |holds| holds != Holds::ItsDay,
            Fault {
                damage: Damage::File(restated),
                ..of_cells("restated", "history_restated", "amount", json!({}), restated)
            },
        ),
    ]
}
