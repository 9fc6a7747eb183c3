//! A change that begins, ends or shifts among the rows is undone in its own rows, and in no others.

use serde_json::{Value, json};

use super::cases::{APPROVED, in_cents, later, orders, table, within};
use crate::{
    export::{Export, bell},
    site::{FEED, Site, assert_fails, date},
    snapshot::assert_same,
};

/// Lives through the days up to `last`.
fn adopted(last: u32, delivered: impl Fn(u32) -> Export) -> Site {
    let site = Site::new(FEED);
    (0..=last).for_each(|day| site.deliver(day, &delivered(day)));
    site.done("adopt feed --by ops");
    site
}

fn assert_repaired(site: &Site, day: u32, truth: &Export) {
    let ran = site.run(&format!("repair feed in/{}.csv --change 1", date(day)));
    assert_same(&String::from_utf8(truth.csv()).unwrap(), &ran.out, &format!("day {day}: {}", ran.err));
}

fn impact(site: &Site) -> Value {
    site.done("changes show 1")["impact"].take()
}

/// Amounts that never repeat.
fn bills(day: u32) -> Export {
    Export::of("id,amount,currency", day, 300, |random, at| {
        vec![format!("B{day:03}{at:05}"), format!("{:.2}", (4.0 + 0.5 * bell(random)).exp()), "EUR".to_owned()]
    })
}

#[test]
fn a_factor_that_begins_and_ends_within_a_load_is_told_by_the_size_of_the_amounts() {
    let is_bad = |day: u32, row: usize| ((20, 100)..(23, 220)).contains(&(day, row));
    let delivered = |day: u32| {
        let cents = |cell: &str| format!("{:.2}", cell.parse::<f64>().unwrap() * 100.0);
        bills(day).edit("amount", |row, cell| if is_bad(day, row) { cents(cell) } else { cell.to_owned() })
    };
    let site = adopted(25, delivered);
    (20..24).for_each(|day| assert_repaired(&site, day, &bills(day)));
    let (impact, rows) = (impact(&site), 200 + 2 * 300 + 220);
    assert_eq!((&impact["rows"], &impact["amounts"][0]["currency"]), (&json!(rows), &json!("EUR")));
    assert_eq!(table(&site.run("changes rows 1").out).rows.len(), rows);
    assert_fails(&site.run("changes sql 1 --table t"), "--date-column");
}

#[test]
fn an_accepted_factor_that_the_vendor_took_back_is_not_undone_in_a_sound_file() {
    let site = adopted(22, |day| if day >= 20 { bills(day).rescale("amount", 100.0, 0.0) } else { bills(day) });
    site.done("changes accept 1 --by ops");
    site.check(23, &bills(23).rescale("amount", 100.0, 0.0));
    site.check(24, &bills(24));
    assert_repaired(&site, 23, &bills(23));
    assert_fails(&site.run(&format!("repair feed in/{}.csv --change 1", date(24))), "does not show change 1");
}

#[test]
fn a_segment_is_followed_through_a_later_recode() {
    let recoded = |day: u32| if day >= 24 { orders(day).recode("channel", "mobile", "app") } else { orders(day) };
    let site = adopted(26, |day| {
        let segment = ("channel", if day >= 24 { "app" } else { "mobile" });
        within(recoded(day), segment, "amount", |amount| if day >= APPROVED { amount * 100.0 } else { amount })
    });
    [22, 25].into_iter().for_each(|day| assert_repaired(&site, day, &recoded(day)));
    assert_eq!(impact(&site)["loads"], 6);
}

/// Each day's first rows, since the day `from`.
fn so_far(from: u32, day: u32, of_day: impl Fn(u32) -> Export) -> Export {
    Export {
        header: orders(0).header,
        rows: (from..=day).flat_map(|day| of_day(day).rows.into_iter().take(100)).collect(),
    }
}

#[test]
fn in_a_snapshot_the_rows_after_the_vendors_fix_stay() {
    let swapped = |export: Export| {
        export.recode("channel", "web", "?").recode("channel", "o'desk", "web").recode("channel", "?", "o'desk")
    };
    let faults: [fn(Export) -> Export; 2] = [swapped, |export| export.rescale("amount", 100.0, 0.0)];
    for fault in faults {
        let site = adopted(25, |day| {
            so_far(0, day, |day| if (18..22).contains(&day) { fault(orders(day)) } else { orders(day) })
        });
        assert_repaired(&site, 25, &so_far(0, 25, orders));
    }
}

#[test]
fn a_month_to_date_file_counts_the_rows_of_both_months() {
    // Days 27, 55 and 86 are the first of a month.
    let month = |day: u32| [86, 55, 27, 0].into_iter().find(|&first| first <= day).unwrap();
    let site = adopted(60, |day| {
        let export = so_far(month(day), day, orders);
        if (52..58).contains(&day) { in_cents(export) } else { export }
    });
    let paid = so_far(27, 57, orders).rows.iter().filter(|row| row[3] != "0.00").count();
    assert_eq!(impact(&site)["rows"], paid);
    assert!(site.done("baseline show feed").to_string().contains("period_to_date"));
}

#[test]
fn dates_that_read_both_ways_are_read_as_they_fit_their_load() {
    let truth = |day: u32| bills(day).with("paid_on", &date(day));
    for day_first in [true, false] {
        let respelled = |cell: &str| {
            let (day, month) = (&cell[8..], &cell[5..7]);
            if day_first { format!("{day}/{month}/2026") } else { format!("{month}/{day}/2026") }
        };
        // From 1 to 15 February.
        let site =
            adopted(
                41,
                |day| if day >= 27 { truth(day).edit("paid_on", |_, cell| respelled(cell)) } else { truth(day) },
            );
        assert_eq!(site.changes().len(), 1);
        [27, 28, 30, 41].into_iter().for_each(|day| assert_repaired(&site, day, &truth(day)));
    }
}

#[test]
fn a_time_shift_is_the_one_that_most_of_its_loads_show() {
    let site = adopted(24, |day| match day {
        ..APPROVED => orders(day),
        APPROVED => later(orders(day), 4),
        _ => later(orders(day), 5),
    });
    assert_eq!(site.changes()[0]["title"], "Made the times in ordered_at 5 hours later");
    assert_repaired(&site, 23, &orders(23));
}

#[test]
fn no_output_takes_the_place_of_the_store_or_of_a_vendors_file() {
    let site =
        adopted(
            22,
            |day| if day >= 20 { bills(day).edit("amount", |_, cell| cell.replace('.', "")) } else { bills(day) },
        );
    for command in ["changes rows 1".to_owned(), format!("repair feed in/{}.csv --change 1", date(22))] {
        assert_fails(&site.run(&format!("{command} --out semdrift.db")), "which is the store");
        assert_fails(&site.run(&format!("{command} --out in/{}.csv", date(3))), "which is a vendor's file");
    }
    assert_eq!((site.changes().len(), site.read(&format!("in/{}.csv", date(3))).into_bytes()), (1, bills(3).csv()));
}
