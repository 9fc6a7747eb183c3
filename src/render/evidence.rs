//! One change's evidence: the files on either side of it, and the before and after.

use chrono::{DateTime, Datelike, Utc};
use serde::Serialize;

use super::{changes, terminal::Table, with_column};
use crate::{
    model::{
        Class, Finding, Kind, Stamp,
        wording::{clipped, count, counted, number, percent, printable},
    },
    profile::{Column, Profile},
    readers::Hits,
    repair::Pair,
    sketch::stats::{highest, ratio},
    track::{Act, Change, Entry, Review},
};

#[derive(Debug, Serialize)]
pub struct FileProof {
    pub name: String,
    pub bytes: u64,
    pub sha256: String,
}

#[derive(Debug, Serialize)]
pub struct Witness {
    pub instance: Option<String>,
    pub date: Stamp,
    pub rows: u64,
    pub shape_hash: Option<String>,
    pub arrived_at: DateTime<Utc>,
    pub files: Vec<FileProof>,
}

/// One measurement in the last good load and in the first bad one.
#[derive(Debug, Serialize)]
pub struct Contrast {
    pub label: String,
    pub before: String,
    pub after: String,
    /// The lengths of the two bars, from 0 to 1.
    pub bars: [f64; 2],
    /// The change is about this line.
    pub is_subject: bool,
}

#[derive(Debug, Serialize)]
pub struct Evidence {
    #[serde(flatten)]
    pub change: Change,
    pub findings: Vec<Finding>,
    pub last_good: Option<Witness>,
    pub first_bad: Option<Witness>,
    pub before_and_after: Vec<Contrast>,
    /// Both sides are the affected rows of the first bad load: as they would have been, and as they came.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub same_rows: bool,
    pub notice_on_record: String,
    pub reviews: Vec<Review>,
    /// Its titles, merges and splits, and who made them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub edits: Vec<Entry>,
    /// Why `repair` cannot undo it; none if it can.
    pub cannot_be_undone: Option<String>,
    /// They are our own business, so the evidence that goes to a vendor has none.
    #[serde(flatten)]
    pub hits: Option<Hits>,
}

const RANKS: [(&str, f64); 5] =
    [("lowest", 0.0), ("lower quartile", 0.25), ("median", 0.5), ("upper quartile", 0.75), ("highest", 1.0)];

/// Lines on one scale.
fn scaled(lines: Vec<(String, [f64; 2], bool)>, spell: fn(f64) -> String) -> Vec<Contrast> {
    let longest = highest(lines.iter().flat_map(|line| line.1).map(f64::abs)).max(1e-12);
    let line = |(label, [before, after], is_subject): (String, [f64; 2], bool)| Contrast {
        label,
        before: spell(before),
        after: spell(after),
        bars: [before.abs() / longest, after.abs() / longest],
        is_subject,
    };
    lines.into_iter().map(line).collect()
}

fn of_shape(findings: &[Finding], loads: [&Profile; 2]) -> Vec<Contrast> {
    let renamed = findings
        .iter()
        .filter(|finding| finding.kind == Kind::ColumnRenamed)
        .filter_map(|finding| finding.to.as_deref());
    let mut names: Vec<&str> = findings.iter().filter_map(|finding| finding.column.as_deref()).chain(renamed).collect();
    if names.is_empty() {
        names = loads[1].names().filter(|name| loads[0].position(name) != loads[1].position(name)).collect();
    }
    names.dedup();
    let line = |name: &str| {
        let describe = |load: &Profile| {
            load.position(name).map(|at| format!("{}, column {}", load.type_of(&load.columns[at]), at + 1))
        };
        let [before, after] = loads.map(|load| describe(load).unwrap_or_else(|| "not there".to_owned()));
        let bars = loads.map(|load| load.column(name).map_or(0.0, |column| 1.0 - column.missing_share()));
        Contrast { label: name.to_owned(), before, after, bars, is_subject: true }
    };
    names.into_iter().take(20).map(line).collect()
}

