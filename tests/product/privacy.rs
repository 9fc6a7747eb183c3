//! Personal values reach no store, mail, page or output.

use std::{net::TcpListener, path::Path};

use serde_json::Value;

use crate::{
    export::Export,
    site::{FEED, Site, alarms, date, eventually, items, text},
    snapshot::Snapshot,
};

/// Every byte that the product has written or prints, with the compressed profiles unpacked.
pub fn everything(site: &Site) -> String {
    let commands = [
        "report",
        "status",
        "baseline show feed",
        "history feed --format json",
        "contract export feed",
        "changes list",
        "scorecard --quarter 2026Q1 --evidence report",
    ];
    let mut all: String = commands.iter().map(|line| site.run(line)).map(|ran| ran.out + &ran.err).collect();
    let store = rusqlite::Connection::open(site.path("semdrift.db")).unwrap();
    let mut query = store
        .prepare(
            "SELECT substr(summary, 19) FROM profiles UNION ALL SELECT sample FROM samples WHERE length(sample) > 0",
        )
        .unwrap();
    for packed in query.query_map([], |row| row.get::<_, Vec<u8>>(0)).unwrap() {
        all += &String::from_utf8_lossy(&zstd::decode_all(packed.unwrap().as_slice()).unwrap());
    }
    let pages =
        walkdir::WalkDir::new(site.path("report")).into_iter().flatten().filter(|entry| entry.file_type().is_file());
    all + &site.read("semdrift.db")
        + &pages.map(|page| std::fs::read_to_string(page.path()).unwrap()).collect::<String>()
}

#[test]
fn personal_values_stay_out_after_a_rename_and_in_the_wrong_column() {
    let _snapshot = Snapshot::start();
    let site = Site::approved(&format!("{FEED}key = [\"email\"]\n"), 8, Export::registrations);
    site.check(8, &Export::registrations(8).swap("first_name", "reg_type"));
    site.check(
        9,
        &Export::registrations(9)
            .set_every("channel", 9, "stray@example.com")
            .set_every("amount", 50, "4111111111111111")
            .set_every("promo", 7, "529.982.247-25"),
    );
    (10..12).for_each(|day| {
        drop(site.check(day, &Export::registrations(day).rename("first_name", "f1").rename("email", "f2")))
    });
    let all = everything(&site) + &site.mails("alert").concat().replace("semdrift@localhost", "");
    assert!(all.contains("STUDENT") && all.contains("[email]"));
    for secret in ["Zebulon", "@example.com", "4111111111111111", "529.982", "call the desk"] {
        assert!(!all.contains(secret), "{secret}");
    }
    assert!(site.run("baseline show feed").out.contains("none: personal"));
}

#[test]
fn marking_a_column_personal_purges_it() {
    let _snapshot = Snapshot::start();
    let site = Site::approved(FEED, 8, Export::small);
    site.check(8, &Export::small(8).recode("reg_type", "COMP", "SECRETIVE"));
    assert!(everything(&site).contains("SECRETIVE"));
    site.write("semdrift.toml", format!("{FEED}[feeds.feed.columns.reg_type]\npersonal = true\n"));
    site.pass(8);
    let all = everything(&site);
    assert!(!all.contains("SECRETIVE") && !all.contains("FULL") && all.contains("mobile"));
    assert_eq!((site.changes().len(), site.changes()[0]["first_seen"].as_str()), (1, Some(date(8).as_str())));
}

#[test]
fn names_that_stray_into_a_code_list_warn_unseen_and_blind_nothing() {
    let _snapshot = Snapshot::start();
    let site = Site::approved(FEED, 10, Export::small);
    let names = ["Maria Garcia", "John Smith", "David Lee", "Sarah Jones", "Olga Brown"];
    let strayed = Export::small(10).edit("reg_type", |row, cell| names.get(row % 50).unwrap_or(&cell).to_string());
    let report = site.check(10, &strayed);
    assert_eq!(alarms(&report), ["category_appeared reg_type"]);
    assert!(!(report.to_string() + &site.mails("alert").concat()).contains("Olga"));
    site.run("changes dismiss 1 --by ops");
    site.check(11, &Export::small(11));
    assert_eq!(
        alarms(&site.check(12, &Export::small(12).recode("reg_type", "COMP", "CX"))),
        ["category_recoded reg_type"]
    );
}

