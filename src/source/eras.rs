//! A feed whose files have been laid out in several ways, one after another, or come with manifests.
//! Each era keeps its own root, so a load has the signature that it had under a single pattern.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use chrono_tz::Tz;

use super::{
    Candidate, Configured, FileLayout, Listing, Opened, Part, Search, Settings, SharedListings, Source, arriving,
    configure,
    handed_in::manifests_beside,
    manifests::{self, Manifests},
    scheme_of,
};
use crate::model::{Error, Result, Stamp};

/// A source of files, with the layout that it is known to have.
#[derive(Debug)]
struct Files(Box<dyn Source>);

#[derive(Debug)]
struct Era {
    files: Files,
    /// The position of its manifests' pattern.
    manifests: Option<usize>,
}

#[derive(Debug)]
struct Eras {
    /// The current one is the last.
    eras: Vec<Era>,
    manifests: Vec<Files>,
}

/// The source of a feed. `paths` has a pattern for each era, the current one last. `manifests` has none, one for all
/// eras, or one for each, which is empty for an era without them.
pub fn configure_eras(paths: &[String], manifests: &[String], settings: &Settings) -> Configured {
    match (paths, manifests.len()) {
        ([], _) => return Err("the path is an empty list; give a pattern, such as \"exports/{date}.csv\"".to_owned()),
        ([path], 0) => return configure(path, settings),
        (_, given) if given > 1 && given != paths.len() => {
            return Err(format!(
                "manifest has {given} patterns and path has {}; give one for all eras, or one for each, \
                with \"\" for an era without manifests",
                paths.len()
            ));
        }
        _ => {}
    }
    let files = |path: &String| Files::configure(path, settings);
    let mut source = Eras { eras: Vec::new(), manifests: Vec::new() };
    for (at, path) in paths.iter().enumerate() {
        let mut era = Era { files: files(path)?, manifests: None };
        if let Some(pattern) =
            manifests.get(at).or(manifests.first()).filter(|text| manifests.len() == 1 || !text.is_empty())
        {
            if at < manifests.len() {
                source.manifests.push(files(pattern).map_err(|cause| format!("manifest: {cause}"))?);
            }
            let position = source.manifests.len() - 1;
            match manifests::misfit(source.manifests[position].layout(), era.files.layout()) {
                None => era.manifests = Some(position),
                // One pattern for all eras need only fit the current one.
                Some(_) if manifests.len() == 1 && at + 1 < paths.len() => {}
                Some(why) => return Err(format!("the manifest {pattern:?} {why}")),
            }
        }
        source.eras.push(era);
    }
    Ok(Box::new(source))
}

impl Files {
    fn configure(path: &str, settings: &Settings) -> std::result::Result<Self, String> {
        if scheme_of(path).is_some_and(|scheme| scheme.download.is_none()) {
            return Err("a database can be no era of a path and has no manifest; give it a feed of its own".to_owned());
        }
        configure(path, settings).map(Self)
    }

    fn layout(&self) -> &FileLayout {
        self.0.layout().expect("a source with downloads, or a folder, has a layout")
    }

    fn has_time(&self, load: &Candidate) -> bool {
        load.parts.first().and_then(|part| self.layout().pattern.matched(&part.name)).is_some_and(|name| name.has_time)
    }

    /// Whether it is the kind of source in which a file lies.
    fn can_open(&self, part: &Part) -> bool {
        let scheme = |location: &Path| location.to_str().and_then(scheme_of).map(|scheme| scheme.names);
        scheme(&self.layout().root) == scheme(&part.location)
    }

    fn manifests(&self, listings: &SharedListings<'_>, zone: Tz) -> Result<(Manifests<'_>, Listing)> {
        let found = self.0.files(listings)?;
        let rest = Listing { unmatched: found.unclaimed, remarks: found.remarks, ..Listing::default() };
        Ok((Manifests::below_root(found.parts, self.layout(), zone), rest))
    }
}

/// The loads of later eras, by instance and date, each with its first file and whether that is named with a time.
type Taken = BTreeMap<(String, Stamp), (Part, bool)>;

