//! A stand-in such as -999, 0, 1970-01-01 or `Unknown` in place of values.

use super::{
    odds::{Excess, totals},
    pair::ColumnPair,
    segment::located,
};
use crate::{
    model::{
        ColumnType, Finding, Kind, Role,
        wording::{among, bare, count, percent, value},
    },
    profile::{Column, Parsed, Reading},
};

const WORDS: &str = "unknown unk undefined unspecified unassigned unavailable notavailable notspecified notset notprovided \
    notapplicable missing nodata none nil null na nan tbd tba default dummy placeholder invalid error blank empty redacted";
/// The zero dates of Unix, Excel, SQL Server and .NET, and the end of time.
const DATES: [&str; 7] =
    ["1970-01-01", "1969-12-31", "1900-01-01", "1899-12-3", "0001-01-01", "1753-01-01", "9999-12-31"];

fn is_stand_in(text: &str, reading: Reading) -> bool {
    let repeats = |text: &str, symbol: char| text.len() > 1 && text.chars().all(|c| c == symbol);
    match reading.parse(text.as_bytes()) {
        Parsed::Number(number) => {
            let digits = number.value.abs().to_string().replace('.', "");
            number.value == 0.0
                || [-1.0, -9.0].contains(&number.value)
                || repeats(&digits, '9') && (number.value.fract() == 0.0 || number.value < 0.0 || digits.len() > 4)
        }
        Parsed::Moment(moment) => {
            let date = chrono::DateTime::from_timestamp(moment.seconds, 0).map(|time| time.date_naive().to_string());
            date.is_some_and(|date| DATES.iter().any(|zero| date.starts_with(zero)))
        }
        _ => {
            let bare = bare(text);
            bare.is_empty() || among(&bare, WORDS) || repeats(&bare, '0') || (bare.len() > 2 && repeats(&bare, 'x'))
        }
    }
}

/// However the number is spelled.
pub fn count_of(column: &Column, text: &str) -> u64 {
    column.reading.number(text).map_or_else(|| column.values.count(text), |number| column.count_of_number(number))
}

pub fn detect(view: &ColumnPair<'_>) -> Option<Finding> {
    let filled = view.filled();
    let mut common: Vec<(&str, u64)> =
        view.now.values_as(view.expected).filter(|&(_, cells)| cells >= 3.max(filled / 200)).collect();
    common.sort_by_key(|&(_, cells)| u64::MAX - cells);
    let judge = |(text, cells): (&str, u64)| {
        let number = view.now.reading.number(text);
        // Any one value far outside a measure's range will do, on many rows.
        let is_outlandish = view.role == Role::Measure
            && view.now.distinct > 10
            && !view.is_young()
            && number.is_some_and(|number| {
                let ranges = || view.past.iter().filter_map(|seen| seen.column.tally.numbers);
                let (min, max) = (
                    ranges().map(|r| r.min).fold(f64::MAX, f64::min),
                    ranges().map(|r| r.max).fold(f64::MIN, f64::max),
                );
                let is_alone = view.now.numbers().iter().filter(|other| other.0 < min || other.0 > max).count() <= 3;
                is_alone && (number > max + 10.0 * (max - min) || number < min - 10.0 * (max - min))
            });
        if !is_outlandish && !is_stand_in(text, view.now.reading) {
            return None;
        }
        let previous = view.past.last()?;
        if cells * previous.column.filled_as(view.expected) <= previous.column.values.count(text) * filled {
            return None;
        }
        let excess = Excess::of(&view.rates(|column| count_of(column, text)), (cells, filled))?;
        // A value that the column uses anyway, as zero often is, has to take over far more.
        let is_native = excess.highest > 0.0 || number.is_some_and(|number| is_within_reach(view, number));
        let is_sure = if is_native {
            let is_flag = view.expected != ColumnType::String && previous.column.distinct <= 2;
            excess.is_beyond(4.0)
                && excess.share - excess.highest >= 0.05
                && excess.usual < if number.is_some() { 0.25 } else { 0.5 }
                && !is_flag
                && is_spike(view, number, cells)
        } else {
            // Among names that come and go, one more on a few rows is a name like any other.
            excess.is_beyond(4.0) && (number.is_some() || view.role != Role::Entity || excess.share >= 0.025)
        };
        is_sure.then(|| {
            let (shown, now, usual) = (value(text), percent(excess.share), percent(excess.usual));
            let message = format!("{shown} stands in {} cells ({now}), against {usual} in earlier loads", count(cells));
            located(view, view.finding(Kind::Placeholder, message).became(text).on_rows(cells), |cell| cell == text)
        })
    };
    common.into_iter().take(40).filter(|_| view.role != Role::Calendar).find_map(judge)
}

/// Whether the load's other values come close to the number, as a falling temperature does to 0.
fn is_within_reach(view: &ColumnPair<'_>, number: f64) -> bool {
    let others = || view.now.numbers().iter().map(|other| other.0).filter(|&other| other != number);
    let typical = view.now.magnitudes.get(2).copied().unwrap_or(0.0);
    let is_passed = others().any(|other| other < number) && others().any(|other| other > number);
    is_passed || (number == 0.0 && others().any(|other| other.abs() < 0.1 * typical))
}

/// A stand-in rises alone. When a whole distribution moves, the next values rise with it.
fn is_spike(view: &ColumnPair<'_>, number: Option<f64>, cells: u64) -> bool {
    let numbers = view.now.numbers();
    let Some(at) = numbers.iter().position(|known| Some(known.0) == number) else { return true };
    let neighbours =
        numbers[at.saturating_sub(1)..numbers.len().min(at + 2)].iter().filter(|known| Some(known.0) != number);
    let has_risen = |&(value, count): &(f64, u64)| {
        let usual = view.rates(|column| column.count_of_number(value));
        let (hits, trials) = totals(&usual);
        count * 2 > cells && count * trials > hits * view.filled()
    };
    !neighbours.into_iter().any(has_risen)
}
