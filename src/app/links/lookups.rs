//! Making the lookups of one link that are missing, or that a load of either feed has put out of date.

use std::collections::BTreeMap;

use super::column::LinkedColumn;
use crate::{
    model::{Link, Result, Stamp},
    reference::link::{Answer, Lookup, Question, Reach, Search, Series, reach},
    sketch::{self, KeySet, mix},
    store::Keys,
    track::Load,
};

/// One walk through the other feed answers for loads with this many keys together, which bounds its memory.
const KEYS_OF_A_WALK: usize = 4 << 20;

/// A lookup, with the instance, date and id of its load.
pub type Placed = (String, Stamp, i64, Lookup);

/// The loads of the other feed that some instances are held against.
struct Others<'a> {
    /// Oldest first, each with a hash of itself and all before it. Unreadable ones are left out.
    loads: Vec<(&'a Load, u64)>,
    series: Vec<Series>,
}

/// A load whose keys are to be counted.
struct Pending<'a> {
    load: &'a Load,
    before: Option<&'a Load>,
    basis: u64,
    cutoff: Stamp,
    days_behind: i64,
    gap_after: Option<Stamp>,
}

pub struct Ends<'a> {
    pub link: &'a Link,
    /// The link's target under the first name that its feed had.
    pub first_to: String,
    pub ours: &'a LinkedColumn<'a>,
    pub theirs: &'a LinkedColumn<'a>,
}

impl<'a> Others<'a> {
    /// Those of one instance, or of all.
    fn of(column: &LinkedColumn<'a>, only: Option<&str>) -> Self {
        let ledger = &column.stored.ledger;
        let instances = || ledger.loads.iter().filter(|(instance, _)| only.is_none_or(|only| only == *instance));
        let mut loads: Vec<&Load> =
            instances().flat_map(|(_, loads)| loads).filter(|load| load.is_readable()).collect();
        loads.sort_by_key(|load| load.stamp);
        let mut so_far = 0;
        let hashed = |load: &'a Load| {
            so_far = mix(so_far ^ identity(column, load));
            (load, so_far)
        };
        let series = |(instance, loads): (&String, &Vec<Load>)| Series {
            stamps: loads.iter().filter(|load| column.has_keys(load)).map(|load| load.stamp).collect(),
            until: column.stored.last_expected(instance),
        };
        Self { loads: loads.into_iter().map(hashed).collect(), series: instances().map(series).collect() }
    }

    fn latest_through(&self, end: Stamp) -> Option<(&'a Load, u64)> {
        self.loads[..self.loads.partition_point(|load| load.0.stamp <= end)].last().copied()
    }
}

/// Stands for a load's keys.
fn identity(column: &LinkedColumn<'_>, load: &Load) -> u64 {
    sketch::hash(format!("{} {} {}", load.id, column.name_in(load), column.has_keys(load)).as_bytes())
}

impl<'a> Ends<'a> {
    fn placed(&self, load: &Load, basis: u64, answer: Answer) -> Placed {
        let lookup = Lookup {
            column: self.link.column.clone(),
            to: self.link.target(),
            first_to: self.first_to.clone(),
            name: self.ours.name_in(load).to_owned(),
            basis,
            answer,
        };
        (load.instance.clone(), load.stamp, load.id, lookup)
    }

    /// Why a load's keys cannot be counted. `other` is the other feed's latest load by its date.
    fn obstacle(&self, load: &Load, other: Option<&Load>, reach: Reach) -> Result<Answer> {
        Ok(match (self.ours.state(load), other.and_then(|other| self.theirs.state(other)).zip(other), reach) {
            (Some(Keys::NoColumn), ..) => Answer::NoColumn { hint: self.ours.hint(load)? },
            (Some(Keys::Unknown), ..) => Answer::KeysUnknown,
            (_, Some((Keys::NoColumn, other)), _) => Answer::NoOtherColumn { hint: self.theirs.hint(other)? },
            (_, Some((Keys::Unknown, _)), _) => Answer::OtherKeysUnknown,
            (.., Reach::Before(first)) => Answer::BeforeHistory(first),
            _ => Answer::Waits,
        })
    }

