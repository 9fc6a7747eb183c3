//! Several feeds and their changes, as the store had them at one moment.

use super::{Context, StoredFeed};
use crate::{
    config::Feed,
    model::Result,
    scorecard::{FeedRecord, Quarter, Scorecard, tally},
    track::Change,
};

pub struct Ledgers<'a> {
    pub(super) context: Context<'a>,
    pub feeds: Vec<(StoredFeed<'a>, Vec<Change>)>,
}

impl<'a> Ledgers<'a> {
    /// Reads the named feed, or all of them.
    pub(super) fn of(context: Context<'a>, only: Option<&str>) -> Result<Self> {
        let feeds = context.config.chosen(only.map(str::to_owned).as_slice())?;
        let with_changes = |feed: &&'a Feed| {
            let stored = StoredFeed::open(context, feed)?;
            stored.changes().map(|changes| (stored, changes))
        };
        Ok(Self { context, feeds: context.store.read(|| feeds.iter().map(with_changes).collect())? })
    }

    pub fn changes(&self) -> impl Iterator<Item = &Change> {
        self.feeds.iter().flat_map(|(_, changes)| changes)
    }

    pub fn scorecard(&self, last: Quarter, quarters: u32) -> Scorecard {
        let records = self.feeds.iter().map(|(stored, changes)| FeedRecord {
            vendor: &stored.feed.vendor,
            mode: stored.feed.rules.mode,
            ledger: &stored.ledger,
            changes,
        });
        tally(&records.collect::<Vec<_>>(), last, quarters, self.context.config.day_of(self.context.now))
    }
}
