//! Catches a load that has exactly the rows of an earlier one.
//! Misfires on a small reference table that seldom stays the same, on the day that it does.

use serde::{Deserialize, Serialize};

use crate::{
    detect::{Case, Delivery, Describe, Detector, LoadPair, Proposal, Signal, columns_not_judged},
    model::{Claim, Kind, Sentence, Stamp, wording::counted},
    profile::Profile,
    sketch::stats::latest,
};

/// Two months of daily loads show whether repeating is this feed's habit.
const HABIT_LOADS: usize = 60;
/// It takes two loads to show that the feed's content changes at all.
const FEWEST_LOADS: usize = 2;
/// A feed in which one load in this many repeats another does so by design.
const HABIT_ONE_IN: usize = 10;

pub struct Resent;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    rows: u64,
    original: Stamp,
}

impl Detector<LoadPair<'_>> for Resent {
    fn propose(&self, load: &LoadPair<'_>) -> Proposal {
        let found = detect(load.now, &load.reference.deliveries).filter(|_| !load.reference.rules.is_off(Kind::Resent));
        let skipped = found.iter().map(|_| columns_not_judged("the load is an old one")).collect();
        Proposal { skipped, ..Proposal::sweeping(found) }
    }

    /// An old file also has the shape that it had then.
    fn explains(&self, _: &Signal, _: &Signal, _: &Case<'_, LoadPair<'_>>) -> bool {
        true
    }
}

fn detect(profile: &Profile, earlier: &[Delivery<'_>]) -> Option<Signal> {
    let fingerprint = profile.fingerprint();
    let original = earlier.iter().find(|delivery| delivery.fingerprint == fingerprint && profile.rows > 0)?;
    let normal: Vec<&Delivery<'_>> = earlier.iter().filter(|delivery| delivery.is_normal).collect();
    let normal = latest(&normal, HABIT_LOADS);
    let is_repeat = |&at: &usize| normal[..at].iter().any(|before| before.fingerprint == normal[at].fingerprint);
    let repeats = (1..normal.len()).filter(is_repeat).count();
    (normal.len() >= FEWEST_LOADS && repeats * HABIT_ONE_IN < normal.len())
        .then(|| Signal::of_load(Claim::Resent, Evidence { rows: profile.rows, original: original.stamp }))
}

impl Describe for Evidence {
    fn word(&self, _: &Signal) -> Sentence {
        Sentence::new(format!("its {} are those of the load of {}", counted(self.rows, "row"), self.original))
    }
}

#[cfg(test)]
mod tests;
