//! Why a feed's latest load may say nothing of how the feed stands today.

use super::{StoredFeed, Unjudged, unjudged::Obstacle};
use crate::{
    model::{Error, HOURS_AHEAD, Result},
    render::shell_word,
    source::{self, FileLayout},
    track::{Load, NEEDS_APPROVAL},
};

impl StoredFeed<'_> {
    fn trouble_setting(&self) -> String {
        format!("trouble of {}", self.feed.name)
    }

    /// Notes what kept a pass from watching the feed, or that nothing did.
    pub fn set_trouble(&self, trouble: Option<&str>) -> Result<()> {
        if self.stored_trouble()?.as_deref() == trouble {
            return Ok(());
        }
        self.context.store.set(&self.trouble_setting(), &trouble)
    }

    /// A newer load than any that a pass has seen says how the feed stands, unless others still cannot be read.
    pub fn note_load_handed_in(&self) -> Result<()> {
        let is_unread = |load: &Unjudged| matches!(load.obstacle, Obstacle::Failed | Obstacle::Refused);
        if self.unjudged()?.iter().any(is_unread) { Ok(()) } else { self.set_trouble(None) }
    }

    fn stored_trouble(&self) -> Result<Option<String>> {
        Ok(self.context.store.setting::<Option<String>>(&self.trouble_setting())?.flatten())
    }

    /// A broken contract, or what kept the latest pass from watching the feed.
    pub fn recorded_trouble(&self) -> Result<Option<String>> {
        Ok(self.feed.contract_fault.clone().or(self.stored_trouble()?))
    }

    /// What kept the latest pass from watching the feed, or else that its folder has gone since.
    pub fn trouble(&self) -> Result<Option<String>> {
        self.trouble_by(|layout| source::look_for_folder(layout, self.feed.timeout))
    }

    /// `look` says what is wrong with a folder.
    pub fn trouble_by(&self, look: impl FnOnce(&FileLayout) -> Option<Error>) -> Result<Option<String>> {
        let (recorded, store) = (self.recorded_trouble()?, self.context.store);
        let Some(layout) = self.feed.source.layout().filter(|_| recorded.is_none() && !self.feed.is_handed_in) else {
            return Ok(recorded);
        };
        // A feed whose loads are all handed in from elsewhere needs no folder.
        let newest = self.ledger.loads.values().filter_map(|loads| loads.last()).max_by_key(|load| load.id);
        let files = newest.map(|load| store.files_of(load.id)).transpose()?.unwrap_or_default();
        let has_folder = files.iter().any(|file| layout.matches_address(&file.location));
        let missing = has_folder.then(|| look(layout));
        Ok(missing.flatten().map(|error| error.to_string()))
    }

    /// What a person has to put right. Each is said for as long as it holds.
    pub fn standing_remarks(&self) -> Result<Vec<String>> {
        let feed = shell_word(&self.feed.name);
        let flag = |instance: &str| {
            if instance.is_empty() { String::new() } else { format!(" --instance {}", shell_word(instance)) }
        };
        let misdated = |load: &Load| {
            let (date, instance) = (load.stamp, flag(&load.instance));
            format!(
                "its load of {date} is dated more than {HOURS_AHEAD} hours beyond the clock; if that is wrong, \
                run `semdrift loads forget {feed} --date {date}{instance} --by NAME`"
            )
        };
        let mut remarks = Vec::from_iter(self.former_name()?);
        for (instance, loads) in &self.ledger.loads {
            remarks.extend(loads.last().filter(|load| load.stamp > self.horizon()).map(misdated));
            if self.ledger.latest_baseline(instance).is_some_and(|baseline| baseline.is_misread) {
                remarks.push(format!(
                    "{NEEDS_APPROVAL}: run `semdrift baseline approve {feed}{} --by NAME`",
                    flag(instance)
                ));
            }
        }
        Ok(remarks)
    }
}
