//! The tally, its mail, its evidence and its pages.

use serde_json::json;
use sha2::{Digest, Sha256};

use crate::{
    export::Export,
    site::{FEED, Site, date, items, text},
    snapshot::Snapshot,
};

#[test]
fn a_year_of_41_unreviewed_shape_changes_tallies_41() {
    let vendor = |feed: usize| ["big", "mid", "low"][feed / 3];
    let site = Site::new(
        &(0..9)
            .map(|feed| format!("[feeds.f{feed}]\nvendor = \"{}\"\npath = \"f{feed}/{{date}}.csv\"\n", vendor(feed)))
            .collect::<String>(),
    );
    // 29 additions, 4 drops, 3 renames and 5 type changes; the first 26 are one vendor's.
    let feed_of = |change: usize| if change < 26 { change % 3 } else { 3 + change % 6 };
    for (feed, day) in (0..9).flat_map(|feed| (0..360).step_by(4).map(move |day| (feed, day))) {
        let columns = (0..41).filter(|&change| feed_of(change) == feed && change >= 29);
        let mut load =
            columns.fold(Export::sized(day, 30), |load, change| load.with(&format!("c{change}"), &format!("{change}")));
        for change in (0..41).filter(|&change| feed_of(change) == feed && day as usize >= 32 + change * 8) {
            let column = format!("c{change}");
            load = match change {
                0..29 => load.with(&column, "x"),
                29..33 => load.without(&column),
                33..36 => load.rename(&column, &format!("d{change}")),
                _ => load.edit(&column, |_, cell| format!("{cell} pcs")),
            };
        }
        site.write(&format!("f{feed}/{}.csv", date(day)), load.csv());
    }
    site.pass(357);
    (0..9).for_each(|feed| drop(site.run(&format!("baseline approve f{feed} --by ops --to {}", date(28)))));
    let card = site.json("scorecard --quarter 2026Q4 --quarters 4");
    let vendors = items(&card["vendors"]);
    assert_eq!(vendors.iter().map(|score| score["confirmed_undeclared"].as_u64().unwrap()).sum::<u64>(), 41, "{card}");
    assert_eq!((text(&vendors[0]["vendor"]), &vendors[0]["undeclared"]), ("big", &json!(26)));
    assert_eq!((vendors[0]["share_of_undeclared"].as_f64().unwrap() * 100.0).round(), 63.0);
}

fn with_three_changes(settings: &str) -> Site {
    let other = "[feeds.other]\nvendor = \"rival\"\npath = \"other/{date}.csv\"\n";
    let site = Site::new(&format!(
        "{settings}[vendors.acme]\nname = \"Acme <b>\"\nnotice_days = 20\nrenewal = 2026-06-30\n{FEED}{other}"
    ));
    for day in 0..40 {
        let load =
            if day >= 30 { Export::small(day).recode("reg_type", "COMP", "=cmd|<script>") } else { Export::small(day) };
        let load = if day >= 33 { load.with("=extra", "1") } else { load };
        site.deliver(day, &if day >= 36 { load.without("channel") } else { load });
    }
    site.write(&format!("other/{}.csv", date(39)), Export::small(0).csv());
    site.pass(39);
    site.run(&format!("baseline approve feed --by ops --to {}", date(20)));
    site
}

#[test]
fn notices_and_reviews_decide_the_columns() {
    let _snapshot = Snapshot::start();
    let site = with_three_changes("");
    let notice = |column: &str, received: u32, effective: u32| {
        site.json(&format!(
            "notice add feed --column {column} --received {} --effective {} --by ops",
            date(received),
            date(effective)
        ))
    };
    let counts = || {
        ["undeclared", "confirmed_undeclared", "short_notice", "declared"]
            .map(|key| site.json("scorecard --quarter 2026Q1 --vendor acme")["vendors"][0][key].clone())
    };
    assert_eq!(counts(), [3, 2, 0, 0]);
    notice("reg_type", 0, 61);
    let in_time = notice("=extra", 13, 33);
    notice("channel", 17, 36);
    assert_eq!(counts(), [1, 0, 1, 1]);
    site.run(&format!("notice withdraw {} --by ops", in_time["id"]));
    site.run("changes dismiss 1 --by ops");
    assert_eq!(counts(), [1, 1, 1, 0]);
}

