//! Where a damage begins and ends: among the rows of a file that repeats them, in a segment, and within a load.

use std::collections::BTreeSet;

use super::{
    damage::{Damage, Effect, Names},
    survey::{Scene, Survey, columns_in, key_of},
};
use crate::{
    detect::TrackedFinding,
    model::{Claim, Kind, Result},
    track::{Episode, Load},
};

impl Survey<'_> {
    /// The latest event time before the first bad load.
    pub(super) fn end_of_old_rows(&self, scene: &Scene<'_>, first: &Load) -> Result<Option<(Names, i64)>> {
        let event_time = scene.learned.and_then(|learned| learned.export(self.context.rules).event_time);
        let Some((event_time, before)) = event_time.zip(self.ledger.sound_loads_before(scene.episode, 1).pop()) else {
            return Ok(None);
        };
        let (names, profile) = (
            self.names(first.judgement.renames.current_of(event_time), event_time),
            self.context.profiles.get(before.id)?,
        );
        let end = names.position(&profile).and_then(|at| profile.columns[at].tally.span);
        Ok(end.map(|span| (names, span.1)))
    }

    /// The latest event time of the last load whose new rows were bad. None while they still are.
    pub(super) fn end_of_bad_rows(&self, damage: &Damage, episode: &Episode, loads: &[&Load]) -> Result<Option<i64>> {
        // A swap is said to go on for as long as the file holds its rows. A factor is never told anew.
        let has_bad_new_rows = |load: &&&Load| {
            episode.opening.kind() != Kind::CategoriesSwapped
                || load
                    .finding_of(episode)
                    .is_some_and(|found| found.signal.scope.is_new_rows && !found.signal.is_carried_on())
        };
        let goes_on = |load: &Load| episode.open && loads.last().is_some_and(|latest| latest.id == load.id);
        let last =
            loads.iter().rfind(has_bad_new_rows).filter(|load| !goes_on(load) && !self.ledger.is_in_force(episode));
        let Some(((names, _), last)) = damage.after.as_ref().zip(last) else { return Ok(None) };
        let profile = self.context.profiles.get(last.id)?;
        Ok(names.position(&profile).and_then(|at| profile.columns[at].tally.span).map(|span| span.1))
    }

    /// One damage for each stretch in which its segment keeps its codes, which a later change may recode.
    pub(super) fn by_segment(&self, damage: Damage, scene: &Scene<'_>, loads: &[&Load]) -> Vec<Damage> {
        let Some((names, values)) = damage.segment.clone() else { return vec![damage] };
        let was_known =
            |code: &str| columns_in(&scene.normal, &names).iter().any(|column| column.values.count(code) > 0);
        let (mut values, mut stretches) = (BTreeSet::from_iter(values), vec![damage]);
        for load in loads {
            let known = values.len();
            let is_of_column =
                |found: &&TrackedFinding| found.signal.column.as_ref().is_some_and(|name| names.0.contains(name));
            for found in load.judgement.findings.iter().filter(is_of_column) {
                if let Claim::CategoryRecoded { from: Some(from), to: Some(to) } = found.claim()
                    && values.contains(from)
                    && !was_known(to)
                {
                    values.insert(to.clone());
                }
            }
            if let Some(so_far) = stretches.last_mut().filter(|_| values.len() > known) {
                let loads = so_far.loads.split_off(&key_of(load));
                let wider = Damage {
                    loads,
                    segment: Some((names.clone(), values.iter().cloned().collect())),
                    ..so_far.clone()
                };
                stretches.push(wider);
            }
        }
        stretches.retain(|stretch| !stretch.loads.is_empty());
        // The latest comes first, so that a file which is not on record gets it.
        stretches.reverse();
        stretches
    }

    /// Takes the loads at its ends in which a factor began or ended out of a damage, and gives them one of their own.
    pub(super) fn take_partial_loads(
        &self,
        damage: &mut Damage,
        scene: &Scene<'_>,
        loads: &[&Load],
    ) -> Result<Option<Damage>> {
        if !matches!(&damage.effect, Effect::Rescaled(rescaling) if rescaling.gap.is_some()) {
            return Ok(None);
        }
        let ends = [loads.first().copied(), loads.last().copied(), self.ledger.load_that_ended(scene.episode)];
        let mut partial: Option<Damage> = None;
        for load in ends.into_iter().flatten().chain(scene.doubtful.iter().copied()).filter(|load| load.is_readable()) {
            let fitted = damage.fitted_to(&*self.context.profiles.get(load.id)?);
            if fitted.is_partial() {
                damage.loads.remove(&key_of(load));
                partial.get_or_insert(Damage { loads: BTreeSet::new(), ..fitted }).loads.insert(key_of(load));
            }
        }
        Ok(partial)
    }
}
