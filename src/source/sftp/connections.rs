//! One connection for each account and pass, which all of its feeds and loads share.

use std::{
    sync::{Arc, LazyLock, Mutex, PoisonError},
    time::{Duration, Instant},
};

use russh::{
    Preferred,
    client::{self, Config, Handle, Handler},
    kex,
    keys::{Algorithm, PublicKeyOrCertificate},
    mac,
};
use russh_sftp::client::{RawSftpSession, error::Error as SftpError};
use tokio::runtime::{Builder, Runtime};

use super::{account::Account, known_hosts::KnownKeys, sign_in::Credentials};
use crate::source::deadline::{Deadline, PAUSES_BEFORE_RETRIES};

/// A firewall drops a connection that is idle while a large load is profiled.
const KEEP_ALIVE: Duration = Duration::from_secs(20);
/// Ends a connection that was given up on before it was set up.
const LONGEST_IDLE: Duration = Duration::from_secs(300);
/// A host that is down is not tried again for this long, unless the pass ends first.
const OUTAGE_STANDS: Duration = Duration::from_secs(60);
/// The same for a refusal, which outlasts any likely pass.
const REFUSAL_STANDS: Duration = Duration::from_secs(3600);
/// OpenSSH's client offers these too, and many vendors' servers have nothing newer.
const OLDER_EXCHANGES: [kex::Name; 5] =
    [kex::ECDH_SHA2_NISTP256, kex::ECDH_SHA2_NISTP384, kex::ECDH_SHA2_NISTP521, kex::DH_G16_SHA512, kex::DH_G18_SHA512];

/// Connections outlive the threads that open them, so they have a runtime of their own.
static RUNTIME: LazyLock<std::io::Result<Runtime>> =
    LazyLock::new(|| Builder::new_multi_thread().worker_threads(1).enable_all().build());
static SLOTS: Mutex<Vec<(Account, Arc<tokio::sync::Mutex<Slot>>)>> = Mutex::new(Vec::new());

#[derive(Clone, Debug)]
pub struct Failure {
    pub cause: String,
    /// The network failed, and another connection may not.
    is_transient: bool,
}

impl From<String> for Failure {
    fn from(cause: String) -> Self {
        Self { cause, is_transient: false }
    }
}

impl From<russh::Error> for Failure {
    fn from(error: russh::Error) -> Self {
        use russh::Error::{ConnectionTimeout, Disconnect, HUP, IO, KeepaliveTimeout, RecvError, SendError};
        match error {
            IO(error) => Self { cause: error.to_string(), is_transient: true },
            ConnectionTimeout | Disconnect | HUP | KeepaliveTimeout | RecvError | SendError => Self::lost(),
            other => other.to_string().into(),
        }
    }
}

impl From<SftpError> for Failure {
    fn from(error: SftpError) -> Self {
        match error {
            SftpError::Status(status) => status.status_code.to_string().to_lowercase().into(),
            SftpError::Limited(cause) => cause.into(),
            _ => Self::lost(),
        }
    }
}

impl Failure {
    fn lost() -> Self {
        Self { cause: "the connection was lost".to_owned(), is_transient: true }
    }
}

pub struct HostCheck(KnownKeys);

impl Handler for HostCheck {
    type Error = Failure;

    async fn check_server_key(&mut self, shown: &PublicKeyOrCertificate) -> Result<bool, Failure> {
        let PublicKeyOrCertificate::PublicKey { key, .. } = shown else { return Ok(false) };
        Ok(self.0.check(key).map(|()| true)?)
    }
}

struct Connection {
    sftp: RawSftpSession,
    ssh: Handle<HostCheck>,
}

#[derive(Default)]
enum Slot {
    #[default]
    Empty,
    Open(Arc<Connection>),
    /// Other feeds get the same answer, so that a wrong password is sent once and a dead host costs one wait.
    Failed {
        cause: String,
        until: Instant,
    },
}

/// A server has keys of several types, and shows the first that we ask for.
fn preferences(known: &KnownKeys) -> Preferred {
    let is_known = |wanted: &Algorithm| {
        let is_rsa = |algorithm: &Algorithm| matches!(algorithm, Algorithm::Rsa { .. });
        known.trusted.iter().map(|key| key.algorithm()).any(|has| has == *wanted || (is_rsa(&has) && is_rsa(wanted)))
    };
    let mut preferred = Preferred::DEFAULT;
    preferred.key.to_mut().sort_by_key(|algorithm| !is_known(algorithm));
    preferred.kex.to_mut().extend(OLDER_EXCHANGES);
    preferred.mac.to_mut().extend([mac::HMAC_SHA1_ETM, mac::HMAC_SHA1]);
    preferred
}

