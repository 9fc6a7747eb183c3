//! Setting a link up, and keeping it through new names.

use std::fs;

use super::shops::{APPROVED, LINKED, Shop, UNLINKED, about_links, broken, orders, refunds};
use crate::site::{Site, assert_fails, date};

const PERSONAL: &str =
    "[feeds.orders.columns]\norder_id.personal = true\n[feeds.refunds.columns]\norder_id.personal = true\n";

#[test]
fn a_slip_in_a_link_is_named() {
    for (to, cause) in [
        ("order.order_id", "try \"orders\""),
        ("orders", "must name a feed and a column"),
        ("refunds.order_id", "linked to itself"),
    ] {
        assert_fails(&Site::new(&LINKED.replace("orders.order_id", to)).run("run"), cause);
    }
    for (config, cause) in [
        (LINKED.replace("orders.order_id", "orders.orderid"), "orders has no column \"orderid\"; try \"order_id\""),
        (LINKED.replace("\"order_id\"", "\"orderid\""), "the load has no column \"orderid\"; try \"order_id\""),
    ] {
        let report = Shop(Site::new(&config)).live(0, &orders(0), &refunds(0, 0.0));
        assert!(about_links(&report)[0].contains(cause), "{report}");
    }
}

#[test]
fn a_link_that_is_added_later_goes_by_the_profiles_or_reads_the_files_again() {
    for (personal, keeps_files) in [("", false), (PERSONAL, true)] {
        let shop = Shop::approved(&format!("{UNLINKED}{personal}"), orders, |day| refunds(day, 0.05));
        if !keeps_files {
            ["orders", "refunds"].iter().for_each(|folder| fs::remove_dir_all(shop.0.path(folder)).unwrap());
        }
        shop.check("orders", 14, &orders(14), "");
        shop.put("orders", 14, &orders(14));
        shop.0.write("semdrift.toml", format!("{LINKED}{personal}"));
        assert_eq!(broken(&shop.check("refunds", 13, &refunds(13, 0.05), " --dry-run")), None);
        assert!(broken(&shop.live(15, &orders(15), &refunds(15, 0.7))).is_some(), "{personal}");
        assert_eq!(shop.link_changes().len(), 1);
    }
}

#[test]
fn where_the_old_keys_are_gone_the_link_says_so_and_learns_anew() {
    let shop = Shop::approved(&format!("{UNLINKED}{PERSONAL}"), orders, |day| refunds(day, 0.0));
    ["orders", "refunds"].iter().for_each(|folder| fs::remove_dir_all(shop.0.path(folder)).unwrap());
    shop.0.write("semdrift.toml", format!("{LINKED}{PERSONAL}"));
    let report = shop.live(APPROVED, &orders(APPROVED), &refunds(APPROVED, 0.0));
    assert!(about_links(&report)[0].contains("not judged yet"), "{report}");
    (15..22).for_each(|day| shop.deliver(day, &orders(day), &refunds(day, 0.0)));
    assert!(broken(&shop.live(22, &orders(22), &refunds(22, 1.0))).is_some());
    assert_eq!(shop.link_changes()[0]["first_seen"], date(22));
}

#[test]
fn a_link_follows_renamed_columns_and_a_renamed_feed() {
    let shop = Shop::approved(LINKED, orders, |day| refunds(day, 0.0));
    let live = |day: u32, orphans| {
        shop.live(
            day,
            &orders(day).rename("order_id", "OrderId"),
            &refunds(day, orphans).rename("order_id", "order_ref"),
        )
    };
    let report = live(APPROVED, 0.0);
    assert_eq!((broken(&report), about_links(&report).len()), (None, 0), "{report}");
    assert_eq!(broken(&live(15, 0.5)).unwrap()["column"], "order_ref");
    shop.0.write(
        "semdrift.toml",
        LINKED.replace("feeds.orders", "feeds.sales").replace("orders.order_id", "sales.order_id"),
    );
    assert_eq!(shop.0.run("rename feed orders sales --by ops").code, 0);
    let report = live(16, 0.5);
    assert!(
        broken(&report).is_some_and(|finding| finding["new"] == false && finding["rule"] == "sales.order_id"),
        "{report}"
    );
    assert_eq!((shop.link_changes().len(), shop.link_alerts()), (1, 1));
}

#[test]
fn a_link_that_is_pointed_at_a_new_column_keeps_the_keys_of_the_old_one() {
    let shop = Shop::approved(LINKED, orders, |day| refunds(day, 0.0));
    let live = |day: u32, orphans| shop.live(day, &orders(day).rename("order_id", "order_no"), &refunds(day, orphans));
    assert!(about_links(&live(APPROVED, 0.0))[0].ends_with("try \"order_no\""));
    shop.0.write("semdrift.toml", LINKED.replace("orders.order_id", "orders.order_no"));
    assert!(broken(&live(15, 0.1)).is_some());
    assert_eq!(shop.link_changes()[0]["first_seen"], date(15));
}

#[test]
fn the_relationships_of_a_contract_are_links() {
    let elsewhere = "{ from: [refunds.order_id, refunds.reason], to: [orders.order_id, orders.channel] }, \
        { from: refunds.reason, to: reasons.code }";
    for (of_table, of_property) in [
        ("", "{ to: orders.order_id }"),
        ("", "{ to: /schema/o/properties/o_id }"),
        ("{ from: refunds.order_id, to: orders.order_id }, ", ""),
    ] {
        let shop = Shop(Site::new(&format!("{UNLINKED}contract = \"shop.yaml\"\n")));
        shop.0.write(
            "shop.yaml",
            format!(
                "apiVersion: v3.1.0\nversion: 1.0.0\nschema:\n- {{ id: o, name: orders, properties: [{{ id: o_id, name: order_id }}] }}\n\
                - name: refunds\n  relationships: [{of_table}{elsewhere}]\n  properties: [{{ name: order_id, relationships: [{of_property}] }}]\n"
            ),
        );
        (0..5).for_each(|day| shop.deliver(day, &orders(day), &refunds(day, 0.0)));
        shop.approve(4);
        let report = shop.live(5, &orders(5), &refunds(5, 0.5));
        let skipped = about_links(&report);
        assert!(broken(&report).is_some() && skipped.len() == 2, "{report}");
        assert!(skipped[0].ends_with("it has several columns") && skipped[1].ends_with("no configured feed"));
    }
}
