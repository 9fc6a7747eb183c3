//! SFTP, against OpenSSH's server on loopback.

mod server;

use std::{
    fs,
    io::Write,
    os::unix::fs::{PermissionsExt, symlink},
    process::Command,
    sync::atomic::{AtomicBool, Ordering::SeqCst},
    thread,
    time::{Duration, SystemTime},
};

use server::{Fate, PASSWORD, Server, make_key};

use crate::{
    encrypted::Keyring,
    export::Export,
    service::{Running, Service},
    site::{FEED, Site, alarms, assert_fails, date, eventually, items},
};

const BY_KEY: &str = "key_file = \"key\"";

fn config(server: &Server, login: &str) -> String {
    let feed = FEED.replace("in/", &format!("{}/~/in/", server.url()));
    format!("{feed}due = \"0 6 * * *\"\nsftp = {{ known_hosts = \"known_hosts\", {login} }}\n")
}

/// It sees neither the machine's agent nor its keys.
fn site_of(server: &Server) -> Site {
    let mut site = Site::new(&config(server, BY_KEY));
    site.1 = vec![
        ("HOME".to_owned(), site.path("").display().to_string()),
        ("SSH_AUTH_SOCK".to_owned(), site.path("agent").display().to_string()),
    ];
    site.write("known_hosts", server.known_host("ed25519"));
    server.authorise(site.path("key"), &["-t", "ed25519"]);
    site
}

fn file(day: u32) -> String {
    format!("home/in/{}.csv", date(day))
}

/// It is old enough not to be watched.
fn deliver(server: &Server, name: &str, content: impl AsRef<[u8]>) {
    server.disk.write_at(name, content, SystemTime::now() - Duration::from_secs(200_000));
}

fn approved(server: &Server) -> Site {
    let site = site_of(server);
    (0..8).for_each(|day| deliver(server, &file(day), Export::small(day).csv()));
    assert_eq!(items(&site.pass(7)["loads"]).len(), 8);
    site.done("baseline approve feed --by ops");
    site
}

fn run_on(day: u32) -> String {
    format!("run --now {}T12:00", date(day))
}

#[test]
#[ignore = "needs OpenSSH"]
fn feeds_share_one_connection_and_a_change_is_followed_to_its_rows() {
    let server = Server::start();
    let site = approved(&server);
    let absolute = format!("{}{}", server.url(), server.disk.path("home/shops").display());
    let shops = config(&server, BY_KEY)
        .replace("feeds.feed", "feeds.shops")
        .replace(&format!("{}/~/in/", server.url()), &format!("{absolute}/{{instance}}/"));
    site.write(
        "semdrift.toml",
        format!("{}{shops}manifest = \"{absolute}/{{instance}}/{{date}}.ctl\"\n", config(&server, BY_KEY)),
    );
    let large = Export::sized(8, 120_000).csv();
    for (name, content) in [("csv", &large[..]), ("ctl", b"120000")] {
        deliver(&server, &format!("home/shops/Köln #1/{}.{name}", date(8)), content);
    }
    symlink("Köln #1", server.disk.path("home/shops/linked")).unwrap();
    symlink("nowhere", server.disk.path("home/shops/broken")).unwrap();
    deliver(&server, &file(8), Export::small(8).recode("reg_type", "COMP", "CX").csv());
    server.connections();
    let pass = site.pass(8);
    let loads =
        items(&pass["loads"]).iter().map(|load| format!("{} {} {:?}", load["instance"], load["rows"], alarms(load)));
    assert_eq!(
        Vec::from_iter(loads),
        ["null 203 [\"category_recoded reg_type\"]", "\"Köln #1\" 120000 []", "\"linked\" 120000 []"],
        "{pass}"
    );
    assert_eq!(server.connections(), 1);
    assert!(site.run("changes rows 1").out.contains(",CX,"));
    let url = format!("{}{}", server.url(), server.disk.path(&file(8)).display());
    assert!(site.run(&format!("repair feed {url} --change 1")).out.contains(",COMP,"));
    assert_eq!(site.run(&format!("check feed {url}")).code, 1);
    deliver(&server, &file(9), Export::small(9).csv());
    site.run(&format!("check feed {}", url.replace(&date(8), &date(9))));
    let arrived: chrono::DateTime<chrono::Utc> =
        serde_json::from_value(site.json("loads list feed")["loads"][9]["arrived_at"].clone()).unwrap();
    assert!(chrono::Utc::now() - arrived > chrono::TimeDelta::days(1), "it came when it was put there");
    assert_fails(&site.run(&format!("check feed {url}.gz")), "no such file");
}

