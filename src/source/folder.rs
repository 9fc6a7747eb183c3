//! Files on this machine.

use std::{
    fs::{self, Metadata},
    path::Path,
    time::Duration,
};

use chrono::{DateTime, Utc};
use walkdir::WalkDir;

use super::{Candidate, Part};
use crate::{
    model::{Error, Result},
    read::is_scratch_file,
};

/// A pass waits this long for a file to settle, and leaves a longer wait to the next pass.
const LONGEST_WAIT: Duration = Duration::from_secs(3);

fn part(name: String, location: &Path, metadata: &Metadata) -> Part {
    Part {
        name,
        location: location.to_owned(),
        bytes: metadata.len(),
        modified: metadata.modified().map_or(DateTime::UNIX_EPOCH, Into::into),
    }
}

pub fn files_below(root: &Path, depth: Option<usize>) -> Result<Vec<Part>> {
    let root = if root.as_os_str().is_empty() { Path::new(".") } else { root };
    fs::read_dir(root).map_err(Error::io("list the folder", root))?;
    let walk = WalkDir::new(root).follow_links(true).max_depth(depth.unwrap_or(32)).sort_by_file_name().into_iter();
    let is_visible = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || !entry.file_type().is_dir() || !is_scratch_file(&entry.file_name().to_string_lossy())
    };
    let mut parts = Vec::new();
    for entry in walk.filter_entry(is_visible) {
        match entry.and_then(|entry| Ok((entry.metadata()?, entry))) {
            Ok((metadata, entry)) if metadata.is_file() => {
                let name = entry
                    .path()
                    .strip_prefix(root)
                    .unwrap_or(entry.path())
                    .to_string_lossy()
                    .replace(std::path::MAIN_SEPARATOR, "/");
                parts.push(part(name, entry.path().strip_prefix(".").unwrap_or(entry.path()), &metadata));
            }
            Ok(_) => {}
            // A broken link or a folder that is not ours must not hide the other loads.
            Err(error) => tracing::warn!("{error}"),
        }
    }
    Ok(parts)
}

/// The file at `path`, or the part files in the folder there.
pub fn local_parts(path: &Path) -> Result<Vec<Part>> {
    let metadata = fs::metadata(path).map_err(Error::io("read", path))?;
    if !metadata.is_dir() {
        return Ok(vec![part(path.display().to_string(), path, &metadata)]);
    }
    let mut parts = files_below(path, Some(1))?;
    parts.retain(|part| !is_scratch_file(&part.name));
    if parts.is_empty() {
        return Err(Error::invalid(format!(
            "{} is a folder with no files in it; name a file, or a folder of one load's parts",
            path.display()
        )));
    }
    Ok(parts)
}

/// Whether a load's files have been left alone for `settle`, waiting a moment if need be.
/// An object in a bucket only appears once it is whole, but its sibling parts may not have.
pub fn settled(candidate: &Candidate, settle: Duration) -> bool {
    // Files are stamped by the real clock, whatever `--now` says.
    let youngest = candidate.parts.iter().filter_map(|part| (Utc::now() - part.modified).to_std().ok()).min();
    let wait = youngest.map_or(Duration::ZERO, |age| settle.saturating_sub(age));
    if wait > LONGEST_WAIT {
        return false;
    }
    std::thread::sleep(wait);
    let is_unchanged = |known: &Part| match fs::metadata(&known.location) {
        Ok(metadata) => part(known.name.clone(), &known.location, &metadata) == *known,
        Err(_) => known.location.starts_with("s3:"),
    };
    candidate.parts.iter().all(is_unchanged)
}
