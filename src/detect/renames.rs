//! Following each column of a load back to its original name, through any renames.

use super::{
    Reference,
    likeness::{between_values, distance},
};
use crate::{
    model::{
        Claim, ColumnType,
        wording::{bare, name_words},
    },
    profile::{Column, Profile},
    reference::Renames,
};

/// Ends the original name of a column that takes the name which a renamed one has left.
pub const REUSED_NAME_SUFFIX: &str = " (again)";
/// Names that differ only in case or punctuation score so high that they make a rename by themselves.
const SAME_BARE_NAME: f64 = 2.0;
/// Past this many pairs only columns in the same place are compared, to bound the work.
const MOST_PAIRS: usize = 10_000;
/// Two empty columns are alike, but need their place or their name to make a rename.
const BOTH_EMPTY_CONTENT: f64 = 0.6;
/// An empty column and a filled one need both their place and their name.
const ONE_EMPTY_CONTENT: f64 = 0.3;
/// A renamed column mostly stays where it was.
const PLACE_WEIGHT: f64 = 0.3;
/// A new name mostly resembles the old one, but says less than the content does.
const NAME_WEIGHT: f64 = 0.4;
/// Nearly the same content reaches this score alone, and similar content with a place or a name.
const LEAST_RENAME_SCORE: f64 = 0.8;
/// A JSON field that more than one row in this many lacks can sit out a load without being renamed.
const SPARSE_ONE_IN: u64 = 2;

/// A column that the load should have.
pub struct ExpectedColumn<'a> {
    pub original_name: &'a str,
    pub name: &'a str,
}

/// The columns that the baseline and the accepted changes make.
pub fn expected_columns<'a>(reference: &'a Reference<'a>) -> Vec<ExpectedColumn<'a>> {
    let names = reference.learned.columns.iter().map(|column| column.name.as_str());
    let mut expected: Vec<_> = names.map(|name| ExpectedColumn { original_name: name, name }).collect();
    for accepted in &reference.accepted {
        let original_name = accepted.original_name().unwrap_or("");
        match (accepted.claim(), expected.iter().position(|column| column.original_name == original_name)) {
            (Claim::ColumnDropped { .. }, Some(at)) => {
                expected.remove(at);
            }
            (Claim::ColumnRenamed { to, .. }, Some(at)) => expected[at].name = to,
            (Claim::ColumnRenamed { to, .. }, None) => expected.push(ExpectedColumn { original_name, name: to }),
            (Claim::ColumnAdded, None) => {
                let name = accepted.signal.column.as_deref().unwrap_or(original_name);
                expected.push(ExpectedColumn { original_name, name });
            }
            _ => {}
        }
    }
    expected
}

/// From 0 to 1, how surely two columns hold the same thing; none where one of them is empty.
fn same_content(old: &Column, new: &Column) -> Option<f64> {
    if old.column_type() == ColumnType::Empty || new.column_type() == ColumnType::Empty {
        return None;
    }
    let shared = if old.complete && new.complete { 1.0 - between_values(&old.values, &new.values) } else { 0.0 };
    Some(shared.max(1.0 - distance(old, new)))
}

fn same_name(old: &str, new: &str) -> f64 {
    if bare(old) == bare(new) {
        return SAME_BARE_NAME;
    }
    let (old_words, new_words) = (name_words(old), name_words(new));
    let shared = old_words.iter().filter(|word| new_words.contains(word)).count();
    let by_words = shared as f64 / old_words.len().min(new_words.len()).max(1) as f64;
    by_words.max(strsim::normalized_levenshtein(&bare(old), &bare(new)))
}

/// Pairs of an old and a new position, for columns that have only changed their name.
pub fn renamed_pairs(before: &Profile, now: &Profile, gone: &[usize], fresh: &[usize]) -> Vec<(usize, usize)> {
    let neighbour = |profile: &Profile, at: usize| at.checked_sub(1).map(|left| profile.columns[left].name.clone());
    let mut scored = Vec::new();
    for (&old_at, &new_at) in gone.iter().flat_map(|old| fresh.iter().map(move |new| (old, new))) {
        let (old, new) = (&before.columns[old_at], &now.columns[new_at]);
        let in_place = old_at == new_at || neighbour(before, old_at) == neighbour(now, new_at);
        if gone.len() * fresh.len() > MOST_PAIRS && !in_place {
            continue;
        }
        let if_empty = if old.column_type() == new.column_type() { BOTH_EMPTY_CONTENT } else { ONE_EMPTY_CONTENT };
        let score = same_content(old, new).unwrap_or(if_empty)
            + PLACE_WEIGHT * f64::from(u8::from(in_place))
            + NAME_WEIGHT * same_name(&old.name, &new.name);
        if score >= LEAST_RENAME_SCORE {
            scored.push((score, old_at, new_at));
        }
    }
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut pairs: Vec<(usize, usize)> = Vec::new();
    for (_, old, new) in scored {
        if pairs.iter().all(|pair| pair.0 != old && pair.1 != new) {
            pairs.push((old, new));
        }
    }
    pairs
}

/// Gives each of the load's columns its original name.
pub fn trace_renames(now: &Profile, reference: &Reference<'_>) -> Renames {
    let mut renames = Renames::default();
    let Some(previous) = &reference.previous else { return renames };
    let (before, expected) = (previous.profile.as_ref(), expected_columns(reference));
    let is_free =
        |traced: &[Option<String>], original_name: &str| !traced.iter().flatten().any(|taken| taken == original_name);

    // A name that the previous load had is the same column.
    let mut traced: Vec<Option<String>> =
        now.names().map(|name| before.position(name).map(|_| previous.renames.original_of(name).to_owned())).collect();

    // A name that is expected belongs to a column that has come back.
    for (at, name) in now.names().enumerate() {
        let returned = expected.iter().find(|column| column.name == name || column.original_name == name);
        if traced[at].is_none() && returned.is_some_and(|column| is_free(&traced, column.original_name)) {
            traced[at] = returned.map(|column| column.original_name.to_owned());
        }
    }

    // The other names are matched by content with the columns that are gone.
    let original_before = |at: usize| previous.renames.original_of(&before.columns[at].name);
    let is_gone =
        |&at: &usize| is_free(&traced, original_before(at)) && before.columns[at].absent * SPARSE_ONE_IN <= before.rows;
    let gone: Vec<usize> = (0..before.columns.len()).filter(is_gone).collect();
    let fresh: Vec<usize> = (0..traced.len()).filter(|&at| traced[at].is_none()).collect();
    for (old, new) in renamed_pairs(before, now, &gone, &fresh) {
        traced[new] = Some(original_before(old).to_owned());
    }

    for (name, original_name) in now.names().zip(&traced) {
        let if_new = if is_free(&traced, name) { name.to_owned() } else { format!("{name}{REUSED_NAME_SUFFIX}") };
        renames.set(name, original_name.as_ref().unwrap_or(&if_new));
    }
    renames
}
