//! One file with some changes undone. The original is only read, and nothing is stored.

use std::{io::Write, path::Path};

use serde::Serialize;

use super::{cannot_write, require_undoable};
use crate::{
    app::{Context, StoredFeed, arrival::Route},
    model::{Error, Report, Result, Severity, Stamp},
    profile::Profile,
    read::{Fault, rewrite},
    render::rows::{Csv, RowWriter},
    repair::{Damage, Mender},
    source::{self, Candidate, HandedIn},
    track::{Change, Episode},
};

pub struct Repair<'a> {
    pub feed: &'a str,
    pub file: &'a Path,
    pub changes: &'a [i64],
    /// By default they come from the file's path.
    pub date: Option<&'a str>,
    pub instance: Option<&'a str>,
    /// Undo the changes even where the file is not seen to have them.
    pub is_forced: bool,
    /// Write CSV, whatever the file's own format.
    pub as_csv: bool,
    /// CSV may stand in for a format that cannot be written again.
    pub may_be_csv: bool,
}

#[derive(Serialize)]
pub struct Repaired {
    pub feed: String,
    pub instance: Option<String>,
    pub date: Stamp,
    pub changes: Vec<i64>,
    pub rows: u64,
    pub repaired_rows: u64,
    pub repaired_header: bool,
    /// That of the output.
    pub format: String,
    pub notes: Vec<String>,
}

/// How the file stands to the ledger.
enum Seen {
    /// It has the rows of a load on record. The episodes are those of its instance up to it, of changes that are not named.
    Recorded(String, Stamp, Vec<Episode>),
    /// It is new, and this is what a dry run made of it.
    Tried(Option<Report>),
}

/// The damage of one change that is to be undone in a load of this date; none if the file does not show the change.
fn damage_in<'a>(
    damages: &'a [Damage],
    change: &Change,
    seen: &Seen,
    (stamp, is_forced): (Stamp, bool),
) -> Vec<&'a Damage> {
    let is_of_it = |id: Option<i64>| change.episodes.iter().any(|episode| Some(episode.change) == id);
    let is_shown = match seen {
        Seen::Recorded(instance, stamp, others) => {
            let known: Vec<&Damage> =
                damages.iter().filter(|damage| damage.loads.contains(&(instance.clone(), *stamp))).collect();
            if !known.is_empty() {
                return known;
            }
            let may_have_ended_it = |other: &Episode| {
                other.first > change.last_seen
                    && other.opening.kind() == change.kind
                    && other.opening.signal.columns().any(|column| change.columns.iter().any(|ours| ours == column))
            };
            change.in_force && *stamp > change.last_seen && !others.iter().any(may_have_ended_it)
        }
        // An accepted change raises no finding, and a file that lacks it does.
        Seen::Tried(report) => {
            let findings = || report.iter().flat_map(|report| &report.findings);
            let departs = findings().any(|found| {
                found.new
                    && found.severity > Severity::Info
                    && found.column.as_ref().is_some_and(|column| change.columns.contains(column))
            });
            findings().any(|found| is_of_it(found.change))
                || (change.in_force && stamp >= change.first_seen && !departs)
        }
    };
    // A change that came back may have had another factor each time, and the nearest one counts.
    let distance = |damage: &Damage| (damage.since > stamp, (damage.since.seconds() - stamp.seconds()).abs());
    let is_nearest = |damage: &&Damage| {
        let is_rival = |other: &&Damage| (other.change, &other.columns) == (damage.change, &damage.columns);
        damages
            .iter()
            .filter(is_rival)
            .min_by_key(|rival| distance(rival))
            .is_some_and(|nearest| std::ptr::eq(nearest, *damage))
    };
    let is_safe = |damage: &&Damage| is_shown || is_forced || damage.spares_sound_cells() || damage.tells_old_rows();
    damages.iter().filter(is_nearest).filter(is_safe).collect()
}

impl StoredFeed<'_> {
    fn write_as_csv(
        &self,
        candidate: &Candidate,
        profile: &Profile,
        mender: &mut Mender<'_>,
        out: &mut (dyn Write + Send),
    ) -> Result<()> {
        let (order, names): (Vec<usize>, Vec<String>) = mender.header.iter().cloned().unzip();
        let mut writer = Csv::new(out, false);
        if !profile.source.headerless {
            writer.header(&names).map_err(|error| cannot_write(&error))?;
        }
        self.each_row((source::open_files_with(&candidate.parts, &self.feed.source_settings)?, profile), |row| {
            mender.mend(row);
            writer.row(&mut order.iter().map(|&at| &*row[at]))
        })?;
        writer.finish(&serde_json::Value::Null).map_err(|error| cannot_write(&error))
    }

    /// Writes the file in its own format, and says whether that could be done.
    fn write_in_place(
        &self,
        candidate: &Candidate,
        profile: &Profile,
        mender: &mut Mender<'_>,
        out: &mut (dyn Write + Send),
    ) -> Result<bool> {
        let opened = source::open_files_with(&candidate.parts, &self.feed.source_settings)?;
        let [file] = opened.files() else { return Ok(false) };
        rewrite(file.path(), (profile, &self.settings_for(profile)), mender, out).map_err(|fault| match fault {
            Fault::System(error) => Error::Io(format!("cannot repair {}: {error}", file.part.name)),
            Fault::Content(cause) | Fault::Setting(cause) => {
                Error::invalid(format!("cannot repair {} as it is: {cause}; try --format csv", file.part.name))
            }
        })
    }
}

