//! One walk through the other feed's loads, oldest first, which answers for many loads at once.
//! It holds the keys that are asked about and one load of the other feed, however long that feed is.

use std::collections::BTreeMap;

use super::{Counts, Orphans};
use crate::{
    model::Stamp,
    sketch::{
        KeySet, Marks,
        stats::{latest, quantile, share},
    },
};

/// So many keys show what share of them went from one load to the next, to within two points.
const KEYS_COMPARED: usize = 2048;
/// A week of steps shows how many keys a feed usually loses.
const STEPS_OF_A_HABIT: usize = 8;
/// The usual loss is this quantile of them, which one file that was cut short does not move.
const USUAL_RANK: f64 = 0.75;
/// A feed has taken new keys if at least this share of its keys went in one step.
const LEAST_REKEYED: f64 = 0.25;
/// That must also be this many times what it usually loses in the time.
const REKEYED_TIMES_USUAL: f64 = 4.0;
/// And new keys must stand in for this share of them, or else the file was only cut short or purged of old rows.
const LEAST_REPLACED: f64 = 0.8;
/// Fewer keys than this may go together by chance.
const FEWEST_REKEYED: usize = 5;
/// A feed that loses less than this share of its keys at each step makes up for a missing load with the next.
const MOST_LOST_BY_A_REPEATER: f64 = 0.5;
/// A change of pattern explains the orphans of this many days, as later rows come to name the new keys.
const DAYS_OF_A_NEW_PATTERN: i64 = 31;

/// One load whose keys are to be looked up.
pub struct Question<'a> {
    pub keys: &'a KeySet,
    /// Those of the load before it.
    pub before: Option<&'a KeySet>,
    pub stamp: Stamp,
    pub days_behind: i64,
    pub gap_after: Option<Stamp>,
}

#[derive(Clone, Copy, PartialEq)]
enum Sighting {
    Never,
    Held,
    /// The other feed had it, until it took new keys.
    Replaced,
}

/// One instance of the other feed, as far as the walk has come.
struct Walked {
    stamp: Stamp,
    keys: KeySet,
    /// For each ordinary step, the share of the keys that it lost, and its length in seconds.
    losses: Vec<(f64, i64)>,
}

pub struct Search {
    /// Ascending, and each once.
    wanted: Vec<u32>,
    sightings: Vec<Sighting>,
    /// Up to this hash, every key of every load was kept whole.
    limit: u32,
    marks: Marks,
    instances: BTreeMap<String, Walked>,
    rekeyed: Option<Stamp>,
    /// When the pattern of the keys last changed, and what it was before.
    former_pattern: Option<(Stamp, u64)>,
}

impl Walked {
    /// Takes the step to the next load, and says whether that has replaced the keys.
    fn is_rekeyed_by(&mut self, stamp: Stamp, next: &KeySet) -> bool {
        let limit = self.keys.keys.get(KEYS_COMPARED).map_or(u32::MAX, |&key| key).min(next.limit());
        let [old, new] = [&self.keys, next].map(|set| &set.keys[..set.keys.partition_point(|&key| key <= limit)]);
        let lost = old.iter().filter(|key| new.binary_search(key).is_err()).count();
        let gained = new.len() - (old.len() - lost);
        let (loss, seconds) = (share(lost, old.len()), stamp.seconds() - self.stamp.seconds());
        let in_this_time = |&(loss, then): &(f64, i64)| loss * (seconds as f64 / then.max(1) as f64).max(1.0);
        let usual =
            quantile(&Vec::from_iter(latest(&self.losses, STEPS_OF_A_HABIT).iter().map(in_this_time)), USUAL_RANK);
        let is_rekeyed = !self.losses.is_empty()
            && lost >= FEWEST_REKEYED
            && loss >= LEAST_REKEYED.max(REKEYED_TIMES_USUAL * usual)
            && gained as f64 >= LEAST_REPLACED * lost as f64;
        if !is_rekeyed {
            self.losses.push((loss, seconds));
        }
        is_rekeyed
    }

    fn repeats_its_keys(&self) -> bool {
        self.losses.last().is_some_and(|step| step.0 < MOST_LOST_BY_A_REPEATER)
    }
}

/// Orphans while they are added up, with each key weighed by the chance that it would be seen to be one.
#[derive(Default)]
struct Sums {
    orphans: (u64, u64),
    weights: (f64, f64),
}

