//! The SQL for a change, and how it tells the affected loads from the others in the table.

use std::collections::BTreeSet;

use serde::Serialize;

use super::{assessed, require_undoable};
use crate::{
    app::{Context, StoredFeed},
    model::{Error, Result, wording::list},
    profile::Profile,
    repair::{Damage, Dialect, Effect, LoadKey, Loads, Spans, Statement, mapping},
    track::{Load, Profiles},
};

/// A message names this many instances.
const INSTANCES_SHOWN: usize = 4;

pub struct SqlQuery<'a> {
    pub change: i64,
    /// None where only the predicate is asked for.
    pub table: Option<&'a str>,
    pub dialect: Dialect,
    /// By default, those of the feed's `loaded_into` or `postgres`.
    pub date_column: Option<&'a str>,
    pub instance_column: Option<&'a str>,
    /// The table holds this instance alone.
    pub instance: Option<&'a str>,
}

#[derive(Serialize)]
pub struct Sql {
    pub change: i64,
    pub dialect: Dialect,
    #[serde(rename = "where")]
    pub predicate: String,
    #[serde(rename = "sql")]
    pub select: Option<String>,
    /// What it takes for granted.
    pub notes: Vec<String>,
}

impl StoredFeed<'_> {
    /// A column of times in which the affected loads overlap no other, and the span of each run of them.
    fn spans_of(&self, damages: &[Damage], latest: &Profile) -> Result<Option<Spans>> {
        let keys = &damages[0].loads;
        let Some(loads) = self.ledger.loads.values().next().filter(|_| self.ledger.loads.len() == 1) else {
            return Ok(None);
        };
        let is_changed =
            |name: &str| damages.iter().flat_map(|damage| &damage.columns).any(|names| names.name() == name);
        // Only ISO times are cast alike everywhere.
        let mut candidates = latest.columns.iter().filter(|column| {
            let is_iso = column.commonest_form().is_some_and(|form| form.0.starts_with("Y-"));
            is_iso && column.missing_share() == 0.0 && !is_changed(&column.name)
        });
        let Some(column) = candidates.next().filter(|_| damages.iter().all(|damage| damage.loads == *keys)) else {
            return Ok(None);
        };
        let loads: Vec<&Load> = loads.iter().filter(|load| load.rows > 0).collect();
        let is_affected =
            |at: usize| loads.get(at).is_some_and(|load| keys.contains(&(load.instance.clone(), load.stamp)));
        let (mut spans, mut end_before) = (Vec::<(i64, i64)>::new(), i64::MIN);
        for at in (0..loads.len()).filter(|&at| (at.saturating_sub(1)..=at + 1).any(is_affected)) {
            let profile = self.profiles.get(loads[at].id)?;
            let span = profile
                .column(&column.name)
                .filter(|column| column.missing_share() == 0.0)
                .and_then(|column| column.tally.span);
            let Some((start, end)) = span.filter(|span| span.0 > end_before) else { return Ok(None) };
            match spans.last_mut().filter(|_| at > 0 && is_affected(at - 1)) {
                _ if !is_affected(at) => {}
                Some(run) => run.1 = end,
                None => spans.push((start, end)),
            }
            end_before = end;
        }
        Ok(Some((column.name.clone(), spans)))
    }

    /// The instances that have a sound load on a date on which another has an affected one.
    fn sound_beside(&self, damages: &[Damage]) -> BTreeSet<&str> {
        let of_damage = |damage: &Damage| {
            let dates: BTreeSet<_> = damage.loads.iter().map(|load| load.1).collect();
            let is_sound = |load: &&Load| {
                dates.contains(&load.stamp) && !damage.loads.contains(&(load.instance.clone(), load.stamp))
            };
            self.ledger.loads.values().flatten().filter(is_sound).map(|load| load.instance.as_str()).collect::<Vec<_>>()
        };
        damages.iter().filter(|damage| !damage.spares_sound_cells()).flat_map(of_damage).collect()
    }
}

