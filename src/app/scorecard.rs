//! Tallying a scorecard, and mailing it: once a quarter for each vendor that had loads, and kept as it was sent.

use std::collections::{BTreeMap, BTreeSet};

use chrono::{DateTime, TimeDelta, Utc};
use serde::Serialize;

use super::{Context, Ledgers, rename};
use crate::{
    config::Feed,
    model::{Error, Result, Stamp, suggestion},
    render,
    scorecard::{Quarter, Scorecard},
};

/// After downtime or a backfill, older quarters than these are not mailed unasked.
const QUARTERS_CAUGHT_UP: i32 = 4;

/// A century.
const MOST_QUARTERS: u32 = 400;

pub struct ScorecardQuery<'a> {
    /// Such as `2026Q1`; by default the current one.
    pub quarter: Option<&'a str>,
    /// How many quarters, ending with that one.
    pub quarters: u32,
    pub vendor: Option<&'a str>,
}

#[derive(Serialize)]
pub struct MailedScorecard {
    mailed_at: DateTime<Utc>,
    scorecard: serde_json::Value,
}

pub(super) fn require_quarters(quarters: u32) -> Result<()> {
    let is_sound = (1..=MOST_QUARTERS).contains(&quarters);
    is_sound.then_some(()).ok_or_else(|| Error::invalid(format!("quarters is a number from 1 to {MOST_QUARTERS}")))
}

pub(super) fn tally(context: Context<'_>, query: &ScorecardQuery<'_>) -> Result<Scorecard> {
    require_quarters(query.quarters)?;
    let config = context.config;
    let last = match query.quarter {
        Some(text) => Quarter::parse(text, config.fiscal_year_start)?,
        None => config.quarter_of(config.day_of(context.now)),
    };
    for feed in config.feeds.iter().filter(|feed| query.vendor.is_none_or(|only| only == feed.vendor.id)) {
        if let Some(fault) = feed.contract_fault.as_ref().filter(|_| feed.takes_notice_from_contract) {
            tracing::warn!("feed {}: its notice period is not known, since {fault}", feed.name);
        }
    }
    let card = Ledgers::of(context, None)?.scorecard_in_full(last, query.quarters, query.vendor)?;
    let Some(vendor) = query.vendor else { return Ok(card) };
    if config.feeds.iter().filter(|feed| feed.vendor.id == vendor).map(|feed| feed.is_trial).min() == Some(true) {
        return Ok(card.only(vendor));
    }
    Some(card.only(vendor)).filter(|of_vendor| !of_vendor.vendors.is_empty()).ok_or_else(|| {
        let hint = suggestion(vendor, card.vendors.iter().map(|score| score.vendor.as_str()));
        Error::invalid(format!("no feed has the vendor {vendor:?}{hint}"))
    })
}

pub(super) fn as_mailed(context: Context<'_>, card: &Scorecard) -> Result<Vec<MailedScorecard>> {
    let mut mailed = Vec::new();
    for score in &card.vendors {
        let kept = context.store.mailed_tally(&card.period(), &score.vendor)?;
        mailed.extend(kept.map(|(mailed_at, scorecard)| MailedScorecard { mailed_at, scorecard }));
    }
    Ok(mailed)
}

/// Posts a card to each of its vendors that had loads and has not had it. Gives those that were posted.
pub(super) fn post(context: Context<'_>, card: &Scorecard) -> Result<Vec<String>> {
    let Context { config, store, now, .. } = context;
    // What is mailed is kept for good, so it must not rest on a notice period that is not known.
    let is_on_it = |feed: &&Feed| {
        feed.takes_notice_from_contract && card.vendors.iter().any(|score| score.vendor == feed.vendor.id)
    };
    config.feeds.iter().filter(is_on_it).try_for_each(Feed::require_sound_contract)?;
    // A look at a quarter that is still running must not use up its one mail.
    let today = config.day_of(now);
    let period = if today <= card.to { format!("{} as of {today}", card.period()) } else { card.period() };
    store.write(|| {
        let mut posted = Vec::new();
        for score in card.vendors.iter().filter(|score| score.loads > 0) {
            if store.mailed_tally(&period, &score.vendor)?.is_none() {
                let of_vendor = card.only(&score.vendor);
                store.keep_tally(&period, &score.vendor, now, &of_vendor)?;
                context.outbox().post_scorecard(&render::scorecard::mail(&of_vendor, config.public_url.as_ref())?)?;
                posted.push(score.vendor.clone());
            }
        }
        Ok(posted)
    })
}

/// `complete` has the feeds that this pass has brought up to date, each with the dates of the loads that are still
/// to be judged. A vendor's quarter waits until all of its feeds are complete for it, and until one has a baseline,
/// since a tally of nothing would be kept for good.
pub(super) fn post_due_quarters(context: Context<'_>, complete: &BTreeMap<&str, Vec<Stamp>>) -> Result<()> {
    let Context { config, store, now, .. } = context;
    let newest: Quarter =
        config.quarter_of(config.day_of(now) - TimeDelta::days(config.send_after_days.into())).plus(-1);
    let mut by_vendor: BTreeMap<&String, Vec<&Feed>> = BTreeMap::new();
    config
        .feeds
        .iter()
        .filter(|feed| !feed.is_trial)
        .for_each(|feed| by_vendor.entry(&feed.vendor.id).or_default().push(feed));
    let mut ledgers = None;
    for quarter in (0..QUARTERS_CAUGHT_UP).rev().map(|back| newest.plus(-back)) {
        let is_within = |date: &Stamp| (quarter.start()..=quarter.end()).contains(&date.date());
        let is_complete =
            |feed: &&Feed| complete.get(&*feed.name).is_some_and(|to_come| !to_come.iter().any(is_within));
        let mut due = BTreeSet::new();
        for (&vendor, feeds) in by_vendor.iter().filter(|(_, feeds)| feeds.iter().all(is_complete)) {
            let (mut is_mailed, mut has_loads) = (store.mailed_tally(&quarter.to_string(), vendor)?.is_some(), false);
            for feed in feeds {
                if !is_mailed
                    && context.is_mailed_for(feed, quarter.end())?
                    && store.has_judged_loads(&feed.name, quarter.start(), quarter.end())?
                {
                    has_loads = true;
                    for former in rename::former_vendors(context, feed)? {
                        is_mailed |= store.mailed_tally(&quarter.to_string(), &former)?.is_some();
                    }
                }
            }
            due.extend((has_loads && !is_mailed).then_some(vendor));
        }
        if !due.is_empty() {
            let known = match &ledgers {
                Some(ledgers) => ledgers,
                None => ledgers.insert(Ledgers::of(context, None)?),
            };
            let mut card = known.scorecard_in_full(quarter, 1, None)?;
            card.vendors.retain(|score| due.contains(&score.vendor));
            post(context, &card)?;
        }
    }
    Ok(())
}
