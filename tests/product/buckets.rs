//! Buckets that stall, hold odd objects, or are reached through a profile, against a mock on loopback.

#![cfg(feature = "s3")]

#[cfg(all(feature = "azure", feature = "gcs"))]
mod clouds;
mod mock;

use std::{
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread,
    time::Duration,
};

use mock::{Answer, Bucket, Request, error, object, page};

use crate::{
    export::Export,
    site::{FEED, Ran, Site, assert_fails, date, items, text},
};

const KEYS: [(&str, &str); 2] = [("AWS_ACCESS_KEY_ID", "of-variables"), ("AWS_SECRET_ACCESS_KEY", "s3cret")];

fn key(day: u32) -> String {
    format!("in/{}.csv", date(day))
}

fn feed(settings: &str) -> Site {
    Site::new(&(FEED.replace("in/", "s3://exports/in/") + settings))
}

/// Runs with no variables but these. The mock is the proxy for any other host, so no request leaves loopback.
fn run_with(site: &Site, bucket: &Bucket, line: &str, variables: &[(&str, &str)]) -> Ran {
    let mut command = site.command(line);
    command.env_clear().env("HOME", site.path("")).envs(variables.iter().copied());
    let output = command.env("AWS_PROXY_URL", &bucket.url).env("AWS_PROXY_EXCLUDES", "127.0.0.1").output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    assert!(!err.contains("panicked") && !err.contains("s3cret"), "{err}");
    Ran { code: output.status.code().unwrap(), out, err }
}

fn run(site: &Site, bucket: &Bucket, line: &str) -> Ran {
    run_with(site, bucket, line, &[KEYS[0], KEYS[1], ("AWS_ENDPOINT_URL", &bucket.url)])
}

/// A bucket with one load, whose body is answered as given.
fn with_one_load(body: fn(Vec<u8>) -> Answer) -> Bucket {
    Bucket::start(
        move |request| if request.is_listing() { page(&[key(0)], None) } else { body(Export::small(0).csv()) },
    )
}

#[test]
fn a_timeout_bounds_a_bucket_that_is_silent_stops_drips_or_keeps_failing() {
    let site = feed("timeout = \"400ms\"\n");
    let silent = Bucket::start(|_| Answer::Silence);
    assert_fails(&run(&site, &silent, "run"), "cannot list s3://exports/in: the server did not finish within");
    let check = format!("check feed s3://exports/{}", key(0));
    for bucket in
        [silent, with_one_load(Answer::Half), with_one_load(|body| Answer::Drip(body, Duration::from_secs(9)))]
    {
        for line in ["run", &check] {
            assert_fails(&run(&site, &bucket, line), "the feed's timeout of 400ms");
        }
    }
    let has_failed = AtomicBool::new(false);
    let busy =
        Bucket::start(move |_| if has_failed.swap(true, Relaxed) { Answer::Silence } else { error(503, "SlowDown") });
    assert_fails(&run(&feed("timeout = \"2s\"\n"), &busy, "run"), "its last answer was 503 SlowDown");
    site.write("semdrift.toml", site.read("semdrift.toml").replace("400ms", "1m"));
    assert_eq!(run(&site, &with_one_load(object), "run").code, 3, "the load is read once the bucket is well");
}

#[test]
#[ignore = "waits out the limit on silence"]
fn without_a_timeout_only_silence_is_bounded() {
    let silence = "timed out after 30s with no data";
    thread::scope(|scope| {
        for line in ["run", "profile s3://exports/a.csv", "diff s3://exports/a.csv s3://exports/b.csv"] {
            scope.spawn(move || assert_fails(&run(&feed(""), &Bucket::start(|_| Answer::Silence), line), silence));
        }
        scope.spawn(|| assert_fails(&run(&feed(""), &with_one_load(Answer::Half), "run"), silence));
        let steady = with_one_load(|body| Answer::Drip(body, Duration::from_secs(34)));
        assert_eq!(run(&feed(""), &steady, "run --format json").json()["loads"][0]["rows"], 200);
    });
}

