//! Laws that hold for any table. Seeded, so that a failure comes back.

use proptest::{prelude::*, test_runner::RngSeed};
use rand::{RngExt, SeedableRng};
use semdrift::Profile;
use serde_json::Value;

use crate::{
    export::{Export, Random, bell},
    reading,
    site::{Site, items},
};

fn json(profile: &Profile) -> Value {
    serde_json::from_str(&profile.to_json()).unwrap()
}

fn read(bytes: &[u8]) -> Profile {
    Profile::from_reader(bytes, &["id"]).unwrap()
}

fn tables() -> impl Strategy<Value = Export> {
    let row = ("[a-zé]{1,5}([ ,;|\"\n][a-z]{1,3})?", prop::option::of(-5000..5000), 1..28_u32);
    prop::collection::vec(row, 3..40).prop_map(|rows| {
        let cells = |(id, (word, cents, day)): (usize, (String, Option<i32>, u32))| {
            vec![
                id.to_string(),
                word,
                cents.map(|cents| format!("{:.2}", f64::from(cents) / 4.0)).unwrap_or_default(),
                format!("2026-02-{day:02}"),
            ]
        };
        Export {
            header: ["id", "word", "amount", "day"].map(str::to_owned).into(),
            rows: rows.into_iter().enumerate().map(cells).collect(),
        }
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 96, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_dialect_reads_back_the_same(table in tables(), delimiter in prop::sample::select(b",;\t|".to_vec()), quotes_all: bool, is_crlf: bool, encoding in 0..4) {
        let quoting = if quotes_all { csv::QuoteStyle::Always } else { csv::QuoteStyle::Necessary };
        let ending = if is_crlf { csv::Terminator::CRLF } else { csv::Terminator::Any(b'\n') };
        let mut writer = csv::WriterBuilder::new().delimiter(delimiter).quote_style(quoting).terminator(ending).from_writer(Vec::new());
        [&table.header].into_iter().chain(&table.rows).for_each(|row| writer.write_record(row).unwrap());
        let text = String::from_utf8(writer.into_inner().unwrap()).unwrap();
        let bytes = match encoding {
            0 => text.into_bytes(),
            1 => format!("\u{feff}{text}").into_bytes(),
            2 => format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
            _ => encoding_rs::WINDOWS_1252.encode(&text).0.into_owned(),
        };
        prop_assert_eq!(&json(&read(&bytes))["columns"], &json(&read(&table.csv()))["columns"]);
    }

    #[test]
    fn merged_parts_equal_the_whole(table in tables(), mut cuts in prop::collection::vec(0..40_usize, 0..4)) {
        cuts.extend([0, 40]);
        cuts.sort_unstable();
        let part = |ends: &[usize]| table.clone().edit_rows(|rows| *rows = rows.iter().take(ends[1]).skip(ends[0]).cloned().collect());
        let parts: Vec<Profile> = cuts.windows(2).map(|ends| read(&read(&part(ends).csv()).to_bytes())).collect();
        let (merged, whole) = (semdrift::merge(&parts).unwrap(), read(&table.csv()));
        prop_assert_eq!((merged.rows(), &json(&merged)["columns"]), (whole.rows(), &json(&whole)["columns"]));
    }
}

fn past_the_cap() -> Export {
    Export::of("id,amount,kind,remark", 1, 60_000, |random, id| {
        let kind =
            if random.random_bool(0.2) { "common".to_owned() } else { format!("k{}", random.random_range(0..20_000)) };
        vec![id.to_string(), format!("{:.2}", (6.0 + bell(random)).exp()), kind, "one\n\"two\",\nthree".repeat(id % 3)]
    })
}

#[test]
fn past_the_cap_counts_stay_exact_and_sketches_close() {
    let table = past_the_cap();
    let parts: Vec<Profile> = table
        .rows
        .chunks(7001)
        .map(|rows| read(&Export { header: table.header.clone(), rows: rows.to_vec() }.csv()))
        .collect();
    let mut amounts: Vec<f64> = table.rows.iter().map(|row| row[1].parse().unwrap()).collect();
    amounts.sort_by(f64::total_cmp);
    let common = table.rows.iter().filter(|row| row[2] == "common").count();
    for profile in [json(&semdrift::merge(&parts).unwrap()), json(&read(&table.csv()))] {
        let is_near = |found: &Value, truth: f64| (found.as_f64().unwrap() / truth - 1.0).abs() < 0.03;
        let columns = items(&profile["columns"]);
        assert_eq!(
            [&profile["rows"], &profile["malformed_rows"], &columns[3]["nulls"], &columns[2]["values"][0]["count"]],
            [60_000, 0, 20_000, common]
        );
        assert_eq!(columns[1]["max"], amounts[59_999]);
        assert!(is_near(&columns[0]["distinct"], 60_000.0) && is_near(&columns[1]["median"], amounts[30_000]));
    }
}

#[test]
fn the_profile_is_the_same_for_any_threads_and_merge_refuses_misfits() {
    let site = Site::new("");
    site.write("big.csv", past_the_cap().csv());
    for threads in [1, 2, 7] {
        assert_eq!(site.run(&format!("profile big.csv --threads {threads} --out {threads}.profile")).code, 0);
        assert!(site.read(&format!("{threads}.profile")) == site.read("1.profile"));
    }
    site.pipe("profile - --out shape.profile", "id\n1\n");
    site.pipe("profile - --key id --out key.profile", "id,amount,kind,remark\n1,2,a,b\n");
    site.write("version.profile", b"semdrift profile\n\x09");
    for (other, cause) in
        [("2", "already given"), ("shape", "another shape"), ("key", "another key"), ("version", "format version 9")]
    {
        let refused = site.run(&format!("merge 1.profile {other}.profile --out whole.profile"));
        assert!(refused.code == 2 && refused.err.contains(cause), "{}", refused.err);
    }
}

#[test]
fn json_lines_with_late_columns_give_one_profile_for_any_threads() {
    let line = |row: usize| {
        let day = match row {
            9000 => r#","day":"soon""#.to_owned(),
            30_000.. => format!(r#","day":"{}|03|2026""#, 1 + row % 28),
            _ => String::new(),
        };
        let late = if row >= 45_000 { format!(r#","late{}":{row}"#, row / 5000) } else { String::new() };
        format!(r#"{{"id":{row},"note":"{}"{day}{late}}}{}"#, "x".repeat(60 + row % 50), "\n")
    };
    let site = Site::new("");
    site.write("rows.jsonl", (0..60_000).map(line).collect::<String>());
    for threads in [1, 2, 7] {
        let profile = site
            .done(&format!("profile rows.jsonl --date-format %d|%m|%Y --threads {threads} --out {threads}.profile"));
        assert_eq!(profile["rows"], 60_000);
        assert_eq!(profile["columns"][2]["type"], "date");
        assert_eq!(profile["columns"][5]["absent"], 55_000);
        assert!(site.read(&format!("{threads}.profile")) == site.read("1.profile"));
    }
}

#[test]
fn empty_cells_stay_empty_in_a_column_whose_accents_are_composed() {
    let town = |row: usize, accented: &str| if row % 3 == 2 { String::new() } else { accented.to_owned() };
    let csv =
        |accented| (0..300).fold("id,town\n".to_owned(), |text, row| format!("{text}{row},{}\n", town(row, accented)));
    let lines =
        |accented| (0..300).map(|row| format!("{{\"id\":{row},\"town\":\"{}\"}}\n", town(row, accented))).collect();
    let spellings: [&dyn Fn(&'static str) -> String; 2] = [&csv, &lines];
    for spell in spellings {
        let [apart, joined] = ["Zu\u{308}rich", "Zürich"].map(|accented| json(&read(spell(accented).as_bytes())));
        assert_eq!(apart["columns"][1]["nulls"], 100);
        assert_eq!(apart, joined);
    }
}

#[test]
fn a_column_has_the_same_profile_in_a_wide_table() {
    let table = |width: usize| {
        let header: Vec<String> = (0..width).map(|at| if at == 0 { "id".into() } else { format!("c{at}") }).collect();
        let cell = |row: usize, at: usize| if at < 2 { row * 7919 % [3001, 99_991][at] } else { row % 2 }.to_string();
        Export::of(&header.join(","), 0, 7000, |_, row| (0..width).map(|at| cell(row, at)).collect()).csv()
    };
    let [narrow, wide] = [2, 600].map(|width| json(&read(&table(width)))["columns"].take());
    assert_eq!((&narrow[0]["distinct"], &narrow[1]["exact"]), (&3001.into(), &false.into()));
    assert_eq!((&narrow[0], &narrow[1]), (&wide[0], &wide[1]));
}

#[test]
fn damaged_files_give_an_error_or_a_profile_and_never_a_panic() {
    let mut random = Random::seed_from_u64(3);
    let table = Export::sized(0, 20).csv();
    for whole in [
        reading::workbook(),
        reading::parquet(&reading::batch(), parquet::basic::Compression::UNCOMPRESSED),
        read(&table).to_bytes(),
        table,
    ] {
        let outcomes = (0..150).map(|_| {
            let mut damaged = whole.clone();
            damaged[random.random_range(0..whole.len())] = random.random();
            Profile::from_reader(damaged.as_slice(), &[]).map(|profile| profile.rows())
        });
        assert!(outcomes.flatten().all(|rows| rows <= 1000));
    }
}
