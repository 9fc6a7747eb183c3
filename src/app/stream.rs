//! What the gate needs from the store: the rules for a stream's records, and its windows recorded as loads.

use std::{collections::BTreeMap, path::Path};

use chrono::{DateTime, NaiveTime, TimeDelta, Utc};

use super::{Committed, Context, StoredFeed, arrival::Route, update::Post};
use crate::{
    contract::Contract,
    model::{Error, Result, Stamp, to_utc},
    profile::Spelling,
    render::with_column,
    source::{Candidate, Part},
};

pub struct GateRules {
    /// The feed's contract, or else one that is drafted from its baseline.
    pub contract: Option<Contract>,
    /// The published versions that are still to take over, each with its moment, earliest first.
    pub later: Vec<(DateTime<Utc>, Contract)>,
    /// How earlier loads spelled each column's numbers and dates.
    pub spellings: BTreeMap<String, Spelling>,
}

/// A stretch of a stream, which began at the `App`'s moment.
pub struct Window<'a> {
    pub file: &'a Path,
    pub instance: &'a str,
    /// It is the stream's last, so its size means nothing.
    pub is_remainder: bool,
}

impl StoredFeed<'_> {
    pub fn gate_rules(&self, instance: Option<&str>) -> Result<GateRules> {
        self.feed.require_sound_contract()?;
        let contract = match self.feed.contract() {
            Some(contract) => Some(contract.clone()),
            None => self
                .draft_contract(instance, true)?
                .map(|yaml| Contract::parse(&yaml))
                .transpose()
                .map_err(Error::Invalid)?,
        };
        let published = self.feed.contracts.published.iter();
        let later = published
            .map(|(day, contract)| (to_utc(day.and_time(NaiveTime::MIN), self.feed.rules.timezone), contract.clone()));
        let later = later.filter(|(from, _)| *from > self.context.now).collect();
        Ok(GateRules { contract, later, spellings: self.intake(instance.unwrap_or(""))?.options.hints })
    }
}

pub(super) fn record_window(context: Context<'_>, feed: &str, window: &Window<'_>) -> Result<Committed<()>> {
    let (feed, instance, now) = (context.config.feed(feed)?, window.instance, context.now);
    let mut stored = StoredFeed::open(context, feed)?;
    stored.update(Post::News, |stored| {
        // Windows may close faster than the clock ticks, and each is a load of its own.
        let after_latest = stored
            .ledger
            .loads_up_to(instance, stored.horizon())
            .last()
            .map(|load| Stamp::from(load.stamp.time() + TimeDelta::seconds(1)));
        let stamp = Stamp::local(now, context.config.timezone).max(after_latest.unwrap_or_default());
        let part = Part { name: "stdin".to_owned(), location: window.file.to_owned(), bytes: 0, modified: now };
        let candidate = Candidate::of_files(instance.to_owned(), stamp, vec![part]);
        let mut arrival = stored.read(&candidate, Route::HandedIn)?.arrival()?;
        arrival.load.on_arrival.is_remainder = window.is_remainder;
        stored.record(arrival)?;
        for finding in
            stored.report(instance, stamp).iter().flat_map(|report| &report.findings).filter(|finding| finding.new)
        {
            tracing::warn!("window {stamp}: {} {}: {}", finding.severity, finding.kind, with_column(finding));
        }
        Ok(())
    })?;
    stored.prune(instance)?;
    Ok(context.send_after(()))
}
