//! PostgreSQL, read in a read-only transaction, row by row, with the load's date and instance bound as parameters.

#[cfg_attr(not(feature = "postgres"), allow(dead_code, reason = "every build reads the same configuration"))]
mod address;
#[cfg(feature = "postgres")]
mod cells;
#[cfg(feature = "postgres")]
mod client;
#[cfg(feature = "postgres")]
mod connect;
mod days;
#[cfg(feature = "postgres")]
mod session;
#[cfg_attr(not(feature = "postgres"), allow(dead_code, reason = "every build reads the same configuration"))]
mod sql;

use std::time::Duration;

use address::ConnectionUrl;
use chrono_tz::Tz;

use super::{Address, Candidate, Configured, Database, FileLayout, Listing, Opened, Scheme, Search, Source};
use crate::model::{Result, Stamp};

pub(super) const SCHEME: Scheme = Scheme { names: &["postgres", "postgresql"], configure, download: None };

#[derive(Debug)]
#[cfg_attr(not(feature = "postgres"), allow(dead_code, reason = "every build reads the same configuration"))]
struct Postgres {
    url: ConnectionUrl,
    database: Database,
    timeout: Option<Duration>,
}

fn configure(Address { path, settings, base, timeout }: Address<'_>) -> Configured {
    let mut database =
        settings.postgres.ok_or("a database as the path needs postgres = { table = \"…\" } or { query = \"…\" }")?;
    let url = ConnectionUrl::parse(database.url.as_deref().unwrap_or(path), base)?;
    if database.table.is_some() == database.query.is_some() {
        return Err("PostgreSQL needs either a table or a query".to_owned());
    }
    database.ca_file = database.ca_file.map(|file| base.join(file));
    Ok(Box::new(Postgres { url, database, timeout }))
}

impl Postgres {
    /// The loads that there may be. A dated load is only whole once its day is over. One without a date is
    /// whatever the table holds today.
    fn loads(&self, search: &Search<'_>) -> Result<Vec<(String, Stamp)>> {
        if let Some(query) = sql::loads_in_table(&self.database) {
            return client::loads(self, &query, search.today, search.zone);
        }
        // A query cannot be asked which instances it has, so the configuration says.
        let is_named = self.database.query.is_some() && !search.instances.is_empty();
        let instances = if is_named { search.instances } else { &[String::new()] };
        let is_dated = sql::rows_of_load(&self.database).contains("$1");
        let loads_of = |instance: &String| {
            let days = if is_dated { days::to_ask_for(instance, search) } else { vec![search.today] };
            days.into_iter().map(|day| (instance.clone(), day)).collect::<Vec<_>>()
        };
        Ok(instances.iter().flat_map(loads_of).collect())
    }
}

impl Source for Postgres {
    fn list(&self, search: &Search<'_>) -> Result<Listing> {
        let mut loads = self.loads(search)?;
        loads.retain(|(instance, day)| (search.is_wanted)(instance, *day));
        loads.sort_by_key(|&(_, day)| day);
        // Listing a query's loads asks the server nothing. One that is silent or locked is to cost one wait.
        if self.database.query.is_some() && loads.len() > 1 {
            client::try_query(self, search.zone)?;
        }
        let loads = loads.into_iter().map(|(instance, day)| Candidate::of_rows(instance, day)).collect();
        Ok(Listing { loads, ..Listing::default() })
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
    use super::{Postgres, Result, Stamp, Tz};
    use crate::{profile::Profile, read::Job, source::not_built};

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
