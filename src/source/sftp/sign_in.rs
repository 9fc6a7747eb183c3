//! Proving who we are: by a key in a file, by the agent's keys, by a password, or by a key and then a password.

use std::{path::Path, sync::Arc};

use russh::{
    MethodKind,
    client::{AuthResult, Handle, KeyboardInteractiveAuthResponse as Dialogue},
    keys::{self, HashAlg, PrivateKey, PrivateKeyWithHashAlg, PublicKey},
};

use super::{
    account::{Account, Login, expanded},
    connections::{Failure, HostCheck},
};
use crate::{read::decode_document, source::VariableName};

/// What `ssh` tries where no key is named.
const USUAL_KEYS: [&str; 3] = ["~/.ssh/id_ed25519", "~/.ssh/id_ecdsa", "~/.ssh/id_rsa"];

/// What there is to sign in with. It is gathered first, so that a slip in the configuration costs no failed sign-in.
pub struct Credentials {
    user: String,
    keys: Vec<Arc<PrivateKey>>,
    asks_agent: bool,
    password: Option<String>,
}

fn key_in(file: &Path, passphrase: Option<&str>) -> Result<PrivateKey, String> {
    let shown = file.display();
    let bytes = std::fs::read(file).map_err(|error| format!("the key {shown} cannot be read: {error}"))?;
    let text = decode_document(&bytes).replace("\r\n", "\n");
    // A key that was pasted may have spaces around its lines.
    let text = Vec::from_iter(text.split(['\n', '\r']).map(str::trim)).join("\n");
    keys::decode_secret_key(text.trim(), passphrase).map_err(|error| match error {
        keys::Error::KeyIsEncrypted => format!("the key {shown} has a passphrase; name its variable in passphrase_env"),
        _ if passphrase.is_some() => format!("{shown} is no private key, or the passphrase is wrong"),
        _ => format!("{shown} is no private key ({error}); name the file without .pub"),
    })
}

impl Credentials {
    pub fn of(account: &Account) -> Result<Self, String> {
        let Login { key_file, passphrase_env, password_env, .. } = &account.login;
        let secret = |name: &Option<VariableName>| name.as_ref().map(VariableName::secret).transpose();
        let (passphrase, password) = (secret(passphrase_env)?, secret(password_env)?);
        let asks_agent = key_file.is_none() && password.is_none();
        let usual = USUAL_KEYS.iter().filter(|_| asks_agent).map(|file| expanded(Path::new(file), Path::new("")));
        let named = key_file.as_ref().map(|file| key_in(file, passphrase.as_deref())).transpose()?;
        let keys = named.into_iter().chain(usual.filter_map(|file| key_in(&file, passphrase.as_deref()).ok()));
        let user = account.user.clone().or_else(|| std::env::var("USER").ok());
        let user = user.ok_or("no user is named; write sftp://USER@HOST/…")?;
        Ok(Self { user, keys: keys.map(Arc::new).collect(), asks_agent, password })
    }

    pub async fn sign_in(&self, ssh: &mut Handle<HostCheck>) -> Result<(), Failure> {
        let mut attempt = Attempt { ssh, user: &self.user, offered: Vec::new(), tried: Vec::new(), is_in: false };
        let answer = attempt.ssh.authenticate_none(&self.user).await?;
        attempt.note(answer);
        if self.asks_agent {
            attempt.with_agent().await?;
        }
        for key in &self.keys {
            attempt.with_key(key).await?;
        }
        if let Some(password) = &self.password {
            attempt.with_password(password).await?;
        }
        attempt.outcome()
    }
}

struct Attempt<'a> {
    ssh: &'a mut Handle<HostCheck>,
    user: &'a str,
    /// The methods that the server takes next. There are none once it has let us in.
    offered: Vec<MethodKind>,
    tried: Vec<&'static str>,
    is_in: bool,
}

impl Attempt<'_> {
    fn note(&mut self, answer: AuthResult) {
        self.is_in = answer.success();
        self.offered = match answer {
            AuthResult::Success => Vec::new(),
            AuthResult::Failure { remaining_methods, .. } => remaining_methods.to_vec(),
        };
    }

    /// A server that does not say which hashes it takes for RSA is older than the better ones.
    async fn hash_for(&self, key: &PublicKey) -> Result<Option<HashAlg>, Failure> {
        Ok(if key.algorithm().is_rsa() { self.ssh.best_supported_rsa_hash().await?.flatten() } else { None })
    }

    async fn with_key(&mut self, key: &Arc<PrivateKey>) -> Result<(), Failure> {
        if self.offered.contains(&MethodKind::PublicKey) {
            self.tried.push("the key");
            let key = PrivateKeyWithHashAlg::new(Arc::clone(key), self.hash_for(key.public_key()).await?);
            let answer = self.ssh.authenticate_publickey(self.user, key).await?;
            self.note(answer);
        }
        Ok(())
    }

    #[cfg(unix)]
    async fn with_agent(&mut self) -> Result<(), Failure> {
        use keys::agent::{AgentIdentity, client::AgentClient};

        let Ok(mut agent) = AgentClient::connect_env().await else { return Ok(()) };
        for identity in agent.request_identities().await.unwrap_or_default() {
            if let AgentIdentity::PublicKey { key, .. } = identity
                && self.offered.contains(&MethodKind::PublicKey)
            {
                self.tried.push("the agent's keys");
                let hash = self.hash_for(&key).await?;
                let answer = self.ssh.authenticate_publickey_with(self.user, key, hash, &mut agent).await;
                self.note(answer.map_err(|error| format!("the agent could not sign: {error}"))?);
            }
        }
        Ok(())
    }

    #[cfg(not(unix))]
    async fn with_agent(&mut self) -> Result<(), Failure> {
        Ok(())
    }

    /// The password is sent once, since failures may lock the account. Some servers only take it at a prompt.
    async fn with_password(&mut self, password: &str) -> Result<(), Failure> {
        if self.offered.contains(&MethodKind::Password) {
            self.tried.push("the password");
            let answer = self.ssh.authenticate_password(self.user, password).await?;
            self.note(answer);
        } else if self.offered.contains(&MethodKind::KeyboardInteractive) {
            self.tried.push("the password");
            let mut unsent = Some(password.to_owned());
            let mut dialogue = self.ssh.authenticate_keyboard_interactive_start(self.user, None).await?;
            while let Dialogue::InfoRequest { prompts, .. } = &dialogue {
                let Some(answers) = prompts.iter().map(|_| unsent.take()).collect() else { break };
                dialogue = self.ssh.authenticate_keyboard_interactive_respond(answers).await?;
            }
            self.is_in = matches!(dialogue, Dialogue::Success);
        }
        Ok(())
    }

    fn outcome(mut self) -> Result<(), Failure> {
        self.tried.dedup();
        let (user, offered) = (self.user, Vec::from_iter(self.offered.iter().map(<&str>::from)).join(", "));
        let advice = match self.tried.is_empty() {
            _ if self.is_in => return Ok(()),
            // Nothing has been refused, so another try locks no account.
            true if offered.is_empty() => return Err(russh::Error::Disconnect.into()),
            true => {
                "nothing that it takes is at hand; set key_file or password_env in the feed's sftp table".to_owned()
            }
            false => format!("the server did not accept {}", self.tried.join(" or ")),
        };
        let offer = if offered.is_empty() { offered } else { format!(" (it asks for {offered})") };
        Err(format!("authentication as {user} failed{offer}: {advice}").into())
    }
}
