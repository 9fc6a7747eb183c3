//! Catches a linked column whose values the other feed lacks, beyond their habit. Misfires where the other feed
//! lacks a load for good.
//!
//! It is no detector of the registry, since it judges counts of orphans and no profile.

use serde::{Deserialize, Serialize};

use super::{
    AnyEvidence, Budget, Describe, EpisodeKey, Note, Signal, TrackedFinding,
    odds::{Excess, totals},
};
use crate::{
    model::{
        Claim, Link, Sentence, Share, Skipped, Stamp,
        wording::{count, counted},
    },
    reference::link::{Answer, Counts, Lookup, Orphans},
    sketch::stats::{binomial_tail, highest, latest, median, ratio, t_tail},
};

/// The share of orphans must lie this many standard deviations out, since real days differ by more than sampling.
const LEAST_SCORE: f64 = 4.0;
/// A share this high has little room to multiply, so its odds are judged too.
const COMMON_SHARE: f64 = 0.15;
/// So are those of a share that passes its worst day by this much, which an uneven week would otherwise hide.
const LEAST_LEAP: f64 = 0.15;
/// Their spread is tempered by an assumed one, which is worth this many degrees of freedom.
const PRIOR_FREEDOM: f64 = 2.0;
/// The start of a history is dropped while it has more orphans than its end, down to this many loads.
const FEWEST_SETTLED_LOADS: usize = 5;
/// It has more if sampling gives as many with less than this chance.
const SETTLING_CHANCE: f64 = 0.01;
/// A small first load shows little alone, so this many are also tried together.
const LOADS_OF_A_START: usize = 3;
/// A share that creeps up joins its own history, so it is also held against the history without this many loads.
const LOADS_OF_A_CREEP: usize = 7;
/// One or two keys only count where there has never been an orphan, and they have this share of the rows.
const LEAST_SHARE_OF_FEW_KEYS: f64 = 0.05;
/// And each must have this many rows, so that it is no stray.
const FEWEST_ROWS_OF_A_KEY: u64 = 10;
/// An episode goes on while this part of its first rise is left.
const LASTING_PART: f64 = 0.25;
/// It also goes on while sampling gives as many orphans with less than this chance.
const LASTING_CHANCE: f64 = 1e-3;
/// A load only ends an episode if it would otherwise have had this many more orphans.
const TELLING_ORPHANS: f64 = 3.0;
/// It must also be ordinary, in that the habit gives as many orphans with this chance.
const ORDINARY_CHANCE: f64 = 0.2;
/// Or else half of the first rise must give as few with less than this chance.
const ENDING_CHANCE: f64 = 0.01;
/// A link that usually has this share of orphans has nothing left to lose.
const BLIND_SHARE: f64 = 0.95;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    /// The other feed.
    feed: String,
    /// Orphans, and the values that were looked up.
    values: (u64, u64),
    share_of_rows: Share,
    usual: Share,
    loads: usize,
    other_rekeyed: Option<Stamp>,
}

impl Describe for Evidence {
    fn word(&self, signal: &Signal) -> Sentence {
        let (to, feed) = (signal.claim.fields().rule.unwrap_or_default(), &self.feed);
        let (orphans, among) = self.values;
        let habit = match self.usual.is_zero() {
            true => format!("there was none in {}", counted(self.loads, "earlier load")),
            false => format!("{} is usual in {}", self.usual, counted(self.loads, "earlier load")),
        };
        Sentence::new(format!("{} of the values are missing from {to}", Share::new(ratio(orphans, among))))
            .because(format!("{} of {} looked up, on {} of the rows", count(orphans), count(among), self.share_of_rows))
            .and(habit)
            .and_any(self.other_rekeyed.map(|day| format!("{feed} re-keyed on {day}, and this feed has the old keys")))
    }
}

impl Signal {
    /// The other feed, where a link broke because that one took new keys.
    pub fn rekeyed_feed(&self) -> Option<&str> {
        let AnyEvidence::Link(evidence) = &self.evidence else { return None };
        evidence.other_rekeyed.map(|_| evidence.feed.as_str())
    }
}

/// The key of a link's episodes. `original_name` is its column's.
pub fn episode_key(lookup: &Lookup, original_name: &str) -> EpisodeKey {
    let claim = Claim::LinkBroken { rule: lookup.first_to.clone() };
    EpisodeKey::of(&Signal::of_load(claim, super::recorded::Evidence::Purged), Some(original_name))
}

/// What one load's orphans are judged against.
pub struct Habit<'a> {
    /// The earlier loads in which the link held, oldest first.
    pub past: Vec<&'a Counts>,
    /// How many of the latest of them no person has approved or reviewed.
    pub unvouched: usize,
    /// The feed's files repeat their rows, which hide the new ones.
    pub repeats_rows: bool,
    /// The columns and links that share the feed's budget.
    pub columns: usize,
    pub open: Option<&'a TrackedFinding>,
}

pub enum Verdict {
    Holds,
    Broken(Box<Signal>),
    /// An open episode stays open.
    CannotTell(Option<Skipped>),
}

