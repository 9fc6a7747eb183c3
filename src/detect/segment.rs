//! Finding the segment to which a change is confined. The only detector that uses polars.

use polars::prelude::{ChunkCompareEq, Column, DataFrame, GroupsIndicator, PolarsResult};

use super::{ColumnPair, Segment, Signal};
use crate::{
    model::Role,
    reference::Fraction,
    sketch::stats::{binomial_tail, share},
};

/// A handful of rows may share a value by luck, so no segment is sought for fewer than this.
const LEAST_AFFECTED_ROWS: usize = 5;
/// More than this share of the sample is as good as the whole load, whether as a change or as a segment.
const NEARLY_ALL_ROWS: Fraction = Fraction(9, 10);
/// A sample's texts include the empty one, so this many give the two values that it takes to divide the rows.
const LEAST_SEGMENTS: usize = 3;
/// A column with more values than this names single things, and not parts of the feed.
const MOST_SEGMENTS: usize = 50;
/// A few rows elsewhere may look affected by themselves, so a segment need only hold this share of the affected ones.
const CONFINED_ROWS: Fraction = Fraction(97, 100);
/// Every value of every column is tried, so a segment must be this unlikely to hold the affected rows by accident.
const ACCIDENT_CHANCE: f64 = 1e-4;

/// For each value of one column, its first row, its number of rows, and how many of those are affected.
fn groups(frame: &DataFrame, column: &str) -> PolarsResult<Vec<(usize, usize, usize)>> {
    let affected = frame.column("affected")?.u32()?.equal(1);
    let grouped = frame.group_by_stable([column])?;
    let count = |group: GroupsIndicator<'_>| match group {
        GroupsIndicator::Idx((first, rows)) => {
            (first as usize, rows.iter().map(|&row| row as usize).collect::<Vec<_>>())
        }
        GroupsIndicator::Slice([first, length]) => {
            (first as usize, (first as usize..(first + length) as usize).collect())
        }
    };
    let flags: Vec<bool> = affected.iter().map(|flag| flag == Some(true)).collect();
    let groups = grouped.get_groups().iter().map(count);
    Ok(groups.map(|(first, rows)| (first, rows.len(), rows.iter().filter(|&&row| flags[row]).count())).collect())
}

/// Names a segment, such as `channel = mobile`, that holds nearly all `affected` rows of the sample
/// and leaves out many other rows. Also gives the share of that segment's rows that is affected.
pub fn confining(column: &ColumnPair<'_>, affected: &[bool]) -> Option<(Segment, f64)> {
    let (load, hits) = (column.load, affected.iter().filter(|&&is_affected| is_affected).count());
    if hits < LEAST_AFFECTED_ROWS || NEARLY_ALL_ROWS.is_exceeded(hits, affected.len()) {
        return None;
    }
    let candidates: Vec<_> = (load.reference.learned.columns.iter())
        .filter(|other| matches!(other.role, Role::Code | Role::Entity) && other.name != column.original_name)
        .filter_map(|other| Some((load.renames.current_of(&other.name), load.table().cells(&other.name)?)))
        .filter(|(_, cells)| (LEAST_SEGMENTS..=MOST_SEGMENTS).contains(&cells.texts.len()))
        .collect();
    let numbered = |(at, (_, cells)): (usize, &(&str, &crate::sketch::SampleColumn))| {
        Column::new(at.to_string().into(), cells.codes.iter().map(|&code| u32::from(code)).collect::<Vec<u32>>())
    };
    let flags = Column::new("affected".into(), affected.iter().map(|&flag| u32::from(flag)).collect::<Vec<u32>>());
    let frame =
        DataFrame::new(affected.len(), candidates.iter().enumerate().map(numbered).chain([flags]).collect()).ok()?;
    let mut best: Option<(usize, Segment, f64)> = None;
    for (at, (name, cells)) in candidates.iter().enumerate() {
        for (first, rows, inside) in groups(&frame, &at.to_string()).ok()? {
            let is_no_accident =
                binomial_tail(inside as u64, hits as u64, share(rows, affected.len())) < ACCIDENT_CHANCE;
            let is_confined = CONFINED_ROWS.is_reached(inside, hits)
                && !NEARLY_ALL_ROWS.is_exceeded(rows, affected.len())
                && cells.codes[first] > 0;
            if is_confined && is_no_accident && best.as_ref().is_none_or(|best| rows < best.0) {
                best = Some((
                    rows,
                    Segment { column: (*name).to_owned(), value: cells.text(first).to_owned() },
                    share(inside, rows),
                ));
            }
        }
    }
    best.map(|(_, segment, share)| (segment, share))
}

/// Says where the signal's cells are, if they are all in one segment.
pub fn located(column: &ColumnPair<'_>, signal: Signal, is_affected: impl FnMut(&str) -> bool) -> Signal {
    let cells = column.load.now.position(column.name).and_then(|at| column.load.now.sample().columns.get(at));
    match cells.and_then(|cells| confining(column, &cells.map(is_affected))) {
        Some((segment, _)) => signal.within(segment),
        None => signal,
    }
}
