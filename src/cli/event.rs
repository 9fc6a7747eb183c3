//! `semdrift event`.

use chrono::NaiveDate;
use serde_json::json;

use super::console::{Console, Exit, person, words};
use crate::{app::RecordedEvent, model::Result, render::terminal::Table, track::Event};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Record our own sale or migration; the loads since its start are judged again
    Add {
        feed: String,
        /// The date of its first load
        #[arg(long, value_name = "D")]
        from: NaiveDate,
        /// The date of its last load
        #[arg(long, value_name = "D")]
        to: NaiveDate,
        /// The columns that it changes [default: the number of rows, and what a sale does to prices and codes]
        #[arg(long, value_name = "C", num_args = 1..)]
        column: Vec<String>,
        /// [default: every instance]
        #[arg(long, value_name = "I")]
        instance: Option<String>,
        /// What it is
        #[arg(long, value_name = "TEXT", value_parser = words)]
        note: String,
        /// Who records it
        #[arg(long, value_name = "NAME", value_parser = person)]
        by: String,
    },
    /// List the events
    List {
        feed: Option<String>,
        #[arg(long = "feed", value_name = "F", conflicts_with = "feed", hide = true)]
        feed_flag: Option<String>,
    },
    /// Withdraw an event; it stays on record, and excuses nothing
    Withdraw {
        id: i64,
        /// Who withdraws it
        #[arg(long, value_name = "NAME", value_parser = person)]
        by: String,
    },
}

fn table(events: &[RecordedEvent]) -> String {
    let mut table = Table::new(&[
        ">id",
        "feed",
        "instance",
        "from",
        "to",
        "columns",
        "note",
        "by",
        "excuses changes",
        "withdrawn by",
    ]);
    for RecordedEvent { event, feed, by, withdrawn_by, excuses } in events {
        table.row([
            event.id.to_string(),
            feed.clone(),
            event.instance.clone().unwrap_or_default(),
            event.from.to_string(),
            event.to.to_string(),
            event.columns.join(", "),
            event.note.clone(),
            by.clone(),
            excuses.iter().map(i64::to_string).collect::<Vec<_>>().join(", "),
            withdrawn_by.clone().unwrap_or_default(),
        ]);
    }
    if events.is_empty() { "No events.\n".to_owned() } else { table.to_string() }
}

pub fn run(command: Command, console: &Console) -> Result<Exit> {
    let app = console.app()?;
    let event = match command {
        Command::Add { feed, from, to, column: columns, instance, note, by } => {
            app.add_event(&feed, Event { id: 0, from, to, columns, instance, note }, &by)?
        }
        Command::Withdraw { id, by } => app.withdraw_event(id, &by)?,
        Command::List { feed, feed_flag } => {
            let events = app.events(feed.or(feed_flag).as_deref())?;
            return console.print(&json!({"events": events}), || table(&events)).map(|()| Exit::Fine);
        }
    };
    console.print(&event, || table(std::slice::from_ref(&event)) + &console.next_step("status")).map(|()| Exit::Fine)
}
