//! Nulls in loads that are too small to prove anything alone, and so are weighed as one.

use super::{Evidence, Nulls, companions};
use crate::{
    detect::{
        ColumnPair, OpenClaim, Signal,
        odds::{chance_of_excess, totals},
    },
    model::{Claim, Direction, Kind, Share},
    sketch::stats::{latest, ratio},
};

/// Small loads are weighed as one, up to this many.
const MOST_POOLED_LOADS: usize = 14;
/// A rate drifts with the seasons, so over several loads it must reach this many times the usual one.
const POOLED_FACTOR: f64 = 2.5;
/// It must also rise by this much.
const LEAST_POOLED_RISE: f64 = 0.05;
/// A rise over several loads is held against at least this many before them.
const FEWEST_LOADS_BEFORE: usize = 7;
/// A load that is due fewer nulls than this under an open change cannot show that the change is over.
const FEWEST_TELLING_NULLS: f64 = 12.0;

/// Whether the loads since the change last showed have too few rows, together, to say that it is over.
pub(super) fn is_too_small_to_tell(open: &OpenClaim<'_>, column: &ColumnPair<'_>) -> bool {
    let Some((changed, since)) = open.changed_and_since(column) else { return false };
    let rows: u64 = since.iter().map(|past| past.column.rows()).chain([column.now.rows()]).sum();
    let share = ratio(changed.missing_as(column.expected), changed.rows());
    open.claim.direction() == Some(Direction::Up) && share * (rows as f64) < FEWEST_TELLING_NULLS
}

/// The latest loads together, where no single one has rows enough to prove a rise.
pub(super) fn detect(column: &ColumnPair<'_>, nulls: &Nulls) -> Option<Signal> {
    // Loads that a person has dismissed are not weighed again.
    let dismissed = column
        .load
        .reference
        .dismissed
        .iter()
        .filter(|old| old.kind() == Kind::NullRate && old.signal.is_about(column.name));
    let is_settled = |stamp| dismissed.clone().any(|old| old.opened >= stamp);
    if latest(&column.past, MOST_POOLED_LOADS).first().is_none_or(|first| is_settled(first.load.stamp)) {
        return None;
    }
    let most = MOST_POOLED_LOADS.min(nulls.history.len().saturating_sub(FEWEST_LOADS_BEFORE));
    let since = |loads: usize| {
        let (before, lately) = nulls.history.split_at(nulls.history.len() - loads);
        let ((earlier_cells, earlier_rows), (all_cells, all_rows)) = (totals(lately), totals(before));
        let (cells, rows, usual) = (earlier_cells + nulls.cells, earlier_rows + nulls.rows, ratio(all_cells, all_rows));
        let least = (POOLED_FACTOR * usual).max(usual + LEAST_POOLED_RISE);
        // One bad day is no rise, so the loads must show it without their worst one too.
        let worst = lately.iter().chain([&(nulls.cells, nulls.rows)]).max_by_key(|load| load.0).copied()?;
        let is_rise = ratio(cells - worst.0, rows - worst.1) >= least && nulls.share >= least;
        let evidence = Evidence::Pooled { cells, rows, loads: loads + 1, usual: Share::new(usual) };
        is_rise.then(|| (chance_of_excess(before, (cells, rows)) * most as f64, evidence))
    };
    let (chance, evidence) = (1..=most).filter_map(since).min_by(|a, b| a.0.total_cmp(&b.0))?;
    // A storm of several days blanks a column together with its companions.
    if !companions(column).is_empty() {
        return None;
    }
    Some(column.signal(Claim::NullRate { direction: Direction::Up }, evidence).on_rows(nulls.cells).by_chance(chance))
}
