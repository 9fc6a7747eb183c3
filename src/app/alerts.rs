//! What is told, and when: news is queued with its load, and becomes one alert for each pass and feed.

use std::collections::BTreeSet;

use super::{Context, StoredFeed};
use crate::{
    model::{Report, Result, Severity, Stamp},
    readers::Readership,
    render::alert::Alert,
    track::{Change, Decision, News, Profiles},
};

impl StoredFeed<'_> {
    /// Queues what is severe enough to alert on. Warnings wait for the digest, where there is one.
    pub fn tell(&self, mut news: News) -> Result<()> {
        let Context { config, store, now, .. } = self.context;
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
        let (Context { config, store, now, .. }, feed) = (self.context, self.feed);
        if feed.is_trial {
            return Ok(());
        }
        let mut changes = if reminds { self.changes()? } else { Vec::new() };
        changes
            .retain(|change| change.severity == Severity::Stop && change.review == Decision::None && change.stands());
        let forgotten = || -> Result<Vec<Change>> {
            let mut forgotten = Vec::new();
            for change in &changes {
                let is_due = store.told_at(change.id)?.is_some_and(|told| now - told >= config.alerts.remind_after());
                forgotten.extend(is_due.then(|| change.clone()));
            }
            Ok(forgotten)
        };
        let has_something = store.has_news(&feed.name, false)? || !forgotten()?.is_empty();
        let readership = has_something.then(|| self.readership()).flatten();
        store.write(|| {
            let (news, mut forgotten) = (store.take_news(&feed.name, false)?, forgotten()?);
            let in_news: BTreeSet<i64> =
                news.iter().flat_map(|news| &news.findings).filter_map(|new| new.finding.change).collect();
            forgotten.retain(|change| !in_news.contains(&change.id));
            if news.is_empty() && forgotten.is_empty() {
                return Ok(());
            }
            self.post_alert(&news, &forgotten, false, readership.as_ref())
        })
    }

    /// Tells the lineage server what has been made of a load, or that it is late.
    pub fn post_result(&self, report: &Report) -> Result<()> {
        if self.context.config.openlineage.is_none() {
            return Ok(());
        }
        let stamp = report.date.as_deref().and_then(|date| date.parse::<Stamp>().ok());
        let load = stamp.and_then(|stamp| self.ledger.load(report.instance.as_deref().unwrap_or_default(), stamp));
        let profile = load.filter(|load| load.is_readable()).map(|load| self.profiles.get(load.id)).transpose()?;
        self.context.outbox().post_result(self.feed, report, profile.as_deref())
    }

    fn post_alert(
        &self,
        news: &[News],
        forgotten: &[Change],
        is_digest: bool,
        readership: Option<&Readership>,
    ) -> Result<()> {
        let mut alert = Alert::of(&self.feed.name, &self.feed.vendor.name, news, forgotten, is_digest);
        self.context.config.public_url.iter().for_each(|public_url| alert.link_to(public_url));
        let shown = alert.changes_shown();
        for change in self.changes()?.iter().filter(|change| shown.contains(&change.id)) {
            readership.iter().for_each(|readership| alert.set_hits(change.id, &self.hit_by(change, readership)));
            // An alert matters more than its figures.
            match self.assess(change) {
                Ok(assessed) => alert.set_impact(change.id, &assessed.impact, assessed.obstacle().is_none()),
                Err(error) => tracing::warn!("the impact of change {} is not known: {error}", change.id),
            }
        }
        self.context.outbox().post_alert(self.feed, &alert)
    }
}

/// Posts the results of a pass's loads for the lineage server. Those of one feed stand together.
pub(super) fn post_results(context: Context<'_>, reports: &[Report]) -> Result<()> {
    for reports in reports.chunk_by(|a, b| a.feed == b.feed).filter(|_| context.config.openlineage.is_some()) {
        let stored = StoredFeed::open(context, context.config.feed(reports[0].feed.as_deref().unwrap_or_default())?)?;
        context.store.write(|| reports.iter().try_for_each(|report| stored.post_result(report)))?;
    }
    Ok(())
}

/// Posts the warnings that have gathered, once the digest's schedule has come round since the first of them.
pub(super) fn post_digest(context: Context<'_>) -> Result<()> {
    let Context { config, store, now, .. } = context;
    let is_due = || {
        let due = |oldest| config.alerts.digest.as_ref().and_then(|digest| digest.next_after(oldest, config.timezone));
        Ok(store.oldest_digest_news()?.is_some_and(|oldest| due(oldest).is_none_or(|due| due <= now)))
    };
    if !is_due()? {
        return Ok(());
    }
    let mut readerships = Vec::new();
    for feed in &config.feeds {
        let is_wanted = !feed.readers.is_empty() && store.has_news(&feed.name, true)?;
        readerships.push(if is_wanted { StoredFeed::open(context, feed)?.readership() } else { None });
    }
    store.write(|| {
        // Another process may have posted it meanwhile.
        if !is_due()? {
            return Ok(());
        }
        for (feed, readership) in config.feeds.iter().zip(&readerships) {
            let news: Vec<News> = store.take_news(&feed.name, true)?;
            if !news.is_empty() {
                StoredFeed::open(context, feed)?.post_alert(&news, &[], true, readership.as_ref())?;
            }
        }
        Ok(())
    })
}
