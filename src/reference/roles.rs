//! Telling what a column is for from how its values come and go.

use chrono::Datelike;

use super::Turnover;
use crate::{
    model::{
        ColumnType, Role, Stamp,
        wording::{among, name_words},
    },
    profile::{Column, Withheld, time},
    sketch::stats::{median, ratio},
};

/// A list this short stays one of codes, however its members have changed.
const LONGEST_WITHOUT_CHURN: usize = 12;
const LABEL_WORDS: &str = "id code cd key sku zip postcode postal uid uuid ref";
const CODE_WORDS: &str = "type status class category flag kind group tier reason method";
const CALENDAR_WORDS: &str = "year yr month mon week wk weekday dow day quarter qtr season period date yday wday";

/// Whether the name says that the column holds money.
pub fn is_money(name: &str) -> bool {
    let words = "amount price total cost fee tax net gross paid value revenue fare charge cents discount";
    name_words(name).iter().any(|word| among(word, words))
}

/// Whether the name says that the column counts or prices something.
pub fn is_amount(name: &str) -> bool {
    is_money(name) || name_words(name).iter().any(|word| among(word, "qty quantity count n num"))
}

/// Whether a number is a part of a date near the load's.
fn is_date_part(value: f64, stamp: Stamp, part: usize) -> bool {
    (-2..=1).filter_map(|days| stamp.date().checked_add_signed(chrono::TimeDelta::days(days))).any(|date| {
        let (year, month, day) = (date.year() as u32, date.month(), date.day());
        let parts = [
            year,
            month,
            day,
            date.iso_week().week(),
            date.ordinal(),
            year * 100 + month,
            year * 10_000 + month * 100 + day,
        ];
        value == f64::from(parts[part])
    })
}

fn is_calendar(words: &[String], column_type: ColumnType, loads: &[(Stamp, &Column)]) -> bool {
    // A monthly load has many days, and where in the month they lie is no level.
    let is_small = |load: &(Stamp, &Column)| load.1.tally.numbers.is_some_and(|n| n.min >= 1.0 && n.max <= 31.0);
    if column_type == ColumnType::Integer && words == ["day"] && loads.iter().all(is_small) {
        return true;
    }
    let tops: Vec<(Stamp, &str)> = loads
        .iter()
        .filter(|(_, column)| column.distinct <= 3)
        .filter_map(|(stamp, column)| Some((*stamp, column.values_as(column_type).max_by_key(|value| value.1)?.0)))
        .collect();
    if tops.len() * 10 < loads.len() * 9 {
        return false;
    }
    let names_time = |(stamp, text): &(Stamp, &str)| {
        let mut words = text.split(|c: char| !c.is_alphabetic()).map(str::as_bytes);
        text.contains(&stamp.date().year().to_string())
            || words.any(|word| {
                time::position_of(word, &time::MONTHS).or(time::position_of(word, &time::WEEKDAYS)).is_some()
            })
    };
    let varies = tops.windows(2).any(|pair| pair[0].1 != pair[1].1);
    let follows =
        |part| tops.iter().all(|(stamp, text)| text.parse().is_ok_and(|value| is_date_part(value, *stamp, part)));
    let is_named = words.iter().any(|word| among(word, CALENDAR_WORDS)) && loads.iter().any(|load| load.1.rows() > 3);
    is_named
        || tops.iter().all(names_time)
        || (column_type.is_numeric() && (0..7).any(|part| (varies || part == 0) && follows(part)))
}

pub fn infer_role(name: &str, column_type: ColumnType, loads: &[(Stamp, &Column)]) -> Role {
    let loads: Vec<(Stamp, &Column)> = loads.iter().copied().filter(|load| load.1.filled_as(column_type) > 0).collect();
    let columns: Vec<&Column> = loads.iter().map(|load| load.1).collect();
    let words = name_words(name);
    let typical =
        |measure: &dyn Fn(&Column) -> f64| median(&columns.iter().map(|column| measure(column)).collect::<Vec<_>>());
    if column_type.is_temporal()
        || (column_type == ColumnType::String && typical(&|c| c.tally.hours.len() as f64) > 0.0)
    {
        return Role::Time;
    }
    if columns.is_empty() || typical(&|column| f64::from(u8::from(column.withheld == Some(Withheld::FreeText)))) > 0.5 {
        return Role::Text;
    }
    if is_calendar(&words, column_type, &loads) {
        return Role::Calendar;
    }
    let ends_in = |vocabulary: &str| words.last().is_some_and(|word| among(word, vocabulary));
    let is_label = ends_in(LABEL_WORDS) || (words.len() > 1 && ends_in("no nr number"));
    let variety = typical(&|column| ratio(column.distinct, column.filled_as(column_type)));
    let has_fractions = columns.iter().any(|column| column.numbers().iter().any(|number| number.0.fract() != 0.0));
    // Serial numbers sit in a narrow band far from zero, or count the rows.
    let is_serial = typical(&|column| {
        let band = column.tally.numbers.map_or(f64::MAX, |numbers| numbers.max - numbers.min);
        let far_out = column.quantile(0.5).is_some_and(|middle| middle > 1e4 && band * 20.0 < middle);
        f64::from(u8::from(band > 0.0 && (far_out || (variety > 0.97 && band < 3.0 * column.rows() as f64))))
    }) > 0.5;
    let is_quantity = column_type.is_numeric() && !is_label && (has_fractions || !is_serial);
    if is_quantity && has_fractions {
        return Role::Measure;
    }
    if !is_quantity
        && variety > 0.97
        && typical(&|column| column.rows() as f64) >= 5.0
        && typical(&Column::missing_share) < 0.1
    {
        return Role::Key;
    }
    if columns.iter().any(|column| !column.complete) {
        return if is_quantity && columns.iter().all(|column| column.withheld.is_none()) {
            Role::Measure
        } else {
            Role::Entity
        };
    }
    let turnover = Turnover::of(&columns, column_type);
    if is_quantity {
        let small =
            |column: &&Column| column.tally.numbers.is_some_and(|numbers| numbers.max < 10.0 && numbers.min >= 0.0);
        let is_short_list = (2..=10).contains(&turnover.values.len())
            && turnover.is_closed()
            && columns.len() >= 7
            && columns.iter().all(small);
        return if (ends_in(CODE_WORDS) && turnover.values.len() <= 200) || (is_short_list && !is_amount(name)) {
            Role::Code
        } else {
            Role::Measure
        };
    }
    let singles =
        typical(&|column| ratio(column.values.iter().filter(|value| value.1 == 1).count() as u64, column.rows()));
    let is_open = if columns.len() < 4 { singles > 0.02 && turnover.values.len() > 20 } else { turnover.rate() > 0.3 };
    // Staff and products are on every load for a time, and still come and go.
    let has_churn = turnover.values.len() > LONGEST_WITHOUT_CHURN && turnover.churn.is_some();
    if is_open || has_churn { Role::Entity } else { Role::Code }
}
