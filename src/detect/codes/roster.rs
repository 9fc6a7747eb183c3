//! Which values of a column are gone and which are new, and how surprising each is.

use chrono::Datelike;

use crate::{
    detect::{
        odds::chance_of_none,
        pair::{ColumnPair, PastColumn},
    },
    model::{ColumnType, Role, Stamp},
    profile::{Column, personal::is_mask, spelled_form},
    reference::Turnover,
    sketch::stats::{highest, latest, lowest, mean, ratio, share},
};

/// Only so many of the largest values on either side are weighed.
const MOST_WEIGHED: usize = 150;
/// So many numbers on each side of a missing one show how well that part of a scale is filled.
const NEIGHBOURS: usize = 2;

#[derive(Clone, Debug)]
pub struct Gone<'a> {
    pub text: &'a str,
    /// The chance that an ordinary load of this size lacks it.
    pub chance: f64,
    /// Its share of the filled cells in earlier loads: the mean, the lowest and the highest.
    pub usual: f64,
    pub range: (f64, f64),
    pub loads: usize,
    /// No load of this kind of day has lacked it.
    pub is_unfailing: bool,
}

#[derive(Clone, Debug)]
pub struct Fresh<'a> {
    pub text: &'a str,
    pub rows: u64,
    /// The chance that an ordinary load brings a new value this large.
    pub chance: f64,
    /// It is not built like any known value.
    pub is_alien: bool,
}

pub struct Roster<'a> {
    /// Largest first, both.
    pub gone: Vec<Gone<'a>>,
    pub fresh: Vec<Fresh<'a>>,
    pub turnover: Turnover<'a>,
    /// The loads list the same things each time, so that a single row is no accident of sampling.
    pub is_census: bool,
}

fn repeats_counts(view: &ColumnPair<'_>) -> bool {
    let unchanged = |pair: &[PastColumn<'_>]| {
        let (before, after) = (&pair[0].column.values, &pair[1].column.values);
        let rows_off: u64 = after.beside(before).map(|(_, now, then)| now.abs_diff(then)).sum();
        let equal = after.beside(before).filter(|(_, now, then)| now == then).count();
        after.len() >= 2 && (equal * 10 >= after.len() * 8) && rows_off * 20 <= after.total()
    };
    let steps = latest(&view.past, 9).windows(2);
    steps.len() >= 2 && steps.clone().filter(|pair| unchanged(pair)).count() * 4 >= steps.len() * 3
}

/// In a census whose members come and go, a value of one row comes and goes with them.
fn is_settled(view: &ColumnPair<'_>, turnover: &Turnover<'_>) -> bool {
    let singles = view
        .past
        .last()
        .map_or(0.0, |seen| share(seen.column.values.iter().filter(|v| v.1 == 1).count(), seen.column.values.len()));
    let learned = view.load.reference.learned;
    let members_change = !learned.keys_are_fixed && (!learned.key.is_empty() || view.is_young());
    let left = turnover.values.values().filter(|value| value.first + value.loads < view.past.len()).count();
    turnover.rate() <= 0.1
        && left * 10 <= view.past.len()
        && !(members_change && singles > 0.1 && turnover.values.len() > 20)
}

/// Past the cap a count is a lower bound, and only a large one says anything.
fn least_rows(column: &Column) -> u64 {
    if column.complete { 1 } else { (column.rows() / 500).max(100) }
}

/// On a day when a measure's level has moved, a number thins out with those beside it.
/// This is the part of their usual rows that they still have.
fn neighbours_left(view: &ColumnPair<'_>, text: &str) -> f64 {
    let numbers = view.now.numbers();
    let is_scale = view.role == Role::Measure && numbers.len() > super::SHORT_LIST;
    let Some(missing) = view.now.reading.number(text).filter(|_| is_scale) else { return 1.0 };
    let at = numbers.partition_point(|number| number.0 < missing);
    let beside = &numbers[at.saturating_sub(NEIGHBOURS)..numbers.len().min(at + NEIGHBOURS)];
    let share_in = |column: &Column| {
        ratio(beside.iter().map(|number| column.count_of_number(number.0)).sum(), column.filled_as(view.expected))
    };
    let usual = mean(&view.recent().iter().map(|seen| share_in(&seen.column)).collect::<Vec<_>>());
    if usual > 0.0 { (share_in(&view.now) / usual).min(1.0) } else { 1.0 }
}

fn gone<'a>(view: &ColumnPair<'_>, text: &'a str) -> Gone<'a> {
    let is_weekend = |stamp: Stamp| stamp.date().weekday().num_days_from_monday() >= 5;
    let all = view
        .series(|column| Some((column.values.count(text), column.filled_as(view.expected))).filter(|load| load.1 > 0));
    let counts = |alike: bool| -> Vec<(u64, u64)> {
        all.iter().filter(|load| !alike || is_weekend(load.0) == is_weekend(view.stamp())).map(|load| load.1).collect()
    };
    let (every_day, alike) = (counts(false), counts(true));
    let trials = (view.filled() as f64 * neighbours_left(view, text)) as u64;
    // A code that only working days have is regular on those.
    let by_kind_of_day = if alike.len() >= 6 { chance_of_none(&alike, trials) } else { 1.0 };
    let shares: Vec<f64> = every_day.iter().map(|&(rows, filled)| ratio(rows, filled)).collect();
    let mut chance = chance_of_none(&every_day, trials);
    let is_on_such_days = alike.len() >= 6
        && alike.iter().all(|load| load.0 > 0)
        && every_day.iter().filter(|load| load.0 == 0).count() >= 3;
    if is_on_such_days {
        chance = chance.min(by_kind_of_day);
    }
    let loads = every_day.iter().filter(|load| load.0 > 0).count();
    Gone {
        text,
        chance,
        usual: mean(&shares),
        range: (lowest(shares.iter().copied()), highest(shares)),
        loads,
        is_unfailing: is_on_such_days || loads == every_day.len(),
    }
}

