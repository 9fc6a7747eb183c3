//! A shop's orders, and a payment provider's refunds of them.

use rand::RngExt;
use serde_json::Value;

use crate::{
    export::{Export, Random, pick},
    site::{Site, date, items, text},
};

pub const UNLINKED: &str = "[feeds.orders]\nvendor = \"shopco\"\npath = \"orders/{date}.csv\"\n\
    [feeds.refunds]\nvendor = \"payco\"\npath = \"refunds/{date}.csv\"\n";
pub const LINKED: &str = "[feeds.orders]\nvendor = \"shopco\"\npath = \"orders/{date}.csv\"\n\
    [feeds.refunds]\nvendor = \"payco\"\npath = \"refunds/{date}.csv\"\n\
    links = [{ column = \"order_id\", to = \"orders.order_id\" }]\n";
/// The days before this one are approved.
pub const APPROVED: u32 = 14;

/// Each day leaves the ids from 300 on unused.
pub fn order_id(day: i64, at: usize) -> String {
    (1_100_000 + day * 1000 + at as i64).to_string()
}

pub fn orders(day: u32) -> Export {
    Export::of("order_id,channel", day, 300, |random, at| vec![order_id(day.into(), at), pick(random, "web web desk")])
}

pub fn refunds_of(day: u32, rows: usize, mut order: impl FnMut(&mut Random) -> String) -> Export {
    Export::of("refund_id,order_id,reason", day, rows, |random, at| {
        vec![format!("R{day:03}{at:05}"), order(random), pick(random, "late late broken")]
    })
}

/// Half are of the day's own orders, and the others of any earlier day's.
pub fn refunds(day: u32, orphans: f64) -> Export {
    refunds_of(day, 200, |random| {
        let of = if random.random_bool(0.5) { day } else { random.random_range(0..=day) };
        let unused = if random.random_bool(orphans) { 300 } else { 0 };
        order_id(of.into(), unused + random.random_range(0..300))
    })
}

pub fn broken(report: &Value) -> Option<&Value> {
    items(&report["findings"]).iter().find(|finding| finding["kind"] == "link_broken")
}

/// What `skipped` says of links.
pub fn about_links(report: &Value) -> Vec<&str> {
    let reasons = items(&report["skipped"]).iter().map(|skipped| text(&skipped["reason"]));
    reasons.filter(|reason| reason.contains("the link") || reason.contains("relationship")).collect()
}

pub struct Shop(pub Site);

impl Shop {
    pub fn approved(config: &str, orders: impl Fn(u32) -> Export, refunds: impl Fn(u32) -> Export) -> Self {
        let shop = Self(Site::new(config));
        (0..APPROVED).for_each(|day| shop.deliver(day, &orders(day), &refunds(day)));
        shop.approve(APPROVED - 1);
        shop
    }

    pub fn approve(&self, day: u32) {
        self.0.pass(day);
        for feed in ["orders", "refunds"] {
            let ran = self.0.run(&format!("baseline approve {feed} --by ops --now {}T13:00", date(day)));
            assert_eq!(ran.code, 0, "{}", ran.err);
        }
    }

    pub fn put(&self, folder: &str, day: u32, export: &Export) {
        self.0.write(&format!("{folder}/{}.csv", date(day)), export.csv());
    }

    pub fn deliver(&self, day: u32, orders: &Export, refunds: &Export) {
        self.put("orders", day, orders);
        self.put("refunds", day, refunds);
    }

    /// Delivers both, and gives the refunds' report from a pass.
    pub fn live(&self, day: u32, orders: &Export, refunds: &Export) -> Value {
        self.deliver(day, orders, refunds);
        self.refunds_in_pass(day)
    }

    pub fn refunds_in_pass(&self, day: u32) -> Value {
        let pass = self.0.pass(day);
        let report = items(&pass["loads"]).iter().find(|load| load["feed"] == "refunds" && load["date"] == date(day));
        report.unwrap_or_else(|| panic!("{pass}")).clone()
    }

    pub fn check(&self, feed: &str, day: u32, export: &Export, flags: &str) -> Value {
        let line = format!("check {feed} - --date {} --now {}T12:00 --format json{flags}", date(day), date(25));
        self.0.pipe(&line, export.csv()).json()
    }

    pub fn link_changes(&self) -> Vec<Value> {
        self.0.changes().into_iter().filter(|change| change["kind"] == "link_broken").collect()
    }

    pub fn link_alerts(&self) -> usize {
        self.0.mails("alert").iter().filter(|mail| mail.contains("missing from")).count()
    }

    /// By vendor, the undeclared changes of the quarter.
    pub fn undeclared(&self) -> Vec<(String, u64)> {
        let card = self.0.json("scorecard --quarter 2026Q1");
        let score = |score: &Value| (text(&score["vendor"]).to_owned(), score["undeclared"].as_u64().unwrap());
        items(&card["vendors"]).iter().map(score).collect()
    }
}
