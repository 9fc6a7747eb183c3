//! What follows an alert, with no script.

use serde_json::json;

use super::{APPROVED, Client, TODAY, YEARLY, broken, id_of, serve, site_with_changes, token, words};
use crate::{
    export::Export,
    site::{FEED, Site, date, items},
};

/// Sends a form, and gives the words of the page that it leads to.
#[track_caller]
fn done(reviewer: &Client, action: &str, fields: &str) -> String {
    let answer = reviewer.submit(action, fields);
    assert_eq!(answer.status, 303, "{}", words(&answer.body));
    words(&reviewer.get(&format!("/{}", answer.header("Location"))).body)
}

#[test]
fn changes_are_decided_in_bulk_corrected_retitled_merged_and_split() {
    let site = site_with_changes("");
    let token = token(&site, "reviewer");
    let (_service, anybody) = serve(&site);
    let reviewer = anybody.signed_in(&token);
    let refused = reviewer.submit("review", "change=2&review=waived&note=ask+them&back=changes.html");
    refused.assert_refused(400, "give the day until which");
    assert!(refused.body.contains("value=\"ask them\"") && refused.body.contains("Choose change 2\" checked"));
    reviewer.submit("review", "change=1&review=waived&waive_until=2025-03-01").assert_refused(400, "today or later");
    reviewer.submit("review", "review=accepted&back=changes.html").assert_refused(400, "choose a change");
    reviewer.submit("review", "change=1&change=9&review=accepted").assert_refused(400, "no change 9");
    let page = done(&reviewer, "review", "change=1&change=2&review=accepted&waive_until=2026-03-01&back=changes.html");
    assert!(
        page.contains("You have accepted changes 1 and 2.") && page.contains("Nothing waits for a review"),
        "{page}"
    );
    assert!(!words(&reviewer.get("/changes.html").body).contains("You have"));
    let page = done(&reviewer, "review", "change=1&review=waived&waive_until=2026-03-01&back=change-1.html");
    assert!(page.contains("Rejected, waived until 2026-03-01") && page.contains("accepted by reviewer"), "{page}");

    assert!(done(&reviewer, "retitle", "change=2&title=+Ours+&back=change-2.html").contains("As it was found"));
    assert!(done(&reviewer, "merge", "change=2&change=1&back=change-2.html").contains("Merged into change 1"));
    assert_eq!(site.changes()[0]["merged"], json!([2]));
    done(&reviewer, "split", "change=2");
    assert_eq!(site.done("changes show 2")["title"], "Ours");
    assert_eq!(site.changes().len(), 2);
}

#[test]
fn the_inbox_puts_the_worst_first_and_filters() {
    let site = Site::approved(&format!("{YEARLY}{FEED}"), APPROVED, Export::small);
    site.check(APPROVED, &Export::small(APPROVED).recode("reg_type", "COMP", "CX"));
    site.check(APPROVED + 1, &Export::small(APPROVED + 1).rescale("amount", 100.0, 0.0));
    site.check(TODAY, &Export::sized(TODAY, 400).rescale("amount", 100.0, 0.0));
    let token = token(&site, "viewer");
    let (_service, anybody) = serve(&site);
    let listed = |query: &str| {
        let page = words(&anybody.bearing(&token).get(&format!("/changes.html?{query}")).body);
        page.split("· change ").skip(1).map(|rest| &rest[..1]).collect::<String>()
    };
    let queries = [
        "",
        "severity=warn",
        "kind=category_recoded",
        "words=cx+Comp",
        "show=ongoing",
        "vendor=other",
        "show=decided",
        "page=9",
    ];
    assert_eq!(queries.map(listed), ["213", "3", "1", "1", "23", "", "", "213"]);
}

