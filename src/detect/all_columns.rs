//! All columns of the load at once, for the detectors that look at more than one.

use super::{ColumnPair, LoadPair, Signal, relations::Tried};

pub struct AllColumns<'a> {
    pub load: &'a LoadPair<'a>,
    /// Each against its normal history. There are none where the load has no rows.
    pub columns: &'a [ColumnPair<'a>],
    /// The relations that held between them, tried on this load.
    pub tried: &'a [Tried<'a>],
    /// What stands after the earlier stages.
    pub found: &'a [&'a Signal],
}

impl AllColumns<'_> {
    /// Whether rows can be told by their day. Times that were moved or are spelled another way fall on other days.
    pub fn has_sound_days(&self) -> bool {
        let event_time = self.load.export.event_time.map(|original_name| self.load.renames.current_of(original_name));
        event_time.is_some_and(|name| self.found.iter().all(|found| !found.is_about(name)))
    }
}
