//! Adding feeds to the configuration, from the files at a path.

mod proposals;

use std::{
    collections::BTreeSet,
    path::{Component, Path, PathBuf},
};

use chrono::Datelike;

use crate::{
    config::{Config, read_text, toml_key},
    model::{Error, Result},
    profile::Profile,
    read::{Job, ReadSettings},
    sketch::stats::latest,
    source::{self, Candidate, Discovered, Listing, Period},
};

/// The very newest load may be broken, so a few are tried.
const LOADS_TRIED: usize = 5;

/// The latest few files show on which day they come.
const LOADS_OF_A_HABIT: usize = 5;
/// Every month has this day.
const LAST_DAY_DUE: u32 = 28;

pub struct NewFeed<'a> {
    /// With a name, only the feed with most loads is added, and any others stand in comments.
    pub name: Option<&'a str>,
    pub vendor: &'a str,
    /// A folder of exports, one of its files, or a pattern.
    pub path: &'a str,
    pub read: ReadSettings,
}

pub struct AddedFeed {
    pub name: String,
    /// It is only proposed, in comments.
    pub is_proposed: bool,
    pub instances: Vec<String>,
    /// One for each era.
    pub patterns: Vec<String>,
    pub loads: usize,
    /// The newest load that could be read.
    pub newest: Profile,
}

/// `path` as seen from `folder`, both being relative to the current one.
fn relative_to(path: &Path, folder: &Path) -> PathBuf {
    if path.is_absolute() || folder.components().all(|part| part == Component::CurDir) {
        return path.to_owned();
    }
    let absolute = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    std::path::absolute(folder)
        .ok()
        .and_then(|folder| Some(absolute.strip_prefix(folder).ok()?.to_owned()))
        .unwrap_or(absolute)
}

/// A schedule for weekly or monthly files, for a person to confirm: the end of the day by which they have come.
/// Where their times only tell when they were copied, that is the first day after the week or the month.
fn likely_due(period: Period, loads: &[Candidate]) -> Option<String> {
    let came = |load: &Candidate| {
        let day = load.parts.iter().map(|part| part.modified).max()?.date_naive();
        (0..=1).contains(&period.between(load.stamp.date(), day)).then_some(day)
    };
    let days: Vec<_> = latest(loads, LOADS_OF_A_HABIT).iter().map(came).collect::<Option<_>>().unwrap_or_default();
    match period {
        Period::Day => None,
        Period::Week => {
            Some(format!("59 23 * * {}", days.iter().map(|day| day.weekday().number_from_monday()).max().unwrap_or(1)))
        }
        Period::Month => {
            Some(format!("59 23 {} * *", days.iter().map(Datelike::day).max().unwrap_or(1).min(LAST_DAY_DUE)))
        }
    }
}

/// The feed's table of the configuration.
fn table_of(feed: &AddedFeed, new: &NewFeed<'_>, due: Option<String>) -> String {
    let path = match &feed.patterns[..] {
        [only] => toml::Value::from(only.as_str()),
        eras => toml::Value::from(eras.to_vec()),
    };
    let mut text =
        format!("[feeds.{}]\nvendor = {}\npath = {path}\n", toml_key(&feed.name), toml::Value::from(new.vendor));
    text += "borrow = true    # a new instance is judged by the latest approved one\n";
    text += "# holidays = \"GB\"    # set before `adopt`, so that quiet days off are not charged to the vendor\n";
    text.extend(due.map(|due| format!("# due = \"{due}\"\n")));
    if let Some(overrides) = toml::Table::try_from(&new.read).ok().filter(|overrides| !overrides.is_empty()) {
        text += &format!("read = {}\n", toml::Value::Table(overrides));
    }
    if feed.is_proposed { text.lines().map(|line| format!("# {line}\n")).collect() } else { text }
}

