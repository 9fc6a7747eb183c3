//! Reading one load, before the ledger is touched.

use std::{
    collections::BTreeSet,
    fs::File,
    io::{ErrorKind, Read},
    path::Path,
    sync::Arc,
    time::Duration,
};

use chrono::{DateTime, Utc};
use chrono_tz::Tz;
use sha2::{Digest, Sha256};

use super::{StoredFeed, privacy::PersonalColumns};
use crate::{
    config::Feed,
    contract::{Contracts, Enforcer},
    detect::{self, Signal},
    model::{Error, Result},
    profile::{Key, KeyHasher, KeyReader, LinkedKeys, Observer, Options, Profile, READER, hex},
    read::{Fault, Job, ReadSettings, UsualReading},
    sketch::stats::latest,
    source::{self, Candidate, Opened, Pulse, Watched},
    store::FileRecord,
    track::{Load, OnArrival, Profiles},
};

/// A month of loads is searched for readable ones, which outlasts any likely run of broken files.
const LOADS_SEARCHED: usize = 30;
/// The latest few readable loads guide the next, so that one odd load does not.
const LOADS_CONSULTED: usize = 3;
/// An error message that is served in place of an export has no more lines than this.
const MOST_ROWS_OF_A_MESSAGE: u64 = 3;

pub struct Arrival {
    pub load: Load,
    /// None where nothing could be read.
    pub profile: Option<Profile>,
    pub keys: LinkedKeys,
    pub files: Vec<FileRecord>,
    /// Stored with the load, so that a pass does not read its files again.
    pub signature: Option<i64>,
}

/// What a feed's earlier loads say about how to read the next one.
#[derive(Clone, Default, PartialEq)]
pub struct Intake {
    pub options: Options,
    pub usual: UsualReading,
    pub personal: PersonalColumns,
    /// The columns whose keys a link needs.
    pub linked: BTreeSet<String>,
    pub hasher: KeyHasher,
    /// It is an old export, which is being adopted.
    pub is_past: bool,
}

/// What a feed's configuration says about how to read a load.
#[derive(Clone, Copy)]
pub struct ReadingTerms<'a> {
    pub read: &'a ReadSettings,
    pub contracts: &'a Contracts,
    pub zone: Tz,
}

/// What came of reading a load.
pub enum Fetched {
    Arrived(Box<Arrival>),
    /// It is there, and we may not have it. The text says why.
    Refused(String),
    /// Its files changed while they were read.
    Unsettled,
}

/// How a load is reached.
#[derive(Clone, Copy, PartialEq)]
pub enum Route {
    /// Through the feed's source, which has listed it.
    Listed,
    /// By the locations of its parts, wherever they are.
    HandedIn,
}

impl Fetched {
    /// For a command that is about this one load, and cannot go on without it.
    pub fn arrival(self) -> Result<Arrival> {
        match self {
            Self::Arrived(arrival) => Ok(*arrival),
            Self::Refused(why) => Err(Error::Io(why)),
            Self::Unsettled => Err(Error::Io(source::UNSETTLED.to_owned())),
        }
    }
}

/// This is the first reading of every byte, so it is here that a dead mount shows.
pub fn sha256(path: &Path, pulse: &Pulse) -> std::io::Result<(String, u64)> {
    pulse.beat();
    let (mut file, mut hasher, mut buffer, mut bytes) = (File::open(path)?, Sha256::new(), vec![0; 64 << 10], 0);
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok((hex(&hasher.finalize()), bytes)),
            read => {
                hasher.update(&buffer[..read]);
                bytes += read as u64;
                pulse.beat();
            }
        }
    }
}

