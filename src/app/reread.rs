//! Following a change of `read.decimal` or `read.date_format` into a feed's history. Otherwise a new load would
//! differ from the old ones by our own doing, and the vendor would be blamed.

use std::sync::Arc;

use super::{
    StoredFeed,
    arrival::{Arrival, Fetched, Route},
    spelling_change::would_change,
    stored_feed::judging,
    upgrade,
};
use crate::{
    contract::LATENCY,
    detect::Signal,
    model::{Kind, Result, Stamp, wording::counted},
    profile::{Column, Profile, READER, Withheld},
    source::{Candidate, Part},
    store::FileRecord,
    track::{Baseline, Load, News, Profiles},
};

/// Whether a second reading is of the same table, and gives it other numbers or dates without losing any. A file that
/// no longer reads has another spelling than the settings say, as when they follow a change of the vendor's.
fn is_better(second: &Profile, first: &Profile) -> bool {
    let pairs = || first.columns.iter().zip(&second.columns).map(|(first, second)| (&first.tally, &second.tally));
    (second.rows == first.rows && second.names().eq(first.names()))
        && pairs().any(|(first, second)| {
            (first.classes, first.numbers, first.span) != (second.classes, second.numbers, second.span)
        })
        && first
            .columns
            .iter()
            .zip(&second.columns)
            .all(|(first, second)| !is_typed(first) || second.tally.classes.text <= first.tally.classes.text)
}

pub(super) fn is_typed(column: &Column) -> bool {
    column.column_type().is_numeric() || column.column_type().is_temporal()
}

fn has_same_bytes(these: &[FileRecord], those: &[FileRecord]) -> bool {
    these.iter().map(|file| &file.sha256).eq(those.iter().map(|file| &file.sha256))
}

pub(super) fn is_about_latency(signal: &Signal) -> bool {
    signal.claim.fields().rule == Some(LATENCY)
}

/// A load to be read again, with its files if a pass has just found them.
type Suspect<'a> = (Load, Option<&'a Candidate>);

/// A load as it should be on record, with its profile if it was read again.
pub(super) type Mended = (Load, Option<Profile>);

/// Whether what comes of a second reading is stored.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Keep {
    InStore,
    InMemory,
}

