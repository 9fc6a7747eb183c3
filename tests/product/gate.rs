//! The stream filter.

use std::io::{BufRead, BufReader, Write};

use serde_json::Value;

use crate::{
    contracts::{CONTRACT, contracted},
    export::Export,
    site::{FEED, Site, eventually, items, terminate},
};

fn record(number: usize, is_bad: bool) -> String {
    format!("{{ \"id\":\"B{number}\", \"amount\": {} }}\r\n", if is_bad { "\"9.50\"" } else { "9.50" })
}

fn counts(stderr: &str) -> [u64; 3] {
    let counts: Value = serde_json::from_str(stderr.lines().last().unwrap()).unwrap();
    ["read", "passed", "rejected"].map(|key| counts[key].as_u64().unwrap())
}

#[test]
fn one_percent_bad_passes_the_rest_byte_for_byte_and_queues_those() {
    let site = contracted(CONTRACT);
    let stream = (0..5000).map(|n| record(n, n % 100 == 0)).collect::<String>()
        + "{oops\n"
        + &"x".repeat(3 << 20)
        + "\n"
        + &record(1, false);
    let ran = site.pipe("gate feed --rejects bad.jsonl --format json", stream);
    assert!(
        ran.code == 0
            && ran.out == (0..5000).filter(|n| n % 100 != 0).chain([1]).map(|n| record(n, false)).collect::<String>()
    );
    assert_eq!(counts(&ran.err), [5003, 4951, 52]);
    let rejects: Vec<Value> = site.read("bad.jsonl").lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(
        [&rejects[0]["record"], &rejects[0]["reason"]],
        [record(0, true).trim(), "amount is not of type number (logicalType)"]
    );
    assert_eq!(rejects[51]["record"].as_str().unwrap().len(), 3 << 20);
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&site.path("bad.jsonl").metadata().unwrap()) & 0o777, 0o600);
}

#[test]
fn a_stream_that_turns_bad_halts_within_a_hundred_records_and_alerts() {
    let site = contracted(CONTRACT);
    let ran =
        site.pipe("gate feed --format json", (0..9000).map(|n| record(n, n >= 3000 && n % 5 < 2)).collect::<String>());
    let [read, passed, rejected] = counts(&ran.err);
    assert!(
        ran.code == 1
            && (3000..3100).contains(&read)
            && read == passed + rejected
            && ran.out.lines().count() as u64 == passed
    );
    assert!(site.mails("alert")[0].contains("the gate has halted"));
}

#[test]
fn csv_is_held_to_the_baseline_where_there_is_no_contract() {
    assert_eq!(Site::new(FEED).run("gate feed").code, 3);
    let (head, good) = ("id,reg_type,amount,channel\n", "\"B\n1\",DAY,5,web\n");
    let ran = Site::approved(FEED, 5, Export::small).pipe(
        "gate feed --input csv --format json",
        format!("{head}{good}B2,CX,5,web\nB3,DAY,five,web\nB4,DAY\n\"B5,DAY,5,web\n{good}"),
    );
    assert_eq!((ran.out, counts(&ran.err)), (format!("{head}{good}{good}"), [6, 2, 4]));
}

#[test]
fn records_pass_at_once_and_a_window_ends_in_silence() {
    let site = contracted(CONTRACT);
    let mut child = site.command("gate feed --load-every 1s").spawn().unwrap();
    let (mut input, mut echo) = (child.stdin.take().unwrap(), String::new());
    input.write_all(record(1, false).as_bytes()).unwrap();
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut echo).unwrap();
    assert_eq!(echo, record(1, false));
    eventually("the window is recorded", || items(&site.json("history feed")["loads"]).len() == 1);
    drop(input);
    assert!(child.wait().unwrap().success());
}

#[test]
fn windows_are_loads_so_numbers_turning_into_strings_are_a_finding() {
    let site = Site::new(FEED);
    site.pipe("gate feed --load-every 1000", (0..5000).map(|n| record(n, n % 1000 == 0)).collect::<String>());
    site.run("baseline approve feed --by ops");
    site.pipe(
        "gate feed --load-every 1000 --max-bad 1",
        (5000..6300).map(|n| record(n, n % 5 == 0)).collect::<String>(),
    );
    let [change] = site.changes().try_into().unwrap();
    assert_eq!([&change["kind"], &change["column"]], ["unparseable", "amount"]);
}

#[test]
fn a_damaged_first_record_is_no_header() {
    let ran =
        contracted(CONTRACT).pipe("gate feed --format json", format!("d\":1,\"amount\":2}}\n{}", record(1, false)));
    assert_eq!((ran.out, counts(&ran.err)), (record(1, false), [2, 1, 1]));
}

#[test]
fn records_are_read_as_the_baseline_spells_them() {
    let export = |day| Export::small(day).edit("amount", |_, cell| cell.replace('.', ","));
    let ran = Site::approved(FEED, 3, export).pipe("gate feed --format json", export(0).csv());
    assert_eq!(counts(&ran.err), [200, 200, 0]);
}

#[cfg(unix)]
#[test]
fn sigterm_gives_the_counts_and_records_the_last_window() {
    let site = contracted(CONTRACT);
    let mut child = site.command("gate feed --load-every 1h --format json").spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    input.write_all(record(1, false).as_bytes()).unwrap();
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    terminate(&child);
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), counts(&String::from_utf8_lossy(&output.stderr))), (Some(0), [1, 1, 0]));
    assert_eq!(items(&site.json("history feed")["loads"]).len(), 1);
}
