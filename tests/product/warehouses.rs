//! ADBC, with the real drivers of SQLite, DuckDB and PostgreSQL.

use std::process::Command;

use crate::{
    export::Export,
    servers::setting,
    site::{FEED, Site, alarms, assert_fails, date, items},
};

const COLUMNS: &str = "day date, id text, reg_type text, amount numeric(12, 2), channel text";

/// A database that a test can write to, and how semdrift reaches it.
struct Warehouse {
    site: Site,
    driver: &'static str,
    address: String,
}

impl Warehouse {
    fn all() -> impl Iterator<Item = Self> {
        ["sqlite", "duckdb"].into_iter().chain(cfg!(feature = "postgres").then_some("postgresql")).map(Self::of)
    }

    fn of(driver: &'static str) -> Self {
        let mut site = Site::new("");
        let uri = format!("postgresql://semdrift@127.0.0.1:{}/postgres", setting("POSTGRES_PORT"));
        let variables = [("VIRTUAL_ENV", setting("DRIVERS")), ("URI", uri), ("SECRET", setting("PASSWORD"))];
        site.1 = variables.map(|(name, value)| (name.to_owned(), value)).into();
        let address = match driver {
            "sqlite" => "uri = \"my #1.db\"".to_owned(),
            "duckdb" => format!("uri = \"my #1.db\", driver = \"{}/lib/libduckdb.so\"", setting("DUCKDB")),
            _ => "uri_env = \"URI\", password_env = \"SECRET\"".to_owned(),
        };
        Self { site, driver, address }
    }

    fn execute(&self, sql: &str) {
        let file = self.site.path("my #1.db");
        match self.driver {
            "sqlite" => rusqlite::Connection::open(file).unwrap().execute_batch(sql).unwrap(),
            "duckdb" => {
                self.site.write("script.sql", sql);
                let mut duckdb = Command::new(setting("DUCKDB") + "/bin/duckdb");
                let script = std::fs::File::open(self.site.path("script.sql")).unwrap();
                assert!(duckdb.arg("-bail").arg(file).stdin(script).status().unwrap().success());
            }
            #[cfg(feature = "postgres")]
            "postgresql" => crate::servers::database::execute(sql).unwrap(),
            _ => unreachable!(),
        }
    }

    fn insert(&self, table: &str, day: u32, load: &Export) {
        let cell =
            |cell: &String| if cell.is_empty() { "NULL".to_owned() } else { format!("'{}'", cell.replace('\'', "''")) };
        let row = |row: &Vec<String>| format!("('{}', {})", date(day), Vec::from_iter(row.iter().map(cell)).join(", "));
        self.execute(&format!("INSERT INTO {table} VALUES {};", Vec::from_iter(load.rows.iter().map(row)).join(",")));
    }

    fn feed(&self, keys: &str, more: &str) -> &Site {
        let Self { site, driver, address } = self;
        let feed = FEED.replace("in/{date}.csv", &format!("adbc://{driver}"));
        site.write("semdrift.toml", format!("timezone = \"Asia/Tokyo\"\n{feed}adbc = {{ {address}, {keys} }}\n{more}"));
        site
    }
}

#[test]
fn a_driver_that_is_not_installed_is_named() {
    let site = Site::new(&(FEED.replace("in/{date}.csv", "adbc://nowhere") + "adbc = { table = \"orders\" }\n"));
    assert_fails(&site.run("run"), "pip install adbc-driver-nowhere");
    site.write("semdrift.toml", site.read("semdrift.toml").replace("nowhere", "snowflak"));
    assert_fails(&site.run("run"), "try \"snowflake\"");
    site.write("semdrift.toml", site.read("semdrift.toml").replace("table", "driver = \"semdrift.toml.so\", table"));
    assert_fails(&site.run("run"), "the driver semdrift.toml.so cannot be loaded");
}

#[test]
#[ignore = "needs the ADBC drivers"]
fn a_table_is_a_feed_and_an_outage_makes_nobody_late() {
    for warehouse in Warehouse::all() {
        warehouse.execute(&format!("CREATE TABLE adbc_orders ({COLUMNS});"));
        (0..8).for_each(|day| warehouse.insert("adbc_orders", day, &Export::small(day)));
        warehouse.insert("adbc_orders", 8, &Export::small(8).rescale("amount", 100.0, 0.0));
        let site = warehouse.feed("table = \"adbc_orders\", date_column = \"day\"", "due = \"0 6 * * *\"\n");
        let pass = site.pass(8);
        assert_eq!(items(&pass["loads"]).len(), 8, "today is not over: {pass}");
        site.done("baseline approve feed --by ops");
        assert_eq!(alarms(&site.pass(9)["loads"][0]), ["scale_changed amount"], "{}", warehouse.driver);
        assert_eq!(site.run("changes rows 1").out.lines().count(), 204);
        warehouse.execute("DROP TABLE adbc_orders;");
        assert_fails(&site.run(&format!("run --now {}", date(14))), "adbc_orders");
        assert_eq!(site.changes().len(), 1);
    }
}

