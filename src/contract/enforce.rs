//! Holding every row of a load to its contract, in the same pass as the profile.

use chrono::{DateTime, TimeDelta, Utc};
use chrono_tz::Tz;
use hashbrown::{HashMap, HashSet};
use rayon::prelude::*;

use super::{Breach, Contract, Failure, LATENCY, Logical, Operator, Rule, Test, latency::newest_instant};
use crate::{
    model::{Severity, Skipped, Stamp, to_utc, wording::clipped},
    profile::{Batch, Cells, Column, DateOrder, Decimal, Observer, Profile, Reading, personal, without_zeros},
    sketch::{self, mix, stats::ratio},
};

const EXAMPLES: usize = 3;
/// Past this many keys, uniqueness is checked on those that hash to a fixed fraction.
const MOST_KEYS: usize = 3_000_000;
const MOST_REMEMBERED: usize = 1024;
/// A task tries rules on at least this many cells, so that a small load wakes no other thread.
const CELLS_A_TASK: usize = 4000;

#[derive(Default)]
struct Failures {
    rows: u64,
    /// The rows that came while the load had the rule's columns.
    tried: u64,
    examples: Vec<String>,
    verdicts: HashMap<u64, bool>,
    keys: HashSet<u64>,
    halvings: u32,
}

impl Failures {
    fn note(&mut self, text: &[u8], rows: u64) {
        self.rows += rows;
        if self.examples.len() < EXAMPLES && !text.is_empty() {
            let text = String::from_utf8_lossy(text);
            let example = personal::Masking::ALL.mask(&text).map_or_else(|| clipped(&text, 40), str::to_owned);
            if !self.examples.contains(&example) {
                self.examples.push(example);
            }
        }
    }

    fn count_failing(&mut self, rule: &Rule, cells: &Cells, reading: Reading) {
        for &cell in cells.cells.iter().filter(|&&cell| !cell.is_filled() || rule.may_fail(cells.text_of(cell))) {
            let (text, known) = (cells.text_of(cell), self.verdicts.get(&cell.hash).copied());
            let fails = known.unwrap_or_else(|| rule.fails(str::from_utf8(text).unwrap_or_default(), reading));
            if known.is_none() && self.verdicts.len() < MOST_REMEMBERED {
                self.verdicts.insert(cell.hash, fails);
            }
            if fails {
                self.note(text, 1);
            }
        }
    }

    /// In the columns that are `numeric`, `27.0` repeats `27`.
    fn count_repeats(&mut self, batch: &Batch, columns: &[usize], numeric: &[bool]) {
        for row in 0..batch.rows {
            let cells = || columns.iter().map(|&at| batch.columns[at].cells[row]);
            let key = columns.iter().zip(numeric).zip(cells()).fold(0, |key, ((&at, &is_numeric), cell)| {
                let digits = is_numeric.then(|| without_zeros(batch.columns[at].text_of(cell))).flatten();
                mix(key ^ digits.map_or(cell.hash, |digits| sketch::hash(digits.as_bytes())))
            });
            if cells().any(|cell| cell.is_filled()) && key.trailing_zeros() >= self.halvings && !self.keys.insert(key) {
                let example = if let [only] = columns {
                    batch.columns[*only].text_of(batch.columns[*only].cells[row])
                } else {
                    &[]
                };
                self.note(example, 1 << self.halvings);
            }
            if self.keys.len() > MOST_KEYS {
                self.halvings += 1;
                self.keys.retain(|key| key.trailing_zeros() >= self.halvings);
            }
        }
    }
}

/// A column's spelling is only decided once it has been read, so a rule that minds it is tried both ways.
const READINGS: [Reading; 2] = [
    Reading { decimal: Decimal::Point, order: DateOrder::MonthFirst },
    Reading { decimal: Decimal::Comma, order: DateOrder::DayFirst },
];

pub struct Enforcer<'a> {
    contract: &'a Contract,
    /// For each rule, under each reading.
    failures: Vec<[Failures; 2]>,
}

