//! Azure and Google. Every run has credentials of its own, and an endpoint on loopback.

use std::{
    io::Write,
    process::Command,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use super::{
    key,
    mock::{Answer, Bucket, error, object, page},
};
use crate::{
    export::Export,
    servers::setting,
    site::{FEED, Ran, Site, alarms, assert_fails, date, items},
};

fn site_at(bucket: &str, variables: &[(&str, &str)]) -> Site {
    let mut site = Site::new(&(FEED.replace("in/", &format!("{bucket}/in/")) + "due = \"0 6 * * *\"\n"));
    site.1 = variables.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())).collect();
    site
}

/// The machine's own variables could name a real account.
fn run(site: &Site, line: &str) -> Ran {
    let mut command = site.command(line);
    let output = command.env_clear().env("HOME", site.path("")).envs(site.1.iter().cloned()).output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    Ran { code: output.status.code().unwrap(), out, err }
}

fn pass(site: &Site, day: u32) -> Ran {
    run(site, &format!("run --now {}T12:00 --format json", date(day)))
}

fn export(day: u32) -> Vec<u8> {
    if day < 8 { Export::small(day) } else { Export::small(day).recode("reg_type", "COMP", "CX") }.csv()
}

/// Eight days are approved, and the ninth has a new code.
fn finds_the_recode(site: &Site) {
    assert_eq!(items(&pass(site, 8).json()["loads"]).len(), 9);
    assert_eq!(run(site, &format!("baseline approve feed --by ops --to {}", date(7))).code, 0);
    assert_eq!(alarms(&pass(site, 8).json()["latest"][0]), ["category_recoded reg_type"]);
    assert!(run(site, "changes rows 1").out.contains(",CX,"));
}

fn google() -> Bucket {
    let has_failed = AtomicBool::new(false);
    Bucket::start(move |request| {
        match (0..9).find(|&day| request.target.replace("%2F", "/").replace("%2D", "-").contains(&date(day))) {
            _ if !has_failed.swap(true, Relaxed) => error(503, "SlowDown"),
            _ if request.header("authorization") == "Bearer expired" => error(401, "AuthenticationRequired"),
            None if request.target.contains("continuation-token") => page(&Vec::from_iter((5..9).map(key)), None),
            None => page(&Vec::from_iter((0..5).map(key).chain(["in//odd.csv".to_owned()])), Some("next")),
            // It is stored packed, and would be unpacked for a client that does not ask for that.
            Some(day) if request.header("accept-encoding") == "gzip" => {
                let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
                packed.write_all(&export(day)).unwrap();
                object(packed.finish().unwrap())
            }
            Some(_) => error(400, "Transcoded"),
        }
    })
}

#[test]
fn google_gives_its_loads_and_an_expired_token_makes_nobody_late() {
    let bucket = google();
    let mut site =
        site_at("gs://exports", &[("GOOGLE_BEARER_TOKEN", "t0ken"), ("STORAGE_EMULATOR_HOST", &bucket.url[7..])]);
    finds_the_recode(&site);
    assert!(bucket.take_requests().iter().all(|request| request.header("authorization") == "Bearer t0ken"));
    site.1[0].1 = "expired".to_owned();
    assert_fails(&pass(&site, 12), "cannot list gs://exports/in");
    assert_eq!(site.changes().len(), 1);
}

#[test]
#[ignore = "needs a key from openssl"]
fn a_service_accounts_key_signs_googles_requests() {
    let bucket = google();
    let site = site_at("gs://exports", &[("GOOGLE_APPLICATION_CREDENTIALS", "key.json")]);
    let key = Command::new("openssl").args(["genpkey", "-algorithm", "RSA"]).output().unwrap().stdout;
    let key = serde_json::json!({
        "type": "service_account",
        "private_key": String::from_utf8(key).unwrap(),
        "private_key_id": "1",
        "client_email": "reader@example.com",
        "gcs_base_url": bucket.url,
    });
    site.write("key.json", key.to_string());
    assert_eq!(run(&site, "profile gs://exports/in/2026-01-05.csv --format json").json()["rows"], 200);
    assert!(bucket.take_requests().iter().all(|request| request.header("authorization").starts_with("Bearer ey")));
}

