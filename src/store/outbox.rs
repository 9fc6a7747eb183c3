//! What has to be told, and the messages that wait to be sent.

use chrono::{DateTime, Utc};
use serde::Serialize;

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
    #[serde(skip)]
    pub id: i64,
    #[serde(flatten)]
    pub letter: Letter,
    pub created_at: DateTime<Utc>,
    pub attempts: u32,
    pub retry_at: Option<DateTime<Utc>>,
    pub error: Option<String>,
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

    pub fn unsent(&self) -> Result<Vec<Waiting>> {
        let query = "SELECT id, message_id, destination, feed, subject, content, created_at, attempts, retry_at, error FROM outbox WHERE sent_at IS NULL ORDER BY id";
        self.rows(query, [], |row| {
            let letter = Letter {
                message_id: row.get(1)?,
                destination: row.get(2)?,
                feed: row.get(3)?,
                subject: row.get(4)?,
                content: row.get(5)?,
            };
            let retry_at = row.get::<_, Option<i64>>(8)?.and_then(|at| DateTime::from_timestamp(at, 0));
            Ok(Waiting {
                id: row.get(0)?,
                letter,
                created_at: instant(row, 6)?,
                attempts: row.get(7)?,
                retry_at,
                error: row.get(9)?,
            })
        })
    }

    /// An alert's text is not kept once it has gone: the ledger has all that it said.
    pub fn note_sent(&self, id: i64, now: DateTime<Utc>) -> Result<()> {
        let query = "UPDATE outbox SET sent_at = ?2, error = NULL, content = x'', subject = iif(feed IS NULL, subject, '') WHERE id = ?1";
        self.execute(query, (id, now.timestamp())).map(drop)
    }

    pub fn note_failed(&self, id: i64, error: &str, retry_at: DateTime<Utc>) -> Result<()> {
        self.execute(
            "UPDATE outbox SET attempts = attempts + 1, error = ?2, retry_at = ?3 WHERE id = ?1",
            (id, error, retry_at.timestamp()),
        )
        .map(drop)
    }

    /// Drops a feed's unsent alerts, and says whether there were any.
    pub fn drop_unsent(&self, feed: &str) -> Result<bool> {
        Ok(self.execute(
            "UPDATE outbox SET sent_at = created_at, content = x'', subject = '' WHERE feed = ?1 AND sent_at IS NULL",
            [feed],
        )? > 0)
    }
}
