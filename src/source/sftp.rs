//! Files on an SFTP server. Unlike an object in a bucket, one is there while it is still being uploaded.

#[cfg_attr(not(feature = "sftp"), allow(dead_code, reason = "every build reads the same configuration"))]
mod account;
#[cfg(feature = "sftp")]
mod client;
#[cfg(feature = "sftp")]
mod connections;
#[cfg(feature = "sftp")]
mod known_hosts;
#[cfg(feature = "sftp")]
mod sign_in;

use std::{
    sync::{Mutex, PoisonError},
    thread,
    time::{Duration, Instant},
};

use account::Account;
pub use account::Login;
use chrono::{TimeDelta, Utc};
use chrono_tz::Tz;
pub use client::hang_up;
use tempfile::NamedTempFile;

use super::{
    BEING_WRITTEN, Candidate, Configured, FileLayout, Found, LONGEST_WAIT, Opened, Part, Scheme, Settings,
    SharedListings, Source, USUAL_SETTLE,
    deadline::Deadline,
    load::{LocalFile, dated},
    pattern::PathPattern,
};
use crate::model::{Error, Result};

pub(super) const SCHEME: Scheme = Scheme { names: &["sftp"], configure, download: Some(download) };

/// A server that gives local time for UTC is off by hours. A file that is older than this is finished by any clock.
const CLOCKS_DIFFER_BY: TimeDelta = TimeDelta::days(1);

#[derive(Debug)]
struct Server {
    layout: FileLayout,
    settings: Settings,
    listed_at: Mutex<Instant>,
}

/// What came of copying a file.
#[cfg_attr(not(feature = "sftp"), expect(dead_code, reason = "only the client makes one"))]
enum Copied {
    Whole(NamedTempFile),
    /// It is not as it was listed, or it changed meanwhile.
    Changing,
    Refused(String),
}

fn configure(url: &str, settings: &Settings) -> Configured {
    let (account, path) = Account::of(url, settings)?;
    let pattern = PathPattern::new(path)?;
    let layout = FileLayout { root: format!("{}{}", account.url, pattern.root).into(), pattern };
    Ok(Box::new(Server { layout, settings: settings.clone(), listed_at: Instant::now().into() }))
}

/// For how long a file has to stay as it was seen. The server's clock may be wrong, so this goes by our own.
fn time_to_watch(part: &Part, settings: &Settings) -> Duration {
    if Utc::now() - part.modified > CLOCKS_DIFFER_BY {
        return Duration::ZERO;
    }
    let spare = settings.timeout.map_or(LONGEST_WAIT, |timeout| LONGEST_WAIT.min(timeout / 2));
    settings.settle.unwrap_or(USUAL_SETTLE).min(spare)
}

fn download(url: &str, settings: &Settings) -> Result<NamedTempFile> {
    let deadline = Deadline::start(settings.timeout);
    let part = client::look_at(url, settings, &deadline)?;
    let is_young = |age: Duration| age + LONGEST_WAIT < settings.settle.unwrap_or(USUAL_SETTLE);
    let copied = if (Utc::now() - part.modified).to_std().is_ok_and(is_young) {
        Copied::Changing
    } else {
        thread::sleep(time_to_watch(&part, settings));
        client::copy(&part, settings, &deadline)?
    };
    match copied {
        Copied::Whole(copy) => Ok(dated(copy, part.modified)),
        Copied::Changing => Err(Error::Io(format!("{url} {BEING_WRITTEN}; try again"))),
        Copied::Refused(why) => Err(Error::Io(why)),
    }
}

impl Source for Server {
    fn files(&self, listings: &SharedListings<'_>) -> Result<Found> {
        let list = || client::list(&self.layout, &self.settings, &Deadline::start(self.settings.timeout));
        let found = listings.found(&self.layout, list);
        *self.listed_at.lock().unwrap_or_else(PoisonError::into_inner) = Instant::now();
        found
    }

    fn open(&self, load: &Candidate, _: Tz) -> Result<Opened<'_>> {
        let (deadline, mut files) = (Deadline::start(self.settings.timeout), Vec::new());
        let listed_at = *self.listed_at.lock().unwrap_or_else(PoisonError::into_inner);
        for part in &load.parts {
            thread::sleep(time_to_watch(part, &self.settings).saturating_sub(listed_at.elapsed()));
            match client::copy(part, &self.settings, &deadline)? {
                Copied::Whole(copy) => files.push(LocalFile::downloaded(part, |_| Ok(copy))?),
                Copied::Changing => return Ok(Opened::Unsettled),
                Copied::Refused(why) => return Ok(Opened::Refused(why)),
            }
        }
        Ok(Opened::of_files(files))
    }

    fn layout(&self) -> Option<&FileLayout> {
        Some(&self.layout)
    }
}

#[cfg(not(feature = "sftp"))]
mod client {
    use super::{Copied, Deadline, FileLayout, Part, Result, Settings};
    use crate::source::{not_built, shared::Files};

    pub fn list(_: &FileLayout, _: &Settings, _: &Deadline) -> Result<Files> {
        Err(not_built("sftp"))
    }

    pub fn look_at(_: &str, _: &Settings, _: &Deadline) -> Result<Part> {
        Err(not_built("sftp"))
    }

    pub fn copy(_: &Part, _: &Settings, _: &Deadline) -> Result<Copied> {
        Err(not_built("sftp"))
    }

    pub fn hang_up() {}
}
