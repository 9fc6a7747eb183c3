//! Who may do what in the app and the API.

use std::fmt;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum UserRole {
    /// Reads the pages and the API
    Viewer,
    /// Also decides about changes and baselines, and downloads rows
    Reviewer,
    /// Reads, and hands in loads
    Loader,
}

impl fmt::Display for UserRole {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["viewer", "reviewer", "loader"][*self as usize])
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct User {
    pub name: String,
    pub role: UserRole,
    pub added_at: DateTime<Utc>,
    pub added_by: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub removed_at: Option<DateTime<Utc>>,
}
