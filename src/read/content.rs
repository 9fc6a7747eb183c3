//! What a format reads: one unpacked file, as a stream or on disk.

use std::{
    io::{self, Read},
    path::{Path, PathBuf},
};

use encoding_rs::{Encoding, UTF_8};
use tempfile::NamedTempFile;

use super::{
    limits::Expansion,
    stream::{HEAD_BYTES, Stream, peek},
    text::Text,
};
use crate::profile::SourceFormat;

pub struct Content<'a> {
    head: Vec<u8>,
    body: Body<'a>,
    /// A file with the same bytes as `body`, where there is one.
    path: Option<PathBuf>,
    /// It is held so that the temporary file lasts as long as the content.
    copy: Option<NamedTempFile>,
    /// A format that unpacks something reads it through this limit.
    pub expansion: Expansion,
}

enum Body<'a> {
    Bytes(Stream<'a>),
    Text(Text<'a>),
}

impl<'a> Content<'a> {
    /// `path` is given where the stream is the whole of a file that can be opened again.
    pub fn new(stream: impl Read + Send + 'a, path: Option<&Path>, expansion: Expansion) -> io::Result<Self> {
        let (head, stream) = peek(stream, HEAD_BYTES)?;
        Ok(Self { head, body: Body::Bytes(stream), path: path.map(Path::to_owned), copy: None, expansion })
    }

    /// The same content as UTF-8.
    pub fn into_text(self, configured: Option<&'static Encoding>) -> io::Result<Self> {
        let Body::Bytes(stream) = self.body else { return Ok(self) };
        let (head, text) = Text::open(stream, &self.head, configured)?;
        Ok(Self { head, body: Body::Text(text), path: None, copy: None, expansion: self.expansion })
    }

    /// The first bytes, which reading gives again.
    pub fn head(&self) -> &[u8] {
        &self.head
    }

    /// A file with this content, for reading out of order. A stream is used up to make a temporary one.
    pub fn file(&mut self) -> io::Result<PathBuf> {
        if let Some(path) = self.path.as_deref().or(self.copy.as_ref().map(NamedTempFile::path)) {
            return Ok(path.to_owned());
        }
        let mut copy = NamedTempFile::new()?;
        io::copy(self, &mut copy)?;
        Ok(self.copy.insert(copy).path().to_owned())
    }

    /// Notes in `source` how the first `length` bytes of text were encoded. Call it after reading them.
    pub fn note_encoding(&self, length: usize, source: &mut SourceFormat) {
        if let Body::Text(text) = &self.body {
            let encoding = text.encoding_within(length);
            source.encoding = Some(encoding.unwrap_or(UTF_8).name().to_lowercase());
            source.ascii = encoding.is_none();
        }
    }
}

impl Read for Content<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match &mut self.body {
            Body::Bytes(stream) => stream.read(buffer),
            Body::Text(text) => text.read(buffer),
        }
    }
}
