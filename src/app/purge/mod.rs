//! Taking personal values out of the store: those of a column that is marked late, and those that an earlier
//! release did not recognise.

mod search;
mod strays;

use std::collections::{BTreeMap, BTreeSet};

use search::Search;
use strays::Strays;

use super::{Context, StoredFeed};
use crate::{
    detect::{EpisodeKey, PURGED, Signal, TrackedFinding},
    model::Result,
    profile::{Withheld, personal::RECOGNITION},
    render::scorecard::outdated_summaries,
    store::Store,
    track::{FeedLedger, Load, NewFinding, News, Terms},
};

/// The setting that holds the `RECOGNITION` for which every feed of the store has been searched.
const ALL_SEARCHED: &str = "personal kinds";
/// A column is followed through this many renames.
const RENAMES_FOLLOWED: usize = 2;

/// The same for one feed.
fn searched_setting(feed: &str) -> String {
    format!("personal kinds of {feed}")
}

/// The columns that were marked personal at the last look.
fn marked_setting(feed: &str) -> String {
    format!("personal columns of {feed}")
}

fn is_searched(store: &Store, setting: &str) -> Result<bool> {
    Ok(store.setting::<u32>(setting)?.is_some_and(|searched| searched >= RECOGNITION))
}

/// The columns under all the names that they have had.
pub(super) fn with_other_names(ledger: &FeedLedger, mut names: BTreeSet<String>) -> BTreeSet<String> {
    for _ in 0..RENAMES_FOLLOWED {
        let renames = ledger.loads.values().flatten().flat_map(|load| load.judgement.renames.pairs());
        let others = renames.filter(|pair| pair.iter().any(|name| names.contains(*name)));
        names.extend(others.flatten().cloned().collect::<Vec<_>>());
    }
    names
}

/// What is to go from one feed.
#[derive(Default)]
struct Purge {
    /// These lose all their values.
    columns: Vec<String>,
    strays: Strays,
    /// The loads whose profiles hold something that is recognised now.
    exposed_loads: BTreeSet<i64>,
    /// The columns that the feed says are not personal.
    vouched: BTreeSet<String>,
}

/// What a purge did.
#[derive(Default)]
struct Purged {
    /// The columns that lost values.
    columns: BTreeSet<String>,
    /// The findings of the alerts that had not gone yet, which are to be written again.
    untold: News,
}

impl Purged {
    fn log(&self, feed: &str) {
        if !self.columns.is_empty() {
            let columns = Vec::from_iter(self.columns.iter().map(String::as_str)).join(", ");
            tracing::warn!("feed {feed}: purged the stored values of {columns}");
        }
    }
}

impl Purge {
    fn of_signal(&self, signal: &mut Signal) {
        signal.purge(&self.columns);
        self.strays.purge(signal);
    }

    /// By each key that holds a value, the one that takes its place. Other keys stay, so that their episodes go on.
    fn new_keys(&self, ledger: &FeedLedger, replaced: &[Load]) -> BTreeMap<EpisodeKey, EpisodeKey> {
        let of_loads = ledger.loads.values().flatten().chain(replaced).flat_map(|load| &load.judgement.findings);
        let loses_values = |finding: &&TrackedFinding| {
            let mut signal = finding.signal.clone();
            self.of_signal(&mut signal);
            signal.claim != finding.signal.claim
        };
        let findings = of_loads.chain(ledger.episodes.values().map(|episode| &episode.opening));
        findings.filter(loses_values).map(|finding| (finding.key.clone(), finding.key.purged())).collect()
    }

