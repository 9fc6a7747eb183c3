//! Cells as ledgers, spreadsheets and other scripts spell them.

use rand::RngExt;
use serde_json::{Value, json};

use crate::{
    contracts::contracted,
    export::{Export, pick},
    site::{FEED, Site, alarms, date, items, text},
};

/// The profile of one column with these cells.
fn column(cells: &[impl AsRef<str>]) -> Value {
    let load = Export::of("id,cell", 0, cells.len(), |_, at| vec![format!("R{at}"), cells[at].as_ref().to_owned()]);
    Site::new("").pipe("profile - --format json", load.csv()).json()["columns"][1].clone()
}

fn range(cells: &[&str]) -> Value {
    let column = column(cells);
    json!([column["type"], column["min"], column["max"]])
}

fn diff(old: &Export, new: &Export) -> Value {
    let site = Site::new("");
    site.write("old", old.csv());
    site.write("new", new.csv());
    site.json("diff old new")
}

fn bookings(day: u32, rows: usize) -> Export {
    Export::of("ref,booked,at,city,qty,amount", day, rows, |random, at| {
        vec![
            format!("R{day:02}{at:05}"),
            date(day + random.random_range(0..20)),
            format!("{} {:02}:{:02}:00", date(day), random.random_range(6..20), random.random_range(0..60)),
            pick(random, "Zürich Besançon São_Paulo 서울 Oslo"),
            random.random_range(1..40).to_string(),
            format!("{:.2}", random.random_range(-300.0..900.0)),
        ]
    })
}

#[test]
fn debits_are_negative_however_they_are_marked() {
    for cells in [
        ["1234.50 CR", "20.25 DR"],
        ["1,234.50cr", "20.25dr"],
        ["Cr. 1234.50", "Dr. 20.25"],
        ["CR1234.50", "DR20.25"],
        ["1.234,50 € Cr.", "20,25 € Dr."],
        ["CR $1,234.50", "DR $20.25"],
        ["USD 1,234.50 CR", "20.25 DR USD"],
        ["1,234.50(Cr)", "20.25(Dr)"],
        ["1234.50", "20.25 Dr"],
    ] {
        assert_eq!(range(&cells), json!(["number", -20.25, 1234.5]), "{cells:?}");
    }
    assert_eq!(range(&["Cr 500", "Dr 4"]), json!(["integer", -4, 500]));
    assert_eq!(range(&["500DR", "4DR"]), json!(["integer", -500, -4]));
}

#[test]
fn codes_that_look_like_debits_stay_codes() {
    for cells in
        [["CR1001", "DR12"], ["CR-1001", "DR-12"], ["CR 1001", "CR 1002"], ["2DR", "4 Dr"], ["12 Oak Dr", "9 Elm Cr"]]
    {
        assert_eq!(range(&cells), json!(["string", null, null]), "{cells:?}");
    }
}

#[test]
fn the_mix_of_debits_is_no_format_and_their_arrival_is() {
    let marked = |load: Export| {
        load.edit("amount", |_, cell| cell.strip_prefix('-').map_or(format!("{cell} CR"), |size| format!("{size} DR")))
    };
    assert_eq!(alarms(&diff(&marked(bookings(0, 300)), &marked(bookings(1, 300)))), [""; 0]);
    assert_eq!(alarms(&diff(&bookings(0, 300), &marked(bookings(1, 300)))), ["format_changed amount"]);
}

#[test]
fn a_zone_name_is_an_offset_and_summer_time_is_no_change() {
    assert_eq!(
        range(&["2026-03-04 23:30:00 PST", "2026-03-04 08:00:00 JST"]),
        json!(["timestamp", "2026-03-03T23:00:00", "2026-03-05T07:30:00"])
    );
    let zoned = |day, zone: &str| bookings(day, 60).edit("at", |_, cell| format!("{cell} {zone}"));
    assert!(!alarms(&diff(&zoned(0, "GMT"), &zoned(1, "BST"))).iter().any(|alarm| alarm.contains("_changed")));
}

