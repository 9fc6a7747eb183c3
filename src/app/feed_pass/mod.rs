//! One feed's share of a pass: judge its unseen loads in date order, and note the late ones.

mod finding;
mod obstacles;
mod reading;

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use super::{Progress, StoredFeed, Unjudged, rename, update::Post};
use crate::{
    model::{Error, Report, Result, Stamp, wording::counted},
    source::{Candidate, SharedListings},
    track::Episode,
};

/// What a pass has made of one feed.
#[derive(Default)]
pub struct Share {
    /// The loads that it judged, by date and instance.
    pub loads: BTreeMap<(Stamp, String), Report>,
    pub late: Vec<Report>,
    pub latest: Vec<Report>,
    pub remarks: Vec<String>,
    pub errors: Vec<String>,
    /// The dates of the loads that are still to be judged; none if it is not known which those are.
    pub complete_but_for: Option<Vec<Stamp>>,
}

impl Share {
    /// Takes the reports of the loads that it has, and of some more, as the ledger has them now.
    pub fn report(&mut self, stored: &StoredFeed<'_>, more: impl IntoIterator<Item = Key>) {
        let known = std::mem::take(&mut self.loads).into_keys();
        for (stamp, instance) in known.chain(more.into_iter().map(|(instance, stamp)| (stamp, instance))) {
            self.loads.extend(stored.report(&instance, stamp).map(|report| ((stamp, instance), report)));
        }
        self.latest = stored.latest_reports();
    }
}

/// A load's instance and date.
type Key = (String, Stamp);

fn key_of(load: &Candidate) -> Key {
    (load.instance.clone(), load.stamp)
}

struct FeedPass<'a, 'store> {
    stored: &'a mut StoredFeed<'store>,
    listings: &'a SharedListings<'a>,
    progress: &'a dyn Progress,
    share: Share,
    /// Why the feed is not being watched, where that is no error.
    trouble: Option<String>,
    recorded: Vec<Key>,
    /// By instance, the latest load that is there, judged or not.
    seen: BTreeMap<String, Stamp>,
    unjudged_before: BTreeMap<Key, Unjudged>,
    unjudged: Vec<Unjudged>,
    /// The time lost to failures: of loads that had not failed before, and of those that had.
    time_lost: [Duration; 2],
    /// The dates of the loads that were not tried, since too much time had been lost.
    untried: Vec<Stamp>,
}

impl FeedPass<'_, '_> {
    fn run(&mut self) -> Result<()> {
        let Some(listing) = self.list()? else {
            // Its files may as well have been archived, so the tally goes by what is on record.
            self.share.complete_but_for = Some(Vec::new());
            return Ok(());
        };
        let candidates = self.candidates(listing)?;
        self.record(candidates)?;
        if self.progress.should_stop() {
            return Ok(());
        }
        if !self.untried.is_empty() {
            self.share.errors.push(format!("{} left for the next pass", counted(self.untried.len(), "more load")));
        }
        self.stored.set_unjudged(&self.unjudged)?;
        let (context, feed) = (self.stored.context, self.stored.feed);
        let remarks = self.stored.unknown_columns()?.into_iter().chain(rename::former_vendor_remark(context, feed)?);
        remarks.collect::<Vec<_>>().into_iter().try_for_each(|remark| self.remark_once(remark))?;
        self.share.remarks.extend(self.stored.standing_remarks()?);
        if !self.stored.is_adopting {
            self.stored.note_late_loads(&self.seen)?;
        }
        let awaited = self.unjudged.iter().filter(|load| load.holds_up_tally(context.now));
        self.share.complete_but_for = Some(awaited.map(|load| load.date).chain(self.untried.clone()).collect());
        self.stored.ledger.loads.keys().try_for_each(|instance| self.stored.prune(instance))?;
        self.stored.reconcile_latest()
    }
}

pub(super) fn run(
    stored: &mut StoredFeed<'_>,
    listings: &SharedListings<'_>,
    progress: &dyn Progress,
) -> Result<Share> {
    let context = stored.context;
    let known_late: BTreeSet<_> =
        stored.ledger.live_episodes().filter(|episode| episode.is_lateness()).map(Episode::id).collect();
    let (mut share, recorded) = stored.update_alone(Post::NewsAndReminders, |stored| {
        let unjudged_before =
            stored.unjudged()?.into_iter().map(|load| ((load.instance().to_owned(), load.date), load)).collect();
        let mut pass = FeedPass {
            stored,
            listings,
            progress,
            share: Share::default(),
            trouble: None,
            recorded: Vec::new(),
            seen: BTreeMap::new(),
            unjudged_before,
            unjudged: Vec::new(),
            time_lost: Default::default(),
            untried: Vec::new(),
        };
        context.store.set_unhurried_sync(true)?;
        match pass.run() {
            Err(error @ Error::Store(_)) => return Err(error),
            Err(error) => pass.share.errors.push(error.to_string()),
            Ok(()) => {}
        }
        let trouble = pass.share.errors.first().or(pass.trouble.as_ref());
        if trouble.is_some() || !progress.should_stop() {
            pass.stored.set_trouble(trouble.map(String::as_str))?;
        }
        context.store.set_unhurried_sync(false)?;
        Ok((pass.share, pass.recorded))
    })?;
    share.late = stored.late_reports(|episode| !known_late.contains(&episode.id()));
    share.report(stored, recorded);
    Ok(share)
}
