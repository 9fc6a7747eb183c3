//! Witnesses: what held between columns in the row sample of every approved load.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Fraction, LearnedColumn, Renames, step::FLOAT_SLACK};
use crate::{
    model::{Role, wording::number},
    profile::{Column, Profile},
    sketch::{SampleColumn, stats::median},
};

/// Real exports have a few corrected or mistyped rows, so a relation holds if at most this share breaks it.
const MOST_BROKEN_ROWS: Fraction = Fraction(1, 100);
/// Every term may have been rounded to a cent, so each may be off by just over half of one.
const ROUNDING: f64 = 0.0051;
/// A ratio's factor is itself fitted to rounded values, so the result may be off by this part of its size.
const RATIO_SLACK: f64 = 2e-4;

/// The search for sums tries subsets of the columns, so only this many columns of numbers or of times take part.
const MOST_AMOUNTS: usize = 14;
/// Every pair of columns is tried for one that fixes the other, so only this many take part.
const MOST_LABELS: usize = 60;
/// Longer sums are rare and costly to search for, so one has at most this many parts.
const MOST_SUM_PARTS: u32 = 7;
/// With fewer parts than this, a difference is only another column's sum.
const LEAST_DIFFERENCE_PARTS: usize = 3;
/// Trying each part as the one subtracted multiplies the search, so that is done for at most this many parts.
const MOST_DIFFERENCE_PARTS: usize = 4;

/// A quick look at this many rows throws out nearly every candidate equation.
const PROBE_ROWS: usize = 24;
/// The quick look must not lose a true equation, so it allows this much for the rounding of all terms.
const PROBE_ROUNDING: f64 = 0.05;
/// The quick look has only a rough factor for a ratio, so it also allows this part of the result.
const PROBE_SLACK: f64 = 0.002;
/// A true equation may have a few broken rows, so this many may fail the quick look.
const MOST_PROBE_MISSES: usize = 2;
/// A few rows fit some equation by luck, so one must be tried on this many.
const LEAST_EQUATION_ROWS: usize = 10;
/// A value this near to zero, or to one in a product, has too little effect to put an equation to the test.
const NEGLIGIBLE: f64 = 0.1;
/// A column that is nearly always zero fits into any sum, so each term must have an effect on this many rows.
const LEAST_EFFECTIVE_ROWS: usize = 5;
/// Some rows may break an equation unnoticed, so each term must also have an effect on one row in this many.
const ROWS_PER_EFFECTIVE_ROW: usize = 50;

/// A few rows may be in order by luck, so an order must be tried on this many.
const LEAST_ORDER_ROWS: usize = 20;
/// Columns that are mostly equal are copies, so an order must be strict on more than this share of the rows.
const STRICT_ROWS: Fraction = Fraction(1, 2);
/// An order that also holds between different rows is only one of size, so more than this share must break it there.
const OVERLAPPING_ROWS: Fraction = Fraction(1, 10);
/// Moments are counted in seconds since 1970, so a value above this, which is in 1973, is taken for one.
const LEAST_MOMENT: f64 = 1e8;

/// A column that is mostly one value seems fixed by anything, so chance must have been due to break this many rows.
const LEAST_BROKEN_BY_CHANCE: f64 = 15.0;
/// Columns that are merely alike do not fix each other, so chance must break this many times the rows that are broken.
const CHANCE_OVER_BROKEN: f64 = 20.0;

/// Something that holds between the cells of a row.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "relation", rename_all = "snake_case")]
pub enum Relation {
    /// Rows that agree on `by` agree on `column`; if `across_loads`, from load to load as well.
    Fixes {
        by: Vec<String>,
        column: String,
        #[serde(rename = "lasting")]
        across_loads: bool,
    },
    Sum {
        total: String,
        plus: Vec<String>,
        minus: Vec<String>,
    },
    Product {
        result: String,
        factors: [String; 2],
    },
    Ratio {
        result: String,
        of: String,
        factor: f64,
    },
    Order {
        low: String,
        high: String,
    },
}

