//! Our own events and days off: what they excuse, and that they hide nothing else.

use serde_json::json;

use crate::{
    export::Export,
    site::{FEED, Site, alarms, assert_fails, date, items},
};

fn sale(day: u32) -> Export {
    Export::small(day).rescale("amount", 0.7, 0.0)
}

fn add_event(site: &Site, from: u32, to: u32, more: &str) -> serde_json::Value {
    site.done(&format!("event add feed --from {} --to {} --note spring~sale --by ops{more}", date(from), date(to)))
}

#[test]
fn the_start_and_the_end_of_a_sale_pass_and_the_same_factor_afterwards_does_not() {
    let site = Site::approved(FEED, 20, Export::small);
    add_event(&site, 20, 49, " --column amount");
    (20..53).for_each(|day| site.deliver(day, &if day < 50 { sale(day) } else { Export::small(day) }));
    let pass = site.pass(52);
    assert!(items(&pass["loads"]).iter().all(|load| load["verdict"] == "pass"), "{pass}");
    assert!(pass["loads"][0]["findings"][0]["message"].as_str().unwrap().ends_with("excused by our own event 1"));
    assert_eq!((site.changes().len(), site.mails("").len()), (0, 0));
    assert_eq!(site.done("event list")["events"][0]["excuses"], json!([1]));

    assert_eq!(alarms(&site.check(53, &sale(53))), ["scale_changed amount"]);
    assert_eq!(site.changes()[0]["first_seen"], date(53));
}

#[test]
fn an_event_hides_nothing_else() {
    let site = Site::approved(FEED, 20, Export::small);
    add_event(&site, 20, 26, " --column amount");
    (20..24).for_each(|day| drop(site.check(day, &sale(day))));
    for (export, alarm) in [
        (sale(24).recode("reg_type", "COMP", "CX"), "category_recoded reg_type"),
        (sale(24).without("amount"), "column_dropped amount"),
        (sale(24).rescale("amount", 100.0, 0.0), "scale_changed amount"),
        (sale(24).edit_rows(|rows| rows.truncate(30)), "volume"),
    ] {
        assert_eq!(alarms(&site.dry_run(24, &export)), [alarm]);
    }
    (24..27).for_each(|day| drop(site.check(day, &sale(day))));
    let outlasting = site.check(27, &sale(27));
    assert_eq!((alarms(&outlasting), site.mails("alert").len()), (vec!["scale_changed amount".to_owned()], 1));
    assert_eq!(site.changes()[0]["first_seen"], date(20));
    assert_eq!(site.done("changes show 1")["impact"]["loads"], 1, "the sale's own loads are not the vendor's");
}

#[test]
fn in_a_snapshot_a_factor_on_every_row_alerts_once_the_event_is_over() {
    let so_far = |day: u32| Export {
        header: sale(0).header,
        rows: (0..=day).flat_map(|day| Export::sized(day, 60).rows).collect(),
    };
    let site = Site::approved(FEED, 20, so_far);
    add_event(&site, 20, 21, " --column amount");
    let alarms_on = |day: u32| alarms(&site.check(day, &so_far(day).rescale("amount", 100.0, 0.0))).len();
    assert_eq!([20, 21, 22].map(alarms_on), [0, 0, 1]);
}

#[test]
fn an_event_that_is_recorded_afterwards_takes_the_change_off_the_tally_until_it_is_withdrawn() {
    let site = Site::approved(FEED, 20, Export::small);
    let busy = |day| Export::sized(day, 900).rescale("amount", 0.7, 0.0);
    (20..34).for_each(|day| site.deliver(day, &if day < 31 { busy(day) } else { Export::small(day) }));
    site.pass(33);
    let tally = || {
        let score = site.done("scorecard --quarter 2026Q1")["vendors"][0].take();
        (score["undeclared"].clone(), score["delivery_faults"].as_u64().unwrap() > 0)
    };
    assert_eq!(tally(), (json!(1), true));
    assert_fails(&site.run("event add feed --from 2026-02-02 --to 2026-02-01 --note x --by ops"), "before it starts");
    assert_eq!(items(&add_event(&site, 20, 30, "")["excuses"]).len(), 2);
    assert_eq!(tally(), (json!(0), false));
    assert_eq!(site.done("event withdraw 1 --by ann")["withdrawn_by"], "ann");
    assert_eq!(tally(), (json!(1), true));
}

/// Days 88 and 91 are Good Friday and Easter Monday.
const EASTER: &str = "BEGIN:VCALENDAR\r\nVERSION:2.0\r\nBEGIN:VEVENT\r\nSUMMARY:Good\r\n  Friday\r\nDTSTART;VALUE=DATE:20240403\r\n\
    RRULE:FREQ=YEARLY\r\nEND:VEVENT \r\n \r\nBEGIN:VEVENT\r\nDTSTART;VALUE=DATE:20260405\r\nDTEND;VALUE=DATE:20260407\r\nEND:VEVENT\r\nEND:VCALENDAR\r\n";

fn before_easter(config: &str) -> Site {
    let site = Site::new(config);
    site.write("days.ics", EASTER);
    (60..88).filter(|day| day % 7 < 5).for_each(|day| site.deliver(day, &Export::small(day)));
    site.done(&format!("adopt feed --by ops --now {}T12:00", date(87)));
    site
}

#[test]
fn a_day_off_excuses_low_volume_and_lateness_and_nothing_else() {
    let due = "due = \"0 6 * * 1-5\"\n";
    for config in
        [format!("holidays = \"GB\"\n{FEED}{due}"), format!("holidays = \"US\"\n{FEED}{due}holidays = \"days.ics\"\n")]
    {
        let site = before_easter(&config);
        assert_eq!(alarms(&site.dry_run(88, &Export::sized(88, 30))), [""; 0]);
        assert_eq!(alarms(&site.dry_run(88, &Export::sized(88, 900))), ["volume"]);
        assert_eq!(alarms(&site.dry_run(88, &Export::small(87))), ["resent"]);
        assert_eq!(alarms(&site.dry_run(92, &Export::sized(92, 30))), ["volume"]);
        (88..92).for_each(|day| assert_eq!(site.pass(day)["loads"], json!([]), "day {day}"));
        let late = site.pass(92)["loads"][0].take();
        assert_eq!((alarms(&late), &late["date"]), (vec!["late".to_owned()], &json!(date(92))));
    }
    let site = before_easter(&format!("holidays = \"GB-SCT\"\n{FEED}{due}"));
    assert_eq!(site.pass(91)["loads"][0]["date"], date(91), "Scotland works on Easter Monday");
    site.write("semdrift.toml", format!("holidays = \"Britain\"\n{FEED}"));
    assert_fails(&site.run("status"), "line 1: holidays knows no \"Britain\"");
    site.write("days.ics", "Date,Name\n");
    site.write("semdrift.toml", format!("holidays = \"days.ics\"\n{FEED}"));
    assert_fails(&site.run("status"), "days.ics");
}
