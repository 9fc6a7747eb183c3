//! The buyer's own hand in the ledger: a title, one change made of several, and a change that was found by other means.
//! Each is an entry beside what was found, which stays as it is.

use chrono::NaiveDate;

use super::{App, Context, StoredFeed, notices::warn_of_slips, reviews::require_standing};
use crate::{
    model::{Error, Result},
    track::{Act, Change, Decision},
};

pub struct NewChange {
    pub feed: String,
    pub date: NaiveDate,
    pub title: String,
    pub columns: Vec<String>,
    pub instance: Option<String>,
    pub by: String,
}

/// Writes an entry about two changes into the ledger of each.
fn enter_for_both(context: Context<'_>, ids: [i64; 2], act: &Act, by: &str) -> Result<()> {
    let [first, second] = [context.feed_of_change(ids[0])?, context.feed_of_change(ids[1])?];
    for feed in [first].into_iter().chain((second.name != first.name).then_some(second)) {
        StoredFeed::open(context, feed)?.write(|stored| stored.enter(act.clone(), by))?;
    }
    Ok(())
}

pub(super) fn retitle(context: Context<'_>, id: i64, title: String, by: &str) -> Result<Change> {
    let (mut stored, _) = context.change(id)?;
    stored.write(|stored| stored.enter(Act::Retitled { change: id, title }, by))?;
    stored.change(id)
}

/// The first id is the one that stays.
pub(super) fn merge(context: Context<'_>, ids: &[i64], by: &str) -> Result<Change> {
    let changes = context.changes(ids)?;
    let (whole, parts) = changes
        .split_first()
        .filter(|(_, parts)| !parts.is_empty())
        .ok_or_else(|| Error::invalid("name two changes or more"))?;
    for (at, change) in changes.iter().enumerate() {
        require_standing(change, "merge")?;
        let why = match change.id {
            id if ids[..at].contains(&id) => "is named twice",
            _ if change.vendor != whole.vendor => "is another vendor's",
            _ if change.review == Decision::Dismissed => "was dismissed, so it is not the vendor's doing",
            _ => continue,
        };
        return Err(Error::invalid(format!("change {} {why}", change.id)));
    }
    for part in parts {
        for &change in part.merged.iter().chain([&part.id]) {
            if change != part.id {
                enter_for_both(context, [change, part.id], &Act::Split { change, from: part.id }, by)?;
            }
            enter_for_both(context, [change, whole.id], &Act::Merged { change, into: whole.id }, by)?;
        }
    }
    context.change(whole.id).map(|found| found.1)
}

/// Takes a part out of its whole, or a whole apart. Gives the changes that stand by themselves again.
pub(super) fn split(context: Context<'_>, id: i64, by: &str) -> Result<Vec<Change>> {
    let (_, change) = context.change(id)?;
    let (from, parts) = change.merged_into.map_or((id, change.merged), |whole| (whole, vec![id]));
    if parts.is_empty() {
        return Err(Error::invalid(format!("change {id} was not merged with another")));
    }
    parts.iter().try_for_each(|&change| enter_for_both(context, [change, from], &Act::Split { change, from }, by))?;
    context.changes(&[&[from], &parts[..]].concat())
}

pub(super) fn add(app: &App, NewChange { feed, date, title, columns, instance, by }: NewChange) -> Result<Change> {
    let feed = app.config.feed(&feed)?;
    if date > app.config.horizon(app.now).date() {
        return Err(Error::invalid(format!(
            "{date} is yet to come; record what is announced with `semdrift notice add`"
        )));
    }
    app.making_store(|context| {
        let mut stored = StoredFeed::open(context, feed)?;
        instance.iter().try_for_each(|instance| stored.require_instance(instance))?;
        warn_of_slips(&stored, &columns);
        let id = stored.write(|stored| {
            let change = stored.ledger.new_change();
            stored
                .enter(Act::Added { change, date, title, columns, instance: instance.unwrap_or_default() }, &by)
                .map(|()| change)
        })?;
        stored.change(id)
    })
}