fn newest_of(loads: &[Candidate], settings: &ReadSettings) -> Result<Profile> {
    let read = |load: &Candidate| {
        source::open_files(&load.parts)?.profile(Job { settings: settings.clone(), ..Job::default() })
    };
    let mut tried = loads.iter().rev().take(LOADS_TRIED).map(read);
    let newest = tried.next().unwrap_or_else(|| Err(Error::invalid("there is no load")));
    newest.or_else(|error| tried.find_map(Result::ok).ok_or(error))
}

/// Gives the text of the configuration at `path`, which need not exist, with the feeds appended.
pub fn add_feeds(path: &Path, new: &NewFeed<'_>) -> Result<(String, Vec<AddedFeed>)> {
    let vendor = new.vendor;
    if new.name.is_some_and(|name| name.trim().is_empty()) || vendor.trim().is_empty() {
        return Err(Error::invalid("--feed and --vendor each need a name"));
    }
    let mut text = if path.exists() { read_text(path)? } else { String::new() };
    let config = Config::parse(&text, path)?;
    let mut taken: BTreeSet<String> = config.feeds.iter().map(|feed| feed.name.clone()).collect();
    if let Some(feed) = new.name.filter(|name| taken.contains(*name)) {
        return Err(Error::invalid(format!(
            "{} has a feed {feed:?} already; edit it there, or choose another name",
            path.display()
        )));
    }
    let is_watched = |found: &Discovered| {
        let newest =
            found.listing.loads.last().and_then(|load| std::path::absolute(&load.parts.first()?.location).ok());
        let mut layouts = config.feeds.iter().flat_map(|feed| feed.source.layouts());
        newest.is_some_and(|file| layouts.any(|layout| layout.matches_address(&file.to_string_lossy())))
    };
    let (watched, mut found): (Vec<_>, Vec<_>) =
        proposals::feeds_at(new.path, &new.read)?.into_iter().partition(is_watched);
    if found.is_empty() && new.name.is_none() {
        return Err(Error::invalid(format!("{} has every feed at {} already", path.display(), new.path)));
    } else if found.is_empty() {
        found.extend(watched.into_iter().next());
    }
    let name_for = |found: &Discovered| proposals::name_for(found.patterns.last().map_or("", String::as_str), new.path);
    found.sort_by_key(|found| Some(name_for(found).as_str()) != new.name);
    let has_vendor =
        text.parse::<toml::Table>().ok().and_then(|file| file.get("vendors")?.get(vendor).cloned()).is_some();
    if !has_vendor {
        text += &format!(
            "\n[vendors.{}]\nname = {}\n# notice_days = 60\n# renewal = 2027-03-31\n",
            toml_key(vendor),
            toml::Value::from(vendor)
        );
    }
    let from_here = |pattern: &String| match pattern.contains("://") {
        true => pattern.clone(),
        false => relative_to(Path::new(pattern), path.parent().unwrap_or(Path::new(""))).to_string_lossy().into_owned(),
    };
    let mut added = Vec::new();
    for (at, found) in found.iter().enumerate() {
        let Discovered { patterns, period, listing: Listing { loads, .. } } = found;
        let stem = new.name.filter(|_| at == 0).map_or_else(|| name_for(found), str::to_owned);
        let mut names = (1..).map(|n| if n == 1 { stem.clone() } else { format!("{stem}_{n}") });
        let instances: BTreeSet<&String> =
            loads.iter().map(|load| &load.instance).filter(|name| !name.is_empty()).collect();
        let feed = AddedFeed {
            name: names.find(|name| taken.insert(name.clone())).unwrap_or_default(),
            is_proposed: new.name.is_some() && at > 0,
            instances: instances.into_iter().cloned().collect(),
            patterns: patterns.iter().map(from_here).collect(),
            loads: loads.len(),
            newest: newest_of(loads, &new.read)?,
        };
        text += &format!("\n{}", table_of(&feed, new, likely_due(*period, loads)));
        added.push(feed);
    }
    Config::parse(&text, path)?;
    Ok((text.trim_start().to_owned(), added))
}
