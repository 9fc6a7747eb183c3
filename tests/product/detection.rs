//! Each kind of change is caught and named, as one finding.

use rand::RngExt;
use serde_json::{Value, json};

use crate::{
    export::{Export, bell, pick},
    site::{FEED, Site, alarms, date, items, text},
    snapshot::Snapshot,
};

fn assert_factor(report: &Value, column: &str, factor: f64, tolerance: f64) {
    assert_eq!(alarms(report), [format!("scale_changed {column}")], "{report}");
    let found = report["findings"][0]["factor"].as_f64().unwrap();
    assert!((found / factor - 1.0).abs() < tolerance, "{found} for {factor}");
}

#[test]
fn a_registration_export_is_quiet_until_comp_becomes_cx() {
    let _snapshot = Snapshot::start();
    let site = Site::approved(FEED, 28, Export::registrations);
    (28..68).for_each(|day| site.deliver(day, &Export::registrations(day)));
    let ordinary = site.pass(67);
    assert_eq!(items(&ordinary["loads"]).iter().filter(|load| load["verdict"] == "pass").count(), 40, "{ordinary}");

    let recoded = |day| Export::registrations(day).recode("reg_type", "COMP", "CX");
    let first = site.check(68, &recoded(68));
    assert_eq!((&first["verdict"], &first["shape_hash"]), (&json!("stop"), &ordinary["loads"][0]["shape_hash"]));
    let [finding] = items(&first["findings"]) else { panic!("{first}") };
    assert_eq!([&finding["kind"], &finding["from"], &finding["to"]], ["category_recoded", "COMP", "CX"]);
    for day in 69..74 {
        let again = site.check(day, &recoded(day));
        assert_eq!((text(&again["verdict"]), &again["findings"][0]["new"]), ("stop", &json!(false)));
    }
    assert_eq!((site.changes().len(), &site.changes()[0]["loads"], site.mails("alert").len()), (1, &json!(6), 1));
    assert_eq!(site.run(&format!("changes accept {} --by ops", finding["change"])).code, 0);
    assert_eq!(site.check(74, &recoded(74))["findings"], json!([]));
    let undone = site.dry_run(75, &Export::registrations(75));
    assert_eq!([&undone["findings"][0]["from"], &undone["findings"][0]["to"]], ["CX", "COMP"]);
}

