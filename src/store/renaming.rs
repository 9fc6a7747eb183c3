//! Giving a feed's or a vendor's records another name.

use chrono::{DateTime, Utc};

use super::{Store, from_json};
use crate::{model::Result, track::Notice};

/// The tables in which a row is one feed's, and nothing but its `feed` column says so.
const TABLES_OF_FEEDS: [&str; 10] =
    ["loads", "sightings", "baselines", "changes", "episodes", "entries", "news", "outbox", "contracts", "readers"];

impl Store {
    /// The feeds that have loads, whether or not they are still configured.
    pub fn recorded_feeds(&self) -> Result<Vec<String>> {
        // It skips from feed to feed in the index, where DISTINCT would read every load.
        let query = "WITH RECURSIVE feeds(name) AS (SELECT min(feed) FROM loads \
            UNION ALL SELECT (SELECT min(feed) FROM loads WHERE feed > name) FROM feeds WHERE name IS NOT NULL) \
            SELECT name FROM feeds WHERE name IS NOT NULL";
        self.rows(query, [], |row| row.get(0))
    }

    /// A feed's latest few loads that have rows, as their ids and fingerprints.
    pub fn latest_fingerprints(&self, feed: &str, loads: u32) -> Result<Vec<(i64, String)>> {
        let query = "SELECT id, fingerprint FROM loads WHERE feed = ?1 AND rows > 0 ORDER BY id DESC LIMIT ?2";
        self.rows(query, (feed, loads), |row| row.try_into())
    }

    /// Deletes a load that is only a second record of another. Nothing may refer to it.
    pub fn drop_duplicate(&self, load: i64) -> Result<()> {
        [
            "DELETE FROM samples WHERE load = ?1",
            "DELETE FROM profiles WHERE load = ?1",
            "DELETE FROM loads WHERE id = ?1",
        ]
        .iter()
        .try_for_each(|query| self.execute(query, [load]).map(drop))
    }

    pub fn mark_replaced(&self, load: i64) -> Result<()> {
        self.execute("UPDATE loads SET is_replaced = 1 WHERE id = ?1", [load]).map(drop)
    }

    /// Moves all that is stored under `old` to `new`, which has no baseline and no load of the same date as one of `old`.
    /// What was found under `new` is dropped, to be found again.
    pub fn rename_feed(&self, old: &str, new: &str) -> Result<()> {
        self.execute("DELETE FROM episodes WHERE feed = ?1", [new])?;
        self.execute("DELETE FROM news WHERE feed = ?1", [new])?;
        self.execute("DELETE FROM sightings WHERE feed = ?1", [new])?;
        self.forget_readers(new, &[])?;
        for table in TABLES_OF_FEEDS {
            self.execute(&format!("UPDATE {table} SET feed = ?2 WHERE feed = ?1"), (old, new))?;
        }
        for notice in self.rows("SELECT body FROM notices WHERE feed = ?1", [old], |row| from_json::<Notice>(row, 0))? {
            self.update_notice(&Notice { feed: new.to_owned(), ..notice })?;
        }
        self.execute("UPDATE notices SET feed = ?2 WHERE feed = ?1", (old, new))?;
        // Each name keeps its revision, which must never go back.
        let of_feed = "instr(name, ' of ') > 0 AND substr(name, instr(name, ' of ') + 4) = ?1 \
            AND name NOT LIKE 'revision of %'";
        self.execute(&format!("DELETE FROM settings WHERE {of_feed}"), [new])?;
        let renamed = "substr(name, 1, instr(name, ' of ') + 3) || ?2";
        self.execute(&format!("UPDATE settings SET name = {renamed} WHERE {of_feed}"), (old, new)).map(drop)
    }

    /// Makes the quarters that were mailed under `old` count for `new`, and gives their number. They stay under
    /// `old` too, so that a pass mails nothing again whether the configuration changes before or after.
    pub fn rename_vendor(&self, old: &str, new: &str) -> Result<usize> {
        let query = "INSERT OR REPLACE INTO tallies SELECT quarter, ?2, mailed_at, body FROM tallies WHERE vendor = ?1 \
            AND quarter NOT IN (SELECT quarter FROM tallies WHERE vendor = ?2)";
        self.execute(query, (old, new))
    }

    pub fn has_tallies(&self, vendor: &str) -> Result<bool> {
        Ok(self.value::<bool>("SELECT 1 FROM tallies WHERE vendor = ?1", [vendor])?.is_some())
    }

    /// The name that a feed had before all of its renames.
    pub fn first_name_of(&self, feed: &str) -> Result<String> {
        let query = "SELECT old, new FROM renames WHERE kind = 'feed' ORDER BY id DESC";
        let renames: Vec<(String, String)> = self.rows(query, [], |row| row.try_into())?;
        Ok(renames.into_iter().fold(feed.to_owned(), |name, (old, new)| if new == name { old } else { name }))
    }

    pub fn note_rename(&self, kind: &str, old: &str, new: &str, by: Option<&str>, now: DateTime<Utc>) -> Result<()> {
        let query = "INSERT INTO renames VALUES (NULL, ?1, ?2, ?3, ?4, ?5)";
        self.execute(query, (kind, old, new, by, now.timestamp())).map(drop)
    }
}
