//! Guessing the patterns that a folder of exports follows, for `scan` and `init`.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use chrono::{DateTime, NaiveDate, Utc};
use chrono_tz::Tz;

use super::{
    Listing, Part, Period, Search, Settings, SharedListings, configure_eras,
    folder::files_below,
    partitions::{self, is_paperwork, key_and_value},
    pattern::{PathPattern, find_date},
    shapes::{self, is_partitioned},
};
use crate::model::{Error, Result, wording::list};

/// Each guess goes through the files that are left, and no vendor has moved them more often.
const MOST_GUESSES: usize = 8;
/// A vendor may send both layouts for a week. What overlaps for longer is another export.
const LONGEST_OVERLAP_DAYS: i64 = 7;
/// A changeover may miss a monthly file. After a longer gap, it is another export.
const LONGEST_GAP_DAYS: i64 = 62;
/// Dates that only a whole folder can tell from other numbers.
const YEAR_LAST: [&str; 7] = ["%d%m%Y", "%m%d%Y", "%d-%m-%Y", "%m-%d-%Y", "%d.%m.%Y", "%d_%m_%Y", "%m_%d_%Y"];

/// What is at a folder or a glob.
pub struct Discovered {
    /// One for each era, the current one last.
    pub patterns: Vec<String>,
    /// What a load of the current era stands for.
    pub period: Period,
    pub listing: Listing,
}

/// The shape of each file whose name has a date.
fn dated_shapes(files: &[&Part]) -> Vec<Option<String>> {
    let of_days: Vec<Option<String>> = files.iter().map(|part| shapes::of_day(part)).collect();
    let fits_all = |glob: &String| {
        let pattern = PathPattern::new(&format!("**/{glob}"));
        pattern.is_ok_and(|pattern| files.iter().all(|file| pattern.matched(&file.name).is_some()))
    };
    let mut globs = YEAR_LAST.iter().map(|format| format!("*{{date:{format}}}*"));
    let year_last = of_days.contains(&None).then(|| globs.find(fits_all)).flatten();
    let mut dated: Vec<Option<String>> = of_days.into_iter().map(|shape| shape.or(year_last.clone())).collect();
    let others: Vec<usize> = (0..files.len()).filter(|&at| dated[at].is_none()).collect();
    let periods = weeks_and_months(&others.iter().map(|&at| files[at]).collect::<Vec<_>>());
    others.into_iter().zip(periods).for_each(|(at, shape)| dated[at] = shape);
    dated
}

/// How many files have each shape.
fn count_shapes(files: &[&Part]) -> BTreeMap<String, usize> {
    let by_ending =
        |part: &Part| part.name.rsplit_once('.').map_or("*".to_owned(), |(_, ending)| format!("*.{ending}"));
    tally(files.iter().zip(dated_shapes(files)).map(|(part, shape)| shape.unwrap_or_else(|| by_ending(part))))
}

fn tally(shapes: impl Iterator<Item = String>) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    shapes.for_each(|shape| *counts.entry(shape).or_default() += 1);
    counts
}

/// The shape of each file that is named for a week or a month. Six digits are often something else.
fn weeks_and_months(files: &[&Part]) -> Vec<Option<String>> {
    let found: Vec<Option<String>> = files.iter().map(|part| shapes::of_week_or_month(part)).collect();
    let counts = tally(found.iter().flatten().cloned());
    let are_most = counts.values().sum::<usize>() * 2 > files.len();
    // `200112` is no month where `200113` lies beside it.
    let digits_hidden = |part: &Part| part.name.replace(|c: char| c.is_ascii_digit(), "0");
    let serials: BTreeSet<String> =
        files.iter().zip(&found).filter(|file| file.1.is_none()).map(|file| digits_hidden(file.0)).collect();
    let is_likely =
        |part: &Part, shape: &String| (are_most || counts[shape] > 1) && !serials.contains(&digits_hidden(part));
    files.iter().zip(found).map(|(part, shape)| shape.filter(|shape| is_likely(part, shape))).collect()
}

/// A shape up to the end of its date.
fn up_to_date(shape: &str) -> &str {
    let end = shape.rfind("{date").and_then(|start| Some(start + shape[start..].find('}')? + 1));
    &shape[..end.unwrap_or(shape.len())]
}

/// The text with `{instance}` wherever the instance's name stands as a word of its own.
fn with_word_replaced(text: &str, instance: &str) -> String {
    let mut pieces = text.split(instance);
    let mut marked = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let is_word = !marked.ends_with(char::is_alphabetic) && !piece.starts_with(char::is_lowercase);
        marked.extend([if is_word { "{instance}" } else { instance }, piece]);
    }
    marked
}

