//! Stored profiles, and a cache of those that consecutive loads share in their histories.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeSet,
    sync::Arc,
};

use hashlink::LruCache;

use super::{Store, to_json};
use crate::{
    model::{Error, Result, Stamp},
    profile::Profile,
    track::Profiles,
};

/// Profiles leave the cache once they take this many bytes as stored, which bounds its memory.
const CACHED_BYTES: usize = 8 << 20;
/// So many stay whatever their size, since judging one load may need them all.
const ALWAYS_CACHED: usize = 170;

impl Store {
    pub fn put_profile(&self, load: i64, profile: &Profile) -> Result<usize> {
        let (summary, sample) = profile.encode_apart();
        self.execute("INSERT OR REPLACE INTO profiles VALUES (?1, ?2)", (load, &summary))?;
        self.execute("INSERT OR REPLACE INTO samples VALUES (?1, ?2)", (load, &sample))?;
        Ok(summary.len() + sample.len())
    }

    /// Empties the row samples of an instance's loads before `before`, but for those in `kept`.
    pub fn prune_samples(&self, feed: &str, instance: &str, before: Stamp, kept: &[i64]) -> Result<()> {
        let old = "SELECT id FROM loads JOIN samples ON load = id WHERE feed = ?1 AND instance = ?2 AND stamp < ?3";
        let spare = "length(sample) > 0 AND load NOT IN (SELECT value FROM json_each(?4))";
        let query = format!("UPDATE samples SET sample = x'' WHERE load IN ({old}) AND {spare}");
        if self.execute(&query, (feed, instance, before.to_string(), to_json(&kept)))? > 0 {
            self.rows("PRAGMA incremental_vacuum", [], |_| Ok(()))?;
        }
        Ok(())
    }

    /// An empty sample marks a load that has yet to be thinned.
    pub fn loads_to_thin(&self, feed: &str, instance: &str) -> Result<BTreeSet<i64>> {
        let query =
            "SELECT id FROM loads JOIN samples ON load = id WHERE feed = ?1 AND instance = ?2 AND length(sample) = 0";
        Ok(self.rows(query, (feed, instance), |row| row.get(0))?.into_iter().collect())
    }

    /// `thin` says whether it has changed the profile.
    pub fn thin_profile(&self, load: i64, thin: impl FnOnce(&mut Profile) -> bool) -> Result<()> {
        let summary = self.packed_profile(load)?.0;
        if let Ok(mut profile) = Profile::decode(&summary)
            && thin(&mut profile)
        {
            // A purge may have taken values out of it meanwhile, and those must not come back.
            let query = "UPDATE profiles SET summary = ?2 WHERE load = ?1 AND summary = ?3";
            self.execute(query, (load, profile.encode_tightly(), summary))?;
            self.rows("PRAGMA incremental_vacuum", [], |_| Ok(()))?;
        }
        self.execute("DELETE FROM samples WHERE load = ?1 AND length(sample) = 0", [load]).map(drop)
    }

    /// A profile's summary and its sample, as stored.
    fn packed_profile(&self, load: i64) -> Result<(Vec<u8>, Vec<u8>)> {
        let query =
            "SELECT summary, coalesce(sample, x'') FROM profiles LEFT JOIN samples USING (load) WHERE load = ?1";
        Ok(self.rows(query, [load], |row| row.try_into())?.pop().unwrap_or_default())
    }

    /// A profile, unless it is gone or damaged. One old load must not keep a purge from all the others.
    pub fn sound_profile(&self, load: i64) -> Result<Option<Profile>> {
        let (summary, sample) = self.packed_profile(load)?;
        Ok(Profile::decode_apart(&summary, sample).ok())
    }

    /// A profile, and the number of bytes that it takes as stored.
    fn weighed_profile(&self, load: i64) -> Result<(Profile, usize)> {
        let (summary, sample) = self.packed_profile(load)?;
        let weight = summary.len() + sample.len();
        let damaged = |cause| {
            Error::Store(format!(
                "the store {} is damaged (load {load}: {cause}); restore it from a backup",
                self.path.display()
            ))
        };
        Ok((Profile::decode_apart(&summary, sample).map_err(damaged)?, weight))
    }

    pub fn profile(&self, load: i64) -> Result<Profile> {
        Ok(self.weighed_profile(load)?.0)
    }
}

struct Cached {
    profile: Arc<Profile>,
    stored_bytes: usize,
}

pub struct ProfileCache<'a> {
    store: &'a Store,
    by_load: RefCell<LruCache<i64, Cached>>,
    stored_bytes: Cell<usize>,
}

impl<'a> ProfileCache<'a> {
    pub fn new(store: &'a Store) -> Self {
        Self { store, by_load: RefCell::new(LruCache::new_unbounded()), stored_bytes: Cell::new(0) }
    }

    pub fn clear(&self) {
        self.by_load.borrow_mut().clear();
        self.stored_bytes.set(0);
    }

    pub fn insert(&self, load: i64, profile: Arc<Profile>, stored_bytes: usize) {
        let mut by_load = self.by_load.borrow_mut();
        let subtract = |gone: Cached| self.stored_bytes.update(|bytes| bytes - gone.stored_bytes);
        while by_load.len() > ALWAYS_CACHED && self.stored_bytes.get() > CACHED_BYTES {
            by_load.remove_lru().into_iter().for_each(|(_, gone)| subtract(gone));
        }
        self.stored_bytes.update(|bytes| bytes + stored_bytes);
        by_load.insert(load, Cached { profile, stored_bytes }).into_iter().for_each(subtract);
    }
}

impl Profiles for ProfileCache<'_> {
    fn get(&self, load: i64) -> Result<Arc<Profile>> {
        if let Some(cached) = self.by_load.borrow_mut().get(&load) {
            return Ok(Arc::clone(&cached.profile));
        }
        let (profile, stored_bytes) = self.store.weighed_profile(load)?;
        let profile = Arc::new(profile);
        self.insert(load, Arc::clone(&profile), stored_bytes);
        Ok(profile)
    }
}
