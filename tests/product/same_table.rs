//! The same table gives the same profile and the same findings in any format.

pub mod table;

use std::sync::Arc;

use arrow::array::{
    ArrayRef, Float64Array, Int64Builder, ListBuilder, MapBuilder, RecordBatch, StringArray, StringBuilder,
};
use parquet::basic::Compression;
use serde_json::{Value, json};

use self::table::{SORTS, Sort, Table};
use crate::{
    reading::parquet,
    site::{Site, items, text},
};

type Writer = fn(&Table, &str) -> Vec<u8>;
const FORMATS: [(&str, Writer); 4] =
    [("jsonl", Table::json_lines), ("parquet", Table::parquet), ("arrow", Table::arrow), ("xlsx", Table::xlsx)];

/// All of a profile that does not depend on the format. A timestamp may have a `T` or a space.
fn gist(profile: &Value) -> Vec<Value> {
    let column = |c: &Value| {
        let missing = c["nulls"].as_u64().unwrap() + c["absent"].as_u64().unwrap();
        let values = if c["type"] == "timestamp" { &Value::Null } else { &c["values"] };
        json!([c["name"], c["type"], missing, c["distinct"], c["min"], c["max"], c["median"], c["withheld"], values])
    };
    items(&profile["columns"]).iter().map(column).chain([profile["rows"].clone()]).collect()
}

/// The findings that warn or stop.
pub fn findings(report: &Value) -> Vec<String> {
    let loud = items(&report["findings"]).iter().filter(|finding| finding["severity"] != "info");
    loud.map(|f| format!("{} {} {} {}", text(&f["kind"]), f["column"], f["severity"], f["rows"])).collect()
}

/// An old load, a new one with two faults, and the decimal mark of the feed.
pub fn case(seed: u64) -> (Table, Table, &'static str) {
    let flat: Vec<Sort> = SORTS.into_iter().filter(|&sort| sort != Sort::Map).collect();
    let rescaled = [Sort::Weight, Sort::Count, Sort::Percent][seed as usize % 3];
    let emptied = flat[(seed as usize * 5 + 4) % flat.len()];
    let new = Table::random(seed, 100 + seed).edit(rescaled, |_, n| Some(n * 100));
    (Table::random(seed, seed), new.edit(emptied, |row, n| (row % 2 == 0).then_some(n)), [".", ","][seed as usize % 2])
}

#[test]
fn any_table_gives_one_profile_and_the_same_findings_in_every_format() {
    for seed in 0..6 {
        let ((old, new, mark), site) = (case(seed), Site::new(""));
        let run = |line: String| site.json(&format!("{line}{}", if mark == "," { " --decimal ," } else { "" }));
        site.write("old.csv", old.csv(mark));
        site.write("new.csv", new.csv(mark));
        let (profile, found) = (gist(&run("profile old.csv".into())), findings(&run("diff old.csv new.csv".into())));
        assert!(
            found.iter().any(|finding| finding.starts_with("null_rate")) && found.len() >= 2,
            "seed {seed}: {found:?}"
        );
        for (format, write) in FORMATS {
            site.write("old", write(&old, mark));
            site.write("new", write(&new, mark));
            let mut read = gist(&run("profile old".into()));
            // JSON can only write a percentage in quotes, which makes it a string to a loader.
            for percent in read.iter_mut().filter(|column| format == "jsonl" && column[0] == "percent") {
                assert_eq!(std::mem::replace(&mut percent[1], json!("number")), "string");
            }
            assert_eq!(read.len(), profile.len(), "seed {seed}, {format}");
            read.iter().zip(&profile).for_each(|(read, column)| assert_eq!(read, column, "seed {seed}, {format}"));
            for pair in ["old new", "old.csv new"] {
                assert_eq!(findings(&run(format!("diff {pair}"))), found, "seed {seed}, {format}, {pair}");
            }
        }
    }
}

fn profile_of<const N: usize>(columns: [(&str, ArrayRef); N]) -> Value {
    let file = parquet(&RecordBatch::try_from_iter(columns).unwrap(), Compression::SNAPPY);
    Site::new("").pipe("profile - --format json", file).json()
}

fn names(profile: &Value) -> Vec<&str> {
    items(&profile["columns"]).iter().map(|column| text(&column["name"])).collect()
}

/// A map for each row, with the one key that `key` gives it.
fn maps(rows: i64, key: impl Fn(i64) -> String) -> ArrayRef {
    let mut maps = MapBuilder::new(None, StringBuilder::new(), Int64Builder::new());
    for row in 0..rows {
        maps.keys().append_value(key(row));
        maps.values().append_value(row);
        maps.append(true).unwrap();
    }
    Arc::new(maps.finish())
}

#[test]
fn a_typed_number_keeps_its_point_beside_text_with_decimal_commas() {
    let (kg, price) = (Float64Array::from(vec![1.125, 2.375]), StringArray::from(vec!["1,50", "2,75"]));
    assert_eq!(profile_of([("kg", Arc::new(kg)), ("price", Arc::new(price))])["columns"][0]["max"], 2.375);
}

