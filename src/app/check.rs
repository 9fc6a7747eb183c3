//! One load that is handed in, as opposed to found.

use std::path::Path;

use chrono::{DateTime, Utc};

use super::{Context, Desk, alerts::post_alerts};
use crate::{
    config::{Config, Feed},
    model::{Error, Report, Result, Stamp},
    source::{self, Candidate, HandedIn},
};

pub struct Check<'a> {
    /// None for a feed that is a database.
    pub file: Option<&'a Path>,
    pub stamp: Option<Stamp>,
    pub instance: Option<String>,
    pub expected_rows: Option<u64>,
    pub is_dry_run: bool,
}

impl Check<'_> {
    /// The load's parts, instance and date: as given, or from the file's name, or from its time.
    pub fn candidate(&self, config: &Config, feed: &Feed, now: DateTime<Utc>) -> Result<Candidate> {
        let load = HandedIn { file: self.file, stamp: self.stamp, instance: self.instance.as_deref() };
        load.candidate(&feed.name, feed.source.as_ref(), config.timezone, now)
    }
}

/// Judges the load and, unless it is a dry run, records it and posts its alert.
pub fn check(context: Context<'_>, feed: &Feed, candidate: &Candidate, request: &Check<'_>) -> Result<Report> {
    let mut desk = Desk::open(context, feed)?;
    if !request.is_dry_run {
        desk.purge()?;
    }
    let intake = desk.intake(&candidate.instance)?;
    let mut arrival = match request.file {
        Some(_) => intake.read(feed, candidate, source::open_files(&candidate.parts)?, context.now),
        None => intake.fetch(feed, candidate, context.now),
    }?;
    if let Some(rows) = request.expected_rows {
        arrival.expect_rows(rows);
    }
    // The table is asked first, so that a database that is down leaves the store as it was.
    if let Some(profile) = &arrival.profile {
        arrival.load.on_arrival = desk.compared_with_table(&arrival.load, profile, false)?;
    }
    let report = if request.is_dry_run {
        desk.try_out(arrival)?
    } else {
        if !desk.record(arrival)? {
            desk.reconcile(&candidate.instance, candidate.stamp, false)?;
        }
        post_alerts(&desk, false)?;
        desk.prune()?;
        desk.unknown_columns()?.iter().for_each(|remark| tracing::warn!("feed {}: {remark}", feed.name));
        desk.report(&candidate.instance, candidate.stamp)
    };
    report.ok_or_else(|| Error::Store("the load was replaced while it was being judged; check it again".to_owned()))
}
