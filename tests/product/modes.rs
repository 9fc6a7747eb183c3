//! Each kind of export is recognised, judged by what is new in it, and counted once.

use rand::RngExt;
use serde_json::{Value, json};

use crate::{
    export::{Export, pick},
    site::{FEED, Site, alarms, date, items, text},
};

/// The rows that happen on a day.
fn events(day: u32) -> Export {
    Export::of("id,at,kind,amount", day, 60 + day as usize * 7 % 9, |random, at| {
        let time = format!("{} {:02}:{:02}:{:02}", date(day), 7 + at / 5, random.random_range(0..60), at % 60);
        vec![
            format!("E{day:03}{at:03}"),
            time,
            pick(random, "FULL FULL DAY COMP"),
            pick(random, "495.00 195.00 95.00 49.99"),
        ]
    })
}

fn events_of(days: impl IntoIterator<Item = u32>) -> Export {
    events(0).edit_rows(|rows| *rows = days.into_iter().flat_map(|day| events(day).rows).collect())
}

/// The feed is older than its first load, so its window is full from the start.
fn last_ten_days(day: u32) -> Export {
    events_of(day + 1..=day + 10).edit("at", |_, cell| {
        (cell[..10].parse::<chrono::NaiveDate>().unwrap() - chrono::Days::new(10)).to_string() + &cell[10..]
    })
}

fn month_so_far(day: u32) -> Export {
    events_of((0..=day).filter(|&other| date(other)[..7] == date(day)[..7]))
}

/// One row for each shop and department, with a running total.
fn departments(day: u32) -> Export {
    Export::of("shop,department,area,visits", day, 90, |_, at| {
        let visits = 4000 + at * 97 + day as usize * (2 + at % 5);
        vec![
            format!("S{}", at / 3),
            ["food", "toys", "home"][at % 3].to_owned(),
            format!("{}.5", 80 + at * 37 % 400),
            visits.to_string(),
        ]
    })
}

fn baseline(site: &Site) -> Value {
    site.json("baseline show feed")["baselines"][0].clone()
}

fn is_news(report: &Value) -> bool {
    items(&report["findings"]).iter().any(|finding| finding["new"] == true && finding["severity"] != "info")
}

#[test]
fn the_mode_is_inferred_with_a_key_of_one_column_of_several_or_none() {
    type OfDay = fn(u32) -> Export;
    let exports: [(&str, OfDay); 4] = [
        ("incremental", events),
        ("snapshot", |day| events_of(0..=day)),
        ("rolling", last_ten_days),
        ("period_to_date", month_so_far),
    ];
    for (mode, export) in exports {
        for (key, without) in [(json!(["id"]), "amount"), (json!([]), "id")] {
            let day_only = |day| {
                export(day).without(without).edit("at", |_, cell| {
                    cell[..if without == "id" { 13 } else { 19 }].to_owned() + if without == "id" { ":00" } else { "" }
                })
            };
            let learned = baseline(&Site::approved(FEED, 31, day_only));
            assert_eq!((text(&learned["mode"]), &learned["key"], &learned["loads"]), (mode, &key, &json!(31)));
        }
    }
    let site = Site::approved(FEED, 8, departments);
    assert_eq!((text(&baseline(&site)["mode"]), &baseline(&site)["key"]), ("register", &json!(["shop", "department"])));
    let restated =
        departments(8).edit("area", |row, cell| format!("{}", cell.parse::<f64>().unwrap() + (row % 9) as f64));
    assert_eq!(alarms(&site.dry_run(8, &restated)), ["history_restated area"]);
}

#[test]
fn the_mode_and_the_event_time_can_be_configured() {
    let site = Site::approved(&format!("{FEED}mode = \"period_to_date\"\nevent_time = \"at\"\n"), 10, month_so_far);
    assert!(site.run("baseline show feed").out.contains("period_to_date, by at"));
}

#[test]
fn a_month_starts_again_without_a_finding_and_a_cut_is_no_new_month() {
    let site = Site::approved(FEED, 31, month_so_far);
    (31..60).for_each(|day| site.deliver(day, &month_so_far(day)));
    assert!(items(&site.pass(59)["loads"]).iter().all(|load| alarms(load).is_empty()));
    assert_eq!(alarms(&site.dry_run(60, &events(60))), ["period_missing"]);
}

#[test]
fn a_rolling_files_rows_count_once() {
    let site = Site::approved(FEED, 10, last_ten_days);
    (10..20).for_each(|day| site.deliver(day, &last_ten_days(day)));
    site.pass(19);
    assert_eq!(site.json("scorecard --quarter 2026Q1")["vendors"][0]["rows"], events_of(1..=29).rows.len());
}

#[test]
fn a_window_that_stands_still_and_then_shrinks_is_said_once_each() {
    let site = Site::approved(FEED, 14, last_ten_days);
    let up_to =
        |day: u32, last: u32| last_ten_days(day).edit_rows(|rows| rows.retain(|row| row[1][..10] <= *date(last)));
    let from =
        |day: u32, first: u32| last_ten_days(day).edit_rows(|rows| rows.retain(|row| row[1][..10] >= *date(first)));
    for day in 14..24 {
        let (file, expected) = match day {
            14..17 => (up_to(day, 13), vec!["stale"]),
            17..20 => (last_ten_days(day), vec![]),
            _ => (from(day, day - 6), vec!["window_changed"]),
        };
        let report = site.check(day, &file);
        assert_eq!(
            (alarms(&report), is_news(&report)),
            (expected.into_iter().map(String::from).collect(), [14, 20].contains(&day)),
            "{report}"
        );
    }
    site.run("changes accept 2 --by ops");
    (24..34).for_each(|day| assert_eq!(alarms(&site.check(day, &from(day, day - 6))), [""; 0]));
}

