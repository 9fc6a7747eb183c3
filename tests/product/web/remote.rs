//! `check --server` gives what `check` gives, and sends no more than the store would keep.

use std::{
    io::{Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    sync::{Arc, Mutex},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::Value;

use super::{APPROVED, TODAY, YEARLY, broken, now, serve, token};
use crate::{
    export::{Export, pick},
    service::Service,
    site::{FEED, Ran, Site, alarms, assert_fails, date, items, text},
};

/// Passes connections on, and keeps what went each way.
fn tap(server: &str) -> (String, [Arc<Mutex<Vec<u8>>>; 2]) {
    let (listener, server, heard) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), server.to_owned(), <[Arc<Mutex<Vec<u8>>>; 2]>::default());
    let (address, logs) = (listener.local_addr().unwrap().to_string(), heard.clone());
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let server = TcpStream::connect(&server).unwrap();
            for ((from, to), log) in [(&client, &server), (&server, &client)].into_iter().zip(logs.clone()) {
                let (mut from, mut to, mut buffer) = (from.try_clone().unwrap(), to.try_clone().unwrap(), [0; 4096]);
                std::thread::spawn(move || {
                    while let Ok(bytes @ 1..) = from.read(&mut buffer) {
                        log.lock().unwrap().extend(&buffer[..bytes]);
                        let _ = to.write_all(&buffer[..bytes]);
                    }
                    to.shutdown(Shutdown::Write)
                });
            }
        }
    });
    (address, heard)
}

