//! What waits in the files that `gate` writes. They are the user's to empty, so the files themselves are counted.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io::{self, BufRead, BufReader, Read},
    path::{Path, PathBuf},
};

use chrono::{DateTime, SecondsFormat, TimeDelta, Utc};
use serde::Serialize;

use super::{Context, StoredFeed};
use crate::{
    config::Config,
    model::{Error, Result},
    render::slug,
};

/// A line of a rejects file has its time within this many bytes of its start, and the record after that.
const HEAD_BYTES: u64 = 64;
const BEFORE_TIME: &[u8] = b"\"at\":\"";

#[derive(Serialize)]
pub struct RejectsFile {
    pub feed: String,
    pub file: PathBuf,
    pub records: u64,
    /// Those that came in the last 24 hours.
    pub last_day: u64,
    pub bytes: u64,
}

/// Input that a gate had taken when it halted, or lost its output.
#[derive(Serialize)]
pub struct HeldFile {
    pub feed: String,
    pub file: PathBuf,
    pub bytes: u64,
}

#[derive(Default)]
pub struct GateFiles {
    pub is_in_use: bool,
    pub rejects: Vec<RejectsFile>,
    pub held: Vec<HeldFile>,
    /// Why some could not be counted.
    pub unreadable: Vec<String>,
}

#[derive(Clone, Copy)]
pub enum GateFile {
    Rejects,
    Held,
}

impl GateFile {
    fn setting(self, feed: &str) -> String {
        format!("{} of {feed}", ["rejects files", "held files"][self as usize])
    }
}

pub fn beside_store(config: &Config, feed: &str, ending: &str) -> PathBuf {
    config.store.with_file_name(format!("{}.{ending}", slug(feed)))
}

pub fn usual_rejects(config: &Config, feed: &str) -> PathBuf {
    beside_store(config, feed, "rejects.jsonl")
}

/// Puts a file among those that `status` watches. Those that are gone are forgotten.
pub(super) fn watch(context: Context<'_>, feed: &str, sort: GateFile, file: &Path) -> Result<()> {
    let (store, setting) = (context.store, sort.setting(feed));
    let file = fs::canonicalize(file).map_err(Error::io("find", file))?.to_string_lossy().into_owned();
    store.write(|| {
        let mut files: BTreeSet<String> = store.setting(&setting)?.unwrap_or_default();
        files.retain(|known| Path::new(known).exists());
        files.insert(file);
        store.set(&setting, &files)
    })
}

/// A file's records, and those from after `since`. A line may be of any length, so only its head is held.
fn count(file: &Path, since: DateTime<Utc>) -> io::Result<(u64, u64)> {
    let (mut lines, since) =
        (BufReader::with_capacity(1 << 16, File::open(file)?), since.to_rfc3339_opts(SecondsFormat::Secs, true));
    let (mut head, mut records, mut recent) = (Vec::new(), 0, 0);
    while lines.by_ref().take(HEAD_BYTES).read_until(b'\n', &mut head)? > 0 {
        if head.last() != Some(&b'\n') {
            lines.skip_until(b'\n')?;
        }
        let time =
            memchr::memmem::find(&head, BEFORE_TIME).and_then(|at| head[at + BEFORE_TIME.len()..].get(..since.len()));
        records += u64::from(!head.trim_ascii().is_empty());
        recent += u64::from(time > Some(since.as_bytes()));
        head.clear();
    }
    Ok((records, recent))
}

impl StoredFeed<'_> {
    pub fn gate_files(&self) -> Result<GateFiles> {
        let (Context { config, store, now, .. }, feed) = (self.context, &self.feed.name);
        let watched =
            |sort: GateFile| store.setting::<BTreeSet<PathBuf>>(&sort.setting(feed)).map(Option::unwrap_or_default);
        let (mut rejects, held) = (watched(GateFile::Rejects)?, watched(GateFile::Held)?);
        rejects.extend(fs::canonicalize(usual_rejects(config, feed)));
        let with_size = |file: PathBuf| Some((fs::metadata(&file).ok().filter(fs::Metadata::is_file)?.len(), file));
        let mut files = GateFiles { is_in_use: !rejects.is_empty() || !held.is_empty(), ..GateFiles::default() };
        for (bytes, file) in rejects.into_iter().filter_map(with_size) {
            match count(&file, now - TimeDelta::days(1)) {
                Ok((records, last_day)) => {
                    files.rejects.push(RejectsFile { feed: feed.clone(), file, records, last_day, bytes })
                }
                Err(error) => {
                    files.unreadable.push(format!("cannot count the rejected records in {}: {error}", file.display()));
                    files.rejects.push(RejectsFile { feed: feed.clone(), file, records: 0, last_day: 0, bytes });
                }
            }
        }
        let held = held.into_iter().filter_map(with_size).filter(|(bytes, _)| *bytes > 0);
        files.held = held.map(|(bytes, file)| HeldFile { feed: feed.clone(), file, bytes }).collect();
        Ok(files)
    }
}
