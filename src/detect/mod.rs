//! From a profile and what normal is, to findings. One file per detector. No I/O.
//!
//! The aim is to alarm on what a real day cannot produce, and then to give one finding per cause.

mod column;
mod detectors;
mod hours;
mod level;
mod likeness;
pub mod loader;
mod nulls;
mod odds;
mod open_changes;
mod pair;
mod partial_day;
mod relations;
mod renames;
mod segment;
mod shape;
mod size;
mod types;
mod witness;

use std::{collections::BTreeSet, sync::Arc};

use detectors::{
    columns_swapped, doubled, duplicates, malformed_rows, relation_broken, relation_rescaled, resent, volume,
};
pub use likeness::distance;
pub use open_changes::key_of;
use pair::{ColumnPair, LoadPair};
pub use renames::renamed_pairs;
pub use size::Size;

use crate::{
    model::{
        Class, Direction, FeedRules, Finding, Kind, Mode, Report, Role, Severity, Skipped, Stamp, Verdict,
        wording::list,
    },
    profile::{Profile, Withheld},
    reference::{Delivery, Learned, PastLoad, Reference, Renames, TrackedFinding},
    sketch::stats::{lowest, ratio},
};

#[derive(Debug, Default)]
pub struct Outcome {
    pub findings: Vec<TrackedFinding>,
    /// The keys of open episodes that this load does not judge.
    pub undecided: Vec<String>,
    pub skipped: Vec<Skipped>,
    pub renames: Renames,
}

impl Outcome {
    /// Adds a finding, under the feed's own severities. `key` is given where it is not the usual one.
    pub fn add(&mut self, finding: Finding, key: Option<String>, rules: &FeedRules, stamp: Stamp) {
        let renames: Vec<String> = finding.columns().map(|name| self.renames.original_of(name).to_owned()).collect();
        self.add_named(finding, key, renames, rules, stamp);
    }

    fn add_named(
        &mut self,
        mut finding: Finding,
        key: Option<String>,
        renames: Vec<String>,
        rules: &FeedRules,
        stamp: Stamp,
    ) {
        let original_name = renames.first().map(String::as_str);
        let (key, holds) = (key.unwrap_or_else(|| key_of(&finding, original_name)), open_changes::holds(&finding));
        if let Some(severity) =
            rules.severity_of(&finding, original_name).filter(|_| self.findings.iter().all(|mark| mark.key != key))
        {
            finding.severity = severity;
            self.findings.push(TrackedFinding { key, original_names: renames, holds, opened: stamp, finding });
        }
    }

    /// Keeps open every episode but those of delivery, for a load whose cells are not judged.
    pub fn leave_open(&mut self, open: &[&TrackedFinding], why: &str) {
        let unjudged = open.iter().filter(|mark| {
            mark.finding.kind.class() != Class::Delivery && self.findings.iter().all(|new| new.key != mark.key)
        });
        self.undecided = unjudged.map(|mark| mark.key.clone()).collect();
        self.skipped.push(Skipped::new(None, format!("the columns were not judged: {why}")));
    }
}

