//! Catches columns that come in another order, which breaks a loader that reads by position.
//! Misfires on a feed whose order is arbitrary and whose readers all go by name.

use crate::{
    model::{Finding, Kind, wording::list},
    profile::Profile,
    reference::{Reference, Renames, TrackedFinding},
};

/// The message names this many of the columns that moved, to stay on one line.
const NAMES_SHOWN: usize = 4;

pub fn detect(now: &Profile, reference: &Reference<'_>, renames: &Renames) -> Option<Finding> {
    if now.source.is_unordered() {
        return None;
    }
    let is_reorder = |tracked: &&&TrackedFinding| tracked.finding.kind == Kind::ColumnsReordered;
    let accepted = reference.accepted.iter().rfind(is_reorder).and_then(|accepted| accepted.finding.to.as_deref());
    let baseline = || reference.learned.columns.iter().map(|column| column.name.as_str()).collect();
    let expected: Vec<&str> = accepted.map_or_else(baseline, |order| order.split('|').collect());
    let order: Vec<&str> = now.names().map(|name| renames.original_of(name)).collect();
    let (old, new) = disorder(&expected, &order)?;
    // A column that is added or dropped meanwhile does not make it another reordering.
    let has_this_order =
        |open: &&Finding| disorder(&open.to.iter().flat_map(|to| to.split('|')).collect::<Vec<_>>(), &order).is_none();
    let open = reference.open.iter().find(is_reorder).map(|open| &open.finding).filter(has_this_order);
    Some(open.cloned().unwrap_or_else(|| finding(&old, &new, renames)))
}

/// The columns that both orders have, as each has them; none where they agree.
fn disorder<'a>(old: &[&'a str], new: &[&'a str]) -> Option<(Vec<&'a str>, Vec<&'a str>)> {
    let common = |ours: &[&'a str], theirs: &[&str]| {
        ours.iter().copied().filter(|original_name| theirs.contains(original_name)).collect::<Vec<_>>()
    };
    (old != new).then(|| (common(old, new), common(new, old))).filter(|(old, new)| old != new)
}

fn finding(old: &[&str], new: &[&str], renames: &Renames) -> Finding {
    let moved = old.iter().zip(new).filter(|(a, b)| a != b).map(|(_, original_name)| renames.current_of(original_name));
    let message = format!("the columns are in another order: {} moved", list(moved, NAMES_SHOWN));
    Finding::of_load(Kind::ColumnsReordered, message).was(old.join("|")).became(new.join("|"))
}
