//! The claim of an open episode, with what a detector needs to say whether it still holds.

use std::borrow::Cow;

use super::{
    AnyEvidence, ColumnPair, PastLoad, Support, TrackedFinding, detectors::COLUMN, likeness::distance, pair::PastColumn,
};
use crate::{
    model::{Claim, Kind},
    profile::{Column, Profile},
    sketch::stats::{latest, median},
};

/// Two weeks of daily loads say what is normal, with every weekday in them twice.
const NORMAL_LOADS: usize = 14;
/// A change goes on while this much of it is left. It is under a half, so that a doubtful day does not end it.
const LEAST_PART_LEFT: f64 = 0.4;
/// A column is still changed while it is less than this share as far from the change as from normal.
const NEARER_SHARE: f64 = 0.5;

pub struct OpenClaim<'a> {
    pub claim: &'a Claim,
    pub evidence: &'a AnyEvidence,
    /// The column in the latest load that showed the change, and that load.
    changed: Option<(Cow<'a, Column>, &'a PastLoad)>,
}

impl OpenClaim<'_> {
    /// The column with the change and without it, where the history has both.
    pub fn changed_and_normal<'a>(&'a self, column: &'a ColumnPair<'_>) -> Option<(&'a Column, &'a Column)> {
        Some((&self.changed.as_ref()?.0, &column.past.last()?.column))
    }

    /// The column when it last showed the change, and in the loads since.
    pub fn changed_and_since<'a, 'b>(
        &'a self,
        column: &'a ColumnPair<'b>,
    ) -> Option<(&'a Column, &'a [PastColumn<'b>])> {
        let (changed, load) = self.changed.as_ref()?;
        let last_before = column.past.iter().rposition(|past| past.load.approved || past.load.stamp < load.stamp);
        Some((changed, &column.past[last_before.map_or(0, |at| at + 1)..]))
    }

    /// Whether the column as a whole is much more like it was under the change than like normal.
    pub fn by_likeness(&self, column: &ColumnPair<'_>) -> Support {
        self.by_distance(column, distance)
    }

    /// The same, by one aspect of the column.
    pub fn by_distance(&self, column: &ColumnPair<'_>, distance: impl Fn(&Column, &Column) -> f64) -> Support {
        let is_nearer =
            |(changed, normal)| distance(&column.now, changed) < NEARER_SHARE * distance(&column.now, normal);
        self.changed_and_normal(column).map(is_nearer).into()
    }

    /// Whether `measure` is still well on the way from its normal value to the one it had under the change.
    pub fn by_measure(&self, column: &ColumnPair<'_>, measure: impl Fn(&Column, &Profile) -> f64) -> Support {
        let Some((changed, load)) = &self.changed else { return Support::CannotTell };
        let normal = latest(&column.past, NORMAL_LOADS).iter().map(|past| measure(&past.column, &past.load.profile));
        let normal = median(&normal.collect::<Vec<_>>());
        let (now, then) = (measure(&column.now, column.load.now) - normal, measure(changed, &load.profile) - normal);
        (now * then > 0.0 && now.abs() > LEAST_PART_LEFT * then.abs()).into()
    }
}

/// Asks the detectors whether the column still shows an open finding.
pub fn still_holds(column: &ColumnPair<'_>, open: &TrackedFinding) -> Support {
    // A column with nothing but nulls can only speak for its nulls.
    if column.filled() == 0 && open.kind() != Kind::NullRate {
        return Support::CannotTell;
    }
    // A purge leaves counts, types and patterns. A change that needs values to be seen waits for its review.
    let shows_without_values =
        matches!(open.kind(), Kind::NullRate | Kind::TypeChanged | Kind::Unparseable | Kind::FormatChanged);
    if !shows_without_values && (open.key.is_purged() || (open.signal.is_purged() && column.now.withheld.is_some())) {
        return Support::CannotTell;
    }
    let is_held = |load: &&PastLoad| load.held.get(column.original_name).is_some_and(|keys| keys.contains(&open.key));
    let held = column.load.reference.past.iter().rfind(is_held);
    let changed = held.and_then(|load| Some((column.cells_of(load)?, load)));
    let open = OpenClaim { claim: open.claim(), evidence: &open.signal.evidence, changed };
    COLUMN.iter().map(|detector| detector.still_holds(&open, column)).max().unwrap_or(Support::No)
}