#[test]
fn a_cap_warns_stops_on_a_repeat_and_follows_the_severity_of_volume() {
    let full = |day| Export::sized(day, 700 + day as usize * 37 % 50);
    let capped = |day| full(day).edit_rows(|rows| rows.truncate(500));
    let site = Site::approved(FEED, 14, full);
    let verdicts = [14, 15]
        .map(|day| site.check(day, &capped(day)))
        .map(|report| (alarms(&report).concat(), text(&report["verdict"]).to_owned()));
    assert_eq!(
        verdicts,
        [("row_cap", "warn"), ("row_cap", "stop")].map(|(kind, verdict)| (kind.to_owned(), verdict.to_owned()))
    );
    assert_eq!(site.changes().len(), 1);
    site.write("semdrift.toml", format!("{FEED}severity = {{ volume = \"info\" }}\n"));
    assert_eq!(site.dry_run(16, &capped(16))["verdict"], "pass");
}

#[test]
fn a_show_knows_the_stages_of_its_model_and_the_changes_accepted_before_it() {
    let config = "[feeds.feed]\nvendor = \"acme\"\npath = \"in/{instance}/{date}.csv\"\n\
        instances.b = { like = \"a\" }\ninstances.c = { like = \"a\" }\n";
    let site = Site::new(config);
    let day_of_show = |show: u32, age: u32| {
        let stage = (age / 6) as usize;
        events(show * 20 + age)
            .with("tier", ["EARLY", "STANDARD", "LATE"][stage])
            .with("promo", "")
            .edit("promo", |row, _| {
                if row % 3 == 0 { format!("{}{show}", ["LAUNCH", "FRIEND", "LAST"][stage]) } else { String::new() }
            })
            .edit("amount", |row, _| [[400, 200, 80], [500, 250, 100], [625, 315, 125]][stage][row % 3].to_string())
    };
    let mut news = Vec::new();
    for (show, name) in (0..).zip(["a", "b", "c"]) {
        for age in 0..18 {
            let (day, mut file) = (show * 20 + age, day_of_show(show, 0));
            file.rows = (0..=age).flat_map(|age| day_of_show(show, age).rows).collect();
            let path = format!("in/{name}/{}.csv", date(day));
            site.write(&path, if day >= 30 { file.recode("kind", "COMP", "CX").with("zone", "x") } else { file }.csv());
            let report = site.json(&format!("check feed {path} --now {}T12:00", date(day)));
            for finding in items(&report["findings"])
                .iter()
                .filter(|finding| finding["severity"] != "info" || finding["kind"] == "column_added")
            {
                news.push(format!("{day} {}", text(&finding["kind"])));
                site.run(&format!("changes accept {} --by ops --now {}T13:00", finding["change"], date(day)));
            }
        }
        if show == 0 {
            assert_eq!(site.run("baseline approve feed --by ops").code, 0);
        }
    }
    assert_eq!(news, ["30 category_recoded", "30 column_added"]);
}

#[test]
fn a_batch_id_gives_a_scan_no_finding_and_old_rows_under_a_new_one_stop() {
    let site = Site::new(FEED);
    for day in 0..12 {
        site.deliver(
            day,
            &events(if day == 10 { 9 } else { day }).with("run", &format!("r{:x}", 1000 + day * 7919 % 251)),
        );
    }
    let said: Vec<Vec<String>> = items(&site.json("scan in")["loads"]).iter().map(alarms).collect();
    assert_eq!(said.concat(), ["stale"]);
    assert_eq!(said[10], ["stale"]);
}

#[test]
fn five_hundred_alike_columns_are_as_quiet_as_five() {
    let header = (0..500).map(|column| format!("q{column}")).collect::<Vec<_>>().join(",");
    let survey = |day| {
        Export::of(&header, day, 40 + day as usize % 7, |random, _| {
            (0..500)
                .map(|column| pick(random, ["yes no maybe", "yes yes no maybe", "yes no no maybe"][column % 3]))
                .collect()
        })
    };
    let site = Site::approved(FEED, 8, survey);
    (8..24).for_each(|day| site.deliver(day, &survey(day)));
    let pass = site.pass(23);
    assert_eq!(items(&pass["loads"]).len(), 16);
    assert_eq!(items(&pass["loads"]).iter().flat_map(alarms).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn records_are_found_under_a_key_of_the_vendors_own() {
    let site = Site::new("");
    let stations: Vec<Value> = (0..30).map(|at| json!({"site": at, "prices": {"diesel": 140 + at}})).collect();
    let document = json!({"errors": [], "links": [{"rel": "self"}], "stations": stations, "updated": "today"});
    for (name, text) in [("line.json", document.to_string()), ("pretty.json", format!("{document:#}"))] {
        site.write(name, text);
        let profile = site.json(&format!("profile {name}"));
        assert_eq!(items(&profile["columns"]).len(), 2, "{profile}");
        assert_eq!(profile["rows"], 30);
    }
    for (document, rows) in
        [(json!({"lines": [{"sku": "a"}, {"sku": "b"}], "order_no": 7}), 1), (json!({"orders": []}), 0)]
    {
        site.write("line.json", document.to_string());
        assert_eq!(site.json("profile line.json")["rows"], rows, "{document}");
    }
}
