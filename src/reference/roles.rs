//! Telling what a column is for from how its values come and go.

use chrono::Datelike;

use super::{
    Fraction, Turnover,
    parts::{is_batch_stamp, is_counter},
};
use crate::{
    model::{
        ColumnType, Role, Stamp,
        wording::{among, name_words},
    },
    profile::{Column, Withheld, time},
    sketch::stats::{median, ratio},
};

/// A name that ends in one of these is of a label, even if its values are numbers.
const LABEL_WORDS: &str = "id code cd key sku zip postcode postal uid uuid ref";
/// A name that ends in one of these is of a list of codes, even if they are numbers.
const CODE_WORDS: &str = "type status class category flag kind group tier reason method";
/// A name with one of these suggests a part of the calendar.
const CALENDAR_WORDS: &str = "year yr month mon week wk weekday dow day quarter qtr season period date yday wday";

/// The median of a yes-or-no measure is above this when more than half of the loads say yes.
const MAJORITY: f64 = 0.5;

/// A load is often sent after the day that it covers, so its rows may be dated this many days earlier.
const DAYS_BEFORE_LOAD: i64 = 2;
/// The vendor's time zone may be ahead of the load's, so its rows may be dated this many days later.
const DAYS_AFTER_LOAD: i64 = 1;
/// A number may be a date's year, month, day, week or day of the year, or be written as YYYYMM or YYYYMMDD.
const DATE_PARTS: usize = 7;
/// No month has more days than this.
const LAST_DAY_OF_MONTH: f64 = 31.0;
/// A load may straddle the end of a period, so a calendar column can have this many values in it.
const MOST_CALENDAR_VALUES: u64 = 3;
/// An odd load may catch up on many periods, so only this share of the loads must have so few values.
const CALENDAR_LOADS: Fraction = Fraction(9, 10);

/// The rank of the median, which stray values do not move.
const MEDIAN_RANK: f64 = 0.5;
/// Small quantities often lie close together, so a narrow band only suggests serial numbers above this.
const LEAST_SERIAL: f64 = 1e4;
/// Quantities vary by a good part of their size, so numbers over this many times as large as their band are serial.
const SERIAL_OVER_BAND: f64 = 20.0;
/// Numbers that count the rows may have gaps, so their band can be up to this many times the rows.
const SERIAL_BAND_PER_ROW: f64 = 3.0;
/// The distinct count may be an estimate and rows may repeat, so a column is unique above this share of the cells.
const UNIQUE_VARIETY: f64 = 0.97;
/// In fewer rows than this, almost any column is unique by luck.
const LEAST_KEY_ROWS: f64 = 5.0;
/// A key has to identify the rows, so it is missing from less than this share of them.
const MOST_KEY_MISSING: f64 = 0.1;

/// Numbers whose name does not say that they are codes are only taken for codes below this, as single digits.
const DIGIT_LIMIT: f64 = 10.0;
/// There are only this many digits to serve as codes.
const MOST_DIGIT_CODES: usize = 10;
/// A small count looks like a closed list for a while, so it takes this many loads to tell them apart.
const LEAST_DIGIT_CODE_LOADS: usize = 7;
/// Numbers with more values than this are a quantity, even if their name suggests codes.
const MOST_NAMED_CODES: usize = 200;

/// Fewer loads than this cannot show how often values arrive, so rare values are the guide instead.
const LEAST_TURNOVER_LOADS: usize = 4;
/// The share of rows whose value occurs once estimates the chance of an unseen value, and above this a list is open.
const OPEN_SINGLES: f64 = 0.02;
/// A short list has values that occur once in any small load, so they only count in a list longer than this.
const LONGEST_WITH_SINGLES: usize = 20;
/// Codes are seldom added, so a list that gains a value in more than this share of the loads is open.
const OPEN_TURNOVER: f64 = 0.3;
/// A list this short stays one of codes, however its members have changed.
const LONGEST_WITHOUT_CHURN: usize = 12;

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
    let near = -DAYS_BEFORE_LOAD..=DAYS_AFTER_LOAD;
    near.filter_map(|days| stamp.date().checked_add_signed(chrono::TimeDelta::days(days))).any(|date| {
        let (year, month, day) = (date.year() as u32, date.month(), date.day());
        let year_month = year * 100 + month;
        let parts: [u32; DATE_PARTS] =
            [year, month, day, date.iso_week().week(), date.ordinal(), year_month, year_month * 100 + day];
        value == f64::from(parts[part])
    })
}

