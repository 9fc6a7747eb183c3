//! What is said of a change beside its title: where, for how long, how much, and with what notice.

use chrono::{Datelike, NaiveDate};

use super::rows::{Csv, RowWriter};
use crate::{
    model::{
        Class, Error, Kind, Result, Stamp,
        wording::{counted, list},
    },
    track::{Change, Decision, Declared},
};

/// A line names this many instances.
const INSTANCES_SHOWN: usize = 3;

/// `registrations`, or `registrations (expo25 and expo26)`.
pub fn place(change: &Change) -> String {
    match &change.instances[..] {
        [] => change.feed.clone(),
        instances => format!("{} ({})", change.feed, list(instances, INSTANCES_SHOWN)),
    }
}

/// `10 March`, with its year where that is not `year`.
fn day(stamp: Stamp, year: i32) -> String {
    stamp.date().format(if stamp.date().year() == year { "%-d %B" } else { "%-d %B %Y" }).to_string()
}

/// `since 10 March, accepted`, or `fixed after 9 days, on 19 March`.
pub fn course(change: &Change, year: i32) -> String {
    let since = day(change.first_seen, year);
    match change.fixed_on.zip(change.days_to_fix) {
        _ if change.kind == Kind::Reported => "found by other means".to_owned(),
        _ if change.ongoing => format!("since {since}, ongoing"),
        _ if change.in_force => format!("since {since}, accepted"),
        Some((fixed_on, days)) if change.class != Class::Delivery => match days {
            0 => "fixed on the same day".to_owned(),
            _ => format!("fixed after {}, on {}", counted(days, "day"), day(fixed_on, year)),
        },
        _ if change.first_seen.date() == change.last_seen.date() => format!("on {since}"),
        _ => format!("from {since} to {}", day(change.last_seen, year)),
    }
}

/// What it touched. One that was accepted at once goes on beyond its one load, so only its sums are given.
pub fn at_stake(change: &Change) -> Option<String> {
    let impact = change.impact.as_ref().filter(|impact| impact.loads > 0)?;
    match change.in_force && !change.ongoing {
        true => (impact.loads > 1 || !impact.amounts.is_empty()).then(|| format!("{impact}, until it was accepted")),
        false => Some(impact.to_string()),
    }
}

/// Notice given against notice contracted, and which notice covered what.
pub fn notice_line(change: &Change) -> String {
    let covers = change.covered_by.iter().map(|cover| match &cover.columns[..] {
        [] => format!("notice {} covers the file", cover.notice),
        columns => format!("notice {} covers {}", cover.notice, list(columns, usize::MAX)),
    });
    let covers = list(covers, usize::MAX);
    let Some((notice, days)) = change.notice.as_ref().zip(change.notice_days_given) else {
        return if covers.is_empty() {
            "no notice on record".to_owned()
        } else {
            format!("{covers}, and none covers the rest")
        };
    };
    let reference = notice.reference.as_ref().map(|reference| format!(" ({reference})")).unwrap_or_default();
    let when = match days {
        0 => "on the day".to_owned(),
        1.. => format!("{} before", counted(days, "day")),
        _ => format!("{} after", counted(-days, "day")),
    };
    let covers =
        if change.declared == Declared::Undeclared { format!("notice {} came too late", notice.id) } else { covers };
    format!(
        "notice received {}{reference}, {when}; {} contracted; {covers}",
        notice.received,
        counted(change.notice_days, "day")
    )
}

pub fn review_line(change: &Change) -> String {
    match (change.review, &change.reviewed_by) {
        (Decision::None, _) | (_, None) if change.kind == Kind::Reported => {
            format!("added by {}", change.entries.first().map_or("", |entry| &entry.by))
        }
        (Decision::None, _) | (_, None) if change.class == Class::Shape => {
            "shown by the file's own header and types".to_owned()
        }
        (Decision::None, _) | (_, None) => "not yet reviewed".to_owned(),
        (decision, Some(by)) => format!("{decision} by {by}"),
    }
}

/// What a decision has just done.
pub fn effect(change: &Change, decision: Decision, waive_until: Option<NaiveDate>) -> String {
    let mut effect = match (decision, waive_until) {
        (Decision::Accepted, _) if change.kind == Kind::Late => {
            "It counts against the vendor, and no more loads are expected until one comes. If none was owed, \
            `semdrift instance close` takes it back."
                .to_owned()
        }
        (Decision::Accepted, _) if matches!(change.kind, Kind::RuleViolated | Kind::Reported) => {
            "It is confirmed.".to_owned()
        }
        (Decision::Accepted, _) if change.fixed_on.is_some() => "It is confirmed, and is over.".to_owned(),
        (Decision::Accepted, _) => "It is the new normal.".to_owned(),
        (Decision::Dismissed, _) => "It is not counted against the vendor.".to_owned(),
        (_, Some(until)) => format!("Loads that show it pass until {until}."),
        (_, None) => "Loads that show it keep its severity.".to_owned(),
    };
    if decision.settles() && change.breaks_contract() {
        effect += " The contract still stands: edit it, or later loads that break it are flagged again.";
    }
    effect
}

/// `change 3`, or `changes 3 and 7, as one`.
pub fn ids(change: &Change) -> String {
    let all = [change.id].into_iter().chain(change.merged.iter().copied()).map(|id| id.to_string());
    if change.merged.is_empty() {
        format!("change {}", change.id)
    } else {
        format!("changes {}, as one", list(all, usize::MAX))
    }
}

/// One row for each change. `id` heads the column of their ids.
pub fn csv<'a>(changes: impl IntoIterator<Item = &'a Change>, id: &str) -> Result<String> {
    let header = format!(
        "vendor,feed,instances,{id},first_seen,last_seen,class,kind,column,summary,declared,confirmed,review,reviewed_by,\
        notice_received,notice_days_given,notice_days_contracted,days,loads,rows,title,ongoing,in_force,fixed_on,days_to_fix,at_stake"
    );
    fn cell(value: impl serde::Serialize) -> String {
        match serde_json::json!(value) {
            serde_json::Value::String(text) => text,
            serde_json::Value::Null => String::new(),
            other => other.to_string(),
        }
    }
    let cells = |change: &Change| {
        let sums = change.impact.iter().flat_map(|impact| &impact.amounts).map(ToString::to_string);
        [
            cell(&change.vendor),
            cell(&change.feed),
            change.instances.join(" "),
            cell(change.id),
            cell(change.first_seen),
            cell(change.last_seen),
            cell(change.class),
            cell(change.kind),
            change.columns.join(" "),
            cell(&change.summary),
            cell(change.counts().then_some(change.declared)),
            cell(change.confirmed),
            cell(change.review),
            cell(&change.reviewed_by),
            cell(change.notice.as_ref().map(|notice| notice.received)),
            cell(change.notice_days_given),
            cell(change.notice_days),
            cell(change.days),
            cell(change.loads),
            cell(change.rows),
            cell(&change.title),
            cell(change.ongoing),
            cell(change.in_force),
            cell(change.fixed_on),
            cell(change.days_to_fix),
            list(sums, usize::MAX),
        ]
    };
    let mut bytes = Vec::new();
    let mut writer = Csv::new(&mut bytes, true);
    let written = writer.row(&mut header.split(',')).and_then(|()| {
        changes.into_iter().try_for_each(|change| writer.row(&mut cells(change).iter().map(String::as_str)))
    });
    drop(writer);
    written.map_err(|error| Error::invalid(format!("cannot write the CSV: {error}")))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
