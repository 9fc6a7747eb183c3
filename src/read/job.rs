//! Reading the parts of one load into one profile.

use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use super::{
    container::Opener,
    content::Content,
    fault::Fault,
    limits::{Expansion, Metered},
    settings::ReadSettings,
    sink::Sink,
    stream::{Stream, peek},
};
use crate::{
    model::{Error, Result},
    profile::{self, Observer, Options, Profile, Profiler},
};

const LARGER_THAN_BUFFERS: usize = 8 << 20;

/// One file of a load.
pub struct Input<'a> {
    pub name: String,
    origin: Origin<'a>,
}

enum Origin<'a> {
    File(PathBuf),
    Stream(Stream<'a>),
}

impl<'a> Input<'a> {
    pub fn file(name: impl Into<String>, path: &Path) -> Self {
        Self { name: name.into(), origin: Origin::File(path.to_owned()) }
    }

    pub fn stream(name: impl Into<String>, stream: impl Read + Send + 'a) -> Self {
        Self { name: name.into(), origin: Origin::Stream(Box::new(stream)) }
    }

    /// Gives the bytes, and the path and size of their file if it can be read again.
    fn open(self) -> Result<(Stream<'a>, Option<(PathBuf, u64)>)> {
        match self.origin {
            Origin::Stream(stream) => Ok((stream, None)),
            Origin::File(path) => {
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
    /// It is called with the number of bytes of each read.
    pub progress: Option<&'a (dyn Fn(u64) + Sync)>,
}

impl Job<'_> {
    /// Profiles the rows that `fill` puts into a sink.
    pub fn profile(mut self, fill: impl FnOnce(&mut Sink<'_>) -> Result<profile::SourceFormat>) -> Result<Profile> {
        // glibc hands freed buffers back to the system, which costs a tenth of the time, until it has seen a larger one.
        drop(std::hint::black_box(Vec::<u8>::with_capacity(LARGER_THAN_BUFFERS)));
        self.options.forced = self.settings.spelling();
        let observer = self.observer.map(|observer| observer as &mut dyn Observer);
        let mut sink = Sink::new(Profiler::new(self.options, observer), &self.settings);
        let source = fill(&mut sink)?;
        let source = profile::SourceFormat { has_objects: sink.has_objects(), reader: profile::READER, ..source };
        sink.profiler.finish(source)
    }

    /// Profiles the parts of one load together. Parts that are profiles already are merged instead.
    pub fn read(self, parts: Vec<Input<'_>>) -> Result<Profile> {
        let (progress, several) = (self.progress, parts.len() > 1);
        let personal = self.options.personal.clone();
        let (mut stored, mut has_rows) = (Vec::new(), false);
        let read = self.profile(|sink| {
            let (mut source, mut has_empty_part) = (None::<profile::SourceFormat>, false);
            let first_name = parts.first().map(|part| part.name.clone()).unwrap_or_default();
            for part in parts {
                let name = part.name.clone();
                let (inner, file) = part.open()?;
                let expansion = Expansion::new(sink.settings);
                let (packed, size) = (expansion.packed.clone(), file.as_ref().map(|file| file.1));
                packed.add(size.unwrap_or(0));
                let on_read = |bytes| {
                    progress.iter().for_each(|progress| progress(bytes));
                    packed.add(if size.is_none() { bytes } else { 0 });
                    Ok(())
                };
                let blame = |error: std::io::Error| Fault::from(error).blame(&name);
                let (head, mut stream) =
                    peek(Metered { inner, on_read }, profile::MAGIC.len() as u64).map_err(blame)?;
                if head == profile::MAGIC {
                    let mut bytes = Vec::new();
                    stream.read_to_end(&mut bytes).map_err(blame)?;
                    stored.push((Profile::decode(&bytes).map_err(|cause| Fault::Setting(cause).blame(&name))?, name));
                } else if several && head.is_empty() {
                    has_empty_part = true;
                } else {
                    let path = file.as_ref().map(|(path, _)| path.as_path());
                    let content = Content::new(stream, path, expansion.clone()).map_err(blame)?;
                    let found = Opener { sink, expansion, depth: 0 }.read(content);
                    profile::SourceFormat::join(&mut source, found.map_err(|fault| fault.blame(&name))?);
                }
            }
            has_rows = source.is_some();
            source.iter_mut().for_each(|source| source.stated.has_trailer &= !has_empty_part);
            let nothing = || Fault::content("every part of the load is empty").blame(&first_name);
            source.or_else(|| stored.first().map(|_| profile::SourceFormat::default())).ok_or_else(nothing)
        })?;
        match stored.len() {
            0 => Ok(read),
            _ if has_rows => Err(Error::invalid("a load's parts must all be files of rows or all be profiles")),
            1 => {
                // An earlier release may have made it.
                let mut profile = stored.remove(0).0;
                profile.screen(|name| personal.get(name).copied());
                Ok(profile)
            }
            _ => profile::merge(&stored.iter().map(|(part, name)| (name.clone(), part)).collect::<Vec<_>>()),
        }
    }
}
