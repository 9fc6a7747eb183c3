//! One load that is handed in, as opposed to found.

use std::path::Path;

use chrono::{DateTime, Utc};

use super::{Context, Desk, alerts::post_alerts};
use crate::{
    config::{Config, Feed, Origin, find_date},
    model::{Error, Report, Result, Stamp},
    source::{self, Candidate, Part},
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
        let (parts, pattern) = match (self.file, &feed.origin) {
            (None, Origin::Database(_)) => (Vec::new(), None),
            (None, _) => {
                return Err(Error::invalid(format!("name the file to check: semdrift check {} FILE", feed.name)));
            }
            (Some(file), origin) => {
                let remote = || {
                    vec![Part { name: file.display().to_string(), location: file.to_owned(), bytes: 0, modified: now }]
                };
                let pattern = if let Origin::Folder { pattern, .. } | Origin::Bucket { pattern, .. } = origin {
                    Some(pattern)
                } else {
                    None
                };
                (if file.starts_with("s3:") { remote() } else { source::local_parts(file)? }, pattern)
            }
        };
        // The file may lie anywhere, so ever longer ends of its path are held against the pattern.
        let path = self
            .file
            .and_then(|file| std::path::absolute(file).ok())
            .unwrap_or_default()
            .to_string_lossy()
            .replace('\\', "/");
        let ends = || path.rmatch_indices('/').map(|(slash, _)| &path[slash + 1..]);
        let matched = pattern.and_then(|pattern| ends().find_map(|end| pattern.matched(end)));
        let in_name = || {
            find_date(ends().next()?)
                .map(|found| found.1)
                .filter(|_| pattern.is_some_and(crate::config::PathPattern::has_dates))
        };
        let modified = parts.iter().map(|part| part.modified).max().unwrap_or(now).min(now);
        let stamp = self
            .stamp
            .or(matched.as_ref().and_then(|matched| matched.stamp))
            .or_else(in_name)
            .unwrap_or_else(|| config.day_of(modified).into());
        let instance = self.instance.clone().or(matched.map(|matched| matched.instance)).unwrap_or_default();
        if instance.is_empty() && pattern.is_some_and(crate::config::PathPattern::has_instances) {
            return Err(Error::invalid(format!(
                "feed {} has instances, and the file's path does not say which this is; add --instance NAME",
                feed.name
            )));
        }
        Ok(Candidate { instance, stamp, parts })
    }
}

/// Judges the load and, unless it is a dry run, records it and posts its alert.
pub fn check(context: Context<'_>, feed: &Feed, candidate: &Candidate, request: &Check<'_>) -> Result<Report> {
    let mut desk = Desk::open(context, feed)?;
    if !request.is_dry_run {
        desk.purge()?;
    }
    let mut arrival = desk.intake(&candidate.instance)?.read(feed, candidate, context.now)?;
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