impl StoredFeed<'_> {
    /// Begins to read a load on a thread of its own, so that it can be given up on.
    pub fn begin_reading(&self, intake: &Intake, candidate: &Candidate, route: Route) -> Watched<Fetched> {
        let what = match candidate.parts.first() {
            Some(part) => format!("read {}", part.location.display()),
            None => format!("read {} of feed {}", candidate.name(), self.feed.name),
        };
        let (config, feed, now) = (Arc::clone(self.context.config), self.feed.name.clone(), self.context.now);
        let (intake, candidate) = (intake.clone(), candidate.clone());
        Watched::begin(what, move |pulse| intake.fetch(config.feed(&feed)?, &candidate, route, now, pulse))
    }

    /// Reads a load as its instance's next, within the feed's deadline.
    pub fn read(&self, candidate: &Candidate, route: Route) -> Result<Fetched> {
        self.begin_reading(&self.intake(&candidate.instance)?, candidate, route).wait(self.feed.timeout)
    }

    /// How to read an instance's next load.
    pub fn intake(&self, instance: &str) -> Result<Intake> {
        let rules = &self.feed.rules;
        // A new instance goes by the one that it is like, or else by any other.
        let guides =
            [instance].into_iter().chain(self.lender_of(instance)).chain(self.ledger.loads.keys().map(String::as_str));
        let guide = guides
            .into_iter()
            .find(|guide| self.ledger.loads_of(guide).iter().any(Load::is_readable))
            .unwrap_or(instance);
        let readable: Vec<&Load> = latest(self.ledger.loads_of(guide), LOADS_SEARCHED)
            .iter()
            .filter(|load| load.is_readable() && load.rows > 0)
            .collect();
        let baseline =
            self.ledger.latest_baseline(guide).or_else(|| self.ledger.latest_baseline(self.lender_of(instance)?));
        let ids = baseline
            .and_then(|baseline| baseline.loads.last())
            .map(|load| load.0)
            .into_iter()
            .chain(latest(&readable, LOADS_CONSULTED).iter().map(|load| load.id));
        let earlier: Vec<Arc<Profile>> = ids.map(|id| self.profiles.get(id)).collect::<Result<_>>()?;

        let renames = readable.last().map(|load| load.judgement.renames.clone()).unwrap_or_default();
        let names = |original_name: &String| vec![renames.current_of(original_name).to_owned(), original_name.clone()];
        let key = match baseline {
            _ if !rules.key.is_empty() && earlier.is_empty() => Key::Required(rules.key.clone()),
            _ if !rules.key.is_empty() => Key::Known(rules.key.iter().map(names).collect()),
            Some(baseline) => Key::Known(baseline.learned.key.iter().map(names).collect()),
            None => Key::Guess,
        };
        let configured =
            rules.columns.iter().filter_map(|(original_name, column)| Some((original_name, column.personal?)));
        let configured_personal = configured
            .flat_map(|(original_name, personal)| names(original_name).into_iter().map(move |name| (name, personal)))
            .collect();
        let integers = baseline.iter().flat_map(|baseline| baseline.learned.integers()).flat_map(names).collect();
        let hints = earlier.last().map(|load| load.spellings()).unwrap_or_default();
        // What an earlier release took for the header or the records may have been neither.
        let last = earlier.last().filter(|load| load.source.reader == READER);
        let names = last
            .filter(|load| !load.source.headerless)
            .iter()
            .flat_map(|load| load.names())
            .map(str::to_owned)
            .collect();
        let records = last.and_then(|load| load.source.records.clone());
        let headerless = !earlier.is_empty() && earlier.iter().all(|load| load.source.headerless);
        let linked = self.linked_names();
        Ok(Intake {
            hasher: if linked.is_empty() {
                KeyHasher::default()
            } else {
                KeyHasher::under(&self.context.store.secret()?)
            },
            linked,
            is_past: self.is_adopting,
            options: Options { key, integers, hints, personal: configured_personal, ..Options::default() },
            usual: UsualReading { headerless, names, records },
            personal: PersonalColumns { earlier },
        })
    }
}

impl Intake {
    /// A file with no table in it is no error: it is a load with an `unreadable` finding.
    fn fetch(
        &self,
        feed: &Feed,
        candidate: &Candidate,
        route: Route,
        now: DateTime<Utc>,
        pulse: &Pulse,
    ) -> Result<Fetched> {
        let content = match route {
            Route::Listed => feed.source.open(candidate, feed.rules.timezone)?,
            Route::HandedIn => source::open_load(candidate, &feed.source_settings)?,
        };
        let terms = ReadingTerms { read: &feed.read, contracts: &feed.contracts, zone: feed.rules.timezone };
        let fetched = self.take(terms, candidate, content, now, pulse)?;
        pulse.beat();
        let is_arrived = matches!(fetched, Fetched::Arrived(_));
        let has_changed = is_arrived && route == Route::Listed && !candidate.has_settled(Duration::ZERO);
        Ok(if has_changed { Fetched::Unsettled } else { fetched })
    }