impl fmt::Display for Relation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fixes { by, column, .. } => write!(f, "{} fixes {column}", by.join(" + ")),
            Self::Sum { total, plus, minus } => {
                write!(f, "{total} = {}", plus.join(" + "))?;
                minus.iter().try_for_each(|part| write!(f, " - {part}"))
            }
            Self::Product { result, factors: [a, b] } => write!(f, "{result} = {a} x {b}"),
            Self::Ratio { result, of, factor } => write!(f, "{result} = {} x {of}", number(*factor)),
            Self::Order { low, high } => write!(f, "{low} <= {high}"),
        }
    }
}

/// A relation's spelling, which stands in claims and never changes, as a person would say it.
pub fn in_words(spelled: &str) -> String {
    match (spelled.split_once(" fixes "), spelled.split_once(" <= ")) {
        (Some((by, column)), _) => format!("each {} has one {column}", by.replace(" + ", " and ")),
        (_, Some((low, high))) => format!("{low} is never past {high}"),
        _ => spelled.to_owned(),
    }
}

/// A load's row sample, whose columns are found by their original names.
#[derive(Clone, Copy)]
pub struct Table<'a> {
    pub profile: &'a Profile,
    pub renames: &'a Renames,
}

impl<'a> Table<'a> {
    pub fn column(self, original_name: &str) -> Option<&'a Column> {
        self.renames.position(self.profile, original_name).map(|at| &self.profile.columns[at])
    }

    /// A column's sampled cells, even where they only say which are null.
    pub fn sampled(self, original_name: &str) -> Option<&'a SampleColumn> {
        self.profile.sample().columns.get(self.renames.position(self.profile, original_name)?)
    }

    pub fn cells(self, original_name: &str) -> Option<&'a SampleColumn> {
        self.sampled(original_name).filter(|_| self.column(original_name).is_some_and(|cells| cells.withheld.is_none()))
    }

    /// Each row's number or moment; NaN where it has none.
    pub fn numbers(self, original_name: &str) -> Option<Vec<f64>> {
        let reading = self.column(original_name)?.reading;
        Some(self.cells(original_name)?.map(|text| reading.position(text).unwrap_or(f64::NAN)))
    }
}

/// How many rows a relation could be tried on, and how many broke it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Trial {
    pub rows: usize,
    pub broken: usize,
}

impl Trial {
    pub fn holds(self) -> bool {
        !MOST_BROKEN_ROWS.is_exceeded(self.broken, self.rows)
    }

    /// Tries each row that repeats a value of `by`. It is broken if its `column` differs from that value's first row.
    pub fn of_fixing(by: &SampleColumn, column: &SampleColumn) -> Self {
        let mut first = vec![0_u16; by.texts.len()];
        let mut trial = Self::default();
        for (&group, &code) in by.codes.iter().zip(&column.codes).filter(|(group, code)| **group > 0 && **code > 0) {
            match &mut first[usize::from(group)] {
                known @ 0 => *known = code,
                known => trial = Self { rows: trial.rows + 1, broken: trial.broken + usize::from(*known != code) },
            }
        }
        trial
    }
}

impl Relation {
    /// The columns that take part, with the result first.
    pub fn columns(&self) -> Vec<&str> {
        let columns: Vec<&String> = match self {
            Self::Fixes { by, column, .. } => [column].into_iter().chain(by).collect(),
            Self::Sum { total, plus, minus } => [total].into_iter().chain(plus).chain(minus).collect(),
            Self::Product { result, factors } => [result].into_iter().chain(factors).collect(),
            Self::Ratio { result, of, .. } => vec![result, of],
            Self::Order { low, high } => vec![low, high],
        };
        columns.into_iter().map(String::as_str).collect()
    }

    pub fn is_equation(&self) -> bool {
        matches!(self, Self::Sum { .. } | Self::Product { .. } | Self::Ratio { .. })
    }

