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
        let all = || feeds.iter().map(with_changes).collect();
        // Requests share what is remembered, so there each feed is taken as it is when its turn comes.
        Ok(Self { context, feeds: if context.visit.is_some() { all() } else { context.store.read(all) }? })
    }

    pub fn changes(&self) -> impl Iterator<Item = &Change> {
        self.feeds.iter().flat_map(|(_, changes)| changes)
    }

    fn tally<'c>(&'c self, changes: impl Iterator<Item = &'c Vec<Change>>, last: Quarter, quarters: u32) -> Scorecard {
        let counted = self.feeds.iter().map(|feed| &feed.0).zip(changes).filter(|(stored, _)| !stored.feed.is_trial);
        let records = counted.map(|(stored, changes)| FeedRecord {
            vendor: &stored.feed.vendor,
            mode: stored.feed.rules.mode,
            is_due: stored.feed.due.is_some(),
            ledger: &stored.ledger,
            changes,
        });
        tally(&records.collect::<Vec<_>>(), last, quarters, self.context.config.day_of(self.context.now))
    }

    /// The counts alone, which need no profile.
    pub fn scorecard(&self, last: Quarter, quarters: u32) -> Scorecard {
        self.tally(self.feeds.iter().map(|feed| &feed.1), last, quarters)
    }

    /// The same with the impact of each change: one vendor's, or all.
    pub fn scorecard_in_full(&self, last: Quarter, quarters: u32, vendor: Option<&str>) -> Result<Scorecard> {
        let period = last.plus(1 - quarters as i32).start()..=last.end();
        let is_on_it = |change: &Change| {
            let is_merged = change.merged_into.is_some() || !change.merged.is_empty();
            let is_counted =
                period.contains(&change.first_seen.date()) && (change.counts() || change.is_delivery_fault());
            (is_merged || is_counted) && vendor.is_none_or(|only| only == change.vendor)
        };
        let of_feed = |(stored, changes): &(StoredFeed<'_>, Vec<Change>)| {
            let changes = changes
                .iter()
                .cloned()
                .map(|change| if is_on_it(&change) { stored.with_impact(change) } else { Ok(change) });
            let changes = changes.collect::<Result<Vec<_>>>();
            stored.profiles.stored.clear();
            changes
        };
        let changes: Vec<Vec<Change>> = self.feeds.iter().map(of_feed).collect::<Result<_>>()?;
        Ok(self.tally(changes.iter(), last, quarters))
    }
}
