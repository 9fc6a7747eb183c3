//! The feeds of the fixture, and the file that each sends on a day.
//!
//! A fixture is never written again, and the tests go on from its loads, so these files must not change.

use rand::RngExt;

use crate::{
    export::{Export, bell, pick},
    site::date,
};

/// Eight loads are approved, since fewer than seven are judged on exact evidence alone.
pub const FIRST: u32 = CHANGED - 8;
/// The first day after the baseline, on which most faults begin.
pub const CHANGED: u32 = STORED - 4;
/// The last day that the fixture holds. It is the first of April, so that a quarter has been mailed.
pub const STORED: u32 = 86;
/// The day on which every fault ends, unless it was accepted. The first reminders are due then too.
pub const MENDED: u32 = CHANGED + 7;

pub struct Feed {
    pub name: &'static str,
    pub settings: &'static str,
    pub file: fn(u32) -> Option<Vec<u8>>,
}

pub const FEEDS: [Feed; 11] = [
    Feed { name: "cells", settings: "", file: |day| Some(damaged_cells(day).csv()) },
    Feed { name: "codes", settings: "", file: |day| Some(damaged_codes(day).csv()) },
    Feed { name: "contract", settings: "contract = \"contract.yaml\"", file: |day| Some(in_breach(day).csv()) },
    Feed { name: "cumulative", settings: "", file: |day| Some(cumulative(day).csv()) },
    Feed { name: "cut", settings: "", file: |day| Some(cut_short(day).csv()) },
    Feed { name: "delivery", settings: "", file: |day| Some(badly_delivered(day)) },
    Feed { name: "encoded", settings: "due = \"0 10 * * *\"", file: encoded_then_late },
    Feed { name: "purged", settings: "", file: |day| Some(recoded_and_blanked(day).csv()) },
    Feed { name: "scales", settings: "", file: |day| Some(rescaled(day).csv()) },
    Feed { name: "segment", settings: "", file: |day| Some(damaged_in_a_segment(day).csv()) },
    Feed { name: "separated", settings: "", file: |day| Some(separated(day)) },
];

pub const CONTRACT: &str = "{apiVersion: v3.1.0, version: 1.0.0, schema: [{name: contract, properties: [
    {name: amount, description: Gross, logicalType: number, logicalTypeOptions: {maximum: 500}},
    {name: kind, quality: [{metric: invalidValues, mustBe: 0, arguments: {validValues: [FULL, DAY, COMP]}}]}]}]}";

const KINDS: &str = "FULL FULL FULL DAY DAY COMP";
const AMOUNTS: &str = "495.00 495.00 195.00 95.00 49.99";
const FEES: &str = "1.50 2.25 4.00 7.75";
const SHOPS: &str = "Ashby Ashby Bexley Crewe";

/// Each column is given with the words that it draws from. A key is left out, since it would double the fixture.
fn drawn(day: u32, rows: usize, columns: &[(&str, &str)]) -> Export {
    let header: Vec<&str> = columns.iter().map(|column| column.0).collect();
    Export::of(&header.join(","), day, rows, |random, _| columns.iter().map(|column| pick(random, column.1)).collect())
}

fn usual_rows(day: u32) -> usize {
    100 + day as usize % 5
}

fn orders(day: u32) -> Export {
    drawn(day, usual_rows(day), &[("kind", KINDS), ("amount", AMOUNTS), ("shop", SHOPS)])
}

/// One day's load, to which changes are applied if they have begun by then.
struct Day(u32, Export);

impl Day {
    fn edited_if(self, applies: bool, edit: impl FnOnce(Export) -> Export) -> Self {
        Self(self.0, if applies { edit(self.1) } else { self.1 })
    }

    fn fault_from(self, first: u32, edit: impl FnOnce(Export) -> Export) -> Self {
        let applies = (first..MENDED).contains(&self.0);
        self.edited_if(applies, edit)
    }

    fn fault_on(self, day: u32, edit: impl FnOnce(Export) -> Export) -> Self {
        let applies = self.0 == day;
        self.edited_if(applies, edit)
    }

    fn for_good_from(self, first: u32, edit: impl FnOnce(Export) -> Export) -> Self {
        let applies = self.0 >= first;
        self.edited_if(applies, edit)
    }
}

fn moved(mut load: Export, a: &str, b: &str) -> Export {
    let (a_at, b_at) = (load.at(a), load.at(b));
    load.header.swap(a_at, b_at);
    load.swap(a, b)
}

