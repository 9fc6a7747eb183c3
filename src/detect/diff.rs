//! The findings between two loads, with the first as the whole baseline.

use std::{cmp::Reverse, sync::Arc};

use super::{Delivery, PastLoad, Reference, TrackedFinding, detect, guesses};
use crate::{
    model::{FeedRules, Finding, Report, Stamp, Verdict},
    profile::Profile,
    reference::Learned,
};

/// Only the data can say which day a file is of.
fn day_of(profile: &Profile) -> Option<Stamp> {
    let last = profile.columns.iter().filter_map(|column| column.tally.span).map(|span| span.1).min()?;
    Some(Stamp::from(chrono::DateTime::from_timestamp(last, 0)?.date_naive()))
}

pub fn diff(old: Arc<Profile>, new: &Profile, rules: &FeedRules) -> Report {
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
    let mut findings: Vec<Finding> = outcome.findings.iter().map(TrackedFinding::describe).collect();
    findings.sort_by_key(|finding| Reverse(finding.severity));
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
