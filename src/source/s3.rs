//! S3-compatible storage, with the usual `AWS_*` variables for credentials, region and endpoint.

use chrono_tz::Tz;

use super::{
    Address, Candidate, Configured, FileLayout, Listing, Opened, Scheme, Search, Source, load::LocalFile,
    pattern::PathPattern,
};
use crate::model::Result;

pub(super) const SCHEME: Scheme = Scheme { names: &["s3"], configure, download: Some(client::download) };

#[derive(Debug)]
struct Bucket {
    name: String,
    layout: FileLayout,
}

fn bucket_and_key(url: &str) -> Option<(&str, &str)> {
    url.strip_prefix("s3://")?.split_once('/')
}

fn configure(address: Address<'_>) -> Configured {
    let (name, key) = bucket_and_key(address.path)
        .ok_or("an S3 path needs a bucket and a pattern, as in \"s3://bucket/exports/{date}.csv\"")?;
    let pattern = PathPattern::new(key)?;
    let root = format!("s3://{name}/{}", pattern.root).into();
    Ok(Box::new(Bucket { name: name.to_owned(), layout: FileLayout { root, pattern } }))
}

impl Source for Bucket {
    fn list(&self, search: &Search<'_>) -> Result<Listing> {
        let pattern = &self.layout.pattern;
        Ok(Listing::of_files(client::list(&self.name, &pattern.root)?, pattern, search.zone))
    }

    fn open(&self, load: &Candidate, _: Tz) -> Result<Opened<'_>> {
        let files = load.parts.iter().map(|part| LocalFile::downloaded(part, client::download));
        files.collect::<Result<_>>().map(Opened::Files)
    }

    fn layout(&self) -> Option<&FileLayout> {
        Some(&self.layout)
    }
}

#[cfg(feature = "s3")]
mod client {
    use std::{io::Write, time::Duration};

    use futures_util::TryStreamExt;
    use object_store::{
        ObjectStore, ObjectStoreExt, RetryConfig,
        aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey},
        path::Path,
    };
    use tempfile::NamedTempFile;

    use crate::{
        model::{Error, Result, wording::clipped},
        source::{Part, choose_tls_provider, is_loopback},
    };

    type Failure = Box<dyn std::error::Error>;

    fn with_bucket<T>(
        bucket: &str,
        doing: &str,
        job: impl AsyncFnOnce(AmazonS3) -> std::result::Result<T, Failure>,
    ) -> Result<T> {
        choose_tls_provider();
        let retry = RetryConfig { max_retries: 5, retry_timeout: Duration::from_secs(30), ..RetryConfig::default() };
        let mut builder = AmazonS3Builder::from_env().with_bucket_name(bucket).with_retry(retry);
        let endpoint =
            builder.get_config_value(&AmazonS3ConfigKey::Endpoint).and_then(|endpoint| url::Url::parse(&endpoint).ok());
        if endpoint.as_ref().and_then(url::Url::host_str).is_some_and(is_loopback) {
            builder = builder.with_allow_http(true);
        }
        // The client's limit covers a whole download, and its default is too short for a large file.
        let builder = builder.with_config(AmazonS3ConfigKey::Client(object_store::ClientConfigKey::Timeout), "1h");
        let outcome =
            || tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(job(builder.build()?));
        outcome().map_err(|cause| Error::Io(format!("cannot {doing}: {}", clipped(&cause.to_string(), 400))))
    }

    pub fn list(bucket: &str, prefix: &str) -> Result<Vec<Part>> {
        with_bucket(bucket, &format!("list s3://{bucket}/{prefix}"), async |store| {
            let objects: Vec<_> = store.list(Some(&Path::parse(prefix)?)).try_collect().await?;
            let part = |object: object_store::ObjectMeta| Part {
                name: object.location.as_ref()[prefix.trim_matches('/').len()..].trim_start_matches('/').to_owned(),
                location: format!("s3://{bucket}/{}", object.location).into(),
                bytes: object.size,
                modified: object.last_modified,
            };
            // Consoles stand in for a folder with an empty object of its name.
            let mut parts: Vec<Part> = objects.into_iter().map(part).collect();
            let folders: std::collections::BTreeSet<String> =
                parts.iter().filter_map(|part| Some(part.name.rsplit_once('/')?.0.to_owned())).collect();
            parts.retain(|part| !folders.contains(&part.name));
            Ok(parts)
        })
    }

    pub fn download(address: &str) -> Result<NamedTempFile> {
        let (bucket, key) = super::bucket_and_key(address).unwrap_or_default();
        with_bucket(bucket, &format!("read {address}"), async |store| {
            let (mut copy, mut chunks) = (NamedTempFile::new()?, store.get(&Path::parse(key)?).await?.into_stream());
            while let Some(chunk) = chunks.try_next().await? {
                copy.write_all(&chunk)?;
            }
            Ok(copy)
        })
    }
}

#[cfg(not(feature = "s3"))]
mod client {
    use crate::{
        model::Result,
        source::{Part, not_built},
    };

    pub fn list(_: &str, _: &str) -> Result<Vec<Part>> {
        Err(not_built("s3"))
    }

    pub fn download(_: &str) -> Result<tempfile::NamedTempFile> {
        Err(not_built("s3"))
    }
}
