//! The order in which two feeds' loads come changes nothing.

use rand::RngExt;
use serde_json::json;

use super::shops::{APPROVED, LINKED, Shop, about_links, broken, order_id, orders, refunds, refunds_of};
use crate::{
    export::Export,
    site::{Site, alarms, date, text},
};

fn steady() -> Shop {
    Shop::approved(LINKED, orders, |day| refunds(day, 0.0))
}

#[test]
fn a_link_waits_for_the_other_load_and_is_judged_when_that_comes() {
    for (orphans, alerts) in [(0.0, 0), (0.5, 1)] {
        let shop = steady();
        shop.put("refunds", APPROVED, &refunds(APPROVED, orphans).with("note", "x"));
        let report = shop.refunds_in_pass(APPROVED);
        assert!(
            broken(&report).is_none() && about_links(&report)[0].contains("waits for the load of orders"),
            "{report}"
        );
        assert_eq!(report["findings"][0]["kind"], "column_added", "the rest is judged");
        shop.put("orders", APPROVED, &orders(APPROVED));
        let report = shop.refunds_in_pass(APPROVED);
        assert_eq!((broken(&report).iter().count(), about_links(&report).len()), (alerts, 0));
        shop.0.pass(APPROVED);
        assert_eq!(shop.link_alerts(), alerts);
    }
}

#[test]
fn checking_the_other_load_judges_the_link_and_a_dry_run_stores_nothing() {
    let shop = steady();
    assert_eq!(about_links(&shop.check("refunds", 14, &refunds(14, 0.5), "")).len(), 1);
    shop.check("orders", 14, &orders(14), " --dry-run");
    assert_eq!(shop.link_alerts(), 0);
    assert_eq!(shop.check("orders", 14, &orders(14), "")["verdict"], "pass");
    assert_eq!(shop.link_alerts(), 1);
    shop.check("refunds", 14, &refunds(14, 0.6), "");
    assert_eq!((shop.link_changes().len(), shop.link_alerts()), (1, 1), "a correction that is as wrong is no news");
    assert_eq!(shop.check("refunds", 14, &refunds(14, 0.0), "")["verdict"], "pass");
    shop.check("orders", 15, &orders(15), "");
    assert_eq!(alarms(&shop.check("refunds", 15, &refunds(15, 0.5), " --dry-run")), ["link_broken order_id"]);
    assert_eq!(shop.link_changes().len(), 0);
}

#[test]
fn every_order_of_arrival_gives_the_same_change_and_no_other_alert() {
    let days = || APPROVED..APPROVED + 5;
    let of = |feed: &'static str| days().map(move |day| (feed, day));
    let orders_of_arrival: [Vec<(&str, u32)>; 4] = [
        of("orders").chain(of("refunds")).collect(),
        of("refunds").chain(of("orders")).collect(),
        of("refunds").chain(of("orders").rev()).collect(),
        of("orders").chain(of("refunds").rev()).collect(),
    ];
    for arrivals in orders_of_arrival {
        let shop = steady();
        for &(feed, day) in &arrivals {
            let export = if feed == "orders" { orders(day) } else { refunds(day, if day == 17 { 0.5 } else { 0.0 }) };
            shop.check(feed, day, &export, "");
        }
        let seen: Vec<_> = shop.link_changes().iter().map(|one| json!([one["first_seen"], one["loads"]])).collect();
        assert_eq!((seen, shop.link_alerts()), (vec![json!([date(17), 1])], 1), "{arrivals:?}");
    }
}

#[test]
fn an_unreadable_load_of_the_other_feed_is_awaited_too() {
    let shop = steady();
    shop.0.write(&format!("orders/{}.csv", date(APPROVED)), "<html><body>Please sign in</body></html>");
    shop.put("refunds", APPROVED, &refunds(APPROVED, 0.0));
    assert_eq!(about_links(&shop.refunds_in_pass(APPROVED)).len(), 1);
    shop.live(15, &orders(15), &refunds(15, 0.0));
    assert_eq!(shop.link_changes().len(), 0);
}

#[test]
fn a_weekly_feed_lacks_more_as_the_week_goes_on() {
    let week = |day: u32| Export { rows: (day - 6..=day).flat_map(|day| orders(day).rows).collect(), ..orders(day) };
    let recent = |day: u32, unused: usize| {
        refunds_of(day, 200, |random| {
            order_id((day - random.random_range(0..7)).into(), unused + random.random_range(0..300))
        })
    };
    let shop = Shop(Site::new(LINKED));
    for day in 6..=41 {
        if day % 7 == 6 {
            shop.put("orders", day, &week(day));
        }
        shop.put("refunds", day, &recent(day, if day == 36 { 300 } else { 0 }));
        if day == 15 {
            shop.approve(day);
        }
    }
    shop.0.pass(41);
    assert_eq!(shop.link_changes().iter().map(|change| text(&change["first_seen"])).collect::<Vec<_>>(), [date(36)]);
}
