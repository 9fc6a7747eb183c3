//! `semdrift init`.

use std::path::Path;

use serde_json::{Value, json};

use super::{
    console::{Console, Exit, write_file},
    profile::ReadFlags,
};
use crate::{
    app::{self, AddedFeed, NewFeed},
    config::toml_key,
    model::{
        Result,
        wording::{counted, list},
    },
    render::{
        self, shell_word,
        terminal::{Table, Tone},
    },
};

const INSTANCES_SHOWN: usize = 12;

#[derive(clap::Args)]
pub struct Arguments {
    /// A folder of exports, one of its files, or a pattern such as 'exports/orders_{date}.csv'
    path: String,
    /// A name for the feed [default: every feed that is there, each named after its files]
    #[arg(long)]
    feed: Option<String>,
    /// A short name for who sends it
    #[arg(long)]
    vendor: String,
    #[command(flatten)]
    read: ReadFlags,
}

fn as_json(feed: &AddedFeed, vendor: &str) -> Value {
    let (patterns, newest) = (&feed.patterns, &feed.newest);
    let paths = if let [only] = &patterns[..] { json!(only) } else { json!(patterns) };
    let columns: Vec<_> = newest.columns.iter().map(|c| json!({"name": c.name, "type": newest.type_of(c), "values_kept": c.withheld.is_none(), "withheld": c.withheld})).collect();
    json!({"feed": feed.name, "vendor": vendor, "path": paths, "loads": feed.loads, "instances": feed.instances, "added": !feed.is_proposed, "columns": columns})
}

fn as_text(feed: &AddedFeed, config: &Path) -> String {
    let instances = match &feed.instances[..] {
        [] => String::new(),
        names => format!(", of {} ({})", counted(names.len(), "instance"), list(names, INSTANCES_SHOWN)),
    };
    let found = format!("{} at {}{instances}", counted(feed.loads, "load"), feed.patterns.join(", then "));
    if feed.is_proposed {
        return Tone::Wary.on(&format!("Also there, and proposed in comments as {}: {found}", feed.name)) + "\n";
    }
    let mut table = Table::new(&["column", "type", "values"]);
    for column in &feed.newest.columns {
        let kept = render::profile::kept(column.withheld).to_owned();
        table.row([column.name.clone(), feed.newest.type_of(column).to_string(), kept]);
    }
    format!("{}\n\n{table}\n", Tone::Plain.on(&format!("Added {} to {}: {found}", feed.name, config.display())))
}

pub fn run(arguments: &Arguments, console: &Console) -> Result<Exit> {
    let (Arguments { feed, vendor, .. }, path) = (arguments, &console.config);
    let new = NewFeed { name: feed.as_deref(), vendor, path: &arguments.path, read: arguments.read.settings()? };
    let (config, feeds) = app::add_feeds(path, &new)?;
    write_file(path, config.as_bytes())?;

    let mut json = as_json(&feeds[0], vendor);
    json["feeds"] = feeds.iter().map(|feed| as_json(feed, vendor)).collect();
    console.print(&json, || {
        let added: Vec<&AddedFeed> = feeds.iter().filter(|feed| !feed.is_proposed).collect();
        let name = if let [only] = &added[..] { toml_key(&only.name) } else { "FEED".to_owned() };
        let hint =
            format!("To keep no values of another column, set personal = true under [feeds.{name}.columns.NAME].");
        let names: String = added.iter().map(|feed| shell_word(&feed.name) + " ").collect();
        let all: String = feeds.iter().map(|feed| as_text(feed, path)).collect();
        format!("{all}{}\n{}", Tone::Plain.on(&hint), console.next_step(&format!("adopt {names}--by NAME")))
    })?;
    Ok(Exit::Fine)
}
