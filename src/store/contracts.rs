//! The published versions of contracts.

use std::path::Path;

use super::{Store, from_json, to_json};
use crate::{contract::Publication, model::Result};

/// The first format of the store that has them.
const SINCE_FORMAT: usize = 6;

impl Store {
    /// Those of all feeds, oldest first. It neither makes a store nor converts one.
    pub fn publications_at(path: &Path) -> Result<Vec<(String, Publication)>> {
        match path.is_file().then(|| Self::open_unconverted(path)).transpose()? {
            Some(store) if store.version()? >= SINCE_FORMAT => {
                store.rows("SELECT feed, body FROM contracts ORDER BY id", [], |row| {
                    Ok((row.get(0)?, from_json(row, 1)?))
                })
            }
            _ => Ok(Vec::new()),
        }
    }

    pub fn publications(&self, feed: &str) -> Result<Vec<Publication>> {
        self.rows("SELECT body FROM contracts WHERE feed = ?1 ORDER BY id", [feed], |row| from_json(row, 0))
    }

    pub fn add_publication(&self, feed: &str, publication: &Publication) -> Result<()> {
        self.execute("INSERT INTO contracts VALUES (NULL, ?1, ?2)", (feed, to_json(publication))).map(drop)
    }
}
