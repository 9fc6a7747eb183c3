//! Catches a column with far more nulls than usual, or with none where it always had some.
//! Misfires on a real event that blanks more rows than any in the history did.
//!
//! A column is judged given its *companions*, the columns that go null with it. A storm blanks
//! departure, arrival and delay at once, as every cancellation does. A bad cast blanks one column
//! alone, so that shows on the rows where the companions are filled.

mod confined;
mod pooled;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{
    detect::{
        Case, ColumnPair, Describe, Detector, OpenClaim, Proposal, Signal, Support,
        nulls::{are_null_together, lone_nulls, nulls_of},
        odds::{Excess, chance_of_excess, chance_of_none},
        segment::located,
    },
    model::{
        Claim, Direction, Kind, Sentence, Severity, Share,
        wording::{count, counted, list, percent},
    },
    profile::{Column, Profile, is_missing},
    reference::{Table, matched_rows},
    sketch::stats::{highest, latest, lowest, mean, median, ratio},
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
/// Nulls with one cause are as many in each column, to within one in this many.
const SAME_COUNT_ONE_IN: u64 = 20;

pub struct NullRate;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Evidence {
    Vanished {
        rows: u64,
        usual: Share,
    },
    /// `usual` and `highest` are the shares in the `earlier_loads`.
    Risen {
        cells: u64,
        rows: u64,
        usual: Share,
        highest: Share,
        earlier_loads: usize,
        alone: Option<Alone>,
    },
    /// The latest `loads` together, against the share in those before them.
    Pooled {
        cells: u64,
        rows: u64,
        loads: usize,
        usual: Share,
    },
    /// The sampled rows of one segment.
    InSegment {
        cells: u64,
        rows: u64,
        usual: Share,
    },
}

/// The nulls on the rows whose companions are filled.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Alone {
    companions: Vec<String>,
    share: Share,
    usual: Share,
}

impl Detector<ColumnPair<'_>> for NullRate {
    fn propose(&self, column: &ColumnPair<'_>) -> Proposal {
        let nulls = Nulls::of(column);
        let found = if nulls.cells == 0 {
            vanished(column, &nulls)
        } else {
            let is_allowed = |signal: &Signal| signal.chance.is_some_and(|chance| column.load.budget().allows(chance));
            [emptied, risen, confined::detect, pooled::detect]
                .iter()
                .find_map(|find| find(column, &nulls).filter(is_allowed))
        };
        Proposal::of(found.filter(|_| !(column.is_new_rows && is_filled_later(column))))
    }

    /// A code that was turned into nulls is gone.
    fn explains(&self, _: &Signal, other: &Signal, _: &Case<'_, ColumnPair<'_>>) -> bool {
        other.kind() == Kind::CategoryVanished
    }

    /// Nulls that were filled with a default, or spelled out, are that fault's doing.
    fn is_symptom_of(&self, symptom: &Signal, _: &Signal, _: &ColumnPair<'_>) -> bool {
        symptom.goes(Kind::NullRate, Direction::Down)
    }

    fn still_holds(&self, open: &OpenClaim<'_>, column: &ColumnPair<'_>) -> Support {
        if open.claim.kind() != Kind::NullRate {
            return Support::No;
        }
        let share = |cells: &Column, profile: &Profile| {
            let (nulls, rows) = nulls_of(column, cells, profile);
            ratio(nulls, rows)
        };
        match open.by_measure(column, share) {
            Support::No if pooled::is_too_small_to_tell(open, column) => Support::CannotTell,
            support => support,
        }
    }

    fn folds(&self) -> Option<Kind> {
        Some(Kind::NullRate)
    }

    fn has_same_cause(&self, first: (&Signal, &ColumnPair<'_>), second: (&Signal, &ColumnPair<'_>)) -> bool {
        let rows_agree = first.0.rows.zip(second.0.rows).is_some_and(|(a, b)| a.abs_diff(b) * SAME_COUNT_ONE_IN <= a);
        rows_agree && are_null_together(first.1, second.1)
    }

    fn needs_values(&self) -> bool {
        false
    }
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

fn vanished(column: &ColumnPair<'_>, nulls: &Nulls) -> Option<Signal> {
    if lowest(nulls.earlier_shares.iter().copied()) < LEAST_REGULAR_SHARE || nulls.usual >= 1.0 || column.is_borrowed()
    {
        return None;
    }
    let (chance, evidence) = (
        chance_of_none(&nulls.history, nulls.rows),
        Evidence::Vanished { rows: nulls.rows, usual: Share::new(nulls.usual) },
    );
    let signal = column.signal(Claim::NullRate { direction: Direction::Down }, evidence);
    (chance < NO_NULLS_CHANCE).then(|| signal.by_chance(chance))
}

