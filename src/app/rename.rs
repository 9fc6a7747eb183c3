//! Carrying a feed's or a vendor's records over to a new name, and noticing where that is needed.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::{Context, StoredFeed, stored_feed::judging, update::Post};
use crate::{
    config::Feed,
    model::{Error, Result, Stamp, suggestion},
    render::shell_word,
    track::{Judgement, Load, News},
};

/// So many of a vanished feed's latest loads are looked for in a new feed.
const LOADS_COMPARED: u32 = 10;

#[derive(Clone, Copy)]
pub struct Rename<'a> {
    pub old: &'a str,
    pub new: &'a str,
    pub by: Option<&'a str>,
}

#[derive(Serialize)]
pub struct Renamed {
    pub from: String,
    pub to: String,
    /// The loads of a feed, or the mailed quarters of a vendor.
    pub records: usize,
    /// Whether the configuration has the new name yet.
    pub is_configured: bool,
}

impl Rename<'_> {
    /// The configuration may change before or after, but it must have just one of the names.
    fn check(&self, kind: &str, configured: &[&str]) -> Result<bool> {
        let (old, new) = (self.old, self.new);
        match (configured.contains(&old), configured.contains(&new)) {
            _ if old == new || new.trim().is_empty() => {
                Err(Error::invalid(format!("give the {kind} a name other than {old:?}")))
            }
            (true, true) => Err(Error::invalid(format!(
                "the configuration has both a {kind} {old:?} and a {kind} {new:?}; rename it there first"
            ))),
            (false, false) => Err(Error::invalid(format!(
                "the configuration has no {kind} {new:?}{}",
                suggestion(new, configured.iter().copied())
            ))),
            (_, is_configured) => Ok(is_configured),
        }
    }

    fn done(&self, records: usize, is_configured: bool) -> Renamed {
        Renamed { from: self.old.to_owned(), to: self.new.to_owned(), records, is_configured }
    }
}

/// What becomes of the loads that passes have recorded under the new name already.
#[derive(Default)]
struct Overlap {
    duplicates: Vec<i64>,
    /// Those under the old name that they correct.
    replaced: Vec<i64>,
}

impl StoredFeed<'_> {
    /// Takes in the loads that are stored under another name, and judges those that are new to this ledger.
    fn absorb(&mut self, name: &str) -> Result<(Overlap, News)> {
        let other = self.context.store.ledger(name)?;
        if !other.baselines.is_empty() || !other.reviews.is_empty() {
            return Err(Error::invalid(format!(
                "feed {name} has a baseline or reviews of its own, which a rename would lose; give the feed a name that was never used"
            )));
        }
        let (mut overlap, mut starts) = (Overlap::default(), BTreeMap::<String, Stamp>::new());
        for load in other.loads.into_values().flatten() {
            let known = self.ledger.load(&load.instance, load.stamp);
            if known.is_some_and(|known| known.fingerprint == load.fingerprint) || self.is_struck_out(&load)? {
                overlap.duplicates.push(load.id);
                continue;
            }
            overlap.replaced.extend(known.map(|known| known.id));
            starts.entry(load.instance.clone()).or_insert(load.stamp);
            self.ledger.place(Load { judgement: Judgement::default(), ..load });
        }
        Ok((overlap, self.ledger.replay(&Vec::from_iter(starts), &judging(self.feed, &self.profiles))?))
    }

    /// Points to `rename` if this feed has no baseline, and its files are those of a feed that is no longer configured.
    pub fn former_name(&self) -> Result<Option<String>> {
        let (Context { config, store, .. }, feed) = (self.context, self.feed);
        if !self.ledger.baselines.is_empty() {
            return Ok(None);
        }
        let configured: BTreeSet<&String> = config.feeds.iter().map(|feed| &feed.name).collect();
        for vanished in store.recorded_feeds()?.iter().filter(|name| !configured.contains(name)) {
            for (id, fingerprint) in store.latest_fingerprints(vanished, LOADS_COMPARED)? {
                let is_ours =
                    |address: &str| feed.source.layouts().iter().any(|layout| layout.matches_address(address));
                if self.ledger.loads.values().flatten().any(|load| load.fingerprint == fingerprint)
                    || store.files_of(id)?.iter().any(|file| is_ours(&file.location))
                {
                    let (old, new) = (shell_word(vanished), shell_word(&feed.name));
                    return Ok(Some(format!(
                        "its files are those of {vanished}, which is no longer configured; if it is the same feed, \
                        `semdrift rename feed {old} {new}` brings back its baseline and its tally, and must come before any approval"
                    )));
                }
            }
        }
        Ok(None)
    }
}

