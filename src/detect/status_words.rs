//! Words that a feed writes among its numbers by design, such as `closed` or `full` in place of a count.
//!
//! They come and go with the state that they report, so the numbers are judged without them.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
};

use super::{ColumnPair, Reference};
use crate::{
    model::{ColumnType, Role},
    profile::{Column, Parsed},
    reference::Fraction,
    sketch::stats::latest,
};

/// A system has few states to report, so a column with more words than this has text or damage.
const MOST_WORDS: usize = 5;
/// A short list of digits and letters is one of codes, so words stand among at least this many different numbers.
const FEWEST_NUMBERS: usize = 12;
/// A word stays known for four weeks of daily loads.
const REMEMBERED_LOADS: usize = 28;
/// A word in one load is a fault of that load. In this many, it is how the feed now writes.
const FEWEST_LOADS: usize = 2;
/// A fault that has ended is told again when it returns, until it has been in this many loads.
const FEWEST_UNREVIEWED_LOADS: usize = 5;
/// A column may be shut on some days, so it need only have many numbers in this share of its loads.
const NUMERIC_LOADS: Fraction = Fraction(1, 2);

/// The words among a column's cells, unless they are many. An error such as `#VALUE!` is no word.
fn words(cells: &Column) -> Vec<&str> {
    if cells.tally.classes.text == 0 {
        return Vec::new();
    }
    let is_word =
        |text: &&str| cells.reading.parse(text.as_bytes()) == Parsed::Text && text.starts_with(char::is_alphabetic);
    let found: Vec<&str> = cells.values.iter().map(|value| value.0).filter(is_word).take(MOST_WORDS + 1).collect();
    if found.len() > MOST_WORDS { Vec::new() } else { found }
}

/// Where one word has stood among numbers.
#[derive(Default)]
struct Sightings<'a> {
    columns: BTreeSet<&'a str>,
    loads: BTreeSet<usize>,
    /// A load with no open change had it, or the latest did, so that it is no fault that has ended.
    is_tolerated: bool,
}

/// The words that several columns of numbers have had, in several loads.
pub fn of_feed(reference: &Reference<'_>) -> BTreeSet<String> {
    let loads = latest(&reference.past, REMEMBERED_LOADS);
    let mut seen: BTreeMap<&str, Sightings<'_>> = BTreeMap::new();
    for column in reference.learned.columns.iter().filter(|column| column.column_type.is_numeric()) {
        for (at, load) in loads.iter().enumerate() {
            for word in load.column(&column.name).map(words).unwrap_or_default() {
                let sightings = seen.entry(word).or_default();
                sightings.columns.insert(&column.name);
                sightings.loads.insert(at);
                sightings.is_tolerated |= load.held.is_empty() || at + 1 == loads.len();
            }
        }
    }
    let is_habit = |seen: &Sightings<'_>| {
        seen.columns.len() > 1
            && seen.loads.len() >= if seen.is_tolerated { FEWEST_LOADS } else { FEWEST_UNREVIEWED_LOADS }
    };
    seen.into_iter().filter(|(_, sightings)| is_habit(sightings)).map(|(word, _)| word.to_owned()).collect()
}

/// The words of a column that is text only because of them.
fn of_column(column: &ColumnPair<'_>) -> BTreeSet<String> {
    let has_numbers = |cells: &Column| cells.tally.numbers.is_some() && cells.numbers().len() >= FEWEST_NUMBERS;
    let loads = || column.recent().iter().map(|past| past.column.as_ref());
    let is_numeric = column.expected == ColumnType::String
        && loads().all(|cells| cells.tally.classes.padded == 0)
        && NUMERIC_LOADS.is_reached(loads().filter(|cells| has_numbers(cells)).count(), loads().count());
    let found: BTreeSet<String> = loads().filter(|_| is_numeric).flat_map(words).map(str::to_owned).collect();
    if found.len() > MOST_WORDS { BTreeSet::new() } else { found }
}

/// The column without its status words. None where it has none, or is not one of numbers.
pub fn left_out<'a>(column: &ColumnPair<'a>) -> Option<ColumnPair<'a>> {
    let all = || column.past.iter().map(|past| &past.column).chain([&column.now]);
    let baseline = column.load.reference.learned.column(column.original_name);
    let was_numeric = baseline.is_some_and(|baseline| baseline.column_type.is_numeric());
    if !all().any(|cells| cells.tally.classes.text > 0)
        || !(was_numeric || all().any(|cells| cells.tally.numbers.is_some()))
    {
        return None;
    }
    let own = of_column(column);
    let is_status = |text: &str| own.contains(text) || (was_numeric && column.load.status_words().contains(text));
    if !all().any(|cells| words(cells).into_iter().any(is_status)) {
        return None;
    }
    let mut numbers = column.with_each(|cells| match words(cells).into_iter().any(is_status) {
        true => Cow::Owned(cells.rewritten(|text| (!is_status(text)).then_some(text))),
        false => cells.clone(),
    });
    if !column.expected.is_numeric() {
        let pooled = numbers
            .past
            .iter()
            .map(|past| past.column.tally.classes)
            .reduce(|a, b| a.combine(b, u64::saturating_add))?;
        numbers.expected = Some(pooled.column_type())
            .filter(|found| found.is_numeric())
            .or(was_numeric.then_some(ColumnType::Number))?;
        let is_configured =
            column.load.reference.rules.columns.get(column.name).is_some_and(|rules| rules.role.is_some());
        numbers.role = if is_configured { column.role } else { Role::Measure };
    }
    Some(numbers)
}
