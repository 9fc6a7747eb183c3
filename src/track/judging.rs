//! Judging one load of a ledger, and tying its findings to their episodes.

use std::borrow::Cow;

use super::{Episode, FeedLedger, Judgement, JudgingContext, Load};
use crate::{
    contract::Contract,
    detect::{self, EpisodeKey, Outcome, Signal},
    model::{Class, FeedRules, Kind, Mode, Result, Severity, Stamp},
    reference::{Dated, Step, Table},
};

/// Why no load is judged against a baseline that is misread.
pub const NEEDS_APPROVAL: &str = "the baseline was read with other `read` settings or by an earlier release, and its files are gone, so a new approval is needed";

/// The key and the first load of each episode.
fn keys_of(episodes: &[&Episode]) -> Vec<(EpisodeKey, Stamp)> {
    episodes.iter().map(|episode| (episode.opening.key.clone(), episode.first)).collect()
}

/// A feed's rules, with the columns of which a contract says that nobody reads them.
fn with_unread<'a>(rules: &'a FeedRules, contract: &Contract) -> Cow<'a, FeedRules> {
    let mut rules = Cow::Borrowed(rules);
    for field in contract.table().fields.iter().filter(|field| field.is_unread()) {
        rules.to_mut().unread.extend(field.names().map(str::to_owned));
    }
    rules
}

impl FeedLedger {
    /// Ties a load that cannot be judged again to its episodes, with the findings that it had.
    fn keep_judgement(&mut self, instance: &str, at: usize) {
        let Load { stamp, rows, judgement, .. } = &self.loads[instance][at];
        let load = Load { instance: instance.to_owned(), stamp: *stamp, rows: *rows, ..Load::default() };
        let (open, mut judgement) = (keys_of(&self.open_before(instance, at, judgement.baseline)), judgement.clone());
        judgement.carried.retain(|episode| open.contains(episode));
        judgement.findings.iter_mut().for_each(|finding| finding.opened = load.stamp);
        self.track(&load, &mut judgement.findings, &open, &judgement.carried);
        self.set_judgement(instance, at, judgement);
    }

    fn set_judgement(&mut self, instance: &str, at: usize, judgement: Judgement) {
        if let Some(load) = self.loads.get_mut(instance).and_then(|loads| loads.get_mut(at)) {
            load.judgement = judgement;
            self.edited_loads.insert((instance.to_owned(), load.stamp));
        }
    }