#[test]
fn a_list_of_people_keeps_no_values() {
    let ran = Site::new("").pipe("profile - --format json", r#"{"party":[{"first_name":"Quentin"}],"n":1}"#);
    assert!(ran.json()["columns"][0]["withheld"] == "personal" && !ran.out.contains("Quentin"));
}

#[test]
fn a_slip_in_a_columns_name_is_named_and_purges_nothing() {
    let site = Site::approved(FEED, 3, Export::small);
    site.write("semdrift.toml", format!("{FEED}key = \"idd\"\n[feeds.feed.columns.chanel]\npersonal = true\n"));
    let said = site.run(&format!("run --now {}", date(2))).err;
    assert!(said.contains("try \"channel\"") && said.contains("\"idd\"") && !said.contains("purged"), "{said}");
}

/// What `unrecognised.db` holds in values, findings, keys, baselines, a replaced load, unsent alerts and a tally.
const UNRECOGNISED: [&str; 6] = ["Pietrzak", "Bednarek", "Sobczak", "1950-01-", "81.2.69", "Kirchgasse"];

/// The loads of `unrecognised.db`, which has days 0 to 8. Four changes open on day 8.
fn desks(day: u32) -> Export {
    let people = ["Małgorzata Wójcik", "Grzegorz Brzeziński", "Łukasz Pietrzak", "Danuta Sobczak"];
    Export::of("id,reg_type,desk,c4,origin,promo", day, 120, |_, row| {
        vec![
            format!("B{day}-{row}"),
            ["FULL", "DAY", "CX"][row % 3].to_owned(),
            people[row % 4].to_owned(),
            format!("{}-{:02}-{:02}", 1950 + row % 47, 1 + row % 11, 1 + (row + day as usize) % 28),
            if row % 5 < 2 { String::new() } else { format!("81.2.69.{}", row % 50) },
            if row % 10 == 0 { "Kirchgasse 21" } else { ["EARLY", "LATE"][row / 7 % 2] }.to_owned(),
        ]
    })
}

/// A store in which an earlier release kept personal values, of the feeds `feed` and `gone`.
fn site_with_unrecognised(config: &str) -> Site {
    let packed =
        std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/personal/unrecognised.db.zst"));
    let site = Site::new(config);
    site.write("semdrift.db", zstd::decode_all(packed.unwrap().as_slice()).unwrap());
    site
}

fn left_in(text: &str) -> Vec<&'static str> {
    UNRECOGNISED.into_iter().filter(|value| text.contains(value)).collect()
}

/// The store's file and its log, as they lie on the disk.
fn on_disk(site: &Site) -> String {
    let files = ["semdrift.db", "semdrift.db-wal"].into_iter().filter(|name| site.path(name).exists());
    files.map(|name| site.read(name)).collect()
}

fn ongoing(site: &Site) -> Vec<String> {
    let changes = site.changes().into_iter().filter(|change| change["ongoing"] == true);
    changes.map(|change| format!("{} {}", change["id"], text(&change["column"]))).collect()
}

#[test]
fn an_old_store_is_purged_once_and_its_open_changes_go_on_untold() {
    let site = site_with_unrecognised(FEED);
    let open = ongoing(&site);
    assert_eq!((left_in(&everything(&site)), open.len()), (UNRECOGNISED.to_vec(), 4));
    site.deliver(9, &desks(9));
    let first = site.run(&format!("run --now {}T12:00", date(9)));
    for feed in ["feed", "gone"] {
        assert!(
            first.err.contains(&format!("{feed}: purged the stored values of c4, desk, origin, promo")),
            "{}",
            first.err
        );
    }
    assert_eq!(left_in(&(everything(&site) + &on_disk(&site) + &first.out + &site.mails("alert").concat())), [""; 0]);
    let summaries: Vec<Value> = site.changes().iter().map(|change| change["summary"].clone()).collect();
    assert_eq!(summaries[0], "In reg_type, COMP became CX");
    // The alert that had not gone is written again, and no other.
    assert_eq!(site.mails("alert").len(), 1);

    site.deliver(10, &desks(10));
    let second = site.run(&format!("run --now {}T12:00 --format json", date(10)));
    assert!(items(&second.json()["loads"][0]["findings"]).iter().all(|finding| finding["new"] == false));
    assert_eq!((ongoing(&site), site.changes().len(), site.mails("alert").len()), (open, 4, 1));
    assert!(!second.err.contains("purged"), "{}", second.err);

    // Nulls need no values, so their end is seen. The codes beside a stray are still watched.
    let mended = desks(11).recode("origin", "", "81.2.69.7").recode("promo", "EARLY", "SOON");
    assert!(alarms(&site.check(11, &mended)).contains(&"category_recoded promo".to_owned()));
    assert!(!ongoing(&site).contains(&"3 origin".to_owned()) && ongoing(&site).contains(&"2 desk".to_owned()));
}

