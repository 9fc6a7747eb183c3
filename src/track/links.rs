//! Judging a load's links, from the lookups that it and the loads before it carry.

use std::collections::BTreeMap;

use super::{Baseline, Decision, Episode, FeedLedger, JudgingContext, Load, News};
use crate::{
    detect::{
        EpisodeKey, Outcome,
        link::{self, Habit, Verdict},
    },
    model::{Kind, Link, Result, Stamp},
    reference::link::Lookup,
    sketch::stats::latest,
};

/// Six weeks of loads show every weekday and a turn of the month, and follow the season.
const LOADS_OF_A_HABIT: usize = 42;
/// They are not looked for further back than this, behind a link that has been broken for years.
const LOADS_SEARCHED: usize = 1000;

impl Load {
    pub fn lookup(&self, link: &Link) -> Option<&Lookup> {
        self.on_arrival.lookups.iter().find(|lookup| lookup.is_of(link))
    }
}

impl FeedLedger {
    /// The habit of one link before the load at `at`. A load in which it was broken only joins once a person says so.
    fn habit<'a>(
        &'a self,
        (instance, at): (&str, usize),
        (link, key): (&Link, &EpisodeKey),
        baseline: &Baseline,
        context: &JudgingContext<'_>,
    ) -> Habit<'a> {
        let (loads, stamp) = (self.loads_of(instance), self.loads[instance][at].stamp);
        let approved = Some(baseline.through).filter(|_| baseline.instance == instance);
        let decided = |episode: &Episode| self.settlement(episode).filter(|settled| settled.1 < stamp).map(|s| s.0);
        let (mut vouched, mut accepted, mut past) = (approved, None, Vec::new());
        for load in latest(&loads[..at], LOADS_SEARCHED).iter().rev() {
            if past.len() == LOADS_OF_A_HABIT || Some(load.stamp) < accepted {
                break;
            }
            let finding = load.judgement.findings.iter().find(|finding| finding.key == *key);
            let episode = finding.and_then(|finding| self.episode_of(instance, finding));
            if let Some(episode) = episode.filter(|_| Some(load.stamp) > approved) {
                let Some(decision) = decided(episode) else { continue };
                vouched = vouched.max(Some(load.stamp));
                // What was accepted is the new normal, and what came before it is no guide.
                accepted = accepted.or((decision == Decision::Accepted).then_some(episode.first));
            } else if Some(load.stamp) > approved && load.judgement.carried.iter().any(|carried| carried.0 == *key) {
                continue;
            } else if Some(load.stamp) <= approved && baseline.loads.first().is_some_and(|first| load.stamp < first.1) {
                break;
            }
            let counts = load.lookup(link).and_then(Lookup::counts).filter(|counts| counts.gap_after.is_none());
            past.extend(counts.map(|counts| (load.stamp, counts)));
        }
        Habit {
            unvouched: past.iter().take_while(|load| Some(load.0) > vouched).count(),
            past: past.into_iter().rev().map(|load| load.1).collect(),
            repeats_rows: baseline.learned.export(context.rules).mode.repeats_rows(),
            columns: baseline.learned.columns.len() + context.rules.links.len(),
            open: None,
        }
    }

    /// Adds what the links of the load at `at` show to its outcome.
    pub(super) fn judge_links(
        &self,
        (instance, at): (&str, usize),
        baseline: Option<&Baseline>,
        open: &[&Episode],
        context: &JudgingContext<'_>,
        outcome: &mut Outcome,
    ) {
        let load = &self.loads[instance][at];
        let open = || open.iter().map(|episode| &episode.opening).filter(|open| open.kind() == Kind::LinkBroken);
        for link in context.rules.links.iter().filter(|_| load.is_readable() && !context.rules.is_off(Kind::LinkBroken))
        {
            let Some(lookup) = load.lookup(link) else {
                outcome.undecided.extend(open().map(|open| open.key.clone()));
                outcome.skipped.push(link::not_judged(link, None));
                continue;
            };
            let key = link::episode_key(lookup, outcome.renames.original_of(&lookup.name));
            let verdict = match baseline {
                Some(baseline) => {
                    let habit = self.habit((instance, at), (link, &key), baseline, context);
                    link::judge(link, lookup, &Habit { open: open().find(|open| open.key == key), ..habit })
                }
                None => Verdict::CannotTell(lookup.counts().is_none().then(|| link::not_judged(link, Some(lookup)))),
            };
            match verdict {
                Verdict::Holds => {}
                Verdict::Broken(signal) => outcome.add_keyed(key, *signal, context.rules, load.stamp),
                Verdict::CannotTell(why) => {
                    outcome.undecided.push(key);
                    outcome.skipped.extend(why);
                }
            }
        }
    }

    /// Gives loads new lookups, and judges again from the first of each instance whose answer is another.
    /// Each lookup comes with its load's instance, date and id.
    pub fn take_lookups(
        &mut self,
        lookups: Vec<(String, Stamp, i64, Lookup)>,
        context: &JudgingContext<'_>,
    ) -> Result<News> {
        let mut starts = BTreeMap::<String, Stamp>::new();
        for (instance, stamp, id, lookup) in lookups {
            let Some(load) = self.load_mut(&instance, stamp).filter(|load| load.id == id) else { continue };
            let known = &mut load.on_arrival.lookups;
            let is_same = known.iter().any(|known| Lookup { basis: lookup.basis, ..known.clone() } == lookup);
            let is_kept =
                |known: &Lookup| context.rules.links.iter().any(|link| known.is_of(link) && !lookup.is_of(link));
            known.retain(is_kept);
            known.push(lookup);
            if !is_same {
                starts.entry(instance.clone()).and_modify(|start| *start = stamp.min(*start)).or_insert(stamp);
            }
            self.edited_loads.insert((instance, stamp));
        }
        let news = self.replay(&Vec::from_iter(starts), context)?;
        Ok(News { is_replay: !news.withdrawn.is_empty(), ..news })
    }
}
