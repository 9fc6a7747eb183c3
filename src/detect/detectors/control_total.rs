//! Catches a load whose rows disagree with its own count, sum or checksum, or that has lost its trailer.
//! Misfires where the vendor gives a total another meaning, until that is accepted.

use serde::{Deserialize, Serialize};

use crate::{
    detect::{AllColumns, AnyEvidence, Case, Describe, Detector, LoadPair, Proposal, Signal, TrackedFinding},
    model::{
        Claim, Direction, Kind, Sentence, Skipped,
        wording::{list, value},
    },
    profile::{Checksums, Exact, Place, READER},
    reference::{Agreement, Cells, Compared, Controls, Quantity, Table},
};

/// One dismissal may be of one bad file. After this many in a row, the figure is no control total.
const DISMISSALS_TO_GIVE_UP: usize = 2;
/// SQL*Plus, for one, prints no count under fewer rows than this.
const FEWEST_ROWS_TOTALLED: u64 = 6;
/// A message gives this many of the totals that differ.
const TOTALS_SHOWN: usize = 3;

pub struct ControlTotal;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Fault {
    /// There is no trailer, or the trailer or the manifest no longer states a total.
    Missing {
        place: Place,
    },
    Rows {
        place: Place,
        compared: Compared,
    },
    Bytes {
        compared: Compared,
    },
    Sum {
        place: Place,
        column: String,
        cells: Cells,
        compared: Compared,
    },
    Checksum,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    faults: Vec<Fault>,
}

/// What a load does to each control, in the same order for every load.
fn faults(controls: &Controls, load: Table<'_>) -> Vec<Option<Fault>> {
    let stated = &load.profile.source.stated;
    let trailer = (controls.has_trailer && !stated.has_trailer).then_some(Fault::Missing { place: Place::Below });
    let totals = controls.totals.iter().map(|total| {
        let place = total.place;
        match total.agreement(load) {
            Agreement::Agrees | Agreement::CannotTell => None,
            // A title that loses its count cuts nothing off, and a short report may need no totals.
            Agreement::Missing
                if matches!(place, Place::Above | Place::Envelope) || load.profile.rows < FEWEST_ROWS_TOTALLED =>
            {
                None
            }
            Agreement::Missing => Some(Fault::Missing { place }),
            Agreement::Differs(Quantity::Rows { .. } | Quantity::Lines, compared) => {
                Some(Fault::Rows { place, compared })
            }
            Agreement::Differs(Quantity::Bytes, compared) => Some(Fault::Bytes { compared }),
            Agreement::Differs(Quantity::Sum { column, cells, .. }, compared) => {
                Some(Fault::Sum { place, column: load.renames.current_of(column).to_owned(), cells: *cells, compared })
            }
        }
    });
    let checksum = match stated.checksums.filter(|_| controls.has_checksums) {
        Some(Checksums::Differ) => Some(Fault::Checksum),
        Some(Checksums::Absent) => Some(Fault::Missing { place: Place::Manifest }),
        Some(Checksums::Agree) | None => None,
    };
    [trailer].into_iter().chain(totals).chain([checksum]).collect()
}

/// Whether the control at `at` has failed in every load since a person said that this is how things are.
/// It counts again from the first load that meets it.
fn is_given_up(load: &LoadPair<'_>, at: usize) -> bool {
    let reference = load.reference;
    let has_failed_since = |settled: &&&TrackedFinding| {
        let mut since = reference.past.iter().chain(&reference.previous).filter(|past| past.stamp >= settled.opened);
        settled.kind() == Kind::ControlTotal
            && since.all(|past| faults(&reference.learned.controls, past.table())[at].is_some())
    };
    reference.accepted.iter().any(|accepted| has_failed_since(&accepted))
        || reference.dismissed.iter().filter(has_failed_since).count() >= DISMISSALS_TO_GIVE_UP
}

