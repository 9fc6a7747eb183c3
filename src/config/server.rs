//! `public_url` and the `[server]` table.

use std::net::IpAddr;

use ipnet::IpNet;
use serde::Deserialize;
use url::Url;

use super::{file::one_or_many, values::checked};
use crate::model::UserRole;

/// An export of a few million rows fits. Larger ones are better profiled where they lie, by `check --server`.
const UPLOAD_MIB: u32 = 1024;

checked!(PublicUrl(Url), text => match Url::parse(&format!("{}/", text.trim().trim_end_matches('/'))) {
    Ok(url) if url.password().is_some() => Err("public_url stands in every alert, so it cannot hold a password".to_owned()),
    Ok(url) if ["http", "https"].contains(&url.scheme()) && url.query().or(url.fragment()).is_none() => Ok(url),
    _ => Err("public_url is not the app's address; write one such as \"https://semdrift.example.com\"".to_owned()),
});
checked!(HostName(String), text => match url::Host::parse(&text) {
    Ok(host) if !text.contains('*') => Ok(host.to_string()),
    _ => Err(format!("{text:?} is not a host's name; write one such as \"semdrift.internal\", with no port")),
});
checked!(Network(IpNet), text => text
    .parse()
    .or_else(|_| text.parse::<IpAddr>().map(IpNet::from))
    .map_err(|_| format!("{text:?} is not an IP address or a network; write one such as \"127.0.0.1\" or \"10.0.4.0/24\"")));
checked!(HeaderName(String), text => match !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)) {
    true => Ok(text.to_lowercase()),
    false => Err(format!("{text:?} is not a header's name; write one such as \"X-Forwarded-User\"")),
});

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Server {
    /// The names that it answers to, besides that of `public_url`.
    #[serde(deserialize_with = "one_or_many")]
    pub hosts: Vec<HostName>,
    max_upload_mib: Option<u32>,
    pub proxy: Option<Proxy>,
}

/// A proxy that is believed about who is asking.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table, such as { address = \"127.0.0.1\", header = \"X-Forwarded-User\" }")]
pub struct Proxy {
    #[serde(deserialize_with = "one_or_many")]
    address: Vec<Network>,
    /// It holds the name of the person who has signed in at the proxy.
    pub header: Option<HeaderName>,
    /// That of a person who is no user. Without it, such a person is refused.
    pub role: Option<UserRole>,
}

impl Server {
    pub fn most_upload_bytes(&self) -> u64 {
        u64::from(self.max_upload_mib.unwrap_or(UPLOAD_MIB)) << 20
    }

    pub fn proxy_at(&self, peer: IpAddr) -> Option<&Proxy> {
        self.proxy.as_ref().filter(|proxy| proxy.address.iter().any(|network| network.0.contains(&peer.to_canonical())))
    }

    pub fn has_single_sign_on(&self) -> bool {
        self.proxy.as_ref().is_some_and(|proxy| proxy.header.is_some())
    }
}
