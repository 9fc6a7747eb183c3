//! Columns whose values another feed must hold.

mod naming;
mod shops;
mod waiting;

use rand::RngExt;
use serde_json::json;

use crate::{
    export::Export,
    site::{Site, alarms, date, items, text},
};
use shops::{APPROVED, LINKED, Shop, about_links, broken, order_id, orders, refunds, refunds_of};

#[test]
fn a_broken_link_is_said_once_goes_on_and_ends() {
    let shop = Shop::approved(LINKED, orders, |day| refunds(day, 0.05));
    for day in APPROVED..APPROVED + 8 {
        let report = shop.live(day, &orders(day), &refunds(day, if (17..20).contains(&day) { 0.4 } else { 0.05 }));
        let said = broken(&report).map(|finding| finding["new"] == true);
        assert_eq!(said, (17..20).contains(&day).then_some(day == 17), "day {day}: {report}");
        assert_eq!(about_links(&report), [""; 0]);
    }
    let change = &shop.link_changes()[0];
    assert_eq!(
        (&change["first_seen"], &change["loads"], &change["ongoing"]),
        (&json!(date(17)), &json!(3), &json!(false))
    );
    assert_eq!((shop.0.changes().len(), shop.link_alerts()), (1, 1));
    let finding = &shop.0.json(&format!("changes show {}", change["id"]))["findings"][0];
    assert_eq!((text(&finding["column"]), text(&finding["rule"])), ("order_id", "orders.order_id"));
    assert_eq!(shop.undeclared(), [("payco".to_owned(), 1), ("shopco".to_owned(), 0)]);
}

#[test]
fn orphans_from_before_the_other_feed_began_are_quiet_and_hide_no_break() {
    let old = |day: u32, share: f64| {
        refunds_of(day, 200, |random| match random.random_bool(share) {
            true => format!("{}", random.random_range(9_000_000..9_900_000)),
            false => order_id(i64::from(day) - random.random_range(0..20), random.random_range(0..300)),
        })
    };
    let shop = Shop::approved(LINKED, orders, |day| old(day, 0.0));
    (APPROVED..30).for_each(|day| shop.deliver(day, &orders(day), &old(day, 0.0)));
    shop.0.pass(29);
    assert_eq!(shop.link_changes().len(), 0);
    assert!(broken(&shop.live(30, &orders(30), &old(30, 0.2))).is_some());
}

#[test]
fn nulls_are_no_orphans_and_zeros_behind_a_key_change_nothing() {
    let shop = Shop::approved(LINKED, orders, |day| refunds(day, 0.0));
    let mut respelled = refunds(APPROVED, 0.0);
    for (at, row) in respelled.rows.iter_mut().enumerate() {
        row[1] = ["", "NULL", &format!("{}.0", row[1])][at % 3].to_owned();
    }
    let report = shop.live(APPROVED, &orders(APPROVED), &respelled);
    assert_eq!((broken(&report), about_links(&report).len()), (None, 0));
}

#[test]
fn a_review_makes_the_orphans_a_habit() {
    for decision in ["accept", "dismiss"] {
        let shop = Shop::approved(LINKED, orders, |day| refunds(day, 0.0));
        shop.live(APPROVED, &orders(APPROVED), &refunds(APPROVED, 0.2));
        assert_eq!(shop.0.run(&format!("changes {decision} {} --by ops", shop.link_changes()[0]["id"])).code, 0);
        (15..25).for_each(|day| shop.deliver(day, &orders(day), &refunds(day, 0.2)));
        shop.0.pass(24);
        assert_eq!((shop.link_changes().len(), shop.link_alerts()), (1, 1), "{decision}");
        assert!(broken(&shop.live(25, &orders(25), &refunds(25, 0.95))).is_some(), "{decision}");
    }
}

/// All badges so far, whose ids start at `first`.
fn badges(day: u32, first: usize) -> Export {
    Export::of("order_id,kind", 0, 500 + 20 * day as usize, |_, at| vec![(first + at).to_string(), "FULL".to_owned()])
}

fn scans(day: u32, first: usize) -> Export {
    refunds_of(day, 300, |random| (first + random.random_range(0..500 + 20 * day as usize)).to_string())
}