impl Detector<AllColumns<'_>> for ControlTotal {
    fn propose(&self, all: &AllColumns<'_>) -> Proposal {
        let (load, controls) = (all.load, &all.load.reference.learned.controls);
        if controls.is_empty() || load.now.source.reader != READER {
            return Proposal::default();
        }
        let found = faults(controls, Table { profile: load.now, renames: load.renames }).into_iter().enumerate();
        let mut faults = Vec::new();
        for fault in found.filter_map(|(at, fault)| fault.filter(|_| !is_given_up(load, at))) {
            faults.extend((!faults.contains(&fault)).then_some(fault));
        }
        faults.sort_by_key(|fault| (!matches!(fault, Fault::Missing { .. }), !matches!(fault, Fault::Rows { .. })));
        let mut proposal =
            Proposal::of((!faults.is_empty()).then(|| Signal::of_load(Claim::ControlTotal, Evidence { faults })));
        let needs_manifest =
            controls.has_checksums || controls.totals.iter().any(|total| total.place == Place::Manifest);
        if needs_manifest && !load.now.source.stated.has_manifest {
            proposal.skipped.push(Skipped::new(None, "the load came without its manifest, so that was not checked"));
        }
        proposal
    }

    /// A file that is cut off has too few rows, by chance a round number of them, and may end in half of one.
    fn explains(&self, cause: &Signal, other: &Signal, case: &Case<'_, AllColumns<'_>>) -> bool {
        let AnyEvidence::ControlTotal(Evidence { faults }) = &cause.evidence else { return false };
        // A trailer that stays away must not hide every short load.
        let is_open = case.subject.load.reference.open.iter().any(|open| open.kind() == Kind::ControlTotal);
        let is_cut = faults.iter().any(|fault| match fault {
            Fault::Rows { compared, .. } | Fault::Bytes { compared } => compared.found < compared.stated,
            Fault::Missing { place } => *place == Place::Below && !is_open,
            Fault::Sum { .. } | Fault::Checksum => false,
        });
        is_cut
            && (other.goes(Kind::Volume, Direction::Down)
                || other.kind() == Kind::RowCap
                || (other.kind() == Kind::MalformedRows && other.rows == Some(1)))
    }
}

fn word(fault: &Fault) -> String {
    match fault {
        Fault::Missing { place: Place::Manifest } => {
            "the manifest lacks a total or checksum that it always had".to_owned()
        }
        Fault::Missing { .. } => "the trailer, or a total in it, is missing".to_owned(),
        Fault::Rows { place, compared: Compared { stated, found } } => {
            let noun = if *stated == Exact::from(1) { "row" } else { "rows" };
            format!("the {place} says {stated} {noun} where there are {found}")
        }
        Fault::Bytes { compared: Compared { stated, found } } => {
            format!("the manifest says {stated} bytes where there are {found}")
        }
        Fault::Sum { place, column, cells, compared: Compared { stated, found } } => {
            let rows = match cells {
                Cells::Net => "the rows",
                Cells::Gross => "the rows, without their signs,",
                Cells::Positive => "the positive rows",
                Cells::Negative => "the negative rows",
            };
            format!("the {place} gives {} a sum of {stated} where {rows} add up to {found}", value(column))
        }
        Fault::Checksum => "the manifest's checksum is not that of the file".to_owned(),
    }
}

impl Describe for Evidence {
    fn word(&self, _: &Signal) -> Sentence {
        let mut faults = self.faults.iter().map(word);
        let sentence = Sentence::new(faults.next().unwrap_or_default());
        match list(faults, TOTALS_SHOWN) {
            others if others.is_empty() => sentence,
            others => sentence.because(format!("also, {others}")),
        }
    }

    fn is_exact(&self) -> bool {
        true
    }

    fn quoted_columns(&self) -> Vec<&str> {
        let summed = self.faults.iter().filter_map(|fault| match fault {
            Fault::Sum { column, .. } => Some(column.as_str()),
            _ => None,
        });
        summed.collect()
    }
}

#[cfg(test)]
mod tests;
