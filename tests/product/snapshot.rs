//! Pins all that a scenario finds to its file under `tests/snapshots`.
//!
//! Where a difference is meant, run `UPDATE_EXPECT=1 cargo test` and review the diff.

use std::{cell::RefCell, collections::BTreeMap, env, fmt::Write, fs, path::Path, thread};

use serde_json::Value;
use similar::TextDiff;

use crate::site::{items, text};

thread_local! {
    /// Each test has a thread of its own, so all of its sites write to one transcript.
    static TRANSCRIPT: RefCell<Option<Transcript>> = const { RefCell::new(None) };
}

/// While this lives, the test's sites note what they find. Dropping it compares the notes with the test's file.
#[must_use]
pub struct Snapshot(());

impl Snapshot {
    pub fn start() -> Self {
        TRANSCRIPT.set(Some(Transcript::default()));
        Self(())
    }
}

impl Drop for Snapshot {
    fn drop(&mut self) {
        if let Some(transcript) = TRANSCRIPT.take().filter(|_| !thread::panicking()) {
            assert_pinned(&transcript.text);
        }
    }
}

/// Gives the notes of a scenario, for a test that compares its runs on several store formats.
pub fn transcript_of(scenario: impl FnOnce()) -> String {
    TRANSCRIPT.set(Some(Transcript { leaves_out_evidence: true, ..Transcript::default() }));
    scenario();
    without_evidence(TRANSCRIPT.take().unwrap().text)
}

/// Store format 1 did not say what a finding rests on, so that may differ between formats.
fn without_evidence(text: String) -> String {
    ["exact", "statistical"].iter().fold(text, |text, kind| text.replace(&format!("\"evidence\":\"{kind}\","), ""))
}

/// Holds the text to the file that is named after the running test.
pub fn assert_pinned(found: &str) {
    let name = format!("tests/snapshots/{}.txt", thread::current().name().unwrap().replace("::", "/"));
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join(&name);
    if env::var_os("UPDATE_EXPECT").is_some() {
        fs::create_dir_all(file.parent().unwrap()).and_then(|()| fs::write(&file, found)).unwrap();
    }
    let pinned = fs::read_to_string(&file).unwrap_or_else(|_| panic!("{name} is missing; UPDATE_EXPECT=1 writes it"));
    assert_same(
        &pinned.replace("\r\n", "\n"),
        found,
        &format!("{name} differs; if that is meant, set UPDATE_EXPECT=1"),
    );
}

pub fn assert_same(expected: &str, found: &str, complaint: &str) {
    assert!(expected == found, "{complaint}\n{}", TextDiff::from_lines(expected, found).unified_diff());
}

pub fn is_taken() -> bool {
    !thread::panicking() && TRANSCRIPT.with_borrow(Option::is_some)
}

/// Does nothing in a test that takes no snapshot.
pub fn note(write: impl FnOnce(&mut Transcript)) {
    TRANSCRIPT.with_borrow_mut(|transcript| transcript.as_mut().map(write));
}

/// One line for each finding. What merely repeats is left out, so that the files stay readable.
#[derive(Default)]
pub struct Transcript {
    text: String,
    leaves_out_evidence: bool,
    /// By load, its verdict and findings as they were last printed.
    findings: BTreeMap<String, String>,
    /// By load, what it skipped when it was last printed.
    skipped: BTreeMap<String, Value>,
    /// By feed and instance, the list of skipped checks that was last written.
    last_skipped: BTreeMap<String, Value>,
}

impl Transcript {
    pub fn line(&mut self, line: impl std::fmt::Display) {
        writeln!(self.text, "{line}").unwrap();
    }

    /// Drops what has been written. The loads that it named are still only written again where they differ.
    pub fn clear(&mut self) {
        self.text.clear();
    }

    /// Ends a site's part, so that the next site's loads are not taken for repeats.
    pub fn end_site(&mut self) {
        let (text, leaves_out_evidence) = (std::mem::take(&mut self.text), self.leaves_out_evidence);
        *self = Self { text, leaves_out_evidence, ..Self::default() };
    }

    /// Notes the reports in what a command printed as JSON.
    pub fn reports(&mut self, command: &str, printed: &Value) {
        let is_report = |value: &&Value| value["verdict"].is_string() && value["findings"].is_array();
        let mut lines = String::new();
        if is_report(&printed) {
            lines += &self.report(printed, true);
        }
        for list in ["loads", "latest"].iter().filter_map(|key| printed[key].as_array()) {
            lines.extend(list.iter().filter(is_report).map(|report| self.report(report, false)));
        }
        if !lines.is_empty() {
            write!(self.text, "$ {}\n{lines}", command.replace(" --format json", "")).unwrap();
        }
    }

    /// A load in a list is only written where it differs from its last printing.
    fn report(&mut self, report: &Value, is_alone: bool) -> String {
        let name = |keys: &[&str]| keys.iter().filter_map(|key| report[key].as_str()).collect::<Vec<_>>().join(" ");
        let (instance, load) = (name(&["feed", "instance"]), name(&["feed", "instance", "date"]));
        let findings: String = items(&report["findings"]).iter().map(|finding| format!("  {finding}\n")).collect();
        let findings = if self.leaves_out_evidence { without_evidence(findings) } else { findings };
        let (verdict, skipped) = (text(&report["verdict"]), &report["skipped"]);

        let judged = if findings.is_empty() { String::new() } else { format!("{verdict}{findings}") };
        let before = self.findings.insert(load.clone(), judged.clone()).unwrap_or_default();
        let has_other_findings = judged != before || (is_alone && !findings.is_empty());
        let is_reprint = self.skipped.insert(load.clone(), skipped.clone()).as_ref() == Some(skipped);
        let last_skipped = self.last_skipped.entry(instance).or_insert(Value::Array(Vec::new()));
        let skips_others = last_skipped != skipped && (has_other_findings || !is_reprint);
        if !has_other_findings && !skips_others {
            return String::new();
        }

        let mut lines =
            format!("{}: {verdict}, {} rows\n{findings}", if load.is_empty() { "diff" } else { &load }, report["rows"]);
        if skips_others {
            last_skipped.clone_from(skipped);
            lines +=
                if items(skipped).is_empty() { "  skips nothing from here on\n" } else { "  skips from here on:\n" };
            lines.extend(items(skipped).iter().map(|entry| format!("    {entry}\n")));
        }
        lines
    }
}
