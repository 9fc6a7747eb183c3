//! The catch must not fall, and the false alarms must not rise.
//!
//! Everything is seeded, so the counts only move when detection does, and the floors are the counts themselves.
//! `cargo test --test product accuracy -- --nocapture` prints them. Where they improve, raise the floors.

mod faults;
mod feeds;

use std::{collections::BTreeMap, ops::Range};

use serde_json::Value;

use crate::site::{FEED, Site, alarms, date, items, text};
use faults::Fault;
use feeds::{FEEDS, Feed};

/// Four weeks show each weekday often enough to learn its size.
const APPROVED_DAYS: u32 = 28;
/// Ten weeks, so that the later loads are judged on a history that has rolled on.
const QUIET_DAYS: Range<u32> = APPROVED_DAYS..APPROVED_DAYS + 70;
/// Each fault is planted this often in each feed, on different days.
const ROUNDS: usize = 2;

/// For each fault, how many of its cases are caught, and how many are named. Each has floors of its own,
/// so that a gain on one cannot hide a loss on another. Most misses are in the small feed, where a fault touches
/// a row or two.
const FLOORS: &[(&str, usize, usize)] = &[
    ("recode", 18, 18),
    ("rare recode", 14, 9),
    ("new code in 2%", 11, 11),
    ("vanished code", 12, 10),
    ("swapped codes", 16, 16),
    ("swapped columns", 18, 10),
    ("cents", 18, 18),
    ("pounds", 17, 16),
    ("net of tax", 17, 17),
    ("net of a fee", 16, 16),
    ("first nulls in 4%", 15, 15),
    ("more nulls in 25%", 15, 15),
    ("text in 4%", 16, 16),
    ("placeholder in 5%", 16, 16),
    ("date format", 18, 18),
    ("decimal comma", 18, 10),
    ("truncation", 18, 18),
    ("six hours early", 18, 16),
    ("two hours late", 7, 7),
    ("3% dearer", 16, 16),
    ("cents in one depot", 18, 8),
    ("a quarter missing", 9, 9),
    ("a tenth twice", 18, 18),
    ("half a file", 17, 16),
    ("doubled", 18, 18),
    ("resent", 18, 18),
    ("capped", 14, 11),
    ("stamped anew", 8, 8),
    ("no new day", 2, 2),
    ("a shorter window", 2, 2),
    ("a day missing", 8, 8),
    ("restated", 10, 10),
];
/// No quiet load warns or stops, and none may begin to: a catch that is bought with noise is no gain.
const MOST_FALSE_ALARMS: usize = 0;

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Outcome {
    Missed,
    /// An alarm stands on the fault's column.
    Caught,
    /// It also has the right kind, and the right codes, factor or hours.
    Named,
}

struct Case {
    fault: &'static str,
    outcome: Outcome,
    /// Where it was planted, and what was said of it.
    account: String,
}

#[derive(Default)]
struct Score {
    false_alarms: Vec<String>,
    cases: Vec<Case>,
}

fn account(feed: &Feed, report: &Value) -> String {
    let said: Vec<&str> = items(&report["findings"]).iter().map(|finding| text(&finding["message"])).collect();
    format!("{} on {}: {:?} {said:?}", feed.name, text(&report["date"]), alarms(report))
}

/// An alarm that the untouched load raises too is no catch.
fn outcome(fault: &Fault, report: &Value, untouched: &Value) -> Outcome {
    let is_false = |alarm: &Value| {
        let is_same = |other: &Value| ["kind", "column", "severity"].iter().all(|field| other[field] == alarm[field]);
        items(&untouched["findings"]).iter().any(is_same)
    };
    let is_catch =
        |finding: &&Value| finding["severity"] != "info" && fault.is_caught_by(finding) && !is_false(finding);
    let catches: Vec<&Value> = items(&report["findings"]).iter().filter(is_catch).collect();
    match catches.iter().any(|alarm| fault.is_named_by(alarm)) {
        true => Outcome::Named,
        false if catches.is_empty() => Outcome::Missed,
        false => Outcome::Caught,
    }
}

