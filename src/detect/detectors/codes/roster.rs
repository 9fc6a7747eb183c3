//! Which values of a column are gone and which are new, and how surprising each is.
//!
//! A *census* is a feed whose loads list the same things each time, such as one row per province.
//! Its counts are no sample, so a single row that changes is evidence.

use super::SHORT_LIST;
use crate::{
    detect::{
        clusters::rows_per_observation,
        hours::are_alike_days,
        odds::chance_of_none,
        pair::{ColumnPair, PastColumn},
    },
    model::{ColumnType, Role, Stamp},
    profile::{Column, is_null_word, personal::is_mask, spelled_form},
    reference::{Fraction, Turnover},
    sketch::stats::{highest, latest, lowest, mean, ratio, share},
};

/// Every new value is tried against every missing one, so only this many of the largest on either side are weighed.
const MOST_WEIGHED: usize = 150;
/// So many numbers on each side of a missing one show how well that part of a scale is filled.
const NEIGHBOURS: usize = 2;
/// Outside a list of codes or a census, values on fewer rows than this come and go with every load.
const FEWEST_ENTITY_ROWS: u64 = 3;
/// Past the cap a count is a lower bound, so a value needs one row in this many to be trusted.
const CAPPED_ONE_IN: u64 = 500;
/// Past the cap a value on fewer rows than this may have been dropped from the counts, and not from the load.
const FEWEST_CAPPED_ROWS: u64 = 100;
/// A regular value may sit out a weekend, so missing values are looked for in this many of the latest loads.
const MISSED_FROM_LOADS: usize = 3;
/// With nothing new, absences likelier than this are ordinary, and not worth reading the whole history for.
const ORDINARY_ABSENCE_CHANCE: f64 = 0.01;
/// Keys are a list of codes only if this share of them was in the load before; otherwise they are just new rows.
const RETURNING_KEYS: Fraction = Fraction(1, 2);

/// Whether counts repeat is told from this many loads, so that one busy day does not decide it.
const CENSUS_LOADS: usize = 9;
/// Counts may repeat once by luck, so a census needs this many steps from load to load.
const FEWEST_CENSUS_STEPS: usize = 2;
/// A census is revised now and then, so only this share of its steps must leave the counts alone.
const UNCHANGED_STEPS: Fraction = Fraction(3, 4);
/// The count of a lone value is the row count, so it takes this many values to show a census.
const FEWEST_CENSUS_VALUES: usize = 2;
/// Samples rarely repeat a count exactly, so a step in which this share of the values do is no sample.
const UNCHANGED_VALUES: Fraction = Fraction(8, 10);
/// Rare values repeat their counts by luck, so no more than one row in this many may have moved as well.
const MOVED_ROWS_ONE_IN: u64 = 20;
/// A snapshot that gains or loses more than one row in this many has new members, which bring new values.
const RESIZED_ONE_IN: u64 = 50;
/// Where more than this share of the loads bring a new value, a single new row is no evidence.
const SETTLED_ARRIVAL_RATE: f64 = 0.1;
/// Where values leave more often than once in this many loads, a single missing row is no evidence.
const SETTLED_DEPARTURE_ONE_IN: usize = 10;
/// If more than this share of the values have one row each, members that leave take values with them.
const MOST_SINGLES_SHARE: f64 = 0.1;
/// A list this short is of categories, even if some of them have a single member.
const MOST_CATEGORIES: usize = 20;

/// It takes this many working days, or weekend days, to show that a value is regular on them.
const FEWEST_ALIKE_DAYS: usize = 6;
/// A value that fewer loads than this have lacked follows no weekly pattern, so all days are its guide.
const FEWEST_DAYS_OFF: usize = 3;
/// A value that skips days at random is on all days of one kind by luck, unless that is less likely than this.
const ALIKE_BY_LUCK_CHANCE: f64 = 0.01;

/// Fewer loads than this have not shown how large an entity's newcomers can be.
const FEWEST_NEWCOMER_LOADS: usize = 4;
/// Until they have, a newcomer is assumed that is this many times smaller than the commonest value.
const ASSUMED_NEWCOMER_DIVISOR: f64 = 4.0;
/// Bursts have heavy tails, so beyond the largest so far the chance falls only by this power of the size.
const NEWCOMER_TAIL_POWER: f64 = 1.5;

/// A value that recent loads had, and this one lacks.
#[derive(Clone, Debug)]
pub struct Gone<'a> {
    pub text: &'a str,
    /// The chance that an ordinary load of this size lacks it.
    pub chance: f64,
    /// The same where rows come in clusters, so that the load has fewer chances to show it.
    pub chance_in_clusters: f64,
    /// Its mean share of the filled cells in earlier loads.
    pub usual: f64,
    /// Its lowest and its highest share.
    pub range: (f64, f64),
    /// How many recent loads had it.
    pub loads: usize,
    /// No load of this kind of day has lacked it.
    pub is_unfailing: bool,
}