fn damaged_cells(day: u32) -> Export {
    let load = Export::of("opened,closed,due,seats,weight,floor,item", day, 60, |random, _| {
        let hour = (11.0 + 1.5 * bell(random)) as u32;
        vec![
            format!("{} {hour:02}:00:00", date(day)),
            format!("{} {:02}:30:00", date(day), hour + 1),
            date(day + 30),
            random.random_range(1..5).to_string(),
            random.random_range(20..40).to_string(),
            random.random_range(1..4).to_string(),
            pick(random, "mug bookcase candlestick candelabrum footstool tablecloth"),
        ]
    });
    let later =
        |_, cell: &str| format!("{}{:02}{}", &cell[..11], cell[11..13].parse::<u32>().unwrap() + 5, &cell[13..]);
    Day(day, load)
        .fault_from(CHANGED, |load| load.edit("opened", later).edit("closed", later))
        .fault_from(CHANGED, |load| load.edit("due", |_, cell| cell.rsplit('-').collect::<Vec<_>>().join(".")))
        .fault_from(CHANGED, |load| load.set_every("seats", 5, "ask us"))
        .fault_from(CHANGED + 1, |load| load.set_every("weight", 5, "-999"))
        .fault_from(CHANGED + 1, |load| load.edit("floor", |_, cell| format!("level {cell}")))
        .fault_from(CHANGED + 2, |load| load.edit("item", |_, cell| cell.chars().take(6).collect()))
        .1
}

/// PRESS sits out the day on which its list is respelled, and so joins that change afterwards.
fn damaged_codes(day: u32) -> Export {
    let columns = [
        ("kind", KINDS),
        ("shop", SHOPS),
        ("paid", "card card card card card card cash"),
        ("size", "S M M L"),
        ("colour", "red green green blue"),
        ("lane", "fast slow"),
    ];
    let rare = if [FIRST + 2, FIRST + 5, CHANGED].contains(&day) { "FULL" } else { "PRESS" };
    Day(day, drawn(day, usual_rows(day), &columns).set_every("kind", 40, rare))
        .fault_from(CHANGED, |load| load.edit("kind", |_, cell| cell.to_lowercase()))
        // This code holds the marks by which a sentence is divided.
        .fault_from(CHANGED, |load| load.recode("shop", "Crewe", "Dover: pier; A+"))
        .fault_from(CHANGED, |load| load.edit("paid", |_, cell| if cell == "card" { "cash" } else { "card" }.into()))
        .fault_from(CHANGED + 1, |load| load.swap("size", "colour"))
        .fault_from(CHANGED + 2, |load| load.set_every("lane", 6, "staff"))
        .1
}

fn recoded(day: u32) -> Export {
    Day(day, orders(day)).fault_from(CHANGED, |load| load.recode("kind", "COMP", "CX")).1
}

fn recoded_and_blanked(day: u32) -> Export {
    Day(day, recoded(day)).fault_from(CHANGED + 1, |load| load.set_every("kind", 4, "")).1
}

/// One breach comes with a recode, and one with an outlier. Apart from those, the shop stops fixing the region.
fn in_breach(day: u32) -> Export {
    let load = recoded(day).with("region", "north").edit_rows(|rows| {
        rows.iter_mut().filter(|row| row[2] == "Ashby").for_each(|row| row[3] = "south".to_owned());
    });
    Day(day, load)
        .fault_from(CHANGED + 1, |load| load.set_every("amount", 200, "51000.00"))
        .fault_from(CHANGED + 2, |load| load.set_every("region", 3, "north"))
        .1
}

/// The old rows keep their prices and their shop. While the faults go on after the fixture's last day,
/// a day adds too few rows to prove them afresh, so the store has to know that they are on the new rows.
fn cumulative(today: u32) -> Export {
    let gained = |day: u32| {
        let rows = if (STORED + 1..MENDED).contains(&day) { 6 } else { 45 };
        let load = drawn(day, rows, &[("id", ""), ("amount", AMOUNTS), ("shop", SHOPS)]);
        Day(day, load.edit("id", |row, _| format!("B{day}{row:02}")))
            .fault_from(CHANGED, |load| load.recode("shop", "Crewe", "Ashby"))
            // The vendor mends the prices in the old rows too.
            .edited_if(day >= CHANGED && today < MENDED, |load| load.rescale("amount", 0.971, -0.3))
            .1
    };
    gained(FIRST - 1).edit_rows(|rows| rows.extend((FIRST..=today).flat_map(|day| gained(day).rows)))
}

