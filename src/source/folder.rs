//! Files on this machine.

use std::{collections::BTreeSet, fs, path::Path, time::Duration};

use chrono_tz::Tz;
use walkdir::WalkDir;

use super::{
    Candidate, Configured, FileLayout, Found, Opened, Part, Pulse, Settings, SharedListings, Source, Watched,
    load::LocalFile, partitions, pattern::PathPattern, shared::Files,
};
use crate::{
    model::{Error, Result},
    read::is_scratch_file,
};

/// Bounds a pattern with `**`, which could otherwise follow links without end.
pub(super) const DEEPEST: usize = 32;
/// A glance is given up on after this long, and half a second of grace.
const GLANCE: Duration = Duration::from_millis(100);

#[derive(Debug)]
struct Folder {
    layout: FileLayout,
    timeout: Option<Duration>,
}

pub(super) fn configure(path: &str, settings: &Settings) -> Configured {
    if path.trim().is_empty() {
        return Err("the path is empty".to_owned());
    }
    let pattern = PathPattern::new(&path.replace('\\', "/"))?;
    // The locations of files have no leading `./` either.
    let root = settings.base.join(&pattern.root);
    let root = root.strip_prefix(".").unwrap_or(&root).to_owned();
    Ok(Box::new(Folder { layout: FileLayout { root, pattern }, timeout: settings.timeout }))
}

impl Source for Folder {
    fn files(&self, listings: &SharedListings<'_>) -> Result<Found> {
        listings.found(&self.layout, || {
            let (root, depth) = (self.layout.root.clone(), self.layout.pattern.depth);
            let listing =
                Watched::begin(format!("list the folder {}", root.display()), move |pulse| walk(&root, depth, pulse));
            Ok(Files { parts: listing.wait(self.timeout)?, ..Files::default() })
        })
    }

    fn open(&self, load: &Candidate, _: Tz) -> Result<Opened<'_>> {
        Ok(Opened::of_files(load.parts.iter().map(LocalFile::in_place).collect()))
    }

    fn layout(&self) -> Option<&FileLayout> {
        Some(&self.layout)
    }
}

fn open_folder(root: &Path) -> Result<&Path> {
    let root = if root.as_os_str().is_empty() { Path::new(".") } else { root };
    fs::read_dir(root).map(|_| root).map_err(Error::io("list the folder", root))
}

/// Begins to find out what is wrong with a layout's folder. A server is not asked.
fn begin_look(verb: &str, layout: &FileLayout) -> Watched<Option<Error>> {
    let root = layout.root.clone();
    Watched::begin(format!("{verb} the folder {}", root.display()), move |pulse| {
        pulse.beat();
        Ok(root.to_str().and_then(super::scheme_of).map_or_else(|| open_folder(&root).err(), |_| None))
    })
}

/// That a layout's folder is gone, or does not answer.
pub fn look_for_folder(layout: &FileLayout, timeout: Option<Duration>) -> Option<Error> {
    begin_look("list", layout).wait(timeout).unwrap_or_else(Some)
}

/// The same for one who cannot wait, and so has nothing to say of a slow folder. A pass is not held up by it.
pub fn glance_at_folder(layout: &FileLayout) -> Option<Error> {
    begin_look("glance at", layout).wait(Some(GLANCE)).ok().flatten()
}

pub fn files_below(root: &Path, depth: Option<usize>) -> Result<Vec<Part>> {
    walk(root, depth, &Pulse::default())
}

fn walk(root: &Path, depth: Option<usize>, pulse: &Pulse) -> Result<Vec<Part>> {
    pulse.beat();
    let root = open_folder(root)?;
    let walk =
        WalkDir::new(root).follow_links(true).max_depth(depth.unwrap_or(DEEPEST)).sort_by_file_name().into_iter();
    let is_visible = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || !entry.file_type().is_dir() || !is_scratch_file(&entry.file_name().to_string_lossy())
    };
    let mut parts = Vec::new();
    for entry in walk.filter_entry(is_visible) {
        pulse.beat();
        match entry.and_then(|entry| Ok((entry.metadata()?, entry))) {
            Ok((metadata, entry)) if metadata.is_file() => {
                let name = entry
                    .path()
                    .strip_prefix(root)
                    .unwrap_or(entry.path())
                    .to_string_lossy()
                    .replace(std::path::MAIN_SEPARATOR, "/");
                parts.push(Part::of_file(name, entry.path().strip_prefix(".").unwrap_or(entry.path()), &metadata));
            }
            Ok(_) => {}
            // A broken link or a folder that is not ours must not hide the other loads.
            Err(error) => tracing::warn!("{error}"),
        }
    }
    Ok(parts)
}

/// The file at `path`, or the part files in the folder there, or else those in its partitions.
pub fn local_parts(path: &Path) -> Result<Vec<Part>> {
    let metadata = fs::metadata(path).map_err(Error::io("read", path))?;
    if !metadata.is_dir() {
        return Ok(vec![Part::of_file(path.display().to_string(), path, &metadata)]);
    }
    parts_in(path, |_| true)
}

/// The parts of the load in a folder, among those of its files that `may_be_part`.
pub(super) fn parts_in(path: &Path, may_be_part: impl Fn(&Part) -> bool) -> Result<Vec<Part>> {
    let files = |depth: usize| {
        let files = files_below(path, Some(depth))?.into_iter();
        Ok::<Vec<Part>, Error>(files.filter(|part| !part.is_scratch() && may_be_part(part)).collect())
    };
    let mut parts = files(1)?;
    let is_partition = |entry: fs::DirEntry| {
        entry.file_name().to_str().and_then(partitions::key_and_value).is_some() && entry.path().is_dir()
    };
    let has_no_rows = parts.iter().all(partitions::is_paperwork);
    if has_no_rows || fs::read_dir(path).into_iter().flatten().flatten().any(is_partition) {
        let mut nested = files(partitions::DEEPEST)?;
        nested.retain(|part| !part.folder().is_empty());
        // Files of another sort above the partitions only tell of them, as a `summary.json` does.
        let endings: BTreeSet<&str> = nested.iter().map(|part| part.stem_and_ending().1).collect();
        if !nested.is_empty() && (has_no_rows || !parts.iter().any(|part| endings.contains(part.stem_and_ending().1))) {
            let (taken, remarks) = partitions::parts_among(nested);
            remarks.iter().for_each(|remark| tracing::warn!("{remark}"));
            parts = taken;
        }
    }
    if parts.is_empty() {
        return Err(Error::invalid(format!(
            "{} is a folder with no files in it; name a file, or a folder of one load's parts",
            path.display()
        )));
    }
    Ok(parts)
}
