//! The finished summary of one column.

use std::{borrow::Cow, sync::OnceLock};

use serde::{Deserialize, Serialize};

use super::{
    cell::{Parsed, Reading, is_null_word},
    exact::Sums,
    personal::Withheld,
    rows::is_missing,
    spelling::Spelling,
    tally::{Classes, Tallier, Tally},
    zeros::Zeros,
};
use crate::{
    model::ColumnType,
    sketch::{Digest, Distinct, SampleColumn, Values, stats::ratio, weighted_quantiles},
};

/// The quantiles kept are those at 0, 1/40, 2/40 and so on.
pub const QUANTILE_STEPS: usize = 40;
/// The ranks at which the size of the non-zero values is kept.
const MAGNITUDE_RANKS: [f64; 5] = [0.1, 0.3, 0.5, 0.7, 0.9];

/// The sketches of the cells that are not among the kept values. Only merging needs them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rest {
    pub tally: Tally,
    pub distinct: Distinct,
    pub digest: Digest,
    #[serde(default)]
    pub sums: Option<Sums>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Column {
    pub name: String,
    /// Cells that are empty or null.
    pub blank: u64,
    /// Rows that have no such cell: a JSON field left out, or a ragged row.
    pub absent: u64,
    /// In a format with types, the cells that are stored as strings.
    pub stored_as_text: Option<u64>,
    pub distinct: u64,
    pub values: Values,
    /// Whether `values` holds every value with its exact count.
    pub complete: bool,
    pub withheld: Option<Withheld>,
    pub reading: Reading,
    /// The part of `reading` that the values or the feed's history prove.
    pub proven: Spelling,
    /// Why `reading` is a guess, and the setting that decides it.
    pub doubt: Option<String>,
    pub tally: Tally,
    pub quantiles: Vec<f64>,
    pub magnitudes: Vec<f64>,
    pub rest: Option<Rest>,
    #[serde(default)]
    pub(super) sums: Option<Sums>,
    #[serde(skip)]
    pub(super) derived: Derived,
}

/// What is worked out when first needed, and then kept for as long as the profile is in memory.
#[derive(Clone, Debug, Default)]
pub(super) struct Derived {
    numbers: OnceLock<Vec<(f64, u64)>>,
    gained: OnceLock<(u64, Option<Box<Column>>)>,
    pub(super) zeros: OnceLock<Option<Zeros>>,
}

impl Column {
    pub fn column_type(&self) -> ColumnType {
        self.tally.classes.column_type()
    }

    pub fn rows(&self) -> u64 {
        self.blank + self.absent + self.tally.classes.filled() + self.tally.classes.null_word
    }

    /// The cells that are null in a column of this type.
    pub fn nulls_as(&self, column_type: ColumnType) -> u64 {
        self.blank + if column_type == ColumnType::String { 0 } else { self.tally.classes.null_word }
    }

    pub fn missing_as(&self, column_type: ColumnType) -> u64 {
        self.nulls_as(column_type) + self.absent
    }

    pub fn filled_as(&self, column_type: ColumnType) -> u64 {
        self.rows() - self.missing_as(column_type)
    }

    pub fn missing_share(&self) -> f64 {
        ratio(self.missing_as(self.column_type()), self.rows())
    }

    /// The kept values that are not null in a column of this type.
    pub fn values_as(&self, column_type: ColumnType) -> impl Iterator<Item = (&str, u64)> {
        let all = column_type == ColumnType::String || self.tally.classes.null_word == 0;
        self.values.iter().filter(move |(text, _)| all || !is_null_word(text.as_bytes()))
    }

    /// The filled cells that a column of this type cannot hold.
    pub fn misfits(&self, column_type: ColumnType) -> u64 {
        self.tally.classes.filled() - self.tally.classes.fitting(column_type)
    }

    /// Numbers and booleans that a typed format stores as strings.
    pub fn quoted(&self) -> Option<u64> {
        let classes = self.tally.classes;
        let never_bare = classes.text + classes.padded + classes.date + classes.timestamp + classes.null_word;
        Some(self.stored_as_text?.saturating_sub(never_bare))
    }

