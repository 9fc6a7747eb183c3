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
fn a_dismissed_shutdown_is_told_again_after_a_week_and_does_not_stop_again() {
    let is_open = |day: &u32| !(21..31).contains(day);
    let exports: [&dyn Fn(u32) -> Export; 3] =
        [&|day| events_of((day..=day).filter(is_open)), &|day| events_of((0..=day).filter(is_open)), &|day| {
            events_of((day.saturating_sub(13)..=day).filter(is_open))
        }];
    for export in exports {
        let site = Site::approved(FEED, 21, export);
        let mut told = Vec::new();
        for day in 21..32 {
            let report = site.check(day, &export(day));
            for finding in items(&report["findings"]).iter().filter(|finding| finding["severity"] != "info") {
                told.push((day, text(&finding["kind"]).to_owned(), finding["severity"] == "stop"));
                site.run(&format!("changes dismiss {} --by ops --now {}T13:00", finding["change"], date(day)));
            }
        }
        // An outage that was taken for a holiday still has to come up again.
        assert_eq!(told.iter().map(|told| told.0).collect::<Vec<_>>(), [21, 28], "{told:?}");
        assert!(!told[1].2, "{told:?}");
    }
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
    for (document, rows) in [
        (json!({"lines": [{"sku": "a"}, {"sku": "b"}], "order_no": 7}), 1),
        (json!({"orders": []}), 0),
        (json!({"invoice": "A1", "item_count": 2, "lines": [{"q": 1}, {"q": 2}]}), 1),
        (json!({"sku": "a", "price": 3, "tags": []}), 1),
        (json!({"count": 2, "orders": [{"q": 1}, {"q": 2}], "status": "ok"}), 2),
        (json!({"batch_number": 2, "items": [{"q": 1}, {"q": 2}]}), 2),
    ] {
        site.write("line.json", document.to_string());
        assert_eq!(site.json("profile line.json")["rows"], rows, "{document}");
    }
}

#[test]
fn records_under_a_common_name_win_over_any_other_array() {
    let site = Site::new("");
    let (records, others) = (json!([{"a": 1}, {"a": 2}, {"a": 3}]), vec![json!({"rel": "self"}); 9000]);
    let texts = [
        json!({"data": {"items": records}}).to_string(),
        format!("{:#}", json!({"alerts": [], "data": {"results": records}})),
        format!("{:#}", json!({"alerts": [{"rel": "self"}], "data": {"results": records}})),
        format!("{:#}", json!({"included": others, "results": records})),
        format!("{:#}", json!({"orders": records, "rows": 3})),
    ];
    for (at, text) in texts.into_iter().enumerate() {
        site.write("load.json", text);
        let profile = site.json("profile load.json");
        assert_eq!((&profile["rows"], &profile["columns"][0]["name"]), (&json!(3), &json!("a")), "{at}");
    }
}

#[test]
fn a_timetable_may_come_round_every_week_and_may_not_get_stuck() {
    let of_weekday = |day: u32| {
        Export::of("route,seats,fare", day % 7, 80, |random, at| {
            vec![
                format!("R{at:03}"),
                random.random_range(20..90).to_string(),
                format!("{:.2}", random.random_range(50.0..200.0)),
            ]
        })
    };
    for (is_dated, stuck) in [(false, "resent"), (true, "stale")] {
        let file = |day: u32, like: u32| {
            if is_dated { of_weekday(like).with("valid_on", &date(day)) } else { of_weekday(like) }
        };
        let site = Site::approved(FEED, 21, |day| file(day, day));
        (21..28).for_each(|day| assert_eq!(alarms(&site.check(day, &file(day, day))), [""; 0]));
        assert_eq!(alarms(&site.dry_run(28, &file(28, 27))), [stuck]);
    }
}

#[test]
fn a_snapshot_with_more_days_than_a_profile_counts_is_no_window() {
    let since_2023 = |day: u32| {
        let first = chrono::NaiveDate::from_ymd_opt(2023, 1, 5).unwrap();
        Export::of("id,on,kind", 0, 2 * (1097 + day as usize), |random, at| {
            vec![format!("E{at:05}"), (first + chrono::Days::new(at as u64 / 2)).to_string(), pick(random, "FULL DAY")]
        })
    };
    let learned = baseline(&Site::approved(FEED, 8, since_2023));
    assert_eq!((text(&learned["mode"]), text(&learned["event_time"])), ("snapshot", "on"));
}

#[test]
fn a_constant_that_later_loads_have_kept_is_no_batch_id() {
    let coded = |day: u32, code: &str| events(day).with("tariff", code);
    let site = Site::approved(FEED, 1, |day| coded(day, "T20"));
    assert_eq!(alarms(&site.dry_run(1, &coded(1, "Z0"))), ["category_recoded tariff"]);
    (1..4).for_each(|day| assert_eq!(alarms(&site.check(day, &coded(day, "T20"))), [""; 0]));
    assert_eq!(alarms(&site.dry_run(4, &coded(4, "T21"))), ["category_recoded tariff"]);
}

#[test]
fn a_kind_that_is_switched_off_does_not_hide_a_short_file() {
    let config =
        format!("{FEED}severity = {{ row_cap = \"off\", window_changed = \"off\", period_missing = \"off\" }}\n");
    let site = Site::approved(&config, 14, |day| Export::sized(day, 700 + day as usize * 37 % 50));
    assert_eq!(alarms(&site.dry_run(14, &Export::sized(14, 250))), ["volume"]);
    let site = Site::approved(&config, 14, last_ten_days);
    for gone in [5..11, 7..13] {
        let is_gone = |row: &Vec<String>| gone.clone().any(|day| row[1].starts_with(&date(day)));
        let short = last_ten_days(14).edit_rows(|rows| rows.retain(|row| !is_gone(row)));
        assert_eq!(alarms(&site.dry_run(14, &short)), ["volume"]);
    }
}

#[test]
fn a_purge_takes_the_days_out_of_a_missing_period() {
    let site = Site::approved(FEED, 14, last_ten_days);
    let holed = last_ten_days(14).edit_rows(|rows| rows.retain(|row| !row[1].starts_with(&date(9))));
    assert_eq!(site.check(14, &holed)["findings"][0]["from"], date(9));
    site.write("semdrift.toml", format!("{FEED}columns.at.personal = true\n"));
    site.pass(14);
    let shown = site.json("changes show 1");
    assert!(shown.to_string().contains("period_missing") && !shown.to_string().contains(&date(9)), "{shown}");
}

#[test]
fn the_first_holiday_of_a_business_that_shuts_at_weekends_only_warns() {
    let so_far = |day: u32| events_of((0..=day).filter(|&day| day % 7 < 5 && day != 21));
    let report = Site::approved(FEED, 21, so_far).check(21, &so_far(21));
    assert_eq!((alarms(&report).concat().as_str(), text(&report["verdict"])), ("stale", "warn"));
}

#[test]
fn lines_that_are_numbered_anew_each_month_are_other_rows() {
    let numbered = |day: u32| month_so_far(day).edit("id", |row, _| format!("L{row:05}"));
    let site = Site::approved(&format!("{FEED}mode = \"period_to_date\"\n"), 27, numbered);
    (27..30).for_each(|day| assert_eq!(alarms(&site.check(day, &numbered(day))), [""; 0]));
}