/// A value that this load has, and no earlier one had.
#[derive(Clone, Debug)]
pub struct Fresh<'a> {
    pub text: &'a str,
    pub rows: u64,
    /// The chance that an ordinary load brings a new value this large.
    pub chance: f64,
    /// It is not built like any known value.
    pub is_alien: bool,
}

/// The values that went and those that came, each with the largest first.
pub struct Roster<'a> {
    pub gone: Vec<Gone<'a>>,
    pub fresh: Vec<Fresh<'a>>,
    pub turnover: Turnover<'a>,
    /// The loads list the same things each time, so that a single row is no accident of sampling.
    pub is_census: bool,
    /// So many rows are worth one observation.
    pub rows_per_observation: f64,
}

/// Whether each value tends to have exactly as many rows as in the load before.
fn repeats_counts(column: &ColumnPair<'_>) -> bool {
    let is_unchanged = |step: &[PastColumn<'_>]| {
        let (before, after) = (&step[0].column.values, &step[1].column.values);
        let moved_rows: u64 = after.beside(before).map(|(_, now, then)| now.abs_diff(then)).sum();
        let equal = after.beside(before).filter(|(_, now, then)| now == then).count();
        after.len() >= FEWEST_CENSUS_VALUES
            && UNCHANGED_VALUES.is_reached(equal, after.len())
            && moved_rows * MOVED_ROWS_ONE_IN <= after.total()
    };
    let steps = latest(&column.past, CENSUS_LOADS).windows(2);
    steps.len() >= FEWEST_CENSUS_STEPS
        && UNCHANGED_STEPS.is_reached(steps.clone().filter(|step| is_unchanged(step)).count(), steps.len())
}

fn looks_like_census(column: &ColumnPair<'_>, last: &Column) -> bool {
    let keeps_size = || column.now.rows().abs_diff(last.rows()) * RESIZED_ONE_IN <= last.rows();
    column.role != Role::Measure
        && !column.is_new_rows
        && column.now.complete
        && !column.is_borrowed()
        && !column.has_life_cycle()
        && (repeats_counts(column) || (column.load.has_same_rows() && keeps_size()))
}

/// Whether a census keeps its values. Where its members come and go, a value of one row goes with them.
fn is_settled(column: &ColumnPair<'_>, turnover: &Turnover<'_>) -> bool {
    let singles = column.past.last().map_or(0.0, |past| {
        share(past.column.values.iter().filter(|value| value.1 == 1).count(), past.column.values.len())
    });
    let learned = column.load.reference.learned;
    let members_change = !learned.keys_are_fixed && (!learned.key.is_empty() || column.is_young());
    let departures = turnover.values.values().filter(|value| value.first + value.loads < column.past.len()).count();
    turnover.rate() <= SETTLED_ARRIVAL_RATE
        && departures * SETTLED_DEPARTURE_ONE_IN <= column.past.len()
        && !(members_change && singles > MOST_SINGLES_SHARE && turnover.values.len() > MOST_CATEGORIES)
}

/// The smallest count that can be trusted.
fn least_rows(cells: &Column) -> u64 {
    if cells.complete { 1 } else { (cells.rows() / CAPPED_ONE_IN).max(FEWEST_CAPPED_ROWS) }
}

/// On a day when a measure's level has moved, a number thins out with those beside it.
/// This is the part of their usual rows that they still have.
fn neighbours_left(column: &ColumnPair<'_>, text: &str) -> f64 {
    let numbers = column.now.numbers();
    let is_scale = column.role == Role::Measure && numbers.len() > SHORT_LIST;
    let Some(missing) = column.now.reading.number(text).filter(|_| is_scale) else { return 1.0 };
    let at = numbers.partition_point(|number| number.0 < missing);
    let beside = &numbers[at.saturating_sub(NEIGHBOURS)..numbers.len().min(at + NEIGHBOURS)];
    let share_in = |cells: &Column| {
        ratio(beside.iter().map(|number| cells.count_of_number(number.0)).sum(), cells.filled_as(column.expected))
    };
    let usual = mean(&column.recent().iter().map(|past| share_in(&past.column)).collect::<Vec<_>>());
    if usual > 0.0 { (share_in(&column.now) / usual).min(1.0) } else { 1.0 }
}

