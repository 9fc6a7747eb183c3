//! A feed's contracts through time.

use chrono::{DateTime, NaiveDate, Utc};
use serde::{Deserialize, Serialize};

use super::Contract;

/// A version as it was put on record. Publishing the same version again gives it another date.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Publication {
    pub version: String,
    /// The whole document.
    pub text: String,
    /// The name of the feed's table in it.
    pub table: String,
    pub effective: NaiveDate,
    pub received: Option<NaiveDate>,
    /// The id of the notice that was recorded with it.
    pub notice: Option<i64>,
    pub by: String,
    pub at: DateTime<Utc>,
}

impl Publication {
    pub fn contract(&self) -> Result<Contract, String> {
        Contract::parse(&self.text)?.for_feed(&self.table, None)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Contracts {
    /// That of the feed's `contract` key. It holds until the first published one does.
    pub configured: Option<Contract>,
    /// Each with its effective date, in the order in which they take over.
    pub published: Vec<(NaiveDate, Contract)>,
    /// How many publications they were made from, which tells whether the store has had another since.
    pub publications: usize,
}

impl Contracts {
    /// `publications` are in the order of their recording. Of two with one date, the later wins.
    pub fn publish(&mut self, publications: &[Publication]) -> Result<(), String> {
        self.publications = publications.len();
        for publication in publications {
            let fault = |cause| format!("the published version {}: {cause}", publication.version);
            self.published.retain(|(_, known)| known.version != publication.version);
            self.published.push((publication.effective, publication.contract().map_err(fault)?));
        }
        self.published.sort_by_key(|(effective, _)| *effective);
        Ok(())
    }

    pub fn published_on(&self, date: NaiveDate) -> Option<&Contract> {
        self.published.iter().rfind(|(effective, _)| *effective <= date).map(|(_, contract)| contract)
    }

    /// The one in force on a date.
    pub fn on(&self, date: NaiveDate) -> Option<&Contract> {
        self.published_on(date).or(self.configured.as_ref())
    }

    pub fn all(&self) -> impl Iterator<Item = &Contract> {
        self.configured.iter().chain(self.published.iter().map(|(_, contract)| contract))
    }

    pub fn all_mut(&mut self) -> impl Iterator<Item = &mut Contract> {
        self.configured.iter_mut().chain(self.published.iter_mut().map(|(_, contract)| contract))
    }
}
