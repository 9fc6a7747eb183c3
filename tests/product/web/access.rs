//! Who may do what, and the limits.

use std::{
    io::{BufRead, BufReader, Read},
    net::TcpStream,
    process::{Command, Stdio},
};

use serde_json::json;

use super::{Client, TODAY, YEARLY, now, serve, site_with_changes, token, words};
use crate::{
    service::{Running, Service},
    site::{FEED, Site, assert_fails, date, items, terminate, text},
};

const PAGES: &str = "/ /index.html /changes.html /feed-feed.html /change-1.html /vendor-acme.html";
const PAGES_OF_THE_APP: &str = "/scorecard.html /records.html /repair-1.html /baseline-feed.html /app.js";
const FORMS: &str = "review merge split retitle notice event withdraw add close reopen baseline";

#[test]
fn the_server_is_open_and_read_only_until_there_is_a_user_and_closed_for_good_from_then_on() {
    let site = site_with_changes("");
    let (service, anybody) = serve(&site);
    for page in PAGES.split(' ').map(|page| anybody.with("Host", "any.example").get(page)) {
        assert!(page.status == 200 && !page.body.contains("<form") && !page.body.contains("<script"), "{}", page.body);
    }
    for path in PAGES_OF_THE_APP.split(' ').chain(["/rows?change=1", "/sign-in", "/api/v1/status"]) {
        assert_eq!(anybody.get(path).status, 404, "{path}");
    }
    assert_eq!(anybody.post("/api/v1/changes/1/reviews", json!({"review": "dismissed"})).status, 405);

    let viewer = token(&site, "viewer");
    let signed_in = anybody.signed_in(&viewer);
    assert_eq!([&anybody, &signed_in].map(|client| client.get("/").status), [401, 200]);
    site.done("user remove VIEWER");
    assert_eq!([&anybody, &signed_in, &anybody.bearing(&viewer)].map(|client| client.get("/").status), [401; 3]);
    drop(service);
    let (_service, anybody) = serve(&site);
    let statuses = ["/", "//healthz", "/metrics"].map(|path| anybody.get(path).status);
    assert_eq!((statuses, &site.done("user list")["users"]), ([401, 200, 200], &json!([])));
}

#[test]
fn a_token_is_shown_once_and_kept_only_as_a_hash() {
    let site = Site::new(FEED);
    let token = token(&site, "loader");
    assert!(token.len() > 64 && !site.read("semdrift.db").contains(&token[9..]));
    let listed = site.done("user list");
    assert_eq!((&listed["users"][0]["role"], listed.to_string().contains(&token[9..])), (&json!("loader"), false));
    assert_fails(&site.run("user add Loader --role viewer"), "remove the user first");
    assert_fails(&site.run("user remove loder"), "try \"loader\"");
    assert_fails(&site.run("user add a\nb --role viewer"), "one line");
}

#[test]
fn each_route_refuses_the_wrong_role_and_those_without_one() {
    let site = site_with_changes("");
    let tokens = ["viewer", "reviewer", "loader"].map(|role| (role, token(&site, role)));
    let (_service, anybody) = serve(&site);
    let description = anybody.bearing(&tokens[0].1).get("/api/v1/openapi.json").json();
    let mut routes: Vec<(String, &str)> = Vec::new();
    for (path, methods) in description["paths"].as_object().unwrap() {
        for (method, operation) in methods.as_object().unwrap() {
            let path = path.replace("{id}", "1").replace("{feed}", "feed");
            routes.push((format!("{} {path}", method.to_uppercase()), text(&operation["x-role"])));
        }
    }
    let roles: Vec<&str> = routes.iter().map(|route| route.1).collect();
    assert_eq!(roles.join(" "), "any any any reviewer any reviewer any reviewer loader loader any");
    routes.extend(PAGES.split(' ').chain(PAGES_OF_THE_APP.split(' ')).map(|page| (format!("GET {page}"), "any")));
    routes.extend(FORMS.split(' ').map(|form| (format!("POST /{form}"), "reviewer")));
    routes.push(("GET /rows?change=1".to_owned(), "reviewer"));
    let before = site.changes();
    for (request, needed) in &routes {
        assert_eq!(anybody.send(request, "").status, 401, "{request}");
        for (role, token) in &tokens {
            // A body that says nothing gets those who may as far as a 400.
            let status = anybody.bearing(token).send(request, "?").status;
            let expected = if !["any", role].contains(needed) {
                403
            } else if request.starts_with("GET") {
                200
            } else {
                400
            };
            assert_eq!(status, expected, "{request} as a {role}");
        }
    }
    assert_eq!((site.changes(), anybody.get("/no/such/page").status), (before, 401));
}

