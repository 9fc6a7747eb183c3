//! The hashed keys of linked columns.

use std::collections::BTreeMap;

use super::Store;
use crate::{
    model::{Error, Result},
    profile::{decode_keys, encode_keys},
    sketch::KeySet,
};

/// What is known of one column of one load.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keys {
    Known,
    /// The load has the column, and its rows cannot be read again.
    Unknown,
    NoColumn,
}

impl Store {
    pub fn put_keys(&self, load: i64, name: &str, has_column: bool, keys: Option<&KeySet>) -> Result<()> {
        let query = "INSERT OR REPLACE INTO linked_keys VALUES (?1, ?2, ?3, ?4)";
        self.execute(query, (load, name, has_column, keys.map(encode_keys))).map(drop)
    }

    /// By load and column, what has been looked for in a feed.
    pub fn known_keys(&self, feed: &str) -> Result<BTreeMap<(i64, String), Keys>> {
        let query = "SELECT load, name, has_column, length(keys) IS NOT NULL FROM loads \
            JOIN linked_keys ON load = id WHERE feed = ?1 AND NOT is_replaced";
        let read = |row: &rusqlite::Row<'_>| {
            let keys = match (row.get(2)?, row.get(3)?) {
                (_, true) => Keys::Known,
                (true, false) => Keys::Unknown,
                (false, false) => Keys::NoColumn,
            };
            Ok(((row.get(0)?, row.get(1)?), keys))
        };
        Ok(self.rows(query, [feed], read)?.into_iter().collect())
    }

    pub fn keys(&self, load: i64, name: &str) -> Result<KeySet> {
        let query = "SELECT coalesce(keys, x'') FROM linked_keys WHERE (load, name) = (?1, ?2)";
        decode_keys(&self.value::<Vec<u8>>(query, (load, name))?.unwrap_or_default()).map_err(|cause| {
            let path = self.path.display();
            Error::Store(format!(
                "the store {path} is damaged (keys of load {load}: {cause}); restore it from a backup"
            ))
        })
    }
}
