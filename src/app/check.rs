//! Checking one load that is handed in, as opposed to found by a pass.

use std::path::Path;

use chrono::{DateTime, Utc};
use chrono_tz::Tz;

use super::{
    App, Committed, StoredFeed,
    arrival::{Arrival, Route},
    remote::mark_as_sent,
    update::Post,
};
use crate::{
    config::Feed,
    model::{Error, Report, Result, Stamp},
    source::{Candidate, HandedIn, Source},
};

#[derive(Default)]
pub struct Check<'a> {
    pub feed: &'a str,
    /// None for a feed that is a database.
    pub file: Option<&'a Path>,
    /// What to call the file, where it is only the copy of a stream.
    pub file_name: Option<&'a str>,
    /// The user who sent it through the API.
    pub sender: Option<&'a str>,
    /// By default it comes from the file's name, or else its time.
    pub date: Option<&'a str>,
    /// By default it comes from the file's path.
    pub instance: Option<&'a str>,
    /// The row count that the vendor announced.
    pub expected_rows: Option<u64>,
    pub is_dry_run: bool,
}

impl Check<'_> {
    /// The load that it is about.
    pub fn candidate(&self, source: &dyn Source, zone: Tz, now: DateTime<Utc>) -> Result<Candidate> {
        let stamp = self.date.map(|date| Stamp::parse_in(date, zone)).transpose()?;
        let load = HandedIn { file: self.file, stamp, instance: self.instance };
        let mut candidate = load.candidate(self.feed, source, zone, now)?;
        if let Some(name) = self.file_name {
            candidate.parts.iter_mut().for_each(|part| name.clone_into(&mut part.name));
        }
        if stamp.is_none() && candidate.stamp > Stamp::horizon(now, zone) {
            return Err(Error::invalid(candidate.set_aside_as_misdated() + "; give its date with --date"));
        }
        Ok(candidate)
    }
}

pub fn check(app: &App, request: &Check<'_>) -> Result<Committed<Report>> {
    let feed = app.config.feed(request.feed)?;
    feed.require_sound_contract()?;
    let candidate = request.candidate(feed.source.as_ref(), app.config.timezone, app.now)?;
    let route = if request.file.is_some() { Route::HandedIn } else { Route::Listed };
    judge(app, feed, request, |stored| stored.read(&candidate, route)?.arrival())
}

/// Judges the load that `read` gives, and records it unless it is a dry run.
pub(super) fn judge(
    app: &App,
    feed: &Feed,
    request: &Check<'_>,
    read: impl FnOnce(&StoredFeed<'_>) -> Result<Arrival>,
) -> Result<Committed<Report>> {
    let replaced = || Error::Store("the load was replaced while it was being judged; check it again".to_owned());
    if request.is_dry_run {
        return app.with_store(|context| {
            let mut stored = StoredFeed::open(context, feed)?;
            stored.try_out_read_settings()?;
            let arrival = completed(read(&stored)?, &stored, request)?;
            stored.try_out(arrival)?.ok_or_else(replaced).map(Committed::with_nothing_to_send)
        });
    }
    app.making_store(|context| {
        let mut stored = StoredFeed::open(context, feed)?;
        let (instance, stamp) = stored.update(Post::News, |stored| {
            let arrival = completed(read(stored)?, stored, request)?;
            let (instance, stamp) = (arrival.load.instance.clone(), arrival.load.stamp);
            let is_next = stored.ledger.is_next(&instance, stamp);
            if !stored.record(arrival)? {
                stored.reconcile(&instance, stamp, false)?;
            }
            if is_next {
                stored.note_load_handed_in()?;
            }
            Ok((instance, stamp))
        })?;
        // The alert is in the outbox by now, so a failure in tidying up cannot hold it back.
        stored.prune(&instance)?;
        let remarks = stored.unknown_columns()?.into_iter().chain(stored.former_name()?);
        let remarks: Vec<String> = remarks.map(|remark| format!("feed {}: {remark}", feed.name)).collect();
        remarks.iter().for_each(|remark| tracing::warn!("{remark}"));
        let report = stored.report(&instance, stamp).ok_or_else(replaced)?;
        stored.post_result(&report)?;
        let mut committed = context.send_after(report);
        committed.remarks = remarks;
        Ok(committed)
    })
}

fn completed(mut arrival: Arrival, stored: &StoredFeed<'_>, request: &Check<'_>) -> Result<Arrival> {
    request.sender.into_iter().for_each(|sender| mark_as_sent(&mut arrival.files, sender));
    if let Some(rows) = request.expected_rows {
        arrival.expect_rows(rows);
    }
    // The table is asked before anything is recorded, so that a database that is down leaves the store as it was.
    if let Some(profile) = &arrival.profile {
        arrival.load.on_arrival = stored.compared_with_table(&arrival.load, profile, false)?;
    }
    Ok(arrival)
}
