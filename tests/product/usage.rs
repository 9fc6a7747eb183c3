//! Getting started, and getting it wrong.

use crate::{
    export::Export,
    site::{FEED, Site, items},
};

#[test]
fn init_finds_the_pattern_and_lists_what_is_kept() {
    let site = Site::new("");
    for (show, day) in [("expo", 5), ("expo", 6), ("summit", 6)] {
        site.write(&format!("exports/{show}/reg_2026010{day}.csv"), Export::registrations(day).csv());
    }
    let added = site.json("init exports --feed reg --vendor acme");
    assert_eq!(
        (&added["path"], &added["columns"][3]["values_kept"]),
        (&"exports/{instance}/reg_{date}.csv".into(), &false.into())
    );
    assert_eq!(items(&site.pass(1)["loads"]).len(), 3);
    assert_eq!(site.run("init exports --feed reg --vendor acme").code, 2);
}

#[test]
fn a_wrong_configuration_names_its_line_and_the_fix() {
    for (extra, message) in [
        ("strict_shap = true", "line 4: unknown key \"strict_shap\"; try \"strict_shape\""),
        ("mode = \"snapshots\"", "try \"snapshot\""),
        ("severity = { null_rates = \"off\" }", "try \"null_rate\""),
        ("due = \"at six\"", "line 4: \"at six\" is not a cron schedule"),
        ("grace = \"soon\"", "not a duration"),
        ("read = { encoding = \"klingon\" }", "encoding \"klingon\" is unknown"),
        ("[email]\nsmtp = \"smtp://me:hunter2@example.com\"", "SEMDRIFT_SMTP_PASSWORD"),
        ("[feeds.other]\nvendor = \"x\"", "needs the key \"path\""),
    ] {
        let ran = Site::new(&format!("{FEED}{extra}\n")).run("run");
        assert!(
            ran.code == 2 && ran.err.contains(message) && ran.err.lines().count() == 1 && !ran.err.contains("hunter2"),
            "{}",
            ran.err
        );
    }
}

#[test]
fn a_wrong_argument_exits_2_and_makes_no_store() {
    let site = Site::new(FEED);
    site.write("a.csv", "id\n1\n");
    for (line, message) in [
        ("check fed a.csv", "try \"feed\""),
        ("check feed missing.csv", "missing.csv"),
        ("check feed a.csv --date 2026-13-01", "not a date"),
        ("profile a.csv --key idd", "try \"id\""),
        ("baseline approve feed --by ops", "semdrift run feed"),
        ("changes accept 7 --by ops", "no change 7"),
        ("scorecard --quarter Q1", "2026Q1"),
        ("status --format csv", "--format json"),
        ("status --now yesterday", "--now"),
        ("status --config other.toml", "semdrift init"),
        ("explain recoded_category", "try"),
    ] {
        let ran = site.run(line);
        assert!(ran.code == 2 && ran.out.is_empty() && ran.err.contains(message), "{line}: {}", ran.err);
    }
    assert!(!site.path("semdrift.db").exists());
    assert!(site.run("completions bash").out.contains("scorecard"));
}

#[test]
fn the_library_checks_as_the_command_does() {
    let site = Site::approved(FEED, 8, Export::small);
    site.deliver(8, &Export::small(8).without("amount"));
    let report = semdrift::check(
        site.path("semdrift.toml"),
        "feed",
        site.path("in/2026-01-13.csv"),
        &semdrift::CheckOptions::default(),
    )
    .unwrap();
    assert_eq!(
        (report.verdict, report.findings[0].kind, site.mails("alert").len()),
        (semdrift::Verdict::Stop, semdrift::Kind::ColumnDropped, 1)
    );
}
