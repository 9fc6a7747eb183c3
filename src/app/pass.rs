//! One pass: each feed's share of it side by side, and then what is due for all of them.

use std::{
    collections::BTreeMap,
    sync::mpsc::{self, Receiver, RecvTimeoutError},
    thread,
    time::Duration,
};

use serde::Serialize;

use super::{
    Context, LAST_PASS, StoredFeed, alerts,
    feed_pass::{self, Share},
    lanes, scorecard,
    stored_feed::PASS_LOCK,
};
use crate::{
    config::{Config, Feed},
    model::{Error, Report, Result},
    source::{self, SharedListings},
    store::Store,
};

/// While a feed keeps the pass going, what the others have posted is sent this often.
const SENDING_INTERVAL: Duration = Duration::from_secs(1);

/// Hears how a pass is getting on, and may ask it to stop between loads.
pub trait Progress: Sync {
    fn expect(&self, _feed: &str, _loads: usize) {}
    fn advance(&self) {}
    /// So many loads of a replay have been judged, of so many.
    fn replayed(&self, _feed: &str, _done: usize, _loads: usize) {}
    fn should_stop(&self) -> bool {
        false
    }
}

/// How a pass takes its feeds.
#[derive(Clone, Copy, PartialEq)]
pub enum Pace {
    /// A slow feed holds up no other. One that another pass has in hand is waited for.
    SideBySide,
    /// The same, but such a feed is left to the pass that has it.
    OnSchedule,
    /// One after another, so that changes get the same ids every time.
    InTurn,
}

/// A remark or an error about one feed.
#[derive(Debug, Serialize)]
pub struct Note {
    pub feed: String,
    #[serde(rename = "message")]
    pub text: String,
}

#[derive(Debug, Default, Serialize)]
pub struct Pass {
    /// The loads that this pass judged, and those that it found missing.
    pub loads: Vec<Report>,
    /// The latest load of each feed and instance, whenever it was judged.
    pub latest: Vec<Report>,
    pub remarks: Vec<Note>,
    pub errors: Vec<Note>,
    pub sent: usize,
    pub unsent: usize,
    /// The feeds that it left to another pass.
    #[serde(skip)]
    pub skipped: Vec<String>,
}

impl Pass {
    pub fn log(&self) {
        for load in &self.loads {
            let (feed, instance, date) = (load.feed.as_deref(), load.instance.as_deref(), load.date.as_deref());
            tracing::info!(feed, instance, date, rows = load.rows, verdict = %load.verdict, findings = load.findings.len(), "judged");
        }
        self.remarks.iter().for_each(|remark| tracing::warn!("feed {}: {}", remark.feed, remark.text));
        self.errors.iter().for_each(|error| tracing::error!("feed {}: {}", error.feed, error.text));
    }
}

/// Sends what has been posted since the last look, until `end` hangs up. Gives the number of messages.
fn send_meanwhile(context: Context<'_>, mut next_letter: i64, end: &Receiver<()>) -> Result<usize> {
    let mut sent = 0;
    loop {
        let next = context.store.next_letter()?;
        if std::mem::replace(&mut next_letter, next) != next {
            sent += context.outbox().drain()?;
        }
        if end.recv_timeout(SENDING_INTERVAL) != Err(RecvTimeoutError::Timeout) {
            return Ok(sent);
        }
    }
}

/// Feeds in one folder or bucket share its listing.
pub(super) fn shared_listings(config: &Config) -> SharedListings<'_> {
    SharedListings::of(config.feeds.iter().flat_map(|feed| {
        feed.source.layouts().into_iter().chain(feed.source.manifest_layouts()).map(|layout| (layout, feed.timeout))
    }))
}