impl Sums {
    fn add(&mut self, is_orphan: bool, rows: u32, weight: f64) {
        let orphan = u64::from(is_orphan);
        self.orphans = (self.orphans.0 + orphan, self.orphans.1 + orphan * u64::from(rows));
        self.weights = (self.weights.0 + weight, self.weights.1 + weight * f64::from(rows));
    }

    fn finish(self) -> Orphans {
        let among = |orphans: u64, weight: f64| (orphans, orphans.max(weight.round() as u64));
        Orphans { keys: among(self.orphans.0, self.weights.0), rows: among(self.orphans.1, self.weights.1) }
    }
}

impl Search {
    pub fn for_keys<'a>(loads: impl Iterator<Item = &'a KeySet>) -> Self {
        let mut wanted: Vec<u32> = loads.flat_map(KeySet::counted).map(|key| key.0).collect();
        wanted.sort_unstable();
        wanted.dedup();
        Self {
            sightings: vec![Sighting::Never; wanted.len()],
            wanted,
            limit: u32::MAX,
            marks: Marks::default(),
            instances: BTreeMap::new(),
            rekeyed: None,
            former_pattern: None,
        }
    }

    /// Notes something of each wanted key that a load has kept whole. It goes through the shorter of the two.
    fn sight(&mut self, load: &KeySet, sighting: Sighting) {
        if load.keys.len() < self.wanted.len() {
            let positions = load.keys.iter().filter_map(|key| self.wanted.binary_search(key).ok());
            positions.for_each(|at| self.sightings[at] = sighting);
        } else {
            let held =
                self.wanted.iter().zip(&mut self.sightings).filter(|(key, _)| load.keys.binary_search(key).is_ok());
            held.for_each(|(_, known)| *known = sighting);
        }
    }

    /// Takes in the other feed's next load.
    pub fn walk(&mut self, instance: &str, stamp: Stamp, keys: KeySet) {
        if keys.keys.is_empty() {
            return;
        }
        let mut losses = Vec::new();
        if let Some(mut before) = self.instances.remove(instance) {
            // A join no longer finds the old keys of a feed that has rewritten them, though its earlier loads have them.
            if before.is_rekeyed_by(stamp, &keys) {
                self.sight(&before.keys, Sighting::Replaced);
                self.marks.remove(&before.keys.marks);
                self.rekeyed = Some(stamp);
            }
            if before.keys.pattern != keys.pattern {
                self.former_pattern = Some((stamp, before.keys.pattern));
            }
            losses = before.losses;
        }
        self.sight(&keys, Sighting::Held);
        self.limit = self.limit.min(keys.limit());
        self.marks.add(&keys.marks);
        self.instances.insert(instance.to_owned(), Walked { stamp, keys, losses });
    }

    /// Counts a load's orphans among the loads that have been walked.
    pub fn count(&self, question: &Question<'_>) -> Counts {
        let (mut all, mut new, clear) = (Sums::default(), Sums::default(), self.marks.clear_share(self.limit));
        let (mut replaced, mut unknown) = (0, 0);
        for (key, rows) in question.keys.counted() {
            let sighting = self.wanted.binary_search(&key).map_or(Sighting::Never, |at| self.sightings[at]);
            let is_orphan = sighting != Sighting::Held && (key <= self.limit || !self.marks.has(key));
            let weight = if key <= self.limit { 1.0 } else { clear };
            all.add(is_orphan, rows, weight);
            if question.before.is_some_and(|before| key <= before.limit() && !before.may_hold(key)) {
                new.add(is_orphan, rows, weight);
            }
            replaced += usize::from(is_orphan && sighting == Sighting::Replaced);
            unknown += usize::from(sighting == Sighting::Never && key <= self.limit);
        }
        let is_left_behind = |&(since, pattern): &(Stamp, u64)| {
            question.stamp.days_after(since) <= DAYS_OF_A_NEW_PATTERN
                && pattern == question.keys.pattern
                && question.before.is_none_or(|before| before.pattern == pattern)
        };
        let repatterned = self.former_pattern.filter(is_left_behind).map(|former| former.0);
        Counts {
            all: all.finish(),
            new: new.finish(),
            filled: question.keys.filled,
            days_behind: question.days_behind,
            gap_after: question.gap_after.filter(|_| !self.instances.values().all(Walked::repeats_its_keys)),
            other_rekeyed: self.rekeyed.filter(|_| replaced > unknown).or(repatterned),
        }
    }
}