fn of_column<'a>(findings: &[Finding], columns: [&'a Column; 2]) -> Vec<Contrast> {
    let share = |part: &dyn Fn(&Column) -> u64| columns.map(|column| ratio(part(column), column.rows()));
    let nulls = ("null".to_owned(), columns.map(Column::missing_share), findings[0].kind == Kind::NullRate);
    let is_measure = columns.iter().all(|column| column.column_type().is_numeric() && !column.quantiles.is_empty());
    match findings[0].kind {
        Kind::NullRate => scaled(vec![("filled".to_owned(), nulls.1.map(|null| 1.0 - null), false), nulls], percent),
        Kind::LevelShifted | Kind::RangeExceeded | Kind::ColumnsSwapped | Kind::RelationBroken if is_measure => scaled(
            RANKS
                .map(|(label, rank)| {
                    (label.to_owned(), columns.map(|column| column.quantile(rank).unwrap_or(0.0)), rank == 0.5)
                })
                .into(),
            number,
        ),
        Kind::TimeShifted => {
            let in_span = |from: usize| share(&|column| column.tally.hours.iter().skip(from).take(3).sum());
            scaled(
                (0..24)
                    .step_by(3)
                    .map(|from| (format!("{from:02}:00 to {:02}:00", from + 3), in_span(from), false))
                    .collect(),
                percent,
            )
        }
        Kind::TextTruncated => {
            scaled(vec![("longest value".to_owned(), columns.map(|column| column.longest().into()), true)], number)
        }
        kind => {
            let by_form = matches!(kind, Kind::FormatChanged | Kind::Unparseable)
                || columns.iter().any(|column| column.withheld.is_some());
            let table = |column: &'a Column| if by_form { &column.tally.forms } else { &column.values };
            let named: Vec<&str> = findings
                .iter()
                .flat_map(|finding| [&finding.from, &finding.to])
                .flatten()
                .map(String::as_str)
                .take(12)
                .collect();
            let mut labels = named.clone();
            for (text, _) in columns.iter().flat_map(|column| table(column).commonest_first().into_iter().take(5)) {
                labels.extend((!labels.contains(&text)).then_some(text));
            }
            let line = |label: &str| {
                (
                    clipped(label, 60),
                    columns.map(|column| ratio(table(column).count(label), column.rows())),
                    named.contains(&label),
                )
            };
            scaled(labels.into_iter().map(line).chain([nulls]).filter(|line| line.1 != [0.0; 2]).collect(), percent)
        }
    }
}

/// A factor, on the rows at some ranks. Two whole loads would differ by their mix of rows too, perhaps the other way.
pub fn contrast_of_pairs(mut pairs: Vec<Pair>) -> Vec<Contrast> {
    pairs.sort_by(|a, b| a.0[0].total_cmp(&b.0[0]));
    let rows: u64 = pairs.iter().map(|pair| pair.1).sum();
    let line = |(label, rank): (&str, f64)| {
        let mut so_far = 0;
        let pair = pairs.iter().find(|pair| {
            so_far += pair.1;
            so_far as f64 >= rank * rows as f64
        });
        pair.map(|pair| (label.to_owned(), pair.0, rank == 0.5))
    };
    scaled(RANKS.into_iter().filter_map(line).collect(), number)
}

pub fn contrast(findings: &[Finding], before: &Profile, after: &Profile) -> Vec<Contrast> {
    let columns = findings[0].column.as_ref().and_then(|name| before.column(name).zip(after.column(name)));
    match columns {
        _ if findings[0].kind.class() == Class::Shape => of_shape(findings, [before, after]),
        Some(columns) => of_column(findings, columns.into()),
        None => {
            let line = |label: &str, of: fn(&Profile) -> u64| {
                (label.to_owned(), [before, after].map(|load| of(load) as f64), label == "rows")
            };
            let lines = [line("rows", |load| load.rows), line("malformed rows", |load| load.malformed_rows)];
            scaled(lines.into_iter().filter(|line| line.2 || line.1 != [0.0; 2]).collect(), |rows| count(rows as u64))
        }
    }
}