#[test]
fn each_fault_is_one_named_finding() {
    let _snapshot = Snapshot::start();
    let site = Site::approved(FEED, 28, Export::registrations);
    let day = || Export::registrations(28);
    let shifted = |_, cell: &str| {
        (chrono::NaiveDateTime::parse_from_str(cell, "%F %T").unwrap() + chrono::TimeDelta::hours(5)).to_string()
    };
    let faults = [
        ("null_rate amount", day().set_every("amount", 25, "")),
        ("null_rate reg_type", day().set_every("reg_type", 2, "")),
        ("unparseable amount", day().set_every("amount", 20, "call us")),
        ("placeholder age", day().set_every("age", 20, "-999")),
        ("placeholder channel", day().set_every("channel", 8, "Unknown")),
        ("category_appeared reg_type", day().set_every("reg_type", 50, "VIP")),
        ("category_vanished channel", day().recode("channel", "desk", "web")),
        ("category_recoded reg_type", day().recode("reg_type", "DAY", "day")),
        (
            "categories_swapped channel",
            day().recode("channel", "web", "x").recode("channel", "desk", "web").recode("channel", "x", "desk"),
        ),
        ("columns_swapped reg_type", day().swap("reg_type", "channel")),
        ("format_changed created_at", day().edit("created_at", |_, cell| format!("02/02/2026{}", &cell[10..]))),
        ("format_changed amount", day().edit("amount", |_, cell| cell.replace('.', ","))),
        ("time_shifted created_at", day().edit("created_at", shifted)),
        ("text_truncated company", day().edit("company", |_, cell| cell.chars().take(17).collect())),
        ("type_changed age", day().edit("age", |_, cell| format!("{cell} years"))),
        ("type_changed zip", day().edit("zip", |_, cell| cell[1..].to_owned())),
        ("column_dropped promo", day().without("promo")),
        ("column_renamed reg_type", day().rename("reg_type", "category")),
        (
            "range_exceeded age",
            day().edit("age", |row, cell| if row % 20 == 0 { format!("{}", 5000 + row) } else { cell.to_owned() }),
        ),
        ("volume", day().edit_rows(|rows| rows.truncate(rows.len() / 2))),
        ("volume", day().edit_rows(Vec::clear)),
        ("duplicates", day().edit_rows(|rows| rows.extend(rows.clone()))),
        ("malformed_rows", day().edit_rows(|rows| rows[9].insert(2, "extra".to_owned()))),
        ("resent", Export::registrations(21).edit_rows(|rows| rows.reverse())),
    ];
    let wrong: Vec<_> = faults
        .iter()
        .map(|(expected, load)| (expected, alarms(&site.dry_run(28, load))))
        .filter(|(expected, found)| found != &[**expected])
        .collect();
    assert!(wrong.is_empty(), "{wrong:?}");
    for (factor, offset) in [(0.971, -0.3), (1.0 / 1.2, 0.0), (100.0, 0.0), (-1.0, 0.0)] {
        let report = site.dry_run(28, &day().rescale("amount", factor, offset));
        assert_factor(&report, "amount", factor, 0.005);
        assert_eq!(report["findings"][0]["offset"], offset);
    }
    let logged = site
        .dry_run(28, &day().swap("q1", "q2").rename("q1", "x").rename("q2", "q1").rename("x", "q2").with("extra", "x"));
    assert_eq!(
        items(&logged["findings"]).iter().map(|f| text(&f["kind"])).collect::<Vec<_>>(),
        ["column_added", "columns_reordered"]
    );
    assert_eq!((text(&logged["verdict"]), site.changes().len()), ("pass", 0));
}

#[test]
fn gross_to_net_is_named_for_every_kind_of_amount() {
    let _snapshot = Snapshot::start();
    type Amount = fn(&mut crate::export::Random) -> f64;
    let kinds: [(usize, f64, Amount); 4] = [
        (40, 0.971, |random| pick(random, "12.5 20 35 49.99 80").parse().unwrap()),
        (3000, 0.971, |random| {
            f64::from(random.random_range(1..15))
                + if random.random_bool(0.4) { 0.99 } else { random.random_range(0.0..1.0) }
        }),
        (3000, 1.0 / 1.2, |random| (6.0 + bell(random)).exp()),
        (80, 1.0 / 1.07, |random| (8.0 + 1.2 * bell(random)).exp().round()),
    ];
    for (rows, factor, amount) in kinds {
        let export = |day| Export::of("amount", day, rows, |random, _| vec![format!("{:.2}", amount(random))]);
        let site = Site::approved(FEED, 28, export);
        assert_eq!(alarms(&site.dry_run(28, &export(28))), [""; 0]);
        assert_factor(&site.dry_run(28, &export(28).rescale("amount", factor, 0.0)), "amount", factor, 0.01);
    }
}

#[test]
fn a_total_beside_its_parts_is_its_own_witness() {
    let _snapshot = Snapshot::start();
    let export = |day| {
        Export::of("net,tax,total", day, 60, |random, _| {
            let net = ((5.0 + bell(random)).exp() * 20.0).round() / 20.0;
            [net, net * 0.2, net * 1.2].map(|amount| format!("{amount:.2}")).into()
        })
    };
    let site = Site::approved(FEED, 10, export);
    assert_factor(&site.dry_run(10, &export(10).rescale("total", 0.971, 0.0)), "total", 0.971, 0.001);
    assert_eq!(
        alarms(&site.dry_run(
            10,
            &export(10).edit("total", |row, cell| format!("{:.2}", cell.parse::<f64>().unwrap() + (row % 7) as f64))
        )),
        ["relation_broken total"]
    );
}

