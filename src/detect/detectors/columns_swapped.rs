//! Catches two columns that traded contents under the same names.
//! Misfires on two measures that really cross, each to where the other was.

use serde::{Deserialize, Serialize};

use crate::{
    detect::{
        AllColumns, Case, ColumnPair, Describe, Detector, LoadPair, Note, Proposal, Signal, TrackedFinding,
        level::level,
        likeness::distance,
        pair::FLAG_VALUES,
        relations::{Tried, member},
    },
    model::{Claim, Kind, Role, Sentence, Share, wording::count},
    reference::{Renames, Table},
    sketch::stats::{latest, median, quantile, ratio, t_tail},
};

/// The median over this many of the latest loads ignores one odd day.
const COMPARED_LOADS: usize = 3;
/// Fewer rows than this have no distribution to compare.
const FEWEST_ROWS: u64 = 5;
/// Divided by the root of the rows, this is how far two samples of one column lie apart.
const SAMPLING_DISTANCE: f64 = 1.5;
/// A column that moved less than this since the last load is unchanged, however large the load.
const LEAST_DISTANCE: f64 = 0.05;
/// This many of the latest loads show how far a column moves from one load to the next.
const STEP_LOADS: usize = 10;
/// The usual step is a large one, but not the largest, which may itself have been a fault.
const USUAL_STEP_RANK: f64 = 0.8;
/// A young history has not shown its larger steps yet.
const YOUNG_LEAST_STEP: f64 = 0.15;
/// A grown history is believed down to this share of the sampling distance.
const LEAST_STEP_OF_SAMPLING: f64 = 0.5;
/// A column is odd, or two columns differ, from this many usual steps on.
const ODD_STEPS: f64 = 1.5;
/// A column that has next to nothing in common with its history is odd, however much it usually moves.
const ALWAYS_ODD_DISTANCE: f64 = 0.95;
/// Only this many odd columns are paired, to bound the work on a wide file.
const MOST_ODD_COLUMNS: usize = 60;
/// Trading back must leave a column less than this share of its distance from history.
const CROSSED_SHARE: f64 = 0.55;
/// It must also bring the column within this many usual steps.
const CROSSED_STEPS: f64 = 2.0;
/// A column that never moves is allowed this distance all the same.
const CROSSED_SLACK: f64 = 0.05;
/// The bulk of a column lies between these ranks, clear of its outliers.
const BULK_RANKS: (f64, f64) = (0.1, 0.9);
/// A level may wander out of its known range by this share of that range's width.
const RANGE_SLACK: f64 = 0.5;
/// A week of daily loads with no third value shows that a column is a flag.
const FEWEST_FLAG_LOADS: usize = 7;
/// The usual step is the distance that four in five loads stay within, which is this many standard deviations.
const DEVIATIONS_PER_STEP: f64 = 1.28;
/// A few steps may be small by luck, so for a chance the step is at least this share of the sampling distance.
const LIKELY_STEP_OF_SAMPLING: f64 = 0.65;
/// Distances have somewhat heavy tails, which these degrees of freedom allow for.
const DISTANCE_FREEDOM: f64 = 30.0;

/// A swap touches every row, so a relation must break in more than one row in this many.
const BROKEN_ONE_IN: usize = 3;
/// A mended relation may still break in one row in this many.
const MENDED_ONE_IN: usize = 20;
/// Only this many pairs are traded back, since each trade tries the relations again.
const MOST_TRADES: usize = 100;
/// Trading back may take a column this much further from history, since the relation is the stronger evidence.
const TRADE_SLACK: f64 = 0.3;

pub struct ColumnsSwapped;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Evidence {
    /// How far the nearer of the two is from its own history.
    Histories {
        strangeness: Share,
    },
    Relation {
        relation: String,
        broken: u64,
        rows: u64,
    },
}

