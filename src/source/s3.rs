//! S3-compatible storage, with the usual `AWS_*` variables and profiles for credentials, region and endpoint.

#[cfg(feature = "s3")]
mod credential_process;
#[cfg(feature = "s3")]
mod shared_files;
#[cfg(feature = "s3")]
mod sign_in;

use super::{Scheme, bucket::Cloud};

static CLOUD: Cloud = Cloud {
    example: "s3://bucket",
    feature: "s3",
    connect: cfg_select! { feature = "s3" => Some(|connection| Box::pin(sign_in::connect(connection))), _ => None },
    unpacks_objects: false,
};

pub(super) const SCHEME: Scheme = Scheme {
    names: &["s3"],
    configure: |path, settings| CLOUD.configure(path, settings),
    download: Some(|url, settings| CLOUD.download(url, settings)),
};