#[test]
fn a_session_has_a_guarded_cookie_leads_only_to_our_pages_and_ends() {
    let site = site_with_changes("public_url = \"https://drift.example\"\n");
    let token = token(&site, "reviewer");
    let (_service, anybody) = serve(&site);
    assert!(anybody.get("/change-2.html").body.contains("name=\"back\" value=\"change-2.html\""));
    let sign_in = |client: &Client, back: &str| client.post("/sign-in", format!("token=+{token}+&back={back}"));
    let answer = sign_in(&anybody, "change-2.html");
    assert_eq!((answer.status, answer.header("Location")), (303, "change-2.html"));
    assert!(answer.header("Set-Cookie").ends_with("; HttpOnly; SameSite=Lax") && !answer.head.contains(&token));
    assert!(sign_in(&anybody.with("Host", "drift.example"), "").header("Set-Cookie").ends_with("; Secure"));
    for elsewhere in ["//other.example/a.html", "https://other.example/a.html", "%5Cother.html", "a.html?%0d%0aX:1"] {
        assert_eq!(sign_in(&anybody, elsewhere).header("Location"), "index.html");
    }
    let reviewer = anybody.with_cookie_of(&answer);
    assert_eq!(reviewer.get("/").header("Content-Security-Policy"), "frame-ancestors 'none'");
    assert_eq!((reviewer.submit("sign-out", "").status, reviewer.get("/").status), (303, 401));
    let too_late =
        reviewer.with("Referer", "https://drift.example/change-2.html").post("/review", "change=2&review=accepted");
    too_late.assert_refused(401, "nothing was recorded");
    assert!(too_late.body.contains("name=\"back\" value=\"change-2.html\""));
}

#[test]
fn another_site_can_neither_send_a_form_nor_pass_for_us() {
    let site = site_with_changes("public_url = \"https://drift.example/app\"\nserver.hosts = \"Drift.internal\"\n");
    let token = token(&site, "reviewer");
    let (_service, anybody) = serve(&site);
    let (reviewer, fields) = (anybody.signed_in(&token), "change=1&review=dismissed");
    let of_another_session = format!("csrf={}&{fields}", anybody.signed_in(&token).csrf());
    reviewer.post("/review", fields).assert_refused(403, "not ours");
    reviewer.post("/review", of_another_session).assert_refused(403, "not ours");
    reviewer.post("/sign-out", "").assert_refused(403, "not ours");
    reviewer.post("/api/v1/changes/1/reviews", json!({"review": "dismissed"})).assert_refused(403, "Bearer");
    for (name, value) in [("Origin", "https://other.example"), ("Origin", "null"), ("Sec-Fetch-Site", "same-site")] {
        reviewer.with(name, value).submit("review", fields).assert_refused(403, "another site");
        anybody.with(name, value).post("/sign-in", format!("token={token}")).assert_refused(403, "another site");
    }
    for host in ["other.example", "drift.example.other.example:80", "localhost.other.example", ""] {
        reviewer.with("Host", host).get("/").assert_refused(403, "does not answer to the host");
        assert_eq!(anybody.with("Host", host).get("/healthz").status, 200);
    }
    for host in ["drift.example", "DRIFT.internal:8787", "localhost:1", "[::1]:1"] {
        assert_eq!(reviewer.with("Host", host).get("/").status, 200, "{host}");
    }
    assert_eq!(site.changes()[0]["review"], "none");
    assert_eq!(reviewer.with("Origin", "https://drift.example").submit("review", fields).status, 303);
}