    /// Gives the columns that lost values.
    fn of_profile(&self, store: &Store, load: &Load) -> Result<Vec<String>> {
        let is_exposed = self.exposed_loads.contains(&load.id);
        let is_wanted = load.is_readable() && (is_exposed || !self.columns.is_empty());
        let Some(mut profile) = is_wanted.then(|| store.sound_profile(load.id)).transpose()?.flatten() else {
            return Ok(Vec::new());
        };
        let mut purged = Vec::new();
        for name in &self.columns {
            let is_unmarked = |&at: &usize| profile.columns[at].withheld != Some(Withheld::Personal);
            if let Some(at) = profile.position(name).filter(is_unmarked) {
                profile.withhold(at, Withheld::Personal);
                purged.push(name.clone());
            }
        }
        if is_exposed {
            let exposed = profile.screen(|name| self.vouched.contains(name).then_some(false));
            purged.extend(exposed.into_iter().map(|exposed| exposed.column));
        }
        if !purged.is_empty() {
            profile.drop_sketches();
            store.put_profile(load.id, &profile)?;
        }
        Ok(purged)
    }

    fn of_baselines(&self, store: &Store, ledger: &mut FeedLedger) -> Result<()> {
        for baseline in ledger.baselines.iter_mut() {
            for column in &mut baseline.learned.columns {
                if self.columns.contains(&column.name) {
                    column.withhold();
                }
                for codes in column.codes.iter_mut().chain([&mut column.habits.perennials]) {
                    codes.retain(|code| !self.strays.has(&column.name, code));
                }
            }
            store.update_baseline(baseline)?;
        }
        Ok(())
    }

    /// Call it in a transaction, and save the ledger in the same one.
    fn carry_out(&self, store: &Store, feed: &str, ledger: &mut FeedLedger) -> Result<Purged> {
        if ledger.loads.is_empty()
            || (self.columns.is_empty() && self.strays.is_empty() && self.exposed_loads.is_empty())
        {
            return Ok(Purged::default());
        }
        // They hold the literals that queries compare a column with.
        store.forget_readers(feed, &[])?;
        let (mut replaced, mut columns) = (store.replaced_loads(feed)?, BTreeSet::new());
        let (said_before, keys) = (ledger.changes(Terms::default()), self.new_keys(ledger, &replaced));
        let rekey = |key: &mut EpisodeKey| keys.get(key).into_iter().for_each(|purged| key.clone_from(purged));
        let of_finding = |finding: &mut TrackedFinding| {
            rekey(&mut finding.key);
            self.of_signal(&mut finding.signal);
        };
        for load in ledger.loads.values_mut().flatten().chain(&mut replaced) {
            let purged = self.of_profile(store, load)?;
            load.on_arrival.signals.iter_mut().for_each(|signal| self.of_signal(signal));
            load.judgement.findings.iter_mut().for_each(of_finding);
            load.judgement.carried.iter_mut().for_each(|(key, _)| rekey(key));
            // The note of what was skipped may name a code.
            for skipped in &mut load.judgement.skipped {
                let is_purged = |name: &String| purged.contains(name) && self.columns.contains(name);
                if skipped.column.as_ref().is_some_and(is_purged) || self.strays.are_in(skipped) {
                    PURGED.clone_into(&mut skipped.reason);
                }
            }
            store.update_load(load)?;
            columns.extend(purged);
        }
        for (id, mut episode) in std::mem::take(&mut ledger.episodes) {
            of_finding(&mut episode.opening);
            ledger.edited_episodes.extend([id, episode.id()]);
            ledger.episodes.insert(episode.id(), episode);
        }
        self.of_baselines(store, ledger)?;
        store.edit_news(feed, |news| {
            news.findings.iter_mut().map(|new| &mut new.finding).chain(&mut news.withdrawn).for_each(of_finding);
        })?;
        let said_now = ledger.changes(Terms::default());
        let outdated = outdated_summaries(&said_before, &said_now);
        store.recall_scorecards(&outdated)?;
        store.redact_tallies(&outdated, PURGED)?;
        let mut untold = News::default();
        if let Some(since) = store.unsent_since(feed)? {
            store.drop_unsent(feed)?;
            for change in said_now.iter().filter(|change| change.awaits_review()) {
                if store.told_at(change.id)?.is_some_and(|told| told >= since) {
                    untold.findings.extend(change.episodes.iter().map(NewFinding::of));
                }
            }
        }
        store.owe_scrub()?;
        Ok(Purged { columns, untold })
    }
}

