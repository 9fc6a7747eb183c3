//! Finding the segment to which a change is confined. The only detector that uses polars.

use polars::prelude::{ChunkCompareEq, Column, DataFrame, GroupsIndicator, PolarsResult};

use super::pair::ColumnPair;
use crate::{
    model::{Finding, Role, wording::value},
    sketch::stats::{binomial_tail, share},
};

const MOST_SEGMENTS: usize = 50;

/// For one column, each value's code with its rows and its affected rows.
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

/// `channel = mobile`, where nearly all `affected` rows of the sample have that value and many
/// other rows do not. Also gives the share of that segment's rows that is affected.
pub fn confining(view: &ColumnPair<'_>, affected: &[bool]) -> Option<(String, f64)> {
    let (scene, hits) = (view.load, affected.iter().filter(|&&is_affected| is_affected).count());
    if hits < 5 || hits * 10 > affected.len() * 9 {
        return None;
    }
    let candidates: Vec<_> = (scene.reference.learned.columns.iter())
        .filter(|column| matches!(column.role, Role::Code | Role::Entity) && column.name != view.original_name)
        .filter_map(|column| Some((scene.renames.current_of(&column.name), scene.table().cells(&column.name)?)))
        .filter(|(_, cells)| (3..=MOST_SEGMENTS).contains(&cells.texts.len()))
        .collect();
    let numbered = |(at, (_, cells)): (usize, &(&str, &crate::sketch::SampleColumn))| {
        Column::new(at.to_string().into(), cells.codes.iter().map(|&code| u32::from(code)).collect::<Vec<u32>>())
    };
    let flags = Column::new("affected".into(), affected.iter().map(|&flag| u32::from(flag)).collect::<Vec<u32>>());
    let frame =
        DataFrame::new(affected.len(), candidates.iter().enumerate().map(numbered).chain([flags]).collect()).ok()?;
    let mut best: Option<(usize, String, f64)> = None;
    for (at, (name, cells)) in candidates.iter().enumerate() {
        for (first, rows, inside) in groups(&frame, &at.to_string()).ok()? {
            let is_no_accident = binomial_tail(inside as u64, hits as u64, share(rows, affected.len())) < 1e-4;
            let is_confined = inside * 100 >= hits * 97 && rows * 10 <= affected.len() * 9 && cells.codes[first] > 0;
            if is_confined && is_no_accident && best.as_ref().is_none_or(|best| rows < best.0) {
                best = Some((rows, format!("{name} = {}", value(cells.text(first))), share(inside, rows)));
            }
        }
    }
    best.map(|(_, segment, share)| (segment, share))
}

pub fn within(mut finding: Finding, segment: String) -> Finding {
    finding.message += &format!("; only where {segment}");
    Finding { segment: Some(segment), ..finding }
}

/// Says where the finding's cells are, if they are all in one segment.
pub fn located(view: &ColumnPair<'_>, finding: Finding, is_affected: impl FnMut(&str) -> bool) -> Finding {
    let cells = view.load.now.position(view.name).and_then(|at| view.load.now.sample().columns.get(at));
    match cells.and_then(|cells| confining(view, &cells.map(is_affected))) {
        Some((segment, _)) => within(finding, segment),
        None => finding,
    }
}
