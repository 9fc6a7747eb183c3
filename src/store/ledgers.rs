//! A feed's ledger, from the store and back.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use rusqlite::Row;
use serde::{Deserialize, Serialize};

use super::{Store, from_json, instant, to_json};
use crate::{
    model::{Result, Stamp},
    track::{Baseline, Entry, Episode, FeedLedger, Load, Review},
};

/// One file of a load, as evidence.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileRecord {
    pub name: String,
    pub location: String,
    pub bytes: u64,
    pub sha256: String,
    /// It came through the API, so `location` only says from whom.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_sent: bool,
}

const LOAD_COLUMNS: &str =
    "id, instance, json_quote(stamp), rows, shape_hash, fingerprint, arrived_at, recorded_at, on_arrival, judgement";

fn load(row: &Row<'_>) -> rusqlite::Result<Load> {
    Ok(Load {
        id: row.get(0)?,
        instance: row.get(1)?,
        stamp: from_json(row, 2)?,
        rows: row.get::<_, i64>(3)?.cast_unsigned(),
        shape_hash: row.get(4)?,
        fingerprint: row.get(5)?,
        arrived_at: instant(row, 6)?,
        recorded_at: instant(row, 7)?,
        on_arrival: from_json(row, 8)?,
        judgement: from_json(row, 9)?,
    })
}

impl Store {
    pub fn ledger(&self, feed: &str) -> Result<FeedLedger> {
        self.read(|| {
            let mut ledger = self.ledger_without_loads(feed)?;
            let loads = format!(
                "SELECT {LOAD_COLUMNS} FROM loads WHERE feed = ?1 AND NOT is_replaced ORDER BY instance, stamp"
            );
            for load in self.rows(&loads, [feed], load)? {
                ledger.loads.entry(load.instance.clone()).or_default().push(load);
            }
            Ok(ledger)
        })
    }

    pub fn ledger_without_loads(&self, feed: &str) -> Result<FeedLedger> {
        self.read(|| {
            let mut ledger = FeedLedger { next_change: self.next_change()?, ..FeedLedger::default() };
            let baselines = "SELECT body FROM baselines WHERE feed = ?1 AND body IS NOT NULL ORDER BY id";
            self.rows(baselines, [feed], |row| from_json(row, 0))?
                .into_iter()
                .for_each(|one| ledger.baselines.push(one));
            let episodes: Vec<Episode> =
                self.rows("SELECT body FROM episodes WHERE feed = ?1", [feed], |row| from_json(row, 0))?;
            ledger.episodes = episodes.into_iter().map(|episode| (episode.id(), episode)).collect();
            let reviews =
                "SELECT body FROM reviews JOIN changes ON changes.id = change WHERE feed = ?1 ORDER BY reviews.id";
            for review in self.rows(reviews, [feed], |row| from_json::<Review>(row, 0))? {
                ledger.reviews.entry(review.change).or_default().push(review);
            }
            let entries = "SELECT body FROM entries WHERE feed = ?1 ORDER BY id";
            ledger.entries = self.rows(entries, [feed], |row| from_json(row, 0))?;
            Ok(ledger)
        })
    }

    /// The number of the latest edit of any of a feed's loads or their profiles.
    pub fn latest_load_edit(&self, feed: &str) -> Result<i64> {
        Ok(self.value("SELECT coalesce(max(edit), 0) FROM load_edits WHERE feed = ?1", [feed])?.unwrap_or(0))
    }

    /// Each instance and date that has been edited since, in date order, with the load that it has now.
    pub fn loads_edited_after(&self, feed: &str, edit: i64) -> Result<Vec<(String, Stamp, Option<Load>)>> {
        let query = format!(
            "SELECT {LOAD_COLUMNS} FROM (SELECT feed, instance, stamp FROM load_edits WHERE feed = ?1 AND edit > ?2) \
            LEFT JOIN (SELECT * FROM loads WHERE NOT is_replaced) USING (feed, instance, stamp) ORDER BY stamp"
        );
        self.rows(&query, (feed, edit), |row| {
            let is_there = row.get::<_, Option<i64>>(0)?.is_some();
            Ok((row.get(1)?, from_json(row, 2)?, is_there.then(|| load(row)).transpose()?))
        })
    }

    /// It goes up with every edit of a feed's ledger, so that a copy in memory can tell that it is out of date.
    pub fn revision(&self, feed: &str) -> Result<u64> {
        Ok(self.setting(&format!("revision of {feed}"))?.unwrap_or(0))
    }

    /// Runs `edit` in a transaction, and gives the feed's revision after it.
    pub fn revise<T>(&self, feed: &str, edit: impl FnOnce() -> Result<T>) -> Result<(T, u64)> {
        self.write(|| {
            let rows_written = self.connection.total_changes();
            let value = edit()?;
            if self.connection.total_changes() != rows_written {
                self.set(&format!("revision of {feed}"), &(self.revision(feed)? + 1))?;
            }
            Ok((value, self.revision(feed)?))
        })
    }

    pub fn next_change(&self) -> Result<i64> {
        Ok(self.value("SELECT coalesce(max(id), 0) + 1 FROM changes", [])?.unwrap_or(1))
    }