impl Detector<AllColumns<'_>> for ColumnsSwapped {
    /// Swaps that the columns' own histories show, or else one that a relation between them shows.
    fn propose(&self, all: &AllColumns<'_>) -> Proposal {
        let mut found = by_history(all.columns);
        if found.is_empty() {
            found.extend(by_relation(all.load, all.columns, all.tried));
        }
        for open in still_traded(all) {
            if !found.iter().any(|known| open.columns().any(|column| known.is_about(column))) {
                found.push(open);
            }
        }
        Proposal::of(found)
    }

    fn explains(&self, cause: &Signal, other: &Signal, _: &Case<'_, AllColumns<'_>>) -> bool {
        other.columns().any(|column| cause.is_about(column))
    }
}

/// How far the cells of `cells` are from the latest loads of `history`.
fn strangeness(cells: &ColumnPair<'_>, history: &ColumnPair<'_>) -> f64 {
    let loads = latest(&history.past, COMPARED_LOADS);
    median(&loads.iter().map(|past| distance(&cells.now, &past.column)).collect::<Vec<_>>())
}

/// The open swaps whose columns are each still more like the other's history than like their own.
fn still_traded(all: &AllColumns<'_>) -> Vec<Signal> {
    let again = |open: &&TrackedFinding| {
        let [a, b] = open.original_names.as_slice() else { return None };
        let (a, b) = member(all.columns, a).zip(member(all.columns, b))?;
        let is_traded = [(a, b), (b, a)].iter().all(|(cells, other)| {
            strangeness(cells, other) < strangeness(cells, cells) || is_nearer_in_level(cells, other)
        });
        let mut signal =
            Signal { column: Some(a.name.to_owned()), related: vec![b.name.to_owned()], ..open.signal.clone() };
        signal.notes.push(Note::FirstSeen(open.opened));
        is_traded.then(|| signal.by_chance(0.0))
    };
    all.load.reference.open.iter().filter(|open| open.kind() == Kind::ColumnsSwapped).filter_map(again).collect()
}

/// Levels that have drifted since the swap have nothing in common with either history, and are still nearer to one.
fn is_nearer_in_level(cells: &ColumnPair<'_>, other: &ColumnPair<'_>) -> bool {
    let apart = |history: &ColumnPair<'_>| Some((level(&cells.now)? - level(&history.past.last()?.column)?).abs());
    apart(other).zip(apart(cells)).is_some_and(|(crossed, own)| crossed < CROSSED_SHARE * own)
}

/// A column that is unlike its own history.
struct OddColumn<'a> {
    column: &'a ColumnPair<'a>,
    /// How far it is from that history.
    strangeness: f64,
    /// How far it usually moves from one load to the next.
    usual_step: f64,
}

impl<'a> OddColumn<'a> {
    fn of(column: &'a ColumnPair<'a>) -> Option<Self> {
        let last = column.past.last().filter(|_| column.now.rows() >= FEWEST_ROWS)?;
        let sampling = SAMPLING_DISTANCE / (column.now.rows() as f64).sqrt();
        if distance(&column.now, &last.column) < sampling.max(LEAST_DISTANCE) {
            return None;
        }
        let loads = latest(&column.past, STEP_LOADS);
        let steps: Vec<f64> = loads.windows(2).map(|pair| distance(&pair[0].column, &pair[1].column)).collect();
        let least_step =
            if column.is_young() { sampling.max(YOUNG_LEAST_STEP) } else { sampling * LEAST_STEP_OF_SAMPLING };
        let usual_step = quantile(&steps, USUAL_STEP_RANK).max(least_step);
        let strangeness = strangeness(column, column);
        let is_odd = strangeness > (ODD_STEPS * usual_step).min(ALWAYS_ODD_DISTANCE);
        is_odd.then_some(Self { column, strangeness, usual_step })
    }

    /// The chance that an ordinary load is as far from its history.
    fn chance(&self) -> f64 {
        let rows = self.column.filled().max(1) as f64;
        let step = self.usual_step.max(LIKELY_STEP_OF_SAMPLING * SAMPLING_DISTANCE / rows.sqrt());
        2.0 * t_tail(DEVIATIONS_PER_STEP * self.strangeness / step, DISTANCE_FREEDOM)
    }

