//! Databases that stall, are reloaded, or are spelled in `psql`'s other ways. Most need the server of .ci/run.

#![cfg(feature = "postgres")]

use std::{
    io::{self, Read},
    net::{TcpListener, TcpStream},
    thread,
};

use serde_json::Value;

use crate::{
    export::Export,
    servers::{
        database::{connect, execute, insert, site, url},
        setting,
    },
    site::{FEED, Site, alarms, assert_fails, date, eventually, items, text},
};

const COLUMNS: &str = "(day date, id text, reg_type text, amount numeric, channel text)";

fn config(url: &str, keys: &str, settings: &str) -> String {
    format!("[feeds.feed]\nvendor = \"acme\"\npath = \"{url}\"\npostgres = {{ {keys} }}\n{settings}\n")
}

fn query(sql: &str, settings: &str) -> Site {
    site(&config(&url(), &format!("query = {sql:?}"), settings))
}

/// How many other sessions there are of which this holds.
fn sessions(condition: &str) -> i64 {
    let count = format!("SELECT count(*) FROM pg_stat_activity WHERE pid <> pg_backend_pid() AND {condition}");
    connect().query_one(&count, &[]).unwrap().get(0)
}

/// A port that takes connections and never answers, for as long as the listener lives.
fn silent_port() -> (TcpListener, u16) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    (listener, port)
}

/// The URL of a relay to the server that passes on the first 50 KB of each connection's answers, and no more.
fn relay_that_stops() -> String {
    let (listener, port) = silent_port();
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let server = TcpStream::connect(format!("127.0.0.1:{}", setting("POSTGRES_PORT"))).unwrap();
            let (mut from_client, mut to_server) = (client.try_clone().unwrap(), server.try_clone().unwrap());
            thread::spawn(move || io::copy(&mut from_client, &mut to_server));
            thread::spawn(move || io::copy(&mut server.take(50_000), &mut &client));
        }
    });
    format!("postgres://semdrift@127.0.0.1:{port}/postgres")
}

const MANY_ROWS: &str = "query = 'SELECT generate_series(1, 100000) AS n'";

#[test]
fn a_timeout_bounds_a_server_that_never_answers() {
    let (_listener, port) = silent_port();
    let (url, timeout) = (format!("postgres://me@127.0.0.1:{port}/db"), "timeout = \"300ms\"");
    let cause = format!("127.0.0.1 port {port}: timed out");
    for keys in ["table = 't', date_column = 'day'", "query = 'SELECT 1'"] {
        assert_fails(&Site::new(&config(&url, keys, timeout)).run("run"), &cause);
    }
    let loader = Site::new(&format!("{FEED}{timeout}\nloaded_into = {{ url = \"{url}\", table = \"t\" }}\n"));
    loader.deliver(0, &Export::small(0));
    assert_fails(&loader.run(&format!("check feed in/{}.csv", date(0))), &cause);
}