impl Score {
    fn live_through(&mut self, feed: &Feed, faults: &[Fault]) {
        let life = feed.life(QUIET_DAYS.end);
        // Every load keeps its row sample, so that a trial run sees the past as it stood on its day.
        let site = Site::approved(&format!("keep_samples = \"365d\"\n{FEED}"), APPROVED_DAYS, |day| life.file(day));
        QUIET_DAYS.for_each(|day| site.deliver(day, &life.file(day)));
        let pass = site.pass(QUIET_DAYS.end - 1);
        let quiet: BTreeMap<&str, &Value> =
            items(&pass["loads"]).iter().map(|load| (text(&load["date"]), load)).collect();
        assert_eq!(quiet.len(), QUIET_DAYS.len());
        self.false_alarms
            .extend(quiet.values().filter(|load| !alarms(load).is_empty()).map(|load| account(feed, load)));

        // A trial run is judged from the days before it and leaves no trace, so the faults do not meet.
        for (fault, day) in faults.iter().cycle().take(ROUNDS * faults.len()).zip(QUIET_DAYS.cycle()) {
            if !(fault.befalls)(feed.holds) {
                continue;
            }
            let report = site.dry_run(day, &fault.planted_in(&life, day));
            let outcome = outcome(fault, &report, quiet[date(day).as_str()]);
            self.cases.push(Case { fault: fault.name, outcome, account: account(feed, &report) });
        }
    }

    /// How many cases were caught, and how many named.
    fn counts(&self, is_wanted: impl Fn(&Case) -> bool) -> (usize, usize) {
        let reaching = |least| self.cases.iter().filter(|case| is_wanted(case) && case.outcome >= least).count();
        (reaching(Outcome::Caught), reaching(Outcome::Named))
    }

    /// The test harness shows this when the test fails.
    fn print(&self, faults: &[Fault]) {
        for (label, outcome) in [("missed", Outcome::Missed), ("misnamed", Outcome::Caught)] {
            for case in self.cases.iter().filter(|case| case.outcome == outcome) {
                println!("{label}: {} in {}", case.fault, case.account);
            }
        }
        self.false_alarms.iter().for_each(|alarm| println!("false alarm: {alarm}"));
        for fault in faults {
            let (caught, named) = self.counts(|case| case.fault == fault.name);
            println!("    ({:?}, {caught}, {named}),", fault.name);
        }
        let (caught, named) = self.counts(|_| true);
        println!("of {} faults, {caught} are caught and {named} named", self.cases.len());
        println!("of {} quiet loads, {} alarm", FEEDS.len() * QUIET_DAYS.len(), self.false_alarms.len());
    }
}

#[test]
fn planted_faults_are_caught_and_named_and_quiet_days_pass() {
    let (faults, mut score) = (faults::all(), Score::default());
    FEEDS.iter().for_each(|feed| score.live_through(feed, &faults));
    score.print(&faults);

    let mut losses = Vec::new();
    for Fault { name, .. } in faults {
        let &(_, least_caught, least_named) =
            FLOORS.iter().find(|floor| floor.0 == name).unwrap_or_else(|| panic!("{name:?} has no floors"));
        let (caught, named) = score.counts(|case| case.fault == name);
        if caught < least_caught || named < least_named {
            losses
                .push(format!("{name}: {caught} caught and {named} named, down from {least_caught} and {least_named}"));
        }
    }
    if score.false_alarms.len() > MOST_FALSE_ALARMS {
        losses.push(format!("{} false alarms, up from {MOST_FALSE_ALARMS}", score.false_alarms.len()));
    }
    assert!(losses.is_empty(), "detection has become worse; the cases are listed above\n{}", losses.join("\n"));
}
