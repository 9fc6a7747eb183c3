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
