//! The queries that read a feed, and which of them a change hits.

#[cfg(feature = "postgres")]
mod real;

use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::{
    export::Export,
    site::{FEED, Site, assert_fails, date, items, text},
};

const QUERIES: [(&str, &str); 5] = [
    ("free", "select count(*) from tickets where kind = 'COMP'"),
    ("labels", "select case reg_type when 'FULL' then 1 when 'DAY' then 2 end from raw.regs"),
    ("paid", "select sum(amount) from raw.regs where reg_type <> 'DAY'"),
    ("tickets", "create view tickets as select reg_type as kind, channel from raw.regs"),
    ("unrelated", "select amount from raw.orders where reg_type = 'COMP'"),
];

pub fn read_by(readers: &str) -> Site {
    Site::approved(&format!("{FEED}table = \"raw.regs\"\nreaders = [{readers}]\n"), 8, Export::small)
}

fn with_queries() -> Site {
    let site = read_by("\"sql/**/*.sql\"");
    QUERIES.iter().for_each(|(name, sql)| site.write(&format!("sql/{name}.sql"), sql));
    site
}

pub fn names(readers: &Value) -> Vec<&str> {
    items(readers)
        .iter()
        .map(|reader| text(&reader["name"]).trim_start_matches("sql/").trim_end_matches(".sql"))
        .collect()
}

pub fn column(site: &Site, name: &str) -> Value {
    site.done(&format!("readers feed --column {name}"))["columns"][0].take()
}

fn suggested(site: &Site) -> Vec<String> {
    let listing = site.json("readers feed");
    let unread = items(&listing["columns"]).iter().filter(|column| column["suggest"] == "unread");
    unread.map(|column| text(&column["column"]).to_owned()).collect()
}

fn table(header: &str, rows: &[[&str; 3]]) -> Vec<u8> {
    let rows = rows.iter().map(|row| row.map(str::to_owned).into()).collect();
    Export { header: header.split(',').map(str::to_owned).collect(), rows }.csv()
}

fn snowflake(rows: &[[&str; 3]]) -> Vec<u8> {
    table("QUERY_TEXT,USER_NAME,START_TIME", rows)
}

#[test]
fn an_alert_and_the_change_name_those_that_are_hit() {
    let day = || Export::small(8);
    for (load, hit) in [
        (day().recode("reg_type", "COMP", "CX"), &["free"][..]),
        (day().rescale("amount", 100.0, 0.0), &["paid"]),
        (day().without("reg_type"), &["free", "labels", "paid", "tickets"]),
        (day().rename("channel", "source"), &["tickets"]),
        (day().set_every("reg_type", 6, "VIP"), &["labels"]),
    ] {
        let site = with_queries();
        site.check(8, &load);
        assert_eq!(names(&site.json("changes show 1")["readers"]), hit);
        for shown in [site.mails("alert").concat(), site.run("changes show 1").out] {
            let named = QUERIES.iter().map(|query| query.0).filter(|name| shown.contains(&format!("sql/{name}.sql")));
            assert_eq!(named.collect::<Vec<_>>(), hit, "{shown}");
        }
    }
}

#[test]
fn the_listing_has_each_columns_readers_and_follows_an_edit() {
    let site = with_queries();
    let readers = column(&site, "reg_type")["readers"].take();
    assert_eq!(names(&readers), ["free", "labels", "paid", "tickets"]);
    assert_eq!([&readers[0]["filters_on"], &readers[0]["via"]], [&json!(["COMP"]), &json!("tickets")]);
    assert_eq!(suggested(&site), [""; 0], "files cannot show that nobody reads id");
    site.write("sql/deep/er.sql", "\u{feff}select id from regs;\r\nselect oops frm regs");
    let listing = site.done("readers feed");
    assert_eq!(names(&listing["columns"][0]["readers"]), ["deep/er"]);
    assert_eq!(listing["unparsed"][0]["at"], "sql/deep/er.sql, line 2");
    assert_eq!(column(&site, "Reg~Type")["column"], "reg_type");
    assert_fails(&site.run("readers feed --column reg_typ"), "reg_type");
    assert_fails(&Site::new(FEED).run("readers feed"), "names no readers");
}

#[test]
fn each_sort_of_log_gives_its_queries_with_their_last_day() {
    let query = |code: &str| format!("select amount, 'a,b'\n  from \"RAW\".regs -- it's\n where reg_type = '{code}'");
    let (comp, day) = (query("COMP"), query("DAY"));
    let runs = |early, late| [[&*comp, "ann", early], [&*day, "ann", late]];
    let csvlog = |time: &str, message: &str| {
        let message = message.replace('"', "\"\"");
        format!("{time},ann,db,1,,s,1,SELECT,{time},3/4,0,LOG,00000,\"{message}\",,,,,,,,,psql,client backend,,0\n")
    };
    let jobs = json!([
        {"query": comp, "user_email": "ann", "creation_time": "2026-01-02 10:00:00.123 UTC"},
        {"query": day, "user_email": "ann", "creation_time": "1767434400000"},
    ]);
    for (name, log) in [
        ("snowflake.csv", snowflake(&runs("2026-01-02 10:00:00.000 -0800", "2026-01-03 10:00:00.000 -0800"))),
        ("bigquery.csv", table("query,user_email,creation_time", &runs("2026-01-02 10:00:00 UTC", "1.7674344E9"))),
        ("bigquery.json", jobs.to_string().into()),
        ("bigquery.jsonl", format!("{}\n{}\n", jobs[0], jobs[1]).into()),
        (
            "postgresql.csv",
            [
                csvlog("2026-01-02 10:00:00.000 UTC", &format!("statement: {comp}")),
                csvlog("2026-01-03 10:00:00.000 UTC", &format!("duration: 1.5 ms  statement: {day}")),
                csvlog("2026-01-04 10:00:00.000 UTC", "checkpoint starting: time"),
            ]
            .concat()
            .into(),
        ),
    ] {
        let site = read_by("\"logs/*\"");
        site.write(&format!("logs/{name}"), log);
        let listing = site.done("readers feed --column reg_type");
        let [reader] = items(&listing["columns"][0]["readers"]) else { panic!("{name}: {listing}") };
        assert_eq!(
            [&reader["filters_on"], &reader["last_read"], &reader["owner"], &listing["unparsed"]],
            [&json!(["COMP", "DAY"]), &json!("2026-01-03"), &json!("ann"), &json!([])],
            "{name}"
        );
    }
}

