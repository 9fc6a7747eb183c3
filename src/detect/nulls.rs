//! Null rates, judged given the columns that go null with them.
//!
//! A storm blanks departure, arrival and delay at once, as every cancellation does. A bad cast
//! blanks one column alone, so that shows on the rows where the companions are filled.

use std::collections::BTreeMap;

use super::{
    odds::{Excess, chance_of_none},
    pair::ColumnPair,
    segment::located,
};
use crate::{
    model::{
        Direction, Finding, Kind, Severity,
        wording::{count, list, percent},
    },
    profile::{Column, Profile, is_missing},
    reference::{Renames, matched_rows},
    sketch::stats::{latest, lowest, median, ratio},
};

/// Nulls and rows, leaving out the cells that ragged rows lack: those have their own finding.
pub fn nulls_of(view: &ColumnPair<'_>, column: &Column, profile: &Profile) -> (u64, u64) {
    let ragged = column.absent.min(profile.malformed_rows);
    (column.missing_as(view.expected) - ragged, column.rows() - ragged)
}

/// The roots of the columns whose nulls imply this column's, or are implied by them.
fn companions<'a>(view: &'a ColumnPair<'a>) -> Vec<&'a str> {
    let (mut rows, mut ours) = (0, 0);
    let mut theirs: BTreeMap<&str, (u64, u64)> = BTreeMap::new();
    for seen in view.recent() {
        let (profile, renames) = (&seen.load.profile, &seen.load.renames);
        let at = renames.position(profile, view.original_name);
        for (pattern, count) in &profile.facts.null_patterns {
            let is_null = pattern.iter().any(|&null| Some(usize::from(null)) == at);
            rows += count;
            ours += count * u64::from(is_null);
            for other in pattern.iter().filter_map(|&null| profile.columns.get(usize::from(null))) {
                let (alone_or_not, together) = theirs.entry(renames.original_of(&other.name)).or_default();
                *alone_or_not += count;
                *together += count * u64::from(is_null);
            }
        }
    }
    theirs.remove(view.original_name);
    let travels = |&(nulls, together): &(u64, u64)| {
        let implies =
            |first: u64, second: u64| ratio(together, first) >= 0.8 && ratio(second - together, rows - first) <= 0.2;
        together >= 3 && (implies(ours, nulls) || implies(nulls, ours))
    };
    theirs.into_iter().filter(|(_, counts)| travels(counts)).map(|(original_name, _)| original_name).collect()
}

/// Nulls and rows of the sample, among the rows whose companions are all filled.
fn lone_nulls(profile: &Profile, renames: &Renames, original_name: &str, companions: &[&str]) -> (u64, u64) {
    let position = |original_name: &str| renames.position(profile, original_name).map(|at| at as u16);
    let (ours, theirs): (Option<u16>, Vec<u16>) =
        (position(original_name), companions.iter().filter_map(|original_name| position(original_name)).collect());
    let lone =
        profile.facts.null_patterns.iter().filter(|(pattern, _)| !pattern.iter().any(|null| theirs.contains(null)));
    lone.fold((0, 0), |(nulls, rows), (pattern, count)| {
        (nulls + count * u64::from(ours.is_some_and(|ours| pattern.contains(&ours))), rows + count)
    })
}

/// Whether, in this load, the two columns are null on the same rows.
pub fn are_null_together(a: &ColumnPair<'_>, b: &ColumnPair<'_>) -> bool {
    let (load, renames) = (a.load.now, a.load.renames);
    lone_nulls(load, renames, a.original_name, &[b.original_name]).0 * 20
        <= lone_nulls(load, renames, a.original_name, &[]).0
        && a.filled() > 0
}

/// Whether a cumulative export fills the column in later, as with the date on which a deal closes.
/// The nulls that it gained then say nothing of its new rows.
fn is_filled_later(view: &ColumnPair<'_>) -> bool {
    let loads = latest(&view.past, 3).iter().map(|seen| seen.table()).chain([view.load.table()]).collect::<Vec<_>>();
    loads.windows(2).any(|pair| {
        let cells = pair[0].cells(view.original_name).zip(pair[1].cells(view.original_name));
        let rows = matched_rows(pair[0], pair[1], &view.load.reference.learned.key);
        cells.is_some_and(|(old, new)| rows.iter().any(|&(a, b)| old.codes[a] == 0 && new.codes[b] > 0))
    })
}

pub fn detect(view: &ColumnPair<'_>) -> Option<Finding> {
    unusual(view).filter(|_| !(view.is_gain && is_filled_later(view)))
}

fn unusual(view: &ColumnPair<'_>) -> Option<Finding> {
    let (nulls, rows) = nulls_of(view, &view.now, view.load.now);
    let history: Vec<(u64, u64)> = view
        .past
        .iter()
        .map(|seen| nulls_of(view, &seen.column, &seen.load.profile))
        .filter(|load| load.1 > 0)
        .collect();
    let shares: Vec<f64> = history.iter().map(|&(nulls, rows)| ratio(nulls, rows)).collect();
    let (share, usual) = (ratio(nulls, rows), median(&shares));
    if nulls == 0 {
        let has_vanished =
            lowest(shares) >= 0.05 && usual < 1.0 && !view.is_borrowed() && chance_of_none(&history, rows) < 2e-5;
        let message = format!(
            "none of {} cells is null, where {} usually are: is a default filling them?",
            count(rows),
            percent(usual)
        );
        return has_vanished.then(|| view.finding(Kind::NullRate, message).going(Direction::Down));
    }
    if share < usual + 0.005 {
        return None;
    }
    let overall = Excess::of(&history, (nulls, rows));
    let companions = if view.is_gain { Vec::new() } else { companions(view) };
    let names = || list(companions.iter().map(|original_name| view.load.renames.current_of(original_name)), 3);
    let evidence = if companions.is_empty() {
        overall.filter(|excess| excess.is_beyond(4.0)).map(|_| String::new())
    } else {
        let lone = view
            .past
            .iter()
            .map(|seen| lone_nulls(&seen.load.profile, &seen.load.renames, view.original_name, &companions));
        let now = lone_nulls(view.load.now, view.load.renames, view.original_name, &companions);
        let alone =
            Excess::of(&lone.filter(|load| load.1 > 0).collect::<Vec<_>>(), now).filter(|excess| excess.is_beyond(4.0));
        let alone = alone.filter(|excess| excess.share >= excess.usual + 0.02).map(|excess| {
            format!(
                "; {} of the rows where {} is filled, against {}",
                percent(excess.share),
                names(),
                percent(excess.usual)
            )
        });
        // Going null together is what these columns do, so it takes far more of it.
        let is_steady_or_vast =
            |excess: &Excess| excess.share >= 0.95 || (excess.score >= 6.0 && excess.share - excess.highest >= 0.2);
        alone.or(overall.filter(is_steady_or_vast).map(|_| String::new()))
    }?;
    let before = match crate::sketch::stats::highest(history.iter().map(|&(nulls, rows)| ratio(nulls, rows))) {
        0.0 => format!("none was in {}", crate::model::wording::counted(history.len(), "earlier load")),
        most => format!("usually {} are, and at most {}", percent(usual), percent(most)),
    };
    let message =
        format!("{} of {} cells ({}) are null; {before}{evidence}", count(nulls), count(rows), percent(share));
    let finding = view.finding(Kind::NullRate, message).going(Direction::Up).on_rows(nulls);
    Some(located(view, finding.raised_if(share - usual >= 0.4, Severity::Stop), |text| is_missing(text, view.expected)))
}
