//! The life of a feed's instances: whose baseline each is judged by, and whether more loads are expected.

use serde::Serialize;

use super::{Context, StoredFeed, update::Post};
use crate::{
    model::{Error, Result, Stamp},
    track::Act,
};

#[derive(Serialize)]
pub struct Instance {
    pub feed: String,
    pub instance: Option<String>,
    pub loads: usize,
    pub first: Option<Stamp>,
    pub last: Option<Stamp>,
    pub has_baseline: bool,
    /// The instance whose baseline it borrows.
    pub like: Option<String>,
    pub closed: bool,
    pub closed_by: Option<String>,
}

impl StoredFeed<'_> {
    fn instance(&self, name: &str) -> Instance {
        let (loads, closure) = (self.ledger.loads_of(name), self.ledger.closure(name));
        let has_baseline = self.ledger.latest_baseline(name).is_some();
        Instance {
            feed: self.feed.name.clone(),
            instance: Some(name.to_owned()).filter(|name| !name.is_empty()),
            loads: loads.len(),
            first: loads.first().map(|load| load.stamp),
            last: loads.last().map(|load| load.stamp),
            has_baseline,
            like: self.lender_of(name).filter(|_| !has_baseline).map(str::to_owned),
            closed: closure.is_some(),
            closed_by: closure.map(|closure| closure.by.to_owned()),
        }
    }

    pub fn instances(&self) -> Vec<Instance> {
        let mut instances: Vec<Instance> = self.ledger.loads.keys().map(|name| self.instance(name)).collect();
        instances.sort_by_key(|instance| instance.first);
        instances
    }

    /// It is for the `keep` of an edit.
    pub(super) fn close(&mut self, instance: &str, is_inferred: bool, by: &str) -> Result<()> {
        let last = self.ledger.loads_up_to(instance, self.horizon()).last().map(|load| load.stamp).unwrap_or_default();
        self.ledger.withdraw_lateness(instance, last);
        self.enter(Act::Closed { instance: instance.to_owned(), last, is_inferred }, by)
    }
}

/// Closes an instance, or opens it again. Without one it is the feed itself, if that has no instances.
pub(super) fn set_closed(
    context: Context<'_>,
    feed: &str,
    instance: Option<&str>,
    is_closed: bool,
    by: &str,
) -> Result<Instance> {
    let updated = context.update_and_send(context.config.feed(feed)?, Post::Nothing, |stored| {
        match instance {
            Some(instance) => stored.require_instance(instance)?,
            None if stored.ledger.loads.contains_key("") => {}
            None => {
                return Err(Error::invalid(format!("name an instance; `semdrift instance list {feed}` lists them")));
            }
        }
        let instance = instance.unwrap_or_default();
        stored.write(|stored| match is_closed {
            true => stored.close(instance, false, by),
            false => stored.enter(Act::Reopened { instance: instance.to_owned() }, by),
        })?;
        Ok(stored.instance(instance))
    });
    Ok(updated?.warn_if_unsent())
}
