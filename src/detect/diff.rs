//! The findings between two loads, with the first as the whole baseline.

use std::{cmp::Reverse, sync::Arc};

use super::{PastLoad, Reference, TrackedFinding, detect, guesses};
use crate::{
    model::{FeedRules, Finding, Report, Stamp, Verdict},
    profile::Profile,
    reference::{Learned, Renames, Table, Wholes},
};

/// Only the data can say which day a file is of.
fn day_of(profile: &Profile) -> Option<Stamp> {
    let last = profile.columns.iter().filter_map(|column| column.tally.span).map(|span| span.1).min()?;
    Some(Stamp::from(chrono::DateTime::from_timestamp(last, 0)?.date_naive()))
}

pub fn diff(old: Arc<Profile>, new: &Profile, rules: &FeedRules) -> Report {
    let (before, after) = (day_of(&old).unwrap_or_default(), day_of(new).unwrap_or_default());
    let mut learned = Learned::from_loads(&[(before, &old)], rules);
    let renames = Renames::default();
    let wholes = Wholes::of_baseline(&learned, [Table { profile: &old, renames: &renames }].into_iter());
    learned.learn_mode_of_pair([(before, &old), (after, wholes.respelled(new, &renames).as_deref().unwrap_or(new))]);
    let reference = Reference::after(vec![PastLoad::approved(before, Arc::clone(&old))], after, rules, &learned);
    let outcome = detect(new, &reference);
    let mut findings: Vec<Finding> = outcome.findings.iter().map(TrackedFinding::describe).collect();
    findings.sort_by_key(|finding| Reverse(finding.severity));
    Report {
        trial: false,
        closed: false,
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