#[test]
#[ignore = "needs OpenSSH"]
fn a_host_key_is_always_checked_and_our_own_trouble_makes_nobody_late() {
    let server = Server::start();
    let site = approved(&server);
    make_key(&server.disk.path("other"), &["-t", "ed25519"]);
    let revoked = format!("{0}@revoked {0}", server.known_host("ed25519"));
    for (known, cause) in
        [(server.known_host("other"), "is not the one in"), (String::new(), "ssh-keyscan -p"), (revoked, "is revoked")]
    {
        site.write("known_hosts", known);
        server.connections();
        let refused = site.run(&run_on(12));
        assert_fails(&refused, "host key");
        assert_fails(&refused, cause);
        assert_eq!(server.connections(), 1, "it is not tried again");
    }
    site.write("known_hosts", server.known_host("ecdsa"));
    assert!(Command::new("ssh-keygen").arg("-Hf").arg(site.path("known_hosts")).output().unwrap().status.success());
    assert_eq!(site.run(&run_on(7)).code, 0, "the one type that is known is asked for, under its hashed name");
    fs::rename(server.disk.path("home/in"), server.disk.path("home/moved")).unwrap();
    assert_fails(&site.run(&run_on(12)), "/~/in/: no such file");
    assert!(site.changes().is_empty());
    fs::rename(server.disk.path("home/moved"), server.disk.path("home/in")).unwrap();
    deliver(&server, &file(8), Export::small(8).csv());
    fs::set_permissions(server.disk.path(&file(8)), fs::Permissions::from_mode(0o000)).unwrap();
    assert_fails(&site.run(&run_on(8)), "permission denied");
    assert!(site.changes().is_empty());
    fs::set_permissions(server.disk.path(&file(8)), fs::Permissions::from_mode(0o644)).unwrap();
    assert_eq!(items(&site.pass(9)["loads"]).iter().flat_map(alarms).collect::<Vec<_>>(), ["late"]);
}

#[test]
#[ignore = "needs OpenSSH"]
fn a_key_the_agent_a_password_or_both_sign_in() {
    let server = Server::start();
    let mut site = site_of(&server);
    deliver(&server, &file(0), Export::small(0).csv());
    site.1.extend([("SECRET", PASSWORD), ("WRONG", "wr0ng")].map(|(name, value)| (name.to_owned(), value.to_owned())));
    let with = |login: &str| {
        site.write("semdrift.toml", config(&server, login));
        site.run(&run_on(0))
    };
    server.authorise(site.path("rsa"), &["-t", "rsa", "-b", "2048", "-m", "PEM"]);
    site.write("rsa", site.read("rsa").replace('\n', " \r\n"));
    server.authorise(site.path("locked"), &["-t", "ecdsa", "-a", "1", "-N", PASSWORD]);
    make_key(&site.path("stranger"), &["-t", "ed25519"]);
    for login in
        ["key_file = \"~/rsa\"", "key_file = \"locked\", passphrase_env = \"SECRET\"", "password_env = \"SECRET\""]
    {
        let ran = with(login);
        assert_eq!(ran.code, 3, "{login}: {}", ran.err);
    }
    for (login, cause) in [
        ("key_file = \"locked\"", "name its variable in passphrase_env"),
        ("key_file = \"key.pub\"", "is no private key"),
        ("key_file = \"stranger\"", "did not accept the key"),
        ("password_env = \"UNSET\"", "the variable UNSET is not set"),
        ("", "set key_file or password_env"),
    ] {
        assert_fails(&with(login), cause);
    }
    let wrong = config(&server, "password_env = \"WRONG\"");
    site.write("semdrift.toml", wrong.replace("feeds.feed", "feeds.other").replace("/in/", "/out/") + &wrong);
    let refused = site.run("run");
    assert_fails(&refused, "authentication as acme failed");
    assert!(!refused.err.contains("wr0ng") && server.disk.read("log").matches("Failed password").count() == 1);

    let _agent = Running(
        Command::new("ssh-agent")
            .arg("-Da")
            .arg(site.path("agent"))
            .stdout(std::process::Stdio::null())
            .spawn()
            .unwrap(),
    );
    let add =
        || Command::new("ssh-add").args(["stranger", "key"].map(|key| site.path(key))).envs(site.1.clone()).output();
    eventually("the agent has the keys", || add().unwrap().status.success());
    assert_eq!(with("").code, 3);

    server.configure("AuthenticationMethods publickey,password\nKexAlgorithms ecdh-sha2-nistp256\nCiphers aes128-ctr\nMACs hmac-sha1");
    assert_fails(&with(BY_KEY), "it asks for password");
    assert_eq!(with("key_file = \"key\", password_env = \"SECRET\"").code, 3);
}

