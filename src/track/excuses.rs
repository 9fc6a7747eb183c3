//! What is not the vendor's doing: our own events, and days off.
//!
//! An excused finding is tracked like any other, and only logs. So it keeps its column out of the history, the way back
//! is no finding, and whatever outlasts the excuse alerts as the same change.

use std::ops::RangeInclusive;

use chrono::{Datelike, NaiveDate, Weekday};
use serde::{Deserialize, Serialize};

use super::{Act, Episode, FeedLedger, JudgingContext, Load};
use crate::{
    detect::{Excuse, TrackedFinding},
    model::{Claim, Class, FeedRules, Kind, Result, Severity},
    reference::days::{SECONDS_PER_DAY, day_of},
};

/// An event takes hold within its first days. What stops a load later than that is something else.
const STARTING_DAYS: i64 = 3;
/// A sale or a surcharge multiplies prices by so much, and another unit by more.
const PRICE_FACTORS: RangeInclusive<f64> = 0.2..=2.0;

/// Our own doing, such as a sale. Its dates are those of loads.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Event {
    pub id: i64,
    pub from: NaiveDate,
    pub to: NaiveDate,
    /// With none, it is about the load's size, and about what a busy day does to any column.
    pub columns: Vec<String>,
    /// With none, it is of every instance.
    pub instance: Option<String>,
    pub note: String,
}

fn is_price_change(finding: &TrackedFinding) -> bool {
    finding.claim().fields().factor.is_some_and(|factor| PRICE_FACTORS.contains(&factor))
}

impl Event {
    pub fn is_of(&self, instance: &str) -> bool {
        self.instance.as_ref().is_none_or(|only| only == instance)
    }

    fn spans(&self, load: &Load) -> bool {
        (self.from..=self.to).contains(&load.stamp.date()) && self.is_of(&load.instance)
    }

    /// Whether it could cause the finding. A new shape breaks a loader whoever caused it, and no event lifts a contract.
    fn explains(&self, finding: &TrackedFinding) -> bool {
        let kind = finding.kind();
        if self.columns.is_empty() {
            return kind.class() == Class::Observation
                || matches!(kind, Kind::Volume | Kind::CategoryAppeared | Kind::CategoryVanished)
                || is_price_change(finding);
        }
        let mut names = finding.signal.columns().zip(&finding.original_names);
        let is_named = |(name, original_name): (&str, &String)| {
            self.columns.iter().any(|column| column == name || column == original_name)
        };
        match kind {
            Kind::RuleViolated | Kind::LinkBroken => false,
            // One column is enough to break a relation.
            Kind::RelationBroken => names.any(is_named),
            _ => {
                matches!(kind.class(), Class::Meaning | Class::Observation)
                    && finding.signal.column.is_some()
                    && names.all(is_named)
            }
        }
    }

    fn excuses_start_of(&self, finding: &TrackedFinding, load: &Load) -> bool {
        let is_starting = (load.stamp.date() - self.from).num_days() < STARTING_DAYS;
        let is_mild = finding.kind().default_severity() < Severity::Stop || is_price_change(finding);
        self.explains(finding) && (is_mild || (is_starting && finding.key.layer == 0))
    }
}

/// Whether a finding may only be about an event's rows, which stay in a file that repeats its rows. What stops a whole
/// file is in its other rows too, and what grows is in the new ones.
fn is_left_over(finding: &TrackedFinding, before: &Load) -> bool {
    let has_grown = |earlier: &TrackedFinding| {
        earlier.key == finding.key && earlier.signal.rows.zip(finding.signal.rows).is_some_and(|(then, now)| now > then)
    };
    finding.class() != Class::Delivery
        && finding.kind().default_severity() < Severity::Stop
        && !finding.signal.scope.is_new_rows
        && !before.judgement.findings.iter().any(has_grown)
}

/// Whether it is a day off, or a weekend.
pub fn is_rest_day(day: NaiveDate, rules: &FeedRules) -> bool {
    rules.days_off.contains(&day) || matches!(day.weekday(), Weekday::Sat | Weekday::Sun)
}

