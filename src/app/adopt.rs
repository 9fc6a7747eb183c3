//! From a folder of old exports to a ledger: record them all, approve the first steady stretch, and judge the rest.

use serde::Serialize;

use super::{
    Approval, Context, LoadRange, Progress, StoredFeed, feed_pass, instances::Instance, pass::shared_listings,
    update::Post,
};
use crate::{
    config::Feed,
    model::{Error, Result, Stamp},
    render,
    track::{Change, Load, first_steady_stretch},
};

/// An instance has ended once the others have gone on for this many times its longest gap, and for a long weekend.
const GAPS_OF_AN_END: i64 = 3;
const FEWEST_DAYS_OF_AN_END: i64 = 3;

/// A change before the baseline, which nothing can judge.
#[derive(Serialize)]
pub struct EarlierChange {
    pub instance: Option<String>,
    pub date: Stamp,
    #[serde(rename = "message")]
    pub sentence: String,
}

#[derive(Default, Serialize)]
pub struct Adopted {
    pub feed: String,
    pub by: String,
    /// All that are on record.
    pub loads: usize,
    /// None where the feed had a baseline already, and was left as it is.
    pub baselines: Vec<Approval>,
    pub earlier_changes: Vec<EarlierChange>,
    pub instances: Vec<Instance>,
    pub changes: Vec<Change>,
    pub remarks: Vec<String>,
    pub errors: Vec<String>,
}

impl StoredFeed<'_> {
    /// The stretch of each instance that is to have a baseline of its own. One that begins after the first baseline
    /// borrows where it may, so that a change between two shows is not taken for the second one's normal.
    fn steady_ranges(&self, earlier_changes: &mut Vec<EarlierChange>) -> Result<Vec<LoadRange>> {
        let (mut ranges, lending) = (Vec::<LoadRange>::new(), &self.feed.lending);
        let mut instances: Vec<(&String, &Vec<Load>)> = self.ledger.loads.iter().collect();
        instances.sort_by_key(|(_, loads)| loads.first().map(|load| load.stamp));
        for (instance, loads) in instances {
            let begins_later = ranges.first().is_some_and(|first| first.to < loads.first().map(|load| load.stamp));
            let has_lender = lending
                .likes
                .get(instance)
                .is_some_and(|like| ranges.iter().any(|range| range.instance.as_ref() == Some(like)));
            if has_lender || (lending.borrows && begins_later) {
                continue;
            }
            let loads: Vec<&Load> = loads.iter().filter(|load| !self.ledger.is_misdated(load)).collect();
            let Some(stretch) = first_steady_stretch(&loads, &self.feed.rules, &self.profiles)? else { continue };
            earlier_changes.extend(stretch.earlier_changes.iter().map(|(date, finding)| EarlierChange {
                instance: Some(instance.clone()).filter(|instance| !instance.is_empty()),
                date: *date,
                sentence: render::with_column(&finding.describe()),
            }));
            ranges.push(LoadRange { from: Some(stretch.from), to: Some(stretch.to), instance: Some(instance.clone()) });
        }
        Ok(ranges)
    }

    /// Closes the instances that stopped long before the others, so that none is late for ever.
    fn close_ended(&mut self, by: &str) -> Result<()> {
        let so_far = |instance: &String| self.ledger.loads_up_to(instance, self.horizon());
        let newest =
            self.ledger.loads.keys().filter_map(|instance| so_far(instance).last()).map(|load| load.stamp).max();
        let has_ended = |instance: &&String| {
            let gaps = so_far(instance).windows(2).map(|pair| pair[1].stamp.days_after(pair[0].stamp));
            let patience = (GAPS_OF_AN_END * gaps.max().unwrap_or(0)).max(FEWEST_DAYS_OF_AN_END);
            newest.zip(so_far(instance).last()).is_some_and(|(newest, last)| newest.days_after(last.stamp) > patience)
        };
        let ended: Vec<String> = self.ledger.loads.keys().filter(has_ended).cloned().collect();
        self.write(|stored| ended.iter().try_for_each(|instance| stored.close(instance, true, by)))
    }

    fn approve_steady(&mut self, adopted: &mut Adopted, progress: &dyn Progress) -> Result<()> {
        self.follow_links()?;
        let (feed, ranges) = (&self.feed.name, self.steady_ranges(&mut adopted.earlier_changes)?);
        if ranges.is_empty() {
            let why = if self.ledger.loads.is_empty() {
                "no file matches its path"
            } else {
                "no load has rows that can be read"
            };
            return Err(Error::invalid(format!("there is nothing to adopt: {why}")));
        }
        self.close_ended(&adopted.by)?;
        adopted.baselines = self.approve(&adopted.by, &ranges, &|done, loads| progress.replayed(feed, done, loads))?.0;
        self.ledger.loads.keys().try_for_each(|instance| self.prune(instance))
    }
}

/// All feeds are recorded before any is judged, so that a link finds the other feed's loads.
pub(super) fn adopt(context: Context<'_>, feeds: &[&Feed], by: &str, progress: &dyn Progress) -> Result<Vec<Adopted>> {
    let (listings, mut all) = (shared_listings(context.config), Vec::new());
    for &feed in feeds {
        let _turn = context.turn_at_pass(&feed.name)?;
        let mut stored = StoredFeed::open(context, feed)?;
        let mut adopted = Adopted { feed: feed.name.clone(), by: by.to_owned(), ..Adopted::default() };
        stored.is_adopting = stored.ledger.baselines.is_empty();
        if stored.is_adopting {
            let share = feed_pass::run(&mut stored, &listings, progress)?;
            (adopted.remarks, adopted.errors) = (share.remarks, share.errors);
            stored.note_past()?;
        }
        all.push(adopted);
    }
    for (&feed, adopted) in feeds.iter().zip(&mut all) {
        let mut stored = StoredFeed::open(context, feed)?;
        if stored.ledger.baselines.is_empty() {
            match stored.update(Post::Nothing, |stored| stored.approve_steady(adopted, progress)) {
                Err(error @ Error::Store(_)) => return Err(error),
                outcome => adopted.errors.extend(outcome.err().map(|error| error.to_string())),
            }
        }
        (adopted.loads, adopted.instances) = (stored.ledger.loads.values().map(Vec::len).sum(), stored.instances());
        let changes = stored.changes()?.into_iter().filter(Change::stands);
        adopted.changes = changes.map(|change| stored.with_impact(change)).collect::<Result<_>>()?;
        adopted.changes.sort_by_key(|change| (change.first_seen, change.id));
    }
    context.scrub();
    Ok(all)
}
