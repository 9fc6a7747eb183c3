//! What stands behind one line of the scorecard.

use super::{StoredFeed, stored_feed::judging};
use crate::{
    model::{Finding, Impact, Kind, Result},
    render::{
        changes::notice_line,
        evidence::{Evidence, FileProof, Witness, contrast, contrast_of_pairs},
    },
    repair::{Damage, Survey, impact_of, rescaled_pairs},
    track::{Change, Load, Profiles},
};

/// What a change did to the cells, and how much that comes to.
pub struct Assessed {
    pub damages: Vec<Damage>,
    pub impact: Impact,
}

impl Assessed {
    /// Why it cannot be undone; none if it can.
    pub fn obstacle(&self) -> Option<&str> {
        self.damages.iter().find_map(Damage::obstacle)
    }

    fn describe(&self, change: Change) -> Change {
        Change { rows: self.impact.rows, impact: Some(self.impact.clone()), ..change }
    }
}

impl StoredFeed<'_> {
    fn witness(&self, load: &Load) -> Result<Witness> {
        let files = self.context.store.files_of(load.id)?.into_iter();
        Ok(Witness {
            instance: Some(load.instance.clone()).filter(|instance| !instance.is_empty()),
            date: load.stamp,
            rows: load.rows,
            shape_hash: load.shape_hash.clone(),
            arrived_at: load.arrived_at,
            files: files.map(|file| FileProof { name: file.name, bytes: file.bytes, sha256: file.sha256 }).collect(),
        })
    }

    pub fn assess(&self, change: &Change) -> Result<Assessed> {
        let context = judging(self.feed, &self.profiles);
        let survey = Survey { ledger: &self.ledger, context: &context };
        let damages = survey.damage_of(change)?;
        Ok(Assessed { impact: impact_of(&survey, change, &damages)?, damages })
    }

    pub fn with_impact(&self, change: Change) -> Result<Change> {
        Ok(self.remembered_assessment(&change)?.describe(change))
    }

    pub fn evidence(&self, change: &Change) -> Result<Evidence> {
        let (first, assessed) = (&change.episodes[0], self.remembered_assessment(change)?);
        let good = self.ledger.last_good_load(first, &self.profiles)?.filter(|_| change.kind != Kind::Reported);
        let bad = self.ledger.load(&first.instance, first.first).filter(|_| first.loads > 0);
        let profile = |load: Option<&Load>| {
            load.filter(|load| load.is_readable()).map(|load| self.profiles.get(load.id)).transpose()
        };
        let findings: Vec<Finding> = change.findings().into_iter().map(|finding| finding.describe()).collect();
        let same_rows = change.kind == Kind::ScaleChanged;
        let before_and_after = match same_rows {
            true => profile(bad)?.map(|load| {
                let key = (first.instance.clone(), first.first);
                let is_its = |damage: &&Damage| {
                    let mut names = damage.columns.iter().flat_map(|names| &names.0);
                    damage.loads.contains(&key) && names.any(|name| Some(name) == findings[0].column.as_ref())
                };
                let pairs = assessed.damages.iter().filter(is_its).flat_map(|damage| rescaled_pairs(damage, &load));
                contrast_of_pairs(pairs.collect())
            }),
            false => profile(good)?.zip(profile(bad)?).map(|(before, after)| contrast(&findings, &before, &after)),
        };
        Ok(Evidence {
            findings,
            last_good: good.map(|load| self.witness(load)).transpose()?,
            first_bad: bad.map(|load| self.witness(load)).transpose()?,
            before_and_after: before_and_after.unwrap_or_default(),
            same_rows,
            notice_on_record: notice_line(change),
            reviews: change.reviews.clone(),
            edits: change.entries.clone(),
            cannot_be_undone: assessed.obstacle().map(str::to_owned),
            hits: None,
            // A scorecard's change may have taken in another feed's.
            change: if change.impact.is_some() { change.clone() } else { assessed.describe(change.clone()) },
        })
    }
}
