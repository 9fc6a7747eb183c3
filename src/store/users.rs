//! Users. Only the hash of a token is kept.

use chrono::{DateTime, Utc};
use rusqlite::Row;

use super::{Store, from_json, instant};
use crate::model::{Result, User};

const USERS: &str = "SELECT name, json_quote(role), added_at, added_by, removed_at FROM users";

fn user(row: &Row<'_>) -> rusqlite::Result<User> {
    let removed_at: Option<i64> = row.get(4)?;
    Ok(User {
        name: row.get(0)?,
        role: from_json(row, 1)?,
        added_at: instant(row, 2)?,
        added_by: row.get(3)?,
        removed_at: removed_at.and_then(|seconds| DateTime::from_timestamp(seconds, 0)),
    })
}

impl Store {
    /// Those who were removed too, oldest first.
    pub fn users(&self) -> Result<Vec<User>> {
        self.rows(&format!("{USERS} ORDER BY id"), [], user)
    }

    pub fn has_had_users(&self) -> Result<bool> {
        Ok(self.value::<bool>("SELECT 1 FROM users LIMIT 1", [])?.is_some())
    }

    pub fn user_with(&self, token_hash: &str) -> Result<Option<User>> {
        Ok(self.rows(&format!("{USERS} WHERE token_hash = ?1 AND removed_at IS NULL"), [token_hash], user)?.pop())
    }

    pub fn add_user(&self, user: &User, token_hash: &str) -> Result<()> {
        let values = (&user.name, user.role.to_string(), token_hash, user.added_at.timestamp(), &user.added_by);
        self.execute("INSERT INTO users VALUES (NULL, ?1, ?2, ?3, ?4, ?5, NULL, NULL)", values).map(drop)
    }

    pub fn remove_user(&self, name: &str, by: Option<&str>, now: DateTime<Utc>) -> Result<()> {
        let query = "UPDATE users SET removed_at = ?2, removed_by = ?3 WHERE name = ?1 AND removed_at IS NULL";
        self.execute(query, (name, now.timestamp(), by)).map(drop)
    }
}
