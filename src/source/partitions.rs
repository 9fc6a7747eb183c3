//! Folders that split one load, such as `hour=06`. Their files are its parts, whatever they are called.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::LazyLock,
};

use regex::Regex;

use super::{
    Part,
    pattern::{PathPattern, fixed_regex},
};
use crate::{
    model::wording::{among, list, name_words},
    read::is_scratch_file,
};

/// Room for an instance, a year, a month, a day, an hour and two further keys above a file.
pub const DEEPEST: usize = 8;
/// The words that mark a second version of a file.
const VERSION_WORDS: &str = "v ver version rev copy retry resend fix fixed corrected final";
/// A plain file or folder with one of these words may hold the same rows once more.
const COPY_WORDS: &str = "archive archived backup bak old processed attempt draft updated revised amended resent latest am pm morning evening";
/// Files whose names differ only in these hold one table in two formats.
const FORMAT_ENDINGS: &str = "csv tsv json jsonl ndjson parquet xlsx arrow xml";
/// Files that tell of a load, and hold none of its rows.
const PAPERWORK_STEMS: &str = "readme notes manifest schema metadata checksums md5sums sha256sums";
const PAPERWORK_ENDINGS: &str = "ctl ctrl cnt trg ok manifest sha1 sha512 log md pdf";
/// No word is this long and has digits in it, and the first group of a UUID is.
const SHORTEST_RANDOM_NAME: usize = 8;
/// A remark names this many files.
pub const FILES_NAMED: usize = 4;

/// The key and the value of a folder such as `hour=06`.
pub fn key_and_value(folder: &str) -> Option<(&str, &str)> {
    folder.split_once('=').filter(|split| !split.0.is_empty())
}

pub fn is_paperwork(part: &Part) -> bool {
    let (stem, ending) = part.stem_and_ending();
    let is_document = among(ending, "json xml txt yaml yml");
    (is_document && name_words(stem).last().is_some_and(|word| word == "manifest"))
        || among(&stem.trim_start_matches('_').to_lowercase(), PAPERWORK_STEMS)
        || among(&ending.to_lowercase(), PAPERWORK_ENDINGS)
}

fn has_word(name: &str, words: &str) -> bool {
    name_words(name).iter().any(|word| among(word, words))
}

/// Whether a name has a word such as `v2` or `final`, or the `(1)` of a second download.
pub fn is_named_as_version(part: &Part) -> bool {
    has_word(part.file_name(), VERSION_WORDS) || part.name.contains('(')
}

/// What a file's versions have in common: its name without its format and the words that mark a version.
fn unversioned(part: &Part) -> String {
    static MARK: LazyLock<Regex> = LazyLock::new(|| {
        let words = VERSION_WORDS.replace(' ', "|");
        fixed_regex(&format!(
            r"(?i)\([0-9]+\)|(?:^|[ _.-]+)(?:{words})(?:[ _.-]?[0-9]{{1,2}})?(?:[ _.-]+|$)|v[0-9]{{1,2}}$"
        ))
    });
    let (stem, ending) = part.stem_and_ending();
    let ending = if among(ending, FORMAT_ENDINGS) { "" } else { ending };
    format!("{}.{ending}", MARK.replace_all(stem, "_").trim_matches([' ', '_']))
}

/// Whether a machine made the name up, as it does a UUID. Any word in it is there by chance.
pub fn is_random(part: &Part) -> bool {
    part.stem_and_ending().0.split(|c: char| !c.is_ascii_alphanumeric()).any(|run| {
        let is_digit: Vec<bool> = run.bytes().map(|byte| byte.is_ascii_digit()).collect();
        run.len() >= SHORTEST_RANDOM_NAME && is_digit.windows(2).filter(|pair| pair[0] != pair[1]).count() > 2
    })
}

/// Whether the files of one plain folder may be versions of one another, as `orders` and `orders_new` may.
fn may_be_versions(files: &[&Part]) -> bool {
    let stems = Vec::from_iter(files.iter().map(|part| part.stem_and_ending().0).collect::<BTreeSet<_>>());
    let extends = |pair: &[&str]| pair[1].strip_prefix(pair[0]).is_some_and(|rest| !rest.starts_with(char::is_numeric));
    files.iter().any(|part| !is_random(part) && (is_named_as_version(part) || has_word(part.file_name(), COPY_WORDS)))
        || stems.windows(2).any(extends)
        || files.iter().any(|part| part.stem_and_ending().1 != files[0].stem_and_ending().1)
}

/// Tells the files that hold rows from the others. Where all are named as paperwork is, such as logs, that is the data.
fn holding_rows(files: &[Part]) -> impl Fn(&Part) -> bool + use<> {
    // A bucket's listing has the files of `_temporary` and its like too.
    let is_visible = |part: &Part| !part.folder().split('/').any(|name| !name.is_empty() && is_scratch_file(name));
    let has_other_data = files.iter().any(|part| is_visible(part) && !is_paperwork(part));
    move |part| is_visible(part) && !(has_other_data && is_paperwork(part))
}

/// Whether the files of one date lie in partitions, or in a folder of that date's own.
pub fn are_partitioned(files: &[Part], pattern: &PathPattern) -> bool {
    let holds_rows = holding_rows(files);
    let files: Vec<&Part> = files.iter().filter(|part| holds_rows(part)).collect();
    let Some(first) = files.first() else { return false };
    let folders: BTreeSet<&str> = files.iter().flat_map(|part| part.folder().split('/')).collect();
    let shared: BTreeSet<&str> = (first.folder().split('/'))
        .filter(|shared| files.iter().all(|part| part.folder().split('/').any(|folder| folder == *shared)))
        .collect();
    let is_copy = |folder: &&str| {
        let name = key_and_value(folder).map_or(*folder, |split| split.0);
        has_word(name, VERSION_WORDS) || has_word(name, COPY_WORDS)
    };
    let is_keyed = |folder: &&str| key_and_value(folder).is_some();
    let has_dated_folder = pattern.matched(&first.name).is_some_and(|matched| matched.has_dated_folder);
    if folders == shared {
        let is_partition = first.folder().rsplit('/').next().as_ref().is_some_and(is_keyed);
        let is_only_a_mark = |part: &&Part| unversioned(part).starts_with('.');
        return has_dated_folder
            && if is_partition { !files.iter().any(is_only_a_mark) } else { !may_be_versions(&files) };
    }
    let differing = || folders.difference(&shared);
    !differing().any(is_copy) && (has_dated_folder || differing().all(is_keyed))
}

/// The parts among the files of partitions, and a remark on each file that has several versions in its folder.
pub fn parts_among(mut files: Vec<Part>) -> (Vec<Part>, Vec<String>) {
    let holds_rows = holding_rows(&files);
    files.retain(holds_rows);
    let mut by_name: BTreeMap<(&str, String), Vec<&Part>> = BTreeMap::new();
    files.iter().for_each(|part| by_name.entry((part.folder(), unversioned(part))).or_default().push(part));
    let (mut outdated, mut remarks) = (BTreeSet::new(), Vec::new());
    for mut versions in by_name.into_values().filter(|versions| versions.len() > 1) {
        versions.sort_by_key(|part| part.modified);
        let names = list(versions.iter().map(|part| &part.name), FILES_NAMED);
        let newest = versions.pop().map_or("", |part| &part.name);
        remarks.push(format!("{names} are versions of one part; the newest, {newest}, is taken"));
        outdated.extend(versions.iter().map(|part| part.name.clone()));
    }
    files.retain(|part| !outdated.contains(&part.name));
    (files, remarks)
}
