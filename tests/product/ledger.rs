//! The rules of the ledger.

use serde_json::json;

use crate::{
    export::Export,
    site::{FEED, Site, alarms, date, items, text},
    snapshot::Snapshot,
};

fn recoded(day: u32) -> Export {
    Export::small(day).recode("reg_type", "COMP", "CX")
}

#[test]
fn a_baseline_never_adopts_itself_and_approval_screens_its_loads() {
    let _snapshot = Snapshot::start();
    let site = Site::new(FEED);
    (0..24).for_each(|day| site.deliver(day, &if day < 18 { Export::small(day) } else { recoded(day) }));
    site.write(&format!("in/{}.csv", date(3)), "<html>Sign in</html>");
    site.deliver(6, &Export::small(2));
    site.deliver(9, &Export::small(9).edit_rows(|rows| rows.extend(rows.clone())));
    site.deliver(12, &Export::sized(12, 60));
    assert_eq!((site.pass(23)["latest"][0]["verdict"].clone(), site.run("status").code), (json!("no_baseline"), 3));

    let approval = &site.json("baseline approve feed --by ops")["baselines"][0];
    let reasons: Vec<_> =
        items(&approval["left_out"]).iter().map(|load| text(&load["reason"]).split(':').next().unwrap()).collect();
    assert_eq!(reasons, ["unreadable", "resent", "doubled", "cut short"]);
    assert_eq!(approval["contains_change"]["suggested_to"], date(17));
    assert_eq!(site.run("status").code, 0);

    let mails = site.mails("alert").len();
    assert_eq!(site.run(&format!("baseline approve feed --by ops --to {}", date(17))).code, 0);
    assert_eq!((site.run("status").code, site.mails("alert").len()), (1, mails + 1));
    assert_eq!(site.changes().last().unwrap()["first_seen"], date(18));
}

#[test]
fn going_back_is_no_finding_and_a_repeat_joins_its_change() {
    let _snapshot = Snapshot::start();
    let site = Site::approved(FEED, 14, Export::small);
    let first = site.check(14, &recoded(14));
    assert_eq!(site.check(15, &Export::small(15))["findings"], json!([]));
    let again = site.check(16, &recoded(16));
    assert_eq!(
        (&again["findings"][0]["new"], &again["findings"][0]["change"]),
        (&json!(true), &first["findings"][0]["change"])
    );
    site.check(17, &Export::small(17));
    site.check(60, &recoded(60));
    assert_eq!((site.changes().len(), site.mails("alert").len()), (2, 3));
}

#[test]
fn a_second_change_shows_while_the_first_is_open() {
    let _snapshot = Snapshot::start();
    let site = Site::approved(FEED, 14, Export::small);
    let changed = |day| recoded(day).rename("amount", "price").rescale("price", 100.0, 0.0);
    site.check(14, &Export::small(14).rename("amount", "price"));
    assert_eq!(
        alarms(&site.check(15, &changed(15))),
        ["category_recoded reg_type", "scale_changed price", "column_renamed amount"]
    );
    site.check(16, &changed(16));
    let second = site.check(
        17,
        &changed(17).rescale("price", 1.0 / 1.2, 0.0).recode("reg_type", "CX", "CY").rename("price", "cents"),
    );
    let new: Vec<_> = items(&second["findings"]).iter().filter(|finding| finding["new"] == true).collect();
    assert_eq!(
        new.iter().map(|f| f["from"].as_str().unwrap_or("")).collect::<Vec<_>>(),
        ["price", "CX", ""],
        "{second}"
    );
    assert_eq!(new[2]["factor"], 0.833_333);
}

#[test]
fn reviews_are_append_only_and_the_latest_wins() {
    let _snapshot = Snapshot::start();
    let site = Site::approved(FEED, 14, Export::small);
    site.check(14, &recoded(14));
    site.run(&format!("changes reject 1 --by ops --waive-until {}", date(15)));
    assert_eq!(site.check(15, &recoded(15))["verdict"], "pass");
    let expired = site.check(16, &recoded(16));
    assert_eq!((text(&expired["verdict"]), &expired["findings"][0]["new"]), ("stop", &json!(true)));
    site.run("changes dismiss 1 --by ops --note ours");
    assert_eq!((site.run("status").code, site.check(17, &recoded(17))["findings"].clone()), (0, json!([])));
    site.run("changes reject 1 --by lead");
    let change = site.json("changes show 1");
    assert_eq!([&change["review"], &change["reviewed_by"], &change["last_seen"]], ["rejected", "lead", &date(17)]);
    assert_eq!((items(&change["reviews"]).len(), site.run("status").code), (3, 1));
}

