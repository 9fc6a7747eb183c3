//! The queue of bad records, in JSON Lines, and the file of input that was not judged. Only their owner may read them.

use std::{
    fs::File,
    io::{self, Write},
    path::{Path, PathBuf},
};

use chrono::{DateTime, SecondsFormat, Utc};

use crate::model::{Error, Result};

pub struct Rejects {
    path: PathBuf,
    file: Option<File>,
    /// The lines since the last flush.
    lines: Vec<u8>,
    pub waiting: Waiting,
}

/// The records of the lines that have not been written.
#[derive(Default)]
pub struct Waiting {
    pub reasons: Vec<String>,
    /// As they came.
    pub bytes: Vec<u8>,
}

fn open(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let file = options.create(true).append(true).open(path)?;
    #[cfg(unix)]
    if file.metadata()?.is_file() {
        file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
    }
    Ok(file)
}

/// Writes input that was taken and not judged to a new file.
pub fn hold(path: &Path, parts: [&[u8]; 2]) -> Result<()> {
    let write = || {
        let mut file = open(path)?;
        parts.iter().try_for_each(|part| file.write_all(part))?;
        file.sync_all()
    };
    write().map_err(Error::io("write", path))
}

impl Rejects {
    /// A path that was asked for is opened at once, so that a wrong one fails before any record is read.
    pub fn new(path: PathBuf, is_asked_for: bool) -> Result<Self> {
        let file = is_asked_for.then(|| open(&path)).transpose().map_err(Error::io("open", &path))?;
        Ok(Self { path, file, lines: Vec::new(), waiting: Waiting::default() })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// A record is given in pieces, since one that is too long is never held whole.
    pub fn begin(&mut self, number: u64, at: DateTime<Utc>, reason: String) {
        let (at, quoted) = (at.to_rfc3339_opts(SecondsFormat::Secs, true), serde_json::Value::from(&*reason));
        self.lines.extend(format!("{{\"number\":{number},\"at\":\"{at}\",\"reason\":{quoted},\"record\":\"").bytes());
        self.waiting.reasons.push(reason);
    }

    /// A byte that is not UTF-8 is written as the character of that number, so that it can be told.
    pub fn append(&mut self, piece: &[u8]) {
        let text: String = piece
            .utf8_chunks()
            .flat_map(|chunk| chunk.valid().chars().chain(chunk.invalid().iter().map(|&byte| char::from(byte))))
            .collect();
        let quoted = serde_json::Value::from(text).to_string();
        self.lines.extend(&quoted.as_bytes()[1..quoted.len() - 1]);
        self.waiting.bytes.extend(piece);
    }

    /// Takes a record's last piece, with any line end.
    pub fn end(&mut self, piece: &[u8]) {
        let line = piece.strip_suffix(b"\n").unwrap_or(piece);
        let line = line.strip_suffix(b"\r").unwrap_or(line);
        self.append(line);
        self.lines.extend(b"\"}\n");
        self.waiting.bytes.extend(if line == piece { b"\n" } else { &piece[line.len()..] });
    }

    pub fn flush(&mut self) -> Result<()> {
        let lines = std::mem::take(&mut self.lines);
        let mut write = || match &mut self.file {
            _ if lines.is_empty() => Ok(()),
            Some(file) => file.write_all(&lines),
            None => self.file.insert(open(&self.path)?).write_all(&lines),
        };
        write().map_err(Error::io("write", &self.path))
    }
}
