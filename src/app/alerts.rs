//! From news to messages: one for each pass and feed, to each of its destinations.

use super::{Context, Desk};
use crate::{
    model::{Result, Severity},
    render::alert::Alert,
    track::{Decision, News},
};

/// Turns a feed's news into one message. With `reminds`, it also names the stops that nobody has reviewed.
pub fn post_alerts(desk: &Desk<'_>, reminds: bool) -> Result<()> {
    let (context @ Context { config, store, now }, feed) = (desk.context, desk.feed);
    store.write(|| {
        let (news, mut forgotten) = (store.take_news(&feed.name, false)?, Vec::new());
        let is_in_news =
            |id: i64| news.iter().flat_map(|news| &news.findings).any(|(_, _, finding)| finding.change == Some(id));
        for change in if reminds { desk.changes()? } else { Vec::new() } {
            let is_unreviewed =
                change.severity == Severity::Stop && change.review == Decision::None && !change.withdrawn;
            if is_unreviewed
                && !is_in_news(change.id)
                && store.told_at(change.id)?.is_some_and(|told| now - told >= config.alerts.remind_after())
            {
                forgotten.push(change);
            }
        }
        if news.is_empty() && forgotten.is_empty() {
            return Ok(());
        }
        context.outbox().post_alert(feed, &Alert::of(&feed.name, &feed.vendor.name, &news, &forgotten, false))
    })
}

/// Sends the warnings that have gathered, once the digest's schedule has come round since the first of them.
pub fn post_digest(context: Context<'_>) -> Result<()> {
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
                context.outbox().post_alert(feed, &Alert::of(&feed.name, &feed.vendor.name, &news, &[], true))?;
            }
        }
        Ok(())
    })
}
