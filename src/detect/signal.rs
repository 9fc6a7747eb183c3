//! A signal is what a detector proposes: a claim, the rows that it is about, and the evidence for it.
//! It holds no text for people. `describe.rs` words it, each time that it is shown.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{AnyEvidence, Describe, recorded};
use crate::model::{Claim, Class, Direction, EvidenceKind, Kind, Severity, Stamp, wording::value};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Signal {
    pub claim: Claim,
    pub severity: Severity,
    /// None where it concerns the whole load.
    pub column: Option<String>,
    /// Other columns that the same cause touches.
    pub related: Vec<String>,
    pub scope: Scope,
    /// How many rows show it; none where that is all of them.
    pub rows: Option<u64>,
    pub evidence: AnyEvidence,
    /// What judging added, in the order in which it did.
    pub notes: Vec<Note>,
    /// The chance that an ordinary load shows as much. The judge takes it out when it spends the budget.
    #[serde(skip)]
    pub chance: Option<f64>,
}

/// The rows that a claim is about. By default these are all the rows of the load.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Scope {
    /// Only the rows that the file before did not have.
    pub is_new_rows: bool,
    pub segment: Option<Segment>,
}

/// The rows that have one value in one column, or one of a few.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Segment {
    pub column: String,
    pub value: String,
    /// Further values whose rows show the same. The evidence is that of `value` alone.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub others: Vec<String>,
}

impl Segment {
    pub fn new(column: &str, value: &str) -> Self {
        Self { column: column.to_owned(), value: value.to_owned(), others: Vec::new() }
    }

    pub fn values(&self) -> impl Iterator<Item = &String> {
        [&self.value].into_iter().chain(&self.others)
    }
}

impl fmt::Display for Segment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} = {}", self.column, value(&self.value))?;
        self.others.iter().try_for_each(|other| write!(f, " or {}", value(other)))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Note {
    /// These columns showed the same thing when the evidence was taken.
    Likewise(Vec<String>),
    /// The evidence is that of this earlier load, whose episode goes on.
    FirstSeen(Stamp),
}

impl Signal {
    pub fn of_load(claim: Claim, evidence: impl Into<AnyEvidence>) -> Self {
        Self {
            severity: claim.kind().default_severity(),
            claim,
            column: None,
            related: Vec::new(),
            scope: Scope::default(),
            rows: None,
            evidence: evidence.into(),
            notes: Vec::new(),
            chance: None,
        }
    }

    pub fn of_column(column: &str, claim: Claim, evidence: impl Into<AnyEvidence>) -> Self {
        Self { column: Some(column.to_owned()), ..Self::of_load(claim, evidence) }
    }

    pub fn on_rows(self, rows: u64) -> Self {
        Self { rows: Some(rows), ..self }
    }

    pub fn within(mut self, segment: Segment) -> Self {
        self.scope.segment = Some(segment);
        self
    }

    pub fn by_chance(self, chance: f64) -> Self {
        Self { chance: Some(chance), ..self }
    }

    /// Keeps it from stopping where `condition` holds, however strong its evidence.
    pub fn only_warning_if(self, condition: bool) -> Self {
        if condition { Self { severity: self.severity.min(Severity::Warn), ..self } } else { self }
    }

    pub fn evidence_kind(&self) -> EvidenceKind {
        use Kind::{Late, MalformedRows, RelationBroken, Resent, RuleViolated, Unreadable};
        let is_exact = matches!(self.class(), Class::Shape | Class::Loader)
            || matches!(self.kind(), Late | MalformedRows | RelationBroken | Resent | RuleViolated | Unreadable)
            || self.evidence.is_exact();
        if is_exact { EvidenceKind::Exact } else { EvidenceKind::Statistical }
    }

    pub fn is_statistical(&self) -> bool {
        self.evidence_kind() == EvidenceKind::Statistical
    }

    /// Raises the severity where `condition` holds.
    pub fn raised_if(self, condition: bool, severity: Severity) -> Self {
        if condition { Self { severity, ..self } } else { self }
    }

