//! Listing a bucket and copying an object, each within a deadline.

use std::{collections::BTreeSet, io::Write, pin::Pin, time::Duration};

use futures_util::TryStreamExt;
use object_store::{
    GetOptions, ObjectStore, RetryConfig,
    list::{PaginatedListOptions, PaginatedListStore},
    path::Path,
};
use tempfile::NamedTempFile;

use super::{
    Cloud, Fetched, bucket_and_key, keys,
    listing::Page,
    transport::{Purpose, Transport},
};
use crate::{
    model::{
        Error, Result,
        wording::{clipped, printable},
    },
    source::{
        choose_tls_provider,
        deadline::{Deadline, with_runtime},
        is_loopback,
        load::dated,
        not_built,
        shared::Files,
    },
};

/// Enough for a server that is briefly busy. The deadline bounds the time that they take.
const MOST_RETRIES: usize = 5;
/// A server's error can be a whole page.
const LONGEST_CAUSE: usize = 400;

pub type Failure = Box<dyn std::error::Error>;

pub trait Store: ObjectStore + PaginatedListStore {}

impl<T: ObjectStore + PaginatedListStore> Store for T {}

/// What a cloud makes its client from.
pub struct Connection {
    /// The bucket's, such as `s3://exports`.
    pub url: String,
    pub transport: Transport,
}

pub type Connect = fn(Connection) -> Pin<Box<dyn Future<Output = std::result::Result<Box<dyn Store>, Failure>>>>;

pub fn retries() -> RetryConfig {
    RetryConfig { max_retries: MOST_RETRIES, retry_timeout: Duration::MAX, ..RetryConfig::default() }
}

/// Such an endpoint needs no TLS.
pub fn is_on_loopback(endpoint: &str) -> bool {
    url::Url::parse(endpoint).is_ok_and(|url| url.host_str().is_some_and(is_loopback))
}

/// An empty variable counts as unset, as it does for the clouds' own tools.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn with_bucket<T>(
    (cloud, url): (&Cloud, &str),
    doing: &str,
    deadline: &Deadline,
    job: impl AsyncFnOnce(&dyn Store, &Transport) -> std::result::Result<T, Failure>,
) -> Result<T> {
    let (connect, transport) =
        (cloud.connect.ok_or_else(|| not_built(cloud.feature))?, Transport::new(deadline.clone()));
    choose_tls_provider();
    let work = async {
        let store = connect(Connection { url: url.to_owned(), transport: transport.clone() }).await?;
        deadline.bound(job(&*store, &transport)).await.map_err(|limit| match transport.last_refusal() {
            Some(refusal) => format!("{limit}; its last answer was {refusal}"),
            None => limit.to_string(),
        })?
    };
    with_runtime(|runtime| {
        runtime.block_on(work).map_err(|cause: Failure| {
            Error::Io(format!("cannot {doing}: {}", printable(&clipped(&cause.to_string(), LONGEST_CAUSE))))
        })
    })
}

/// `bucket` is its URL.
pub fn list(cloud: &Cloud, bucket: &str, root: &str, deadline: &Deadline) -> Result<Files> {
    with_bucket((cloud, bucket), &format!("list {bucket}/{root}"), deadline, async |store, _| {
        let root = Path::parse(root)?;
        let prefix = (!root.as_ref().is_empty()).then(|| format!("{root}/"));
        let (mut objects, mut page_token, mut tokens) = (Vec::new(), None, BTreeSet::new());
        loop {
            let options = PaginatedListOptions {
                page_token,
                extensions: Purpose::Listing.into(),
                ..PaginatedListOptions::default()
            };
            let mut answer = store.list_paginated(prefix.as_deref(), options).await?;
            let page = answer.result.extensions.remove::<Page>().ok_or("the answer is not a listing")?;
            objects.extend(page.objects);
            page_token = page.next.filter(|token| !token.is_empty());
            match &page_token {
                None => return Ok(keys::files(bucket, &prefix.unwrap_or_default(), objects)),
                Some(token) if tokens.insert(token.clone()) => {}
                Some(_) => return Err("the server's listing goes round in a circle".into()),
            }
        }
    })
}

pub fn fetch(cloud: &Cloud, url: &str, deadline: &Deadline) -> Result<Fetched> {
    let doing = format!("read {}", printable(url));
    let (bucket, key) = bucket_and_key(url)
        .filter(|(_, key)| !key.is_empty())
        .ok_or_else(|| Error::invalid(format!("cannot {doing}: name an object, as in {}/export.csv", cloud.example)))?;
    with_bucket((cloud, bucket), &doing, deadline, async |store, transport| {
        let extensions = Purpose::Object { asks_for_gzip: cloud.unpacks_objects }.into();
        let object = match store.get_opts(&Path::parse(key)?, GetOptions { extensions, ..GetOptions::default() }).await
        {
            Err(error) => {
                let refusal = transport.last_refusal().filter(|refusal| refusal.is_about_the_object()).ok_or(error)?;
                return Ok(Err(format!("cannot {doing}: {} ({refusal})", refusal.meaning())));
            }
            Ok(object) => object,
        };
        deadline.note_progress();
        let (mut copy, modified, mut chunks) = (NamedTempFile::new()?, object.meta.last_modified, object.into_stream());
        while let Some(chunk) = chunks.try_next().await? {
            copy.write_all(&chunk)?;
            deadline.note_progress();
        }
        Ok(Ok(dated(copy, modified)))
    })
}