/// Bytes as text, with all that is packed in them.
fn unpacked(bytes: &[u8]) -> String {
    let mut text = String::from_utf8_lossy(bytes).into_owned();
    let encoded = regex::Regex::new(r#""[A-Za-z0-9+/]{40,}=*""#).unwrap();
    let decoded =
        encoded.find_iter(&text).filter_map(|found| BASE64_STANDARD.decode(found.as_str().trim_matches('"')).ok());
    let mut inner: Vec<Vec<u8>> = decoded.collect();
    for at in memchr::memmem::find_iter(bytes, b"\x28\xb5\x2f\xfd") {
        let mut plain = Vec::new();
        let _ = zstd::Decoder::new(&bytes[at..]).unwrap().single_frame().read_to_end(&mut plain);
        inner.push(plain);
    }
    text.extend(inner.iter().map(|bytes| unpacked(bytes)));
    text
}

/// The same feeds twice: judged where they lie, and through a server that never has their files.
struct Twins {
    local: Site,
    server: Site,
    pipeline: Site,
    address: String,
    heard: [Arc<Mutex<Vec<u8>>>; 2],
    _service: Service,
}

impl Twins {
    fn new(config: &str, contract: &str) -> Self {
        let [local, server] = [(); 2].map(|()| Site::new(&format!("{YEARLY}{config}")));
        [&local, &server].iter().for_each(|site| site.write("contract.yaml", contract));
        let mut pipeline = Site::new("");
        std::fs::remove_file(pipeline.path("semdrift.toml")).unwrap();
        pipeline.1.push(("SEMDRIFT_TOKEN".to_owned(), token(&server, "loader")));
        let service = serve(&server).0;
        let (address, heard) = tap(&service.address);
        Self { local, server, pipeline, address, heard, _service: service }
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        [&self.local, &self.pipeline].iter().for_each(|site| site.write(name, &content));
    }

    fn remote(&self, arguments: &str) -> Ran {
        self.pipeline.run(&format!("check {arguments} --server http://{}", self.address))
    }

    #[track_caller]
    fn check(&self, arguments: &str) -> Ran {
        let (here, there) = (self.local.run(&format!("check {arguments} {}", now())), self.remote(arguments));
        assert_eq!((&here.out, here.code), (&there.out, there.code), "{arguments}: {}", there.err);
        there
    }

    #[track_caller]
    fn deliver(&self, feed: &str, name: &str, export: &Export) -> Value {
        self.write(name, export.csv());
        self.check(&format!("{feed} {name} --format json")).json()
    }

    fn approve(&self, feed: &str) {
        [&self.local, &self.server]
            .iter()
            .for_each(|site| drop(site.done(&format!("baseline approve {feed} --by ops"))));
    }
}

fn file(day: u32) -> String {
    format!("in/{}.csv", date(day))
}

#[test]
fn output_and_exit_codes_are_those_of_a_check_beside_the_store() {
    let contract = "apiVersion: v3.1.0\nversion: 1.0.0\nschema:\n  - name: feed\n    properties:\n      - {name: id, unique: true}\n      - {name: seat, unique: true}\n";
    let twins = Twins::new(
        &format!("{}contract = \"contract.yaml\"\nread.delimiter = \",\"\n", FEED.replace("in/", "in/{instance}/")),
        contract,
    );
    let name = |day| format!("in/expo/{}.csv", date(day));
    // More values than a profile keeps, so that only the rows show a repeat.
    let seated = |export: Export| export.with("seat", "").edit("seat", |at, _| format!("S{at}"));
    (0..8).for_each(|day| drop(twins.deliver("feed", &name(day), &seated(Export::sized(day, 4200)))));
    assert_eq!(twins.check(&format!("feed {}", name(7))).code, 3);
    twins.approve("feed");
    assert_eq!(twins.deliver("feed", &name(8), &seated(Export::sized(8, 4200)))["instance"], "expo");
    let repeated = seated(Export::sized(9, 4200)).recode("seat", "S7", "S4100");
    assert_eq!(alarms(&twins.deliver("feed", &name(9), &repeated)), ["rule_violated seat"]);
    assert_eq!(twins.check(&format!("feed {}", name(9))).code, 1);
    twins.write("other.csv", seated(broken(10)).csv());
    assert!(
        twins
            .check("feed other.csv --instance expo --date 2026-01-15 --expect-rows 7 --dry-run")
            .out
            .contains("7 were announced")
    );
    assert_eq!(twins.check("feed other.csv").code, 2);
    twins.write(&name(10), "<html>Sign in</html>");
    assert!(twins.check(&format!("feed {}", name(10))).out.contains("unreadable"));
    assert_eq!(twins.server.done("history feed"), twins.local.done("history feed"));
    assert_eq!(twins.server.mails("alert").len(), twins.local.mails("alert").len());
}

#[test]
fn personal_values_and_keys_reach_neither_the_wire_nor_the_store_under_any_name() {
    let twins = Twins::new(
        &format!("{FEED}key = \"member\"\ncolumns.member.personal = true\ncolumns.diet.personal = true\n"),
        "",
    );
    let export = |day: u32| {
        Export::of("member,diet,contact,hall", day, 200, |random, at| {
            vec![
                format!("SECRET{day}x{at}"),
                pick(random, "SECRETA SECRETB"),
                format!("secret{at}@example.com"),
                pick(random, "NORTH SOUTH"),
            ]
        })
    };
    (0..APPROVED).for_each(|day| drop(twins.deliver("feed", &file(day), &export(day))));
    twins.approve("feed");
    assert_eq!(
        alarms(&twins.deliver("feed", &file(APPROVED), &export(APPROVED).rename("diet", "meal"))),
        ["column_renamed diet"]
    );
    let [sent, answered] = twins.heard.each_ref().map(|log| unpacked(&log.lock().unwrap()));
    let stored = unpacked(&std::fs::read(twins.server.path("semdrift.db")).unwrap());
    let store = rusqlite::Connection::open(twins.server.path("semdrift.db")).unwrap();
    let secret: Vec<u8> =
        store.query_row("SELECT value FROM settings WHERE name = 'secret'", [], |row| row.get(0)).unwrap();
    assert!(sent.contains("NORTH") && !answered.contains(&BASE64_STANDARD.encode(secret)));
    assert!([sent, answered, stored].iter().all(|text| !text.contains("SECRET") && !text.contains("@example.com")));

    // A column that is marked now is withheld from the very next load, and from the settings.
    twins.server.write("semdrift.toml", twins.server.read("semdrift.toml") + "columns.hall.personal = true\n");
    twins.heard.iter().for_each(|log| log.lock().unwrap().clear());
    twins.write(&file(TODAY), export(TODAY).csv());
    assert_eq!(twins.remote(&format!("feed {} --format json", file(TODAY))).json()["rows"], 200);
    assert!(twins.heard.iter().all(|log| !unpacked(&log.lock().unwrap()).contains("NORTH")));
}

#[test]
fn links_and_manifests_are_held_from_afar() {
    let config = format!(
        "{FEED}manifest = \"in/{{date}}.ctl\"\ncolumns.id.personal = true\n[feeds.scans]\nvendor = \"v\"\npath = \"scans/{{date}}.csv\"\n\
        links = [{{ column = \"id\", to = \"feed.id\" }}]\n"
    );
    let twins = Twins::new(&config, "");
    let deliver = |day: u32, missing: usize, scans: Export| {
        twins.write(&file(day).replace("csv", "ctl"), format!("rows={}\n", Export::small(day).rows.len() + missing));
        [
            twins.deliver("feed", &file(day), &Export::small(day)),
            twins.deliver("scans", &format!("scans/{}.csv", date(day)), &scans),
        ]
    };
    let scans = |day| Export::small(day).without("amount");
    (0..APPROVED).for_each(|day| drop(deliver(day, 0, scans(day))));
    ["feed", "scans"].iter().for_each(|feed| twins.approve(feed));
    let strangers =
        scans(APPROVED).edit("id", |at, id| if at % 2 == 0 { id.replace("B0", "B9") } else { id.to_owned() });
    let [badges, scanned] = deliver(APPROVED, 3, strangers);
    assert_eq!([alarms(&badges), alarms(&scanned)], [["control_total"], ["link_broken id"]]);
    twins.write(&file(TODAY), Export::small(TODAY).csv());
    assert_fails(&twins.remote(&format!("feed {}", file(TODAY))), "needs its manifest beside it");
}

#[test]
fn the_rows_of_a_sent_load_are_only_looked_for_in_the_feeds_own_folder() {
    let twins = Twins::new(FEED, "");
    (0..APPROVED).for_each(|day| drop(twins.deliver("feed", &file(day), &Export::small(day))));
    twins.approve("feed");
    twins.pipeline.write(&file(APPROVED), broken(APPROVED).csv());
    assert_eq!(twins.remote(&format!("feed {}", twins.pipeline.path(&file(APPROVED)).display())).code, 1);
    assert_fails(&twins.server.run("changes rows 1"), "is not on this machine");
    twins.server.deliver(APPROVED, &broken(APPROVED));
    assert!(text(&items(&twins.server.done("changes rows 1")["rows"])[0]["id"]).starts_with("B014"));
}

#[test]
fn a_wrong_token_feed_or_address_exits_2_with_its_cause() {
    let mut twins = Twins::new(FEED, "");
    twins.write("a.csv", "id\n1\n");
    assert_fails(&twins.remote("fed a.csv"), "try \"feed\"");
    assert_fails(&twins.remote("feed missing.csv"), "missing.csv");
    assert_fails(&twins.remote("feed"), "name the file");
    assert_fails(&twins.pipeline.run("check feed a.csv --server drift.example"), "--server is an address");
    for (token, cause) in [
        (token(&twins.server, "viewer"), "takes the role loader"),
        ("old".into(), "not known here"),
        (String::new(), "holds no token"),
    ] {
        twins.pipeline.1[0].1 = token;
        assert_fails(&twins.remote("feed a.csv"), cause);
    }
    assert_eq!(twins.server.done("history feed")["loads"], serde_json::json!([]));
}

#[test]
fn a_slip_in_the_servers_settings_is_told_to_the_pipeline_and_a_broken_file_takes_no_load() {
    let twins = Twins::new(&format!("{FEED}columns.chanel.personal = true\n"), "");
    twins.write(&file(0), Export::small(0).csv());
    assert!(twins.check(&format!("feed {}", file(0))).err.contains("try \"channel\""));
    twins.server.write("good.toml", FEED);
    twins.server.write("semdrift.toml", format!("{YEARLY}{FEED}columns.channel.personl = true\n"));
    assert_fails(&twins.remote(&format!("feed {} --date {}", file(0), date(1))), "configuration cannot be used");
    assert_eq!(items(&twins.server.done("history feed --config good.toml")["loads"]).len(), 1);
}

#[test]
fn a_load_that_was_sent_samples_the_same_keys_as_one_that_was_read_beside_the_store() {
    let twins = Twins::new(&format!("{FEED}key = \"id\"\nmode = \"snapshot\"\n"), "");
    let export = |day: u32| Export::sized(0, 400).edit_rows(|rows| rows.extend(Export::sized(day + 1, 5).rows));
    (0..APPROVED)
        .for_each(|day| [&twins.local, &twins.server].iter().for_each(|site| drop(site.check(day, &export(day)))));
    twins.approve("feed");
    let report = twins.deliver("feed", &file(APPROVED), &export(APPROVED).recode("reg_type", "COMP", "CX"));
    assert_eq!([&report["findings"][0]["kind"], &report["findings"][0]["evidence"]], ["category_recoded", "exact"]);
}
