//! Copying the store, over nothing but an earlier copy.

use std::{fs::File, io::Read, path::Path};

use crate::{
    model::{Error, Result},
    store::Store,
};

const SQLITE_HEADER: &[u8] = b"SQLite format 3\0";

pub fn back_up(store: &Path, copy: &Path) -> Result<()> {
    let store = store.canonicalize().map_err(Error::io("find the store", store))?;
    if copy.canonicalize().is_ok_and(|copy| copy == store) {
        return Err(Error::invalid("the copy cannot take the place of the store itself; name another file"));
    }
    let mut start = Vec::new();
    let read = File::open(copy).and_then(|file| file.take(SQLITE_HEADER.len() as u64).read_to_end(&mut start));
    if read.is_ok_and(|bytes| bytes > 0) && start != SQLITE_HEADER {
        return Err(Error::invalid(format!("{} exists and is no earlier backup; name another file", copy.display())));
    }
    Store::open_unconverted(&store)?.back_up(copy)
}
