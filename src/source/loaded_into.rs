//! The table that a feed's files are loaded into, which is read to see what the loader made of them.

use chrono_tz::Tz;

use super::{Candidate, Database, Settings, Source, postgres, scheme_of};
use crate::{
    model::{Result, Stamp},
    profile::Profile,
    read::Job,
};

#[derive(Debug)]
pub struct LoadedInto {
    source: Box<dyn Source>,
    /// A table with no date to tell loads apart holds only the latest.
    pub holds_earlier_loads: bool,
}

impl LoadedInto {
    pub fn configure(database: Database, settings: &Settings) -> std::result::Result<Self, String> {
        let of_driver = || database.driver.as_ref().map(|_| "adbc://".to_owned());
        let url = database
            .url
            .clone()
            .or_else(of_driver)
            .ok_or("loaded_into needs a url, such as \"postgres://user@host/db\" or \"adbc://snowflake\"")?;
        // An address that names no database is held to PostgreSQL's rules, which say what is wrong with it.
        let scheme = scheme_of(&url).filter(|scheme| scheme.download.is_none()).unwrap_or(&postgres::SCHEME);
        Ok(Self {
            holds_earlier_loads: database.date_column.is_some() || database.query.is_some(),
            source: (scheme.configure)(&url, &settings.with_database(database))?,
        })
    }

    /// Profiles one load's rows in the table.
    pub fn profile(&self, instance: &str, stamp: Stamp, zone: Tz) -> Result<Profile> {
        self.source.open(&Candidate::of_rows(instance.to_owned(), stamp), zone)?.profile(Job::default())
    }
}
