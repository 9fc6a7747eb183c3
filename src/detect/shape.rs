//! Columns added, dropped, renamed or reordered, and a change of dialect.

use super::{
    likeness::{between_values, distance},
    odds::chance_of_none,
};
use crate::{
    model::{
        ColumnType, Finding, Kind,
        wording::{bare, list, name_words, percent, value},
    },
    profile::{Column, Profile, Source},
    reference::{Reference, Renames, TrackedFinding},
};

/// The shape that the baseline and the accepted changes make: each root with its name.
fn expected_shape<'a>(reference: &'a Reference<'a>) -> Vec<(&'a str, &'a str)> {
    let mut shape: Vec<(&str, &str)> =
        reference.learned.columns.iter().map(|c| (c.name.as_str(), c.name.as_str())).collect();
    for mark in &reference.accepted {
        let original_name = mark.original_names.first().map_or("", String::as_str);
        let name = mark.finding.to.as_deref().or(mark.finding.column.as_deref()).unwrap_or(original_name);
        match (mark.finding.kind, shape.iter().position(|column| column.0 == original_name)) {
            (Kind::ColumnDropped, Some(at)) => drop(shape.remove(at)),
            (Kind::ColumnRenamed, Some(at)) => shape[at].1 = name,
            (Kind::ColumnAdded | Kind::ColumnRenamed, None) => shape.push((original_name, name)),
            _ => {}
        }
    }
    shape
}

/// From 0 to 1, how surely two columns hold the same thing; none where one of them is empty.
fn same_content(old: &Column, new: &Column) -> Option<f64> {
    let (old_type, new_type) = (old.column_type(), new.column_type());
    if old_type == ColumnType::Empty || new_type == ColumnType::Empty {
        return None;
    }
    let shared = if old.complete && new.complete { 1.0 - between_values(&old.values, &new.values) } else { 0.0 };
    Some(shared.max(1.0 - distance(old, new)))
}

fn same_name(old: &str, new: &str) -> f64 {
    let (old_words, new_words) = (name_words(old), name_words(new));
    let shared = old_words.iter().filter(|word| new_words.contains(word)).count();
    let by_words = shared as f64 / old_words.len().min(new_words.len()).max(1) as f64;
    if bare(old) == bare(new) { 2.0 } else { by_words.max(strsim::normalized_levenshtein(&bare(old), &bare(new))) }
}