pub(super) fn edit_line(Entry { act, by, at }: &Entry) -> Option<String> {
    let what = match act {
        Act::Added { title, .. } => format!("added as {title:?}"),
        Act::Retitled { title, .. } => format!("retitled {title:?}"),
        Act::Merged { change, into } => format!("change {change} merged into {into}"),
        Act::Split { change, from } => format!("change {change} split from {from}"),
        _ => return None,
    };
    Some(format!("{what} by {by} at {at}"))
}

impl Evidence {
    pub fn text(&self) -> String {
        let change = &self.change;
        let mut lines = vec![format!("Change {}: {}", change.id, change.title)];
        lines.extend((change.title != change.summary).then(|| format!("As it was found: {}", change.summary)));
        lines.push(format!(
            "{} of class {}, severity {}, in the feed {} from {}",
            change.kind,
            change.class,
            change.severity,
            changes::place(change),
            change.vendor
        ));
        let state = match (change.excused, change.merged_into) {
            _ if change.withdrawn => "withdrawn".to_owned(),
            (Some(excuse), _) => format!("excused by {excuse}"),
            (_, Some(whole)) => format!("merged into change {whole}"),
            _ => changes::course(change, change.last_seen.date().year()),
        };
        let says_more = change.ongoing
            || change.in_force
            || change.fixed_on.is_some()
            || change.kind == Kind::Reported
            || !change.stands();
        let state = if says_more { format!("; {state}") } else { String::new() };
        lines.push(format!("Seen from {} to {}{state}", change.first_seen, change.last_seen));
        lines.extend(changes::at_stake(change).map(|stake| format!("At stake: {stake}")));
        lines.push(String::new());
        lines.extend(self.findings.iter().map(|finding| format!("  {}", with_column(finding))));
        lines.extend(self.findings[0].promise.as_ref().map(|promise| format!("  By the contract, {promise}.")));
        if self.last_good.is_none() && self.first_bad.as_ref().is_some_and(|load| load.instance.is_some()) {
            lines.extend([
                String::new(),
                "Last good load: none, since the instance has had it from its start".to_owned(),
            ]);
        }
        for (heading, witness) in [("Last good load", &self.last_good), ("First bad load", &self.first_bad)] {
            let Some(witness) = witness else { continue };
            lines.extend([
                String::new(),
                format!(
                    "{heading}: {}{}, {}, arrived {}",
                    witness.instance.iter().map(|instance| format!("{instance} ")).collect::<String>(),
                    witness.date,
                    counted(witness.rows, "row"),
                    witness.arrived_at
                ),
            ]);
            lines.extend(witness.files.iter().map(|file| format!("  {}  SHA-256 {}", file.name, file.sha256)));
        }
        lines.extend([String::new(), format!("Notice: {}", self.notice_on_record)]);
        let reviewed = |review: &Review| {
            let waiver = review.waive_until.map(|until| format!(", waived until {until}")).unwrap_or_default();
            format!(
                "Review: {} by {} at {}{waiver}{}",
                review.decision,
                review.by,
                review.at,
                review.note.as_ref().map(|note| format!(": {note}")).unwrap_or_default()
            )
        };
        lines.extend(
            self.reviews.iter().map(reviewed).chain(self.reviews.is_empty().then(|| "Review: none yet".to_owned())),
        );
        lines.extend(self.edits.iter().filter_map(edit_line).map(|line| format!("Edit: {line}")));
        let mut table = Table::new(&[if self.same_rows { "the same rows" } else { "" }, ">before", ">after"]);
        for line in &self.before_and_after {
            table.row([line.label.clone(), line.before.clone(), line.after.clone()]);
        }
        let table = if self.before_and_after.is_empty() { String::new() } else { format!("\n{table}") };
        let hits = self.hits.as_ref().map(super::readers::hit_tables).unwrap_or_default();
        lines.iter().map(|line| format!("{}\n", printable(line))).collect::<String>() + &table + &hits
    }
}