impl Observer for Enforcer<'_> {
    fn observe(&mut self, names: &[String], batch: &Batch) {
        let table = self.contract.table();
        let rules =
            table.rules.par_iter().zip(&mut self.failures).with_min_len(CELLS_A_TASK.div_ceil(batch.rows.max(1)));
        rules.for_each(|(rule, failures)| {
            let Some(columns) =
                columns_of(rule).iter().map(|name| table.position(name, names)).collect::<Option<Vec<_>>>()
            else {
                return;
            };
            for (failures, reading) in failures.iter_mut().zip(READINGS).take(1 + usize::from(rule.minds_spelling())) {
                failures.tried += batch.rows as u64;
                match (&rule.test, columns.first()) {
                    (Test::Unique(parts), _) => {
                        let logical = |part: &String| table.field(part).and_then(|field| field.logical);
                        let is_numeric = |part| matches!(logical(part), Some(Logical::Integer | Logical::Number));
                        failures.count_repeats(batch, &columns, &parts.iter().map(is_numeric).collect::<Vec<_>>());
                    }
                    (Test::RowCount, _) | (_, None) => {}
                    (_, Some(&at)) => failures.count_failing(rule, &batch.columns[at], reading),
                }
            }
        });
    }
}

/// Parquet, Arrow, a sheet and a database have a type for times, so the spelling of those is ours and not the vendor's.
fn is_stored_as_time(column: &Column, profile: &Profile) -> bool {
    let is_mostly_typed = column.stored_as_text.is_some_and(|strings| 2 * strings < column.tally.classes.filled());
    let is_other_type = column.column_type().is_numeric() || column.column_type() == crate::model::ColumnType::Boolean;
    is_mostly_typed && !is_other_type && !profile.source.is_json()
}

fn columns_of(rule: &Rule) -> &[String] {
    match &rule.test {
        Test::Unique(columns) => columns,
        _ => rule.column.as_slice(),
    }
}

impl<'a> Enforcer<'a> {
    pub fn new(contract: &'a Contract) -> Self {
        Self { contract, failures: contract.table().rules.iter().map(|_| Default::default()).collect() }
    }

    fn judge(&self, rule: &Rule, mut failures: [Failures; 2], profile: &Profile) -> Result<Option<Breach>, Skipped> {
        let (table, names) = (self.contract.table(), profile.names().collect::<Vec<_>>());
        let column = rule.column.as_ref().and_then(|name| table.position(name, &names)).map(|at| &profile.columns[at]);
        let is_second = |column: &Column| match column.tally.classes {
            cells if cells.date + cells.timestamp > cells.integer + cells.decimal => {
                column.reading.order == READINGS[1].order
            }
            _ => column.reading.decimal == READINGS[1].decimal,
        };
        let failures = &mut failures[usize::from(rule.minds_spelling() && column.is_some_and(is_second))];
        let skipped =
            |why: &str| Skipped::new(rule.column.as_deref(), format!("contract: {} was not run: {why}", rule.name));
        let minds_nulls = matches!(rule.test, Test::Required | Test::Missing(_));
        let is_lacking = columns_of(rule).iter().any(|name| table.position(name, &names).is_none());
        if is_lacking
            && (!minds_nulls
                || rule.column.as_ref().and_then(|name| table.field(name)).is_some_and(super::Field::is_unread))
        {
            return Err(skipped("the load has no such column"));
        }
        if let Some(format) = rule.cell_type.date_format.as_ref().filter(|_| rule.test == Test::Type)
            && column.is_some_and(|column| is_stored_as_time(column, profile))
        {
            let reason = format!("contract: the format {} was not run: the load stores times, not text", format.source);
            return Err(Skipped::new(rule.column.as_deref(), reason));
        }
        match column.filter(|_| failures.tried == 0 && profile.rows > 0) {
            // A profile that was made elsewhere still has exact counts of most columns.
            Some(column) if column.complete => {
                let repeats = matches!(rule.test, Test::Unique(_));
                for (text, rows) in column
                    .values
                    .iter()
                    .filter(|&(text, rows)| if repeats { rows > 1 } else { rule.fails(text, column.reading) })
                {
                    failures.note(text.as_bytes(), rows - u64::from(repeats));
                }
                failures.rows += (column.blank + column.absent) * u64::from(minds_nulls);
            }
            Some(column) if rule.test == Test::Required => failures.rows = column.missing_as(column.column_type()),
            _ if failures.tried == 0 && profile.rows > 0 && !is_lacking && rule.test != Test::RowCount => {
                return Err(skipped("it needs the rows, and the load came as a profile"));
            }
            _ => failures.rows += (profile.rows - failures.tried) * u64::from(minds_nulls),
        }
        if let Some(column) = column.filter(|_| rule.test == Test::Type && profile.source.is_json()) {
            failures.rows += match rule.cell_type.logical {
                Some(Logical::Integer | Logical::Number | Logical::Boolean) => column.quoted().unwrap_or(0),
                Some(Logical::String) => column
                    .filled_as(crate::model::ColumnType::String)
                    .saturating_sub(column.stored_as_text.unwrap_or(u64::MAX)),
                _ => 0,
            };
        }

        let rows = if rule.test == Test::RowCount { profile.rows } else { failures.rows };
        if rule.operator.allows(if rule.in_percent { 100.0 * ratio(rows, profile.rows) } else { rows as f64 }) {
            return Ok(None);
        }
        let shows_values = column.is_some_and(|column| column.withheld.is_none());
        let failure = match rule.test {
            Test::RowCount => Failure::RowCount { rows, must: rule.operator.to_string() },
            _ if is_lacking => Failure::MissingColumn { rows: profile.rows, promised: rule.promise() },
            _ => Failure::Rows {
                failing: rows,
                rows: profile.rows,
                promised: rule.promise(),
                examples: if shows_values { std::mem::take(&mut failures.examples) } else { Vec::new() },
                must: (rule.operator != Operator::Be(0.0)).then(|| rule.operator.to_string()),
                in_percent: rule.in_percent,
            },
        };
        let column = column.map(|column| column.name.clone()).or_else(|| rule.column.clone());
        Ok(Some(Breach { rule: rule.name.clone(), column, severity: rule.severity, rows: Some(rows), failure }))
    }

