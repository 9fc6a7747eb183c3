//! The public Rust API: profile, merge, diff and check.

use std::{io::Read, path::Path, sync::Arc};

use crate::{
    app::{App, Check},
    detect,
    model::{Error, FeedRules, Report, Result},
    profile::{self, Key, Options},
    read::{Input, Job},
    render, source,
};

/// The bounded, mergeable summary of one load.
#[derive(Clone, Debug)]
pub struct Profile(Arc<profile::Profile>);

impl Profile {
    fn read(parts: Vec<Input<'_>>, key: &[&str]) -> Result<Self> {
        let key = Key::asked_for(key.iter().map(|&name| name.to_owned()).collect());
        Ok(Self(Job { options: Options { key, ..Options::default() }, ..Job::default() }.read(parts)?.into()))
    }

    /// Profiles a file in any format that semdrift reads, a saved profile, or a folder of part files.
    ///
    /// `key` names the columns that identify a row, and may be empty.
    ///
    /// # Errors
    /// If the file cannot be opened, holds no table, or lacks a column of the key.
    pub fn from_path(path: impl AsRef<Path>, key: &[&str]) -> Result<Self> {
        Self::read(
            source::local_parts(path.as_ref())?.iter().map(|part| Input::file(&part.name, &part.location)).collect(),
            key,
        )
    }

    /// Like [`Profile::from_path`], from a stream.
    ///
    /// # Errors
    /// If the stream fails, holds no table, or lacks a column of the key.
    pub fn from_reader(reader: impl Read + Send, key: &[&str]) -> Result<Self> {
        Self::read(vec![Input::stream("the stream", reader)], key)
    }

    /// The number of rows, malformed ones included.
    #[must_use]
    pub fn rows(&self) -> u64 {
        self.0.rows
    }

    /// The hash of the columns' names and types.
    #[must_use]
    pub fn shape_hash(&self) -> String {
        self.0.shape_hash()
    }

    /// What `semdrift profile --format json` prints.
    #[must_use]
    pub fn to_json(&self) -> String {
        render::profile::json(&self.0).to_string()
    }

    /// What `semdrift profile --out` writes. [`Profile::from_reader`] reads it back.
    #[must_use]
    pub fn to_bytes(&self) -> Vec<u8> {
        self.0.encode()
    }
}

/// Joins the profiles of one load's parts.
///
/// # Errors
/// If there is no part, one is given twice, or they differ in their columns or their key.
pub fn merge(parts: &[Profile]) -> Result<Profile> {
    let named: Vec<(String, &profile::Profile)> =
        (1..).zip(parts).map(|(number, part)| (format!("part {number}"), part.0.as_ref())).collect();
    Ok(Profile(profile::merge(&named)?.into()))
}

/// The findings between two loads, with the first as the whole baseline.
#[must_use]
pub fn diff(old: &Profile, new: &Profile) -> Report {
    detect::diff(Arc::clone(&old.0), &new.0, &FeedRules { key: old.0.key.clone(), ..FeedRules::default() })
}

/// Which load [`check`] is given, and what to do with it.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CheckOptions {
    /// Such as `2026-03-10`. By default it comes from the file's name, or else its time.
    pub date: Option<String>,
    /// By default it comes from the file's name.
    pub instance: Option<String>,
    /// Judge the load, and store and send nothing.
    pub dry_run: bool,
}

/// Judges and records one load, and sends its alerts, as `semdrift check` does.
///
/// # Errors
/// If the configuration is wrong, or the file or the store cannot be opened. A file with no table
/// in it is no error: its report has one `unreadable` finding.
pub fn check(
    config: impl AsRef<Path>,
    feed: &str,
    file: impl AsRef<Path>,
    options: &CheckOptions,
) -> std::result::Result<Report, Error> {
    let request = Check {
        feed,
        file: Some(file.as_ref()),
        date: options.date.as_deref(),
        instance: options.instance.as_deref(),
        is_dry_run: options.dry_run,
        ..Check::default()
    };
    let now = chrono::Utc::now();
    App::new(crate::app::load_config(config.as_ref(), |_| Ok(now))?, now).check(&request)?.fail_if_unsent()
}
