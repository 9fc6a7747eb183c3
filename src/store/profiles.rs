//! Stored profiles, and a cache of those that consecutive loads share in their histories.

use std::{cell::RefCell, sync::Arc};

use hashbrown::HashMap;

use super::Store;
use crate::{
    model::{Error, Result},
    profile::Profile,
    track::Profiles,
};

/// Beyond one load's whole history, profiles are dropped once they weigh this much as stored.
const CACHED_BYTES: usize = 8 << 20;
const ALWAYS_CACHED: usize = 170;

impl Store {
    pub fn put_profile(&self, load: i64, profile: &Profile) -> Result<usize> {
        let (summary, sample) = profile.encode_apart();
        self.execute("INSERT OR REPLACE INTO profiles VALUES (?1, ?2)", (load, &summary))?;
        self.execute("INSERT OR REPLACE INTO samples VALUES (?1, ?2)", (load, &sample))?;
        Ok(summary.len() + sample.len())
    }

    fn weighed_profile(&self, load: i64) -> Result<(Profile, usize)> {
        let query =
            "SELECT summary, coalesce(sample, x'') FROM profiles LEFT JOIN samples USING (load) WHERE load = ?1";
        let (summary, sample): (Vec<u8>, Vec<u8>) =
            self.rows(query, [load], |row| row.try_into())?.pop().unwrap_or_default();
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

#[derive(Default)]
struct Cached {
    /// Each with its weight, and when it was last used.
    profiles: HashMap<i64, (Arc<Profile>, usize, u64)>,
    clock: u64,
}

pub struct ProfileCache<'a> {
    store: &'a Store,
    cached: RefCell<Cached>,
}

impl<'a> ProfileCache<'a> {
    pub fn new(store: &'a Store) -> Self {
        Self { store, cached: RefCell::default() }
    }

    pub fn clear(&self) {
        self.cached.take();
    }

    pub fn insert(&self, load: i64, profile: Arc<Profile>, weight: usize) {
        let Cached { profiles, clock } = &mut *self.cached.borrow_mut();
        while profiles.len() > ALWAYS_CACHED && profiles.values().map(|cached| cached.1).sum::<usize>() > CACHED_BYTES {
            let stalest = profiles.iter().min_by_key(|(_, cached)| cached.2).map(|(&load, _)| load);
            profiles.remove(&stalest.unwrap_or_default());
        }
        *clock += 1;
        profiles.insert(load, (profile, weight, *clock));
    }
}

impl Profiles for ProfileCache<'_> {
    fn get(&self, load: i64) -> Result<Arc<Profile>> {
        if let Cached { profiles, clock } = &mut *self.cached.borrow_mut()
            && let Some(cached) = profiles.get_mut(&load)
        {
            *clock += 1;
            cached.2 = *clock;
            return Ok(Arc::clone(&cached.0));
        }
        let (profile, weight) = self.store.weighed_profile(load)?;
        let profile = Arc::new(profile);
        self.insert(load, Arc::clone(&profile), weight);
        Ok(profile)
    }
}