fn is_calendar(words: &[String], column_type: ColumnType, loads: &[(Stamp, &Column)]) -> bool {
    // A monthly load has many days of the month, and they are no quantity whose level could shift.
    let is_small =
        |load: &(Stamp, &Column)| load.1.tally.numbers.is_some_and(|n| n.min >= 1.0 && n.max <= LAST_DAY_OF_MONTH);
    if column_type == ColumnType::Integer && words == ["day"] && loads.iter().all(is_small) {
        return true;
    }
    let commonest: Vec<(Stamp, &str)> = loads
        .iter()
        .filter(|(_, column)| column.distinct <= MOST_CALENDAR_VALUES)
        .filter_map(|(stamp, column)| Some((*stamp, column.values_as(column_type).max_by_key(|value| value.1)?.0)))
        .collect();
    if !CALENDAR_LOADS.is_reached(commonest.len(), loads.len()) {
        return false;
    }
    let names_time = |(stamp, text): &(Stamp, &str)| {
        let mut words = text.split(|c: char| !c.is_alphabetic()).map(str::as_bytes);
        text.contains(&stamp.date().year().to_string())
            || words.any(|word| {
                time::position_of(word, &time::MONTHS).or(time::position_of(word, &time::WEEKDAYS)).is_some()
            })
    };
    let varies = commonest.windows(2).any(|pair| pair[0].1 != pair[1].1);
    let follows =
        |part| commonest.iter().all(|(stamp, text)| text.parse().is_ok_and(|value| is_date_part(value, *stamp, part)));
    // In a tiny load every column has few values, so the name only counts if some load could have had more.
    let is_named = words.iter().any(|word| among(word, CALENDAR_WORDS))
        && loads.iter().any(|load| load.1.rows() > MOST_CALENDAR_VALUES);
    // A constant may equal a month or a day by accident, so only the year, which is part 0, need not vary.
    is_named
        || commonest.iter().all(names_time)
        || (column_type.is_numeric() && (0..DATE_PARTS).any(|part| (varies || part == 0) && follows(part)))
}

/// The role that a column's name and its values in `loads`, oldest first, suggest.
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
    if columns.is_empty()
        || typical(&|column| f64::from(u8::from(column.withheld == Some(Withheld::FreeText)))) > MAJORITY
    {
        return Role::Text;
    }
    if is_calendar(&words, column_type, &loads) {
        return Role::Calendar;
    }
    if is_batch_stamp(&columns, column_type) {
        return Role::Batch;
    }
    let ends_in = |vocabulary: &str| words.last().is_some_and(|word| among(word, vocabulary));
    let is_label = ends_in(LABEL_WORDS) || (words.len() > 1 && ends_in("no nr number"));
    let variety = typical(&|column| ratio(column.distinct, column.filled_as(column_type)));
    let has_fractions = columns.iter().any(|column| column.numbers().iter().any(|number| number.0.fract() != 0.0));
    // Serial numbers sit in a narrow band far from zero, or count the rows.
    let is_serial = typical(&|column| {
        let band = column.tally.numbers.map_or(f64::MAX, |numbers| numbers.max - numbers.min);
        let far_out = column
            .quantile(MEDIAN_RANK)
            .is_some_and(|middle| middle > LEAST_SERIAL && band * SERIAL_OVER_BAND < middle);
        let counts_rows = variety > UNIQUE_VARIETY && band < SERIAL_BAND_PER_ROW * column.rows() as f64;
        f64::from(u8::from(band > 0.0 && (far_out || counts_rows)))
    }) > MAJORITY;
    let is_quantity = column_type.is_numeric() && !is_label && (has_fractions || !is_serial);
    if is_quantity && has_fractions {
        return Role::Measure;
    }
    if !is_quantity
        && variety > UNIQUE_VARIETY
        && typical(&|column| column.rows() as f64) >= LEAST_KEY_ROWS
        && typical(&Column::missing_share) < MOST_KEY_MISSING
    {
        return Role::Key;
    }
    if is_counter(&columns, column_type) {
        return Role::Counter;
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
        let small = |column: &&Column| {
            column.tally.numbers.is_some_and(|numbers| numbers.max < DIGIT_LIMIT && numbers.min >= 0.0)
        };
        let is_short_list = (2..=MOST_DIGIT_CODES).contains(&turnover.values.len())
            && turnover.is_closed()
            && columns.len() >= LEAST_DIGIT_CODE_LOADS
            && columns.iter().all(small);
        return if (ends_in(CODE_WORDS) && turnover.values.len() <= MOST_NAMED_CODES)
            || (is_short_list && !is_amount(name))
        {
            Role::Code
        } else {
            Role::Measure
        };
    }
    let singles =
        typical(&|column| ratio(column.values.iter().filter(|value| value.1 == 1).count() as u64, column.rows()));
    let is_open = if columns.len() < LEAST_TURNOVER_LOADS {
        singles > OPEN_SINGLES && turnover.values.len() > LONGEST_WITH_SINGLES
    } else {
        turnover.rate() > OPEN_TURNOVER
    };
    // Staff and products are on every load for a time, and still come and go.
    let has_churn = turnover.values.len() > LONGEST_WITHOUT_CHURN && turnover.churn.is_some();
    if is_open || has_churn { Role::Entity } else { Role::Code }
}
