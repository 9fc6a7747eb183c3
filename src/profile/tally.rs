//! What is counted about cells, whatever their value: classes, forms, lengths, ranges and hours.

use hashbrown::{HashMap, HashTable};
use serde::{Deserialize, Serialize};

use super::{
    cell::{Parsed, is_error_word},
    form,
    number::{Decimal, SIDE_FIRST, SIDE_LAST, plain_form},
    runs::Numbers,
};
use crate::{
    model::ColumnType,
    sketch::{Values, mix},
};

/// Lengths from here on share one bin.
pub const LONGEST_BIN: usize = 4096;
/// Free text has endless forms, so only the first ones that turn up are counted.
const FORMS_COUNTED: usize = 256;
/// Only the commonest forms are stored, which bounds the size of a profile.
const FORMS_KEPT: usize = 32;
/// Cells are counted for this many of the latest days, which covers a window of two years.
pub const DAYS_KEPT: usize = 800;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Classes {
    pub integer: u64,
    pub decimal: u64,
    pub boolean: u64,
    pub date: u64,
    pub timestamp: u64,
    pub padded: u64,
    pub text: u64,
    pub null_word: u64,
    /// The cells of `text` that are errors such as `#DIV/0!`.
    #[serde(default)]
    pub error: u64,
}

impl Classes {
    /// So many cells that all have one type.
    pub fn all_of(column_type: ColumnType, cells: u64) -> Self {
        let mut classes = Self::default();
        *match column_type {
            ColumnType::Boolean => &mut classes.boolean,
            ColumnType::Integer => &mut classes.integer,
            ColumnType::Number => &mut classes.decimal,
            ColumnType::Date => &mut classes.date,
            ColumnType::Timestamp => &mut classes.timestamp,
            ColumnType::String | ColumnType::Empty => &mut classes.text,
        } = cells;
        classes
    }

    /// Cells that are values in a column of any type.
    pub fn filled(&self) -> u64 {
        self.integer + self.decimal + self.boolean + self.date + self.timestamp + self.padded + self.text
    }

    /// After one load is taken from another, more errors than text may be left.
    pub fn errors(&self) -> u64 {
        self.error.min(self.text)
    }

    pub fn fitting(&self, column_type: ColumnType) -> u64 {
        match column_type {
            ColumnType::Boolean => self.boolean,
            ColumnType::Integer => self.integer,
            ColumnType::Number => self.integer + self.decimal,
            ColumnType::Date => self.date,
            ColumnType::Timestamp => self.date + self.timestamp,
            ColumnType::String | ColumnType::Empty => self.filled(),
        }
    }

    /// The narrowest type that 99% of the cells fit. An error stands in for a value of any type, and is left out.
    pub fn column_type(&self) -> ColumnType {
        use ColumnType::{Boolean, Date, Empty, Integer, Number, String, Timestamp};
        let values = self.filled() - self.errors();
        let fits = |candidate: &ColumnType| values - self.fitting(*candidate) <= values / 100;
        if values == 0 {
            if self.text == 0 { Empty } else { String }
        } else {
            [Boolean, Integer, Number, Date, Timestamp].into_iter().find(fits).unwrap_or(String)
        }
    }