/// The note for a link that was not judged.
pub fn not_judged(link: &Link, lookup: Option<&Lookup>) -> Skipped {
    let (to, feed) = (link.target(), &link.feed);
    let why = match lookup.map(|lookup| &lookup.answer) {
        None => format!("waits until its values have been looked up in {feed}"),
        Some(Answer::Waits) => format!("waits for the load of {feed} that belongs to this date"),
        Some(Answer::Counted(Counts { gap_after: Some(day), .. })) => {
            format!("waits for the load of {feed} that is missing after {day}")
        }
        Some(Answer::Counted(Counts { days_behind: 1.., .. })) => {
            format!("waits: no earlier load shows how many values are missing while {feed} is this far behind")
        }
        Some(Answer::Counted(_)) => {
            "is not judged yet: no earlier load shows how many values are usually missing".into()
        }
        Some(Answer::BeforeHistory(first)) => {
            format!("is not judged: the keys of {feed} are only known from {first} on")
        }
        Some(Answer::NoColumn { hint }) => format!("is not judged: the load has no column {:?}{hint}", link.column),
        Some(Answer::NoOtherColumn { hint }) => {
            format!("is not judged: {feed} has no column {:?}{hint}", link.other_column)
        }
        Some(Answer::KeysUnknown) => {
            "is not judged: the profile does not have every value, and the rows cannot be read again".into()
        }
        Some(Answer::OtherKeysUnknown) => {
            format!("is not judged: the profile of {feed} does not have every value, and its rows cannot be read again")
        }
    };
    Skipped::new(Some(lookup.map_or(&link.column, |lookup| &lookup.name)), format!("the link to {to} {why}"))
}

/// The loads for which the other feed was as far behind. A weekly feed lacks more on Friday than on Monday.
fn comparable<'a>(past: &[&'a Counts], days_behind: i64) -> Vec<&'a Counts> {
    let tests: [&dyn Fn(i64) -> bool; _] = [&|days| days == days_behind, &|days| days > days_behind, &|days| days > 0];
    let chosen =
        |test: &dyn Fn(i64) -> bool| Vec::from_iter(past.iter().copied().filter(|load| test(load.days_behind)));
    tests.into_iter().map(chosen).find(|loads| !loads.is_empty()).unwrap_or_default()
}

/// The history without the start in which its rows named keys from before the other feed's first load.
fn settled(mut past: &[Orphans]) -> &[Orphans] {
    let pooled = |loads: &[Orphans]| totals(&Vec::from_iter(loads.iter().map(|load| load.keys)));
    while past.len() > FEWEST_SETTLED_LOADS {
        let (orphans, keys) = pooled(latest(past, FEWEST_SETTLED_LOADS));
        let is_higher = |(hits, trials)| binomial_tail(hits, trials, ratio(orphans + 1, keys + 2)) < SETTLING_CHANCE;
        if !is_higher(past[0].keys) && !is_higher(pooled(&past[..LOADS_OF_A_START])) {
            break;
        }
        past = &past[1..];
    }
    past
}

/// All of a load's keys, or its new ones, beside the same in earlier loads.
struct Comparison {
    now: Orphans,
    past: Vec<Orphans>,
    is_new_rows: bool,
}

impl Comparison {
    fn of(counts: &Counts, past: &[&Counts], is_new_rows: bool) -> Option<Self> {
        let part = |counts: &Counts| if is_new_rows { counts.new } else { counts.all };
        let past = comparable(past, counts.days_behind).into_iter().map(part).filter(|load| load.keys.1 > 0);
        let past = settled(&past.collect::<Vec<_>>()).to_vec();
        (!past.is_empty()).then(|| Self { now: part(counts), past, is_new_rows })
    }

    fn keys(&self) -> Vec<(u64, u64)> {
        self.past.iter().map(|load| load.keys).collect()
    }

    fn shares(&self) -> Vec<f64> {
        self.past.iter().map(|load| ratio(load.keys.0, load.keys.1)).collect()
    }

    /// The chance that an ordinary load has as many orphans, if they stand out at all. Both keys and rows must:
    /// one key may have many rows, and a busy day has more stray keys beside the same regular ones.
    fn chance(&self) -> Option<f64> {
        let (keys, rows) = (self.keys(), Vec::from_iter(self.past.iter().map(|load| load.rows)));
        let by_rows = Excess::of(&rows, self.now.rows)?;
        let is_first_and_heavy = totals(&keys).0 == 0
            && self.past.len() >= FEWEST_SETTLED_LOADS
            && by_rows.share >= LEAST_SHARE_OF_FEW_KEYS
            && self.now.rows.0 >= FEWEST_ROWS_OF_A_KEY * self.now.keys.0;
        if is_first_and_heavy {
            return Some(by_rows.chance);
        }
        let (by_keys, loads) = (Excess::of(&keys, self.now.keys)?, keys.len() as f64);
        let by_odds = |excess: Excess| t_tail(excess.score / (1.0 + 1.0 / loads).sqrt(), loads + PRIOR_FREEDOM);
        let leaps = |excess: Excess| excess.share - excess.highest >= LEAST_LEAP;
        let chances = [
            by_keys.is_beyond(LEAST_SCORE).then_some(by_keys.chance),
            (by_keys.usual >= COMMON_SHARE || leaps(by_keys)).then(|| by_odds(by_keys)),
            (leaps(by_keys) && leaps(by_rows)).then(|| by_odds(by_rows)),
        ];
        chances.into_iter().flatten().reduce(f64::min)
    }

