//! Publishing the versions of a feed's contract, and listing them.

use std::path::Path;

use chrono::{DateTime, NaiveDate, Utc};
use serde::Serialize;

use super::{App, Context, load_config, update::Post};
use crate::{
    config::{Feed, file_and_table, read_text},
    contract::{
        Contract, Publication,
        diff::{Grade, compare, numbers},
        evolution::{Compatibility, Evolution},
    },
    model::{Error, Result, suggestion},
    track::Notice,
};

pub struct NewVersion<'a> {
    pub feed: &'a str,
    /// A file, perhaps with `#table` after it.
    pub file: &'a str,
    pub effective: NaiveDate,
    /// When the vendor sent it. With it, a notice is recorded.
    pub received: Option<NaiveDate>,
    pub by: &'a str,
    /// Without it, the version is not published.
    pub required: Option<Compatibility>,
}

#[derive(Serialize)]
pub struct PublishedVersion {
    pub feed: String,
    pub version: String,
    pub effective: NaiveDate,
    /// False only where it lacks the compatibility that was required.
    pub published: bool,
    pub notice: Option<Notice>,
    /// None for a feed's first version.
    #[serde(flatten)]
    pub evolution: Option<Evolution>,
}

#[derive(Serialize)]
pub struct LoggedVersion {
    pub version: String,
    pub effective: NaiveDate,
    /// The day on which the next one takes over.
    pub replaced_on: Option<NaiveDate>,
    pub in_force: bool,
    /// Against the one before it.
    pub grade: Option<Grade>,
    pub received: Option<NaiveDate>,
    pub notice: Option<i64>,
    pub by: String,
    pub published_at: DateTime<Utc>,
}

#[derive(Serialize)]
pub struct ContractLog {
    pub feed: String,
    /// The version that the feed's `contract` key names, which holds until the first of the others does.
    pub configured: Option<String>,
    pub versions: Vec<LoggedVersion>,
}

/// A new version's document, and the feed's table in it.
pub(super) fn read_version(feed: &Feed, file: &str) -> Result<(String, Contract)> {
    let (path, asked) = if Path::new(file).exists() { (file, None) } else { file_and_table(file) };
    let text = read_text(Path::new(path))?;
    let known = feed.contracts.all().last().map(|contract| contract.table().name.as_str());
    let read = || Contract::parse(&text)?.for_feed(known.unwrap_or(&feed.name), asked);
    let contract = read().map_err(|cause| Error::invalid(format!("{path}: {cause}")))?;
    Ok((text, contract))
}

/// The versions that come before a new one. It fails if that would alter one that is published.
fn earlier_versions<'a>(
    feed: &'a Feed,
    new: &Contract,
    effective: NaiveDate,
) -> std::result::Result<Vec<&'a Contract>, String> {
    let is_same = |old: &Contract| {
        compare(old, new).is_ok_and(|comparison| comparison.differences.is_empty())
            && old.table().rules == new.table().rules
    };
    let (number, published) = (numbers(&new.version)?, &feed.contracts.published);
    if published.iter().any(|(_, old)| old.version == new.version && !is_same(old)) {
        return Err(format!("version {} is published with other terms; give this one a new number", new.version));
    }
    let mut earlier: Vec<&Contract> = published
        .iter()
        .filter(|(from, old)| *from <= effective && old.version != new.version)
        .map(|(_, old)| old)
        .collect();
    let is_earlier = |old: &&Contract| {
        let is_published = published.iter().any(|(_, known)| known.version == old.version);
        !is_published
            && numbers(&old.version)
                .is_ok_and(|old_number| old_number < number || (old_number == number && !is_same(old)))
    };
    earlier.extend(feed.contracts.configured.iter().filter(is_earlier));
    Ok(earlier)
}

