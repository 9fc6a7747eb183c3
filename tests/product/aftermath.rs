//! After an alert: the rows, the impact, the SQL and the repair agree with one another, and with the true data.

mod bounds;
mod cases;
mod files;
mod sql;

use std::{collections::BTreeMap, fs};

use cases::{APPROVED, BAD_DAYS, CASES, Case, Fault, in_cents, net_of_fee, orders, table};
use serde_json::{Value, json};

use crate::{
    export::Export,
    site::{FEED, Site, alarms, assert_fails, date, items, text},
};

/// By currency, the delivered sum minus the true one, in cents.
fn true_differences(case: &Case) -> BTreeMap<String, i64> {
    let (mut differences, cents) =
        (BTreeMap::new(), |cell: &str| (cell.parse::<f64>().unwrap() * 100.0).round() as i64);
    for day in BAD_DAYS.filter(|_| case.kind == "scale_changed") {
        for (truth, delivered) in orders(day).rows.iter().zip(&case.delivered(day).rows) {
            *differences.entry(truth[4].clone()).or_default() += cents(&delivered[3]) - cents(&truth[3]);
        }
    }
    differences.retain(|_, cents| *cents != 0);
    differences
}

fn differences(impact: &Value) -> BTreeMap<String, i64> {
    let cents = |sum: &Value| {
        (
            sum["currency"].as_str().unwrap_or("").to_owned(),
            (sum["difference"].as_f64().unwrap() * 100.0).round() as i64,
        )
    };
    items(&impact["amounts"]).iter().map(cents).collect()
}

fn agree(cases: &[Case]) {
    for case in cases {
        let ((site, id), affected, name) = (case.site(), case.affected(), case.name);
        let rows = table(&site.run(&format!("changes rows {id}")).out);
        assert_eq!(rows.header[..2], ["load", "id"], "{name}");
        assert!(
            rows.rows.iter().map(|row| &row[..2]).eq(&affected),
            "{name}: {} rows of {}",
            rows.rows.len(),
            affected.len()
        );

        let impact = site.done(&format!("changes show {id}"))["impact"].take();
        assert_eq!(
            (&impact["rows"], &impact["loads"], &impact["estimate"]),
            (&json!(affected.len()), &json!(3), &json!(false)),
            "{name}"
        );
        assert_eq!(differences(&impact), true_differences(case), "{name}");
        assert!(items(&impact["amounts"]).iter().all(|sum| sum["estimate"] == false), "{name}: {impact}");

        for day in BAD_DAYS {
            let file = format!("in/{}.csv", date(day));
            site.done(&format!("repair feed {file} --change {id} --out fixed.csv"));
            crate::snapshot::assert_same(&String::from_utf8(orders(day).csv()).unwrap(), &site.read("fixed.csv"), name);
            assert_eq!(site.read(&file).as_bytes(), case.delivered(day).csv(), "{name}");
            let report = site.done(&format!("check feed fixed.csv --date {} --dry-run", date(day)));
            assert_eq!(report["verdict"], "pass", "{name}: {report}");
        }
    }
}

#[test]
fn shapes_and_codes_agree_with_the_true_data() {
    agree(&CASES[..5]);
}

#[test]
fn factors_agree_with_the_true_data() {
    agree(&CASES[5..10]);
}

#[test]
fn times_and_formats_agree_with_the_true_data() {
    agree(&CASES[10..]);
}

fn only_change(report: &Value) -> i64 {
    assert_eq!(alarms(report).len(), 1, "{report}");
    report["findings"][0]["change"].as_i64().unwrap()
}

#[test]
fn what_cannot_be_undone_is_refused_with_the_reason_and_still_has_its_rows() {
    let site = Site::approved(FEED, APPROVED, orders);
    let faults: [(Fault, &str, &str, &str); 4] = [
        (|export| export.set_every("amount", 2, ""), "nulls hold nothing", "amount", ""),
        (
            |export| export.recode("product", "STUDENT", "PASS").recode("product", "DAY", "PASS"),
            "cannot be undone",
            "product",
            "PASS",
        ),
        (
            |export| export.edit("channel", |_, cell| cell.chars().take(4).collect()).without("origin"),
            "not in the file",
            "",
            "",
        ),
        (|export| export.set_every("seats", 3, "-999"), "a stand-in", "seats", "-999"),
    ];
    for (day, (fault, reason, column, cell)) in (APPROVED..).step_by(2).zip(faults) {
        let delivered = fault(orders(day));
        let report = site.check(day, &delivered);
        let is_it = |finding: &&Value| column.is_empty() == (finding["kind"] == "column_dropped");
        let id = &items(&report["findings"]).iter().find(is_it).unwrap()["change"];
        assert_fails(&site.run(&format!("repair feed in/{}.csv --change {id} --out fixed.csv", date(day))), reason);
        assert_fails(&site.run(&format!("changes sql {id} --table t")), reason);
        assert!(!site.path("fixed.csv").exists());
        let expected =
            delivered.rows.iter().filter(|row| column.is_empty() || row[delivered.at(column)] == cell).count();
        assert_eq!(table(&site.run(&format!("changes rows {id}")).out).rows.len(), expected, "{reason}");
        assert_eq!(site.done(&format!("changes show {id}"))["impact"]["rows"], expected, "{reason}");
        site.check(day + 1, &orders(day + 1));
    }
}