#[test]
fn a_quarter_is_mailed_once_to_each_vendor_and_kept_as_sent() {
    let _snapshot = Snapshot::start();
    let site = with_three_changes("");
    site.run("run --now 2026-04-07");
    assert_eq!(site.mails("scorecard").len(), 0);
    site.run("run --now 2026-04-08");
    site.run("changes dismiss 2 --by ops");
    site.run("run --now 2026-04-09");
    let [mail] = site.mails("scorecard").try_into().unwrap();
    assert!(
        ["text/plain", "text/html", "acme-2026Q1.csv", "Renewal is on 2026-06-30, in 83 days"]
            .iter()
            .all(|part| mail.contains(part)),
        "{mail}"
    );
    assert!(!mail.contains("rival"));
    assert_eq!(
        site.json("scorecard --quarter 2026Q1 --as-sent")["mailed"][0]["scorecard"]["vendors"][0]["undeclared"],
        3
    );
}

#[test]
fn a_fiscal_year_moves_the_quarters() {
    let card = with_three_changes("[scorecard]\nfiscal_year_start = 2\n").json("scorecard --now 2026-04-30");
    assert_eq!(
        [&card["quarter"], &card["from"], &card["vendors"][0]["undeclared"]],
        [&json!("2026Q1"), &json!("2026-02-01"), &json!(3)]
    );
}

#[test]
fn evidence_names_the_files_and_a_vendors_text_stays_text() {
    let site = with_three_changes("");
    let csv = site.run("scorecard --quarter 2026Q1 --evidence proof --format csv").out
        + &site.run("history feed --format csv").out;
    let cells: Vec<String> = csv::ReaderBuilder::new()
        .flexible(true)
        .from_reader(csv.as_bytes())
        .records()
        .flat_map(|row| row.unwrap().iter().map(str::to_owned).collect::<Vec<_>>())
        .collect();
    assert!(cells.contains(&"'=extra".to_owned()) && !cells.iter().any(|cell| cell.starts_with('=')));

    let proof: serde_json::Value = serde_json::from_str(&site.read("proof/acme/change-1.json")).unwrap();
    let digest = Sha256::digest(site.read(&format!("in/{}.csv", date(30))))
        .iter()
        .fold(String::new(), |hex, byte| format!("{hex}{byte:02x}"));
    assert_eq!(
        [&proof["first_bad"]["files"][0]["sha256"], &proof["last_good"]["date"], &proof["notice_on_record"]],
        [&digest, &date(29), "no notice on record"]
    );

    site.run("report --out pages");
    for page in ["index", "feed-feed", "change-1", "vendor-acme"].map(|page| site.read(&format!("pages/{page}.html"))) {
        assert!(
            page.contains("&lt;script&gt;")
                && !page.contains("<script")
                && !page.contains("Acme <b>")
                && !page.contains("http://")
                && !page.contains("https://")
        );
    }
    assert!(!site.read("pages/vendor-acme.html").contains("rival"));
    site.run("history feed --format parquet --out history.parquet");
    assert_eq!(site.json("profile history.parquet")["rows"], 40);
}

#[test]
fn the_demo_finds_what_it_planted_and_nothing_else() {
    let _snapshot = Snapshot::start();
    let site = Site::new("");
    let card = site.json("demo year");
    assert_eq!(items(&card["vendors"]).iter().map(|score| score["loads"].as_u64().unwrap()).sum::<u64>(), 4380);
    site.note_store("year/");
    let changes = site.json("changes list --config year/semdrift.toml");
    let unseen: Vec<&str> = items(&changes["changes"])
        .iter()
        .filter(|c| c["class"] != "shape" && c["severity"] != "info")
        .map(|c| text(&c["kind"]))
        .collect();
    assert_eq!(
        unseen,
        [
            "category_recoded",
            "null_rate",
            "time_shifted",
            "scale_changed",
            "resent",
            "category_recoded",
            "scale_changed",
            "window_changed",
            "volume",
            "scale_changed"
        ]
    );
    let alerts = site.mails_in("year/outbox", "alert");
    let recode = alerts.iter().find(|mail| mail.contains("COMP") && mail.contains("CX")).unwrap();
    assert!(recode.contains("It hits sql/free_passes.sql."), "{recode}");
    assert!(std::fs::metadata(site.path("year/semdrift.db")).unwrap().len() < 4380 * 50_000);
    assert_eq!(site.run("demo year/exports").code, 2, "another folder's files are never replaced");
}