    pub fn combine(self, other: Self, operation: fn(u64, u64) -> u64) -> Self {
        Self {
            integer: operation(self.integer, other.integer),
            decimal: operation(self.decimal, other.decimal),
            boolean: operation(self.boolean, other.boolean),
            date: operation(self.date, other.date),
            timestamp: operation(self.timestamp, other.timestamp),
            padded: operation(self.padded, other.padded),
            text: operation(self.text, other.text),
            null_word: operation(self.null_word, other.null_word),
            error: operation(self.error, other.error),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Moments {
    pub min: f64,
    pub max: f64,
    pub sum: f64,
    pub squares: f64,
    pub negative: u64,
    pub zero: u64,
}

impl Moments {
    #[inline]
    fn of(value: f64, count: u64) -> Self {
        let (negative, zero) = (u64::from(value < 0.0) * count, u64::from(value == 0.0) * count);
        Self {
            min: value,
            max: value,
            sum: value * count as f64,
            squares: value * value * count as f64,
            negative,
            zero,
        }
    }

    #[inline]
    fn join(self, other: Self) -> Self {
        Self {
            min: self.min.min(other.min),
            max: self.max.max(other.max),
            sum: self.sum + other.sum,
            squares: self.squares + other.squares,
            negative: self.negative + other.negative,
            zero: self.zero + other.zero,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    pub classes: Classes,
    /// The commonest spellings. Null words have none, and no length.
    pub forms: Values,
    /// Lengths in characters with their counts, shortest first.
    pub lengths: Vec<(u32, u64)>,
    pub numbers: Option<Moments>,
    /// The first and last moment, in seconds.
    pub span: Option<(i64, i64)>,
    /// Cells by hour of the day; empty where no cell has a time.
    pub hours: Vec<u64>,
    /// Cells by day since 1970, for the latest days, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub days: Vec<(i32, u64)>,
}

impl Tally {
    /// Counts `CR 1001` or `4DR` as text where they are codes: all of one side, and with no amount among them.
    /// Gives whether it did.
    pub(super) fn take_sides_for_codes(&mut self) -> bool {
        let Some(numbers) = self.numbers.filter(|_| self.classes.decimal == 0) else { return false };
        let is_one_sided = numbers.negative == 0 || numbers.negative == self.classes.integer;
        let is_one_digit = numbers.min > -10.0 && numbers.max < 10.0;
        let alike = self.forms.count(SIDE_FIRST) + if is_one_digit { self.forms.count(SIDE_LAST) } else { 0 };
        let are_codes = is_one_sided && alike == self.classes.integer;
        if are_codes {
            self.classes.text += std::mem::take(&mut self.classes.integer);
            self.numbers = None;
        }
        are_codes
    }

    /// Leaves nothing from which a value could be read.
    pub fn withhold(&mut self) {
        (self.numbers, self.span, self.hours, self.days) = (None, None, Vec::new(), Vec::new());
    }
}

#[inline(always)]
pub fn characters(text: &[u8]) -> usize {
    if text.is_ascii() { text.len() } else { text.iter().filter(|&&byte| byte & 0xc0 != 0x80).count() }
}

/// A tally while it is being counted.
#[derive(Clone, Debug, Default)]
pub struct Tallier {
    classes: Classes,
    forms: HashTable<(u128, u64)>,
    /// The latest form, and its count since it was last written to `forms`.
    run: (u128, u64),
    lengths: Vec<u64>,
    numbers: Option<Moments>,
    span: Option<(i64, i64)>,
    hours: [u64; 24],
    days: HashMap<i32, u64>,
}

impl Tallier {
    #[inline(always)]
    pub fn observe(&mut self, text: &[u8], parsed: Parsed, count: u64) {
        let class = match parsed {
            Parsed::NullWord => return self.classes.null_word += count,
            Parsed::Number(number) => {
                self.add_numbers(Moments::of(number.value, count));
                if number.whole { &mut self.classes.integer } else { &mut self.classes.decimal }
            }
            Parsed::Moment(moment) => {
                self.add_span((moment.seconds, moment.seconds));
                self.add_day(moment.seconds.div_euclid(86_400) as i32, count);
                if moment.has_time {
                    self.hours[(moment.seconds.rem_euclid(86_400) / 3600) as usize] += count;
                }
                if moment.has_time { &mut self.classes.timestamp } else { &mut self.classes.date }
            }
            Parsed::Clock(seconds) => {
                self.hours[(seconds / 3600 % 24) as usize] += count;
                &mut self.classes.text
            }
            Parsed::Boolean => &mut self.classes.boolean,
            Parsed::Padded => &mut self.classes.padded,
            Parsed::Text => return self.observe_text(text, form::of_text(text), characters(text), count),
        };
        *class += count;
        self.add_spelling(parsed.form(text), characters(text), count);
    }

    #[inline(always)]
    pub fn observe_numbers(&mut self, numbers: &Numbers, decimal: Decimal) {
        let [first, ..] = *numbers.values() else { return };
        let mut moments = self.numbers.unwrap_or(Moments::of(first, 0));
        // The sums go in the order of the rows, so that they do not depend on where a run ends.
        for &value in numbers.values() {
            moments.min = if value < moments.min { value } else { moments.min };
            moments.max = if value > moments.max { value } else { moments.max };
            (moments.sum, moments.squares) = (moments.sum + value, moments.squares + value * value);
        }
        moments.negative += numbers.values().iter().filter(|&&value| value < 0.0).count() as u64;
        moments.zero += numbers.values().iter().filter(|&&value| value == 0.0).count() as u64;
        self.numbers = Some(moments);
        let fractions = numbers.len() as u64 - numbers.whole;
        self.classes.integer += numbers.whole;
        self.classes.decimal += fractions;
        for is_whole in [numbers.starts_whole, !numbers.starts_whole] {
            match if is_whole { numbers.whole } else { fractions } {
                0 => {}
                count => self.add_to_run(plain_form(is_whole, decimal), count),
            }
        }
        numbers.lengths[..numbers.len()].iter().for_each(|&length| self.add_length(length.into(), 1));
    }

    #[inline(always)]
    pub fn observe_timestamps(&mut self, moments: &[i64], form: u128, characters: usize) {
        self.add_span(moments.iter().fold((i64::MAX, i64::MIN), |span, &at| (span.0.min(at), span.1.max(at))));
        for seconds in moments {
            self.add_day(seconds.div_euclid(86_400) as i32, 1);
            self.hours[(seconds.rem_euclid(86_400) / 3600) as usize] += 1;
        }
        self.classes.timestamp += moments.len() as u64;
        self.add_spelling(form, characters, moments.len() as u64);
    }

    /// Counts text whose form and length are already known.
    #[inline(always)]
    pub fn observe_text(&mut self, text: &[u8], form: u128, characters: usize, count: u64) {
        if is_error_word(text) {
            self.classes.error += count;
        }
        self.classes.text += count;
        self.add_spelling(form, characters, count);
    }

    #[inline(always)]
    fn add_spelling(&mut self, form: u128, characters: usize, count: u64) {
        self.add_to_run(form, count);
        self.add_length(characters, count);
    }

    #[inline(always)]
    fn add_to_run(&mut self, form: u128, count: u64) {
        if form == self.run.0 {
            self.run.1 += count;
        } else {
            let (ended, cells) = std::mem::replace(&mut self.run, (form, count));
            self.add_form(ended, cells);
        }
    }

    #[inline]
    fn add_numbers(&mut self, numbers: Moments) {
        self.numbers = Some(self.numbers.map_or(numbers, |known| known.join(numbers)));
    }

    #[inline]
    fn add_span(&mut self, span: (i64, i64)) {
        self.span = Some(self.span.map_or(span, |known| (known.0.min(span.0), known.1.max(span.1))));
    }

    #[inline(always)]
    fn add_day(&mut self, day: i32, count: u64) {
        match self.days.get_mut(&day) {
            Some(known) => *known += count,
            None => self.add_new_day(day, count),
        }
    }

    /// A day that is dropped has enough later ones never to be kept, so the counts are exact in any order.
    #[inline(never)]
    fn add_new_day(&mut self, day: i32, count: u64) {
        self.days.insert(day, count);
        if self.days.len() > 4 * DAYS_KEPT {
            self.days = self.latest_days().into_iter().collect();
        }
    }

    #[cold]
    fn latest_days(&self) -> Vec<(i32, u64)> {
        let mut days: Vec<(i32, u64)> = self.days.iter().map(|(&day, &count)| (day, count)).collect();
        days.sort_unstable();
        days.split_off(days.len().saturating_sub(DAYS_KEPT))
    }

    #[inline]
    fn add_form(&mut self, form: u128, count: u64) {
        let hash = |form: u128| mix(form as u64 ^ (form >> 64) as u64);
        if let Some(known) = self.forms.find_mut(hash(form), |known| known.0 == form) {
            known.1 += count;
        } else if count > 0 && self.forms.len() < FORMS_COUNTED {
            self.forms.insert_unique(hash(form), (form, count), |known| hash(known.0));
        }
    }

    #[inline]
    fn add_length(&mut self, length: usize, count: u64) {
        let bin = length.min(LONGEST_BIN);
        if bin >= self.lengths.len() {
            self.lengths.resize(bin + 1, 0);
        }
        self.lengths[bin] += count;
    }

    pub fn absorb(&mut self, tally: &Tally) {
        self.classes = self.classes.combine(tally.classes, u64::saturating_add);
        tally.forms.iter().for_each(|(form, count)| self.add_form(form::pack(form.as_bytes()), count));
        tally.lengths.iter().for_each(|&(length, count)| self.add_length(length as usize, count));
        tally.numbers.into_iter().for_each(|numbers| self.add_numbers(numbers));
        tally.span.into_iter().for_each(|span| self.add_span(span));
        tally.days.iter().for_each(|&(day, count)| self.add_day(day, count));
        self.hours.iter_mut().zip(&tally.hours).for_each(|(hour, count)| *hour += count);
    }

    pub fn finish(&mut self) -> Tally {
        let (last, cells) = std::mem::take(&mut self.run);
        self.add_form(last, cells);
        let mut forms: Vec<(u128, u64)> = self.forms.iter().copied().collect();
        forms.sort_unstable_by_key(|&(form, count)| (u64::MAX - count, form));
        Tally {
            classes: self.classes,
            forms: forms.into_iter().take(FORMS_KEPT).map(|(form, count)| (form::unpack(form), count)).collect(),
            lengths: (0..).zip(self.lengths.iter().copied()).filter(|&(_, count)| count > 0).collect(),
            numbers: self.numbers,
            span: self.span,
            hours: if self.hours.iter().any(|&count| count > 0) { self.hours.to_vec() } else { Vec::new() },
            days: self.latest_days(),
        }
    }
}
