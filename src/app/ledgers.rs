//! Looking at the ledger without changing it: tallies, metrics, and what is normal today.

use std::sync::Arc;

use serde::Serialize;

use super::{Context, Desk};
use crate::{
    config::Feed,
    model::{Class, Kind, Report, Result, Stamp},
    profile::Profile,
    reference::Learned,
    scorecard::{FeedRecord, Quarter, Scorecard, tally},
    sketch::stats::{latest, lowest, ratio},
    track::{Change, Decision, Load, Profiles},
};

pub struct Survey<'a> {
    pub context: Context<'a>,
    pub feeds: Vec<(Desk<'a>, Vec<Change>)>,
}

/// A field that has earned a place in the contract.
#[derive(Debug, Serialize)]
pub struct Suggestion {
    pub feed: String,
    pub instance: Option<String>,
    pub field: String,
    /// The lowest share of records that had it, in any load of the period.
    pub share: f64,
    pub days: u16,
}

/// What is normal today, and the loads that show it.
pub struct Normal {
    pub learned: Learned,
    pub profiles: Vec<Arc<Profile>>,
}

impl<'a> Survey<'a> {
    pub fn of(context: Context<'a>, feeds: &[&'a Feed]) -> Result<Self> {
        let with_changes = |feed: &&'a Feed| {
            let desk = Desk::open(context, feed)?;
            desk.changes().map(|changes| (desk, changes))
        };
        Ok(Self { context, feeds: context.store.read(|| feeds.iter().map(with_changes).collect())? })
    }

    pub fn changes(&self) -> impl Iterator<Item = &Change> {
        self.feeds.iter().flat_map(|(_, changes)| changes)
    }

    pub fn scorecard(&self, last: Quarter, quarters: u32) -> Scorecard {
        let records = self.feeds.iter().map(|(desk, changes)| FeedRecord {
            vendor: &desk.feed.vendor,
            mode: desk.feed.rules.mode,
            ledger: &desk.ledger,
            changes,
        });
        tally(&records.collect::<Vec<_>>(), last, quarters, self.context.config.day_of(self.context.now))
    }
}

