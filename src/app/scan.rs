//! The timeline of a folder of old exports. With nobody to approve or review, the first load is the
//! baseline and every change is accepted as it comes, so that each shows once, and so does its undoing.

use std::{cell::RefCell, collections::BTreeMap, sync::Arc};

use chrono::Utc;

use super::{Progress, privacy::PersonalColumns};
use crate::{
    detect,
    model::{Class, Error, FeedRules, Kind, Report, Result, Stamp, Verdict},
    profile::{Key, Options, Profile},
    read::{Job, ReadSettings},
    source::{self, Candidate},
    track::{Baseline, Decision, FeedLedger, JudgingContext, Lending, Load, NewFinding, OnArrival, Profiles, Review},
};

/// Roles and witnesses are learned afresh when the timeline reaches these lengths.
const RELEARNED_AT: [usize; 6] = [2, 3, 7, 14, 28, 56];
/// Bounds the memory of a long timeline, and still holds the longest baseline that is learned.
const PROFILES_KEPT: usize = 60;

#[derive(Default)]
struct RecentProfiles(RefCell<BTreeMap<i64, Arc<Profile>>>);

impl Profiles for RecentProfiles {
    fn get(&self, load: i64) -> Result<Arc<Profile>> {
        let profiles = self.0.borrow();
        // A load that has been dropped is stood in for by the nearest that has not.
        let nearest = profiles.range(load..).next().map(|(_, profile)| Arc::clone(profile));
        nearest.ok_or_else(|| Error::invalid("the timeline lost a load"))
    }
}

pub fn scan(loads: &[Candidate], settings: &ReadSettings, progress: &dyn Progress) -> Result<Vec<Report>> {
    progress.expect("scan", loads.len());
    let mut by_instance: BTreeMap<&str, Vec<&Candidate>> = BTreeMap::new();
    loads.iter().for_each(|load| by_instance.entry(&load.instance).or_default().push(load));
    let mut reports = Vec::new();
    for loads in by_instance.into_values() {
        reports.extend(timeline(&loads, settings, progress)?);
    }
    reports.sort_by(|a, b| a.date.cmp(&b.date));
    Ok(reports)
}

fn timeline(loads: &[&Candidate], settings: &ReadSettings, progress: &dyn Progress) -> Result<Vec<Report>> {
    let (rules, lending, recent) = (FeedRules::default(), Lending::default(), RecentProfiles::default());
    let judging = JudgingContext::new(&rules, &lending, &recent);
    let (mut ledger, mut reports, mut personal) =
        (FeedLedger { next_change: 1, ..FeedLedger::default() }, Vec::new(), PersonalColumns::default());
    // The loads since the last change of shape or meaning, which a new baseline can be made of.
    let mut alike: Vec<(i64, Stamp, Arc<Profile>)> = Vec::new();
    for (id, candidate) in (1..).zip(loads) {
        let (instance, stamp) = (&candidate.instance, candidate.stamp);
        let hints = personal.earlier.last().map(|load| load.spellings()).unwrap_or_default();
        let job = Job {
            settings: settings.clone(),
            options: Options { key: Key::Guess, hints, ..Options::default() },
            ..Job::default()
        };
        let mut load = Load { id, instance: instance.clone(), stamp, ..Load::default() };
        let profile = match source::open_files(&candidate.parts)?.profile(job) {
            Ok(mut profile) => {
                personal.apply(&mut profile, &BTreeMap::new());
                profile.drop_sketches();
                (load.rows, load.shape_hash, load.fingerprint) =
                    (profile.rows, Some(profile.shape_hash()), profile.fingerprint());
                load.on_arrival = OnArrival { skipped: detect::guesses(&profile), ..OnArrival::default() };
                Some(Arc::new(profile))
            }
            Err(Error::Unreadable { file, cause }) => {
                load.on_arrival.signals.push(detect::arrival::unreadable(file, cause));
                None
            }
            Err(error) => return Err(error),
        };
        recent.0.borrow_mut().extend(profile.clone().map(|profile| (id, profile)));
        let news = ledger.record(load, &judging)?;
        let mut report = ledger.report("", &ledger.loads_of(instance)[id as usize - 1]);
        report.findings.iter_mut().for_each(|finding| finding.change = None);
        reports.push(Report { feed: None, verdict: Verdict::of(&report.findings, true), ..report });

        let is_fault = |new: &NewFinding| {
            matches!(
                new.finding.kind(),
                Kind::Resent | Kind::Stale | Kind::RowCap | Kind::Duplicates | Kind::Unreadable
            )
        };
        for NewFinding { finding, .. } in news.findings.iter().filter(|new| !is_fault(new)) {
            let decision = if matches!(finding.class(), Class::Delivery | Class::Observation) {
                Decision::Dismissed
            } else {
                Decision::Accepted
            };
            let through = BTreeMap::from([(instance.clone(), stamp)]);
            let change = finding.change.unwrap_or_default();
            ledger.review(
                Review { change, decision, by: String::new(), at: Utc::now(), note: None, waive_until: None, through },
                &judging,
            )?;
            if decision == Decision::Accepted && finding.kind() != Kind::DialectChanged {
                alike.clear();
            }
        }
        if let Some(profile) = profile.filter(|profile| profile.rows > 0 && !news.findings.iter().any(is_fault)) {
            personal.earlier = vec![Arc::clone(&profile)];
            alike.push((id, stamp, profile));
            alike.drain(..alike.len().saturating_sub(PROFILES_KEPT));
            let known = ledger.baselines.last().map_or(0, |baseline| baseline.loads.len());
            if known == 0 || (RELEARNED_AT.contains(&alike.len()) && alike.len() > known) {
                ledger.baselines.push(Baseline::of(id, instance, &alike, &rules));
            }
        }
        let approved = ledger.baselines.last().map_or(&[][..], |baseline| &baseline.loads);
        recent
            .0
            .borrow_mut()
            .retain(|&kept, _| kept + PROFILES_KEPT as i64 > id || approved.iter().any(|load| load.0 == kept));
        progress.advance();
    }
    Ok(reports)
}
