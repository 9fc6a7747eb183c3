//! The queue of bad records, in JSON Lines, and the file of input that was not judged. Only their owner may read them.

use std::{
    fs::File,
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
};

use chrono::{DateTime, SecondsFormat, Utc};

use crate::model::{Error, Result};

pub struct Rejects {
    path: PathBuf,
    file: Option<BufWriter<File>>,
}

fn open(path: &Path) -> io::Result<BufWriter<File>> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let file = options.create(true).append(true).open(path)?;
    #[cfg(unix)]
    if file.metadata()?.is_file() {
        file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
    }
    Ok(BufWriter::new(file))
}

/// Writes input that was taken and not judged to a new file.
pub fn hold(path: &Path, parts: [&[u8]; 2]) -> Result<()> {
    let write = || {
        let mut file = open(path)?;
        parts.iter().try_for_each(|part| file.write_all(part))?;
        file.into_inner()?.sync_all()
    };
    write().map_err(Error::io("write", path))
}

impl Rejects {
    /// A path that was asked for is opened at once, so that a wrong one fails before any record is read.
    pub fn new(path: PathBuf, is_asked_for: bool) -> Result<Self> {
        let file = is_asked_for.then(|| open(&path)).transpose().map_err(Error::io("open", &path))?;
        Ok(Self { path, file })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        let mut write = || match &mut self.file {
            Some(file) => file.write_all(bytes),
            None => self.file.insert(open(&self.path)?).write_all(bytes),
        };
        write().map_err(Error::io("write", &self.path))
    }

    /// A record is written in pieces, since one that is too long is never held whole.
    pub fn begin(&mut self, number: u64, at: DateTime<Utc>, reason: &str) -> Result<()> {
        let (at, reason) = (at.to_rfc3339_opts(SecondsFormat::Secs, true), serde_json::Value::from(reason));
        self.write(format!("{{\"number\":{number},\"at\":\"{at}\",\"reason\":{reason},\"record\":\"").as_bytes())
    }

    /// A byte that is not UTF-8 is written as the character of that number, so that it can be told.
    pub fn append(&mut self, piece: &[u8]) -> Result<()> {
        let text: String = piece
            .utf8_chunks()
            .flat_map(|chunk| chunk.valid().chars().chain(chunk.invalid().iter().map(|&byte| char::from(byte))))
            .collect();
        let quoted = serde_json::Value::from(text).to_string();
        self.write(&quoted.as_bytes()[1..quoted.len() - 1])
    }

    pub fn end(&mut self) -> Result<()> {
        self.write(b"\"}\n")
    }

    pub fn flush(&mut self) -> Result<()> {
        self.file.iter_mut().try_for_each(Write::flush).map_err(Error::io("write", &self.path))
    }
}
