//! Nulls that have risen in one segment, such as one channel, while those of the other rows have not.

use super::{Evidence, LEAST_RISE, Nulls, companions};
use crate::{
    detect::{
        ColumnPair, Segment, Signal,
        odds::{chance_of_excess, dispersion, totals},
        segment::{self, Split},
    },
    model::{Claim, Direction, Share},
    profile::is_missing,
    sketch::stats::{binomial_tail, ratio},
};

/// The rows outside a segment are as usual unless their nulls are less likely than this.
const UNUSUAL_OUTSIDE_CHANCE: f64 = 1e-3;
/// Days differ, so the rows outside a segment may have this many times their usual share of nulls.
const OUTSIDE_SLACK: f64 = 1.5;
/// A segment's nulls count by themselves where its share of them has risen by this much.
const LEAST_SEGMENT_RISE: f64 = 0.5;
/// Segments are searched once the load's nulls are less likely than this by sampling alone.
const SEARCH_CHANCE: f64 = 0.05;

/// A segment whose nulls have risen while those of the other rows have not.
struct Confined {
    segment: Segment,
    now: (u64, u64),
    usual: f64,
    chance: f64,
}

fn confined(column: &ColumnPair<'_>, nulls: &Nulls) -> Option<Confined> {
    let is_null = |text: &str| is_missing(text, column.expected);
    let splits = segment::splits(column, &column.load.table().sampled(column.original_name)?.map(is_null))?;
    let tried: usize = segment::dividers(column).iter().map(|(_, cells)| cells.texts.len() - 1).sum();
    // Where nulls come in bursts, as with one large booking, a burst is one observation.
    let burst = dispersion(&nulls.history);
    let in_bursts =
        |(cells, rows): (u64, u64)| ((cells as f64 / burst).round() as u64, (rows as f64 / burst).ceil() as u64);
    let weighed = |Split { segment, inside, outside }: Split| {
        let earlier = segment::earlier_splits(column, &segment, is_null);
        let [within, without] = [0, 1]
            .map(|side| earlier.iter().map(|load| load[side].counts()).filter(|load| load.1 > 0).collect::<Vec<_>>());
        let ((nulls, rows), (outside_nulls, outside_rows)) = (totals(&within), totals(&without));
        let allowed = OUTSIDE_SLACK * ratio(outside_nulls + 1, outside_rows);
        let is_usual_outside =
            binomial_tail(outside.hits as u64, outside.rows as u64, allowed) > UNUSUAL_OUTSIDE_CHANCE;
        let chance =
            chance_of_excess(&within.iter().copied().map(in_bursts).collect::<Vec<_>>(), in_bursts(inside.counts()))
                * tried as f64;
        is_usual_outside.then_some(Confined { segment, now: inside.counts(), usual: ratio(nulls, rows), chance })
    };
    splits
        .into_iter()
        .filter_map(weighed)
        .filter(|found| ratio(found.now.0, found.now.1) > OUTSIDE_SLACK * found.usual)
        .min_by(|a, b| a.chance.total_cmp(&b.chance))
}

/// A small segment that has gone null hardly moves the whole column.
pub(super) fn detect(column: &ColumnPair<'_>, nulls: &Nulls) -> Option<Signal> {
    if nulls.share < nulls.usual + LEAST_RISE || binomial_tail(nulls.cells, nulls.rows, nulls.usual) > SEARCH_CHANCE {
        return None;
    }
    // A real event, such as a storm at one airport, blanks a column together with its companions.
    let Confined { segment, now: (cells, rows), usual, chance } =
        confined(column, nulls).filter(|_| companions(column).is_empty())?;
    let evidence = Evidence::InSegment { cells, rows, usual: Share::new(usual) };
    let signal = column.signal(Claim::NullRate { direction: Direction::Up }, evidence).within(segment);
    (ratio(cells, rows) >= usual + LEAST_SEGMENT_RISE).then(|| signal.on_rows(nulls.cells).by_chance(chance))
}

/// The segment that has all of a rise which the whole column shows.
pub(super) fn segment(column: &ColumnPair<'_>, nulls: &Nulls) -> Option<Segment> {
    confined(column, nulls).map(|found| found.segment)
}