    /// For an equation, what the other columns of a row imply for the one at `at` in `columns`.
    pub fn implied(&self, row: &[f64], at: usize) -> f64 {
        match self {
            Self::Sum { plus, .. } => {
                let sign = |part: usize| if part == 0 || part > plus.len() { -1.0 } else { 1.0 };
                -sign(at) * (0..row.len()).filter(|&part| part != at).map(|part| sign(part) * row[part]).sum::<f64>()
            }
            Self::Product { .. } if at == 0 => row[1] * row[2],
            Self::Product { .. } if at == 1 => row[0] / row[2],
            Self::Product { .. } => row[0] / row[1],
            Self::Ratio { factor, .. } if at == 0 => row[1] * factor,
            Self::Ratio { factor, .. } => row[0] / factor,
            Self::Fixes { .. } | Self::Order { .. } => f64::NAN,
        }
    }

    /// Whether each row can be held to it alone.
    pub fn is_of_numbers(&self) -> bool {
        !matches!(self, Self::Fixes { .. })
    }

    /// `row` has a number for each of its `columns`.
    pub fn holds_in(&self, row: &[f64]) -> bool {
        let rounding = match self {
            Self::Order { .. } => return row[0] <= row[1],
            Self::Product { .. } => ROUNDING * (1.0 + row[1].abs().min(row[2].abs())),
            _ => ROUNDING * row.len() as f64,
        };
        let slack = if matches!(self, Self::Ratio { .. }) { RATIO_SLACK } else { FLOAT_SLACK };
        (row[0] - self.implied(row, 0)).abs() <= rounding + slack * row[0].abs()
    }

    /// The sampled rows that have a number in each of the relation's columns.
    pub fn rows(&self, table: Table<'_>) -> Option<Vec<Vec<f64>>> {
        let columns: Vec<Vec<f64>> =
            self.columns().into_iter().map(|original_name| table.numbers(original_name)).collect::<Option<_>>()?;
        let rows = (0..columns[0].len()).map(|row| columns.iter().map(|column| column[row]).collect::<Vec<f64>>());
        Some(rows.filter(|row| row.iter().all(|value| !value.is_nan())).collect())
    }

    /// Tries the relation on one load. Gives none where a column is missing, or `by` has several
    /// columns: it is then a key, which never repeats in a load.
    pub fn trial(&self, table: Table<'_>) -> Option<Trial> {
        if let Self::Fixes { by, column, .. } = self {
            let [by] = by.as_slice() else { return None };
            return Some(Trial::of_fixing(table.cells(by)?, table.cells(column)?));
        }
        let rows = self.rows(table)?;
        Some(Trial { rows: rows.len(), broken: rows.iter().filter(|row| !self.holds_in(row)).count() })
    }
}

/// Whether the sample has more than null and one value. A constant fits any relation.
fn is_varied(cells: &SampleColumn) -> bool {
    cells.texts.len() > 2
}

/// The relations that one load suggests. They have yet to be tried on the others.
pub fn candidates(table: Table<'_>, columns: &[LearnedColumn]) -> Vec<Relation> {
    let with_numbers = |wanted: &dyn Fn(&LearnedColumn) -> bool| -> Vec<(&String, Vec<f64>)> {
        let varied = columns.iter().filter(|c| wanted(c) && table.cells(&c.name).is_some_and(is_varied));
        varied.filter_map(|column| Some((&column.name, table.numbers(&column.name)?))).take(MOST_AMOUNTS).collect()
    };
    let amounts =
        with_numbers(&|column| column.column_type.is_numeric() && matches!(column.role, Role::Measure | Role::Code));
    let mut found = equations(&amounts);
    let explained = |order: &Relation, found: &[Relation]| {
        found.iter().any(|equation| order.columns().iter().all(|column| equation.columns().contains(column)))
    };
    let amount_orders: Vec<Relation> = orders(&amounts).into_iter().filter(|order| !explained(order, &found)).collect();
    found.extend(amount_orders);
    found.extend(orders(&with_numbers(&|column| column.column_type.is_temporal())));
    found.extend(fixings(table, columns));
    found
}

