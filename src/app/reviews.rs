//! Accepting, rejecting and dismissing changes, one or many at a time.

use std::collections::{BTreeMap, BTreeSet};

use chrono::NaiveDate;

use super::{ChangeFilter, Context, StoredFeed, changes, stored_feed::judging, update::Post};
use crate::{
    model::{Class, Error, Kind, Result, Stamp},
    track::{Change, Decision, Episode, News, Review},
};

/// What a person decides.
pub struct NewReview {
    pub decision: Decision,
    pub by: String,
    pub note: Option<String>,
    /// Loads up to this date pass although the change is rejected.
    pub waive_until: Option<NaiveDate>,
}

/// Fails for a change that is no line of the ledger by itself. `verb` is what was to be done with it.
pub(super) fn require_standing(change: &Change, verb: &str) -> Result<()> {
    let why = match (change.excused, change.merged_into) {
        _ if change.withdrawn => "was withdrawn by a replay".to_owned(),
        (Some(excuse), _) => format!("is excused by {excuse}"),
        (_, Some(whole)) => format!("is a part of change {whole}"),
        _ => return Ok(()),
    };
    Err(Error::invalid(format!("change {} {why}, so there is nothing to {verb}", change.id)))
}

/// The changes that a review by filter is for. It overturns no review. Nor does it take what only logs and is not
/// counted, unless its kind is named: accepting an observation would charge the vendor for it.
pub(super) fn chosen_by(context: Context<'_>, filter: &ChangeFilter<'_>) -> Result<Vec<i64>> {
    let is_open = |change: &Change| {
        let is_unreviewed = change.review == Decision::None && change.kind != Kind::Reported;
        change.awaits_review() || (is_unreviewed && (change.counts() || filter.kind.is_some()))
    };
    Ok(changes::list(context, filter, false)?.into_iter().filter(is_open).map(|change| change.id).collect())
}

/// Every id is checked before any review is stored.
pub(super) fn review(context: Context<'_>, ids: &[i64], review: &NewReview) -> Result<Vec<Change>> {
    let mut by_feed: BTreeMap<&str, BTreeSet<i64>> = BTreeMap::new();
    for change in context.changes(ids)? {
        require_standing(&change, "review")?;
        for id in change.merged.into_iter().chain([change.id]) {
            by_feed.entry(&context.feed_of_change(id)?.name).or_default().insert(id);
        }
    }
    for (feed, ids) in by_feed {
        let feed = context.config.feed(feed)?;
        context.update_and_send(feed, Post::Nothing, |stored| stored.review(&ids, review))?.warn_if_unsent();
    }
    context.changes(ids)
}

impl StoredFeed<'_> {
    /// By instance, the latest load that the reviewer of some episodes can see.
    fn seen_through(&self, episodes: &[&Episode]) -> BTreeMap<String, Stamp> {
        let mut through = BTreeMap::<String, Stamp>::new();
        for episode in episodes {
            // A load that is dated years ahead must not put the review off until then.
            let loads = self.ledger.loads_up_to(&episode.instance, self.horizon().max(episode.last));
            let latest = loads.last().map_or(episode.first, |load| load.stamp.max(episode.first));
            through
                .entry(episode.instance.clone())
                .and_modify(|through| *through = latest.max(*through))
                .or_insert(latest);
        }
        through
    }

    fn review(&mut self, ids: &BTreeSet<i64>, new: &NewReview) -> Result<()> {
        let judge = |stored: &mut Self| {
            let (mut reviews, mut all_news) = (Vec::new(), News::default());
            for &change in ids {
                let episodes: Vec<&Episode> =
                    stored.ledger.live_episodes().filter(|episode| episode.change == change).collect();
                let moves_baseline = new.decision == Decision::Accepted
                    && episodes.iter().any(|episode| episode.opening.class() != Class::Loader);
                let (by, note, through) = (new.by.clone(), new.note.clone(), stored.seen_through(&episodes));
                let review = Review {
                    change,
                    decision: new.decision,
                    by,
                    at: stored.context.now,
                    note,
                    waive_until: new.waive_until,
                    through,
                };
                let news = stored.ledger.review(review.clone(), &judging(stored.feed, &stored.profiles))?;
                all_news.findings.extend(news.findings);
                all_news.withdrawn.extend(news.withdrawn);
                all_news.is_replay |= news.is_replay;
                reviews.push((review, moves_baseline));
            }
            Ok((reviews, all_news))
        };
        self.edit(judge, |stored, reviews, news| {
            let (feed, store) = (stored.feed, stored.context.store);
            for (review, moves_baseline) in reviews {
                store.add_review(&review)?;
                for instance in review.through.keys().filter(|_| moves_baseline) {
                    store.add_version(&feed.name, instance, &review.by, review.at, Err(review.change))?;
                }
            }
            // A review only posts when it has news itself, so that a running pass can send its news in one message.
            if !news.findings.is_empty() || !news.withdrawn.is_empty() {
                stored.tell(news)?;
                stored.post_news(false)?;
            }
            Ok(())
        })
    }
}