/// Pairs of an old and a new position, for columns that have only changed their name.
pub fn renamed_pairs(before: &Profile, load: &Profile, gone: &[usize], fresh: &[usize]) -> Vec<(usize, usize)> {
    let neighbour = |profile: &Profile, at: usize| at.checked_sub(1).map(|left| profile.columns[left].name.clone());
    let mut scored = Vec::new();
    for (&old_at, &new_at) in gone.iter().flat_map(|old| fresh.iter().map(move |new| (old, new))) {
        let (old, new) = (&before.columns[old_at], &load.columns[new_at]);
        let in_place = old_at == new_at || neighbour(before, old_at) == neighbour(load, new_at);
        if gone.len() * fresh.len() > 10_000 && !in_place {
            continue;
        }
        let both_empty = old.column_type() == new.column_type();
        let content = same_content(old, new).unwrap_or(if both_empty { 0.6 } else { 0.3 });
        let score = content + 0.3 * f64::from(u8::from(in_place)) + 0.4 * same_name(&old.name, &new.name);
        if score >= 0.8 {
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

/// Follows each of the load's columns back to its root.
pub fn trace_renames(load: &Profile, reference: &Reference<'_>) -> Renames {
    let mut renames = Renames::default();
    let Some(previous) = &reference.previous else { return renames };
    let (before, expected) = (previous.profile.as_ref(), expected_shape(reference));
    let mut traced: Vec<Option<String>> =
        load.names().map(|name| before.position(name).map(|_| previous.renames.original_of(name).to_owned())).collect();
    let is_free =
        |traced: &[Option<String>], original_name: &str| !traced.iter().flatten().any(|taken| taken == original_name);
    for (at, name) in load.names().enumerate() {
        let returned = expected.iter().find(|column| column.1 == name || column.0 == name).map(|column| column.0);
        if traced[at].is_none() && returned.is_some_and(|original_name| is_free(&traced, original_name)) {
            traced[at] = returned.map(str::to_owned);
        }
    }
    let original_before = |at: usize| previous.renames.original_of(&before.columns[at].name);
    // A sparse JSON field that sits out a load has not been renamed.
    let is_gone = |&at: &usize| is_free(&traced, original_before(at)) && before.columns[at].absent * 2 <= before.rows;
    let gone: Vec<usize> = (0..before.columns.len()).filter(is_gone).collect();
    let fresh: Vec<usize> = (0..traced.len()).filter(|&at| traced[at].is_none()).collect();
    for (old, new) in renamed_pairs(before, load, &gone, &fresh) {
        traced[new] = Some(original_before(old).to_owned());
    }
    for (name, original_name) in load.names().zip(&traced) {
        // A new column may take the name that a renamed one has left.
        let own = if is_free(&traced, name) { name.to_owned() } else { format!("{name} (again)") };
        renames.set(name, original_name.as_ref().unwrap_or(&own));
    }
    renames
}

/// Each finding comes with its column's root.
pub fn detect(load: &Profile, reference: &Reference<'_>, renames: &Renames) -> Vec<(Finding, Option<String>)> {
    let expected = expected_shape(reference);
    let name_before = |original_name: &str| Some(reference.previous.as_ref()?.column(original_name)?.name.as_str());
    let is_unordered = load.source.is_unordered();
    let mut found = Vec::new();
    for &(original_name, name) in
        expected.iter().filter(|(original_name, _)| renames.position(load, original_name).is_none())
    {
        let presence =
            reference.past.iter().filter(|past| past.approved || past.column(original_name).is_some()).map(|past| {
                (past.column(original_name).map_or(0, |column| column.rows() - column.absent), past.profile.rows)
            });
        if !is_unordered || chance_of_none(&presence.collect::<Vec<_>>(), load.rows) < 1e-3 {
            let message = "the column is gone".to_owned();
            found.push((
                Finding::of_column(Kind::ColumnDropped, name_before(original_name).unwrap_or(name), message),
                Some(original_name.to_owned()),
            ));
        }
    }
    for (position, column) in (1..).zip(&load.columns) {
        let (name, original_name) = (column.name.as_str(), renames.original_of(&column.name));
        let known_as = expected.iter().find(|known| known.0 == original_name).map(|known| known.1);
        let was_seen = || reference.past.iter().any(|past| past.approved && past.column(original_name).is_some());
        let is_null_parent =
            || expected.iter().any(|known| known.1.starts_with(&format!("{name}."))) && column.missing_share() == 1.0;
        if known_as.is_none() && !(is_unordered && (was_seen() || is_null_parent())) {
            let (column_type, filled) = (load.type_of(column), percent(1.0 - column.missing_share()));
            let message = format!("a new column at position {position}: {column_type}, filled in {filled} of rows");
            found.push((Finding::of_column(Kind::ColumnAdded, name, message), Some(original_name.to_owned())));
        }
        let first_name = known_as.unwrap_or_else(|| original_name.trim_end_matches(" (again)"));
        if name != first_name {
            let old = name_before(original_name).filter(|&old| old != name).unwrap_or(first_name);
            let message = format!("{} became {}: the same kind of content under a new name", value(old), value(name));
            found.push((
                Finding::of_column(Kind::ColumnRenamed, old, message).was(old).became(name),
                Some(original_name.to_owned()),
            ));
        }
    }
    found.extend(reordered(load, reference, renames).filter(|_| !is_unordered).map(|finding| (finding, None)));
    found.extend(dialect(&load.source, reference).into_iter().map(|finding| (finding, None)));
    found
}

/// The columns that both orders have, as each has them; none where they agree.
fn disorder<'a>(old: &[&'a str], new: &[&'a str]) -> Option<(Vec<&'a str>, Vec<&'a str>)> {
    let common = |ours: &[&'a str], theirs: &[&str]| {
        ours.iter().copied().filter(|original_name| theirs.contains(original_name)).collect::<Vec<_>>()
    };
    (old != new).then(|| (common(old, new), common(new, old))).filter(|(old, new)| old != new)
}

fn reordered(load: &Profile, reference: &Reference<'_>, renames: &Renames) -> Option<Finding> {
    let is_reorder = |mark: &&&TrackedFinding| mark.finding.kind == Kind::ColumnsReordered;
    let accepted = reference.accepted.iter().rfind(is_reorder).and_then(|mark| mark.finding.to.as_deref());
    let baseline = || reference.learned.columns.iter().map(|column| column.name.as_str()).collect();
    let expected: Vec<&str> = accepted.map_or_else(baseline, |order| order.split('|').collect());
    let order: Vec<&str> = load.names().map(|name| renames.original_of(name)).collect();
    let (old, new) = disorder(&expected, &order)?;
    // A column that is added or dropped meanwhile does not make it another reordering.
    let open = reference.open.iter().find(is_reorder).map(|mark| &mark.finding);
    if let Some(open) =
        open.filter(|open| disorder(&open.to.iter().flat_map(|to| to.split('|')).collect::<Vec<_>>(), &order).is_none())
    {
        return Some(open.clone());
    }
    let moved =
        old.iter().zip(&new).filter(|(a, b)| a != b).map(|(_, original_name)| renames.current_of(original_name));
    let message = format!("the columns are in another order: {} moved", list(moved, 4));
    Some(Finding::of_load(Kind::ColumnsReordered, message).was(old.join("|")).became(new.join("|")))
}

fn dialect(source: &Source, reference: &Reference<'_>) -> Vec<Finding> {
    type Aspect = fn(&Source) -> Option<&str>;
    let aspects: [(&str, Aspect); 2] = [
        ("separator", |source| source.delimiter.as_deref()),
        ("encoding", |source| source.encoding.as_deref().filter(|_| !source.ascii)),
    ];
    let changed = |(aspect, of): (&str, Aspect)| {
        let lead = format!("the {aspect} ");
        let accepted = reference
            .accepted
            .iter()
            .rfind(|m| m.finding.kind == Kind::DialectChanged && m.finding.message.starts_with(&lead));
        let approved = reference.past.iter().rev().filter(|past| past.approved).map(|past| &past.profile.source);
        // Plain ASCII was taken for UTF-8, and a loader will have been set up on that belief.
        let usual = approved
            .clone()
            .find_map(of)
            .or_else(|| approved.clone().next()?.encoding.as_deref().filter(|_| aspect == "encoding"));
        let (old, new) = (accepted.and_then(|mark| mark.finding.to.as_deref()).or(usual)?, of(source)?);
        let message = format!("{lead}went from {old:?} to {new:?}");
        (old != new).then(|| Finding::of_load(Kind::DialectChanged, message).was(old).became(new))
    };
    aspects.into_iter().filter_map(changed).collect()
}