/// The ratios, products and sums that hold between `amounts`.
fn equations(amounts: &[(&String, Vec<f64>)]) -> Vec<Relation> {
    let length = amounts.first().map_or(0, |amount| amount.1.len());
    let mut found: Vec<Relation> = Vec::new();
    let mut consider = |relation: Relation, members: &[usize]| {
        let row = |row: usize| members.iter().map(|&at| amounts[at].1[row]).collect::<Vec<f64>>();
        let rows: Vec<Vec<f64>> = (0..length).map(row).filter(|row| row.iter().all(|value| !value.is_nan())).collect();
        let neutral = f64::from(u8::from(matches!(relation, Relation::Product { .. })));
        let least_effective = LEAST_EFFECTIVE_ROWS.max(rows.len() / ROWS_PER_EFFECTIVE_ROW);
        let matters =
            |term: usize| rows.iter().filter(|row| (row[term] - neutral).abs() > NEGLIGIBLE).count() >= least_effective;
        let trial = Trial { rows: rows.len(), broken: rows.iter().filter(|row| !relation.holds_in(row)).count() };
        // The same equation, rearranged or with more terms, says nothing new.
        let is_known = found.iter().any(|known| {
            let alike = std::mem::discriminant(known) == std::mem::discriminant(&relation);
            alike && known.columns().iter().all(|column| relation.columns().contains(column))
        });
        if trial.rows >= LEAST_EQUATION_ROWS && trial.holds() && (0..members.len()).all(matters) && !is_known {
            found.push(relation);
        }
    };
    let name = |at: usize| amounts[at].0.clone();
    let mut subsets: Vec<u32> =
        (0..1 << amounts.len()).filter(|subset: &u32| (2..=MOST_SUM_PARTS).contains(&subset.count_ones())).collect();
    subsets.sort_by_key(|subset| subset.count_ones());
    for (result, (_, values)) in amounts.iter().enumerate().rev() {
        let probes: Vec<usize> = (0..length).filter(|&row| values[row].abs() > NEGLIGIBLE).take(PROBE_ROWS).collect();
        let allowance = |row: usize| PROBE_ROUNDING + PROBE_SLACK * values[row].abs();
        let promising = |implied: &dyn Fn(usize) -> f64| {
            let mut misses = probes.iter().filter(|&&row| (values[row] - implied(row)).abs() > allowance(row));
            probes.len() >= LEAST_EQUATION_ROWS
                && misses.nth(MOST_PROBE_MISSES).is_none()
                && probes.iter().any(|&row| !implied(row).is_nan())
        };
        let others = || (0..amounts.len()).filter(move |&at| at != result);
        for of in others().filter(|&of| of < result) {
            let both =
                || values.iter().zip(&amounts[of].1).filter(|(a, b)| a.is_finite() && b.is_finite() && **b != 0.0);
            let rough = median(&both().map(|(a, b)| a / b).collect::<Vec<_>>());
            if rough != 0.0 && promising(&|row| rough * amounts[of].1[row]) {
                let factor = both().map(|(a, b)| a * b).sum::<f64>() / both().map(|(_, b)| b * b).sum::<f64>();
                consider(Relation::Ratio { result: name(result), of: name(of), factor }, &[result, of]);
            }
        }
        for (a, b) in others().flat_map(|a| others().filter(move |&b| b > a).map(move |b| (a, b))) {
            if promising(&|row| amounts[a].1[row] * amounts[b].1[row]) {
                consider(Relation::Product { result: name(result), factors: [name(a), name(b)] }, &[result, a, b]);
            }
        }
        for subset in subsets.iter().filter(|&&subset| subset & 1 << result == 0) {
            let parts: Vec<usize> = others().filter(|at| subset & 1 << at != 0).collect();
            let may_subtract = (LEAST_DIFFERENCE_PARTS..=MOST_DIFFERENCE_PARTS).contains(&parts.len());
            let subtractable = parts.iter().copied().filter(|_| may_subtract);
            for subtracted in [None].into_iter().chain(subtractable.map(Some)) {
                let signed = |row: usize, at: usize| {
                    if Some(at) == subtracted { -amounts[at].1[row] } else { amounts[at].1[row] }
                };
                if promising(&|row| parts.iter().map(|&at| signed(row, at)).sum()) {
                    let plus = parts.iter().copied().filter(|&at| Some(at) != subtracted);
                    let members: Vec<usize> = [result].into_iter().chain(plus.clone()).chain(subtracted).collect();
                    let minus = subtracted.into_iter().map(name).collect();
                    consider(Relation::Sum { total: name(result), plus: plus.map(name).collect(), minus }, &members);
                }
            }
        }
    }
    found
}