fn record(
    context: Context<'_>,
    request: &NewVersion<'_>,
    mut new: Publication,
    columns: Vec<String>,
) -> Result<Option<Notice>> {
    let (store, feed) = (context.store, request.feed);
    store.write(|| {
        let known = store.publications(feed)?.into_iter().rfind(|known| known.version == new.version);
        let is_repeat = |known: &Publication| {
            (&known.text, known.effective) == (&new.text, new.effective)
                && new.received.is_none_or(|day| known.received == Some(day))
        };
        let its_notice = known.as_ref().and_then(|known| known.notice);
        let earlier = store.notices(Some(feed))?.into_iter().find(|notice| Some(notice.id) == its_notice);
        if known.as_ref().is_some_and(is_repeat) {
            return Ok(earlier);
        }
        // A notice with the old date would go on declaring changes.
        if let Some(earlier) = earlier.filter(|notice| notice.withdrawn_by.is_none()) {
            new.received = new.received.or(Some(earlier.received));
            store.update_notice(&Notice { withdrawn_by: Some(request.by.to_owned()), ..earlier })?;
        }
        let notice = new.received.map(|received| Notice {
            id: 0,
            feed: feed.to_owned(),
            columns,
            change: None,
            kind: None,
            received,
            effective: request.effective,
            by: request.by.to_owned(),
            reference: Some(format!("contract version {}", new.version)),
            withdrawn_by: None,
        });
        let notice = notice.map(|notice| store.add_notice(notice, context.now)).transpose()?;
        new.notice = notice.as_ref().map(|notice| notice.id);
        store.add_publication(feed, &new).map(|()| notice)
    })
}

pub fn publish(app: &App, request: &NewVersion<'_>) -> Result<PublishedVersion> {
    let (feed, effective) = (app.config.feed(request.feed)?, request.effective);
    feed.require_sound_contract()?;
    let (text, new) = read_version(feed, request.file)?;
    let graded = earlier_versions(feed, &new, effective).and_then(|earlier| Evolution::of(&earlier, &new));
    let evolution = graded.map_err(|cause| Error::invalid(format!("{}: {cause}", request.file)))?;
    let published = evolution.as_ref().zip(request.required).is_none_or(|(evolution, required)| evolution.is(required));
    let mut notice = None;
    if published {
        let publication = Publication {
            version: new.version.clone(),
            text,
            table: new.table().name.clone(),
            effective,
            received: request.received,
            notice: None,
            by: request.by.to_owned(),
            at: app.now,
        };
        let columns = evolution.as_ref().map(|evolution| evolution.overall.columns()).unwrap_or_default();
        notice = app.making_store(|context| record(context, request, publication, columns))?;
        // An update holds the loads from its date on to it, under a configuration that knows of it.
        let app = App::new(load_config(&app.config.path, |_| Ok(app.now))?, app.now);
        app.with_store(|context| context.update_and_send(app.config.feed(request.feed)?, Post::News, |_| Ok(())))?
            .warn_if_unsent();
    }
    Ok(PublishedVersion { feed: feed.name.clone(), version: new.version, effective, published, notice, evolution })
}

pub(super) fn log(context: Context<'_>, feed: &str) -> Result<ContractLog> {
    let feed = context.config.feed(feed)?;
    let (publications, contracts) = (context.store.publications(&feed.name)?, &feed.contracts);
    let logged = |(at, (effective, contract)): (usize, &(NaiveDate, Contract))| {
        let same = || publications.iter().rev().filter(|publication| publication.version == contract.version);
        let (latest, announced) = (same().next()?, same().find(|publication| publication.received.is_some()));
        let before = at.checked_sub(1).map(|before| &contracts.published[before].1);
        let before = before.or(contracts.configured.as_ref().filter(|old| old.version != contract.version));
        Some(LoggedVersion {
            version: contract.version.clone(),
            effective: *effective,
            replaced_on: contracts.published.get(at + 1).map(|next| next.0),
            in_force: feed.contract().is_some_and(|in_force| std::ptr::eq(in_force, contract)),
            grade: before.and_then(|old| compare(old, contract).ok()).map(|comparison| comparison.required_bump),
            received: announced.and_then(|publication| publication.received),
            notice: announced.and_then(|publication| publication.notice),
            by: latest.by.clone(),
            published_at: latest.at,
        })
    };
    Ok(ContractLog {
        feed: feed.name.clone(),
        configured: contracts.configured.as_ref().map(|contract| contract.version.clone()),
        versions: contracts.published.iter().enumerate().filter_map(logged).collect(),
    })
}

/// A published version's document.
pub(super) fn document(context: Context<'_>, feed: &str, version: &str) -> Result<String> {
    let publications = context.store.publications(&context.config.feed(feed)?.name)?;
    let hint = match &context.config.feed(feed)?.contracts.configured {
        Some(configured) if configured.version == version => {
            "; that one is in the file of its `contract` key".to_owned()
        }
        _ => suggestion(version, publications.iter().map(|known| known.version.as_str())),
    };
    let known = publications.into_iter().rfind(|known| known.version == version);
    known
        .map(|known| known.text)
        .ok_or_else(|| Error::invalid(format!("feed {feed} has no published version {version:?}{hint}")))
}
