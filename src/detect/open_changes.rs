//! Judging a column against the baseline plus its open changes.
//!
//! The column is first held against its normal history. What is already open goes on, by a lower
//! bar than opened it, so that it is said once. Then the loads of that change serve as a
//! provisional history, in which a second change shows.

use std::collections::BTreeSet;

use super::{
    column,
    detectors::{placeholder::count_of, scale},
    hours::hours_apart,
    likeness::distance,
    nulls::nulls_of,
    pair::{ColumnPair, LoadPair},
    types::misfits,
};
use crate::{
    model::{Class, Direction, Finding, Kind, ON_NEW_ROWS, Severity, Skipped, Stamp},
    profile::{Column, Profile},
    reference::{PastLoad, TrackedFinding},
    sketch::stats::{latest, median, ratio},
};

/// Changes on top of changes on top of changes are not told apart.
const MOST_LAYERS: usize = 3;

/// What makes an episode the same one: kind, column, and the values or the direction.
pub fn key_of(finding: &Finding, original_name: Option<&str>) -> String {
    let (from, to) = match finding.kind {
        Kind::TextTruncated | Kind::ColumnRenamed => (None, finding.to.as_deref()),
        Kind::ColumnsSwapped => (None, finding.related.first().map(String::as_str)),
        Kind::RelationBroken | Kind::RuleViolated => (None, finding.rule.as_deref()),
        _ => (finding.from.as_deref(), finding.to.as_deref()),
    };
    serde_json::json!([finding.kind, original_name, from, to, finding.direction]).to_string()
}

#[derive(Default)]
pub struct Judged {
    /// Each finding with its episode's key.
    pub findings: Vec<(String, Finding)>,
    /// The open episodes that this load says nothing about.
    pub undecided: Vec<String>,
}

/// Whether the column still shows an open change; none where this load cannot tell.
fn still_shows(view: &ColumnPair<'_>, mark: &TrackedFinding) -> Option<bool> {
    let finding = &mark.finding;
    let is_held = |load: &&PastLoad| load.held.get(view.original_name).is_some_and(|keys| keys.contains(&mark.key));
    let held = view
        .load
        .reference
        .past
        .iter()
        .rfind(is_held)
        .and_then(|load| Some((view.cells_of(load)?, load.profile.as_ref())));
    let held = held.as_ref().map(|(column, profile)| (column.as_ref(), *profile));
    let has = |text: &Option<String>| text.as_deref().is_some_and(|text| view.now.values.count(text) > 0);
    let is_nearer_than_normal = |measure: &dyn Fn(&Column, &Profile) -> f64| {
        let normal = median(
            &latest(&view.past, 14).iter().map(|seen| measure(&seen.column, &seen.load.profile)).collect::<Vec<_>>(),
        );
        let (now, changed) =
            (measure(&view.now, view.load.now), held.map(|(column, profile)| measure(column, profile))?);
        Some((now - normal) * (changed - normal) > 0.0 && (now - normal).abs() > 0.4 * (changed - normal).abs())
    };
    if finding.kind == Kind::NullRate {
        return is_nearer_than_normal(&|column, profile| {
            let (nulls, rows) = nulls_of(view, column, profile);
            ratio(nulls, rows)
        });
    }
    if view.filled() == 0 {
        return None;
    }
    let normal = || view.past.last().map(|seen| seen.column.as_ref());
    match finding.kind {
        Kind::CategoryRecoded
            if view.past.iter().any(|seen| seen.column.values.count(finding.to.as_deref().unwrap_or("")) > 0) =>
        {
            Some(!has(&finding.from))
        }
        // A small load may have neither code, and a third one may have taken over.
        Kind::CategoryRecoded => (has(&finding.to) || has(&finding.from)).then(|| has(&finding.to)),
        Kind::CategoryAppeared => Some(has(&finding.to)),
        Kind::CategoryVanished => Some(!has(&finding.from)),
        Kind::Placeholder => is_nearer_than_normal(&|column, _| {
            ratio(count_of(column, finding.to.as_deref().unwrap_or("")), column.rows())
        }),
        Kind::Unparseable => is_nearer_than_normal(&|column, _| {
            ratio(misfits(column, view.expected) + column.quoted().unwrap_or(0), column.rows())
        }),
        Kind::TypeChanged => {
            Some(finding.to == Some(view.now.column_type().to_string()) && view.now.column_type() != view.expected)
        }
        Kind::TextTruncated => Some(finding.to == Some(view.now.longest().to_string())),
        Kind::ScaleChanged => scale::is_closer(&view.now, held?.0, normal()?),
        Kind::TimeShifted => {
            let apart = |other: &Column| hours_apart(&view.now.tally.hours, &other.tally.hours);
            Some(apart(held?.0) + 0.01 < apart(normal()?))
        }
        Kind::FormatChanged | Kind::CategoriesSwapped => {
            Some(distance(&view.now, held?.0) < 0.5 * distance(&view.now, normal()?))
        }
        _ => Some(false),
    }
}