/// Whether the days that a finding misses are days off, with no more than a weekend among them.
fn misses_days_off(finding: &TrackedFinding, rules: &FeedRules) -> bool {
    let Claim::PeriodMissing { from: Some(from), to: Some(to) } = finding.claim() else { return false };
    let (Ok(from), Ok(to)) = (from.parse::<NaiveDate>(), to.parse()) else { return false };
    let days = || from.iter_days().take_while(|day| *day <= to);
    finding.signal.is_statistical()
        && days().all(|day| is_rest_day(day, rules))
        && days().any(|day| rules.days_off.contains(&day))
}

impl FeedLedger {
    /// Every event, with who recorded it and who withdrew it.
    pub fn events(&self) -> impl Iterator<Item = (&Event, &str, Option<&str>)> {
        self.entries.iter().filter_map(|entry| {
            let Act::Event(event) = &entry.act else { return None };
            let withdrawal = self
                .entries
                .iter()
                .find(|later| matches!(later.act, Act::EventWithdrawn { event: id } if id == event.id));
            Some((event, entry.by.as_str(), withdrawal.map(|withdrawal| withdrawal.by.as_str())))
        })
    }

    pub(super) fn events_of<'a>(&'a self, load: &'a Load) -> impl Iterator<Item = &'a Event> {
        self.events()
            .filter(|(event, _, withdrawn_by)| withdrawn_by.is_none() && event.spans(load))
            .map(|known| known.0)
    }

    /// Whether the load at `at` is that of a day off, or holds the rows of one.
    fn is_of_day_off(&self, instance: &str, at: usize, context: &JudgingContext<'_>) -> Result<bool> {
        let (loads, days_off) = (self.loads_of(instance), &context.rules.days_off);
        let day = loads[at].stamp.date();
        let is_day_after = day.pred_opt().is_some_and(|before| days_off.contains(&before));
        let Some(before) = loads[..at].iter().rfind(|load| load.rows > 0).filter(|_| is_day_after) else {
            return Ok(days_off.contains(&day));
        };
        let profile = context.profiles.get(before.id)?;
        let lags = profile.columns.iter().filter_map(|column| column.tally.span);
        let lags = lags.map(|span| i64::from(day_of(before.stamp)) - span.1.div_euclid(SECONDS_PER_DAY));
        Ok(days_off.contains(&day) || lags.filter(|&lag| lag >= 0).min() == Some(1))
    }

    /// Gives their excuses to the findings of the load at `at`. What began without one goes on without.
    pub(super) fn excuse(
        &self,
        (instance, at): (&str, usize),
        open: &[&Episode],
        findings: &mut [TrackedFinding],
        context: &JudgingContext<'_>,
    ) -> Result<()> {
        if findings.is_empty() {
            return Ok(());
        }
        let (loads, is_day_off) = (self.loads_of(instance), self.is_of_day_off(instance, at, context)?);
        let (load, baseline) = (&loads[at], self.baseline_for(&loads[at], context.lending));
        let repeats_rows = baseline.is_some_and(|baseline| baseline.learned.export(context.rules).mode.repeats_rows());
        let stood_still =
            repeats_rows && loads[..at].last().is_some_and(|before| before.fingerprint == load.fingerprint);
        for finding in findings {
            let so_far = open.iter().find(|open| open.opening.key == finding.key).map(|open| open.opening.excuse);
            let is_quiet = finding.signal.is_of_quiet_day() || (finding.kind() == Kind::Resent && stood_still);
            let by_day_off = (is_day_off && is_quiet) || misses_days_off(finding, context.rules);
            let event = self.events_of(load).find(|event| match so_far {
                Some(_) => event.explains(finding),
                None => event.excuses_start_of(finding, load),
            });
            let lingers = repeats_rows && loads[..at].last().is_some_and(|before| is_left_over(finding, before));
            let excuse = event.map(|event| Excuse::Event(event.id)).or(by_day_off.then_some(Excuse::DayOff));
            finding.excuse = so_far.map_or(excuse, |so_far| so_far.and(excuse.or(so_far.filter(|_| lingers))));
        }
        Ok(())
    }
}
