//! What a load did that its contract forbids.

use serde::{Deserialize, Serialize};

use crate::model::{Severity, Stamp};

/// The name of the rule that a contract's latency makes.
pub const LATENCY: &str = "latency";
/// The name of the rule that a contract's frequency makes.
pub const FREQUENCY: &str = "frequency";

fn is_zero(months: &u32) -> bool {
    *months == 0
}

pub struct Breach {
    pub rule: String,
    pub column: Option<String>,
    pub severity: Severity,
    /// How many rows show it; none where that is all of them.
    pub rows: Option<u64>,
    pub failure: Failure,
}

/// The evidence of a breach. It is stored and the contract may change, so it keeps the terms as they stood:
/// `promised` is what each cell was to be, and `must` is the limit on the count.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Failure {
    RowCount {
        rows: u64,
        must: String,
    },
    MissingColumn {
        rows: u64,
        promised: String,
    },
    Rows {
        failing: u64,
        rows: u64,
        promised: String,
        examples: Vec<String>,
        must: Option<String>,
        in_percent: bool,
    },
    Latency {
        age_minutes: i64,
        promised_minutes: i64,
        #[serde(default, skip_serializing_if = "is_zero")]
        promised_months: u32,
    },
    Frequency {
        gap_minutes: i64,
        promised_minutes: i64,
        #[serde(default, skip_serializing_if = "is_zero")]
        promised_months: u32,
        before: Stamp,
    },
}