/// Call it in the transaction of the purge.
fn note_searched(store: &Store, feed: &str) -> Result<()> {
    // Earlier releases kept no account of their scrubs, so theirs may have been cut short.
    if store.setting::<Vec<String>>(&marked_setting(feed))?.is_some_and(|marked| !marked.is_empty()) {
        store.owe_scrub()?;
    }
    store.set(&searched_setting(feed), &RECOGNITION)
}

impl StoredFeed<'_> {
    /// Purges each column that has been marked personal since the last look, and once what is newly recognised.
    pub fn purge(&mut self) -> Result<()> {
        let (feed, store) = (self.feed, self.context.store);
        let configured = |personal: bool| {
            let columns = feed.rules.columns.iter().filter(|(_, rules)| rules.personal == Some(personal));
            columns.map(|(name, _)| name.clone()).collect::<BTreeSet<String>>()
        };
        let (marked, was_searched) = (configured(true), is_searched(store, &searched_setting(&feed.name))?);
        let known: BTreeSet<String> = store.setting(&marked_setting(&feed.name))?.unwrap_or_default();
        if was_searched && known == marked {
            return Ok(());
        }
        // The search reads every profile, so it runs before the write lock is taken.
        let mut purge = match was_searched {
            true => Purge::default(),
            false => Search::run(store, &feed.name, &self.ledger, with_other_names(&self.ledger, configured(false)))?,
        };
        purge.columns.extend(with_other_names(&self.ledger, &marked - &known));
        let purged = self.write(|stored| {
            let purged = purge.carry_out(store, &feed.name, &mut stored.ledger)?;
            stored.tell(purged.untold.clone())?;
            stored.profiles.clear();
            if !was_searched {
                note_searched(store, &feed.name)?;
            }
            store.set(&marked_setting(&feed.name), &marked)?;
            Ok(purged)
        })?;
        purged.log(&feed.name);
        Ok(())
    }
}

impl Context<'_> {
    /// Purges the feeds that have left the configuration, which no update reaches. What fails is tried again next time.
    pub(super) fn purge_unconfigured(self) -> Result<()> {
        if is_searched(self.store, ALL_SEARCHED)? {
            return Ok(());
        }
        let mut are_all_searched = true;
        for feed in self.store.recorded_feeds()? {
            if is_searched(self.store, &searched_setting(&feed))? {
                continue;
            }
            if self.config.feeds.iter().any(|configured| configured.name == feed) {
                are_all_searched = false;
            } else if let Err(error) = self.purge_by_name(&feed) {
                tracing::warn!("feed {feed} was not searched for personal values: {error}");
                are_all_searched = false;
            }
        }
        if are_all_searched { self.store.set(ALL_SEARCHED, &RECOGNITION) } else { Ok(()) }
    }

    fn purge_by_name(self, feed: &str) -> Result<()> {
        let store = self.store;
        let purge = Search::run(store, feed, &store.ledger(feed)?, BTreeSet::new())?;
        let _turn = self.turn_at_ledger(feed)?;
        let (purged, _) = store.revise(feed, || {
            let mut ledger = store.ledger(feed)?;
            let purged = purge.carry_out(store, feed, &mut ledger)?;
            // It is told if the feed comes back.
            if !purged.untold.findings.is_empty() {
                store.add_news(feed, &purged.untold, false, self.now)?;
            }
            store.save(feed, &mut ledger)?;
            note_searched(store, feed).map(|()| purged)
        })?;
        purged.log(feed);
        Ok(())
    }

    /// Clears the file of what purges have deleted, once for all feeds. It fails no command, since the debt stands.
    pub(super) fn scrub(self) {
        let cause = match self.store.scrub() {
            Ok(true) => return,
            Ok(false) => "another process is using it".to_owned(),
            Err(error) => error.to_string(),
        };
        tracing::warn!(
            "purged values are still in the store's file, and the next command that writes tries again: {cause}"
        );
    }
}
