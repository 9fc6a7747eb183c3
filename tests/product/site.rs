//! A scratch folder in which the binary is run.

use std::{
    fs,
    io::Write,
    path::PathBuf,
    process::{Command, Stdio},
    time::{Duration, SystemTime},
};

use chrono::{NaiveDate, TimeDelta};
use serde_json::Value;

use crate::{export::Export, snapshot};

pub const FEED: &str = "[feeds.feed]\nvendor = \"acme\"\npath = \"in/{date}.csv\"\n";

/// Day 0 is Monday 2026-01-05.
pub fn date(day: u32) -> String {
    (NaiveDate::from_ymd_opt(2026, 1, 5).unwrap() + TimeDelta::days(day.into())).to_string()
}

pub struct Site(tempfile::TempDir, pub Vec<(String, String)>);

pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Ran {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|_| panic!("exit {}: {}{}", self.code, self.out, self.err))
    }
}

pub fn assert_fails(ran: &Ran, cause: &str) {
    assert!(ran.code == 2 && ran.err.contains(cause), "exit {}: {}{}", ran.code, ran.out, ran.err);
}

/// The findings of severity warn or stop, as `kind column`.
pub fn alarms(report: &Value) -> Vec<String> {
    let loud = items(&report["findings"]).iter().filter(|finding| finding["severity"] != "info");
    loud.map(|f| format!("{} {}", text(&f["kind"]), f["column"].as_str().unwrap_or("")).trim().to_owned()).collect()
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("not an array: {value}"))
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("not text: {value}"))
}

impl Site {
    pub fn new(config: &str) -> Self {
        let site = Self(tempfile::tempdir().unwrap(), Vec::new());
        site.write("semdrift.toml", config);
        site
    }

    /// A feed with `days` loads, all approved.
    pub fn approved(config: &str, days: u32, export: impl Fn(u32) -> Export) -> Self {
        let site = Self::new(config);
        (0..days).for_each(|day| site.deliver(day, &export(day)));
        assert_eq!(site.run(&format!("run --now {}", date(days - 1))).code, 3);
        let approval = site.run("baseline approve feed --by ops");
        assert_eq!(approval.code, 0, "{}", approval.err);
        site
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// The file is dated in the past, so that no pass waits for it to settle.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        self.write_at(name, content, SystemTime::now() - Duration::from_secs(60));
    }

    pub fn write_at(&self, name: &str, content: impl AsRef<[u8]>, modified: SystemTime) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        let mut file = fs::File::create(self.path(name)).unwrap();
        file.write_all(content.as_ref()).unwrap();
        file.set_modified(modified).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.path(name)).unwrap()).into_owned()
    }

    pub fn deliver(&self, day: u32, export: &Export) {
        self.write(&format!("in/{}.csv", date(day)), export.csv());
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_semdrift"));
        // `~` stands for a space within one argument.
        command
            .args(line.split(' ').map(|word| word.replace('~', " ")))
            .current_dir(self.0.path())
            .envs(self.1.iter().cloned());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn pipe(&self, line: &str, input: impl AsRef<[u8]>) -> Ran {
        let mut child = self.command(line).spawn().unwrap();
        let (mut stdin, input) = (child.stdin.take().unwrap(), input.as_ref().to_vec());
        std::thread::spawn(move || stdin.write_all(&input));
        let output = child.wait_with_output().unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        assert!(!err.contains("panicked"), "{line}: {err}");
        if snapshot::is_taken()
            && let Ok(printed) = serde_json::from_str(&self.masked(&out))
        {
            snapshot::note(|transcript| transcript.reports(line, &printed));
        }
        Ran { code: output.status.code().unwrap(), out, err }
    }

    pub fn run(&self, line: &str) -> Ran {
        self.pipe(line, "")
    }

    pub fn json(&self, line: &str) -> Value {
        self.run(&format!("{line} --format json")).json()
    }

    /// The JSON of a command that must work.
    pub fn done(&self, line: &str) -> Value {
        let ran = self.run(&format!("{line} --format json"));
        assert_eq!(ran.code, 0, "{line}: {}{}", ran.out, ran.err);
        ran.json()
    }

    pub fn check(&self, day: u32, export: &Export) -> Value {
        self.deliver(day, export);
        self.json(&format!("check feed in/{0}.csv --now {0}T12:00", date(day)))
    }

    pub fn dry_run(&self, day: u32, export: &Export) -> Value {
        self.pipe(&format!("check feed - --date {} --dry-run --format json", date(day)), export.csv()).json()
    }

    /// A pass at noon of a day.
    pub fn pass(&self, day: u32) -> Value {
        self.json(&format!("run --now {}T12:00", date(day)))
    }

    pub fn changes(&self) -> Vec<Value> {
        items(&self.json("changes list")["changes"]).to_vec()
    }

    /// The mail that was written to files, with folded lines joined.
    pub fn mails(&self, kind: &str) -> Vec<String> {
        self.mails_in("outbox", kind)
    }

    pub fn mails_in(&self, outbox: &str, kind: &str) -> Vec<String> {
        let mut names: Vec<String> = fs::read_dir(self.path(outbox))
            .into_iter()
            .flatten()
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .collect();
        // A name starts with the date of sending, which may be today's. The serial number follows it.
        names.sort_by_key(|name| name.split('-').nth(3).map(str::to_owned));
        names
            .iter()
            .filter(|name| name.contains(kind))
            .map(|name| self.read(&format!("{outbox}/{name}")).replace("=\r\n", ""))
            .collect()
    }

    /// The text without the scratch folder's name, which differs from run to run.
    fn masked(&self, text: &str) -> String {
        text.replace(self.0.path().to_str().unwrap(), "[site]")
    }

    /// Adds to the snapshot what the store in a folder holds: every load's report, the changes and the alerts' subjects.
    pub fn note_store(&self, folder: &str) {
        let config = format!("{folder}semdrift.toml");
        let flag = if folder.is_empty() { String::new() } else { format!(" --config {config}") };
        let settings: toml::Table = self.read(&config).parse().unwrap();
        settings["feeds"].as_table().unwrap().keys().for_each(|feed| drop(self.json(&format!("history {feed}{flag}"))));
        let changes = self.json(&format!("changes list --all{flag}"));
        let alerts = self.mails_in(&format!("{folder}outbox"), "alert");
        snapshot::note(|transcript| {
            items(&changes["changes"]).iter().for_each(|change| transcript.line(format_args!("change {change}")));
            alerts.iter().for_each(|mail| transcript.line(format_args!("mail {}", subject(mail))));
        });
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        if snapshot::is_taken() && self.path("semdrift.db").exists() {
            self.note_store("");
        }
        snapshot::note(snapshot::Transcript::end_site);
    }
}

pub fn subject(mail: &str) -> String {
    mail.replace("\r\n ", " ").lines().find_map(|line| line.strip_prefix("Subject: ")).unwrap().to_owned()
}

/// Polls until something that another process does has happened.
pub fn eventually(what: &str, mut has_happened: impl FnMut() -> bool) {
    let happened = (0..1200).any(|_| {
        std::thread::sleep(Duration::from_millis(50));
        has_happened()
    });
    assert!(happened, "never happened: {what}");
}

pub fn terminate(child: &std::process::Child) {
    Command::new("sh").args(["-c", &format!("kill -TERM {}", child.id())]).status().unwrap();
}
