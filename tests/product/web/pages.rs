//! What the pages say.

use super::{APPROVED, TODAY, YEARLY, broken, id_of, now, serve, site_with_changes, words};
use crate::{
    export::{Export, pick},
    site::{FEED, Site, alarms, date, items, text},
};

/// The words of one page of the report.
fn page(site: &Site, name: &str) -> String {
    site.done(&format!("report {}", now()));
    words(&site.read(&format!("report/{name}.html")))
}

#[track_caller]
fn assert_says(page: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(page.contains(part), "no {part:?} in: {page}"));
}

#[test]
fn a_feed_that_is_not_watched_has_no_load_has_no_baseline_or_is_late_says_so() {
    let feed = |name: &str| FEED.replace("feeds.feed", &format!("feeds.{name}")).replace("in/", &format!("{name}/"));
    let site = Site::new(&(["gone", "empty", "fresh", "slow"].map(feed).concat() + "due = \"0 6 * * *\"\n"));
    std::fs::create_dir(site.path("empty")).unwrap();
    for (name, days) in [("gone", TODAY), ("fresh", TODAY), ("slow", APPROVED)] {
        (0..=days).for_each(|day| site.write(&format!("{name}/{}.csv", date(day)), Export::small(day).csv()));
    }
    site.pass(TODAY);
    ["gone", "slow"].iter().for_each(|name| drop(site.done(&format!("baseline approve {name} --by ops"))));
    std::fs::remove_dir_all(site.path("gone")).unwrap();
    let overview = page(&site, "index");
    let causes = [
        "not watched gone cannot list the folder gone",
        "no loads empty it has no loads yet",
        "no baseline fresh nobody has approved",
        "late slow no load has come for",
    ];
    assert_says(&overview, &causes);
    assert!(overview.contains("3 not being watched") && !overview.contains(" pass "), "{overview}");
    assert_says(&page(&site, "feed-slow"), &["slow late", "no load has come for 2026-01-20"]);
    assert_says(&page(&site, "feed-gone"), &["gone not watched"]);
    assert_says(&page(&site, "feed-empty"), &["empty no loads"]);
    site.done("changes accept 1 --by ops");
    assert_says(&page(&site, "feed-slow"), &["slow not expected", "its lateness was accepted"]);
}

#[test]
fn a_breach_that_is_accepted_or_dismissed_does_not_promise_that_later_loads_pass() {
    let site = Site::approved(FEED, APPROVED, Export::small);
    site.write("semdrift.toml", format!("{FEED}contract = \"c.yaml\"\n"));
    site.write(
        "c.yaml",
        "apiVersion: v3.1.0\nversion: 1.0.0\nschema: [{name: feed, properties: [{name: id, unique: true}]}]\n",
    );
    site.check(APPROVED, &Export::small(APPROVED).recode("id", "B01400001", "B01400002"));
    let id = id_of(&site, "rule_violated");
    for decision in ["accept", "dismiss"] {
        site.done(&format!("changes {decision} {id} --by ops"));
        let page = page(&site, &format!("change-{id}"));
        assert!(page.contains("The contract still stands") && !page.contains("show it pass"), "{page}");
    }
}

#[test]
fn each_state_of_a_change_shows_at_a_glance_and_a_rejected_stop_says_why() {
    let site = site_with_changes("");
    let id = id_of(&site, "category_recoded");
    let after = |command: &str| {
        site.done(&format!("changes {command} {id} --by ops {}", now()));
        page(&site, &format!("change-{id}"))
    };
    assert_says(&page(&site, &format!("change-{id}")), &["To review. Nobody has decided"]);
    assert_says(&after("accept"), &["Accepted, in force since 2026-01-19."]);
    assert_says(&after("dismiss"), &["Dismissed. ops found"]);
    assert_says(&after("reject --waive-until 2026-02-01"), &["Rejected, waived until 2026-02-01."]);
    assert_says(
        &after("reject --waive-until 2026-01-20"),
        &["Rejected, still going on.", "was waived until 2026-01-20"],
    );
    let alarms_on = |day| alarms(&site.json(&format!("status --date {}", date(day)))["loads"][0]).len();
    assert_eq!([alarms_on(TODAY - 1), alarms_on(TODAY)], [1, 2], "a waiver that is cut short stops loads again");
    site.done("changes reject 1 2 --by ops");
    let title = text(&site.done(&format!("changes show {id}"))["title"]).to_owned();
    assert_says(
        &page(&site, "index"),
        &["Nothing to review", "1 stopped", &format!("{title} · Rejected, still going on")],
    );
    (APPROVED..=TODAY).for_each(|day| drop(site.check(day, &Export::small(day))));
    assert_says(&page(&site, &format!("change-{id}")), &["Withdrawn. It no longer holds"]);
}