#[test]
fn wrong_tokens_are_limited_and_stop_no_pipeline_that_has_the_right_one() {
    let site = site_with_changes("server.proxy = { address = \"127.0.0.1\" }\n");
    let token = token(&site, "loader");
    let (_service, proxy) = serve(&site);
    let [guesser, neighbour] =
        ["192.0.2.9, 192.0.2.1", "192.0.2.1, 192.0.2.2"].map(|hops| proxy.with("X-Forwarded-For", hops));
    for _ in 0..10 {
        assert_eq!(
            [guesser.post("/sign-in", "token=x").status, guesser.bearing("x").get("/api/v1/status").status],
            [401; 2]
        );
    }
    let refused = guesser.post("/sign-in", format!("token={token}"));
    assert_eq!((refused.status, refused.header("Retry-After")), (429, "300"));
    assert_eq!(["x", &token].map(|token| guesser.bearing(token).get("/api/v1/status").status), [429, 200]);
    assert_eq!(neighbour.post("/sign-in", format!("token={token}")).status, 303);
}

#[test]
fn only_the_named_proxy_is_believed_about_who_is_asking() {
    let proxy = |settings: &str| format!("{YEARLY}[server.proxy]\nheader = \"X-Forwarded-User\"\n{settings}\n{FEED}");
    let site = site_with_changes("");
    site.write("semdrift.toml", proxy("address = \"192.0.2.0/24\"\nrole = \"viewer\""));
    let (_service, anybody) = serve(&site);
    let [reviewer, guest] = ["Reviewer", "guest"].map(|name| anybody.with("X-Forwarded-User", name));
    assert_eq!([&anybody, &guest].map(|client| client.get("/").status), [401; 2]);
    token(&site, "reviewer");
    site.write("semdrift.toml", proxy("address = [\"192.0.2.7\", \"127.0.0.1\"]\nrole = \"viewer\""));
    assert_eq!([&anybody, &guest, &reviewer].map(|client| client.get("/").status), [401, 200, 200]);
    guest.post("/review", "change=1&review=accepted").assert_refused(403, "guest is a viewer");
    reviewer.post("/review", "change=1&review=accepted").assert_refused(403, "not ours");
    guest.with("x-forwarded-user", "reviewer").get("/").assert_refused(403, "more than once");
    assert_eq!(reviewer.submit("review", "change=1&review=accepted").status, 303);
    assert_eq!(site.done("changes show 1")["reviewed_by"], "reviewer");
    site.done("user remove reviewer");
    assert_eq!(reviewer.get("/").status, 403);
    site.write("semdrift.toml", proxy("address = \"127.0.0.1\""));
    guest.get("/").assert_refused(403, "not a user here");
}

#[test]
fn a_wrong_setting_of_the_server_names_its_fix() {
    for (setting, cause) in [
        ("public_url = \"drift.example\"", "write one such as \"https://"),
        ("public_url = \"https://a:secret@drift.example\"", "cannot hold a password"),
        ("server.hosts = [\"drift.example:80\"]", "with no port"),
        ("server.proxy = { address = \"proxy.example\" }", "not an IP address"),
        ("server.proxy = { header = \"X-User\" }", "needs the key \"address\""),
        ("server.proxy = { address = \"::1\", role = \"admin\" }", "unknown value \"admin\""),
    ] {
        assert_fails(&Site::new(&format!("{setting}\n{FEED}")).run("status"), cause);
    }
}

