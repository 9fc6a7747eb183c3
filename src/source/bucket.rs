//! What the clouds' object stores share. Each has a file of its own that says how to sign in to it.

#[cfg(feature = "_buckets")]
mod client;
#[cfg(feature = "_buckets")]
mod keys;
#[cfg(feature = "_buckets")]
mod listing;
#[cfg(feature = "_buckets")]
mod transport;

use std::time::Duration;

use chrono_tz::Tz;
#[cfg(feature = "_buckets")]
pub use client::{Connection, Failure, Store, is_on_loopback, retries, variable};
use tempfile::NamedTempFile;

use super::{
    Candidate, Configured, FileLayout, Found, Opened, Settings, SharedListings, Source, deadline::Deadline,
    load::LocalFile, pattern::PathPattern,
};
use crate::model::{Error, Result};

/// One provider of buckets.
#[derive(Debug)]
pub struct Cloud {
    /// A URL up to its key, for advice.
    pub example: &'static str,
    /// The Cargo feature that has its client.
    pub feature: &'static str,
    /// None where that feature was left out.
    pub connect: Option<client::Connect>,
    /// It unpacks an object that is marked as gzip, and then does not say how long it is, unless gzip is asked for.
    #[cfg_attr(not(feature = "_buckets"), expect(dead_code, reason = "only the client asks"))]
    pub unpacks_objects: bool,
}

#[derive(Debug)]
struct Bucket {
    cloud: &'static Cloud,
    /// Such as `s3://exports`.
    url: String,
    layout: FileLayout,
    timeout: Option<Duration>,
}

/// A copy of an object, or why the bucket will not hand it over.
type Fetched = std::result::Result<NamedTempFile, String>;

/// The URL of an object's bucket, and its key.
fn bucket_and_key(url: &str) -> Option<(&str, &str)> {
    let (name, key) = url.split_once("://")?.1.split_once('/')?;
    (!name.is_empty()).then(|| (&url[..url.len() - key.len() - 1], key))
}

impl Cloud {
    pub fn configure(&'static self, path: &str, settings: &Settings) -> Configured {
        let (url, key) = bucket_and_key(path).ok_or_else(|| {
            format!("the path needs a bucket and a pattern, as in \"{}/exports/{{date}}.csv\"", self.example)
        })?;
        let pattern = PathPattern::new(key)?;
        let layout = FileLayout { root: format!("{url}/{}", pattern.root).into(), pattern };
        Ok(Box::new(Bucket { cloud: self, url: url.to_owned(), layout, timeout: settings.timeout }))
    }

    pub fn download(&self, url: &str, settings: &Settings) -> Result<NamedTempFile> {
        client::fetch(self, url, &Deadline::start(settings.timeout))?.map_err(Error::Io)
    }
}

impl Source for Bucket {
    fn files(&self, listings: &SharedListings<'_>) -> Result<Found> {
        let list = || client::list(self.cloud, &self.url, &self.layout.pattern.root, &Deadline::start(self.timeout));
        listings.found(&self.layout, list)
    }

    fn open(&self, load: &Candidate, _: Tz) -> Result<Opened<'_>> {
        let (deadline, mut files) = (Deadline::start(self.timeout), Vec::new());
        for part in &load.parts {
            match client::fetch(self.cloud, &part.location.to_string_lossy(), &deadline)? {
                Ok(copy) => files.push(LocalFile::downloaded(part, |_| Ok(copy))?),
                Err(why) => return Ok(Opened::Refused(why)),
            }
        }
        Ok(Opened::of_files(files))
    }

    fn layout(&self) -> Option<&FileLayout> {
        Some(&self.layout)
    }
}

#[cfg(not(feature = "_buckets"))]
mod client {
    use super::{Cloud, Deadline, Fetched, Result};
    use crate::source::{not_built, shared::Files};

    pub type Connect = std::convert::Infallible;

    pub fn list(cloud: &Cloud, _: &str, _: &str, _: &Deadline) -> Result<Files> {
        cloud.connect.map_or(Err(not_built(cloud.feature)), |never| match never {})
    }

    pub fn fetch(cloud: &Cloud, _: &str, _: &Deadline) -> Result<Fetched> {
        Err(not_built(cloud.feature))
    }
}
