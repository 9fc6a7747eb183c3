//! A warehouse, or any database that has an ADBC driver. The driver is a library that the user installs.

#[cfg(feature = "adbc")]
mod client;
#[cfg(feature = "adbc")]
mod driver;
#[cfg(feature = "adbc")]
mod session;
#[cfg_attr(not(feature = "adbc"), allow(dead_code, reason = "every build reads the same configuration"))]
mod sql;

use std::{path::PathBuf, time::Duration};

use chrono_tz::Tz;
use sql::Dialect;

use super::{Candidate, Configured, Database, FileLayout, Listing, Opened, Scheme, Search, Settings, Source};
use crate::model::Result;

pub(super) const SCHEME: Scheme = Scheme { names: &["adbc"], configure, download: None };

#[derive(Clone, Debug)]
#[cfg_attr(not(feature = "adbc"), allow(dead_code, reason = "every build reads the same configuration"))]
struct Warehouse {
    /// The driver's name. It may be empty where the driver's file is named.
    name: String,
    dialect: Dialect,
    database: Database,
    base: PathBuf,
    timeout: Option<Duration>,
}

/// Whether an option or a parameter of this name holds a secret.
fn is_secret_name(name: &str) -> bool {
    ["password", "pwd", "secret", "token"].iter().any(|word| name.to_lowercase().ends_with(word))
}

/// The password in `user:password@host`, with or without a scheme before it, and the parameters that are secrets.
fn secrets_in(uri: &str) -> impl Iterator<Item = &str> {
    let rest = uri.split_once("://").map_or(uri, |split| split.1);
    let login = rest.rsplit_once('@').and_then(|split| split.0.split_once(':'));
    let password = login.filter(|(user, password)| *user != "file" && !password.contains(['/', '\\']));
    let parameters = uri.split(['?', '&', ';', ' ']).filter_map(|pair| pair.split_once('='));
    password.into_iter().chain(parameters.filter(|pair| is_secret_name(pair.0))).map(|pair| pair.1)
}

fn configure(path: &str, Settings { adbc, base, timeout, .. }: &Settings) -> Configured {
    let example = "adbc = { uri_env = \"…\", table = \"…\" }";
    let mut database = adbc.clone().ok_or_else(|| format!("a warehouse as the path needs {example}"))?;
    let name = path.trim_start_matches("adbc://").trim_end_matches('/').to_owned();
    let is_name = name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    let fault = match () {
        () if !is_name || (name.is_empty() && database.driver.is_none()) => {
            "ADBC needs the driver's name alone, as in \"adbc://snowflake\"; its file goes in driver, and the address in uri_env"
        }
        () if database.table.is_some() == database.query.is_some() => "ADBC needs either a table or a query",
        () if database.uri.is_some() && database.uri_env.is_some() => "ADBC takes either uri or uri_env",
        () if database.uri.iter().any(|uri| secrets_in(uri).next().is_some()) => {
            "the uri holds a password; name its variable in uri_env instead"
        }
        () if database.options.iter().any(|(name, value)| is_secret_name(name) && value.parse::<bool>().is_err()) => {
            "an option holds a secret; name its variable in options_env instead"
        }
        () if database.url.as_ref().is_some_and(|url| url != path) => "an ADBC driver's address goes in uri or uri_env",
        () if database.ca_file.is_some() => {
            "an ADBC driver has its own way to name a certificate, in the uri or options"
        }
        () => "",
    };
    if !fault.is_empty() {
        return Err(fault.to_owned());
    }
    let file_name = database.driver.as_ref().and_then(|file| file.file_name()).unwrap_or_default();
    let dialect = Dialect::of(&format!("{name} {}", file_name.display()));
    // A bare name is left to the driver manager, which knows where such are installed.
    database.driver = database.driver.map(|file| {
        let located = base.join(&file);
        if located.exists() || file.components().count() > 1 {
            std::path::absolute(located).unwrap_or(file)
        } else {
            file
        }
    });
    Ok(Box::new(Warehouse { name, dialect, database, base: base.clone(), timeout: *timeout }))
}

impl Source for Warehouse {
    fn list(&self, search: &Search<'_>) -> Result<Listing> {
        let in_table = self.dialect.loads_in_table(&self.database, search.today.date());
        let in_table = in_table.map(|query| client::loads(self, query, search.today, search.zone)).transpose()?;
        Ok(self.database.listing(in_table, search))
    }

    fn waits_for_end_of_day(&self) -> bool {
        self.database.is_dated()
    }

    fn open(&self, load: &Candidate, zone: Tz) -> Result<Opened<'_>> {
        let query = self.dialect.rows_of_load(&self.database, &load.instance, load.stamp.date())?;
        Ok(Opened::Rows(Box::new(move |job| client::read(self, query, zone, job))))
    }

    fn layout(&self) -> Option<&FileLayout> {
        None
    }
}

#[cfg(not(feature = "adbc"))]
mod client {
    use super::{Result, Tz, Warehouse};
    use crate::{model::Stamp, profile::Profile, read::Job, source::not_built};

    pub fn read(_: &Warehouse, _: String, _: Tz, _: Job<'_>) -> Result<Profile> {
        Err(not_built("adbc"))
    }

    pub fn loads(_: &Warehouse, _: String, _: Stamp, _: Tz) -> Result<Vec<(String, Stamp)>> {
        Err(not_built("adbc"))
    }
}