/// The pairs of `columns` in which one does not exceed the other, as a start does not exceed its end.
fn orders(columns: &[(&String, Vec<f64>)]) -> Vec<Relation> {
    let mut found = Vec::new();
    for ((low, lows), (high, highs)) in columns.iter().flat_map(|a| columns.iter().map(move |b| (a, b))) {
        let pairs: Vec<(f64, f64)> =
            lows.iter().copied().zip(highs.iter().copied()).filter(|(a, b)| !(a + b).is_nan()).collect();
        let trial = Trial { rows: pairs.len(), broken: pairs.iter().filter(|(a, b)| a > b).count() };
        let strictly = pairs.iter().filter(|(a, b)| a < b).count();
        let across_rows = pairs.iter().zip(pairs.iter().skip(1)).filter(|(row, next)| row.0 > next.1).count();
        let is_time = lows.iter().any(|&value| value > LEAST_MOMENT);
        let is_meaningful = is_time || OVERLAPPING_ROWS.is_exceeded(across_rows, trial.rows);
        if trial.rows >= LEAST_ORDER_ROWS
            && trial.holds()
            && STRICT_ROWS.is_exceeded(strictly, trial.rows)
            && is_meaningful
        {
            found.push(Relation::Order { low: (*low).clone(), high: (*high).clone() });
        }
    }
    found
}

/// The pairs of columns in which one fixes the other within this load.
fn fixings(table: Table<'_>, columns: &[LearnedColumn]) -> Vec<Relation> {
    let labels: Vec<(&LearnedColumn, &SampleColumn)> = columns
        .iter()
        .filter(|column| !matches!(column.role, Role::Calendar | Role::Time | Role::Text | Role::Batch))
        .filter_map(|column| Some((column, table.cells(&column.name).filter(|cells| is_varied(cells))?)))
        .take(MOST_LABELS)
        .collect();
    let mut found = Vec::new();
    for &(column, cells) in &labels {
        let mut counts = vec![0.0; cells.texts.len()];
        cells.codes.iter().for_each(|&code| counts[usize::from(code)] += 1.0);
        let filled: f64 = counts[1..].iter().sum();
        let differ_by_chance = 1.0 - counts[1..].iter().map(|count| (count / filled).powi(2)).sum::<f64>();
        for &(by, by_cells) in labels.iter().filter(|(by, _)| by.name != column.name) {
            let trial = Trial::of_fixing(by_cells, cells);
            let broken_by_chance = trial.rows as f64 * differ_by_chance;
            if trial.holds()
                && broken_by_chance >= LEAST_BROKEN_BY_CHANCE
                && trial.broken as f64 <= broken_by_chance / CHANCE_OVER_BROKEN
            {
                found.push(Relation::Fixes {
                    by: vec![by.name.clone()],
                    column: column.name.clone(),
                    across_loads: false,
                });
            }
        }
    }
    found
}