impl StoredFeed<'_> {
    /// The `read` settings that the history was read with.
    fn settings_name(&self) -> String {
        format!("read settings of {}", self.name)
    }

    fn settings_of_values(&self) -> serde_json::Value {
        serde_json::json!({"decimal": self.feed.read.decimal, "date_format": self.feed.read.date_format})
    }

    /// Set while loads have been read again and not yet judged again, so that a process that is killed is followed up.
    fn debt_name(&self) -> String {
        format!("replay owed of {}", self.name)
    }

    pub(super) fn was_encrypted(&self, load: &Load) -> bool {
        self.profiles.get(load.id).is_ok_and(|profile| profile.source.is_encrypted)
    }

    /// Reads a load's files again, if they are still what they were.
    pub(super) fn read_again(&self, load: &Load, offered: Option<&Candidate>) -> Result<Option<Arrival>> {
        let files = self.context.store.files_of(load.id)?;
        let part = |file: &FileRecord| Part {
            name: file.name.clone(),
            location: file.location.clone().into(),
            bytes: file.bytes,
            modified: load.arrived_at,
        };
        let recorded = Candidate::of_files(load.instance.clone(), load.stamp, files.iter().map(part).collect());
        let read = match offered {
            Some(offered) => self.read(offered, Route::Listed),
            // A table may have moved on, so its rows only count if they are the same.
            None => self.read(&recorded, if files.is_empty() { Route::Listed } else { Route::HandedIn }),
        };
        let has_same_content = |again: &Arrival| match files.is_empty() {
            true => {
                let is_same_day =
                    |second| self.profiles.get(load.id).is_ok_and(|first| upgrade::is_same_day(&first, second));
                again.load.fingerprint == load.fingerprint || again.profile.as_ref().is_some_and(is_same_day)
            }
            false if self.was_encrypted(load) => {
                again.load.fingerprint == load.fingerprint || has_same_bytes(&again.files, &files)
            }
            false => has_same_bytes(&again.files, &files),
        };
        Ok(read.and_then(Fetched::arrival).ok().filter(has_same_content))
    }

    /// The load and its profile as they should be under today's settings; none if they are so already.
    /// `is_misread` tells from the first profile alone, where the files are gone.
    pub(super) fn reread(
        &self,
        load: &Load,
        offered: Option<&Candidate>,
        is_misread: &dyn Fn(&Profile) -> bool,
    ) -> Result<Option<Mended>> {
        let (first, mut mended) = (self.context.store.profile(load.id)?, load.clone());
        let Some(Arrival { load: again, profile, .. }) = self.read_again(load, offered)? else {
            // Other settings do not mend what an earlier release misread.
            let stays_so = load.on_arrival.is_misread
                && first.source.reader < READER
                && self.feed.read.spelling() == Default::default();
            mended.on_arrival.is_misread = stays_so || is_misread(&first) || would_change(&self.feed.read, &first);
            return Ok((mended.on_arrival.is_misread != load.on_arrival.is_misread).then_some((mended, None)));
        };
        mended.on_arrival.is_misread = false;
        let profile = profile.map(|mut second| {
            // What was taken for free text may now be read as amounts or times.
            let is_still = |at: usize, why| why == Withheld::Personal || !is_typed(&second.columns[at]);
            let withheld =
                first.columns.iter().filter_map(|column| Some((second.position(&column.name)?, column.withheld?)));
            for (at, why) in withheld.filter(|&(at, why)| is_still(at, why)).collect::<Vec<_>>() {
                second.withhold(at, why);
            }
            second.source.stated.keep_manifest_of(&first.source.stated);
            second
        });
        let Some(mut second) =
            profile.filter(|second| is_better(second, &first) || upgrade::corrects(second, &first, &self.feed.read))
        else {
            return Ok(load.on_arrival.is_misread.then_some((mended, None)));
        };
        second.seal(&self.context.store.secret()?);
        (mended.rows, mended.shape_hash, mended.fingerprint) = (again.rows, again.shape_hash, again.fingerprint);
        // A contract is about the values, and all else that was found on arrival stands.
        mended.on_arrival.signals.retain(|signal| signal.kind() != Kind::RuleViolated || is_about_latency(signal));
        mended
            .on_arrival
            .signals
            .extend(again.on_arrival.signals.into_iter().filter(|signal| !is_about_latency(signal)));
        mended.on_arrival.skipped = again.on_arrival.skipped;
        Ok(Some((mended, Some(second))))
    }

    /// Reads each of some loads again, and says whether any has changed.
    fn reread_each(&mut self, loads: Vec<Suspect<'_>>, keep: Keep) -> Result<bool> {
        self.mend_each(loads, keep, "the new `read` settings", |stored, (load, offered)| {
            stored.reread(&load, offered, &|_| false)
        })
    }

    /// Keeps what `mend` makes of each load. `cause` says in the log why they read otherwise.
    pub(super) fn mend_each<T>(
        &mut self,
        loads: Vec<T>,
        keep: Keep,
        cause: &str,
        mend: impl Fn(&Self, T) -> Result<Option<Mended>>,
    ) -> Result<bool> {
        let (store, mut read_again, mut misread) = (self.context.store, 0_usize, 0_usize);
        for load in loads {
            let Some((load, profile)) = mend(self, load)? else { continue };
            *(if load.on_arrival.is_misread { &mut misread } else { &mut read_again }) += 1;
            if keep == Keep::InMemory {
                self.profiles.unstored.extend(profile.map(|profile| (load.id, Arc::new(profile))));
                self.ledger.place(load);
                continue;
            }
            self.write(|stored| {
                let Some(known) =
                    stored.ledger.load_mut(&load.instance, load.stamp).filter(|known| known.id == load.id)
                else {
                    return Ok(());
                };
                *known = Load { judgement: std::mem::take(&mut known.judgement), ..load };
                store.update_reading(known)?;
                profile.iter().try_for_each(|profile| store.put_profile(known.id, profile).map(drop))?;
                stored.profiles.clear();
                store.set(&stored.debt_name(), &true)
            })?;
        }
        let feed = &self.feed.name;
        if read_again > 0 && keep == Keep::InStore {
            tracing::warn!("feed {feed}: read {} again, with {cause}", counted(read_again, "load"));
        }
        if misread > 0 && keep == Keep::InStore {
            let loads = counted(misread, "load");
            tracing::warn!(
                "feed {feed}: left {loads} out of the history: they would read otherwise with {cause}, and the files are gone"
            );
        }
        Ok(read_again + misread > 0)
    }

    /// Learns each baseline again from those of its loads that are read rightly, and judges all loads again.
    fn relearn(&mut self) -> Result<News> {
        let mut relearned = Vec::new();
        for baseline in self.ledger.baselines.iter() {
            let is_sound = |&&(id, stamp): &&(i64, Stamp)| match self.ledger.load(&baseline.instance, stamp) {
                Some(load) if load.id == id => !load.on_arrival.is_misread,
                // A correction has taken its place, so it was not read again.
                _ => self.profiles.get(id).is_ok_and(|profile| !would_change(&self.feed.read, &profile)),
            };
            let sound =
                baseline.loads.iter().filter(is_sound).map(|&(id, stamp)| Ok((id, stamp, self.profiles.get(id)?)));
            let sound: Vec<_> = sound.collect::<Result<_>>()?;
            relearned.push(match sound.is_empty() {
                true => Baseline { is_misread: true, ..baseline.clone() },
                false => {
                    let (through, newest_id) = (baseline.through, baseline.newest_id);
                    Baseline {
                        through,
                        newest_id,
                        ..Baseline::of(baseline.id, &baseline.instance, &sound, &self.feed.rules)
                    }
                }
            });
        }
        self.ledger.baselines.iter_mut().zip(relearned).for_each(|(baseline, relearned)| *baseline = relearned);
        let first_loads = self.ledger.loads.values().filter_map(|loads| loads.first());
        let starts: Vec<(String, Stamp)> = first_loads.map(|load| (load.instance.clone(), load.stamp)).collect();
        self.ledger.replay(&starts, &judging(self.feed, &self.profiles))
    }

    fn replay_if_owed(&mut self) -> Result<()> {
        let store = self.context.store;
        if store.setting(&self.debt_name())? != Some(true) {
            return Ok(());
        }
        self.edit(
            |stored| Ok(((), stored.relearn()?)),
            |stored, (), news| {
                stored.ledger.baselines.iter().try_for_each(|baseline| store.update_baseline(baseline))?;
                store.set(&stored.debt_name(), &false)?;
                stored.tell(news)
            },
        )
    }

    /// The loads that today's settings may read otherwise; none where the settings are those on record.
    fn suspects(&self) -> Result<Option<Vec<Suspect<'static>>>> {
        let (store, settings) = (self.context.store, &self.feed.read);
        let recorded: Option<serde_json::Value> = store.setting(&self.settings_name())?;
        if recorded == Some(self.settings_of_values()) {
            return Ok(None);
        }
        // Where the settings were not recorded, only a load's own spelling can show that it had others.
        if recorded.is_none() && settings.decimal.is_none() && settings.date_format.is_none() {
            return Ok(Some(Vec::new()));
        }
        let mut suspects = Vec::new();
        for load in self.ledger.loads.values().flatten().filter(|load| load.is_readable()) {
            if recorded.is_some() || would_change(settings, &store.profile(load.id)?) {
                suspects.push((load.clone(), None));
            }
        }
        Ok(Some(suspects))
    }

    /// Judges the history again, where loads have been mended now or by a process that was killed.
    pub(super) fn replay_after_mending(&mut self, has_changed: bool, keep: Keep) -> Result<()> {
        match keep {
            Keep::InStore => self.replay_if_owed(),
            Keep::InMemory if has_changed || self.context.store.setting(&self.debt_name())? == Some(true) => {
                self.relearn().map(drop)
            }
            Keep::InMemory => Ok(()),
        }
    }

    /// Reads the history again if the feed's `read` settings have changed, or the release that reads it.
    pub fn follow_read_settings(&mut self) -> Result<()> {
        if let Some(suspects) = self.suspects()? {
            self.reread_each(suspects, Keep::InStore)?;
            self.context.store.set(&self.settings_name(), &self.settings_of_values())?;
        }
        self.follow_upgrade(Keep::InStore)?;
        self.replay_if_owed()
    }

    /// The same for a dry run, which stores nothing.
    pub fn try_out_read_settings(&mut self) -> Result<()> {
        let has_changed = self.reread_each(self.suspects()?.unwrap_or_default(), Keep::InMemory)?;
        let is_upgraded = self.follow_upgrade(Keep::InMemory)?;
        self.replay_after_mending(has_changed || is_upgraded, Keep::InMemory)
    }

    /// Whether an arrival is the very files of a recorded load, which other settings now make less of.
    /// Settings that follow the vendor to a new delimiter or title do not fit its old files.
    pub fn is_spoiled_copy(&self, arrival: &Arrival) -> Result<bool> {
        let known = self.ledger.load(&arrival.load.instance, arrival.load.stamp);
        let Some(known) = known.filter(|known| known.is_readable() && !arrival.files.is_empty()) else {
            return Ok(false);
        };
        if !has_same_bytes(&arrival.files, &self.context.store.files_of(known.id)?) {
            return Ok(false);
        }
        let (first, settings) = (self.profiles.get(known.id)?, &self.feed.read);
        let typed = |load: &Profile| load.columns.iter().filter(|column| is_typed(column)).count();
        let has_lost_header =
            |second: &Profile| second.source.headerless && !first.source.headerless && settings.header.is_none();
        let has_lost_columns =
            |second: &Profile| second.columns.len() < first.columns.len() || typed(second) < typed(&first);
        Ok(arrival
            .profile
            .as_ref()
            .is_none_or(|second| has_lost_header(second) || (has_lost_columns(second) && settings.sheet.is_none())))
    }

    /// Reads the misread loads again whose files have turned up, as after a move or an outage.
    pub fn mend_misread(&mut self, found: &[Candidate]) -> Result<()> {
        let misread = |found: &Candidate| {
            self.ledger.load(&found.instance, found.stamp).filter(|load| load.on_arrival.is_misread)
        };
        let loads = found.iter().filter_map(|found| Some((misread(found)?.clone(), Some(found)))).collect();
        self.reread_each(loads, Keep::InStore)?;
        self.replay_if_owed()
    }
}
