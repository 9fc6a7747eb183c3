//! What stands behind one line of the scorecard.

use super::StoredFeed;
use crate::{
    model::{Finding, Result},
    render::evidence::{Evidence, FileProof, Witness, contrast},
    track::{Change, Load, Profiles},
};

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

    pub fn evidence(&self, change: &Change) -> Result<Evidence> {
        let first = &change.episodes[0];
        let is_sound = |load: &&Load| load.stamp < first.first && load.is_readable() && !load.has_delivery_fault();
        let good = self.ledger.loads_of(&first.instance).iter().rfind(is_sound);
        let bad = self.ledger.load(&first.instance, first.first).filter(|_| !first.is_lateness());
        let profile = |load: Option<&Load>| {
            load.filter(|load| load.is_readable()).map(|load| self.profiles.get(load.id)).transpose()
        };
        let findings: Vec<Finding> = change.findings().into_iter().map(|finding| finding.describe()).collect();
        let before_and_after =
            profile(good)?.zip(profile(bad)?).map(|(before, after)| contrast(&findings, &before, &after));
        Ok(Evidence {
            findings,
            last_good: good.map(|load| self.witness(load)).transpose()?,
            first_bad: bad.map(|load| self.witness(load)).transpose()?,
            before_and_after: before_and_after.unwrap_or_default(),
            notice_on_record: crate::render::scorecard::notice_line(change, self.feed.vendor.notice_days),
            reviews: change.reviews.clone(),
            change: change.clone(),
        })
    }
}
