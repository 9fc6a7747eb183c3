//! The settings that all databases share, as a feed's source and as the place that it is loaded into.

use std::path::PathBuf;

use serde::Deserialize;

use super::VariableName;

/// A table or a query, as the configuration gives it.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(not(feature = "postgres"), expect(dead_code, reason = "every build reads the same configuration"))]
pub struct Database {
    pub url: Option<String>,
    pub table: Option<String>,
    pub query: Option<String>,
    pub date_column: Option<String>,
    pub instance_column: Option<String>,
    pub password_env: Option<VariableName>,
    pub ca_file: Option<PathBuf>,
}
