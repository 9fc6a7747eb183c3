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
    static FOLDER: LazyLock<tempfile::TempDir> = LazyLock::new(|| tempfile::tempdir().expect("a scratch folder"));
    let text = String::from_utf8_lossy(bytes);
    let (path, contract) = text.split_once('\n').unwrap_or((&text, ""));
    // Only a pattern below the scratch folder is ever matched, and no server is named.
    let path = toml::Value::from(format!("in/{}", path.replace("://", "/")));
    let files = [
        ("semdrift.toml", format!("[feeds.f]\nvendor = 'v'\ncontract = 'c.yaml'\npath = {path}\n")),
        ("c.yaml", contract.to_owned()),
        ("r_2026-03-10.csv", "badge_id,amount,reg_type,at\nB1,4.5,DAY,2026-03-10\nx,-1,,3/4/5\n".to_owned()),
    ];
    let [config, _, file] = files.map(|(name, content)| {
        fs::write(FOLDER.path().join(name), content).expect("the scratch folder takes a file");
        FOLDER.path().join(name)
    });
    let mut options = CheckOptions::default();
    options.dry_run = true;
    assert!(semdrift::check(config, "f", file, &options).map_or(true, |report| report.rows == 2));
}

static TARGET: LazyLock<fn(&[u8])> = LazyLock::new(|| {
    // libFuzzer's hook would end the run on a panic that semdrift catches in another crate's decoder.
    drop(std::panic::take_hook());
    match std::env::var("FUZZ_TARGET").as_deref() {
        Ok("cells") => cells,
        Ok("diff") => diff,
        Ok("settings") => settings,
        _ => load,
    }
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| TARGET(bytes));