#[test]
fn merged_codes_and_cut_text_are_refused() {
    let town = |day: u32| {
        let towns = "Ulm Bonn Mainz Bremen Potsdam Bayreuth Wiesbaden Regensburg Saarbruecken Gelsenkirchen";
        let export = orders(day).with("town", "");
        export.edit("town", |row, _| {
            format!("{} {}", towns.split(' ').nth((row * 7 + day as usize) % 10).unwrap(), row * 13 % 97)
        })
    };
    let site = Site::approved(FEED, APPROVED, town);
    let id = only_change(&site.check(APPROVED, &town(APPROVED).edit("town", |_, cell| cell.chars().take(9).collect())));
    assert_fails(
        &site.run(&format!("repair feed in/{}.csv --change {id}", date(APPROVED))),
        "cut off is not in the file",
    );
    let id = only_change(&site.check(APPROVED + 1, &town(APPROVED + 1).recode("product", "STUDENT", "DAY")));
    assert_fails(
        &site.run(&format!("repair feed in/{}.csv --change {id}", date(APPROVED + 1))),
        "DAY were merged into DAY",
    );
}

#[test]
fn a_file_that_does_not_show_a_factor_is_not_divided_by_it() {
    let site = Site::approved(FEED, APPROVED, orders);
    let id = only_change(&site.check(APPROVED, &in_cents(orders(APPROVED))));
    let repair = |file: &str, more: &str| site.run(&format!("repair feed {file} --change {id}{more}"));
    assert_fails(&repair(&format!("in/{}.csv", date(3)), ""), "does not show change");
    site.write(&format!("fixed/{}.csv", date(APPROVED)), repair(&format!("in/{}.csv", date(APPROVED)), "").out);
    assert_fails(&repair(&format!("fixed/{}.csv", date(APPROVED)), ""), "does not show change");
    assert_eq!(repair(&format!("in/{}.csv", date(3)), " --force").out.as_bytes(), orders(3).csv(), "known prices stay");

    site.write("other.csv", orders(3).rename("amount", "AMOUNT").csv());
    assert_fails(&repair("other.csv", " --force"), "has no column \"amount\"");

    // Tomorrow's file has not been recorded, and is repaired all the same.
    let (file, truth) = (format!("new/{}.csv", date(APPROVED + 1)), orders(APPROVED + 1));
    site.write(&file, in_cents(truth.clone()).csv());
    assert_eq!(table(&repair(&file, "").out).rescale("amount", 1.0, 0.0).rows, truth.rows);
    assert_fails(&repair(&file, &format!(" --out ./{file}")), "never touched");
    assert_eq!(items(&site.json("loads list feed")["loads"]).len(), APPROVED as usize + 1);
}

#[test]
fn changes_on_top_of_one_another_are_undone_latest_first() {
    let site = Site::approved(FEED, APPROVED, orders);
    let fee = only_change(&site.check(APPROVED, &net_of_fee(orders(APPROVED))));
    site.check(APPROVED + 1, &net_of_fee(orders(APPROVED + 1)));
    let day = APPROVED + 2;
    site.check(day, &net_of_fee(orders(day)).edit("amount", |_, cell| cell.replace('.', ",")).rename("channel", "via"));
    let ids: Vec<String> = site.changes().iter().map(|change| change["id"].to_string()).collect();
    assert_eq!((ids.len(), &ids[0]), (3, &fee.to_string()));
    let repaired = site.run(&format!("repair feed in/{}.csv --change {}", date(day), ids.join(" ")));
    assert_eq!(repaired.out.as_bytes(), orders(day).csv(), "{}", repaired.err);
}

#[test]
fn a_change_that_began_late_in_a_load_has_that_loads_rows_and_the_load_before_is_the_last_good_one() {
    let faults: [fn(Export) -> Export; 2] = [net_of_fee, |export| export.recode("channel", "mobile", "app")];
    for fault in faults {
        let site = Site::approved(FEED, APPROVED, orders);
        let mut partly = orders(APPROVED);
        partly.rows.splice(290.., fault(orders(APPROVED)).rows.split_off(290));
        let early = partly.rows.iter().zip(&orders(APPROVED).rows).filter(|(a, b)| a != b).count();
        site.check(APPROVED, &partly);
        let id = only_change(&site.check(APPROVED + 1, &fault(orders(APPROVED + 1))));
        assert_eq!(site.done(&format!("changes show {id}"))["last_good"]["date"], date(APPROVED - 1));
        let rows = table(&site.run(&format!("changes rows {id} --date {}", date(APPROVED))).out);
        assert_eq!((rows.rows.len(), early > 0), (early, true));
        assert_eq!(
            site.run(&format!("repair feed in/{}.csv --change {id}", date(APPROVED))).out.as_bytes(),
            orders(APPROVED).csv()
        );
    }
}

