//! S3-compatible storage, with the usual `AWS_*` variables and profiles for credentials, region and endpoint.

#[cfg(feature = "s3")]
mod client;
#[cfg(feature = "s3")]
mod credential_process;
#[cfg(feature = "s3")]
mod keys;
#[cfg(feature = "s3")]
mod shared_files;
#[cfg(feature = "s3")]
mod sign_in;
#[cfg(feature = "s3")]
mod transport;

use std::time::Duration;

use chrono_tz::Tz;
use tempfile::NamedTempFile;

use super::{
    Address, Candidate, Configured, FileLayout, Found, Opened, Scheme, SharedListings, Source, deadline::Deadline,
    load::LocalFile, pattern::PathPattern,
};
use crate::model::{Error, Result};

pub(super) const SCHEME: Scheme = Scheme { names: &["s3"], configure, download: Some(download) };

#[derive(Debug)]
struct Bucket {
    name: String,
    layout: FileLayout,
    timeout: Option<Duration>,
}

/// A copy of an object, or why the bucket will not hand it over.
type Fetched = std::result::Result<NamedTempFile, String>;

fn bucket_and_key(url: &str) -> Option<(&str, &str)> {
    url.strip_prefix("s3://")?.split_once('/')
}

fn configure(address: Address<'_>) -> Configured {
    let (name, key) = bucket_and_key(address.path)
        .ok_or("an S3 path needs a bucket and a pattern, as in \"s3://bucket/exports/{date}.csv\"")?;
    let pattern = PathPattern::new(key)?;
    let root = format!("s3://{name}/{}", pattern.root).into();
    Ok(Box::new(Bucket { name: name.to_owned(), layout: FileLayout { root, pattern }, timeout: address.timeout }))
}

fn download(url: &str, timeout: Option<Duration>) -> Result<NamedTempFile> {
    client::fetch(url, &Deadline::start(timeout))?.map_err(Error::Io)
}

impl Source for Bucket {
    fn files(&self, listings: &SharedListings<'_>) -> Result<Found> {
        let list = || client::list(&self.name, &self.layout.pattern.root, &Deadline::start(self.timeout));
        listings.found(&self.layout, list)
    }

    fn open(&self, load: &Candidate, _: Tz) -> Result<Opened<'_>> {
        let (deadline, mut files) = (Deadline::start(self.timeout), Vec::new());
        for part in &load.parts {
            match client::fetch(&part.location.to_string_lossy(), &deadline)? {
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

#[cfg(not(feature = "s3"))]
mod client {
    use super::{Deadline, Fetched, Result};
    use crate::source::{not_built, shared::Files};

    pub fn list(_: &str, _: &str, _: &Deadline) -> Result<Files> {
        Err(not_built("s3"))
    }

    pub fn fetch(_: &str, _: &Deadline) -> Result<Fetched> {
        Err(not_built("s3"))
    }
}