/// A shape's first folder, and the shape with `{instance}` in its place.
fn with_instance(shape: &str) -> Option<(&str, String)> {
    let (folder, rest) = shape.split_once('/').filter(|(folder, _)| !folder.contains(['{', '*']))?;
    Some(match key_and_value(folder) {
        Some((key, _)) => (folder, format!("{key}={{instance}}/{rest}")),
        None => {
            let (before, date) = rest.split_at(rest.find("{date").unwrap_or(rest.len()));
            let (date, after) = date.split_at(up_to_date(date).len());
            let [before, after] = [before, after].map(|text| with_word_replaced(text, folder));
            (folder, format!("{{instance}}/{before}{date}{after}"))
        }
    })
}

/// The glob that most of a folder's files follow, relative to the folder, with their dates and instances marked.
fn guess_pattern(files: &[&Part]) -> Option<String> {
    let counts = count_shapes(files);
    let commonest = counts.iter().max_by_key(|(shape, count)| (shape.contains("{date"), **count))?.0;
    let dated = || counts.keys().filter(|shape| shape.contains("{date"));
    if let Some((folder, pattern)) = with_instance(commonest) {
        let is_sibling = |(other, shape): (&str, String)| other != folder && up_to_date(&shape) == up_to_date(&pattern);
        if dated().filter_map(|shape| with_instance(shape)).any(is_sibling) {
            return Some(pattern);
        }
    }
    // Endings that differ, such as part numbers or formats, are all one feed.
    let (start, levels) =
        (up_to_date(commonest), |shape: &str| is_partitioned(shape).then(|| shape.matches('/').count()));
    let differs =
        |other: &String| other != commonest && up_to_date(other) == start && levels(other) == levels(commonest);
    let folders = commonest.rsplit_once('/').map(|split| split.0).filter(|_| is_partitioned(commonest));
    Some(match folders {
        Some(folders) if dated().any(|other| differs(other) && other.starts_with(folders)) => format!("{folders}/*"),
        None if dated().any(differs) && !commonest.ends_with('*') => format!("{start}*"),
        _ => commonest.clone(),
    })
}

/// A pattern, and the days that its files span.
struct Era {
    glob: String,
    has_instances: bool,
    first: NaiveDate,
    last: NaiveDate,
}

impl Era {
    fn is_followed_by(&self, next: &Self) -> bool {
        let gap = (next.first - self.last).num_days();
        // An overlap must also be short beside the eras themselves, or they run side by side.
        let is_staggered = (next.first - self.first).min(next.last - self.last).num_days() > (-gap).max(0);
        is_staggered
            && self.has_instances == next.has_instances
            && (-LONGEST_OVERLAP_DAYS..=LONGEST_GAP_DAYS).contains(&gap)
    }

    /// One dated file is as likely a note as an era.
    fn is_likely(&self) -> bool {
        self.first < self.last || is_partitioned(&self.glob)
    }
}

/// The commonest pattern, with those that come before and after it in time.
fn guess_eras(files: &[Part]) -> Vec<String> {
    let has_rows = files.iter().any(|part| !is_paperwork(part));
    let mut left: Vec<&Part> = files.iter().filter(|part| !has_rows || !is_paperwork(part)).collect();
    let (mut guesses, mut undated) = (Vec::new(), None);
    while let Some(glob) = guess_pattern(&left).filter(|_| guesses.len() < MOST_GUESSES) {
        // The root is not matched, so the glob is given none.
        let pattern = PathPattern::new(&format!("?/{glob}")).ok();
        let mut days = BTreeSet::new();
        left.retain(|part| {
            let stamp = pattern.as_ref().and_then(|pattern| pattern.matched(&format!("_/{}", part.name))?.stamp);
            days.extend(stamp.map(|stamp| stamp.date()));
            stamp.is_none()
        });
        let Some((&first, &last)) = days.first().zip(days.last()) else {
            undated = Some(glob);
            break;
        };
        guesses.push(Era { has_instances: glob.contains("{instance}"), glob, first, last });
    }
    if guesses.is_empty() {
        return Vec::from_iter(undated);
    }
    let mut eras = vec![guesses.remove(guesses.iter().position(Era::is_likely).unwrap_or(0))];
    guesses.retain(Era::is_likely);
    guesses.sort_by_key(|era| era.first);
    while let Some(at) = guesses.iter().position(|next| eras[eras.len() - 1].is_followed_by(next)) {
        eras.push(guesses.remove(at));
    }
    while let Some(at) = guesses.iter().rposition(|earlier| earlier.is_followed_by(&eras[0])) {
        eras.insert(0, guesses.remove(at));
    }
    eras.into_iter().map(|era| era.glob).collect()
}

/// The files below a folder, in groups that are named alike but for their dates: each is one feed, or one of its
/// instances or eras. Each group is in the order of its names.
pub fn series_in(folder: &Path) -> Result<Vec<Vec<Part>>> {
    let mut files = files_below(folder, Some(partitions::DEEPEST))?;
    files.retain(|part| !part.is_scratch() && !is_paperwork(part));
    files.sort_by(|a, b| a.name.cmp(&b.name));
    let (shapes, mut series) = (dated_shapes(&files.iter().collect::<Vec<_>>()), BTreeMap::<String, Vec<Part>>::new());
    for (part, shape) in files.into_iter().zip(shapes) {
        shape.into_iter().for_each(|shape| series.entry(up_to_date(&shape).to_owned()).or_default().push(part.clone()));
    }
    Ok(series.into_values().collect())
}

