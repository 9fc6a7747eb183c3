//! What all databases share, as a feed's source and as the place that it is loaded into: settings, and finding loads.

use std::{collections::BTreeMap, path::PathBuf};

use serde::Deserialize;

use super::{Candidate, Listing, Search, VariableName, days};
use crate::model::Stamp;

/// An earlier date, such as `0001-01-01` or `-infinity`, stands for none, and the store could not read it back.
pub const FIRST_DAY: &str = "1000-01-01";

/// A table or a query, as the configuration gives it.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Database {
    pub url: Option<String>,
    pub table: Option<String>,
    pub query: Option<String>,
    pub date_column: Option<String>,
    pub instance_column: Option<String>,
    pub password_env: Option<VariableName>,
    pub ca_file: Option<PathBuf>,
    pub uri: Option<String>,
    pub uri_env: Option<VariableName>,
    pub driver: Option<PathBuf>,
    pub entrypoint: Option<String>,
    #[serde(default)]
    pub options: BTreeMap<String, String>,
    #[serde(default)]
    pub options_env: BTreeMap<String, VariableName>,
}

impl Database {
    /// One of its keys that only means something to an ADBC driver.
    pub(super) fn key_of_adbc(&self) -> Option<&'static str> {
        let keys = [
            ("uri", self.uri.is_some()),
            ("uri_env", self.uri_env.is_some()),
            ("driver", self.driver.is_some()),
            ("entrypoint", self.entrypoint.is_some()),
            ("options", !self.options.is_empty()),
            ("options_env", !self.options_env.is_empty()),
        ];
        keys.into_iter().find_map(|(key, is_given)| is_given.then_some(key))
    }

    /// Its query, with `$1` for the date and `$2` for the instance.
    pub(super) fn numbered_query(&self) -> Option<String> {
        let bound = [("'{date}'", "$1"), ("{date}", "$1"), ("'{instance}'", "$2"), ("{instance}", "$2")];
        let query = self.query.as_ref()?.trim().trim_end_matches(';').to_owned();
        Some(bound.iter().fold(query, |query, (name, parameter)| query.replace(name, parameter)))
    }

    /// Whether its loads are days of the rows, and not whatever it holds today.
    pub(super) fn is_dated(&self) -> bool {
        self.numbered_query().map_or(self.date_column.is_some(), |query| query.contains("$1"))
    }

    /// The loads that are still wanted. `in_table` has those of a table whose columns tell them apart. A dated load is
    /// only whole once its day is over. One without a date is whatever the table holds today.
    pub(super) fn listing(&self, in_table: Option<Vec<(String, Stamp)>>, search: &Search<'_>) -> Listing {
        // A query cannot be asked which instances it has, so the configuration says.
        let is_named = self.query.is_some() && !search.instances.is_empty();
        let instances = if is_named { search.instances } else { &[String::new()] };
        let loads_of = |instance: &String| {
            let days = if self.is_dated() { days::to_ask_for(instance, search) } else { vec![search.today] };
            days.into_iter().map(|day| (instance.clone(), day)).collect::<Vec<_>>()
        };
        let mut loads = in_table.unwrap_or_else(|| instances.iter().flat_map(loads_of).collect());
        loads.retain(|(instance, day)| (search.is_wanted)(instance, *day));
        loads.sort_by_key(|&(_, day)| day);
        let loads = loads.into_iter().map(|(instance, day)| Candidate::of_rows(instance, day)).collect();
        Listing { loads, ..Listing::default() }
    }
}
