//! Catches columns that come in another order, which breaks a loader that reads by position.
//! Misfires on a feed whose order is arbitrary and whose readers all go by name.

use serde::{Deserialize, Serialize};

use crate::{
    detect::{Describe, Detector, LoadPair, Proposal, Signal, TrackedFinding},
    model::{Claim, Sentence, wording::list},
    reference::Renames,
};

/// The message names this many of the columns that moved, to stay on one line.
const NAMES_SHOWN: usize = 4;

pub struct ColumnsReordered;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    /// The columns that are in another place, by their names in the load.
    moved: Vec<String>,
}

impl Detector<LoadPair<'_>> for ColumnsReordered {
    fn propose(&self, load: &LoadPair<'_>) -> Proposal {
        Proposal::of(detect(load))
    }
}

/// The order of original names that a finding reported.
fn new_order(finding: &TrackedFinding) -> Option<Vec<&str>> {
    let Claim::ColumnsReordered { to, .. } = finding.claim() else { return None };
    Some(to.iter().map(String::as_str).collect())
}

fn detect(&LoadPair { now, reference, renames, .. }: &LoadPair<'_>) -> Option<Signal> {
    if now.source.is_unordered() {
        return None;
    }
    let baseline = || reference.learned.columns.iter().map(|column| column.name.as_str()).collect();
    let expected = reference.accepted.iter().rev().find_map(|accepted| new_order(accepted)).unwrap_or_else(baseline);
    let order: Vec<&str> = now.names().map(|name| renames.original_of(name)).collect();
    let (old, new) = disorder(&expected, &order)?;
    // A column that is added or dropped meanwhile does not make it another reordering.
    let open = reference.open.iter().find_map(|open| Some((open, new_order(open)?)));
    let open = open.filter(|(_, reported)| disorder(reported, &order).is_none());
    Some(open.map_or_else(|| signal(&old, &new, renames), |(open, _)| open.signal.clone()))
}

/// The columns that both orders have, as each has them; none where they agree.
fn disorder<'a>(old: &[&'a str], new: &[&'a str]) -> Option<(Vec<&'a str>, Vec<&'a str>)> {
    let common = |ours: &[&'a str], theirs: &[&str]| {
        ours.iter().copied().filter(|original_name| theirs.contains(original_name)).collect::<Vec<_>>()
    };
    (old != new).then(|| (common(old, new), common(new, old))).filter(|(old, new)| old != new)
}

fn signal(old: &[&str], new: &[&str], renames: &Renames) -> Signal {
    let moved = old.iter().zip(new).filter(|(a, b)| a != b).map(|(_, original_name)| renames.current_of(original_name));
    let [from, to] = [old, new].map(|order| order.iter().map(|&name| name.to_owned()).collect());
    Signal::of_load(Claim::ColumnsReordered { from, to }, Evidence { moved: moved.map(str::to_owned).collect() })
}

impl Describe for Evidence {
    fn word(&self, _: &Signal) -> Sentence {
        Sentence::new("the columns are in another order").because(format!("{} moved", list(&self.moved, NAMES_SHOWN)))
    }
}

#[cfg(test)]
mod tests;
