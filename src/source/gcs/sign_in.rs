//! Which endpoint and credentials to use. `object_store` reads Google's variables, but not that of an emulator.

use object_store::gcp::{GoogleCloudStorageBuilder, GoogleConfigKey as Key};
use serde::Deserialize;

use crate::source::bucket::{Connection, Failure, Store, is_on_loopback, retries, variable};

const CREDENTIALS: [Key; 4] =
    [Key::ServiceAccount, Key::ServiceAccountKey, Key::ApplicationCredentials, Key::BearerToken];

/// A service account's key may name an endpoint of its own.
#[derive(Deserialize)]
struct KeyFile {
    gcs_base_url: String,
}

fn endpoint_in_key(builder: &GoogleCloudStorageBuilder) -> Option<String> {
    let file =
        || builder.get_config_value(&Key::ServiceAccount).or(builder.get_config_value(&Key::ApplicationCredentials));
    let key = builder.get_config_value(&Key::ServiceAccountKey).or_else(|| std::fs::read_to_string(file()?).ok())?;
    serde_json::from_str(&key).ok().map(|key: KeyFile| key.gcs_base_url)
}

pub async fn connect(Connection { url, transport }: Connection) -> Result<Box<dyn Store>, Failure> {
    let mut builder = GoogleCloudStorageBuilder::from_env();
    let emulator = variable("STORAGE_EMULATOR_HOST")
        .map(|host| if host.contains("://") { host } else { format!("http://{host}") });
    // Google's own clients look for no credentials where there is an emulator.
    if emulator.is_some() && CREDENTIALS.iter().all(|key| builder.get_config_value(key).is_none()) {
        builder = builder.with_skip_signature(true);
    }
    if let Some(endpoint) = builder.get_config_value(&Key::BaseUrl).or(emulator).or_else(|| endpoint_in_key(&builder)) {
        builder = builder.with_base_url(endpoint.trim_end_matches('/'));
        if is_on_loopback(&endpoint) {
            builder = builder.with_config(Key::Client(object_store::ClientConfigKey::AllowHttp), "true");
        }
    }
    Ok(Box::new(builder.with_url(url).with_retry(retries()).with_http_connector(transport).build()?))
}
