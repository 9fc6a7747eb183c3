//! Catches a stand-in such as -999, 0, 1970-01-01 or `Unknown` in place of values.
//! Misfires on real zeros that come all at once, as on a day when everything is free.

use serde::{Deserialize, Serialize};

use crate::{
    detect::{
        Case, ColumnPair, Describe, Detector, OpenClaim, Proposal, Signal, Support,
        clusters::rows_per_observation,
        odds::{Excess, chance_of_none, totals},
        pair::FLAG_VALUES,
        segment::located,
    },
    model::{
        Claim, ColumnType, Kind, Role, Sentence, Share,
        wording::{among, bare, count, value},
    },
    profile::{Column, Parsed, Reading},
    sketch::stats::{latest, median, ratio},
};

/// What programs and people write where they have no value, in lower case and without punctuation.
const WORDS: &str = "unknown unk undefined unspecified unassigned unavailable notavailable notspecified notset notprovided \
    notapplicable missing nodata none nil null na nan tbd tba default dummy placeholder invalid error blank empty redacted";
/// The zero dates of Unix, Excel, SQL Server and .NET, and the end of time.
const DATES: [&str; 7] =
    ["1970-01-01", "1969-12-31", "1900-01-01", "1899-12-3", "0001-01-01", "1753-01-01", "9999-12-31"];
/// The numbers of one digit that stand for a missing value.
const NUMBERS: [f64; 3] = [0.0, -1.0, -9.0];
/// Up to this many nines with a decimal mark, as in 99.99, are a price.
const MOST_NINES_OF_PRICE: usize = 4;
/// `XX` may be a real code of two letters.
const MOST_XS_OF_CODE: usize = 2;
/// A value in fewer cells than this is no pattern.
const FEWEST_CELLS: u64 = 3;
/// Nor is a value in less than one cell in this many.
const RARE_ONE_IN: u64 = 200;
/// Only this many of the commonest values are tried, to bound the work.
const MOST_CANDIDATES: usize = 40;
/// A measure with no more values than this has no range to speak of.
const MOST_VALUES_WITHOUT_RANGE: u64 = 10;
/// If more values than this lie outside the known range, the whole column has moved.
const MOST_OUTSIDERS: usize = 3;
/// No real value lies this many widths of the known range outside it.
const OUTLANDISH_WIDTHS: f64 = 10.0;
/// The value's share must be this many deviations above its usual one.
const LEAST_SCORE: f64 = 4.0;
/// A value that the column uses anyway must pass its highest earlier share by this much.
const LEAST_NATIVE_RISE: f64 = 0.05;
/// A number that usually has this share of cells is an ordinary value.
const ORDINARY_NUMBER_SHARE: f64 = 0.25;
/// A word such as `Unknown` is a stand-in by its meaning, until it usually has this share.
const ORDINARY_WORD_SHARE: f64 = 0.5;
/// Among names that come and go, one more on a smaller share of rows is a name like any other.
const LEAST_SHARE_AMONG_NAMES: f64 = 0.025;
/// The position of the median among a column's magnitudes.
const MEDIAN_MAGNITUDE: usize = 2;
/// A value below this share of the typical size is close to zero.
const NEAR_ZERO: f64 = 0.1;
/// A spike has at least this many times the cells of a neighbouring value that has risen too.
const SPIKE_FACTOR: u64 = 2;

/// A row of nines from this size on is no round number that people choose, so it is seldom a real value.
const LEAST_LONG_NINES: f64 = 999.0;
/// Such a value is not the column's own unless some load had this share of it.
const STRAY_NINES_SHARE: f64 = 0.005;
/// Values that have sunk to this part of their usual small size are running into zero by themselves.
const SUNK_SIZE: f64 = 0.6;
/// A week of daily loads gives that usual size.
const USUAL_SIZE_LOADS: usize = 7;

pub struct Placeholder;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    cells: u64,
    share: Share,
    usual: Share,
}