/// Each feed's share, with none for a feed that was left to another pass, and the number of messages sent meanwhile.
fn shares(
    context: Context<'_>,
    feeds: &[&Feed],
    pace: Pace,
    sends: bool,
    progress: &dyn Progress,
) -> Result<(Vec<Result<Option<Share>>>, usize)> {
    let (Context { config, now, .. }, next_letter) = (context, context.store.next_letter()?);
    let listings = shared_listings(config);
    let share = |store: &Store, feed: &Feed| {
        let context = Context { config, store, now, visit: None };
        let turn = match pace {
            _ if progress.should_stop() => None,
            Pace::OnSchedule => store.lock_on(PASS_LOCK, &feed.name, Duration::ZERO)?,
            Pace::SideBySide | Pace::InTurn => Some(context.turn_at_pass(&feed.name)?),
        };
        turn.as_ref().map(|_| feed_pass::run(&mut StoredFeed::open(context, feed)?, &listings, progress)).transpose()
    };
    if pace == Pace::InTurn {
        return Ok((feeds.iter().map(|feed| share(context.store, feed)).collect(), 0));
    }
    thread::scope(|scope| {
        let (running, end) = mpsc::channel::<()>();
        let sender = scope.spawn(move || match end.recv_timeout(SENDING_INTERVAL) {
            Err(RecvTimeoutError::Timeout) if sends => send_meanwhile(
                Context { config, store: &Store::open(&config.store)?, now, visit: None },
                next_letter,
                &end,
            ),
            _ => Ok(0),
        });
        let shares = lanes::side_by_side(feeds, |feed| share(&Store::open(&config.store)?, feed));
        drop(running);
        // What keeps the outbox from being used shows again when the pass sends the rest.
        Ok((shares, sender.join().ok().and_then(Result::ok).unwrap_or(0)))
    })
}

/// Looks up the links from and to the feeds of a pass. All of them have their loads by now, so their order plays no part.
fn follow_links(
    context: Context<'_>,
    feeds: &[&Feed],
    shares: &mut [Result<Option<Share>>],
    pass: &mut Pass,
) -> Result<()> {
    for feed in context.config.feeds.iter().filter(|feed| !feed.rules.links.is_empty()) {
        let share = feeds.iter().position(|chosen| chosen.name == feed.name).map(|at| &mut shares[at]);
        let is_wanted = match &share {
            Some(share) => matches!(share, Ok(Some(_))),
            None => feeds.iter().any(|chosen| feed.links_to(chosen)),
        };
        match (is_wanted.then(|| context.follow_links_of(feed)).transpose(), share) {
            (Ok(None), _) => {}
            (Ok(Some((stored, judged))), Some(Ok(Some(share)))) => share.report(&stored, judged),
            (Ok(Some((stored, judged))), _) => {
                pass.loads.extend(judged.iter().filter_map(|(instance, stamp)| stored.report(instance, *stamp)));
            }
            (Err(error @ Error::Store(_)), _) => return Err(error),
            (Err(error), _) => pass.errors.push(Note { feed: feed.name.clone(), text: error.to_string() }),
        }
    }
    Ok(())
}

pub(super) fn run(
    context: Context<'_>,
    feeds: &[&Feed],
    pace: Pace,
    sends: bool,
    progress: &dyn Progress,
) -> Result<Pass> {
    let Context { config, store, now, .. } = context;
    let (mut shares, sent) = {
        let shares = shares(context, feeds, pace, sends, progress);
        source::hang_up();
        shares?
    };
    let (mut pass, mut complete) = (Pass { sent, ..Pass::default() }, BTreeMap::new());
    if !progress.should_stop() {
        follow_links(context, feeds, &mut shares, &mut pass)?;
    }
    for (feed, share) in feeds.iter().zip(shares) {
        let note = |text: String| Note { feed: feed.name.clone(), text };
        match share {
            Ok(Some(share)) => {
                pass.loads.extend(share.loads.into_values().chain(share.late));
                pass.latest.extend(share.latest);
                pass.remarks.extend(share.remarks.into_iter().map(note));
                pass.errors.extend(share.errors.into_iter().map(note));
                complete.extend(share.complete_but_for.map(|dates| (feed.name.as_str(), dates)));
            }
            Ok(None) => pass.skipped.push(feed.name.clone()),
            // Only a failing store ends the pass.
            Err(error @ Error::Store(_)) => return Err(error),
            Err(error) => pass.errors.push(note(error.to_string())),
        }
    }
    context.purge_unconfigured()?;
    alerts::post_results(context, &pass.loads)?;
    alerts::post_digest(context)?;
    scorecard::post_due_quarters(context, &complete)?;
    if feeds.len() == config.feeds.len() && pass.skipped.is_empty() && !progress.should_stop() {
        store.set(LAST_PASS, &now)?;
    }
    if sends {
        pass.sent += context.outbox().drain()?;
    }
    context.scrub();
    pass.unsent = store.unsent()?.len();
    Ok(pass)
}
