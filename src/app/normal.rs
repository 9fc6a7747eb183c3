//! What is normal today: the approved baseline, amended by the changes that have been accepted since.

use std::sync::Arc;

use super::StoredFeed;
use crate::{
    model::{Class, Result, Stamp},
    profile::Profile,
    reference::Learned,
    sketch::stats::latest,
    track::{Decision, Load, Profiles},
};

/// Their profiles are all in memory at once, so only the latest of a long baseline are taken.
const MOST_APPROVED_LOADS: usize = 120;
/// Four weeks of loads are enough to show what an accepted change has made normal.
const MOST_CHANGED_LOADS: usize = 28;

/// What is normal today, and the loads that show it.
pub struct Normal {
    pub learned: Learned,
    pub profiles: Vec<Arc<Profile>>,
}

impl StoredFeed<'_> {
    /// None before an approval.
    pub fn normal(&self, instance: &str) -> Result<Option<Normal>> {
        let Some(baseline) = self.ledger.own_or_lent_baseline(instance, &self.feed.lending) else { return Ok(None) };
        let reviewed = self
            .ledger
            .live_episodes()
            .filter(|episode| episode.instance == instance && episode.first > baseline.through);
        let reviewed: Vec<_> =
            reviewed.filter_map(|episode| Some((episode, self.ledger.settlement(episode)?))).collect();
        let accepted = || {
            reviewed.iter().filter(|(e, (decision, _))| {
                *decision == Decision::Accepted && matches!(e.opening.class(), Class::Shape | Class::Meaning)
            })
        };
        let mut loads: Vec<(i64, Stamp)> = latest(&baseline.loads, MOST_APPROVED_LOADS).to_vec();
        if let Some((episode, _)) = accepted().max_by_key(|(episode, _)| episode.first) {
            let shows_it = |load: &&Load| (episode.first..=episode.last).contains(&load.stamp) && load.is_readable();
            loads = self
                .ledger
                .loads_of(instance)
                .iter()
                .filter(shows_it)
                .map(|load| (load.id, load.stamp))
                .take(MOST_CHANGED_LOADS)
                .collect();
        }
        let profiles: Vec<Arc<Profile>> = loads.iter().map(|load| self.profiles.get(load.0)).collect::<Result<_>>()?;
        let mut learned = baseline.learned.clone();
        if accepted().next().is_some() {
            let dated: Vec<(Stamp, &Profile)> =
                loads.iter().zip(&profiles).map(|(load, profile)| (load.1, profile.as_ref())).collect();
            learned.columns = Learned::from_loads(&dated, &self.feed.rules).columns;
        }
        // A few loads do not show a whole code list, so the approved one is carried over and amended.
        let renames = loads
            .last()
            .and_then(|load| self.ledger.load(instance, load.1))
            .map(|load| load.judgement.renames.clone())
            .unwrap_or_default();
        learned.key = learned.key.iter().map(|original_name| renames.current_of(original_name).to_owned()).collect();
        for column in &mut learned.columns {
            let original_name = renames.original_of(&column.name).to_owned();
            let Some(approved) =
                baseline.learned.column(&original_name).filter(|approved| approved.column_type == column.column_type)
            else {
                continue;
            };
            (column.role, column.nullable) = (approved.role, column.nullable || approved.nullable);
            let (Some(mut codes), true) = (approved.codes.clone(), column.withheld.is_none()) else {
                column.codes = None;
                continue;
            };
            for (episode, (decision, _)) in
                reviewed.iter().filter(|(episode, _)| episode.opening.original_names.first() == Some(&original_name))
            {
                let claim = episode.opening.claim();
                if claim.kind().is_about_codes() {
                    codes.retain(|code| *decision != Decision::Accepted || claim.was().as_deref() != Some(code));
                    codes.extend(claim.became().map(String::from));
                }
            }
            column.codes = Some(codes.into_iter().chain(column.codes.take().into_iter().flatten()).collect());
        }
        Ok(Some(Normal { learned, profiles }))
    }
}
