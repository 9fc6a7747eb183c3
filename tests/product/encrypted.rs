//! Files that are encrypted with PGP, through the real gpg.

use std::{io::Write, process::Command};

use sha2::Digest;

use crate::{
    export::Export,
    site::{FEED, Site, alarms, assert_fails, date, items},
};

pub struct Keyring {
    home: Site,
    passphrase: String,
}

impl Keyring {
    pub fn new(passphrase: &str) -> Self {
        let keyring = Self { home: Site::new(""), passphrase: passphrase.to_owned() };
        keyring.home.write("gpg.conf", "disable-dirmngr\n");
        keyring.home.write("gpg-agent.conf", "s2k-count 65536\ndefault-cache-ttl 0\n");
        keyring.gpg("--quick-generate-key us@example.com future-default default never");
        keyring
    }

    fn gpg(&self, line: &str) -> Vec<u8> {
        let mut gpg = Command::new("gpg");
        gpg.args(["--batch", "--pinentry-mode", "loopback", "--passphrase", &self.passphrase]).args(line.split(' '));
        let output = gpg.env("GNUPGHOME", self.home.path("")).current_dir(self.home.path("")).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        output.stdout
    }

    pub fn encrypt(&self, flags: &str, plain: &[u8]) -> Vec<u8> {
        self.home.write("plain", plain);
        self.gpg(&format!("--trust-model always -r us@example.com -o - {flags} plain"))
    }

    pub fn lend_to(&self, site: &mut Site) {
        site.1.push(("GNUPGHOME".to_owned(), self.home.path("").display().to_string()));
    }
}

impl Drop for Keyring {
    fn drop(&mut self) {
        let _ = Command::new("gpgconf").args(["--kill", "gpg-agent"]).env("GNUPGHOME", self.home.path("")).status();
    }
}

fn file(day: u32) -> String {
    format!("in/{}.csv.gpg", date(day))
}

fn approved(keyring: &Keyring, settings: &str, also: impl Fn(&Site, u32)) -> Site {
    let mut site = Site::new(&(FEED.replace(".csv", ".csv.gpg") + "due = \"0 6 * * *\"\n" + settings));
    keyring.lend_to(&mut site);
    for day in 0..8 {
        site.write(&file(day), keyring.encrypt("-e", &Export::small(day).csv()));
        also(&site, day);
    }
    site.pass(7);
    site.done("baseline approve feed --by ops");
    site
}

#[test]
fn without_gpg_the_fault_is_ours() {
    let mut site = Site::new(FEED);
    site.1 = vec![("PATH".to_owned(), site.path("empty").display().to_string())];
    assert_fails(&site.pipe("check feed -", "-----BEGIN PGP MESSAGE-----\n\nhF4D\n"), "install GnuPG");
    assert!(site.changes().is_empty());
}

