//! Azure Blob Storage, with the usual `AZURE_*` variables for the account and its credentials.

#[cfg(feature = "azure")]
mod sign_in;

use super::{Scheme, bucket::Cloud};

static CLOUD: Cloud = Cloud {
    example: "az://container",
    feature: "azure",
    connect: cfg_select! { feature = "azure" => Some(|connection| Box::pin(sign_in::connect(connection))), _ => None },
    unpacks_objects: false,
};

pub(super) const SCHEME: Scheme = Scheme {
    names: &["az", "abfs", "abfss"],
    configure: |path, settings| CLOUD.configure(path, settings),
    download: Some(|url, settings| CLOUD.download(url, settings)),
};
