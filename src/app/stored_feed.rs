//! One feed with its ledger, kept in step with the store.

use std::collections::BTreeSet;

use super::Context;
use crate::{
    config::Feed,
    model::{Error, Report, Result, Stamp, suggestion},
    store::ProfileCache,
    track::{Change, FeedLedger, JudgingContext, Profiles},
};

pub struct StoredFeed<'a> {
    pub(super) context: Context<'a>,
    pub feed: &'a Feed,
    pub ledger: FeedLedger,
    pub profiles: ProfileCache<'a>,
    /// The store's generation when the ledger was read; none once the ledger may have run ahead of it.
    generation: Option<i64>,
}

pub fn judging<'a>(feed: &'a Feed, profiles: &'a dyn Profiles) -> JudgingContext<'a> {
    JudgingContext { rules: &feed.rules, likes: &feed.likes, contract: feed.contract.as_ref(), profiles }
}

impl<'a> StoredFeed<'a> {
    pub(super) fn open(context: Context<'a>, feed: &'a Feed) -> Result<Self> {
        let (generation, ledger) =
            context.store.read(|| Ok((context.store.generation()?, context.store.ledger(&feed.name)?)))?;
        Ok(Self { context, feed, ledger, profiles: ProfileCache::new(context.store), generation: Some(generation) })
    }

    /// Runs `job` on the ledger as the store has it now, and stores all that it did, or nothing.
    pub fn write<T>(&mut self, job: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let (store, feed) = (self.context.store, self.feed);
        let (value, generation) = store.write(|| {
            let generation = store.generation()?;
            if self.generation.take() != Some(generation) {
                self.ledger = store.ledger(&feed.name)?;
                self.profiles.clear();
            }
            self.ledger.next_change = store.next_change()?;
            let value = job(self)?;
            store.save(&feed.name, &mut self.ledger)?;
            Ok((value, generation))
        })?;
        self.generation = Some(generation);
        Ok(value)
    }

    pub fn changes(&self) -> Result<Vec<Change>> {
        let notices = self.context.store.notices(Some(&self.feed.name))?;
        Ok(self.ledger.changes(&self.feed.name, &self.feed.vendor.id, &notices, self.feed.vendor.notice_days))
    }

    pub fn report(&self, instance: &str, stamp: Stamp) -> Option<Report> {
        self.ledger.load(instance, stamp).map(|load| self.ledger.report(&self.feed.name, load))
    }

    /// The latest load of each instance, and each load that is missing.
    pub fn latest_reports(&self) -> Vec<Report> {
        let latest = self.ledger.loads.values().filter_map(|loads| loads.last());
        latest.map(|load| self.ledger.report(&self.feed.name, load)).chain(self.late_reports(|_| false)).collect()
    }

    /// A remark for each column that the feed's settings name and its loads lack: a slip there does nothing.
    pub fn unknown_columns(&self) -> Result<Vec<String>> {
        let (rules, contract) = (&self.feed.rules, self.feed.contract.as_ref());
        let is_outside_contract =
            |name: &&String| contract.is_none_or(|contract| contract.table().field(name).is_none());
        let named: BTreeSet<&String> = rules
            .columns
            .keys()
            .chain(&rules.unread)
            .filter(is_outside_contract)
            .chain(&rules.key)
            .chain(&rules.event_time)
            .collect();
        let learned = self.ledger.baselines.iter().flat_map(|baseline| &baseline.learned.columns);
        let mut known: BTreeSet<String> = learned.map(|column| column.name.clone()).collect();
        for loads in self.ledger.loads.values() {
            if let Some(load) = loads.iter().rfind(|load| load.is_readable())
                && !named.iter().all(|name| known.contains(*name))
            {
                known.extend(self.profiles.get(load.id)?.names().map(str::to_owned));
            }
        }
        let remark = |name: &String| {
            let hint = suggestion(name, known.iter().map(String::as_str));
            format!("its settings name the column {name:?}, which its loads do not have{hint}")
        };
        Ok(named.into_iter().filter(|name| !known.is_empty() && !known.contains(*name)).map(remark).collect())
    }

    /// Fails if neither the loads nor the configuration have an instance of this name.
    pub fn require_instance(&self, instance: &str) -> Result<()> {
        let known =
            self.ledger.loads.keys().chain(&self.feed.instances).map(String::as_str).filter(|known| !known.is_empty());
        if known.clone().any(|known| known == instance) {
            return Ok(());
        }
        Err(Error::invalid(format!(
            "feed {} has no instance {instance:?}{}",
            self.feed.name,
            suggestion(instance, known)
        )))
    }
}
