//! What a user may say about a feed's columns, in the form that detection needs.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    sync::Arc,
};

use chrono::NaiveDate;
use chrono_tz::Tz;
use serde::{Deserialize, Serialize};

use super::{Kind, Link, Severity};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ColumnType {
    Empty,
    Boolean,
    Integer,
    Number,
    Date,
    Timestamp,
    String,
}

impl ColumnType {
    /// The narrowest type that both fit.
    pub fn join(self, other: Self) -> Self {
        match (self, other) {
            (a, b) if a == b => a,
            (Self::Empty, known) | (known, Self::Empty) => known,
            (a, b) if a.is_numeric() && b.is_numeric() => Self::Number,
            (a, b) if a.is_temporal() && b.is_temporal() => Self::Timestamp,
            _ => Self::String,
        }
    }

    pub fn is_numeric(self) -> bool {
        matches!(self, Self::Integer | Self::Number)
    }

    pub fn is_temporal(self) -> bool {
        matches!(self, Self::Date | Self::Timestamp)
    }
}

impl fmt::Display for ColumnType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["empty", "boolean", "integer", "number", "date", "timestamp", "string"][*self as usize])
    }
}

/// What a column is for, which decides what counts as a change in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Code,
    Entity,
    Key,
    Measure,
    Calendar,
    Time,
    #[serde(alias = "free_text")]
    Text,
    Batch,
    Counter,
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["code", "entity", "key", "measure", "calendar", "time", "text", "batch", "counter"][*self as usize])
    }
}

/// The kind of export: what each file holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    /// One period's rows.
    #[default]
    Incremental,
    /// All rows so far.
    Snapshot,
    /// The last so many days.
    Rolling,
    /// This month or week so far.
    PeriodToDate,
    /// One row for each entity.
    Register,
}

impl Mode {
    /// Whether a file has rows that the one before had too.
    pub fn repeats_rows(self) -> bool {
        self != Self::Incremental
    }

    /// Whether a file has new rows beside the old ones, which hide them.
    pub fn gains_rows(self) -> bool {
        matches!(self, Self::Snapshot | Self::Rolling | Self::PeriodToDate)
    }

    /// Whether a file keeps every row of the one before, at least until its period ends.
    pub fn is_cumulative(self) -> bool {
        matches!(self, Self::Snapshot | Self::PeriodToDate)
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["incremental", "snapshot", "rolling", "period_to_date", "register"][*self as usize])
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SeveritySetting {
    Off,
    Info,
    Warn,
    Stop,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ColumnRules {
    pub role: Option<Role>,
    pub personal: Option<bool>,
    pub severity: BTreeMap<Kind, SeveritySetting>,
}

#[derive(Clone, Debug, Default)]
pub struct FeedRules {
    pub timezone: Tz,
    pub mode: Option<Mode>,
    pub event_time: Option<String>,
    pub key: Vec<String>,
    pub strict_shape: bool,
    pub unread: Vec<String>,
    pub severity: BTreeMap<Kind, SeveritySetting>,
    pub columns: BTreeMap<String, ColumnRules>,
    pub links: Vec<Link>,
    pub days_off: Arc<BTreeSet<NaiveDate>>,
}

impl FeedRules {
    /// The severity that these rules give a finding, whose detector proposes `proposed`; none where it is switched off.
    /// `names` are its column's name in the load and in the baseline, since the settings may go by either.
    pub fn severity_of(&self, kind: Kind, proposed: Severity, names: &[&str]) -> Option<Severity> {
        let of_column = names.iter().find_map(|&name| self.columns.get(name)?.severity.get(&kind));
        let is_unread = || self.unread.iter().any(|unread| names.contains(&unread.as_str()));
        match (of_column.or_else(|| self.setting_of(kind)), kind) {
            (Some(SeveritySetting::Off), _) => None,
            (Some(SeveritySetting::Info), _) => Some(Severity::Info),
            (Some(SeveritySetting::Warn), _) => Some(Severity::Warn),
            (Some(SeveritySetting::Stop), _) => Some(Severity::Stop),
            (None, Kind::ColumnAdded | Kind::ColumnsReordered) if self.strict_shape => Some(Severity::Stop),
            (None, Kind::ColumnDropped) if is_unread() => Some(Severity::Info),
            (None, _) => Some(proposed),
        }
    }

    /// Whether a kind of finding is switched off for the whole feed.
    pub fn is_off(&self, kind: Kind) -> bool {
        self.setting_of(kind) == Some(&SeveritySetting::Off)
    }

    fn setting_of(&self, kind: Kind) -> Option<&SeveritySetting> {
        self.severity.get(&kind).or_else(|| self.severity.get(&kind.displaces()?))
    }
}