    /// Writes what the ledger has edited.
    pub fn save(&self, feed: &str, ledger: &mut FeedLedger) -> Result<()> {
        for change in self.next_change()?..ledger.next_change {
            self.execute("INSERT INTO changes (id, feed) VALUES (?1, ?2)", (change, feed))?;
        }
        for (instance, stamp) in std::mem::take(&mut ledger.edited_loads) {
            if let Some(load) = ledger.load(&instance, stamp) {
                self.update_load(load)?;
            }
        }
        for id in std::mem::take(&mut ledger.edited_episodes) {
            let (instance, key, first) = (&id.0, to_json(&id.1), id.2.to_string());
            match ledger.episodes.get(&id) {
                Some(episode) => self.execute(
                    "INSERT OR REPLACE INTO episodes VALUES (?1, ?2, ?3, ?4, ?5, ?6)",
                    (feed, instance, key, first, episode.change, to_json(episode)),
                ),
                None => self.execute(
                    "DELETE FROM episodes WHERE (feed, instance, key, first) = (?1, ?2, ?3, ?4)",
                    (feed, instance, key, first),
                ),
            }?;
        }
        Ok(())
    }

    pub fn update_load(&self, load: &Load) -> Result<()> {
        self.execute(
            "UPDATE loads SET on_arrival = ?2, judgement = ?3 WHERE id = ?1",
            (load.id, to_json(&load.on_arrival), to_json(&load.judgement)),
        )
        .map(drop)
    }

    /// Stores what a second reading of the same files has made of a load.
    pub fn update_reading(&self, load: &Load) -> Result<()> {
        let query = "UPDATE loads SET rows = ?2, shape_hash = ?3, fingerprint = ?4 WHERE id = ?1";
        self.execute(query, (load.id, load.rows.cast_signed(), &load.shape_hash, &load.fingerprint))?;
        self.update_load(load)
    }

    /// Stores a load in place of any other of its date, and gives its id.
    pub fn add_load(&self, feed: &str, load: &Load, files: &[FileRecord]) -> Result<i64> {
        let stamp = load.stamp.to_string();
        self.execute(
            "UPDATE loads SET is_replaced = 1 WHERE (feed, instance, stamp) = (?1, ?2, ?3) AND NOT is_replaced",
            (feed, &load.instance, &stamp),
        )?;
        let (on_arrival, judgement, times) = (
            to_json(&load.on_arrival),
            to_json(&load.judgement),
            (load.arrived_at.timestamp(), load.recorded_at.timestamp()),
        );
        self.execute(
            "INSERT INTO loads VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, 0)",
            (
                feed,
                &load.instance,
                stamp,
                load.rows.cast_signed(),
                &load.shape_hash,
                &load.fingerprint,
                to_json(&files),
                times.0,
                times.1,
                on_arrival,
                judgement,
            ),
        )?;
        Ok(self.connection.last_insert_rowid())
    }

    /// The loads that corrections have replaced or people have struck out, oldest first.
    pub fn replaced_loads(&self, feed: &str) -> Result<Vec<Load>> {
        self.rows(
            &format!("SELECT {LOAD_COLUMNS} FROM loads WHERE feed = ?1 AND is_replaced ORDER BY id"),
            [feed],
            load,
        )
    }

    /// Strikes a load out. It stays in the store, as one that is replaced does.
    pub fn forget_load(&self, load: i64, by: &str, now: DateTime<Utc>) -> Result<()> {
        self.mark_replaced(load)?;
        self.execute("INSERT INTO forgotten VALUES (?1, ?2, ?3)", (load, by, now.timestamp())).map(drop)
    }

    /// By load, who struck it out and when.
    pub fn forgotten(&self, feed: &str) -> Result<BTreeMap<i64, (String, DateTime<Utc>)>> {
        let query = "SELECT load, forgotten_by, forgotten_at FROM forgotten JOIN loads ON id = load WHERE feed = ?1";
        Ok(self.rows(query, [feed], |row| Ok((row.get(0)?, (row.get(1)?, instant(row, 2)?))))?.into_iter().collect())
    }

    /// Whether a load of this date and content has been struck out.
    pub fn is_forgotten(&self, feed: &str, load: &Load) -> Result<bool> {
        let query = "SELECT 1 FROM loads JOIN forgotten ON id = load \
            WHERE (feed, instance, stamp) = (?1, ?2, ?3) AND fingerprint = ?4";
        Ok(self.value::<bool>(query, (feed, &load.instance, load.stamp.to_string(), &load.fingerprint))?.is_some())
    }

    pub fn files_of(&self, load: i64) -> Result<Vec<FileRecord>> {
        Ok(self
            .rows("SELECT files FROM loads WHERE id = ?1", [load], |row| from_json(row, 0))?
            .pop()
            .unwrap_or_default())
    }

    pub fn feed_of_change(&self, change: i64) -> Result<Option<String>> {
        self.value("SELECT feed FROM changes WHERE id = ?1", [change])
    }

    pub fn add_review(&self, review: &Review) -> Result<()> {
        self.execute("INSERT INTO reviews (change, body) VALUES (?1, ?2)", (review.change, to_json(review))).map(drop)
    }

    pub fn add_entry(&self, feed: &str, entry: &Entry) -> Result<()> {
        self.execute("INSERT INTO entries (feed, body) VALUES (?1, ?2)", (feed, to_json(entry))).map(drop)
    }

    /// Events are numbered across all feeds.
    pub fn next_event(&self) -> Result<i64> {
        Ok(self.value("SELECT count(*) + 1 FROM entries WHERE body ->> 'act' = 'event'", [])?.unwrap_or(1))
    }

    /// The id for the next baseline, and the highest id of any load.
    pub fn next_baseline(&self) -> Result<(i64, i64)> {
        let query = "SELECT (SELECT coalesce(max(id), 0) + 1 FROM baselines), (SELECT coalesce(max(id), 0) FROM loads)";
        self.check(self.connection.query_row(query, [], |row| row.try_into()))
    }

    pub fn update_baseline(&self, baseline: &Baseline) -> Result<()> {
        self.execute("UPDATE baselines SET body = ?2 WHERE id = ?1", (baseline.id, to_json(baseline))).map(drop)
    }
}
