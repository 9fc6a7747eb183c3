//! Which account, endpoint and credentials to use. `object_store` reads most variables, but not the Azure CLI's own.

use std::collections::BTreeMap;

use object_store::azure::{AzureConfigKey as Key, MicrosoftAzureBuilder};

use crate::source::bucket::{Connection, Failure, Store, is_on_loopback, retries, variable};

const CONNECTION_STRING: &str = "AZURE_STORAGE_CONNECTION_STRING";
const VARIABLES_OF_THE_CLI: [(&str, Key); 2] =
    [("AZURE_STORAGE_ACCOUNT", Key::AccountName), ("AZURE_STORAGE_KEY", Key::AccessKey)];

/// The settings in a connection string. An error never quotes it, since it holds a secret.
fn settings_in(text: &str) -> Result<Vec<(Key, String)>, String> {
    let pairs = text.split(';').filter_map(|pair| pair.trim().split_once('='));
    let fields: BTreeMap<String, &str> = pairs.map(|(name, value)| (name.to_lowercase(), value)).collect();
    let field = |name: &str| fields.get(name).map(|&value| value.to_owned());
    if field("usedevelopmentstorage").is_some_and(|value| value.eq_ignore_ascii_case("true")) {
        return Ok(vec![(Key::UseEmulator, "true".to_owned())]);
    }
    let of_suffix = || Some(format!("https://{}.blob.{}", field("accountname")?, field("endpointsuffix")?));
    let endpoint = field("blobendpoint").or_else(of_suffix);
    // A string with a signature names no account, but the client insists on one.
    let of_host = || Some(url::Url::parse(endpoint.as_ref()?).ok()?.host_str()?.split('.').next()?.to_owned());
    let account = field("accountname").or_else(of_host);
    let (key, signature) = (field("accountkey"), field("sharedaccesssignature"));
    if account.is_none() || (key.is_none() && signature.is_none()) {
        return Err(format!(
            "{CONNECTION_STRING} needs AccountName or BlobEndpoint, and AccountKey or SharedAccessSignature"
        ));
    }
    let method = Some(if key.is_some() { "access_key" } else { "sas_token" }.to_owned());
    let settings = [
        (Key::AccountName, account),
        (Key::Endpoint, endpoint),
        (Key::AccessKey, key),
        (Key::SasKey, signature),
        (Key::CredentialType, method),
    ];
    Ok(settings.into_iter().filter_map(|(key, value)| Some((key, value?))).collect())
}

pub async fn connect(Connection { url, transport }: Connection) -> Result<Box<dyn Store>, Failure> {
    let mut builder = MicrosoftAzureBuilder::from_env();
    let of_cli = VARIABLES_OF_THE_CLI.into_iter().filter_map(|(name, key)| Some((key, variable(name)?)));
    let mut of_string = variable(CONNECTION_STRING).map(|text| settings_in(&text)).transpose()?.unwrap_or_default();
    // The string has an endpoint, which would stand in for the URL's account without a word.
    let account = url.split_once('@').and_then(|split| split.1.split('.').next());
    if of_string.iter().any(|(key, value)| *key == Key::AccountName && account.is_some_and(|account| account != value))
    {
        of_string.clear();
    }
    for (key, value) in of_cli.chain(of_string) {
        builder = builder.with_config(key, value);
    }
    let setting = |key: Key| builder.get_config_value(&key);
    let is_emulated = setting(Key::UseEmulator).is_some_and(|value| value != "false");
    if setting(Key::AccountName).is_none() && !url.contains('@') && !is_emulated {
        return Err(format!("no storage account is named; set AZURE_STORAGE_ACCOUNT or {CONNECTION_STRING}").into());
    }
    if setting(Key::Endpoint).is_some_and(|endpoint| is_on_loopback(&endpoint)) {
        builder = builder.with_allow_http(true);
    }
    Ok(Box::new(builder.with_url(url).with_retry(retries()).with_http_connector(transport).build()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values(text: &str) -> Vec<String> {
        settings_in(text).unwrap().into_iter().map(|setting| setting.1).collect()
    }

    #[test]
    fn the_portals_connection_strings_are_read() {
        assert_eq!(
            values(
                "DefaultEndpointsProtocol=https;AccountName=acme;AccountKey=a2V5==;EndpointSuffix=core.chinacloudapi.cn"
            ),
            ["acme", "https://acme.blob.core.chinacloudapi.cn", "a2V5==", "access_key"]
        );
        assert_eq!(
            values("BlobEndpoint=https://acme.blob.core.windows.net/;SharedAccessSignature=sv=2024&sig=a%3D;"),
            ["acme", "https://acme.blob.core.windows.net/", "sv=2024&sig=a%3D", "sas_token"]
        );
        assert!(!settings_in("AccountKey=secret").unwrap_err().contains("secret"));
    }
}
