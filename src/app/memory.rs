//! What a server keeps between requests, so that a page costs what has changed and not the whole ledger.
//!
//! Every request first brings a feed's ledger up to date with the store. Only an impact can be behind, and only on a
//! page: that of a long change takes seconds, so the page shows the one before and has it worked out again.

use std::{
    collections::HashMap,
    ops::{Deref, DerefMut},
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicU64, Ordering::Relaxed},
        mpsc::{Receiver, SyncSender, sync_channel},
    },
};

use hashlink::LinkedHashMap;

use super::{Context, StoredFeed, evidence::Assessed};
use crate::{
    model::Result,
    render::history::ColumnMetrics,
    store::Store,
    track::{Change, Episode, FeedLedger, Load, Notice},
};

/// The metrics of so many columns and codes are kept for charts, which is some 150 MiB.
const MOST_METRICS: usize = 1_000_000;
/// The first loads after a change settle where it ended. Later ones no longer move its impact.
const LOADS_THAT_SETTLE: usize = 3;
/// A page waits for the impacts of so many loads in all, which is a few hundredths of a second.
const LOADS_WAITED_FOR: u64 = 60;

/// A panic leaves nothing here half done that the next request would not make again.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A ledger that is only copied when it is edited while another has it too.
#[derive(Clone, Default)]
pub struct SharedLedger(Arc<FeedLedger>);

impl From<FeedLedger> for SharedLedger {
    fn from(ledger: FeedLedger) -> Self {
        Self(ledger.into())
    }
}

impl Deref for SharedLedger {
    type Target = FeedLedger;

    fn deref(&self) -> &FeedLedger {
        &self.0
    }
}

impl DerefMut for SharedLedger {
    fn deref_mut(&mut self) -> &mut FeedLedger {
        Arc::make_mut(&mut self.0)
    }
}

/// How far a feed has come in one store.
#[derive(Clone, Default, PartialEq)]
struct Mark {
    /// The store's secret, which tells it from one that has taken its place.
    store: Vec<u8>,
    revision: u64,
    load_edit: i64,
}

/// All that the changes depend on: the ledger, the digest of the settings, and the notices.
type Terms = (Mark, u64, Vec<Notice>);

/// All that an impact depends on.
#[derive(PartialEq)]
struct Grounds {
    rewrites: u64,
    settings: u64,
    episodes: Vec<Episode>,
    loads_after: usize,
}

#[derive(Default)]
struct Remembered {
    /// None while it is being brought up to date.
    mark: Option<Mark>,
    ledger: SharedLedger,
    /// How often it has changed by more than a new latest load.
    rewrites: u64,
    changes: Option<(Terms, Vec<Change>)>,
    /// By change.
    assessments: HashMap<i64, (Grounds, Arc<Assessed>)>,
    /// By load.
    metrics: HashMap<i64, Arc<[ColumnMetrics]>>,
}

/// How much people have put on record.
fn decisions(ledger: &FeedLedger) -> [usize; 3] {
    [ledger.baselines.len(), ledger.reviews.values().map(Vec::len).sum(), ledger.entries.len()]
}

impl Remembered {
    /// Call it in a transaction.
    fn catch_up(&mut self, store: &Store, feed: &str) -> Result<Mark> {
        let now =
            Mark { store: store.secret()?, revision: store.revision(feed)?, load_edit: store.latest_load_edit(feed)? };
        match self.mark.take() {
            Some(known) if known == now => {}
            Some(known)
                if known.store == now.store && known.revision <= now.revision && known.load_edit <= now.load_edit =>
            {
                self.follow_edits(store, feed, known.load_edit)?;
            }
            _ => *self = Self { ledger: store.ledger(feed)?.into(), rewrites: self.rewrites + 1, ..Self::default() },
        }
        Ok(self.mark.insert(now).clone())
    }

    fn follow_edits(&mut self, store: &Store, feed: &str, since: i64) -> Result<()> {
        let mut ledger = store.ledger_without_loads(feed)?;
        let mut is_rewritten = decisions(&ledger) != decisions(&self.ledger);
        ledger.loads = std::mem::take(&mut self.ledger.loads);
        for (instance, stamp, load) in store.loads_edited_after(feed, since)? {
            is_rewritten |= !ledger.is_next(&instance, stamp);
            if let Some(old) = ledger.load(&instance, stamp) {
                self.metrics.remove(&old.id);
            }
            match load {
                Some(load) => drop(ledger.place(load)),
                None => ledger.loads.entry(instance).or_default().retain(|load| load.stamp != stamp),
            }
        }
        ledger.loads.retain(|_, loads| !loads.is_empty());
        (self.ledger, self.rewrites) = (ledger.into(), self.rewrites + u64::from(is_rewritten));
        Ok(())
    }
}

pub struct Memory {
    feeds: Mutex<HashMap<String, Arc<Mutex<Remembered>>>>,
    /// By feed, how many metrics it holds. The one that was drawn last comes last.
    drawn: Mutex<LinkedHashMap<String, usize>>,
    is_behind: SyncSender<()>,
}

/// One request's use of the memory.
pub struct Visit {
    memory: Arc<Memory>,
    /// How many more loads it waits for the impacts of.
    patience: AtomicU64,
}

impl Visit {
    /// It waits for every figure.
    pub fn exact(memory: &Arc<Memory>) -> Self {
        Self { memory: Arc::clone(memory), patience: u64::MAX.into() }
    }

    pub fn quick(memory: &Arc<Memory>) -> Self {
        Self { patience: LOADS_WAITED_FOR.into(), ..Self::exact(memory) }
    }

    pub(super) fn memory(&self) -> &Memory {
        &self.memory
    }

