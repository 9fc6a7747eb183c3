//! What is never told: the past that `adopt` took in, and all that is found while a feed is on trial.

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

use super::{Context, StoredFeed};
use crate::{
    config::Feed,
    model::{Result, Stamp},
    track::{NewFinding, News},
};

/// The loads that were on record when a feed was adopted.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Past {
    newest_id: i64,
    through: Stamp,
}

fn past_setting(feed: &str) -> String {
    format!("adopted loads of {feed}")
}

fn watched_setting(feed: &str) -> String {
    format!("first day watched of {feed}")
}

impl Context<'_> {
    /// Whether a quarter that ends on this day is the feed's to be mailed for.
    pub(super) fn is_mailed_for(self, feed: &Feed, end: NaiveDate) -> Result<bool> {
        let watched_from: Option<NaiveDate> = self.store.setting(&watched_setting(&feed.name))?;
        Ok(!feed.is_trial && watched_from.is_none_or(|from| from <= end))
    }
}

impl StoredFeed<'_> {
    fn watch_from_today(&self) -> Result<()> {
        let Context { config, store, now, .. } = self.context;
        store.set(&watched_setting(self.name), &config.day_of(now))
    }

    /// Makes all loads so far the past.
    pub(super) fn note_past(&mut self) -> Result<()> {
        self.write(|stored| {
            let loads = || stored.ledger.loads.values().flatten();
            let Some((newest_id, through)) =
                loads().map(|load| load.id).max().zip(loads().map(|load| load.stamp).max())
            else {
                return Ok(());
            };
            stored.context.store.set(&past_setting(stored.name), &Past { newest_id, through })?;
            stored.watch_from_today()
        })
    }

    pub(super) fn was_adopted(&self, load: i64) -> Result<bool> {
        Ok(self.context.store.setting::<Past>(&past_setting(self.name))?.is_some_and(|past| load <= past.newest_id))
    }

    /// Takes out of the news what nobody is to hear. A file that corrects one of the past is news.
    pub(super) fn hush(&self, news: &mut News) -> Result<()> {
        let store = self.context.store;
        if self.feed.is_trial || self.is_adopting {
            *news = News::default();
        }
        news.findings.retain(|new| new.finding.excuse.is_none());
        news.withdrawn.retain(|finding| finding.excuse.is_none());
        let Some(past) = store.setting::<Past>(&past_setting(self.name))? else { return Ok(()) };
        news.findings
            .retain(|new| self.ledger.load(&new.instance, new.stamp).is_none_or(|load| load.id > past.newest_id));
        for finding in std::mem::take(&mut news.withdrawn) {
            let was_told = || finding.change.map_or(Ok(false), |change| store.told_at(change).map(|at| at.is_some()));
            if finding.opened > past.through || was_told()? {
                news.withdrawn.push(finding);
            }
        }
        Ok(())
    }

    /// At the end of a trial, what still goes on is told once, since it can now hold the pipeline.
    pub(super) fn follow_trial(&mut self) -> Result<()> {
        let (store, setting) = (self.context.store, format!("trial of {}", self.name));
        if store.setting(&setting)?.unwrap_or(false) == self.feed.is_trial {
            return Ok(());
        }
        self.write(|stored| {
            store.set(&setting, &stored.feed.is_trial)?;
            if stored.feed.is_trial {
                return Ok(());
            }
            let mut findings = Vec::new();
            for change in stored.changes()?.iter().filter(|change| change.ongoing && change.awaits_review()) {
                if store.told_at(change.id)?.is_none() {
                    findings.extend(change.episodes.iter().filter(|episode| episode.open).map(NewFinding::of));
                }
            }
            stored.watch_from_today()?;
            stored.tell(News { findings, ..News::default() })
        })
    }
}
