//! Catches a load in which every row stands twice, as when an export is appended to itself.
//! Misfires on a feed that starts to write each event as two equal rows on purpose.

use serde::{Deserialize, Serialize};

use crate::{
    detect::{Describe, Detector, LoadPair, Proposal, Signal, columns_not_judged},
    model::{Claim, Kind, Sentence, wording::count},
    profile::Profile,
    sketch::stats::{median, ratio},
};

/// A single pair of equal rows is no pattern.
const FEWEST_ROWS: u64 = 4;
/// However often rows repeat, a row stands an even number of times in at most half of the cases.
const HIGHEST_CHANCE_OF_EVEN: f64 = 0.5;
/// A daily feed meets an accident of this chance once in decades.
const ACCIDENT_CHANCE: f64 = 1e-4;

pub struct Doubled;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    rows: u64,
}

impl Detector<LoadPair<'_>> for Doubled {
    fn propose(&self, load: &LoadPair<'_>) -> Proposal {
        let found = detect(load).filter(|_| !load.reference.rules.is_off(Kind::Duplicates));
        let skipped = found.iter().map(|_| columns_not_judged("every row is doubled")).collect();
        Proposal { skipped, ..Proposal::sweeping(found) }
    }
}

fn detect(load: &LoadPair<'_>) -> Option<Signal> {
    let (now, past) = (load.now, &load.reference.past);
    // The hashes of rows that stand an even number of times cancel out.
    let is_doubled = |profile: &Profile| profile.rows >= FEWEST_ROWS && profile.digest.parity == 0;
    let repeat_share = |profile: &Profile| ratio(profile.facts.repeated_rows, profile.facts.rows);
    // Where most rows repeat anyway, they may all do so evenly by chance.
    let usual_repeats = median(&past.iter().map(|past| repeat_share(&past.profile)).collect::<Vec<_>>());
    let distinct_rows = (now.facts.rows - now.facts.repeated_rows) as f64;
    let could_be_chance = usual_repeats.min(HIGHEST_CHANCE_OF_EVEN).powf(distinct_rows) > ACCIDENT_CHANCE;
    (is_doubled(now) && !could_be_chance && !past.iter().any(|past| is_doubled(&past.profile)))
        .then(|| Signal::of_load(Claim::Duplicates, Evidence { rows: now.rows }))
}

impl Describe for Evidence {
    fn is_exact(&self) -> bool {
        true
    }

    fn word(&self, _: &Signal) -> Sentence {
        Sentence::new("every row stands twice").because(format!(
            "{} rows hold {} at most",
            count(self.rows),
            count(self.rows / 2)
        ))
    }
}

#[cfg(test)]
mod tests;
