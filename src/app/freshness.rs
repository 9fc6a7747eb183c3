//! Loads that have not come. Only a pass that has just seen the feed's folder may say so, and a
//! load that is there by then is not late, so our own downtime is never charged to the vendor.

use std::collections::BTreeMap;

use chrono::{DateTime, NaiveDate, TimeDelta, Utc};

use super::StoredFeed;
use crate::{
    config::{Feed, Schedule},
    detect::{self, Outcome, Signal},
    model::{Finding, Report, Result, Severity, Stamp, Verdict, to_utc},
    sketch::stats::{highest, latest, median},
    source::Period,
    track::{Decision, Episode, Load, NewFinding, News, is_rest_day},
};

/// Fewer loads than this show no rhythm.
const LOADS_FOR_A_RHYTHM: usize = 5;
/// The usual lag is that of the latest loads, and an odd number of them has a majority.
const LOADS_OF_A_LAG: usize = 9;
/// Fewer loads than this have no majority worth the name.
const LOADS_FOR_A_LAG: usize = 3;
/// Loads that arrive more than a week after their date are backfills, and no habit.
const LONGEST_LAG_DAYS: i64 = 7;
/// A month's books may close in the month after next. What comes later still is a backfill.
const LONGEST_LAG_PERIODS: i64 = 2;
/// A weekly or monthly file that comes up to a weekend before a due time is the one for that time.
const LONGEST_LEAD: TimeDelta = TimeDelta::days(2);
/// Two months of gaps include the longest that are normal, such as those over holidays.
const LOADS_OF_A_RHYTHM: usize = 60;
/// A silence must outlast the longest known gap by half before it counts.
const GAP_MARGIN: f64 = 1.5;

/// An instance's latest load, recorded or only seen.
#[derive(Clone, Copy)]
struct Latest {
    stamp: Stamp,
    /// The last moment that it covers.
    end: Stamp,
    /// What it stands for, where that is a week or a month.
    period: Option<Period>,
}

impl Latest {
    fn is_whole_day(self) -> bool {
        self.end != self.stamp
    }
}

/// How many days after its date a load usually arrives: one, for an export of yesterday.
fn usual_lag(feed: &Feed, loads: &[Load]) -> i64 {
    observed_lag(feed, loads).max(feed.source.waits_for_end_of_day().into())
}

fn observed_lag(feed: &Feed, loads: &[Load]) -> i64 {
    let lags: Vec<i64> = latest(loads, LOADS_OF_A_LAG)
        .iter()
        .map(|load| Stamp::local(load.arrived_at, feed.rules.timezone).days_after(load.stamp))
        .collect();
    // One or two loads may just have been late, or copied in, unless their files were there on time the next day.
    let was_on_time = |load: &Load| {
        let day_after = to_utc(load.stamp.end().time(), feed.rules.timezone);
        let due = feed.due.as_ref().and_then(|due| due.next_after(day_after, feed.rules.timezone));
        load.arrived_at < load.recorded_at && due.is_some_and(|due| load.arrived_at <= due + feed.grace)
    };
    if lags.len() < LOADS_FOR_A_LAG {
        return i64::from(lags.iter().all(|&lag| lag == 1) && loads.iter().all(was_on_time));
    }
    (1..=LONGEST_LAG_DAYS).find(|lag| lags.iter().filter(|known| *known == lag).count() * 2 > lags.len()).unwrap_or(0)
}

