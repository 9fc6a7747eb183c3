//! What a file format has to do. The formats themselves are in `formats`.

use super::{content::Content, fault::Fault, sink::Sink};
use crate::profile::SourceFormat;

/// What is known of a file before it is read. Every format is asked about its bytes first. If none
/// knows them, they are asked about its entries if it is a zip archive, and else about its text.
#[derive(Clone, Copy)]
pub enum Clue<'a> {
    /// The first bytes.
    Bytes(&'a [u8]),
    /// The names of the files in a zip archive.
    ZipEntries(&'a [String]),
    /// The start of the text. A format that knows it reads the content as UTF-8.
    Text(&'a str),
}

pub trait Format: Sync {
    fn recognises(&self, clue: Clue<'_>) -> bool;

    /// Puts the header and the rows into the sink, and says how they were written.
    fn read(&self, content: &mut Content<'_>, sink: &mut Sink<'_>) -> Result<SourceFormat, Fault>;
}