#[test]
fn a_level_that_wanders_is_given_no_factor() {
    let _snapshot = Snapshot::start();
    let export = |day: u32| {
        let weather = 12.0 + 7.0 * (f64::from(day) / 9.0).sin() + 3.0 * (f64::from(day) * 1.7).sin();
        Export::of("temperature", day, 96, |random, _| vec![format!("{:.1}", weather + 2.0 * bell(random))])
    };
    let site = Site::approved(FEED, 28, export);
    (28..90).for_each(|day| site.deliver(day, &export(day)));
    assert_eq!(items(&site.pass(89)["loads"]).iter().flat_map(alarms).collect::<Vec<_>>(), [""; 0]);
    let fahrenheit = site.dry_run(90, &export(90).rescale("temperature", 1.8, 32.0));
    assert_eq!([&fahrenheit["findings"][0]["factor"], &fahrenheit["findings"][0]["offset"]], [1.8, 32.0]);
}

#[test]
fn a_number_that_thins_out_with_its_neighbours_was_not_recoded() {
    let _snapshot = Snapshot::start();
    let export = |day: u32, level: f64| {
        Export::of("minutes", day, 1500, |random, _| vec![format!("{}", (level + 12.0 * bell(random)).round() + 0.0)])
    };
    let site = Site::approved(FEED, 28, |day| export(day, 50.0));
    let recodes = |load: &Export| alarms(&site.dry_run(28, load)).contains(&"category_recoded minutes".to_owned());
    let stormy = export(28, 64.0).recode("minutes", "32", "33");
    assert!(!recodes(&stormy.edit("minutes", |row, cell| if row < 6 { "140" } else { cell }.to_owned())));
    assert!(recodes(&export(28, 50.0).recode("minutes", "32", "140")));
}

#[test]
fn a_busy_day_is_not_a_tax() {
    let _snapshot = Snapshot::start();
    let export = |day: u32, busy: f64| {
        Export::of("calls", day, 300, |random, _| vec![format!("{:.0}", busy * (200.0 + 40.0 * bell(random)))])
    };
    let site = Site::approved(FEED, 28, |day| export(day, 1.0));
    assert_eq!(alarms(&site.dry_run(28, &export(28, 1.25))), [""; 0]);
}

#[test]
fn a_file_that_stops_in_the_afternoon_shows_in_a_bare_time_of_day() {
    let _snapshot = Snapshot::start();
    let export = |day: u32| {
        let rows = [150, 260, 110, 320, 190][day as usize % 5];
        Export::of("time", day, rows, |random, at| {
            vec![format!("{}:{:02}:00", 10 + 12 * at / rows, random.random_range(0..60))]
        })
    };
    let site = Site::approved(FEED, 28, export);
    assert_eq!(alarms(&site.dry_run(28, &export(28))), [""; 0]);
    let cut = site.dry_run(28, &export(28).edit_rows(|rows| rows.truncate(160)));
    assert!(text(&cut["findings"][0]["message"]).contains("time stops at 15:59"), "{cut}");
}

#[test]
fn a_sorted_measure_shows_a_cut_file_and_a_sparse_one_does_not() {
    let _snapshot = Snapshot::start();
    let export = |day: u32, rows: usize| {
        Export::of("depth,reading", day, rows, |random, at| {
            let reading = if at % 25 == 0 { format!("{}.5", 10 + at / 25 % 2 * 80) } else { String::new() };
            vec![format!("{:.2}", 100.0 + (at as f64 + random.random_range(0.0..1.0)) * 100.0 / rows as f64), reading]
        })
    };
    let site = Site::approved(FEED, 28, |day| export(day, [90, 150, 100, 210, 120][day as usize % 5]));
    let quiet_day = export(28, 70).edit("reading", |_, cell| cell.replace("90.5", "12.5"));
    assert_eq!(alarms(&site.dry_run(28, &quiet_day)), [""; 0]);
    let cut = site.dry_run(28, &export(28, 140).edit_rows(|rows| rows.truncate(70)));
    assert!(text(&cut["findings"][0]["message"]).contains("depth stops at 149."), "{cut}");
}