async fn connect(account: &Account) -> Result<Connection, Failure> {
    let (known, credentials) = (KnownKeys::of(account)?, Credentials::of(account)?);
    let mut config = Config::default();
    (config.preferred, config.nodelay) = (preferences(&known), true);
    (config.keepalive_interval, config.inactivity_timeout) = (Some(KEEP_ALIVE), Some(LONGEST_IDLE));
    let mut ssh = client::connect(config.into(), (account.host.as_str(), account.port), HostCheck(known)).await?;
    credentials.sign_in(&mut ssh).await?;
    let mut channel = ssh.channel_open_session().await?;
    channel.request_subsystem(true, "sftp").await?;
    loop {
        match channel.wait().await.ok_or_else(Failure::lost)? {
            russh::ChannelMsg::Success => break,
            russh::ChannelMsg::Failure => return Err("the server speaks SSH, but not SFTP".to_owned().into()),
            _ => {}
        }
    }
    let sftp = RawSftpSession::new(channel.into_stream());
    // The feed's deadline bounds every request.
    sftp.set_timeout(u64::MAX);
    sftp.init().await?;
    Ok(Connection { sftp, ssh })
}

/// Tries again after a pause, while the failure is transient.
async fn retrying<T>(mut attempt: impl AsyncFnMut() -> Result<T, Failure>) -> Result<T, Failure> {
    for pause in PAUSES_BEFORE_RETRIES {
        match attempt().await {
            Err(failure) if failure.is_transient => tokio::time::sleep(pause).await,
            outcome => return outcome,
        }
    }
    attempt().await
}

impl Slot {
    fn failed(Failure { cause, is_transient }: Failure) -> Self {
        Self::Failed { cause, until: Instant::now() + if is_transient { OUTAGE_STANDS } else { REFUSAL_STANDS } }
    }

    /// The open connection, unless it is the one that has just `broken`.
    async fn connection(
        &mut self,
        account: &Account,
        broken: Option<Arc<Connection>>,
    ) -> Result<Arc<Connection>, String> {
        match self {
            Self::Open(open) if !open.ssh.is_closed() && !broken.is_some_and(|broken| Arc::ptr_eq(open, &broken)) => {
                return Ok(Arc::clone(open));
            }
            Self::Failed { cause, until } if Instant::now() < *until => return Err(cause.clone()),
            _ => {}
        }
        let outcome = retrying(async || connect(account).await).await.map(Arc::new);
        *self = outcome.clone().map_or_else(Self::failed, Self::Open);
        outcome.map_err(|failure| failure.cause)
    }
}

/// Does a job on the account's connection, within the deadline. It is begun again if the connection breaks.
pub fn with_session<T>(
    account: &Account,
    deadline: &Deadline,
    job: impl AsyncFn(&RawSftpSession) -> Result<T, Failure>,
) -> Result<T, String> {
    let runtime = RUNTIME.as_ref().map_err(|cause| format!("cannot start a network client: {cause}"))?;
    let slot = {
        let mut slots = SLOTS.lock().unwrap_or_else(PoisonError::into_inner);
        let known = slots.iter().find(|slot| slot.0 == *account).map(|slot| Arc::clone(&slot.1));
        known.unwrap_or_else(|| Arc::clone(&slots.push_mut((account.clone(), Arc::default())).1))
    };
    let mut used = None;
    let attempt = async || {
        let connection = slot.lock().await.connection(account, used.take()).await?;
        job(&used.insert(connection).sftp).await
    };
    let outcome = runtime.block_on(deadline.bound(retrying(attempt)));
    if let (Err(limit), Ok(mut slot)) = (&outcome, slot.try_lock()) {
        match (&*slot, &used) {
            // The server answers in order, so a request that hangs would hold up all later ones.
            (Slot::Open(open), Some(used)) if Arc::ptr_eq(open, used) => *slot = Slot::Empty,
            // One feed's short timeout says nothing of the host.
            (Slot::Empty, None) if deadline.heeds_progress() => {
                *slot = Slot::failed(Failure { cause: limit.to_string(), is_transient: true })
            }
            _ => {}
        }
    }
    outcome.map_err(|limit| limit.to_string())?.map_err(|failure| failure.cause)
}

/// Lets go of every connection. One that is in use closes when its job ends.
pub fn hang_up() {
    SLOTS.lock().unwrap_or_else(PoisonError::into_inner).clear();
}
