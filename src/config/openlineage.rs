//! The `[openlineage]` table: where each load's result is sent as a data-quality event.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::source::VariableName;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OpenLineage {
    pub url: Endpoint,
    pub api_key_env: Option<VariableName>,
    /// That of the jobs.
    pub namespace: Option<String>,
    /// By feed, what other producers call the same data.
    #[serde(default)]
    pub datasets: BTreeMap<String, Dataset>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Dataset {
    pub namespace: String,
    pub name: String,
}

#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Endpoint(pub url::Url);

impl TryFrom<String> for Endpoint {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let url = url::Url::parse(&text).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        let mut url = url.ok_or("expected the address of a lineage server, such as \"https://marquez.example.com\"")?;
        if url.password().is_some() {
            return Err("the address holds a password; name the variable of a key in api_key_env instead");
        }
        // OpenLineage's own clients add this to a bare host.
        if url.path() == "/" {
            url.set_path("api/v1/lineage");
        }
        Ok(Self(url))
    }
}