/// How many weeks or months after its own a load usually arrives: one, for a file that is made when its period is over.
fn usual_lag_in(period: Period, feed: &Feed, loads: &[Load]) -> i64 {
    let lag = |load: &Load| {
        let due = feed.due.as_ref().and_then(|due| due.next_after(load.arrived_at, feed.rules.timezone));
        let counts_for = due.filter(|&due| due - load.arrived_at <= LONGEST_LEAD).unwrap_or(load.arrived_at);
        period.between(load.stamp.date(), Stamp::local(counts_for, feed.rules.timezone).date())
    };
    let lags: Vec<i64> = latest(loads, LOADS_OF_A_LAG).iter().map(lag).collect();
    let is_usual =
        |lag: &i64| lags.len() >= LOADS_FOR_A_LAG && lags.iter().filter(|known| *known == lag).count() * 2 > lags.len();
    // An archive that was copied in shows no habit, unless a file was there before its period ended.
    (0..=LONGEST_LAG_PERIODS).find(is_usual).unwrap_or(i64::from(lags.iter().all(|&lag| lag > 0)))
}

/// The same time on the next working day, for a load that is due on a day off or is that of one.
fn past_days_off(feed: &Feed, due: DateTime<Utc>, is_of_day_off: bool) -> DateTime<Utc> {
    let (rules, local) = (&feed.rules, Stamp::local(due, feed.rules.timezone));
    if !is_of_day_off && !rules.days_off.contains(&local.date()) {
        return due;
    }
    let working_day = local.date().iter_days().skip(1).find(|&day| !is_rest_day(day, rules));
    working_day.map_or(due, |day| to_utc(day.and_time(local.time().time()), rules.timezone))
}

/// The week or the month that the schedule says is missing.
fn overdue_period(
    feed: &Feed,
    due: &Schedule,
    loads: &[Load],
    (period, last): (Period, Stamp),
    excused: Option<DateTime<Utc>>,
    now: DateTime<Utc>,
) -> Option<(Stamp, Signal)> {
    let (zone, lag) = (feed.rules.timezone, usual_lag_in(period, feed, loads));
    let first_due_after = |day: NaiveDate, periods: i64| {
        due.next_after(to_utc(Stamp::from(period.after(day, periods)).time(), zone) - TimeDelta::seconds(1), zone)
    };
    let mut next = first_due_after(last.date(), 1 + lag)?;
    if let Some(excused) = excused.filter(|&excused| excused >= next) {
        next = due.next_after(excused, zone)?;
    }
    let local = Stamp::local(next, zone);
    let expected = Stamp::from(period.after(local.date(), -lag));
    let is_overdue = now > past_days_off(feed, next, false) + feed.grace;
    is_overdue.then(|| (expected, detect::arrival::overdue(expected, local.time(), last)))
}

/// The load that the schedule says is missing. What was due up to `excused` has been dismissed.
fn overdue(
    feed: &Feed,
    due: &Schedule,
    loads: &[Load],
    last: Latest,
    excused: Option<DateTime<Utc>>,
    now: DateTime<Utc>,
) -> Option<(Stamp, Signal)> {
    if let Some(period) = last.period {
        return overdue_period(feed, due, loads, (period, last.stamp), excused, now);
    }
    let zone = feed.rules.timezone;
    let lag = TimeDelta::days(if last.is_whole_day() { usual_lag(feed, loads) } else { 0 });
    let covered = to_utc(last.end.time() + lag, zone);
    let mut next = due.next_after(covered, zone)?;
    // A load that came a little early was the one for the time just ahead of it.
    if let Some(after) =
        due.next_after(next, zone).filter(|&after| !last.is_whole_day() && (next - covered) * 2 < after - next)
    {
        next = after;
    }
    if let Some(excused) = excused.filter(|&excused| excused >= next) {
        next = due.next_after(excused, zone)?;
    }
    loop {
        let local = Stamp::local(next, zone);
        let expected = if last.is_whole_day() { Stamp::from((local.time() - lag).date()) } else { local };
        let deadline = past_days_off(feed, next, feed.rules.days_off.contains(&expected.date()));
        // The load of a day off is not owed if another is due by the next working day.
        match due.next_after(next, zone).filter(|&after| after <= deadline && next <= now) {
            Some(after) => next = after,
            None => {
                return (now > deadline + feed.grace)
                    .then(|| (expected, detect::arrival::overdue(expected, local.time(), last.stamp)));
            }
        }
    }
}