#[test]
fn a_replay_keeps_ids_and_reviews_and_withdraws_what_no_longer_holds() {
    let _snapshot = Snapshot::start();
    let site = Site::approved(FEED, 14, Export::small);
    site.check(14, &Export::small(14).set_every("amount", 4, ""));
    (16..19).for_each(|day| drop(site.check(day, &recoded(day))));
    site.run("changes reject 2 --by ops");
    let mails = site.mails("alert").len();
    site.check(15, &recoded(15));
    assert_eq!(
        [&site.changes()[1]["id"], &site.changes()[1]["first_seen"], &site.changes()[1]["review"]],
        [&json!(2), &json!(date(15)), &json!("rejected")]
    );
    assert_eq!(site.check(14, &Export::small(14))["verdict"], "pass");
    assert_eq!((site.changes().len(), site.mails("alert").len()), (1, mails + 1));
    let history = site.json("history feed");
    assert_eq!(items(&history["replaced"]).len(), 1);

    assert_eq!(site.run(&format!("check feed in/{}.csv", date(18))).code, 1, "a retry stays red");
    assert_eq!((site.json("history feed"), site.mails("alert").len()), (history, mails + 1));
}

#[test]
fn a_rename_that_rolls_out_show_by_show_counts_once() {
    let _snapshot = Snapshot::start();
    let site = Site::new(&format!("{}instances.c = {{ like = \"a\" }}\n", FEED.replace("in/", "in/{instance}/")));
    let deliver = |show: &str, day: u32, load: Export| site.write(&format!("in/{show}/{}.csv", date(day)), load.csv());
    for (show, seed, renamed_on) in [("a", 0, 10), ("b", 100, 50)] {
        (0..52).for_each(|day| {
            deliver(
                show,
                day,
                if day < renamed_on {
                    Export::small(seed + day)
                } else {
                    Export::small(seed + day).rename("channel", "source")
                },
            )
        });
    }
    deliver("c", 51, Export::sized(300, 2000).recode("reg_type", "COMP", "CX"));
    site.pass(51);
    site.run(&format!("baseline approve feed --by ops --to {}", date(8)));
    let changes = site.changes();
    assert_eq!(
        changes.iter().map(|c| (text(&c["kind"]), c["instances"].clone())).collect::<Vec<_>>(),
        [("column_renamed", json!(["a", "b"])), ("category_recoded", json!(["c"]))]
    );
    site.run(&format!("changes accept {} --by ops", changes[0]["id"]));
    assert_eq!(items(&site.json("baseline show feed --instance b")["baselines"][0]["versions"]).len(), 2);
    assert_eq!((site.run("status --instance a").code, site.run("status").code), (0, 1));
}

#[test]
fn settings_move_severities() {
    let _snapshot = Snapshot::start();
    let settings = "strict_shape = true\nunread = [\"channel\"]\n[feeds.feed.columns.reg_type]\nseverity = { category_recoded = \"off\" }\n";
    let site = Site::approved(&format!("{FEED}{settings}"), 8, Export::small);
    assert_eq!(site.dry_run(8, &recoded(8).without("channel"))["verdict"], "pass");
    assert_eq!(site.dry_run(8, &Export::small(8).with("extra", "1"))["verdict"], "stop");
    site.deliver(8, &Export::small(8));
    let check =
        |flags: &str| site.run(&format!("check feed in/{}.csv --dry-run --expect-rows 999{flags}", date(8))).code;
    assert_eq!((check(""), check(" --fail-on warn")), (0, 1));
}

#[test]
fn a_new_column_does_not_hide_in_an_older_change() {
    let _snapshot = Snapshot::start();
    let site = Site::approved(FEED, 8, Export::small);
    site.check(8, &Export::small(8).with("y", "1"));
    site.check(9, &Export::small(9));
    site.check(10, &Export::small(10).with("y", "1").with("z", "2"));
    assert_eq!(
        site.changes().iter().map(|c| json!([c["columns"], c["loads"]])).collect::<Vec<_>>(),
        [json!([["y"], 2]), json!([["z"], 1])]
    );
}

#[test]
fn a_colon_in_a_code_does_not_cut_the_subject() {
    let _snapshot = Snapshot::start();
    let site = Site::approved(FEED, 8, Export::small);
    site.check(8, &Export::small(8).recode("reg_type", "COMP", "T: C"));
    assert!(site.mails("alert")[0].contains("Subject: [semdrift] stop: feed: reg_type: COMP became \"T: C\"\r\n"));
}
