//! What `coverage` says that a baseline can see is what `check` then sees.

use rand::RngExt;
use serde_json::Value;

use crate::{
    export::{Export, bell, pick},
    site::{FEED, Site, alarms, items},
};

/// `price` is from a list. `spend` never recurs, has heavy tails, and wanders from day to day.
fn sales(day: u32) -> Export {
    Export::of("id,kind,price,spend", day, 150 + day as usize * 7 % 11, |random, at| {
        let spend = (4.0 + 0.3 * f64::from(day * 5 % 3) + 1.5 * bell(random)).exp() + random.random_range(0.0..1.0);
        let price = pick(random, "495.00 495.00 195.00 95.00 49.99");
        vec![format!("B{day:03}{at:05}"), pick(random, "FULL FULL FULL DAY DAY COMP"), price, format!("{spend:.2}")]
    })
}

fn smallest(coverage: &Value, column: &str, kind: &str) -> Option<f64> {
    let column = items(&coverage["columns"]).iter().find(|known| known["column"] == column).unwrap();
    items(&column["checks"]).iter().find(|check| check["kind"] == kind).unwrap()["smallest"].as_f64()
}

#[test]
fn the_smallest_fault_that_coverage_gives_is_caught_and_a_blind_spot_is_not() {
    let site = Site::approved(FEED, 21, sales);
    let coverage = site.json("coverage feed");
    assert_eq!(smallest(&coverage, "price", "scale_changed"), Some(1.01));
    assert_eq!(alarms(&site.dry_run(21, &sales(21).rescale("price", 1.01, 0.0))), ["scale_changed price"]);

    let factor = smallest(&coverage, "spend", "scale_changed").unwrap();
    assert!(factor > 2.0, "{factor}");
    assert_eq!(alarms(&site.dry_run(21, &sales(21).rescale("spend", 10.0 * factor, 0.0))), ["scale_changed spend"]);
    assert_eq!(alarms(&site.dry_run(21, &sales(21).rescale("spend", 1.2, 0.0))), [""; 0]);

    let share = smallest(&coverage, "kind", "null_rate").unwrap();
    assert!((0.02..=0.05).contains(&share), "{share}");
    assert_eq!(alarms(&site.dry_run(21, &sales(21).set_every("kind", (1.0 / share) as usize, ""))), ["null_rate kind"]);
    assert!(smallest(&coverage, "kind", "category_recoded").unwrap() < 0.25);

    let approval = site.run("baseline approve feed --by ops").out;
    assert!(approval.contains("Blind spots in one load: a factor of 1.2 in spend."), "{approval}");
}

#[test]
fn a_kind_that_is_switched_off_is_a_blind_spot() {
    let site = Site::approved(&format!("{FEED}severity = {{ null_rate = \"off\" }}\n"), 8, sales);
    assert_eq!(smallest(&site.json("coverage feed"), "price", "null_rate"), None);
    assert!(site.run("coverage feed").out.contains("blind"));
}

#[test]
fn coverage_needs_a_baseline_of_two_loads() {
    let ran = Site::new(FEED).run("coverage feed");
    assert!(ran.code == 3 && ran.out.contains("no baseline"), "{}", ran.out);
    let ran = Site::approved(FEED, 1, sales).run("coverage feed");
    assert!(ran.code == 0 && ran.out.contains("needs two loads"), "{}", ran.out);
}