/// The load that is missing by the feed's own rhythm, where it has no schedule.
fn silent(
    feed: &Feed,
    loads: &[Load],
    last: Latest,
    excused: Option<DateTime<Utc>>,
    now: DateTime<Utc>,
) -> Option<(Stamp, Signal)> {
    let recorded_at = loads.last().filter(|_| loads.len() >= LOADS_FOR_A_RHYTHM)?.recorded_at;
    let gaps: Vec<f64> = latest(loads, LOADS_OF_A_RHYTHM)
        .windows(2)
        .map(|pair| (pair[1].stamp.seconds() - pair[0].stamp.seconds()) as f64)
        .collect();
    let usual = TimeDelta::seconds(median(&gaps) as i64);
    let patience = TimeDelta::seconds((GAP_MARGIN * highest(gaps)) as i64).max(usual * 2) + feed.grace;
    let came = match last.period {
        Some(period) => Stamp::from(period.after(last.stamp.date(), usual_lag_in(period, feed, loads))).end().time(),
        None => last.end.time() + TimeDelta::days(usual_lag(feed, loads)),
    };
    let today = Stamp::local(now, feed.rules.timezone);
    let days_off = feed.rules.days_off.range(last.stamp.date()..).take_while(|&&day| day <= today.date());
    let since = today.time() - came - TimeDelta::days(days_off.filter(|&&day| day > last.stamp.date()).count() as i64);
    // An archive that has only just been read in has not fallen silent on us.
    let has_been_watched = recorded_at > now || now - recorded_at > patience / 2;
    let excused_to = excused.map(|excused| Stamp::local(excused, feed.rules.timezone).date().into());
    let from = last.stamp.max(excused_to.unwrap_or_default());
    let expected = last.period.map_or(Stamp::from(from.time() + usual), |period| period.after(from.date(), 1).into());
    (since > patience && has_been_watched && excused.is_none_or(|excused| now - excused > patience))
        .then(|| (expected, detect::arrival::silent(last.stamp, usual)))
}

