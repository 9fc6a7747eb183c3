//! Finding a feed's loads: in a folder, in a bucket or in a database.

mod folder;
mod grouping;
#[cfg(feature = "postgres")]
pub mod postgres;
#[cfg(feature = "s3")]
mod s3;

use std::path::{Path, PathBuf};

use chrono::{DateTime, Utc};
pub use folder::{files_below, local_parts, settled};
pub use grouping::{BEING_WRITTEN, Grouped, group};

use crate::{
    config::{Feed, Origin},
    model::{Result, Stamp},
    sketch,
};

#[cfg(not(all(feature = "postgres", feature = "s3")))]
fn not_built(feature: &str) -> crate::model::Error {
    crate::model::Error::invalid(format!(
        "this semdrift was built without the `{feature}` feature; install it with its default features"
    ))
}

#[cfg(not(feature = "postgres"))]
pub mod postgres {
    use crate::{
        config::Database,
        model::{Result, Stamp},
        profile::Profile,
        read::Job,
    };

    pub fn read(_: &Database, _: &str, _: Stamp, _: chrono_tz::Tz, _: Job<'_>) -> Result<Profile> {
        Err(super::not_built("postgres"))
    }

    pub fn days(_: &Database, _: Option<Stamp>, _: Stamp, _: chrono_tz::Tz) -> Result<Vec<(String, Stamp)>> {
        Err(super::not_built("postgres"))
    }
}

#[cfg(not(feature = "s3"))]
mod s3 {
    use crate::model::Result;

    pub fn list(_: &str, _: &str) -> Result<Vec<super::Part>> {
        Err(super::not_built("s3"))
    }

    pub fn download(_: &str) -> Result<tempfile::NamedTempFile> {
        Err(super::not_built("s3"))
    }
}

/// One file, here or in a bucket.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part {
    /// Below the root of the feed's path, with forward slashes.
    pub name: String,
    /// A path, or an `s3://` address.
    pub location: PathBuf,
    pub bytes: u64,
    pub modified: DateTime<Utc>,
}

/// A part on this machine's disk, for as long as this lives.
pub enum Fetched {
    InPlace(PathBuf),
    Copy(tempfile::NamedTempFile),
}

impl Fetched {
    pub fn of(location: &Path) -> Result<Self> {
        match location.to_str().filter(|location| location.starts_with("s3://")) {
            Some(address) => s3::download(address).map(Self::Copy),
            None => Ok(Self::InPlace(location.to_owned())),
        }
    }

    pub fn path(&self) -> &Path {
        match self {
            Self::InPlace(path) => path,
            Self::Copy(copy) => copy.path(),
        }
    }
}

/// A load that has been found. One from a database has no parts.
#[derive(Clone, Debug)]
pub struct Candidate {
    pub instance: String,
    pub stamp: Stamp,
    pub parts: Vec<Part>,
}

impl Candidate {
    /// Changes when the files do, or the way in which they are to be read.
    pub fn signature(&self, feed: &Feed) -> i64 {
        let parts: Vec<_> =
            self.parts.iter().map(|part| (&part.name, part.bytes, part.modified.timestamp_micros())).collect();
        let identity = if parts.is_empty() { Some((&self.instance, self.stamp)) } else { None };
        sketch::hash(serde_json::json!([parts, identity, feed.read]).to_string().as_bytes()).cast_signed()
    }
}

/// Every file below the root of a feed's path. A database has none.
pub fn list(origin: &Origin) -> Result<Vec<Part>> {
    match origin {
        Origin::Folder { root, pattern } => files_below(root, pattern.depth),
        Origin::Bucket { bucket, pattern } => s3::list(bucket, &pattern.root),
        Origin::Database(_) => Ok(Vec::new()),
    }
}

/// TLS is in `ring` throughout, which has to be said once before any client is built.
#[allow(deprecated, reason = "the other provider would add minutes of C to every build")]
pub fn choose_tls_provider() -> std::sync::Arc<rustls::crypto::CryptoProvider> {
    let provider = rustls::crypto::ring::default_provider();
    let _ = provider.clone().install_default();
    provider.into()
}

pub fn is_loopback(host: &str) -> bool {
    host == "localhost"
        || host.trim_matches(['[', ']']).parse::<std::net::IpAddr>().is_ok_and(|address| address.is_loopback())
}
