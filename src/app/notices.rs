//! Recording, withdrawing and listing what vendors have announced.

use chrono::NaiveDate;
use serde::Serialize;

use super::{App, Context, Ledgers, StoredFeed, contracts::read_version};
use crate::{
    config::Feed,
    contract::diff,
    model::{Error, Kind, Result},
    track::{Change, Notice},
};

pub struct NewNotice {
    pub feed: String,
    pub columns: Vec<String>,
    /// A new version of the feed's contract. The notice is also for the columns that it changes.
    pub contract: Option<String>,
    pub change: Option<i64>,
    pub kind: Option<Kind>,
    pub received: NaiveDate,
    /// By default, the first day of its change.
    pub effective: Option<NaiveDate>,
    pub by: String,
    pub reference: Option<String>,
}

#[derive(Serialize)]
pub struct RecordedNotice {
    #[serde(flatten)]
    pub notice: Notice,
    /// The changes of which it covers a column.
    pub covers: Vec<i64>,
}

/// The columns that a new version of the feed's contract changes, and that version.
fn changed_columns(feed: &Feed, path: &str) -> Result<(Vec<String>, String)> {
    feed.require_sound_contract()?;
    let old = feed.contract().ok_or_else(|| {
        Error::invalid(format!("feed {} has no contract to compare with; name the columns with --column", feed.name))
    })?;
    let (_, new) = read_version(feed, path)?;
    let columns = diff::compare(old, &new).map_err(Error::Invalid)?.columns();
    if columns.is_empty() {
        return Err(Error::invalid(format!(
            "{path} changes no column of the contract in force; record the notice before you put it in force"
        )));
    }
    Ok((columns, format!("contract version {}", new.version)))
}

/// A column may be yet to come, so a name that looks like a slip only gets a warning.
pub(super) fn warn_of_slips(stored: &StoredFeed<'_>, columns: &[String]) {
    let learned = stored.ledger.baselines.iter().flat_map(|baseline| &baseline.learned.columns);
    let known: Vec<&str> = learned.map(|column| column.name.as_str()).collect();
    for column in columns.iter().filter(|column| !known.contains(&column.as_str())) {
        if let Some(meant) = known.iter().find(|known| {
            strsim::damerau_levenshtein(&known.to_lowercase(), &column.to_lowercase()) <= 1 && column.len() > 2
        }) {
            tracing::warn!("the baseline has no column {column:?}; is {meant:?} meant?");
        }
    }
}

pub fn add(app: &App, notice: NewNotice) -> Result<RecordedNotice> {
    let NewNotice { feed: name, mut columns, contract, change, kind, received, effective, by, reference } = notice;
    let feed = app.config.feed(&name)?;
    let (changed, version) = contract.map(|path| changed_columns(feed, &path)).transpose()?.unzip();
    columns.extend(changed.unwrap_or_default());
    app.making_store(|context| {
        let tied = change.map(|id| context.change(id)).transpose()?.map(|found| found.1);
        if let Some(other) = tied.as_ref().filter(|change| change.feed != name) {
            return Err(Error::invalid(format!(
                "change {} is of the feed {}, and not of {name}",
                other.id, other.feed
            )));
        }
        let effective = effective.or(tied.map(|change| change.first_seen.date()));
        let effective =
            effective.ok_or_else(|| Error::invalid("give the day on which it takes effect with --effective"))?;
        warn_of_slips(&StoredFeed::open(context, feed)?, &columns);
        columns.extend(columns.is_empty().then(|| "*".to_owned()));
        let reference = reference.or(version);
        let notice =
            Notice { id: 0, feed: name, columns, change, kind, received, effective, by, reference, withdrawn_by: None };
        let notice = context.store.add_notice(notice, context.now)?;
        Ok(with_covers(notice, &StoredFeed::open(context, feed)?.changes()?))
    })
}

fn with_covers<'a>(notice: Notice, changes: impl IntoIterator<Item = &'a Change>) -> RecordedNotice {
    let is_covered =
        |change: &&Change| change.stands() && change.covered_by.iter().any(|cover| cover.notice == notice.id);
    RecordedNotice { covers: changes.into_iter().filter(is_covered).map(|change| change.id).collect(), notice }
}

pub(super) fn withdraw(context: Context<'_>, id: i64, by: String) -> Result<RecordedNotice> {
    let known = context.store.notices(None)?.into_iter().find(|notice| notice.id == id);
    let mut notice =
        known.ok_or_else(|| Error::invalid(format!("there is no notice {id}; `semdrift notice list` lists them")))?;
    notice.withdrawn_by.get_or_insert(by);
    context.store.update_notice(&notice).map(|()| RecordedNotice { notice, covers: Vec::new() })
}

pub(super) fn list(context: Context<'_>, feed: Option<&str>) -> Result<Vec<RecordedNotice>> {
    let ledgers = Ledgers::of(context, feed)?;
    Ok(context.store.notices(feed)?.into_iter().map(|notice| with_covers(notice, ledgers.changes())).collect())
}