impl StoredFeed<'_> {
    /// The last moment for which a load is expected, where the instance has an `until` or has been closed.
    pub fn last_expected(&self, instance: &str) -> Option<Stamp> {
        let until = self.feed.until.get(instance).map(|&day| Stamp::from(day).end());
        until.into_iter().chain(self.ledger.closure(instance).map(|closure| closure.last)).min()
    }

    pub fn is_finished(&self, instance: &str, on: Stamp) -> bool {
        self.last_expected(instance).is_some_and(|last| last < on)
    }

    /// Dismissing a missing load excuses the gap so far, and not the days after it.
    fn excused_until(&self, instance: &str) -> Option<DateTime<Utc>> {
        let last = self.ledger.loads_up_to(instance, self.horizon()).last()?.stamp;
        let gaps =
            self.ledger.live_episodes_of(instance).filter(|episode| episode.is_lateness() && episode.first > last);
        let reviews = gaps.filter_map(|episode| self.ledger.reviews_of(episode.change).last());
        reviews.filter(|review| review.decision == Decision::Dismissed).map(|review| review.at).max()
    }

    /// Whether a load's name has a time of day, in a feed that is due more than once a day.
    fn is_named_with_time(&self, load: &Load) -> Result<bool> {
        let (feed, zone) = (self.feed, self.feed.rules.timezone);
        let next_due = |after: DateTime<Utc>| feed.due.as_ref()?.next_after(after, zone);
        let second_due = next_due(to_utc(load.stamp.time(), zone) - TimeDelta::seconds(1)).and_then(next_due);
        if second_due.is_none_or(|due| Stamp::local(due, zone) > load.stamp.end()) {
            return Ok(false);
        }
        let (files, layouts) = (self.context.store.files_of(load.id)?, feed.source.layouts());
        let mut names = files.iter().flat_map(|file| layouts.iter().filter_map(|era| era.pattern.matched(&file.name)));
        Ok(names.any(|name| name.has_time))
    }

    /// The week or the month that a load stands for. One of an earlier era goes by that era's pattern.
    fn period_of(&self, load: &Load) -> Result<Option<Period>> {
        let layouts = self.feed.source.layouts();
        if layouts.iter().all(|era| era.pattern.period() == Period::Day) {
            return Ok(None);
        }
        let files = self.context.store.files_of(load.id)?;
        let own = layouts.iter().rfind(|era| files.iter().any(|file| era.matches_address(&file.location)));
        Ok(own.or(layouts.last()).map(|era| era.pattern.period()).filter(|&period| period != Period::Day))
    }

    fn latest_load(&self, last: &Load, seen: Option<Stamp>) -> Result<Latest> {
        let stamp = last.stamp.max(seen.unwrap_or_default());
        let mut end = self.ledger.end_of(&last.instance, stamp);
        if end != stamp && self.is_named_with_time(last)? {
            end = stamp;
        }
        // Where names have no dates, a day's first file stands for the day, and covers it until it came.
        if stamp.is_whole_day() && self.feed.source.layout().is_some_and(|layout| !layout.pattern.has_dates()) {
            let came = if stamp == last.stamp { last.arrived_at } else { self.context.now };
            end = Stamp::local(came, self.feed.rules.timezone).clamp(end, stamp.end());
            if end != stamp.end() {
                return Ok(Latest { stamp: end, end, period: None });
            }
        }
        Ok(Latest { stamp, end, period: self.period_of(last)? })
    }

    /// `seen` has, by instance, the latest load that is there and could not be judged yet. That one is not late.
    pub fn note_late_loads(&mut self, seen: &BTreeMap<String, Stamp>) -> Result<()> {
        self.write(|stored| {
            let (feed, now) = (stored.feed, stored.context.now);
            for instance in stored.ledger.loads.keys().cloned().collect::<Vec<_>>() {
                let loads = stored.ledger.loads_up_to(&instance, stored.horizon());
                let Some(last) = loads.last() else { continue };
                let last = stored.latest_load(last, seen.get(&instance).copied())?;
                let missing = match (&feed.due, stored.excused_until(&instance)) {
                    (Some(due), excused) => overdue(feed, due, loads, last, excused, now),
                    (None, excused) => silent(feed, loads, last, excused, now),
                };
                let Some((expected, signal)) = missing.filter(|missing| !stored.is_finished(&instance, missing.0))
                else {
                    stored.ledger.end_lateness(&instance);
                    continue;
                };
                let mut outcome = Outcome::default();
                outcome.add(signal, &feed.rules, expected);
                if let Some(episode) =
                    outcome.findings.first().and_then(|finding| stored.ledger.note_lateness(&instance, finding))
                {
                    let findings = vec![NewFinding::of(episode)];
                    stored.tell(News { findings, ..News::default() })?;
                }
            }
            Ok(())
        })
    }

    /// A report for each load that is still missing.
    pub fn late_reports(&self, is_new: impl Fn(&Episode) -> bool) -> Vec<Report> {
        let late = self.ledger.live_episodes().filter(|episode| episode.is_lateness() && episode.open);
        late.map(|episode| {
            let is_waived =
                self.ledger.is_waived(episode.change, Stamp::local(self.context.now, self.feed.rules.timezone));
            let severity = if is_waived { Severity::Info } else { episode.severity };
            let findings = vec![Finding { new: is_new(episode), severity, ..episode.opening.describe() }];
            Report {
                feed: Some(self.feed.name.clone()),
                instance: Some(episode.instance.clone()).filter(|instance| !instance.is_empty()),
                date: Some(episode.first.to_string()),
                rows: 0,
                shape_hash: None,
                verdict: Verdict::of(&findings, true),
                findings,
                skipped: Vec::new(),
                trial: self.feed.is_trial,
                closed: false,
            }
        })
        .collect()
    }
}