#[test]
#[ignore = "needs OpenSSH"]
fn a_file_that_is_being_written_waits_whatever_the_servers_clock_says() {
    let server = Server::start();
    let site = approved(&server);
    let (content, is_done) = (Export::small(8).csv(), AtomicBool::new(false));
    server.disk.write(&file(8), "");
    let mut upload = fs::File::options().write(true).open(server.disk.path(&file(8))).unwrap();
    thread::scope(|scope| {
        scope.spawn(|| {
            for byte in &content {
                upload
                    .write_all(&[*byte])
                    .and_then(|()| upload.set_modified(SystemTime::now() - Duration::from_secs(3600)))
                    .unwrap();
                thread::sleep(Duration::from_millis(if is_done.load(SeqCst) { 0 } else { 20 }));
            }
        });
        let url = format!("{}{}", server.url(), server.disk.path(&file(8)).display());
        let (pass, check) = (site.pass(8), site.run(&format!("check feed {url}")));
        is_done.store(true, SeqCst);
        assert!(
            items(&pass["loads"]).is_empty() && pass["remarks"].to_string().contains("is still being written"),
            "{pass}"
        );
        assert_fails(&check, "is still being written");
    });
    let load = &site.pass(8)["loads"][0];
    server.disk.write(&file(9), "id,reg_type");
    site.write("semdrift.toml", config(&server, BY_KEY) + "settle = \"5m\"\n");
    assert_fails(
        &site.run(&format!("check feed {}{}", server.url(), server.disk.path(&file(9)).display())),
        "is still being written",
    );
    assert_eq!((&load["rows"], &load["verdict"]), (&203.into(), &"pass".into()));
}

#[test]
#[ignore = "needs OpenSSH"]
fn a_broken_connection_is_made_again_and_a_stalled_one_is_given_up() {
    let server = Server::start();
    let site = site_of(&server);
    deliver(&server, &file(0), Export::sized(0, 40_000).csv());
    *server.traffic.fates.lock().unwrap() = vec![Fate::Cut(300_000), Fate::Cut(0)];
    assert_eq!((&site.pass(0)["loads"][0]["rows"], server.connections()), (&40_000.into(), 3));

    deliver(&server, &file(1), Export::sized(1, 40_000).csv());
    site.write("semdrift.toml", config(&server, BY_KEY) + "timeout = \"3s\"\n");
    for bytes in [0, 300_000] {
        *server.traffic.fates.lock().unwrap() = vec![Fate::Stalls(bytes)];
        assert_fails(&site.run(&run_on(1)), "timeout of 3s");
    }
    *server.traffic.fates.lock().unwrap() = vec![Fate::Cut(0); 9];
    assert_fails(&site.run(&run_on(5)), "cannot list sftp://");
    assert!(site.changes().is_empty());
}

#[test]
#[ignore = "needs OpenSSH and GnuPG"]
fn a_server_hangs_up_after_each_pass_and_reads_encrypted_files() {
    let (server, keyring) = (Server::start(), Keyring::new(""));
    let mut site = site_of(&server);
    keyring.lend_to(&mut site);
    site.write(
        "semdrift.toml",
        format!("schedule = \"* * * * * *\"\n{}", config(&server, BY_KEY).replace(".csv", ".csv.gpg")),
    );
    deliver(&server, &(file(0) + ".gpg"), keyring.encrypt("-e", &Export::small(0).csv()));
    let _service = Service::start(&site, &format!("--now {}T12:00", date(0)));
    eventually("two passes have hung up", || server.traffic.closed.load(SeqCst) >= 2);
    assert_eq!(site.json("history feed")["loads"][0]["rows"], 200);
}
