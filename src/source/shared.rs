//! Feeds that share a folder or a prefix share one listing in a pass, and each file is matched once for all of them.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    sync::{Mutex, OnceLock, PoisonError},
    time::Duration,
};

use regex::{RegexSet, RegexSetBuilder};

use super::{FileLayout, Part};
use crate::model::{Error, Result, wording::printable};

/// Room for the patterns of thousands of feeds. The crate's own limits are meant for one pattern.
const REGEX_BYTES: usize = 256 << 20;

/// The files below a root, and what there is to say of those that could not be listed.
#[derive(Default)]
pub struct Files {
    pub parts: Vec<Part>,
    pub remarks: Vec<String>,
    /// The name and the URL of each object that only marks an empty folder.
    pub empty_folders: Vec<(String, String)>,
}

/// One layout's share of the files below its root.
#[derive(Default)]
pub struct Found {
    /// Those that may be its own.
    pub parts: Vec<Part>,
    /// Those that are nobody's.
    pub unclaimed: Vec<Part>,
    pub remarks: Vec<String>,
    /// How many files there are, whoever's.
    pub count: usize,
}

/// The files below a root, dealt out.
struct Dealt {
    count: usize,
    /// For each layout, the files that may be its own.
    by_layout: Vec<Vec<Part>>,
    /// What is nobody's goes to the feed that asks first, so that it is said once.
    rest: Mutex<Files>,
}

/// The layouts that have one root, one depth and one timeout.
#[derive(Default)]
struct Place<'a> {
    layouts: Vec<&'a FileLayout>,
    /// None where the patterns are too many for one automaton.
    patterns: OnceLock<Option<RegexSet>>,
    listed: OnceLock<std::result::Result<Dealt, String>>,
}

impl Place<'_> {
    /// The positions of the layouts whose patterns have the look of a name.
    fn claimants(&self, name: &str) -> Vec<usize> {
        let build = || {
            let mut set = RegexSetBuilder::new(self.layouts.iter().map(|layout| layout.pattern.as_regex()));
            set.size_limit(REGEX_BYTES).dfa_size_limit(REGEX_BYTES).build().ok()
        };
        match (self.layouts.len() > 1).then(|| self.patterns.get_or_init(build)) {
            Some(Some(patterns)) => patterns.matches(name).into_iter().collect(),
            _ => (0..self.layouts.len()).collect(),
        }
    }

    fn deal(&self, files: Files) -> Dealt {
        let (count, mut by_layout) = (files.parts.len(), vec![Vec::new(); self.layouts.len()]);
        let mut rest = Files { remarks: files.remarks, ..Files::default() };
        for (name, url) in &files.empty_folders {
            if self.claimants(name).into_iter().any(|at| self.layouts[at].pattern.matched(name).is_some()) {
                rest.remarks.push(format!("{} is named like a load, but only marks an empty folder", printable(url)));
            }
        }
        for part in files.parts {
            // An upload in progress has its load's name, and one more ending.
            let name = part.name.as_str();
            let uploaded = name.rsplit_once('.').filter(|_| part.is_scratch()).map(|split| split.0);
            let claimants: BTreeSet<usize> =
                uploaded.into_iter().chain([name]).flat_map(|name| self.claimants(name)).collect();
            claimants.iter().for_each(|&at| by_layout[at].push(part.clone()));
            rest.parts.extend((claimants.is_empty() && !part.is_scratch()).then_some(part));
        }
        Dealt { count, by_layout, rest: rest.into() }
    }
}

type DepthAndTimeout = (Option<usize>, Option<Duration>);

/// The listings of one pass.
#[derive(Default)]
pub struct SharedListings<'a> {
    places: BTreeMap<&'a Path, BTreeMap<DepthAndTimeout, Place<'a>>>,
    strays: Mutex<BTreeSet<PathBuf>>,
}

impl<'a> SharedListings<'a> {
    /// Each layout comes with its feed's timeout.
    pub fn of(layouts: impl IntoIterator<Item = (&'a FileLayout, Option<Duration>)>) -> Self {
        let mut listings = Self::default();
        for (layout, timeout) in layouts {
            let at_root = listings.places.entry(&layout.root).or_default();
            at_root.entry((layout.pattern.depth, timeout)).or_default().layouts.push(layout);
        }
        listings
    }

    /// A layout's files. `list` is only called for the first layout of a place.
    pub(super) fn found(&self, layout: &FileLayout, list: impl FnOnce() -> Result<Files>) -> Result<Found> {
        let mut places = self.places.get(layout.root.as_path()).into_iter().flat_map(BTreeMap::values);
        let position = |place: &Place<'_>| place.layouts.iter().position(|known| std::ptr::eq(*known, layout));
        let Some((place, at)) = places.find_map(|place| Some((place, position(place)?))) else {
            return SharedListings::of([(layout, None)]).found(layout, list);
        };
        let listed =
            place.listed.get_or_init(|| list().map(|files| place.deal(files)).map_err(|error| error.to_string()));
        let dealt = listed.as_ref().map_err(|cause| Error::Io(cause.clone()))?;
        let rest = std::mem::take(&mut *dealt.rest.lock().unwrap_or_else(PoisonError::into_inner));
        Ok(Found {
            parts: dealt.by_layout[at].clone(),
            unclaimed: rest.parts,
            remarks: rest.remarks,
            count: dealt.count,
        })
    }

    /// Whether a file matches no feed's path. It is true for the first feed that asks, so that it is said once.
    pub fn is_new_stray(&self, part: &Part) -> bool {
        !self.is_matched(part)
            && self.strays.lock().unwrap_or_else(PoisonError::into_inner).insert(part.location.clone())
    }

    fn is_matched(&self, part: &Part) -> bool {
        part.location.ancestors().skip(1).any(|root| {
            let name = part.location.strip_prefix(root).ok().and_then(Path::to_str).unwrap_or_default();
            let mut places = self.places.get(root).into_iter().flat_map(BTreeMap::values);
            places.any(|place| place.claimants(name).into_iter().any(|at| place.layouts[at].matches(part)))
        })
    }
}