impl Desk<'_> {
    /// Hands each load of an instance to `visit`, with one profile in memory at a time.
    pub fn visit_loads<T>(
        &self,
        loads: &[Load],
        mut visit: impl FnMut(&Load, Report, Option<&Profile>) -> T,
    ) -> Result<Vec<T>> {
        let visited = |load: &Load| {
            let profile = load.is_readable().then(|| self.context.store.profile(load.id)).transpose()?;
            Ok(visit(load, self.ledger.report(&self.feed.name, load), profile.as_ref()))
        };
        loads.iter().map(visited).collect()
    }

    /// The baseline with the changes that have been accepted since; none before an approval.
    pub fn normal(&self, instance: &str) -> Result<Option<Normal>> {
        let lender = || self.ledger.latest_baseline(self.feed.likes.get(instance)?);
        let Some(baseline) = self.ledger.latest_baseline(instance).or_else(lender) else { return Ok(None) };
        let reviewed = self
            .ledger
            .live_episodes()
            .filter(|episode| episode.instance == instance && episode.first > baseline.through);
        let reviewed: Vec<_> =
            reviewed.filter_map(|episode| Some((episode, self.ledger.settlement(episode)?))).collect();
        let accepted = || {
            reviewed.iter().filter(|(e, (decision, _))| {
                *decision == Decision::Accepted
                    && matches!(e.opening.finding.kind.class(), Class::Shape | Class::Meaning)
            })
        };
        let mut loads: Vec<(i64, Stamp)> = latest(&baseline.loads, 120).to_vec();
        if let Some((episode, _)) = accepted().max_by_key(|(episode, _)| episode.first) {
            let shows_it = |load: &&Load| (episode.first..=episode.last).contains(&load.stamp) && load.is_readable();
            loads = self
                .ledger
                .loads_of(instance)
                .iter()
                .filter(shows_it)
                .map(|load| (load.id, load.stamp))
                .take(28)
                .collect();
        }
        let profiles: Vec<Arc<Profile>> = loads.iter().map(|load| self.profiles.get(load.0)).collect::<Result<_>>()?;
        let mut learned = baseline.learned.clone();
        if accepted().next().is_some() {
            let dated: Vec<(Stamp, &Profile)> =
                loads.iter().zip(&profiles).map(|(load, profile)| (load.1, profile.as_ref())).collect();
            learned.columns = Learned::from_loads(&dated, &self.feed.rules).columns;
        }
        // A few loads do not show a whole code list, so the approved one is carried over and amended.
        let renames = loads
            .last()
            .and_then(|load| self.ledger.load(instance, load.1))
            .map(|load| load.judgement.renames.clone())
            .unwrap_or_default();
        learned.key = learned.key.iter().map(|original_name| renames.current_of(original_name).to_owned()).collect();
        for column in &mut learned.columns {
            let original_name = renames.original_of(&column.name).to_owned();
            let Some(approved) =
                baseline.learned.column(&original_name).filter(|approved| approved.column_type == column.column_type)
            else {
                continue;
            };
            (column.role, column.nullable) = (approved.role, column.nullable || approved.nullable);
            let (Some(mut codes), true) = (approved.codes.clone(), column.withheld.is_none()) else {
                column.codes = None;
                continue;
            };
            for (episode, (decision, _)) in
                reviewed.iter().filter(|(episode, _)| episode.opening.original_names.first() == Some(&original_name))
            {
                let finding = &episode.opening.finding;
                if matches!(finding.kind, Kind::CategoryRecoded | Kind::CategoryAppeared | Kind::CategoryVanished) {
                    codes.retain(|code| *decision != Decision::Accepted || finding.from.as_ref() != Some(code));
                    codes.extend(finding.to.clone());
                }
            }
            column.codes = Some(codes.into_iter().chain(column.codes.take().into_iter().flatten()).collect());
        }
        Ok(Some(Normal { learned, profiles }))
    }

    /// Fields of a semi-structured feed that are not promised, and have been in most records for a while.
    pub fn promotions(&self) -> Result<Vec<Suggestion>> {
        let (promote, mut found) = (self.feed.promote, Vec::new());
        for (instance, loads) in &self.ledger.loads {
            let readable: Vec<&Load> = loads.iter().filter(|load| load.is_readable() && load.rows > 0).collect();
            let Some(newest) = readable.last() else { continue };
            let is_old_enough = |load: &&Load| newest.stamp.days_after(load.stamp) + 1 >= i64::from(promote.days);
            let Some(start) = readable.iter().rposition(is_old_enough) else { continue };
            let profile = self.profiles.get(newest.id)?;
            let is_promised = |name: &str| match (&self.feed.contract, self.ledger.latest_baseline(instance)) {
                (Some(contract), _) => contract.table().field(name).is_some(),
                (None, baseline) => baseline.is_none_or(|baseline| baseline.learned.column(name).is_some()),
            };
            for name in profile.names().filter(|name| profile.source.is_unordered() && !is_promised(name)) {
                let present = |load: &&Load| {
                    Ok(self
                        .profiles
                        .get(load.id)?
                        .column(name)
                        .map_or(0.0, |column| ratio(column.rows() - column.absent, load.rows)))
                };
                let share = lowest(readable[start..].iter().map(present).collect::<Result<Vec<f64>>>()?);
                if share > promote.share {
                    let instance = Some(instance.clone()).filter(|instance| !instance.is_empty());
                    found.push(Suggestion {
                        feed: self.feed.name.clone(),
                        instance,
                        field: name.to_owned(),
                        share,
                        days: promote.days,
                    });
                }
            }
        }
        Ok(found)
    }
}
