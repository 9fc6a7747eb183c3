//! Working out a change's damage, from its episodes and the profiles on both sides of each.

use std::sync::Arc;

use super::{
    damage::{Damage, Effect, LoadKey, Mark, Names},
    effects::{can_be_undone, confined, lost, tells_cells, why_lost},
    sides::Sides,
};
use crate::{
    detect::TrackedFinding,
    model::{Claim, Kind, Result},
    profile::{Column, Profile},
    reference::Learned,
    sketch::stats::latest,
    track::{Change, Episode, FeedLedger, JudgingContext, Load},
};

/// Two weeks of loads show a column's prices, codes and spelling.
const NORMAL_LOADS: usize = 14;
/// The delivered values are taken from so many of the first affected loads and as many of the last, to bound memory.
const CHANGED_LOADS: usize = 20;

pub struct Survey<'a> {
    pub ledger: &'a FeedLedger,
    pub context: &'a JudgingContext<'a>,
}

/// The loads around one episode.
pub struct Scene<'a> {
    pub episode: &'a Episode,
    pub learned: Option<&'a Learned>,
    pub normal: Vec<Arc<Profile>>,
    /// The loads between the last good one and the first that was found bad.
    pub doubtful: Vec<&'a Load>,
}

pub fn key_of(load: &Load) -> LoadKey {
    (load.instance.clone(), load.stamp)
}

impl<'a> Survey<'a> {
    /// A column's names, from its name in one load and its original name.
    pub fn names(&self, name: &str, original_name: &str) -> Names {
        let mut names = vec![name.to_owned()];
        let renames = self.ledger.loads.values().flatten().flat_map(|load| load.judgement.renames.pairs());
        for other in renames.filter(|pair| pair[1] == original_name).map(|pair| pair[0].as_str()).chain([original_name])
        {
            if !names.iter().any(|known| known == other) {
                names.push(other.to_owned());
            }
        }
        Names(names)
    }

