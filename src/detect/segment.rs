//! Finding the segment to which a change is confined.

use super::{ColumnPair, Segment, Signal, pair::PastColumn};
use crate::{
    model::Role,
    reference::Fraction,
    sketch::{
        SampleColumn,
        stats::{binomial_tail, latest, share},
    },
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
/// Each earlier load is another sample to read, so this many show what is usual in a segment.
const USUAL_LOADS: usize = 7;

/// The columns that divide the load into parts, each with its name in this load.
pub fn dividers<'a>(column: &ColumnPair<'a>) -> Vec<(&'a str, &'a SampleColumn)> {
    let load = column.load;
    (load.reference.learned.columns.iter())
        .filter(|other| matches!(other.role, Role::Code | Role::Entity) && other.name != column.original_name)
        .filter_map(|other| Some((load.renames.current_of(&other.name), load.table().cells(&other.name)?)))
        .filter(|(_, cells)| (LEAST_SEGMENTS..=MOST_SEGMENTS).contains(&cells.texts.len()))
        .collect()
}

/// How many of some sampled rows are affected.
#[derive(Clone, Copy, Debug, Default)]
pub struct Affected {
    pub hits: usize,
    pub rows: usize,
}

impl Affected {
    fn of(flags: impl Iterator<Item = bool>) -> Self {
        let mut sum = Self::default();
        flags.for_each(|is_hit| sum.add(is_hit));
        sum
    }

    fn add(&mut self, is_hit: bool) {
        (self.hits, self.rows) = (self.hits + usize::from(is_hit), self.rows + 1);
    }

    pub fn share(self) -> f64 {
        share(self.hits, self.rows)
    }

    pub fn counts(self) -> (u64, u64) {
        (self.hits as u64, self.rows as u64)
    }
}

/// One segment's rows, and the others.
pub struct Split {
    pub segment: Segment,
    pub inside: Affected,
    pub outside: Affected,
}

/// Each segment that has more of the `affected` sampled rows than accident gives it, and leaves out many other rows.
pub fn splits(column: &ColumnPair<'_>, affected: &[bool]) -> Option<Vec<Split>> {
    let rows: Vec<usize> = column.sampled_rows()?.into_iter().zip(0..).filter(|row| row.0).map(|row| row.1).collect();
    let all = Affected::of(rows.iter().map(|&row| affected[row]));
    if all.hits < LEAST_AFFECTED_ROWS || NEARLY_ALL_ROWS.is_exceeded(all.hits, all.rows) {
        return None;
    }
    let mut found = Vec::new();
    for (name, cells) in dividers(column) {
        let mut groups = vec![Affected::default(); cells.texts.len()];
        rows.iter().for_each(|&row| groups[usize::from(cells.codes[row])].add(affected[row]));
        for (value, inside) in cells.texts.iter().zip(groups).skip(1).filter(|group| group.1.share() > all.share()) {
            let is_no_accident =
                binomial_tail(inside.hits as u64, all.hits as u64, share(inside.rows, all.rows)) < ACCIDENT_CHANCE;
            if is_no_accident && !NEARLY_ALL_ROWS.is_exceeded(inside.rows, all.rows) {
                let outside = Affected { hits: all.hits - inside.hits, rows: all.rows - inside.rows };
                found.push(Split { segment: Segment::new(name, value), inside, outside });
            }
        }
    }
    Some(found)
}

/// Names a segment, such as `channel = mobile`, that holds nearly all `affected` rows of the sample.
/// Also gives the share of that segment's rows that is affected.
pub fn confining(column: &ColumnPair<'_>, affected: &[bool]) -> Option<(Segment, f64)> {
    let is_confined =
        |split: &Split| CONFINED_ROWS.is_reached(split.inside.hits, split.inside.hits + split.outside.hits);
    let smallest = splits(column, affected)?.into_iter().filter(is_confined).min_by_key(|split| split.inside.rows)?;
    Some((smallest.segment, smallest.inside.share()))
}

/// The affected rows inside a segment and outside it, in each of the latest loads that still has its sample.
pub fn earlier_splits(
    column: &ColumnPair<'_>,
    segment: &Segment,
    is_affected: impl Fn(&str) -> bool,
) -> Vec<[Affected; 2]> {
    let by = column.load.renames.original_of(&segment.column);
    let of_load = |past: &PastColumn<'_>| {
        let hits = past.table().sampled(column.original_name)?.map(&is_affected);
        let (is_inside, is_chosen) =
            (past.table().cells(by)?.map(|text| text == segment.value), column.sampled_rows_of(past.load)?);
        let on_side = |side: bool| {
            Affected::of((0..hits.len()).filter(|&row| is_chosen[row] && is_inside[row] == side).map(|row| hits[row]))
        };
        Some([on_side(true), on_side(false)])
    };
    latest(&column.past, USUAL_LOADS).iter().filter_map(of_load).collect()
}

/// Says where the signal's cells are, if they are all in one segment.
pub fn located(column: &ColumnPair<'_>, signal: Signal, is_affected: impl FnMut(&str) -> bool) -> Signal {
    let cells = column.load.table().sampled(column.original_name);
    match cells.and_then(|cells| confining(column, &cells.map(is_affected))) {
        Some((segment, _)) => signal.within(segment),
        None => signal,
    }
}
