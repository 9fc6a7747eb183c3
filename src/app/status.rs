//! How things stand: the latest loads, the open changes, the unsent messages, and fields worth promising.

use chrono::{DateTime, Utc};
use serde::Serialize;

use super::{
    Context, LAST_PASS, Ledgers, StoredFeed, Unjudged,
    pass::Note,
    rejects::{HeldFile, RejectsFile},
};
use crate::{
    model::{Error, Report, Result, Stamp},
    render::{
        self,
        metrics::{FeedGauges, GateGauges},
    },
    sketch::stats::{lowest, ratio},
    store::Waiting,
    track::{Change, Load, Profiles},
};

pub struct StatusQuery<'a> {
    pub feed: Option<&'a str>,
    /// Asks for the loads of this date, in place of the latest.
    pub date: Option<&'a str>,
    pub instance: Option<&'a str>,
}

#[derive(Serialize)]
pub struct Status {
    pub loads: Vec<Report>,
    pub feeds_without_loads: Vec<String>,
    /// Why a feed is not being watched, so that its latest load says nothing of today.
    pub errors: Vec<Note>,
    /// The loads that are there, and have not been judged.
    pub unjudged: Vec<Unjudged>,
    pub remarks: Vec<Note>,
    /// Those that wait for a review, or still go on and matter.
    pub changes: Vec<Change>,
    pub unsent: usize,
    /// Those of the unsent that wait for `alerts retry`.
    pub set_aside: usize,
    pub outbox: Vec<Waiting>,
    /// The files of `gate` that have records in them.
    pub rejects: Vec<RejectsFile>,
    pub held: Vec<HeldFile>,
    pub suggestions: Vec<Suggestion>,
    pub last_pass: Option<DateTime<Utc>>,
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

pub(super) fn status(context: Context<'_>, query: &StatusQuery<'_>) -> Result<Status> {
    let ledgers = Ledgers::of(context, query.feed)?;
    let date = query.date.map(|date| Stamp::parse_in(date, context.config.timezone)).transpose()?;
    let (mut loads, mut suggestions, mut feeds_without_loads) = (Vec::new(), Vec::new(), Vec::new());
    let (mut errors, mut unjudged, mut remarks) = (Vec::new(), Vec::new(), Vec::new());
    let (mut rejects, mut held) = (Vec::new(), Vec::new());
    for (stored, _) in &ledgers.feeds {
        // A question about one date is about the past.
        if date.is_none() {
            let note = |text: String| Note { feed: stored.feed.name.clone(), text };
            errors.extend(stored.trouble()?.map(note));
            stored.feed.contract_fault.iter().for_each(|fault| tracing::error!("feed {}: {fault}", stored.feed.name));
            let files = stored.gate_files()?;
            remarks.extend(files.unreadable.into_iter().map(note));
            rejects.extend(files.rejects.into_iter().filter(|file| file.records > 0));
            held.extend(files.held);
            remarks.extend(stored.standing_remarks()?.into_iter().map(note));
            unjudged.extend(stored.unjudged()?.into_iter().filter(|load| load.is_of(query.instance)));
        }
        loads.extend(date.map_or_else(|| stored.latest_reports(), |date| stored.reports_of(date)));
        suggestions.extend(stored.promotions()?);
        if stored.ledger.loads.is_empty() {
            feeds_without_loads.push(stored.feed.name.clone());
        }
    }
    loads.retain(|report| query.instance.is_none() || report.instance.as_deref() == query.instance);
    if loads.is_empty() && (date.is_some() || query.instance.is_some()) {
        return Err(Error::invalid("no such load is recorded; `semdrift history FEED` lists those that are"));
    }
    let is_asked_for =
        |change: &&Change| query.instance.is_none_or(|only| change.instances.iter().any(|instance| instance == only));
    let is_open = |change: &&Change| change.awaits_review() || change.goes_on();
    let changes = ledgers.changes().filter(is_asked_for).filter(is_open).cloned().collect();
    let (outbox, last_pass) = (context.store.unsent()?, context.store.setting(LAST_PASS)?);
    let set_aside = Waiting::count_set_aside(&outbox);
    Ok(Status {
        loads,
        feeds_without_loads,
        errors,
        unjudged,
        remarks,
        changes,
        unsent: outbox.len(),
        set_aside,
        outbox,
        rejects,
        held,
        suggestions,
        last_pass,
    })
}

/// How things stand, as Prometheus reads it.
pub fn metrics(ledgers: &Ledgers<'_>) -> Result<String> {
    let (store, mut feeds) = (ledgers.context.store, Vec::new());
    for (stored, changes) in &ledgers.feeds {
        let files = stored.gate_files()?;
        let sum = |of: fn(&RejectsFile) -> u64| files.rejects.iter().map(of).sum();
        feeds.push(FeedGauges {
            gate: files.is_in_use.then(|| GateGauges {
                rejects: sum(|file| file.records),
                rejects_last_day: sum(|file| file.last_day),
                rejects_bytes: sum(|file| file.bytes),
                held_bytes: files.held.iter().map(|file| file.bytes).sum(),
            }),
            name: &stored.feed.name,
            latest: stored.latest_reports(),
            is_watched: stored.recorded_trouble()?.is_none(),
            unjudged: stored.unjudged()?.len(),
            unreviewed: changes.iter().filter(|change| change.awaits_review()).count(),
        });
    }
    let card =
        ledgers.scorecard(ledgers.context.config.quarter_of(ledgers.context.config.day_of(ledgers.context.now)), 1);
    Ok(render::metrics::prometheus(
        &feeds,
        ledgers.context.config.timezone,
        ledgers.context.config.horizon(ledgers.context.now),
        &card,
        store.unsent()?.len(),
        store.setting(LAST_PASS)?,
    ))
}

impl StoredFeed<'_> {
    /// Each instance's last load of a date.
    fn reports_of(&self, date: Stamp) -> Vec<Report> {
        let is_of_date = |load: &&Load| (date..=date.end()).contains(&load.stamp);
        let loads = self.ledger.loads.values().filter_map(|loads| loads.iter().rfind(is_of_date));
        loads.map(|load| self.report_of(load)).collect()
    }

    /// Fields of a semi-structured feed that are not promised, and have been in most records for a while.
    fn promotions(&self) -> Result<Vec<Suggestion>> {
        let (promote, mut found) = (self.feed.promote, Vec::new());
        for (instance, loads) in &self.ledger.loads {
            let readable: Vec<&Load> = loads.iter().filter(|load| load.is_readable() && load.rows > 0).collect();
            let Some(newest) = readable.last() else { continue };
            let is_old_enough = |load: &&Load| newest.stamp.days_after(load.stamp) + 1 >= i64::from(promote.days);
            let Some(start) = readable.iter().rposition(is_old_enough) else { continue };
            let profile = self.profiles.get(newest.id)?;
            let is_promised = |name: &str| match (self.feed.contract(), self.ledger.latest_baseline(instance)) {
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
