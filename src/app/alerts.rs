//! From news to messages: one for each pass and feed, to each of its destinations.

use lettre::message::Mailbox;
use sha2::{Digest, Sha256};

use super::{Context, Desk};
use crate::{
    config::Feed,
    model::{Result, Severity},
    notify::{self, WEBHOOK},
    profile::hex,
    render::{
        Mail,
        alert::{self, Alert},
    },
    store::Letter,
    track::{Decision, News},
};

/// Unique to this store and this message, and the same however often the message is sent.
pub fn message_id(context: Context<'_>, label: &str) -> Result<String> {
    let Context { config, store, now } = context;
    let store_id = hex(&Sha256::digest(store.secret()?)[..4]);
    Ok(format!(
        "{}-{:05}-{label}-{store_id}@{}",
        config.day_of(now),
        store.next_letter()?,
        config.email.from.email.domain()
    ))
}

pub fn mail_letters(context: Context<'_>, to: &[Mailbox], mail: &Mail, id: &str) -> Result<Vec<Letter>> {
    notify::compose(&context.config.email.from, to, mail, id, context.now)
}

fn letters(context: Context<'_>, to: &[Mailbox], alert: &Alert) -> Result<Vec<Letter>> {
    let id = message_id(context, "alert")?;
    let mut letters = mail_letters(context, to, &alert.mail(), &id)?;
    letters.extend(context.config.alerts.webhooks.iter().map(|webhook| {
        let payload = match notify::format_of(webhook) {
            crate::config::WebhookFormat::Slack => alert::slack(alert),
            crate::config::WebhookFormat::Teams => alert::teams(alert),
            crate::config::WebhookFormat::Json => alert::plain(alert, &id),
        };
        let destination = format!("{WEBHOOK}{}", webhook.env.0);
        Letter {
            message_id: id.clone(),
            destination,
            feed: None,
            subject: alert.subject.clone(),
            content: payload.to_string().into_bytes(),
        }
    }));
    Ok(letters)
}

/// Puts an alert about a feed into the outbox.
pub fn post_alert(context: Context<'_>, feed: &Feed, alert: &Alert) -> Result<()> {
    context.store.write(|| {
        for change in alert.items.iter().filter_map(|item| item.change) {
            context.store.note_told(change, context.now)?;
        }
        let about_feed = |letter: Letter| Letter { feed: Some(feed.name.clone()), ..letter };
        letters(context, &feed.to, alert)?
            .into_iter()
            .try_for_each(|letter| context.store.post(&about_feed(letter), context.now))
    })
}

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
                && store.told_at(change.id)?.is_some_and(|told| now - told >= config.alerts.remind_after)
            {
                forgotten.push(change);
            }
        }
        if news.is_empty() && forgotten.is_empty() {
            return Ok(());
        }
        post_alert(context, feed, &Alert::of(&feed.name, &feed.vendor.name, &news, &forgotten, false))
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
                post_alert(context, feed, &Alert::of(&feed.name, &feed.vendor.name, &news, &[], true))?;
            }
        }
        Ok(())
    })
}

/// Sends a test message to every destination, past the outbox. Gives each one's error, if any.
pub fn send_test(context: Context<'_>) -> Result<Vec<(String, Option<String>)>> {
    let config = context.config;
    let mut to: Vec<Mailbox> = config
        .email
        .to
        .iter()
        .chain(&config.scorecard_to)
        .chain(config.feeds.iter().flat_map(|feed| &feed.to))
        .cloned()
        .collect();
    to.sort_by_key(|mailbox| mailbox.email.to_string());
    to.dedup_by(|a, b| a.email == b.email);
    let letters: Vec<Letter> = letters(context, &to, &Alert::test())?;
    let letters: Vec<Letter> = letters
        .into_iter()
        .map(|letter| Letter { message_id: letter.message_id.replace("-alert-", "-test-"), ..letter })
        .collect();
    let messages = letters.chunk_by(|a, b| !a.destination.starts_with(WEBHOOK) && !b.destination.starts_with(WEBHOOK));
    let outcomes = messages.flat_map(|message| notify::send(config, &message.iter().collect::<Vec<_>>()));
    Ok(letters
        .iter()
        .zip(outcomes)
        .map(|(letter, outcome)| (letter.destination.clone(), outcome.err().map(|failure| failure.cause)))
        .collect())
}
