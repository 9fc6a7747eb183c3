//! The configuration and the clock of a process that stays up while the file is edited.

use std::{
    path::Path,
    sync::{Arc, Mutex},
    time::{Duration, Instant, SystemTime},
};

use chrono::{DateTime, SubsecRound, TimeDelta, Utc};

use crate::{
    app::{App, load_config, locked},
    config::Config,
    model::{Error, Result},
};

/// A page may go by a configuration this old. Contracts and holidays change while the file itself does not.
const RECENT: Duration = Duration::from_secs(30);

struct Read {
    config: Arc<Config>,
    at: Instant,
    modified: Option<SystemTime>,
}

pub struct Current {
    clock_offset: TimeDelta,
    /// The last good one.
    read: Mutex<Read>,
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|file| file.modified()).ok()
}

impl Current {
    pub fn new(config: Config, clock_offset: TimeDelta) -> Self {
        let read = Read { modified: modified(&config.path), config: config.into(), at: Instant::now() };
        Self { clock_offset, read: read.into() }
    }

    pub fn now(&self) -> DateTime<Utc> {
        (Utc::now() + self.clock_offset).trunc_subsecs(0)
    }

    pub fn config(&self) -> Arc<Config> {
        Arc::clone(&locked(&self.read).config)
    }

    /// Reads the file again. If that fails, the last good configuration stays.
    pub fn reload(&self) -> Result<()> {
        let path = self.config().path.clone();
        let (at, modified) = (Instant::now(), modified(&path));
        let loaded = load_config(&path, |_| Ok(self.now()));
        let mut read = locked(&self.read);
        if read.at > at {
            return loaded.map(drop);
        }
        (read.at, read.modified) = (at, modified);
        loaded.map(|config| read.config = config.into())
    }

    /// With the configuration as a command would read it now. The next pass says what is wrong with a broken one.
    pub fn fresh_app(&self) -> App {
        let _ = self.reload();
        App::new(self.config(), self.now())
    }

    /// The same for whatever handles rows. A broken file may be the one that marks a column as personal, so it fails.
    pub fn app_for_loads(&self) -> Result<App> {
        self.reload().map_err(|error| Error::Io(format!("the server's configuration cannot be used: {error}")))?;
        Ok(App::new(self.config(), self.now()))
    }

    /// As `fresh_app`, but the file is only read if it has changed or has not been for a while.
    pub fn app(&self) -> App {
        let now = modified(&self.config().path);
        let is_recent = {
            let read = locked(&self.read);
            read.modified == now && read.at.elapsed() < RECENT
        };
        if is_recent { App::new(self.config(), self.now()) } else { self.fresh_app() }
    }
}
