//! Where reading stops, so that no file can exhaust memory or time. docs/limits.md lists these.

use std::{
    io::{self, Read},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

pub const ROW_BYTES: usize = 16 << 20;
pub const COLUMNS: usize = 4096;
pub const NAME_BYTES: usize = 1024;
pub const NESTING: usize = 64;
pub const ARCHIVE_DEPTH: usize = 3;
pub const ARCHIVE_FILES: usize = 10_000;
/// All parts of a workbook but its sheets are held in memory.
pub const WORKBOOK_TABLE_BYTES: u64 = 192 << 20;
/// Tables seldom pack better than this, and an archive bomb packs far better.
const EXPANSION: u64 = 250;
/// Up to this size any ratio is let through, since it does no harm.
const EXPANSION_FREE_BYTES: u64 = 128 << 20;

pub fn row_too_long(row: u64) -> String {
    format!("row {row} is longer than the limit of {} MiB, or opens a quote that is never closed", ROW_BYTES >> 20)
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

    pub fn reset(&self) {
        self.0.store(0, Relaxed);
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
#[derive(Clone, Debug, Default)]
pub struct Expansion {
    pub packed: Meter,
    unpacked: Meter,
}

impl Expansion {
    /// Counts what is read from `inner` as unpacked, and fails once that is too much.
    pub fn limited<R: Read + Send>(&self, inner: R) -> impl Read + Send + use<R> {
        let Self { packed, unpacked } = self.clone();
        let on_read = move |bytes| match unpacked.add(bytes) {
            total if total > EXPANSION_FREE_BYTES.max(packed.add(0) * EXPANSION) => {
                Err(format!("it unpacks to more than the limit of {EXPANSION} times its size"))
            }
            _ => Ok(()),
        };
        Metered { inner, on_read }
    }
}
