//! Catches far more repeated rows, or repeated keys, than earlier loads had.
//! Misfires on a key that was unique in the baseline only by luck.

use serde::{Deserialize, Serialize};

use crate::{
    detect::{AllColumns, Case, Describe, Detector, LoadPair, Proposal, Signal, odds::Excess},
    model::{Claim, Direction, Kind, Sentence, Share},
    profile::Profile,
};

/// Repeats come in bursts, so they must stand further out than other rates.
const LEAST_SCORE: f64 = 6.0;
/// Where nothing has ever repeated, this share of rows is more than a few retries.
const LEAST_FIRST_SHARE: f64 = 0.02;
/// Where rows repeat anyway, their share must pass the worst earlier load's by this much.
const LEAST_RISE: f64 = 0.15;
/// A key's value that fills more than one row in this many is a stand-in.
const STAND_IN_ONE_IN: u64 = 20;
/// Smaller loads count as this large, so that a key on three rows is never taken for a stand-in.
const SMALLEST_LOAD: u64 = 60;

pub struct Duplicates;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    share: Share,
    usual: Share,
    /// The key that repeats. It is empty where whole rows do.
    key: Vec<String>,
}

impl Detector<AllColumns<'_>> for Duplicates {
    fn propose(&self, all: &AllColumns<'_>) -> Proposal {
        Proposal::of(detect(all.load).filter(|_| !all.load.reference.rules.is_off(Kind::Duplicates)))
    }

    fn explains(&self, _: &Signal, other: &Signal, _: &Case<'_, AllColumns<'_>>) -> bool {
        other.goes(Kind::Volume, Direction::Up)
    }
}

fn detect(load: &LoadPair<'_>) -> Option<Signal> {
    let now = load.now;
    if let Some(excess) = excess_of(load, |profile| profile.facts.repeated_rows, |_| true) {
        return Some(signal(now, excess, Vec::new()));
    }
    let excess = excess_of(load, |profile| profile.facts.repeated_keys, |profile| profile.key.len() == now.key.len())?;
    has_sound_key(load).then(|| signal(now, excess, now.key.clone()))
}

/// The load's repeats against those of the comparable earlier loads, if they are far more.
fn excess_of(
    load: &LoadPair<'_>,
    repeats: fn(&Profile) -> u64,
    is_comparable: impl Fn(&Profile) -> bool,
) -> Option<Excess> {
    let comparable = load.reference.past.iter().filter(|past| is_comparable(&past.profile));
    let history: Vec<(u64, u64)> = comparable.map(|past| (repeats(&past.profile), past.profile.facts.rows)).collect();
    let excess = Excess::of(&history, (repeats(load.now), load.now.facts.rows))?;
    let least = if excess.highest == 0.0 { LEAST_FIRST_SHARE } else { LEAST_RISE };
    (excess.is_beyond(LEAST_SCORE) && excess.share - excess.highest >= least).then_some(excess)
}

/// Whether the load was profiled by the learned key, and that key still holds real values.
/// A key that has gone blank or become a stand-in repeats too, and has its own finding.
fn has_sound_key(load: &LoadPair<'_>) -> bool {
    let now = load.now;
    let has_no_stand_in = |name: &String| {
        now.column(name)
            .is_some_and(|key| key.values.iter().all(|(_, rows)| rows * STAND_IN_ONE_IN <= now.rows.max(SMALLEST_LOAD)))
    };
    let is_learned_key = !now.key.is_empty()
        && now.key.iter().map(|name| load.renames.original_of(name)).eq(&load.reference.learned.key);
    is_learned_key && (now.key.len() > 1 || now.key.iter().all(has_no_stand_in))
}

fn signal(now: &Profile, excess: Excess, key: Vec<String>) -> Signal {
    let evidence = Evidence { share: Share::new(excess.share), usual: Share::new(excess.usual), key };
    Signal::of_load(Claim::Duplicates, evidence)
        .on_rows((excess.share * now.rows as f64) as u64)
        .by_chance(excess.chance)
}

impl Describe for Evidence {
    fn word(&self, _: &Signal) -> Sentence {
        let Self { share, usual, key } = self;
        let part = if key.is_empty() { String::new() } else { format!("'s {}", key.join(" and ")) };
        Sentence::new(format!("{share} of sampled rows repeat another row{part}")).and(format!("usually {usual} do"))
    }
}

#[cfg(test)]
mod tests;