/// The first file of the later era's load that takes the place of this one.
fn successor<'a>(taken: &'a Taken, load: &Candidate, has_time: bool) -> Option<&'a Part> {
    let (day, key) = (Stamp::from(load.stamp.date()), |stamp: Stamp| (load.instance.clone(), stamp));
    let found = match has_time {
        true => taken.get(&key(load.stamp)).or(taken.get(&key(day)).filter(|later| !later.1)),
        false => taken.range(key(day)..=key(day.end())).next().map(|entry| entry.1),
    };
    found.map(|later| &later.0)
}

impl Era {
    /// Leaves out the loads that a later era has too, and notes the others as taken.
    fn give_way(&self, listing: &mut Listing, taken: &mut Taken) {
        let mut remarks = Vec::new();
        let mut stands = |load: &Candidate| {
            let Some(successor) = successor(taken, load, self.files.has_time(load)) else { return true };
            let (earlier, later) = (load.parts[0].location.display(), successor.location.display());
            remarks
                .push(format!("two eras hold {}: the later one's {later} is taken, and {earlier} is not", load.stamp));
            false
        };
        listing.loads.retain(&mut stands);
        listing.waiting.retain(|(load, _)| stands(load));
        listing.remarks.extend(remarks);
        let entry = |load: &Candidate| {
            ((load.instance.clone(), load.stamp), (load.parts[0].clone(), self.files.has_time(load)))
        };
        taken.extend(listing.all().map(entry));
    }

    /// Gives each load its manifest, or makes it wait. One from before the vendor's first manifest needs none.
    fn pair(&self, listing: &mut Listing, own: &Manifests<'_>, all: &[Option<Manifests<'_>>]) {
        let mut firsts = BTreeMap::new();
        for mut load in std::mem::take(&mut listing.loads) {
            load.manifest = own.of(&load, self.files.has_time(&load)).cloned();
            let first = firsts.entry(load.instance.clone()).or_insert_with(|| first_manifest(all, &load.instance));
            if load.manifest.is_some() || first.is_some_and(|first| load.stamp < first) {
                listing.loads.push(load);
            } else {
                let why = format!("has no manifest yet at {}", own.expected(&load).display());
                listing.without_manifest.push((load, why));
            }
        }
    }
}

fn first_manifest(all: &[Option<Manifests<'_>>], instance: &str) -> Option<Stamp> {
    all.iter().flatten().filter_map(|manifests| manifests.first(instance)).min()
}

impl Listing {
    fn absorb(&mut self, other: Self) {
        self.loads.extend(other.loads);
        self.waiting.extend(other.waiting);
        self.without_manifest.extend(other.without_manifest);
        self.unmatched.extend(other.unmatched);
        self.remarks.extend(other.remarks);
        self.files = Some(self.files.unwrap_or(0) + other.files.unwrap_or(0));
    }

    /// An earlier era may have been cleared away, so only the current one has to be there.
    fn unless_gone<T>(&mut self, listed: Result<T>, files: &Files, is_current: bool) -> Result<Option<T>> {
        match listed {
            Err(error) if !is_current => {
                tracing::debug!("{error}");
                let root = files.layout().root.display();
                self.remarks.push(format!("{root}, of an earlier era, cannot be listed; its recorded loads are kept"));
                Ok(None)
            }
            listed => listed.map(Some),
        }
    }
}

impl Eras {
    fn current(&self) -> &Era {
        &self.eras[self.eras.len() - 1]
    }

    /// The eras that have a better claim to a file which this one matches too: those that date it more closely, and
    /// among equals the later ones.
    fn rivals_of(&self, era: usize) -> Vec<&FileLayout> {
        let layouts = self.layouts();
        let claim = |at: usize| (layouts[at].pattern.has_dates(), Reverse(layouts[at].pattern.period()), at);
        (0..layouts.len()).filter(|&at| claim(at) > claim(era)).map(|at| layouts[at]).collect()
    }

    /// For each pattern its manifests, or none where they are gone with their era.
    fn list_manifests(
        &self,
        whole: &mut Listing,
        listings: &SharedListings<'_>,
        zone: Tz,
    ) -> Result<Vec<Option<Manifests<'_>>>> {
        let mut all = Vec::new();
        for (at, files) in self.manifests.iter().enumerate() {
            let listed =
                whole.unless_gone(files.manifests(listings, zone), files, self.current().manifests == Some(at))?;
            all.push(listed.map(|(manifests, rest)| {
                whole.absorb(rest);
                manifests
            }));
        }
        Ok(all)
    }

    fn open_files(&self, load: &Candidate, zone: Tz) -> Result<Opened<'_>> {
        let mut sources = self.eras.iter().map(|era| &era.files).chain(&self.manifests);
        let source = sources.find(|files| load.parts.iter().all(|part| files.can_open(part)));
        source.unwrap_or(&self.current().files).0.open(load, zone)
    }
}