#[test]
fn a_cumulative_export_is_judged_on_its_new_rows_too() {
    let _snapshot = Snapshot::start();
    let so_far = |day: u32| {
        Export::small(0).edit_rows(|rows| rows.extend((1..=day).flat_map(|day| Export::sized(day, 60).rows)))
    };
    let site = Site::approved(FEED, 20, so_far);
    assert_eq!(site.json("baseline show feed")["baselines"][0]["mode"], "snapshot");
    let with_new = |new: Export| so_far(19).edit_rows(|rows| rows.extend(new.rows));
    assert_eq!(alarms(&site.dry_run(20, &so_far(20))), [""; 0]);
    assert_eq!(
        alarms(&site.dry_run(20, &with_new(Export::sized(20, 60).recode("reg_type", "COMP", "CX")))),
        ["category_recoded reg_type"]
    );
    assert_factor(
        &site.dry_run(20, &with_new(Export::sized(20, 60).rescale("amount", 0.971, -0.3))),
        "amount",
        0.971,
        0.005,
    );
    assert_eq!(alarms(&site.dry_run(20, &so_far(20).edit_rows(|rows| rows.truncate(1090)))), ["volume"]);
    let restated = site.dry_run(20, &so_far(20).recode("reg_type", "COMP", "CX"));
    assert!(
        text(&restated["findings"][0]["message"]).contains("sampled rows whose id had COMP now have CX"),
        "{restated}"
    );
}

#[test]
fn nulls_are_judged_given_their_companions_and_their_segment() {
    let _snapshot = Snapshot::start();
    let flights = |day: u32, cancelled: f64| {
        Export::of("left,landed,gate", day, 800, |random, _| {
            let (is_cancelled, gate) = (random.random_bool(cancelled), pick(random, "A B C"));
            let mut minute = || if is_cancelled { String::new() } else { random.random_range(1..1400).to_string() };
            vec![minute(), minute(), gate]
        })
    };
    let site = Site::approved(FEED, 28, |day| flights(day, [0.004, 0.01, 0.03, 0.008, 0.07][day as usize % 5]));
    assert_eq!(alarms(&site.dry_run(28, &flights(28, 0.25))), [""; 0], "a storm");
    assert_eq!(alarms(&site.dry_run(28, &flights(28, 0.01).set_every("landed", 20, ""))), ["null_rate landed"]);

    let site = Site::approved(FEED, 14, Export::small);
    let mobile = Export::small(14)
        .edit_rows(|rows| rows.iter_mut().filter(|row| row[3] == "mobile").for_each(|row| row[2].clear()));
    assert_eq!(site.dry_run(14, &mobile)["findings"][0]["segment"], "channel = mobile");
}

#[test]
fn diff_and_scan_need_no_configuration() {
    let _snapshot = Snapshot::start();
    let site = Site::new("");
    for day in 0..12 {
        let load = Export::sized(day, 900);
        site.deliver(day, &if day >= 8 { load.recode("reg_type", "COMP", "CX") } else { load });
    }
    let diff = |old, new| site.run(&format!("diff in/{}.csv in/{}.csv --format json", date(old), date(new)));
    assert_eq!((diff(0, 1).code, &diff(0, 1).json()["findings"]), (0, &json!([])));
    assert_eq!((diff(7, 8).code, alarms(&diff(7, 8).json())), (1, vec!["category_recoded reg_type".to_owned()]));
    let timeline = site.json("scan in");
    let loud: Vec<_> = items(&timeline["loads"])
        .iter()
        .filter(|load| !alarms(load).is_empty())
        .map(|load| text(&load["date"]))
        .collect();
    assert_eq!(loud, [date(8)]);
    assert!(!site.path("semdrift.db").exists());
}

