//! Adding a feed to the configuration, from the files at a path.

use std::path::{Component, Path, PathBuf};

use chrono::{Datelike, Utc};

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
    pub name: &'a str,
    pub vendor: &'a str,
    /// A folder of exports, one of its files, or a pattern.
    pub path: &'a str,
    pub read: ReadSettings,
}

pub struct AddedFeed {
    /// The whole text of the configuration, for the caller to save.
    pub config: String,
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

/// Appends the feed to the text of the configuration at `path`, which need not exist.
pub fn add_feed(path: &Path, new: &NewFeed<'_>) -> Result<AddedFeed> {
    let NewFeed { name: feed, vendor, read: ref settings, .. } = *new;
    if feed.trim().is_empty() || vendor.trim().is_empty() {
        return Err(Error::invalid("--feed and --vendor each need a name"));
    }
    let mut text = if path.exists() { read_text(path)? } else { String::new() };
    if Config::parse(&text, path)?.feed(feed).is_ok() {
        return Err(Error::invalid(format!(
            "{} has a feed {feed:?} already; edit it there, or choose another name",
            path.display()
        )));
    }
    let Discovered { patterns, period, listing: Listing { loads, .. } } = source::discover(new.path, Utc::now())?;
    let read = |load: &Candidate| {
        source::open_files(&load.parts)?.profile(Job { settings: settings.clone(), ..Job::default() })
    };
    let newest = loads
        .iter()
        .rev()
        .take(LOADS_TRIED)
        .map(read)
        .reduce(Result::or)
        .unwrap_or_else(|| Err(Error::invalid("there is no load")))?;

    let from_here = |pattern: String| match pattern.contains("://") {
        true => pattern,
        false => {
            relative_to(Path::new(&pattern), path.parent().unwrap_or(Path::new(""))).to_string_lossy().into_owned()
        }
    };
    let patterns: Vec<String> = patterns.into_iter().map(from_here).collect();
    let has_vendor =
        text.parse::<toml::Table>().ok().and_then(|file| file.get("vendors")?.get(vendor).cloned()).is_some();
    if !has_vendor {
        text += &format!(
            "\n[vendors.{}]\nname = {}\n# notice_days = 60\n# renewal = 2027-03-31\n",
            toml_key(vendor),
            toml::Value::from(vendor)
        );
    }
    text += &format!(
        "\n[feeds.{}]\nvendor = {}\npath = {}\n",
        toml_key(feed),
        toml::Value::from(vendor),
        if let [only] = &patterns[..] { toml::Value::from(only.as_str()) } else { toml::Value::from(patterns.clone()) }
    );
    text.extend(likely_due(period, &loads).map(|due| format!("# due = \"{due}\"\n")));
    if let Some(overrides) = toml::Table::try_from(settings).ok().filter(|overrides| !overrides.is_empty()) {
        text += &format!("read = {}\n", toml::Value::Table(overrides));
    }
    Config::parse(&text, path)?;
    Ok(AddedFeed { config: text.trim_start().to_owned(), patterns, loads: loads.len(), newest })
}
