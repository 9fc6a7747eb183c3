//! Which control file belongs to which load.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use chrono::TimeDelta;
use chrono_tz::Tz;

use super::{Candidate, FileLayout, Part, pattern::Matched};
use crate::model::Stamp;

/// Where names have no dates, a manifest may still follow its load over midnight by this much.
const LONGEST_LAG: TimeDelta = TimeDelta::hours(1);

/// The manifests that one pattern matches, by instance and date.
pub struct Manifests<'a> {
    layout: &'a FileLayout,
    zone: Tz,
    /// Each with whether its name has a time of day.
    found: BTreeMap<(String, Stamp), Vec<(Part, bool)>>,
}

/// Why a pattern cannot name the manifests of a path's loads, if it cannot.
pub fn misfit(manifests: &FileLayout, loads: &FileLayout) -> Option<&'static str> {
    let (ours, theirs) = (&manifests.pattern, &loads.pattern);
    if manifests.root == loads.root && ours.as_regex() == theirs.as_regex() {
        Some("is the path itself; name the control file, as in \"exports/{date}.ctl\"")
    } else if ours.has_dates() != theirs.has_dates() {
        Some("needs {date} where the path has it, and only there")
    } else if ours.period() != theirs.period() {
        Some("needs to be dated as the path is: by day, by week or by month")
    } else {
        (ours.has_instances() && !theirs.has_instances()).then_some("has {instance}, and the path has none")
    }
}

impl<'a> Manifests<'a> {
    /// Those among some files, each of which comes with what the pattern makes of its name.
    pub fn among(files: impl Iterator<Item = (Matched, Part)>, layout: &'a FileLayout, zone: Tz) -> Self {
        let mut found: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (name, part) in files.filter(|file| !file.0.is_in_folder) {
            let stamp = name.stamp.unwrap_or_else(|| Stamp::local(part.modified, zone).date().into());
            found.entry((name.instance, stamp)).or_default().push((part, name.has_time));
        }
        Self { layout, zone, found }
    }

    /// Those among the files below the layout's root.
    pub fn below_root(files: Vec<Part>, layout: &'a FileLayout, zone: Tz) -> Self {
        Self::among(
            files.into_iter().filter_map(|part| Some((layout.pattern.matched(&part.name)?, part))),
            layout,
            zone,
        )
    }

    pub fn locations(&self) -> impl Iterator<Item = &Path> {
        self.found.values().flatten().map(|found| found.0.location.as_path())
    }

    /// One manifest without `{instance}` speaks for all instances.
    fn key(&self, instance: &str, stamp: Stamp) -> (String, Stamp) {
        (if self.layout.pattern.has_instances() { instance.to_owned() } else { String::new() }, stamp)
    }

    fn between(&self, load: &Candidate, first: Stamp, last: Stamp) -> impl Iterator<Item = &(Part, bool)> {
        self.found.range(self.key(&load.instance, first)..=self.key(&load.instance, last)).flat_map(|entry| entry.1)
    }

    /// A load's manifest. Of several, it is the one that is named after the load's file, or else the newest.
    pub fn of(&self, load: &Candidate, has_time: bool) -> Option<&Part> {
        let (day, file) = (Stamp::from(load.stamp.date()), load.parts.first()?);
        let (stem, name) = (file.stem_and_ending().0, file.file_name());
        let is_namesake = |manifest: &Part| [stem, name].contains(&manifest.stem_and_ending().0);
        if !self.layout.pattern.has_dates() {
            let last = Stamp::local(file.modified + LONGEST_LAG, self.zone).max(day);
            let of_its_day = self.between(load, day, last).map(|found| &found.0);
            let in_time = of_its_day.filter(|manifest| {
                Stamp::local(manifest.modified, self.zone) <= day.end().max(last) || is_namesake(manifest)
            });
            return in_time.min_by_key(|manifest| (!is_namesake(manifest), (manifest.modified - file.modified).abs()));
        }
        let fitting: Vec<_> = match has_time {
            true => self
                .between(load, day, day)
                .filter(|found| !found.1)
                .chain(self.between(load, load.stamp, load.stamp))
                .collect(),
            false => self.between(load, day, day.end()).collect(),
        };
        fitting.into_iter().map(|found| &found.0).max_by_key(|manifest| (is_namesake(manifest), manifest.modified))
    }

    /// The date of an instance's first manifest, or of the feed's where the instance has none.
    pub fn first(&self, instance: &str) -> Option<Stamp> {
        let (instance, _) = self.key(instance, Stamp::default());
        let own = self.found.range((instance.clone(), Stamp::from(chrono::NaiveDate::MIN))..).next();
        own.filter(|entry| entry.0.0 == instance)
            .map(|entry| entry.0.1)
            .or_else(|| self.found.keys().map(|key| key.1).min())
    }

    /// Where a load's manifest is looked for.
    pub fn expected(&self, load: &Candidate) -> PathBuf {
        self.layout.root.join(self.layout.pattern.filled_in(&load.instance, load.stamp, &load.name()))
    }
}