impl Source for Eras {
    fn list(&self, search: &Search<'_>) -> Result<Listing> {
        let (mut whole, mut taken, mut is_current_empty) = (Listing::default(), Taken::new(), false);
        let manifests = self.list_manifests(&mut whole, search.listings, search.zone)?;
        let of_manifests: BTreeSet<&Path> = manifests.iter().flatten().flat_map(Manifests::locations).collect();
        for (at, era) in self.eras.iter().enumerate().rev() {
            let (is_current, rivals) = (at + 1 == self.eras.len(), self.rivals_of(at));
            let listed = era.files.0.files(search.listings);
            let Some(mut found) = whole.unless_gone(listed, &era.files, is_current)? else { continue };
            is_current_empty |= is_current && found.count == 0;
            found.parts.retain(|part| {
                !of_manifests.contains(part.location.as_path()) && !rivals.iter().any(|era| era.matches(part))
            });
            let mut listing = Listing::of_files(found, &era.files.layout().pattern, search.zone);
            era.give_way(&mut listing, &mut taken);
            if let Some(own) = era.manifests.and_then(|at| manifests[at].as_ref()) {
                era.pair(&mut listing, own, &manifests);
            }
            whole.absorb(listing);
        }
        // The files of earlier eras must not hide that the current one's mount point is bare.
        if is_current_empty && search.recorded_to > whole.all().map(|load| load.stamp).max() {
            whole.files = Some(0);
        }
        let (layouts, mut strays) = (self.layouts(), BTreeSet::new());
        whole.unmatched.retain(|part| {
            let is_ours =
                of_manifests.contains(part.location.as_path()) || layouts.iter().any(|layout| layout.matches(part));
            !is_ours && strays.insert(part.location.clone())
        });
        whole.sort();
        arriving::hold_back(&mut whole, &self.current().files.layout().pattern, search);
        Ok(whole)
    }

    fn open(&self, load: &Candidate, zone: Tz) -> Result<Opened<'_>> {
        let opened = self.open_files(load, zone)?;
        let Some(manifest) = &load.manifest else { return Ok(opened) };
        let alone = Candidate::of_files(load.instance.clone(), load.stamp, vec![manifest.clone()]);
        Ok(opened.with_manifest(self.open_files(&alone, zone)?))
    }

    fn layout(&self) -> Option<&FileLayout> {
        Some(self.current().files.layout())
    }

    fn layouts(&self) -> Vec<&FileLayout> {
        self.eras.iter().map(|era| era.files.layout()).collect()
    }

    fn manifest_layouts(&self) -> Vec<&FileLayout> {
        self.manifests.iter().map(Files::layout).collect()
    }

    fn manifest_of(&self, load: &Candidate, era: usize, zone: Tz) -> Result<Option<Part>> {
        let Some(at) = self.eras.get(era).and_then(|era| era.manifests) else { return Ok(None) };
        let has_time = !load.stamp.is_whole_day();
        // A file that was copied elsewhere may have brought its manifest along.
        if let Some(manifest) = manifests_beside(load, self.manifests[at].layout(), zone).of(load, has_time) {
            return Ok(Some(manifest.clone()));
        }
        let all = self.list_manifests(&mut Listing::default(), &SharedListings::default(), zone)?;
        let Some(own) = &all[at] else { return Ok(None) };
        let manifest = own.of(load, has_time).cloned();
        if manifest.is_none() && first_manifest(&all, &load.instance).is_none_or(|first| load.stamp >= first) {
            return Err(Error::invalid(format!(
                "the load of {} has no manifest at {}; check it again once that has come",
                load.stamp,
                own.expected(load).display()
            )));
        }
        Ok(manifest)
    }
}

#[cfg(test)]
mod tests;
