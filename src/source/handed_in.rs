//! A load that a command is handed, as opposed to one that a source lists. Its file may lie anywhere.

use std::{collections::BTreeSet, path::Path};

use chrono::{DateTime, Utc};
use chrono_tz::Tz;

use super::{
    Candidate, FileLayout, Opened, Part, Settings, Source,
    folder::{files_below, parts_in},
    load::LocalFile,
    local_parts,
    manifests::Manifests,
    pattern::{Matched, PathPattern},
    scheme_of,
    shapes::date_in,
};
use crate::model::{Error, Result, Stamp};

/// The file at a path or a URL, or the part files in the folder there. Until it is opened, a remote file counts as modified `now`.
pub fn parts_at(path: &Path, now: DateTime<Utc>) -> Result<Vec<Part>> {
    if path.to_str().and_then(scheme_of).is_none_or(|scheme| scheme.download.is_none()) {
        return local_parts(path);
    }
    Ok(vec![Part { name: path.display().to_string(), location: path.to_owned(), bytes: 0, modified: now }])
}

/// Opens each part by its own location, whatever the source of its feed is.
pub fn open_files(parts: &[Part]) -> Result<Opened<'static>> {
    open_files_with(parts, &Settings::default())
}

/// The same for the load of a feed and its manifest, with the feed's deadline and login.
pub fn open_load(load: &Candidate, settings: &Settings) -> Result<Opened<'static>> {
    Ok(open_files_with(&load.parts, settings)?.with_manifest(open_files_with(load.manifest.as_slice(), settings)?))
}

pub fn open_files_with(parts: &[Part], settings: &Settings) -> Result<Opened<'static>> {
    let open = |part: &Part| match part.location.to_str().and_then(scheme_of).and_then(|scheme| scheme.download) {
        Some(download) => {
            let mut file = LocalFile::downloaded(part, |url| download(url, settings))?;
            // It arrived when the vendor put it there, however late we come for it.
            let put_there = file.path().metadata().and_then(|copy| copy.modified()).map(DateTime::from);
            file.part.modified = put_there.map_or(part.modified, |time| part.modified.min(time));
            Ok(file)
        }
        None => Ok(LocalFile::in_place(part)),
    };
    parts.iter().map(open).collect::<Result<_>>().map(Opened::of_files)
}

/// What the caller says about a load.
pub struct HandedIn<'a> {
    /// None where the feed's source holds rows, and is asked for them.
    pub file: Option<&'a Path>,
    pub stamp: Option<Stamp>,
    pub instance: Option<&'a str>,
}

/// A path from the top, with forward slashes.
fn in_full(path: &Path) -> String {
    std::path::absolute(path).unwrap_or_default().to_string_lossy().replace('\\', "/").trim_end_matches('/').to_owned()
}

/// A file may lie anywhere, so ever longer ends of its path are held against the pattern. Gives the end's length too.
fn matched_end(path: &str, pattern: &PathPattern) -> Option<(Matched, usize)> {
    let mut ends = path.rmatch_indices('/').map(|(slash, _)| &path[slash + 1..]);
    ends.find_map(|end| Some((pattern.matched(end)?, end.len())))
}

/// The era that a path is of, and what its pattern makes of it: the one in whose folder it lies, or else the one that
/// matches most of it.
fn era_of(path: &Path, layouts: &[&FileLayout]) -> Option<(usize, Matched)> {
    let full = in_full(path);
    let fits = layouts.iter().enumerate().filter_map(|(era, layout)| {
        let (matched, length) = matched_end(&full, &layout.pattern)?;
        let is_at_home = layout.matches_address(&full) || path.to_str().is_some_and(|url| layout.matches_address(url));
        Some(((is_at_home, matched.stamp.is_some(), length), (era, matched)))
    });
    fits.max_by_key(|fit| fit.0).map(|fit| fit.1)
}

fn is_manifest(part: &Part, source: &dyn Source) -> bool {
    let full = in_full(&part.location);
    source.manifest_layouts().iter().any(|layout| {
        // Manifests in a folder of their own may have the very names of their loads.
        let lies_among_loads = source.layouts().iter().any(|era| era.root == layout.root);
        matched_end(&full, &layout.pattern).is_some_and(|end| !end.0.is_in_folder)
            && (lies_among_loads || layout.matches_address(&full))
    })
}

