//! From a folder of old exports to a scorecard, and a feed on trial.

use serde_json::{Value, json};

use crate::{
    export::Export,
    site::{FEED, Site, assert_fails, date, items, text},
};

/// Six months in which the vendor does four things, and sends one file twice.
fn old_export(day: u32) -> Export {
    let mut export = Export::small(if day == 170 { 169 } else { day });
    if day >= 40 {
        export = export.recode("reg_type", "COMP", "CX");
    }
    if (90..99).contains(&day) {
        export = export.rescale("amount", 0.8, 0.0);
    }
    if (120..123).contains(&day) {
        export = export.set_every("channel", 2, "");
    }
    if day >= 150 { export.with("region", "north") } else { export }
}

fn lines(changes: &Value) -> Vec<String> {
    items(changes).iter().map(|change| format!("{} {}", text(&change["first_seen"]), text(&change["kind"]))).collect()
}

#[test]
fn two_hundred_old_files_give_the_right_scorecard_in_three_commands_and_no_mail() {
    let (site, now) = (Site::new(""), format!("--now {}T12:00", date(199)));
    (0..200).for_each(|day| site.deliver(day, &old_export(day)));
    site.done("init in --vendor acme --feed feed");
    let adopted = site.done(&format!("adopt feed --by ops {now}"));
    let score = site.done(&format!("scorecard --quarters 3 {now}"))["vendors"][0].take();

    assert_eq!((&adopted["baselines"][0]["from"], &adopted["baselines"][0]["to"]), (&json!(date(0)), &json!(date(27))));
    let changes = [(150, "column_added"), (40, "category_recoded"), (90, "scale_changed"), (120, "null_rate")];
    assert_eq!(lines(&score["changes"]), changes.map(|(day, kind)| format!("{} {kind}", date(day))));
    assert_eq!(lines(&score["delivery"]), [format!("{} resent", date(170))]);
    assert_eq!((&score["undeclared"], &score["loads"]), (&json!(4), &json!(200)));
    let sum = |export: fn(u32) -> Export| {
        (90..99).flat_map(|day| export(day).rows).map(|row| row[2].parse::<f64>().unwrap()).sum::<f64>()
    };
    let short = ((sum(Export::small) - sum(old_export)) * 100.0).round() / 100.0;
    assert_eq!(score["at_stake"], json!([{"currency": null, "feed": "feed", "sum": short, "estimate": false}]));
    assert_eq!(score["fixes"], json!({"fixed": 2, "unfixed": 0, "median_days": 6, "longest_days": 9}));

    // Neither a later pass, a reminder, a replay nor a closed quarter brings the past up.
    (200..215).for_each(|day| site.deliver(day, &old_export(day)));
    assert_eq!(site.run(&format!("run --now {}T12:00", date(214))).code, 1);
    site.done(&format!("event add feed --from {} --to {} --column amount --note sale --by ops", date(90), date(98)));
    site.done("event withdraw 1 --by ops");
    site.done("adopt --by ops");
    assert_eq!(
        (site.mails("").len(), items(&site.done("baseline show feed")["baselines"][0]["versions"]).len()),
        (0, 1)
    );
    site.check(215, &old_export(215).without("amount"));
    assert_eq!(site.mails("alert").len(), 1);
    site.pass(280);
    let mailed = site.mails("scorecard");
    assert!(mailed.len() == 1 && mailed[0].contains("2026Q3"), "only the quarter that was watched is mailed");
}

#[test]
fn the_baseline_ends_before_the_first_change_and_starts_after_an_unsteady_beginning() {
    let stretch = |export: fn(u32) -> Export| {
        let site = Site::new(FEED);
        (0..70).for_each(|day| site.deliver(day, &export(day)));
        let adopted = site.done("adopt feed --by ops");
        let baseline = &adopted["baselines"][0];
        (
            [text(&baseline["from"]).to_owned(), text(&baseline["to"]).to_owned()],
            items(&adopted["earlier_changes"]).len(),
            lines(&adopted["changes"]),
        )
    };
    let early = |day| if day >= 12 { Export::small(day).rescale("amount", 100.0, 0.0) } else { Export::small(day) };
    assert_eq!(stretch(early), ([date(0), date(10)], 0, vec![format!("{} scale_changed", date(12))]));
    let nulls = |day| if day >= 9 { Export::small(day).set_every("channel", 4, "") } else { Export::small(day) };
    assert_eq!(stretch(nulls), ([date(0), date(7)], 0, vec![format!("{} null_rate", date(9))]));
    let merged =
        |day| if day >= 12 { Export::small(day).recode("reg_type", "COMP", "FULL") } else { Export::small(day) };
    assert_eq!((stretch(merged).0, stretch(merged).2.len()), ([date(0), date(10)], 1));
    let unsteady = |day| if day < 3 { Export::small(day).without("amount") } else { Export::small(day) };
    assert_eq!(stretch(unsteady), ([date(3), date(30)], 1, Vec::new()));

    let site = Site::new(FEED);
    site.write("in/notes.txt", "");
    assert_fails(&site.run("adopt feed --by ops"), "nothing to adopt");
}

