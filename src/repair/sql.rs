//! The predicate of the affected rows, and the `SELECT` that undoes a change in the table that the loads went into.
//!
//! The table's other columns and its types are not known. So columns are replaced in place, and every cell is cast
//! before it is computed with.

mod cells;

use std::collections::BTreeSet;

use cells::Cell;

use super::{
    Dialect, Mender,
    damage::{Damage, Effect, Names},
};
use crate::{
    model::Stamp,
    profile::{Profile, time::has_offset},
    track::FeedLedger,
};

/// A column of times, and the first and last second of each run of loads in it.
pub type Spans = (String, Vec<(i64, i64)>);

/// How a table's rows are told to be of one load or another.
#[derive(Default)]
pub struct Loads<'a> {
    pub date_column: Option<&'a str>,
    pub instance_column: Option<&'a str>,
    /// Without a date column: a column of times, and the spans of it that the affected loads have to themselves.
    pub spans: Option<Spans>,
}

pub struct Statement<'a> {
    pub dialect: Dialect,
    pub damages: &'a [Damage],
    pub ledger: &'a FeedLedger,
    pub loads: Loads<'a>,
    /// The latest affected load, whose names the table is taken to have.
    pub profile: &'a Profile,
}

fn any_of(tests: Vec<String>) -> String {
    match &tests[..] {
        [] => "FALSE".to_owned(),
        [only] => only.clone(),
        _ => format!("(({}))", tests.join(") OR (")),
    }
}

fn moment(seconds: i64) -> Stamp {
    chrono::DateTime::from_timestamp(seconds, 0).unwrap_or_default().naive_utc().into()
}

/// For each recode, the column, the delivered code and the one that it stands for.
pub fn mapping(damages: &[Damage]) -> BTreeSet<[&str; 3]> {
    let of_damage = |damage| {
        let &Damage { effect: Effect::Recoded(ref codes), ref columns, .. } = damage else { return None };
        Some(codes.iter().map(move |(new, old)| [columns[0].name(), new, old]))
    };
    damages.iter().filter_map(of_damage).flatten().collect()
}

