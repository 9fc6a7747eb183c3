//! `semdrift notice`.

use chrono::NaiveDate;
use serde_json::json;

use super::console::{Console, Exit, person};
use crate::{
    app::{NewNotice, RecordedNotice},
    model::{Kind, Result},
    render::terminal::Table,
    track::Notice,
};

#[derive(clap::Args)]
pub struct Add {
    feed: String,
    /// The columns that will change; * stands for all, and for the file as a whole
    #[arg(long, value_name = "C", num_args = 1.., required_unless_present_any = ["contract", "change", "kind"])]
    column: Vec<String>,
    /// A new version of the feed's contract; the notice is for the columns that it changes
    #[arg(long, value_name = "FILE")]
    contract: Option<String>,
    /// Tie it to this change, and to no other
    #[arg(long, value_name = "ID")]
    change: Option<i64>,
    /// It covers only changes of this kind, such as category_recoded
    #[arg(long, value_name = "K")]
    kind: Option<Kind>,
    /// When the notice came
    #[arg(long, value_name = "D")]
    received: NaiveDate,
    /// When the change takes effect [default with --change: when it did]
    #[arg(long, value_name = "D", required_unless_present = "change")]
    effective: Option<NaiveDate>,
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

fn table(notices: &[RecordedNotice]) -> String {
    let mut table = Table::new(&[
        ">id",
        "feed",
        "columns",
        "only for",
        "received",
        "effective",
        "by",
        "ref",
        "covers changes",
        "withdrawn by",
    ]);
    for RecordedNotice { notice, covers } in notices {
        let Notice { id, feed, columns, change, kind, received, effective, by, reference, withdrawn_by } =
            notice.clone();
        let ties = change.map(|id| format!("change {id}")).into_iter().chain(kind.map(|kind| kind.to_string()));
        table.row([
            id.to_string(),
            feed,
            columns.join(", "),
            ties.collect::<Vec<_>>().join(", "),
            received.to_string(),
            effective.to_string(),
            by,
            reference.unwrap_or_default(),
            covers.iter().map(i64::to_string).collect::<Vec<_>>().join(", "),
            withdrawn_by.unwrap_or_default(),
        ]);
    }
    if notices.is_empty() { "No notices.\n".to_owned() } else { table.to_string() }
}

pub fn run(command: Command, console: &Console) -> Result<Exit> {
    let app = console.app()?;
    let notice = match command {
        Command::Add(Add { feed, column: columns, contract, change, kind, received, effective, by, reference }) => {
            app.add_notice(NewNotice { feed, columns, contract, change, kind, received, effective, by, reference })?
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
