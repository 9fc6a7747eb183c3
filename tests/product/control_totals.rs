//! A vendor's own counts, sums and checksums, held against its rows.

use serde_json::Value;
use sha2::Digest;

use crate::{
    layouts::ledger::{Ledger, NAMES, bars, commas, money, padded},
    site::{FEED, Site, alarms, assert_fails, date, items, text},
};

const APPROVED: u32 = 6;

fn ledger(day: u32) -> Ledger {
    Ledger::on(day, 400 + (day as usize * 7) % 23)
}

fn short_of(day: u32, rows: usize) -> Ledger {
    let mut short = ledger(day);
    short.0.drain(100..100 + rows);
    short
}

/// The same rows, with one amount a cent higher.
fn off_by_a_cent(day: u32) -> Ledger {
    let mut off = ledger(day);
    off.0[50][4] = money(off.0[50][4].replace('.', "").parse::<i64>().unwrap() + 1);
    off
}

fn file(day: u32) -> String {
    format!("in/{}.csv", date(day))
}

fn approved(config: &str, deliver: impl Fn(&Site, u32)) -> Site {
    let site = Site::new(config);
    (0..APPROVED).for_each(|day| deliver(&site, day));
    site.pass(APPROVED - 1);
    assert_eq!(site.run("baseline approve feed --by ops").code, 0);
    site
}

fn dry_run(site: &Site, content: &str) -> Value {
    site.pipe(&format!("check feed - --date {} --dry-run --format json", date(APPROVED)), content).json()
}

fn check(site: &Site, day: u32, content: &str) -> Value {
    site.write(&file(day), content);
    site.json(&format!("check feed {} --now {}T12:00", file(day), date(day)))
}

fn message(report: &Value) -> &str {
    assert_eq!((alarms(report), &report["verdict"]), (vec!["control_total".to_owned()], &"stop".into()), "{report}");
    let finding = items(&report["findings"]).iter().find(|finding| finding["kind"] == "control_total").unwrap();
    assert_eq!(finding["evidence"], "exact");
    text(&finding["message"])
}

/// A file with the rows of the first ledger and the totals of the second.
type Form = fn(&Ledger, &Ledger) -> String;

fn with_trailer(rows: &Ledger, told: &Ledger) -> String {
    format!("HDR|SALES|20260105\n{}TRL|{:06}|{}\n", rows.table(bars), told.0.len(), told.total())
}

