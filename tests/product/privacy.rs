//! Personal values reach no store, mail, page or output.

use crate::{
    export::Export,
    site::{FEED, Site, alarms, date},
    snapshot::Snapshot,
};

/// Every byte that the product has written or prints, with the compressed profiles unpacked.
fn everything(site: &Site) -> String {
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
    let mut query =
        store.prepare("SELECT substr(summary, 19) FROM profiles UNION ALL SELECT sample FROM samples").unwrap();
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
