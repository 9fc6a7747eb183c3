//! Who signs in where: a URL's user, host and port, with the feed's `sftp` table.

use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;
use serde::Deserialize;

use crate::source::{Settings, VariableName};

pub const USUAL_PORT: u16 = 22;

/// The `sftp` table of a feed.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Login {
    pub key_file: Option<PathBuf>,
    pub passphrase_env: Option<VariableName>,
    pub password_env: Option<VariableName>,
    pub known_hosts: Option<PathBuf>,
}

/// Feeds with the same account share a connection.
#[derive(Clone, Debug, PartialEq)]
pub struct Account {
    /// Up to the path, as it is written.
    pub url: String,
    pub user: Option<String>,
    pub host: String,
    pub port: u16,
    pub login: Login,
}

/// A path as `ssh` takes it: `~` is the home folder.
pub fn expanded(path: &Path, base: &Path) -> PathBuf {
    let at_home = path.strip_prefix("~").ok().and_then(|rest| Some(std::env::home_dir()?.join(rest)));
    at_home.unwrap_or_else(|| base.join(path))
}

/// What the server calls the path of a URL. To it, a relative path starts from the home folder.
pub fn on_server(path: &str) -> &str {
    match path.strip_prefix("/~") {
        Some("" | "/") => ".",
        rest => rest.and_then(|rest| rest.strip_prefix('/')).unwrap_or(path),
    }
}

impl Account {
    /// The account of a URL, and its path with the first slash. An error never quotes the URL, which may hold a password.
    pub fn of<'a>(url: &'a str, Settings { sftp, base, .. }: &Settings) -> Result<(Self, &'a str), String> {
        let example = "as in \"sftp://user@host/exports/{date}.csv\"";
        let rest = url.trim_start_matches("sftp://");
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        // A user's name may be a mail address.
        let (user, server) =
            authority.rsplit_once('@').map_or((None, authority), |(user, server)| (Some(user), server));
        if user.is_some_and(|user| user.contains(':')) {
            return Err("the URL holds a password; take it out, and name its variable in password_env".to_owned());
        }
        let (host, port) = match server.rsplit_once(':').filter(|split| !split.1.ends_with(']')) {
            None => (server, USUAL_PORT),
            Some((host, port)) => {
                let wrong =
                    |_| format!("a colon after the host is followed by a port, and the path by a slash, {example}");
                (host, port.parse().map_err(wrong)?)
            }
        };
        if host.is_empty() || path.is_empty() {
            return Err(format!("SFTP needs a host and a path, {example}; /~/ is the home folder"));
        }
        let located = |file: &Option<PathBuf>| file.as_ref().map(|file| expanded(file, base));
        let account = Self {
            url: format!("sftp://{authority}"),
            user: user.map(|user| percent_decode_str(user).decode_utf8_lossy().into_owned()),
            host: host.trim_matches(['[', ']']).to_lowercase(),
            port,
            login: Login { key_file: located(&sftp.key_file), known_hosts: located(&sftp.known_hosts), ..sftp.clone() },
        };
        Ok((account, path))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_gives_its_user_host_port_and_path() {
        for (url, expected) in [
            ("sftp://me@Files.Example.com/out/a.csv", "me files.example.com 22 /out/a.csv"),
            ("sftp://me%40example.com@host:2222/~/a.csv", "me@example.com host 2222 a.csv"),
            ("sftp://me@example.com@[::1]/~", "me@example.com ::1 22 ."),
            ("sftp://[::1]:2222/~old/a@b.csv", " ::1 2222 /~old/a@b.csv"),
        ] {
            let (Account { user, host, port, .. }, path) = Account::of(url, &Settings::default()).unwrap();
            assert_eq!(format!("{} {host} {port} {}", user.unwrap_or_default(), on_server(path)), expected);
        }
    }
}
