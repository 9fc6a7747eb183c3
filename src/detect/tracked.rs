//! A finding as it is tracked and stored: a signal that stood, with what ties it to an episode.

use serde::{Deserialize, Serialize};

use super::{AnyEvidence, Signal};
use crate::{
    model::{Claim, Class, Fields, Kind, Severity, Stamp},
    profile::hex,
    sketch,
};

/// Few enough that no value can be guessed back from them, and enough to tell one feed's episodes apart.
const PURGED_KEY_BYTES: usize = 3;

/// What makes an episode the same one in every load and instance.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct EpisodeKey {
    is_purged: bool,
    /// The kind, the column, and the values or the direction. It is compared, and never taken apart.
    identity: String,
    /// How many open changes of the same column this one lies on top of.
    pub layer: usize,
}

impl EpisodeKey {
    /// It sorts before every key.
    pub const LEAST: Self = Self { is_purged: false, identity: String::new(), layer: 0 };

    pub fn of(signal: &Signal, original_name: Option<&str>) -> Self {
        let Fields { from, to, rule, direction, .. } = signal.claim.fields();
        let (from, to) = match signal.claim {
            // The old length and the old name depend on when one looks.
            Claim::TextTruncated { .. } | Claim::ColumnRenamed { .. } => (None, to.as_deref()),
            Claim::ColumnsSwapped => (None, signal.related.first().map(String::as_str)),
            _ => (from.as_deref(), to.as_deref().or(rule)),
        };
        let identity = serde_json::json!([signal.kind(), original_name, from, to, direction]).to_string();
        Self { is_purged: false, identity, layer: 0 }
    }

    pub fn in_layer(self, layer: usize) -> Self {
        Self { layer, ..self }
    }

    pub fn is_purged(&self) -> bool {
        self.is_purged
    }

    /// The key with a short hash in place of its values.
    pub fn purged(&self) -> Self {
        if self.is_purged {
            return self.clone();
        }
        let hash = sketch::hash(self.identity.as_bytes()) ^ self.layer as u64;
        Self { is_purged: true, identity: hex(&hash.to_le_bytes()[..PURGED_KEY_BYTES]), layer: 0 }
    }
}

/// Why a finding is not held against the vendor. It then only logs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Excuse {
    /// Our own event, by its id.
    Event(i64),
    DayOff,
}

impl std::fmt::Display for Excuse {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Event(id) => write!(f, "our own event {id}"),
            Self::DayOff => f.write_str("a day off"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TrackedFinding {
    pub key: EpisodeKey,
    /// The original names of its columns.
    pub original_names: Vec<String>,
    /// Whether it keeps its columns, or its row count, out of the history until it is reviewed.
    pub holds: bool,
    /// The first load of its episode.
    pub opened: Stamp,
    /// The change that it belongs to, where one is recorded.
    pub change: Option<i64>,
    /// Whether this load is the first to show it, or raises its severity.
    pub is_new: bool,
    /// What the feed's contract said of the column.
    pub promise: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub excuse: Option<Excuse>,
    /// Its severity is the one that the feed's settings give it.
    pub signal: Signal,
}

/// Whether a signal says that its load is no guide to the next ones.
fn holds(signal: &Signal) -> bool {
    match signal.class() {
        _ if matches!(signal.evidence, AnyEvidence::Respelling(_)) => false,
        // A link has a history of its own, and says nothing of the column's cells.
        Class::Meaning => !matches!(signal.kind(), Kind::RuleViolated | Kind::LinkBroken),
        Class::Shape => signal.kind() == Kind::TypeChanged,
        Class::Observation | Class::Delivery => signal.severity > Severity::Info,
        Class::Loader => false,
    }
}

impl TrackedFinding {
    /// A signal as the finding of a load that is the first to show it.
    pub fn opening(key: EpisodeKey, original_names: Vec<String>, signal: Signal, opened: Stamp) -> Self {
        let holds = holds(&signal);
        Self { key, original_names, holds, opened, change: None, is_new: true, promise: None, excuse: None, signal }
    }

    pub fn claim(&self) -> &Claim {
        &self.signal.claim
    }

    pub fn kind(&self) -> Kind {
        self.signal.kind()
    }

    pub fn class(&self) -> Class {
        self.signal.class()
    }

    pub fn severity(&self) -> Severity {
        self.signal.severity
    }

    pub fn with_severity(&self, severity: Severity) -> Self {
        Self { signal: Signal { severity, ..self.signal.clone() }, ..self.clone() }
    }

    /// The original name of its first column.
    pub fn original_name(&self) -> Option<&str> {
        self.original_names.first().map(String::as_str)
    }
}