/// The globs that some series follow, below their folder: one for each era, or one with `{instance}` where they differ.
pub fn globs_of(series: &[&[Part]]) -> Vec<String> {
    let globs = guess_eras(&series.concat());
    if series.iter().all(|files| follows(&globs, &files[0])) {
        return globs;
    }
    let each: Vec<String> =
        series.iter().filter_map(|files| guess_pattern(&files.iter().collect::<Vec<_>>())).collect();
    let is_mark = |c: char| "/_-. =".contains(c);
    let with_instance = |glob: &String| {
        let shared = |other: &String| {
            glob.chars().zip(other.chars()).take_while(|(a, b)| a == b).map(|c| c.0.len_utf8()).sum::<usize>()
        };
        let start = glob[..each.iter().map(shared).min()?].rfind(is_mark).map_or(0, |mark| mark + 1);
        let ends = glob[start..].match_indices(is_mark).map(|(end, _)| &glob[start..start + end]);
        let marked = ends.filter(|name| !name.is_empty() && !name.contains(['/', '{', '*']));
        let mut marked = marked.map(|name| {
            format!("{}{{instance}}{}", &glob[..start], with_word_replaced(&glob[start + name.len()..], name))
        });
        marked.find(|glob| series.iter().all(|files| follows(std::slice::from_ref(glob), &files[0])))
    };
    each.first().and_then(with_instance).map_or(globs, |glob| vec![glob])
}

/// Whether one of some globs gives a file its date.
pub fn follows(globs: &[String], part: &Part) -> bool {
    let patterns = globs.iter().filter_map(|glob| PathPattern::new(&format!("?/{glob}")).ok());
    patterns.filter_map(|pattern| pattern.matched(&format!("_/{}", part.name))).any(|matched| matched.stamp.is_some())
}

/// The patterns at a folder, a file or a glob without `{date}`.
fn guess(path: &str) -> Result<Vec<String>> {
    let given = PathPattern::new(path).map_err(Error::Invalid)?;
    let is_glob = path.contains(['{', '*', '?']) && !Path::new(path).exists();
    let is_folder = !is_glob && !Path::new(path).is_file();
    let (mut root, depth) = match is_folder {
        true => (Path::new(path.trim_end_matches('/')), Some(partitions::DEEPEST)),
        false => (Path::new(&given.root), given.depth),
    };
    let mut files = files_below(root, depth)?;
    files.retain(|part| !part.is_scratch() && (is_folder || given.matched(&part.name).is_some()));
    // The folder of one day's partitions stands for its feed, as one file does.
    let day = root.file_name().and_then(|name| name.to_str()).filter(|name| is_folder && find_date(name).is_some());
    if let Some((day, parent)) = day.zip(root.parent()).filter(|_| {
        files.iter().all(|part| is_paperwork(part) || (!part.folder().is_empty() && shapes::of_day(part).is_none()))
    }) {
        files.iter_mut().for_each(|part| part.name = format!("{day}/{}", part.name));
        root = parent;
    }
    let globs = guess_eras(&files);
    match globs.first() {
        None => Err(Error::invalid(format!("there are no files at {path}"))),
        Some(glob) if is_glob && (!glob.contains("{date") || path.contains("{instance}")) => Ok(vec![path.to_owned()]),
        Some(_) => Ok(globs.iter().map(|glob| root.join(glob).display().to_string()).collect()),
    }
}

/// The patterns that the files at a folder or a glob follow, and their loads as a pass would find them `now`.
pub fn discover(path: &str, now: DateTime<Utc>) -> Result<Discovered> {
    loads_at(if path.contains("{date") { vec![path.to_owned()] } else { guess(path)? }, now)
}

/// The loads that follow some patterns, one for each era.
pub fn loads_at(patterns: Vec<String>, now: DateTime<Utc>) -> Result<Discovered> {
    let source = configure_eras(&patterns, &[], &Settings::default()).map_err(Error::Invalid)?;
    let listing = source.list(&Search {
        zone: Tz::UTC,
        now,
        today: now.date_naive().into(),
        recorded_from: None,
        recorded_to: None,
        instances: &[],
        is_wanted: &|_, _| true,
        has_failed: &|_, _| false,
        listings: &SharedListings::default(),
    })?;
    if listing.loads.is_empty() {
        return Err(Error::invalid(format!("no file matches {}", list(&patterns, MOST_GUESSES))));
    }
    let period = source.layout().map_or(Period::Day, |layout| layout.pattern.period());
    Ok(Discovered { patterns, period, listing })
}
