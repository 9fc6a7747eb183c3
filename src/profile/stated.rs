//! What a load says of itself: the counts, sums and checksums in its titles, its trailer and its manifest.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Exact, packing::pack};
use crate::sketch;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Place {
    /// In a title or a header record.
    Above,
    /// In a totals row or a trailer.
    Below,
    /// Beside the records of a JSON or XML document.
    Envelope,
    Manifest,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Above => "header",
            Self::Below => "trailer",
            Self::Envelope => "document",
            Self::Manifest => "manifest",
        })
    }
}

/// A number that may be a count or a sum. Approval finds out which are.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Figure {
    pub place: Place,
    /// A hash of its label and its position, which are the same in every load. The label itself may be personal.
    pub slot: u32,
    /// It is added up over the load's files.
    pub value: Exact,
    /// Where they all state the same, that may be the whole load's, as on the pages of an API.
    pub in_every_file: Option<Exact>,
    /// Its label says that it is a count or a sum.
    pub is_named: bool,
    /// It is one end of a long run of digits, in which fields of fixed width may touch.
    pub is_fragment: bool,
}

/// The manifest's checksums, held against the load's files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Checksums {
    /// It has nothing that could be a checksum.
    Absent,
    Agree,
    Differ,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Stated {
    pub figures: Vec<Figure>,
    /// The lines that are no rows, which a trailer's count may include.
    pub other_lines: u64,
    /// Every file ends in a trailer record or an end mark.
    pub has_trailer: bool,
    /// The files beyond the first that the figures were added up over.
    pub more_files: u64,
    pub has_manifest: bool,
    /// These two are known where there is a manifest, and the load came as its own files.
    pub bytes: Option<u64>,
    pub checksums: Option<Checksums>,
}

impl Stated {
    pub fn files(&self) -> u64 {
        self.more_files.saturating_add(1)
    }

    /// Takes over what the manifest said, where the files were read again without it.
    pub fn keep_manifest_of(&mut self, first: &Self) {
        if first.has_manifest && !self.has_manifest {
            self.figures.extend(first.figures.iter().filter(|figure| figure.place == Place::Manifest));
            (self.has_manifest, self.bytes, self.checksums) = (true, first.bytes, first.checksums);
        }
    }

    /// Tells apart two deliveries of the same rows that say other things of them. None where nothing is said.
    pub fn digest(&self) -> Option<u64> {
        let is_total = |figure: &&Figure| figure.place != Place::Above || figure.is_named;
        let values: Vec<(u32, Exact)> =
            self.figures.iter().filter(is_total).map(|figure| (figure.slot, figure.value)).collect();
        let says_something = !values.is_empty() || self.has_trailer || self.has_manifest;
        says_something.then(|| sketch::hash(&pack(&(values, self.has_trailer, self.bytes, self.checksums))))
    }

    /// Adds what another part of the load says of its own rows.
    pub fn join(&mut self, part: &Self) {
        let files = self.files();
        for figure in &part.figures {
            match self.figures.iter_mut().find(|known| (known.place, known.slot) == (figure.place, figure.slot)) {
                Some(known) => {
                    let each = |figure: &Figure, files: u64| {
                        if files == 1 { Some(figure.value) } else { figure.in_every_file }
                    };
                    known.in_every_file = each(known, files).filter(|&value| Some(value) == each(figure, part.files()));
                    known.value = known.value.checked_add(figure.value).unwrap_or_default();
                }
                None => self.figures.push(*figure),
            }
        }
        self.other_lines = self.other_lines.saturating_add(part.other_lines);
        self.has_trailer &= part.has_trailer;
        self.more_files = self.more_files.saturating_add(part.more_files).saturating_add(1);
    }
}
