//! `semdrift instance`.

use serde_json::json;

use super::console::{Console, Exit, person};
use crate::{
    app::Instance,
    model::{Result, wording::count},
    render::terminal::Table,
};

#[derive(clap::Args)]
pub struct Which {
    feed: String,
    /// Leave it out for a feed that has no instances
    instance: Option<String>,
    /// Who decides
    #[arg(long, value_name = "NAME", value_parser = person)]
    by: String,
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// List a feed's instances, with whose baseline each is judged by
    List { feed: String },
    /// Expect no more loads; nobody is charged for those that did not come
    Close(Which),
    /// Expect loads again
    Reopen(Which),
}

fn table(instances: &[Instance]) -> String {
    let mut table = Table::new(&["feed", "instance", ">loads", "first", "last", "baseline", "state"]);
    for known in instances {
        let baseline = match &known.like {
            Some(lender) => format!("borrowed from {lender}"),
            None => if known.has_baseline { "its own" } else { "none" }.to_owned(),
        };
        let [first, last] = [known.first, known.last].map(|stamp| stamp.map(String::from).unwrap_or_default());
        let state = known.closed_by.as_ref().map_or_else(|| "open".to_owned(), |by| format!("closed by {by}"));
        table.row([
            known.feed.clone(),
            known.instance.clone().unwrap_or_default(),
            count(known.loads as u64),
            first,
            last,
            baseline,
            state,
        ]);
    }
    if instances.is_empty() { "No loads are recorded.\n".to_owned() } else { table.to_string() }
}

pub fn run(command: &Command, console: &Console) -> Result<Exit> {
    let app = console.app()?;
    match command {
        Command::List { feed } => {
            let instances = app.instances(feed)?;
            console.print(&json!({"instances": instances}), || table(&instances))
        }
        Command::Close(which) | Command::Reopen(which) => {
            let is_closed = matches!(command, Command::Close(_));
            let instance = app.set_closed(&which.feed, which.instance.as_deref(), is_closed, &which.by)?;
            console.print(&instance, || table(std::slice::from_ref(&instance)))
        }
    }
    .map(|()| Exit::Fine)
}
