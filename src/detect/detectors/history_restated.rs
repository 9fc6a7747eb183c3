//! Catches numbers that were rewritten on rows that had been delivered already, beyond the feed's habit.
//! Misfires on a real event that touches many old rows at once, such as the first mass refund.

use serde::{Deserialize, Serialize};

use crate::{
    detect::{
        Case, ColumnPair, Describe, Detector, Proposal, Signal,
        odds::{chance_of_excess, totals},
    },
    model::{Claim, Class, Kind, Mode, Role, Sentence, Share, Stamp, wording::count},
    sketch::stats::{highest, ratio, spread},
};

/// A column in which more than this share of the rows has changed in one load is a moving figure.
const MOVING_SHARE: f64 = 0.3;
/// The odds that a row changed must be this many times the largest so far.
const HABIT_MARGIN: f64 = 5.0;
/// Single rows are corrected all the time, so it takes this share of them.
const LEAST_SHARE: f64 = 0.02;
/// It also takes this many rows.
const FEWEST_ROWS: u64 = 3;
/// It takes this many steps to show a habit.
const FEWEST_STEPS: usize = 2;
/// A figure that no entity has changed in this many steps is a constant, and one changed row is enough.
const STEPS_OF_A_CONSTANT: usize = 7;
/// Prices have two decimals and change by themselves. A constant such as a latitude is finer than this scale.
const PRICE_SCALE: f64 = 100.0;
/// Decimal fractions are not exact as floats, so a number this close to a whole one is whole.
const WHOLE_TOLERANCE: f64 = 1e-6;
/// The scatter of fewer moves than this is too rough to judge.
const FEWEST_SCATTERED_ROWS: usize = 20;
/// Moving figures may scatter by less than this, as a logarithm, on a lively day.
const LEAST_SCATTER: f64 = 0.2;
/// The scatter must be this many times the largest so far.
const SCATTER_MARGIN: f64 = 8.0;

pub struct HistoryRestated;

/// The counts are of the row sample.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Evidence {
    Changed {
        changed: u64,
        rows: u64,
        since: Stamp,
        habit: Share,
    },
    /// How much the keys' moves differ from one another, now and at most before.
    Scattered {
        rows: u64,
        since: Stamp,
        scatter: Share,
        usual: Share,
    },
}

impl Detector<ColumnPair<'_>> for HistoryRestated {
    fn propose(&self, column: &ColumnPair<'_>) -> Proposal {
        Proposal::of(detect(column))
    }

    fn explains(&self, _: &Signal, other: &Signal, _: &Case<'_, ColumnPair<'_>>) -> bool {
        other.class() == Class::Observation || other.kind().is_about_codes()
    }

    /// A stand-in or a recode rewrites old rows too, and says how.
    fn is_symptom_of(&self, _: &Signal, earlier: &Signal, _: &ColumnPair<'_>) -> bool {
        earlier.kind() != Kind::NullRate
    }

    fn folds(&self) -> Option<Kind> {
        Some(Kind::HistoryRestated)
    }

    fn has_same_cause(&self, _: (&Signal, &ColumnPair<'_>), _: (&Signal, &ColumnPair<'_>)) -> bool {
        true
    }
}

/// Whether most of the column's numbers have more decimals than a price.
fn is_finer_than_prices(column: &ColumnPair<'_>) -> bool {
    let numbers = column.now.numbers();
    let is_fine =
        |number: &&(f64, u64)| ((number.0 * PRICE_SCALE).round() - number.0 * PRICE_SCALE).abs() > WHOLE_TOLERANCE;
    numbers.iter().filter(is_fine).count() * 2 > numbers.len()
}