impl Detector<ColumnPair<'_>> for Placeholder {
    fn propose(&self, column: &ColumnPair<'_>) -> Proposal {
        Proposal::of(on_every_row(column).or_else(|| detect(column)))
    }

    fn explains(&self, cause: &Signal, other: &Signal, case: &Case<'_, ColumnPair<'_>>) -> bool {
        // A stand-in that takes the place of exactly one code is that code's new name.
        let is_new_name = || {
            let is_loss = |signal: &&Signal| matches!(signal.kind(), Kind::CategoryRecoded | Kind::CategoryVanished);
            other.kind() == Kind::CategoryRecoded
                && other.claim.became() == cause.claim.became()
                && case.subject.role != Role::Measure
                && case.proposed.iter().filter(is_loss).count() == 1
        };
        other.kind() != Kind::NullRate && !is_new_name()
    }

    fn still_holds(&self, open: &OpenClaim<'_>, column: &ColumnPair<'_>) -> Support {
        let Claim::Placeholder { to } = open.claim else { return Support::No };
        open.by_measure(column, |cells, _| ratio(count_of(cells, to.as_deref().unwrap_or("")), cells.rows()))
    }
}

fn detect(column: &ColumnPair<'_>) -> Option<Signal> {
    if matches!(column.role, Role::Calendar | Role::Batch | Role::Counter) {
        return None;
    }
    let fewest = FEWEST_CELLS.max(column.filled() / RARE_ONE_IN);
    let mut common: Vec<(&str, u64)> =
        column.now.values_as(column.expected).filter(|&(_, cells)| cells >= fewest).collect();
    common.sort_by_key(|&(_, cells)| std::cmp::Reverse(cells));
    common.into_iter().take(MOST_CANDIDATES).find_map(|(text, cells)| {
        let excess = excess_as_stand_in(column, text, cells)?;
        let evidence = Evidence { cells, share: Share::new(excess.share), usual: Share::new(excess.usual) };
        let signal = column
            .signal(Claim::Placeholder { to: Some(text.to_owned()) }, evidence)
            .on_rows(cells)
            .by_chance(excess.chance);
        Some(located(column, signal, |cell| cell == text))
    })
}

/// A measure that is often zero has lost all its other values.
fn on_every_row(column: &ColumnPair<'_>) -> Option<Signal> {
    let (text, cells) = column.now.values_as(column.expected).next().filter(|_| column.now.distinct == 1)?;
    let is_flag = column.past.iter().all(|past| past.column.distinct <= FLAG_VALUES);
    if !column.expected.is_numeric() || is_flag || !is_stand_in(text, column.now.reading) {
        return None;
    }
    let others = column.rates(|earlier| earlier.filled_as(column.expected).saturating_sub(count_of(earlier, text)));
    let (other_cells, filled) = totals(&others);
    let usual = 1.0 - ratio(other_cells, filled);
    let chance = chance_of_none(&others, cells).max(usual.powf(cells as f64 / rows_per_observation(column)));
    let evidence = Evidence { cells, share: Share::new(1.0), usual: Share::new(usual) };
    let signal = column.signal(Claim::Placeholder { to: Some(text.to_owned()) }, evidence).on_rows(cells);
    column.load.budget().allows(chance).then(|| signal.by_chance(chance))
}

/// Whether the other values have sunk towards zero too, as the free places of a car park do on a busy day.
fn has_sunk_to_zero(column: &ColumnPair<'_>) -> bool {
    let small_size = |cells: &Column| cells.magnitudes.first().copied();
    let usual: Vec<f64> =
        latest(&column.past, USUAL_SIZE_LOADS).iter().filter_map(|past| small_size(&past.column)).collect();
    small_size(&column.now).is_some_and(|size| size < SUNK_SIZE * median(&usual))
}

/// The cells that hold a value, however it is spelled if it is a number.
fn count_of(cells: &Column, text: &str) -> u64 {
    cells.reading.number(text).map_or_else(|| cells.values.count(text), |number| cells.count_of_number(number))
}

/// The value's share against its history, if it is a stand-in that has taken the place of other values.
fn excess_as_stand_in(column: &ColumnPair<'_>, text: &str, cells: u64) -> Option<Excess> {
    let number = column.now.reading.number(text);
    if !number.is_some_and(|number| is_outlandish(column, number)) && !is_stand_in(text, column.now.reading) {
        return None;
    }
    let (previous, filled) = (&column.past.last()?.column, column.filled());
    let has_risen = cells * previous.filled_as(column.expected) > previous.values.count(text) * filled;
    if !has_risen || (number == Some(0.0) && has_sunk_to_zero(column)) {
        return None;
    }
    let excess = Excess::of(&column.rates(|earlier| count_of(earlier, text)), (cells, filled))?;
    // A value that the column uses anyway, as zero often is, has to take over far more.
    let is_native = match number {
        Some(number) if number.abs() >= LEAST_LONG_NINES => excess.highest >= STRAY_NINES_SHARE,
        _ => excess.highest > 0.0 || number.is_some_and(|number| is_within_reach(column, number)),
    };
    let is_sure = if is_native {
        let is_flag = column.expected != ColumnType::String && previous.distinct <= FLAG_VALUES;
        excess.share - excess.highest >= LEAST_NATIVE_RISE
            && excess.usual < if number.is_some() { ORDINARY_NUMBER_SHARE } else { ORDINARY_WORD_SHARE }
            && !is_flag
            && number.is_none_or(|number| is_spike(column, number, cells))
    } else {
        number.is_some() || column.role != Role::Entity || excess.share >= LEAST_SHARE_AMONG_NAMES
    };
    (excess.is_beyond(LEAST_SCORE) && is_sure).then_some(excess)
}

