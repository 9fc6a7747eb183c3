//! Listing a feed's loads with their files, and striking one out.

use std::collections::BTreeSet;

use chrono::{DateTime, Utc};
use serde::Serialize;

use super::{Context, StoredFeed, Unjudged, stored_feed::judging, update::Post};
use crate::{
    model::{Error, Result, Stamp, Verdict, wording::list},
    source::{Candidate, Search, SharedListings},
    store::FileRecord,
    track::{Baseline, Load, News, Profiles},
};

/// An error names this many of the loads that could be meant.
const CHOICES_NAMED: usize = 5;

#[derive(Serialize)]
pub struct Loads {
    pub feed: String,
    /// In date order.
    pub loads: Vec<ListedLoad>,
    pub unjudged: Vec<Unjudged>,
    pub forgotten: Vec<ForgottenLoad>,
}

#[derive(Serialize)]
pub struct ListedLoad {
    pub instance: Option<String>,
    pub date: Stamp,
    pub rows: u64,
    pub verdict: Verdict,
    pub arrived_at: DateTime<Utc>,
    pub recorded_at: DateTime<Utc>,
    pub files: Vec<FileRecord>,
}

#[derive(Serialize)]
pub struct ForgottenLoad {
    pub instance: Option<String>,
    pub date: Stamp,
    pub rows: u64,
    pub by: String,
    pub at: DateTime<Utc>,
}

pub struct Forget<'a> {
    pub feed: &'a str,
    pub date: &'a str,
    pub instance: Option<&'a str>,
    pub by: &'a str,
}

#[derive(Serialize)]
pub struct Forgotten {
    pub feed: String,
    pub instance: Option<String>,
    pub date: Stamp,
    pub by: String,
    /// The version that the baseline has without it, where it was one of the approved loads.
    pub baseline_version: Option<i64>,
    /// The changes that only this load showed.
    pub withdrawn_changes: BTreeSet<i64>,
    /// The changes that the later loads show without it.
    pub new_changes: BTreeSet<i64>,
}

fn named(instance: &str) -> Option<String> {
    Some(instance.to_owned()).filter(|instance| !instance.is_empty())
}

pub(super) fn forget(context: Context<'_>, request: &Forget<'_>) -> Result<Forgotten> {
    let (feed, date) = (context.config.feed(request.feed)?, Stamp::parse_in(request.date, context.config.timezone)?);
    let forgotten = context.update_and_send(feed, Post::News, |stored| {
        let (instance, date) = stored.load_meant(request.instance, date, request.date.contains(['T', ' ']))?;
        stored.pass_over(&instance, date)?;
        let (baseline_version, news) = stored.strike(&instance, date, request.by)?;
        Ok(Forgotten {
            feed: feed.name.clone(),
            instance: named(&instance),
            date,
            by: request.by.to_owned(),
            baseline_version,
            withdrawn_changes: news.withdrawn.iter().filter_map(|finding| finding.change).collect(),
            new_changes: news.findings.iter().filter_map(|new| new.finding.change).collect(),
        })
    })?;
    Ok(forgotten.warn_if_unsent())
}