/// Old rows may hide a change that is in the new rows of a cumulative export alone.
fn goes_on(view: &ColumnPair<'_>, mark: &TrackedFinding) -> Option<bool> {
    match still_shows(view, mark) {
        Some(false) if mark.finding.message.starts_with(ON_NEW_ROWS) => still_shows(&view.gains()?, mark),
        shows => shows,
    }
}

fn has_code(view: &ColumnPair<'_>, load: &PastLoad, code: &str) -> bool {
    load.column(view.original_name).is_some_and(|column| column.values.count(code) > 0)
}

/// Whether a later finding tells better what an open one is: the code that appeared has since taken another's place.
fn supersedes(view: &ColumnPair<'_>, later: &Finding, open: &TrackedFinding) -> bool {
    let overlaps = |load: &&PastLoad| match open.finding.kind {
        Kind::CategoryAppeared => has_code(view, load, later.from.as_deref().unwrap_or("")),
        _ => true,
    };
    let since = view.load.reference.past.iter().filter(|load| load.stamp >= open.opened);
    let is_recent = since.filter(overlaps).count() <= 3;
    let has_grown = open.finding.rows.zip(later.rows).is_some_and(|(then, now)| now >= 2 * then);
    let is_on_new_rows = later.message.starts_with(ON_NEW_ROWS);
    let is_gone = |code: &Option<String>| view.now.values.count(code.as_deref().unwrap_or("")) == 0;
    let has_same_start = later.kind == open.finding.kind && later.from.is_some() && later.from == open.finding.from;
    (open.finding.foreshadows(later) && (is_recent || has_grown || is_on_new_rows))
        || (has_same_start && (later.kind != Kind::CategoryRecoded || is_gone(&open.finding.to)))
}

/// The day of the recode that this one is part of. A rare code may take days to show that it went with the others.
fn part_of_earlier(view: &ColumnPair<'_>, finding: &Finding) -> Option<Stamp> {
    let reference = view.load.reference;
    let from = finding.from.as_deref().filter(|_| finding.kind == Kind::CategoryRecoded)?;
    let last_seen = reference.past.iter().rfind(|load| has_code(view, load, from))?.stamp;
    let earlier =
        reference.open.iter().chain(&reference.accepted).filter(|mark| mark.original_names == [view.original_name]);
    let recodes = earlier.filter(|mark| matches!(mark.finding.kind, Kind::CategoryRecoded | Kind::FormatChanged));
    let mut others = recodes.filter(|mark| mark.finding.from != finding.from && mark.finding.to != finding.from);
    others.find(|mark| mark.opened > last_seen).map(|mark| mark.opened)
}

pub fn holds(finding: &Finding) -> bool {
    match finding.kind.class() {
        Class::Meaning => finding.kind != Kind::RuleViolated,
        Class::Shape => finding.kind == Kind::TypeChanged,
        Class::Observation | Class::Delivery => finding.severity > Severity::Info,
        Class::Loader => false,
    }
}

/// The opening finding again, for a load that shows the same thing.
fn repeated(mark: &TrackedFinding, view: &ColumnPair<'_>) -> Finding {
    let message = format!("{} (as first seen on {})", mark.finding.message, mark.opened);
    let rows = mark.finding.to.as_deref().map(|to| view.now.values.count(to)).filter(|&rows| rows > 0);
    Finding { column: Some(view.name.to_owned()), message, rows, ..mark.finding.clone() }
}

fn shares_a_value(a: &Finding, b: &Finding) -> bool {
    (a.from.is_some() && a.from == b.from) || (a.to.is_some() && a.to == b.to)
}

