//! Changes that take several loads to show are still one change, and churn is none.

use rand::RngExt;
use serde_json::{Value, json};

use crate::{
    export::{Export, bell, pick},
    site::{FEED, Site, alarms, items, text},
    snapshot::Snapshot,
};

/// The alarms that are new in each of these days' loads.
fn news(site: &Site, days: std::ops::Range<u32>, export: impl Fn(u32) -> Export) -> Vec<String> {
    days.clone().for_each(|day| site.deliver(day, &export(day)));
    let pass = site.pass(days.end - 1);
    let findings = items(&pass["loads"]).iter().flat_map(|load| items(&load["findings"]));
    alarms(&json!({"findings": findings.filter(|finding| finding["new"] == true).collect::<Vec<_>>()}))
}

fn only_change(site: &Site) -> Value {
    let mut changes = site.changes();
    assert_eq!(changes.len(), 1, "{changes:?}");
    changes.remove(0)
}

/// COMP is CX on only the last `rows` of its rows.
fn late_in_the_day(export: Export, rows: usize) -> Export {
    export.edit_rows(|all| {
        all.iter_mut().rev().filter(|row| row[1] == "COMP").take(rows).for_each(|row| row[1] = "CX".to_owned())
    })
}

#[test]
fn a_recode_that_begins_late_in_a_day_is_one_recode() {
    let _snapshot = Snapshot::start();
    for rows in [1, 3, 15] {
        let site = Site::approved(FEED, 20, Export::small);
        site.check(20, &late_in_the_day(Export::small(20), rows));
        let later = news(&site, 21..25, |day| Export::small(day).recode("reg_type", "COMP", "CX"));
        assert_eq!(later, ["category_recoded reg_type"], "{rows} rows");
        let change = only_change(&site);
        assert_eq!([&change["kind"], &change["summary"]], ["category_recoded", "In reg_type, COMP became CX"]);
    }
}

#[test]
fn small_loads_prove_a_recode_together() {
    let _snapshot = Snapshot::start();
    let incremental = |day: u32| Export::sized(day, 8).recode("reg_type", "COMP", if day < 28 { "COMP" } else { "CX" });
    let cumulative =
        |day: u32| Export::small(99).edit_rows(|rows| rows.extend((0..=day).flat_map(|d| incremental(d).rows)));
    for export in [&incremental as &dyn Fn(u32) -> Export, &cumulative] {
        let site = Site::approved(FEED, 28, export);
        news(&site, 28..44, export);
        let change = only_change(&site);
        assert_eq!((text(&change["summary"]), &change["ongoing"]), ("In reg_type, COMP became CX", &json!(true)));
    }
}

#[test]
fn a_list_with_rare_codes_is_respelled_once() {
    let _snapshot = Snapshot::start();
    for codes in [18.0_f64, 60.0, 200.0] {
        let export = |day| {
            Export::of("code", day, 300, |random, _| {
                vec![format!("K{:03.0}", codes.powf(random.random_range(0.0..1.0_f64).powi(3)))]
            })
        };
        let site = Site::approved(FEED, 21, export);
        let lowered = |day| export(day).edit("code", |_, cell| cell.to_lowercase());
        news(&site, 21..28, lowered);
        assert_eq!((only_change(&site)["loads"].as_u64(), site.mails("alert").len()), (Some(7), 1), "{codes} codes");
        site.run("changes accept 1 --by ops");
        assert_eq!(news(&site, 28..35, lowered), [""; 0], "{codes} codes");
    }
}

#[test]
fn staff_who_join_and_leave_are_entities_and_a_strange_code_still_shows() {
    let _snapshot = Snapshot::start();
    let export = |day: u32| {
        Export::of("agent,id", day, 400, |random, at| {
            vec![format!("AG{:02}", day / 9 + random.random_range(0..25)), format!("T{day}-{at}")]
        })
    };
    let site = Site::approved(FEED, 28, export);
    assert_eq!(site.json("baseline show feed")["baselines"][0]["columns"][0]["role"], "entity");
    assert_eq!(news(&site, 28..60, export), [""; 0]);
    assert_eq!(alarms(&site.dry_run(60, &export(60).recode("agent", "AG12", "pool-3"))), ["category_recoded agent"]);
}

#[test]
fn a_column_that_is_filled_in_later_has_no_new_nulls() {
    let _snapshot = Snapshot::start();
    let so_far = |today: u32| {
        Export::of("id,closed_by", 0, 200 + 20 * today as usize, |random, at| {
            // Each day closes about as many deals as it opens, until the closing stops.
            let is_closed = at < 100 + 19 * today.min(19) as usize;
            vec![format!("D{at}"), Some(pick(random, "won lost")).filter(|_| is_closed).unwrap_or_default()]
        })
    };
    let site = Site::approved(FEED, 20, so_far);
    assert_eq!(alarms(&site.dry_run(20, &so_far(20))), [""; 0]);
}

#[test]
fn a_new_unit_in_one_segment_is_named_with_it() {
    let _snapshot = Snapshot::start();
    let export = |day: u32, divisor: f64| {
        Export::of("test,result", day, 500, |random, _| {
            let test = pick(random, "GLU GLU SOD HGB");
            let usual = if test == "GLU" {
                95.0 / divisor
            } else if test == "SOD" {
                140.0
            } else {
                13.0
            };
            vec![test, format!("{:.3}", usual * (0.12 * bell(random)).exp())]
        })
    };
    let site = Site::approved(FEED, 14, |day| export(day, 1.0));
    assert_eq!(news(&site, 14..24, |day| export(day, 1.0)), [""; 0]);
    let report = site.check(24, &export(24, 18.0));
    let finding = &report["findings"][0];
    assert_eq!((alarms(&report), text(&finding["segment"])), (vec!["scale_changed result".to_owned()], "test = GLU"));
    assert!((finding["factor"].as_f64().unwrap() * 18.0 - 1.0).abs() < 0.05, "{finding}");
    assert_eq!(news(&site, 25..28, |day| export(day, 18.0)), [""; 0]);
}

#[test]
fn a_columns_name_tells_units_that_few_rows_cannot() {
    let _snapshot = Snapshot::start();
    let export =
        |day| Export::of("weight", day, 70, |random, _| vec![format!("{:.3}", (1.0 + 0.6 * bell(random)).exp())]);
    let site = Site::approved(FEED, 28, export);
    for day in 28..36 {
        let report = site.dry_run(day, &export(day).rescale("weight", 2.204_623, 0.0));
        assert!((report["findings"][0]["factor"].as_f64().unwrap() - 2.2046).abs() < 1e-3, "{report}");
    }
}

#[test]
fn day_and_month_trade_places_before_the_thirteenth() {
    let _snapshot = Snapshot::start();
    let spelled = |day: u32, format: &str| {
        let date = crate::site::date(day).parse::<chrono::NaiveDate>().unwrap();
        Export::small(day).with("shipped", &date.format(format).to_string())
    };
    let site = Site::approved(FEED, 29, |day| spelled(day, "%d/%m/%Y"));
    assert_eq!(alarms(&site.dry_run(29, &spelled(29, "%m/%d/%Y"))), ["format_changed shipped"]);
}