/// The manifests in the folders of a load that lies on this machine, or just above them.
pub(super) fn manifests_beside<'a>(load: &Candidate, layout: &'a FileLayout, zone: Tz) -> Manifests<'a> {
    let own: BTreeSet<&Path> =
        load.parts.iter().map(|part| part.location.strip_prefix(".").unwrap_or(&part.location)).collect();
    // The copy of a stream has a hidden name, and what lies beside it is not the vendor's.
    let first =
        load.parts.first().filter(|part| !part.is_scratch() && part.location.to_str().and_then(scheme_of).is_none());
    let levels = first
        .map_or(0, |part| if Path::new(&part.name) == part.location { 1 } else { part.name.split('/').count() + 1 });
    let folders = first.into_iter().flat_map(|part| part.location.ancestors().skip(1).take(levels));
    let files = folders.flat_map(|folder| files_below(folder, Some(1)).unwrap_or_default());
    let named = files.filter_map(|file| Some((matched_end(&in_full(&file.location), &layout.pattern)?.0, file)));
    Manifests::among(named.filter(|file| !own.contains(file.1.location.as_path())), layout, zone)
}

/// Keeps the files of a folder that a pass would take, if there are any, and says what they are of.
fn narrow(parts: &mut Vec<Part>, folder: &Path, layouts: &[&FileLayout]) -> Result<Option<(usize, Matched)>> {
    let named: Vec<_> =
        parts.iter().map(|part| era_of(&part.location, layouts).filter(|era| era.1.stamp.is_some())).collect();
    let loads: BTreeSet<_> = named.iter().flatten().map(|(_, name)| (name.stamp, &name.instance)).collect();
    if loads.len() > 1 && parts.iter().any(|part| !part.folder().is_empty()) {
        return Err(Error::invalid(format!(
            "{} holds the files of {} loads; name the folder of one, or use `semdrift run`",
            folder.display(),
            loads.len()
        )));
    } else if loads.len() != 1 {
        return Ok(None);
    }
    let mut is_matched = named.iter().map(Option::is_some);
    parts.retain(|_| is_matched.next().unwrap_or(false));
    Ok(named.into_iter().flatten().next())
}

impl HandedIn<'_> {
    /// The load's parts and manifest, and its instance and date: as given, or from the file's name, or from its time.
    pub fn candidate(&self, feed: &str, source: &dyn Source, zone: Tz, now: DateTime<Utc>) -> Result<Candidate> {
        let layouts = source.layouts();
        let mut parts = match self.file {
            Some(folder) if folder.is_dir() => parts_in(folder, |part| !is_manifest(part, source))?,
            Some(file) => parts_at(file, now)?,
            None if layouts.is_empty() => Vec::new(),
            None => return Err(Error::invalid(format!("name the file to check: semdrift check {feed} FILE"))),
        };
        if let Some(file) = self.file.filter(|_| parts.iter().any(|part| is_manifest(part, source))) {
            return Err(Error::invalid(format!("{} is a manifest; name the file that it tells of", file.display())));
        }
        let of_parts = self.file.filter(|file| file.is_dir()).map(|folder| narrow(&mut parts, folder, &layouts));
        let (era, matched) = of_parts.transpose()?.flatten().or_else(|| era_of(self.file?, &layouts)).unzip();
        let era = era.unwrap_or(layouts.len().saturating_sub(1));
        let pattern = layouts.get(era).map(|layout| &layout.pattern);
        let in_name =
            || date_in(in_full(self.file?).rsplit('/').next()?, pattern.filter(|it| it.has_dates())?.period());
        let modified = parts.iter().map(|part| part.modified).max().unwrap_or(now).min(now);
        let stamp = self
            .stamp
            .or(matched.as_ref().and_then(|matched| matched.stamp))
            .or_else(in_name)
            .unwrap_or_else(|| Stamp::local(modified, zone).date().into());
        let instance = self.instance.map(str::to_owned).or(matched.map(|matched| matched.instance)).unwrap_or_default();
        if instance.is_empty() && pattern.is_some_and(PathPattern::has_instances) {
            return Err(Error::invalid(format!(
                "feed {feed} has instances, and the file's path does not say which this is; add --instance NAME"
            )));
        }
        let load = Candidate::of_files(instance, stamp, parts);
        Ok(Candidate { manifest: source.manifest_of(&load, era, zone)?, ..load })
    }
}
