//! The keys that OpenSSH's `known_hosts` has for one server. The reader in `russh` knows no wildcards and no revoked
//! keys, and refuses a host that has two keys of one type, as it has while it changes them.

use std::{io::ErrorKind, path::Path};

use base64::{Engine, prelude::BASE64_STANDARD};
use glob::Pattern;
use ring::hmac;
use russh::keys::{HashAlg, PublicKey, parse_public_key_base64};

use super::account::{Account, USUAL_PORT, expanded};
use crate::read::decode_document;

const USUAL_FILES: [&str; 2] = ["~/.ssh/known_hosts", "/etc/ssh/ssh_known_hosts"];

#[derive(Default)]
pub struct KnownKeys {
    pub trusted: Vec<PublicKey>,
    revoked: Vec<PublicKey>,
    /// The file to which a key is added.
    file: String,
    /// What prints the server's keys.
    command: String,
}

/// `|1|salt|hash`, as `ssh-keygen -H` writes a name.
fn is_hash_of(hashed: &str, name: &str) -> Option<()> {
    let (salt, hash) = hashed.strip_prefix("|1|")?.split_once('|')?;
    let key = hmac::Key::new(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, &BASE64_STANDARD.decode(salt).ok()?);
    hmac::verify(&key, name.as_bytes(), &BASE64_STANDARD.decode(hash).ok()?).ok()
}

fn is_among(patterns: &str, name: &str) -> bool {
    let fits = |pattern: &str| {
        let glob = Pattern::new(&pattern.to_lowercase().replace('[', "[[]"));
        is_hash_of(pattern, name).is_some() || glob.is_ok_and(|glob| glob.matches(name))
    };
    patterns.split(',').any(fits) && !patterns.split(',').filter_map(|pattern| pattern.strip_prefix('!')).any(fits)
}

impl KnownKeys {
    pub fn of(Account { host, port, login, .. }: &Account) -> Result<Self, String> {
        let usual = || USUAL_FILES.map(|file| expanded(Path::new(file), Path::new(""))).to_vec();
        let files = login.known_hosts.clone().map_or_else(usual, |file| vec![file]);
        let (name, flag) = if *port == USUAL_PORT {
            (host.clone(), String::new())
        } else {
            (format!("[{host}]:{port}"), format!("-p {port} "))
        };
        let command = format!("ssh-keyscan {flag}{host}");
        let mut keys = Self { file: files[0].display().to_string(), command, ..Self::default() };
        for file in &files {
            match std::fs::read(file) {
                Ok(bytes) => keys.add(&decode_document(&bytes), &name),
                // The server's key is then refused, with advice on how to make the file.
                Err(error) if error.kind() == ErrorKind::NotFound => {
                    keys.file += if *file == files[0] { ", which does not exist" } else { "" };
                }
                Err(error) => return Err(format!("the host key cannot be checked: {}: {error}", file.display())),
            }
        }
        Ok(keys)
    }

    /// A line that is not understood trusts nothing, and hides no other.
    fn add(&mut self, text: &str, name: &str) {
        for line in text.split(['\n', '\r']) {
            let (keys, patterns, key) = match line.split_whitespace().collect::<Vec<_>>()[..] {
                ["@revoked", patterns, _, key, ..] => (&mut self.revoked, patterns, key),
                [patterns, _, key, ..] if !patterns.starts_with(['#', '@']) => (&mut self.trusted, patterns, key),
                _ => continue,
            };
            keys.extend(is_among(patterns, name).then(|| parse_public_key_base64(key).ok()).flatten());
        }
    }

    pub fn check(&self, key: &PublicKey) -> Result<(), String> {
        let Self { trusted, revoked, file, command } = self;
        let is_in = |keys: &[PublicKey]| keys.iter().any(|known| known.key_data() == key.key_data());
        let why = match () {
            () if is_in(revoked) => "is revoked".to_owned(),
            () if is_in(trusted) => return Ok(()),
            () if trusted.is_empty() => {
                format!("is not in {file}; if the vendor confirms it, add the lines that `{command}` prints")
            }
            () => format!(
                "is not the one in {file}; ask the vendor whether it has changed, since this may be another server"
            ),
        };
        Err(format!("the host key, {} {}, {why}", key.algorithm(), key.fingerprint(HashAlg::Sha256)))
    }
}

#[cfg(test)]
mod tests {
    use russh::keys::ssh_key::public::Ed25519PublicKey;

    use super::*;

    fn key(byte: u8) -> PublicKey {
        PublicKey::new(Ed25519PublicKey([byte; 32]).into(), "")
    }

    #[test]
    fn lines_are_read_as_openssh_reads_them() {
        let [one, two] = [1, 2].map(|byte| key(byte).to_openssh().unwrap());
        for (text, is_trusted) in [
            (format!("other,[Files.Example.com]:2222\t{one} a comment\r\n"), true),
            (format!("[*.example.com]:* {two}\nbroken line here\n  [files.example.???]:2222 {one}"), true),
            (format!("files.example.com {one}"), false),
            (format!("#* {one}\n# * {one}\n@cert-authority * {one}"), false),
            (format!("*,![files.*]:2222 {one}"), false),
            (format!("* {one}\n@revoked * {one}"), false),
            (format!("* {two}"), false),
        ] {
            let mut keys = KnownKeys::default();
            keys.add(&text, "[files.example.com]:2222");
            assert_eq!(keys.check(&key(1)).is_ok(), is_trusted, "{text}");
        }
    }
}
