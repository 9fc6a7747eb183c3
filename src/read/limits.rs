//! Where reading stops, so that no file can exhaust memory or time. docs/limits.md lists these.

use std::{
    io::{self, Read},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use super::{fault::Fault, settings::ReadSettings};

pub const ROW_BYTES: usize = 16 << 20;
pub const COLUMNS: usize = 4096;
pub const NAME_BYTES: usize = 1024;
pub const NESTING: usize = 64;
/// A single text beside the records of a JSON or XML document is held in memory while it is passed.
pub const PREAMBLE_VALUE_BYTES: u64 = 256 << 20;
/// Each table before the wanted one has its layout found.
pub const TABLES: usize = 100;
pub const ARCHIVE_DEPTH: usize = 3;
pub const ARCHIVE_FILES: usize = 10_000;
/// All parts of a workbook but its sheets are held in memory.
pub const WORKBOOK_TABLE_BYTES: u64 = 192 << 20;
/// Tables seldom pack better than this, and an archive bomb packs far better.
const EXPANSION: u64 = 250;
/// Up to this size any ratio is let through, since it does no harm.
const EXPANSION_FREE_BYTES: u64 = 128 << 20;
/// A sheet's text goes to a temporary file with each shared string in full, and any disk has room for this much.
const SHEET_FREE_BYTES: u64 = 2 << 30;
/// Decoding takes up to twice what Parquet or Arrow must hold at once, which then stays under 1 GiB.
const AT_ONCE_FREE_BYTES: u64 = 384 << 20;
/// A large file may be one large batch, packed as well as ordinary tables are.
const AT_ONCE_EXPANSION: u64 = 10;

pub fn row_too_long(row: u64) -> String {
    format!("row {row} is longer than the limit of {} MiB", ROW_BYTES >> 20)
}

/// For a reader that cannot tell which row it is.
pub fn some_row_too_long() -> String {
    format!("a row is longer than the limit of {} MiB", ROW_BYTES >> 20)
}

pub fn preamble_value_too_long() -> String {
    format!("a value beside the records is longer than the limit of {} MiB", PREAMBLE_VALUE_BYTES >> 20)
}

pub fn name_too_long() -> String {
    format!("a column's name is longer than the limit of {NAME_BYTES} bytes")
}

pub fn too_many_columns() -> String {
    format!("it has more columns than the limit of {COLUMNS}")
}

pub fn too_deep() -> String {
    format!("its fields are nested deeper than the limit of {NESTING} levels")
}

/// A number of bytes that several readers add to.
#[derive(Clone, Debug, Default)]
pub struct Meter(Arc<AtomicU64>);

impl Meter {
    pub fn add(&self, bytes: u64) -> u64 {
        self.0.fetch_add(bytes, Relaxed) + bytes
    }
}

/// Why `Metered` refused a read. Its type tells a limit from damage when it comes out of a decoder.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct PastLimit(String);

/// Reports each read to `on_read`, which may refuse it.
pub struct Metered<R, F> {
    pub inner: R,
    pub on_read: F,
}

impl<R: Read, F: FnMut(u64) -> Result<(), String>> Read for Metered<R, F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let bytes = self.inner.read(buffer)?;
        (self.on_read)(bytes as u64).map_err(|cause| io::Error::other(PastLimit(cause)))?;
        Ok(bytes)
    }
}

/// The size of a file, and how much has been unpacked from it.
#[derive(Clone, Debug)]
pub struct Expansion {
    pub packed: Meter,
    unpacked: Meter,
    /// The bytes that the settings allow, whatever the file's size.
    allowed: u64,
}

impl Expansion {
    pub fn new(settings: &ReadSettings) -> Self {
        let allowed = settings.max_unpacked_mib.unwrap_or(0).saturating_mul(1 << 20);
        Self { packed: Meter::default(), unpacked: Meter::default(), allowed }
    }

    /// Allows `bytes` up to `free`, or up to `ratio` times the file's size, or up to the setting.
    fn allow(&self, what: &str, bytes: u64, free: u64, ratio: u64) -> Result<(), String> {
        let free = free.max(self.allowed);
        if bytes <= free.max(self.packed.add(0).saturating_mul(ratio)) {
            return Ok(());
        }
        Err(format!(
            "{what} more than the limit of {ratio} times its size or {} MiB; if the file is sound, \
             allow more with read.max_unpacked_mib or --max-unpacked-mib",
            free >> 20
        ))
    }

    /// Counts what is read from `inner` as unpacked, and fails once that is too much.
    pub fn limited<R: Read + Send>(&self, inner: R) -> impl Read + Send + use<R> {
        let limit = self.clone();
        let on_read =
            move |bytes| limit.allow("it unpacks to", limit.unpacked.add(bytes), EXPANSION_FREE_BYTES, EXPANSION);
        Metered { inner, on_read }
    }

    /// For what a columnar file has to have in memory together.
    pub fn allow_at_once(&self, bytes: u64) -> Result<(), Fault> {
        self.allow("what it unpacks at once is", bytes, AT_ONCE_FREE_BYTES, AT_ONCE_EXPANSION).map_err(Fault::Content)
    }

    pub fn allow_sheet(&self, bytes: u64) -> Result<(), Fault> {
        self.allow("the text of a sheet is", bytes, SHEET_FREE_BYTES, EXPANSION).map_err(Fault::Content)
    }
}
