//! Telling the feeds of one folder apart. Files with like columns are one feed's, whatever they are called.

use std::{collections::BTreeSet, path::Path};

use chrono::Utc;

use crate::{
    model::{Result, wording::name_words},
    read::{Job, ReadSettings},
    source::{self, Discovered, Part},
};

/// The newest file may be broken, so a few are tried.
const FILES_TRIED: usize = 3;
/// One dated file is as likely a note as a feed.
const FEWEST_FILES: usize = 2;

/// Series that share more than half of their columns.
struct Alike<'a> {
    names: BTreeSet<String>,
    series: Vec<&'a [Part]>,
}

fn columns_of(files: &[Part], settings: &ReadSettings) -> Option<BTreeSet<String>> {
    let read = |file: &Part| {
        source::open_files(std::slice::from_ref(file))?.profile(Job { settings: settings.clone(), ..Job::default() })
    };
    let profile =
        files.iter().rev().take(FILES_TRIED).find_map(|file| read(file).ok().filter(|profile| profile.rows > 0))?;
    Some(profile.names().map(str::to_lowercase).collect())
}

fn by_columns<'a>(series: &'a [Vec<Part>], settings: &ReadSettings) -> Vec<Alike<'a>> {
    let mut groups: Vec<Alike<'a>> = Vec::new();
    for (files, names) in series.iter().filter_map(|files| Some((files, columns_of(files, settings)?))) {
        let is_alike =
            |group: &&mut Alike<'_>| group.names.intersection(&names).count() * 2 > group.names.union(&names).count();
        match groups.iter_mut().find(is_alike) {
            Some(group) => group.series.push(files),
            None => groups.push(Alike { names, series: vec![files] }),
        }
    }
    groups.retain(|group| group.series.iter().map(|files| files.len()).sum::<usize>() >= FEWEST_FILES);
    groups
}

/// The feeds at a path, the one with most loads first.
pub fn feeds_at(path: &str, settings: &ReadSettings) -> Result<Vec<Discovered>> {
    let (folder, usual) = (Path::new(path), source::discover(path, Utc::now())?);
    let series = if folder.is_dir() { source::series_in(folder)? } else { Vec::new() };
    let found: BTreeSet<&Path> =
        usual.listing.all().flat_map(|load| &load.parts).map(|part| part.location.as_path()).collect();
    let has_all = series
        .iter()
        .all(|files| files.len() < FEWEST_FILES || files.iter().any(|file| found.contains(file.location.as_path())));
    // Eras follow one another, so they are one feed even where every column changed.
    if series.len() < 2 || (has_all && usual.listing.loads.iter().all(|load| load.instance.is_empty())) {
        return Ok(vec![usual]);
    }
    let groups = by_columns(&series, settings);
    if groups.is_empty() || (has_all && groups.len() == 1) {
        return Ok(vec![usual]);
    }
    let mut feeds = Vec::new();
    for (at, group) in groups.iter().enumerate() {
        let (globs, mut others) = (
            source::globs_of(&group.series),
            groups.iter().enumerate().filter(|other| other.0 != at).flat_map(|other| &other.1.series),
        );
        let fits = group.series.iter().all(|files| source::follows(&globs, &files[0]))
            && !others.any(|files| source::follows(&globs, &files[0]));
        let each =
            group.series.iter().filter(|files| files.len() >= FEWEST_FILES).map(|files| source::globs_of(&[files]));
        for globs in if fits { vec![globs] } else { each.collect() } {
            feeds.push(source::loads_at(
                globs.iter().map(|glob| folder.join(glob).display().to_string()).collect(),
                Utc::now(),
            )?);
        }
    }
    feeds.sort_by_key(|feed| std::cmp::Reverse(feed.listing.loads.len()));
    Ok(if feeds.is_empty() { vec![usual] } else { feeds })
}

/// A name from the words of a pattern that stand below `folder`, or else from that folder.
pub fn name_for(pattern: &str, folder: &str) -> String {
    let below = Path::new(pattern).strip_prefix(folder).map_or(pattern.into(), Path::to_string_lossy);
    let fixed: String = below.split(['{', '}']).step_by(2).collect::<Vec<_>>().join("_");
    let stem = fixed.rsplit_once('/').map_or(("", &*fixed), |split| split);
    let parts = stem.0.split('/').filter(|part| !part.contains('=')).chain(stem.1.split('.').next());
    let mut words: Vec<String> = Vec::new();
    for word in parts.flat_map(|part| part.split(|c: char| !c.is_alphanumeric())).map(str::to_lowercase) {
        words.extend((!word.is_empty() && !words.contains(&word)).then_some(word));
    }
    if words.is_empty() {
        let folder = std::path::absolute(pattern.split(['{', '*']).next().unwrap_or(folder)).unwrap_or_default();
        words = name_words(&folder.file_name().unwrap_or_default().to_string_lossy());
    }
    if words.is_empty() { "feed".to_owned() } else { words.join("_") }
}
