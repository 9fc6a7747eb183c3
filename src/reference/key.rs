//! Finding the columns that identify a row.

use hashbrown::HashSet;

use super::{
    LearnedColumn, Table,
    matching::{kept_share, row_hashes},
};
use crate::{
    model::{ColumnType, Role},
    sketch::{self, stats::median},
};

/// Past the cap the distinct count is an estimate, so a key's may fall short by one row in this many.
const ROWS_PER_MISCOUNT: u64 = 30;
/// Every pair and triple is tried, so only this many columns take part, from the left.
const MOST_PARTS_TRIED: usize = 10;
/// In fewer rows than this, almost any two columns are unique together by luck.
const FEWEST_ROWS: usize = 10;
/// A key of several columns only serves to follow rows, so this share of them must come again in the next load.
const LEAST_KEPT_SHARE: f64 = 0.3;

/// Whether a key only numbers the rows of each file.
pub fn is_row_number(column: &LearnedColumn) -> bool {
    column.min.is_some_and(|min| min <= 1.0)
}

/// `tables` are all approved loads, and `pairs` the latest steps between those that have a sample.
pub fn infer_key(tables: &[Table<'_>], pairs: &[(Table<'_>, Table<'_>)], columns: &[LearnedColumn]) -> Vec<String> {
    of_one_column(tables, columns).map(|name| vec![name]).or_else(|| of_several(pairs, columns)).unwrap_or_default()
}

fn of_one_column(tables: &[Table<'_>], columns: &[LearnedColumn]) -> Option<String> {
    let is_unique = |candidate: &&LearnedColumn| {
        let in_load = |table: &Table<'_>| {
            let profile = table.profile;
            profile.column(&candidate.name).is_some_and(|column| {
                let is_estimate = column.distinct as usize >= sketch::CAP;
                let slack = if is_estimate { profile.rows / ROWS_PER_MISCOUNT } else { profile.malformed_rows };
                column.distinct + slack >= profile.rows
            })
        };
        candidate.role == Role::Key && tables.iter().all(in_load)
    };
    let unique: Vec<&LearnedColumn> = columns.iter().filter(is_unique).collect();
    let sampled_by =
        |column: &&&LearnedColumn| tables.last().is_some_and(|newest| newest.profile.key == [column.name.clone()]);
    unique.iter().find(sampled_by).or(unique.first()).map(|column| column.name.clone())
}

/// The first two or three labels and times that are unique together, and come again.
fn of_several(pairs: &[(Table<'_>, Table<'_>)], columns: &[LearnedColumn]) -> Option<Vec<String>> {
    let newest = pairs.last().filter(|pair| pair.1.profile.sample().len() >= FEWEST_ROWS)?.1;
    // Rows that each have a new time of their own are events, even if a timetable brings them back daily.
    let dates_events = |column: &LearnedColumn| {
        let is_new = |&(before, after): &(Table<'_>, Table<'_>)| {
            let both = before.column(&column.name).zip(after.column(&column.name).filter(|cells| cells.distinct > 2));
            both.is_some_and(|(old, new)| new.is_all_later_than(old))
        };
        pairs.iter().filter(|pair| is_new(pair)).count() * 2 > pairs.len()
    };
    if columns.iter().any(dates_events) {
        return None;
    }
    let could_be_part = |column: &&LearnedColumn| {
        let repeats =
            |times: u64| newest.column(&column.name).is_some_and(|cells| cells.distinct * times < cells.rows());
        let is_label = match column.role {
            Role::Code | Role::Entity | Role::Key | Role::Calendar | Role::Counter => true,
            // Times that nearly all differ make any column beside them unique by luck.
            Role::Time => repeats(2) || column.column_type == ColumnType::Date,
            // Nothing marks the number of a shop or an order as a label, but for repeating.
            Role::Measure => column.column_type == ColumnType::Integer && repeats(1),
            Role::Text | Role::Batch => false,
        };
        let is_varied = newest.column(&column.name).is_some_and(|cells| cells.distinct > 1);
        is_label && is_varied && !column.nullable && column.withheld.is_none()
    };
    let parts: Vec<&str> =
        columns.iter().filter(could_be_part).take(MOST_PARTS_TRIED).map(|column| column.name.as_str()).collect();
    let twos: Vec<Vec<usize>> = (0..parts.len()).flat_map(|b| (0..b).map(move |a| vec![a, b])).collect();
    let threes = (0..parts.len())
        .flat_map(|c| twos.iter().filter(move |two| two[1] < c).map(move |two| vec![two[0], two[1], c]));
    let is_unique = |key: &Vec<&str>| {
        pairs.iter().rev().all(|&(_, table)| {
            let hashes = row_hashes(table, key);
            hashes.iter().collect::<HashSet<_>>().len() == hashes.len()
        })
    };
    let comes_again = |key: &Vec<String>| {
        let kept: Vec<f64> = pairs.iter().map(|&(before, after)| kept_share(before, after, key)).collect();
        median(&kept) >= LEAST_KEPT_SHARE
    };
    let candidates = twos.iter().cloned().chain(threes).map(|key| key.into_iter().map(|at| parts[at]).collect());
    candidates.filter(is_unique).map(|key| key.into_iter().map(str::to_owned).collect()).find(comes_again)
}
