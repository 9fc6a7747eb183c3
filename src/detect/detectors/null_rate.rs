//! Catches a column with far more nulls than usual, or with none where it always had some.
//! Misfires on a real event that blanks more rows than any in the history did.
//!
//! A column is judged given its *companions*, the columns that go null with it. A storm blanks
//! departure, arrival and delay at once, as every cancellation does. A bad cast blanks one column
//! alone, so that shows on the rows where the companions are filled.

use std::collections::BTreeMap;

use crate::{
    detect::{
        nulls::{lone_nulls, nulls_of},
        odds::{Excess, chance_of_none},
        pair::ColumnPair,
        segment::located,
    },
    model::{
        Direction, Finding, Kind, Severity,
        wording::{count, counted, list, percent},
    },
    profile::is_missing,
    reference::{Table, matched_rows},
    sketch::stats::{highest, latest, lowest, median, ratio},
};

/// Nulls are missed only if every earlier load had at least this share of them.
const LEAST_REGULAR_SHARE: f64 = 0.05;
/// A load without nulls is mostly good news, so it must be this unlikely.
const NO_NULLS_CHANCE: f64 = 2e-5;
/// A smaller rise in the share of nulls harms nobody, however certain it is.
const LEAST_RISE: f64 = 0.005;
/// The share of nulls must be this many deviations above the usual one.
const LEAST_SCORE: f64 = 4.0;
/// Companions are not perfect, so the nulls that stand alone must rise by this much.
const LEAST_LONE_RISE: f64 = 0.02;
/// Going null together is what companions do, so it takes this many deviations.
const LEAST_JOINT_SCORE: f64 = 6.0;
/// Their share of nulls must also pass that of the worst earlier load by this much.
const LEAST_JOINT_RISE: f64 = 0.2;
/// No real event blanks this share of the rows, with companions or without.
const NEARLY_ALL: f64 = 0.95;
/// A column that loses this share of its cells is no longer fit to load.
const STOPPING_RISE: f64 = 0.4;
/// One column's null implies another's if the other follows it this often.
const IMPLIED_SHARE: f64 = 0.8;
/// The other may be null in at most this share of the remaining rows, or it is simply sparse.
const UNIMPLIED_SHARE: f64 = 0.2;
/// One or two rows on which both columns are null may be a coincidence.
const FEWEST_JOINT_NULLS: u64 = 3;
/// This many of the latest loads show whether nulls get filled in later.
const BACKFILL_LOADS: usize = 3;
/// The message names this many companions, to stay on one line.
const COMPANIONS_SHOWN: usize = 3;

pub fn detect(column: &ColumnPair<'_>) -> Option<Finding> {
    let nulls = Nulls::of(column);
    let found = if nulls.cells == 0 { vanished(column, &nulls) } else { risen(column, &nulls) };
    found.filter(|_| !(column.is_gain && is_filled_later(column)))
}

/// A column's nulls in this load and in the earlier ones.
struct Nulls {
    cells: u64,
    rows: u64,
    share: f64,
    /// The nulls and the rows of each earlier load that had rows.
    history: Vec<(u64, u64)>,
    earlier_shares: Vec<f64>,
    usual: f64,
}

impl Nulls {
    fn of(column: &ColumnPair<'_>) -> Self {
        let (cells, rows) = nulls_of(column, &column.now, column.load.now);
        let earlier = column.past.iter().map(|past| nulls_of(column, &past.column, &past.load.profile));
        let history: Vec<(u64, u64)> = earlier.filter(|&(_, rows)| rows > 0).collect();
        let earlier_shares: Vec<f64> = history.iter().map(|&(cells, rows)| ratio(cells, rows)).collect();
        Self { cells, rows, share: ratio(cells, rows), usual: median(&earlier_shares), history, earlier_shares }
    }
}

fn vanished(column: &ColumnPair<'_>, nulls: &Nulls) -> Option<Finding> {
    let has_vanished = lowest(nulls.earlier_shares.iter().copied()) >= LEAST_REGULAR_SHARE
        && nulls.usual < 1.0
        && !column.is_borrowed()
        && chance_of_none(&nulls.history, nulls.rows) < NO_NULLS_CHANCE;
    has_vanished.then(|| vanished_finding(column, nulls))
}

fn risen(column: &ColumnPair<'_>, nulls: &Nulls) -> Option<Finding> {
    if nulls.share < nulls.usual + LEAST_RISE {
        return None;
    }
    let overall = Excess::of(&nulls.history, (nulls.cells, nulls.rows));
    let companions = if column.is_gain { Vec::new() } else { companions(column) };
    let (alone, is_overall) = if companions.is_empty() {
        (None, overall.is_some_and(|excess| excess.is_beyond(LEAST_SCORE)))
    } else {
        (lone_excess(column, &companions), overall.is_some_and(is_beyond_any_event))
    };
    (alone.is_some() || is_overall).then(|| {
        let finding = risen_finding(column, nulls, alone, &companions);
        located(column, finding, |text| is_missing(text, column.expected))
    })
}