/// Whether the value is one of those that commonly stand for a missing one.
fn is_stand_in(text: &str, reading: Reading) -> bool {
    let repeats = |text: &str, symbol: char| text.len() > 1 && text.chars().all(|c| c == symbol);
    match reading.parse(text.as_bytes()) {
        Parsed::Number(number) => {
            let digits = number.value.abs().to_string().replace('.', "");
            let is_no_price = number.value.fract() == 0.0 || number.value < 0.0 || digits.len() > MOST_NINES_OF_PRICE;
            NUMBERS.contains(&number.value) || (repeats(&digits, '9') && is_no_price)
        }
        Parsed::Moment(moment) => {
            let date = chrono::DateTime::from_timestamp(moment.seconds, 0).map(|time| time.date_naive().to_string());
            date.is_some_and(|date| DATES.iter().any(|zero| date.starts_with(zero)))
        }
        _ => {
            let bare = bare(text);
            bare.is_empty()
                || among(&bare, WORDS)
                || repeats(&bare, '0')
                || (bare.len() > MOST_XS_OF_CODE && repeats(&bare, 'x'))
        }
    }
}

/// Any number can be a stand-in, if it lies alone and far outside a measure's range.
fn is_outlandish(column: &ColumnPair<'_>, number: f64) -> bool {
    if column.role != Role::Measure || column.now.distinct <= MOST_VALUES_WITHOUT_RANGE || column.is_young() {
        return false;
    }
    let ranges = || column.past.iter().filter_map(|past| past.column.tally.numbers);
    let min = ranges().map(|range| range.min).fold(f64::MAX, f64::min);
    let max = ranges().map(|range| range.max).fold(f64::MIN, f64::max);
    let outsiders = column.now.numbers().iter().filter(|other| other.0 < min || other.0 > max).count();
    let reach = OUTLANDISH_WIDTHS * (max - min);
    outsiders <= MOST_OUTSIDERS && (number > max + reach || number < min - reach)
}

/// Whether the load's other values come close to the number, as a falling temperature does to 0.
fn is_within_reach(column: &ColumnPair<'_>, number: f64) -> bool {
    let others = || column.now.numbers().iter().map(|other| other.0).filter(|&other| other != number);
    let typical = column.now.magnitudes.get(MEDIAN_MAGNITUDE).copied().unwrap_or(0.0);
    let is_passed = others().any(|other| other < number) && others().any(|other| other > number);
    is_passed || (number == 0.0 && others().any(|other| other.abs() < NEAR_ZERO * typical))
}

/// A stand-in rises alone. When a whole distribution moves, the next values rise with it.
fn is_spike(column: &ColumnPair<'_>, number: f64, cells: u64) -> bool {
    let numbers = column.now.numbers();
    let Some(at) = numbers.iter().position(|known| known.0 == number) else { return true };
    let around = &numbers[at.saturating_sub(1)..numbers.len().min(at + 2)];
    let has_risen = |&(value, count): &(f64, u64)| {
        let (hits, trials) = totals(&column.rates(|earlier| earlier.count_of_number(value)));
        count * SPIKE_FACTOR > cells && count * trials > hits * column.filled()
    };
    !around.iter().filter(|known| known.0 != number).any(has_risen)
}

impl Describe for Evidence {
    fn word(&self, signal: &Signal) -> Sentence {
        let (Self { cells, share, usual }, (_, stand_in)) = (self, signal.claim.sides());
        Sentence::new(format!(
            "{} stands in {} cells ({share}), against {usual} in earlier loads",
            value(&stand_in),
            count(*cells)
        ))
    }
}

#[cfg(test)]
mod tests;
