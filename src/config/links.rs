//! Links, from a feed's `links` and from its contract's `relationships`. They name feeds, so all must be known first.

use super::{Feed, column_name, file};
use crate::{
    contract::{Contract, Target},
    model::{Link, Skipped, suggestion},
};

/// Names of feeds and of columns may have dots too, so the longest feed that fits is meant.
fn configured(written: &file::Link, own: &str, feeds: &[Feed]) -> Result<Link, String> {
    let file::Link { column, to } = written;
    let split = |feed: &Feed| Some((feed.name.clone(), to.strip_prefix(&feed.name)?.strip_prefix('.')?.to_owned()));
    let found = feeds.iter().filter_map(split).filter(|found| !found.1.is_empty()).max_by_key(|found| found.0.len());
    match (found, to.split_once('.').filter(|(feed, column)| !feed.is_empty() && !column.is_empty())) {
        _ if column.is_empty() => Err(format!("the link to {to:?} names no column")),
        (Some((feed, other_column)), _) if feed == own && other_column == *column => {
            Err(format!("the column {column:?} is linked to itself"))
        }
        (Some((feed, other_column)), _) => {
            Ok(Link { column: column_name(column.clone()), feed, other_column: column_name(other_column) })
        }
        (None, Some((feed, _))) => {
            let hint = suggestion(feed, feeds.iter().map(|feed| feed.name.as_str()));
            Err(format!("its link to {to:?} names the feed {feed:?}, which is not configured{hint}"))
        }
        (None, None) => Err(format!("its link to {to:?} must name a feed and a column, as in \"orders.order_id\"")),
    }
}

/// The feed that a contract's table stands for: its own, its namesake, or the only one with such a table.
fn feed_of<'a>(target: &Target, own: &'a Feed, feeds: &'a [Feed]) -> Result<&'a Feed, &'static str> {
    let has_table = |feed: &&Feed| feed.contract().is_some_and(|contract| contract.table().is_called(&target.table));
    let named = Some(own).filter(has_table).or_else(|| feeds.iter().find(|feed| feed.name == target.table));
    match (named, &feeds.iter().filter(has_table).collect::<Vec<_>>()[..]) {
        (Some(feed), _) | (None, &[feed]) => Ok(feed),
        (None, []) => Err("its table is no configured feed"),
        (None, _) => Err("several feeds have its table; name one in `links`"),
    }
}

/// The links of a feed's contract, and a note for each relationship that is none.
fn promised(contract: &Contract, own: &Feed, feeds: &[Feed]) -> (Vec<Link>, Vec<Skipped>) {
    let (mut links, mut skipped) = (Vec::new(), Vec::new());
    for relationship in &contract.table().relationships {
        let link = relationship.target.clone().and_then(|target| {
            let feed = feed_of(&target, own, feeds)?;
            let by_id = feed.contract().and_then(|contract| contract.table().names_by_id.get(&target.column));
            let other_column = by_id.cloned().unwrap_or(target.column);
            Ok(Link { column: relationship.column.clone().unwrap_or_default(), feed: feed.name.clone(), other_column })
        });
        match link {
            Ok(link) => links.push(link),
            Err(why) => {
                let reason = format!("contract: the relationship to {} was not run: {why}", relationship.spelled);
                skipped.push(Skipped::new(relationship.column.as_deref(), reason));
            }
        }
    }
    (links, skipped)
}

/// Both ends of a link hold the same keys, so one that is marked personal marks the other, unless that says otherwise.
fn share_personal(feeds: &mut [Feed], links: &[(String, Link)]) {
    let setting = |feeds: &[Feed], (name, column): (&String, &String)| {
        feeds.iter().find(|feed| feed.name == *name)?.rules.columns.get(column)?.personal
    };
    let ends = links.iter().map(|(own, link)| ((own, &link.column), (&link.feed, &link.other_column)));
    let both_ways: Vec<_> = ends.flat_map(|(ours, theirs)| [(ours, theirs), (theirs, ours)]).collect();
    while let Some(&(_, (name, column))) =
        both_ways.iter().find(|&&(from, to)| setting(feeds, from) == Some(true) && setting(feeds, to).is_none())
    {
        for feed in feeds.iter_mut().filter(|feed| feed.name == *name) {
            feed.rules.columns.entry(column.clone()).or_default().personal = Some(true);
        }
    }
}

/// `written` has each feed's `links`, in the order of `feeds`. An error is the feed's name and the cause.
pub fn resolve(feeds: &mut [Feed], written: &[Vec<file::Link>]) -> Result<(), (String, String)> {
    let mut all_written = Vec::new();
    for (at, written) in written.iter().enumerate() {
        let name = feeds[at].name.clone();
        let own: Result<Vec<Link>, String> = written.iter().map(|link| configured(link, &name, feeds)).collect();
        let of = |contract| promised(contract, &feeds[at], feeds);
        let of_contract = feeds[at].contract().map(|contract| of(contract).0).unwrap_or_default();
        let skipped: Vec<Vec<Skipped>> = feeds[at].contracts.all().map(|contract| of(contract).1).collect();
        feeds[at]
            .contracts
            .all_mut()
            .zip(skipped)
            .for_each(|(contract, skipped)| contract.tables[0].skipped.extend(skipped));
        let own = own.map_err(|cause| (name.clone(), cause))?;
        all_written.extend(own.iter().map(|link| (name.clone(), link.clone())));
        for link in own.into_iter().chain(of_contract) {
            if !feeds[at].rules.links.contains(&link) {
                feeds[at].linked_columns.insert(link.column.clone());
                for other in feeds.iter_mut().filter(|other| other.name == link.feed) {
                    other.linked_columns.insert(link.other_column.clone());
                }
                feeds[at].rules.links.push(link);
            }
        }
    }
    // A purge cannot be undone, so a vendor's contract does not set one off in another feed.
    share_personal(feeds, &all_written);
    Ok(())
}

impl Feed {
    pub fn links_to(&self, other: &Self) -> bool {
        self.rules.links.iter().any(|link| link.feed == other.name)
    }
}