/// Figures that move anyway, and whose keys have now each moved far and in their own way, as after a bad join.
fn scattered(column: &ColumnPair<'_>) -> Option<Signal> {
    let (load, since) = (column.load, column.past.last().filter(|_| !column.is_young())?.load);
    let moves = Some(load.step_from(since)?.moves(column.original_name))
        .filter(|moves| moves.len() >= FEWEST_SCATTERED_ROWS)?;
    let scatter = Some(spread(&moves)).filter(|&scatter| scatter >= LEAST_SCATTER)?;
    let steps = column.recent().iter().filter_map(|past| load.step_to(past.load));
    let usual = highest(steps.map(|step| spread(&step.moves(column.original_name))));
    let evidence = Evidence::Scattered {
        rows: moves.len() as u64,
        since: since.stamp,
        scatter: Share::new(scatter),
        usual: Share::new(usual),
    };
    (scatter >= SCATTER_MARGIN * usual).then(|| column.signal(Claim::HistoryRestated, evidence))
}

fn detect(column: &ColumnPair<'_>) -> Option<Signal> {
    let load = column.load;
    let approved = column.habits().map_or(0.0, |habits| habits.restated);
    let is_followed = load.mode().repeats_rows() && !load.export.key.is_empty() && !column.is_narrowed();
    if !is_followed || column.role != Role::Measure {
        return None;
    } else if approved > MOVING_SHARE {
        return scattered(column);
    }
    let since = column.past.last()?.load;
    let (changed, rows) = Some(load.step_from(since)?.restated(column.original_name)).filter(|counts| counts.0 > 0)?;
    // While a change is open, the last normal load lies several steps back, and each step has made its own edits.
    let steps =
        load.reference.past.iter().filter(|past| past.stamp >= since.stamp && load.reference.is_own(past)).count();
    let odds = |share: f64| share / (1.0 - share);
    let is_far_beyond = |habit: f64| odds(ratio(changed, rows)) >= HABIT_MARGIN * odds(habit) * steps as f64;
    let is_many = changed >= FEWEST_ROWS && ratio(changed, rows) >= LEAST_SHARE && is_far_beyond(approved);
    let may_be_constant = load.mode() == Mode::Register && approved == 0.0 && is_finer_than_prices(column);
    if !is_many && !may_be_constant {
        return None;
    }
    // The step into a change is no habit, whether that change is still open or has been accepted.
    let opens_change = |stamp: Stamp| {
        let mut changes = load.reference.open.iter().chain(&load.reference.accepted);
        changes.any(|change| change.opened == stamp && change.signal.is_about(column.name))
    };
    let earlier =
        column.recent().iter().filter(|past| !opens_change(past.load.stamp)).filter_map(|past| load.step_to(past.load));
    let history: Vec<(u64, u64)> =
        earlier.map(|step| step.restated(column.original_name)).filter(|step| step.1 > 0).collect();
    let habit = highest(history.iter().map(|&(changed, rows)| ratio(changed, rows))).max(approved);
    let evidence = Evidence::Changed { changed, rows, since: since.stamp, habit: Share::new(habit) };
    let signal = column
        .signal(Claim::HistoryRestated, evidence)
        .on_rows((ratio(changed, rows) * column.filled() as f64).round() as u64);
    if may_be_constant && totals(&history).0 == 0 && history.len() >= STEPS_OF_A_CONSTANT {
        return Some(signal);
    }
    let is_beyond_habit = is_many && habit <= MOVING_SHARE && is_far_beyond(habit);
    (is_beyond_habit && history.len() >= FEWEST_STEPS)
        .then(|| signal.by_chance(chance_of_excess(&history, (changed, rows * steps as u64))))
}

impl Describe for Evidence {
    fn is_exact(&self) -> bool {
        true
    }

    fn word(&self, _: &Signal) -> Sentence {
        let headline = Sentence::new("old rows were rewritten");
        match self {
            Self::Changed { changed, rows, since, habit } => headline
                .because(format!(
                    "{} of {} sampled rows have another number than on {since}",
                    count(*changed),
                    count(*rows)
                ))
                .and(if habit.is_zero() {
                    "none has changed before".to_owned()
                } else {
                    format!("at most {habit} have changed before")
                }),
            Self::Scattered { rows, since, scatter, usual } => headline
                .because(format!("the moves of {} sampled keys since {since} differ by {scatter}", count(*rows)))
                .and(format!("they have differed by at most {usual} before")),
        }
    }
}

#[cfg(test)]
mod tests;
