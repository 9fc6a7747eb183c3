//! What is told, and when: news is queued with its load, and becomes one alert for each pass and feed.

use std::collections::BTreeSet;

use super::{Context, StoredFeed};
use crate::{
    model::{Result, Severity},
    render::alert::Alert,
    track::{Change, Decision, News},
};

impl StoredFeed<'_> {
    /// Queues what is severe enough to alert on. Warnings wait for the digest, where there is one.
    pub fn tell(&self, mut news: News) -> Result<()> {
        let Context { config, store, now } = self.context;
        self.hush(&mut news)?;
        news.findings.retain(|new| new.finding.severity() >= config.alerts.min_severity());
        news.withdrawn.retain(|finding| finding.severity() >= config.alerts.min_severity());
        if news.findings.is_empty() && news.withdrawn.is_empty() {
            return Ok(());
        }
        let is_urgent = news.findings.iter().any(|new| new.finding.severity() == Severity::Stop);
        store.add_news(self.name, &news, config.alerts.digest.is_some() && !is_urgent, now)
    }

    /// Turns a feed's news into one message. With `reminds`, it also names the stops that nobody has reviewed.
    pub fn post_news(&self, reminds: bool) -> Result<()> {
        let (Context { config, store, now }, feed) = (self.context, self.feed);
        if feed.is_trial {
            return Ok(());
        }
        let changes = if reminds { self.changes()? } else { Vec::new() };
        store.write(|| {
            let (news, mut forgotten) = (store.take_news(&feed.name, false)?, Vec::new());
            let in_news: BTreeSet<i64> =
                news.iter().flat_map(|news| &news.findings).filter_map(|new| new.finding.change).collect();
            for change in changes {
                let is_unreviewed =
                    change.severity == Severity::Stop && change.review == Decision::None && change.stands();
                if is_unreviewed
                    && !in_news.contains(&change.id)
                    && store.told_at(change.id)?.is_some_and(|told| now - told >= config.alerts.remind_after())
                {
                    forgotten.push(change);
                }
            }
            if news.is_empty() && forgotten.is_empty() {
                return Ok(());
            }
            self.post_alert(&news, &forgotten, false)
        })
    }

    fn post_alert(&self, news: &[News], forgotten: &[Change], is_digest: bool) -> Result<()> {
        let mut alert = Alert::of(&self.feed.name, &self.feed.vendor.name, news, forgotten, is_digest);
        let shown = alert.changes_shown();
        for change in self.changes()?.iter().filter(|change| shown.contains(&change.id)) {
            // An alert matters more than its figures.
            match self.assess(change) {
                Ok(assessed) => alert.set_impact(change.id, &assessed.impact, assessed.obstacle().is_none()),
                Err(error) => tracing::warn!("the impact of change {} is not known: {error}", change.id),
            }
        }
        self.context.outbox().post_alert(self.feed, &alert)
    }
}

/// Posts the warnings that have gathered, once the digest's schedule has come round since the first of them.
pub(super) fn post_digest(context: Context<'_>) -> Result<()> {
    let Context { config, store, now } = context;
    store.write(|| {
        let Some(oldest) = store.oldest_digest_news()? else { return Ok(()) };
        if config
            .alerts
            .digest
            .as_ref()
            .and_then(|digest| digest.next_after(oldest, config.timezone))
            .is_some_and(|due| due > now)
        {
            return Ok(());
        }
        for feed in &config.feeds {
            let news: Vec<News> = store.take_news(&feed.name, true)?;
            if !news.is_empty() {
                StoredFeed::open(context, feed)?.post_alert(&news, &[], true)?;
            }
        }
        Ok(())
    })
}
