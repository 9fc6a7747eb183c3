//! Counting evidence, not rows. Fifty scans at one talk are one observation of its room.

use super::{ColumnPair, hours::are_alike_days, pair::PastColumn};
use crate::{
    reference::Relation,
    sketch::stats::{median, ratio},
};

/// The shares of this many of the commonest values show how much a column's mix moves.
const VALUES_MEASURED: usize = 7;
/// Fewer loads than this cannot show it.
const FEWEST_LOADS: usize = 3;
/// Working days and weekends have mixes of their own, so they are measured apart once there are this many.
const FEWEST_ALIKE_DAYS: usize = 6;
/// A day's own mix moves the shares a little, so of a small excess only this part is taken for clustering.
const LEAST_CLUSTERING_PART: f64 = 0.33;
/// From this excess on, nothing but clustering moves shares so much.
const ALL_CLUSTERING_EXCESS: f64 = 25.0;
/// Between samples of independent rows, half of the squared steps are below this many variances.
const MEDIAN_SQUARED_STEP: f64 = 0.455;

/// How many times more the shares move from load to load than those of independent rows would.
fn excess_variance(column: &ColumnPair<'_>) -> Option<f64> {
    let filled = |past: &PastColumn<'_>| past.column.filled_as(column.expected);
    let all: Vec<&PastColumn<'_>> = column.recent().iter().filter(|past| filled(past) > 0).collect();
    let is_alike = |past: &&PastColumn<'_>| are_alike_days(past.load.stamp, column.stamp());
    let alike: Vec<&PastColumn<'_>> = all.iter().copied().filter(is_alike).collect();
    let loads =
        Some(if alike.len() >= FEWEST_ALIKE_DAYS { alike } else { all }).filter(|loads| loads.len() >= FEWEST_LOADS)?;
    let of_value = |(text, _): (&str, u64)| {
        let rows = |past: &&PastColumn<'_>| past.column.values.count(text);
        let share = ratio(loads.iter().map(rows).sum(), loads.iter().map(|past| filled(past)).sum());
        let squared_step = |pair: &[&PastColumn<'_>]| {
            let [before, after] =
                [pair[0], pair[1]].map(|past| (ratio(rows(&past), filled(past)), 1.0 / filled(past) as f64));
            (after.0 - before.0).powi(2) / (share * (1.0 - share) * (before.1 + after.1))
        };
        // The typical step leaves out the few at which one stage gives way to another.
        (share < 1.0).then(|| median(&loads.windows(2).map(squared_step).collect::<Vec<_>>()) / MEDIAN_SQUARED_STEP)
    };
    let commonest = loads.last()?.column.values.commonest_first().into_iter().take(VALUES_MEASURED);
    Some(median(&commonest.filter_map(of_value).collect::<Vec<_>>()))
}

/// The fewest groups of rows that share their value within a load, and may have another in the next.
fn groups(column: &ColumnPair<'_>) -> Option<u64> {
    let relations = column.load.reference.learned.relations.iter().filter(|_| !column.is_narrowed());
    let grouping = relations.filter_map(|relation| match relation {
        Relation::Fixes { by, column: fixed, across_loads: false } if fixed == column.original_name => by.first(),
        _ => None,
    });
    grouping.filter_map(|by| Some(column.load.table().column(by)?.distinct)).min()
}

/// How many of the column's rows are worth one independent observation. It is at least one.
pub fn rows_per_observation(column: &ColumnPair<'_>) -> f64 {
    let excess = excess_variance(column).unwrap_or(1.0);
    let by_variance = excess * (excess / ALL_CLUSTERING_EXCESS).clamp(LEAST_CLUSTERING_PART, 1.0);
    // Rows in groups make the shares move too, so groups only count where they do.
    let by_groups = groups(column).map_or(1.0, |groups| ratio(column.filled(), groups));
    by_variance.max(by_groups.min(excess * 2.0)).max(1.0)
}