impl Statement<'_> {
    fn name_of<'a>(&'a self, names: &'a Names) -> &'a str {
        names.position(self.profile).map_or(names.name(), |at| &self.profile.columns[at].name)
    }

    /// `row` is the alias of the row with its dot, or nothing.
    fn cell(&self, row: &str, names: &Names) -> Cell<'_> {
        let column = names.position(self.profile).map(|at| &self.profile.columns[at]);
        Cell { dialect: self.dialect, name: format!("{row}{}", self.dialect.name(self.name_of(names))), column }
    }

    /// The first and the last date of each run of affected loads that no sound load of the instance breaks.
    fn runs(&self, damage: &Damage, instance: &str) -> Vec<(Stamp, Stamp)> {
        let is_affected = |stamp: &Stamp| damage.loads.contains(&(instance.to_owned(), *stamp));
        let stamps: Vec<Stamp> = self.ledger.loads_of(instance).iter().map(|load| load.stamp).collect();
        let runs = stamps.chunk_by(|a, b| is_affected(a) == is_affected(b)).filter(|run| is_affected(&run[0]));
        runs.map(|run| (run[0], run[run.len() - 1])).collect()
    }

    fn is_in_loads(&self, damage: &Damage, row: &str) -> Option<String> {
        let (dialect, column) = (self.dialect, |name: &str| format!("{row}{}", self.dialect.name(name)));
        let between = |time: &str, (from, to): (Stamp, Stamp), has_zone: bool| {
            format!(
                "{} BETWEEN {} AND {}",
                dialect.as_time(time, has_zone),
                dialect.time(from, has_zone),
                dialect.time(to, has_zone)
            )
        };
        if let Some((name, spans)) = &self.loads.spans {
            let has_zone = self
                .profile
                .column(name)
                .and_then(|column| column.commonest_form())
                .is_some_and(|form| has_offset(form.0));
            // A span is in whole seconds, and its last one may have a fraction.
            let within = |span: &(i64, i64)| {
                let time = dialect.as_time(&column(name), has_zone);
                format!(
                    "{time} >= {} AND {time} < {}",
                    dialect.time(moment(span.0), has_zone),
                    dialect.time(moment(span.1 + 1), has_zone)
                )
            };
            return Some(any_of(spans.iter().map(within).collect()));
        }
        let has_times = self.ledger.loads.values().flatten().any(|load| !load.stamp.is_whole_day());
        let of_instance = |instance: &str| {
            let of_run = |date: &str, run: (Stamp, Stamp)| match has_times {
                true => between(date, run, false),
                false => format!("CAST({date} AS DATE) BETWEEN DATE '{}' AND DATE '{}'", run.0, run.1),
            };
            let dates = self.loads.date_column.map(|name| {
                any_of(self.runs(damage, instance).into_iter().map(|run| of_run(&column(name), run)).collect())
            });
            let named = self
                .loads
                .instance_column
                .map(|name| format!("{} = {}", dialect.as_text(&column(name)), dialect.text(instance)));
            Some(Vec::from_iter(named.into_iter().chain(dates)).join(" AND ")).filter(|test| !test.is_empty())
        };
        let instances: BTreeSet<&str> = damage.loads.iter().map(|load| load.0.as_str()).collect();
        let tests: BTreeSet<String> = instances.into_iter().filter_map(of_instance).collect();
        (!tests.is_empty()).then(|| any_of(tests.into_iter().collect()))
    }

    /// Whether a row is of the affected loads and of the segment, and has an affected cell.
    fn is_affected(&self, damage: &Damage, row: &str) -> String {
        let segment = damage.segment.iter().map(|(names, values)| self.cell(row, names).is_among(values.iter()));
        let after = damage.after.iter().map(|(names, end)| {
            let is_later = |seconds: i64| self.cell(row, names).is_from(moment(seconds + 1));
            is_later(*end) + &damage.until.map(|until| format!(" AND NOT {}", is_later(until))).unwrap_or_default()
        });
        let cells: Vec<Cell<'_>> = damage.columns.iter().map(|names| self.cell(row, names)).collect();
        let tests = self
            .is_in_loads(damage, row)
            .into_iter()
            .chain(segment)
            .chain(after)
            .chain(cells::shows(&damage.effect, &cells));
        Some(tests.collect::<Vec<_>>().join(" AND "))
            .filter(|test| !test.is_empty())
            .unwrap_or_else(|| "TRUE".to_owned())
    }

    /// Whether the predicate finds the very rows, and not all rows of their loads.
    pub fn tells_rows(&self) -> bool {
        let has_test = |damage: &Damage| {
            let cells: Vec<Cell<'_>> = damage.columns.iter().map(|names| self.cell("", names)).collect();
            cells::shows(&damage.effect, &cells).is_some()
        };
        self.damages.iter().all(|damage| damage.obstacle().is_none() || has_test(damage))
    }

    pub fn predicate(&self) -> String {
        any_of(self.damages.iter().map(|damage| self.is_affected(damage, "")).collect())
    }

    /// For each of its columns: the name, the cell as it was, and the delivered cell in the same type.
    fn restored(&self, damage: &Damage, row: &str) -> Vec<(String, String, String)> {
        let cells: Vec<Cell<'_>> = damage.columns.iter().map(|names| self.cell(row, names)).collect();
        let names = damage.columns.iter().map(|names| self.name_of(names).to_owned());
        names.zip(cells::restored(&damage.effect, &cells)).map(|(name, [old, same])| (name, old, same)).collect()
    }

    /// PostgreSQL has no `* REPLACE`. Setting a record's fields from JSON keeps every other column, and every type.
    fn in_postgres(&self, table: &str) -> (String, String) {
        let (mut from, mut row) = (format!("{table} AS delivered"), "delivered".to_owned());
        for (turn, damage) in (1..).zip(self.damages) {
            let (test, fields) = match &damage.effect {
                Effect::Renamed { from, to } => {
                    let earlier = format!("to_jsonb({row}) -> {}", self.dialect.text(from));
                    (format!("{row}.{} IS NULL", self.dialect.name(to)), vec![(to.clone(), earlier, String::new())])
                }
                _ => (self.is_affected(damage, &format!("{row}.")), self.restored(damage, &format!("{row}."))),
            };
            let fields: Vec<String> =
                fields.iter().map(|(name, old, _)| format!("{}, {old}", self.dialect.text(name))).collect();
            if !fields.is_empty() {
                let fields = fields.join(", ");
                from += &format!(
                    ",\n  LATERAL jsonb_populate_record({row}, CASE\n    WHEN {test}\n    THEN jsonb_build_object({fields})\n    ELSE '{{}}' END) AS restored_{turn}"
                );
                row = format!("restored_{turn}");
            }
        }
        (format!("{row}."), from)
    }

    fn replaced(&self, damage: &Damage) -> Option<String> {
        let test = self.is_affected(damage, "");
        let case = |(name, old, same): (String, String, String)| {
            format!("\n  CASE WHEN {test}\n    THEN {old}\n    ELSE {same} END AS {}", self.dialect.name(&name))
        };
        let cases: Vec<String> = self.restored(damage, "").into_iter().map(case).collect();
        (!cases.is_empty()).then(|| format!("* REPLACE ({})", cases.join(",")))
    }

    /// The feed's columns with their old names and in their old order, where those have changed.
    fn old_columns(&self, row: &str) -> Option<String> {
        let of_header: Vec<&Damage> = self.damages.iter().filter(|damage| !damage.tells_rows()).collect();
        let (dialect, header) = (self.dialect, Mender::new(&of_header, self.profile, None).header);
        let has_old_name =
            |name: &str| self.ledger.baselines.iter().any(|baseline| baseline.learned.column(name).is_some());
        let column = |(at, old): &(usize, String)| {
            let new = &self.profile.columns[*at].name;
            let cell = format!("{row}{}", dialect.name(new));
            // A table that has gained the new name may still hold the earlier loads under the old one.
            let joined = match dialect {
                _ if new == old => return cell,
                Dialect::Postgres => cell,
                _ if self.profile.position(old).is_some() || !has_old_name(old) => cell,
                Dialect::DuckDb => format!(
                    "COALESCE(*COLUMNS({}))",
                    dialect.text(&format!("^({}|{})$", regex::escape(old), regex::escape(new)))
                ),
                _ => format!("COALESCE({cell}, {})", dialect.name(old)),
            };
            format!("{joined} AS {}", dialect.name(old))
        };
        let others = [self.loads.date_column, self.loads.instance_column].into_iter().flatten();
        let others = others
            .filter(|name| self.profile.position(name).is_none())
            .map(|name| format!("{row}{}", dialect.name(name)));
        (!of_header.is_empty()).then(|| others.chain(header.iter().map(column)).collect::<Vec<_>>().join(",\n  "))
    }

    /// Every damage must be one that can be undone.
    pub fn select(&self, table: &str) -> String {
        let table = self.dialect.table(table);
        if self.dialect == Dialect::Postgres {
            let (row, from) = self.in_postgres(&table);
            return format!("SELECT {}\nFROM {from}", self.old_columns(&row).unwrap_or_else(|| format!("{row}*")));
        }
        let mut lists = self.damages.iter().filter_map(|damage| self.replaced(damage)).chain(self.old_columns(""));
        let innermost = format!("SELECT {}\nFROM {table}", lists.next().unwrap_or_else(|| "*".to_owned()));
        lists.fold(innermost, |inner, list| format!("SELECT {list}\nFROM ({inner}) AS restored"))
    }
}
