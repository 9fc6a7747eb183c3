//! Columns that describe the file or number its rows, and so have new values in every load by design.

use super::{Fraction, is_money};
use crate::{
    model::{ColumnType, wording::among},
    profile::Column,
};

/// One step shows no habit, so it takes this many loads.
const FEWEST_LOADS: usize = 3;
/// A run may be repeated and a counter may start again, so only this share of the steps must move on.
const ADVANCING_STEPS: Fraction = Fraction(2, 3);
/// In fewer rows than this, a column has one value because the load is small.
const FEWEST_ROWS: u64 = 3;
/// A counter may skip numbers, so the next load may begin up to this many times a load's own band further on.
const MOST_BANDS_SKIPPED: f64 = 10.0;
/// Ids of this length may differ in their letters too, as hashes do. A shorter text is a code.
const SHORTEST_HASH: usize = 4;
/// The ISO 4217 codes of the currencies in common use, and their commonest signs.
const CURRENCIES: &str = "AED ARS AUD BDT BGN BHD BRL CAD CHF CLP CNY COP CZK DKK EGP EUR GBP GHS HKD HUF IDR ILS INR \
    ISK JOD JPY KES KRW KWD KZT LKR MAD MXN MYR NGN NOK NZD OMR PEN PHP PKR PLN QAR RON RSD RUB SAR SEK SGD THB TND \
    TRY TWD TZS UAH UGX USD UYU VND XAF XOF ZAR € £ $ ¥ ₹";
/// No code or sign of a currency is longer.
const CODE_BYTES: usize = 3;
/// A list of currencies may have a few that are not in common use.
const KNOWN_CURRENCIES: Fraction = Fraction(2, 3);

fn only_value(column: &Column) -> Option<&str> {
    let mut values = column.values.iter();
    values.next().filter(|_| values.next().is_none() && column.complete).map(|value| value.0)
}

/// Whether the column has one value in each file and another in the next, as the id of a batch has.
/// A number that goes down as well as up, such as the day's rate, is a quantity.
pub fn is_batch_stamp(columns: &[&Column], column_type: ColumnType) -> bool {
    let Some(values) = columns.iter().map(|column| only_value(column)).collect::<Option<Vec<&str>>>() else {
        return false;
    };
    let is_new = |at: usize| match column_type {
        ColumnType::Integer => values[at].parse::<f64>().ok() > values[at - 1].parse().ok(),
        ColumnType::String => !values[..at].contains(&values[at]),
        _ => false,
    };
    values.len() >= FEWEST_LOADS
        && columns.iter().any(|column| column.rows() >= FEWEST_ROWS)
        && ADVANCING_STEPS.is_exceeded((1..values.len()).filter(|&at| is_new(at)).count(), values.len() - 1)
}

/// Whether a column's one value has given way to one that looks like the next of a series, such as `run-41` to
/// `run-42`. It stands in for `is_batch_stamp` until there are loads enough.
pub fn looks_like_next_batch(before: &Column, after: &Column) -> bool {
    let Some((old, new)) = only_value(before).zip(only_value(after)).filter(|(old, new)| old != new) else {
        return false;
    };
    match (before.column_type(), after.column_type(), before.reading.number(old).zip(after.reading.number(new))) {
        (ColumnType::Integer, ColumnType::Integer, Some((old, new))) => {
            !is_money(&after.name) && new > old && new <= 2.0 * old.max(1.0)
        }
        (ColumnType::String, ColumnType::String, _) => {
            let [old_stem, new_stem] = [old, new].map(|text| text.replace(|c: char| c.is_ascii_digit(), ""));
            old_stem != old && new_stem != new && (old_stem == new_stem || old.len().min(new.len()) >= SHORTEST_HASH)
        }
        _ => false,
    }
}

/// Whether each load's whole numbers go on from where those of the load before ended.
pub fn is_counter(columns: &[&Column], column_type: ColumnType) -> bool {
    let ranges: Vec<_> = columns.iter().filter_map(|column| column.tally.numbers).collect();
    let goes_on = |at: &usize| {
        let (before, after) = (ranges[at - 1], ranges[*at]);
        let band = (before.max - before.min).max(after.max - after.min) + 1.0;
        after.min >= before.max && after.max > before.max && after.min - before.max <= MOST_BANDS_SKIPPED * band
    };
    // A counter takes nearly every number of its band, and a running total does not.
    let is_dense = |column: &&&Column| {
        column.tally.numbers.is_some_and(|numbers| numbers.max - numbers.min < 2.0 * column.distinct as f64)
    };
    column_type == ColumnType::Integer
        && ranges.len() >= FEWEST_LOADS
        && columns.iter().any(|column| column.rows() >= FEWEST_ROWS)
        && ADVANCING_STEPS.is_exceeded(columns.iter().filter(is_dense).count(), columns.len())
        && ADVANCING_STEPS.is_exceeded((1..ranges.len()).filter(goes_on).count(), ranges.len() - 1)
}

pub fn is_currency(code: &str) -> bool {
    let could_be = code.len() <= CODE_BYTES && !code.contains(|c: char| c.is_ascii_digit());
    could_be && among(&code.to_uppercase(), CURRENCIES)
}

/// Whether the codes are those of several currencies.
pub fn are_currencies<'a>(codes: impl ExactSizeIterator<Item = &'a String>) -> bool {
    let all = codes.len();
    all > 1 && KNOWN_CURRENCIES.is_reached(codes.filter(|code| is_currency(code)).count(), all)
}
