//! A load that has been found, and the same load once it is open.

use std::{
    fs::{self, Metadata},
    path::{Path, PathBuf},
    time::Duration,
};

use chrono::{DateTime, Utc};
use tempfile::NamedTempFile;

use super::{Watched, scheme_of};
use crate::{
    model::{Error, HOURS_AHEAD, Result, Stamp},
    profile::Profile,
    read::{Input, Job, ReadSettings, is_scratch_file, read_manifest},
    sketch,
};

/// A pass waits this long for a file to settle, and leaves a longer wait to the next pass.
pub const LONGEST_WAIT: Duration = Duration::from_secs(3);

/// How long a file must have been left alone, unless its feed says otherwise. A copy on one machine pauses for less.
pub const USUAL_SETTLE: Duration = Duration::from_secs(1);
pub const UNSETTLED: &str = "the load changed while it was being read; try again";

/// As long as `manifest`. What follows a dot and is longer belongs to the name.
const LONGEST_ENDING: usize = 8;

/// One file of a load, here or on a server.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part {
    /// Below the root of the feed's path, with forward slashes.
    pub name: String,
    /// A path, or a URL.
    pub location: PathBuf,
    pub bytes: u64,
    pub modified: DateTime<Utc>,
}

impl Part {
    pub(super) fn of_file(name: String, location: &Path, metadata: &Metadata) -> Self {
        let modified = metadata.modified().map_or(DateTime::UNIX_EPOCH, Into::into);
        Self { name, location: location.to_owned(), bytes: metadata.len(), modified }
    }

    pub(super) fn file_name(&self) -> &str {
        self.name.rsplit('/').next().unwrap_or_default()
    }

    /// The folder that it lies in, below the root.
    pub(super) fn folder(&self) -> &str {
        self.name.rsplit_once('/').map_or("", |split| split.0)
    }

    /// Its file's name before and after the dot of the ending, leaving out those of encryption and compression.
    pub(super) fn stem_and_ending(&self) -> (&str, &str) {
        let without = |name, endings: [&str; 3]| {
            endings.iter().find_map(|ending| str::strip_suffix(name, ending)).unwrap_or(name)
        };
        let name = without(without(self.file_name(), [".gpg", ".pgp", ".asc"]), [".gz", ".zst", ".zip"]);
        let is_ending = |ending: &str| ending.starts_with(char::is_alphabetic) && ending.len() <= LONGEST_ENDING;
        name.rsplit_once('.').filter(|split| is_ending(split.1)).unwrap_or((name, ""))
    }

    pub(super) fn is_scratch(&self) -> bool {
        is_scratch_file(self.file_name())
    }
}

/// A load that has been found. One from a database has no parts.
#[derive(Clone, Debug)]
pub struct Candidate {
    pub instance: String,
    pub stamp: Stamp,
    pub parts: Vec<Part>,
    /// The vendor's control file for it, which is none of its parts.
    pub manifest: Option<Part>,
}

impl Candidate {
    pub fn of_rows(instance: String, stamp: Stamp) -> Self {
        Self::of_files(instance, stamp, Vec::new())
    }

    pub fn of_files(instance: String, stamp: Stamp, parts: Vec<Part>) -> Self {
        Self { instance, stamp, parts, manifest: None }
    }

    fn parts_and_manifest(&self) -> impl Iterator<Item = &Part> {
        self.parts.iter().chain(&self.manifest)
    }

    /// Its first file, or else its date.
    pub fn name(&self) -> String {
        match self.parts.first() {
            Some(part) => part.name.clone(),
            None if self.instance.is_empty() => format!("the load of {}", self.stamp),
            None => format!("the load of {} for {}", self.stamp, self.instance),
        }
    }

    /// What to say of it where its date lies beyond the clock.
    pub fn set_aside_as_misdated(&self) -> String {
        let (name, date) = (self.name(), self.stamp);
        format!("{name} is dated {date}, more than {HOURS_AHEAD} hours beyond the clock, so it is set aside")
    }

    /// Changes when the files do, or the way in which they are to be read. Stores keep it, so its recipe is fixed.
    pub fn signature(&self, settings: &ReadSettings) -> i64 {
        let parts: Vec<_> =
            self.parts_and_manifest().map(|part| (&part.name, part.bytes, part.modified.timestamp_micros())).collect();
        let identity = if parts.is_empty() { Some((&self.instance, self.stamp)) } else { None };
        sketch::hash(serde_json::json!([parts, identity, settings]).to_string().as_bytes()).cast_signed()
    }