    /// Reads a load that is open.
    pub fn take(
        &self,
        terms: ReadingTerms<'_>,
        candidate: &Candidate,
        content: Opened<'_>,
        now: DateTime<Utc>,
        pulse: &Pulse,
    ) -> Result<Fetched> {
        match content {
            Opened::Refused(why) => return Ok(Fetched::Refused(why)),
            Opened::Unsettled => return Ok(Fetched::Unsettled),
            Opened::Files { .. } | Opened::Rows(_) => {}
        }
        let mut files = Vec::new();
        for file in content.files() {
            let cannot_read = Error::io("read", file.path());
            let (sha256, bytes) = match sha256(file.path(), pulse) {
                Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                    return Ok(Fetched::Refused(cannot_read(error).to_string()));
                }
                summed => summed.map_err(cannot_read)?,
            };
            files.push(FileRecord {
                name: file.part.name.clone(),
                location: file.address(),
                bytes,
                sha256,
                is_sent: false,
            });
        }
        pulse.rest();
        let arrived_at = content.files().iter().map(|file| file.part.modified).max().unwrap_or(now).min(now);
        let load = Load {
            instance: candidate.instance.clone(),
            stamp: candidate.stamp,
            arrived_at,
            recorded_at: now,
            ..Load::default()
        };
        Ok(Fetched::Arrived(self.profile(terms, load, files, content)?.into()))
    }

    /// `Access denied` and `{"error": 401}` are tables too, but they are not a new shape of the feed.
    fn refuse_error_message(&self, load: Profile, files: &[FileRecord]) -> Result<Profile> {
        let is_strange = |earlier: &Arc<Profile>| {
            (1..=earlier.columns.len() / 2 + 1).contains(&load.columns.len())
                && earlier.rows > MOST_ROWS_OF_A_MESSAGE
                && load.names().all(|name| earlier.position(name).is_none())
        };
        let earlier = self.personal.earlier.last().filter(|_| load.rows <= MOST_ROWS_OF_A_MESSAGE);
        match files.first().filter(|_| earlier.is_some_and(is_strange)) {
            Some(file) => Err(Fault::Content(
                "it has hardly a row and none of the feed's columns, like an error message".to_owned(),
            )
            .blame(&file.name)),
            None => Ok(load),
        }
    }

    fn profile(
        &self,
        terms: ReadingTerms<'_>,
        mut load: Load,
        files: Vec<FileRecord>,
        content: Opened<'_>,
    ) -> Result<Arrival> {
        let mut enforcer = terms.contracts.on(load.stamp.date()).map(Enforcer::new);
        let settings = ReadSettings { usual: self.usual.clone(), ..terms.read.clone() };
        let mut key_reader =
            KeyReader::new(&self.linked, self.hasher, enforcer.as_mut().map(|enforcer| enforcer as &mut dyn Observer));
        let observer = Some(&mut key_reader as &mut dyn Observer);
        let read = content.profile(Job { settings, options: self.options.clone(), observer, ..Job::default() });
        let mut profile = match read.and_then(|profile| self.refuse_error_message(profile, &files)) {
            Ok(profile) => profile,
            Err(Error::Unreadable { file, cause }) => {
                load.on_arrival.signals.push(detect::arrival::unreadable(file, cause));
                return Ok(Arrival::of(load, None, LinkedKeys::new(), files));
            }
            Err(error) => return Err(error),
        };
        let keys = key_reader.finish(&profile);
        self.personal.apply(&mut profile, &self.options.personal);
        let (breaches, skipped) = enforcer
            .map(|enforcer| {
                enforcer.finish(&profile, load.stamp, (!self.is_past).then_some(load.arrived_at), terms.zone)
            })
            .unwrap_or_default();
        load.on_arrival = OnArrival {
            signals: breaches.into_iter().map(Signal::from).collect(),
            skipped: detect::guesses(&profile).into_iter().chain(skipped).collect(),
            contract: terms.contracts.published_on(load.stamp.date()).map(|contract| contract.version.clone()),
            ..load.on_arrival
        };
        Ok(Arrival::of(load, Some(profile), keys, files))
    }
}

impl Arrival {
    /// Gives the load its size and fingerprint. One that cannot be read goes by its bytes.
    pub fn of(mut load: Load, profile: Option<Profile>, keys: LinkedKeys, files: Vec<FileRecord>) -> Self {
        match &profile {
            Some(profile) => {
                (load.rows, load.shape_hash, load.fingerprint) =
                    (profile.rows, Some(profile.shape_hash()), profile.fingerprint());
                load.on_arrival.stated = profile.source.stated.digest();
            }
            None => load.fingerprint = files.iter().map(|file| file.sha256.as_str()).collect(),
        }
        Self { load, profile, keys, files, signature: None }
    }

    /// Holds the load to the row count of the vendor's manifest.
    pub fn expect_rows(&mut self, expected: u64) {
        let rows = self.load.rows;
        if rows != expected && self.profile.is_some() {
            self.load.on_arrival.signals.push(detect::arrival::not_as_announced(rows, expected));
        }
    }
}
