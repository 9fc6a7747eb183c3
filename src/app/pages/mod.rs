//! Gathering what the pages show. `report` writes them all, and a server renders one on request.

mod approval;
mod change;
mod feed;
mod inbox;
mod overview;
mod records;
mod vendor;

use std::collections::BTreeSet;

use chrono::NaiveDate;

use super::{Context, Ledgers, StoredFeed};
use crate::{
    model::{Parameters, Result},
    render::{
        site::{Frame, Names},
        slug,
    },
};

pub struct PageRequest<'a> {
    /// Such as `change-7.html`.
    pub name: &'a str,
    pub query: &'a Parameters,
    /// Without a visitor there are only the report's pages.
    pub frame: &'a Frame,
}

impl Context<'_> {
    fn today(self) -> NaiveDate {
        self.config.day_of(self.now)
    }
}

pub(super) fn render_all(context: Context<'_>, mut take: impl FnMut(&str, &str) -> Result<()>) -> Result<usize> {
    let (ledgers, frame, query, mut pages) =
        (Ledgers::of(context, None)?, &Frame::default(), &Parameters::default(), 0);
    let mut take = |name: &str, html: String| {
        pages += 1;
        take(name, &html)
    };
    take(Names::OVERVIEW, overview::render(&ledgers, frame)?)?;
    take(Names::INBOX, inbox::render(&ledgers, frame, query)?)?;
    for (stored, changes) in &ledgers.feeds {
        let facts = stored.feed_facts()?;
        for instance in stored.instances_shown() {
            let page = feed::page(stored, &facts, changes, instance)?;
            for number in 1..=page.pages() {
                take(&Names::columns(&stored.feed.name, instance, number), page.render(frame, number)?)?;
            }
        }
        for one in changes {
            take(&Names::change(one.id), change::render(stored, changes, one, frame)?)?;
        }
    }
    for id in BTreeSet::from_iter(context.config.feeds.iter().map(|feed| &feed.vendor.id)) {
        take(&Names::vendor(id), vendor::render(&ledgers, id, frame, query)?)?;
    }
    Ok(pages)
}

fn of_feed(context: Context<'_>, request: &PageRequest<'_>, rest: &str, number: usize) -> Result<Option<String>> {
    let name = rest.split('-').next().unwrap_or_default();
    let Some(feed) = context.config.feeds.iter().find(|feed| slug(&feed.name) == name) else { return Ok(None) };
    let stored = StoredFeed::open(context, feed)?;
    let is_it = |instance: &&str| Names::columns(&feed.name, instance, number) == request.name;
    let Some(instance) = stored.instances_shown().into_iter().find(is_it) else { return Ok(None) };
    let changes = stored.changes()?;
    let page = feed::page(&stored, &stored.feed_facts()?, &changes, instance)?;
    (1..=page.pages()).contains(&number).then(|| page.render(request.frame, number)).transpose()
}

/// A name is only ever compared, so none reaches the disk.
pub(super) fn render_named(context: Context<'_>, request: &PageRequest<'_>) -> Result<Option<String>> {
    let (&PageRequest { name, query, frame }, feeds) = (request, &context.config.feeds);
    let Some(stem) = name.strip_suffix(".html") else { return Ok(None) };
    let (is_app, all) = (frame.visitor.is_some(), || Ledgers::of(context, None));
    let vendor_where = |test: &dyn Fn(&str) -> bool| feeds.iter().map(|feed| &feed.vendor.id).find(|id| test(id));
    match stem.split_once('-').unwrap_or((stem, "")) {
        ("index", "") => overview::render(&all()?, frame).map(Some),
        ("changes", "") => inbox::render(&all()?, frame, query).map(Some),
        ("feed", rest) => of_feed(context, request, rest, 1),
        (lead, rest) if let Some(Ok(number)) = lead.strip_prefix("columns").map(str::parse) => {
            of_feed(context, request, rest, number)
        }
        ("vendor", rest) => {
            vendor_where(&|id| slug(id) == rest).map(|id| vendor::render(&all()?, id, frame, query)).transpose()
        }
        (lead @ ("change" | "repair"), id) if is_app || lead == "change" => {
            let name = id.parse().ok().map(|id| context.store.feed_of_change(id)).transpose()?.flatten();
            let Some(feed) = feeds.iter().find(|feed| Some(&feed.name) == name.as_ref()) else { return Ok(None) };
            let stored = StoredFeed::open(context, feed)?;
            let changes = stored.changes()?;
            let page = |one| match lead {
                "change" => change::render(&stored, &changes, one, frame),
                _ => change::repair(&stored, one, frame, query),
            };
            changes.iter().find(|change| change.id.to_string() == id).map(page).transpose()
        }
        ("scorecard", "") if is_app => {
            let ledgers = all()?;
            let worst = || ledgers.last_year().vendors.into_iter().next().map(|score| score.vendor);
            let asked = query.text("vendor").map(str::to_owned).or_else(worst);
            let id = vendor_where(&|id| asked.as_deref().is_none_or(|asked| asked == id));
            id.map(|id| vendor::render(&ledgers, id, frame, query)).transpose()
        }
        ("records", "") if is_app => records::render(context, frame, query).map(Some),
        ("baseline", rest) if is_app => {
            let feed = feeds.iter().find(|feed| slug(&feed.name) == rest);
            feed.map(|feed| approval::render(&StoredFeed::open(context, feed)?, frame, query)).transpose()
        }
        _ => Ok(None),
    }
}

pub(super) fn prepare(context: Context<'_>) -> Result<()> {
    let ledgers = Ledgers::of(context, None)?;
    for (stored, changes) in &ledgers.feeds {
        for change in changes.iter().filter(|change| change.awaits_review() || stored.was_assessed(change)) {
            stored.with_impact(change.clone())?;
        }
        stored.profiles.stored.clear();
    }
    ledgers.scorecard_in_full(ledgers.latest_quarter(), vendor::USUAL_QUARTERS, None).map(drop)
}