    /// Whether its files have been left alone for `settle`, waiting a moment if need be.
    /// An object in a bucket only appears once it is whole, but its sibling parts may not have.
    pub fn has_settled(&self, settle: Duration) -> bool {
        // Files are stamped by the real clock, whatever `--now` says.
        let youngest = self.parts_and_manifest().filter_map(|part| (Utc::now() - part.modified).to_std().ok()).min();
        let wait = youngest.map_or(Duration::ZERO, |age| settle.saturating_sub(age));
        if wait > LONGEST_WAIT {
            return false;
        }
        std::thread::sleep(wait);
        let is_unchanged = |known: &Part| match fs::metadata(&known.location) {
            Ok(metadata) => Part::of_file(known.name.clone(), &known.location, &metadata) == *known,
            Err(_) => known.location.to_str().and_then(scheme_of).is_some(),
        };
        self.parts_and_manifest().all(is_unchanged)
    }
}

/// The loads whose files have been left alone for `settle`, and the others.
pub fn settled(
    loads: Vec<Candidate>,
    settle: Duration,
    timeout: Option<Duration>,
) -> Result<(Vec<Candidate>, Vec<Candidate>)> {
    let Some(first) = loads.iter().find_map(|load| load.parts.first()) else { return Ok((loads, Vec::new())) };
    let look = Watched::begin(format!("look at {}", first.location.display()), move |pulse| {
        Ok(loads.into_iter().inspect(|_| pulse.beat()).partition(|load| load.has_settled(settle)))
    });
    look.wait(timeout.map(|timeout| timeout.saturating_add(LONGEST_WAIT)))
}

/// Gives a copy the time of its original. Without that, it counts as having just arrived.
pub fn dated(copy: NamedTempFile, modified: DateTime<Utc>) -> NamedTempFile {
    let _ = copy.as_file().set_modified(modified.into());
    copy
}

/// A part on this machine's disk, for as long as this lives.
pub struct LocalFile {
    pub part: Part,
    copy: Option<NamedTempFile>,
}

impl LocalFile {
    pub fn in_place(part: &Part) -> Self {
        Self { part: part.clone(), copy: None }
    }

    pub fn downloaded(part: &Part, download: impl FnOnce(&str) -> Result<NamedTempFile>) -> Result<Self> {
        Ok(Self { part: part.clone(), copy: Some(download(&part.location.to_string_lossy())?) })
    }

    pub fn path(&self) -> &Path {
        self.copy.as_ref().map_or(&self.part.location, NamedTempFile::path)
    }

    /// Where the file can be found again, whatever the current folder is.
    pub fn address(&self) -> String {
        let absolute = std::path::absolute(&self.part.location).ok().filter(|_| self.copy.is_none());
        absolute.as_ref().unwrap_or(&self.part.location).display().to_string()
    }
}

/// Runs a query, and profiles its rows.
type Query<'a> = Box<dyn FnOnce(Job<'_>) -> Result<Profile> + 'a>;

/// A load that is ready to be read.
pub enum Opened<'a> {
    Files {
        parts: Vec<LocalFile>,
        manifest: Option<LocalFile>,
    },
    Rows(Query<'a>),
    /// The source answers, and will not hand this one load over, as with an archived object. The text says why.
    Refused(String),
    /// A file has changed since it was listed.
    Unsettled,
}

impl Opened<'_> {
    pub fn of_files(parts: Vec<LocalFile>) -> Self {
        Self::Files { parts, manifest: None }
    }

    /// Adds the manifest, which has been opened as a load of one file.
    pub(super) fn with_manifest(self, opened: Self) -> Self {
        match (self, opened) {
            (Self::Files { parts, .. }, Self::Files { parts: mut manifest, .. }) => {
                Self::Files { parts, manifest: manifest.pop() }
            }
            (Self::Files { .. }, refused) => refused,
            (other, _) => other,
        }
    }

    pub fn files(&self) -> &[LocalFile] {
        match self {
            Self::Files { parts, .. } => parts,
            Self::Rows(_) | Self::Refused(_) | Self::Unsettled => &[],
        }
    }

    pub fn profile(self, job: Job<'_>) -> Result<Profile> {
        match self {
            Self::Files { parts, manifest } => {
                let mut profile =
                    job.read(parts.iter().map(|file| Input::file(&file.part.name, file.path())).collect())?;
                if let Some(manifest) = manifest {
                    let paths: Vec<&Path> = parts.iter().map(LocalFile::path).collect();
                    read_manifest(manifest.path(), &paths, &mut profile.source.stated)?;
                }
                Ok(profile)
            }
            Self::Rows(query) => query(job),
            Self::Refused(why) => Err(Error::Io(why)),
            Self::Unsettled => Err(Error::Io(UNSETTLED.to_owned())),
        }
    }
}
