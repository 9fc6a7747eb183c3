//! What has to be told, and the messages that wait to be sent.

use chrono::{DateTime, Utc};
use rusqlite::Row;
use serde::{Deserialize, Serialize};

use super::{Store, from_json, instant, to_json};
use crate::{model::Result, track::News};

/// One message to one destination.
#[derive(Clone, Debug, Serialize)]
pub struct Letter {
    pub message_id: String,
    /// `mail:ADDRESS`, or `webhook:VARIABLE`. A webhook's address is a secret, and is never stored.
    pub destination: String,
    pub feed: Option<String>,
    pub subject: String,
    #[serde(skip)]
    pub content: Vec<u8>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Waiting {
    #[serde(flatten)]
    pub letter: Letter,
    pub created_at: DateTime<Utc>,
    pub attempts: u32,
    pub retry_at: Option<DateTime<Utc>>,
    pub error: Option<String>,
    /// From then on it is only sent by `alerts retry`.
    pub set_aside_at: Option<DateTime<Utc>>,
}

impl Waiting {
    pub fn count_set_aside(outbox: &[Self]) -> usize {
        outbox.iter().filter(|waiting| waiting.set_aside_at.is_some()).count()
    }
}

/// One pass's sending, however many drains it takes.
pub struct Round {
    pub id: i64,
    pub now: DateTime<Utc>,
    /// A time to wait for that lies beyond this was set by another clock, and does not count.
    pub horizon: DateTime<Utc>,
}

/// A letter whose time has come, without its content.
pub struct Due {
    pub id: i64,
    pub message_id: String,
    pub destination: String,
    pub attempts: u32,
}

/// A server has failed, and is left alone for the rest of that round and until a time.
#[derive(Serialize, Deserialize)]
pub struct Pause {
    pub round: i64,
    pub until: DateTime<Utc>,
    /// How many times in a row it has failed.
    pub failures: u32,
    pub cause: String,
}

/// What the name of a pause's setting starts with. The server follows it.
const PAUSE: &str = "pause of ";

const LETTER: &str = "message_id, destination, feed, subject, content";

fn letter(row: &Row<'_>) -> rusqlite::Result<Letter> {
    Ok(Letter {
        message_id: row.get(0)?,
        destination: row.get(1)?,
        feed: row.get(2)?,
        subject: row.get(3)?,
        content: row.get(4)?,
    })
}

fn optional_instant(row: &Row<'_>, at: usize) -> rusqlite::Result<Option<DateTime<Utc>>> {
    Ok(row.get::<_, Option<i64>>(at)?.and_then(|seconds| DateTime::from_timestamp(seconds, 0)))
}

impl Store {
    pub fn add_news(&self, feed: &str, news: &News, for_digest: bool, now: DateTime<Utc>) -> Result<()> {
        self.execute(
            "INSERT INTO news VALUES (NULL, ?1, ?2, ?3, ?4)",
            (feed, for_digest, now.timestamp(), to_json(news)),
        )
        .map(drop)
    }

    /// Removes and gives a feed's news, oldest first.
    pub fn take_news(&self, feed: &str, for_digest: bool) -> Result<Vec<News>> {
        let news = self.rows(
            "SELECT body FROM news WHERE feed = ?1 AND for_digest = ?2 ORDER BY id",
            (feed, for_digest),
            |row| from_json(row, 0),
        )?;
        self.execute("DELETE FROM news WHERE feed = ?1 AND for_digest = ?2", (feed, for_digest))?;
        Ok(news)
    }

    pub fn has_news(&self, feed: &str, for_digest: bool) -> Result<bool> {
        Ok(self.value::<bool>("SELECT 1 FROM news WHERE feed = ?1 AND for_digest = ?2", (feed, for_digest))?.is_some())
    }

    pub fn oldest_digest_news(&self) -> Result<Option<DateTime<Utc>>> {
        Ok(self.rows("SELECT at FROM news WHERE for_digest ORDER BY at LIMIT 1", [], |row| instant(row, 0))?.pop())
    }

    pub fn told_at(&self, change: i64) -> Result<Option<DateTime<Utc>>> {
        Ok(self
            .rows("SELECT told_at FROM changes WHERE id = ?1 AND told_at IS NOT NULL", [change], |row| instant(row, 0))?
            .pop())
    }

    pub fn note_told(&self, change: i64, now: DateTime<Utc>) -> Result<()> {
        self.execute("UPDATE changes SET told_at = ?2 WHERE id = ?1", (change, now.timestamp())).map(drop)
    }

    /// A number that no message in the outbox has had.
    pub fn next_letter(&self) -> Result<i64> {
        Ok(self.value("SELECT coalesce(max(id), 0) + 1 FROM outbox", [])?.unwrap_or(1))
    }