#[test]
fn odd_keys_and_folder_markers_are_reported_once_and_the_rest_is_judged() {
    let bucket = Bucket::start(|request| match request.target.as_str() {
        _ if !request.is_listing() => object(Export::small(0).csv()),
        target if target.contains("continuation-token") => {
            page(&[key(1) + "/", key(2) + "/", key(2) + "/part-0.csv", key(3)], None)
        }
        _ => {
            let odd = ["in/", "in/old/", "in//a.csv", "in/../b.csv", "in/c&#x1b;[2J&#x0;.csv", "in/2026-01-09.csv\n"];
            page(&odd.map(str::to_owned).into_iter().chain([key(0)]).collect::<Vec<_>>(), Some("next"))
        }
    });
    let site = feed("");
    let pass = run(&site, &bucket, "run --format json").json();
    let dates: Vec<&str> = items(&pass["loads"]).iter().map(|load| text(&load["date"])).collect();
    assert_eq!(dates, [date(0), date(2), date(3)], "{pass}");
    let reported = items(&pass["remarks"]).iter().filter_map(|remark| text(&remark["message"]).split(' ').next());
    assert_eq!(
        reported.filter_map(|url| url.strip_prefix("s3://exports/in/")).collect::<Vec<_>>(),
        ["/a.csv", "../b.csv", r"c\u{1b}[2J\u{0}.csv", r"2026-01-09.csv\n", "2026-01-06.csv/"]
    );
    let again = run(&site, &bucket, "run --format json").json();
    assert_eq!([&pass["errors"], &again["errors"], &again["remarks"]].map(|notes| items(notes).len()), [0, 0, 0]);
}

#[test]
fn a_listing_that_never_ends_is_refused() {
    assert_fails(&run(&feed(""), &Bucket::start(|_| page(&[key(0)], Some("again"))), "run"), "in a circle");
}

#[test]
fn an_object_that_is_not_handed_over_is_named_and_the_rest_is_judged() {
    let bucket = Bucket::start(|request| match request.target.strip_prefix("/exports/") {
        _ if request.is_listing() => page(&[0, 1, 2].map(key), None),
        Some(name) if name == key(0) => error(403, "InvalidObjectState"),
        Some(name) if name == key(1) => error(404, "NoSuchKey"),
        _ => object(Export::small(2).csv()),
    });
    let site = feed("");
    let pass = run(&site, &bucket, "run --format json");
    assert_eq!(items(&pass.json()["loads"]).len(), 1);
    for cause in [format!("{}: the object is archived", key(0)), format!("{}: the object is not found", key(1))] {
        assert!(pass.out.contains(&cause), "{}", pass.out);
    }
    assert_fails(&run(&site, &bucket, &format!("profile s3://exports/{}", key(0))), "403 InvalidObjectState");
    let wrong_keys = with_one_load(|_| error(403, "InvalidAccessKeyId"));
    assert_fails(&run(&feed(""), &wrong_keys, "run"), "InvalidAccessKeyId");
}

/// A site with both of the AWS CLI's files.
fn with_profiles(bucket: &Bucket) -> Site {
    let (site, url) = (feed(""), &bucket.url);
    let keys = |id: &str| format!("aws_access_key_id = {id}\naws_secret_access_key = s3cret\n");
    let credentials = [
        format!("[default]\n{}", keys("of-default")),
        format!("[vendor]\n  # rotated monthly\n{}aws_session_token = t0ken==\n", keys("of-credentials")),
        "[half]\naws_secret_access_key = s3cret\n".to_owned(),
    ];
    site.write(".aws/credentials", credentials.concat().replace('\n', "\r\n"));
    let config = [
        format!("[default]\nendpoint_url = {url}\n"),
        format!("[profile vendor]\nregion = eu-north-1\nendpoint_url = {url}\n{}", keys("of-config")),
        format!("[profile nested]\ns3 =\n  region = wrong\nservices = local\n{}", keys("of-config")),
        format!("[services local]\ns3 =\n  endpoint_url = {url}\nsts =\n  endpoint_url = http://127.0.0.1:1\n"),
        format!("[profile process]\nendpoint_url = {url}\ncredential_process = /bin/sh \"my keys.sh\"\n"),
        "[profile failing]\ncredential_process = /bin/sh -c 'echo s3cret; echo log in again >&2; exit 1'\n".to_owned(),
        "[profile garbled]\ncredential_process = /bin/echo s3cret\n".to_owned(),
        "[profile hanging]\ncredential_process = /bin/sleep 600\n".to_owned(),
        "[profile sso]\nsso_session = corp\n".to_owned(),
        format!("[profile role]\nrole_arn = arn:aws:iam::1:role/r\nsource_profile = role\n{}", keys("of-config")),
    ];
    site.write(".aws/config", config.concat());
    let answer = r#"{"Version": 1, "AccessKeyId": "of-process", "SecretAccessKey": "s3cret"}"#;
    site.write("my keys.sh", format!("echo ran >>runs; echo '{answer}'"));
    site
}