impl StoredFeed<'_> {
    pub fn loads(&self, only: Option<&str>) -> Result<Loads> {
        let (store, feed) = (self.context.store, &self.feed.name);
        let is_asked_for = |load: &&Load| only.is_none_or(|only| only == load.instance);
        let listed = |load: &Load| {
            let Load { stamp: date, rows, arrived_at, recorded_at, .. } = *load;
            let (verdict, files) = (self.ledger.report(feed, load).verdict, store.files_of(load.id)?);
            Ok(ListedLoad { instance: named(&load.instance), date, rows, verdict, arrived_at, recorded_at, files })
        };
        let mut loads: Vec<ListedLoad> =
            self.ledger.loads.values().flatten().filter(is_asked_for).map(listed).collect::<Result<_>>()?;
        loads.sort_by_key(|load| load.date);
        let mut struck = store.forgotten(feed)?;
        let as_forgotten = |load: &Load| {
            let (by, at) = struck.remove(&load.id)?;
            Some(ForgottenLoad { instance: named(&load.instance), date: load.stamp, rows: load.rows, by, at })
        };
        let forgotten: Vec<_> =
            store.replaced_loads(feed)?.iter().filter(is_asked_for).filter_map(as_forgotten).collect();
        let unjudged: Vec<_> = self.unjudged()?.into_iter().filter(|load| load.is_of(only)).collect();
        if forgotten.is_empty() && unjudged.is_empty() {
            only.into_iter().try_for_each(|instance| self.require_instance(instance))?;
        }
        Ok(Loads { feed: feed.clone(), loads, unjudged, forgotten })
    }

    /// The one load, recorded or unjudged, that has this date. A day will do where it has only one.
    fn load_meant(&self, instance: Option<&str>, date: Stamp, has_time: bool) -> Result<(String, Stamp)> {
        let (feed, unjudged) = (&self.feed.name, self.unjudged()?);
        let recorded = self.ledger.loads.values().flatten().map(|load| (load.instance.as_str(), load.stamp));
        let mut meant: BTreeSet<(&str, Stamp)> =
            recorded.chain(unjudged.iter().map(|load| (load.instance(), load.date))).collect();
        let last = if has_time { date } else { date.end() };
        meant.retain(|load| instance.is_none_or(|only| only == load.0) && (date..=last).contains(&load.1));
        let describe =
            |&(instance, stamp): &(&str, Stamp)| format!("{:?} {instance}", stamp.time()).trim_end().to_owned();
        match (meant.first(), meant.len()) {
            (Some(&(instance, stamp)), 1) => Ok((instance.to_owned(), stamp)),
            (None, _) => Err(Error::invalid(format!(
                "feed {feed} has no such load; `semdrift loads list {feed}` lists those that it has"
            ))),
            _ => Err(Error::invalid(format!(
                "feed {feed} has several such loads ({}); say which with --instance, or with its time in --date",
                list(meant.iter().map(describe), CHOICES_NAMED)
            ))),
        }
    }

    /// Keeps later passes from trying an unjudged load again while its files stay as they are.
    fn pass_over(&self, instance: &str, date: Stamp) -> Result<()> {
        let (Context { config, store, now, .. }, feed) = (self.context, self.feed);
        let (given_up, others): (Vec<_>, Vec<_>) =
            self.unjudged()?.into_iter().partition(|load| load.instance() == instance && load.date == date);
        if given_up.is_empty() {
            return Ok(());
        }
        let search = Search {
            zone: config.timezone,
            now,
            today: config.day_of(now).into(),
            recorded_from: None,
            recorded_to: None,
            instances: &feed.instances,
            is_wanted: &|_, _| true,
            has_failed: &|_, _| false,
            listings: &SharedListings::default(),
        };
        let found = match feed.source.layout() {
            Some(_) => feed
                .source
                .list(&search)?
                .loads
                .into_iter()
                .find(|load| load.instance == instance && load.stamp == date),
            None => Some(Candidate::of_rows(instance.to_owned(), date)),
        };
        store.write(|| {
            found.iter().try_for_each(|load| self.sight_load(instance, date, load.signature(&feed.read)))?;
            self.set_unjudged(&others)
        })
    }

    /// The instance's baseline without a load, if it has that load.
    fn baseline_without(&self, load: &Load, id: i64) -> Result<Option<Baseline>> {
        let Some(baseline) = self.ledger.latest_baseline(&load.instance).filter(|baseline| baseline.has(load)) else {
            return Ok(None);
        };
        if baseline.loads.len() == 1 {
            return Err(Error::invalid(format!(
                "the load of {} is all that the baseline has; first approve others, with --from or --to",
                load.stamp
            )));
        }
        let others = baseline.loads.iter().filter(|member| member.0 != load.id);
        let others: Vec<_> =
            others.map(|&(id, stamp)| Ok((id, stamp, self.profiles.get(id)?))).collect::<Result<_>>()?;
        let Baseline { newest_id, is_misread, .. } = *baseline;
        Ok(Some(Baseline { newest_id, is_misread, ..Baseline::of(id, &load.instance, &others, &self.feed.rules) }))
    }

    /// Gives the baseline's new version, if it needs one, and the news of the replay.
    fn strike(&mut self, instance: &str, date: Stamp, by: &str) -> Result<(Option<i64>, News)> {
        let Context { store, now, .. } = self.context;
        let judge = |stored: &mut Self| {
            let Some(load) = stored.ledger.load(instance, date) else { return Ok((None, News::default())) };
            let (id, first_baseline) = (load.id, store.next_baseline()?.0);
            let baseline = stored.baseline_without(load, first_baseline)?;
            let news = stored.ledger.strike(instance, date, baseline, &judging(stored.feed, &stored.profiles))?;
            Ok((Some((id, first_baseline)), news))
        };
        self.edit(judge, |stored, struck, news| {
            let Some((load, first_baseline)) = struck else { return Ok((None, news)) };
            store.forget_load(load, by, now)?;
            let version = stored.store_baselines(first_baseline, by)?.remove(instance);
            stored.tell(news.clone()).map(|()| (version, news))
        })
    }
}
