//! A made-up year, put through the real pipeline month by month. The generator knows what it
//! planted, and tells the pipeline nothing.

mod feeds;
mod generate;

use std::{collections::BTreeMap, fs, io::Write, path::Path};

use chrono::{DateTime, Datelike, NaiveDate, TimeDelta, Utc};
use feeds::{FEEDS, NOTICES, VENDORS};

use crate::{
    app::{self, Context, Desk, Progress, Scope},
    config::{self, Config},
    model::{Class, Error, Kind, Result},
    store::Store,
    track::{Decision, Notice, Review},
};

pub const LOADS: u64 = 365 * FEEDS.len() as u64;
const YEAR: i32 = 2025;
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
        let own_feeds = FEEDS.iter().map(|feed| format!("exports/{}", feed.name));
        for name in own_feeds
            .chain(["outbox", "report", "semdrift.db", "semdrift.db-wal", "semdrift.db-shm"].map(str::to_owned))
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
    for generate::DemoFeed { name, vendor, .. } in FEEDS {
        text += &format!("\n[feeds.{name}]\nvendor = \"{vendor}\"\npath = \"exports/{name}/{{date}}.csv\"\n");
        let exports = folder.join("exports").join(name);
        fs::create_dir_all(&exports).map_err(Error::io("make the folder", &exports))?;
    }
    fs::write(&path, text).map_err(Error::io("write", &path))?;
    Config::load(&path)
}

/// Stands in for the engineer: new shapes and codes are taken on, and damage is sent back.
fn review(desk: &mut Desk<'_>) -> Result<()> {
    for change in
        desk.changes()?.iter().filter(|change| change.review == Decision::None && change.class != Class::Observation)
    {
        let decision = if change.class == Class::Shape || change.kind == Kind::CategoryRecoded {
            Decision::Accepted
        } else {
            Decision::Rejected
        };
        desk.review(Review {
            change: change.id,
            decision,
            by: REVIEWER.to_owned(),
            at: desk.context.now,
            note: None,
            waive_until: None,
            through: BTreeMap::new(),
        })?;
    }
    Ok(())
}

/// Gives the configuration, and the time at which the year's story ends.
pub fn run(folder: &Path, progress: &dyn Progress) -> Result<(Config, DateTime<Utc>)> {
    let config = prepare(folder)?;
    let store = Store::open(&config.store)?;
    for (feed, column, received, effective) in NOTICES {
        let (received, effective, by) = (day(received), day(effective), REVIEWER.to_owned());
        let notice = Notice {
            id: 0,
            feed: feed.to_owned(),
            columns: vec![column.to_owned()],
            received,
            effective,
            by,
            reference: None,
            withdrawn_by: None,
        };
        store.add_notice(notice, morning_after(received))?;
    }
    let (year, mut rows_so_far) = ((1..=365).map(day).collect::<Vec<_>>(), vec![Vec::new(); FEEDS.len()]);
    for month in year.chunk_by(|a, b| a.month() == b.month()) {
        for (feed, earlier) in FEEDS.iter().zip(&mut rows_so_far) {
            for &date in month {
                let path = folder.join(format!("exports/{}/{date}.csv", feed.name));
                let written = fs::File::create(&path).and_then(|mut file| {
                    file.write_all(feed.load(date, earlier).as_bytes())?;
                    file.set_modified(morning_after(date).into())
                });
                written.map_err(Error::io("write", &path))?;
            }
        }
        let context = Context { config: &config, store: &store, now: morning_after(month[month.len() - 1]) };
        if let Some(error) = app::run(context, &config.chosen(&[])?, true, progress)?.errors.pop() {
            return Err(Error::Io(error.message));
        }
        for feed in &config.feeds {
            match (month[0].month(), &mut Desk::open(context, feed)?) {
                (1, desk) => drop(desk.approve(REVIEWER, &Scope::default())?),
                // December is left for whoever runs the demo.
                (12, _) => {}
                (_, desk) => review(desk)?,
            }
        }
    }
    Ok((config, morning_after(day(365))))
}