/// The sizes swing so much that only the missing rooms show the cut.
fn cut_short(day: u32) -> Export {
    let rows = if day >= STORED { 140 } else { [90, 150, 100, 210, 120][day as usize % 5] };
    let load = drawn(day, rows, &[("room", ""), ("seat", "1 2 3 4 5")])
        .edit("room", |row, _| ["Aurora", "Borealis", "Cassiopeia", "Draco"][row * 4 / rows].to_owned());
    Day(day, load).fault_on(STORED, |load| load.edit_rows(|rows| rows.truncate(70))).1
}

/// A fault of the file on each day. The recode stays open across the loads that cannot be judged.
fn badly_delivered(day: u32) -> Vec<u8> {
    if day == STORED {
        return b"<html>Sign in</html>".to_vec();
    }
    Day(day, recoded(day))
        .fault_on(CHANGED + 1, |load| load.edit_rows(|rows| rows[..3].iter_mut().for_each(|row| row.push("x".into()))))
        .fault_on(CHANGED + 2, |_| recoded(CHANGED))
        .fault_on(CHANGED + 3, |load| load.edit_rows(|rows| rows.extend(rows.clone())))
        .1
        .csv()
}

fn in_dialect(load: &Export, has_semicolons: bool, is_utf16: bool) -> Vec<u8> {
    let text = String::from_utf8(load.csv()).unwrap().replace(',', if has_semicolons { ";" } else { "," });
    if is_utf16 { format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect() } else { text.into() }
}

/// The encoding, the order and the new name are accepted. The separator stays open, and then no file comes.
fn encoded_then_late(day: u32) -> Option<Vec<u8>> {
    let load = Day(day, orders(day).recode("shop", "Crewe", "Zürich"))
        .for_good_from(CHANGED, |load| moved(load, "kind", "shop").rename("amount", "price"))
        .fault_from(CHANGED + 2, |load| load.rescale("price", 100.0, 0.0));
    (!(STORED..MENDED).contains(&day))
        .then(|| in_dialect(&load.1, (CHANGED + 1..MENDED).contains(&day), day >= CHANGED))
}

/// The separator is accepted. The encoding and the changes of the columns stay open.
fn separated(day: u32) -> Vec<u8> {
    let columns = [("kind", KINDS), ("amount", AMOUNTS), ("shop", "Ashby Bexley Zürich"), ("lane", "fast slow")];
    let load = Day(day, drawn(day, usual_rows(day), &columns))
        .fault_from(CHANGED + 1, |load| load.rename("amount", "price").without("lane"))
        .fault_from(CHANGED + 2, |load| moved(load, "kind", "shop"))
        .fault_from(CHANGED + 3, |load| load.with("version", "2"));
    in_dialect(&load.1, day >= CHANGED, (CHANGED + 1..MENDED).contains(&day))
}

/// Two columns change at once, a third is joined by a fourth a day later, and a fifth changes three times over.
fn rescaled(day: u32) -> Export {
    let columns = [("price", AMOUNTS), ("fee", AMOUNTS), ("net", AMOUNTS), ("tip", AMOUNTS), ("amount", AMOUNTS)];
    Day(day, drawn(day, usual_rows(day), &columns))
        .fault_from(CHANGED, |load| load.rescale("price", 100.0, 0.0).rescale("fee", 100.0, 0.0))
        .fault_from(CHANGED, |load| load.rescale("net", 10.0, 0.0))
        .fault_from(CHANGED + 1, |load| load.rescale("tip", 10.0, 0.0))
        .fault_from(CHANGED, |load| load.rescale("amount", 1000.0, 0.0))
        .fault_from(CHANGED + 2, |load| load.rescale("amount", 1.0 / 1.2, 0.0))
        .fault_from(CHANGED + 4, |load| load.rescale("amount", 0.5, 0.0))
        .1
}

/// The nulls begin on the fixture's last day, so that their warning still waits for the digest.
pub fn damaged_in_a_segment(day: u32) -> Export {
    let columns = [("shop", "Ashby Bexley Quayside"), ("amount", AMOUNTS), ("fee", FEES), ("tip", FEES)];
    let at_the_quay = |load: Export, edit: fn(&mut [String])| {
        load.edit_rows(|rows| rows.iter_mut().filter(|row| row[0] == "Quayside").for_each(|row| edit(row)))
    };
    Day(day, drawn(day, usual_rows(day), &columns))
        .fault_from(CHANGED, |load| at_the_quay(load, |row| row[1] = row[1].replace('.', "")))
        .fault_from(STORED, |load| at_the_quay(load, |row| row[2..].fill(String::new())))
        .1
}