#[test]
fn errors_in_a_small_column_are_unparseable_and_no_new_type() {
    for error in ["#DIV/0!", "#VALUE!", "#NAME?", "#¡REF!", "######", "Err:502", "Infinity", "-inf", "-1.#IND", "∞"]
    {
        let found = column(&["1.5", error, "4", "NA"]);
        assert_eq!(
            [&found["type"], &found["unparseable"], &found["max"]],
            [&json!("number"), &json!(1), &json!(4)],
            "{error}"
        );
    }
    assert_eq!(range(&["2026-03-04", "#REF!"])[0], "date");
    assert_eq!(range(&["Nissan", "Infinity", "3"])[0], "string");
    let site = Site::approved(FEED, 8, |day| bookings(day, 20));
    for (name, error) in [("amount", "#DIV/0!"), ("qty", "Infinity"), ("booked", "#VALUE!")] {
        for nth in [20, 4, 1] {
            let load = bookings(8, 20).set_every(name, nth, error);
            for report in [diff(&bookings(7, 20), &load), site.dry_run(8, &load)] {
                assert_eq!(alarms(&report), [format!("unparseable {name}")], "one in {nth}: {report}");
            }
            assert_eq!(
                alarms(&diff(&load, &bookings(9, 20))).iter().find(|alarm| alarm.starts_with("type")),
                None,
                "one in {nth}"
            );
        }
    }
}

#[test]
fn errors_that_a_feed_always_has_are_quiet_past_the_cap_too() {
    let load = |day, rows| bookings(day, rows).set_every("amount", 10, "#DIV/0!");
    assert_eq!(alarms(&Site::approved(FEED, 8, |day| load(day, 20)).dry_run(8, &load(8, 20))), [""; 0]);
    let cells: Vec<String> =
        (0..12_000).map(|n| if n > 9000 && n % 9 == 0 { format!("#E{n}!") } else { n.to_string() }).collect();
    assert_eq!([&column(&cells)["type"], &column(&cells)["unparseable"]], [&json!("integer"), &json!(333)]);
}

#[test]
fn full_width_digits_are_digits_in_another_spelling() {
    assert_eq!(range(&["１２３", "－４", "＋５", "6"]), json!(["integer", -4, 123]));
    assert_eq!(range(&["￥１，２３４．５", "（２０．２５）"]), json!(["number", -20.25, 1234.5]));
    assert_eq!(range(&["１，５", "２，７５"]), json!(["number", 1.5, 2.75]));
    assert_eq!(range(&["２０２６／０３／０４　１０：３０"])[1], "2026-03-04T10:30:00");
    assert_eq!(range(&["０８７０", "ＡＢ１"])[0], "string");
    let wide = |cell: &str| cell.chars().filter_map(|c| char::from_u32(u32::from(c) + 0xfee0)).collect();
    for name in ["qty", "booked"] {
        let report = diff(&bookings(0, 300), &bookings(1, 300).edit(name, |_, cell| wide(cell)));
        assert_eq!(alarms(&report), [format!("format_changed {name}")]);
    }
}

#[test]
fn accents_are_one_code_whether_composed_or_not() {
    use unicode_normalization::UnicodeNormalization;

    let found = column(&["Zürich", "Zu\u{308}rich", "か\u{3099}", "が"]);
    assert_eq!(found["values"], json!([{"value": "Zürich", "count": 2}, {"value": "が", "count": 2}]));
    let apart = |load: Export| load.edit("city", |_, cell| cell.nfd().collect()).rename("city", "cite\u{301}");
    let old = bookings(0, 300).rename("city", "cité");
    assert_eq!(alarms(&diff(&old, &apart(bookings(1, 300)))), [""; 0]);
    let site = Site::approved(FEED, 3, |day| bookings(day, 300).rename("city", "cité"));
    assert_eq!(alarms(&site.dry_run(3, &apart(bookings(2, 300)))), ["resent"]);
}

