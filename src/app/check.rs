//! Checking one load that is handed in, as opposed to found by a pass.

use std::path::Path;

use super::{
    App, Committed, StoredFeed,
    arrival::{Arrival, Route},
    update::Post,
};
use crate::{
    model::{Error, Report, Result, Stamp},
    source::{Candidate, HandedIn},
};

#[derive(Default)]
pub struct Check<'a> {
    pub feed: &'a str,
    /// None for a feed that is a database.
    pub file: Option<&'a Path>,
    /// What to call the file, where it is only the copy of a stream.
    pub file_name: Option<&'a str>,
    /// By default it comes from the file's name, or else its time.
    pub date: Option<&'a str>,
    /// By default it comes from the file's path.
    pub instance: Option<&'a str>,
    /// The row count that the vendor announced.
    pub expected_rows: Option<u64>,
    pub is_dry_run: bool,
}

pub fn check(app: &App, request: &Check<'_>) -> Result<Committed<Report>> {
    let (feed, zone) = (app.config.feed(request.feed)?, app.config.timezone);
    feed.require_sound_contract()?;
    let stamp = request.date.map(|date| Stamp::parse_in(date, zone)).transpose()?;
    let load = HandedIn { file: request.file, stamp, instance: request.instance };
    let mut candidate = load.candidate(&feed.name, feed.source.as_ref(), zone, app.now)?;
    if let Some(name) = request.file_name {
        candidate.parts.iter_mut().for_each(|part| name.clone_into(&mut part.name));
    }
    if stamp.is_none() && candidate.stamp > app.config.horizon(app.now) {
        return Err(Error::invalid(candidate.set_aside_as_misdated() + "; give its date with --date"));
    }
    let replaced = || Error::Store("the load was replaced while it was being judged; check it again".to_owned());
    if request.is_dry_run {
        return app.with_store(|context| {
            let mut stored = StoredFeed::open(context, feed)?;
            stored.try_out_read_settings()?;
            let arrival = read(&stored, &candidate, request)?;
            stored.try_out(arrival)?.ok_or_else(replaced).map(Committed::with_nothing_to_send)
        });
    }
    app.making_store(|context| {
        let mut stored = StoredFeed::open(context, feed)?;
        stored.update(Post::News, |stored| {
            let arrival = read(stored, &candidate, request)?;
            let is_next = stored.ledger.is_next(&candidate.instance, candidate.stamp);
            if !stored.record(arrival)? {
                stored.reconcile(&candidate.instance, candidate.stamp, false)?;
            }
            if is_next { stored.note_load_handed_in() } else { Ok(()) }
        })?;
        // The alert is in the outbox by now, so a failure in tidying up cannot hold it back.
        stored.prune(&candidate.instance)?;
        stored
            .unknown_columns()?
            .iter()
            .chain(&stored.former_name()?)
            .for_each(|remark| tracing::warn!("feed {}: {remark}", feed.name));
        Ok(context.send_after(stored.report(&candidate.instance, candidate.stamp).ok_or_else(replaced)?))
    })
}

fn read(stored: &StoredFeed<'_>, candidate: &Candidate, request: &Check<'_>) -> Result<Arrival> {
    let route = if request.file.is_some() { Route::HandedIn } else { Route::Listed };
    let mut arrival = stored.read(candidate, route)?.arrival()?;
    if let Some(rows) = request.expected_rows {
        arrival.expect_rows(rows);
    }
    // The table is asked before anything is recorded, so that a database that is down leaves the store as it was.
    if let Some(profile) = &arrival.profile {
        arrival.load.on_arrival = stored.compared_with_table(&arrival.load, profile, false)?;
    }
    Ok(arrival)
}
