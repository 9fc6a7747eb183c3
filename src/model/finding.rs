//! Findings and verdicts, as the JSON of `check` and `diff` spells them.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Kind, Severity};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    Up,
    Down,
}

impl Direction {
    pub fn of(difference: f64) -> Self {
        if difference > 0.0 { Self::Up } else { Self::Down }
    }
}

/// One way in which one load differs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Finding {
    /// What happened.
    pub kind: Kind,
    /// How much it matters.
    pub severity: Severity,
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

/// What the message of a finding starts with, where it is about the rows that a cumulative export gained.
pub const ON_NEW_ROWS: &str = "on the new rows, ";

impl Finding {
    /// Whether this is what the first hours of `later`, in the same column, would look like.
    pub(crate) fn foreshadows(&self, later: &Self) -> bool {
        match (self.kind, later.kind) {
            (Kind::CategoryAppeared, Kind::CategoryRecoded) => self.to == later.to,
            (Kind::CategoryVanished, Kind::CategoryRecoded) => self.from == later.from,
            (Kind::RelationBroken, Kind::ScaleChanged) => true,
            _ => false,
        }
    }

    pub(crate) fn of_load(kind: Kind, message: String) -> Self {
        Self {
            kind,
            severity: kind.default_severity(),
            new: true,
            change: None,
            column: None,
            related: Vec::new(),
            from: None,
            to: None,
            factor: None,
            offset: None,
            hours: None,
            rule: None,
            segment: None,
            promise: None,
            direction: None,
            rows: None,
            message,
        }
    }

    pub(crate) fn of_column(kind: Kind, column: &str, message: String) -> Self {
        Self { column: Some(column.to_owned()), ..Self::of_load(kind, message) }
    }

    pub(crate) fn was(self, from: impl Into<String>) -> Self {
        Self { from: Some(from.into()), ..self }
    }

    pub(crate) fn became(self, to: impl Into<String>) -> Self {
        Self { to: Some(to.into()), ..self }
    }

    pub(crate) fn going(self, direction: Direction) -> Self {
        Self { direction: Some(direction), ..self }
    }

    pub(crate) fn on_rows(self, rows: u64) -> Self {
        Self { rows: Some(rows), ..self }
    }

    /// Raises the severity where `condition` holds.
    pub(crate) fn raised_if(self, condition: bool, severity: Severity) -> Self {
        if condition { Self { severity, ..self } } else { self }
    }

    pub(crate) fn columns(&self) -> impl Iterator<Item = &str> {
        self.column.iter().chain(&self.related).map(String::as_str)
    }

    /// The message without its evidence, which follows the first colon or semicolon outside a value.
    pub(crate) fn gist(&self) -> &str {
        let mut marks = self.message.match_indices([':', ';']).map(|(at, _)| self.message.split_at(at));
        let end = marks.find(|(before, after)| after[1..].starts_with(' ') && before.matches('"').count() % 2 == 0);
        end.map_or(&self.message, |(before, _)| before)
    }

    /// The message, led by the column that it is about.
    pub(crate) fn sentence(&self) -> String {
        match &self.column {
            Some(column) => format!("{column}: {}", self.message),
            None => self.message.clone(),
        }
    }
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
#[derive(Clone, Debug, PartialEq, Serialize)]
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
}
