//! A made-up year, put through the real pipeline month by month. The generator knows what it
//! planted, and tells the pipeline nothing.

mod feeds;
mod generate;
mod queries;

use std::{fs, io::Write, path::Path};

use chrono::{DateTime, Datelike, NaiveDate, TimeDelta, Utc};
use feeds::{FEEDS, NOTICES, VENDORS};
use generate::{DemoFeed, Holds, show_of};

use crate::{
    app::{App, ChangeFilter, LoadRange, NewNotice, NewReview, Pace, Progress},
    config::{self, Config},
    model::{Class, Error, Kind, Result},
    track::Decision,
};

pub const LOADS: u64 = 365 * FEEDS.len() as u64;
pub const YEAR: i32 = 2025;
const FIRST_LINE: &str = "# Written by `semdrift demo`. All of this data is synthetic.\n";
const REVIEWER: &str = "demo";

fn day(ordinal: u32) -> NaiveDate {
    NaiveDate::from_yo_opt(YEAR, ordinal).unwrap_or_default()
}

fn morning_after(date: NaiveDate) -> DateTime<Utc> {
    chrono::NaiveDateTime::from(date).and_utc() + TimeDelta::hours(30)
}

/// Makes the folder and its configuration. An earlier demo is replaced, and nothing else ever is.
fn prepare(folder: &Path) -> Result<Config> {
    let path = folder.join(config::FILE_NAME);
    if fs::read_to_string(&path).is_ok_and(|text| text.starts_with(FIRST_LINE)) {
        let exports = FEEDS.iter().map(|feed| format!("exports/{}", feed.name));
        for name in
            exports.chain(["outbox", "report", "semdrift.db", "semdrift.db-wal", "semdrift.db-shm"].map(str::to_owned))
        {
            let old = folder.join(name);
            if old.exists() {
                if old.is_dir() { fs::remove_dir_all(&old) } else { fs::remove_file(&old) }
                    .map_err(Error::io("remove", &old))?;
            }
        }
    } else if fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(Error::invalid(format!(
            "{} has other files in it; name an empty or a new folder",
            folder.display()
        )));
    }
    let mut text = format!(
        "{FIRST_LINE}\n[email]\nfrom = \"semdrift@example.com\"\nto = [\"data-team@example.com\"]\n\n[scorecard]\nto = [\"procurement@example.com\"]\n"
    );
    text.extend(VENDORS.map(|(id, name, days, renewal)| {
        format!("\n[vendors.{id}]\nname = \"{name}\"\nnotice_days = {days}\nrenewal = {renewal}\n")
    }));
    for DemoFeed { name, vendor, holds, .. } in FEEDS {
        let file = if holds == Holds::ItsShowSoFar { "{instance}/{date}.csv" } else { "{date}.csv" };
        text += &format!("\n[feeds.{name}]\nvendor = \"{vendor}\"\npath = \"exports/{name}/{file}\"\n");
        text += if name == queries::FEED { queries::SETTINGS } else { "" };
        for last_day in (1..=365)
            .map(day)
            .filter(|date| holds == Holds::ItsShowSoFar && date.day() == u32::from(date.num_days_in_month()))
        {
            let like = if last_day.month() == 1 { String::new() } else { format!("like = \"{}\", ", show_of(day(1))) };
            text += &format!("instances.{} = {{ {like}until = {last_day} }}\n", show_of(last_day));
        }
    }
    let sql = folder.join(queries::FOLDER);
    fs::create_dir_all(&sql).map_err(Error::io("make the folder", folder))?;
    fs::write(&path, text).map_err(Error::io("write", &path))?;
    for (name, query) in queries::FILES {
        fs::write(sql.join(name), query).map_err(Error::io("write in", &sql))?;
    }
    Config::load(&path)
}

/// Stands in for the engineer: new shapes and codes are taken on, and damage is sent back.
fn review(app: &App, feed: &str) -> Result<()> {
    let mut changes = app.changes(&ChangeFilter { feed: Some(feed), ..ChangeFilter::default() })?;
    changes.retain(|change| change.review == Decision::None && change.class != Class::Observation);
    changes.sort_by_key(|change| change.id);
    for change in changes {
        let is_taken_on =
            change.class == Class::Shape || matches!(change.kind, Kind::CategoryRecoded | Kind::WindowChanged);
        let decision = if is_taken_on { Decision::Accepted } else { Decision::Rejected };
        app.review_changes(
            &[change.id],
            &NewReview { decision, by: REVIEWER.to_owned(), note: None, waive_until: None },
        )?;
    }
    Ok(())
}

/// Lives through the year, and gives the app as it stands on the morning after.
pub fn run(folder: &Path, progress: &dyn Progress) -> Result<App> {
    let at_the_end = App::new(prepare(folder)?, morning_after(day(365)));
    for (feed, column, received, effective) in NOTICES {
        at_the_end.at(morning_after(day(received))).add_notice(NewNotice {
            feed: feed.to_owned(),
            columns: vec![column.to_owned()],
            contract: None,
            received: day(received),
            change: None,
            kind: None,
            effective: Some(day(effective)),
            by: REVIEWER.to_owned(),
            reference: None,
        })?;
    }
    let (year, mut rows_so_far) = ((1..=365).map(day).collect::<Vec<_>>(), vec![Vec::new(); FEEDS.len()]);
    for month in year.chunk_by(|a, b| a.month() == b.month()) {
        for (feed, earlier) in FEEDS.iter().zip(&mut rows_so_far) {
            for &date in month {
                let mut exports = folder.join("exports").join(feed.name);
                exports.extend((feed.holds == Holds::ItsShowSoFar).then(|| show_of(date)));
                fs::create_dir_all(&exports).map_err(Error::io("make the folder", &exports))?;
                let path = exports.join(format!("{date}.csv"));
                let written = fs::File::create(&path).and_then(|mut file| {
                    file.write_all(feed.load(date, earlier).as_bytes())?;
                    file.set_modified(morning_after(date).into())
                });
                written.map_err(Error::io("write", &path))?;
            }
        }
        let app = at_the_end.at(morning_after(month[month.len() - 1]));
        if let Some(error) = app.run_pass(&[], Pace::InTurn, true, progress)?.errors.pop() {
            return Err(Error::Io(error.text));
        }
        for feed in &app.config().feeds {
            match month[0].month() {
                1 => drop(app.approve_baseline(&feed.name, REVIEWER, &LoadRange::default())?),
                // December is left for whoever runs the demo.
                12 => {}
                _ => review(&app, &feed.name)?,
            }
        }
    }
    Ok(at_the_end)
}