#[test]
fn notices_events_and_added_changes_are_recorded_and_withdrawn() {
    let site = site_with_changes("");
    let (token, recode) = (token(&site, "reviewer"), id_of(&site, "category_recoded"));
    let (_service, anybody) = serve(&site);
    let (reviewer, feed) = (anybody.signed_in(&token), "feed=feed&back=records.html");
    let covered = format!("It covers change {recode} so far");
    assert!(done(&reviewer, "notice", &format!("{feed}&change={recode}&received={}&ref=", date(0))).contains(&covered));
    let event = format!("{feed}&column=reg_type&column=&from={}&to={}&note=new+codes", date(APPROVED), date(TODAY));
    assert!(done(&reviewer, "event", &event).contains(&format!("It excuses change {recode} so far")));
    assert!(
        words(&reviewer.get(&format!("/change-{recode}.html")).body)
            .contains("Excused. It is put down to our own event 1")
    );
    done(&reviewer, "withdraw", "event=1");
    assert_eq!(done(&reviewer, "withdraw", "notice=1&back=records.html").matches("withdrawn by reviewer").count(), 2);
    assert_eq!(site.done(&format!("changes show {recode}"))["declared"], "undeclared");
    assert!(done(&reviewer, "add", &format!("{feed}&date={}&title=Fees+doubled", date(3))).contains("as change 3"));
    done(&reviewer, "close", feed);
    assert_eq!(site.done("instance list feed")["instances"][0]["closed_by"], "reviewer");
    assert!(words(&reviewer.get("/feed-feed.html").body).contains("Expect loads again"));
    assert!(done(&reviewer, "reopen", "feed=feed&back=feed-feed.html").contains("feed stop"));
}

#[test]
fn a_baseline_is_seen_before_it_is_approved_and_takes_no_load_that_came_since() {
    let site = Site::new(&format!("{YEARLY}{FEED}"));
    let export = |day| if day < APPROVED { Export::small(day) } else { broken(day) }.with("email", "a@example.com");
    (0..=TODAY).for_each(|day| site.deliver(day, &export(day)));
    site.pass(TODAY);
    let token = token(&site, "reviewer");
    let (_service, anybody) = serve(&site);
    let reviewer = anybody.signed_in(&token);
    let page = words(&reviewer.get("/baseline-feed.html").body);
    for part in
        ["17 loads, 2026-01-05 to 2026-01-21", "End the baseline on 2026-01-18", "No values are kept of email", "DAY"]
    {
        assert!(page.contains(part), "{part}: {page}");
    }
    let page = reviewer.get(&format!("/baseline-feed.html?from={}", date(APPROVED))).body;
    assert!(page.contains(&format!("name=\"to\" value=\"{}\"", date(TODAY))));
    assert_eq!(site.run("baseline show feed").code, 3);
    let page = done(&reviewer, "baseline", "feed=feed&to=2026-01-18&next=feed-feed.html");
    assert!(page.contains("You have approved 14 loads as normal. The later loads show changes 1 and 2."), "{page}");
    assert!(words(&reviewer.get("/baseline-feed.html").body).contains("show 2 changes that nobody has accepted"));
    assert_eq!(items(&site.done("baseline show feed")["baselines"])[0]["versions"][0]["by"], "reviewer");
}

#[test]
fn the_rows_and_the_sql_are_those_of_the_commands_and_a_gap_is_said_first() {
    let site = Site::approved(&format!("{YEARLY}{FEED}"), APPROVED, Export::registrations);
    (APPROVED..=TODAY).for_each(|day| site.deliver(day, &Export::registrations(day).recode("reg_type", "COMP", "=CX")));
    site.pass(TODAY);
    let token = token(&site, "reviewer");
    let (_service, anybody) = serve(&site);
    let reviewer = anybody.signed_in(&token);
    let rows = reviewer.get("/rows?change=1&personal=true");
    assert_eq!(
        (&rows.body, rows.header("Content-Disposition")),
        (&site.run("changes rows 1").out, "attachment; filename=\"change-1-rows.csv\"")
    );
    assert!(rows.body.contains(",'=CX,") && !rows.body.contains("@example.com"));
    let sql = site.run("changes sql 1 --table raw.t --dialect duckdb --date-column day").out;
    let page =
        words(&reviewer.get("/repair-1.html?table=raw.t&dialect=duckdb&date_column=day").body).replace("&quot;", "\"");
    assert!(page.contains(&sql.split_whitespace().collect::<Vec<_>>().join(" ")), "{sql}\n{page}");

    std::fs::remove_file(site.path(&format!("in/{}.csv", date(TODAY)))).unwrap();
    reviewer.get("/rows?change=1").assert_refused(409, "Download the rows of 2 other loads");
    assert_eq!(reviewer.get("/rows?change=1&partly=true").body, site.run("changes rows 1").out);
}