    /// How old the newest row was when the load arrived.
    fn latency_breach(&self, profile: &Profile, stamp: Stamp, arrived: DateTime<Utc>, zone: Tz) -> Option<Breach> {
        let latency = self.contract.table().latency.as_ref()?;
        let element = latency.element.as_deref().and_then(|element| {
            let (table, names) = (self.contract.table(), profile.names().collect::<Vec<_>>());
            let mut tails = element.match_indices('.').map(|(dot, _)| &element[dot + 1..]);
            table.position(element, &names).or_else(|| tails.find_map(|column| table.position(column, &names)))
        });
        let newest = element.and_then(|at| newest_instant(profile, at, zone));
        let newest = newest.unwrap_or_else(|| to_utc(stamp.end().time(), zone).timestamp());
        let age = TimeDelta::seconds(arrived.timestamp() - newest);
        let limit = latency.limit.from(DateTime::from_timestamp(newest, 0)?.naive_utc());
        (age > limit).then(|| Breach {
            rule: LATENCY.to_owned(),
            column: element.map(|at| profile.columns[at].name.clone()),
            severity: Severity::Stop,
            rows: None,
            failure: Failure::Latency {
                age_minutes: age.num_minutes(),
                promised_minutes: latency.limit.rest.num_minutes(),
                promised_months: latency.limit.months,
            },
        })
    }

    /// `profile` says which columns are withheld, and so give no examples. `zone` is that of `stamp`, and of times without an offset.
    /// `arrived` is none for an old export, since its file may have the time of a copy.
    pub fn finish(
        mut self,
        profile: &Profile,
        stamp: Stamp,
        arrived: Option<DateTime<Utc>>,
        zone: Tz,
    ) -> (Vec<Breach>, Vec<Skipped>) {
        let (mut breaches, mut skipped) = (Vec::new(), self.contract.table().skipped.clone());
        for (rule, failures) in self.contract.table().rules.iter().zip(std::mem::take(&mut self.failures)) {
            match self.judge(rule, failures, profile) {
                Ok(breach) => breaches.extend(breach),
                Err(skip) => skipped.push(skip),
            }
        }
        breaches.extend(arrived.and_then(|arrived| self.latency_breach(profile, stamp, arrived, zone)));
        if arrived.is_none() && self.contract.table().latency.is_some() {
            skipped.push(Skipped::new(None, "contract: latency was not run: when an adopted load came is not known"));
        }
        (breaches, skipped)
    }
}