#[test]
#[ignore = "needs the ADBC drivers"]
fn an_instance_stays_text_and_nothing_is_written() {
    let odd = r"o'k\' OR 1=1 --";
    for warehouse in Warehouse::all() {
        warehouse.execute(&format!("CREATE TABLE adbc_shops ({COLUMNS});"));
        warehouse.insert(
            "adbc_shops",
            0,
            &Export::small(0).edit("channel", |at, _| [odd, "", "web", "web"][at % 4].to_owned()),
        );
        let site = warehouse.feed("table = \"adbc_shops\", date_column = \"day\", instance_column = \"channel\"", "");
        let pass = site.pass(1);
        let mut loads = Vec::from_iter(
            items(&pass["loads"]).iter().map(|load| (load["instance"].as_str(), load["rows"].as_u64().unwrap())),
        );
        loads.sort_unstable();
        assert_eq!(loads, [(None, 50), (Some(odd), 50), (Some("web"), 100)], "{pass}");
        warehouse.feed("query = \"SELECT id FROM adbc_shops WHERE day = $1 AND channel = '{instance}'\"", "");
        let check = format!("check feed --dry-run --date {} --instance {}", date(0), odd.replace(' ', "~"));
        assert_eq!(site.json(&check)["rows"], 50);
        assert_eq!(
            warehouse.feed("query = \"DELETE FROM adbc_shops RETURNING id\"", "").run("check feed --dry-run").code,
            2
        );
        assert_eq!(warehouse.feed("table = \"adbc_shops\"", "").json("check feed --dry-run")["rows"], 200);
        assert_fails(&warehouse.feed("table = \"adbc_shops\", date_column = \"dya\"", "").run("run"), "dya");
    }
}

#[test]
#[ignore = "needs the ADBC drivers"]
fn values_that_the_loader_made_null_are_found_in_the_warehouse() {
    for warehouse in Warehouse::all() {
        let Warehouse { site, driver, address } = &warehouse;
        warehouse.execute(&format!("CREATE TABLE adbc_loaded ({COLUMNS}, zip integer, ref uuid);"));
        site.write("semdrift.toml", format!("{FEED}loaded_into = {{ url = \"adbc://{driver}\", {address}, table = \"adbc_loaded\", date_column = \"day\" }}\n"));
        let file =
            |day| Export::sized(day, 2000).with("zip", "870").with("ref", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11");
        // SQLite's driver would take the type of a column that starts with so many nulls for integer.
        let nulled = |at, cell: &str| if at < 1500 { String::new() } else { cell.to_owned() };
        warehouse.insert("adbc_loaded", 0, &file(0).edit("channel", nulled).set_every("amount", 4, ""));
        let report = site.check(0, &file(0).recode("zip", "870", "0870"));
        assert_eq!(alarms(&report), ["values_nulled amount", "values_nulled channel", "zeros_dropped zip"], "{driver}");
        assert_eq!(report["findings"][0]["message"], "500 values of amount are in the file and null in the table");
        warehouse.insert("adbc_loaded", 1, &file(1));
        assert_eq!(alarms(&site.check(1, &file(1))), [""; 0], "{driver}");
    }
}

#[test]
#[ignore = "needs the ADBC drivers"]
fn a_day_is_that_of_the_configured_zone() {
    for warehouse in Warehouse::all().filter(|warehouse| warehouse.driver != "sqlite") {
        warehouse.execute(
            "CREATE TABLE adbc_times (seen timestamptz); INSERT INTO adbc_times VALUES ('2026-01-05 16:00:00+00');",
        );
        let pass = warehouse.feed("table = \"adbc_times\", date_column = \"seen\"", "").pass(3);
        assert_eq!((&pass["loads"][0]["date"], &pass["loads"][0]["rows"]), (&date(1).into(), &1.into()), "{pass}");
    }
}

#[test]
#[ignore = "needs the ADBC drivers"]
fn a_file_that_is_missing_is_not_made_and_numbers_are_no_dates() {
    for warehouse in ["sqlite", "duckdb"].map(Warehouse::of) {
        assert_fails(&warehouse.feed("table = \"orders\"", "").run("run"), "there is no file");
        assert!(!warehouse.site.path("my #1.db").exists());
    }
    let sqlite = Warehouse::of("sqlite");
    sqlite.execute("CREATE TABLE orders (day); INSERT INTO orders VALUES (20260105);");
    assert_fails(&sqlite.feed("table = \"orders\", date_column = \"day\"", "").run("run"), "holds no dates");
}

#[cfg(feature = "postgres")]
#[test]
#[ignore = "needs the ADBC drivers"]
fn a_slow_query_is_cancelled_and_no_error_shows_a_secret() {
    let mut warehouse = Warehouse::of("postgresql");
    let slow = "SELECT 1 AS slow_for_adbc FROM pg_sleep(600)";
    assert_fails(&warehouse.feed(&format!("query = {slow:?}"), "timeout = \"3s\"\n").run("run"), "timeout of 3s");
    let running = "SELECT FROM pg_stat_activity WHERE query LIKE '%AS slow' || '_for_adbc%' AND state = 'active'";
    crate::site::eventually("the query is cancelled", || {
        crate::servers::database::connect().query(running, &[]).unwrap().is_empty()
    });

    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let working = warehouse.site.1[1].1.clone();
    warehouse.site.1[2].1 = "wr0ng".to_owned();
    for (uri, cause) in [
        (working, "password authentication failed"),
        (format!("postgresql://me@{}/db", silent.local_addr().unwrap()), "timeout of 3s"),
        ("postgresql://me:wr0ng%zz@127.0.0.1:1/db".to_owned(), "invalid"),
    ] {
        warehouse.site.1[1].1 = uri;
        let failed = warehouse.site.run("run");
        assert_fails(&failed, cause);
        assert!(!failed.err.contains("wr0ng"), "{}", failed.err);
    }
}
