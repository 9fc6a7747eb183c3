//! The failures that users of other monitors report, each with its right answer.

use chrono::{Datelike, NaiveDate, TimeDelta};
use rand::RngExt;

use crate::{
    export::{Export, bell},
    site::{FEED, Site, alarms, date, items},
    snapshot::Snapshot,
};

fn about_a_thousand(day: u32) -> Export {
    Export::sized(day, 960 + day as usize * 37 % 81)
}

#[test]
fn a_jump_of_a_quarter_warns_and_so_does_its_repeat() {
    let _snapshot = Snapshot::start();
    let site = Site::approved(FEED, 28, about_a_thousand);
    for (day, rows, verdict) in [(28, 1250, "warn"), (29, 1250, "warn"), (30, 1000, "pass"), (31, 1250, "warn")] {
        assert_eq!(site.check(day, &Export::sized(day, rows))["verdict"], verdict, "day {day}");
    }
}

#[test]
fn a_few_rows_in_thousands_pass() {
    let _snapshot = Snapshot::start();
    let site = Site::approved(FEED, 10, |day| Export::sized(day, 3000));
    assert_eq!(site.dry_run(10, &Export::sized(10, 3006))["verdict"], "pass");
}

#[test]
fn month_ends_and_sundays_are_normal_where_the_history_shows_them() {
    let _snapshot = Snapshot::start();
    let export = |day: u32| {
        let today: NaiveDate = date(day).parse().unwrap();
        let size = if today.succ_opt().unwrap().day() == 1 {
            900
        } else if day % 7 == 6 {
            90
        } else {
            300
        };
        Export::sized(day, size + day as usize * 7 % 13)
    };
    let site = Site::approved(FEED, 35, export);
    (35..90).for_each(|day| site.deliver(day, &export(day)));
    assert_eq!(items(&site.pass(89)["loads"]).iter().flat_map(alarms).collect::<Vec<_>>(), [""; 0]);
    assert_eq!(alarms(&site.dry_run(92, &Export::sized(92, 900))), ["volume"]);
    assert_eq!(alarms(&site.dry_run(92, &Export::sized(92, 90))), ["volume"]);
}

#[test]
fn local_days_are_not_partial_in_utc() {
    let _snapshot = Snapshot::start();
    let export = |day: u32| {
        let midnight = format!("{}T00:00:00+11:00", date(day)).parse::<chrono::DateTime<chrono::Utc>>().unwrap();
        Export::of("at", day, 300, |random, _| {
            vec![(midnight + TimeDelta::seconds(random.random_range(0..86_400))).to_rfc3339()]
        })
    };
    let site = Site::approved(&format!("timezone = \"Australia/Sydney\"\n{FEED}"), 14, export);
    assert_eq!(alarms(&site.dry_run(14, &export(14))), [""; 0]);
    let undated = site.pipe("check feed - --dry-run --format json --now 2026-01-19T20:00:00Z", export(15).csv());
    assert_eq!(undated.json()["date"], "2026-01-20");
}

#[test]
fn long_uneven_lists_are_quiet_and_still_checked() {
    let _snapshot = Snapshot::start();
    for codes in [45.0_f64, 400.0] {
        let export = |day| {
            Export::of("product", day, 2000, |random, _| {
                vec![format!("P{:.0}", codes.powf(random.random_range(0.0..1.0)))]
            })
        };
        let site = Site::approved(FEED, 21, export);
        (21..40).for_each(|day| site.deliver(day, &export(day)));
        assert_eq!(items(&site.pass(39)["loads"]).iter().flat_map(alarms).collect::<Vec<_>>(), [""; 0]);
        assert_eq!(alarms(&site.dry_run(40, &export(40).recode("product", "P7", "Q7"))), ["category_recoded product"]);
    }
}

#[test]
fn the_same_proportions_pass_at_any_size() {
    let _snapshot = Snapshot::start();
    for (days, rows) in [(28, 10), (3, 100_000)] {
        let site = Site::approved(FEED, days, |day| Export::sized(day, rows));
        assert_eq!(alarms(&site.dry_run(days, &Export::sized(days, rows))), [""; 0], "{rows} rows");
    }
    let site = Site::new("");
    let mix = |first: usize| format!("kind\n{}{}", "a\n".repeat(first), "b\n".repeat(1_000_000 - first));
    site.write("old.csv", mix(600_000));
    site.write("new.csv", mix(603_000));
    assert_eq!(items(&site.json("diff old.csv new.csv")["findings"]).len(), 0);
}

#[test]
fn empty_and_constant_columns_and_short_histories_give_numbers() {
    let _snapshot = Snapshot::start();
    let export = |day| {
        Export::of("level", day, 50, |random, _| vec![format!("{:.2}", 9.0 + bell(random))])
            .with("nothing", "")
            .with("same", "0")
    };
    for days in [1, 2, 21] {
        let site = Site::approved(FEED, days, export);
        assert_eq!(site.check(days, &export(days))["verdict"], "pass");
        assert_eq!(site.run("report").code, 0);
        let everything = site.read("report/feed-feed.html")
            + &site.run("history feed --format csv").out
            + &site.run("baseline show feed").out;
        assert!(!everything.contains("NaN") && everything.contains("nothing"));
    }
}

#[test]
fn sustained_growth_rejoins_the_history() {
    let _snapshot = Snapshot::start();
    let site = Site::approved(FEED, 14, Export::small);
    (14..26).for_each(|day| site.deliver(day, &Export::sized(day, 400)));
    let pass = site.pass(25);
    assert_eq!([&pass["loads"][0]["verdict"], &pass["latest"][0]["verdict"]], ["warn", "pass"]);
}