fn unjudged(view: &ColumnPair<'_>) -> Option<&'static str> {
    match view.now.withheld {
        _ if view.past.is_empty() => Some("no earlier load has this column to compare it with"),
        Some(Withheld::Personal) => Some("personal: no values are kept, so only nulls, types and patterns are judged"),
        Some(Withheld::FreeText) => Some("free text: no code list is kept"),
        None if view.filled() == 0 => Some("every cell is null, so only its nulls are judged"),
        None if !view.now.complete && view.role == Role::Entity => {
            Some("more than 4,096 values: only the common ones are judged as codes")
        }
        None => None,
    }
}

/// Values that every load has and this one lacks: regular codes, or one end of a sorted measure.
fn lost_values(views: &[ColumnPair<'_>], found: &[(Option<String>, Finding)]) -> Option<(String, f64)> {
    let of_codes = views.iter().filter_map(|view| {
        let vanished =
            found.iter().filter(|(_, f)| f.kind == Kind::CategoryVanished && f.column.as_deref() == Some(view.name));
        let (rows, codes): (Vec<u64>, Vec<&str>) = vanished.filter_map(|(_, f)| f.rows.zip(f.from.as_deref())).unzip();
        (!codes.is_empty())
            .then(|| (format!("{} lacks {}", view.name, list(codes, 3)), ratio(rows.iter().sum(), view.filled())))
    });
    let of_ranges = views.iter().filter(|view| view.role == Role::Measure && !view.is_young()).filter_map(|view| {
        let max = view.now.tally.numbers?.max;
        let above = |grid: &[f64]| grid.iter().filter(|&&value| value > max).count() as f64 / grid.len().max(1) as f64;
        let share = lowest(view.recent().iter().map(|seen| above(&seen.column.quantiles)));
        let is_rescaled =
            found.iter().any(|(_, f)| f.kind == Kind::ScaleChanged && f.column.as_deref() == Some(view.name));
        // A column with few filled cells can miss its upper end by chance.
        let is_no_accident = (1.0 - share).powf(view.filled() as f64) < 1e-3;
        ((0.2..0.9).contains(&share) && is_no_accident && !is_rescaled)
            .then(|| (format!("{} stops at {max}, which every recent load went well past", view.name), share))
    });
    of_codes.chain(of_ranges).filter(|lost| lost.1 >= 0.1).max_by(|a, b| a.1.total_cmp(&b.1))
}

/// One cause that shows in several columns becomes one finding, on the first of them.
fn fold_related(found: Vec<(Option<String>, Finding)>, views: &[ColumnPair<'_>]) -> Vec<(Option<String>, Finding)> {
    let go_null_together = |a: &Finding, b: &Finding| {
        let view = |finding: &Finding| views.iter().find(|view| finding.column.as_deref() == Some(view.name));
        let rows_agree = a.rows.zip(b.rows).is_some_and(|(a, b)| a.abs_diff(b) * 20 <= a);
        rows_agree && view(a).zip(view(b)).is_some_and(|(a, b)| nulls::are_null_together(a, b))
    };
    let mut folded: Vec<(Option<String>, Finding)> = Vec::new();
    for (key, finding) in found {
        let has_same_cause = |(_, known): &&mut (Option<String>, Finding)| {
            known.kind == finding.kind
                && known.column != finding.column
                && known.severity == finding.severity
                && known.segment == finding.segment
                && match finding.kind {
                    Kind::TimeShifted => known.hours == finding.hours,
                    Kind::ScaleChanged => {
                        known.factor.zip(finding.factor).is_some_and(|(a, b)| (a / b - 1.0).abs() < 0.005)
                    }
                    Kind::NullRate => go_null_together(known, &finding),
                    _ => false,
                }
        };
        match folded.iter_mut().find(has_same_cause) {
            Some((_, known)) => known.related.extend(finding.column.filter(|column| !known.related.contains(column))),
            None => folded.push((key, finding)),
        }
    }
    for (_, finding) in
        folded.iter_mut().filter(|(_, f)| matches!(f.kind, Kind::TimeShifted | Kind::ScaleChanged | Kind::NullRate))
    {
        if !finding.related.is_empty() && !finding.message.contains("; likewise ") {
            finding.message += &format!("; likewise {}", list(&finding.related, 4));
        }
    }
    folded
}

fn of_cells(scene: &LoadPair<'_>, outcome: &mut Outcome) -> Vec<(Option<String>, Finding)> {
    let views: Vec<ColumnPair<'_>> = (0..scene.now.columns.len()).map(|at| scene.view(at, &BTreeSet::new())).collect();
    let tried = relations::tried(scene);
    let swaps = columns_swapped::detect(scene, &views, &tried);
    let mut rescaled = relation_rescaled::detect(scene, &views, &tried);
    let mut found: Vec<(Option<String>, Finding)> = Vec::new();
    for view in views.iter().filter(|view| !swaps.iter().any(|swap| swap.columns().any(|name| name == view.name))) {
        outcome.skipped.extend(unjudged(view).map(|reason| Skipped::new(Some(view.name), reason)));
        let known = rescaled.take_if(|finding| finding.column.as_deref() == Some(view.name));
        let judged = open_changes::judge(scene, view, known, &mut outcome.skipped);
        outcome.undecided.extend(judged.undecided);
        found.extend(judged.findings.into_iter().map(|(key, finding)| (Some(key), finding)));
    }
    found.extend(swaps.into_iter().map(|swap| (None, swap)));

    let has_shifted = found.iter().any(|(_, finding)| finding.kind == Kind::TimeShifted);
    let partial_day = views.iter().filter(|_| !has_shifted).find_map(partial_day::partial_day);
    // Fewer rows and a missing code may as well be a quiet day and a merged code, and then both are said.
    let by_itself = volume::detect(scene, partial_day, None).filter(|volume| volume.severity > Severity::Info);
    let volume = by_itself.clone().or_else(|| volume::detect(scene, None, lost_values(&views, &found)));
    let is_open = |key: &Option<String>| scene.reference.open.iter().any(|mark| Some(&mark.key) == key.as_ref());
    if let Some(volume) = &by_itself {
        // Half a file is not also thirty vanished codes and a new mix.
        let follows = |finding: &Finding| match finding.kind {
            Kind::CategoryVanished | Kind::CategoriesSwapped => volume.direction == Some(Direction::Down),
            Kind::NullRate => finding.direction == Some(Direction::Down),
            kind => kind.class() == Class::Observation,
        };
        found.retain(|(key, finding)| is_open(key) || !follows(finding));
        // What is cut off a cumulative export are its newest rows, and a change may be in those alone.
        if scene.mode() == Mode::Snapshot && volume.direction == Some(Direction::Down) {
            let of_cells = scene.reference.open.iter().filter(|mark| mark.finding.kind.class() == Class::Meaning);
            outcome.undecided.extend(of_cells.map(|mark| mark.key.clone()));
        }
    }
    let malformed = malformed_rows::detect(scene);
    if malformed.is_some() {
        // The cells of a ragged row stand in the wrong columns.
        found.retain(|(key, f)| {
            is_open(key) || f.kind == Kind::CategoryRecoded || f.rows.is_none_or(|rows| rows > scene.now.malformed_rows)
        });
    }
    let explained =
        found.iter().filter(|(_, f)| f.severity > Severity::Info).flat_map(|(_, finding)| finding.columns());
    let broken = relation_broken::detect(&views, &tried, &explained.collect::<Vec<_>>());
    // A file that is cut off ends in half a row.
    let is_cut = volume.as_ref().is_some_and(|volume| volume.direction == Some(Direction::Down))
        && scene.now.malformed_rows == 1;
    let of_file = volume.into_iter().chain(malformed.filter(|_| !is_cut));
    fold_related(found, &views)
        .into_iter()
        .chain(broken.into_iter().chain(of_file).map(|finding| (None, finding)))
        .collect()
}

pub fn detect(load: &Profile, reference: &Reference<'_>) -> Outcome {
    let (rules, stamp) = (reference.rules, reference.stamp);
    let renames = renames::trace_renames(load, reference);
    let mut outcome = Outcome { renames: renames.clone(), ..Outcome::default() };
    if let Some(resent) = resent::detect(load, &reference.deliveries) {
        outcome.add(resent, None, rules, stamp);
    }
    if !outcome.findings.is_empty() {
        outcome.leave_open(&reference.open, "the load is an old one");
        return outcome;
    }
    for (finding, original_name) in
        shape::detect(load, reference, &renames).into_iter().filter(|_| !load.columns.is_empty())
    {
        let key = key_of(&finding, original_name.as_deref());
        // A rename goes on under the name that it was found with.
        let opening = reference.open.iter().find(|mark| mark.key == key && finding.kind == Kind::ColumnRenamed);
        outcome.add_named(
            opening.map_or(finding, |mark| mark.finding.clone()),
            Some(key),
            original_name.into_iter().collect(),
            rules,
            stamp,
        );
    }

    let scene = LoadPair::new(load, reference, &renames);
    let duplicates = doubled::detect(&scene)
        .or_else(|| duplicates::detect(&scene))
        .filter(|finding| rules.severity_of(finding, None).is_some());
    let found = if load.rows == 0 {
        outcome.leave_open(&reference.open, "the load has no rows");
        volume::detect(&scene, None, None).into_iter().map(|finding| (None, finding)).collect()
    } else if duplicates.as_ref().is_some_and(|duplicates| duplicates.rows.is_none()) {
        outcome.leave_open(&reference.open, "every row is doubled");
        Vec::new()
    } else {
        let mut found = of_cells(&scene, &mut outcome);
        found.retain(|(_, f)| duplicates.is_none() || f.kind != Kind::Volume || f.direction != Some(Direction::Up));
        found
    };
    for (key, finding) in found.into_iter().chain(duplicates.map(|finding| (None, finding))) {
        outcome.add(finding, key, rules, stamp);
    }
    let is_tolerated = |mark: &TrackedFinding| {
        mark.finding.kind.is_exact() && reference.dismissed.iter().any(|dismissed| dismissed.key == mark.key)
    };
    outcome.findings.retain(|mark| !is_tolerated(mark));
    outcome
}

/// What the reader had to guess about a load, as things that are not known to be right.
pub fn guesses(load: &Profile) -> Vec<Skipped> {
    let doubts =
        load.columns.iter().filter_map(|column| Some(Skipped::new(Some(&column.name), column.doubt.as_ref()?)));
    load.source.notes.iter().map(|note| Skipped::new(None, note)).chain(doubts).collect()
}

/// The findings between two loads, with the first as the whole baseline.
pub fn diff(old: Arc<Profile>, new: &Profile, rules: &FeedRules) -> Report {
    // Only the data can say which days the two files are of.
    let day_of = |profile: &Profile| {
        let last = profile.columns.iter().filter_map(|column| column.tally.span).map(|span| span.1).min()?;
        Some(Stamp::from(chrono::DateTime::from_timestamp(last, 0)?.date_naive()))
    };
    let (before, after) = (day_of(&old).unwrap_or_default(), day_of(new).unwrap_or_default());
    let mut learned = Learned::from_loads(&[(before, &old)], rules);
    learned.mode = Learned::mode_of_pair(&old, new, &learned.key);
    let (past, fingerprint) = (PastLoad::approved(before, Arc::clone(&old)), old.fingerprint());
    let reference = Reference {
        stamp: after,
        rules,
        learned: &learned,
        borrowed: false,
        past: vec![past.clone()],
        previous: Some(past),
        previous_whole: Some(Arc::clone(&old)),
        deliveries: vec![Delivery { stamp: before, rows: old.rows, fingerprint: &fingerprint, is_normal: true }],
        open: Vec::new(),
        accepted: Vec::new(),
        dismissed: Vec::new(),
    };
    let outcome = detect(new, &reference);
    let mut findings: Vec<Finding> = outcome.findings.into_iter().map(|mark| mark.finding).collect();
    findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
    Report {
        feed: None,
        instance: None,
        date: None,
        rows: new.rows,
        shape_hash: Some(new.shape_hash()),
        verdict: Verdict::of(&findings, true),
        findings,
        skipped: guesses(new).into_iter().chain(outcome.skipped).collect(),
    }
}
