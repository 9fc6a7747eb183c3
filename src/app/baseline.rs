//! What people do to a book: approve a baseline, and review a change.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{Desk, desk::judge};
use crate::{
    model::{Class, Error, Result, Stamp, suggestion},
    track::{Baseline, Change, Decision, Load, News, Review, screen},
};

#[derive(Debug, Default)]
pub struct Scope {
    pub from: Option<Stamp>,
    pub to: Option<Stamp>,
    pub instance: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct LeftOut {
    pub date: Stamp,
    pub reason: String,
}

/// A change among the approved loads, which the baseline now takes for normal.
#[derive(Debug, Serialize)]
pub struct HiddenChange {
    pub date: Stamp,
    pub message: String,
    pub suggested_to: Stamp,
}

#[derive(Debug, Serialize)]
pub struct Approval {
    pub instance: Option<String>,
    /// None where every load had to be left out.
    pub version: Option<i64>,
    pub loads: usize,
    pub from: Option<Stamp>,
    pub to: Option<Stamp>,
    pub left_out: Vec<LeftOut>,
    pub contains_change: Option<HiddenChange>,
}

impl Desk<'_> {
    pub fn known_instance(&self, instance: &str) -> Result<()> {
        let known =
            self.ledger.loads.keys().chain(&self.feed.instances).map(String::as_str).filter(|known| !known.is_empty());
        if known.clone().any(|known| known == instance) {
            return Ok(());
        }
        Err(Error::invalid(format!(
            "feed {} has no instance {instance:?}{}",
            self.feed.name,
            suggestion(instance, known)
        )))
    }

    pub fn approve(&mut self, by: &str, scope: &Scope) -> Result<(Vec<Approval>, News)> {
        self.write(|desk| {
            let (feed, store, now) = (desk.feed, desk.context.store, desk.context.now);
            scope.instance.iter().try_for_each(|instance| desk.known_instance(instance))?;
            let is_chosen = |load: &&Load| {
                scope.from.is_none_or(|from| load.stamp >= from) && scope.to.is_none_or(|to| load.stamp <= to.end())
            };
            let (mut approvals, mut baselines) = (Vec::new(), Vec::new());
            for (instance, loads) in desk
                .ledger
                .loads
                .iter()
                .filter(|(instance, _)| scope.instance.as_ref().is_none_or(|only| only == *instance))
            {
                let chosen: Vec<&Load> = loads.iter().filter(is_chosen).collect();
                if chosen.is_empty() {
                    continue;
                }
                let screening = screen(&chosen, &feed.rules, &desk.profiles)?;
                let is_counted = |date: Stamp| {
                    desk.ledger.live_episodes().any(|episode| {
                        episode.instance == *instance
                            && episode.first == date
                            && episode.opening.finding.kind.class() != Class::Delivery
                    })
                };
                let mut version = None;
                if !screening.kept.is_empty() {
                    let (id, newest_id) = store.next_baseline()?;
                    let baseline = Baseline { newest_id, ..Baseline::of(id, instance, &screening.kept, &feed.rules) };
                    version = Some(store.add_version(&feed.name, instance, by, now, Ok(&baseline))?);
                    baselines.push(baseline);
                }
                approvals.push(Approval {
                    instance: Some(instance.clone()).filter(|instance| !instance.is_empty()),
                    version,
                    loads: screening.kept.len(),
                    from: screening.kept.first().map(|load| load.1),
                    to: screening.kept.last().map(|load| load.1),
                    left_out: screening.left_out.into_iter().map(|(date, reason)| LeftOut { date, reason }).collect(),
                    contains_change: screening.change.filter(|change| !is_counted(change.1)).map(
                        |(suggested_to, date, finding)| HiddenChange {
                            date,
                            message: finding.sentence(),
                            suggested_to,
                        },
                    ),
                });
            }
            if baselines.is_empty() {
                let why = match (desk.ledger.loads.is_empty(), approvals.is_empty()) {
                    (true, _) => format!("no loads are recorded; run `semdrift run {}` first", feed.name),
                    (_, true) => {
                        format!("no load lies between --from and --to; `semdrift history {}` lists them", feed.name)
                    }
                    _ => "every load is unreadable, resent, doubled or cut short".to_owned(),
                };
                return Err(Error::invalid(format!("feed {} has nothing to approve: {why}", feed.name)));
            }
            let news = desk.ledger.approve(baselines, &judge(feed, &desk.profiles))?;
            desk.tell(news.clone())?;
            Ok((approvals, news))
        })
    }

    pub fn change(&self, id: i64) -> Result<Change> {
        let found = self.changes()?.into_iter().find(|change| change.id == id);
        found.ok_or_else(|| Error::invalid(format!("there is no change {id}; `semdrift changes list` lists them")))
    }

    /// The review's `through` is filled in here.
    pub fn review(&mut self, review: Review) -> Result<Change> {
        self.write(|desk| {
            let (feed, store, change) = (desk.feed, desk.context.store, desk.change(review.change)?);
            if change.withdrawn {
                return Err(Error::invalid(format!(
                    "change {} was withdrawn by a replay, so there is nothing to review",
                    change.id
                )));
            }
            let mut through = BTreeMap::<String, Stamp>::new();
            for episode in &change.episodes {
                let latest = desk
                    .ledger
                    .loads_of(&episode.instance)
                    .last()
                    .map_or(episode.first, |load| load.stamp.max(episode.first));
                through
                    .entry(episode.instance.clone())
                    .and_modify(|through| *through = latest.max(*through))
                    .or_insert(latest);
            }
            let review = Review { through, ..review };
            store.add_review(&review)?;
            if review.decision == Decision::Accepted && change.class != Class::Loader {
                for instance in review.through.keys() {
                    store.add_version(&feed.name, instance, &review.by, review.at, Err(change.id))?;
                }
            }
            let news = desk.ledger.review(review, &judge(feed, &desk.profiles))?;
            // A pass may be running, and its news is left for it to send in one message.
            if !news.findings.is_empty() || !news.withdrawn.is_empty() {
                desk.tell(news)?;
                super::post_alerts(desk, false)?;
            }
            desk.change(change.id)
        })
    }
}