#[test]
fn azure_is_paged_and_an_archived_blob_hides_no_other() {
    let blobs = |days: &[u32], next: &str| {
        let properties =
            "<Last-Modified>Mon, 05 Jan 2026 06:00:00 GMT</Last-Modified><Content-Length>9</Content-Length>";
        let blobs = days
            .iter()
            .map(|&day| format!("<Blob><Name>{}</Name><Properties>{properties}</Properties></Blob>", key(day)));
        object(
            format!("<EnumerationResults><Blobs>{}</Blobs>{next}</EnumerationResults>", String::from_iter(blobs))
                .into(),
        )
    };
    let bucket = Bucket::start(move |request| match request.target.as_str() {
        target if target.contains("marker=2") => blobs(&[2], "<NextMarker/>"),
        target if target.contains("comp=list") => blobs(&[0, 1], "<NextMarker>2</NextMarker>"),
        target if target.contains(&date(0)) => error(409, "BlobArchived"),
        _ => object(export(1)),
    });
    let variables = [
        ("AZURE_STORAGE_ACCOUNT", "acme"),
        ("AZURE_STORAGE_SAS_TOKEN", "sig=s3cret"),
        ("AZURE_STORAGE_ENDPOINT", &bucket.url),
    ];
    let mut site = site_at("az://exports", &variables);
    let found = pass(&site, 2).json();
    assert_eq!(items(&found["loads"]).len(), 2, "{found}");
    assert!(found["remarks"].to_string().contains("the object is archived"), "{found}");

    site.write("semdrift.toml", site.read("semdrift.toml") + "timeout = \"1s\"\n");
    let portal = Bucket::start(|_| object("<html><body>Sign in</body></html>".into()));
    for (server, cause) in [
        (Bucket::start(|_| Answer::Silence), "timeout of 1s"),
        (portal, "not a listing"),
        (Bucket::start(|_| error(403, "AuthenticationFailed")), "403"),
    ] {
        site.1[2].1.clone_from(&server.url);
        let failed = pass(&site, 9);
        assert_fails(&failed, cause);
        assert!(!(failed.out + &failed.err).contains("s3cret") && site.changes().is_empty());
    }
}

#[test]
#[ignore = "needs Azurite"]
fn azurite_gives_its_loads_for_a_key_a_signature_or_a_connection_string() {
    let (endpoint, signature, secret) = (setting("AZURE_ENDPOINT"), setting("AZURE_SIGNATURE"), setting("AZURE_KEY"));
    let text = |secret: &str| {
        format!("DefaultEndpointsProtocol=http;AccountName=semdrift;AccountKey={secret};BlobEndpoint={endpoint};")
    };
    let mut site = site_at("az://exports", &[("AZURE_STORAGE_CONNECTION_STRING", &text(&secret))]);
    for day in 0..9 {
        site.write("upload", export(day));
        let mut curl = Command::new("curl");
        curl.args(["--noproxy", "*", "-sf", "-H", "x-ms-blob-type: BlockBlob", "-T"]).arg(site.path("upload"));
        assert!(curl.arg(format!("{endpoint}/exports/{}?{signature}", key(day))).status().unwrap().success());
    }
    finds_the_recode(&site);
    for credential in [("AZURE_STORAGE_KEY", secret.as_str()), ("AZURE_STORAGE_SAS_TOKEN", &signature)] {
        let other = site_at("az://exports", &[credential, ("AZURE_STORAGE_ENDPOINT", &endpoint)]);
        let url = format!("abfss://exports@semdrift.dfs.core.windows.net/{}", key(0));
        assert_eq!(run(&other, &format!("profile {url} --format json")).json()["rows"], 200);
        assert_fails(&run(&other, &format!("profile {url}.gz")), "the object is not found");
        assert_fails(&run(&other, "profile az://exports/a.csv"), "set AZURE_STORAGE_ACCOUNT");
    }
    site.1[0].1 = text("d3Jvbmc=");
    assert_fails(&pass(&site, 12), "403");
    assert_eq!(site.changes().len(), 1, "nothing is late");
}
