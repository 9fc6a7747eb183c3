//! The last step: a finding is put into words, and into the form of the JSON output.

use super::{Describe, Note, Signal, TrackedFinding};
use crate::model::{Fields, Finding, Sentence, Skipped, Stamp, wording::list};

/// A message names this many of the columns that show the same thing, to stay on one line.
const RELATED_SHOWN: usize = 4;

impl Signal {
    /// The claim and its evidence in the detector's words, without the scope and the notes.
    pub fn bare_sentence(&self) -> Sentence {
        self.evidence.word(self)
    }

    pub fn sentence(&self) -> Sentence {
        let lead = if self.scope.is_new_rows { "on the new rows, " } else { "" };
        let segment = self.scope.segment.as_ref().map(|segment| format!("only where {segment}"));
        self.notes.iter().fold(self.bare_sentence().led_by(lead).and_any(segment), |sentence, note| match note {
            Note::Likewise(columns) => sentence.and(format!("likewise {}", list(columns, RELATED_SHOWN))),
            Note::FirstSeen(stamp) => sentence.aside(format!("as first seen on {stamp}")),
        })
    }

    /// The note for a signal that is no finding of its own, since it belongs to the change that began on `day`.
    pub fn as_part_of_change(&self, day: Stamp) -> Skipped {
        let headline = self.sentence().into_headline();
        Skipped::new(self.column.as_deref(), format!("{headline}, as part of the change of {day}"))
    }
}

impl TrackedFinding {
    pub fn describe(&self) -> Finding {
        let signal = &self.signal;
        let Fields { from, to, factor, offset, hours, rule, direction, .. } = signal.claim.fields();
        Finding {
            kind: signal.kind(),
            severity: signal.severity,
            evidence: signal.evidence_kind(),
            new: self.is_new,
            change: self.change,
            column: signal.column.clone(),
            related: signal.related.clone(),
            from: from.map(String::from),
            to: to.map(String::from),
            factor,
            offset,
            hours,
            rule: rule.map(str::to_owned),
            segment: signal.scope.segment.as_ref().map(ToString::to_string),
            promise: self.promise.clone(),
            direction,
            rows: signal.rows,
            message: signal.sentence().and_any(self.excuse.map(|excuse| format!("excused by {excuse}"))).to_string(),
        }
    }
}
