//! `semdrift init`.

use serde_json::json;

use super::{
    console::{Console, Exit, write_file},
    profile::ReadFlags,
};
use crate::{
    app::{self, NewFeed},
    config::toml_key,
    model::{Result, wording::counted},
    render::{self, shell_word, terminal::Table},
};

#[derive(clap::Args)]
pub struct Arguments {
    /// A folder of exports, one of its files, or a pattern such as 'exports/orders_{date}.csv'
    path: String,
    /// A name for the feed
    #[arg(long)]
    feed: String,
    /// A short name for who sends it
    #[arg(long)]
    vendor: String,
    #[command(flatten)]
    read: ReadFlags,
}

pub fn run(arguments: &Arguments, console: &Console) -> Result<Exit> {
    let (Arguments { feed, vendor, .. }, path) = (arguments, &console.config);
    let added =
        app::add_feed(path, &NewFeed { name: feed, vendor, path: &arguments.path, read: arguments.read.settings()? })?;
    write_file(path, added.config.as_bytes())?;

    let (pattern, loads, newest) = (added.patterns.join(", then "), added.loads, &added.newest);
    let paths = if added.patterns.len() == 1 { json!(pattern) } else { json!(added.patterns) };
    let columns: Vec<_> = newest.columns.iter().map(|c| json!({"name": c.name, "type": newest.type_of(c), "values_kept": c.withheld.is_none(), "withheld": c.withheld})).collect();
    console.print(
        &json!({"feed": feed, "vendor": vendor, "path": paths, "loads": loads, "columns": columns}),
        || {
            let mut table = Table::new(&["column", "type", "values"]);
            for column in &newest.columns {
                table.row([
                    column.name.clone(),
                    newest.type_of(column).to_string(),
                    render::profile::kept(column.withheld).to_owned(),
                ]);
            }
            let added = format!("Added {feed} to {}: {} at {pattern}", path.display(), counted(loads, "load"));
            let hint = format!(
                "To keep no values of another column, set personal = true under [feeds.{}.columns.NAME].",
                toml_key(feed)
            );
            let [added, hint] = [added, hint].map(|line| render::terminal::Tone::Plain.on(&line));
            format!("{added}\n\n{table}\n{hint}\n{}", console.next_step(&format!("run {}", shell_word(feed))))
        },
    )?;
    Ok(Exit::Fine)
}
