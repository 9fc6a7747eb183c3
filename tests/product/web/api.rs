//! The API says what the commands say.

use serde_json::json;

use super::{APPROVED, TODAY, YEARLY, broken, id_of, now, serve, site_with_changes, token};
use crate::{
    export::Export,
    site::{FEED, Site, alarms, date, items},
};

#[test]
fn each_answer_is_that_of_its_command() {
    let site = site_with_changes("");
    site.done("changes dismiss 2 --by ops");
    let token = token(&site, "viewer");
    let (_service, anybody) = serve(&site);
    let viewer = anybody.bearing(&token);
    for (route, command) in [
        ("status", "status --format json"),
        ("status?feed=feed&date=2026-01-07", "status feed --date 2026-01-07 --format json"),
        ("changes", "changes list --format json"),
        ("changes?unreviewed&feed=feed", "changes list --unreviewed --feed feed --format json"),
        (
            "changes?kind=scale_changed&all=true&before=2026-02-01",
            "changes list --kind scale_changed --all --format json",
        ),
        ("changes?format=csv", "changes list --format csv"),
        ("changes/1", "changes show 1 --format json"),
        ("scorecard", "scorecard --format json"),
        ("scorecard?quarter=2026Q2&quarters=2&vendor=acme", "scorecard --quarter 2026Q2 --quarters 2 --format json"),
        ("scorecard?format=html", "scorecard --format html"),
        ("feeds/feed/contract", "contract export feed --format json"),
    ] {
        assert_eq!(
            viewer.get(&format!("/api/v1/{route}")).body,
            site.run(&format!("{command} {}", now())).out,
            "{route}"
        );
    }
    for (route, status, cause) in [
        ("changes/99", 404, "no change 99"),
        ("changes/x", 404, "no change x"),
        ("feeds/fed/contract", 404, "try"),
        ("nothing", 404, "{\"error\":"),
        ("notices", 405, "{\"error\":"),
        ("changes?unreviewd=true", 400, "try \\\"unreviewed"),
        ("changes?before=soon", 400, "not a date"),
        ("changes?all=maybe", 400, "true or false"),
        ("changes?feed=feed&feed=other", 400, "more than once"),
        ("status?format=csv", 400, "one of json"),
        ("scorecard?quarters=0", 400, "from 1 to 400"),
        ("scorecard?quarters=4294967295", 400, "from 1 to 400"),
        ("scorecard?evidence=/tmp", 400, "unknown parameter"),
    ] {
        viewer.get(&format!("/api/v1/{route}")).assert_refused(status, cause);
    }
}