fn gone<'a>(column: &ColumnPair<'_>, text: &'a str) -> Gone<'a> {
    let all = column
        .series(|cells| Some((cells.values.count(text), cells.filled_as(column.expected))).filter(|load| load.1 > 0));
    let counts = |alike: bool| -> Vec<(u64, u64)> {
        let is_wanted = |stamp: Stamp| !alike || are_alike_days(stamp, column.stamp());
        all.iter().filter(|load| is_wanted(load.0)).map(|load| load.1).collect()
    };
    let (every_day, alike) = (counts(false), counts(true));
    let trials = (column.filled() as f64 * neighbours_left(column, text)) as u64;
    let shares: Vec<f64> = every_day.iter().map(|&(rows, filled)| ratio(rows, filled)).collect();
    let mut chance = chance_of_none(&every_day, trials);
    // A code that only working days have is regular on those.
    let is_on_such_days = alike.len() >= FEWEST_ALIKE_DAYS
        && alike.iter().all(|load| load.0 > 0)
        && every_day.iter().filter(|load| load.0 == 0).count() >= FEWEST_DAYS_OFF
        && share(every_day.iter().filter(|load| load.0 > 0).count(), every_day.len()).powi(alike.len() as i32)
            < ALIKE_BY_LUCK_CHANCE;
    if is_on_such_days {
        chance = chance.min(chance_of_none(&alike, trials));
    }
    let loads = every_day.iter().filter(|load| load.0 > 0).count();
    Gone {
        text,
        chance,
        chance_in_clusters: chance,
        usual: mean(&shares),
        range: (lowest(shares.iter().copied()), highest(shares)),
        loads,
        is_unfailing: is_on_such_days || loads == every_day.len(),
    }
}

/// Whether two codes are one word with two numbers, as `PROMO25` and `PROMO26` are.
fn differ_in_digits(a: &str, b: &str) -> bool {
    let letters = |text: &str| text.replace(|c: char| c.is_ascii_digit(), "");
    letters(a) == letters(b) && !letters(a).is_empty()
}

/// A new instance has its own promotions and titles, and its own edition of a list that is numbered by instance.
fn is_instances_own(column: &ColumnPair<'_>, last: &Column, text: &str) -> bool {
    let is_next_edition = || {
        column.now.values.beside(&last.values).all(|(_, _, before)| before == 0)
            && last.values.iter().any(|(known, _)| differ_in_digits(known, text))
    };
    column.is_borrowed()
        && !column.is_new_rows
        && !column.load.has_same_rows()
        && (column.has_life_cycle() || is_next_edition())
}

fn fresh<'a>(
    column: &ColumnPair<'_>,
    turnover: &Turnover<'_>,
    (text, rows): (&'a str, u64),
    cluster: f64,
) -> Fresh<'a> {
    let form = spelled_form(column.now.reading.parse(text.as_bytes()), text);
    let has_length = |cells: &Column| cells.tally.lengths.iter().any(|bin| bin.0 as usize == text.chars().count());
    let has_new_form = !column.past.iter().any(|past| past.column.tally.forms.count(&form) > 0);
    let is_alien = match column.has_life_cycle() {
        // Stages and titles have any length, and any form unless they are numbered alike.
        true => {
            has_new_form
                && column.role == Role::Entity
                && column.past.iter().all(|past| past.column.tally.forms.len() <= 1)
        }
        false => has_new_form || !column.past.iter().any(|past| has_length(&past.column)),
    };
    Fresh { text, rows, chance: chance_of_newcomer(column, turnover, rows, cluster), is_alien }
}

/// The rows of `cells` that have `text`, which is spelled as in `source`. `495` and `495.00` are one value.
fn count_in(column: &ColumnPair<'_>, cells: &Column, text: &str, source: &Column) -> u64 {
    match cells.values.count(text) {
        0 if column.expected == ColumnType::Number => {
            source.reading.number(text).map_or(0, |number| cells.count_of_number(number))
        }
        count => count,
    }
}

/// A mask is no code, and outside a column of text neither is a word for null.
fn is_code(column: &ColumnPair<'_>, text: &str) -> bool {
    !is_mask(text) && (column.expected == ColumnType::String || !is_null_word(text.as_bytes()))
}

/// The values that had `least` rows in one of the latest `loads` and have none now, largest first.
fn missing_values<'a>(column: &'a ColumnPair<'a>, loads: usize, least: u64) -> Vec<(&'a str, u64)> {
    let mut missing: Vec<(&str, u64)> = (latest(&column.past, loads).iter())
        .flat_map(|past| {
            let values = past.column.values.iter();
            values.filter(move |&(text, rows)| rows >= least && count_in(column, &column.now, text, &past.column) == 0)
        })
        .filter(|value| is_code(column, value.0))
        .collect();
    missing.sort_unstable_by_key(|&(text, rows)| (text, u64::MAX - rows));
    missing.dedup_by_key(|value| value.0);
    missing.sort_by_key(|&(_, rows)| u64::MAX - rows);
    missing
}

