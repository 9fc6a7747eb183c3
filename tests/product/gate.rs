//! The stream filter.

use std::io::{BufRead, BufReader, Read, Write};

use serde_json::Value;

use crate::{
    contracts::{CONTRACT, contracted},
    export::Export,
    site::{FEED, Site, eventually, items, terminate, text},
};

fn record(number: usize, is_bad: bool) -> String {
    format!("{{ \"id\":\"B{number}\", \"amount\": {} }}\r\n", if is_bad { "\"9.50\"" } else { "9.50" })
}

fn counts(stderr: &str) -> [u64; 3] {
    let counts: Value = serde_json::from_str(stderr.lines().last().unwrap()).unwrap();
    ["read", "passed", "rejected"].map(|key| counts[key].as_u64().unwrap())
}

/// The records in the rejects file `bad`.
fn rejected(site: &Site) -> Vec<String> {
    let record = |line| text(&serde_json::from_str::<Value>(line).unwrap()["record"]).to_owned();
    site.read("bad").lines().map(record).collect()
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

#[test]
fn an_object_or_a_list_is_no_number() {
    let records =
        ["{}", "{\"a\":1}", "[]", "[1]", "true", "1"].map(|amount| format!("{{\"id\":\"B1\",\"amount\":{amount}}}\n"));
    let ran = contracted(CONTRACT).pipe("gate feed --format json", records.concat());
    assert_eq!((&ran.out, counts(&ran.err)), (&records[5], [6, 1, 5]));
}

#[test]
fn a_quoted_cell_of_many_lines_passes_or_is_rejected_whole() {
    let (site, head) = (contracted(CONTRACT), "id,amount,note\n");
    let row = |amount: &str, lines| format!("B1,{amount},\"{}\"\n", "a \"\"line\"\", or so\n".repeat(lines));
    let (good, bad, too_long) = (row("5", 20_000), row("five", 300), row("5", 100_000));
    let ran = site.pipe("gate feed --rejects bad --format json", [head, &good, &bad, &too_long, &good].concat());
    assert!(counts(&ran.err) == [4, 2, 2] && ran.out == [head, &good, &good].concat(), "{}", ran.err);
    assert!(rejected(&site) == [bad.trim_end(), too_long.trim_end()]);
    let rows = "B2,5,x\n".repeat(500);
    let ran = site.pipe("gate feed --format json", format!("{head}B1,5,\"stray\n{rows}"));
    assert_eq!((counts(&ran.err), ran.out), ([501, 500, 1], format!("{head}{rows}")));
}

#[test]
fn csv_with_braces_is_not_taken_for_json() {
    for stream in ["{tenant},id,amount\nx,B1,5\n", "note,id,amount\n{\"a\": 1},B1,5\n{\"a\": 2},B2,5\n"] {
        assert_eq!(contracted(CONTRACT).pipe("gate feed", stream).out, stream);
    }
}

#[test]
fn a_banner_before_json_is_no_header() {
    let records = "{\"id\":\"B1\",\"n\":1}\n{\"id\":\"B2\",\"n\":1}\n";
    for (site, first) in
        [(Site::new(FEED), "Connected"), (Site::new(FEED), "2}"), (contracted(CONTRACT), "\"id\",\"n\"]}")]
    {
        assert_eq!(site.pipe("gate feed --load-every 100", format!("{first}\n{records}")).out, records, "{first}");
    }
    assert_eq!(contracted(CONTRACT).pipe("gate feed", format!("id,n\n{records}B3,1\n")).out, "id,n\nB3,1\n");
}

#[test]
fn a_cr_within_a_line_of_json_ends_nothing() {
    let good = "{\"id\":\r\"B1\"}\r\r\n{\"id\":\"B2\"}\r \n";
    let ran =
        contracted(CONTRACT).pipe("gate feed --format json", format!("{good}{{\"id\":\"a\r{{\"id\":\"B3\"}}\r\"}}\n"));
    assert_eq!((counts(&ran.err), ran.out.as_str()), ([3, 2, 1], good));
}

#[test]
fn a_record_that_the_rejects_cannot_take_is_held_and_in_no_count() {
    let site = contracted(CONTRACT);
    site.write("feed.rejects.jsonl/in the way", "");
    let ran = site.pipe("gate feed --format json", [record(1, false), record(2, true)].concat());
    assert_eq!((ran.code, counts(ran.err.lines().next().unwrap())), (2, [1, 1, 0]));
    assert_eq!(site.read(text(&site.json("status")["held"][0]["file"])), record(2, true));
}

#[cfg(unix)]
#[test]
fn a_record_that_a_stop_cuts_off_is_rejected_whole() {
    let (site, begun) = (contracted(CONTRACT), "B2,\"a\nB3,b\nB4,c");
    let mut child = site.command("gate feed --rejects bad --format json").spawn().unwrap();
    let (mut input, mut echo) = (child.stdin.take().unwrap(), [0; 13]);
    input.write_all(format!("id,note\nB1,a\n{begun}\n").as_bytes()).unwrap();
    child.stdout.as_mut().unwrap().read_exact(&mut echo).unwrap();
    terminate(&child);
    let output = child.wait_with_output().unwrap();
    assert_eq!(
        (counts(&String::from_utf8_lossy(&output.stderr)), rejected(&site)),
        ([2, 1, 1], vec![begun.to_owned()])
    );
}

#[test]
fn lines_that_end_in_cr_pass_at_once() {
    let site = contracted(CONTRACT);
    for stream in ["id,amount\rB1,5\r", "{\"id\":\"B1\"}\r{\"id\":\"B2\"}\r"] {
        let (mut child, mut echo) = (site.command("gate feed").spawn().unwrap(), vec![0; stream.len()]);
        child.stdin.as_mut().unwrap().write_all(stream.as_bytes()).unwrap();
        child.stdout.as_mut().unwrap().read_exact(&mut echo).unwrap();
        assert!(echo == stream.as_bytes() && child.wait().unwrap().success());
    }
}

#[cfg(unix)]
#[test]
fn after_sigterm_each_record_is_passed_rejected_or_still_in_the_pipe() {
    let site = contracted(CONTRACT);
    let stream: String = (0..200_000).map(|n| record(n, n % 100 == 0)).collect();
    let (mut pipe, mut producer) = std::io::pipe().unwrap();
    let mut child =
        site.command("gate feed --rejects bad --format json").stdin(pipe.try_clone().unwrap()).spawn().unwrap();
    let (mut output, mut passed, mut rest) = (child.stdout.take().unwrap(), vec![0; 100_000], String::new());
    std::thread::scope(|scope| {
        let stream = &stream;
        scope.spawn(move || producer.write_all(stream.as_bytes()).unwrap());
        output.read_exact(&mut passed).unwrap();
        terminate(&child);
        output.read_to_end(&mut passed).unwrap();
        pipe.read_to_string(&mut rest).unwrap();
    });
    let [read, ..] = counts(&String::from_utf8_lossy(&child.wait_with_output().unwrap().stderr));
    let judged = |is_bad| (0..read as usize).filter(move |n| (n % 100 == 0) == is_bad).map(move |n| record(n, is_bad));
    assert!(passed == judged(false).collect::<String>().as_bytes());
    assert!(rejected(&site) == judged(true).map(|record| record.trim().to_owned()).collect::<Vec<_>>());
    assert!(!rest.is_empty() && rest == stream.split_inclusive('\n').skip(read as usize).collect::<String>());
}

#[cfg(unix)]
#[test]
fn what_a_halted_gate_has_taken_and_not_judged_is_held() {
    let site = contracted(CONTRACT);
    let records: Vec<String> = (0..100).map(|n| record(n, n < 30)).collect();
    let ran = site.pipe("gate feed --format json", records.concat());
    let held = serde_json::from_str::<Value>(ran.err.lines().last().unwrap()).unwrap()["held"].take();
    assert_eq!((counts(&ran.err), site.read(text(&held))), ([21, 0, 21], records[21..].concat()));
    assert_eq!(site.json("status")["held"][0]["bytes"], records[21..].concat().len());

    // A file can be left where the next reader finds it.
    site.write("stream", records.concat());
    let (mut file, mut rest) = (std::fs::File::open(site.path("stream")).unwrap(), String::new());
    site.command("gate feed").stdin(file.try_clone().unwrap()).output().unwrap();
    file.read_to_string(&mut rest).unwrap();
    assert_eq!(rest, records[21..].concat());
}

#[cfg(unix)]
#[test]
fn the_depth_and_the_growth_of_the_rejects_are_in_status_and_the_metrics() {
    let site = contracted(CONTRACT);
    site.pipe("gate feed --rejects bad --now 2026-01-05T12:00", record(1, true).repeat(3));
    site.pipe("gate feed --rejects bad --now 2026-01-07T11:00", record(1, true).repeat(2));
    let status = |flags: &str| site.run(&format!("status --now 2026-01-07T12:00{flags}"));
    let file = status(" --format json").json()["rejects"][0].take();
    assert_eq!([&file["records"], &file["last_day"]], [5, 2]);
    assert!(status("").out.contains("5 rejected records"), "{}", status("").out);
    let metrics = crate::service::Service::start(&site, "--now 2026-01-07T12:00").get("/metrics");
    for line in ["semdrift_rejects{feed=\"feed\"} 5", "semdrift_rejects_last_day{feed=\"feed\"} 2"] {
        assert!(metrics.contains(line), "{metrics}");
    }
    site.write("bad", "");
    assert_eq!(items(&status(" --format json").json()["rejects"]).len(), 0);
}