pub(in crate::app) fn repair(
    context: Context<'_>,
    request: &Repair<'_>,
    out: &mut (dyn Write + Send),
) -> Result<Repaired> {
    let (feed, zone) = (context.config.feed(request.feed)?, context.config.timezone);
    let (stored, mut changes) = (StoredFeed::open(context, feed)?, Vec::new());
    for change in context.changes(request.changes)? {
        if change.feed != feed.name || change.withdrawn {
            let why =
                if change.withdrawn { "was withdrawn".to_owned() } else { format!("is of the feed {}", change.feed) };
            return Err(Error::invalid(format!("change {} {why}", change.id)));
        }
        // One that is named twice, or beside the change that it is a part of, is undone once.
        if changes.iter().all(|(known, _): &(Change, _)| known.id != change.id)
            && change.merged_into.is_none_or(|whole| !request.changes.contains(&whole))
        {
            let assessed = stored.assess(&change)?;
            require_undoable(change.id, &assessed)?;
            changes.push((change, assessed.damages));
        }
    }
    let stamp = request.date.map(|date| Stamp::parse_in(date, zone)).transpose()?;
    let handed_in = |instance| {
        HandedIn { file: Some(request.file), stamp, instance }.candidate(
            &feed.name,
            feed.source.as_ref(),
            zone,
            context.now,
        )
    };
    let only_instance =
        changes.first().and_then(|(change, _)| change.instances.first().filter(|_| change.instances.len() == 1));
    let candidate = handed_in(request.instance)
        .or_else(|error| only_instance.map_or(Err(error), |instance| handed_in(Some(instance))))?;
    let arrival = stored.read(&candidate, Route::HandedIn)?.arrival()?;
    let profile = arrival
        .profile
        .clone()
        .ok_or_else(|| Error::invalid(format!("{} holds no table; `semdrift profile` says why", candidate.name())))?;
    let same = stored.ledger.loads.values().flatten().filter(|load| load.fingerprint == arrival.load.fingerprint);
    let recorded = same.min_by_key(|load| (load.instance != candidate.instance, load.stamp != candidate.stamp));
    let (instance, date) = recorded.map_or((&candidate.instance, candidate.stamp), |load| (&load.instance, load.stamp));
    let seen = match recorded {
        Some(_) => {
            let is_other = |episode: &&Episode| episode.first <= date && !request.changes.contains(&episode.change);
            Seen::Recorded(
                instance.clone(),
                date,
                stored.ledger.live_episodes_of(instance).filter(is_other).cloned().collect(),
            )
        }
        None => Seen::Tried(StoredFeed::open(context, feed)?.try_out(arrival)?),
    };

    let (mut damages, mut notes) = (Vec::new(), Vec::new());
    for (change, of_change) in &changes {
        let found = damage_in(of_change, change, &seen, (date, request.is_forced));
        if found.is_empty() {
            return Err(Error::invalid(format!(
                "{} does not show change {}, so undoing it would do harm; if you are sure that it has it, add --force",
                candidate.name(),
                change.id
            )));
        }
        let found: Vec<Damage> = found.into_iter().map(|damage| damage.fitted_to(&profile)).collect();
        if found.iter().any(Damage::is_partial) {
            notes.push(format!(
                "change {} is in only a part of this file, whose amounts were told from the others by their size",
                change.id
            ));
        } else if found.iter().any(Damage::is_estimate) {
            notes.push(format!(
                "change {} rounded amounts that are no known prices, so a restored one may be off in its last place",
                change.id
            ));
        }
        damages.extend(found);
    }
    damages.sort_by_key(Damage::turn);
    let mut mender = Mender::new(&Vec::from_iter(&damages), &profile, feed.read.unusual_date_format());
    if let Some(damage) = mender.missing {
        let confining = [damage.segment.as_ref().map(|by| &by.0), damage.after.as_ref().map(|by| &by.0)];
        let lacking = damage
            .columns
            .iter()
            .chain(confining.into_iter().flatten())
            .find(|names| names.position(&profile).is_none());
        return Err(Error::invalid(format!(
            "{} has no column {:?}, which undoing change {} needs",
            candidate.name(),
            lacking.map_or("", |names| names.name()),
            damage.change
        )));
    }
    let is_in_place = !(request.as_csv && profile.source.format != "csv")
        && stored.write_in_place(&candidate, &profile, &mut mender, out)?;
    if !is_in_place {
        if !request.as_csv && !request.may_be_csv {
            return Err(Error::invalid(format!(
                "{} cannot be written again in its own format; name an output that ends in .csv",
                candidate.name()
            )));
        }
        notes.extend(
            (!request.as_csv)
                .then(|| "its own format cannot be written again, so its cells are given as CSV".to_owned()),
        );
        stored.write_as_csv(&candidate, &profile, &mut mender, out)?;
    }
    if !(profile.rows - profile.malformed_rows..=profile.rows).contains(&mender.rows) {
        let (met, rows) = (mender.rows, profile.rows);
        return Err(Error::invalid(format!(
            "{met} rows were met in writing {}, and it has {rows}; the output is not to be used",
            candidate.name()
        )));
    }
    Ok(Repaired {
        feed: feed.name.clone(),
        instance: Some(instance.clone()).filter(|instance| !instance.is_empty()),
        date,
        changes: changes.iter().map(|(change, _)| change.id).collect(),
        rows: profile.rows,
        repaired_rows: mender.mended_rows,
        repaired_header: !mender.header.iter().map(|column| &column.1).eq(profile.names()),
        format: if is_in_place { profile.source.format.clone() } else { "csv".to_owned() },
        notes,
    })
}