#[test]
fn a_body_that_is_too_large_is_refused_and_records_nothing() {
    let site = site_with_changes("server.max_upload_mib = 1\n");
    let [reviewer, loader] = ["reviewer", "loader"].map(|role| token(&site, role));
    let (_service, anybody) = serve(&site);
    let upload = format!("POST /api/v1/feeds/feed/loads?date={}", date(TODAY + 1));
    for (token, request, bytes) in [(&reviewer, "POST /api/v1/notices", 256 << 10), (&loader, &upload, 1 << 20)] {
        let client = anybody.bearing(token);
        client.with("Content-Length", "99999999999").send(request, "").assert_refused(413, "larger than");
        let chunk = format!("{:x}\r\n{}", bytes + 1, "x".repeat(bytes + 1));
        client.with("Transfer-Encoding", "chunked").send(request, chunk).assert_refused(413, "larger than");
    }
    assert_eq!(anybody.with("Content-Length", "99999999").post("/sign-in", "").status, 413);
    anybody
        .bearing(&loader)
        .with("Transfer-Encoding", "chunked")
        .send(&upload, "4\r\nid\n1\r\nbroken\r\n")
        .assert_refused(408, "nothing was recorded");
    assert_eq!(items(&site.done("history feed")["loads"]).len() as u32, TODAY + 1);
}

#[test]
fn more_idle_connections_than_it_may_have_files_leave_room_for_a_request_and_for_a_clean_stop() {
    let site = site_with_changes("");
    let mut command = Command::new("sh");
    let line = format!("ulimit -n 128; exec \"$0\" serve --listen 0 --verbose {}", now());
    command.args(["-c", &line, env!("CARGO_BIN_EXE_semdrift")]).current_dir(site.path("")).stderr(Stdio::piped());
    let mut service = Service::of(command);
    let mut idle: Vec<TcpStream> = (0..300).map(|_| TcpStream::connect(&service.address).unwrap()).collect();
    assert!(words(&Client::of(&service).get("/").body).contains("2 changes to review"));
    assert_eq!(idle[0].read(&mut [0]).unwrap(), 0, "the oldest has made room");
    terminate(&service.process.0);
    assert_eq!(service.process.0.wait().unwrap().code(), Some(0));
}

#[test]
fn ui_lets_one_person_in_by_a_link_that_works_once_and_makes_no_user() {
    let site = site_with_changes("");
    let mut ui = Running(site.command("ui --by Dana --format json").spawn().unwrap());
    let line = BufReader::new(ui.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let link = url::Url::parse(text(&serde_json::from_str::<serde_json::Value>(&line).unwrap()["url"])).unwrap();
    let anybody = Client { address: link.authority().to_owned(), headers: Vec::new() }.with("Host", link.authority());
    let path = format!("/enter?{}", link.query().unwrap());
    for closed in ["/", "/api/v1/status", "/metrics", "/enter", "/enter?key=0"] {
        assert_eq!(anybody.get(closed).status, 401, "{closed}");
    }
    assert_eq!(
        [anybody.with("Host", "other.example").get(&path).status, anybody.send(&format!("HEAD {path}"), "").status],
        [403, 401]
    );
    let person = anybody.with_cookie_of(&anybody.get(&path));
    anybody.get(&path).assert_refused(401, "has been used");
    assert_eq!(person.submit("review", "change=1&review=rejected").status, 303);
    let next = BufReader::new(ui.0.stderr.take().unwrap()).lines().next().unwrap().unwrap();
    assert_eq!(anybody.get(&next[next.find("/enter").unwrap()..]).status, 303);
    terminate(&ui.0);
    assert_eq!((link.host_str(), ui.0.wait().unwrap().code()), (Some("127.0.0.1"), Some(0)));
    assert_eq!(
        (&site.done("changes show 1")["reviewed_by"], &site.done("user list")["users"]),
        (&json!("Dana"), &json!([]))
    );
    let (_service, anybody) = serve(&site);
    assert_eq!(anybody.get("/").status, 200);
}

/// The fixture has a reviewer with this token, and a viewer who was removed.
#[test]
fn the_users_of_a_store_of_format_7_stand() {
    let site = Site::new(&format!("{YEARLY}{FEED}"));
    site.write("semdrift.db", include_bytes!("../../fixtures/format-7/users.db"));
    let (_service, anybody) = serve(&site);
    assert!(words(&anybody.bearing("a-test-token").get("/").body).contains("ops reviewer"));
    assert_eq!((anybody.get("/").status, items(&site.done("user list")["users"]).len()), (401, 1));
}