fn is_beyond_any_event(excess: Excess) -> bool {
    excess.share >= NEARLY_ALL
        || (excess.score >= LEAST_JOINT_SCORE && excess.share - excess.highest >= LEAST_JOINT_RISE)
}

/// The share of nulls among the rows whose companions are filled, if it is far above the usual one.
fn lone_excess(column: &ColumnPair<'_>, companions: &[&str]) -> Option<Excess> {
    let count_in = |table: Table<'_>| lone_nulls(table, column.original_name, companions);
    let history: Vec<(u64, u64)> =
        column.past.iter().map(|past| count_in(past.table())).filter(|&(_, rows)| rows > 0).collect();
    Excess::of(&history, count_in(column.load.table()))
        .filter(|excess| excess.is_beyond(LEAST_SCORE) && excess.share >= excess.usual + LEAST_LONE_RISE)
}

/// The original names of the columns whose nulls imply this column's, or are implied by them.
fn companions<'a>(column: &'a ColumnPair<'a>) -> Vec<&'a str> {
    let (mut rows, mut ours) = (0, 0);
    let mut theirs: BTreeMap<&str, (u64, u64)> = BTreeMap::new();
    for past in column.recent() {
        let (profile, renames) = (&past.load.profile, &past.load.renames);
        let at = renames.position(profile, column.original_name);
        for (pattern, count) in &profile.facts.null_patterns {
            let is_null = pattern.iter().any(|&null| Some(usize::from(null)) == at);
            rows += count;
            ours += count * u64::from(is_null);
            for other in pattern.iter().filter_map(|&null| profile.columns.get(usize::from(null))) {
                let (nulls, together) = theirs.entry(renames.original_of(&other.name)).or_default();
                *nulls += count;
                *together += count * u64::from(is_null);
            }
        }
    }
    theirs.remove(column.original_name);
    let is_companion = |&(nulls, together): &(u64, u64)| {
        let implies = |first: u64, second: u64| {
            ratio(together, first) >= IMPLIED_SHARE && ratio(second - together, rows - first) <= UNIMPLIED_SHARE
        };
        together >= FEWEST_JOINT_NULLS && (implies(ours, nulls) || implies(nulls, ours))
    };
    theirs.into_iter().filter(|(_, counts)| is_companion(counts)).map(|(original_name, _)| original_name).collect()
}

/// Whether a cumulative export fills the column in later, as with the date on which a deal closes.
/// The nulls that it gained then say nothing of its new rows.
fn is_filled_later(column: &ColumnPair<'_>) -> bool {
    let earlier = latest(&column.past, BACKFILL_LOADS).iter().map(|past| past.table());
    let tables: Vec<Table<'_>> = earlier.chain([column.load.table()]).collect();
    tables.windows(2).any(|pair| {
        let cells = pair[0].cells(column.original_name).zip(pair[1].cells(column.original_name));
        let rows = matched_rows(pair[0], pair[1], &column.load.reference.learned.key);
        cells.is_some_and(|(old, new)| rows.iter().any(|&(a, b)| old.codes[a] == 0 && new.codes[b] > 0))
    })
}

fn vanished_finding(column: &ColumnPair<'_>, nulls: &Nulls) -> Finding {
    let message = format!(
        "none of {} cells is null, where {} usually are: is a default filling them?",
        count(nulls.rows),
        percent(nulls.usual)
    );
    column.finding(Kind::NullRate, message).going(Direction::Down)
}

fn risen_finding(column: &ColumnPair<'_>, nulls: &Nulls, alone: Option<Excess>, companions: &[&str]) -> Finding {
    let &Nulls { cells, rows, share, usual, .. } = nulls;
    let evidence = alone.map_or_else(String::new, |excess| {
        let names = companions.iter().map(|original_name| column.load.renames.current_of(original_name));
        format!(
            "; {} of the rows where {} is filled, against {}",
            percent(excess.share),
            list(names, COMPANIONS_SHOWN),
            percent(excess.usual)
        )
    });
    let before = match highest(nulls.earlier_shares.iter().copied()) {
        0.0 => format!("none was in {}", counted(nulls.history.len(), "earlier load")),
        most => format!("usually {} are, and at most {}", percent(usual), percent(most)),
    };
    let message =
        format!("{} of {} cells ({}) are null; {before}{evidence}", count(cells), count(rows), percent(share));
    let finding = column.finding(Kind::NullRate, message).going(Direction::Up).on_rows(cells);
    finding.raised_if(share - usual >= STOPPING_RISE, Severity::Stop)
}
