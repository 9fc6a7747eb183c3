//! One feed with its ledger, kept in step with the store.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::{
    Context,
    memory::{Recollection, SharedLedger, Visit},
};
use crate::{
    config::Feed,
    model::{Error, Report, Result, Stamp, suggestion},
    profile::{LinkedKeys, Profile},
    store::{PATIENCE, ProfileCache, Turn},
    track::{Act, Change, Entry, FeedLedger, JudgingContext, Load, News, Profiles, Shift, Terms},
};

/// The lock that a pass holds on a feed.
pub const PASS_LOCK: &str = "pass";

pub struct StoredFeed<'a> {
    pub(super) context: Context<'a>,
    pub feed: &'a Feed,
    /// The name under which the store has it. Only a rename that is under way makes it differ from the feed's.
    pub name: &'a str,
    pub ledger: SharedLedger,
    pub profiles: FeedProfiles<'a>,
    /// Old exports are being taken in, so nothing is told and nothing is late.
    pub(super) is_adopting: bool,
    /// The feed's revision when the ledger was read; none once the ledger may have run ahead of the store.
    revision: Option<u64>,
    /// None outside a server, and once the ledger is edited.
    pub(super) recollection: Option<Recollection>,
}

/// The stored profiles, and those that are judged before they are stored.
pub struct FeedProfiles<'a> {
    pub stored: ProfileCache<'a>,
    pub unstored: BTreeMap<i64, Arc<Profile>>,
    pub unstored_keys: BTreeMap<i64, LinkedKeys>,
}

impl FeedProfiles<'_> {
    pub fn clear(&mut self) {
        self.stored.clear();
        self.unstored.clear();
        self.unstored_keys.clear();
    }
}

impl Profiles for FeedProfiles<'_> {
    fn get(&self, load: i64) -> Result<Arc<Profile>> {
        self.unstored.get(&load).map_or_else(|| self.stored.get(load), |profile| Ok(Arc::clone(profile)))
    }
}

pub fn judging<'a>(feed: &'a Feed, profiles: &'a dyn Profiles) -> JudgingContext<'a> {
    JudgingContext { contracts: Some(&feed.contracts), ..JudgingContext::new(&feed.rules, &feed.lending, profiles) }
}

impl Context<'_> {
    /// Waits until no pass has a feed in hand.
    pub(super) fn turn_at_pass(self, feed: &str) -> Result<Turn> {
        self.turn_at(PASS_LOCK, feed)
    }

    /// Waits until nobody else edits a feed's ledger. The store must not be held meanwhile.
    pub(super) fn turn_at_ledger(self, feed: &str) -> Result<Turn> {
        self.turn_at("ledger", feed)
    }

    pub(super) fn turn_at(self, purpose: &str, feed: &str) -> Result<Turn> {
        self.store.lock_on(purpose, feed, PATIENCE)?.ok_or_else(|| {
            Error::Io(format!(
                "another process has been judging feed {feed} for {} seconds; try again",
                PATIENCE.as_secs()
            ))
        })
    }
}

impl<'a> StoredFeed<'a> {
    pub(super) fn open(context: Context<'a>, feed: &'a Feed) -> Result<Self> {
        Self::open_as(context, feed, &feed.name)
    }

    /// Opens what is stored under `name`, with a feed's settings.
    pub(super) fn open_as(context: Context<'a>, feed: &'a Feed, name: &'a str) -> Result<Self> {
        let (revision, ledger, recollection) = match context
            .visit
            .map(Visit::memory)
            .filter(|_| !context.store.is_in_transaction())
        {
            Some(memory) => {
                memory.recall(context, name).map(|(revision, ledger, held)| (revision, ledger, Some(held)))?
            }
            None => context.store.read(|| {
                let horizon = Some(context.config.horizon(context.now));
                Ok((context.store.revision(name)?, FeedLedger { horizon, ..context.store.ledger(name)? }.into(), None))
            })?,
        };
        let profiles = FeedProfiles {
            stored: ProfileCache::new(context.store),
            unstored: BTreeMap::new(),
            unstored_keys: BTreeMap::new(),
        };
        Ok(Self { context, feed, name, ledger, profiles, is_adopting: false, revision: Some(revision), recollection })
    }

