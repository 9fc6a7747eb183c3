//! Recording, withdrawing and listing what vendors have announced.

use std::path::{Path, PathBuf};

use chrono::NaiveDate;

use super::{App, Context, StoredFeed};
use crate::{
    config::{Feed, read_contract},
    contract::diff,
    model::{Error, Result},
    track::Notice,
};

pub struct NewNotice {
    pub feed: String,
    pub columns: Vec<String>,
    /// A new version of the feed's contract. The notice is also for the columns that it changes.
    pub contract: Option<PathBuf>,
    pub received: NaiveDate,
    pub effective: NaiveDate,
    pub by: String,
    pub reference: Option<String>,
}

/// The columns that a new version of the feed's contract changes, and that version.
fn changed_columns(feed: &Feed, path: &Path) -> Result<(Vec<String>, String)> {
    let old = feed.contract.as_ref().ok_or_else(|| {
        Error::invalid(format!("feed {} has no contract to compare with; name the columns with --column", feed.name))
    })?;
    let new = read_contract(path)?.for_feed(&old.table().name, None).map_err(Error::Invalid)?;
    let differences = diff::compare(old, &new).map_err(Error::Invalid)?.differences;
    let mut columns: Vec<String> =
        differences.into_iter().flat_map(|difference| [difference.column, difference.renamed_to]).flatten().collect();
    columns.sort();
    columns.dedup();
    if columns.is_empty() {
        return Err(Error::invalid(format!(
            "{} changes no column of the contract in force; record the notice before you put it in force",
            path.display()
        )));
    }
    Ok((columns, format!("contract version {}", new.version)))
}

/// A notice may be about a column that is yet to come, so a name that looks like a slip only gets a warning.
fn warn_of_slips(stored: &StoredFeed<'_>, columns: &[String]) {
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

pub fn add(app: &App, notice: NewNotice) -> Result<Notice> {
    let NewNotice { feed: name, mut columns, contract, received, effective, by, reference } = notice;
    let feed = app.config.feed(&name)?;
    let (changed, version) = contract.map(|path| changed_columns(feed, &path)).transpose()?.unzip();
    columns.extend(changed.unwrap_or_default());
    app.making_store(|context| {
        warn_of_slips(&StoredFeed::open(context, feed)?, &columns);
        let reference = reference.or(version);
        let notice = Notice { id: 0, feed: name, columns, received, effective, by, reference, withdrawn_by: None };
        context.store.add_notice(notice, context.now)
    })
}

pub(super) fn withdraw(context: Context<'_>, id: i64, by: String) -> Result<Notice> {
    let known = context.store.notices(None)?.into_iter().find(|notice| notice.id == id);
    let mut notice =
        known.ok_or_else(|| Error::invalid(format!("there is no notice {id}; `semdrift notice list` lists them")))?;
    notice.withdrawn_by.get_or_insert(by);
    context.store.update_notice(&notice).map(|()| notice)
}

pub(super) fn list(context: Context<'_>, feed: Option<&str>) -> Result<Vec<Notice>> {
    feed.map(|feed| context.config.feed(feed)).transpose()?;
    context.store.notices(feed)
}
