//! Finding the same row in the samples of two loads.

use hashbrown::HashMap;

use super::{Fraction, Table};
use crate::{
    profile::personal::is_mask,
    sketch::{
        self, mix,
        stats::{ratio, share},
    },
};

/// A few rows may keep their value by luck, so this many must be matched from load to load.
const LEAST_MATCHED_ROWS: usize = 10;
/// Records are corrected from time to time, so a column keeps its value if at most this share of them changes.
const MOST_CHANGED_ROWS: Fraction = Fraction(1, 25);
/// A column that is mostly one value seldom changes, so unrelated rows must differ over this many times as often.
const CHANCE_OVER_CHANGED: usize = 10;

/// For each sampled row, a hash of its cells in `by`; none where one is empty.
pub fn identities(table: Table<'_>, by: &[String]) -> Option<Vec<Option<u64>>> {
    let sample = table.profile.sample();
    let Some(columns) = by
        .iter()
        .map(|original_name| table.cells(original_name))
        .collect::<Option<Vec<_>>>()
        .filter(|_| !by.is_empty())
    else {
        // A personal key is only known by its hash, and so is a whole row.
        let is_sampled_by = table.profile.key.iter().map(|name| table.renames.original_of(name)).eq(by);
        return is_sampled_by.then(|| sample.ranks.iter().copied().map(Some).collect());
    };
    let mut identities = vec![Some(0_u64); sample.len()];
    for cells in columns {
        let hashes = cells.map(|text| (!text.is_empty() && !is_mask(text)).then(|| sketch::hash(text.as_bytes())));
        identities
            .iter_mut()
            .zip(hashes)
            .for_each(|(identity, hash)| *identity = identity.zip(hash).map(|(a, b)| mix(a) ^ b));
    }
    Some(identities)
}

/// Pairs of rows, one in each sample, that agree on `by`.
pub fn matched_rows(before: Table<'_>, after: Table<'_>, by: &[String]) -> Vec<(usize, usize)> {
    let (Some(old), Some(new)) = (identities(before, by), identities(after, by)) else { return Vec::new() };
    let old: HashMap<u64, usize> =
        old.into_iter().zip(0..).filter_map(|(identity, row)| Some((identity?, row))).collect();
    new.into_iter().zip(0..).filter_map(|(identity, row)| Some((*old.get(&identity?)?, row))).collect()
}

/// The share of the larger sample's rows whose key is in both.
pub fn key_overlap(before: Table<'_>, after: Table<'_>, key: &[String]) -> f64 {
    share(matched_rows(before, after, key).len(), before.profile.sample().len().max(after.profile.sample().len()))
}

/// Whether matched rows keep their value in `column`, and not just because most rows have the same one.
pub fn keeps_value(pairs: &[(Table<'_>, Table<'_>)], matches: &[Vec<(usize, usize)>], column: &str) -> bool {
    let (mut rows, mut changed, mut changed_by_chance) = (0, 0, 0);
    for ((before, after), matched) in pairs.iter().zip(matches) {
        let (Some(old), Some(new)) = (before.cells(column), after.cells(column)) else { continue };
        let filled: Vec<_> = matched.iter().filter(|&&(a, b)| old.codes[a] > 0 && new.codes[b] > 0).collect();
        rows += filled.len();
        changed += filled.iter().filter(|&&&(a, b)| old.text(a) != new.text(b)).count();
        changed_by_chance += filled.windows(2).filter(|rows| old.text(rows[0].0) != new.text(rows[1].1)).count();
    }
    rows >= LEAST_MATCHED_ROWS
        && !MOST_CHANGED_ROWS.is_exceeded(changed, rows)
        && changed * CHANCE_OVER_CHANGED < changed_by_chance
}

/// The original names of the columns that describe a row in both loads. One with a single value in each,
/// or with times that are all later than before, such as the time of the export, describes the file.
fn varied_columns<'a>(before: Table<'a>, after: Table<'a>) -> Vec<&'a str> {
    let names = after.profile.names().map(|name| after.renames.original_of(name));
    let is_varied = |name: &&str| {
        let both = before.column(name).zip(after.column(name));
        both.is_some_and(|(old, new)| {
            old.distinct.max(new.distinct) > 1 && old.withheld.or(new.withheld).is_none() && !new.is_all_later_than(old)
        })
    };
    names.filter(is_varied).collect()
}

/// For each sampled row, a hash of its cells in `columns`, empty or not.
pub fn row_hashes(table: Table<'_>, columns: &[&str]) -> Vec<u64> {
    let mut hashes = vec![0_u64; table.profile.sample().len()];
    for cells in columns.iter().filter_map(|name| table.cells(name)) {
        let of_cells = cells.map(|text| sketch::hash(text.as_bytes()));
        hashes.iter_mut().zip(of_cells).for_each(|(hash, cell)| *hash = mix(*hash) ^ cell);
    }
    hashes
}

/// The row of each hash that only one row has.
fn lone_rows(hashes: Vec<u64>) -> HashMap<u64, usize> {
    let mut rows: HashMap<u64, Option<usize>> = HashMap::new();
    for (row, hash) in hashes.into_iter().enumerate() {
        rows.entry(hash).and_modify(|known| *known = None).or_insert(Some(row));
    }
    rows.into_iter().filter_map(|(hash, row)| Some((hash, row?))).collect()
}

/// Pairs of rows, one in each sample, that are equal. A row that repeats within a sample would match by chance.
pub fn equal_rows(before: Table<'_>, after: Table<'_>) -> Vec<(usize, usize)> {
    let columns = varied_columns(before, after);
    let [old, new] = [before, after].map(|table| lone_rows(row_hashes(table, &columns)));
    old.into_iter().filter_map(|(hash, row)| Some((row, *new.get(&hash)?))).collect()
}

/// The share of the earlier load's rows that the later one still has: by `key`, or unchanged where that is empty.
pub fn kept_share(before: Table<'_>, after: Table<'_>, key: &[String]) -> f64 {
    let pairs = if key.is_empty() { equal_rows(before, after) } else { matched_rows(before, after, key) };
    let (old, new) = (before.profile.sample(), after.profile.sample());
    // A row whose hash changed is in the second sample only by luck, and so stands for others that are not.
    let luck = ratio(new.len() as u64, after.profile.rows);
    let weight = |&(a, b): &(usize, usize)| if old.ranks[a] == new.ranks[b] { 1.0 } else { 1.0 / luck };
    (pairs.iter().map(weight).sum::<f64>() / old.len().max(1) as f64).min(1.0)
}

/// How many of the `matched` rows differ in some cell that describes the row.
pub fn changed_rows(before: Table<'_>, after: Table<'_>, matched: &[(usize, usize)]) -> usize {
    let columns = varied_columns(before, after);
    let [old, new] = [before, after].map(|table| row_hashes(table, &columns));
    matched.iter().filter(|&&(a, b)| old[a] != new[b]).count()
}
