//! A feed's readers: from the store where their source is unchanged, and else parsed anew.

mod files;

use std::collections::{BTreeMap, BTreeSet};

use files::{Listed, Sort, matches_of, read_files, show_rows};

use super::{StoredFeed, purge::with_other_names};
use crate::{
    model::{Claim, Class, Error, Result, suggestion},
    readers::{Catalog, FeedReaders, Found, Hits, Readership, column_key, read_log},
    sketch::hash,
    track::{Change, Profiles},
};

/// Raise this when statements are followed otherwise, and every source is parsed once more.
const PARSING: u32 = 1;
/// The source under which the store has all SQL files and manifests together.
const ALL_FILES: &str = "";

fn digest(of: &impl serde::Serialize) -> i64 {
    hash(&serde_json::to_vec(of).unwrap_or_default()).cast_signed()
}

/// A feed's columns, past and present.
struct Columns {
    /// The newest load's come first. Each says whether its values may be kept.
    all: Vec<(String, bool)>,
    present: usize,
}

impl StoredFeed<'_> {
    fn columns_for_readers(&self) -> Result<Columns> {
        let latest = self.ledger.loads.values().filter_map(|loads| loads.iter().rfind(|load| load.is_readable()));
        let newest = latest.max_by_key(|load| load.stamp).map(|load| self.profiles.get(load.id)).transpose()?;
        let present = newest.iter().flat_map(|profile| &profile.columns).map(|column| (&column.name, column.withheld));
        let learned = self.ledger.baselines.iter().flat_map(|baseline| &baseline.learned.columns);
        let seen: Vec<_> = present.clone().chain(learned.map(|column| (&column.name, column.withheld))).collect();
        let marked =
            self.feed.rules.columns.iter().filter(|(_, rules)| rules.personal == Some(true)).map(|column| column.0);
        let withheld = seen.iter().filter(|column| column.1.is_some()).map(|column| column.0).chain(marked);
        let withheld = with_other_names(&self.ledger, withheld.cloned().collect());
        let promised =
            self.feed.contracts.all().flat_map(|contract| &contract.table().fields).map(|field| field.name.as_str());
        let changed = self.ledger.episodes.values().flat_map(|episode| episode.opening.signal.columns());
        // Of a column that no load at hand has, it is not known whether it is personal.
        let others: BTreeSet<&str> = promised.chain(changed).collect();
        let all = seen
            .iter()
            .map(|column| (column.0.as_str(), !withheld.contains(column.0)))
            .chain(others.into_iter().map(|name| (name, false)));
        let mut known = BTreeSet::new();
        let all =
            all.filter(|column| known.insert(column.0)).map(|(name, is_kept)| (name.to_owned(), is_kept)).collect();
        Ok(Columns { all, present: present.count() })
    }

    /// What the store has of a source, or else what `parse` finds. It is kept unless `parse` adds to the errors.
    fn found_in(
        &self,
        (source, signature): (&str, i64),
        (catalog, errors): (&mut Catalog, &mut Vec<String>),
        parse: impl FnOnce(&mut Catalog, &mut Vec<String>) -> std::result::Result<Found, String>,
    ) -> Result<Found> {
        let (store, known_errors) = (self.context.store, errors.len());
        if let Some(found) = store.found_readers(self.name, source, signature)? {
            catalog.recall(&found);
            return Ok(found);
        }
        let found = parse(catalog, errors).map_err(|error| errors.push(error)).unwrap_or_default();
        if errors.len() == known_errors
            && let Err(error) = store.keep_readers(self.name, source, signature, &found)
        {
            tracing::warn!("feed {}: its readers will be parsed again: {error}", self.feed.name);
        }
        Ok(found)
    }

    fn readership_of(&self, columns: &Columns) -> Result<Readership> {
        let (mut readership, mut listed) = (Readership::default(), BTreeMap::new());
        for pattern in &self.feed.readers {
            let files =
                matches_of(pattern, self.context.config.folder()).map_err(|error| readership.errors.push(error));
            listed.extend(files.unwrap_or_default().into_iter().map(|file| (file.name.clone(), file)));
        }
        let (logs, files): (Vec<&Listed>, Vec<&Listed>) = listed.values().partition(|file| file.sort == Sort::Log);
        let mut catalog = Catalog::new(&self.feed.tables, &columns.all);
        let signature = digest(&(PARSING, &catalog, &files));
        let found =
            self.found_in((ALL_FILES, signature), (&mut catalog, &mut readership.errors), |catalog, errors| {
                read_files(&files, catalog, errors)
            })?;
        readership.add(found);
        // A log is read with the views that came before it, so it is parsed again when they change.
        let mut views = digest(&catalog);
        for log in logs.iter().filter(|log| log.bytes > 0) {
            let found = self.found_in(
                (&log.name, digest(&(PARSING, views, log))),
                (&mut catalog, &mut readership.errors),
                |catalog, _| {
                    tracing::info!("feed {}: parsing {}", self.feed.name, log.name);
                    read_log(&log.name, catalog, |observer| show_rows(log, observer))
                },
            )?;
            views = if found.defines_views() { digest(&catalog) } else { views };
            readership.add(found);
        }
        let kept: Vec<&str> = logs.iter().map(|log| log.name.as_str()).chain([ALL_FILES]).collect();
        if let Err(error) = self.context.store.forget_readers(self.name, &kept) {
            tracing::warn!("feed {}: the readers of logs that are gone stay in the store: {error}", self.feed.name);
        }
        Ok(readership)
    }

    /// None for a feed that names no readers. A large log takes a while, so the store must not be held meanwhile.
    pub fn readership(&self) -> Option<Readership> {
        if self.feed.readers.is_empty() || self.feed.contract_fault.is_some() {
            return None;
        }
        // An alert matters more than its list of readers.
        let found = self.columns_for_readers().and_then(|columns| self.readership_of(&columns));
        let mut readership = Readership::default();
        match found {
            Ok(found) => readership = found,
            Err(error) => readership.errors.push(error.to_string()),
        }
        readership.errors.iter().for_each(|error| tracing::warn!("feed {}: {error}", self.feed.name));
        Some(readership)
    }

    pub fn hit_by(&self, change: &Change, readership: &Readership) -> Hits {
        let claims =
            change.findings().into_iter().filter(|finding| finding.class() != Class::Delivery).map(|finding| {
                let names = finding
                    .signal
                    .columns()
                    .chain(finding.original_names.iter().map(String::as_str))
                    .map(str::to_owned);
                let names = match finding.claim() {
                    Claim::ColumnRenamed { to, .. } => names.filter(|name| name != to).collect(),
                    _ => with_other_names(&self.ledger, names.collect()),
                };
                (finding.claim(), names)
            });
        readership.hit_by(&claims.collect::<Vec<_>>())
    }

    pub fn readers(&self, only: Option<&str>) -> Result<FeedReaders> {
        let feed = self.feed;
        feed.require_sound_contract()?;
        let columns = self.columns_for_readers()?;
        let names = || columns.all.iter().map(|column| column.0.as_str());
        let as_in_file = |asked| {
            names().find(|name| *name == asked).or_else(|| names().find(|name| column_key(name) == column_key(asked)))
        };
        let only = only.map(|asked| as_in_file(asked).unwrap_or(asked));
        if feed.readers.is_empty() {
            return Err(Error::invalid(format!(
                "feed {} names no readers; add its table and its queries, as in table = \"raw.orders\" and readers = [\"sql/**/*.sql\"]",
                feed.name
            )));
        } else if columns.all.is_empty() {
            return Err(Error::invalid(format!(
                "feed {} has no load yet, so its columns are not known; run `semdrift run` first",
                feed.name
            )));
        } else if let Some(only) = only.filter(|only| !names().any(|name| name == *only)) {
            return Err(Error::invalid(format!(
                "feed {} has no column {only:?}{}",
                feed.name,
                suggestion(only, names())
            )));
        }
        let readership = self.readership_of(&columns)?;
        let mut listed = Vec::new();
        for (at, name) in names().enumerate().filter(|(_, name)| only.is_none_or(|only| only == *name)) {
            let all_names = with_other_names(&self.ledger, [name.to_owned()].into());
            let (is_present, is_set) =
                (at < columns.present, all_names.iter().any(|name| feed.rules.unread.contains(name)));
            let is_unread = readership.is_unread(&all_names);
            let column = readership.of_column(name, is_present && is_unread && !is_set);
            listed.extend(
                (is_present || only.is_some() || columns.present == 0 || !column.readers.is_empty()).then_some(column),
            );
        }
        Ok(readership.listing(&feed.name, &feed.tables, listed))
    }
}