    /// The loads that show an episode, or could not tell and lie within it. One that was sent again is another day's,
    /// and one in which our own event explains it is not the vendor's doing.
    fn loads_of(&self, episode: &Episode) -> Vec<&'a Load> {
        let loads = self.ledger.loads_of(&episode.instance);
        let since = loads[loads.partition_point(|load| load.stamp < episode.first)..].iter();
        let is_resent = |load: &Load| load.judgement.findings.iter().any(|finding| finding.kind() == Kind::Resent);
        let is_within = |load: &Load| (load.stamp < episode.last || episode.open) && !is_resent(load);
        let run = since.take_while(|load| load.stamp <= episode.last || load.carries(episode));
        let is_ours =
            |load: &Load| !episode.is_excused() && load.finding_of(episode).is_some_and(|found| found.excuse.is_some());
        run.filter(|load| load.is_readable() && (load.shows(episode) || is_within(load)) && !is_ours(load)).collect()
    }

    fn scene(&self, episode: &'a Episode, first: &'a Load) -> Result<Scene<'a>> {
        let baseline = first.judgement.baseline.and_then(|id| self.ledger.baselines.with_id(id));
        let mut scene = Scene {
            episode,
            learned: baseline.map(|baseline| &baseline.learned),
            normal: Vec::new(),
            doubtful: Vec::new(),
        };
        if episode.opening.original_names.is_empty() {
            return Ok(scene);
        }
        let good = self.ledger.last_good_load(episode, self.context.profiles)?.map(|load| load.stamp);
        let earlier = self.ledger.sound_loads_before(episode, 2 * NORMAL_LOADS);
        let (earlier, doubtful) = earlier.split_at(earlier.partition_point(|load| Some(load.stamp) <= good));
        // Another change of the same column is only a part of what was normal if it still lies beneath this one.
        let is_apart = |other: &TrackedFinding| {
            other.holds
                && other.original_names.iter().any(|name| episode.opening.original_names.contains(name))
                && !first.judgement.findings.iter().any(|now| (&now.key, now.opened) == (&other.key, other.opened))
                && !self.ledger.episode_of(&episode.instance, other).is_some_and(|other| self.ledger.is_in_force(other))
        };
        let alike = earlier.iter().filter(|load| load.rows > 0 && !load.judgement.findings.iter().any(is_apart));
        let mut ids: Vec<i64> = alike.map(|load| load.id).collect();
        if ids.is_empty() {
            ids.extend(baseline.iter().flat_map(|baseline| &baseline.loads).map(|load| load.0));
        }
        scene.normal =
            latest(&ids, NORMAL_LOADS).iter().map(|&id| self.context.profiles.get(id)).collect::<Result<_>>()?;
        scene.doubtful = doubtful.to_vec();
        Ok(scene)
    }

    /// All the damage of a change, in the order in which to undo it.
    pub fn damage_of(&self, change: &'a Change) -> Result<Vec<Damage>> {
        // What only came with a change that can be undone, or foreshadowed it, goes with that.
        let is_symptom = |episode: &Episode| {
            let is_cause = |cause: &Episode| cause.change == episode.change && can_be_undone(cause.opening.kind());
            !can_be_undone(episode.opening.kind()) && change.episodes.iter().any(is_cause)
        };
        let mut damages: Vec<Damage> = Vec::new();
        for episode in change.episodes.iter().filter(|episode| !is_symptom(episode)) {
            for new in self.damage_of_episode(episode, change)? {
                let is_same = |known: &&mut Damage| {
                    (&known.columns, &known.segment, &known.after, known.until, &known.effect)
                        == (&new.columns, &new.segment, &new.after, new.until, &new.effect)
                };
                match damages.iter_mut().find(is_same) {
                    Some(known) => known.loads.extend(new.loads),
                    None => damages.push(new),
                }
            }
        }
        damages.sort_by_key(Damage::turn);
        Ok(damages)
    }

    fn damage_of_episode(&self, episode: &'a Episode, change: &Change) -> Result<Vec<Damage>> {
        let (finding, loads) = (&episode.opening, self.loads_of(episode));
        let mut whole = Damage {
            change: episode.change,
            since: episode.first,
            loads: loads.iter().map(|load| key_of(load)).collect(),
            columns: finding
                .signal
                .columns()
                .zip(&finding.original_names)
                .map(|(name, original)| self.names(name, original))
                .collect(),
            segment: None,
            after: None,
            until: None,
            effect: lost(Mark::Unknown, why_lost(finding.kind())),
            was_typed: false,
        };
        let Some(first) = loads.first().filter(|_| !finding.signal.is_purged()) else {
            let why = if finding.signal.is_purged() {
                "its details were purged when a column was marked personal"
            } else {
                why_lost(finding.kind())
            };
            return Ok(vec![Damage { effect: lost(Mark::Unknown, why), ..whole }]);
        };
        let renames = &first.judgement.renames;
        let in_first = |original_name: &String| self.names(renames.current_of(original_name), original_name);
        match finding.claim() {
            Claim::ColumnRenamed { from, to, .. } => {
                whole.effect = Effect::Renamed { from: from.clone(), to: to.clone() }
            }
            Claim::ColumnsReordered { from, .. } => {
                (whole.effect, whole.columns) = (Effect::Reordered, from.iter().map(in_first).collect())
            }
            Claim::Duplicates => {
                let profile = self.context.profiles.get(first.id)?;
                let names = if profile.key.is_empty() {
                    profile.names().map(str::to_owned).collect()
                } else {
                    profile.key.clone()
                };
                whole.columns = names.iter().map(|name| self.names(name, renames.original_of(name))).collect();
                whole.effect = lost(Mark::Repeat, why_lost(Kind::Duplicates));
            }
            Claim::ColumnAdded | Claim::ColumnDropped { .. } => {}
            _ if whole.columns.is_empty() => {}
            _ => return self.damage_to_cells(whole, &self.scene(episode, first)?, &loads, change),
        }
        Ok(vec![whole])
    }

    fn damage_to_cells(
        &self,
        mut whole: Damage,
        scene: &Scene<'_>,
        loads: &[&Load],
        change: &Change,
    ) -> Result<Vec<Damage>> {
        let (finding, renames) = (&scene.episode.opening, &loads[0].judgement.renames);
        let (scope, kind) = (&finding.signal.scope, finding.kind());
        // A new code or spelling is known wherever it stands.
        let is_told_by_cell = matches!(kind, Kind::CategoryRecoded | Kind::CategoryAppeared | Kind::FormatChanged);
        let segment = scope.segment.as_ref().filter(|_| !is_told_by_cell);
        whole.segment = segment.map(|segment| {
            (self.names(&segment.column, renames.original_of(&segment.column)), segment.values().cloned().collect())
        });
        let is_of_new_rows = scope.is_new_rows && !is_told_by_cell;
        whole.after = if is_of_new_rows { self.end_of_old_rows(scene, loads[0])? } else { None };
        whole.until = self.end_of_bad_rows(&whole, scene.episode, loads)?;
        if let Some(effect) = self.effect_across_columns(scene) {
            return Ok(self.by_segment(confined(Damage { effect, ..whole }, is_of_new_rows), scene, loads));
        }
        let ends = loads.iter().enumerate().filter(|(at, _)| *at < CHANGED_LOADS || at + CHANGED_LOADS >= loads.len());
        let affected: Vec<Arc<Profile>> =
            ends.map(|(_, load)| self.context.profiles.get(load.id)).collect::<Result<_>>()?;
        let mut damages = Vec::new();
        for (at, (names, original_name)) in whole.columns.iter().zip(&finding.original_names).enumerate() {
            let columns = |profiles| columns_in(profiles, names);
            let Some(&changed) = columns(&affected).first() else { continue };
            let learned = scene.learned.and_then(|learned| learned.column(original_name));
            let approved_prices = learned.map_or(&[][..], |column| &column.habits.prices);
            let sides =
                Sides { normal: columns(&scene.normal), changed, affected: columns(&affected), approved_prices };
            let was_typed = sides.normal.last().is_some_and(|column| column.stored_as_text == Some(0));
            let effect = self.effect_in_column(scene, change, &sides, at > 0);
            let mut damage =
                confined(Damage { columns: vec![names.clone()], effect, was_typed, ..whole.clone() }, is_of_new_rows);
            for load in scene.doubtful.iter().filter(|_| tells_cells(&damage.effect, finding)) {
                let profile = self.context.profiles.get(load.id)?;
                if super::impact::has_affected_value(&damage, &profile) {
                    damage.loads.insert(key_of(load));
                }
            }
            let partial = self.take_partial_loads(&mut damage, scene, loads)?;
            damages.extend(self.by_segment(damage, scene, loads).into_iter().chain(partial));
        }
        Ok(if damages.is_empty() { vec![whole] } else { damages })
    }
}

pub fn columns_in<'a>(profiles: &'a [Arc<Profile>], names: &Names) -> Vec<&'a Column> {
    profiles.iter().filter_map(|profile| Some(&profile.columns[names.position(profile)?])).collect()
}