#[test]
fn a_snapshot_that_takes_new_keys_breaks_the_link_and_the_other_vendor_is_not_charged() {
    let shop = Shop::approved(LINKED, |day| badges(day, 10_000), |day| scans(day, 10_000));
    let mut cut = badges(APPROVED, 10_000);
    cut.rows.truncate(200);
    assert_eq!(broken(&shop.live(APPROVED, &cut, &scans(APPROVED - 1, 10_000))), None, "earlier loads have the keys");
    shop.live(15, &badges(15, 10_000), &scans(15, 10_000));
    let report = shop.live(16, &badges(16, 70_000), &scans(16, 10_000));
    assert!(
        text(&broken(&report).unwrap()["message"]).contains(&format!("orders re-keyed on {}", date(16))),
        "{report}"
    );
    assert_eq!(broken(&shop.live(17, &badges(17, 70_000), &scans(17, 10_000))).unwrap()["new"], false);
    assert_eq!(broken(&shop.live(18, &badges(18, 70_000), &scans(18, 70_000))), None, "both have the new keys");
    assert_eq!(shop.link_changes()[0]["caused_by"], "orders");
    let card = shop.0.json("scorecard --quarter 2026Q1");
    let charged = items(&card["vendors"]).iter().flat_map(|vendor| items(&vendor["changes"]));
    assert_eq!(charged.filter(|change| change["kind"] == "link_broken").count(), 0);
}

#[test]
fn the_new_rows_of_a_large_snapshot_are_judged_alone() {
    let so_far = |day: u32, broken_from: u32| {
        let mut all = refunds_of(99, 6000, |random| order_id(0, random.random_range(0..300)));
        all.rows.iter_mut().enumerate().for_each(|(at, row)| row[1] = (500_000 + at).to_string());
        for past in 0..=day {
            let first = if past >= broken_from { 800_000 } else { 506_000 } + 20 * past as usize;
            let mut new = refunds_of(past, 20, |_| String::new());
            new.rows.iter_mut().enumerate().for_each(|(at, row)| row[1] = (first + at).to_string());
            all.rows.extend(new.rows);
        }
        all
    };
    let parent = |day: u32| badges(276 + day, 500_000);
    let shop = Shop::approved(LINKED, parent, |day| so_far(day, 99));
    let report = shop.live(APPROVED, &parent(APPROVED), &so_far(APPROVED, APPROVED));
    assert!(text(&broken(&report).unwrap()["message"]).starts_with("on the new rows, 100%"), "{report}");
}

#[test]
fn a_few_rows_are_held_against_more_keys_than_are_kept_whole() {
    let shop = Shop(Site::new(LINKED));
    let all: String = (0..600_000).map(|at| format!("{}\n", 1_000_000 + at)).collect();
    shop.0.write(&format!("orders/{}.csv", date(0)), format!("order_id\n{all}"));
    let few =
        |day: u32, first: u32| refunds_of(day, 30, |random| (first + random.random_range(0..600_000)).to_string());
    (0..6).for_each(|day| shop.put("refunds", day, &few(day, 1_000_000)));
    shop.approve(5);
    (6..12).for_each(|day| shop.put("refunds", day, &few(day, if day == 11 { 1_300_000 } else { 1_000_000 })));
    shop.0.pass(11);
    assert_eq!(shop.link_changes().iter().map(|change| text(&change["first_seen"])).collect::<Vec<_>>(), [date(11)]);
    assert!(std::fs::metadata(shop.0.path("semdrift.db")).unwrap().len() < 2 << 20);
}

#[test]
fn personal_keys_are_judged_after_the_samples_are_pruned_and_cannot_be_read() {
    let mail = |day: u32, at: usize| format!("guest{day}.{at}@example.com");
    let guests = |day: u32| Export::of("order_id,kind", day, 100, |_, at| vec![mail(day, at), "FULL".to_owned()]);
    let visits = |day: u32, of: u32| refunds_of(day, 60, |random| mail(of, random.random_range(0..100)));
    let shop = Shop::approved(&format!("keep_samples = \"1d\"\n{LINKED}"), guests, |day| visits(day, day));
    (APPROVED..26).for_each(|day| shop.deliver(day, &guests(day), &visits(day, day)));
    shop.0.pass(25);
    assert_eq!(broken(&shop.live(26, &guests(26), &visits(26, 15))), None);
    let report = shop.live(27, &guests(27), &visits(27, 99));
    assert!(broken(&report).is_some() && shop.link_alerts() == 1);
    let store = rusqlite::Connection::open(shop.0.path("semdrift.db")).unwrap();
    let mut query = store.prepare("SELECT keys FROM linked_keys").unwrap();
    let unpacked = query
        .query_map([], |row| row.get::<_, Vec<u8>>(0))
        .unwrap()
        .map(|packed| String::from_utf8_lossy(&zstd::decode_all(&packed.unwrap()[..]).unwrap()).into_owned());
    let all: Vec<String> =
        unpacked.chain([report.to_string(), shop.0.read("semdrift.db")]).chain(shop.0.mails("alert")).collect();
    assert!(all.len() > 50 && all.iter().all(|text| !text.contains("guest")));
}

