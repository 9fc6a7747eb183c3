//! One end of a link: a column of a feed through all its names, and its keys in each load.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    app::{StoredFeed, purge::with_other_names, reread::Keep},
    model::{Kind, Result, suggestion},
    profile::KeyHasher,
    sketch::KeySet,
    store::Keys,
    track::{Load, Profiles},
};

pub struct LinkedColumn<'a> {
    pub stored: &'a StoredFeed<'a>,
    column: &'a str,
    /// By load, the column's name in it and what is known of its keys. Unreadable loads have no entry.
    by_load: BTreeMap<i64, (String, Keys)>,
    /// The keys that a dry run has read and may not store.
    unstored: BTreeMap<i64, KeySet>,
}

/// The one column that went in the load in which this one came. Ids that are new in every load may not be recognised
/// under a new name, and the link is then pointed at it by hand.
fn replaced_in<'a>(load: &'a Load, column: &str) -> Option<&'a str> {
    let new = |kind: Kind| {
        let findings = load.judgement.findings.iter().filter(move |finding| finding.is_new && finding.kind() == kind);
        Vec::from_iter(findings.filter_map(|finding| finding.signal.column.as_deref()))
    };
    match (&new(Kind::ColumnAdded)[..], &new(Kind::ColumnDropped)[..]) {
        (&[added], &[dropped]) if added == column => Some(dropped),
        _ => None,
    }
}

impl StoredFeed<'_> {
    /// A column under all the names that it has had, and that its contract gives it.
    fn names_of(&self, column: &str) -> BTreeSet<String> {
        let field = self.feed.contract().and_then(|contract| contract.table().field(column));
        let names = field.iter().flat_map(|field| field.names()).chain([column]);
        let former = self.ledger.loads.values().flatten().filter_map(|load| replaced_in(load, column));
        with_other_names(&self.ledger, names.chain(former).map(str::to_owned).collect())
    }

    /// The columns whose keys are collected as a load is read, since a link starts or ends at them.
    pub(in crate::app) fn linked_names(&self) -> BTreeSet<String> {
        self.feed.linked_columns.iter().flat_map(|column| self.names_of(column)).collect()
    }

    /// The keys of a load that was recorded before its column was linked, or under a new name.
    fn recover_keys(&self, load: &Load, name: &str) -> Result<(Keys, Option<KeySet>)> {
        let profile = self.profiles.get(load.id)?;
        let Some(column) = profile.column(name) else { return Ok((Keys::NoColumn, None)) };
        let keys = match KeyHasher::under(&self.context.store.secret()?).keys_of(column) {
            Some(keys) => Some(keys),
            None => self.read_again(load, None)?.and_then(|mut again| again.keys.remove(name)),
        };
        Ok((if keys.is_some() { Keys::Known } else { Keys::Unknown }, keys))
    }
}

impl<'a> LinkedColumn<'a> {
    /// Finds the column in each load, and reads the keys that the store lacks.
    pub fn of(stored: &'a StoredFeed<'a>, column: &'a str, keep: Keep) -> Result<Self> {
        let (store, names) = (stored.context.store, stored.names_of(column));
        let known = store.known_keys(stored.name)?;
        let mut linked = Self { stored, column, by_load: BTreeMap::new(), unstored: BTreeMap::new() };
        for load in stored.ledger.loads.values().flatten().filter(|load| load.is_readable()) {
            let likeliest = load.judgement.renames.current_of(column);
            let mut found = (column, Keys::NoColumn);
            for name in
                [likeliest].into_iter().chain(names.iter().map(String::as_str).filter(|name| *name != likeliest))
            {
                let keys = match known.get(&(load.id, name.to_owned())) {
                    Some(&keys) => keys,
                    None => linked.recover(load, name, keep)?,
                };
                if keys != Keys::NoColumn {
                    found = (name, keys);
                    break;
                }
            }
            linked.by_load.insert(load.id, (found.0.to_owned(), found.1));
        }
        Ok(linked)
    }

    fn recover(&mut self, load: &Load, name: &str, keep: Keep) -> Result<Keys> {
        let (state, keys) = match self.stored.profiles.unstored_keys.get(&load.id).and_then(|keys| keys.get(name)) {
            Some(keys) => (Keys::Known, Some(keys.clone())),
            None => self.stored.recover_keys(load, name)?,
        };
        match keep {
            Keep::InStore => {
                self.stored.context.store.put_keys(load.id, name, state != Keys::NoColumn, keys.as_ref())?
            }
            Keep::InMemory => self.unstored.extend(keys.map(|keys| (load.id, keys))),
        }
        Ok(state)
    }

    /// None for a load that is unreadable.
    pub fn state(&self, load: &Load) -> Option<Keys> {
        self.by_load.get(&load.id).map(|known| known.1)
    }

    pub fn has_keys(&self, load: &Load) -> bool {
        self.state(load) == Some(Keys::Known)
    }

    pub fn name_in(&self, load: &Load) -> &str {
        self.by_load.get(&load.id).map_or(self.column, |known| &known.0)
    }

    pub fn keys(&self, load: &Load) -> Result<KeySet> {
        match self.unstored.get(&load.id) {
            Some(keys) => Ok(keys.clone()),
            None => self.stored.context.store.keys(load.id, self.name_in(load)),
        }
    }

    /// Suggests a column that a load has, in place of the one that it lacks.
    pub fn hint(&self, load: &Load) -> Result<String> {
        Ok(suggestion(self.column, self.stored.profiles.get(load.id)?.names()))
    }
}
