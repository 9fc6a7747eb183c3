//! PostgreSQL, read in a read-only transaction, row by row, with the load's date and instance bound as parameters.

#[cfg_attr(not(feature = "postgres"), allow(dead_code, reason = "every build reads the same configuration"))]
mod address;
#[cfg(feature = "postgres")]
mod cells;
#[cfg(feature = "postgres")]
mod client;
#[cfg(feature = "postgres")]
mod connect;
#[cfg(feature = "postgres")]
mod session;
#[cfg_attr(not(feature = "postgres"), allow(dead_code, reason = "every build reads the same configuration"))]
mod sql;

use std::time::Duration;

use address::ConnectionUrl;
use chrono_tz::Tz;

use super::{Candidate, Configured, Database, FileLayout, Listing, Opened, Scheme, Search, Settings, Source};
use crate::model::Result;

pub(super) const SCHEME: Scheme = Scheme { names: &["postgres", "postgresql"], configure, download: None };

#[derive(Debug)]
#[cfg_attr(not(feature = "postgres"), allow(dead_code, reason = "every build reads the same configuration"))]
struct Postgres {
    url: ConnectionUrl,
    database: Database,
    timeout: Option<Duration>,
}

fn configure(path: &str, Settings { postgres, base, timeout, .. }: &Settings) -> Configured {
    let mut database =
        postgres.clone().ok_or("a database as the path needs postgres = { table = \"…\" } or { query = \"…\" }")?;
    let url = ConnectionUrl::parse(database.url.as_deref().unwrap_or(path), base)?;
    if let Some(key) = database.key_of_adbc() {
        return Err(format!(
            "{key} is a key of adbc, and the address is PostgreSQL's; write adbc://postgresql for that"
        ));
    }
    if database.table.is_some() == database.query.is_some() {
        return Err("PostgreSQL needs either a table or a query".to_owned());
    }
    database.ca_file = database.ca_file.map(|file| base.join(file));
    Ok(Box::new(Postgres { url, database, timeout: *timeout }))
}

impl Source for Postgres {
    fn list(&self, search: &Search<'_>) -> Result<Listing> {
        let in_table = sql::loads_in_table(&self.database);
        let in_table = in_table.map(|query| client::loads(self, &query, search.today, search.zone)).transpose()?;
        let listing = self.database.listing(in_table, search);
        // Listing a query's loads asks the server nothing. One that is silent or locked is to cost one wait.
        if self.database.query.is_some() && listing.loads.len() > 1 {
            client::try_query(self, search.zone)?;
        }
        Ok(listing)
    }

    fn waits_for_end_of_day(&self) -> bool {
        self.database.is_dated()
    }

    fn open(&self, load: &Candidate, zone: Tz) -> Result<Opened<'_>> {
        let (instance, stamp) = (load.instance.clone(), load.stamp);
        Ok(Opened::Rows(Box::new(move |job| client::read(self, &instance, stamp, zone, job))))
    }

    fn layout(&self) -> Option<&FileLayout> {
        None
    }
}

#[cfg(not(feature = "postgres"))]
mod client {
    use super::{Postgres, Result, Tz};
    use crate::{model::Stamp, profile::Profile, read::Job, source::not_built};

    pub fn read(_: &Postgres, _: &str, _: Stamp, _: Tz, _: Job<'_>) -> Result<Profile> {
        Err(not_built("postgres"))
    }

    pub fn loads(_: &Postgres, _: &str, _: Stamp, _: Tz) -> Result<Vec<(String, Stamp)>> {
        Err(not_built("postgres"))
    }

    pub fn try_query(_: &Postgres, _: Tz) -> Result<()> {
        Err(not_built("postgres"))
    }
}