#[test]
fn a_purge_leaves_a_broken_link_as_it_was() {
    let shop = Shop::approved(LINKED, orders, |day| refunds(day, 0.0));
    shop.live(APPROVED, &orders(APPROVED), &refunds(APPROVED, 0.5));
    shop.0.write("semdrift.toml", format!("{LINKED}columns.order_id.personal = true\n"));
    assert_eq!(broken(&shop.live(15, &orders(15), &refunds(15, 0.5))).unwrap()["new"], false);
    assert_eq!((shop.link_changes().len(), shop.link_alerts()), (1, 1));
    let other_end = &shop.0.json("baseline show orders")["baselines"][0]["columns"][0];
    assert!(other_end["name"] == "order_id" && other_end["max"].is_null(), "{other_end}");
}

/// Its orders are the numbers from 1,000 to 1,599, and half of the refunds of its last day, day 5, are orphans.
#[test]
fn the_keys_and_the_open_change_of_a_store_of_format_4_go_on() {
    let shop = Shop(Site::new(LINKED));
    let fixture = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-4/links.db");
    shop.0.write("semdrift.db", std::fs::read(fixture).unwrap());
    for (day, ids, is_broken) in [(6, 1300..1900, true), (7, 1000..1600, false)] {
        shop.check("orders", day, &badges(0, 1000 * day as usize), "");
        let refunds = refunds_of(day, 100, |random| random.random_range(ids.clone()).to_string());
        let report = shop.check("refunds", day, &refunds, "");
        assert_eq!(broken(&report).map(|finding| &finding["new"]), is_broken.then_some(&json!(false)), "{report}");
    }
    let message = &shop.0.json(&format!("changes show {}", shop.link_changes()[0]["id"]))["findings"][0]["message"];
    assert!(text(message).starts_with("50% of the values are missing from orders.order_id"), "{message}");
}

#[test]
fn an_instance_is_held_against_its_namesake_or_else_against_all() {
    let shop = Shop(Site::new(&LINKED.replace("/{date}", "/{instance}/{date}")));
    let from = |first: usize| move |day: u32| scans(day, first);
    let deliver = |day: u32, north: usize| {
        shop.put("orders/north", day, &badges(day, 10_000));
        shop.put("orders/south", day, &badges(day, 50_000));
        shop.put("refunds/north", day, &from(north)(day));
        shop.put("refunds/online", day, &from(north)(day));
    };
    (0..8).for_each(|day| deliver(day, 10_000));
    shop.approve(7);
    deliver(8, 50_000);
    shop.0.pass(8);
    assert_eq!(shop.link_changes().iter().map(|change| &change["instances"]).collect::<Vec<_>>(), [&json!(["north"])]);
}

#[test]
fn a_cycle_and_a_link_within_one_feed_are_judged() {
    let config = LINKED.replace(
        "[feeds.refunds]",
        "links = [{ column = \"order_id\", to = \"refunds.order_id\" }, { column = \"parent\", to = \"orders.order_id\" }]\n[feeds.refunds]",
    );
    let nested = |day: u32, of: i64| {
        Export::of("order_id,parent", day, 300, |random, at| {
            vec![order_id(day.into(), at), order_id(of, random.random_range(0..300))]
        })
    };
    let shop = Shop::approved(&config, |day| nested(day, day.into()), |day| refunds(day, 0.0));
    let dry = shop.0.pipe(&format!("check orders - --date {} --dry-run --format json", date(14)), nested(14, 14).csv());
    assert_eq!(alarms(&dry.json()), [""; 0], "its own rows count");
    shop.live(APPROVED, &nested(APPROVED, 15), &refunds(APPROVED, 0.0));
    let columns: Vec<_> = shop.link_changes().iter().map(|change| change["column"].clone()).collect();
    assert_eq!(columns, ["parent"]);
    shop.0.write("semdrift.toml", config.replace("feeds.orders", "feeds.sales").replace("\"orders.", "\"sales."));
    assert_eq!(shop.0.run("rename feed orders sales --by ops").code, 0);
    assert_eq!((shop.link_changes().len(), shop.link_alerts()), (1, 1));
}