    /// Whether its cells would be ordinary in the other column.
    fn fits_history_of(&self, other: &Self) -> bool {
        let crossed = strangeness(self.column, other.column);
        crossed < CROSSED_SHARE * self.strangeness
            && crossed < CROSSED_STEPS * other.usual_step + CROSSED_SLACK
            && could_be_in(self.column, other.column)
    }

    fn has_traded_shape_with(&self, other: &Self) -> bool {
        let last_loads = self.column.past.last().zip(other.column.past.last());
        let apart = last_loads.map_or(0.0, |(a, b)| distance(&a.column, &b.column));
        // Two columns that are alike anyway cannot be told to have traded.
        apart > ODD_STEPS * self.usual_step.max(other.usual_step)
            && self.fits_history_of(other)
            && other.fits_history_of(self)
    }
}

/// Columns that are each unlike their own history and like the other's.
fn by_history(columns: &[ColumnPair<'_>]) -> Vec<Signal> {
    let odd: Vec<OddColumn<'_>> = columns.iter().filter_map(OddColumn::of).collect();
    let mut found: Vec<Signal> = Vec::new();
    for (at, a) in odd.iter().enumerate().take(MOST_ODD_COLUMNS) {
        for b in odd[at + 1..].iter().take(MOST_ODD_COLUMNS) {
            let is_taken =
                found.iter().flat_map(Signal::columns).any(|name| name == a.column.name || name == b.column.name);
            let by_shape = || a.has_traded_shape_with(b).then(|| a.chance() * b.chance());
            let by_range = || {
                have_traded_ranges(a.column, b.column)
                    .then(|| chance_of_leaving(a.column) * chance_of_leaving(b.column))
            };
            // Each column could have traded with any other.
            let chance = || {
                by_shape()
                    .into_iter()
                    .chain(by_range())
                    .reduce(f64::min)
                    .map(|chance| chance * (columns.len() / 2) as f64)
            };
            if !is_taken && let Some(chance) = chance().filter(|&chance| a.column.load.budget().allows(chance)) {
                let strangeness = Share::new(a.strangeness.min(b.strangeness));
                found.push(signal(a.column, b.column, Evidence::Histories { strangeness }).by_chance(chance));
            }
        }
    }
    found
}

/// A flag cannot have been given a third value.
fn could_be_in(cells: &ColumnPair<'_>, other: &ColumnPair<'_>) -> bool {
    let is_flag = other.past.len() >= FEWEST_FLAG_LOADS && other.turnover().values.len() as u64 <= FLAG_VALUES;
    !is_flag || cells.now.distinct <= FLAG_VALUES
}

/// Levels that wander are unlike their own last loads every day, but they keep to their ranges.
fn have_traded_ranges(a: &ColumnPair<'_>, b: &ColumnPair<'_>) -> bool {
    a.role == Role::Measure && b.role == Role::Measure && lies_in_range_of(a, b) && lies_in_range_of(b, a)
}

/// The chance that the bulk of a load's rows lies beyond all earlier ones.
fn chance_of_leaving(column: &ColumnPair<'_>) -> f64 {
    let earlier: u64 = column.past.iter().map(|past| past.column.filled_as(column.expected)).sum();
    ratio(column.filled(), column.filled() + earlier).powf(column.filled() as f64 * (BULK_RANKS.1 - BULK_RANKS.0))
}

/// The least and the greatest number of a column's history.
fn known_range(column: &ColumnPair<'_>) -> Option<(f64, f64)> {
    let ranges =
        column.past.iter().filter_map(|past| past.column.tally.numbers).map(|numbers| (numbers.min, numbers.max));
    ranges.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
}

/// Whether the bulk of `cells` lies clear of all that its own column has held, and about where `other`'s lay.
fn lies_in_range_of(cells: &ColumnPair<'_>, other: &ColumnPair<'_>) -> bool {
    let bulk = cells.now.quantile(BULK_RANKS.0).zip(cells.now.quantile(BULK_RANKS.1));
    let (Some((low, high)), Some(own), Some(theirs)) = (bulk, known_range(cells), known_range(other)) else {
        return false;
    };
    let slack = |(min, max): (f64, f64)| (max - min) * RANGE_SLACK;
    let has_left_own = low > own.1 + slack(own)
        || high < own.0 - slack(own)
        || (theirs.0 > own.1 && low > own.1)
        || (theirs.1 < own.0 && high < own.0);
    has_left_own && low >= theirs.0 - slack(theirs) && high <= theirs.1 + slack(theirs)
}

/// Two columns whose trading back mends a broken relation and breaks no other.
fn by_relation(load: &LoadPair<'_>, columns: &[ColumnPair<'_>], tried: &[Tried<'_>]) -> Option<Signal> {
    let worst = tried.iter().filter(|tried| tried.is_broken() && tried.trial.broken * BROKEN_ONE_IN > tried.trial.rows);
    let mut suspects: Vec<&str> = worst.flat_map(|tried| tried.relation.columns()).collect();
    suspects.sort_unstable();
    suspects.dedup();
    let pairs = columns.iter().enumerate().flat_map(|(at, a)| columns[at + 1..].iter().map(move |b| (a, b)));
    let suspect_pairs = pairs.filter(|(a, b)| {
        suspects.contains(&a.original_name) && suspects.contains(&b.original_name) && a.expected == b.expected
    });
    suspect_pairs.take(MOST_TRADES).find_map(|(a, b)| {
        let renames = traded_back(columns, a.original_name, b.original_name);
        let touched =
            || tried.iter().filter(|tried| tried.involves(a.original_name) || tried.involves(b.original_name));
        let is_mended = |tried: &Tried<'_>| {
            let trial = tried.relation.trial(Table { profile: load.now, renames: &renames });
            trial.is_some_and(|trial| trial.broken * MENDED_ONE_IN <= trial.rows)
        };
        let Tried { relation, trial } = touched().find(|tried| tried.is_broken())?;
        (touched().all(is_mended) && could_have_traded(a, b)).then(|| {
            let (broken, rows) = (trial.broken as u64, trial.rows as u64);
            signal(a, b, Evidence::Relation { relation: relation.to_string(), broken, rows })
        })
    })
}

