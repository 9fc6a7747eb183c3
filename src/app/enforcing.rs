//! Holding recorded loads to a version of the contract that was published after they came.

use std::collections::BTreeMap;

use super::{StoredFeed, reread::is_about_latency, stored_feed::judging};
use crate::{
    contract::Enforcer,
    detect::{self, Signal},
    model::{Kind, Result, Stamp},
    track::{Load, OnArrival, Profiles},
};

impl StoredFeed<'_> {
    fn version_due(&self, load: &Load) -> Option<&String> {
        self.feed.contracts.published_on(load.stamp.date()).map(|contract| &contract.version)
    }

    /// What the contract of its day makes of a load: of its rows where they can be read again, and else of its profile.
    fn held_to_contract(&self, load: &Load) -> Result<OnArrival> {
        let (profile, zone) = (self.profiles.get(load.id)?, self.feed.rules.timezone);
        let contract = self.feed.contracts.on(load.stamp.date());
        let arrived = (!self.was_adopted(load.id)?).then_some(load.arrived_at);
        let (breaches, skipped) = contract
            .map(|contract| Enforcer::new(contract).finish(&profile, load.stamp, arrived, zone))
            .unwrap_or_default();
        let mut signals: Vec<Signal> = breaches.into_iter().map(Signal::from).collect();
        let mut skipped: Vec<_> = detect::guesses(&profile).into_iter().chain(skipped).collect();
        let is_breach = |signal: &Signal| signal.kind() == Kind::RuleViolated;
        let again = contract.map(|_| self.read_again(load, None)).transpose()?.flatten();
        if let Some(again) = again.filter(|again| again.load.fingerprint == load.fingerprint) {
            // Latency is a matter of when it first came.
            signals.retain(is_about_latency);
            let of_rows = again.load.on_arrival.signals.into_iter();
            signals.splice(..0, of_rows.filter(|signal| is_breach(signal) && !is_about_latency(signal)));
            skipped = again.load.on_arrival.skipped;
        }
        signals.extend(load.on_arrival.signals.iter().filter(|signal| !is_breach(signal)).cloned());
        Ok(OnArrival { signals, skipped, contract: self.version_due(load).cloned(), ..load.on_arrival.clone() })
    }

    /// Judges again the loads that were held to another version than that of their day.
    pub fn follow_contracts(&mut self) -> Result<()> {
        let is_outdated =
            |load: &&Load| load.is_readable() && load.on_arrival.contract.as_ref() != self.version_due(load);
        let outdated: Vec<&Load> = self.ledger.loads.values().flatten().filter(is_outdated).collect();
        // A process whose configuration was read before a publication must not undo it.
        if outdated.is_empty() || self.context.store.publications(self.name)?.len() != self.feed.contracts.publications
        {
            return Ok(());
        }
        let held = |load: &Load| Ok((load.id, load.instance.clone(), load.stamp, self.held_to_contract(load)?));
        let held: Vec<_> = outdated.into_iter().map(held).collect::<Result<_>>()?;
        let judge = |stored: &mut Self| {
            let mut starts: BTreeMap<String, Stamp> = BTreeMap::new();
            for (id, instance, stamp, on_arrival) in held {
                if let Some(load) = stored.ledger.load_mut(&instance, stamp).filter(|load| load.id == id) {
                    load.on_arrival = on_arrival;
                    starts.entry(instance).or_insert(stamp);
                }
            }
            Ok(((), stored.ledger.replay(&Vec::from_iter(starts), &judging(stored.feed, &stored.profiles))?))
        };
        self.edit(judge, |stored, (), news| stored.tell(news))
    }
}
