//! Keeping each feed's links up to date with the loads of both feeds.
//!
//! A load is first judged without its links. They are looked up afterwards, and again whenever the other feed has
//! changed. That only reads the other feed and takes none of its locks, so links may form a cycle.

mod column;
mod lookups;

use std::collections::BTreeSet;

use column::LinkedColumn;
use lookups::{Ends, Placed};

use super::{Context, StoredFeed, reread::Keep, stored_feed::judging, update::Post};
use crate::{
    config::Feed,
    model::{Error, Link, Result, Stamp},
    reference::link::Answer,
};

/// The lock under which a feed's links are looked up, so that an older answer never replaces a newer one.
const LINKS_LOCK: &str = "links";

/// Loads, by instance and date.
pub type Judged = BTreeSet<(String, Stamp)>;

impl StoredFeed<'_> {
    fn outdated_lookups(&self, keep: Keep) -> Result<Vec<Placed>> {
        let (context, mut lookups) = (self.context, Vec::new());
        for link in &self.feed.rules.links {
            let is_own = link.feed == self.feed.name;
            let other = (!is_own).then(|| StoredFeed::open(context, context.config.feed(&link.feed)?)).transpose()?;
            let ends = Ends {
                link,
                first_to: Link { feed: context.store.first_name_of(&link.feed)?, ..link.clone() }.target(),
                ours: &LinkedColumn::of(self, &link.column, keep)?,
                theirs: &LinkedColumn::of(other.as_ref().unwrap_or(self), &link.other_column, keep)?,
            };
            lookups.extend(ends.outdated_lookups()?);
        }
        Ok(lookups)
    }

    /// Looks up what is out of date, and judges it. Gives the loads that had waited, and those that have news.
    pub fn follow_links(&mut self) -> Result<Judged> {
        if self.feed.rules.links.is_empty() {
            return Ok(Judged::new());
        }
        let _turn = self.context.turn_at(LINKS_LOCK, self.name)?;
        let lookups = self.outdated_lookups(Keep::InStore)?;
        if lookups.is_empty() {
            return Ok(Judged::new());
        }
        let has_waited = |(instance, stamp, _, lookup): &&Placed| {
            let mut known = self.ledger.load(instance, *stamp).into_iter().flat_map(|load| &load.on_arrival.lookups);
            lookup.counts().is_some() && known.any(|known| known.to == lookup.to && known.answer == Answer::Waits)
        };
        let mut judged: Judged = lookups.iter().filter(has_waited).map(|placed| (placed.0.clone(), placed.1)).collect();
        self.edit(
            |stored| Ok(((), stored.ledger.take_lookups(lookups, &judging(stored.feed, &stored.profiles))?)),
            |stored, (), news| {
                judged.extend(news.findings.iter().map(|new| (new.instance.clone(), new.stamp)));
                stored.tell(news)
            },
        )?;
        Ok(judged)
    }

    /// The same for a dry run, which stores nothing.
    pub fn try_out_links(&mut self) -> Result<()> {
        let lookups = self.outdated_lookups(Keep::InMemory)?;
        if !lookups.is_empty() {
            self.ledger.take_lookups(lookups, &judging(self.feed, &self.profiles))?;
        }
        Ok(())
    }
}

impl<'a> Context<'a> {
    /// Brings one feed's links up to date, and posts what they show.
    pub(super) fn follow_links_of(self, feed: &'a Feed) -> Result<(StoredFeed<'a>, Judged)> {
        let mut stored = StoredFeed::open(self, feed)?;
        let judged = stored.update_alone(Post::News, StoredFeed::follow_links)?;
        Ok((stored, judged))
    }

    /// Does so for the other feeds that link to this one. What fails there is no fault of this one's load.
    pub(super) fn follow_links_to(self, changed: &Feed) -> Result<()> {
        for feed in self.config.feeds.iter().filter(|feed| feed.name != changed.name && feed.links_to(changed)) {
            match self.follow_links_of(feed) {
                Err(error @ Error::Store(_)) => return Err(error),
                Err(error) => tracing::warn!("feed {}: its links wait for the next pass: {error}", feed.name),
                Ok(_) => {}
            }
        }
        Ok(())
    }
}
