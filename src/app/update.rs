//! The steps around every change to a feed: purge, read again, act, look up links, post, send.

use super::{Context, StoredFeed, rename};
use crate::{config::Feed, model::Result};

/// What is posted to the outbox after the act.
#[derive(Clone, Copy)]
pub enum Post {
    /// All of the feed's news that has not been told.
    News,
    /// The news, and the stops that nobody has reviewed for a while.
    NewsAndReminders,
    /// Nothing, since the act posts for itself.
    Nothing,
}

/// The result of a change that is on record, whatever became of its messages.
#[must_use]
pub struct Committed<T> {
    value: T,
    /// It only fails where the outbox cannot be used. A server that is down is tried again, and is no error.
    sending: Result<()>,
    /// What a person should put right. They have been logged.
    pub(super) remarks: Vec<String>,
}

impl<T> Committed<T> {
    pub(super) fn with_nothing_to_send(value: T) -> Self {
        Self { value, sending: Ok(()), remarks: Vec::new() }
    }

    fn unsent(&self) -> Option<String> {
        self.sending.as_ref().err().map(|error| format!("messages wait in the outbox: {error}"))
    }

    /// For a caller who does not see the log.
    pub fn warnings(&self) -> Vec<String> {
        self.remarks.iter().cloned().chain(self.unsent()).collect()
    }

    pub fn warn_if_unsent(self) -> T {
        self.unsent().iter().for_each(|warning| tracing::warn!("{warning}"));
        self.value
    }

    pub fn fail_if_unsent(self) -> Result<T> {
        self.sending.map(|()| self.value)
    }
}

impl StoredFeed<'_> {
    /// As `update_alone`, and it brings the feed's links and those to it up to date.
    pub fn update<T>(&mut self, post: Post, act: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let value = self.update_alone(post, |stored| {
            let value = act(stored)?;
            stored.follow_links().map(|_| value)
        })?;
        self.context.follow_links_to(self.feed).map(|()| value)
    }

    /// Purges, acts and posts. The purge comes first, so that `act` cannot quote a column that has become personal.
    /// Nor can it compare loads that were read in two ways.
    pub fn update_alone<T>(&mut self, post: Post, act: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.feed.require_sound_contract()?;
        self.purge()?;
        self.follow_read_settings()?;
        self.follow_contracts()?;
        rename::note_vendor(self.context, self.feed)?;
        self.follow_trial()?;
        let value = act(self)?;
        match post {
            Post::News => self.post_news(false)?,
            Post::NewsAndReminders => self.post_news(true)?,
            Post::Nothing => {}
        }
        Ok(value)
    }
}

impl<'a> Context<'a> {
    /// Updates one feed, and sends what waits.
    pub(super) fn update_and_send<T>(
        self,
        feed: &'a Feed,
        post: Post,
        act: impl FnOnce(&mut StoredFeed<'a>) -> Result<T>,
    ) -> Result<Committed<T>> {
        Ok(self.send_after(StoredFeed::open(self, feed)?.update(post, act)?))
    }

    /// Sends what waits in the outbox, once the work that gave `value` is on record. Then it pays for any purge.
    pub(super) fn send_after<T>(self, value: T) -> Committed<T> {
        let sending = self.outbox().drain().map(drop);
        self.scrub();
        Committed { value, sending, remarks: Vec::new() }
    }
}
