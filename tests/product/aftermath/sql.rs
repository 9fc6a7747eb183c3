//! The SQL, run on real databases: on a table of text, and on one with types.

use std::process::Command;

use super::cases::{BAD_DAYS, CASES, Case, DAYS, orders, table};
use crate::{
    export::Export,
    site::{Site, assert_fails, date},
};

/// Runs some statements, and gives the result of the last as text.
type Engine = fn(&Site, &[String]) -> Export;

fn in_duckdb(site: &Site, statements: &[String]) -> Export {
    const PROGRAM: &str = "import csv, duckdb, json, sys
db = duckdb.connect(config={'autoinstall_known_extensions': False})
for statement in json.load(open('statements.json')): db.execute(statement)
csv.writer(sys.stdout).writerows([[column[0] for column in db.description], *db.fetchall()])";
    site.write("statements.json", serde_json::to_vec(statements).unwrap());
    let ran = Command::new("python").args(["-c", PROGRAM]).current_dir(site.path("")).output().unwrap();
    assert!(ran.status.success(), "{}\n{}", statements.last().unwrap(), String::from_utf8_lossy(&ran.stderr));
    table(&String::from_utf8(ran.stdout).unwrap())
}

#[cfg(feature = "postgres")]
fn in_postgres(_: &Site, statements: &[String]) -> Export {
    let answers = crate::servers::database::connect().simple_query(&statements.join(";\n"));
    let mut result = Export { header: Vec::new(), rows: Vec::new() };
    for answer in answers.unwrap_or_else(|error| panic!("{}\n{error:?}", statements.last().unwrap())) {
        if let postgres::SimpleQueryMessage::Row(row) = answer {
            result.header = row.columns().iter().map(|column| column.name().to_owned()).collect();
            result.rows.push((0..row.len()).map(|at| row.get(at).unwrap_or("").to_owned()).collect());
        }
    }
    result
}

/// A table of all loads, which gains a column when one comes under a new name.
fn loading(case: &Case, has_types: bool) -> Vec<String> {
    let quoted = |name: &String| format!("\"{}\"", name.replace('"', "\"\""));
    let mut names = case.delivered(BAD_DAYS.start).header;
    names.extend(orders(0).header.into_iter().filter(|name| !names.contains(name)).collect::<Vec<_>>());
    let column = |name: &String| match name.as_str() {
        "amount" if has_types => "amount NUMERIC(12, 2)".to_owned(),
        "ordered_at" if has_types => "ordered_at TIMESTAMP".to_owned(),
        _ => format!("{} TEXT", quoted(name)),
    };
    let columns = names.iter().map(column).collect::<Vec<_>>().join(", ");
    let insert = |day: u32| {
        let Export { header, rows } = case.delivered(day);
        let cell =
            |cell: &String| if cell.is_empty() { "NULL".to_owned() } else { format!("'{}'", cell.replace('\'', "''")) };
        let row =
            |row: &Vec<String>| format!("('{}', {})", date(day), row.iter().map(cell).collect::<Vec<_>>().join(", "));
        let (names, rows) = (header.iter().map(quoted).collect::<Vec<_>>(), rows.iter().map(row).collect::<Vec<_>>());
        format!("INSERT INTO \"My orders\" (day, {}) VALUES {}", names.join(", "), rows.join(", "))
    };
    let create =
        format!("CREATE TEMP TABLE \"My orders\" (day {}, {columns})", if has_types { "DATE" } else { "TEXT" });
    [create].into_iter().chain(DAYS.map(insert)).collect()
}

fn agrees_with_the_true_data(dialect: &str, engine: Engine) {
    let truth = Export { header: orders(0).header, rows: DAYS.flat_map(|day| orders(day).rows).collect() };
    for case in &CASES {
        let (site, id) = case.site();
        let sql = |more: &str| {
            let ran = site.run(&format!("changes sql {id} --table My~orders --dialect {dialect}{more}"));
            assert_eq!(ran.code, 0, "{}", ran.err);
            ran.out
        };
        // Without a date column, the times of the orders tell the loads apart.
        let by_times = (case.kind == "scale_changed").then_some((true, ""));
        let ways = [(false, " --date-column day"), (case.kind != "format_changed", " --date-column day")];
        for (has_types, flags) in ways.into_iter().chain(by_times) {
            let query = |query: String| engine(&site, &[loading(case, has_types), vec![query]].concat());
            let mut restored = query(format!("SELECT * FROM ({}) AS q ORDER BY id", sql(flags))).without("day");
            restored = restored.rescale("amount", 1.0, 0.0);
            assert_eq!(restored.header, truth.header, "{}", case.name);
            let wrong = restored.rows.iter().zip(&truth.rows).find(|(a, b)| a != b);
            assert_eq!((wrong, restored.rows.len()), (None, truth.rows.len()), "{}: {}", case.name, sql(flags));
            let chosen = query(format!(
                "SELECT day, id FROM \"My orders\" WHERE {} ORDER BY id",
                sql(&format!("{flags} --where"))
            ));
            assert!(chosen.rows == case.affected(), "{}: {} rows", case.name, chosen.rows.len());
        }
    }
}

#[test]
#[ignore = "needs Python with DuckDB"]
fn a_word_among_the_amounts_does_not_break_the_statement() {
    let export = |day: u32| orders(day).set_every("amount", 40, "N/A");
    let site = Site::approved(crate::site::FEED, BAD_DAYS.start, export);
    site.check(BAD_DAYS.start, &orders(BAD_DAYS.start).rescale("amount", 100.0, 0.0).set_every("amount", 40, "N/A"));
    let create = "CREATE TABLE t AS FROM (VALUES ('N/A'), ('49500')) AS cells(amount), (VALUES ('DAY')) AS days(day)";
    let ran = site.run("changes sql 1 --table t --dialect duckdb --date-column day");
    assert_eq!(ran.code, 0, "{}", ran.err);
    let select = ran.out;
    let statements = [create.replace("DAY", &date(BAD_DAYS.start)), format!("SELECT sum(amount)::int FROM ({select})")];
    assert_eq!(in_duckdb(&site, &statements).rows, [["495"]]);
}

#[test]
#[ignore = "needs Python with DuckDB"]
fn duckdb_gives_the_true_data() {
    agrees_with_the_true_data("duckdb", in_duckdb);
}

#[cfg(feature = "postgres")]
#[test]
#[ignore = "needs PostgreSQL"]
fn postgres_gives_the_true_data() {
    agrees_with_the_true_data("postgres", in_postgres);
}

#[test]
fn names_and_codes_are_quoted_for_each_dialect_and_a_seed_has_them_as_they_are() {
    let (site, id) = CASES[2].site();
    for (dialect, table, code) in [
        ("postgres", r#""raw"."x"";drop""#, r"E'front\\desk''s'"),
        ("duckdb", r#""raw"."x"";drop""#, r"'front\desk''s'"),
        ("snowflake", r#""RAW"."x"";drop""#, r"'front\\desk\'s'"),
        ("bigquery", "`raw`.`x\";drop`", r"'front\\desk\'s'"),
    ] {
        let sql = site.run(&format!("changes sql {id} --table raw.x\";drop --dialect {dialect}")).out;
        assert!(sql.starts_with("SELECT") && sql.contains(table) && sql.contains(code), "{sql}");
    }
    let seed = "column_name,delivered,original\nchannel,app,mobile\nchannel,front\\desk's,o'desk\n";
    assert_eq!(site.run(&format!("changes sql {id} --seed")).out, seed);
    let (site, id) = CASES[5].site();
    assert_fails(&site.run(&format!("changes sql {id} --seed")), "a seed maps codes");
}