#[test]
#[ignore = "needs GnuPG"]
fn every_wrapping_gives_the_plain_files_profile_and_needs_no_temporary_file() {
    let (keyring, vendor, mut site) = (Keyring::new(""), Keyring::new(""), Site::new(""));
    keyring.lend_to(&mut site);
    site.1.push(("TMPDIR".to_owned(), "/no/such/folder".to_owned()));
    let plain = Export::sized(0, 30_000).csv();
    let columns = |content: &[u8]| {
        site.write("file", content);
        site.done("profile file")["columns"].clone()
    };
    let gzip = |content: &[u8]| {
        let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        packed.write_all(content).and_then(|()| packed.finish()).unwrap()
    };
    let armoured = String::from_utf8(keyring.encrypt("-ea", &plain)).unwrap();
    let from_windows = format!("\u{feff}\r\n{}", armoured.replace('\n', "\r\n"));
    vendor.home.write("ours", keyring.gpg("--export"));
    vendor.home.write("plain", &plain);
    let expected = columns(&plain);
    for (wrapping, content) in [
        ("binary", keyring.encrypt("-e", &plain)),
        ("armoured, after a greeting", format!("Please find attached\n\n{armoured}").into_bytes()),
        ("armoured", armoured.into_bytes()),
        ("armoured, in UTF-16", from_windows.encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("armoured, from Windows", from_windows.into_bytes()),
        ("to a hidden recipient", keyring.encrypt("-e --throw-keyids", &plain)),
        ("packed first", keyring.encrypt("-e", &gzip(&plain))),
        ("packed afterwards", gzip(&keyring.encrypt("-e", &plain))),
        ("only signed", vendor.gpg("-o - -s plain")),
        ("signed in the clear", vendor.gpg("-o - --clearsign plain")),
        ("signed by a stranger", vendor.gpg("-f ours -o - -se plain")),
    ] {
        assert!(columns(&content) == expected, "{wrapping}");
    }
    let padded = [keyring.encrypt("-e", b"id\n1\n"), vec![0; 512]].concat();
    assert_eq!(site.pipe("profile - --format json", padded).json()["rows"], 1);
    assert_eq!(site.pipe("profile - --format json", keyring.encrypt("-e", &plain)).json()["rows"], 30_000);
}

#[test]
#[ignore = "needs GnuPG"]
fn a_missing_key_or_passphrase_is_our_fault_and_the_load_waits_for_it() {
    let (keyring, locked) = (Keyring::new(""), Keyring::new("open sesame"));
    let mut site = approved(&keyring, "", |_, _| ());
    site.write(&file(8), locked.encrypt("-e", &Export::small(8).csv()));
    let run = |day| format!("run --now {}T12:00", date(day));
    assert_fails(&site.run(&format!("check feed {}", file(8))), "no secret key");
    assert_fails(&site.run(&run(8)), "no secret key");
    locked.lend_to(&mut site);
    assert_fails(&site.run(&run(8)), "SEMDRIFT_PGP_PASSPHRASE");
    site.write(&file(9), locked.encrypt("-c", &Export::small(9).csv()));
    site.1.push(("SEMDRIFT_PGP_PASSPHRASE".to_owned(), "wr0ng".to_owned()));
    assert_eq!(items(&site.pass(9)["errors"]).len(), 2);
    site.1.push(("SEMDRIFT_PGP_PASSPHRASE".to_owned(), "open sesame\r\n".to_owned()));
    assert_eq!(items(&site.done(&run(9))["loads"]).len(), 2);
    assert!(site.changes().is_empty());
}

#[test]
#[ignore = "needs GnuPG"]
fn a_damaged_file_is_the_vendors_even_where_its_rows_came_out() {
    let keyring = Keyring::new("");
    let site = approved(&keyring, "", |_, _| ());
    let plain = Export::sized(8, 9000).csv();
    for flags in ["-e", "-e -z 0", "-ea"] {
        let sound = keyring.encrypt(flags, &plain);
        let cut = [60, 200, sound.len() / 2, sound.len() - 50].map(|length| sound[..length].to_vec());
        let flipped = [sound.len() / 2, sound.len() - 50]
            .map(|at| [&sound[..at], &[if sound[at] == b'A' { b'B' } else { b'A' }], &sound[at + 1..]].concat());
        for (at, damaged) in cut.into_iter().chain(flipped).enumerate() {
            let ran = site.pipe(&format!("check feed - --date {} --dry-run --format json", date(8)), damaged);
            assert_eq!((ran.code, alarms(&ran.json())), (1, vec!["unreadable".to_owned()]), "{flags} {at}");
        }
    }
}

#[test]
#[ignore = "needs GnuPG"]
fn the_same_content_encrypted_twice_is_one_load_with_its_manifest_rows_and_repair() {
    let keyring = Keyring::new("");
    let tell = |site: &Site, day: u32, plain: &[u8]| {
        let checksum = String::from_iter(sha2::Sha256::digest(plain).iter().map(|byte| format!("{byte:02x}")));
        site.write(
            &format!("in/{}.ctl.gpg", date(day)),
            keyring.encrypt("-ea", format!("sha256={checksum}\n").as_bytes()),
        );
    };
    let site = approved(&keyring, "manifest = \"in/{date}.ctl.gpg\"\n", |site, day| {
        tell(site, day, &Export::small(day).csv())
    });
    let recoded = Export::small(8).recode("reg_type", "COMP", "CX").csv();
    tell(&site, 8, &recoded);
    for (flags, new_loads) in [("-e", 1), ("-ea", 0)] {
        site.write(&file(8), keyring.encrypt(flags, &recoded));
        assert_eq!(items(&site.pass(8)["loads"]).len(), new_loads);
        assert!(site.run("changes rows 1").out.contains(",CX,"));
        assert_eq!(site.run(&format!("repair feed {} --change 1", file(8))).out.as_bytes(), Export::small(8).csv());
    }
    assert_eq!((site.changes().len(), site.mails("alert").len()), (1, 1));
    site.write(&file(9), keyring.encrypt("-e", &recoded));
    tell(&site, 9, &recoded);
    assert!(alarms(&site.pass(9)["loads"][0]).contains(&"resent".to_owned()));
    site.write(&file(10), keyring.encrypt("-e", &Export::small(10).csv()));
    tell(&site, 10, b"another file");
    assert_eq!(alarms(&site.pass(10)["loads"][0]), ["control_total"]);
}

#[test]
#[ignore = "needs GnuPG"]
fn init_finds_a_folder_of_encrypted_exports() {
    let keyring = Keyring::new("");
    let site = approved(&keyring, "", |_, _| ());
    site.done("init in --vendor acme --feed found --config new.toml");
    assert!(site.read("new.toml").contains("in/{date}.csv.gpg"), "{}", site.read("new.toml"));
}