    /// `original` is the position of the instance's first load with the same rows.
    pub(super) fn judge_at(
        &mut self,
        instance: &str,
        at: usize,
        original: Option<usize>,
        context: &JudgingContext<'_>,
    ) -> Result<()> {
        let load = &self.loads[instance][at];
        let contract = context.contract_on(load.stamp);
        let rules = contract.map_or(Cow::Borrowed(context.rules), |contract| with_unread(context.rules, contract));
        let context = &JudgingContext { rules: &rules, ..*context };
        let baseline = self.baseline_for(load, context.lending);
        // Values that were read in two ways would differ, and the vendor would be blamed for it.
        let is_apart = baseline.is_some_and(|baseline| baseline.is_misread || load.on_arrival.is_misread);
        // A misdated load is older than those that a replay would hold it against.
        if (is_apart || self.is_misdated(load)) && load.judgement.baseline.is_some() {
            self.keep_judgement(instance, at);
            return Ok(());
        }
        let baseline = baseline.filter(|_| !is_apart);
        let open = self.open_before(instance, at, baseline.map(|baseline| baseline.id));
        let mut outcome = match baseline {
            Some(baseline) if load.is_readable() => detect::detect(
                &*context.profiles.get(load.id)?,
                &self.reference(instance, (at, original), baseline, &open, context)?,
            ),
            _ => Outcome::default(),
        };
        if !load.is_readable() {
            outcome.leave_open(&open.iter().map(|episode| &episode.opening).collect::<Vec<_>>());
            outcome.skipped.push(detect::columns_not_judged("nothing could be read"));
        }
        if is_apart {
            outcome.skipped.push(detect::columns_not_judged(NEEDS_APPROVAL));
        }
        self.judge_links((instance, at), baseline, &open, context, &mut outcome);
        let gap = at
            .checked_sub(1)
            .and_then(|before| contract?.frequency_breach(self.loads[instance][before].stamp, load.stamp));
        // A stated row count is better evidence than a forecast of it.
        let is_size_known =
            load.on_arrival.is_remainder || load.on_arrival.signals.iter().any(|signal| signal.kind() == Kind::Volume);
        outcome.findings.retain(|finding| !matches!(finding.kind(), Kind::Volume | Kind::RowCap) || !is_size_known);
        for signal in load.on_arrival.signals.iter().cloned().chain(gap.map(Signal::from)) {
            outcome.add(signal, context.rules, load.stamp);
        }
        let Outcome { mut findings, undecided, skipped, renames } = outcome;
        for finding in findings.iter_mut().filter(|finding| finding.kind().default_severity() == Severity::Stop) {
            // A change that has been proven stays so on a load that shows it less clearly.
            let is_proven =
                open.iter().any(|episode| episode.opening.key == finding.key && episode.severity == Severity::Stop);
            let names: Vec<&str> =
                finding.signal.column.as_deref().into_iter().chain(finding.original_name()).collect();
            if is_proven
                && finding.class() == Class::Meaning
                && finding.kind() != Kind::RuleViolated
                && let Some(severity) = context.rules.severity_of(finding.kind(), Severity::Stop, &names)
            {
                finding.signal.severity = severity;
            }
        }
        if let Some(contract) = contract {
            findings.iter_mut().for_each(|finding| {
                finding.promise =
                    contract.promise(finding.signal.columns().chain(finding.original_names.iter().map(String::as_str)))
            });
        }
        self.excuse((instance, at), &open, &mut findings, context)?;
        let open = keys_of(&open);
        let is_carried = |(key, _): &&(EpisodeKey, Stamp)| {
            undecided.contains(key) && findings.iter().all(|finding| finding.key != *key)
        };
        let carried: Vec<(EpisodeKey, Stamp)> = open.iter().filter(is_carried).cloned().collect();
        let baseline = baseline.map(|baseline| baseline.id);
        let load = Load { instance: instance.to_owned(), stamp: load.stamp, rows: load.rows, ..Load::default() };
        self.track(&load, &mut findings, &open, &carried);
        self.set_judgement(instance, at, Judgement { baseline, findings, carried, skipped, renames, new_rows: None });
        self.count_new_rows(instance, at, context)
    }

    /// Notes how many of a load's rows are new, so that the tally counts each once.
    pub(super) fn count_new_rows(&mut self, instance: &str, at: usize, context: &JudgingContext<'_>) -> Result<()> {
        let (loads, load) = (self.loads_of(instance), &self.loads[instance][at]);
        let baseline = self.baseline_for(load, context.lending).or(self.latest_baseline(instance));
        let export = baseline.map(|baseline| baseline.learned.export(context.rules));
        let export =
            export.filter(|export| matches!(export.mode, Mode::Rolling | Mode::PeriodToDate) && load.is_readable());
        let before = || loads[..at].iter().rfind(|load| load.is_readable() && load.judgement.new_rows != Some(0));
        let Some((export, before)) = export.and_then(|export| Some((export, before()?))) else { return Ok(()) };
        let profiles = [context.profiles.get(before.id)?, context.profiles.get(load.id)?];
        let [old, new] = [(before, &profiles[0]), (load, &profiles[1])].map(|(load, profile)| Dated {
            stamp: load.stamp,
            table: Table { profile, renames: &load.judgement.renames },
        });
        let (stamp, new_rows) = (load.stamp, Step::new(export, old, new).new_rows());
        self.edited_loads.insert((instance.to_owned(), stamp));
        if let Some(loads) = self.loads.get_mut(instance) {
            loads[at].judgement.new_rows = Some(new_rows);
        }
        Ok(())
    }
}