#[test]
fn reviews_and_notices_are_recorded_under_the_tokens_user() {
    let site = site_with_changes("");
    let (token, id) = (token(&site, "reviewer"), id_of(&site, "category_recoded"));
    let (_service, anybody) = serve(&site);
    let (reviewer, reviews) = (anybody.bearing(&token), format!("/api/v1/changes/{id}/reviews"));
    for (body, cause) in [
        (json!({"review": "none"}), "review is"),
        (json!({}), "review is missing"),
        (json!({"review": "accepted", "waive_until": "2026-03-01"}), "only a change that is rejected"),
        (json!({"review": "rejected", "waive_untill": "2026-03-01"}), "try"),
        (json!([1]), "not a JSON object"),
    ] {
        reviewer.post(&reviews, body).assert_refused(400, cause);
    }
    reviewer
        .post(&format!("{reviews}?waive_until=2026-03-01"), json!({"review": "rejected"}))
        .assert_refused(400, "JSON body");
    let answer = reviewer
        .post(&reviews, json!({"review": "rejected", "note": "by March", "waive_until": "2026-03-01", "by": "x"}))
        .json();
    let review = &site.done(&format!("changes show {id}"))["reviews"];
    assert_eq!((&answer["review"], items(review).len()), (&json!("rejected"), 1));
    assert_eq!(
        [&review[0]["by"], &review[0]["note"], &review[0]["waive_until"]],
        ["reviewer", "by March", "2026-03-01"]
    );

    let notice = |more: &str| {
        reviewer.post("/api/v1/notices", format!(r#"{{"feed": "feed", "received": "{}", {more}}}"#, date(0)))
    };
    notice(r#""contract": "semdrift.toml""#).assert_refused(400, "reads no file");
    notice(r#""effective": "2026-01-19""#).assert_refused(400, "a column, a change or a kind");
    let recorded = notice(r#""column": ["reg_type"], "effective": "2026-01-19", "ref": "T-7""#).json();
    assert_eq!((&recorded["covers"], &recorded["by"]), (&json!([id]), &json!("reviewer")));
    assert_eq!(site.done("notice list")["notices"], json!([recorded]));
}

#[test]
fn a_feed_with_no_folder_lives_on_uploads_and_a_repeat_records_one_load() {
    let site = Site::new(&format!("{YEARLY}{FEED}handed_in = true\n"));
    let [reviewer, loader] = ["reviewer", "loader"].map(|role| token(&site, role));
    assert_eq!(site.pass(0)["errors"], json!([]));
    site.write("semdrift.db.uploads/left", "rows of a server that was killed");
    let (_service, anybody) = serve(&site);
    let (reviewer, loader) = (anybody.bearing(&reviewer), anybody.bearing(&loader));
    let upload = |query: String, body: Vec<u8>| loader.send(&format!("POST /api/v1/feeds/feed/loads?{query}"), body);
    for day in 0..APPROVED {
        assert_eq!(upload(format!("date={}", date(day)), Export::small(day).csv()).json()["verdict"], "no_baseline");
    }
    let approved = reviewer.post("/api/v1/feeds/feed/baseline", json!({"to": date(APPROVED - 2)})).json();
    assert_eq!((&approved["by"], &approved["baselines"][0]["loads"]), (&json!("reviewer"), &json!(APPROVED - 1)));

    let (day, bad) = (format!("date={}", date(APPROVED)), broken(APPROVED).csv());
    upload(String::new(), bad.clone()).assert_refused(400, "date");
    upload(day.clone(), Vec::new()).assert_refused(400, "the body is empty");
    let form = loader.with("Content-Type", "multipart/form-data; boundary=x");
    form.post(&format!("/api/v1/feeds/feed/loads?{day}"), "--x").assert_refused(415, "--data-binary");
    let tried = upload(format!("{day}&dry_run=true&expect_rows=9"), Export::small(APPROVED).csv()).json();
    assert_eq!(alarms(&tried), ["volume"]);
    let reports: Vec<_> = std::thread::scope(|scope| {
        let uploads = [(); 3].map(|()| scope.spawn(|| upload(day.clone(), bad.clone()).json()));
        uploads.map(|upload| upload.join().unwrap()).into()
    });
    assert!(reports.iter().all(|report| report["verdict"] == "stop" && *report == reports[0]));
    site.write("load.csv", &bad);
    site.run("profile load.csv --key id --out load.profile");
    assert_eq!(upload(day, std::fs::read(site.path("load.profile")).unwrap()).json(), reports[0]);
    let history = site.done("history feed");
    assert_eq!(
        (items(&history["loads"]).len() as u32, &history["replaced"], site.mails("alert").len()),
        (APPROVED + 1, &json!([]), 1)
    );
    assert_eq!(std::fs::read_dir(site.path("semdrift.db.uploads")).unwrap().count(), 0);
    assert_eq!(alarms(&site.pass(TODAY + 9)["loads"][0]), ["late"]);
}

#[test]
fn alerts_and_scorecards_link_to_the_page_of_their_change() {
    let hooks =
        ["slack", "teams", "json"].map(|format| format!("{{ env = \"UNSET_{format}\", format = \"{format}\" }}"));
    let site = site_with_changes(&format!(
        "public_url = \"https://drift.example/app\"\nalerts.webhooks = [{}]\n",
        hooks.join(", ")
    ));
    let link = "https://drift.example/app/change-1.html";
    assert!(site.mails("alert")[0].contains(&format!("Review it: {link}")));
    let store = rusqlite::Connection::open(site.path("semdrift.db")).unwrap();
    let payload = |format: &str| -> serde_json::Value {
        let query = "SELECT content FROM outbox WHERE destination = 'webhook:UNSET_' || ?1";
        serde_json::from_slice(&store.query_row(query, [format], |row| row.get::<_, Vec<u8>>(0)).unwrap()).unwrap()
    };
    assert!(payload("slack")["blocks"].to_string().contains(&format!("<{link}|Review change 1>")));
    assert!(payload("teams")["attachments"][0]["content"]["actions"].to_string().contains(link));
    assert!(items(&payload("json")["changes"]).iter().any(|item| item["url"] == link));
    let card = site.run("scorecard --quarter 2026Q1 --format html --evidence proof").out;
    assert!(card.replace("&#x2f;", "/").contains(&format!("href=\"{link}\"")));
    assert!(
        site.read("proof/acme/scorecard.html").contains("href=\"change-1.txt\"")
            && site.path("proof/acme/change-1.txt").exists()
    );
}
