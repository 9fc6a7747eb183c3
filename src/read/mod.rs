//! From the bytes that vendors send to a profile, in one streaming pass. Formats go by content.

mod arrays;
mod container;
mod delimited;
mod fault;
mod ipc;
pub mod json;
mod layout;
pub mod limits;
mod parquet;
mod settings;
mod sink;
mod text;
pub mod tokens;
mod xlsx;

use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

pub use fault::{Fault, panic_is_caught};
pub use layout::guess_dialect;
use limits::{Expansion, Metered};
pub use settings::ReadSettings;
pub use sink::{RowWriter, Sink};

use crate::{
    model::{Error, Result},
    profile::{self, Observer, Options, Profile, Profiler},
};

type Stream<'a> = Box<dyn Read + Send + 'a>;

/// One file of a load.
pub struct Input<'a> {
    pub name: String,
    content: Content<'a>,
}

enum Content<'a> {
    File(PathBuf),
    Stream(Stream<'a>),
}

impl<'a> Input<'a> {
    pub fn file(name: impl Into<String>, path: &Path) -> Self {
        Self { name: name.into(), content: Content::File(path.to_owned()) }
    }

    pub fn stream(name: impl Into<String>, stream: impl Read + Send + 'a) -> Self {
        Self { name: name.into(), content: Content::Stream(Box::new(stream)) }
    }

    /// The content, and the file that it can be read from again.
    fn open(self) -> Result<(Stream<'a>, Option<(PathBuf, u64)>)> {
        match self.content {
            Content::Stream(stream) => Ok((stream, None)),
            Content::File(path) => {
                let file = File::open(&path).map_err(Error::io("read", &path))?;
                let metadata = file.metadata().map_err(Error::io("read", &path))?;
                Ok((Box::new(file), metadata.is_file().then_some((path, metadata.len()))))
            }
        }
    }
}

/// How to read a load.
#[derive(Default)]
pub struct Job<'a> {
    pub settings: ReadSettings,
    pub options: Options,
    pub observer: Option<&'a mut dyn Observer>,
    /// Hears of each number of bytes read.
    pub progress: Option<&'a (dyn Fn(u64) + Sync)>,
}

impl Job<'_> {
    /// Profiles the rows that `fill` puts into a sink.
    pub fn profile(mut self, fill: impl FnOnce(&mut Sink<'_>) -> Result<profile::Source>) -> Result<Profile> {
        self.options.forced = self.settings.spelling();
        let observer = self.observer.map(|observer| observer as &mut dyn Observer);
        let mut sink = Sink::new(Profiler::new(self.options, observer), &self.settings);
        let source = fill(&mut sink)?;
        sink.profiler.finish(source)
    }

    /// Profiles the parts of one load together. Parts that are profiles already are merged instead.
    pub fn read(self, parts: Vec<Input<'_>>) -> Result<Profile> {
        let (progress, several) = (self.progress, parts.len() > 1);
        let (mut stored, mut has_rows) = (Vec::new(), false);
        let read = self.profile(|sink| {
            let mut source = None;
            let first_name = parts.first().map(|part| part.name.clone()).unwrap_or_default();
            for part in parts {
                let name = part.name.clone();
                let (inner, file) = part.open()?;
                let expansion = Expansion::default();
                let (packed, size) = (expansion.packed.clone(), file.as_ref().map(|file| file.1));
                packed.add(size.unwrap_or(0));
                let on_read = |bytes| {
                    progress.iter().for_each(|progress| progress(bytes));
                    packed.add(if size.is_none() { bytes } else { 0 });
                    Ok(())
                };
                let blame = |error: std::io::Error| Fault::from(error).blame(&name);
                let (head, mut stream) =
                    text::peek(Metered { inner, on_read }, profile::MAGIC.len() as u64).map_err(blame)?;
                if head == profile::MAGIC {
                    let mut bytes = Vec::new();
                    stream.read_to_end(&mut bytes).map_err(blame)?;
                    stored.push((Profile::decode(&bytes).map_err(|cause| Fault::Setting(cause).blame(&name))?, name));
                } else if !(several && head.is_empty()) {
                    let mut opener = container::Opener { sink, expansion, depth: 0 };
                    let found = opener.read(stream, file.as_ref().map(|file| file.0.as_path()));
                    source.get_or_insert(found.map_err(|fault| fault.blame(&name))?);
                }
            }
            has_rows = source.is_some();
            let nothing = || Fault::content("every part of the load is empty").blame(&first_name);
            source.or_else(|| stored.first().map(|_| profile::Source::default())).ok_or_else(nothing)
        })?;
        match stored.len() {
            0 => Ok(read),
            _ if has_rows => Err(Error::invalid("a load's parts must all be files of rows or all be profiles")),
            1 => Ok(stored.remove(0).0),
            _ => profile::merge(&stored.iter().map(|(part, name)| (name.clone(), part)).collect::<Vec<_>>()),
        }
    }
}

/// Whether a file's name marks it as hidden, a lock, a marker, a checksum or an upload in progress.
pub fn is_scratch_file(name: &str) -> bool {
    const ENDINGS: [&str; 17] = [
        ".tmp",
        ".temp",
        ".part",
        ".partial",
        ".filepart",
        ".crdownload",
        ".uploading",
        ".inprogress",
        ".lock",
        ".lck",
        ".swp",
        ".crc",
        ".md5",
        ".sha256",
        ".done",
        "._copying_",
        "~",
    ];
    let name = name.to_lowercase();
    name.is_empty()
        || name.starts_with(['.', '~'])
        || ["_success", "_committed", "_started", "_metadata", "_common_metadata", "_temporary"]
            .iter()
            .any(|m| name.starts_with(m))
        || matches!(name.as_str(), "thumbs.db" | "desktop.ini")
        || ENDINGS.iter().any(|ending| name.ends_with(ending))
}