    /// The kept numbers with their counts, ascending, however each was spelled.
    pub fn numbers(&self) -> &[(f64, u64)] {
        self.derived.numbers.get_or_init(|| {
            let parsed = self.values.iter().filter_map(|(text, count)| Some((self.reading.number(text)?, count)));
            let mut numbers: Vec<(f64, u64)> = parsed.collect();
            numbers.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
            numbers.chunk_by(|a, b| a.0 == b.0).map(|same| (same[0].0, same.iter().map(|n| n.1).sum())).collect()
        })
    }

    pub fn count_of_number(&self, value: f64) -> u64 {
        let numbers = self.numbers();
        numbers.get(numbers.partition_point(|n| n.0 < value)).filter(|n| n.0 == value).map_or(0, |n| n.1)
    }

    pub fn quantile(&self, rank: f64) -> Option<f64> {
        self.quantiles.get((rank * QUANTILE_STEPS as f64).round() as usize).copied()
    }

    pub fn mean(&self) -> Option<f64> {
        Some(self.tally.numbers?.sum / self.tally.classes.fitting(ColumnType::Number).max(1) as f64)
    }

    /// The sums of the cells that are numbers or zero-padded digits. They are unknown in a withheld column,
    /// in a profile that was stored without them, in a copy with other cells, and where they overflow.
    pub fn exact_sums(&self) -> Option<Sums> {
        self.sums
    }

    pub fn longest(&self) -> u32 {
        self.tally.lengths.last().map_or(0, |&(length, _)| length)
    }

    pub fn cells_longer_than(&self, length: u32) -> u64 {
        self.tally.lengths.iter().filter(|bin| bin.0 > length).map(|bin| bin.1).sum()
    }

    pub fn commonest_form(&self) -> Option<(&str, u64)> {
        self.tally.forms.iter().max_by_key(|&(_, count)| count)
    }

    /// Drops every value, and all from which one could be read.
    pub fn withhold(&mut self, why: Withheld) {
        let mut distinct = self.rest.take().map(|rest| rest.distinct).unwrap_or_default();
        distinct.extend(self.values.iter().map(|(text, _)| crate::sketch::hash(text.as_bytes())));
        distinct.count();
        self.tally.withhold();
        *self = Self {
            values: Values::default(),
            complete: false,
            withheld: self.withheld.max(Some(why)),
            quantiles: Vec::new(),
            magnitudes: Vec::new(),
            rest: Some(Rest { tally: self.tally.clone(), distinct, digest: Digest::default(), sums: None }),
            sums: None,
            derived: Derived::default(),
            ..std::mem::take(self)
        };
    }

    /// The column as it would be, had some values been spelled otherwise, or been left out.
    pub fn rewritten<'a>(&'a self, rewrite: impl Fn(&'a str) -> Option<&'a str>) -> Self {
        let values = self.values.iter().filter_map(|(text, count)| Some((rewrite(text)?, count))).collect();
        if self.complete {
            self.recounted(values)
        } else {
            Self { values, sums: None, derived: Derived::default(), ..self.clone() }
        }
    }

    /// The column as it would be with only these cells, which are spelled as in the row sample.
    pub fn of_cells(&self, cells: &SampleColumn, is_chosen: impl Fn(usize) -> bool) -> Self {
        let mut counts = vec![0_u64; cells.texts.len()];
        let chosen = cells.codes.iter().enumerate().filter(|&(row, _)| is_chosen(row));
        chosen.for_each(|(_, &code)| counts[usize::from(code)] += 1);
        let counted = || cells.texts.iter().zip(counts.iter().copied());
        if self.withheld.is_none() {
            let values = counted().filter(|value| !value.0.is_empty()).collect();
            let blank = counts.first().copied().unwrap_or(0);
            return Self { blank, absent: 0, stored_as_text: None, complete: true, ..self.recounted(values) };
        }
        // The sample only says which of a withheld column's cells are null, so the others get its type.
        let blank = counted().filter(|value| is_missing(value.0, ColumnType::Empty)).map(|value| value.1).sum();
        let classes = Classes::all_of(self.column_type(), counts.iter().sum::<u64>() - blank);
        let tally = Tally { classes, ..Tally::default() };
        Self { name: self.name.clone(), blank, withheld: self.withheld, tally, ..Self::default() }
    }