    pub fn post(&self, letter: &Letter, now: DateTime<Utc>) -> Result<()> {
        let query = "INSERT INTO outbox (message_id, destination, feed, subject, content, created_at) VALUES (?1, ?2, ?3, ?4, ?5, ?6)";
        self.execute(
            query,
            (&letter.message_id, &letter.destination, &letter.feed, &letter.subject, &letter.content, now.timestamp()),
        )
        .map(drop)
    }

    /// Every letter that has not gone, those that are set aside included.
    pub fn unsent(&self) -> Result<Vec<Waiting>> {
        let query = format!(
            "SELECT {LETTER}, created_at, attempts, retry_at, error, set_aside_at FROM outbox WHERE sent_at IS NULL ORDER BY id"
        );
        self.rows(&query, [], |row| {
            Ok(Waiting {
                letter: letter(row)?,
                created_at: instant(row, 5)?,
                attempts: row.get(6)?,
                retry_at: optional_instant(row, 7)?,
                error: row.get(8)?,
                set_aside_at: optional_instant(row, 9)?,
            })
        })
    }

    /// The letters after the id `after` that are to be tried in a round, oldest first.
    pub fn due_letters(&self, round: &Round, after: i64) -> Result<Vec<Due>> {
        let query = "SELECT id, message_id, destination, attempts FROM outbox INDEXED BY due
            WHERE sent_at IS NULL AND set_aside_at IS NULL AND id > ?1 AND failed_in_round IS NOT ?2
            AND (retry_at IS NULL OR retry_at <= ?3 OR retry_at > ?4) ORDER BY id";
        self.rows(query, (after, round.id, round.now.timestamp(), round.horizon.timestamp()), |row| {
            Ok(Due { id: row.get(0)?, message_id: row.get(1)?, destination: row.get(2)?, attempts: row.get(3)? })
        })
    }

    /// None if it has been dropped, as by a purge.
    pub fn unsent_letter(&self, id: i64) -> Result<Option<Letter>> {
        Ok(self.rows(&format!("SELECT {LETTER} FROM outbox WHERE id = ?1 AND sent_at IS NULL"), [id], letter)?.pop())
    }

    /// An alert's text is not kept once it has gone: the ledger has all that it said.
    pub fn note_sent(&self, id: i64, now: DateTime<Utc>) -> Result<()> {
        let query = "UPDATE outbox SET sent_at = ?2, error = NULL, content = x'', subject = iif(feed IS NULL, subject, '') WHERE id = ?1";
        self.execute(query, (id, now.timestamp())).map(drop)
    }

    pub fn note_failed(&self, id: i64, error: &str, round: &Round, retry_at: DateTime<Utc>) -> Result<()> {
        self.execute(
            "UPDATE outbox SET attempts = attempts + 1, error = ?2, failed_in_round = ?3, retry_at = ?4 WHERE id = ?1",
            (id, error, round.id, retry_at.timestamp()),
        )
        .map(drop)
    }

    pub fn set_aside(&self, id: i64, error: &str, now: DateTime<Utc>) -> Result<()> {
        self.execute(
            "UPDATE outbox SET attempts = attempts + 1, error = ?2, retry_at = NULL, set_aside_at = ?3 WHERE id = ?1",
            (id, error, now.timestamp()),
        )
        .map(drop)
    }

    /// Gives the number of letters that were set aside, and will now never go.
    pub fn discard_set_aside(&self) -> Result<usize> {
        let query = "UPDATE outbox SET sent_at = created_at, content = x'', subject = '' \
            WHERE sent_at IS NULL AND set_aside_at IS NOT NULL";
        self.execute(query, [])
    }

    /// Gives the number of unsent letters.
    pub fn make_all_due(&self) -> Result<usize> {
        let query =
            "UPDATE outbox SET retry_at = NULL, set_aside_at = NULL, failed_in_round = NULL WHERE sent_at IS NULL";
        self.execute(query, [])
    }

    /// A server's latest pause, which may have run out, unless the server has worked since.
    pub fn pause_of(&self, server: &str) -> Result<Option<Pause>> {
        self.setting(&format!("{PAUSE}{server}"))
    }

    pub fn pause(&self, server: &str, pause: &Pause) -> Result<()> {
        self.set(&format!("{PAUSE}{server}"), pause)
    }

    pub fn end_pause(&self, server: &str) -> Result<()> {
        self.execute("DELETE FROM settings WHERE name = ?1", [format!("{PAUSE}{server}")]).map(drop)
    }

    pub fn end_pauses(&self) -> Result<()> {
        self.execute("DELETE FROM settings WHERE instr(name, ?1) = 1", [PAUSE]).map(drop)
    }

    /// Drops a feed's unsent alerts, and says whether there were any.
    pub fn drop_unsent(&self, feed: &str) -> Result<bool> {
        Ok(self.execute(
            "UPDATE outbox SET sent_at = created_at, content = x'', subject = '' WHERE feed = ?1 AND sent_at IS NULL",
            [feed],
        )? > 0)
    }
}
