//! A feed's contracts: the one that its key names, and those that were published to the store.

use std::path::Path;

use chrono::NaiveDate;

use super::{Feed, read_text};
use crate::{
    contract::{Contract, Contracts, Publication},
    model::{Error, Result},
};

/// What the store adds to the configuration.
#[derive(Default)]
pub struct Published {
    pub today: NaiveDate,
    /// Each with its feed, in the order of their recording.
    pub versions: Vec<(String, Publication)>,
}

pub fn read_contract(path: &Path) -> Result<Contract> {
    Contract::parse(&read_text(path)?).map_err(|cause| Error::invalid(format!("{}: {cause}", path.display())))
}

/// `file.yaml#table` as its two parts.
pub fn file_and_table(setting: &str) -> (&str, Option<&str>) {
    setting.rsplit_once('#').map_or((setting, None), |(path, table)| (path, Some(table)))
}

/// Those that can be read, and what is wrong with the rest. A fault here is one feed's, and stops no other.
pub fn of_feed(feed: &str, setting: Option<&str>, base: &Path, published: &Published) -> (Contracts, Option<String>) {
    let read = |(path, table): (&str, Option<&str>)| {
        let whole = read_contract(&base.join(path)).map_err(|error| error.to_string())?;
        whole.for_feed(feed, table).map_err(|cause| format!("{path}: {cause}"))
    };
    let configured = setting.map(file_and_table).map(read).transpose();
    let mut contracts = Contracts { configured: configured.clone().unwrap_or_default(), ..Contracts::default() };
    let own = published.versions.iter().filter(|version| version.0 == feed).map(|version| version.1.clone());
    let fault = contracts.publish(&own.collect::<Vec<_>>()).err();
    (contracts, configured.err().or(fault).map(|cause| format!("the contract cannot be used: {cause}")))
}

impl Feed {
    /// The one that is in force today.
    pub fn contract(&self) -> Option<&Contract> {
        self.contracts.on(self.today)
    }

    /// A contract says which columns are personal, so no load is read while it is broken.
    pub fn require_sound_contract(&self) -> Result<()> {
        self.contract_fault.as_ref().map_or(Ok(()), |fault| Err(Error::invalid(fault)))
    }
}
