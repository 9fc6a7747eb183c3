//! Who has signed in, and who has failed to. It is all in memory, so a restart signs everybody out.

use std::{
    collections::HashMap,
    net::IpAddr,
    sync::Mutex,
    time::{Duration, Instant},
};

use hashlink::LruCache;

use crate::{
    app::{hash_of_secret, locked, new_secret},
    model::Result,
};

/// A working day, with room to spare.
const SESSION_TIME: Duration = Duration::from_secs(12 * 3600);
/// One token's oldest session ends when it has more, so that nobody can crowd out another.
const SESSIONS_OF_A_TOKEN: usize = 20;
/// An address may fail so often, and must then wait until this long after its first failure.
const MOST_FAILURES: u32 = 10;
pub const FAILURES_LAST: Duration = Duration::from_secs(300);
/// So many addresses and messages are kept.
const MOST_KEPT: usize = 10_000;

/// The two ways to present a token. They are counted apart, so that a pipeline's stale one locks no person out.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Way {
    Form,
    Bearer,
}

struct Session {
    /// None for the person at the terminal, whose session lasts as long as the process.
    token_hash: Option<String>,
    began: Instant,
}

pub struct Sessions {
    /// Browsers share cookies between the ports of one host, so each port has a name of its own.
    pub cookie_name: String,
    secret: String,
    /// By the hash of the cookie.
    open: Mutex<HashMap<String, Session>>,
    failures: Mutex<LruCache<(IpAddr, Way), (Instant, u32)>>,
    /// By a visitor's CSRF token, what the next page is to tell them.
    messages: Mutex<LruCache<String, Vec<String>>>,
}

impl Session {
    fn is_live(&self) -> bool {
        self.token_hash.is_none() || self.began.elapsed() < SESSION_TIME
    }
}

impl Sessions {
    pub fn new(port: u16) -> Result<Self> {
        Ok(Self {
            cookie_name: format!("semdrift_{port}"),
            secret: new_secret()?,
            open: Mutex::default(),
            failures: LruCache::new(MOST_KEPT).into(),
            messages: LruCache::new(MOST_KEPT).into(),
        })
    }

    /// Gives the cookie's value.
    pub fn begin(&self, token_hash: Option<String>) -> Result<String> {
        let (cookie, mut open) = (new_secret()?, locked(&self.open));
        let mut own: Vec<Instant> =
            open.values().filter(|known| known.token_hash == token_hash).map(|known| known.began).collect();
        own.sort_unstable();
        let crowded_out = own.into_iter().nth_back(SESSIONS_OF_A_TOKEN - 1);
        open.retain(|_, known| known.is_live() && (known.token_hash != token_hash || Some(known.began) > crowded_out));
        open.insert(hash_of_secret(&cookie), Session { token_hash, began: Instant::now() });
        Ok(cookie)
    }

    /// The hash of the token that a live session began with.
    pub fn find(&self, cookie: &str) -> Option<Option<String>> {
        locked(&self.open)
            .get(&hash_of_secret(cookie))
            .filter(|known| known.is_live())
            .map(|known| known.token_hash.clone())
    }

    pub fn end(&self, cookie: &str) {
        locked(&self.open).remove(&hash_of_secret(cookie));
    }

    /// The CSRF token of a session, or of a name that a proxy gives.
    pub fn csrf_for(&self, identity: &str) -> String {
        hash_of_secret(&format!("{}{}", self.secret, hash_of_secret(identity)))
    }

    pub fn has_failed_too_often(&self, from: IpAddr, way: Way) -> bool {
        locked(&self.failures)
            .peek(&(from, way))
            .is_some_and(|&(first, count)| count >= MOST_FAILURES && first.elapsed() < FAILURES_LAST)
    }

    pub fn note_failure(&self, from: IpAddr, way: Way) {
        let mut failures = locked(&self.failures);
        let known = failures.remove(&(from, way)).filter(|known| known.0.elapsed() < FAILURES_LAST);
        let (first, count) = known.unwrap_or((Instant::now(), 0));
        if count < MOST_FAILURES {
            tracing::warn!("a wrong token came from {from}");
        }
        failures.insert((from, way), (first, count.saturating_add(1)));
    }

    pub fn leave_message(&self, csrf: &str, lines: Vec<String>) {
        locked(&self.messages).insert(csrf.to_owned(), lines);
    }

    pub fn take_message(&self, csrf: &str) -> Vec<String> {
        locked(&self.messages).remove(csrf).unwrap_or_default()
    }
}
