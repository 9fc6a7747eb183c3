//! Fuzz targets for the parsers and the detectors. `fuzz/run` builds this and names the target.

#![no_main]

use std::{fs, sync::LazyLock};

use semdrift::{CheckOptions, Profile};

/// Reads any bytes as a load, which tries containers, encodings, layout, the tokeniser and JSON.
fn load(bytes: &[u8]) {
    if let Ok(profile) = Profile::from_reader(bytes, &[]) {
        let saved = Profile::from_reader(profile.to_bytes().as_slice(), &[]).expect("a saved profile opens");
        assert_eq!(saved.to_json(), profile.to_json());
    }
}

/// Reads any text as a report, which tries borders, rulers, alignment, types of record and trailers.
fn layout(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes).replace(|c: char| c.is_control() && !c.is_whitespace(), " ");
    if let Ok(profile) = Profile::from_reader(text.as_bytes(), &[]) {
        let is_document = text.contains(['{', '[', '<']);
        assert!(is_document || profile.rows() <= text.split(['\n', '\r']).count() as u64, "a line is one row at most");
    }
}

/// Reads any bytes as the inside of an XML document.
fn xml(bytes: &[u8]) {
    load(&[b"<?xml version='1.0'?><d>", bytes, b"</d>"].concat());
}

/// Reads any bytes as the inside of a JSON envelope, on one line and on several.
fn json(bytes: &[u8]) {
    load(&[b"{\"a\":", bytes, b"}"].concat());
    load(&[b"{\n\"a\":", bytes, b"\n}"].concat());
}

/// Writes files into the scratch folder, and checks the last of them as a load of the feed `f`.
fn check_among(files: &[(&str, &[u8])]) -> Result<semdrift::Report, semdrift::Error> {
    static FOLDER: LazyLock<tempfile::TempDir> = LazyLock::new(|| tempfile::tempdir().expect("a scratch folder"));
    for (name, content) in files {
        fs::write(FOLDER.path().join(name), content).expect("the scratch folder takes a file");
    }
    let mut options = CheckOptions::default();
    options.dry_run = true;
    let file = FOLDER.path().join(files[files.len() - 1].0);
    semdrift::check(FOLDER.path().join("semdrift.toml"), "f", file, &options)
}

/// Reads any text as a manifest, and as its load under one of the settings that name a layout.
fn manifest(bytes: &[u8]) {
    let Some((choice, text)) = bytes.split_first() else { return };
    let read = ["table = 1", "table = 2", "widths = [3, 1, 10, 7]", "records = 'a.b'"][usize::from(choice % 4)];
    let config =
        format!("[feeds.f]\nvendor = 'v'\npath = '{{date}}.csv'\nmanifest = '{{date}}.ctl'\nread = {{ {read} }}\n");
    let report =
        check_among(&[("semdrift.toml", config.as_bytes()), ("2026-03-10.ctl", text), ("2026-03-10.csv", text)]);
    // Only a damaged profile is an error. Any other content gets a report.
    assert!(report.is_ok() || text.starts_with(b"semdrift profile"), "{report:?}");
}

/// Reads each line as a cell of a sound file, which tries numbers, dates and personal values.
fn cells(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes).replace(|c: char| c.is_control() && c != '\n', " ");
    let rows: Vec<String> = text.lines().map(|cell| serde_json::json!({"n": 1, "cell": cell}).to_string()).collect();
    let profile = Profile::from_reader(format!("[{}]", rows.join(",")).as_bytes(), &[]).expect("the file is sound");
    assert_eq!(profile.rows(), rows.len() as u64);
    assert!(profile.to_json().starts_with('{'));
}

/// Reads two loads that a form feed parts, which tries merging and every detector that needs no history.
fn diff(bytes: &[u8]) {
    let read = |rows: &[u8]| Profile::from_reader([b"id,kind,amount,at\n", rows].concat().as_slice(), &[]).ok();
    if let [old, new] = bytes.splitn(2, |&byte| byte == 0x0c).filter_map(read).collect::<Vec<_>>().as_slice() {
        assert_eq!(semdrift::diff(old, new).rows, new.rows());
        if let Ok(whole) = semdrift::merge(&[old.clone(), new.clone()]) {
            assert_eq!(whole.rows(), old.rows() + new.rows());
        }
    }
}

/// Takes the first line as a feed's path, and the rest as its contract.
fn settings(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let (path, contract) = text.split_once('\n').unwrap_or((&text, ""));
    // Only a pattern below the scratch folder is ever matched, and no server is named.
    let path = toml::Value::from(format!("in/{}", path.replace("://", "/")));
    let config = format!("[feeds.f]\nvendor = 'v'\ncontract = 'c.yaml'\npath = {path}\n");
    let load = b"badge_id,amount,reg_type,at\nB1,4.5,DAY,2026-03-10\nx,-1,,3/4/5\n";
    let files = [("semdrift.toml", config.as_bytes()), ("c.yaml", contract.as_bytes()), ("r_2026-03-10.csv", load)];
    assert!(check_among(&files).map_or(true, |report| report.rows == 2));
}

static TARGET: LazyLock<fn(&[u8])> = LazyLock::new(|| {
    // libFuzzer's hook would end the run on a panic that semdrift catches in another crate's decoder.
    drop(std::panic::take_hook());
    match std::env::var("FUZZ_TARGET").as_deref() {
        Ok("cells") => cells,
        Ok("layout") => layout,
        Ok("xml") => xml,
        Ok("json") => json,
        Ok("manifest") => manifest,
        Ok("diff") => diff,
        Ok("settings") => settings,
        _ => load,
    }
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| TARGET(bytes));
