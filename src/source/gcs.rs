//! Google Cloud Storage, with Google's application default credentials.

#[cfg(feature = "gcs")]
mod sign_in;

use super::{Scheme, bucket::Cloud};

static CLOUD: Cloud = Cloud {
    example: "gs://bucket",
    feature: "gcs",
    connect: cfg_select! { feature = "gcs" => Some(|connection| Box::pin(sign_in::connect(connection))), _ => None },
    unpacks_objects: true,
};

pub(super) const SCHEME: Scheme = Scheme {
    names: &["gs"],
    configure: |path, settings| CLOUD.configure(path, settings),
    download: Some(|url, settings| CLOUD.download(url, settings)),
};