    /// Answers for those of an instance's loads that need no counting, and lists those that do.
    fn plan(&self, loads: &'a [Load], others: &Others<'_>, made: &mut Vec<Placed>) -> Result<Vec<Pending<'a>>> {
        let (ledger, mut pending, mut before) = (&self.ours.stored.ledger, Vec::new(), None);
        for load in loads.iter().filter(|load| load.is_readable()) {
            let end = ledger.end_of(&load.instance, load.stamp);
            let (reach, other) = (reach(&others.series, end), others.latest_through(end));
            let cutoff = if let Reach::Through { cutoff, .. } = reach { cutoff.max(end) } else { end };
            let parts = (
                [Some(load), before].map(|load| load.map(|load| identity(self.ours, load))),
                others.latest_through(cutoff).map(|other| other.1),
                &self.first_to,
            );
            let basis = sketch::hash(format!("{parts:?} {reach:?}").as_bytes());
            // An empty file may not even name its columns.
            let other = other.map(|other| other.0).filter(|other| other.rows > 0);
            let is_countable = self.ours.has_keys(load) && other.is_none_or(|other| self.theirs.has_keys(other));
            match reach {
                _ if load.lookup(self.link).is_some_and(|known| known.basis == basis) => {}
                Reach::Through { cutoff, days_behind, gap_after } if is_countable => {
                    pending.push(Pending { load, before, basis, cutoff, days_behind, gap_after });
                }
                _ => made.push(self.placed(load, basis, self.obstacle(load, other, reach)?)),
            }
            before = Some(load).filter(|load| self.ours.has_keys(load) && load.rows > 0).or(before);
        }
        Ok(pending)
    }

    /// Counts the orphans of some loads, which are in the order of their cutoffs, in one walk.
    fn count(&self, batch: &[(Pending<'_>, KeySet)], others: &Others<'_>, made: &mut Vec<Placed>) -> Result<()> {
        let mut search = Search::for_keys(batch.iter().map(|one| &one.1));
        let mut to_walk = others.loads.iter().map(|load| load.0).filter(|load| self.theirs.has_keys(load)).peekable();
        for (pending, keys) in batch {
            while let Some(other) = to_walk.next_if(|other| other.stamp <= pending.cutoff) {
                search.walk(&other.instance, other.stamp, self.theirs.keys(other)?);
            }
            let before = pending.before.map(|before| self.ours.keys(before)).transpose()?;
            let Pending { load, basis, days_behind, gap_after, .. } = *pending;
            let question = Question { keys, before: before.as_ref(), stamp: load.stamp, days_behind, gap_after };
            made.push(self.placed(load, basis, Answer::Counted(search.count(&question))));
        }
        Ok(())
    }

    pub fn outdated_lookups(&self) -> Result<Vec<Placed>> {
        let other = self.theirs.stored;
        // By the other feed's instance, the loads that are held against it. Where it has no namesake, that is all of them.
        let mut groups: BTreeMap<Option<&str>, Vec<&[Load]>> = BTreeMap::new();
        for (instance, loads) in &self.ours.stored.ledger.loads {
            let has_namesake = other.ledger.loads.contains_key(instance) || other.feed.instances.contains(instance);
            groups.entry(has_namesake.then_some(instance)).or_default().push(loads);
        }
        let mut made = Vec::new();
        for (only, instances) in groups {
            let (others, mut pending) = (Others::of(self.theirs, only), Vec::new());
            for loads in instances {
                pending.extend(self.plan(loads, &others, &mut made)?);
            }
            pending.sort_by_key(|one| one.cutoff);
            let (mut batch, mut keys_in_batch, last) = (Vec::new(), 0, pending.len());
            for (number, one) in (1..).zip(pending) {
                let keys = self.ours.keys(one.load)?.into_counted();
                keys_in_batch += keys.keys.len();
                batch.push((one, keys));
                if keys_in_batch >= KEYS_OF_A_WALK || number == last {
                    self.count(&std::mem::take(&mut batch), &others, &mut made)?;
                    keys_in_batch = 0;
                }
            }
        }
        Ok(made)
    }
}