fn paths(site: &Site) -> Vec<String> {
    let config: toml::Table = site.read("semdrift.toml").parse().unwrap();
    let feeds = config["feeds"].as_table().unwrap();
    let mut paths: Vec<String> =
        feeds.iter().map(|(name, feed)| format!("{name} {}", feed["path"].as_str().unwrap())).collect();
    paths.sort();
    paths
}

#[test]
fn init_proposes_every_feed_and_instance_of_a_folder() {
    let leads = |day| Export::small(day).rename("id", "lead").rename("reg_type", "source").rename("amount", "score");
    let folder = |orders: &[&str], others: &[&str]| {
        let site = Site::new("");
        for day in 0..4 {
            orders.iter().for_each(|name| {
                site.write(&format!("in/{}", name.replace('@', &date(day))), Export::small(day).csv())
            });
            others
                .iter()
                .for_each(|name| site.write(&format!("in/{}", name.replace('@', &date(day))), leads(day).csv()));
        }
        site
    };
    let layouts: [(&[&str], &[&str], &[&str]); 6] = [
        (&["orders_@.csv"], &["leads_@.csv"], &["leads in/leads_{date}.csv", "orders in/orders_{date}.csv"]),
        (&["orders/@.csv"], &["leads/@.csv"], &["leads in/leads/{date}.csv", "orders in/orders/{date}.csv"]),
        (
            &["uk/orders_@.csv", "de/orders_@.csv"],
            &["uk/leads_@.csv", "de/leads_@.csv"],
            &["leads in/{instance}/leads_{date}.csv", "orders in/{instance}/orders_{date}.csv"],
        ),
        (
            &["orders/uk/@.csv", "orders/de/@.csv"],
            &["leads/@.csv"],
            &["leads in/leads/{date}.csv", "orders in/orders/{instance}/{date}.csv"],
        ),
        (&["orders_expo25_@.csv", "orders_expo26_@.csv"], &[], &["orders in/orders_{instance}_{date}.csv"]),
        (&["uk/@.csv", "de/@.csv"], &[], &["in in/{instance}/{date}.csv"]),
    ];
    for (orders, others, expected) in layouts {
        let site = folder(orders, others);
        site.done("init in --vendor acme");
        assert_eq!(paths(&site), expected);
        let adopted = site.done("adopt --by ops");
        let loads: u64 = items(&adopted["feeds"]).iter().map(|feed| feed["loads"].as_u64().unwrap()).sum();
        assert_eq!(loads as usize, 4 * (orders.len() + others.len()));
        assert_fails(&site.run("init in --vendor acme"), "has every feed");
    }

    // With a name, that one feed is added, and a second `init` takes the other.
    let site = folder(&["orders_@.csv"], &["leads_@.csv"]);
    let added = site.done("init in --vendor acme --feed orders");
    assert_eq!((&added["path"], &added["feeds"][1]["added"]), (&json!("in/orders_{date}.csv"), &json!(false)));
    assert!(
        site.read("semdrift.toml").contains("\n# [feeds.leads]\n")
            && site.read("semdrift.toml").contains("\nborrow = true")
    );
    site.done("init in --vendor acme");
    assert_eq!(paths(&site).len(), 2);
}

#[test]
fn a_feed_on_trial_is_judged_and_stops_nothing_until_the_trial_ends() {
    let site = Site::approved(&format!("{FEED}trial = true\n"), 10, Export::small);
    let recoded = |day| Export::small(day).recode("reg_type", "COMP", "CX");
    site.deliver(10, &recoded(10).without("amount"));
    site.deliver(11, &recoded(11));
    for command in ["run", "status", &format!("check feed in/{}.csv --fail-on warn", date(11))] {
        assert_eq!(site.run(&format!("{command} --now {}T12:00", date(11))).code, 0, "{command}");
    }
    let load = site.done("status")["loads"][0].take();
    assert_eq!((&load["verdict"], &load["trial"], site.changes().len()), (&json!("stop"), &json!(true), 2));
    assert_eq!(site.done("scorecard --quarter 2026Q1")["vendors"], json!([]));
    site.run("run --now 2026-04-20");
    assert_eq!(site.mails(""), [""; 0]);

    site.write("semdrift.toml", FEED);
    assert_eq!(site.run(&format!("run --now {}T13:00", date(11))).code, 1);
    let mails = site.mails("alert");
    assert!(
        mails.len() == 1 && mails[0].contains("COMP became CX") && !mails[0].contains("column is gone"),
        "{mails:?}"
    );
    assert_eq!(site.done("scorecard --quarter 2026Q1")["vendors"][0]["undeclared"], 2);
}