#[test]
fn a_column_is_configured_in_either_spelling_of_its_accents() {
    let site = Site::new(&format!("{FEED}key = \"nume\u{301}ro\"\ncolumns.\"re\u{301}gime\".personal = true\n"));
    site.write("load.csv", "nume\u{301}ro,re\u{301}gime\n1,halal\n2,halal\n");
    assert_eq!(site.run("check feed load.csv --date 2026-01-05").code, 3);
    site.run("baseline approve feed --by ops");
    let baseline = &site.json("baseline show feed")["baselines"][0];
    assert_eq!((&baseline["key"], &baseline["columns"][1]["codes"]), (&json!(["numéro"]), &Value::Null));
}

#[test]
fn a_contracts_values_match_in_either_spelling_of_their_accents() {
    let contract = "apiVersion: v3.1.0\nkind: DataContract\nid: c\nversion: 1.0.0\nstatus: active
schema:
  - name: c
    properties:
      - {name: city, quality: [{metric: invalidValues, mustBe: 0, arguments: {validValues: [Zu\u{308}rich, Köln]}}]}
";
    let load = |cities: [&str; 2]| bookings(0, 20).edit("city", |row, _| cities[row % 2].to_owned());
    let broken = |cities| alarms(&contracted(contract).dry_run(0, &load(cities)));
    assert_eq!(broken(["Zürich", "Ko\u{308}ln"]), [""; 0]);
    assert_eq!(broken(["Zurich", "Köln"]), ["rule_violated city"]);
}

/// Dates and times as Excel counts them.
fn as_serials(load: Export, name: &str, nth: usize) -> Export {
    load.edit(name, |row, cell| {
        let time: chrono::NaiveDateTime = format!("{cell}T00:00:00").replace(' ', "T")[..19].parse().unwrap();
        let serial = time.and_utc().timestamp() as f64 / 86_400.0 + 25_569.0;
        if row % nth == 0 { serial.to_string() } else { cell.to_owned() }
    })
}

#[test]
fn excel_serials_are_a_format_that_is_named() {
    for (name, nth) in [("booked", 1), ("at", 1), ("booked", 3)] {
        let report = diff(&bookings(0, 90), &as_serials(bookings(1, 90), name, nth));
        assert_eq!(alarms(&report), [format!("format_changed {name}")]);
        assert!(text(&report["findings"][0]["message"]).contains("dates became Excel serial numbers"), "{report}");
    }
    let back = diff(&as_serials(bookings(0, 90), "booked", 1), &bookings(1, 90));
    assert_eq!(alarms(&back), ["format_changed booked"]);
    assert_eq!([&back["findings"][0]["from"], &back["findings"][0]["to"]], ["Excel serial", "date"]);
    let digits = bookings(1, 90).edit("booked", |_, cell| cell.replace('-', ""));
    assert_eq!(alarms(&diff(&bookings(0, 90), &digits)), ["type_changed booked"]);
}

#[test]
fn serials_that_stay_are_one_change_and_are_seen_in_dates_of_birth() {
    let site = Site::approved(FEED, 8, |day| bookings(day, 90));
    (8..12).for_each(|day| site.deliver(day, &as_serials(bookings(day, 90), "booked", 1)));
    let pass = site.pass(11);
    assert!(items(&pass["loads"]).iter().all(|load| alarms(load) == ["format_changed booked"]), "{pass}");
    assert_eq!(site.changes().len(), 1);
    let born = |day| bookings(day, 90).edit("booked", |row, cell| format!("19{}{}", 50 + row % 40, &cell[4..]));
    let [old, new] = [born(0), as_serials(born(1), "booked", 1)].map(|load| load.rename("booked", "date_of_birth"));
    assert_eq!(alarms(&diff(&old, &new)), ["format_changed date_of_birth"]);
}
