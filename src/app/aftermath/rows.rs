//! A change's rows, read again from the files. The store keeps no rows but a sample, so the files' hashes are checked.

use std::{
    collections::BTreeSet,
    path::{Component, Path, PathBuf},
};

use serde::Serialize;

use super::{assessed, cannot_write};
use crate::{
    app::{Context, StoredFeed, arrival::sha256, purge::with_other_names},
    model::{Error, Result, Stamp},
    profile::Withheld,
    render::rows::RowWriter,
    repair::{Damage, Mender},
    source::{self, Candidate, Opened, Part, Watched},
    store::FileRecord,
    track::{Load, Profiles},
};

pub struct RowsQuery<'a> {
    pub change: i64,
    /// Only the loads of this date.
    pub date: Option<&'a str>,
    pub instance: Option<&'a str>,
    pub with_personal: bool,
}

/// A file whose rows are left out.
#[derive(Serialize)]
pub struct Missing {
    pub instance: Option<String>,
    pub date: Stamp,
    /// None for a load from a database.
    pub file: Option<String>,
    pub reason: Why,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Why {
    Gone,
    /// Its SHA-256, or the digest of its rows, is not the one on record.
    Changed,
    /// A profile was handed in, which holds no rows.
    Profile,
    /// It came through the API, and is not in the feed's folder.
    Sent,
}

impl std::fmt::Display for Missing {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let why = [
            "is gone",
            "has changed since it was judged",
            "came as a profile, which holds no rows",
            "is not on this machine",
        ];
        match &self.file {
            Some(file) => write!(f, "{file}, of {}, {}", self.date, why[self.reason as usize]),
            None => write!(f, "the load of {} is gone, or has changed since it was judged", self.date),
        }
    }
}

#[derive(Default, Serialize)]
pub struct RowsRead {
    pub change: i64,
    pub count: u64,
    /// The loads that were read.
    pub loads: u64,
    pub missing: Vec<Missing>,
    /// The personal columns that are left out.
    pub left_out: Vec<String>,
    /// No test tells the affected rows from the others, so all rows of the loads are given.
    pub all_rows: bool,
}

/// One column of the output, which goes by its original name through renames.
struct Heading {
    original_name: String,
    name: String,
    is_personal: bool,
}

impl StoredFeed<'_> {
    /// The columns of some loads, each under its latest name.
    fn headings(&self, loads: &[&Load]) -> Result<Vec<Heading>> {
        let marked = self.feed.rules.columns.iter().filter(|(_, rules)| rules.personal == Some(true));
        let marked = with_other_names(&self.ledger, marked.map(|(name, _)| name.clone()).collect());
        let mut headings: Vec<Heading> = Vec::new();
        for load in loads.iter().rev() {
            for column in &self.profiles.get(load.id)?.columns {
                let original_name = load.judgement.renames.original_of(&column.name);
                let is_personal = column.withheld == Some(Withheld::Personal) || marked.contains(&column.name);
                match headings.iter_mut().find(|known| known.original_name == original_name) {
                    Some(known) => known.is_personal |= is_personal,
                    None => headings.push(Heading {
                        original_name: original_name.to_owned(),
                        name: column.name.clone(),
                        is_personal,
                    }),
                }
            }
        }
        Ok(headings)
    }

    /// The file where it was, or else under its name in today's folders, if it is still what it was.
    fn find_again(&self, file: &FileRecord, load: &Load) -> Result<std::result::Result<Opened<'static>, Why>> {
        // The name may be another machine's, so each end of it is tried, and none that leads out of the folder.
        let steps = Path::new(&file.name).components().rev().take_while(|step| matches!(step, Component::Normal(_)));
        let ends = steps.scan(PathBuf::new(), |end, step| {
            *end = [step].into_iter().chain(end.components()).collect();
            Some(end.clone())
        });
        let layouts = self.feed.source.layouts();
        let moved = ends.flat_map(|end| layouts.iter().map(move |layout| layout.root.join(&end)));
        let mut places = vec![PathBuf::from(&file.location)];
        places.extend(moved.filter(|place| place.is_file()));
        let mut why = if file.is_sent { Why::Sent } else { Why::Gone };
        for location in places {
            let is_in_place = location == Path::new(&file.location);
            let part = Part { name: file.name.clone(), location, bytes: file.bytes, modified: load.arrived_at };
            let candidate = Candidate::of_files(load.instance.clone(), load.stamp, vec![part]);
            let Ok(opened) = source::open_load(&candidate, &self.feed.source_settings) else { continue };
            let path = opened.files()[0].path().to_owned();
            let digest = Watched::begin(format!("read {}", path.display()), move |pulse| Ok(sha256(&path, pulse).ok()));
            match digest.wait(self.feed.timeout)? {
                Some((digest, _)) if digest == file.sha256 => return Ok(Ok(opened)),
                // Encrypting a file again gives it other bytes, and leaves its rows as they were.
                Some(_) if is_in_place && self.was_encrypted(load) && self.read_again(load, None)?.is_some() => {
                    return Ok(Ok(opened));
                }
                Some(_) => why = Why::Changed,
                None => {}
            }
        }
        Ok(Err(why))
    }

    /// A load as it was judged. What is missing of it is noted, and then none of it is given.
    fn open_again(&self, load: &Load, missing: &mut Vec<Missing>) -> Result<Option<Opened<'_>>> {
        let (files, known) = (self.context.store.files_of(load.id)?, missing.len());
        if files.is_empty() {
            if self.read_again(load, None)?.is_none() {
                missing.push(missing_of(load, None, Why::Gone));
                return Ok(None);
            }
            return self
                .feed
                .source
                .open(&Candidate::of_rows(load.instance.clone(), load.stamp), self.feed.rules.timezone)
                .map(Some);
        }
        let mut parts = Vec::new();
        for file in &files {
            match self.find_again(file, load)? {
                Ok(Opened::Files { parts: found, .. }) => parts.extend(found),
                other => missing.push(missing_of(load, Some(file), other.err().unwrap_or(Why::Gone))),
            }
        }
        Ok((missing.len() == known).then(|| Opened::of_files(parts)))
    }
}

