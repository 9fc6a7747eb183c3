//! Damage, fitted to one load's columns: it tells the affected rows, and mends them.

use std::{borrow::Cow, collections::BTreeMap};

use hashbrown::HashSet;

use super::{
    damage::{Damage, Effect, Mark},
    numbers::NumberStyle,
};
use crate::{
    contract::{CellType, DateFormat},
    model::ColumnType,
    profile::{Exact, Profile, Reading, composed, is_missing, without_zeros},
    sketch::{hash, mix},
};

/// A row's cells by their positions in the profile. A null is empty.
pub type Row<'a> = [Cow<'a, str>];

/// One damage, with the positions of its columns.
pub(super) struct Step<'a> {
    pub damage: &'a Damage,
    pub at: Vec<usize>,
    segment: Option<(usize, &'a [String])>,
    after: Option<(usize, Reading, i64)>,
    /// How its columns read when its turn comes, and the type of the first.
    pub readings: Vec<Reading>,
    column_type: ColumnType,
    date_format: Option<&'a str>,
    seen: HashSet<u64>,
}

/// A whole number that has gained `.0` is the same code.
fn plain(text: &str) -> Cow<'_, str> {
    without_zeros(text.as_bytes()).map_or_else(|| composed(text), Cow::Borrowed)
}

impl<'a> Step<'a> {
    /// None where the load lacks one of its columns.
    pub fn new(
        damage: &'a Damage,
        profile: &Profile,
        readings: &[Reading],
        date_format: Option<&'a str>,
    ) -> Option<Self> {
        let at: Vec<usize> = match damage.tells_rows() {
            true => damage.columns.iter().map(|names| names.position(profile)).collect::<Option<_>>()?,
            false => Vec::new(),
        };
        let segment = damage.segment.as_ref().map(|(names, values)| Some((names.position(profile)?, &values[..])));
        let after =
            damage.after.as_ref().map(|(names, end)| names.position(profile).map(|at| (at, readings[at], *end)));
        Some(Self {
            segment: segment.map_or(Some(None), |found| found.map(Some))?,
            after: after.map_or(Some(None), |found| found.map(Some))?,
            readings: at.iter().map(|&at| readings[at]).collect(),
            column_type: at.first().map_or(ColumnType::String, |&at| profile.columns[at].column_type()),
            damage,
            at,
            date_format,
            seen: HashSet::new(),
        })
    }

    pub fn used(&self) -> impl Iterator<Item = usize> {
        self.at.iter().copied().chain(self.segment.map(|segment| segment.0)).chain(self.after.map(|after| after.0))
    }

    fn is_within(&self, row: &Row<'_>) -> bool {
        let is_among = |text: &str, values: &[String]| {
            values.iter().any(|value| *value == composed(text) || *value == plain(text))
        };
        let is_later = |(at, reading, end): (usize, Reading, i64)| {
            let cell_type = CellType { logical: None, date_format: self.date_format.map(DateFormat::of_strftime) };
            let seconds = reading.position(&row[at]).or_else(|| cell_type.position(&row[at], reading));
            let is_in_time = |seconds: f64| self.damage.until.is_none_or(|until| seconds.floor() <= until as f64);
            seconds.is_some_and(|seconds| seconds > end as f64 && is_in_time(seconds))
        };
        self.segment.is_none_or(|(at, values)| is_among(&row[at], values)) && self.after.is_none_or(is_later)
    }

    /// The cell of its one column as it was; none where it is as it was.
    fn restored(&self, text: &str) -> Option<String> {
        let reading = *self.readings.first()?;
        match &self.damage.effect {
            Effect::Recoded(codes) => codes.get(&*composed(text)).or_else(|| codes.get(&*plain(text))).cloned(),
            Effect::Rescaled(rescaling) => Some(rescaling.style.spell(rescaling.undo(reading.number(text)?)?)),
            Effect::Shifted(shift) => shift.undo(text, reading, self.date_format),
            Effect::Respelled(respelling) => respelling.undo(text, reading),
            _ => None,
        }
    }