pub(in crate::app) fn sql(context: Context<'_>, query: &SqlQuery<'_>) -> Result<Sql> {
    let (stored, change, mut assessed) = assessed(context, query.change)?;
    if query.table.is_some() {
        require_undoable(change.id, &assessed)?;
    }
    query.instance.into_iter().try_for_each(|instance| stored.require_instance(instance))?;
    let damages = &mut assessed.damages;
    damages.iter_mut().for_each(|damage| damage.loads.retain(|load| query.instance.is_none_or(|only| only == load.0)));
    damages.retain(|damage| !damage.loads.is_empty());
    let latest: Option<&LoadKey> = damages.iter().flat_map(|damage| &damage.loads).max_by_key(|load| load.1);
    let latest = latest.and_then(|(instance, stamp)| stored.ledger.load(instance, *stamp));
    let profile = stored
        .profiles
        .get(latest.ok_or_else(|| Error::invalid(format!("change {} is in no such load", change.id)))?.id)?;

    let (feed, mut notes) = (stored.feed, Vec::new());
    let mut loads = Loads {
        date_column: query.date_column.or(feed.date_column.as_deref()),
        instance_column: query
            .instance_column
            .or(feed.instance_column.as_deref())
            .filter(|_| !change.instances.is_empty()),
        spans: None,
    };
    let sound = stored.sound_beside(damages);
    if !sound.is_empty() && loads.instance_column.is_none() && query.instance.is_none() {
        return Err(Error::invalid(format!(
            "{} had sound loads on the same days; name the table's column of instances with --instance-column, or its only one with --instance",
            list(sound, INSTANCES_SHOWN)
        )));
    }
    if loads.date_column.is_none() && !damages.iter().all(Damage::spares_sound_cells) {
        loads.spans = stored.spans_of(damages, &profile)?;
        let overlap = |pair: &[Damage]| pair[0].columns == pair[1].columns && pair[0].loads != pair[1].loads;
        if loads.spans.is_none() && damages.windows(2).any(overlap) {
            return Err(Error::invalid(format!(
                "change {} is not the same in all of its loads; name the table's column of load dates with --date-column",
                change.id
            )));
        }
        notes.push(match &loads.spans {
            Some((column, _)) => {
                format!("the affected loads are told by {column}; --date-column names a column of load dates")
            }
            None => "without --date-column it takes every row of the table for one of the affected loads".to_owned(),
        });
    }
    if change.in_force {
        notes.push(format!(
            "the loads after {} were accepted as the new normal, and are left as they are",
            change.last_seen
        ));
    }
    if damages.iter().any(|damage| matches!(damage.effect, Effect::Respelled(_))) {
        notes.push("it takes the table to hold the column as text, as it was delivered".to_owned());
    }
    let statement = Statement { dialect: query.dialect, damages, ledger: &stored.ledger, loads, profile: &profile };
    if !statement.tells_rows() {
        notes.push(
            "SQL cannot tell this change's rows from the others, so the predicate is that of its loads".to_owned(),
        );
    }
    let select = query.table.map(|table| statement.select(table));
    Ok(Sql { change: change.id, dialect: query.dialect, predicate: statement.predicate(), select, notes })
}

/// For each recode, the column, the delivered code and the one that it stands for.
pub(in crate::app) fn recodes(context: Context<'_>, id: i64) -> Result<Vec<[String; 3]>> {
    let (_, change, assessed) = assessed(context, id)?;
    require_undoable(id, &assessed)?;
    let rows: Vec<[String; 3]> = mapping(&assessed.damages).into_iter().map(|row| row.map(str::to_owned)).collect();
    if rows.is_empty() {
        return Err(Error::invalid(format!("a seed maps codes, and change {id} is of the kind {}", change.kind)));
    }
    Ok(rows)
}
