//! Findings and verdicts, as the JSON of `check` and `diff` spells them. They are output:
//! `detect/describe.rs` makes them last, and nothing is decided from their text.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Direction, Kind, Severity};

/// What a finding rests on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum EvidenceKind {
    /// A header, a digest, a witness or a rule.
    Exact,
    /// A measurement that ordinary loads do not produce.
    #[default]
    Statistical,
}

/// One way in which one load differs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Finding {
    /// What happened.
    pub kind: Kind,
    /// How much it matters.
    pub severity: Severity,
    /// What it rests on.
    #[serde(default)]
    pub evidence: EvidenceKind,
    /// Whether this load is the first to show it, or raises its severity.
    pub new: bool,
    /// The change that it belongs to, where one is recorded.
    pub change: Option<i64>,
    /// The column, unless it concerns the whole load.
    pub column: Option<String>,
    /// Other columns that the same cause touches.
    pub related: Vec<String>,
    /// The old value, name, type or format.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
    /// The new value, name, type or format.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub to: Option<String>,
    /// For a change of scale: new = factor x old + offset.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub factor: Option<f64>,
    /// See `factor`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub offset: Option<f64>,
    /// For a shift in time: new minus old.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hours: Option<f64>,
    /// The contract's rule, or the relation, that is broken.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    /// The rows to which it is confined, such as `channel = mobile`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub segment: Option<String>,
    /// What the feed's contract says of the column: its meaning, owner and readers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub promise: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) direction: Option<Direction>,
    /// How many rows show it; none where that is all of them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) rows: Option<u64>,
    /// What changed, with the numbers that show it.
    pub message: String,
}

/// Something that could not be judged, and so is not known to be healthy.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Skipped {
    /// The column, unless it concerns the whole load.
    pub column: Option<String>,
    /// What was not judged, and why.
    pub reason: String,
}

impl Skipped {
    pub(crate) fn new(column: Option<&str>, reason: impl Into<String>) -> Self {
        Self { column: column.map(str::to_owned), reason: reason.into() }
    }
}

/// What to do with a load.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// Nothing above `info`.
    Pass,
    /// Nobody has approved a baseline yet.
    NoBaseline,
    /// Load it, and have a look.
    Warn,
    /// Hold it.
    Stop,
}

impl Verdict {
    pub(crate) fn of(findings: &[Finding], has_baseline: bool) -> Self {
        match findings.iter().map(|finding| finding.severity).max() {
            Some(Severity::Stop) => Self::Stop,
            _ if !has_baseline => Self::NoBaseline,
            Some(Severity::Warn) => Self::Warn,
            _ => Self::Pass,
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["pass", "no_baseline", "warn", "stop"][*self as usize])
    }
}

/// The judgement of one load.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// The feed; none for a diff.
    pub feed: Option<String>,
    /// The instance, where the feed has several.
    pub instance: Option<String>,
    /// The load's date, or its time where there are several a day; none for a diff.
    pub date: Option<String>,
    /// Rows in the load.
    pub rows: u64,
    /// The hash of names and types; none where nothing could be read.
    pub shape_hash: Option<String>,
    /// Covers all findings, new or not.
    pub verdict: Verdict,
    /// Worst first.
    pub findings: Vec<Finding>,
    /// What could not be judged.
    pub skipped: Vec<Skipped>,
    /// The feed is on trial, so the verdict holds nothing up.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub trial: bool,
    /// It is the last load of an instance that has been closed, so the verdict holds nothing up any more.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub closed: bool,
}