/// The values that have `least` rows and are neither approved nor in the history, largest first.
fn new_values<'a>(column: &'a ColumnPair<'a>, least: u64) -> Vec<(&'a str, u64)> {
    let approved = column.learned.and_then(|learned| learned.codes.as_ref());
    let was_replaced = |text: &str| {
        column.load.reference.accepted.iter().any(|accepted| {
            accepted.original_names == [column.original_name] && accepted.claim().was().as_deref() == Some(text)
        })
    };
    let is_approved = |text: &str| approved.is_some_and(|codes| codes.contains(text)) && !was_replaced(text);
    let is_new = |&(text, rows): &(&str, u64)| {
        rows >= least
            && is_code(column, text)
            && !is_approved(text)
            && column.past.iter().rev().all(|past| count_in(column, &past.column, text, &column.now) == 0)
    };
    let mut arrived: Vec<(&str, u64)> = column.now.values.iter().filter(is_new).collect();
    arrived.sort_by_key(|&(_, rows)| u64::MAX - rows);
    arrived
}

impl<'a> Roster<'a> {
    /// None where no value that matters has come or gone.
    pub fn of(column: &'a ColumnPair<'a>) -> Option<Self> {
        let (now, last) = (column.now.as_ref(), column.past.last()?.column.as_ref());
        let returning = || now.values.beside(&last.values).filter(|&(_, _, before)| before > 0).count();
        if column.role == Role::Key && !RETURNING_KEYS.is_reached(returning(), now.values.len()) {
            return None;
        }
        let is_census = looks_like_census(column, last);
        let fewest = if is_census || column.role == Role::Code { 1 } else { FEWEST_ENTITY_ROWS };
        let least = least_rows(now).max(least_rows(last)).max(fewest);
        let missing = missing_values(column, if is_census { 1 } else { MISSED_FROM_LOADS }, least);
        let mut arrived = new_values(column, least);
        arrived.retain(|&(text, _)| !is_instances_own(column, last, text));
        let mut gone: Vec<Gone<'a>> = missing.iter().take(MOST_WEIGHED).map(|value| gone(column, value.0)).collect();
        gone.sort_by(|a, b| b.usual.total_cmp(&a.usual));
        let are_absences_ordinary = !is_census && gone.iter().all(|gone| gone.chance > ORDINARY_ABSENCE_CHANCE);
        if arrived.is_empty() && (gone.is_empty() || are_absences_ordinary) {
            return None;
        }

        let turnover = column.turnover();
        let is_census = is_census && is_settled(column, &turnover);
        let cluster = if is_census || column.load.has_same_rows() && !column.is_narrowed() {
            1.0
        } else {
            rows_per_observation(column)
        };
        if cluster > 1.0 {
            let observations = column.filled() as f64 / cluster;
            gone.iter_mut()
                .for_each(|old| old.chance_in_clusters = old.chance.max((1.0 - old.usual).powf(observations)));
        }
        let fresh = arrived.into_iter().take(MOST_WEIGHED).map(|value| fresh(column, &turnover, value, cluster));
        Some(Self { fresh: fresh.collect(), gone, turnover, is_census, rows_per_observation: cluster })
    }
}

/// The chance of a new value on this many rows, to go by how large the column's newcomers have been.
fn chance_of_newcomer(column: &ColumnPair<'_>, turnover: &Turnover<'_>, rows: u64, cluster: f64) -> f64 {
    let filled = |past: &PastColumn<'_>| past.column.filled_as(column.expected).max(1) as f64;
    // A burst keeps its size in a smaller load, and may grow with a larger one.
    let mut sizes: Vec<f64> = (column.past.iter().zip(&turnover.newcomers))
        .map(|(past, &rows)| rows as f64 * (column.filled() as f64 / filled(past)).max(1.0))
        .collect();
    if column.past.len() < FEWEST_NEWCOMER_LOADS && column.role != Role::Code {
        let commonest = |past: &PastColumn<'_>| past.column.values.iter().map(|value| value.1).max().unwrap_or(0);
        sizes.push(column.past.last().map_or(0.0, |past| commonest(past) as f64 / ASSUMED_NEWCOMER_DIVISOR));
    }
    let as_large = sizes.iter().filter(|&&size| size >= rows as f64).count();
    let largest = highest(sizes.iter().copied()).max(1.0);
    let tail = (largest / rows as f64).min(1.0).powf(NEWCOMER_TAIL_POWER);
    let by_history = (as_large + 1) as f64 / (sizes.len() + 1) as f64 * tail;
    let earlier: f64 = column.past.iter().map(filled).sum();
    let by_sampling =
        (column.filled() as f64 / (column.filled() as f64 + earlier)).powf((rows as f64 / cluster).max(1.0));
    by_history.max(by_sampling)
}