    pub fn kind(&self) -> Kind {
        self.claim.kind()
    }

    pub fn class(&self) -> Class {
        self.kind().class()
    }

    /// Whether it is of this kind, and goes this way.
    pub fn goes(&self, kind: Kind, direction: Direction) -> bool {
        self.kind() == kind && self.claim.direction() == Some(direction)
    }

    /// Whether it only says that little or nothing happened. A file that shrank, or has old rows stamped anew, says more.
    pub fn is_of_quiet_day(&self) -> bool {
        (self.goes(Kind::Volume, Direction::Down) && self.is_statistical())
            || matches!(self.evidence, AnyEvidence::NothingNew(_) | AnyEvidence::Frozen(_))
    }

    pub fn columns(&self) -> impl Iterator<Item = &str> {
        self.column.iter().chain(&self.related).map(String::as_str)
    }

    pub fn is_about(&self, column: &str) -> bool {
        self.columns().any(|name| name == column)
    }

    /// Whether both say the same. Evidence that was not kept cannot differ from any other.
    pub fn agrees_with(&self, other: &Self) -> bool {
        let is_lost =
            |signal: &Self| matches!(signal.evidence, AnyEvidence::Recorded(recorded::Evidence::Sentence { .. }));
        self == other
            || ((is_lost(self) || is_lost(other)) && *self == Self { evidence: self.evidence.clone(), ..other.clone() })
    }

    /// Whether its claim is taken from one of the columns. A missing period is about the load, and has a column's days.
    pub fn is_about_any(&self, columns: &[String]) -> bool {
        let with_days = if self.kind() == Kind::PeriodMissing { self.evidence.quoted_columns() } else { Vec::new() };
        columns.iter().any(|column| self.is_about(column) || with_days.contains(&column.as_str()))
    }

    /// Leaves only the claim.
    pub fn purge_details(&mut self) {
        (self.scope, self.evidence, self.notes) = (Scope::default(), recorded::Evidence::Purged.into(), Vec::new());
    }

    /// Whether it repeats what an earlier load gave, since this one is only like that.
    pub fn is_carried_on(&self) -> bool {
        self.notes.iter().any(|note| matches!(note, Note::FirstSeen(_)))
    }

    pub fn is_purged(&self) -> bool {
        matches!(self.evidence, AnyEvidence::Recorded(recorded::Evidence::Purged))
    }

    /// Takes out what it holds of the values of the columns `personal`.
    pub fn purge(&mut self, personal: &[String]) {
        // A link's evidence is counts of hashes.
        let is_about = self.is_about_any(personal) && self.kind() != Kind::LinkBroken;
        let segment = self.scope.segment.as_ref().map(|segment| segment.column.as_str());
        let mut quoted = self.evidence.quoted_columns().into_iter().chain(segment);
        if is_about || quoted.any(|column| personal.iter().any(|name| name == column)) {
            self.purge_details();
        }
        if is_about {
            self.claim.purge();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Deserialize)]
    struct Stored {
        signal: Signal,
        message: String,
    }

    /// The fixtures have a line for each sort of evidence that a store format brought, with the message that it gave.
    #[test]
    fn every_sort_of_stored_evidence_is_still_read() {
        let fixtures = [
            include_str!("../../tests/fixtures/format-2/signals.jsonl"),
            include_str!("../../tests/fixtures/format-4/signals.jsonl"),
            include_str!("../../tests/fixtures/format-5/signals.jsonl"),
        ];
        assert!(fixtures.iter().all(|lines| !lines.is_empty()));
        for line in fixtures.into_iter().flat_map(str::lines) {
            let stored: Stored = serde_json::from_str(line).unwrap_or_else(|error| panic!("{error}: {line}"));
            let message = stored.message.replace("shop fixes region", "each shop has one region");
            assert_eq!(stored.signal.sentence().to_string(), message);
        }
    }
}