#[test]
fn a_factors_picture_is_of_the_same_rows_though_the_mix_moves_the_other_way() {
    let export = |day: u32, products: &'static str, factor: f64| {
        Export::of("id,product,amount", day, 300, |random, at| {
            let product = pick(random, products);
            let price = [20.0, 50.0, 400.0][usize::from(product.as_bytes()[0] - b'A')];
            vec![format!("B{day}-{at}"), product, format!("{:.2}", price * factor)]
        })
    };
    let site = Site::approved(FEED, APPROVED, |day| export(day, "A A A B B B C C C", 1.0));
    site.check(APPROVED, &export(APPROVED, "A B C C C", 0.8));
    let id = id_of(&site, "scale_changed");
    let evidence = site.done(&format!("changes show {id}"));
    let number = |value: &serde_json::Value| text(value).parse::<f64>().unwrap();
    let ratios: Vec<f64> = items(&evidence["before_and_after"])
        .iter()
        .map(|line| number(&line["after"]) / number(&line["before"]))
        .collect();
    assert_eq!((ratios, &evidence["same_rows"]), (vec![0.8; 5], &true.into()));
    assert_says(&page(&site, &format!("change-{id}")), &["The same rows of 2026-01-19", "median before 400 after 320"]);
}

#[test]
fn every_code_has_its_share_on_each_day_and_a_rare_one_that_was_recoded_is_drawn() {
    let export = |day: u32| {
        Export::of("id,hall", day, 1450, |_, at| {
            vec![
                format!("B{day}-{at}"),
                if at < 50 { "RARE".to_owned() } else { format!("HALL_{}", char::from(b'A' + (at % 14) as u8)) },
            ]
        })
    };
    let site = Site::approved(FEED, APPROVED, export);
    site.check(APPROVED, &export(APPROVED).recode("hall", "RARE", "RX"));
    let feed = page(&site, "feed-feed");
    assert_says(&feed, &["Code shares RARE RX (new)", "4 other codes", "2026-01-19 · RARE 0% · RX 3.4% · HALL_A 6.9%"]);
    assert_says(&feed, &["HALL_M HALL_N 2026-01-19 0% 3.4% 6.9%", "2026-01-18 3.4% 0% 6.9%"]);
}

#[test]
fn a_wide_feed_goes_on_over_further_pages_with_its_changed_columns_first() {
    let site = Site::approved(FEED, APPROVED, Export::registrations);
    site.check(APPROVED, &Export::registrations(APPROVED).recode("q22", "yes", "Y"));
    assert_says(&page(&site, "feed-feed"), &["q22 string"]);
    assert_says(&page(&site, "columns3-feed"), &["q21 string"]);
    assert!(site.read("report/feed-feed.html").contains("href=\"columns3-feed.html#column-10\">q21<"));
}

#[test]
fn a_scorecard_has_its_own_title_links_to_its_evidence_and_keeps_the_unreviewed_apart() {
    let site = site_with_changes("vendors.acme.name = \"Acme Ltd\"\n");
    site.done("changes reject 1 --by ops");
    let mailed = site.run("scorecard --quarter 2026Q1 --format html").out;
    for card in [page(&site, "vendor-acme"), words(&mailed)] {
        assert!(card.starts_with("Acme Ltd scorecard for "), "{card}");
        assert_says(&card, &["2025Q4 not watched 2026Q1 1 confirmed, 1 not yet reviewed"]);
    }
    assert!((1..=2).all(|id| site.read("report/vendor-acme.html").contains(&format!("href=\"change-{id}.html\""))));
}

#[test]
fn a_change_names_its_instance() {
    let site = Site::new(&FEED.replace("in/", "in/{instance}/"));
    for (day, shop) in (0..=TODAY).flat_map(|day| [(day, "north"), (day, "south")]) {
        let export = if day == TODAY && shop == "south" { broken(day) } else { Export::small(day) };
        site.write(&format!("in/{shop}/{}.csv", date(day)), export.csv());
    }
    site.pass(TODAY);
    site.done(&format!("baseline approve feed --by ops --to {}", date(APPROVED)));
    assert_says(&page(&site, "change-1"), &["Change 1 in feed (south)", "Instance south"]);
    assert!(site.read("report/change-1.html").contains("href=\"feed-feed-south.html\""));
}

