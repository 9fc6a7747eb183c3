//! What every client of a server needs: TLS, and secrets that stay out of the configuration.

use serde::Deserialize;

/// The name of an environment variable that holds a secret.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct VariableName(pub String);

impl TryFrom<String> for VariableName {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text.is_empty() || !text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
            return Err("this takes the name of an environment variable, not the secret itself".to_owned());
        }
        Ok(Self(text))
    }
}

impl VariableName {
    pub fn secret(&self) -> Result<String, String> {
        let value = std::env::var(&self.0).map_err(|_| format!("the variable {} is not set", self.0))?;
        // A file of variables that was saved on Windows leaves a line end on each.
        Ok(value.trim_end_matches(['\r', '\n']).to_owned())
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
