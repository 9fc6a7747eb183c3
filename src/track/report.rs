//! A load's report, as things stand now.

use std::cmp::Reverse;

use super::{Baseline, FeedLedger, Load};
use crate::{
    detect::TrackedFinding,
    model::{Class, Finding, Kind, Report, Severity, Skipped, Verdict},
};

impl Load {
    /// All that is not known to be healthy in it.
    fn skipped(&self) -> Vec<Skipped> {
        let not_compared = (self.on_arrival.awaits_table)
            .then(|| Skipped::new(None, "the table has no rows of this load yet, so the two were not compared"));
        self.on_arrival.skipped.iter().chain(&not_compared).chain(&self.judgement.skipped).cloned().collect()
    }
}

impl FeedLedger {
    /// What has since been accepted, dismissed, waived or approved only logs.
    pub fn report(&self, feed: &str, load: &Load) -> Report {
        let is_approved = |baseline: &Baseline| baseline.has(load);
        let is_normal_now = self.latest_baseline(&load.instance).is_some_and(is_approved);
        let as_it_stands = |finding: &TrackedFinding| {
            let is_reviewed = self.episode_of(&load.instance, finding).is_some_and(|episode| {
                self.settlement(episode).is_some() || self.is_waived(episode.change, load.stamp)
            });
            // An approval does not move a contract, and does not mend a loader.
            let needs_baseline = finding.kind() != Kind::RuleViolated && finding.class() != Class::Loader;
            let severity =
                if is_reviewed || (is_normal_now && needs_baseline) { Severity::Info } else { finding.severity() };
            Finding { severity, ..finding.describe() }
        };
        let mut findings: Vec<Finding> = load.judgement.findings.iter().map(as_it_stands).collect();
        findings.sort_by_key(|finding| (Reverse(finding.severity), !finding.new));
        let has_baseline = load.judgement.baseline.is_some() || self.baselines.of(&load.instance).any(is_approved);
        Report {
            feed: Some(feed.to_owned()),
            instance: Some(load.instance.clone()).filter(|instance| !instance.is_empty()),
            date: Some(load.stamp.to_string()),
            rows: load.rows,
            shape_hash: load.shape_hash.clone(),
            verdict: Verdict::of(&findings, has_baseline),
            findings,
            skipped: load.skipped(),
            trial: false,
            closed: false,
        }
    }
}