/// Who signed a request, for which region, and with which token.
fn signer(request: &Request) -> String {
    let scope: Vec<&str> = request.header("authorization").split("Credential=").nth(1).unwrap().split('/').collect();
    format!("{} {} {}", scope[0], scope[2], request.header("x-amz-security-token")).trim().to_owned()
}

#[test]
fn a_profile_gives_keys_region_and_endpoint_where_the_variables_do_not() {
    let bucket = with_one_load(object);
    let site = with_profiles(&bucket);
    site.write("other", "[vendor]\naws_access_key_id=of-other\naws_secret_access_key=s3cret\n");
    site.write("other-config", format!("[profile vendor]\nregion=sa-east-1\nendpoint_url={}\n", bucket.url));
    let (vendor, endpoint) = (("AWS_PROFILE", "vendor"), ("AWS_ENDPOINT_URL_S3", bucket.url.as_str()));
    let moved = [vendor, ("AWS_SHARED_CREDENTIALS_FILE", "other"), ("AWS_CONFIG_FILE", "~/other-config")];
    for (variables, expected) in [
        (&[][..], "of-default us-east-1"),
        (&[vendor], "of-credentials eu-north-1 t0ken=="),
        (&[vendor, ("AWS_DEFAULT_REGION", "us-west-2")], "of-credentials us-west-2 t0ken=="),
        (&[vendor, KEYS[0], KEYS[1]], "of-variables eu-north-1"),
        (&[("AWS_PROFILE", "unknown"), KEYS[0], KEYS[1], endpoint], "of-variables us-east-1"),
        (&[("AWS_PROFILE", "nested"), ("AWS_SESSION_TOKEN", "stale")], "of-config us-east-1"),
        (&moved, "of-other sa-east-1"),
    ] {
        let ran = run_with(&site, &bucket, "profile s3://exports/a.csv", variables);
        assert_eq!(bucket.take_requests().iter().map(signer).collect::<Vec<_>>(), [expected], "{}", ran.err);
    }
    run_with(&site, &bucket, "run", &[("AWS_PROFILE", "process")]);
    assert_eq!(bucket.take_requests().iter().map(signer).collect::<Vec<_>>(), ["of-process us-east-1"; 2]);
    assert_eq!(site.read("runs"), "ran\n");
}

#[test]
fn a_profile_that_cannot_sign_in_is_an_error_and_nothing_else_is_asked() {
    let bucket = with_one_load(object);
    let site = with_profiles(&bucket);
    let fails = |profile, cause| {
        let variables = [("AWS_PROFILE", profile), ("AWS_METADATA_ENDPOINT", bucket.url.as_str())];
        assert_fails(&run_with(&site, &bucket, "run", &variables), cause);
        assert_eq!(bucket.take_requests().len(), 0, "{profile}");
    };
    fails("vendro", "\"vendro\" is in neither");
    fails("half", "needs both aws_access_key_id");
    fails("sso", "sso_session, which is not supported");
    fails("role", "role_arn, which is not supported");
    fails("failing", "log in again");
    fails("garbled", "did not print JSON");
    site.write("semdrift.toml", site.read("semdrift.toml") + "timeout = \"300ms\"\n");
    fails("hanging", "did not finish in time");
    site.write(".aws/credentials", "[vendor]\ns3cret\n");
    fails("vendor", "is not valid near line");
}

#[test]
fn an_archived_object_is_said_once_and_holds_up_neither_late_alerts_nor_the_quarter() {
    let bucket = Bucket::start(|request| match (0..8).find(|&day| request.target.ends_with(&key(day))) {
        None => page(&(0..8).map(key).collect::<Vec<_>>(), None),
        Some(0) => error(403, "InvalidObjectState"),
        Some(day) => object(Export::small(day).csv()),
    });
    let site = feed("due = \"0 6 * * *\"\n");
    let first = run(&site, &bucket, &format!("run --now {}", date(7)));
    assert!(first.code == 3 && first.err.contains("archived"), "{}", first.err);
    site.run("baseline approve feed --by ops");
    bucket.take_requests();
    run(&site, &bucket, &format!("run --now {}T01:00", date(7)));
    assert_eq!(bucket.take_requests().len(), 1, "only the listing");
    let later = run(&site, &bucket, "run --now 2026-04-10");
    assert_eq!((later.code, later.err.as_str(), site.mails("scorecard").len()), (0, "", 1));
    assert_eq!(site.changes()[0]["kind"], "late");
}

