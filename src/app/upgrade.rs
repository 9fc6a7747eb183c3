//! Following a release that reads some files better into a feed's history. Otherwise the first load after an upgrade
//! would differ from the old ones by our own doing, and the vendor would be blamed.

use super::{
    StoredFeed,
    arrival::Arrival,
    reread::{Keep, Mended, is_typed},
};
use crate::{
    model::{ColumnType, Result},
    profile::{Column, Profile, READER, composed},
    read::ReadSettings,
    sketch::stats::latest,
    track::{Load, Profiles},
};

/// So many of an instance's latest loads are tried, since an empty or an odd one may read the same either way.
const LOADS_TRIED: usize = 3;
/// Typed values have gained or lost these in their spelling: percentages, lists, durations, UUIDs, commas and bytes.
const RESPELLING_MARKS: [char; 6] = ['%', '[', ':', '-', ',', '\\'];
/// A file has no more types of record than this below its header.
const MOST_RECORD_TYPES: u64 = 8;
const CAUSE: &str = "the rules of this release";

fn is_old(profile: &Profile) -> bool {
    profile.source.reader < READER
}

/// Whether an earlier release read the same bytes otherwise, and today's settings still fit them.
pub(super) fn corrects(second: &Profile, first: &Profile, settings: &ReadSettings) -> bool {
    let summary = |load: &Profile| (load.fingerprint(), load.shape_hash(), load.malformed_rows);
    let typed = |load: &Profile| load.columns.iter().filter(|column| is_typed(column)).count();
    // Settings that have followed the vendor to a new delimiter or title spoil its old files.
    let is_spoiled = (second.source.headerless && !first.source.headerless && settings.skip_rows.is_some())
        || (typed(second) < typed(first)
            && (settings.delimiter.is_some() || settings.sheet.is_some() || settings.decimal.is_some()));
    // Approval learns the control totals from figures that an earlier release did not note.
    is_old(first) && (summary(first) != summary(second) || second.source.stated.digest().is_some()) && !is_spoiled
}

/// Whether a column of a format with types is now spelled in one of the new ways.
fn is_respelled(old: &Column, new: &Column) -> bool {
    let marks = |column: &Column| {
        let form = column.commonest_form()?.0;
        Some((RESPELLING_MARKS.map(|mark| form.contains(mark)), column.tally.classes.padded > 0))
    };
    marks(old).zip(marks(new)).is_some_and(|(old, new)| old != new)
}

/// Whether the values that a column has kept are numbers or dates by today's rules. So they may be if it kept none.
fn is_typed_now(column: &Column) -> bool {
    match column.complete {
        true => is_typed(&column.rewritten(Some)),
        false => column.values.iter().all(|(text, _)| column.reading.position(text).is_some()),
    }
}

fn has_loose_accents(load: &Profile) -> bool {
    let mut texts =
        load.names().chain(load.columns.iter().flat_map(|column| column.values.iter().map(|value| value.0)));
    texts.any(|text| composed(text) != text)
}

/// A title, an envelope or a whole line was taken for the header, or a border, a record's type or a map for a column.
/// A vendor that drops or renames a column leaves the others as they were.
fn has_misread_names(old: &Profile, new: &Profile) -> bool {
    let lost: Vec<&str> = old.names().filter(|name| new.position(name).is_none()).collect();
    let is_ours = |name: &&str| {
        let is_type = old.position(name) == Some(0)
            && old.columns.len() == new.columns.len() + 1
            && !name.contains(char::is_lowercase);
        let is_map = new.names().any(|inner| inner.strip_prefix(name).is_some_and(|rest| rest.starts_with('.')));
        name.starts_with("column_") || (is_type && old.columns[0].distinct <= MOST_RECORD_TYPES) || is_map
    };
    !lost.is_empty() && (lost.len() == old.columns.len() || lost.iter().all(is_ours))
}

/// Whether an old load, whose files are gone, differs from a new one in a way that better reading explains.
fn may_be_misread(old: &Profile, new: &Profile) -> bool {
    let pairs = || old.columns.iter().filter_map(|column| Some((column, new.column(&column.name)?)));
    let source = &new.source;
    let has_more_than_a_table = source.stated.other_lines > source.stated.files()
        || source.has_objects
        || source.format == "fixed_width"
        || source.records.as_ref().is_some_and(|path| !path.is_empty() && old.rows <= 1);
    let has_types = !source.is_json() && source.encoding.is_none() && source.format == old.source.format;
    let was_text = |(old, new): (&Column, &Column)| {
        old.column_type() == ColumnType::String && is_typed(new) && (has_more_than_a_table || is_typed_now(old))
    };
    is_old(old)
        && ((has_more_than_a_table && has_misread_names(old, new))
            || pairs().any(|(old, new)| was_text((old, new)) || (has_types && is_respelled(old, new)))
            || has_loose_accents(old))
}

/// Whether a table's rows of one day are the recorded ones, but for how this release spells them.
pub(super) fn is_same_day(first: &Profile, second: &Profile) -> bool {
    let is_same =
        |old: &Column| second.column(&old.name).is_none_or(|new| old.has_same_cells(new) || is_respelled(old, new));
    first.rows == second.rows && may_be_misread(first, second) && first.columns.iter().all(is_same)
}