#[test]
fn a_log_of_one_column_is_not_cut_at_its_commas() {
    let site = read_by("\"log.csv\"");
    site.write("log.csv", "query\n\"select id, amount from regs\"\nselect channel from regs;\nselect 1; select 2;\n");
    let listing = site.done("readers feed");
    let counts: Vec<usize> = items(&listing["columns"]).iter().map(|column| items(&column["readers"]).len()).collect();
    assert_eq!((counts, &listing["unparsed"]), (vec![1, 0, 1, 1], &json!([])));
}

#[test]
fn unread_is_suggested_after_ninety_days_and_never_past_an_unparsed_statement() {
    let site = read_by("\"log.csv\"");
    let (first, last) = (date(0), date(90));
    let old = ["select channel from regs", "ann", &first];
    let usual = ["select id, amount from regs", "ann", &last];
    site.write("log.csv", snowflake(&[old, ["select id, amount from regs", "ann", &date(80)]]));
    assert_eq!(suggested(&site), [""; 0]);
    site.write("log.csv", snowflake(&[old, usual, ["selec broken from orders", "ann", &last]]));
    assert_eq!(suggested(&site), ["reg_type", "channel"]);
    assert_eq!(site.json("readers feed")["unparsed"][0]["at"], "log.csv, row 3");
    assert_eq!(site.dry_run(8, &Export::small(8).without("channel"))["verdict"], "stop", "it only suggests");
    site.write("log.csv", snowflake(&[old, usual, ["selec broken from raw.regs", "ann", &last]]));
    assert_eq!(suggested(&site), [""; 0]);
}

#[test]
fn only_queries_with_a_sure_date_make_a_log_cover_a_day() {
    let (site, query) = (read_by("\"log.csv\""), "select id from regs");
    for (first, time, days) in [
        (query, "20260305", 10),
        (query, "28/02/2026 10:00:00", 15),
        (query, "01/03/2026 10:00:00", 1),
        (query, "0", 1),
        (query, "46000", 1),
        ("create table t (a int)", "2025-01-01", 1),
    ] {
        site.write("log.csv", snowflake(&[[first, "ann", time], [query, "ann", "2026-03-14"]]));
        assert_eq!(site.json("readers feed")["days_logged"], days, "{first} at {time}");
    }
}

#[test]
fn a_log_is_parsed_once_and_the_store_keeps_no_more_of_it_than_codes() {
    let site = read_by("\"log.csv\"");
    let log = |code: &str| {
        let query = format!(
            "select 'Ysolde' /* Ximena */ from regs, o where reg_type = '{code}' and channel = 'Quillon' and o.name = 'Zebulon'"
        );
        let view = "create view v as select id, 'Ysolde' as who from regs";
        snowflake(&[
            [&query, "ann", &date(0)],
            [view, "ann", &date(0)],
            ["selec 'Thaddeus' from regs", "ann", &date(0)],
        ])
    };
    let (written, filters) =
        (SystemTime::now() - Duration::from_secs(99), || column(&site, "reg_type")["readers"][0]["filters_on"].take());
    let stored =
        || ["Quillon", "Ysolde", "Ximena", "Zebulon", "Thaddeus"].map(|word| site.read("semdrift.db").contains(word));
    site.write_at("log.csv", log("COMP"), written);
    assert_eq!((filters(), stored()), (json!(["COMP"]), [true, false, false, false, false]));
    site.write_at("log.csv", log("FULL"), written);
    assert_eq!(filters(), json!(["COMP"]), "a file of the same size and time is not opened");
    site.write("log.csv", log("FULL"));
    assert_eq!(filters(), json!(["FULL"]));

    site.write("semdrift.toml", site.read("semdrift.toml") + "columns.channel.personal = true\n");
    site.pass(7);
    assert_eq!((column(&site, "channel")["readers"][0]["filters_on"].take(), stored()), (json!([]), [false; 5]));
}

#[test]
fn a_source_that_cannot_be_read_hides_no_other_and_holds_up_no_alert() {
    let site = read_by("\"sql\", \"gone/*.sql\", \"manifest.json\", \"notes.txt\"");
    site.write("sql/free.sql", "select 1 from regs where reg_type = 'COMP'");
    site.write("manifest.json", "{\"nodes\": {");
    site.write("notes.txt", "a,b\n1,2\n");
    let ran = site.run("readers feed");
    ["gone/*.sql", "not a whole dbt manifest", "notes.txt is no query log"]
        .iter()
        .for_each(|cause| assert_fails(&ran, cause));
    site.check(8, &Export::small(8).recode("reg_type", "COMP", "CX"));
    let mail = site.mails("alert").concat();
    assert!(mail.contains("It hits sql/free.sql.") && mail.contains("could not be read"), "{mail}");
}