#[test]
fn a_lost_row_and_a_lost_cent_show_in_every_kind_of_total() {
    // Each form says whether it has a sum of the amounts.
    let forms: [(Form, bool); 11] = [
        (with_trailer, true),
        (|rows, told| format!("{}T,{}\n", rows.csv(), told.0.len() + 2), false),
        (|rows, told| format!("HDR,20260105,{}\n{}", told.0.len(), rows.csv()), false),
        (|rows, told| format!("{}Total,,,,{}\n", rows.csv(), told.total()), true),
        (|rows, told| format!("{}Summe;;;;{} €\n", rows.csv(), told.total()).replace(',', ";").replace('.', ","), true),
        (|rows, told| format!("{}\n({} rows affected)\n", rows.table(|row| padded(row, "  ")), told.0.len()), false),
        (|rows, told| format!("{}TRL{:08}{:014}\n", rows.csv(), told.0.len(), told.cents()), true),
        (
            |rows, told| {
                let gross: i64 = told.0.iter().map(|row| row[4].replace(['.', '-'], "").parse::<i64>().unwrap()).sum();
                format!("CH,{}\n{}SF,{}\n", commas(NAMES), rows.rows(|row| format!("SB,{}", commas(row))), money(gross))
            },
            true,
        ),
        (|rows, told| format!("{}\nrows,sum\n{},{}\n", rows.csv(), told.0.len(), told.total()), true),
        (|rows, told| format!(r#"{{"meta":{{"count":{}}},"sales":{}}}"#, told.0.len(), rows.json()), false),
        (|rows, told| format!("<d><CtrlSum>{}</CtrlSum>{}</d>", told.total(), rows.xml("sale")), true),
    ];
    for (at, (form, has_sum)) in forms.into_iter().enumerate() {
        let site = approved(FEED, |site, day| site.write(&file(day), form(&ledger(day), &ledger(day))));
        let (whole, short) = (ledger(APPROVED), short_of(APPROVED, 1));
        let found = [(&whole, &whole), (&short, &short), (&short, &whole), (&off_by_a_cent(APPROVED), &whole)]
            .map(|(rows, told)| alarms(&dry_run(&site, &form(rows, told))).join(" "));
        assert_eq!(found, ["", "", "control_total", if has_sum { "control_total" } else { "" }], "form {at}");
    }
}

fn feed_with_trailer() -> Site {
    approved(FEED, |site, day| site.write(&file(day), with_trailer(&ledger(day), &ledger(day))))
}

#[test]
fn the_finding_gives_both_figures_and_stands_alone_for_a_cut_file() {
    let (site, whole) = (feed_with_trailer(), ledger(APPROVED));
    let report = dry_run(&site, &with_trailer(&short_of(APPROVED, 3), &whole));
    assert!(message(&report).starts_with("the trailer says 419 rows where there are 416"), "{report}");
    let report = dry_run(&site, &with_trailer(&off_by_a_cent(APPROVED), &whole));
    let sums = [whole.total(), money(whole.cents() + 1)];
    assert!(sums.iter().all(|sum| message(&report).contains(sum.trim_end_matches('0'))), "{report}");
    let sent = with_trailer(&whole, &whole);
    for cut in [sent.rfind("TRL").unwrap(), sent.find("K506154").unwrap() + 12] {
        assert!(message(&dry_run(&site, &sent[..cut])).contains("missing"));
    }
    site.write("old.txt", with_trailer(&ledger(0), &ledger(0)));
    site.write("new.txt", with_trailer(&short_of(1, 2), &ledger(1)));
    assert!(alarms(&site.json("diff old.txt new.txt")).contains(&"control_total".to_owned()));
    assert!(site.json("baseline show feed")["baselines"][0]["control_totals"][0] == "the trailer's count of the rows");
}

#[test]
fn a_sum_is_exact_where_floats_would_lose_the_cent() {
    let form = |day: u32, lost: i64| {
        let cents = |row: i64| 900_000_000_000_001 + row * 7_919 + i64::from(day) * 31;
        let rows: String =
            (0..5000).map(|row| format!("R{day}-{row},{}\n", money(cents(row) - lost * i64::from(row == 9)))).collect();
        format!("id,amount\n{rows}TRL,{}\n", money((0..5000).map(cents).sum()))
    };
    let site = approved(FEED, |site, day| site.write(&file(day), form(day, 0)));
    assert_eq!([0, 1].map(|lost| alarms(&dry_run(&site, &form(APPROVED, lost))).join(" ")), ["", "control_total"]);
}

#[test]
fn figures_that_only_happened_to_agree_stop_nothing() {
    // The page count equals the rows, and the net sum is the gross one for as long as there is no refund.
    let form = |amounts: &[i64]| {
        let rows: String = amounts.iter().map(|&cents| format!("A{cents},{}\n", money(cents))).collect();
        format!("id,amount\n{rows}Total,{}\n\nPage 2 of 2\n", money(amounts.iter().map(|cents| cents.abs()).sum()))
    };
    let site =
        approved(FEED, |site, day| site.write(&file(day), form(&[1001 + i64::from(day), 2050 + i64::from(day)])));
    assert!(!alarms(&dry_run(&site, &form(&[1010, -2060, 3001]))).contains(&"control_total".to_owned()));
}

#[test]
fn a_file_that_is_sent_again_with_its_trailer_clears_the_stop_and_approval_leaves_the_cut_one_out() {
    let (site, day) = (feed_with_trailer(), APPROVED);
    let sent = with_trailer(&ledger(day), &ledger(day));
    message(&check(&site, day, &sent[..sent.rfind("TRL").unwrap()]));
    assert_eq!(check(&site, day, &sent)["verdict"], "pass");
    message(&check(&site, day + 1, &with_trailer(&short_of(day + 1, 1), &ledger(day + 1))));
    let approval = site.run("baseline approve feed --by ops");
    assert!((approval.out + &approval.err).contains("control total"));
    message(&check(&site, day + 2, &with_trailer(&short_of(day + 2, 1), &ledger(day + 2))));
}

#[test]
fn an_accepted_loss_of_the_trailer_is_normal_until_the_trailer_is_back() {
    let (site, day) = (feed_with_trailer(), APPROVED);
    let change = check(&site, day, &ledger(day).table(bars))["findings"][0]["change"].clone();
    assert_eq!(site.run(&format!("changes accept {change} --by ops")).code, 0);
    assert_eq!(check(&site, day + 1, &ledger(day + 1).table(bars))["verdict"], "pass");
    assert_eq!(check(&site, day + 2, &with_trailer(&ledger(day + 2), &ledger(day + 2)))["verdict"], "pass");
    message(&check(&site, day + 3, &with_trailer(&short_of(day + 3, 1), &ledger(day + 3))));
}

#[test]
fn the_trailers_of_a_loads_parts_add_up() {
    let deliver = |site: &Site, day: u32, lost: usize| {
        for (part, rows) in ledger(day).0.chunks(150).enumerate() {
            let (sent, told) = (Ledger(rows[lost * part..].to_vec()), Ledger(rows.to_vec()));
            site.write(&format!("in/{}/part-{part}.csv", date(day)), with_trailer(&sent, &told));
        }
    };
    let site = approved(&FEED.replace("{date}.csv", "{date}/*.csv"), |site, day| deliver(site, day, 0));
    deliver(&site, APPROVED, 0);
    deliver(&site, APPROVED + 1, 1);
    let pass = site.pass(APPROVED + 1);
    assert_eq!(
        items(&pass["loads"]).iter().map(|load| alarms(load).join(" ")).collect::<Vec<_>>(),
        ["", "control_total"]
    );
    for part in 0..3 {
        site.run(&format!("profile in/{}/part-{part}.csv --key doc --out {part}.profile", date(APPROVED)));
    }
    site.run("merge 0.profile 1.profile 2.profile --out whole.profile");
    assert_eq!(site.json(&format!("check feed whole.profile --date {} --dry-run", date(APPROVED)))["verdict"], "pass");
}

#[test]
fn parts_may_have_totals_of_either_sign_and_pages_the_count_of_all() {
    let config = FEED.replace("{date}.csv", "{date}/*.csv");
    let refunds = |day| Ledger(ledger(day + 50).0.into_iter().filter(|row| row[4].starts_with('-')).collect());
    let trailers = |site: &Site, day: u32, parts: &[Ledger]| {
        (0..)
            .zip(parts)
            .for_each(|(at, part)| site.write(&format!("in/{}/part-{at}.csv", date(day)), with_trailer(part, part)));
    };
    let pages = |site: &Site, day: u32, parts: &[Ledger]| {
        let all: usize = parts.iter().map(|part| part.0.len()).sum();
        let page = |part: &Ledger| format!(r#"{{"total_count":{all},"sales":{}}}"#, part.json());
        (0..).zip(parts).for_each(|(at, part)| site.write(&format!("in/{}/part-{at}.csv", date(day)), page(part)));
    };
    for deliver in [&trailers as &dyn Fn(&Site, u32, &[Ledger]), &pages] {
        let site = approved(&config, |site, day| deliver(site, day, &[ledger(day)]));
        assert_ne!(site.json("baseline show feed")["baselines"][0]["control_totals"], serde_json::json!([]));
        deliver(&site, APPROVED, &[ledger(APPROVED), refunds(APPROVED)]);
        assert!(!alarms(&site.pass(APPROVED)["loads"][0]).contains(&"control_total".to_owned()));
    }
}

#[test]
fn a_profile_keeps_no_account_number_or_address_from_around_the_table() {
    let site = Site::new("");
    site.write("a.txt", format!("HDR,4929123456781,19800102\nTotal for customer 5512345678\n{}", ledger(0).csv()));
    site.write("b.txt", format!(r#"{{"jane.doe@example.com":{{"sales":{}}}}}"#, ledger(0).json()));
    for name in ["a", "b"] {
        assert_eq!(site.json(&format!("profile {name}.txt --out kept.profile"))["rows"], 400);
        let packed = std::fs::read(site.path("kept.profile")).unwrap();
        let kept = zstd::decode_all(&packed[b"semdrift profile\n".len() + 1..]).unwrap();
        let kept = String::from_utf8_lossy(&kept);
        assert!(["4929123456781", "19800102", "5512345678", "jane.doe"].iter().all(|secret| !kept.contains(secret)));
    }
}

#[test]
fn a_manifest_in_any_syntax_is_held_against_its_load() {
    fn hex(bytes: &[u8]) -> String {
        bytes.iter().map(|byte| format!("{byte:02x}")).collect()
    }
    type Manifest = fn(&Ledger) -> String;
    // Each says whether it would show a changed letter.
    let manifests: [(Manifest, bool); 6] = [
        (|told| format!("{}\n", told.0.len()), false),
        (|told| format!("FILE=sales_20260105.csv\r\nROWS={}\r\nTOTAL={}\r\n", told.0.len(), told.total()), false),
        (|told| format!("file,records,amount\nsales.csv,{},{}\n", told.0.len() + 1, told.total()), false),
        (|told| format!("{}  sales.csv\n", hex(&md5::Md5::digest(told.csv())).to_uppercase()), true),
        (
            |told| {
                format!(
                    r#"{{"v":1,"files":[{{"rows":{},"sha256":"{}"}}]}}"#,
                    told.0.len(),
                    hex(&sha2::Sha256::digest(told.csv()))
                )
            },
            true,
        ),
        (|told| format!("<ctl><crc32>{:08x}</crc32></ctl>", crc32fast::hash(told.csv().as_bytes())), true),
    ];
    for (at, (manifest, has_checksum)) in manifests.into_iter().enumerate() {
        let tell = |site: &Site, day: u32, told: &Ledger| site.write(&format!("in/{}.ctl", date(day)), manifest(told));
        let site = approved(&format!("{FEED}manifest = \"in/{{date}}.ctl\"\n"), |site, day| {
            site.write(&file(day), ledger(day).csv());
            tell(site, day, &ledger(day));
        });
        let (day, short) = (APPROVED, short_of(APPROVED, 3));
        site.write(&file(day), short.csv());
        assert_eq!(items(&site.pass(day)["loads"]).len(), 0, "the load waits for its manifest");
        tell(&site, day, &ledger(day));
        assert!(message(&site.pass(day)["loads"][0]).contains("the manifest"), "manifest {at}");
        tell(&site, day, &short);
        assert_eq!(site.pass(day)["latest"][0]["verdict"], "pass", "manifest {at}");
        tell(&site, day + 1, &ledger(day + 1));
        let report = check(&site, day + 1, &ledger(day + 1).csv().replacen("K5", "X5", 1));
        assert_eq!(alarms(&report).contains(&"control_total".to_owned()), has_checksum, "manifest {at}");
    }
}

#[test]
fn a_load_on_stdin_takes_the_manifest_of_its_date() {
    let tell = |site: &Site, day: u32| site.write(&format!("in/{}.ctl", date(day)), ledger(day).0.len().to_string());
    let site = approved(&format!("{FEED}manifest = \"in/{{date}}.ctl\"\n"), |site, day| {
        site.write(&file(day), ledger(day).csv());
        tell(site, day);
    });
    let short = short_of(APPROVED, 3).csv();
    assert_fails(&site.pipe(&format!("check feed - --date {}", date(APPROVED)), &short), "has no manifest at");
    tell(&site, APPROVED);
    assert_eq!(message(&dry_run(&site, &short)), "the manifest says 419 rows where there are 416");

    site.write("semdrift.toml", site.read("semdrift.toml").replace("manifest =", "# manifest ="));
    let report = dry_run(&site, &short);
    assert_eq!(report["verdict"], "pass");
    assert!(report["skipped"].to_string().contains("came without its manifest"), "{report}");
}
