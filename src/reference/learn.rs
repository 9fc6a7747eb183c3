//! What an approval fixes: shape, roles, code lists, the key, the mode and the witnesses.

use std::collections::BTreeSet;

use hashbrown::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::{Fraction, Relation, Renames, Table, infer_role, is_amount, relation};
use crate::{
    model::{ColumnType, FeedRules, Mode, Role, Stamp},
    profile::{Column, Profile, Withheld, personal::is_mask},
    sketch::{
        self, mix,
        stats::{latest, median, share},
    },
};

/// A list longer than this is one of entities, whatever the role says, so the baseline does not keep it.
const MOST_CODES: usize = 1000;
/// A long baseline reaches back to how a column was once used, so its role comes from this many of the latest loads.
const ROLE_LOADS: usize = 60;
/// A load with fewer rows than this may lack an optional JSON field altogether, with no sign that fields are optional.
const LEAST_ROWS_FOR_ALL_FIELDS: u64 = 20;
/// Past the cap the distinct count is an estimate, so a key's may fall short by one row in this many.
const ROWS_PER_MISCOUNT: u64 = 30;
/// A snapshot changes some rows and an increment resends some, so the line is drawn at this share of rows kept.
const SNAPSHOT_KEPT_ROWS: f64 = 0.5;

/// The search for relations is costly, so it runs on one load only: the largest of this many latest ones.
const SEARCHED_LOADS: usize = 28;
/// In a small load one stray row is a large share, so it takes this many to refute a relation.
const LEAST_REFUTING_ROWS: usize = 2;
/// Matching rows is costly, so witnesses are tried from load to load on this many of the newest pairs.
const PAIRS_TRIED: usize = 6;
/// A few rows may keep their value by luck, so this many must be matched from load to load.
const LEAST_MATCHED_ROWS: usize = 10;
/// Records are corrected from time to time, so a column keeps its value if at most this share of them changes.
const MOST_CHANGED_ROWS: Fraction = Fraction(1, 25);
/// A column that is mostly one value seldom changes, so unrelated rows must differ over this many times as often.
const CHANCE_OVER_CHANGED: usize = 10;

/// What the approved loads say of one column.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LearnedColumn {
    pub name: String,
    #[serde(rename = "type")]
    pub column_type: ColumnType,
    pub role: Role,
    pub nullable: bool,
    pub withheld: Option<Withheld>,
    pub codes: Option<BTreeSet<String>>,
    pub min: Option<f64>,
    pub max: Option<f64>,
    pub longest: u32,
}

impl LearnedColumn {
    pub fn withhold(&mut self) {
        (self.withheld, self.codes, self.min, self.max) = (Some(Withheld::Personal), None, None, None);
    }
}

