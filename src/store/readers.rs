//! What was found in a feed's SQL files and query logs, so that none is parsed twice.

use super::{Store, to_json};
use crate::{model::Result, readers::Found};

impl Store {
    /// None unless it was stored with this signature, in a form that this release reads.
    pub fn found_readers(&self, feed: &str, source: &str, signature: i64) -> Result<Option<Found>> {
        let query = "SELECT body FROM readers WHERE (feed, source, signature) = (?1, ?2, ?3)";
        Ok(self.value::<String>(query, (feed, source, signature))?.and_then(|body| serde_json::from_str(&body).ok()))
    }

    pub fn keep_readers(&self, feed: &str, source: &str, signature: i64, found: &Found) -> Result<()> {
        let query = "INSERT OR REPLACE INTO readers VALUES (?1, ?2, ?3, ?4)";
        self.execute(query, (feed, source, signature, to_json(found))).map(drop)
    }

    /// Forgets all of a feed's sources but some. Gives the number that it forgot.
    pub fn forget_readers(&self, feed: &str, kept: &[&str]) -> Result<usize> {
        let gone = "FROM readers WHERE feed = ?1 AND source NOT IN (SELECT value FROM json_each(?2))";
        let parameters = (feed, &to_json(&kept));
        // A look takes no lock, and most calls have nothing to do.
        match self.value::<bool>(&format!("SELECT 1 {gone}"), parameters)? {
            Some(_) => self.execute(&format!("DELETE {gone}"), parameters),
            None => Ok(0),
        }
    }
}