fn missing_of(load: &Load, file: Option<&FileRecord>, reason: Why) -> Missing {
    let instance = Some(load.instance.clone()).filter(|instance| !instance.is_empty());
    Missing { instance, date: load.stamp, file: file.map(|file| file.location.clone()), reason }
}

/// `load` and `instance` come first. A column of the feed that has a name already in use gets a number.
fn header(has_instances: bool, headings: &[Heading]) -> Vec<String> {
    let mut names: Vec<String> = Vec::new();
    let own = ["load"].into_iter().chain(has_instances.then_some("instance"));
    for name in own.chain(headings.iter().map(|heading| heading.name.as_str())) {
        let mut spellings = (1..).map(|n| if n == 1 { name.to_owned() } else { format!("{name}_{n}") });
        names.extend(spellings.find(|spelling| !names.contains(spelling)));
    }
    names
}

pub(in crate::app) fn affected_rows(
    context: Context<'_>,
    query: &RowsQuery<'_>,
    writer: &mut dyn RowWriter,
) -> Result<RowsRead> {
    let (stored, change, assessed) = assessed(context, query.change)?;
    let date = query.date.map(|date| Stamp::parse_in(date, context.config.timezone)).transpose()?;
    let keys: BTreeSet<_> =
        assessed.damages.iter().flat_map(|damage| &damage.loads).map(|(instance, stamp)| (*stamp, instance)).collect();
    let is_asked_for = |(stamp, instance): &(Stamp, &String)| {
        date.is_none_or(|date| (date..=date.end()).contains(stamp))
            && query.instance.is_none_or(|only| only == *instance)
    };
    let loads: Vec<&Load> = keys
        .into_iter()
        .filter(is_asked_for)
        .filter_map(|(stamp, instance)| stored.ledger.load(instance, stamp))
        .collect();
    if loads.is_empty() {
        let which = if date.is_some() || query.instance.is_some() { "such load" } else { "load with rows" };
        return Err(Error::invalid(format!(
            "change {} is in no {which}; `semdrift changes show {0}` has its dates",
            change.id
        )));
    }
    let (left_out, headings): (Vec<Heading>, Vec<Heading>) =
        stored.headings(&loads)?.into_iter().partition(|heading| heading.is_personal && !query.with_personal);
    let mut read = RowsRead {
        change: change.id,
        left_out: left_out.into_iter().map(|heading| heading.name).collect(),
        all_rows: assessed.damages.iter().any(|damage| damage.obstacle().is_some() && !damage.tells_rows()),
        ..RowsRead::default()
    };
    let has_instances = !change.instances.is_empty();
    writer.header(&header(has_instances, &headings)).map_err(|error| cannot_write(&error))?;
    for load in loads {
        let Some(content) = stored.open_again(load, &mut read.missing)? else { continue };
        let (profile, key) = (stored.profiles.get(load.id)?, (load.instance.clone(), load.stamp));
        let damages: Vec<&Damage> = assessed.damages.iter().filter(|damage| damage.loads.contains(&key)).collect();
        let mut mender = Mender::new(&damages, &profile, None);
        let positions: Vec<Option<usize>> =
            headings.iter().map(|heading| load.judgement.renames.position(&profile, &heading.original_name)).collect();
        let own =
            Vec::from_iter([load.stamp.to_string()].into_iter().chain(has_instances.then(|| load.instance.clone())));
        let rows = stored.each_row((content, &profile), |row| {
            if !mender.touches(row) {
                return Ok(());
            }
            read.count += 1;
            writer
                .row(&mut own.iter().map(String::as_str).chain(positions.iter().map(|at| at.map_or("", |at| &row[at]))))
        })?;
        match rows == 0 && load.rows > 0 {
            true => read.missing.push(missing_of(load, context.store.files_of(load.id)?.first(), Why::Profile)),
            false => read.loads += 1,
        }
    }
    writer.finish(&serde_json::json!(read)).map_err(|error| cannot_write(&error))?;
    Ok(read)
}