#[test]
fn amounts_that_fill_every_cent_and_a_flat_price_are_named_too() {
    let _snapshot = Snapshot::start();
    let export = |day| {
        Export::of("amount,fee", day, 2000, |random, _| {
            vec![format!("{:.2}", (2.3 + 0.6 * bell(random)).exp()), "99.00".to_owned()]
        })
    };
    let site = Site::approved(FEED, 21, export);
    for (column, factor) in [("amount", 1.0 / 1.2), ("amount", 100.0), ("fee", 1.0 / 1.2)] {
        assert_factor(&site.dry_run(21, &export(21).rescale(column, factor, 0.0)), column, factor, 0.03);
    }
}

#[test]
fn a_rescaled_witness_accuses_nobody_else() {
    let _snapshot = Snapshot::start();
    let export = |day| {
        Export::of("net,tax,total", day, 2000, |random, _| {
            let net = f64::from(random.random_range(1..400)) * 0.25;
            [net, net * 0.2, net * 1.2].map(|amount| format!("{amount:.2}")).into()
        })
    };
    let site = Site::approved(FEED, 10, export);
    let report = site.dry_run(10, &export(10).rescale("total", 1.0 / 1.2, 0.0));
    assert_factor(&report, "total", 1.0 / 1.2, 0.001);
    assert_eq!(report["findings"][0]["related"], json!([]));
}

#[test]
fn two_small_files_show_a_shift_in_time_only_where_there_is_one() {
    let _snapshot = Snapshot::start();
    let site = Site::new("");
    let write = |name: &str, day: u32, shift: u32| {
        let load = Export::of("at", day, 300, |random, _| {
            let hour =
                if random.random_bool(0.1) { random.random_range(0..24) } else { (13.0 + 1.5 * bell(random)) as u32 };
            vec![format!("{} {:02}:{:02}:00", date(day), (hour + shift) % 24, random.random_range(0..60))]
        });
        site.write(name, load.csv());
    };
    for day in 0..30 {
        write("old.csv", day, 0);
        for (shift, hours) in [(0, json!(null)), (5, json!(5.0))] {
            write("new.csv", day + 1, shift);
            assert_eq!(site.json("diff old.csv new.csv")["findings"][0]["hours"], hours, "day {day}");
        }
    }
}

#[test]
fn half_a_cumulative_export_does_not_end_a_change_in_its_new_rows() {
    let _snapshot = Snapshot::start();
    let so_far = |day: u32| {
        let of_day = |day| Export::sized(day, 60).recode("reg_type", "COMP", if day < 12 { "COMP" } else { "CX" }).rows;
        Export::small(0).edit_rows(|rows| rows.extend((1..=day).flat_map(of_day)))
    };
    let site = Site::approved(FEED, 12, so_far);
    site.check(12, &so_far(12));
    site.check(13, &so_far(13).edit_rows(|rows| rows.truncate(450)));
    let after = site.check(14, &so_far(14));
    site.check(15, &so_far(15).with("extra", "1"));
    site.check(16, &so_far(16).with("extra", "1"));
    assert_eq!(site.changes().last().unwrap()["rows"], so_far(16).rows.len(), "a snapshot's rows count once");
    assert_eq!(
        (alarms(&after), &after["findings"][0]["new"]),
        (vec!["category_recoded reg_type".to_owned()], &json!(false))
    );
}

#[test]
fn a_new_unit_that_reverses_an_order_is_no_swap() {
    let _snapshot = Snapshot::start();
    let export = |day| {
        Export::of("shares,likes", day, 60, |random, _| {
            let shares = (7.0 + 0.5 * bell(random)).exp();
            [shares, shares * random.random_range(2.0..6.0)].map(|count| format!("{count:.0}")).into()
        })
    };
    let site = Site::approved(FEED, 14, export);
    assert_factor(&site.dry_run(14, &export(14).rescale("shares", 100.0, 0.0)), "shares", 100.0, 0.001);
    assert_eq!(alarms(&site.dry_run(14, &export(14).swap("shares", "likes"))), ["columns_swapped shares"]);
}