pub(super) fn feed(context: Context<'_>, request: &Rename<'_>) -> Result<Renamed> {
    let (Context { config, store, now, .. }, Rename { old, new, by }) = (context, *request);
    let is_configured =
        request.check("feed", &config.feeds.iter().map(|feed| feed.name.as_str()).collect::<Vec<_>>())?;
    let recorded = store.recorded_feeds()?;
    if !recorded.iter().any(|name| name == old) {
        let hint = suggestion(old, recorded.iter().map(String::as_str).filter(|name| *name != new));
        return Err(Error::invalid(format!("the store has no loads of a feed {old:?}{hint}")));
    }
    let turns = (context.turn_at_pass(old)?, context.turn_at_pass(new)?, context.turn_at_ledger(new)?);
    let mut stored = StoredFeed::open_as(context, config.feed(if is_configured { new } else { old })?, old)?;
    stored.follow_read_settings()?;
    stored.edit(
        |stored| stored.absorb(new),
        |stored, overlap, news| {
            store.revise(new, || {
                overlap.duplicates.iter().try_for_each(|&load| store.drop_duplicate(load))?;
                overlap.replaced.iter().try_for_each(|&load| store.mark_replaced(load))?;
                stored.move_to(new)?;
                store.note_rename("feed", old, new, by, now)
            })?;
            stored.tell(news)
        },
    )?;
    // The update may edit the ledger under its new name, and takes that lock itself.
    drop(turns);
    if is_configured {
        stored.update(Post::News, |_| Ok(()))?;
    }
    Ok(context
        .send_after(request.done(stored.ledger.loads.values().map(Vec::len).sum(), is_configured))
        .warn_if_unsent())
}

pub(super) fn vendor(context: Context<'_>, request: &Rename<'_>) -> Result<Renamed> {
    let (Context { config, store, now, .. }, Rename { old, new, by }) = (context, *request);
    let is_configured =
        request.check("vendor", &config.feeds.iter().map(|feed| feed.vendor.id.as_str()).collect::<Vec<_>>())?;
    let former: Vec<Vec<String>> =
        config.feeds.iter().map(|feed| former_vendors(context, feed)).collect::<Result<_>>()?;
    let former = || former.iter().flatten().map(String::as_str);
    if is_configured && !store.has_tallies(old)? && former().all(|known| known != old) {
        return Err(Error::invalid(format!("the store has nothing of a vendor {old:?}{}", suggestion(old, former()))));
    }
    store.write(|| {
        let quarters = store.rename_vendor(old, new)?;
        store.note_rename("vendor", old, new, by, now)?;
        Ok(request.done(quarters, is_configured))
    })
}

fn vendors_setting(feed: &Feed) -> String {
    format!("vendors of {}", feed.name)
}

/// The vendors that a feed has had, and that no feed has now. What was mailed to them is not mailed again.
pub(super) fn former_vendors(context: Context<'_>, feed: &Feed) -> Result<Vec<String>> {
    let mut vendors: Vec<String> = context.store.setting(&vendors_setting(feed))?.unwrap_or_default();
    vendors.retain(|vendor| context.config.feeds.iter().all(|feed| feed.vendor.id != *vendor));
    Ok(vendors)
}

pub(super) fn note_vendor(context: Context<'_>, feed: &Feed) -> Result<()> {
    let mut vendors: Vec<String> = context.store.setting(&vendors_setting(feed))?.unwrap_or_default();
    if vendors.contains(&feed.vendor.id) {
        return Ok(());
    }
    vendors.push(feed.vendor.id.clone());
    context.store.set(&vendors_setting(feed), &vendors)
}

/// Points to `rename` if a feed's vendor has taken the place of one that has had its mail.
pub(super) fn former_vendor_remark(context: Context<'_>, feed: &Feed) -> Result<Option<String>> {
    let (store, vendor) = (context.store, &feed.vendor.id);
    let Some(former) = former_vendors(context, feed)?.pop() else { return Ok(None) };
    Ok((store.has_tallies(&former)? && !store.has_tallies(vendor)?).then(|| {
        format!(
            "its vendor was {former}, whose quarters are not mailed again; if it is the same vendor, \
            `semdrift rename vendor {} {}` carries them over",
            shell_word(&former),
            shell_word(vendor)
        )
    }))
}