    fn has_mark(&mut self, mark: &Mark, row: &Row<'_>) -> bool {
        let Some((text, &reading)) = self.at.first().map(|&at| &*row[at]).zip(self.readings.first()) else {
            return true;
        };
        match mark {
            Mark::Unknown => true,
            Mark::Null { .. } => is_missing(text, self.column_type),
            Mark::Values(values) => values.iter().any(|value| value == text),
            Mark::Placeholder(value) => {
                value == text || reading.number(value).is_some_and(|value| reading.number(text) == Some(value))
            }
            Mark::Misfit(expected) => !text.is_empty() && !reading.parse(text.as_bytes()).fits(*expected),
            Mark::Length(length) => text.chars().count() == *length as usize,
            Mark::Beyond(low, high) => reading.number(text).is_some_and(|value| value < *low || value > *high),
            Mark::Breaks(relation) => {
                let numbers = self.at.iter().zip(&self.readings).map(|(&at, reading)| reading.position(&row[at]));
                numbers.collect::<Option<Vec<f64>>>().is_some_and(|numbers| !relation.holds_in(&numbers))
            }
            Mark::Fails(rule) => rule.fails(text, reading),
            Mark::Repeat => !self.seen.insert(self.at.iter().fold(0, |key, &at| mix(key ^ hash(row[at].as_bytes())))),
        }
    }

    /// Whether the row, as it was delivered, is affected.
    pub fn touches(&mut self, row: &Row<'_>) -> bool {
        self.is_within(row) && self.shows_in(row)
    }

    /// The same, whatever the row's segment and time.
    pub fn shows_in(&mut self, row: &Row<'_>) -> bool {
        match &self.damage.effect {
            Effect::Renamed { .. } | Effect::Reordered => true,
            Effect::Traded => row[self.at[0]] != row[self.at[1]],
            Effect::Lost(mark, _) => self.has_mark(mark, row),
            _ => self.restored(&row[self.at[0]]).is_some(),
        }
    }

    fn mend(&self, row: &mut Row<'_>) -> bool {
        match (&self.damage.effect, &self.at[..]) {
            _ if !self.is_within(row) => false,
            (Effect::Traded, &[a, b]) => {
                row.swap(a, b);
                row[a] != row[b]
            }
            (_, &[at]) => self.restored(&row[at]).map(|old| row[at] = old.into()).is_some(),
            _ => false,
        }
    }
}

/// A rescaled column's sum, as it was delivered and as it is mended.
struct Total<'a> {
    at: usize,
    readings: [Reading; 2],
    sums: [Exact; 2],
    style: &'a NumberStyle,
}

pub struct Mender<'a> {
    steps: Vec<Step<'a>>,
    totals: Vec<Total<'a>>,
    /// The positions of the cells that it looks at. A row needs no others.
    pub used: Vec<usize>,
    /// The columns as they are to be written: each one's position in the load, and its name.
    pub header: Vec<(usize, String)>,
    /// A column of some damage that the load lacks, so that it is left out.
    pub missing: Option<&'a Damage>,
    pub rows: u64,
    pub mended_rows: u64,
}

