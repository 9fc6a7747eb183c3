//! `semdrift status`.

use super::console::{Console, Exit};
use crate::{
    app::{Note, Status, StatusQuery},
    model::{
        Result,
        wording::{count, counted, percent},
    },
    render::terminal::{self, Tone},
};

#[derive(clap::Args)]
pub struct Arguments {
    /// [default: all]
    feed: Option<String>,
    /// The loads of this date, in place of the latest
    #[arg(long, value_name = "D")]
    date: Option<String>,
    #[arg(long, value_name = "I")]
    instance: Option<String>,
}

fn notes(notes: &[Note], tone: Tone) -> String {
    notes.iter().map(|note| format!("{}\n", tone.on(&format!("{}: {}", note.feed, note.text)))).collect()
}

fn text(status: &Status) -> String {
    // What is not being watched comes first, since the verdicts below it may be old.
    let mut text = notes(&status.errors, Tone::Bad);
    text += &match status.loads.as_slice() {
        [] => String::new(),
        [only] => terminal::report(only),
        several => terminal::loads(several).to_string(),
    };
    if !status.feeds_without_loads.is_empty() {
        let line = format!("No loads yet of {}.", status.feeds_without_loads.join(", "));
        text += &format!("{}\n", Tone::Plain.on(&line));
    }
    text += &notes(&status.remarks, Tone::Wary);
    text += &super::loads::unjudged(&status.unjudged);
    if !status.changes.is_empty() {
        let heading = Tone::Strong.on(&counted(status.changes.len(), "open change"));
        text += &format!("\n{heading}\n{}", terminal::changes(status.changes.iter()));
    }
    text += &super::alerts::backlog(&status.outbox);
    for file in &status.rejects {
        let (records, recent) = (counted(file.records, "rejected record"), count(file.last_day));
        let line =
            format!("{}: {records} in {}, {recent} of them from the last 24 hours", file.feed, file.file.display());
        text += &format!("\n{}\n", Tone::Wary.on(&line));
    }
    for file in &status.held {
        let line = format!(
            "{}: input that the gate did not judge waits in {}; give it to `semdrift gate`, then remove it",
            file.feed,
            file.file.display()
        );
        text += &format!("\n{}\n", Tone::Wary.on(&line));
    }
    for found in &status.suggestions {
        let line = format!(
            "{}: {} has been in at least {} of records for {} days; consider adding it to the contract",
            found.feed,
            found.field,
            percent(found.share),
            found.days
        );
        text += &format!("\n{}\n", Tone::Plain.on(&line));
    }
    text
}

pub fn run(Arguments { feed, date, instance }: &Arguments, console: &Console) -> Result<Exit> {
    let query = StatusQuery { feed: feed.as_deref(), date: date.as_deref(), instance: instance.as_deref() };
    let status = console.app()?.status(&query)?;
    if !status.errors.is_empty() {
        return console.print(&status, || text(&status)).map(|()| Exit::Failed);
    }
    if status.loads.is_empty() {
        return console.print(&status, || text(&status) + &console.next_step("run")).map(|()| Exit::NoBaseline);
    }
    console.print(&status, || text(&status) + &console.advice(&status.loads))?;
    Ok(console.exit_for(&status.loads))
}