#[test]
fn a_map_that_is_keyed_by_data_names_nobody_and_stays_bounded() {
    let personal = profile_of([("seen", maps(50, |row| format!("person{row}@example.com")))]);
    assert!(names(&personal).len() == 1 && !personal.to_string().contains("example.com"), "{personal}");
    let ids = Arc::new(Float64Array::from_iter_values((0..1500).map(f64::from)));
    let wide = profile_of([("id", ids), ("stock", maps(1500, |row| format!("sku{row}")))]);
    assert_eq!((names(&wide).len(), names(&wide).last(), &wide["rows"]), (1003, Some(&"stock.*"), &json!(1500)));
    assert_eq!([&wide["columns"][0]["distinct"], &wide["columns"][1002]["max"]], [1500, 1499]);
    let none = Arc::new(Float64Array::from_iter_values([]));
    assert_eq!(names(&profile_of([("id", none), ("stock", maps(0, |_| String::new()))])), ["id"]);
}

#[test]
fn the_keys_of_a_map_have_no_order_and_a_rare_one_may_be_left_out() {
    let site = Site::new("");
    let write = |name: &str, keys: ArrayRef| {
        site.write(name, parquet(&RecordBatch::try_from_iter([("m", keys)]).unwrap(), Compression::SNAPPY));
    };
    write("old", maps(100, |row| if row == 50 { "rare" } else { ["a", "b"][row as usize % 2] }.to_owned()));
    write("new", maps(100, |row| ["b", "a"][row as usize % 2].to_owned()));
    assert_eq!(site.json("diff old new")["findings"], json!([]));
}

#[test]
fn a_map_in_a_list_is_an_object() {
    let mut lists = ListBuilder::new(MapBuilder::new(None, Int64Builder::new(), StringBuilder::new()));
    lists.values().keys().append_value(7);
    lists.values().values().append_value("a\"b");
    lists.values().append(true).unwrap();
    lists.append(true);
    assert_eq!(
        profile_of([("tags", Arc::new(lists.finish()))])["columns"][0]["values"][0]["value"],
        r#"[{"7":"a\"b"}]"#
    );
}

#[cfg(feature = "postgres")]
#[test]
#[ignore = "needs PostgreSQL"]
fn any_table_gives_the_same_baseline_and_findings_from_postgres() {
    use crate::{
        servers::database::{execute, site, url},
        site::{FEED, date},
    };

    let fill = |name: &str, table: &Table, mark: &str| {
        let cell = |sort: Sort, value: Option<i64>| {
            let text = value.map(|n| sort.text(n));
            let (text, cast) = match sort {
                Sort::Count => (text, "int"),
                Sort::Weight => (text, "float8"),
                Sort::Price => (text, "numeric(12,2)"),
                Sort::Duration => (text, "interval + '1 day' - '24 hours'"),
                Sort::Flag => (text, "bool"),
                Sort::Day => (text, "date"),
                Sort::Time => (text, "timestamp"),
                Sort::Uuid => (text, "uuid"),
                Sort::Bytes => (text.map(|hex| format!("\\x{hex}")), "bytea"),
                Sort::List => (text.map(|list| list.replace('[', "{").replace(']', "}")), "int[]"),
                Sort::Map => (text, "jsonb"),
                Sort::Percent | Sort::Padded | Sort::Code => (text.map(|text| text.replace('.', mark)), "text"),
            };
            format!("{}::{cast}", text.map_or("NULL".to_owned(), |text| format!("'{text}'")))
        };
        let row = |row| table.0.iter().map(|(sort, values)| cell(*sort, values[row])).collect::<Vec<_>>().join(",");
        let columns = table.0.iter().map(|column| format!("{:?}", column.0.name())).collect::<Vec<_>>().join(",");
        let rows = table.rows().map(row).collect::<Vec<_>>().join("),(");
        execute(&format!("DROP TABLE IF EXISTS {name}; CREATE TABLE {name} ({columns}) AS VALUES ({rows})")).unwrap();
    };
    for seed in 0..6 {
        let (old, new, mark) = case(seed);
        let setting = if mark == "," { "read.decimal = \",\"\n" } else { "" };
        let source = format!("path = \"{}\"\npostgres.table = \"same_table\"", url());
        let stored = site(&format!("{}{setting}", FEED.replace("path = \"in/{date}.csv\"", &source)));
        let files = Site::new(&format!("{FEED}{setting}"));
        let check = |day: u32, table: &Table| {
            fill("same_table", table, mark);
            files.write("load", table.csv(mark));
            let when = format!("--date {0} --now {0}T12:00", date(day));
            [stored.json(&format!("check feed {when}")), files.json(&format!("check feed load {when}"))]
        };
        check(0, &old);
        let [learned, expected] = [&stored, &files].map(|site| {
            assert_eq!(site.run("baseline approve feed --by ops").code, 0);
            site.json("baseline show feed")["baselines"][0]["columns"].clone()
        });
        assert_eq!((items(&learned).len(), &learned), (SORTS.len() + 1, &expected), "seed {seed}");
        let [found, expected] = check(1, &new).map(|report| findings(&report));
        assert!(found == expected && found.len() >= 2, "seed {seed}: {found:?} {expected:?}");
    }
}