#[test]
fn a_password_in_any_spelling_is_refused_and_not_repeated() {
    for url in ["me:s3cret@127.0.0.1:1,127.0.0.1:2/db", "me:s3cret@/db?host=/none", "127.0.0.1:1?pass%77ord=s3cret"] {
        let ran = Site::new(&config(&format!("postgres://{url}"), "table = 't'", "")).run("run");
        assert_fails(&ran, "put it in PGPASSWORD");
        assert!(!ran.err.contains("s3cret"), "{}", ran.err);
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_timeout_bounds_a_lock_a_busy_statement_and_a_result_that_stops() {
    execute(&format!("CREATE TABLE held {COLUMNS}")).unwrap();
    let (mut holder, timeout) = (connect(), "timeout = \"2s\"");
    holder.batch_execute("BEGIN; LOCK held").unwrap();
    assert_fails(&site(&config(&url(), "table = 'held', date_column = 'day'", timeout)).run("run"), "for a lock");
    assert_fails(&query("SELECT pg_sleep(600) AS given_up", timeout).run("check feed"), "the feed's timeout of 2s");
    eventually("the statement is cancelled", || sessions("query LIKE '%given_up%'") == 0);
    assert_fails(&site(&config(&relay_that_stops(), MANY_ROWS, timeout)).run("check feed"), "timeout of 2s");
}

#[test]
#[ignore = "needs PostgreSQL, and waits out the limit on silence"]
fn without_a_timeout_a_statement_may_work_and_may_not_wait() {
    execute(&format!("CREATE TABLE held_long {COLUMNS}")).unwrap();
    let (mut holder, (_listener, port)) = (connect(), silent_port());
    holder.batch_execute("BEGIN; LOCK held_long").unwrap();
    let check = |url: &str, keys| site(&config(url, keys, "")).run("check feed");
    thread::scope(|scope| {
        scope.spawn(|| assert_fails(&check(&url(), "table = 'held_long'"), "for a lock"));
        scope.spawn(|| assert_fails(&check(&format!("postgres://me@127.0.0.1:{port}"), MANY_ROWS), "timed out"));
        scope.spawn(|| assert_fails(&check(&relay_that_stops(), MANY_ROWS), "timed out after 30s with no data"));
        assert_eq!(query("SELECT 1 AS n FROM pg_sleep(34)", "").json("check feed")["rows"], 1);
    });
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_reload_in_one_transaction_is_waited_for() {
    execute(&format!(
        "CREATE TABLE reloaded {COLUMNS} PARTITION BY RANGE (day);
         CREATE TABLE reloaded_part PARTITION OF reloaded DEFAULT;
         CREATE VIEW reloaded_view AS SELECT * FROM reloaded;
         CREATE FUNCTION reloaded_rows() RETURNS SETOF reloaded STABLE LANGUAGE plpgsql
             AS 'BEGIN RETURN QUERY SELECT * FROM reloaded; END'"
    ))
    .unwrap();
    insert("reloaded", 0, &Export::small(0));
    execute("CREATE TABLE staged AS SELECT * FROM reloaded").unwrap();
    let during_reload = |table: &str, site: &Site, line: &str| -> Value {
        let mut loader = connect();
        loader.batch_execute(&format!("BEGIN; TRUNCATE {table}; INSERT INTO {table} SELECT * FROM staged")).unwrap();
        thread::scope(|scope| {
            let reader = scope.spawn(|| site.json(line));
            eventually("the reader waits", || sessions("wait_event_type = 'Lock' AND query LIKE '%reloaded%'") == 1);
            loader.batch_execute("COMMIT").unwrap();
            reader.join().unwrap()
        })
    };
    for (table, keys) in [
        ("reloaded", "table = 'reloaded'"),
        ("reloaded_part", "query = 'SELECT id FROM reloaded_view UNION ALL SELECT id FROM staged WHERE false'"),
        ("reloaded", "query = 'SELECT * FROM reloaded_rows()'"),
    ] {
        assert_eq!(during_reload(table, &site(&config(&url(), keys, "")), "check feed")["rows"], 200, "{keys}");
    }
    let joined = query("SELECT id FROM staged UNION ALL SELECT id FROM reloaded", "");
    assert_eq!(during_reload("reloaded_part", &joined, "check feed")["rows"], 400);
    let dated = site(&config(&url(), "table = 'reloaded', date_column = 'day'", ""));
    assert_eq!(during_reload("reloaded", &dated, &format!("run --now {}", date(1)))["loads"][0]["rows"], 200);

    let loader = site(&format!("{FEED}loaded_into = {{ url = \"{}\", table = \"reloaded\" }}\n", url()));
    loader.deliver(0, &Export::sized(0, 210));
    assert_eq!(alarms(&during_reload("reloaded", &loader, &format!("check feed in/{}.csv", date(0)))), ["rows_lost"]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_day_that_failed_is_asked_for_again_after_later_ones() {
    execute(&format!("CREATE TABLE daily {COLUMNS}")).unwrap();
    (0..4).for_each(|day| insert("daily", day, &Export::small(day)));
    execute(&format!("UPDATE daily SET amount = 0 WHERE day = '{}'", date(1))).unwrap();
    let site = query("SELECT id, 1 / amount AS share FROM daily WHERE day = $1", "");
    let pass = |day| {
        let pass = site.pass(day);
        let dates: Vec<String> = items(&pass["loads"]).iter().map(|load| text(&load["date"]).to_owned()).collect();
        (dates, items(&pass["errors"]).len())
    };
    assert_eq!([pass(1), pass(3)], [(vec![date(0)], 0), (vec![date(2)], 1)]);
    execute("UPDATE daily SET amount = 5 WHERE amount = 0").unwrap();
    assert_eq!([pass(4), pass(4)], [(vec![date(1), date(3)], 0), (vec![], 0)]);
    assert_eq!(site.pass(5)["loads"][0]["rows"], 0, "a day with no rows is a load");
    execute("DROP TABLE daily").unwrap();
    assert_eq!(pass(20), (vec![], 1), "what fails every day is said once");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_date_that_stands_for_none_is_no_load() {
    let days = format!("'0001-01-01', '-infinity', 'infinity', NULL, '{}'", date(0));
    execute(&format!("CREATE TABLE undated AS SELECT unnest(ARRAY[{days}]::timestamp[]) AS day")).unwrap();
    let site = site(&config(&url(), "table = 'undated', date_column = 'day'", ""));
    assert_eq!([site.pass(1), site.pass(1)].map(|pass| items(&pass["loads"]).len()), [1, 0]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_limit_on_a_row_holds_for_its_cells_together() {
    let check = |mib: u32| {
        let cells = format!("SELECT repeat('a', 8 << 20) AS a, NULL AS b, repeat('c', {mib} << 20) AS c");
        query(&cells, "").json("check feed")
    };
    assert_eq!(check(8)["rows"], 1);
    let refused = check(9);
    assert_eq!(alarms(&refused), ["unreadable"]);
    assert!(text(&refused["findings"][0]["message"]).contains("row 1 is longer than the limit of 16 MiB"));
    let wide: Vec<String> = (0..1600).map(|at| format!("{at} AS c{at}")).collect();
    assert_eq!(query(&format!("SELECT {}", wide.join(", ")), "").json("check feed")["rows"], 1);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn psqls_spellings_connect_and_every_certificate_is_checked() {
    execute("CREATE ROLE certified LOGIN").unwrap();
    let (port, ca, folder) = (setting("POSTGRES_PORT"), setting("CA"), setting("FOLDER"));
    let (_listener, silent) = silent_port();
    let encoded = folder.replace('/', "%2F");
    // It has a row where the connection is encrypted.
    let keys = "query = 'SELECT 1 AS n FROM pg_stat_ssl WHERE pid = pg_backend_pid() AND ssl'";
    let check = |address: &str| {
        let site = site(&config(&format!("postgresql://{address}"), keys, ""));
        site.write("beside.pem", std::fs::read(&ca).unwrap());
        site.run("check feed --format json")
    };
    let here = format!("semdrift@localhost:{port}/postgres");
    let client = format!("sslcert={folder}/client.pem&sslkey={folder}/client.key");
    for (address, is_encrypted) in [
        (format!("{here}?sslrootcert=beside.pem"), true),
        (format!("{here}?sslmode=verify-full&sslrootcert={ca}&gssencmode=disable"), true),
        (format!("{here}?sslmode=verify-ca&sslrootcert={ca}&channel_binding=require"), true),
        (format!("{here}?sslmode=disable&sslrootcert=none.pem&application_name=it's%20me"), false),
        (format!("{here}?hostaddr=127.0.0.1&sslrootcert={ca}&target_session_attrs=primary"), true),
        (format!("{here}?target_session_attrs=prefer-standby"), false),
        (format!("certified@localhost:{port}/postgres?sslrootcert={ca}&{client}"), true),
        (format!("semdrift@[::1]:1,127.0.0.1:{silent},localhost:{port}/postgres?connect_timeout=2"), false),
        (format!("semdrift@127.0.0.1:{port},localhost:{port}/postgres?sslrootcert={ca}"), true),
        (format!("semdrift@/postgres?host={folder}&port={port}"), false),
        (format!("semdrift@{encoded}:{port}/postgres?sslmode=require"), false),
        (format!("?user=semdrift&dbname=postgres&host=localhost&port={port}"), false),
    ] {
        assert_eq!(check(&address).json()["rows"], u64::from(is_encrypted), "{address}");
    }
    for (address, cause) in [
        (format!("{here}?sslmode=verify-full"), "certificate"),
        (format!("{here}?sslrootcert=system"), "certificate"),
        (format!("{here}?sslrootcert={folder}/client.pem"), "certificate"),
        (format!("semdrift@127.0.0.1:{port}/postgres?sslmode=verify-ca&sslrootcert={ca}"), "not valid for name"),
        (format!("{here}?sslrootcert=semdrift.toml"), "holds no PEM certificate"),
        (format!("{here}?sslmode=verify"), "sslmode takes"),
        (format!("{here}?sslcrl=revoked.pem"), "unknown option `sslcrl`"),
        (format!("{here}?target_session_attrs=standby"), "it is not a standby"),
    ] {
        assert_fails(&check(&address), cause);
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_reload_in_several_transactions_is_waited_for_and_a_table_that_stays_empty_is_not() {
    execute(&format!("CREATE TABLE whole {COLUMNS}; CREATE TABLE by_day {COLUMNS}")).unwrap();
    let whole = site(&config(&url(), "table = 'whole'", "settle = '0s'"));
    let by_day = query("SELECT id, reg_type FROM by_day WHERE day = $1", "settle = '0s'");
    let empty = || execute("TRUNCATE whole, by_day").unwrap();
    let fill = |today: u32| {
        insert("whole", 0, &Export::small(today));
        (0..today).for_each(|day| insert("by_day", day, &Export::small(day)));
    };
    let rows_judged = |day: u32, time: &str| {
        let rows = |pass: Value| items(&pass["loads"]).iter().map(|load| load["rows"].as_u64().unwrap()).collect();
        [&whole, &by_day].map(|site| -> Vec<u64> { rows(site.json(&format!("run --now {}T{time}", date(day)))) })
    };
    for day in 1..9 {
        empty();
        fill(day);
        rows_judged(day, "06:00");
    }
    [&whole, &by_day].iter().for_each(|site| assert_eq!(site.run("baseline approve feed --by ops").code, 0));

    empty();
    assert_eq!(rows_judged(9, "06:00"), [[0; 0]; 2]);
    assert_eq!(whole.json("status")["unjudged"][0]["reason"], "reloading");
    fill(9);
    assert_eq!(rows_judged(9, "06:15"), [[204], [203]]);
    assert_eq!([whole.changes().len(), by_day.changes().len()], [0, 0]);

    empty();
    assert_eq!([rows_judged(10, "06:00"), rows_judged(10, "06:45")], [[[0; 0]; 2]; 2]);
    assert_eq!(rows_judged(10, "07:00"), [[0], [0]]);
    assert_eq!([&whole, &by_day].map(|site| site.changes()[0]["kind"].clone()), ["volume"; 2]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_short_table_that_still_grows_is_waited_for() {
    execute(&format!("CREATE TABLE growing {COLUMNS}")).unwrap();
    insert("growing", 0, &Export::small(0));
    let site = site(&config(&url(), "table = 'growing'", ""));
    site.pass(0);
    execute("DELETE FROM growing WHERE reg_type <> 'COMP'").unwrap();
    let pass = thread::scope(|scope| {
        let (pass, mut loader) = (scope.spawn(|| site.pass(1)), connect());
        while !pass.is_finished() {
            loader.batch_execute("INSERT INTO growing SELECT * FROM growing LIMIT 1; SELECT pg_sleep(0.3)").unwrap();
        }
        pass.join().unwrap()
    });
    assert!(items(&pass["loads"]).is_empty() && pass["remarks"].to_string().contains("reloaded"), "{pass}");
    assert_eq!(items(&site.pass(1)["loads"]).len(), 1, "once it rests it is judged, however short");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_first_day_that_failed_is_asked_for_again_too() {
    let site = query("SELECT id FROM late_to_exist WHERE day = $1", "");
    assert_eq!(items(&site.pass(1)["errors"]).len(), 1);
    execute(&format!("CREATE TABLE late_to_exist {COLUMNS}")).unwrap();
    (0..2).for_each(|day| insert("late_to_exist", day, &Export::small(day)));
    assert_eq!(
        items(&site.pass(2)["loads"]).iter().map(|load| text(&load["date"])).collect::<Vec<_>>(),
        [date(0), date(1)]
    );
}

#[test]
#[ignore = "needs PostgreSQL"]
fn arrays_and_records_are_spelled_as_in_a_json_file() {
    let names = "words grid empty objects list pair.f1 pair.f2 raw span fee".split(' ');
    let as_codes = names.map(|name| format!("columns.{name:?}.role = \"code\"\n")).collect::<Vec<_>>().concat();
    let site = query(
        r#"SELECT ARRAY['a b', NULL, 'c"d'] AS words, ARRAY[[1.5, 2], [3, 4]] AS grid, '{}'::int[] AS empty,
           ARRAY['{"a": 1}'::jsonb] AS objects, '[1,  2]'::json AS list, ROW(1, 'x') AS pair, 'abc'::bytea AS raw,
           '1 mon 2 days'::interval AS span, 12.5::money AS fee FROM generate_series(1, 40)"#,
        &format!("{as_codes}read.decimal = \",\""),
    );
    assert_eq!(site.json("check feed")["rows"], 40);
    site.run("baseline approve feed --by ops");
    let shown = site.json("baseline show feed");
    let spelled = |column: &Value| format!("{} {}", text(&column["name"]), text(&column["codes"][0]));
    assert_eq!(
        items(&shown["baselines"][0]["columns"]).iter().map(spelled).collect::<Vec<_>>(),
        [
            r#"words ["a b",null,"c\"d"]"#,
            "grid [[1.5,2],[3,4]]",
            "empty []",
            r#"objects [{"a":1}]"#,
            "list [1,2]",
            "pair.f1 1",
            "pair.f2 x",
            "raw abc",
            "span 1 mon 2 days",
            "fee 12,50",
        ]
    );
}
