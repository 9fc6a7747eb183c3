//! `semdrift notice`.

use std::path::PathBuf;

use chrono::NaiveDate;
use serde_json::json;

use super::console::{Console, Exit, person};
use crate::{app::NewNotice, model::Result, render::terminal::Table, track::Notice};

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

pub fn run(command: Command, console: &Console) -> Result<Exit> {
    let app = console.app()?;
    let notice = match command {
        Command::Add(Add { feed, column: columns, contract, received, effective, by, reference }) => {
            app.add_notice(NewNotice { feed, columns, contract, received, effective, by, reference })?
        }
        Command::Withdraw { id, by } => app.withdraw_notice(id, by)?,
        Command::List { feed, feed_flag } => {
            let notices = app.notices(feed.or(feed_flag).as_deref())?;
            return console.print(&json!({"notices": notices}), || table(&notices)).map(|()| Exit::Fine);
        }
    };
    console
        .print(&notice, || table(std::slice::from_ref(&notice)) + &console.next_step("scorecard"))
        .map(|()| Exit::Fine)
}