#[test]
fn in_a_snapshot_only_the_new_rows_are_repaired_and_each_counts_once() {
    let so_far = |day: u32, fault: fn(Export) -> Export| {
        let of_day = |day: u32| if day >= APPROVED { fault(orders(day)) } else { orders(day) };
        Export {
            header: orders(0).header,
            rows: (0..=day).flat_map(|day| of_day(day).rows.into_iter().take(60)).collect(),
        }
    };
    let site = Site::approved(FEED, APPROVED, |day| so_far(day, |export| export));
    let id = only_change(&site.check(APPROVED, &so_far(APPROVED, net_of_fee)));
    let (day, truth) = (APPROVED + 1, so_far(APPROVED + 1, |export| export));
    site.check(day, &so_far(day, net_of_fee));
    assert_eq!(site.run(&format!("repair feed in/{}.csv --change {id}", date(day))).out.as_bytes(), truth.csv());
    let changed = truth.rows.iter().zip(&so_far(day, net_of_fee).rows).filter(|(a, b)| a != b).count();
    assert_eq!(site.done(&format!("changes show {id}"))["impact"]["rows"], changed);
}

#[test]
fn the_impact_of_a_segment_in_a_large_load_says_that_it_is_an_estimate() {
    let large = |day: u32| {
        Export { header: orders(0).header, rows: (0..20).flat_map(|part| orders(day * 20 + part).rows).collect() }
            .without("ordered_at")
            .without("ships_on")
    };
    let site = Site::approved(FEED, 8, large);
    let id = only_change(&site.check(8, &net_of_fee(large(8))));
    let impact = site.done(&format!("changes show {id}"))["impact"].take();
    let sum = |export: Export| export.rows.iter().map(|row| row[2].parse::<f64>().unwrap()).sum::<f64>();
    let (found, truth) =
        (differences(&impact).values().sum::<i64>() as f64 / 100.0, sum(net_of_fee(large(8))) - sum(large(8)));
    assert!((found / truth - 1.0).abs() < 0.05 && impact["amounts"][0]["estimate"] == true, "{impact}");
    assert_eq!(impact["rows"], table(&site.run(&format!("changes rows {id}")).out).rows.len());
    assert!(site.mails("alert")[0].contains("At stake: amount is short by about "), "{}", site.mails("alert")[0]);
}

#[test]
fn rows_leave_personal_columns_out_escape_formulas_and_name_the_files_that_are_gone() {
    let (site, id) = CASES[5].site();
    let ran = site.run(&format!("changes rows {id}"));
    assert!(!ran.out.contains("example.com") && ran.err.contains("email"), "{}", ran.err);
    assert!(ran.out.contains(",'=1+1\n") && !ran.out.contains(",=1+1"));
    assert!(site.run(&format!("changes rows {id} --personal")).out.contains("example.com"));

    let [gone, changed, kept] = [21, 22, 23].map(|day| format!("in/{}.csv", date(day)));
    fs::remove_file(site.path(&gone)).unwrap();
    site.write(&changed, orders(22).csv());
    let ran = site.run(&format!("changes rows {id} --format json"));
    assert!(
        ran.err.contains(&format!("{gone}, of {}, is gone", date(21))) && ran.err.contains("has changed since"),
        "{}",
        ran.err
    );
    let read = ran.json();
    let reasons: Vec<&str> = items(&read["missing"]).iter().map(|file| text(&file["reason"])).collect();
    assert_eq!(reasons, ["gone", "changed"]);
    assert!(
        items(&read["rows"]).iter().all(|row| row["load"] == date(23)) && read["count"] == items(&read["rows"]).len()
    );
    assert!(items(&read["rows"]).iter().any(|row| row["remark"] == "=1+1"), "JSON has no formulas");

    site.done(&format!("changes rows {id} --out rows.parquet"));
    assert_eq!(site.done("profile rows.parquet")["rows"], read["count"]);
    fs::remove_file(site.path(&kept)).unwrap();
    assert_fails(&site.run(&format!("changes rows {id} --out none.csv")), "keeps no copy");
    assert!(!site.path("none.csv").exists());
    assert_eq!(site.done(&format!("changes show {id}"))["impact"]["loads"], 3, "the impact outlasts the files");
}