impl<'a> Roster<'a> {
    /// None where no value of any size has come or gone.
    pub fn of(view: &'a ColumnPair<'a>) -> Option<Self> {
        let (now, last) = (view.now.as_ref(), view.past.last()?.column.as_ref());
        // A key is a list of codes only where the same keys come back.
        if view.role == Role::Key
            && now.values.beside(&last.values).filter(|value| value.2 > 0).count() * 2 < now.values.len()
        {
            return None;
        }
        let is_census = view.role != Role::Measure
            && !view.is_gain
            && now.complete
            && !view.is_borrowed()
            && (repeats_counts(view)
                || (view.load.has_same_rows() && now.rows().abs_diff(last.rows()) * 50 <= last.rows()));
        let is_short = view.role == Role::Code;
        let least = least_rows(now).max(least_rows(last)).max(if is_census || is_short { 1 } else { 3 });
        // `495` and `495.00` are one value.
        let count_in = |column: &Column, text: &str, spelled_as: &Column| match column.values.count(text) {
            0 if view.expected == ColumnType::Number => {
                spelled_as.reading.number(text).map_or(0, |number| column.count_of_number(number))
            }
            count => count,
        };
        let is_code = |text: &str| {
            !is_mask(text) && (view.expected == ColumnType::String || !crate::profile::is_null_word(text.as_bytes()))
        };
        let mut missing: Vec<(&str, u64)> = (latest(&view.past, if is_census { 1 } else { 3 }).iter())
            .flat_map(|seen| {
                seen.column
                    .values
                    .iter()
                    .filter(move |&(text, rows)| rows >= least && count_in(now, text, &seen.column) == 0)
            })
            .filter(|value| is_code(value.0))
            .collect();
        missing.sort_unstable_by_key(|&(text, rows)| (text, u64::MAX - rows));
        missing.dedup_by_key(|value| value.0);
        missing.sort_by_key(|&(_, rows)| u64::MAX - rows);

        let approved = view.learned.and_then(|learned| learned.codes.as_ref());
        let was_replaced = |text: &str| {
            view.load
                .reference
                .accepted
                .iter()
                .any(|m| m.original_names == [view.original_name] && m.finding.from.as_deref() == Some(text))
        };
        let is_approved = |text: &str| approved.is_some_and(|codes| codes.contains(text)) && !was_replaced(text);
        let is_new = |&(text, rows): &(&str, u64)| {
            rows >= least
                && is_code(text)
                && !is_approved(text)
                && view.past.iter().rev().all(|seen| count_in(&seen.column, text, now) == 0)
        };
        let mut arrived: Vec<(&str, u64)> = now.values.iter().filter(is_new).collect();
        arrived.sort_by_key(|&(_, rows)| u64::MAX - rows);
        let mut gone: Vec<Gone<'a>> = missing.iter().take(MOST_WEIGHED).map(|value| gone(view, value.0)).collect();
        gone.sort_by(|a, b| b.usual.total_cmp(&a.usual));
        if arrived.is_empty() && !is_census && gone.iter().all(|gone| gone.chance > 0.01)
            || gone.len() + arrived.len() == 0
        {
            return None;
        }

        let turnover = view.turnover();
        let is_census = is_census && is_settled(view, &turnover);
        let fresh = arrived.into_iter().take(MOST_WEIGHED).map(|(text, rows)| {
            let form = spelled_form(now.reading.parse(text.as_bytes()), text);
            let has_length =
                |column: &Column| column.tally.lengths.iter().any(|bin| bin.0 as usize == text.chars().count());
            let is_alien = !view.past.iter().any(|seen| seen.column.tally.forms.count(&form) > 0)
                || !view.past.iter().any(|seen| has_length(&seen.column));
            Fresh { text, rows, chance: chance_of_newcomer(view, &turnover, rows), is_alien }
        });
        Some(Self { fresh: fresh.collect(), gone, turnover, is_census })
    }
}

/// From how large this column's newcomers have been, with a heavy tail beyond the largest.
fn chance_of_newcomer(view: &ColumnPair<'_>, turnover: &Turnover<'_>, rows: u64) -> f64 {
    let filled = |seen: &PastColumn<'_>| seen.column.filled_as(view.expected).max(1) as f64;
    // A burst keeps its size in a smaller load, and may grow with a larger one.
    let sizes = view
        .past
        .iter()
        .zip(&turnover.newcomers)
        .map(|(seen, &rows)| rows as f64 * (view.filled() as f64 / filled(seen)).max(1.0));
    let mut sizes: Vec<f64> = sizes.collect();
    if view.past.len() < 4 && view.role != Role::Code {
        sizes.push(
            view.past
                .last()
                .map_or(0.0, |seen| seen.column.values.iter().map(|value| value.1).max().unwrap_or(0) as f64 / 4.0),
        );
    }
    let as_large = sizes.iter().filter(|&&size| size >= rows as f64).count();
    let largest = highest(sizes.iter().copied()).max(1.0);
    let by_history = (as_large + 1) as f64 / (sizes.len() + 1) as f64 * (largest / rows as f64).min(1.0).powf(1.5);
    let earlier: f64 = view.past.iter().map(filled).sum();
    let by_sampling = (view.filled() as f64 / (view.filled() as f64 + earlier)).powf(rows as f64);
    by_history.max(by_sampling)
}