    /// Whether both hold the same cells, in any order, as far as their summaries can tell.
    pub fn has_same_cells(&self, other: &Self) -> bool {
        let counts = |column: &Self| (column.blank, column.absent, column.distinct, column.tally.classes);
        let range = |column: &Self| (column.tally.numbers.map(|n| (n.min, n.max, n.zero)), column.tally.span);
        counts(self) == counts(other)
            && range(self) == range(other)
            && self.tally.lengths == other.tally.lengths
            && (!self.complete || self.values == other.values)
    }

    /// Whether every one of its times comes after every one of `other`.
    pub fn is_all_later_than(&self, other: &Self) -> bool {
        self.tally.span.zip(other.tally.span).is_some_and(|(ours, theirs)| ours.0 > theirs.1)
    }

    /// The cells by day since 1970, oldest first. A profile from before days were counted has them in its values.
    pub fn days(&self) -> Cow<'_, [(i32, u64)]> {
        if self.tally.days.is_empty() && self.tally.span.is_some() && self.complete {
            return self.recounted(self.values.clone()).tally.days.into();
        }
        self.tally.days.as_slice().into()
    }

    /// The cells that a cumulative export gained since `before`; `None` where many cells changed too.
    /// `load` tells one earlier load from another.
    pub fn gained_since(&self, before: &Self, load: u64) -> Option<Cow<'_, Self>> {
        match self.derived.gained.get_or_init(|| (load, self.minus(before).map(Box::new))) {
            (known, gained) if *known == load => gained.as_deref().map(Cow::Borrowed),
            _ => self.minus(before).map(Cow::Owned),
        }
    }

    fn minus(&self, before: &Self) -> Option<Self> {
        let rows = self.rows().checked_sub(before.rows()).filter(|&rows| rows > 0)?;
        let (blank, absent) = (self.blank.saturating_sub(before.blank), self.absent.saturating_sub(before.absent));
        let gained = if self.complete && before.complete {
            let more = self.values.beside(&before.values).map(|(text, now, then)| (text, now.saturating_sub(then)));
            self.recounted(more.collect())
        } else {
            let forms = self.tally.forms.beside(&before.tally.forms);
            let tally = Tally {
                classes: self.tally.classes.combine(before.tally.classes, u64::saturating_sub),
                forms: forms.map(|(form, now, then)| (form, now.saturating_sub(then))).collect(),
                ..Tally::default()
            };
            Self { name: self.name.clone(), withheld: self.withheld, reading: self.reading, tally, ..Self::default() }
        };
        let gained = Self { blank, absent, stored_as_text: None, ..gained };
        (gained.rows() <= rows + rows / 4).then_some(gained)
    }

    /// This column with other values, and everything that follows from them worked out again.
    pub(super) fn recounted(&self, values: Values) -> Self {
        let column = Self {
            name: self.name.clone(),
            distinct: values.len() as u64,
            values,
            doubt: None,
            tally: Tally::default(),
            quantiles: Vec::new(),
            magnitudes: Vec::new(),
            rest: None,
            sums: None,
            derived: Derived::default(),
            ..*self
        };
        column.summarised(Tallier::default(), Vec::new())
    }

    /// Works out the tally and the quantiles. `tally` and `points` cover the cells whose values are not kept.
    pub(super) fn summarised(mut self, mut tally: Tallier, mut points: Vec<(f64, f64)>) -> Self {
        for (text, count) in self.values.iter() {
            let parsed = self.reading.parse(text.as_bytes());
            tally.observe(text.as_bytes(), parsed, count);
            if let Parsed::Number(number) = parsed {
                points.push((number.value, count as f64));
            }
        }
        self.tally = tally.finish();
        if self.tally.take_sides_for_codes() {
            points.clear();
        }
        let sizes = points.iter().filter(|point| point.0 != 0.0).map(|&(value, weight)| (value.abs(), weight));
        self.magnitudes = weighted_quantiles(sizes.collect(), MAGNITUDE_RANKS);
        let ranks = (0..=QUANTILE_STEPS).map(|step| step as f64 / QUANTILE_STEPS as f64);
        self.quantiles = weighted_quantiles(points, ranks);
        self
    }
}