/// What the approved loads say of the feed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Learned {
    pub loads: usize,
    pub mode: Mode,
    pub key: Vec<String>,
    /// Whether every load had the same keys, as a list of provinces does.
    pub keys_are_fixed: bool,
    pub columns: Vec<LearnedColumn>,
    pub relations: Vec<Relation>,
}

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
fn keeps_value(pairs: &[(Table<'_>, Table<'_>)], matches: &[Vec<(usize, usize)>], column: &str) -> bool {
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

fn learn_column(name: &str, loads: &[(Stamp, &Profile)], rules: &FeedRules) -> LearnedColumn {
    let history: Vec<(Stamp, &Column)> =
        loads.iter().filter_map(|(stamp, profile)| Some((*stamp, profile.column(name)?))).collect();
    let columns = || history.iter().map(|(_, column)| *column);
    let joined = columns().map(Column::column_type).fold(ColumnType::Empty, ColumnType::join);
    // A few stray cells in one small load do not turn a column of numbers into text.
    let pooled = columns()
        .map(|column| column.tally.classes)
        .reduce(|a, b| a.combine(b, u64::saturating_add))
        .unwrap_or_default();
    let column_type = if joined == ColumnType::String { pooled.column_type() } else { joined };
    let configured = rules.columns.get(name).and_then(|column| column.role);
    let role = configured.unwrap_or_else(|| infer_role(name, column_type, latest(&history, ROLE_LOADS)));
    let codes = (role == Role::Code && columns().all(|column| column.complete))
        .then(|| {
            columns().flat_map(|column| column.values_as(column_type)).map(|(text, _)| text).collect::<HashSet<&str>>()
        })
        .filter(|codes| codes.len() <= MOST_CODES);
    let numbers = || columns().filter_map(|column| column.tally.numbers).filter(|_| column_type.is_numeric());
    LearnedColumn {
        name: name.to_owned(),
        column_type,
        role,
        nullable: history.len() < loads.len() || columns().any(|column| column.missing_as(column_type) > 0),
        withheld: columns().filter_map(|column| column.withheld).max(),
        codes: codes.map(|codes| codes.into_iter().map(str::to_owned).collect()),
        min: numbers().map(|numbers| numbers.min).reduce(f64::min),
        max: numbers().map(|numbers| numbers.max).reduce(f64::max),
        longest: columns().map(Column::longest).max().unwrap_or(0),
    }
}

fn infer_key(loads: &[(Stamp, &Profile)], columns: &[LearnedColumn]) -> Vec<String> {
    let is_unique = |candidate: &&LearnedColumn| {
        let in_load = |profile: &Profile| {
            profile.column(&candidate.name).is_some_and(|column| {
                let slack = if column.distinct as usize >= sketch::CAP {
                    profile.rows / ROWS_PER_MISCOUNT
                } else {
                    profile.malformed_rows
                };
                column.distinct + slack >= profile.rows
            })
        };
        candidate.role == Role::Key && loads.iter().all(|(_, profile)| in_load(profile))
    };
    let unique: Vec<&LearnedColumn> = columns.iter().filter(is_unique).collect();
    let sampled_by =
        |column: &&&LearnedColumn| loads.last().is_some_and(|(_, newest)| newest.key == [column.name.clone()]);
    unique.iter().find(sampled_by).or(unique.first()).map(|column| column.name.clone()).into_iter().collect()
}

/// A snapshot repeats most of the previous load's rows. Columns of one value are left out, since
/// one such as the export's date changes on every row.
fn infer_mode(pairs: &[(Table<'_>, Table<'_>)], matches: &[Vec<(usize, usize)>]) -> Mode {
    let kept = |((before, after), matched): (&(Table<'_>, Table<'_>), &Vec<(usize, usize)>)| {
        let varied = after.profile.columns.iter().filter(|column| column.distinct > 1);
        let both: Vec<_> =
            varied.filter_map(|column| before.cells(&column.name).zip(after.cells(&column.name))).collect();
        let same = matched.iter().filter(|&&(a, b)| both.iter().all(|(old, new)| old.text(a) == new.text(b)));
        share(same.count(), before.profile.sample().len())
    };
    if median(&pairs.iter().zip(matches).map(kept).collect::<Vec<_>>()) >= SNAPSHOT_KEPT_ROWS {
        Mode::Snapshot
    } else {
        Mode::Incremental
    }
}

impl Learned {
    /// `loads` are oldest first. The columns have the names and the order of the newest.
    pub fn from_loads(loads: &[(Stamp, &Profile)], rules: &FeedRules) -> Self {
        let Some(&(_, newest)) = loads.last() else { return Self::default() };
        let mut names: Vec<&str> = newest.names().collect();
        // An optional JSON field may be absent from the newest load and still belong to the feed.
        for name in loads.iter().filter(|_| newest.source.is_unordered()).flat_map(|(_, profile)| profile.names()) {
            if !names.contains(&name)
                && newest.columns.iter().any(|column| column.absent > 0 || newest.rows < LEAST_ROWS_FOR_ALL_FIELDS)
            {
                names.push(name);
            }
        }
        let mut columns: Vec<LearnedColumn> = names.iter().map(|name| learn_column(name, loads, rules)).collect();
        let key = if rules.key.is_empty() { infer_key(loads, &columns) } else { rules.key.clone() };

        let renames = Renames::default();
        let sampled = loads.iter().filter(|(_, profile)| profile.sample().len() > 0);
        let tables: Vec<Table<'_>> = sampled.map(|&(_, profile)| Table { profile, renames: &renames }).collect();
        let pairs: Vec<_> = latest(&tables, PAIRS_TRIED + 1).windows(2).map(|pair| (pair[0], pair[1])).collect();
        let matches_by =
            |by: &[String]| pairs.iter().map(|&(before, after)| matched_rows(before, after, by)).collect::<Vec<_>>();

        let largest = latest(&tables, SEARCHED_LOADS)
            .iter()
            .max_by_key(|table| (table.profile.names().eq(newest.names()), table.profile.rows));
        let mut relations = largest.map_or_else(Vec::new, |&table| relation::candidates(table, &columns));
        relations.retain(|relation| {
            let mut trials = tables.iter().rev().filter_map(|&table| relation.trial(table));
            trials.all(|trial| trial.holds() || trial.broken < LEAST_REFUTING_ROWS)
        });
        for relation in &mut relations {
            if let Relation::Fixes { by, column, across_loads } = relation {
                *across_loads = pairs.is_empty() || keeps_value(&pairs, &matches_by(by), column);
            }
        }
        // A number that goes one to one with a name is that name's code, and no quantity.
        let fixes = |a: &str, b: &str| {
            relations.iter().any(|known| matches!(known, Relation::Fixes { .. }) && known.columns() == [a, b])
        };
        for at in 0..columns.len() {
            let column = &columns[at];
            let is_twin = |other: &&LearnedColumn| {
                other.column_type == ColumnType::String
                    && fixes(&column.name, &other.name)
                    && fixes(&other.name, &column.name)
            };
            let could_be_code =
                column.column_type == ColumnType::Integer && column.role == Role::Measure && !is_amount(&column.name);
            if could_be_code && !rules.columns.contains_key(&column.name) && columns.iter().any(|other| is_twin(&other))
            {
                columns[at].role = Role::Entity;
            }
        }
        let by_key = matches_by(&key);
        for column in
            columns.iter().filter(|column| !key.is_empty() && !key.contains(&column.name) && column.withheld.is_none())
        {
            // One load cannot show whether a key keeps its value, so that is assumed, and weighed when it testifies.
            if pairs.is_empty() || keeps_value(&pairs, &by_key, &column.name) {
                relations.push(Relation::Fixes { by: key.clone(), column: column.name.clone(), across_loads: true });
            }
        }
        Self {
            loads: loads.len(),
            mode: rules.mode.unwrap_or_else(|| infer_mode(&pairs, &by_key)),
            keys_are_fixed: !pairs.is_empty()
                && pairs.iter().all(|&(before, after)| key_overlap(before, after, &key) == 1.0),
            key,
            columns,
            relations,
        }
    }

    /// The mode that two successive loads suggest by themselves.
    pub fn mode_of_pair(old: &Profile, new: &Profile, key: &[String]) -> Mode {
        let renames = Renames::default();
        let (before, after) = (Table { profile: old, renames: &renames }, Table { profile: new, renames: &renames });
        infer_mode(&[(before, after)], &[matched_rows(before, after, key)])
    }

    pub fn column(&self, original_name: &str) -> Option<&LearnedColumn> {
        self.columns.iter().find(|column| column.name == original_name)
    }
}