/// `view` is the column against its normal history. `known` is a finding from its relations.
pub fn judge(
    scene: &LoadPair<'_>,
    view: &ColumnPair<'_>,
    known: Option<Finding>,
    skipped: &mut Vec<Skipped>,
) -> Judged {
    let key = |finding: &Finding| key_of(finding, Some(view.original_name));
    let is_ours = |mark: &&TrackedFinding| {
        mark.holds && mark.original_names.first().is_some_and(|original_name| original_name == view.original_name)
    };
    let is_of_column = |mark: &&TrackedFinding| {
        !matches!(mark.finding.kind, Kind::RelationBroken | Kind::ColumnsSwapped)
            && mark.finding.kind.class() != Class::Delivery
    };
    let open: Vec<&TrackedFinding> =
        scene.reference.open.iter().copied().filter(is_ours).filter(is_of_column).collect();
    let mut found = column::detect(view, skipped);
    if let Some(known) = known {
        found.retain(|finding| matches!(finding.kind, Kind::NullRate | Kind::Unparseable | Kind::Placeholder));
        // A stand-in breaks an equation too, and is the better explanation.
        found.extend(Some(known).filter(|_| found.iter().all(|finding| finding.kind != Kind::Placeholder)));
    }
    found.retain(|finding| {
        let day = part_of_earlier(view, finding).filter(|_| open.iter().all(|mark| mark.key != key(finding)));
        let reason = day.map(|day| format!("{}, as part of the change of {day}", finding.gist()));
        skipped.extend(reason.map(|reason| Skipped::new(Some(view.name), reason)));
        day.is_none()
    });
    let mut judged = Judged::default();
    let at = scene.now.position(view.name).filter(|_| !open.is_empty());
    let Some(at) = at else {
        judged.findings = found.into_iter().map(|finding| (key(&finding), finding)).collect();
        return judged;
    };

    let (first_layer, later): (Vec<&TrackedFinding>, Vec<&TrackedFinding>) =
        open.iter().partition(|mark| !mark.key.ends_with('+'));
    for mark in first_layer {
        match found.iter().position(|finding| key(finding) == mark.key).map(|at| found.remove(at)) {
            // A second factor on top of the first must not rewrite the first.
            Some(again)
                if again.from == mark.finding.from
                    && again.kind == mark.finding.kind
                    && again.kind != Kind::ScaleChanged =>
            {
                judged.findings.push((mark.key.clone(), again))
            }
            Some(_) => judged.findings.push((mark.key.clone(), repeated(mark, view))),
            None if found.iter().any(|new| supersedes(view, new, mark)) => {}
            None => match goes_on(view, mark) {
                Some(true) => judged.findings.push((mark.key.clone(), repeated(mark, view))),
                Some(false) => {}
                None => judged.undecided.push(mark.key.clone()),
            },
        }
    }
    found.retain(|new| !judged.findings.iter().any(|(_, going_on)| shares_a_value(new, going_on)));
    // In a new spelling every code is new to the normal history, so only the provisional one can judge codes.
    if judged.findings.iter().any(|(_, going_on)| going_on.kind == Kind::FormatChanged) {
        found
            .retain(|new| !matches!(new.kind, Kind::CategoryAppeared | Kind::CategoryVanished | Kind::CategoryRecoded));
    }

    // `CX` became `CY` says more than `COMP` became `CY`, where `COMP` had become `CX`.
    let all_open: BTreeSet<String> = open.iter().map(|mark| mark.key.clone()).collect();
    let mut fresh: Vec<(String, Finding)> = found.into_iter().map(|finding| (key(&finding), finding)).collect();
    if fresh.iter().any(|(_, finding)| finding.to.is_some()) {
        let since_open = column::detect(&scene.view(at, &all_open), &mut Vec::new());
        for (_, finding) in fresh.iter_mut().filter(|(_, finding)| finding.to.is_some()) {
            let is_better = |other: &&Finding| {
                other.to == finding.to && (other.kind == finding.kind || other.kind == Kind::CategoryRecoded)
            };
            *finding = since_open.iter().find(is_better).cloned().unwrap_or_else(|| finding.clone());
        }
    }

    let mut layer: BTreeSet<String> = judged.findings.iter().map(|(key, _)| key.clone()).collect();
    for depth in 1..MOST_LAYERS {
        let provisional = scene.view(at, &layer);
        let suffix = "+".repeat(depth);
        let is_at_depth = |mark: &&&TrackedFinding| mark.key.len() - mark.key.trim_end_matches('+').len() == depth;
        if layer.is_empty() || provisional.past.is_empty() && !later.iter().any(|mark| is_at_depth(&mark)) {
            break;
        }
        // The normal history is stale for levels and rates while the column is held, but not for names.
        fresh
            .retain(|(_, finding)| finding.kind.is_exact() || finding.kind == Kind::NullRate && provisional.is_young());
        let mut second = column::detect(&provisional, &mut Vec::new());
        let size = layer.len();
        for mark in later.iter().filter(is_at_depth) {
            let again =
                second.iter().position(|finding| key(finding) + &suffix == mark.key).map(|at| second.remove(at));
            if again.is_some() || still_shows(&provisional, mark) == Some(true) {
                judged.findings.push((mark.key.clone(), again.unwrap_or_else(|| repeated(mark, view))));
                layer.insert(mark.key.clone());
            }
        }
        let is_going_back = |finding: &Finding| match finding.kind {
            Kind::CategoryAppeared | Kind::CategoryRecoded => {
                view.past.iter().any(|seen| seen.column.values.count(finding.to.as_deref().unwrap_or("")) > 0)
            }
            Kind::CategoryVanished => {
                view.past.last().is_none_or(|seen| seen.column.values.count(finding.from.as_deref().unwrap_or("")) == 0)
            }
            Kind::NullRate => finding.direction == Some(Direction::Down),
            _ => finding.severity == Severity::Info,
        };
        // More of the same, such as more nulls, raises the open episode and starts no other.
        let is_said = |finding: &Finding| {
            let said = judged.findings.iter().chain(&fresh);
            said.into_iter().any(|(known, other)| {
                shares_a_value(finding, other) || (*known == key(finding) && finding.kind != Kind::ScaleChanged)
            })
        };
        if layer.len() == size {
            second.retain(|finding| !is_going_back(finding) && !is_said(finding));
            judged.findings.extend(second.into_iter().map(|finding| (key(&finding) + &suffix, finding)));
            break;
        }
    }
    fresh.retain(|(_, new)| !judged.findings.iter().any(|(_, going_on)| shares_a_value(new, going_on)));
    judged.findings.extend(fresh);
    judged
}