/// Every cell is null, where even the emptiest earlier load had values.
fn emptied(column: &ColumnPair<'_>, nulls: &Nulls) -> Option<Signal> {
    if nulls.cells < nulls.rows || nulls.cells < FEWEST_JOINT_NULLS {
        return None;
    }
    // A small load without a null does not show that there never is one.
    let like_load = |&(cells, rows): &(u64, u64)| ratio(cells + 1, rows + 2).powf(nulls.rows as f64);
    let by_sampling: Vec<f64> = nulls.history.iter().map(like_load).collect();
    let chance = mean(&by_sampling).min(chance_of_excess(&nulls.history, (nulls.cells, nulls.rows)));
    let has_always_had_values = !by_sampling.is_empty() && nulls.earlier_shares.iter().all(|&share| share < 1.0);
    has_always_had_values.then(|| risen_signal(column, nulls, None, &[]).by_chance(chance))
}

fn risen(column: &ColumnPair<'_>, nulls: &Nulls) -> Option<Signal> {
    if nulls.share < nulls.usual + LEAST_RISE {
        return None;
    }
    let overall = Excess::of(&nulls.history, (nulls.cells, nulls.rows));
    let companions = if column.is_new_rows { Vec::new() } else { companions(column) };
    let (alone, overall) = if companions.is_empty() {
        (None, overall.filter(|excess| excess.is_beyond(LEAST_SCORE)))
    } else {
        (lone_excess(column, &companions), overall.filter(|&excess| is_beyond_any_event(excess)))
    };
    let chance = alone.into_iter().chain(overall).map(|excess| excess.chance).reduce(f64::min)?;
    let signal = risen_signal(column, nulls, alone, &companions).by_chance(chance);
    Some(match confined::segment(column, nulls) {
        Some(segment) => signal.within(segment),
        None => located(column, signal, |text| is_missing(text, column.expected)),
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

fn risen_signal(column: &ColumnPair<'_>, nulls: &Nulls, alone: Option<Excess>, companions: &[&str]) -> Signal {
    let &Nulls { cells, rows, share, usual, .. } = nulls;
    let names = companions.iter().map(|original_name| column.load.renames.current_of(original_name).to_owned());
    let evidence = Evidence::Risen {
        cells,
        rows,
        usual: Share::new(usual),
        highest: Share::new(highest(nulls.earlier_shares.iter().copied())),
        earlier_loads: nulls.history.len(),
        alone: alone.map(|excess| Alone {
            companions: names.collect(),
            share: Share::new(excess.share),
            usual: Share::new(excess.usual),
        }),
    };
    let signal = column.signal(Claim::NullRate { direction: Direction::Up }, evidence).on_rows(cells);
    signal.raised_if(share - usual >= STOPPING_RISE, Severity::Stop)
}

fn nulls_among(cells: u64, rows: u64) -> String {
    format!("{} of {} cells ({}) are null", count(cells), count(rows), percent(ratio(cells, rows)))
}

impl Describe for Evidence {
    fn word(&self, _: &Signal) -> Sentence {
        match self {
            Self::Vanished { rows, usual } => {
                Sentence::new(format!("none of {} cells is null, where {usual} usually are", count(*rows)))
                    .because("is a default filling them?")
            }
            Self::Pooled { cells, rows, loads, usual } => {
                Sentence::new(format!("{} in the last {loads} loads", nulls_among(*cells, *rows)))
                    .and(format!("before them {usual} were"))
            }
            Self::InSegment { cells, rows, usual } => {
                Sentence::new(nulls_among(*cells, *rows)).and(format!("usually {usual} are"))
            }
            Self::Risen { cells, rows, usual, highest, earlier_loads, alone } => {
                let before = match highest.is_zero() {
                    true => format!("none was in {}", counted(*earlier_loads, "earlier load")),
                    false => format!("usually {usual} are, and at most {highest}"),
                };
                let alone = alone.as_ref().map(|Alone { companions, share, usual }| {
                    format!(
                        "{share} of the rows where {} is filled, against {usual}",
                        list(companions, COMPANIONS_SHOWN)
                    )
                });
                Sentence::new(nulls_among(*cells, *rows)).and(before).and_any(alone)
            }
        }
    }
}

#[cfg(test)]
mod tests;