#[test]
fn a_bucket_that_lists_and_then_hangs_on_every_load_costs_a_few_waits() {
    let bucket = Bucket::start(|request| match request.is_listing() {
        true => page(&(0..100).map(key).collect::<Vec<_>>(), None),
        false => Answer::Silence,
    });
    assert_fails(&run(&feed("timeout = \"400ms\"\n"), &bucket, "run"), "more loads left for the next pass");
    assert!(bucket.take_requests().len() < 20);
}

#[test]
fn feeds_under_one_prefix_share_a_listing() {
    let bucket = Bucket::start(|request| match request.is_listing() {
        true => page(&["a", "b", "c"].map(|feed| format!("in/{feed}_{}.csv", date(0))), None),
        false => object(Export::small(0).csv()),
    });
    let feed = |name| format!("[feeds.{name}]\nvendor = \"x\"\npath = \"s3://exports/in/{name}_{{date}}.csv\"\n");
    let pass = run(&Site::new(&["a", "b", "c"].map(feed).concat()), &bucket, "run --format json").json();
    assert_eq!(
        (items(&pass["loads"]).len(), bucket.take_requests().into_iter().filter(Request::is_listing).count()),
        (3, 1)
    );
}

#[test]
fn a_folder_in_one_era_may_be_a_partitioned_bucket_in_the_next() {
    let site = Site::approved(FEED, 3, Export::small);
    let eras = r#"["in/{date}.csv", "s3://exports/in/day={date}/*/*.csv"]"#;
    site.write("semdrift.toml", FEED.replace("\"in/{date}.csv\"", eras));
    site.deliver(3, &Export::small(3));
    let keys = ["hour=00/f3a9.csv", "hour=00/_SUCCESS", "hour=12/07bc.csv", "_temporary/e1d2.csv"]
        .map(|name| format!("in/day={}/{name}", date(4)));
    let bucket = Bucket::start(move |request| match request.is_listing() {
        true => page(&keys, None),
        false => object(Export::sized(4 + u32::from(request.target.contains("f3a9")), 101).csv()),
    });
    let pass = run(&site, &bucket, &format!("run --now {}T12:00 --format json", date(5))).json();
    assert_eq!(items(&pass["loads"]).iter().map(|load| &load["rows"]).collect::<Vec<_>>(), [203, 202], "{pass}");

    // The other way round, the bucket may be gone.
    site.write(
        "semdrift.toml",
        FEED.replace("\"in/{date}.csv\"", r#"["s3://exports/in/{date}.csv", "in/{date}.csv"]"#),
    );
    site.deliver(5, &Export::small(5));
    let ran = run(&site, &Bucket::start(|_| error(404, "NoSuchBucket")), &format!("run --now {}T12:00", date(5)));
    assert!(ran.code == 0 && (ran.out + &ran.err).contains("of an earlier era, cannot be listed"));
}

#[test]
fn an_object_waits_for_its_manifest() {
    let site = feed("manifest = \"s3://exports/in/{date}.csv.md5\"\n");
    let bucket = Bucket::start(|request| match request.is_listing() {
        true => page(&[key(0), key(0) + ".md5", key(1)], None),
        false if request.target.ends_with(".md5") => object("0".repeat(32).into()),
        false => object(Export::small(0).csv()),
    });
    let pass = run(&site, &bucket, &format!("run --now {} --format json", date(1))).json();
    assert_eq!((items(&pass["loads"]).len(), items(&pass["remarks"]).len()), (1, 1), "{pass}");
    let requests = bucket.take_requests();
    assert_eq!(requests.iter().filter(|request| request.is_listing()).count(), 1);
    assert!(requests.iter().any(|request| request.target.ends_with(".md5")));
    assert_eq!(run(&site, &bucket, &format!("check feed s3://exports/{}", key(0))).code, 3);
    assert_fails(&run(&site, &bucket, &format!("check feed s3://exports/{}", key(1))), &(key(1) + ".md5"));
}
