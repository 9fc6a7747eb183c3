//! What follows an alert: the affected rows, the SQL that undoes the change, and the repaired file. None writes to the store.

mod repair;
mod rows;
mod sql;

use std::{borrow::Cow, io};

pub(super) use repair::repair;
pub use repair::{Repair, Repaired};
pub(super) use rows::affected_rows;
pub use rows::{RowsQuery, RowsRead};
pub use sql::{Sql, SqlQuery};
pub(super) use sql::{recodes, sql};

use super::{Context, StoredFeed, evidence::Assessed};
use crate::{
    model::{Error, Result},
    profile::{Batch, Observer, Options, Profile},
    read::{Job, ReadSettings, UsualReading},
    repair::Row,
    source::Opened,
    track::Change,
};

fn cannot_write(error: &io::Error) -> Error {
    Error::Io(format!("cannot write the output: {error}"))
}

/// A change that still holds, with what it did.
fn assessed(context: Context<'_>, id: i64) -> Result<(StoredFeed<'_>, Change, Assessed)> {
    let (stored, change) = context.change(id)?;
    stored.feed.require_sound_contract()?;
    if change.withdrawn {
        return Err(Error::invalid(format!("change {id} was withdrawn, so no load on record has it")));
    }
    for part in change.parts_elsewhere() {
        tracing::warn!("change {part}, which was merged into it, is of another feed; ask for it by its own id");
    }
    let assessed = stored.assess(&change)?;
    Ok((stored, change, assessed))
}

fn require_undoable(id: i64, assessed: &Assessed) -> Result<()> {
    assessed.obstacle().map_or(Ok(()), |why| {
        Err(Error::invalid(format!("change {id} cannot be undone: {why}; ask the vendor for a corrected file")))
    })
}

/// Hands each row on, with its cells in the order of a profile's columns.
struct EachRow<'a, F> {
    profile: &'a Profile,
    visit: F,
    rows: u64,
    /// An observer cannot end the reading, so the first error waits here.
    outcome: io::Result<()>,
}

impl<F: FnMut(&mut Row<'_>) -> io::Result<()> + Send> Observer for EachRow<'_, F> {
    fn observe(&mut self, names: &[String], batch: &Batch) {
        let positions: hashbrown::HashMap<&str, usize> = names.iter().map(String::as_str).zip(0..).collect();
        let columns: Vec<_> = self.profile.names().map(|name| batch.columns.get(*positions.get(name)?)).collect();
        let mut row = vec![Cow::Borrowed(""); columns.len()];
        self.rows += batch.rows as u64;
        for number in 0..batch.rows {
            if self.outcome.is_err() {
                return;
            }
            for (cell, column) in row.iter_mut().zip(&columns) {
                let bytes = column.map_or(&b""[..], |column| column.text_of(column.cells[number]));
                *cell = simdutf8::basic::from_utf8(bytes).unwrap_or_default().into();
            }
            self.outcome = (self.visit)(&mut row);
        }
    }
}

impl StoredFeed<'_> {
    /// Reads a load as it was read for its profile, and gives the number of its rows.
    fn each_row(
        &self,
        (content, profile): (Opened<'_>, &Profile),
        visit: impl FnMut(&mut Row<'_>) -> io::Result<()> + Send,
    ) -> Result<u64> {
        let mut observer = EachRow { profile, visit, rows: 0, outcome: Ok(()) };
        content.profile(Job {
            settings: self.settings_for(profile),
            options: Options { counts_nothing: true, ..Options::default() },
            observer: Some(&mut observer),
            ..Job::default()
        })?;
        observer.outcome.map(|()| observer.rows).map_err(|error| cannot_write(&error))
    }

    fn settings_for(&self, profile: &Profile) -> ReadSettings {
        let source = &profile.source;
        let names = profile.names().filter(|_| !source.headerless).map(str::to_owned).collect();
        let usual = UsualReading { headerless: source.headerless, names, records: source.records.clone() };
        ReadSettings { usual, ..self.feed.read.clone() }
    }
}
