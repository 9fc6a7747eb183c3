//! On a project that dbt compiles, and on the logs of a PostgreSQL server. .ci/run provides both.

use std::{fs, io::Read, process::Command};

use serde_json::json;

use super::{column, names, read_by};
use crate::{
    export::Export,
    servers::{database::connect, setting},
    site::{Site, eventually, items, text},
};

const PROJECT: [(&str, &str); 8] = [
    ("dbt_project.yml", "{name: shop, version: '1.0', profile: shop, flags: {send_anonymous_usage_stats: false}}"),
    ("models/staged.sql", "with source as (select * from {{ source('raw', 'regs') }})\nselect id, reg_type as ticket, amount from source"),
    ("models/only_free.sql", "{{ config(materialized='ephemeral') }} select * from {{ ref('staged') }} where {{ is_free('ticket') }}"),
    ("macros/is_free.sql", "{% macro is_free(column) %}{{ column }} = 'COMP'{% endmacro %}"),
    ("models/free_passes.sql", "{{ config(materialized='table', alias='passes') }} select count(*) as n from {{ ref('only_free') }}"),
    ("models/pass_report.sql", "select n from {{ ref('free_passes') }}"),
    ("models/revenue.sql", "select sum(amount) as total from {{ ref('staged') }}"),
    (
        "models/schema.yml",
        "sources: [{name: raw, tables: [{name: regs}]}]
models:
  - name: staged
    columns:
      - name: ticket
        data_tests: [{accepted_values: {name: known_tickets, arguments: {values: [FULL, DAY, COMP]}}}]
exposures:
  - {name: door_list, type: dashboard, owner: {name: Events, email: events@example.com}, depends_on: [ref('pass_report')]}
  - {name: board_pack, type: dashboard, owner: {name: Finance}, depends_on: [ref('revenue')]}",
    ),
];

const TABLE: &str = "CREATE SCHEMA IF NOT EXISTS raw;
    CREATE TABLE IF NOT EXISTS raw.regs (id text, reg_type text, amount numeric, channel text)";

/// A database of its own, with the feed's table in it.
fn database(name: &str) -> postgres::Client {
    connect().batch_execute(&format!("CREATE DATABASE {name}")).unwrap();
    let mut settings: postgres::Config = crate::servers::database::url().parse().unwrap();
    let mut client = settings.dbname(name).password(setting("PASSWORD")).connect(postgres::NoTls).unwrap();
    client.batch_execute(TABLE).unwrap();
    client
}

fn dbt(site: &Site, command: &str) {
    let mut dbt = Command::new(setting("DBT"));
    dbt.args([command, "--profiles-dir", "."]).current_dir(site.path("dbt")).env("DO_NOT_TRACK", "1");
    let output = dbt.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
}

#[test]
#[ignore = "needs dbt and PostgreSQL"]
fn a_dbt_project_gives_its_models_tests_and_exposures() {
    database("compiled");
    let site = read_by("\"dbt/target/manifest.json\"");
    PROJECT.iter().for_each(|(name, content)| site.write(&format!("dbt/{name}"), content));
    let output = json!({
        "type": "postgres", "host": "127.0.0.1", "port": setting("POSTGRES_PORT").parse::<u16>().unwrap(),
        "user": "semdrift", "password": setting("PASSWORD"), "dbname": "compiled", "schema": "mart",
    });
    site.write("dbt/profiles.yml", json!({"shop": {"target": "ci", "outputs": {"ci": output}}}).to_string());

    dbt(&site, "parse");
    assert!(site.run("readers feed").out.contains("run `dbt compile`"));

    dbt(&site, "compile");
    assert_eq!(site.done("readers feed")["unparsed"], json!([]));
    assert_eq!(names(&column(&site, "channel")["readers"]), [""; 0], "no model uses it, though one has a star");
    site.check(8, &Export::small(8).recode("reg_type", "COMP", "CX"));
    let hit = site.json("changes show 1")["readers"].take();
    assert_eq!(names(&hit), ["free_passes", "only_free", "known_tickets", "pass_report", "door_list"]);
    assert!(site.mails("alert")[0].contains("door_list (exposure, owner Events <events@example.com>)"));
    site.check(9, &Export::small(9).rescale("amount", 100.0, 0.0));
    let hit = site.json("changes show 2")["readers"].take();
    assert_eq!(names(&hit), ["only_free", "revenue", "staged", "board_pack"]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn postgresql_gives_its_queries_in_the_csvlog_and_in_pg_stat_statements() {
    let mut client = database("logged");
    client.batch_execute("CREATE EXTENSION pg_stat_statements; SET log_statement = 'all'").unwrap();
    for statement in [
        "CREATE VIEW tickets AS SELECT reg_type AS kind, amount FROM raw.regs",
        "SELECT count(*)\nFROM tickets -- \"free\"\nWHERE kind = 'COMP'",
        "SELECT sum(amount) FROM raw.regs WHERE now() - interval '1 day' > date '2026-01-01'",
    ] {
        client.batch_execute(statement).unwrap();
    }
    client.query("SELECT 1 FROM raw.regs WHERE channel = $1", &[&"it's"]).unwrap();
    client.query("SELECT 1 FROM raw.regs WHERE id = ANY($1)", &[&vec!["a b", "c"]]).unwrap();
    let export = "COPY (SELECT * FROM pg_stat_statements
        WHERE dbid = (SELECT oid FROM pg_database WHERE datname = 'logged')) TO STDOUT (FORMAT csv, HEADER)";
    let mut statistics = Vec::new();
    client.copy_out(export).unwrap().read_to_end(&mut statistics).unwrap();
    let log = || fs::read_to_string(format!("{}/postgres/log/server.csv", setting("FOLDER"))).unwrap();
    eventually("the server has written its log", || log().contains("TO STDOUT"));

    let site = read_by("\"log.csv\"");
    site.write("log.csv", log());
    let today = chrono::Utc::now().date_naive();
    let reader = column(&site, "channel")["readers"][0].take();
    assert_eq!([&reader["filters_on"], &reader["owner"]], [&json!(["it's"]), &json!("semdrift")]);
    assert!([today, today.pred_opt().unwrap()].contains(&text(&reader["last_read"]).parse().unwrap()));
    assert_eq!(column(&site, "id")["readers"][0]["filters_on"], json!(["a b", "c"]));
    site.check(8, &Export::small(8).recode("reg_type", "COMP", "CX"));
    let change = site.json("changes show 1");
    let [hit] = items(&change["readers"]) else { panic!("{change}") };
    assert_eq!([&hit["filters_on"], &hit["via"]], [&json!(["COMP"]), &json!("tickets")]);

    // These have parameters in place of their literals, and no times.
    site.write("log.csv", statistics);
    let change = site.json("changes show 1");
    assert_eq!((items(&change["readers"]).len(), items(&change["possible_readers"]).len()), (0, 1), "{change}");
    assert_eq!(items(&column(&site, "amount")["readers"]).len(), 2);
    assert_eq!(site.done("readers feed")["unparsed"], json!([]));
}
