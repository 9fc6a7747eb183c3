//! `semdrift notice`.

use std::path::PathBuf;

use chrono::NaiveDate;
use serde_json::json;

use super::console::{Console, Exit, person};
use crate::{
    app::{Context, Desk},
    config::{Feed, read_contract},
    contract::diff,
    model::{Error, Result},
    render::terminal::Table,
    store::Store,
    track::Notice,
};

#[derive(clap::Args)]
pub struct Add {
    feed: String,
    /// The columns that will change; * stands for all, and for the file as a whole
    #[arg(long, value_name = "C", num_args = 1.., required_unless_present = "contract")]
    column: Vec<String>,
    /// A new version of the feed's contract; the notice is for the columns that it changes
    #[arg(long, value_name = "FILE")]
    contract: Option<PathBuf>,
    /// When the notice came
    #[arg(long, value_name = "D")]
    received: NaiveDate,
    /// When the change takes effect
    #[arg(long, value_name = "D")]
    effective: NaiveDate,
    /// Who records it
    #[arg(long, value_name = "NAME", value_parser = person)]
    by: String,
    /// Where to find it, such as a ticket or a mail's subject
    #[arg(long = "ref", value_name = "TEXT")]
    reference: Option<String>,
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// Record a notice
    Add(Add),
    /// List the notices
    List {
        feed: Option<String>,
        #[arg(long = "feed", value_name = "F", conflicts_with = "feed", hide = true)]
        feed_flag: Option<String>,
    },
    /// Withdraw a notice; it stays on record, and covers nothing
    Withdraw {
        id: i64,
        /// Who withdraws it
        #[arg(long, value_name = "NAME", value_parser = person)]
        by: String,
    },
}

fn table(notices: &[Notice]) -> String {
    let mut table = Table::new(&[">id", "feed", "columns", "received", "effective", "by", "ref", "withdrawn by"]);
    for Notice { id, feed, columns, received, effective, by, reference, withdrawn_by } in notices.iter().cloned() {
        table.row([
            id.to_string(),
            feed,
            columns.join(", "),
            received.to_string(),
            effective.to_string(),
            by,
            reference.unwrap_or_default(),
            withdrawn_by.unwrap_or_default(),
        ]);
    }
    if notices.is_empty() { "No notices.\n".to_owned() } else { table.to_string() }
}

/// The columns that a new version of the feed's contract changes, and that version.
fn changed_columns(feed: &Feed, path: &std::path::Path) -> Result<(Vec<String>, String)> {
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

fn add(add: Add, console: &Console) -> Result<Notice> {
    let config = console.load_config()?;
    let feed = config.feed(&add.feed)?;
    let (changed, version) = add.contract.as_deref().map(|path| changed_columns(feed, path)).transpose()?.unzip();
    let columns: Vec<String> = add.column.into_iter().chain(changed.unwrap_or_default()).collect();
    let (store, now) = (Store::open(&config.store)?, console.now(config.timezone)?);
    // A notice may be about a column that is yet to come, so a strange name only gets a warning.
    let desk = Desk::open(Context { config: &config, store: &store, now }, feed)?;
    let known: Vec<&str> = desk
        .ledger
        .baselines
        .iter()
        .flat_map(|baseline| &baseline.learned.columns)
        .map(|column| column.name.as_str())
        .collect();
    for column in columns.iter().filter(|column| !known.contains(&column.as_str())) {
        if let Some(meant) = known.iter().find(|known| {
            strsim::damerau_levenshtein(&known.to_lowercase(), &column.to_lowercase()) <= 1 && column.len() > 2
        }) {
            tracing::warn!("the baseline has no column {column:?}; is {meant:?} meant?");
        }
    }
    let (received, effective, reference) = (add.received, add.effective, add.reference.or(version));
    store.add_notice(
        Notice { id: 0, feed: add.feed, columns, received, effective, by: add.by, reference, withdrawn_by: None },
        now,
    )
}

pub fn run(command: Command, console: &Console) -> Result<Exit> {
    let notice = match command {
        Command::Add(arguments) => add(arguments, console)?,
        Command::Withdraw { id, by } => console.with_store(|Context { store, .. }| {
            let known = store.notices(None)?.into_iter().find(|notice| notice.id == id);
            let known = known
                .ok_or_else(|| Error::invalid(format!("there is no notice {id}; `semdrift notice list` lists them")))?;
            let notice = Notice { withdrawn_by: known.withdrawn_by.clone().or(Some(by)), ..known };
            store.update_notice(&notice).map(|()| notice)
        })?,
        Command::List { feed, feed_flag } => {
            let feed = feed.or(feed_flag);
            let notices = console.with_store(|context| {
                context.config.chosen(feed.as_slice()).and_then(|_| context.store.notices(feed.as_deref()))
            })?;
            return console.print(&json!({"notices": notices}), || table(&notices)).map(|()| Exit::Fine);
        }
    };
    console
        .print(&notice, || table(std::slice::from_ref(&notice)) + &console.next_step("scorecard"))
        .map(|()| Exit::Fine)
}