impl<'a> Mender<'a> {
    /// `damages` are in the order in which to undo them. `date_format` is the feed's, where it has one.
    pub fn new(damages: &[&'a Damage], profile: &Profile, date_format: Option<&'a str>) -> Self {
        let delivered: Vec<Reading> = profile.columns.iter().map(|column| column.reading).collect();
        let (mut readings, mut steps, mut missing) = (delivered.clone(), Vec::new(), None);
        let mut header: Vec<(usize, String)> = profile.names().map(str::to_owned).enumerate().collect();
        let mut styles = BTreeMap::new();
        let mut new_names: Vec<(usize, &String)> = Vec::new();
        for (turn, &damage) in damages.iter().enumerate() {
            let Some(step) = Step::new(damage, profile, &readings, date_format) else {
                missing = Some(damage);
                continue;
            };
            match &damage.effect {
                Effect::Renamed { from, to } => {
                    new_names.extend(header.iter().find(|column| column.1 == *to).map(|column| (column.0, from)))
                }
                Effect::Reordered => {
                    reorder(&mut header, damage.columns.iter().filter_map(|names| names.position(profile)))
                }
                Effect::Traded => readings.swap(step.at[0], step.at[1]),
                Effect::Rescaled(rescaling) => {
                    readings[step.at[0]].decimal = rescaling.style.decimal;
                    styles.insert(step.at[0], &rescaling.style);
                }
                Effect::Respelled(respelling) => {
                    readings[step.at[0]] = respelling.restored_reading(readings[step.at[0]])
                }
                _ => {}
            }
            // Renames of one day are undone at once, since one's old name may be another's new one.
            if damages.get(turn + 1).is_none_or(|next| next.since != damage.since) {
                for (at, name) in new_names.drain(..) {
                    header.iter_mut().filter(|column| column.0 == at).for_each(|column| column.1.clone_from(name));
                }
            }
            steps.push(step);
        }
        let total = |(at, style)| Total { at, readings: [delivered[at], readings[at]], sums: [Exact::ZERO; 2], style };
        let mut used: Vec<usize> = steps.iter().flat_map(Step::used).collect();
        used.sort_unstable();
        used.dedup();
        Self { totals: styles.into_iter().map(total).collect(), steps, used, header, missing, rows: 0, mended_rows: 0 }
    }

    /// Whether any damage touches the row, as it was delivered.
    pub fn touches(&mut self, row: &Row<'_>) -> bool {
        // Each step must see each row, to know a repeat.
        self.steps.iter_mut().map(|step| step.touches(row)).filter(|&is_touched| is_touched).count() > 0
    }

    fn add_up(&mut self, row: &Row<'_>, side: usize) {
        for total in &mut self.totals {
            let number = Exact::parse(&row[total.at], total.readings[side].decimal);
            total.sums[side] =
                number.and_then(|number| total.sums[side].checked_add(number)).unwrap_or(total.sums[side]);
        }
    }

    /// Undoes every damage in the row, and says whether a cell has changed.
    pub fn mend(&mut self, row: &mut Row<'_>) -> bool {
        self.add_up(row, 0);
        let is_mended = self.steps.iter().filter(|step| step.mend(row)).count() > 0;
        self.add_up(row, 1);
        (self.rows, self.mended_rows) = (self.rows + 1, self.mended_rows + u64::from(is_mended));
        is_mended
    }

    /// A cell below the rows, where it is the sum of a column that has been rescaled: the sum as it is now.
    pub fn mended_total(&self, text: &str) -> Option<String> {
        let is_it = |total: &&Total<'_>| {
            total.sums[0] != total.sums[1] && Exact::parse(text, total.readings[0].decimal) == Some(total.sums[0])
        };
        self.totals.iter().find(is_it).map(|total| total.style.spell(total.sums[1]))
    }

    pub fn is_reordered(&self) -> bool {
        !self.header.is_sorted_by_key(|column| column.0)
    }

    /// The column that another has traded its cells with, or else itself.
    pub fn partner_of(&self, at: usize) -> usize {
        let traded = self.steps.iter().filter(|step| step.damage.effect == Effect::Traded);
        traded.filter(|step| step.at.contains(&at)).map(|step| step.at[0] + step.at[1] - at).next().unwrap_or(at)
    }

    /// Whether a format with types had numbers or booleans in this column, before its first damage.
    pub fn was_typed(&self, at: usize) -> bool {
        self.steps.iter().rfind(|step| step.at == [at]).is_some_and(|step| step.damage.was_typed)
    }

    /// The most decimal places that a mended amount of this column may have.
    pub fn places(&self, at: usize) -> u32 {
        let of_step = |step: &Step<'_>| match &step.damage.effect {
            Effect::Rescaled(rescaling) if step.at == [at] => rescaling.places,
            _ => 0,
        };
        self.steps.iter().map(of_step).max().unwrap_or(0)
    }

    /// Whether it gives a column other codes, which may be of another type.
    pub fn recodes(&self, at: usize) -> bool {
        self.steps.iter().any(|step| step.at == [at] && matches!(step.damage.effect, Effect::Recoded(_)))
    }
}

/// Puts the columns at these positions in this order, among the places that they have. The others stay.
fn reorder(header: &mut [(usize, String)], order: impl Iterator<Item = usize>) {
    let place_of: BTreeMap<usize, usize> = header.iter().map(|column| column.0).zip(0..).collect();
    let old_places: Vec<usize> = order.map(|at| place_of[&at]).collect();
    let columns: Vec<(usize, String)> = old_places.iter().map(|&place| header[place].clone()).collect();
    let mut places = old_places;
    places.sort_unstable();
    places.into_iter().zip(columns).for_each(|(place, column)| header[place] = column);
}
