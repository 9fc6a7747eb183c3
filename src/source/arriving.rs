//! A load whose partitions are still coming in. It waits, since half a day would look like lost rows.

use std::collections::{BTreeMap, BTreeSet};

use chrono::{NaiveTime, TimeDelta};

use super::{Candidate, Listing, Part, Period, Search, partitions::key_and_value, pattern::PathPattern};
use crate::model::{
    to_utc,
    wording::{among, name_words},
};

const STILL_ARRIVING: &str = "is of a load whose partitions are still arriving";

/// A week of loads shows how far one usually gets.
const LOADS_COMPARED: usize = 7;
/// The last hour of a day is written after midnight, and a busy job takes a while over it.
const LAST_PARTITION_TAKES: TimeDelta = TimeDelta::hours(3);
/// Hourly files, and a little slack. A load that has had no file for longer is no longer growing.
const LONGEST_PAUSE: TimeDelta = TimeDelta::minutes(90);
/// A day ends within this time in every zone. Files that come later are a backfill.
const LONGEST_DELAY: TimeDelta = TimeDelta::days(1);
/// Splitting a file loses no bytes, and loads differ in size by a little.
const SHARE_OF_A_WHOLE: f64 = 0.9;
const HOURS_OF_A_DAY: u32 = 24;

/// The hour or the day that a file's partition is named for: `hour=06`, `ts_hour=2026-03-10-06`, or a last folder `06`.
fn time_of(part: &Part, keys: &str, pattern: &PathPattern) -> Option<u32> {
    let folders = || part.folder().rsplit('/');
    let is_time = |key: &str| name_words(key).iter().any(|word| among(word, keys));
    let keyed = folders().filter_map(key_and_value).find(|split| is_time(split.0)).map(|split| split.1);
    // The last folder of `2026/03/10` is part of the date.
    let is_below_date = |folder: &&str| {
        let renamed = format!("{}99/{}", &part.folder()[..part.folder().len() - folder.len()], part.file_name());
        folder.len() == 2 && pattern.matched(&renamed).is_some()
    };
    keyed.or_else(|| folders().next().filter(is_below_date))?.rsplit(['-', 'T']).next()?.parse().ok()
}

fn hours_of(load: &Candidate, pattern: &PathPattern) -> BTreeSet<u32> {
    let hours =
        load.parts.iter().map(|part| time_of(part, "hour hr hh h", pattern).filter(|&hour| hour < HOURS_OF_A_DAY));
    hours.collect::<Option<_>>().unwrap_or_default()
}

fn bytes(load: &Candidate) -> f64 {
    load.parts.iter().map(|part| part.bytes as f64).sum()
}

fn has_fewer_parts(load: &Candidate, earlier: &[&Candidate]) -> bool {
    earlier.iter().map(|other| other.parts.len()).min().is_some_and(|fewest| load.parts.len() < fewest)
}

/// Whether a day of hourly partitions falls short of the days before it. `into_day` is the time since it began.
fn lacks_hours(load: &Candidate, earlier: &[&Candidate], pattern: &PathPattern, into_day: TimeDelta) -> bool {
    let hours = hours_of(load, pattern);
    let hourly: Vec<&Candidate> = earlier.iter().copied().filter(|day| !hours_of(day, pattern).is_empty()).collect();
    if let Some(last_hour) = hourly.iter().filter_map(|day| hours_of(day, pattern).pop_last()).max() {
        return hours.last() < Some(&last_hour) || has_fewer_parts(load, &hourly);
    }
    // The first such day has only its own pace to go by, and the size of the files that came before.
    let step = hours.iter().zip(hours.iter().skip(1)).map(|(hour, next)| next - hour).min().unwrap_or(1);
    let ending = |load: &Candidate| load.parts[0].location.extension().map(ToOwned::to_owned);
    let is_as_large =
        |other: &&Candidate| ending(other) == ending(load) && bytes(load) >= SHARE_OF_A_WHOLE * bytes(other);
    let last = hours.last().copied().unwrap_or_default();
    let since_last = into_day - TimeDelta::hours(last.into());
    let keeps_pace = since_last > TimeDelta::zero() && since_last <= TimeDelta::hours(step.into()) + LONGEST_PAUSE;
    last + step < HOURS_OF_A_DAY && (keeps_pace || earlier.is_empty() || !earlier.iter().all(is_as_large))
}

fn is_arriving(load: &Candidate, earlier: &[&Candidate], pattern: &PathPattern, search: &Search<'_>) -> bool {
    let is_in_own_folder = |part: &Part| {
        let is_keyed = part.folder().split('/').any(|folder| key_and_value(folder).is_some());
        pattern.matched(&part.name).is_some_and(|name| !name.has_time && (name.has_dated_folder || is_keyed))
    };
    let end = pattern.period().after(load.stamp.date(), 1).and_time(NaiveTime::MIN);
    let since_end = search.now - to_utc(end, search.zone);
    // A feed's very first load is compared with nothing, and so raises no alarm.
    let is_first = earlier.is_empty() && search.recorded_from.is_none_or(|first| first >= load.stamp);
    if is_first || since_end > LONGEST_DELAY || !pattern.has_dates() || !load.parts.iter().all(is_in_own_folder) {
        return false;
    }
    let is_running = since_end < LAST_PARTITION_TAKES;
    let pause = load.parts.iter().map(|part| search.now - part.modified).min();
    let is_growing = pause.is_some_and(|pause| (TimeDelta::zero()..LONGEST_PAUSE).contains(&pause));
    match pattern.period() {
        Period::Day if !hours_of(load, pattern).is_empty() => {
            (is_running || is_growing) && lacks_hours(load, earlier, pattern, since_end + TimeDelta::days(1))
        }
        Period::Week | Period::Month if is_running && time_of(&load.parts[0], "day date dt d", pattern).is_some() => {
            true
        }
        _ => is_growing && has_fewer_parts(load, earlier),
    }
}

/// Makes each instance's newest load wait while it is arriving. `pattern` is that of the current era.
pub fn hold_back(listing: &mut Listing, pattern: &PathPattern, search: &Search<'_>) {
    let mut by_instance: BTreeMap<&str, Vec<&Candidate>> = BTreeMap::new();
    // A misdated folder must not make today's look finished.
    for load in listing.loads.iter().rev().filter(|load| load.stamp.days_after(search.today) <= 1) {
        let latest = by_instance.entry(&load.instance).or_default();
        latest.extend((latest.len() <= LOADS_COMPARED).then_some(load));
    }
    // A manifest is the vendor's word that the load is whole.
    let is_held = |latest: &&Vec<&Candidate>| {
        latest[0].manifest.is_none() && is_arriving(latest[0], &latest[1..], pattern, search)
    };
    let held: BTreeSet<_> =
        by_instance.values().filter(is_held).map(|latest| (latest[0].stamp, latest[0].instance.clone())).collect();
    let arriving = listing.loads.extract_if(.., |load| held.contains(&(load.stamp, load.instance.clone())));
    listing.waiting.extend(arriving.map(|load| (load, STILL_ARRIVING.to_owned())));
}
