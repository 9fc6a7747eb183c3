//! What a detector is. Each one is a file in `detectors`, and a line in the registry there.

use super::{EpisodeKey, OpenClaim, Signal};
use crate::model::{Kind, Sentence, Skipped};

/// Looks for one fault. Its `Subject` is a `LoadPair`, a `ColumnPair` or `AllColumns`, by its stage.
pub trait Detector<Subject>: Sync {
    /// Says what it sees, with no regard to the other detectors.
    fn propose(&self, subject: &Subject) -> Proposal;

    /// Whether the fault that `cause`, one of its own signals, claims would also make `other` fire.
    /// The judge then drops `other`.
    fn explains(&self, _cause: &Signal, _other: &Signal, _case: &Case<'_, Subject>) -> bool {
        false
    }

    /// Whether `symptom`, one of its own signals, is not worth saying once `earlier` is said.
    /// The judge then drops it.
    fn is_symptom_of(&self, _symptom: &Signal, _earlier: &Signal, _subject: &Subject) -> bool {
        false
    }

    /// Whether anything that it proposes could stand beside `sweeping`, the first fault that touches every cell.
    /// A detector whose search is costly says no, and is then not asked.
    fn could_stand_beside(&self, _sweeping: &Signal) -> bool {
        true
    }

    /// Whether a column still shows an open claim. The bar is lower than for proposing it, so that a change
    /// is said once. The answer for another detector's claim is `No`.
    ///
    /// This and the methods below are only asked of the detectors of one column.
    fn still_holds(&self, _open: &OpenClaim<'_>, _column: &Subject) -> Support {
        Support::No
    }

    /// The kind of its signals, if one cause may show as that in several columns.
    fn folds(&self) -> Option<Kind> {
        None
    }

    /// Whether two signals of the kind that it folds, in two columns, have one cause and so make one finding.
    fn has_same_cause(&self, _first: (&Signal, &Subject), _second: (&Signal, &Subject)) -> bool {
        false
    }

    /// Whether a column with nothing but nulls is of no use to it.
    fn needs_values(&self) -> bool {
        true
    }
}

/// What a detector's evidence can do. Evidence is stored, so a field that is added later has to be an `Option`.
pub trait Describe {
    /// Puts the claim and its evidence into words. `describe.rs` adds the scope and the notes.
    fn word(&self, signal: &Signal) -> Sentence;

    /// Whether it is a header, a digest, a witness or a rule, and so may stop a load with no chance given.
    fn is_exact(&self) -> bool {
        false
    }

    /// The columns whose values it holds, besides the signal's own. A purge of one of them takes it out.
    fn quoted_columns(&self) -> Vec<&str> {
        Vec::new()
    }
}

#[derive(Debug, Default)]
pub struct Proposal {
    pub signals: Vec<Signal>,
    /// What it could not judge.
    pub skipped: Vec<Skipped>,
    /// The open episodes that this load cannot speak for.
    pub undecided: Vec<EpisodeKey>,
    /// The fault touches every cell, so what later detectors could not judge is not worth a note.
    /// In the file's stage it also means that the columns are not judged.
    pub is_sweeping: bool,
}

impl Proposal {
    pub fn of(signals: impl IntoIterator<Item = Signal>) -> Self {
        Self { signals: signals.into_iter().collect(), ..Self::default() }
    }

    /// A fault that touches every cell, if there is one.
    pub fn sweeping(signal: Option<Signal>) -> Self {
        Self { is_sweeping: signal.is_some(), ..Self::of(signal) }
    }
}

/// What a detector may look at when it says what its signal explains.
pub struct Case<'a, Subject> {
    pub subject: &'a Subject,
    /// All that the detectors of this stage proposed, whether it stands or not.
    pub proposed: &'a [Signal],
}

/// Whether a load bears a claim out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Support {
    No,
    CannotTell,
    Yes,
}

impl From<bool> for Support {
    fn from(holds: bool) -> Self {
        if holds { Self::Yes } else { Self::No }
    }
}

impl From<Option<bool>> for Support {
    fn from(holds: Option<bool>) -> Self {
        holds.map_or(Self::CannotTell, Self::from)
    }
}