#[test]
fn an_old_store_keeps_the_values_of_a_column_that_is_vouched_for() {
    let site = site_with_unrecognised(&format!("{FEED}columns.desk.personal = false\n"));
    site.check(9, &desks(9));
    assert_eq!(left_in(&site.run("changes list").out), ["Bednarek", "Sobczak"]);
}

#[test]
fn a_scorecard_that_has_not_gone_is_posted_anew_without_the_values() {
    let site = site_with_unrecognised(FEED);
    let store = rusqlite::Connection::open(site.path("semdrift.db")).unwrap();
    store
        .execute("UPDATE outbox SET sent_at = NULL, content = CAST('Sobczak' AS BLOB) WHERE feed IS NULL", [])
        .unwrap();
    drop(store);
    site.deliver(9, &desks(9));
    site.run("run --now 2026-04-09T12:00");
    let cards = site.mails("scorecard");
    assert_eq!((cards.len(), left_in(&(cards.concat() + &on_disk(&site)))), (1, Vec::new()));
}

#[test]
fn a_profile_file_of_an_earlier_release_is_screened_when_it_is_read() {
    let site = site_with_unrecognised(FEED);
    let store = rusqlite::Connection::open(site.path("semdrift.db")).unwrap();
    let query = "SELECT summary FROM profiles ORDER BY load DESC";
    site.write("old.profile", store.query_row(query, [], |row| row.get::<_, Vec<u8>>(0)).unwrap());
    let shown = site.run("profile old.profile --format json").out;
    assert!(shown.contains("EARLY") && shown.contains("[address]") && left_in(&shown).is_empty(), "{shown}");
}

/// A site whose `reg_type` has just been marked personal. One of its values lies in a free page of the store.
fn site_with_a_purge_due(config: &str) -> Site {
    let site = Site::approved(FEED, 8, Export::small);
    let store = rusqlite::Connection::open(site.path("semdrift.db")).unwrap();
    let litter = format!("CREATE TABLE litter AS SELECT '{}'; DROP TABLE litter", "SECRETIVE".repeat(50_000));
    store.execute_batch(&format!("PRAGMA secure_delete = OFF; {litter}")).unwrap();
    site.write("semdrift.toml", format!("{config}{FEED}columns.reg_type.personal = true\n"));
    site
}

#[test]
fn a_purge_that_is_killed_before_its_scrub_resumes() {
    // Alerts go between the commit and the scrub, so a webhook that never answers holds the process there.
    let webhook = TcpListener::bind("127.0.0.1:0").unwrap();
    webhook.set_nonblocking(true).unwrap();
    let mut site = site_with_a_purge_due("[alerts]\nwebhook_env = \"HOOK\"\n");
    site.1.push(("HOOK".to_owned(), format!("http://{}/", webhook.local_addr().unwrap())));
    site.deliver(8, &Export::small(8).recode("channel", "web", "www"));
    let mut check = site.command(&format!("check feed in/{0}.csv --now {0}T12:00", date(8))).spawn().unwrap();
    let mut connection = None;
    eventually("the alert", || {
        connection = webhook.accept().ok();
        connection.is_some()
    });
    check.kill().unwrap();
    check.wait().unwrap();
    drop((connection, webhook));
    assert!(on_disk(&site).contains("SECRETIVE"));

    let resumed = site.run(&format!("run --now {}T13:00", date(8)));
    assert!(!resumed.err.contains("purged"), "{}", resumed.err);
    assert!(!on_disk(&site).contains("SECRETIVE"));
}

#[test]
fn a_scrub_that_a_reader_blocks_is_said_and_stays_owing() {
    let site = site_with_a_purge_due("");
    let reader = rusqlite::Connection::open(site.path("semdrift.db")).unwrap();
    reader.execute_batch("BEGIN; SELECT count(*) FROM loads").unwrap();
    let pass = || site.run(&format!("run --now {}T12:00", date(7))).err;
    // Closing a file drops the reader's locks on it, so the disk is only looked at in the end.
    assert!(pass().contains("still in the store's file"));
    // The reader stays connected, so that no last connection empties the log by closing.
    reader.execute_batch("COMMIT").unwrap();
    assert_eq!(pass(), "");
    assert!(!on_disk(&site).contains("SECRETIVE"));
}