/// The load's renames, with the original names `a` and `b` exchanged.
fn traded_back(columns: &[ColumnPair<'_>], a: &str, b: &str) -> Renames {
    let mut renames = Renames::default();
    for column in columns {
        let original_name = match column.original_name {
            name if name == a => b,
            name if name == b => a,
            name => name,
        };
        renames.set(column.name, original_name);
    }
    renames
}

/// Whether trading back leaves neither column a stranger. A new unit in one of them can reverse an order too.
fn could_have_traded(a: &ColumnPair<'_>, b: &ColumnPair<'_>) -> bool {
    [(a, b), (b, a)].iter().all(|(cells, other)| strangeness(cells, other) <= strangeness(cells, cells) + TRADE_SLACK)
}

fn signal(a: &ColumnPair<'_>, b: &ColumnPair<'_>, evidence: Evidence) -> Signal {
    Signal { related: vec![b.name.to_owned()], ..a.signal(Claim::ColumnsSwapped, evidence) }
}

impl Describe for Evidence {
    fn is_exact(&self) -> bool {
        matches!(self, Self::Relation { .. })
    }

    fn word(&self, signal: &Signal) -> Sentence {
        Sentence::new(format!("it and {} traded contents", signal.related.concat())).because(match self {
            Self::Histories { strangeness } => {
                format!("each differs from its own history by {strangeness} or more, and fits the other's")
            }
            Self::Relation { relation, broken, rows } => format!(
                "{} of {} sampled rows break \"{relation}\", which holds again once they are traded back",
                count(*broken),
                count(*rows)
            ),
        })
    }
}

#[cfg(test)]
mod tests;
