//! Feeds whose files are laid out otherwise from some day on, lie in partitions, or stand for a week or a month.

use std::{fs, time::SystemTime};

use chrono::{NaiveDate, NaiveDateTime, TimeDelta};
use serde_json::{Value, json};

use crate::{
    export::Export,
    site::{FEED, Site, alarms, assert_fails, date, items, text},
};

const HOURLY: &str = "in/day={date}/hour=*/*.csv";
const ROWS: usize = 240;

fn feed(paths: &[&str]) -> String {
    FEED.replace("\"in/{date}.csv\"", &format!("{paths:?}"))
}

fn export(day: u32) -> Export {
    Export::sized(day, ROWS)
}

fn uuid(seed: u32) -> String {
    let mixed = u64::from(seed + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    format!("{:08x}-{:04x}-4a1f-9c3e-{:012x}", mixed >> 32, mixed & 0xffff, mixed >> 16)
}

/// The day's rows, cut into so many equal pieces.
fn piece(day: u32, at: u32, pieces: usize) -> Vec<u8> {
    let Export { header, rows } = export(day);
    Export { header, rows: rows.chunks(ROWS / pieces).nth(at as usize).unwrap().to_vec() }.csv()
}

fn deliver_hours(site: &Site, root: &str, day: u32, hours: std::ops::Range<u32>) {
    for hour in hours {
        let folder = format!("{root}/day={}/hour={hour:02}", date(day));
        site.write(&format!("{folder}/{}.csv", uuid(day * 24 + hour)), piece(day, hour, 24));
        site.write(&format!("{folder}/.{}.csv.crc", uuid(day * 24 + hour)), "crc");
        site.write(&format!("{folder}/_SUCCESS"), "");
    }
}

fn instant(time: &str) -> SystemTime {
    NaiveDateTime::parse_from_str(time, "%Y-%m-%dT%H:%M").unwrap().and_utc().into()
}

/// Each load as `date rows`, and its alarms.
fn loads(printed: &Value) -> Vec<String> {
    let line = |load: &Value| format!("{} {} {}", text(&load["date"]), load["rows"], alarms(load).join(" "));
    items(&printed["loads"]).iter().map(|load| line(load).trim().to_owned()).collect()
}

fn whole(days: std::ops::Range<u32>) -> Vec<String> {
    days.map(|day| format!("{} {ROWS}", date(day))).collect()
}

#[test]
fn a_move_to_hourly_partitions_keeps_the_history() {
    let site = Site::approved(FEED, 8, export);
    // Other content under the same size and time shows that a recorded file is not read again.
    let modified = fs::metadata(site.path("in/2026-01-05.csv")).unwrap().modified().unwrap();
    site.write_at("in/2026-01-05.csv", site.read("in/2026-01-05.csv").replace("web", "WEB"), modified);
    (8..10).for_each(|day| deliver_hours(&site, "in", day, 0..24));
    site.write("semdrift.toml", feed(&["in/{date}.csv", HOURLY]));
    let pass = site.json(&format!("run --now {}T12:00 --config ./semdrift.toml", date(9)));
    assert_eq!((loads(&pass), &pass["remarks"]), (whole(8..10), &json!([])));
    assert_eq!(items(&site.json("loads list feed")["loads"]).len(), 10);
    assert_eq!(site.changes().len(), 0);
}

#[test]
fn a_changeover_day_is_the_later_eras_and_is_said_once() {
    let site = Site::new(&feed(&["old/{date}.csv", "new/day={date}/hour=*/*.csv"]));
    (0..2).for_each(|day| site.write(&format!("old/{}.csv", date(day)), Export::sized(day, 10).csv()));
    deliver_hours(&site, "new", 1, 0..24);
    let first = site.pass(2);
    assert_eq!(loads(&first), ["2026-01-05 10", "2026-01-06 240"]);
    assert!(items(&first["remarks"]).len() == 1 && first["remarks"].to_string().contains("two eras hold 2026-01-06"));
    let second = site.pass(2);
    assert_eq!((&second["loads"], &second["remarks"]), (&json!([]), &json!([])));
}

#[test]
fn a_file_that_two_patterns_match_is_one_load() {
    for loose in ["in/*.csv", "in/{date:%Y-%m}*.csv", "in/{date}*"] {
        for paths in [[loose, "in/{date}.csv"], ["in/{date}.csv", loose]] {
            let site = Site::new(&feed(&paths));
            (0..2).for_each(|day| site.deliver(day, &export(day)));
            let pass = site.json("run");
            assert_eq!((loads(&pass), &pass["remarks"]), (whole(0..2), &json!([])), "{paths:?}");
        }
    }
}

#[test]
fn only_the_current_eras_folder_has_to_be_there() {
    let site = Site::approved(FEED, 5, export);
    site.write("semdrift.toml", feed(&["in/{date}.csv", "new/{date}.csv"]) + "due = \"0 6 * * *\"\n");
    fs::create_dir(site.path("new")).unwrap();
    site.deliver(5, &export(5));
    assert_eq!(loads(&site.pass(5)), whole(5..6), "an era that has not begun holds nothing up");
    site.write(&format!("new/{}.csv", date(6)), export(6).csv());
    assert_eq!(loads(&site.pass(6)), whole(6..7));

    fs::rename(site.path("new"), site.path("away")).unwrap();
    assert_fails(&site.run(&format!("run --now {}", date(9))), "cannot list the folder new");
    fs::create_dir(site.path("new")).unwrap();
    assert!(site.pass(9)["remarks"].to_string().contains("is it mounted?"));
    assert_eq!(site.changes().len(), 0);

    fs::remove_dir_all(site.path("in")).unwrap();
    site.write(&format!("new/{}.csv", date(7)), export(7).csv());
    let ran = site.run(&format!("run --now {}T12:00 --format json", date(7)));
    assert_eq!((ran.code, loads(&ran.json())), (0, whole(7..8)));
}

#[test]
fn a_list_that_cannot_be_one_says_why() {
    assert_fails(&Site::new(&feed(&[])).run("run"), "empty list");
    assert_fails(&Site::new(&feed(&["in/{date}.csv", "postgres://localhost/db"])).run("run"), "can be no era");
    assert_fails(&Site::new(&feed(&["in/{day}.csv", HOURLY])).run("run"), "{day} is not known");
    assert_fails(&Site::new(&feed(&["in/{date:%Y-%W}.csv"])).run("run"), "%V");
}

#[test]
fn check_takes_date_and_instance_from_the_pattern_that_matches() {
    let site = Site::new(&feed(&["old/{instance}_{date:%d%m%Y}.csv", "new/{instance}/day={date}/hour=*/*.csv"]));
    site.write("old/expo_05012026.csv", export(0).csv());
    site.write("elsewhere/fair_06012026.csv", export(1).csv());
    (2..4).for_each(|day| deliver_hours(&site, "new/expo", day, 0..24));
    for (file, instance, day) in [
        ("old/expo_05012026.csv", "expo", 0),
        ("elsewhere/fair_06012026.csv", "fair", 1),
        ("new/expo/day=2026-01-07/", "expo", 2),
    ] {
        let report = site.json(&format!("check feed {file}"));
        assert_eq!(
            [&report["instance"], &report["date"], &report["rows"]],
            [&json!(instance), &json!(date(day)), &json!(ROWS)]
        );
    }
    assert_fails(&site.run("check feed new/expo"), "holds the files of 2 loads");
}

#[test]
fn partitions_are_the_parts_of_one_load_for_every_command() {
    type Name = fn(u32) -> String;
    let layouts: [(&str, &str, Name); 7] = [
        ("day={date}/hour=*/*.csv", "day=2026-01-05", |at| format!("hour={at:02}/{}.csv", uuid(at))),
        ("day={date}/hour=*/*.csv", "day=2026-01-05", |at| format!("hour={}/{}.csv", at / 2, uuid(at))),
        ("dt={date}/*.csv", "dt=2026-01-05", |at| format!("{}.csv", ["v7Kq", "copy_x9", "a(b)", "x"][at as usize])),
        ("{date}/*.csv", "2026-01-05", |at| format!("k3v9{at}x7Qp.csv")),
        ("{date}/*/*.csv", "2026-01-05", |at| format!("{}/{}.csv", ["east", "west"][at as usize % 2], uuid(at))),
        ("d={date}/**/*", "d=2026-01-05", |at| {
            format!("status={}/hour={at}/{}", ["final", "open"][at as usize % 2], uuid(at))
        }),
        ("year={date:%Y}/month={date:%m}/day={date:%d}/hour=*/*.csv", "year=2026/month=01/day=05", |at| {
            format!("hour={at}/events_v2_{}.csv", uuid(at))
        }),
    ];
    for (pattern, folder, name) in layouts {
        let site = Site::new(&feed(&[&format!("in/{pattern}")]));
        (0..4).for_each(|at| site.write(&format!("in/{folder}/{}", name(at)), piece(0, at, 4)));
        for beside in ["_SUCCESS", "._SUCCESS.crc", "_temporary/0/left-over.csv"] {
            site.write(&format!("in/{folder}/{beside}"), "id\n1\n");
        }
        let pass = site.pass(3);
        assert_eq!((loads(&pass), &pass["remarks"]), (whole(0..1), &json!([])), "{pattern}");
        assert_eq!(loads(&site.json("scan in")), whole(0..1), "{pattern}");
        assert_eq!(site.json(&format!("profile in/{folder}"))["rows"], ROWS, "{pattern}");
        let checked = site.json(&format!("check feed in/{folder}"));
        assert_eq!((text(&checked["date"]), &checked["rows"]), ("2026-01-05", &json!(ROWS)), "{pattern}");
    }
}

#[test]
fn a_second_version_is_no_part() {
    for (pattern, names, rows) in [
        ("{date}/*.csv", &["2026-01-05/orders.csv", "2026-01-05/orders_v2.csv"][..], 10),
        ("{date}/*.csv", &["2026-01-05/orders.csv", "2026-01-05/final.csv"], 10),
        ("{date}/*.csv", &["2026-01-05/orders.csv", "2026-01-05/orders_new.csv"], 10),
        ("day={date}/*.csv", &["day=2026-01-05/orders.csv", "day=2026-01-05/orders (1).csv"], 10),
        ("day={date}/*.csv", &["day=2026-01-05/orders.csv", "day=2026-01-05/final.csv"], 10),
        ("*/{date}.csv", &["inbox/2026-01-05.csv", "sent/2026-01-05.csv"], 10),
        ("{date}/*/*.csv", &["2026-01-05/out/a.csv", "2026-01-05/backup/a.csv"], 10),
        ("{date}/*/*.csv", &["2026-01-05/00/a.csv", "2026-01-05/01/b.csv", "2026-01-05/01/b_v2.csv"], 20),
    ] {
        let site = Site::new(&feed(&[&format!("in/{pattern}")]));
        (0..).zip(names).for_each(|(seed, name)| site.write(&format!("in/{name}"), Export::sized(seed, 10).csv()));
        let pass = site.pass(3);
        assert_eq!(loads(&pass), [format!("2026-01-05 {rows}")], "{names:?}");
        assert!(pass["remarks"].to_string().contains("the newest"), "{names:?}");
    }
}

#[test]
fn a_day_that_is_still_arriving_waits_and_one_that_stays_short_is_judged() {
    let site = Site::approved(FEED, 8, export);
    site.write("semdrift.toml", feed(&["in/{date}.csv", HOURLY]) + "due = \"0 6 * * *\"\n");
    for day in 8..10 {
        deliver_hours(&site, "in", day, 0..11);
        let pass = site.pass(day);
        assert!(loads(&pass).is_empty() && pass["remarks"].to_string().contains("still arriving"), "{pass}");
        deliver_hours(&site, "in", day, 11..23);
        assert_eq!(site.json(&format!("run --now {}T00:10", date(day + 1)))["loads"], json!([]));
        deliver_hours(&site, "in", day, 23..24);
        assert_eq!(loads(&site.json(&format!("run --now {}T00:25", date(day + 1)))), whole(day..day + 1));
    }
    assert_eq!((site.changes().len(), site.mails("alert").len()), (0, 0));
    deliver_hours(&site, "in", 10, 0..6);
    assert_eq!(loads(&site.json(&format!("run --now {}T04:00", date(11)))), [format!("{} 60 volume", date(10))]);
}

#[test]
fn files_that_trickle_into_a_days_folder_are_waited_for() {
    let site = Site::new(&feed(&["in/dt={date}/*.csv"]));
    for (day, at) in (0..3).flat_map(|day| (0..4).map(move |at| (day, at))).take(10) {
        let name = format!("in/dt={}/{}.csv", date(day), uuid(day * 4 + at));
        site.write_at(&name, piece(day, at, 4), instant(&format!("{}T{}:30", date(day), 10 + at)));
    }
    assert_eq!(loads(&site.pass(2)), whole(0..2));
    assert_eq!(loads(&site.json(&format!("run --now {}T14:00", date(2)))), [format!("{} 120", date(2))]);
}

#[test]
fn init_and_scan_recognise_weeks_and_months() {
    for (names, pattern, dates) in [
        (["2025-07", "2025-08"], "{date:%Y-%m}", ["2025-07-01", "2025-08-01"]),
        (["r_202512", "r_202601"], "r_{date:%Y%m}", ["2025-12-01", "2026-01-01"]),
        (["2025_07_sales", "2025_08_sales"], "{date:%Y_%m}_sales", ["2025-07-01", "2025-08-01"]),
        (["r_2025-W52", "r_2026-W01"], "r_{date:%G-W%V}", ["2025-12-22", "2025-12-29"]),
        (["2025W27", "2025W28"], "{date:%GW%V}", ["2025-06-30", "2025-07-07"]),
        (["2024/r_2024-12", "2025/r_2025-01"], "*/r_{date:%Y-%m}", ["2024-12-01", "2025-01-01"]),
        (
            ["year=2025/month=9/a", "year=2025/month=10/b"],
            "year={date:%Y}/month={date:%-m}/*",
            ["2025-09-01", "2025-10-01"],
        ),
    ] {
        let site = Site::new("");
        (0..).zip(names).for_each(|(day, name)| site.write(&format!("in/{name}.csv"), export(day).csv()));
        let expected = dates.map(|date| format!("{date} {ROWS}"));
        assert_eq!(loads(&site.json("scan in")), expected);
        assert_eq!(site.json("init in --feed feed --vendor acme")["path"], format!("in/{pattern}.csv"));
        assert!(site.read("semdrift.toml").contains("# due = \"59 23 "));
        assert_eq!(loads(&site.pass(0)), expected);
    }
    for names in [["batch_200111", "batch_200112", "batch_200113"], ["7e41f04c15", "202507f0c9", "b6604d5e63"]] {
        let site = Site::new("");
        (0..).zip(names).for_each(|(day, name)| site.write(&format!("in/{name}.csv"), export(day).csv()));
        assert_eq!(site.json("init in --feed feed --vendor acme")["path"], "in/*.csv");
    }
}

#[test]
fn init_proposes_a_list_where_one_era_follows_another() {
    let site = Site::new("");
    (0..3).for_each(|day| site.write(&format!("in/orders_{}.csv", date(day)), export(day).csv()));
    (3..6).for_each(|day| site.deliver(day, &export(day)));
    (5..8).for_each(|day| deliver_hours(&site, "in", day, 0..24));
    // Another export, which runs beside them.
    (1..7).for_each(|day| site.write(&format!("in/refunds/r_{}.json", date(day)), "{\"id\": 1}"));
    let added = site.json("init in --feed feed --vendor acme");
    assert_eq!(
        (&added["path"], &added["loads"]),
        (&json!(["in/orders_{date}.csv", "in/{date}.csv", HOURLY]), &json!(8))
    );
    assert_eq!(loads(&site.pass(7)), whole(0..8));
    assert_eq!(loads(&site.json("scan in")), whole(0..8));
}

#[test]
fn init_keeps_instances_through_eras_and_leaves_control_files_out() {
    let site = Site::new("");
    for (instance, day) in ["a", "b"].into_iter().flat_map(|instance| [(instance, 0), (instance, 1)]) {
        site.write(&format!("in/{instance}/{}.csv", date(day)), export(day).csv());
        site.write(&format!("in/{instance}/{}.ctl", date(day)), "240");
        deliver_hours(&site, &format!("in/{instance}"), day + 2, 0..24);
    }
    let added = site.json("init in --feed feed --vendor acme");
    assert_eq!(added["path"], json!(["in/{instance}/{date}.csv", "in/{instance}/day={date}/hour=*/*.csv"]));
    assert_eq!(added["loads"], 8);
}

/// The first morning, from `from` on, on which a pass finds a load late, and that load's date.
fn first_late(site: &Site, from: &str) -> (String, String) {
    let days = from.parse::<NaiveDate>().unwrap().iter_days().take(70);
    let late = |day: NaiveDate| {
        let pass = site.json(&format!("run --now {day}T12:00"));
        let load = items(&pass["loads"]).iter().find(|load| alarms(load) == ["late"])?;
        Some((day.to_string(), text(&load["date"]).to_owned()))
    };
    days.into_iter().find_map(late).unwrap()
}

#[test]
fn a_month_is_late_when_its_file_usually_comes() {
    for (due, lag, from, expected) in [
        ("due = \"0 6 3 * *\"\n", 1, "2025-07-30", "2025-08-03"),
        ("due = \"0 6 3 * *\"\n", 0, "2025-06-30", "2025-07-03"),
        ("", 1, "2025-08-01", "2025-09-02"),
    ] {
        let site = Site::new(&(feed(&["in/{date:%Y-%m}.csv"]) + due));
        for month in 1..=6 {
            let came = instant(&format!("2025-{:02}-03T05:00", month + lag));
            site.write_at(&format!("in/2025-{month:02}.csv"), export(month).csv(), came);
        }
        assert_eq!(loads(&site.json(&format!("run --now 2025-{:02}-04", 6 + lag))).len(), 6);
        assert_eq!(first_late(&site, from), (expected.to_owned(), "2025-07-01".to_owned()), "{due} {lag}");
    }
}

#[test]
fn a_week_is_late_when_its_file_usually_comes() {
    // On the Tuesday after, on the Sunday night before a due Monday, and copied in long after.
    for (weekday, days_later, expected) in [(2, 8, "2026-01-13"), (1, 6, "2026-01-12"), (1, 300, "2026-01-12")] {
        let site = Site::new(&(feed(&["in/{date:%Y-W%V}.csv"]) + &format!("due = \"0 6 * * {weekday}\"\n")));
        for week in 0..5 {
            let monday = NaiveDate::from_ymd_opt(2025, 12, 1).unwrap() + TimeDelta::weeks(week.into());
            let came = instant(&format!("{}T05:00", monday + TimeDelta::days(days_later)));
            site.write_at(&format!("in/{}.csv", monday.format("%G-W%V")), export(week).csv(), came);
        }
        assert_eq!(first_late(&site, "2026-01-06"), (expected.to_owned(), "2026-01-05".to_owned()), "{days_later}");
    }
}