    fn will_wait_for(&self, loads: u64) -> bool {
        self.patience.try_update(Relaxed, Relaxed, |left| left.checked_sub(loads)).is_ok()
    }
}

/// One request's hold on what is remembered of a feed.
pub struct Recollection {
    feed: Arc<Mutex<Remembered>>,
    mark: Mark,
    rewrites: u64,
}

impl Memory {
    /// The receiver hears whenever `App::prepare_pages` has work to do.
    pub fn new() -> (Arc<Self>, Receiver<()>) {
        let (is_behind, receiver) = sync_channel(1);
        (Self { feeds: Mutex::default(), drawn: Mutex::default(), is_behind }.into(), receiver)
    }

    pub fn note_behind(&self) {
        let _ = self.is_behind.try_send(());
    }

    fn feed(&self, name: &str) -> Arc<Mutex<Remembered>> {
        Arc::clone(locked(&self.feeds).entry(name.to_owned()).or_default())
    }

    /// A feed's revision and ledger, as the store has them now.
    pub(super) fn recall(&self, context: Context<'_>, name: &str) -> Result<(u64, SharedLedger, Recollection)> {
        let (feed, horizon) = (self.feed(name), context.config.horizon(context.now));
        let mut known = locked(&feed);
        let mark = context.store.read(|| known.catch_up(context.store, name))?;
        // Setting it may copy the ledger, so the old one stays for as long as the same loads lie beyond it.
        let within = |horizon| {
            known.ledger.loads.keys().map(|name| known.ledger.loads_up_to(name, horizon).len()).sum::<usize>()
        };
        if known.ledger.horizon.map(within) != Some(within(horizon)) {
            known.ledger.horizon = Some(horizon);
        }
        Ok((
            mark.revision,
            known.ledger.clone(),
            Recollection { feed: Arc::clone(&feed), mark, rewrites: known.rewrites },
        ))
    }

    /// Forgets the metrics of the feeds that were drawn longest ago.
    fn make_room(&self, feed: &str, metrics: usize) {
        let mut drawn = locked(&self.drawn);
        drawn.insert(feed.to_owned(), metrics);
        while drawn.len() > 1 && drawn.values().sum::<usize>() > MOST_METRICS {
            drawn.pop_front().into_iter().for_each(|(oldest, _)| locked(&self.feed(&oldest)).metrics.clear());
        }
    }
}

impl StoredFeed<'_> {
    pub(super) fn remembered_changes(&self, notices: &[Notice], find: impl FnOnce() -> Vec<Change>) -> Vec<Change> {
        let Some(held) = &self.recollection else { return find() };
        let (grounds, mut known) = ((held.mark.clone(), self.feed.digest(), notices.to_vec()), locked(&held.feed));
        known.changes.take_if(|known| known.0 != grounds);
        known.changes.get_or_insert_with(|| (grounds, find())).1.clone()
    }

    fn grounds_of(&self, change: &Change, held: &Recollection) -> Grounds {
        let after = |episode: &Episode| {
            let later = self.ledger.loads_of(&episode.instance).iter().rev().take(LOADS_THAT_SETTLE);
            later.filter(|load| load.stamp > episode.last).count()
        };
        Grounds {
            rewrites: held.rewrites,
            settings: self.feed.digest(),
            episodes: change.episodes.clone(),
            loads_after: change.episodes.iter().map(after).sum(),
        }
    }

    pub(super) fn was_assessed(&self, change: &Change) -> bool {
        self.recollection.as_ref().is_some_and(|held| locked(&held.feed).assessments.contains_key(&change.id))
    }

    /// Whether a page that can do without a change's impact is to show it.
    pub(super) fn is_quick_to_assess(&self, change: &Change) -> bool {
        self.was_assessed(change) || change.loads <= LOADS_WAITED_FOR
    }

    pub(super) fn remembered_assessment(&self, change: &Change) -> Result<Arc<Assessed>> {
        let Some((held, visit)) = self.recollection.as_ref().zip(self.context.visit) else {
            return self.assess(change).map(Arc::new);
        };
        let grounds = self.grounds_of(change, held);
        if let Some((known, assessed)) = locked(&held.feed).assessments.get(&change.id) {
            if *known == grounds {
                return Ok(Arc::clone(assessed));
            } else if known.settings == grounds.settings && !visit.will_wait_for(change.loads) {
                visit.memory.note_behind();
                return Ok(Arc::clone(assessed));
            }
        }
        let assessed = Arc::new(self.assess(change)?);
        locked(&held.feed).assessments.insert(change.id, (grounds, Arc::clone(&assessed)));
        Ok(assessed)
    }

    /// The metrics of each load's columns.
    pub(super) fn remembered_metrics(&self, loads: &[Load]) -> Result<Vec<Arc<[ColumnMetrics]>>> {
        let recalled = |load: &Load| locked(&self.recollection.as_ref()?.feed).metrics.get(&load.id).cloned();
        let of_load = |load: &Load| recalled(load).map_or_else(|| Ok(self.metrics_of(load)?.columns.into()), Ok);
        let metrics: Vec<Arc<[ColumnMetrics]>> = loads.iter().map(of_load).collect::<Result<_>>()?;
        let Some((held, visit)) = self.recollection.as_ref().zip(self.context.visit) else { return Ok(metrics) };
        let mut known = locked(&held.feed);
        // A purge may have come in between, and what it took out must not be kept.
        if known.rewrites == held.rewrites {
            known.metrics.extend(loads.iter().map(|load| load.id).zip(metrics.iter().cloned()));
        }
        let size =
            known.metrics.values().flat_map(|columns| columns.iter()).map(|column| 1 + column.shares.len()).sum();
        drop(known);
        visit.memory.make_room(self.name, size);
        Ok(metrics)
    }
}