    /// Runs `judge` on the ledger as the store has it now, and then stores all that it and `keep` did, or nothing.
    /// Only `keep` may write. The store is free for other feeds until then, however long a replay takes.
    pub fn edit<Judged, T>(
        &mut self,
        judge: impl FnOnce(&mut Self) -> Result<(Judged, News)>,
        keep: impl FnOnce(&mut Self, Judged, News) -> Result<T>,
    ) -> Result<T> {
        let (store, name) = (self.context.store, self.name);
        let _turn = self.context.turn_at_ledger(name)?;
        self.recollection = None;
        if self.revision.take() != Some(store.revision(name)?) {
            self.ledger = FeedLedger { horizon: self.ledger.horizon, ..store.ledger(name)? }.into();
            self.profiles.clear();
        }
        let first = store.next_change()?;
        self.ledger.next_change = first;
        let (judged, mut news) = judge(self)?;
        let (value, revision) = store.revise(name, || {
            self.ledger.renumber_changes(Shift { first, by: store.next_change()? - first }, &mut news);
            let value = keep(self, judged, news)?;
            store.save(self.name, &mut self.ledger).map(|()| value)
        })?;
        self.revision = Some(revision);
        Ok(value)
    }

    /// As `edit`, for a job that judges no load and is quick.
    pub fn write<T>(&mut self, job: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.edit(|_| Ok(((), News::default())), |stored, (), _| job(stored))
    }

    /// Moves what is stored to another name. It is for the `keep` of an edit.
    pub(super) fn move_to(&mut self, name: &'a str) -> Result<()> {
        self.context.store.rename_feed(std::mem::replace(&mut self.name, name), name)
    }

    /// The latest date that a load can have now.
    pub fn horizon(&self) -> Stamp {
        self.context.config.horizon(self.context.now)
    }

    pub fn changes(&self) -> Result<Vec<Change>> {
        let notices = self.context.store.notices(Some(&self.feed.name))?;
        let Feed { name: feed, vendor, contracts, .. } = self.feed;
        let contracts = self.feed.takes_notice_from_contract.then_some(contracts);
        let terms = Terms { feed, vendor: &vendor.id, notices: &notices, notice_days: vendor.notice_days, contracts };
        Ok(self.remembered_changes(&notices, || self.ledger.changes(terms)))
    }

    /// An entry of the ledger, as of now.
    pub(super) fn entry(&self, act: Act, by: &str) -> Entry {
        Entry { act, by: by.to_owned(), at: self.context.now }
    }

    /// Puts an entry on record that no judging depends on. It is for the `keep` of an edit.
    pub(super) fn enter(&mut self, act: Act, by: &str) -> Result<()> {
        let entry = self.entry(act, by);
        self.context.store.add_entry(self.name, &entry).map(|()| self.ledger.entries.push(entry))
    }

    /// The instance whose baseline another borrows until it has its own.
    pub fn lender_of(&self, instance: &str) -> Option<&str> {
        self.ledger.lender_of(instance, &self.feed.lending)
    }

    pub fn report_of(&self, load: &Load) -> Report {
        Report { trial: self.feed.is_trial, ..self.ledger.report(&self.feed.name, load) }
    }

    pub fn report(&self, instance: &str, stamp: Stamp) -> Option<Report> {
        self.ledger.load(instance, stamp).map(|load| self.report_of(load))
    }

    /// The latest load of each instance, and each load that is missing. One that is dated beyond the clock
    /// stands beside the latest that is not, so that it hides nothing. So does tomorrow's, if today's came after it.
    pub fn latest_reports(&self) -> Vec<Report> {
        let today = Stamp::from(self.context.config.day_of(self.context.now)).end();
        let latest = self.ledger.loads.iter().flat_map(|(instance, loads)| {
            let [by_today, so_far] = [today, self.horizon()].map(|date| self.ledger.loads_up_to(instance, date));
            let came_last = |load: &&Load| so_far[by_today.len()..].last().is_some_and(|ahead| ahead.id < load.id);
            by_today.last().filter(came_last).into_iter().chain(so_far.last()).chain(loads[so_far.len()..].last())
        });
        let is_closed =
            |load: &Load| self.ledger.closure(&load.instance).is_some_and(|closure| load.stamp <= closure.last);
        latest
            .map(|load| Report { closed: is_closed(load), ..self.report_of(load) })
            .chain(self.late_reports(|_| false))
            .collect()
    }

    /// A remark for each column that the feed's settings name and its loads lack: a slip there does nothing.
    pub fn unknown_columns(&self) -> Result<Vec<String>> {
        let rules = &self.feed.rules;
        let is_outside_contract =
            |name: &&String| self.feed.contracts.all().all(|contract| contract.table().field(name).is_none());
        let named: BTreeSet<&String> = rules
            .columns
            .keys()
            .chain(&rules.unread)
            .filter(is_outside_contract)
            .chain(&rules.key)
            .chain(&rules.event_time)
            .collect();
        if named.is_empty() {
            return Ok(Vec::new());
        }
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
