//! A repaired file is the true one to the byte, however it was saved.

use std::{fs, io::Write, sync::Arc};

use arrow::array::{ArrayRef, Float64Array, RecordBatch, StringArray};
use parquet::basic::Compression;
use serde_json::{Map, Value};

use super::cases::{APPROVED, net_of_fee, orders, table};
use crate::{
    export::Export,
    site::{Site, assert_fails, date},
};

type Save<'a> = &'a dyn Fn(&Export) -> Vec<u8>;

const ANY_FILE: &str = "[feeds.feed]\nvendor = \"acme\"\npath = \"in/{date}.dat\"\n";

fn truth(day: u32) -> Export {
    orders(day).recode("origin", "south", "süd").without("remark")
}

fn delivered(day: u32) -> Export {
    net_of_fee(truth(day)).recode("origin", "süd", "SOUTH").rename("channel", "via")
}

fn text(export: &Export) -> String {
    String::from_utf8(export.csv()).unwrap()
}

fn record(export: &Export, row: &[String]) -> String {
    let member = |(name, cell): (&String, &String)| match name.as_str() {
        "amount" => format!("\"price\" : {{\"amount\":{cell}, \"unit\": null}}"),
        _ => format!("{}: {}", Value::from(name.as_str()), Value::from(cell.as_str())),
    };
    format!("{{ {} }}", export.header.iter().zip(row).map(member).collect::<Vec<_>>().join(",  "))
}

fn records(export: &Export) -> Vec<String> {
    export.rows.iter().map(|row| record(export, row)).collect()
}

fn parquet(export: &Export) -> Vec<u8> {
    let column = |(at, name): (usize, &String)| -> (String, ArrayRef) {
        let cells = export.rows.iter().map(|row| row[at].as_str());
        match name.as_str() {
            "amount" => (name.clone(), Arc::new(cells.map(|cell| cell.parse::<f64>().ok()).collect::<Float64Array>())),
            _ => (name.clone(), Arc::new(cells.map(Some).collect::<StringArray>())),
        }
    };
    let batch = RecordBatch::try_from_iter(export.header.iter().enumerate().map(column)).unwrap();
    crate::reading::parquet(&batch, Compression::SNAPPY)
}

/// The site, and the command that repairs its bad load.
fn lived_through(save: Save<'_>) -> (Site, String) {
    let (site, file) = (Site::new(ANY_FILE), |day| format!("in/{}.dat", date(day)));
    (APPROVED - 8..APPROVED).for_each(|day| site.write(&file(day), save(&truth(day))));
    site.done("adopt feed --by ops");
    site.write(&file(APPROVED), save(&delivered(APPROVED)));
    site.pass(APPROVED);
    let changes = site.changes().into_iter().filter(|change| change["severity"] == "stop");
    let ids: Vec<String> = changes.map(|change| change["id"].to_string()).collect();
    (site, format!("repair feed {} --change {}", file(APPROVED), ids.join(",")))
}

fn assert_passes(site: &Site, file: &str) {
    let report = site.json(&format!("check feed {file} --date {} --dry-run", date(APPROVED)));
    assert_eq!(report["verdict"], "pass", "{report}");
}

#[test]
fn every_other_byte_stays() {
    let quoted = |export: &Export| {
        let line = |row: &Vec<String>| format!("\"{}\"\r\n", row.join("\";\""));
        format!("\u{feff}{}", [&export.header].into_iter().chain(&export.rows).map(line).collect::<String>())
    };
    let report = |export: &Export| {
        let sum: f64 = export.rows.iter().map(|row| row[3].parse::<f64>().unwrap()).sum();
        format!("Orders of the day\n\n{}Total,,,{sum:.2},,,,,,,,\n\u{1a}", text(export))
    };
    let ways: [(&str, Save<'_>); 8] = [
        ("quoted", &|export| quoted(export).into()),
        ("report", &|export| report(export).into()),
        ("no last line end", &|export| text(export).replace(',', ", ").trim_end().into()),
        ("windows-1252", &|export| encoding_rs::WINDOWS_1252.encode(&text(export).replace("north", "nörd")).0.into()),
        ("utf-16", &|export| {
            format!("\u{feff}{}", text(export).replace(',', "\t")).encode_utf16().flat_map(u16::to_le_bytes).collect()
        }),
        ("json lines", &|export| (records(export).join("\n") + "\n").into()),
        ("json", &|export| format!("[\n {}\n]", records(export).join(",\n ")).into()),
        ("envelope", &|export| {
            format!(
                "{{\"meta\": {{\"page\": 1}}, \"notes\": [{{\"via\": \"x\"}}], \"orders\": [{}]}}",
                records(export).join(",")
            )
            .into()
        }),
    ];
    for (name, save) in ways {
        let (site, repair) = lived_through(save);
        site.done(&format!("{repair} --out fixed.dat"));
        let [expected, found] = [save(&truth(APPROVED)), fs::read(site.path("fixed.dat")).unwrap()];
        crate::snapshot::assert_same(&String::from_utf8_lossy(&expected), &String::from_utf8_lossy(&found), name);
        assert!(expected == found, "{name}");
        assert_passes(&site, "fixed.dat");
    }
}

#[test]
fn parquet_stays_parquet_and_a_packed_file_is_packed_by_its_new_name() {
    let (site, repair) = lived_through(&parquet);
    site.done(&format!("{repair} --out fixed.parquet"));
    site.write("true.parquet", parquet(&truth(APPROVED)));
    assert_eq!(site.done("profile fixed.parquet")["columns"], site.done("profile true.parquet")["columns"]);
    assert_passes(&site, "fixed.parquet");

    let (site, repair) = lived_through(&|export| {
        let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        packer.write_all(&export.csv()).unwrap();
        packer.finish().unwrap()
    });
    assert_eq!(site.run(&repair).out, text(&truth(APPROVED)));
    site.done(&format!("{repair} --out fixed.csv.zst"));
    assert_eq!(zstd::decode_all(&fs::read(site.path("fixed.csv.zst")).unwrap()[..]).unwrap(), truth(APPROVED).csv());
}

#[test]
fn a_format_that_cannot_be_written_again_gives_its_cells_as_csv() {
    let (site, repair) = lived_through(&|export| {
        let element = |row: &Vec<String>| {
            let members: Map<String, Value> =
                export.header.iter().cloned().zip(row.iter().map(|cell| cell.as_str().into())).collect();
            let member = |(name, cell): (&String, &Value)| format!("<{name}>{}</{name}>", cell.as_str().unwrap());
            format!("<order>{}</order>", members.iter().map(member).collect::<String>())
        };
        format!("<orders>{}</orders>", export.rows.iter().map(element).collect::<String>()).into()
    });
    assert_fails(&site.run(&format!("{repair} --out fixed.xml")), "ends in .csv");
    site.done(&format!("{repair} --out fixed.csv"));
    assert_eq!(table(&site.read("fixed.csv")).rows, truth(APPROVED).rows);
    assert_passes(&site, "fixed.csv");
}
