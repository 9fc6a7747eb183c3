//! From files to loads: which are parts of one, and which compete for a date.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use chrono_tz::Tz;

use super::{
    Candidate, Found, Part,
    partitions::{self, FILES_NAMED},
    pattern::PathPattern,
};
use crate::model::{
    Stamp,
    wording::{among, list, name_words},
};

pub const BEING_WRITTEN: &str = "is still being written";

/// Where a feed's files lie, and how they are named.
#[derive(Debug)]
pub struct FileLayout {
    /// A folder or a URL, with which the location of every file starts.
    pub root: PathBuf,
    pub pattern: PathPattern,
}

impl FileLayout {
    /// Whether the file at an absolute path, or at a URL, is one of this layout's.
    pub fn matches_address(&self, address: &str) -> bool {
        let roots = [Some(self.root.clone()), std::path::absolute(Path::new(".").join(&self.root)).ok()];
        let mut names = roots.iter().flatten().filter_map(|root| Path::new(address).strip_prefix(root).ok()?.to_str());
        names.any(|name| self.pattern.matched(name).is_some())
    }

    pub fn matches(&self, part: &Part) -> bool {
        part.location.strip_prefix(&self.root).ok().and_then(|name| self.pattern.matched(name.to_str()?)).is_some()
    }
}

/// What a source holds.
#[derive(Debug, Default)]
pub struct Listing {
    /// In date order.
    pub loads: Vec<Candidate>,
    /// Loads that an upload or a lock file says are not ready, each with what it waits for.
    pub waiting: Vec<(Candidate, String)>,
    /// Loads that wait for their manifests, each with what to say. They count as not yet delivered.
    pub without_manifest: Vec<(Candidate, String)>,
    pub unmatched: Vec<Part>,
    pub remarks: Vec<String>,
    /// How many files there are, loads or not; none for a source of rows.
    pub files: Option<usize>,
}

/// Whether the names only count up, as `part-0` and `part-1` do, and `v1` and `v2` do not.
/// In a folder that is itself the load, any names will do.
fn are_parts(files: &[Part], pattern: &PathPattern) -> bool {
    let stem = |part: &Part| part.name.chars().filter(|c| !c.is_ascii_digit()).collect::<String>();
    let has_word = |part: &Part, words: &str| name_words(part.file_name()).iter().any(|word| among(word, words));
    let is_named_part = |part: &Part| has_word(part, "part chunk shard segment");
    let (folder, ending) = (files[0].location.parent(), files[0].location.extension());
    let fills_folder = |part: &Part| {
        (part.location.parent(), part.location.extension()) == (folder, ending)
            && pattern.matched(&part.name).is_some_and(|matched| matched.is_in_folder)
    };
    !files.iter().any(partitions::is_named_as_version)
        && (files.iter().all(is_named_part)
            || files.iter().all(fills_folder)
            || files.iter().all(|part| stem(part) == stem(&files[0])))
}

/// How many parts there are to be, where names such as `1of3` say that more are to come.
fn parts_to_come(files: &[Part]) -> Option<usize> {
    let expected = |part: &Part| {
        let name = part.file_name().to_lowercase().replace(['-', '_'], "");
        let at = name
            .match_indices("of")
            .map(|found| found.0)
            .find(|&at| name[..at].ends_with(|c: char| c.is_ascii_digit()))?;
        name[at + 2..].split(|c: char| !c.is_ascii_digit()).next()?.parse::<usize>().ok()
    };
    files.iter().filter_map(expected).find(|&expected| files.len() < expected && expected < 10_000)
}

impl Listing {
    /// Groups the files below a pattern's root into loads.
    pub(super) fn of_files(found: Found, pattern: &PathPattern, zone: Tz) -> Self {
        let Found { parts: files, unclaimed, remarks, count } = found;
        let mut listing = Self { files: Some(count), unmatched: unclaimed, remarks, ..Self::default() };
        let (scratch, files): (Vec<Part>, Vec<Part>) = files.into_iter().partition(Part::is_scratch);
        let is_busy =
            |part: &&Part| ![".crc", ".md5", ".sha256", ".done"].iter().any(|ending| part.name.ends_with(ending));
        let being_written: BTreeSet<&str> =
            scratch.iter().filter(is_busy).filter_map(|part| Some(part.name.rsplit_once('.')?.0)).collect();
        let busy_loads: Vec<_> =
            being_written.iter().filter_map(|name| pattern.matched(name)).filter(|load| load.stamp.is_some()).collect();

        let mut by_load: BTreeMap<(Stamp, String), Vec<Part>> = BTreeMap::new();
        for part in files {
            match pattern.matched(&part.name) {
                Some(matched) => {
                    let stamp = matched.stamp.unwrap_or_else(|| Stamp::local(part.modified, zone).date().into());
                    by_load.entry((stamp, matched.instance)).or_default().push(part);
                }
                None => listing.unmatched.push(part),
            }
        }
        for ((stamp, instance), mut parts) in by_load {
            let load = |stamp: Stamp, parts: Vec<Part>| Candidate::of_files(instance.clone(), stamp, parts);
            let is_named_part = |part: &Part| name_words(&part.name).iter().any(|word| word == "part");
            let mut is_one_load = parts.len() == 1
                || (are_parts(&parts, pattern) && (pattern.has_dates() || parts.iter().all(is_named_part)));
            if !is_one_load && partitions::are_partitioned(&parts, pattern) {
                let (taken, remarks) = partitions::parts_among(parts);
                listing.remarks.extend(remarks);
                (parts, is_one_load) = (taken, true);
            }
            let is_announced = busy_loads.iter().any(|busy| busy.stamp == Some(stamp) && busy.instance == instance);
            let is_written = is_announced || parts.iter().any(|part| being_written.contains(part.name.as_str()));
            let lacking =
                parts_to_come(&parts).map(|all| format!("is of a load with only {} of its {all} parts", parts.len()));
            if let Some(why) = lacking.or(is_written.then(|| BEING_WRITTEN.to_owned())) {
                listing.waiting.push((load(stamp, parts), why));
                continue;
            } else if is_one_load {
                listing.loads.push(load(stamp, parts));
                continue;
            }
            parts.sort_by_key(|part| part.modified);
            if pattern.has_dates() {
                let names = list(parts.iter().map(|part| &part.name), FILES_NAMED);
                let newest = parts.split_off(parts.len() - 1);
                listing.remarks.push(format!(
                    "{names} are candidates for one date, {stamp}; the newest, {}, is taken",
                    newest[0].name
                ));
                listing.loads.push(load(stamp, newest));
            } else {
                // With only its time to go by, each further file of a day is a load of its own.
                let mut last = None::<Stamp>;
                for part in parts {
                    let after = |last: Stamp| {
                        Stamp::local(part.modified, zone).max((last.time() + chrono::TimeDelta::seconds(1)).into())
                    };
                    last = Some(last.map_or(stamp, after));
                    listing.loads.push(load(last.unwrap_or(stamp), vec![part]));
                }
            }
        }
        listing.sort();
        listing
    }

    pub(super) fn sort(&mut self) {
        self.loads.sort_by(|a, b| (a.stamp, &a.instance).cmp(&(b.stamp, &b.instance)));
    }

    /// Every load that is there, ready or not.
    pub fn all(&self) -> impl Iterator<Item = &Candidate> {
        self.loads.iter().chain(self.waiting.iter().chain(&self.without_manifest).map(|waiting| &waiting.0))
    }
}