impl StoredFeed<'_> {
    fn reader_name(&self) -> String {
        format!("reader of {}", self.name)
    }

    fn readable_loads(&self, instance: &str) -> Vec<Load> {
        self.ledger.loads_of(instance).iter().filter(|load| load.is_readable()).cloned().collect()
    }

    /// A second reading that differs from the first, of a few loads that stand for an instance's history.
    fn corrected_example(&self, instance: &str, loads: &[Load]) -> Result<Option<Profile>> {
        let baseline = self.ledger.latest_baseline(instance);
        let codes = baseline
            .iter()
            .flat_map(|baseline| &baseline.learned.columns)
            .flat_map(|column| column.codes.iter().flatten());
        let has_loose_code = codes.into_iter().any(|code| composed(code) != code.as_str());
        let approved = loads.iter().rev().filter(|load| baseline.is_some_and(|baseline| baseline.has(load)));
        let approved = approved.take(if has_loose_code { usize::MAX } else { 1 });
        for load in latest(loads, LOADS_TRIED).iter().rev().chain(approved) {
            if is_old(&*self.profiles.get(load.id)?)
                && let Some((_, Some(second))) = self.reread(load, None, &|_| false)?
            {
                return Ok(Some(second));
            }
        }
        Ok(None)
    }

    /// Of partitions with unique names, an earlier release took one file for the whole load.
    fn may_be_misread(&self, load: &Load, old: &Profile, new: &Profile) -> bool {
        let is_one_file = || self.context.store.files_of(load.id).is_ok_and(|files| files.len() == 1);
        let is_one_part = new.source.stated.files() > 1
            && old.rows * new.source.stated.files() < 2 * new.rows
            && 3 * old.rows < 2 * new.rows;
        may_be_misread(old, new) || (is_old(old) && is_one_part && is_one_file())
    }

    /// Reads an instance's old loads again. Those whose files are gone are held against `example`.
    fn reread_old_loads(&mut self, loads: Vec<Load>, example: &Profile, keep: Keep) -> Result<bool> {
        self.mend_each(loads, keep, CAUSE, |stored, load| match is_old(&*stored.profiles.get(load.id)?) {
            true => stored.reread(&load, None, &|first| stored.may_be_misread(&load, first, example)),
            false => Ok(None),
        })
    }

    /// A load that nothing could be made of, if something can now.
    fn read_at_last(&self, load: Load) -> Result<Option<Mended>> {
        let Some(Arrival { load: again, profile: Some(mut profile), .. }) = self.read_again(&load, None)? else {
            return Ok(None);
        };
        profile.seal(&self.context.store.secret()?);
        let Load { rows, shape_hash, fingerprint, on_arrival, .. } = again;
        Ok(Some((Load { rows, shape_hash, fingerprint, on_arrival, ..load }, Some(profile))))
    }

    /// Reads the history again where an earlier release read it otherwise, once. Says whether any load has changed.
    pub(super) fn follow_upgrade(&mut self, keep: Keep) -> Result<bool> {
        let store = self.context.store;
        if store.setting(&self.reader_name())? == Some(READER) {
            return Ok(false);
        }
        let mut has_changed = false;
        for instance in Vec::from_iter(self.ledger.loads.keys().cloned()) {
            let loads = self.readable_loads(&instance);
            if let Some(example) = self.corrected_example(&instance, &loads)? {
                has_changed |= self.reread_old_loads(loads, &example, keep)?;
            }
        }
        let unreadable = self.ledger.loads.values().flatten().filter(|load| !load.is_readable()).cloned().collect();
        has_changed |= self.mend_each(unreadable, keep, CAUSE, Self::read_at_last)?;
        if keep == Keep::InStore {
            store.set(&self.reader_name(), &READER)?;
        }
        Ok(has_changed)
    }

    /// Where the old files are gone, only the first new load can show that they were misread.
    pub(super) fn allow_for_upgrade(&mut self, arrival: &Arrival, keep: Keep) -> Result<()> {
        let (instance, Some(new)) = (arrival.load.instance.as_str(), &arrival.profile) else { return Ok(()) };
        // A new instance is held against the one that it is like.
        let lender = self.lender_of(instance).filter(|_| self.ledger.loads_of(instance).is_empty());
        let instance = &lender.unwrap_or(instance).to_owned();
        let is_guide = |load: &&Load| load.is_readable() && load.rows > 0 && !load.on_arrival.is_misread;
        let Some(last) = self.ledger.loads_of(instance).iter().rfind(is_guide) else { return Ok(()) };
        if is_old(new)
            || !self.may_be_misread(last, &*self.profiles.get(last.id)?, new)
            || self.read_again(last, None)?.is_some()
        {
            return Ok(());
        }
        let has_changed = self.reread_old_loads(self.readable_loads(instance), new, keep)?;
        self.replay_after_mending(has_changed, keep)
    }
}
