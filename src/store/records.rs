//! Baseline versions, notices, sightings and mailed quarters.

use chrono::{DateTime, NaiveDate, Utc};
use hashbrown::HashSet;
use serde::Serialize;

use super::{Store, from_json, instant, to_json};
use crate::{
    model::Result,
    track::{Baseline, Notice},
};

#[derive(Clone, Debug, Serialize)]
pub struct Version {
    #[serde(skip)]
    pub instance: String,
    pub version: i64,
    pub by: String,
    pub at: DateTime<Utc>,
    /// The change whose acceptance made it; none for an approval.
    pub change: Option<i64>,
}

impl Store {
    /// `origin` is the approved baseline, or the accepted change. Gives the version's number.
    pub fn add_version(
        &self,
        feed: &str,
        instance: &str,
        by: &str,
        at: DateTime<Utc>,
        origin: std::result::Result<&Baseline, i64>,
    ) -> Result<i64> {
        let next = "SELECT coalesce(max(version), 0) + 1 FROM baselines WHERE feed = ?1 AND instance = ?2";
        let version = self.value(next, (feed, instance))?.unwrap_or(1);
        let (id, body) = origin.ok().map(|baseline| (baseline.id, to_json(baseline))).unzip();
        self.execute(
            "INSERT INTO baselines VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)",
            (id, feed, instance, version, by, at.timestamp(), origin.err(), body),
        )?;
        Ok(version)
    }

    pub fn versions(&self, feed: &str) -> Result<Vec<Version>> {
        self.rows(
            "SELECT instance, version, approved_by, approved_at, change FROM baselines WHERE feed = ?1 ORDER BY id",
            [feed],
            |row| {
                Ok(Version {
                    instance: row.get(0)?,
                    version: row.get(1)?,
                    by: row.get(2)?,
                    at: instant(row, 3)?,
                    change: row.get(4)?,
                })
            },
        )
    }

    /// Gives the notice back with its id.
    pub fn add_notice(&self, notice: Notice, now: DateTime<Utc>) -> Result<Notice> {
        self.write(|| {
            let notice =
                Notice { id: self.value("SELECT coalesce(max(id), 0) + 1 FROM notices", [])?.unwrap_or(1), ..notice };
            self.execute(
                "INSERT INTO notices VALUES (?1, ?2, ?3, ?4)",
                (notice.id, &notice.feed, now.timestamp(), to_json(&notice)),
            )?;
            Ok(notice)
        })
    }

    pub fn update_notice(&self, notice: &Notice) -> Result<()> {
        self.execute("UPDATE notices SET body = ?2 WHERE id = ?1", (notice.id, to_json(notice))).map(drop)
    }

    pub fn notices(&self, feed: Option<&str>) -> Result<Vec<Notice>> {
        self.rows("SELECT body FROM notices WHERE ?1 IS NULL OR feed = ?1 ORDER BY id", [feed], |row| from_json(row, 0))
    }

    pub fn sightings(&self, feed: &str) -> Result<HashSet<i64>> {
        Ok(self
            .rows("SELECT signature FROM sightings WHERE feed = ?1", [feed], |row| row.get(0))?
            .into_iter()
            .collect())
    }

    /// Whether the subject is new, or looked otherwise when it was last seen.
    pub fn sight(&self, feed: &str, subject: &str, signature: i64) -> Result<bool> {
        let query =
            "INSERT INTO sightings VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET signature = ?3 WHERE signature != ?3";
        Ok(self.execute(query, (feed, crate::sketch::hash(subject.as_bytes()).cast_signed(), signature))? > 0)
    }

    /// A vendor's quarter as it was mailed, and when.
    pub fn mailed_tally(&self, quarter: &str, vendor: &str) -> Result<Option<(DateTime<Utc>, serde_json::Value)>> {
        let query = "SELECT mailed_at, body FROM tallies WHERE quarter = ?1 AND vendor = ?2";
        Ok(self.rows(query, (quarter, vendor), |row| Ok((instant(row, 0)?, from_json(row, 1)?)))?.pop())
    }

    /// Whether a feed has a baseline, and loads between two dates.
    pub fn has_judged_loads(&self, feed: &str, from: NaiveDate, to: NaiveDate) -> Result<bool> {
        let loads =
            "SELECT 1 FROM loads WHERE feed = ?1 AND NOT is_replaced AND substr(stamp, 1, 10) BETWEEN ?2 AND ?3";
        let query = format!("SELECT EXISTS (SELECT 1 FROM baselines WHERE feed = ?1) AND EXISTS ({loads})");
        Ok(self.value(&query, (feed, from.to_string(), to.to_string()))?.unwrap_or(false))
    }

    pub fn keep_tally(&self, quarter: &str, vendor: &str, now: DateTime<Utc>, tally: &impl Serialize) -> Result<()> {
        self.execute("INSERT INTO tallies VALUES (?1, ?2, ?3, ?4)", (quarter, vendor, now.timestamp(), to_json(tally)))
            .map(drop)
    }

    /// Replaces each of `values`, as JSON spells it, in the quarters that were mailed.
    pub fn redact_tallies(&self, values: &[String], with: &str) -> Result<()> {
        let inner = |text: &str| to_json(&text).trim_matches('"').to_owned();
        values.iter().try_for_each(|value| {
            self.execute("UPDATE tallies SET body = replace(body, ?1, ?2)", (inner(value), inner(with))).map(drop)
        })
    }
}