#[test]
fn a_vendors_text_stays_text_on_every_page() {
    const TEXT: &str = "\"'><x-evil a=`{{7*7}}`>";
    let name = serde_json::Value::from(TEXT).to_string();
    let site =
        Site::new(&format!("{YEARLY}[feeds.{name}]\nvendor = {name}\npath = \"in/{{instance}}/{{date}}.csv\"\n"));
    let word = TEXT.replace(' ', "~");
    for day in 0..=TODAY {
        let export = Export::small(day).recode("reg_type", "COMP", if day < APPROVED { "COMP" } else { TEXT });
        site.write(&format!("in/{TEXT}/{}.csv", date(day)), export.rename("reg_type", TEXT).csv());
    }
    site.pass(TODAY);
    for command in [
        format!("baseline approve {word} --to {}", date(APPROVED - 1)),
        format!("changes reject 1 --note {word}"),
        format!("changes add {word} --date {} --title {word}", date(1)),
        format!("notice add {word} --column {word} --received {0} --effective {0} --ref {word}", date(0)),
        format!("event add {word} --from {0} --to {0} --note {word}", date(1)),
    ] {
        site.done(&format!("{command} --by {word}"));
    }
    let token = text(&site.done(&format!("user add {word} --role reviewer"))["token"]).to_owned();
    let (_service, anybody) = serve(&site);
    let (reviewer, links) = (anybody.signed_in(&token), regex::Regex::new(r##"href="([^"#:]+\.html[^"#]*)"##).unwrap());
    let encoded: String = url::form_urlencoded::byte_serialize(TEXT.as_bytes()).collect();
    let mut names = ["index.html", "changes.html?show=all&words=", "repair-1.html?table="]
        .map(|name| match name.contains('?') {
            true => format!("{name}{encoded}"),
            false => name.to_owned(),
        })
        .to_vec();
    let mut at = 0;
    while let Some(name) = names.get(at).cloned() {
        let page = reviewer.get(&format!("/{name}"));
        assert!(
            page.status == 200 && page.body.contains("&lt;x-evil") && !page.body.contains("<x-evil"),
            "{name}: {}",
            words(&page.body)
        );
        for link in links.captures_iter(&page.body).map(|link| link[1].replace("&amp;", "&")) {
            names.extend((!names.contains(&link)).then_some(link));
        }
        at += 1;
    }
    for lead in ["feed-", "change-2", "vendor-", "baseline-", "records.html?feed", "scorecard"] {
        assert!(names.iter().any(|name| name.starts_with(lead)), "{lead} is not among {names:?}");
    }
    let refusals = [
        reviewer.submit("event", &format!("from={encoded}&back=records.html")),
        reviewer.get(&format!("/changes.html?kind={encoded}")),
    ];
    assert!(
        refusals
            .iter()
            .all(|page| page.status == 400 && page.body.contains("&lt;x-evil") && !page.body.contains("<x-evil"))
    );
}

#[test]
fn what_a_server_remembers_is_never_out_of_date() {
    let site = site_with_changes("");
    let (_service, anybody) = serve(&site);
    let compare = |step: &str| {
        let _ = std::fs::remove_dir_all(site.path("report"));
        site.done(&format!("report {}", now()));
        for name in
            std::fs::read_dir(site.path("report")).unwrap().map(|file| file.unwrap().file_name().into_string().unwrap())
        {
            let [served, written] = [anybody.get(&format!("/{name}")).body, site.read(&format!("report/{name}"))];
            assert!(served == written, "{name} after {step}:\n{}\n{}", words(&served), words(&written));
        }
    };
    compare("the start");
    for (step, day, export) in [
        ("a new load", TODAY + 1, broken(TODAY + 1)),
        ("a correction", APPROVED + 1, broken(APPROVED + 1).set_every("amount", 9, "100.00")),
        ("a correction of an approved load", 3, Export::sized(3, 190)),
    ] {
        site.check(day, &export);
        compare(step);
    }
    let forget = format!("loads forget feed --date {}", date(TODAY + 1));
    let notice = format!("notice add feed --change 1 --received {}", date(0));
    for step in [&forget, &notice, "changes accept 1", "changes merge 1 2", "changes split 1", "notice withdraw 1"] {
        site.done(&format!("{step} --by ops {}", now()));
        compare(step);
    }
    site.write(
        "semdrift.toml",
        format!("{YEARLY}vendors.acme.notice_days = 9\n{FEED}columns.reg_type.personal = true\n"),
    );
    site.pass(TODAY);
    compare("a purge");
    assert!(!anybody.get("/feed-feed.html").body.contains("FULL"));
    site.write("semdrift.toml", format!("{YEARLY}{}", FEED.replace("feeds.feed", "feeds.badges")));
    compare("a new name");
    site.done("rename feed feed badges --by ops");
    compare("the rename");
}