    /// Whether an episode that began with this share goes on. The bar is lower than for opening it.
    fn goes_on(&self, first: f64) -> Option<bool> {
        let ((orphans, keys), shares, (all_orphans, all_keys)) = (self.now.keys, self.shares(), totals(&self.keys()));
        let (share, usual) = (ratio(orphans, keys), median(&shares));
        let by_habit = binomial_tail(orphans, keys, ratio(all_orphans + 1, all_keys + 2));
        let is_raised = share >= usual + LASTING_PART * (first - usual);
        if share > highest(shares) && (is_raised || by_habit < LASTING_CHANCE) {
            return Some(true);
        }
        let trials = if orphans == 0 { self.now.rows.1 } else { keys };
        let is_telling = trials as f64 * (first - usual) >= TELLING_ORPHANS;
        let as_few = 1.0 - binomial_tail(orphans + 1, keys, usual.midpoint(first));
        (is_telling && (by_habit >= ORDINARY_CHANCE || as_few < ENDING_CHANCE)).then_some(false)
    }

    fn signal(&self, link: &Link, lookup: &Lookup, counts: &Counts) -> Signal {
        let evidence = Evidence {
            feed: link.feed.clone(),
            values: self.now.keys,
            share_of_rows: Share::new(ratio(self.now.rows.0, self.now.rows.1)),
            usual: Share::new(median(&self.shares())),
            loads: self.past.len(),
            other_rekeyed: counts.other_rekeyed,
        };
        let rows = (ratio(self.now.rows.0, counts.all.rows.1) * counts.filled as f64).round() as u64;
        let mut signal = Signal::of_column(&lookup.name, Claim::LinkBroken { rule: link.target() }, evidence);
        signal.scope.is_new_rows = self.is_new_rows;
        signal.on_rows(rows)
    }
}

pub fn judge(link: &Link, lookup: &Lookup, habit: &Habit<'_>) -> Verdict {
    let cannot_tell = || Verdict::CannotTell(Some(not_judged(link, Some(lookup))));
    let Some(counts) = lookup.counts() else { return cannot_tell() };
    if counts.all.keys.1 == 0 {
        let why = format!("the link to {} is not judged: none of the load's values could be looked up", link.target());
        return Verdict::CannotTell((counts.filled > 0).then(|| Skipped::new(Some(&lookup.name), why)));
    }
    let Some(whole) = Comparison::of(counts, &habit.past, false) else { return cannot_tell() };
    let older = &habit.past[..habit.past.len() - habit.unvouched.min(LOADS_OF_A_CREEP)];
    let histories = [habit.past.as_slice()].into_iter().chain((older.len() >= FEWEST_SETTLED_LOADS).then_some(older));
    let parts =
        |past| [false, true].into_iter().filter(|&is_new| !is_new || habit.repeats_rows).map(move |new| (past, new));
    let comparisons: Vec<Comparison> =
        histories.flat_map(parts).filter_map(|(past, is_new_rows)| Comparison::of(counts, past, is_new_rows)).collect();
    let budget = Budget::of_column_among(habit.columns);
    // The two histories share most of their loads, so only the look at the new keys is a second try.
    let tries = if habit.repeats_rows { 2.0 } else { 1.0 };
    let stands_out = |comparison: &&Comparison| comparison.chance().is_some_and(|chance| budget.allows(chance * tries));
    match (comparisons.iter().find(stands_out), habit.open) {
        (Some(_), _) if counts.gap_after.is_some() => cannot_tell(),
        (Some(comparison), _) => Verdict::Broken(comparison.signal(link, lookup, counts).into()),
        (None, Some(open)) => {
            let AnyEvidence::Link(first) = &open.signal.evidence else { return Verdict::Holds };
            let alike = comparisons.iter().rfind(|one| one.is_new_rows == open.signal.scope.is_new_rows);
            let comparison = alike.unwrap_or(&whole);
            match comparison.goes_on(ratio(first.values.0, first.values.1)) {
                Some(true) => {
                    let mut signal =
                        Signal { evidence: first.clone().into(), ..comparison.signal(link, lookup, counts) };
                    signal.notes.push(Note::FirstSeen(open.opened));
                    Verdict::Broken(signal.into())
                }
                Some(false) => Verdict::Holds,
                None => Verdict::CannotTell(None),
            }
        }
        (None, None) if median(&whole.shares()) >= BLIND_SHARE => {
            let why =
                format!("the link to {} is not judged: hardly any value has ever been found there", link.target());
            Verdict::CannotTell(Some(Skipped::new(Some(&lookup.name), why)))
        }
        (None, None) => Verdict::Holds,
    }
}
